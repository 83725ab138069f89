"""The checks by which YuniKorn refuses a config (upstream: configvalidator.go). Each fault goes into the report."""

import re
from collections.abc import Iterator
from itertools import takewhile
from typing import NamedTuple

from attrs import evolve

from yksched.config.model import (
    ANYONE,
    GROUP_NAME,
    QUEUE_NAME,
    RULE_NAME,
    SPECIAL,
    USER_NAME,
    LimitConfig,
    Partition,
    QueueConfig,
    RuleConfig,
    go_regex,
)
from yksched.reading.fields import Report
from yksched.reading.scalars import suggestion
from yksched.resources import Amounts, Resource, add_to, least, positive
from yksched.rules.releases import Rules
from yksched.units import excess_text

_VALID_NAME = {"user": USER_NAME, "group": GROUP_NAME}
RULE_NAMES = ("provided", "user", "tag", "fixed")


def validate(partitions: tuple[Partition, ...], rules: Rules, report: Report) -> None:
    """Add to the report each reason for which YuniKorn would refuse these partitions."""
    seen = set()
    for partition in partitions:
        if partition.name.lower() in seen:
            report.add(partition.source.line, f"partition {partition.name}", "another partition has this name")
        seen.add(partition.name.lower())
        _check_node_policy(partition, report)
        _check_root(partition.root, report)
        _QueueCheck(partition.root, partition.root.name, report).run(ceiling_above=None)
        _check_limits(partition.root, rules, report)
        _check_rules(partition, report)


def _check_node_policy(partition: Partition, report: Report) -> None:
    where = f"partition {partition.name}"
    if partition.node_policy not in ("", "fair", "binpacking"):
        cause = f"the node sort policy '{partition.node_policy}' must be fair or binpacking, in lower case"
        report.add(partition.source.line_of("nodesortpolicy", "type"), where, cause)
    for name, weight in partition.weights.items():
        if weight < 0:
            line = partition.source.line_of("nodesortpolicy", "resourceweights", name)
            report.add(line, where, f"the weight of {name} is negative")


def _check_root(root: QueueConfig, report: Report) -> None:
    if root.name != "root":
        report.add(root.source.line_of("name"), f"queue {root.name}", "root must be written in lower case")
    if root.settings.maximum is not None or root.settings.guarantee is not None:
        cause = "root may have neither max nor guaranteed: it always has the whole cluster"
        report.add(root.source.line_of("resources"), "queue root", cause)


class _Check:
    def __init__(self, queue: QueueConfig, path: str, report: Report) -> None:
        self.queue = queue
        self.path = path
        self.report = report

    def _fail(self, line: int, cause: str) -> None:
        self.report.add(line, f"queue {self.path}", cause)


class _QueueCheck(_Check):
    """Checks one queue, and then each of its children."""

    def run(self, ceiling_above: Resource | None) -> Resource:
        """Returns what the queue is promised: its own guarantee, or else the sum of what its children are promised.

        `ceiling_above` is the least maximum of the queues above this one. It is None if none of them has a maximum.
        """
        own = self.queue.settings
        self._check_names()
        self._check_acl("submitacl", self.queue.submit_acl)
        self._check_acl("adminacl", self.queue.admin_acl)
        self._check_max_apps()
        self._check_within(own.guarantee, own.maximum, "its guarantee is above its own maximum", "guaranteed")
        self._check_within(own.maximum, ceiling_above, "its maximum is above that of a queue above it", "max")

        ceiling = least((own.maximum, ceiling_above))
        promised: Resource = {}
        for child in self.queue.children:
            add_to(promised, _QueueCheck(child, f"{self.path}.{child.name}", self.report).run(ceiling))
        too_much = "its children's guarantees add up to more than"
        self._check_within(promised, own.guarantee, f"{too_much} its own", "guaranteed")
        self._check_within(promised, ceiling, f"{too_much} it may use", "max")

        if own.guarantee and positive(own.guarantee):
            return own.guarantee
        return promised

    def _check_within(self, amounts: Amounts | None, limit: Amounts | None, cause: str, key: str) -> None:
        """Report the `cause` if any amount is above the limit. `key` says which line under `resources` to point at."""
        excess = excess_text(amounts, limit)
        if excess:
            self._fail(self.queue.source.line_of("resources", key), f"{cause} ({excess})")

    def _check_names(self) -> None:
        if not QUEUE_NAME.fullmatch(self.queue.name):
            cause = "a queue's name is 1 to 64 ASCII letters, digits or _ : # / @ -"
            self._fail(self.queue.source.line_of("name"), cause)
        seen = set()
        for child in self.queue.children:
            if child.name.lower() in seen:
                self._fail(child.source.line_of("name"), f"two children are called '{child.name}', ignoring case")
            seen.add(child.name.lower())

    def _check_acl(self, key: str, acl: str) -> None:
        if acl.count(" ") > 1 or len(acl.split()) > 2:
            cause = f"{key} '{acl}' has too many spaces: write 'user1,user2 group1,group2'"
            self._fail(self.queue.source.line_of(key), cause)

    def _check_max_apps(self) -> None:
        max_apps = self.queue.settings.max_apps
        if not max_apps:
            return
        for child in self.queue.children:
            if not 0 < child.settings.max_apps <= max_apps:
                cause = f"its parent has maxapplications {max_apps}, so it needs maxapplications of at most {max_apps}"
                self.report.add(child.source.line_of("maxapplications"), f"queue {self.path}.{child.name}", cause)


