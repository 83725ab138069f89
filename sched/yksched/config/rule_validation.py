"""The rules by which YuniKorn refuses placement rules."""

from collections.abc import Iterator
from itertools import takewhile

from yksched.config.model import Partition, QueueConfig, RuleConfig
from yksched.config.names import GROUP_NAME, QUEUE_NAME, RULE_NAME, SPECIAL, USER_NAME, go_regex
from yksched.reading.fields import Report, suggestion
from yksched.rules.quirks import Quirk, quirk

RULE_NAMES = ("provided", "user", "tag", "fixed")


def check_rules(partition: Partition, report: Report) -> None:
    for number, rule in enumerate(partition.rules, 1):
        where = f"placement rule {number}"
        for link in rule.chain():
            if not RULE_NAME.fullmatch(link.name):
                report.add(link.source.line_of("name"), where, f"'{link.name}' is not a valid name for a rule")
            for key, cause in _filter_faults(link):
                report.add(link.source.line_of("filter", key), where, cause)
        if fault := _fixed_path_fault(rule, partition.root):
            report.add(rule.source.line, where, fault)


def unbuildable(partition: Partition) -> Iterator[tuple[int, RuleConfig, str]]:
    """Rules that pass validation but cannot be built, each with its number and the cause."""
    for number, rule in enumerate(partition.rules, 1):
        for link in rule.chain():
            if cause := _build_fault(link):
                yield number, link, cause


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


def _filter_faults(rule: RuleConfig) -> Iterator[tuple[str, str]]:
    if rule.filter.type.lower() not in ("", "allow", "deny"):
        yield "type", f"a filter's type is allow or deny, not '{rule.filter.type}'"
    for key, entries, valid in (("users", rule.filter.users, USER_NAME), ("groups", rule.filter.groups, GROUP_NAME)):
        if len(entries) != 1 or valid.fullmatch(entry := entries[0]):
            continue
        try:
            go_regex(entry)
        except ValueError as error:
            yield key, f"the filter's regular expression '{entry}' does not compile: {error}"
        if not SPECIAL.search(entry):
            yield key, f"the filter's '{entry}' is neither a valid name nor a regular expression"


def _fixed_path_fault(rule: RuleConfig, root: QueueConfig) -> str | None:
    chain = rule.chain()
    values = [link.value for link in takewhile(lambda link: link.name == "fixed", chain)]
    if not values:
        return None
    for value in values[1:]:
        if value.startswith("root"):
            return f"'{value}' begins with root, so it cannot go under a parent rule"
    path = ".".join(values if values[0].startswith("root") else ["root", *values]).lower()
    return _path_fault(path, root, create=rule.create, more_rules=len(values) < len(chain))


@quirk(Quirk.CHILDREN_DO_NOT_MAKE_A_RULE_PARENT)
def _path_fault(path: str, root: QueueConfig, *, create: bool, more_rules: bool) -> str | None:
    queue = QueueConfig("", children=(root,))
    for name in path.split("."):
        if queue.is_leaf:
            return f"{path} would be below the leaf '{queue.name}'; give that queue 'parent: true'"
        child = next((child for child in queue.children if child.name == name), None)
        if child is None:
            return None if create else f"{path} does not exist, and the rule has no 'create: true'"
        queue = child
    if more_rules and not queue.parent:
        return f"{path} is used as a parent, so it must say 'parent: true', even if it has children"
    if not more_rules and queue.parent:
        return f"{path} is a parent queue, and apps can only go in leaves"
    return None
