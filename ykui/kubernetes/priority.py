"""A pod's priority, whether it may preempt, and whether it may be preempted or evicted."""

from attrs import evolve, frozen

from yksched.reading.items import Item
from yksched.scenario.apps import PodGroup
from ykui.kubernetes.disruption import is_evictable
from ykui.kubernetes.metadata import YUNIKORN, Metadata

ALLOW_PREEMPTION = f"{YUNIKORN}allow-preemption"


@frozen
class PriorityClass:
    value: int = 0
    may_preempt: bool = True
    preemptible: bool = True


def read_priority_class(item: Item, annotations: Metadata) -> PriorityClass:
    return PriorityClass(
        value=_read_priority(item["value"]),
        may_preempt=_may_preempt(item),
        preemptible=annotations.get(ALLOW_PREEMPTION) != "false",
    )


def as_admitted(priority_class: PriorityClass, spec: Item) -> PriorityClass:
    """The class, with what the API server has already written into the pod's spec."""
    if spec["priority"]:
        priority_class = evolve(priority_class, value=_read_priority(spec["priority"]))
    if spec["preemptionPolicy"]:
        priority_class = evolve(priority_class, may_preempt=_may_preempt(spec))
    return priority_class


def is_preemptible(annotations: Metadata, *, by_its_class: bool) -> bool:
    """The pod's own annotation decides only if it is exactly true or false."""
    own = annotations.get(ALLOW_PREEMPTION)
    return own == "true" if own in ("true", "false") else by_its_class


def with_priority(group: PodGroup, priority_class: PriorityClass, annotations: Metadata) -> PodGroup:
    return evolve(
        group,
        priority=priority_class.value,
        may_preempt=priority_class.may_preempt,
        preemptible=is_preemptible(annotations, by_its_class=priority_class.preemptible),
        evictable=is_evictable(annotations),
    )


def _read_priority(item: Item) -> int:
    return item.number(lowest=-(2**31), highest=2**31 - 1)


def _may_preempt(class_or_spec: Item) -> bool:
    return class_or_spec["preemptionPolicy"].choice("PreemptLowerPriority", "Never") != "Never"
