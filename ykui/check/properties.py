"""The queue properties that each release reads."""

from collections.abc import Callable
from typing import NamedTuple

from yksched.config.properties import KNOWN
from yksched.rules import Rules


class Property(NamedTuple):
    setting: str
    parse: Callable[[str], object]


def known_properties(rules: Rules) -> dict[str, Property]:
    known = {key: Property(*entry) for key, entry in KNOWN.items() if not (rules.no_backoff and "backoff" in key)}
    quota_delay = known.pop("quota.preemption.delay")
    if not rules.no_quota_preemption:
        known[quota_delay_key(rules)] = quota_delay
    return known


def quota_delay_key(rules: Rules) -> str:
    if rules.quota_delay_old_name:
        return "preemption.quota.delay"
    return "quota.preemption.delay"
