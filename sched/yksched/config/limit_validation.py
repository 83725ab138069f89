"""The checks by which YuniKorn refuses user and group limits (upstream: checkLimits and checkLimitResource).

`validation.py` calls `check_limits` for each partition. Each fault goes into the report, and checking goes on.
"""

from typing import NamedTuple

from attrs import evolve

from yksched.config.model import ANYONE, LimitConfig, QueueConfig
from yksched.config.names import GROUP_NAME, USER_NAME
from yksched.reading.fields import Report
from yksched.resources import least, positive
from yksched.rules import Rules
from yksched.units import excess_text

_VALID_NAME = {"user": USER_NAME, "group": GROUP_NAME}


class _Subject(NamedTuple):
    """Whom a limit is for. The kind is "user" or "group"."""

    kind: str
    name: str

    def __str__(self) -> str:
        return f"{self.kind} '{self.name}'"


_Table = dict[_Subject, LimitConfig]


def check_limits(root: QueueConfig, rules: Rules, report: Report) -> None:
    """Each queue has a table of the limits in force at it. Its own limits are compared with its parent's table.

    With Quirk.NESTED_ROOT_RESETS_LIMIT_CHECK, the table of any queue called root replaces that of the real root.
    For that reason a table is stored under a `key`, which is not always the queue's path.
    """
    tables: dict[str, _Table] = {}

    def visit(queue: QueueConfig, path: str, parent_key: str) -> None:
        key = f"{parent_key}.{queue.name}"
        if rules.nested_root_resets_limit_check and queue.name == "root":
            key = "root"
        # This matters only with the quirk: a child of root that is called root sees no limits above it.
        tables[key] = {}
        above = tables.get(parent_key, {})
        tables[key] = _LimitsCheck(queue, path, report).run(above)
        for child in queue.children:
            visit(child, f"{path}.{child.name}", key)

    visit(root, root.name, "")


class _LimitsCheck:
    """Checks the limits that are written on one queue."""

    def __init__(self, queue: QueueConfig, path: str, report: Report) -> None:
        self.queue = queue
        self.path = path
        self.report = report

    def run(self, above: _Table) -> _Table:
        """Check the queue's limits against `above`, its parent's table. Returns the limits in force at this queue."""
        if not self.queue.limits:
            return above
        here: _Table = {}
        for limit in self.queue.limits:
            self._check_amounts(limit)
            users = [_Subject("user", name) for name in limit.users]
            groups = [_Subject("group", name) for name in limit.groups]
            for subject in users + groups:
                self._check_name(limit, subject, here)
                self._check_against_above(limit, subject, above)
                here[subject] = _narrowed(limit, above.get(subject))
        return above | here

    def _fail(self, line: int, cause: str) -> None:
        self.report.add(line, f"queue {self.path}", cause)

    def _check_amounts(self, limit: LimitConfig) -> None:
        own = self.queue.settings
        source = limit.source
        if not limit.users and not limit.groups:
            self._fail(source.line, "a limit must name users or groups")

        limits_nothing = not limit.resources and not limit.max_apps
        all_zero = limit.resources and not positive(limit.resources)
        if limits_nothing and not source.get("maxresources"):
            self._fail(source.line, "a limit needs maxresources or maxapplications")
        elif limits_nothing or all_zero:
            self._fail(source.line_of("maxresources"), "a limit's maxresources needs at least one amount above 0")

        excess = excess_text(limit.resources, own.maximum)  # Empty if no amount is above the maximum.
        if excess:
            self._fail(source.line_of("maxresources"), f"a limit is above the queue's maximum ({excess})")
        if 0 < own.max_apps < limit.max_apps:
            cause = f"a limit's maxapplications is above the queue's ({limit.max_apps} > {own.max_apps})"
            self._fail(source.line_of("maxapplications"), cause)

    def _check_name(self, limit: LimitConfig, subject: _Subject, earlier: _Table) -> None:
        line = limit.source.line_of(f"{subject.kind}s")
        if subject.name != ANYONE and not _VALID_NAME[subject.kind].fullmatch(subject.name):
            self._fail(line, f"'{subject.name}' is not a valid {subject.kind} name")
        if subject in earlier:
            self._fail(line, f"{subject} has two limits here")
        elif _Subject(subject.kind, ANYONE) in earlier:
            self._fail(line, f"{subject} comes after the wildcard '*', which must be last")
        elif subject == _Subject("group", ANYONE) and not any(each.kind == "group" for each in earlier):
            self._fail(line, "a limit for group '*' needs a limit for a named group before it")

    def _check_against_above(self, limit: LimitConfig, subject: _Subject, above: _Table) -> None:
        outer = above.get(subject) or above.get(_Subject(subject.kind, ANYONE))
        if outer is None:
            return
        excess = excess_text(limit.resources, outer.resources)
        if excess:
            cause = f"the limit of {subject} is larger than its limit on a queue above ({excess})"
            self._fail(limit.source.line_of("maxresources"), cause)
        is_within_outer = 0 < limit.max_apps <= outer.max_apps  # 0 is no limit, and so is above any other.
        if outer.max_apps and not is_within_outer:
            cause = (
                f"{subject} has maxapplications {outer.max_apps} on a queue above, "
                f"so it needs maxapplications of at most {outer.max_apps} here"
            )
            self._fail(limit.source.line_of("maxapplications"), cause)


def _narrowed(limit: LimitConfig, outer: LimitConfig | None) -> LimitConfig:
    """The limit that queues further down are compared with: the least of the two, for each resource."""
    if outer is None:
        return limit
    return evolve(limit, resources=least((limit.resources, outer.resources)))
