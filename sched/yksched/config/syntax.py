"""Reads the keys of a queue config as YuniKorn's Go YAML library does. Whether the values fit together comes later."""

import math
import re
from collections.abc import Callable
from typing import TypeVar

from attrs import evolve

from yksched.config.model import FilterConfig, LimitConfig, Partition, QueueConfig, RuleConfig, Settings
from yksched.reading.document import MERGE_KEY, Value
from yksched.reading.fields import Fields, Report, name_in
from yksched.rules.catalogue import CATALOGUE
from yksched.rules.quirks import Quirk
from yksched.rules.releases import Rules
from yksched.units import config_quantity

T = TypeVar("T")

_PARTITION_KEYS = ("name", "queues", "placementrules", "limits", "preemption", "nodesortpolicy", "usergroupresolver")
_TEMPLATE_KEYS = ("maxapplications", "properties", "resources")
_QUEUE_KEYS = ("name", "parent", *_TEMPLATE_KEYS, "adminacl", "submitacl", "childtemplate", "queues", "limits")
_LIMIT_KEYS = ("limit", "users", "groups", "maxresources", "maxapplications")
_RULE_KEYS = ("name", "create", "value", "parent", "filter")

_FLAGS = {"true": True, "True": True, "TRUE": True, "false": False, "False": False, "FALSE": False}
# YuniKorn accepts these words as flags even in quotes, but it refuses true and false in quotes.
_YES_WORDS = ("y", "Y", "yes", "Yes", "YES", "on", "On", "ON")
_NO_WORDS = ("n", "N", "no", "No", "NO", "off", "Off", "OFF")
_FLAG_WORDS = dict.fromkeys(_YES_WORDS, True) | dict.fromkeys(_NO_WORDS, False)


def read_partitions(document: Value, rules: Rules, report: Report) -> tuple[Partition, ...]:
    """Each fault goes into the report, and reading goes on with the default value."""
    _refuse_second_merge_keys(document, report)
    top = Fields(document, ("partitions", "checksum"), "", report)
    top.text("checksum")  # A list or a mapping is refused even here.
    return tuple(_partition(top, value, rules) for value in top.items("partitions"))


def _refuse_second_merge_keys(document: Value, report: Report) -> None:
    for value in document.walk():
        for repeat in value.repeats:
            if repeat.key == MERGE_KEY:
                report.add(repeat.line, "", "the merge key << is given twice; give it once, with a list: <<: [*a, *b]")


def _partition(top: Fields, value: Value, rules: Rules) -> Partition:
    name = "default" if name_in(value).lower() in ("", "default") else name_in(value)
    fields = top.nested(value, _PARTITION_KEYS, f"partition {name}")
    fields.text("name")
    fields.require("queues")
    fields.section("usergroupresolver", ("type",)).text("type")
    preemption = fields.section("preemption", ("enabled", "quotapreemptionenabled"))
    if rules.no_group_resolver:
        _refuse_newer_key(fields, "usergroupresolver", Quirk.NO_GROUP_RESOLVER)
    if rules.no_quota_preemption:
        _refuse_newer_key(preemption, "quotapreemptionenabled", Quirk.NO_QUOTA_PREEMPTION)
    policy = fields.section("nodesortpolicy", ("type", "resourceweights"))
    return Partition(
        name=name,
        root=_root(fields),
        rules=_placement_rules(fields),
        preemption=_flag(preemption, "enabled", default=True),
        quota_preemption=_flag(preemption, "quotapreemptionenabled"),
        node_policy=policy.text("type"),
        weights=_weights(policy.section("resourceweights")),
        source=value,
    )


def _refuse_newer_key(fields: Fields, key: str, quirk: Quirk) -> None:
    """A release refuses a key that it does not know, even if the value is null."""
    if key in fields.entries():
        cause = f"the key '{key}' needs YuniKorn {CATALOGUE[quirk].fixed_in} or later"
        fields.report.add(fields.entries()[key].line, fields.where, cause)


def _weights(fields: Fields) -> dict[str, float]:
    return {resource: float(_unquoted(fields, resource, number, 0.0)) for resource in fields.entries()}


def _root(partition: Fields) -> QueueConfig:
    """If the top level is not one queue called root, YuniKorn puts a root above it."""
    top = partition.items("queues")
    if len(top) == 1 and name_in(top[0]).lower() == "root":
        root = evolve(_queue(partition, top[0], ""), parent=True)
    else:
        children = tuple(_queue(partition, value, "root.") for value in top)
        root = QueueConfig("root", parent=True, children=children, source=Value(None, partition.value.line))
    limits = _limits(partition)
    if limits and root.limits and limits != root.limits:
        partition.complain("the partition and root both have limits, so the two lists must be identical", "limits")
    return evolve(root, limits=root.limits or limits)


def _queue(above: Fields, value: Value, prefix: str) -> QueueConfig:
    """`prefix` is the parent's path with a dot after it. It is empty for root."""
    path = prefix + name_in(value)
    fields = above.nested(value, _QUEUE_KEYS, f"queue {path}")
    children = tuple(_queue(fields, child, f"{path}.") for child in fields.items("queues"))
    parent = _flag(fields, "parent")
    is_leaf = bool(prefix) and not parent and not children
    return QueueConfig(
        name=fields.text("name"),
        parent=parent,
        settings=_settings(fields, config_quantity),
        template=_template(fields, is_leaf=is_leaf),
        admin_acl=fields.text("adminacl"),
        submit_acl=fields.text("submitacl"),
        limits=_limits(fields),
        children=children,
        source=value,
    )


