"""Placement rules. Each gives the path of a queue for an app, or says why it gives none. Upstream: placement/."""

import re
from collections.abc import Callable, Mapping
from enum import StrEnum, auto
from typing import Final, NamedTuple

from attrs import frozen

from yksched.config.model import GROUP_NAME, QUEUE_NAME, SPECIAL, USER_NAME, FilterConfig, RuleConfig, go_regex
from yksched.scheduler.state.apps import GangTerms
from yksched.scheduler.state.scheduler import Scheduler


class Submission(NamedTuple):
    """What the scheduler is told of a new app."""

    id: str
    queue: str = ""
    user: str = "nobody"
    given_groups: tuple[str, ...] = ()
    tags: Mapping[str, str] = {}
    gang: GangTerms | None = None
    pinned: bool = False  # It is in its queue already, so no rule is asked.
    age: int = 0  # How old the app is already when it is submitted.

    @property
    def groups(self) -> tuple[str, ...]:
        """A user who is given no groups has one, with the user's own name."""
        return self.given_groups or (self.user,)

    def tag(self, name: str) -> str:
        """The value of a tag, whose name may be in any case. It is empty if there is no such tag."""
        for key, value in self.tags.items():
            if key.lower() == name.lower():
                return value
        return ""


class Outcome(StrEnum):
    """What came of asking one rule."""

    TAKEN = auto()  # The rule gives a queue.
    # The next rule is tried.
    FILTERED = auto()  # The rule's filter leaves this user out.
    NO_SOURCE = auto()  # The app lacks what the rule reads, such as a tag.
    NO_SUCH_QUEUE = auto()
    NOT_A_LEAF = auto()
    DRAINING = auto()
    NO_ACCESS = auto()
    # The app is rejected at once.
    INVALID_NAME = auto()
    PARENT_IS_LEAF = auto()
    OUTSIDE_ROOT = auto()
    CANNOT_CREATE = auto()


REJECT_AT_ONCE: Final = (Outcome.INVALID_NAME, Outcome.PARENT_IS_LEAF, Outcome.OUTSIDE_ROOT, Outcome.CANNOT_CREATE)


@frozen
class Answer:
    rule: RuleConfig | None  # The rule that settled it, which may be a parent rule. None for the fallback.
    outcome: Outcome
    path: str = ""


class _Source(NamedTuple):
    """What a rule reads from the app: a full path, or the name of a child to go under its parent rule's answer."""

    text: str
    is_full_path: bool
    names: tuple[str, ...] = ()  # The parts that must be valid queue names.


def _child_name(text: str) -> _Source:
    name = text.replace(".", "_dot_")
    return _Source(name, is_full_path=False, names=(name,))


def _path_or_child_name(text: str) -> _Source:
    if text.startswith("root."):
        return _Source(text, is_full_path=True, names=tuple(text.split(".")))
    return _child_name(text)


def _fixed(rule: RuleConfig, _: Submission) -> _Source:
    value = rule.value.lower()
    return _Source(value, is_full_path=value.startswith("root"))


# A new kind of rule goes here, and in RULE_NAMES of the config's validation.
_SOURCES: Final[Mapping[str, Callable[[RuleConfig, Submission], _Source]]] = {
    "provided": lambda _, app: _path_or_child_name(app.queue),
    "tag": lambda rule, app: _path_or_child_name(app.tag(rule.value)),
    "user": lambda _, app: _child_name(app.user),
    "fixed": _fixed,
}


def ask_rule(scheduler: Scheduler, rule: RuleConfig, app: Submission) -> Answer:
    """The rule's answer, before any ACL is looked at. Upstream: placeApplication of each kind of rule."""
    if not _passes_filter(rule.filter, app):
        return Answer(rule, Outcome.FILTERED)
    source = _SOURCES[rule.name.lower()](rule, app)
    if not source.text:
        return Answer(rule, Outcome.NO_SOURCE)
    if not all(QUEUE_NAME.fullmatch(name) for name in source.names):
        return Answer(rule, Outcome.INVALID_NAME, source.text)
    if source.is_full_path:
        path = source.text
    elif rule.parent is None:
        path = f"root.{source.text}"
    else:
        parent = _ask_parent(scheduler, rule.parent, app)
        if parent.outcome is not Outcome.TAKEN:
            return parent
        path = f"{parent.path}.{source.text}"
    if rule.create or scheduler.queue(path):
        return Answer(rule, Outcome.TAKEN, path)
    return Answer(rule, Outcome.NO_SUCH_QUEUE, path)


def _ask_parent(scheduler: Scheduler, rule: RuleConfig, app: Submission) -> Answer:
    """The answer of a parent rule. Its path must not be that of a leaf."""
    answer = ask_rule(scheduler, rule, app)
    if answer.outcome is not Outcome.TAKEN:
        return answer
    # Even plain "root" gets the prefix: Quirk.FIXED_ROOT_PARENT_IS_ROOT_ROOT.
    path = answer.path if answer.path.startswith("root.") else f"root.{answer.path}"
    queue = scheduler.queue(path)
    if queue and queue.is_leaf:
        return Answer(rule, Outcome.PARENT_IS_LEAF, path)
    return Answer(rule, Outcome.TAKEN, path)


def _passes_filter(rule_filter: FilterConfig, app: Submission) -> bool:
    """Whether the rule applies to the app's user and groups. Upstream: Filter.allowUser.

    Only "deny" in lower case denies: Quirk.CAPITALISED_DENY_ALLOWS.
    """
    matches = (
        not (rule_filter.users or rule_filter.groups)
        or _is_listed(app.user, rule_filter.users, USER_NAME)
        or any(_is_listed(group, rule_filter.groups, GROUP_NAME) for group in app.groups)
    )
    return not matches if rule_filter.type == "deny" else matches


def _is_listed(name: str, entries: tuple[str, ...], valid_name: re.Pattern[str]) -> bool:
    """A list of one entry with a special character in it is a regular expression."""
    if len(entries) == 1 and SPECIAL.search(entries[0]):
        return bool(go_regex(entries[0]).search(name))
    return name in entries and bool(valid_name.fullmatch(name))
