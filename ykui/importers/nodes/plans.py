"""A pool as an input describes it, before its prices and the labels of its nodes are chosen."""

from collections.abc import Mapping

from attrs import evolve, field, frozen

from yksched.constraints import Requirement, Taint
from yksched.errors import InputError, Problem
from yksched.resources import Resource
from yksched.scenario.nodes import Autoscale, NodeType
from ykui.importers.nodes.option import DEFAULT_LABELS, POD_SLOTS, NodesOption

USUAL_MAX = 1000  # For a pool of Cluster Autoscaler whose real one is not known.


@frozen
class PoolPlan:
    name: str
    types: tuple[NodeType, ...]  # The preferred one first.
    autoscale: Autoscale = Autoscale()
    is_karpenters: bool = False
    labels: Mapping[str, str] = field(factory=dict)
    # Labels that can differ from node to node, as the zone does, with the requirements that their values must meet.
    open_labels: Mapping[str, tuple[Requirement, ...]] = field(factory=dict)
    unknown_labels: tuple[str, ...] = ()  # Open only because ykui does not know their values for its types.
    taints: tuple[Taint, ...] = ()
    member_label: str = ""  # The pool's existing nodes have its name in this label.
    weight: int = 0  # A higher one is tried first.
    count: int = 0
    knows_boot: bool = False
    # The rest is known from a history.
    occupied: Resource = field(factory=dict)
    used_types: frozenset[str] = frozenset()
    first_nodes: Mapping[str, str] = field(factory=dict)  # The type of each node at time 0, by its real name.

    @property
    def is_fixed(self) -> bool:
        return self.autoscale.min == self.autoscale.max


def with_resources(node_type: NodeType, resources: Resource) -> NodeType:
    machine = {name: amount for name, amount in node_type.machine.items() if name not in resources}
    return evolve(node_type, capacity=node_type.capacity | resources, machine=machine)


def type_of(option: NodesOption) -> NodeType:
    """That of an option with an instance type, or with both cpu and memory."""
    if option.type is not None:
        return with_resources(option.type.node_type(), option.resources)
    return NodeType("", {"pods": POD_SLOTS} | option.resources, labels=DEFAULT_LABELS)


def changed_by(plan: PoolPlan, option: NodesOption) -> PoolPlan:
    """The plan with each key that the option gives. A `max` also replaces the plan's `limits`."""
    types = _types_under(option, plan)
    names = {each.name for each in types}
    first_nodes = {node: name for node, name in plan.first_nodes.items() if name in names}
    autoscale, count = plan.autoscale, plan.count
    if option.max is not None:
        autoscale = evolve(autoscale, limits={}, min=min(autoscale.min, option.max))
        count = min(count, option.max)
    given = {key: getattr(option, key) for key in ("min", "max", "boot", "idle") if getattr(option, key) is not None}
    count = max(count, option.min or 0) if option.count is None else option.count
    return evolve(
        plan,
        types=types,
        autoscale=evolve(autoscale, **given),
        labels={**plan.labels, **option.labels},
        taints=(*plan.taints, *option.taints),
        count=count,
        knows_boot=plan.knows_boot or option.boot is not None,
        first_nodes=dict(list(first_nodes.items())[:count]),
    )


def _types_under(option: NodesOption, plan: PoolPlan) -> tuple[NodeType, ...]:
    types = plan.types
    if option.tells_the_size:
        chosen = type_of(option)
        # If the plan has this type already, its own is kept, because that may have more labels.
        types = tuple(each for each in types if each.name == chosen.name) or (chosen,)
    if option.price is not None:
        if plan.is_karpenters and len(types) > 1:
            cause = f"one price cannot hold for the pool's {len(types):,} types; give type too, or use --prices"
            raise InputError(Problem(f"--nodes name={plan.name}", cause))
        types = tuple(evolve(each, price=option.price) for each in types)
    return tuple(with_resources(each, option.resources) for each in types)
