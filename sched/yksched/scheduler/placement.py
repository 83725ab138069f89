"""Placement rules: each gives a queue path for an app, or says why not."""

import re
from collections.abc import Callable, Mapping
from enum import StrEnum, auto

from attrs import field, frozen

from yksched.config.model import FilterConfig, RuleConfig
from yksched.config.names import GROUP_NAME, QUEUE_NAME, SPECIAL, USER_NAME, go_regex
from yksched.rules.quirks import Quirk, quirk
from yksched.scheduler.state.apps import GangTerms
from yksched.scheduler.state.scheduler import Scheduler


@frozen
class Submission:
    id: str
    queue: str = ""
    user: str = "nobody"
    given_groups: tuple[str, ...] = ()
    tags: Mapping[str, str] = field(factory=dict)
    gang: GangTerms | None = None
    pinned: bool = False  # It is in its queue already, so no rule is asked.
    age: int = 0

    @property
    def groups(self) -> tuple[str, ...]:
        return self.given_groups or (self.user,)

    def tag(self, name: str) -> str:
        return next((value for key, value in self.tags.items() if key.lower() == name.lower()), "")


class Outcome(StrEnum):
    TAKEN = auto()
    # The next rule is tried.
    FILTERED = auto()
    NO_SOURCE = auto()
    NO_SUCH_QUEUE = auto()
    NOT_A_LEAF = auto()
    DRAINING = auto()
    NO_ACCESS = auto()
    # The app is rejected at once.
    INVALID_NAME = auto()
    PARENT_IS_LEAF = auto()
    OUTSIDE_ROOT = auto()
    CANNOT_CREATE = auto()


FATAL = (Outcome.INVALID_NAME, Outcome.PARENT_IS_LEAF, Outcome.OUTSIDE_ROOT, Outcome.CANNOT_CREATE)


@frozen
class Answer:
    """What a rule gave. `rule` is the one that settled it, which may be a parent; None for a fallback."""

    rule: RuleConfig | None
    outcome: Outcome
    path: str = ""


@frozen
class Source:
    """A full path, or the name of a child to go under the parent rule's answer."""

    text: str
    full: bool
    parts: tuple[str, ...] = ()  # Those that must be valid queue names.


def _named(text: str, *, may_be_full: bool = True) -> Source:
    if may_be_full and text.startswith("root."):
        return Source(text, True, tuple(text.split(".")))
    name = text.replace(".", "_dot_")
    return Source(name, False, (name,))


# A new kind of rule goes here, and in RULE_NAMES of the config's validation.
_SOURCES: Mapping[str, Callable[[RuleConfig, Submission], Source]] = {
    "provided": lambda _, app: _named(app.queue),
    "tag": lambda rule, app: _named(app.tag(rule.value)),
    "user": lambda _, app: _named(app.user, may_be_full=False),
    "fixed": lambda rule, _: Source(rule.value.lower(), rule.value.lower().startswith("root")),
}


def ask_rule(scheduler: Scheduler, rule: RuleConfig, app: Submission) -> Answer:
    if not _applies(rule.filter, app):
        return Answer(rule, Outcome.FILTERED)
    source = _SOURCES[rule.name.lower()](rule, app)
    if not source.text:
        return Answer(rule, Outcome.NO_SOURCE)
    if not all(map(QUEUE_NAME.fullmatch, source.parts)):
        return Answer(rule, Outcome.INVALID_NAME, source.text)
    path = source.text
    if not source.full:
        parent = _ask_parent(scheduler, rule.parent, app) if rule.parent else Answer(rule, Outcome.TAKEN, "root")
        if parent.outcome is not Outcome.TAKEN:
            return parent
        path = f"{parent.path}.{path}"
    return Answer(rule, Outcome.TAKEN if rule.create or scheduler.queue(path) else Outcome.NO_SUCH_QUEUE, path)


@quirk(Quirk.FIXED_ROOT_PARENT_IS_ROOT_ROOT)
def _ask_parent(scheduler: Scheduler, rule: RuleConfig, app: Submission) -> Answer:
    answer = ask_rule(scheduler, rule, app)
    if answer.outcome is not Outcome.TAKEN:
        return answer
    path = answer.path if answer.path.startswith("root.") else f"root.{answer.path}"
    queue = scheduler.queue(path)
    return Answer(rule, Outcome.PARENT_IS_LEAF if queue and queue.is_leaf else Outcome.TAKEN, path)


@quirk(Quirk.CAPITALISED_DENY_ALLOWS)
def _applies(who: FilterConfig, app: Submission) -> bool:
    matches = (
        not (who.users or who.groups)
        or _listed(app.user, who.users, USER_NAME)
        or any(_listed(group, who.groups, GROUP_NAME) for group in app.groups)
    )
    return matches != (who.type == "deny")


def _listed(name: str, entries: tuple[str, ...], valid: re.Pattern[str]) -> bool:
    if len(entries) == 1 and SPECIAL.search(entries[0]):
        return bool(go_regex(entries[0]).search(name))
    return name in entries and bool(valid.fullmatch(name))
