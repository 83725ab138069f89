"""The settings of a scenario's nodes that an override can name, such as `nodes.gpu.count`."""

import itertools
from collections.abc import Callable, Collection, Iterator
from typing import Any, NamedTuple

from attrs import evolve

from yksched.reading.scalars import flag
from yksched.scenario.events import ResizePool
from yksched.scenario.model import AutoscalerKind, Scenario
from yksched.scenario.nodes import DEFAULT_BUDGET, MAX_NODES, NO_MAX, NodeGroup, NodeType, budget, idle_text, idle_time
from yksched.units import duration_text, kubernetes_quantity, milliseconds, quantity_text
from yksched.variants.pool_types import chosen_types, type_patterns
from yksched.variants.values import decimal, resource_name, unknown, whole_number

_NO_LIMIT = "none"


def _node_count(text: str) -> int:
    count = whole_number(text)
    if count > MAX_NODES:
        raise ValueError(f"{count:,} is above the limit of {MAX_NODES:,} nodes")
    return count


_PARSERS: dict[str, Callable[[str], Any]] = {
    "count": _node_count,
    "price": lambda text: float(decimal(text)),
    "min": _node_count,
    "max": _node_count,
    "boot": milliseconds,
    "idle": idle_time,
    "consolidate": flag,
    "budget": lambda text: (budget(text),),
    "empty_budget": lambda text: (budget(text),),
}
_KARPENTER_KEYS = ("types", "limits", "consolidate", "budget", "empty_budget")
NODE_POOL_KEYS = (*_KARPENTER_KEYS, "idle", "max")  # Those that the manifest of a NodePool has too.
_POOL_KEYS = ("min", "boot", *NODE_POOL_KEYS)


class NodeSetting(NamedTuple):
    position: int  # Of the entry in `Scenario.nodes`.
    entry: NodeGroup
    key: str
    resource: str = ""  # Of a capacity or a limit.

    def parse(self, text: str) -> Any:
        if self.key == "types":
            return chosen_types(self.entry.types, type_patterns(text))
        if self.key == "limits" and text.lower() == _NO_LIMIT:
            return None
        if self.resource:
            return kubernetes_quantity(self.resource, text)
        return _PARSERS[self.key](text)

    def read(self, scenario: Scenario) -> str | None:
        """The value as an override would give it. None if none would, or if an event changes it."""
        group = self.entry
        if self.key == "count":
            return str(group.size)
        if self.key == "price":
            price = group.node_types[0].price
            return None if price is None else f"{price:.10f}".rstrip("0").rstrip(".")
        if self.key == "capacity":
            amount = group.node_types[0].capacity.get(self.resource)
            return None if amount is None else quantity_text(self.resource, amount)
        if self.key == "types":
            return "*"
        return self._read_autoscale(scenario)

    def _read_autoscale(self, scenario: Scenario) -> str | None:
        bounds = self.entry.autoscale
        assert bounds is not None
        resizes = [each.change for each in scenario.events if isinstance(each.change, ResizePool)]
        later = [each.applied_to(bounds) for each in resizes if each.name == self.entry.name]
        match self.key:
            case "boot":
                return duration_text(bounds.boot)
            case "idle":
                return idle_text(bounds.idle)
            case "consolidate":
                return str(bounds.consolidate).lower()
            case "limits":
                limit = bounds.limits.get(self.resource)
                if any(each.limits.get(self.resource) != limit for each in later):
                    return None
                return _NO_LIMIT if limit is None else quantity_text(self.resource, limit)
            case "budget" | "empty_budget":
                usual = bounds.budget or (DEFAULT_BUDGET,)
                budgets = {*bounds.empty_budget, *(usual if self.key == "budget" or not bounds.empty_budget else ())}
                return str(*budgets) if len(budgets) == 1 else None
        value = getattr(bounds, self.key)
        is_kept = all(getattr(each, self.key) == value for each in later)
        return str(value) if is_kept and value != NO_MAX else None

    def written(self, group: NodeGroup, value: Any, scenario: Scenario) -> NodeGroup:
        """`group` is the entry with the overrides so far."""
        if self.key == "count":
            return _with_count(group, value, scenario)
        if self.key == "price":
            return _with_only_type(group, price=value)
        if self.key == "capacity":
            return _with_capacity(group, self.resource, value)
        if self.key == "types":
            return _with_types(group, {each.name for each in value})
        if self.key == "max":
            group = _with_count(group, min(group.size, value), scenario)
        bounds = group.autoscale
        assert bounds is not None
        if self.key == "budget":  # It holds for empty nodes too.
            bounds = evolve(bounds, empty_budget=())
        if self.key == "limits":
            limits = bounds.limits | {self.resource: value}
            value = {name: limit for name, limit in limits.items() if limit is not None}
        return evolve(group, autoscale=evolve(bounds, **{self.key: value}))

    @property
    def turn(self) -> int:
        """Settings are written in this order, so that the more specific one holds.

        A pool whose max is lowered starts smaller, unless its count is given too.
        """
        return self.key in ("count", "empty_budget")


