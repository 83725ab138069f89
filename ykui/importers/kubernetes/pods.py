"""Pod templates, which an operator may change, and the pods that the API server makes of them."""

from collections.abc import Mapping
from typing import Any

from attrs import evolve, frozen

from yksched.constraints import Constraints, Taint, Toleration
from yksched.reading.items import Item
from yksched.scenario.apps import PodGroup
from yksched.units import SECOND
from ykui.importers.kubernetes.cluster import Cluster
from ykui.importers.kubernetes.quotas import as_quotas_count
from ykui.importers.notes import ALL_RESULTS, COST, WAITS, KnownFields, Notes
from ykui.kubernetes.constraints import (
    keeps_apart,
    make_constraints,
    read_selector,
    read_tolerations,
    unmodelled_affinity,
    unmodelled_features,
)
from ykui.kubernetes.disruption import DO_NOT_DISRUPT, is_evictable
from ykui.kubernetes.objects import Manifest
from ykui.kubernetes.priority import PriorityClass, as_admitted, with_priority
from ykui.kubernetes.requests import Needs, read_needs

DEFAULT_GRACE_SECONDS = 30

_TEMPLATE_FIELDS = KnownFields("metadata spec", harmless="apiVersion kind status")
SPEC_FIELDS = KnownFields(
    """containers initContainers resources overhead nodeSelector affinity tolerations nodeName schedulerName
    priority priorityClassName preemptionPolicy schedulingGates terminationGracePeriodSeconds restartPolicy
    topologySpreadConstraints volumes resourceClaims runtimeClassName hostNetwork""",
    harmless="""automountServiceAccountToken dnsConfig dnsPolicy enableServiceLinks ephemeralContainers hostAliases
    hostIPC hostPID hostUsers hostname hostnameOverride imagePullSecrets os readinessGates securityContext
    serviceAccount serviceAccountName setHostnameAsFQDN shareProcessNamespace subdomain""",
)
CONTAINER_FIELDS = KnownFields(
    "name resources restartPolicy ports",
    harmless="""args command env envFrom image imagePullPolicy lifecycle livenessProbe readinessProbe resizePolicy
    restartPolicyRules securityContext startupProbe stdin stdinOnce terminationMessagePath terminationMessagePolicy
    tty volumeDevices volumeMounts workingDir""",
)
_RESOURCES_FIELDS = KnownFields("requests limits", harmless="claims")
_AFFINITY_FIELDS = KnownFields("nodeAffinity podAffinity podAntiAffinity")
# YuniKorn does not use preferred affinity when it chooses a node.
_AFFINITY_KIND_FIELDS = KnownFields(
    "requiredDuringSchedulingIgnoredDuringExecution", harmless="preferredDuringSchedulingIgnoredDuringExecution"
)


@frozen
class Template:
    """The parts of a pod that affect scheduling. `spec` is the pod's spec as the user wrote it."""

    spec: Item
    labels: Mapping[str, str]
    annotations: Mapping[str, str]
    needs: Needs
    selector: Mapping[str, str]
    affinity: Item
    tolerations: tuple[Toleration, ...]
    scheduler: str
    priority_class: str
    grace_seconds: int  # terminationGracePeriodSeconds

    @property
    def constraints(self) -> Constraints:
        return make_constraints(self.selector, self.affinity, self.tolerations)

    def with_labels(self, labels: Mapping[str, str]) -> "Template":
        return evolve(self, labels={**self.labels, **labels})

    def with_annotations(self, annotations: Mapping[str, str]) -> "Template":
        return evolve(self, annotations={**self.annotations, **annotations})

    def with_selector(self, selector: Mapping[str, str]) -> "Template":
        return evolve(self, selector={**self.selector, **selector})


@frozen
class Pods:
    """Identical pods of one object, with the metadata that the shim reads.

    The group's `after` and `until` name other groups of the same owner.
    """

    owner: Manifest
    group: PodGroup
    labels: Mapping[str, str]
    annotations: Mapping[str, str]
    scheduler: str
    priority_class: PriorityClass
    node: str | None = None  # From the spec's nodeName.
    task_groups: tuple[PodGroup, ...] | None = None  # Those that an operator makes, in place of the annotation.
    # These are for the app, and hold only if it has the pods of one object.
    backoff_limit: int | None = None
    ignores_disruptions: bool = False
    starts_over: bool = False  # When its driver is lost.
    # Only a Pod object from a cluster has these, on the wall clock.
    created: int | None = None
    scheduled: int | None = None

    @property
    def is_pod_object(self) -> bool:
        return self.owner.kind == "Pod"

    def changed(self, **changes: Any) -> "Pods":
        """With these fields of the group changed."""
        return evolve(self, group=evolve(self.group, **changes))


