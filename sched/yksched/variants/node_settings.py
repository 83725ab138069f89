"""The settings of a scenario's nodes that an override can name, such as `nodes.gpu.count`."""

import itertools
from collections.abc import Callable
from typing import Any, NamedTuple

from attrs import evolve

from yksched.scenario.events import ResizePool
from yksched.scenario.model import Scenario
from yksched.scenario.nodes import MAX_NODES, NodeGroup
from yksched.units import duration_text, kubernetes_quantity, milliseconds, quantity_text
from yksched.variants.values import decimal, resource_name, unknown, whole_number


def _node_count(text: str) -> int:
    count = whole_number(text)
    if count > MAX_NODES:
        raise ValueError(f"{count:,} is above the limit of {MAX_NODES:,} nodes")
    return count


_POOL_PARSERS: dict[str, Callable[[str], int]] = {
    "min": _node_count,
    "max": _node_count,
    "boot": milliseconds,
    "idle": milliseconds,
}


class NodeSetting(NamedTuple):
    position: int  # Of the entry in `Scenario.nodes`.
    key: str  # count, price, capacity, or a key of a pool.
    resource: str = ""

    def parse(self, text: str) -> Any:
        if self.key == "count":
            return _node_count(text)
        if self.key == "price":
            return float(decimal(text))
        if self.key == "capacity":
            return kubernetes_quantity(self.resource, text)
        return _POOL_PARSERS[self.key](text)

    def read(self, scenario: Scenario) -> str | None:
        """The value as an override would give it. None if it is not set, or if an event changes it."""
        group = scenario.nodes[self.position]
        if self.key == "count":
            return str(group.size)
        if self.key == "price":
            return None if group.price is None else f"{group.price:.10f}".rstrip("0").rstrip(".")
        if self.key == "capacity":
            amount = group.capacity.get(self.resource)
            return None if amount is None else quantity_text(self.resource, amount)
        value = getattr(group.autoscale, self.key)
        if self.key in ("boot", "idle"):
            return duration_text(value)
        resizes = [each.change for each in scenario.events if isinstance(each.change, ResizePool)]
        is_kept = all(getattr(each, self.key) == value for each in resizes if each.name == group.name)
        return str(value) if is_kept else None

    def written(self, group: NodeGroup, value: Any, scenario: Scenario) -> NodeGroup:
        if self.key == "count":
            return _with_count(group, value, scenario)
        if self.key == "price":
            return evolve(group, price=value)
        if self.key == "capacity":
            return evolve(group, capacity=group.capacity | {self.resource: value})
        if self.key == "max":
            group = _with_count(group, min(group.size, value), scenario)
        assert group.autoscale is not None
        return evolve(group, autoscale=evolve(group.autoscale, **{self.key: value}))


def node_setting(path: str, scenario: Scenario) -> NodeSetting:
    """`path` is what follows `nodes.`, such as `gpu.count`. Raises ValueError if it names nothing."""
    position = _position_of_entry(path, scenario)
    group = scenario.nodes[position]
    key = path.removeprefix(group.name).removeprefix(".").removeprefix("autoscale.")
    if key == "capacity.cpu":  # Unlike a queue config, a scenario takes both names.
        return NodeSetting(position, "capacity", "vcore")
    if key.startswith("capacity."):
        return NodeSetting(position, "capacity", resource_name(key.partition(".")[2], node_resources(scenario)))
    if key not in ("count", "price", *_POOL_PARSERS):
        raise unknown("key of nodes", key, ["count", "price", "capacity.vcore", *_POOL_PARSERS])
    if key in _POOL_PARSERS and group.autoscale is None:
        raise ValueError(f"the nodes '{group.name}' have no autoscale, so they have no {key}; set their count")
    return NodeSetting(position, key)


def node_resources(scenario: Scenario) -> set[str]:
    return {name for group in scenario.all_nodes for name in group.capacity}


def _with_count(group: NodeGroup, count: int, scenario: Scenario) -> NodeGroup:
    """The last nodes are the ones that go. Those that stay keep their names, because pods and events refer to them."""
    if count == group.size:
        return group
    numbered = evolve(group, count=count, listed_names=())
    if count == 0 or group.autoscale:
        return numbered
    taken = {name for each in scenario.all_nodes for name in each.names()}
    if group.count is not None and taken.isdisjoint(numbered.names()[group.size :]):
        return numbered
    fresh = (f"{group.name}-added-{number}" for number in itertools.count())
    names = itertools.chain(group.names(), (name for name in fresh if name not in taken))
    return evolve(group, count=None, listed_names=tuple(itertools.islice(names, count)))


def pool_fault(group: NodeGroup) -> str | None:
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
