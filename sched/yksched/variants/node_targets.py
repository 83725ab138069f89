"""The overrides whose path begins with `nodes.`.

`with_overrides` calls `node_target` for a path such as `nodes.gpu.count`.
It gets a `Target`: a function that parses the new value, and one that sets it in a `Draft`.
That collects the changes of all overrides, so that they can be validated together.
A path that names no setting raises ValueError.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

from attrs import evolve

from yksched.scenario.model import MAX_NODES, Scenario
from yksched.scenario.nodes import NodeGroup
from yksched.units import kubernetes_quantity, milliseconds
from yksched.variants.draft import Draft, Target, decimal, resource_named, unknown, whole_number


def _node_count(text: str) -> int:
    count = whole_number(text)
    if count > MAX_NODES:
        raise ValueError(f"{count:,} is above the limit of {MAX_NODES:,} nodes")
    return count


_POOL_KEYS: dict[str, Callable[[str], int]] = {
    "min": _node_count,
    "max": _node_count,
    "boot": milliseconds,
    "idle": milliseconds,
}


def node_target(path: str, scenario: Scenario) -> Target:
    """`path` is what follows `nodes.`, such as `gpu.count`."""
    position = _position_of_group(path, scenario)
    group = scenario.nodes[position]
    key = path.removeprefix(group.name).removeprefix(".").removeprefix("autoscale.")

    def target(parse: Callable[[str], Any], change: Callable[[NodeGroup, Any], NodeGroup]) -> Target:
        def apply(draft: Draft, value: Any) -> None:
            draft.nodes[position] = change(draft.nodes[position], value)

        return Target(parse, apply)

    if key == "count":
        return target(_node_count, _with_count)
    if key == "price":
        return target(decimal, lambda nodes, price: evolve(nodes, price=float(price)))
    if key.startswith("capacity."):
        name = key.removeprefix("capacity.")
        resource = "vcore"  # A scenario's nodes may call it cpu.
        if name != "cpu":
            resource = resource_named(name, scenario)
        return target(partial(kubernetes_quantity, resource), partial(_with_capacity, resource))
    if key not in _POOL_KEYS:
        raise unknown("key of nodes", key, ["count", "price", "capacity.vcore", *_POOL_KEYS])
    if group.autoscale is None:
        raise ValueError(f"the nodes '{group.name}' have no autoscale, so they have no {key}; set their count")
    return target(_POOL_KEYS[key], partial(_with_pool_key, key))


def pool_fault(group: NodeGroup) -> str | None:
    """What is wrong with a pool's count, min and max after overrides. None if nothing is, or if it is not a pool."""
    bounds = group.autoscale
    if bounds is None:
        return None
    if group.size > bounds.max:
        return f"the pool {group.name} starts with {group.size} nodes, which is above its max of {bounds.max}"
    if bounds.min > bounds.max:
        return f"the pool {group.name} has a min of {bounds.min}, which is above its max of {bounds.max}"
    return None


def _position_of_group(path: str, scenario: Scenario) -> int:
    """The index in `scenario.nodes` of the entry whose name begins the path.

    A name can have dots in it, so several names may match. The longest is taken.
    """
    names = [group.name for group in scenario.nodes]
    fitting = [name for name in names if f"{path}.".startswith(f"{name}.")]
    if not fitting:
        raise unknown("entry of nodes called", path.partition(".")[0], names)
    name = max(fitting, key=len)
    if names.count(name) > 1:
        raise ValueError(f"several entries of nodes are called '{name}'")
    return names.index(name)


def _with_count(group: NodeGroup, count: int) -> NodeGroup:
    """Nodes that have names of their own keep them, because pods and events may refer to them."""
    if group.count is not None or count == 0:
        return evolve(group, count=count, listed_names=())
    names = group.names()[:count]
    names += [f"{group.name}-added-{number}" for number in range(count - len(names))]
    return evolve(group, listed_names=tuple(names))


def _with_capacity(resource: str, group: NodeGroup, amount: int) -> NodeGroup:
    return evolve(group, capacity=group.capacity | {resource: amount})


def _with_pool_key(key: str, group: NodeGroup, value: int) -> NodeGroup:
    assert group.autoscale is not None
    return evolve(group, autoscale=evolve(group.autoscale, **{key: value}))
