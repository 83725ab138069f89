"""A pool as an input describes it, before the type and the labels of its nodes are chosen."""

from collections.abc import Mapping
from typing import NamedTuple

from attrs import evolve, field, frozen

from yksched.constraints import Requirement, Taint
from yksched.resources import Resource
from yksched.scenario.nodes import DEFAULT_BOOT, DEFAULT_IDLE
from ykui.importers.nodes.instance_types import InstanceType
from ykui.importers.nodes.option import DEFAULT_LABELS, POD_SLOTS, NodesOption


class Machine(NamedTuple):
    """One size of node that a pool may have."""

    name: str  # Empty unless it is an instance type.
    capacity: Resource
    allocatable: Resource  # The part that pods can use.
    labels: Mapping[str, str]

    @classmethod
    def of(cls, instance_type: InstanceType, more_labels: Mapping[str, str] | None = None) -> "Machine":
        labels = {**instance_type.labels, **(more_labels or {})}
        return cls(instance_type.name, instance_type.capacity, instance_type.allocatable, labels)

    def with_resources(self, resources: Resource) -> "Machine":
        return self._replace(capacity=self.capacity | resources, allocatable=self.allocatable | resources)


@frozen
class PoolPlan:
    name: str
    machines: tuple[Machine, ...]  # The preferred one first.
    labels: Mapping[str, str] = field(factory=dict)
    # Labels that can differ from node to node, as the zone does, with the requirements that their values must meet.
    open_labels: Mapping[str, tuple[Requirement, ...]] = field(factory=dict)
    unknown_labels: tuple[str, ...] = ()  # Open only because ykui does not know their values for its machines.
    taints: tuple[Taint, ...] = ()
    member_label: str = ""  # The pool's existing nodes have its name in this label.
    weight: int = 0  # A higher one is tried first.
    count: int = 0
    min: int = 0
    max: int | None = None
    limits: Resource = field(factory=dict)  # On the total capacity of its nodes.
    boot: int = DEFAULT_BOOT
    idle: int = DEFAULT_IDLE
    price: float | None = None


def machine_of(option: NodesOption) -> Machine:
    """The machine of an option that has an instance type, or both cpu and memory."""
    if option.type is not None:
        return Machine.of(option.type).with_resources(option.resources)
    return Machine("", {}, {"pods": POD_SLOTS}, DEFAULT_LABELS).with_resources(option.resources)


def changed_by(plan: PoolPlan, option: NodesOption) -> PoolPlan:
    """The plan with each key that the option gives. A `max` also replaces the plan's `limits`."""
    machines = plan.machines
    if option.tells_the_size:
        chosen = machine_of(option)
        # If the plan has this type already, its own machine is kept, because that may have more labels.
        machines = tuple(each for each in machines if each.name == chosen.name) or (chosen,)
    keys = ("count", "min", "max", "boot", "idle", "price")
    given = {key: getattr(option, key) for key in keys if getattr(option, key) is not None}
    if option.max is not None:
        plan = evolve(plan, limits={}, count=min(plan.count, option.max), min=min(plan.min, option.max))
    if option.min is not None:
        plan = evolve(plan, count=max(plan.count, option.min))
    return evolve(
        plan,
        machines=tuple(each.with_resources(option.resources) for each in machines),
        labels={**plan.labels, **option.labels},
        taints=(*plan.taints, *option.taints),
        **given,
    )