def node_setting(path: str, scenario: Scenario) -> NodeSetting:
    """`path` is what follows `nodes.`, such as `gpu.count`. Raises ValueError if it names nothing."""
    position = _position_of_entry(path, scenario)
    group = scenario.nodes[position]
    rest = path.removeprefix(group.name).removeprefix(".").removeprefix("autoscale.")
    key, _, resource = rest.partition(".")
    if key in ("capacity", "limits") and resource:
        # Unlike a queue config, a scenario takes both names of the CPU.
        resource = "vcore" if resource == "cpu" else resource_name(resource, node_resources(scenario))
    elif rest not in (*_PARSERS, "types"):
        raise unknown("key of nodes", rest, [*_PARSERS, "types", "capacity.vcore", "limits.vcore"])
    _refuse_if_not_of_the_entry(key, group, scenario)
    return NodeSetting(position, group, key, resource)


def _refuse_if_not_of_the_entry(key: str, group: NodeGroup, scenario: Scenario) -> None:
    if key in _POOL_KEYS and group.autoscale is None:
        raise ValueError(f"the nodes '{group.name}' have no autoscale, so they have no {key}; set their count")
    if key in _KARPENTER_KEYS and scenario.autoscaler is not AutoscalerKind.KARPENTER:
        raise ValueError(f"{key} is for a scenario with 'autoscaler: karpenter'; import the NodePool again")
    if key == "types" and not group.types:
        raise ValueError(f"the pool {group.name} has one capacity, and no types to choose from")
    if key in ("price", "capacity") and len(group.types) > 1:
        raise ValueError(f"each of the {len(group.types):,} types of {group.name} has its own {key}; set its types")


def is_node_pool_path(path: str, pools: Collection[str]) -> bool:
    """Whether the path names a setting that the NodePool of one of these pools has too."""
    rests = (path.removeprefix(f"nodes.{name}.") for name in pools if path.startswith(f"nodes.{name}."))
    return any(rest.removeprefix("autoscale.").partition(".")[0] in NODE_POOL_KEYS for rest in rests)


def node_resources(scenario: Scenario) -> set[str]:
    return {name for group in scenario.all_nodes for each in group.node_types for name in each.capacity}


def _with_only_type(group: NodeGroup, **changes: Any) -> NodeGroup:
    return evolve(group, types=(evolve(group.types[0], **changes),)) if group.types else evolve(group, **changes)


def _with_capacity(group: NodeGroup, resource: str, amount: int) -> NodeGroup:
    only = group.node_types[0]
    group = _with_only_type(group, capacity=only.capacity | {resource: amount})
    if resource not in only.machine:
        return group
    growth = amount - only.capacity.get(resource, 0)
    return _with_only_type(group, machine=only.machine | {resource: max(0, only.machine[resource] + growth)})


def _with_types(pool: NodeGroup, names: set[str]) -> NodeGroup:
    """The nodes that the pool starts with go with their type."""
    kept = sum(each.name in names for each in pool.first_nodes().values())
    return evolve(pool, count=kept, types=tuple(each for each in pool.types if each.name in names))


def _counted_up_to(count: int, types: tuple[NodeType, ...]) -> Iterator[NodeType]:
    for each in types:
        yield each if each.count <= count else evolve(each, count=count)
        count = max(0, count - each.count)


def _with_count(group: NodeGroup, count: int, scenario: Scenario) -> NodeGroup:
    """The last nodes are the ones that go. Those that stay keep their names, because pods and events refer to them."""
    if count == group.size:
        return group
    numbered = evolve(group, count=count, listed_names=(), types=tuple(_counted_up_to(count, group.types)))
    if count == 0 or group.autoscale:
        return numbered
    taken = {name for each in scenario.all_nodes for name in each.names()}
    if group.count is not None and taken.isdisjoint(numbered.names()[group.size :]):
        return numbered
    fresh = (f"{group.name}-added-{number}" for number in itertools.count())
    names = itertools.chain(group.names(), (name for name in fresh if name not in taken))
    return evolve(group, count=None, listed_names=tuple(itertools.islice(names, count)))


def bounds_fault(group: NodeGroup) -> str | None:
    bounds = group.autoscale
    if bounds is None:
        return None
    if group.size > bounds.max:
        return f"the pool {group.name} starts with {group.size} nodes, which is above its max of {bounds.max}"
    if bounds.min > bounds.max:
        return f"the pool {group.name} has a min of {bounds.min}, which is above its max of {bounds.max}"
    return None


def _position_of_entry(path: str, scenario: Scenario) -> int:
    """A name can have dots in it, so several may begin the path. The longest is taken."""
    names = [group.name for group in scenario.nodes]
    fitting = [name for name in names if f"{path}.".startswith(f"{name}.")]
    if not fitting:
        raise unknown("entry of nodes called", path.partition(".")[0], names)
    name = max(fitting, key=len)
    if names.count(name) > 1:
        raise ValueError(f"several entries of nodes are called '{name}'")
    return names.index(name)
