"""The properties of a queue: their text in a config, and the settings that YuniKorn reads from it."""

import re
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from attrs import evolve, frozen

from yksched.reading.scalars import one_of
from yksched.rules.releases import Rules
from yksched.units import SECOND, nanoseconds

_NANOSECONDS_IN_MILLISECOND = 10**6


@frozen
class Properties:
    """The settings in force in one queue. Times are milliseconds, and 0 turns a delay or a count off."""

    sort_policy: str = "fifo"
    sort_priority: str = "enabled"
    priority_policy: str = "default"
    priority_offset: int = 0
    preemption_policy: str = "default"
    preemption_delay: int = 30 * SECOND
    quota_delay: int = 0  # How long quota preemption waits before it enforces a maximum.
    backoff_misses: int = 0  # An app backs off after this number of misses.
    backoff_delay: int = 30 * SECOND  # How long a back-off lasts.


class Property(NamedTuple):
    """One key of a queue's `properties`."""

    setting: str  # The field of `Properties` that it sets.
    parse: Callable[[str], object]  # Raises ValueError, with the cause, for a value that YuniKorn does not understand.


DEFAULT_PROPERTIES = Properties()
_LEAF_SETTINGS = ("sort_policy", "preemption_delay")  # With Quirk.REMOVED_PROPERTY_STICKS, only a leaf reads these.


def known_properties(rules: Rules) -> dict[str, Property]:
    """The keys that a release reads. It ignores all others."""
    known = {
        "application.sort.policy": Property("sort_policy", one_of("fifo", "fair")),
        "application.sort.priority": Property("sort_priority", _in_any_case("enabled", "disabled")),
        "priority.policy": Property("priority_policy", _in_any_case("default", "fence")),
        "priority.offset": Property("priority_offset", _offset),
        "preemption.policy": Property("preemption_policy", _in_any_case("default", "fence", "disabled")),
        "preemption.delay": Property("preemption_delay", _delay),
    }
    if not rules.no_quota_preemption:
        known[quota_delay_key(rules)] = Property("quota_delay", _delay)
    if not rules.no_backoff:
        known["application.unschedasks.backoff"] = Property("backoff_misses", _count)
        known["application.unschedasks.backoff.delay"] = Property("backoff_delay", _delay)
    return known


def quota_delay_key(rules: Rules) -> str:
    if rules.quota_delay_old_name:
        return "preemption.quota.delay"
    return "quota.preemption.delay"


def read_properties(written: Mapping[str, str], before: Properties, rules: Rules, *, is_leaf: bool) -> Properties:
    """The settings of a queue after a load. Upstream: Queue.UpdateQueueProperties.

    A value that is not understood gives the default. An absent key gives the default too, unless the release has
    Quirk.REMOVED_PROPERTY_STICKS. Then the setting stays as it was `before`.
    """
    settings = _settings_in(written, rules)
    if not rules.removed_property_sticks:
        return Properties(**settings)
    if not is_leaf:
        settings = {name: value for name, value in settings.items() if name not in _LEAF_SETTINGS}
        settings["sort_policy"] = "fair"
    return evolve(before, **settings)


def inherit(parent: Mapping[str, str], own: Mapping[str, str], rules: Rules) -> dict[str, str]:
    """The properties of a configured queue: its own, and those that it inherits. Upstream: Queue.mergeProperties."""
    # The keys that a child does not inherit, each with its default text.
    not_inherited = {"priority.policy": "default", "priority.offset": "0"}
    if parent.get("preemption.policy", "").lower() != "disabled":
        not_inherited["preemption.policy"] = "default"
    inherited = {}
    for key, text in parent.items():
        if key not in not_inherited:
            inherited[key] = text
        elif rules.removed_property_sticks:
            # In such a release an absent key keeps the old setting. The default text resets it.
            inherited[key] = not_inherited[key]
    return {**inherited, **own}


def _settings_in(written: Mapping[str, str], rules: Rules) -> dict[str, Any]:
    if not written:
        return {}
    settings = {}
    for key, known in known_properties(rules).items():
        if key in written:
            try:
                settings[known.setting] = known.parse(written[key])
            except ValueError:
                settings[known.setting] = getattr(DEFAULT_PROPERTIES, known.setting)
    return settings


def _in_any_case(*choices: str) -> Callable[[str], str]:
    return lambda text: one_of(*choices)(text.lower())


def _offset(text: str) -> int:
    if not re.fullmatch(r"[+-]?[0-9]{1,30}", text) or not -(2**31) <= int(text) < 2**31:
        raise ValueError(f"'{text}' is not a whole number of 32 bits")
    return int(text)


def _count(text: str) -> int:
    if not re.fullmatch(r"[0-9]{1,30}", text) or int(text) >= 2**64:
        raise ValueError(f"'{text}' is not a whole number")
    return int(text)


def _delay(text: str) -> int:
    """In milliseconds, rounded up."""
    delay = nanoseconds(text)
    if delay == 0:
        raise ValueError("the delay must be above 0")
    return (delay + _NANOSECONDS_IN_MILLISECOND - 1) // _NANOSECONDS_IN_MILLISECOND
