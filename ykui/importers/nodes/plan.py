"""A pool as an input describes it, before its nodes' type and labels are chosen.

`karpenter.py`, `eksctl.py` and the option --nodes give a `PoolPlan`. `pools.py` makes the scenario's pools of it.
"""

from collections.abc import Mapping

from attrs import evolve, field, frozen

from yksched.constraints import Requirement, Taint
from yksched.resources import Resource
from yksched.scenario import DEFAULT_BOOT, DEFAULT_IDLE
from ykui.importers.nodes.flag import DEFAULT_LABELS, POD_SLOTS, NodesOption
from ykui.importers.nodes.instance_types import InstanceType


@frozen
class Machine:
    """One size of node that a pool may have. Its `name` is empty unless it is an instance type.

    `capacity` is the whole machine, and `allocatable` is the part of it that pods can use.
    """

    name: str
    capacity: Resource
    allocatable: Resource
    labels: Mapping[str, str]

    @classmethod
    def of(cls, instance_type: InstanceType, more_labels: Mapping[str, str] | None = None) -> "Machine":
        labels = {**instance_type.labels, **(more_labels or {})}
        return cls(instance_type.name, instance_type.capacity, instance_type.allocatable, labels)

    def with_resources(self, resources: Resource) -> "Machine":
        return evolve(self, capacity=self.capacity | resources, allocatable=self.allocatable | resources)


@frozen
class PoolPlan:
    """A pool as an input describes it.

    `machines` are the sizes of node that it allows, the preferred one first.
    `labels` are on all of its nodes.
    `open_labels` can differ from node to node, as the zone does. Each has the requirements that its value must meet.
    `member_label` is the label by which its existing nodes are found in a cluster. Its value is the pool's name.
    A plan with a higher `weight` is tried first.
    `count` is its number of nodes at the start, and `min` and `max` bound that number later.
    `limits` bounds the total capacity of its nodes.
    `boot` is the time that a new node takes to join, and `idle` is how long an empty node stays.
    `price` is for one node and one hour.
    """

    name: str
    machines: tuple[Machine, ...]
    labels: Mapping[str, str] = field(factory=dict)
    open_labels: Mapping[str, tuple[Requirement, ...]] = field(factory=dict)
    taints: tuple[Taint, ...] = ()
    member_label: str = ""
    weight: int = 0
    count: int = 0
    min: int = 0
    max: int | None = None
    limits: Resource = field(factory=dict)
    boot: int = DEFAULT_BOOT
    idle: int = DEFAULT_IDLE
    price: float | None = None


def machine_of(option: NodesOption) -> Machine:
    """The machine that an option describes. The option must give an instance type, or both cpu and memory."""
    if option.type is not None:
        return Machine.of(option.type).with_resources(option.resources)
    return Machine("", {}, {"pods": POD_SLOTS}, DEFAULT_LABELS).with_resources(option.resources)


def changed_by(plan: PoolPlan, option: NodesOption) -> PoolPlan:
    """The plan, changed by each key that the --nodes option gives. A `max` also replaces the plan's `limits`."""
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
