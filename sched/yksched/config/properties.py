"""Queue properties. A value that is not understood gives the default."""

import re
from collections.abc import Callable, Mapping

from attrs import frozen

from yksched.reading.fields import one_of
from yksched.units import SECOND, nanoseconds


@frozen
class Properties:
    sort_policy: str = "fifo"
    sort_priority: str = "enabled"
    priority_policy: str = "default"
    priority_offset: int = 0
    preemption_policy: str = "default"
    preemption_delay: int = 30 * SECOND
    quota_delay: int = 0
    backoff_misses: int = 0
    backoff_delay: int = 30 * SECOND


def _any_case(*choices: str) -> Callable[[str], str]:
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
    if not (delay := nanoseconds(text)):
        raise ValueError("the delay must be above 0")
    return -(-delay // 10**6)


# Each key, with its field and its parser.
KNOWN: Mapping[str, tuple[str, Callable[[str], object]]] = {
    "application.sort.policy": ("sort_policy", one_of("fifo", "fair")),
    "application.sort.priority": ("sort_priority", _any_case("enabled", "disabled")),
    "priority.policy": ("priority_policy", _any_case("default", "fence")),
    "priority.offset": ("priority_offset", _offset),
    "preemption.policy": ("preemption_policy", _any_case("default", "fence", "disabled")),
    "preemption.delay": ("preemption_delay", _delay),
    "quota.preemption.delay": ("quota_delay", _delay),
    "application.unschedasks.backoff": ("backoff_misses", _count),
    "application.unschedasks.backoff.delay": ("backoff_delay", _delay),
}


def parse_properties(written: Mapping[str, str]) -> Properties:
    values = {}
    for key, (name, parse) in KNOWN.items():
        try:
            values[name] = parse(written[key])
        except (KeyError, ValueError):
            continue
    return Properties(**values)  # type: ignore[arg-type]


def inherit(parent: Mapping[str, str], own: Mapping[str, str]) -> dict[str, str]:
    inherited = {key: text for key, text in parent.items() if key not in ("priority.policy", "priority.offset")}
    if inherited.get("preemption.policy", "").lower() != "disabled":
        inherited.pop("preemption.policy", None)
    return {**inherited, **own}