def _settings(fields: Fields, quantity: Callable[[str, str], int]) -> Settings:
    """`quantity` parses one amount. It is given the name of the resource and the text."""
    resources = fields.section("resources", ("guaranteed", "max"))
    amounts = {key: resources.table(key, quantity) for key in ("max", "guaranteed") if key in resources}
    return Settings(
        maximum=amounts.get("max"),
        guarantee=amounts.get("guaranteed"),
        max_apps=_unquoted(fields, "maxapplications", _count, 0),
        properties=fields.text_table("properties"),
    )


def _template(queue: Fields, *, is_leaf: bool) -> Settings | None:
    """The queue's child template. None if it is absent or empty, or if the queue is a leaf.

    YuniKorn checks the keys of an empty template and of a leaf's template, but not their quantities.
    """
    if "childtemplate" not in queue:
        return None
    fields = queue.section("childtemplate", _TEMPLATE_KEYS)
    # This first reading parses no quantity. It keeps only the length of each text, to tell which are empty.
    unparsed = _settings(fields, lambda _, text: len(text))
    if is_leaf or _is_empty(unparsed):
        return None
    return _settings(fields, config_quantity)


def _is_empty(template: Settings) -> bool:
    for table in (template.maximum or {}, template.guarantee or {}, template.properties):
        if any(key and value for key, value in table.items()):
            return False
    return not template.max_apps


def _limits(owner: Fields) -> tuple[LimitConfig, ...]:
    return tuple(_limit(owner.nested(value, _LIMIT_KEYS)) for value in owner.items("limits"))


def _limit(fields: Fields) -> LimitConfig:
    return LimitConfig(
        label=fields.text("limit"),
        users=fields.each("users", str),
        groups=fields.each("groups", str),
        resources=fields.table("maxresources", config_quantity) or None,
        max_apps=_unquoted(fields, "maxapplications", _count, 0),
        source=fields.value,
    )


def _placement_rules(partition: Fields) -> tuple[RuleConfig, ...]:
    rules = []
    for number, value in enumerate(partition.items("placementrules"), 1):
        rules.append(_rule(partition.nested(value, _RULE_KEYS, f"placement rule {number}")))
    return tuple(rules)


def _rule(fields: Fields) -> RuleConfig:
    who = fields.section("filter", ("type", "users", "groups"))
    parent = _rule(fields.section("parent", _RULE_KEYS)) if "parent" in fields else None
    return RuleConfig(
        name=fields.text("name"),
        value=fields.text("value"),
        create=_flag(fields, "create"),
        filter=FilterConfig(type=who.text("type"), users=who.each("users", str), groups=who.each("groups", str)),
        parent=parent,
        source=fields.value,
    )


def _flag(fields: Fields, key: str, *, default: bool = False) -> bool:
    text = name_in(fields.value, key)
    if text in _FLAG_WORDS:
        return _FLAG_WORDS[text]
    return _unquoted(fields, key, flag, default)


def _unquoted(fields: Fields, key: str, parse: Callable[[str], T], default: T) -> T:
    """A flag or a number. YuniKorn refuses these in quotes."""
    value = fields.value.get(key)
    if value and value.style:
        fields.complain(f"{key}: must be written without quotes", key)
        return default
    return fields.read(key, parse, default)


def flag(text: str) -> bool:
    if text in _FLAG_WORDS:
        return _FLAG_WORDS[text]
    if text not in _FLAGS:
        raise ValueError(f"'{text}' is not true or false")
    return _FLAGS[text]


def number(text: str) -> float:
    """A finite number, such as 1_000, 0x10 or 2.5. The result is an int if the text is written as an integer."""
    try:
        result = _any_number(text.replace("_", ""))
        # Python also parses "inf", "nan" and the digits of other alphabets. Those are refused here.
        if text.isascii() and math.isfinite(result):
            return result
    except (ValueError, OverflowError):
        pass
    raise ValueError(f"'{text}' is not a number")


def _any_number(digits: str) -> float:
    if re.fullmatch(r"[+-]?0[0-7]+", digits):  # A leading zero means octal, so 010 is 8.
        return int(digits, 8)
    if re.match(r"[+-]?0[xobXOB]", digits):
        return int(digits, 0)
    if re.fullmatch(r"[+-]?[0-9]+", digits):
        return int(digits)
    return float(digits)


def _count(text: str) -> int:
    """A whole number that is not negative. A fraction is rounded down, so 2.5 gives 2."""
    result = number(text)
    if not 0 <= result < 2**64:  # YuniKorn stores a count in an unsigned integer of 64 bits.
        raise ValueError(f"'{text}' is negative or too large")
    return int(result)


def typed(value: Value) -> object:
    """The content of a YAML value for Kubernetes and Helm: without quotes, it may be a flag or a number."""
    if value.style or not isinstance(value.data, str):
        return value.data
    for parse in (flag, number):
        try:
            return parse(value.data)
        except ValueError:
            continue
    return value.data
