"""Overrides: a path such as `nodes.gpu.count`, with a new value as the user typed it."""

from collections.abc import Callable, Collection, Iterable, Mapping
from fractions import Fraction
from functools import cached_property, partial
from typing import Any, NamedTuple

from attrs import evolve

from yksched.config.editing import ConfigEditor
from yksched.config.model import QueueConfig
from yksched.config.properties import known_properties
from yksched.errors import InputError, Problem
from yksched.reading.fields import Report, one_of, suggestion
from yksched.rules.releases import RELEASES
from yksched.scenario.model import MAX_NODES, NodeGroup, Scenario
from yksched.scenario.validation import check_references
from yksched.units import config_quantity, kubernetes_quantity, milliseconds
from yksched.variants.load import with_load

# WAS variants.draft
# A scenario while overrides are applied to it, and what the path of an override leads to.
#
# An *override* is a path and a new value, such as `nodes.gpu.count` and `8`. The path leads to a `Target`.
# `with_overrides` lets each target change one `Draft`, and then makes the new scenario from the draft.


class Draft:
    """Collects the changes. They are validated together, because one may be valid only with another."""

    def __init__(self, scenario: Scenario) -> None:
        self._scenario = scenario
        self.nodes = list(scenario.nodes)
        self.rules = scenario.rules
        self.load = Fraction(1)  # The factor for the number of apps.
        self.config_is_edited = False

    @cached_property
    def config(self) -> ConfigEditor:
        """The editor of the queue config. It is made at first use, and from then on the config counts as edited."""
        self.config_is_edited = True
        return ConfigEditor(self._scenario.rollout or self._scenario.config)


class Target(NamedTuple):
    """A setting that can be overridden."""

    parse: Callable[[str], Any]  # It raises ValueError with the cause.
    apply: Callable[[Draft, Any], None]  # It gets what `parse` returned.


def unknown(kind: str, word: str, known: Collection[str]) -> ValueError:
    """The error for a part of a path that does not exist."""
    hint = suggestion(word, known)
    if not hint and known:
        hint = f"; there are {', '.join(sorted(known)[:12])}"  # Only the first 12, to keep the message short.
    return ValueError(f"there is no {kind} '{word}'{hint}")


def resource_named(name: str, scenario: Scenario) -> str:
    """Return the name if it is vcore, memory, pods, or a resource that some node has. Otherwise raise ValueError.

    Any other name is probably a typing mistake, because a limit on that resource would change nothing.
    """
    known = {"vcore", "memory", "pods"}
    for group in scenario.all_nodes:
        known.update(group.capacity)
    if name == "cpu":
        raise ValueError("YuniKorn calls that resource vcore; did you mean 'vcore'?")
    if name not in known:
        raise unknown("resource", name, known)
    return name


def whole_number(text: str) -> int:
    """Parse a number of at most 9 digits."""
    if not (text.isascii() and text.isdigit() and len(text) < 10):
        raise ValueError(f"'{text}' is not a whole number of 0 or more")
    return int(text)


def decimal(text: str) -> Fraction:
    """Parse a number such as 1.5 exactly. It may have at most 15 digits, and no sign."""
    whole, _, decimals = text.partition(".")
    digits = whole + decimals
    if not (digits.isascii() and digits.isdigit() and len(digits) < 16):
        raise ValueError(f"'{text}' is not a number, such as 2 or 1.5")
    return Fraction(int(digits), 10 ** len(decimals))


# WAS variants.node_targets
# The overrides whose path begins with `nodes.`.
#
# `with_overrides` calls `node_target` for a path such as `nodes.gpu.count`.
# It gets a `Target`: a function that parses the new value, and one that sets it in a `Draft`.
# That collects the changes of all overrides, so that they can be validated together.
# A path that names no setting raises ValueError.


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


# WAS variants.queue_targets
# The overrides whose path begins with `queues.`.
#
# `with_overrides` calls `queue_target` for a path such as `queues.root.ml.max.vcore`.
# It gets a `Target`: a function that parses the new value, and one that sets it in a draft of the scenario.
# That `Draft` collects the changes of all overrides, and its `config` is an editor of the queue config.
# A path that names no setting raises ValueError.

_KEYS = ("max", "guaranteed", "maxapplications", "properties", "limits", "childtemplate")


def queue_target(path: str, scenario: Scenario) -> Target:
    """`path` is what follows `queues.`, such as `root.ml.guaranteed.vcore`."""
    partition = (scenario.rollout or scenario.config).default
    assert partition is not None
    first, *words = path.split(".")
    if first.lower() != "root":
        raise ValueError(f"the path of a queue begins with root; did you mean 'queues.root.{path}'?")

    queue, queue_path = partition.root, "root"
    # Go down the tree for as long as the next word names a child. What remains is the key.
    # A path must end with a key, so its last word is never taken for a child.
    while len(words) > 1 and words[0].lower() in _children(queue):
        name = words.pop(0).lower()
        queue, queue_path = _children(queue)[name], f"{queue_path}.{name}"

    key, _, rest = ".".join(words).partition(".")
    if key == "limits":
        return _limit_target(queue, queue_path, rest, scenario)
    template = key == "childtemplate"
    if template:
        key, _, rest = rest.partition(".")
    if key == "resources":  # A config file has this level too.
        key, _, rest = rest.partition(".")
    target = _settings_target(queue_path, key, rest, scenario, template=template)
    if target is None:
        raise unknown(f"key or configured queue in {queue_path} called", key, [*_KEYS, *_children(queue)])
    return target