def make_pods(cluster: Cluster, owner: Manifest, template: Template, name: str, count: int = 1) -> Pods:
    """Pods with the default requests and the priority that the API server fills in. As yet they never end."""
    is_kept_apart = count > 1 and keeps_apart(template.affinity, template.labels)
    for feature in unmodelled_affinity(template.affinity, is_kept_apart=is_kept_apart):
        cluster.notes.omit(feature, owner.title)
    _report_other_affinity_fields(template.affinity, cluster.notes, owner.title)
    if template.spec["schedulingGates"].data:
        cluster.notes.assume("Scheduling gates are lifted at once", owner.title, touches=WAITS)
    cluster.check_preemption_label(template.labels, template.annotations, owner.title)
    _check_do_not_disrupt(template, cluster.notes, owner.title)

    group = PodGroup(
        name=name,
        resources=template.needs.request(cluster.default_requests.get(owner.namespace, {})),
        count=count,
        constraints=template.constraints,
        max_per_node=int(is_kept_apart),
        grace=template.grace_seconds * SECOND,
    )
    group = as_quotas_count(cluster, owner, group, template.needs)
    if not owner.is_existing_pod:
        group = tolerating_its_devices(group, cluster.notes)
    priority_class = _priority_class(cluster, template)
    return Pods(
        owner=owner,
        group=with_priority(group, priority_class, template.annotations),
        labels=template.labels,
        annotations=template.annotations,
        scheduler=template.scheduler,
        priority_class=priority_class,
        node=template.spec["nodeName"].text() or None,
    )


def _check_do_not_disrupt(template: Template, notes: Notes, subject: str) -> None:
    if is_evictable(template.annotations):
        if DO_NOT_DISRUPT in template.labels:
            notes.warn(f"{DO_NOT_DISRUPT} does nothing as a label, and must be an annotation", subject)
    elif template.annotations[DO_NOT_DISRUPT] != "true":
        notes.assume(f"A {DO_NOT_DISRUPT} that gives a length of time lasts for ever", subject, touches=COST)


def tolerating_its_devices(group: PodGroup, notes: Notes) -> PodGroup:
    """The pods, tolerating a taint with the name of each extended resource that they ask for, such as a GPU.

    Upstream: the admission plugin ExtendedResourceToleration.
    """
    taints = [Taint(name, "", "NoSchedule") for name in group.resources if "/" in name and "kubernetes.io/" not in name]
    missing = [taint for taint in taints if group.constraints.untolerated((taint,))]
    if not missing:
        return group
    for taint in missing:
        notes.assume("As on EKS and GKE, a pod tolerates the taint of a resource that it asks for", taint.key)
    added = (Toleration(taint.key, None, taint.effect) for taint in missing)
    tolerations = (*group.constraints.tolerations, *added)
    return evolve(group, constraints=evolve(group.constraints, tolerations=tolerations))


def _priority_class(cluster: Cluster, template: Template) -> PriorityClass:
    name = template.priority_class
    if name not in cluster.priority_classes and not template.spec["priority"]:
        cluster.notes.assume("Pods have priority 0 if their PriorityClass is not given", name, touches=ALL_RESULTS)
    return as_admitted(cluster.priority_classes.get(name, PriorityClass()), template.spec)


def read_template(item: Item, notes: Notes, subject: str) -> Template:
    """A template that must be there, with containers, as Kubernetes' own controllers demand."""
    template = read_partial_template(item.required(), notes, subject)
    item["spec"].required()["containers"].required()
    return template


def read_partial_template(item: Item, notes: Notes, subject: str) -> Template:
    """A template that an operator completes. It may be absent."""
    spec = item["spec"]
    template = Template(
        spec=spec,
        labels=item["metadata"]["labels"].texts(),
        annotations=item["metadata"]["annotations"].texts(),
        needs=read_needs(spec),
        selector=read_selector(spec["nodeSelector"]),
        affinity=spec["affinity"],
        tolerations=read_tolerations(spec["tolerations"]),
        scheduler=spec["schedulerName"].text(),
        priority_class=spec["priorityClassName"].text(),
        grace_seconds=read_grace_seconds(spec, DEFAULT_GRACE_SECONDS),
    )
    for feature in unmodelled_features(spec):
        notes.omit(feature, subject)
    _report_other_fields(item, notes, subject)
    return template


def read_grace_seconds(spec: Item, default: int) -> int:
    return spec["terminationGracePeriodSeconds"].number(default, highest=2**31 - 1)


def _report_other_fields(template: Item, notes: Notes, subject: str) -> None:
    spec = template["spec"]
    _TEMPLATE_FIELDS.report_others(template, notes, subject)
    SPEC_FIELDS.report_others(spec, notes, subject)
    for container in (*spec["containers"], *spec["initContainers"]):
        report_other_container_fields(container, notes, subject)


def report_other_container_fields(container: Item, notes: Notes, subject: str) -> None:
    CONTAINER_FIELDS.report_others(container, notes, subject)
    _RESOURCES_FIELDS.report_others(container["resources"], notes, subject)


def _report_other_affinity_fields(affinity: Item, notes: Notes, subject: str) -> None:
    if not affinity:
        return
    _AFFINITY_FIELDS.report_others(affinity, notes, subject)
    for kind in ("nodeAffinity", "podAffinity", "podAntiAffinity"):
        _AFFINITY_KIND_FIELDS.report_others(affinity[kind], notes, subject)
