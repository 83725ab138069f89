"""The checks by which YuniKorn refuses placement rules (upstream: checkPlacementRules and buildRules).

`validation.py` calls `check_rules` for each partition. Each fault goes into the report, and checking goes on.
A rule's *chain* is its parent rules and then the rule itself. Each of those is a *link*.
"""

import re
from collections.abc import Iterator
from itertools import takewhile
from typing import NamedTuple

from yksched.config.model import Partition, QueueConfig, RuleConfig
from yksched.config.names import GROUP_NAME, QUEUE_NAME, RULE_NAME, SPECIAL, USER_NAME, go_regex
from yksched.reading.fields import Report, suggestion

RULE_NAMES = ("provided", "user", "tag", "fixed")


class BrokenRule(NamedTuple):
    """A rule that cannot be built. It is the placement rule with this number, or one of its parents."""

    number: int
    rule: RuleConfig
    cause: str


def check_rules(partition: Partition, report: Report) -> None:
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
    """The rules that pass validation, but fail when the scheduler builds them."""
    for number, rule in enumerate(partition.rules, 1):
        for link in rule.chain():
            cause = _build_fault(link)
            if cause:
                yield BrokenRule(number, link, cause)


def _build_fault(rule: RuleConfig) -> str | None:
    """Why the scheduler cannot build this rule. None if it can."""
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
    """A list of exactly one entry holds a name or a regular expression. Longer lists are not checked.

    `SPECIAL` finds a character, such as *, that makes the entry a regular expression.
    """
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

    `create` says that the rule may create queues.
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