def _children(queue: QueueConfig) -> dict[str, QueueConfig]:
    return {child.name.lower(): child for child in queue.children}


def _settings_target(path: str, key: str, rest: str, scenario: Scenario, *, template: bool) -> Target | None:
    """The target for a key that both a queue and a child template have. None for any other key.

    `path` is that of the queue. `rest` is what follows the key: the name of a resource or of a property.
    With `template`, the target changes the queue's child template.
    """
    if key == "maxapplications" and not rest:
        return Target(whole_number, lambda draft, count: draft.config.set_max_apps(path, count, template=template))
    if key == "properties":
        return _property_target(path, rest, template=template)
    if key not in ("max", "guaranteed"):
        return None
    resource = resource_named(rest, scenario)

    def apply(draft: Draft, amount: int) -> None:
        if key == "max":
            draft.config.set_maximum(path, {resource: amount}, template=template)
        else:
            draft.config.set_guarantee(path, {resource: amount}, template=template)

    return Target(partial(config_quantity, resource), apply)


def _property_target(path: str, name: str, *, template: bool) -> Target:
    """The target for one property. The name may be that of any release.

    YuniKorn ignores an unknown property and a bad value. Here they are refused, so that the user sees the mistake.
    """
    properties = {}
    for rules in RELEASES.values():
        properties.update(known_properties(rules))
    if name not in properties:
        raise unknown("property", name, properties)

    def parse(text: str) -> str:
        properties[name].parse(text)
        return text

    return Target(parse, lambda draft, text: draft.config.set_property(path, name, text, template=template))


def _limit_target(queue: QueueConfig, path: str, rest: str, scenario: Scenario) -> Target:
    """The target in one of the queue's limits. `rest` is, for example, `bob.maxresources.vcore`.

    A limit is named by one of its users or groups, or by its index in the queue's list of limits.
    """
    position_of: dict[str, int] = {}
    for position, limit in enumerate(queue.limits):
        for name in (*limit.users, *limit.groups, str(position)):
            position_of.setdefault(name, position)

    who, found, resource_name = rest.partition(".maxresources.")
    if not found:
        who = rest.removesuffix(".maxapplications")
        if who == rest:
            raise ValueError("the path of a limit ends in maxapplications, or in maxresources and a resource")
    if who not in position_of:
        raise unknown(f"limit in {path} for", who, position_of)
    position = position_of[who]
    if not found:
        return Target(whole_number, lambda draft, count: draft.config.set_limit(path, position, max_apps=count))
    resource = resource_named(resource_name, scenario)
    return Target(
        partial(config_quantity, resource),
        lambda draft, amount: draft.config.set_limit(path, position, {resource: amount}),
    )


# WAS variants.overrides
# Overrides: a path such as `nodes.gpu.count`, with a new value as the user typed it.
#
# They come from the option `--set`. Each path leads to a `Target`, which parses the value and changes a `Draft`.
# A *draft* here is an editable copy of the scenario's settings. The new scenario is made from it after all changes.


def _set_release(draft: Draft, release: str) -> None:
    draft.rules = RELEASES[release]


def _set_load(draft: Draft, load: Fraction) -> None:
    draft.load = load


def _set_node_policy(draft: Draft, policy: str) -> None:
    draft.config.set_node_policy(policy)


_SIMPLE_TARGETS = {
    "nodesortpolicy": Target(one_of("fair", "binpacking"), _set_node_policy),
    "yunikorn": Target(one_of(*RELEASES), _set_release),
    "load": Target(decimal, _set_load),
}


def check_override(scenario: Scenario, path: str, values: Iterable[str]) -> None:
    """Raise InputError if the path names no setting, or if a value cannot be parsed. No config is validated."""
    try:
        target = _target(path, scenario)
        for value in values:
            target.parse(value)
    except ValueError as error:
        raise InputError(Problem(f"--set {path}", str(error))) from None


def with_overrides(scenario: Scenario, overrides: Mapping[str, str]) -> Scenario:
    """The changed scenario. Raises InputError if an override is wrong, or if YuniKorn would refuse the config."""
    draft = Draft(scenario)
    for path, value in overrides.items():
        check_override(scenario, path, [value])
        target = _target(path, scenario)
        target.apply(draft, target.parse(value))

    if draft.rules != scenario.rules:
        scenario = scenario.with_rules(draft.rules)
    if draft.config_is_edited:
        scenario = scenario.with_config(draft.config.finish())
    if draft.load != 1:  # The load is a factor for the number of apps.
        scenario = with_load(scenario, draft.load)
    if tuple(draft.nodes) != scenario.nodes:
        scenario = evolve(scenario, nodes=tuple(draft.nodes))
        _check_nodes(scenario)
    return scenario


def _target(path: str, scenario: Scenario) -> Target:
    first, _, rest = path.partition(".")
    if first == "nodes":
        return node_target(rest, scenario)
    if first == "queues":
        return queue_target(rest, scenario)
    if path in _SIMPLE_TARGETS:
        return _SIMPLE_TARGETS[path]
    if path in ("release", "version"):
        raise ValueError("there is no such setting; did you mean 'yunikorn'?")
    raise unknown("setting", first, ["nodes", "queues", *_SIMPLE_TARGETS])


def _check_nodes(scenario: Scenario) -> None:
    """With fewer nodes, a pod or an event may name one that is no longer there."""
    report = Report(scenario.file)
    for group in scenario.nodes:
        fault = pool_fault(group)
        if fault:
            report.problems.append(Problem(scenario.file, fault, group.line))
    check_references(scenario, report)
    report.raise_any()
