"""Makes pods from a template, with the default requests and the priority that the API server would fill in."""

from collections.abc import Mapping
from typing import Any

from attrs import evolve, frozen

from yksched.scenario.model import PodGroup
from yksched.units import SECOND
from ykui.importers.kubernetes.cluster import Cluster
from ykui.importers.kubernetes.constraints import keeps_apart, unmodelled_affinity
from ykui.importers.kubernetes.manifest import Manifest
from ykui.importers.kubernetes.template import (
    PriorityClass,
    Template,
    as_admitted,
    report_other_affinity_fields,
    with_priority,
)
from ykui.kubernetes.metadata import is_service_pod as is_service_pod  # TEMP
from ykui.kubernetes.metadata import is_spark_driver as is_spark_driver  # TEMP
from ykui.kubernetes.metadata import scheduled_at as scheduled_at  # TEMP

# WAS importers.kubernetes.pods.making
# Makes pods from a template, with the default requests and the priority that the API server would fill in.
#
# The reader of each kind of object calls `make_pods`, and then sets the run time with `Pods.changed`.


@frozen
class Pods:
    """Like pods of one object, with the metadata that the shim reads. This is what every reader of a workload gives.

    `owner` is that object, and `group` is the scenario's group for the pods.
    The group's `after` and `until` name the groups that it waits for and ends with. Those have the same owner.
    """

    owner: Manifest
    group: PodGroup
    labels: Mapping[str, str]
    annotations: Mapping[str, str]
    scheduler: str
    priority_class: PriorityClass
    node: str | None = None  # The node that the spec's nodeName gives.
    # The task groups that an operator makes. With None, they are read from the task-groups annotation.
    task_groups: tuple[PodGroup, ...] | None = None
    # When a Pod object from a cluster was created and got its node, in milliseconds of the wall clock. Otherwise None.
    created: int | None = None
    scheduled: int | None = None

    @property
    def is_pod_object(self) -> bool:
        """Whether this is one Pod that has a name of its own."""
        return self.owner.kind == "Pod"

    def changed(self, **changes: Any) -> "Pods":
        """With these fields of the group changed."""
        return evolve(self, group=evolve(self.group, **changes))


def make_pods(cluster: Cluster, owner: Manifest, template: Template, name: str, count: int = 1) -> Pods:
    """A group of `count` pods, called `name`. They run for ever, unless the caller changes that."""
    is_kept_apart = count > 1 and keeps_apart(template.affinity, template.labels)
    for feature in unmodelled_affinity(template.affinity, is_kept_apart=is_kept_apart):
        cluster.notes.omit(feature, owner.title)
    report_other_affinity_fields(template.affinity, cluster.notes, owner.title)
    if template.spec["schedulingGates"].data:
        cluster.notes.assume("Scheduling gates are lifted at once", owner.title)

    group = PodGroup(
        name=name,
        resources=template.needs.request(cluster.default_requests.get(owner.namespace, {})),
        count=count,
        constraints=template.constraints,
        max_per_node=int(is_kept_apart),  # 0 means no limit.
        grace=template.grace_seconds * SECOND,
    )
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


def _priority_class(cluster: Cluster, template: Template) -> PriorityClass:
    name = template.priority_class
    if name not in cluster.priority_classes and not template.spec["priority"]:
        cluster.notes.assume("Pods have priority 0 if their PriorityClass is not given", name)
    return as_admitted(cluster.priority_classes.get(name, PriorityClass()), template.spec)