class _Subject(NamedTuple):
    """Whom a limit is for. The kind is "user" or "group"."""

    kind: str
    name: str

    def __str__(self) -> str:
        return f"{self.kind} '{self.name}'"


_Limits = dict[_Subject, LimitConfig]


def _check_limits(root: QueueConfig, rules: Rules, report: Report) -> None:
    """Compares each queue's limits with a table of those in force at its parent (upstream: checkLimitResource).

    With Quirk.NESTED_ROOT_RESETS_LIMIT_CHECK, the table of any queue called root replaces that of the real root.
    For that reason a table is stored under a `key`, which is not always the queue's path.
    """
    tables: dict[str, _Limits] = {}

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


class _LimitsCheck(_Check):
    """Checks the limits that are written on one queue."""

    def run(self, above: _Limits) -> _Limits:
        """Check the queue's limits against `above`, its parent's table. Returns the limits in force at this queue."""
        if not self.queue.limits:
            return above
        here: _Limits = {}
        for limit in self.queue.limits:
            self._check_amounts(limit)
            users = [_Subject("user", name) for name in limit.users]
            groups = [_Subject("group", name) for name in limit.groups]
            for subject in users + groups:
                self._check_name(limit, subject, here)
                self._check_against_above(limit, subject, above)
                here[subject] = _narrowed(limit, above.get(subject))
        return above | here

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

        excess = excess_text(limit.resources, own.maximum)
        if excess:
            self._fail(source.line_of("maxresources"), f"a limit is above the queue's maximum ({excess})")
        if 0 < own.max_apps < limit.max_apps:
            cause = f"a limit's maxapplications is above the queue's ({limit.max_apps} > {own.max_apps})"
            self._fail(source.line_of("maxapplications"), cause)

    def _check_name(self, limit: LimitConfig, subject: _Subject, earlier: _Limits) -> None:
        line = limit.source.line_of(f"{subject.kind}s")
        if subject.name != ANYONE and not _VALID_NAME[subject.kind].fullmatch(subject.name):
            self._fail(line, f"'{subject.name}' is not a valid {subject.kind} name")
        if subject in earlier:
            self._fail(line, f"{subject} has two limits here")
        elif _Subject(subject.kind, ANYONE) in earlier:
            self._fail(line, f"{subject} comes after the wildcard '*', which must be last")
        elif subject == _Subject("group", ANYONE) and not any(each.kind == "group" for each in earlier):
            self._fail(line, "a limit for group '*' needs a limit for a named group before it")

    def _check_against_above(self, limit: LimitConfig, subject: _Subject, above: _Limits) -> None:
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


class BrokenRule(NamedTuple):
    """A rule that cannot be built. It is the placement rule with this number, or one of its parents."""

    number: int
    rule: RuleConfig
    cause: str


