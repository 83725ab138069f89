"""Reads a pod's priority, whether it may preempt, and whether it may be preempted."""

from collections.abc import Mapping

from attrs import evolve, frozen

from yksched.constraints import Constraints, Toleration
from yksched.reading.items import Item
from ykui.importers.draft import Notes
from ykui.importers.kubernetes import constraints
from ykui.importers.kubernetes.manifest import KnownFields
from ykui.importers.kubernetes.requests import Needs, read_needs
from ykui.kubernetes.priority import PriorityClass as PriorityClass  # TEMP
from ykui.kubernetes.priority import as_admitted as as_admitted  # TEMP
from ykui.kubernetes.priority import is_preemptible as is_preemptible  # TEMP
from ykui.kubernetes.priority import read_priority_class as read_priority_class  # TEMP
from ykui.kubernetes.priority import with_priority as with_priority  # TEMP

# WAS importers.kubernetes.pods.template
# A pod template as data, which an operator may change before pods are made of it.
#
# The reader of each kind of object reads a `Template` here, and gives it to `make_pods`.
# `subject` is the object that a remark names. A field that no `KnownFields` below has is listed as left out.
# A `KnownFields` names first the fields that are read, and then the `harmless` ones, which do not affect scheduling.

DEFAULT_GRACE_SECONDS = 30

_TEMPLATE_FIELDS = KnownFields("metadata spec", harmless="apiVersion kind status")
_SPEC_FIELDS = KnownFields(
    """containers initContainers resources overhead nodeSelector affinity tolerations nodeName schedulerName
    priority priorityClassName preemptionPolicy schedulingGates terminationGracePeriodSeconds restartPolicy
    topologySpreadConstraints volumes resourceClaims runtimeClassName hostNetwork""",
    harmless="""automountServiceAccountToken dnsConfig dnsPolicy enableServiceLinks ephemeralContainers hostAliases
    hostIPC hostPID hostUsers hostname hostnameOverride imagePullSecrets os readinessGates securityContext
    serviceAccount serviceAccountName setHostnameAsFQDN shareProcessNamespace subdomain""",
)
_CONTAINER_FIELDS = KnownFields(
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
    needs: Needs  # The containers and all else that asks for resources.
    selector: Mapping[str, str]
    affinity: Item
    tolerations: tuple[Toleration, ...]
    scheduler: str
    priority_class: str
    grace_seconds: int  # How long the pod may take to stop after it is told to leave.

    @property
    def constraints(self) -> Constraints:
        return constraints.make_constraints(self.selector, self.affinity, self.tolerations)

    def with_labels(self, labels: Mapping[str, str]) -> "Template":
        return evolve(self, labels={**self.labels, **labels})

    def with_annotations(self, annotations: Mapping[str, str]) -> "Template":
        return evolve(self, annotations={**self.annotations, **annotations})

    def with_selector(self, selector: Mapping[str, str]) -> "Template":
        return evolve(self, selector={**self.selector, **selector})


def read_template(item: Item, notes: Notes, subject: str) -> Template:
    """Reads a template that must be there and must have containers, as Kubernetes' own controllers need it."""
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
        selector=constraints.read_selector(spec["nodeSelector"]),
        affinity=spec["affinity"],
        tolerations=constraints.read_tolerations(spec["tolerations"]),
        scheduler=spec["schedulerName"].text(),
        priority_class=spec["priorityClassName"].text(),
        grace_seconds=read_grace_seconds(spec, DEFAULT_GRACE_SECONDS),
    )
    for feature in constraints.unmodelled_features(spec):
        notes.omit(feature, subject)
    _report_other_fields(item, notes, subject)
    return template


def read_grace_seconds(spec: Item, default: int) -> int:
    # The bound is the largest signed number of 32 bits.
    return spec["terminationGracePeriodSeconds"].number(default, highest=2**31 - 1)


def _report_other_fields(template: Item, notes: Notes, subject: str) -> None:
    spec = template["spec"]
    _TEMPLATE_FIELDS.report_others(template, notes, subject)
    _SPEC_FIELDS.report_others(spec, notes, subject)
    for container in (*spec["containers"], *spec["initContainers"]):
        report_other_container_fields(container, notes, subject)


def report_other_container_fields(container: Item, notes: Notes, subject: str) -> None:
    _CONTAINER_FIELDS.report_others(container, notes, subject)
    _RESOURCES_FIELDS.report_others(container["resources"], notes, subject)


def report_other_affinity_fields(affinity: Item, notes: Notes, subject: str) -> None:
    if not affinity:
        return
    _AFFINITY_FIELDS.report_others(affinity, notes, subject)
    for kind in ("nodeAffinity", "podAffinity", "podAntiAffinity"):
        _AFFINITY_KIND_FIELDS.report_others(affinity[kind], notes, subject)


# The classes that every cluster has. The name "" is for pods that name no class.
BUILT_IN_CLASSES = {
    "": PriorityClass(),
    "system-cluster-critical": PriorityClass(2_000_000_000),
    "system-node-critical": PriorityClass(2_000_001_000),
}
