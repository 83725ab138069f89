"""The lists in the report of `ykui diff` that show each change of the config, grouped by its effect.

A `SettingChange` is one setting that differs, with its `key` and its values `before` and `after`.
Its `queue` is None for a setting of the whole partition. The key WHOLE_QUEUE means that a queue is added or removed.
A `TriedChange` is such a change with its `Effect`, which trial runs of the scenario have shown.
"""

from collections.abc import Mapping, Sequence
from typing import Any

from yksched.config import LimitConfig, QueueConfig, RuleConfig, Settings
from ykui.diff.configs import TriedChange
from ykui.diff.settings import WHOLE_QUEUE, SettingChange
from ykui.diff.trials import Effect
from ykui.diff.wording.parts import Listing
from ykui.text import amounts, plural

_NOT_SET = "not set"
_HEADINGS = {
    Effect.CHANGES_DECISIONS: "Config changes that change decisions",
    Effect.ONLY_IF_RESUBMITTED: "Config changes that matter only when the pinned apps are submitted again",
    Effect.NEVER_REACHED: "Config changes that this workload never reached, so this run does not test them",
    Effect.NOT_TRIED: "Config changes that there was no time to try (--all tries every one)",
}


def config_listings(changes: Sequence[TriedChange]) -> list[Listing]:
    listings = []
    for effect, heading in _HEADINGS.items():
        rows = [_row(tried.change) for tried in changes if tried.effect is effect]
        listings.append(Listing(heading, rows))
    return listings


def values_of(change: SettingChange) -> tuple[str, str]:
    """The setting before and after, in words."""
    before, after = change.before, change.after
    if change.key == "limits":
        # A queue can have many limits, so only those that differ are shown.
        removed = tuple(limit for limit in before if limit not in after)
        added = tuple(limit for limit in after if limit not in before)
        if removed or added:
            before, after = removed, added
    return _value(change.key, before), _value(change.key, after)


def _row(change: SettingChange) -> str:
    before, after = values_of(change)
    if change.key == WHOLE_QUEUE and change.before is None:
        return f"{change.queue} is added: {after}"
    if change.key == WHOLE_QUEUE:
        return f"{change.queue} is removed"
    if change.queue is None:
        return f"{change.key}: {before} → {after}"
    return f"{change.queue} {change.key}: {before} → {after}"


def _value(key: str, value: Any) -> str:
    """The value of the config's `key` in words, whatever its type is."""
    if isinstance(value, bool):
        return str(value).lower()
    if not value:
        return _NOT_SET
    if key.startswith("resources."):
        return amounts(value)
    match value:
        case str():
            return f"'{value}'"  # The spaces in an ACL matter.
        case tuple():
            return "; ".join(_value(key, item) for item in value)
        case Mapping():
            return ", ".join(f"{name} {item}" for name, item in value.items())
        case RuleConfig():
            return _rule(value)
        case LimitConfig():
            return _limit(value)
        case Settings():
            return _settings(value)
        case QueueConfig():
            return _queue(value)
    return str(value)


def _rule(rule: RuleConfig) -> str:
    """A placement rule in words, such as "tag namespace (create, under fixed root.teams)".

    Its `filter` allows or denies users and groups. Its `parent` rule gives the queue under which this rule looks.
    """
    details = []
    if rule.create:
        details.append("create")
    names = [*rule.filter.users, *(f"group {group}" for group in rule.filter.groups)]
    if names or rule.filter.type:
        details.append(f"{rule.filter.type or 'allow'} {' '.join(names) or 'all'}")
    if rule.parent:
        details.append(f"under {_rule(rule.parent)}")
    text = f"{rule.name} {rule.value}".strip()
    if details:
        text += f" ({', '.join(details)})"
    return text


def _limit(limit: LimitConfig) -> str:
    """Such as "user bob at most vcore 4"."""
    names = [f"user {user}" for user in limit.users] + [f"group {group}" for group in limit.groups]
    bounds = []
    if limit.resources:
        bounds.append(amounts(limit.resources))
    if limit.max_apps:
        bounds.append(plural(limit.max_apps, "app"))
    return f"{', '.join(names)} at most {' and '.join(bounds)}"


def _settings(settings: Settings) -> str:
    """The settings of a queue, or of the template from which its dynamic children are made."""
    parts = []
    if settings.maximum:
        parts.append(f"max {amounts(settings.maximum)}")
    if settings.guarantee:
        parts.append(f"guaranteed {amounts(settings.guarantee)}")
    if settings.max_apps:
        parts.append(f"maxapplications {settings.max_apps}")
    parts += [f"{name} {value}" for name, value in settings.properties.items()]
    return "; ".join(parts) or "no maximum or guarantee"


def _queue(queue: QueueConfig) -> str:
    text = _settings(queue.settings)
    if queue.children:
        text += f"; {plural(len(queue.children), 'child queue')}"
    return text
