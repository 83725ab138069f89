"""The overrides whose path begins with `queues.`.

`with_overrides` calls `queue_target` for a path such as `queues.root.ml.max.vcore`.
It gets a `Target`: a function that parses the new value, and one that sets it in a draft of the scenario.
That `Draft` collects the changes of all overrides, and its `config` is an editor of the queue config.
A path that names no setting raises ValueError.
"""

from functools import partial

from yksched.config.model import QueueConfig
from yksched.config.properties import known_properties
from yksched.rules import RELEASES
from yksched.scenario.model import Scenario
from yksched.units import config_quantity
from yksched.variants.draft import Draft, Target, resource_named, unknown, whole_number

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
