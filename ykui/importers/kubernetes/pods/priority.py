"""Reads a pod's priority, whether it may preempt, and whether it may be preempted.

These come from its PriorityClass, its spec and its annotations. `with_priority` puts them into the scenario's pod.
An `Item` is false only if it is absent or null, so a priority of 0 counts as given.
Its `choice` takes the allowed values, and the first of them is the default.
"""

from collections.abc import Mapping

from attrs import evolve, frozen

from yksched.scenario import PodGroup
from ykui.importers.items import Item

_ALLOW_PREEMPTION = "yunikorn.apache.org/allow-preemption"


@frozen
class PriorityClass:
    value: int = 0
    may_preempt: bool = True
    preemptible: bool = True


# The classes that every cluster has. The name "" is for pods that name no class.
BUILT_IN_CLASSES = {
    "": PriorityClass(),
    "system-cluster-critical": PriorityClass(2_000_000_000),
    "system-node-critical": PriorityClass(2_000_001_000),
}


def read_priority(item: Item) -> int:
    """A priority, which in Kubernetes is a signed number of 32 bits."""
    return item.number(lowest=-(2**31), highest=2**31 - 1)


def read_priority_class(item: Item, annotations: Mapping[str, str]) -> PriorityClass:
    return PriorityClass(
        value=read_priority(item["value"]),
        may_preempt=_may_preempt(item),
        preemptible=annotations.get(_ALLOW_PREEMPTION) != "false",
    )


def as_admitted(priority_class: PriorityClass, spec: Item) -> PriorityClass:
    """The class, with what the API server has already written into the pod's spec."""
    if spec["priority"]:
        priority_class = evolve(priority_class, value=read_priority(spec["priority"]))
    if spec["preemptionPolicy"]:
        priority_class = evolve(priority_class, may_preempt=_may_preempt(spec))
    return priority_class


def _may_preempt(holder: Item) -> bool:
    """`holder` is a PriorityClass or a pod's spec."""
    return holder["preemptionPolicy"].choice("PreemptLowerPriority", "Never") != "Never"


def is_preemptible(annotations: Mapping[str, str], *, by_its_class: bool) -> bool:
    """Whether a pod may be preempted. Unless its annotation is exactly true or false, `by_its_class` decides."""
    own = annotations.get(_ALLOW_PREEMPTION)
    if own in ("true", "false"):
        return own == "true"
    return by_its_class


def with_priority(group: PodGroup, priority_class: PriorityClass, annotations: Mapping[str, str]) -> PodGroup:
    return evolve(
        group,
        priority=priority_class.value,
        may_preempt=priority_class.may_preempt,
        preemptible=is_preemptible(annotations, by_its_class=priority_class.preemptible),
    )
