"""A pod template, filled in as the API server would."""

from collections.abc import Mapping

from attrs import evolve

from yksched.scenario.model import PodGroup
from yksched.scheduler.state.queues import MAX_PRIORITY, MIN_PRIORITY
from ykui.importers.items import Item
from ykui.importers.kubernetes import specs
from ykui.importers.kubernetes.model import YUNIKORN, Cluster, Manifest, Pods, PriorityClass

ALLOW_PREEMPTION = f"{YUNIKORN}allow-preemption"


def read_priority_class(item: Item, annotations: Mapping[str, str]) -> PriorityClass:
    value = item["value"].number(0, MIN_PRIORITY, MAX_PRIORITY)
    return PriorityClass(
        value, item["preemptionPolicy"].text() != "Never", annotations.get(ALLOW_PREEMPTION) != "false"
    )


def with_priority(group: PodGroup, spec: Item, annotations: Mapping[str, str], known: PriorityClass) -> PodGroup:
    allowed = annotations.get(ALLOW_PREEMPTION)
    return evolve(
        group,
        priority=spec["priority"].number(known.value, MIN_PRIORITY, MAX_PRIORITY),
        preemptible=allowed == "true" if allowed in ("true", "false") else known.preemptible,
        may_preempt=spec["preemptionPolicy"].text() != "Never" if spec["preemptionPolicy"] else known.may_preempt,
    )


def priority_class(cluster: Cluster, spec: Item) -> PriorityClass:
    name = spec["priorityClassName"].text()
    if name not in cluster.priority_classes and not spec["priority"]:
        cluster.draft.notes.assume("Priority 0, for want of their PriorityClass", name)
    return cluster.priority_classes.get(name, PriorityClass())


def read_template(cluster: Cluster, owner: Manifest, template: Item, name: str, count: int = 1) -> Pods:
    spec, metadata = template.required()["spec"].required(), template["metadata"]
    labels, annotations = metadata["labels"].texts(), metadata["annotations"].texts()
    spec["containers"].required()
    apart = count > 1 and specs.keeps_apart(spec, labels)
    for feature in specs.unmodelled(spec, apart=apart):
        cluster.draft.notes.omit(feature, str(owner))
    request = specs.request_of(spec, cluster.request_defaults.get(owner.namespace), template["status"])
    group = PodGroup(name, request, count, constraints=specs.constraints_of(spec), max_per_node=int(apart))
    group = with_priority(group, spec, annotations, priority_class(cluster, spec))
    return Pods(group, labels, annotations, spec["schedulerName"].text(), node=spec["nodeName"].text() or None)


def changed(pods: Pods, **changes: object) -> Pods:
    return evolve(pods, group=evolve(pods.group, **changes))  # type: ignore[arg-type]