def _check_rules(partition: Partition, report: Report) -> None:
    """Upstream: checkPlacementRules."""
    for number, rule in enumerate(partition.rules, 1):
        where = f"placement rule {number}"
        for link in rule.chain():
            if not RULE_NAME.fullmatch(link.name):
                report.add(link.source.line_of("name"), where, f"'{link.name}' is not a valid name for a rule")
            _check_filter(link, where, report)
        fault = _fixed_path_fault(rule, partition.root)
        if fault:
            report.add(rule.source.line, where, fault)


def unbuildable(partition: Partition) -> Iterator[BrokenRule]:
    """The rules that pass validation, but fail when the scheduler builds them (upstream: buildRules)."""
    for number, rule in enumerate(partition.rules, 1):
        for link in rule.chain():
            cause = _build_fault(link)
            if cause:
                yield BrokenRule(number, link, cause)


def _build_fault(rule: RuleConfig) -> str | None:
    name = rule.name.lower()
    if name not in RULE_NAMES:
        return f"there is no rule called '{rule.name}'{suggestion(name, RULE_NAMES)}"
    if name in ("tag", "fixed") and not rule.value:
        return f"a {name} rule needs a value"
    if name == "fixed" and not all(QUEUE_NAME.fullmatch(part) for part in rule.value.split(".")):
        return f"'{rule.value}' is not a valid queue path"
    if name == "fixed" and rule.value.lower().startswith("root") and rule.parent:
        return f"'{rule.value}' begins with root, so the rule may have no parent"
    return None


def _check_filter(rule: RuleConfig, where: str, report: Report) -> None:
    if rule.filter.type.lower() not in ("", "allow", "deny"):
        cause = f"a filter's type is allow or deny, not '{rule.filter.type}'"
        report.add(rule.source.line_of("filter", "type"), where, cause)
    for cause in _expression_faults(rule.filter.users, USER_NAME):
        report.add(rule.source.line_of("filter", "users"), where, cause)
    for cause in _expression_faults(rule.filter.groups, GROUP_NAME):
        report.add(rule.source.line_of("filter", "groups"), where, cause)


def _expression_faults(entries: tuple[str, ...], valid_name: re.Pattern[str]) -> Iterator[str]:
    """A list of exactly one entry holds a name or a regular expression. Longer lists are not checked."""
    if len(entries) != 1 or valid_name.fullmatch(entries[0]):
        return
    entry = entries[0]
    try:
        go_regex(entry)
    except ValueError as error:
        yield f"the filter's regular expression '{entry}' does not compile: {error}"
    if not SPECIAL.search(entry):
        yield f"the filter's '{entry}' is neither a valid name nor a regular expression"


def _fixed_path_fault(rule: RuleConfig, root: QueueConfig) -> str | None:
    """Why the path that the chain's first `fixed` rules give does not fit the tree of queues. None if it fits."""
    chain = rule.chain()
    names = [link.value for link in takewhile(lambda link: link.name == "fixed", chain)]
    if not names:
        return None
    for name in names[1:]:
        if name.startswith("root"):
            return f"'{name}' begins with root, so it cannot go under a parent rule"
    more_rules = len(names) < len(chain)
    if not names[0].startswith("root"):
        names.insert(0, "root")
    return _path_fault(".".join(names).lower(), root, create=rule.create, more_rules=more_rules)


def _path_fault(path: str, root: QueueConfig, *, create: bool, more_rules: bool) -> str | None:
    """Why a rule cannot use the queue at this path. None if it can.

    `more_rules` says that the chain goes on after this path, so that the path must lead to a parent queue.
    Quirk.CHILDREN_DO_NOT_MAKE_A_RULE_PARENT: at the end of the path, only `parent: true` makes a parent.
    """
    # A nameless queue above root lets the loop treat root like any other name in the path.
    queue = QueueConfig("", children=(root,))
    for name in path.split("."):
        if queue.is_leaf:
            return f"{path} would be below the leaf '{queue.name}'; give that queue 'parent: true'"
        matches = [child for child in queue.children if child.name == name]
        if not matches and create:
            return None
        if not matches:
            return f"{path} does not exist, and the rule has no 'create: true'"
        queue = matches[0]
    if more_rules and not queue.parent:
        return f"{path} is used as a parent, so it must say 'parent: true', even if it has children"
    if not more_rules and queue.parent:
        return f"{path} is a parent queue, and apps can only go in leaves"
    return None
