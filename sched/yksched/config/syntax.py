"""Reads the keys of a queue config into its model, with the scalar rules of YuniKorn's Go YAML library."""

import math
import re
from collections.abc import Callable
from typing import TypeVar

from attrs import evolve

from yksched.config.model import FilterConfig, LimitConfig, Partition, QueueConfig, RuleConfig, Settings
from yksched.reading.document import Value
from yksched.reading.fields import Fields, Report, name_in
from yksched.resources import Resource
from yksched.units import config_quantity

T = TypeVar("T")

_PARTITION = ("name", "queues", "placementrules", "limits", "preemption", "nodesortpolicy", "usergroupresolver")
_TEMPLATE = ("maxapplications", "properties", "resources")
_QUEUE = ("name", "parent", *_TEMPLATE, "adminacl", "submitacl", "childtemplate", "queues", "limits")
_LIMIT = ("limit", "users", "groups", "maxresources", "maxapplications")
_RULE = ("name", "create", "value", "parent", "filter")

_PLAIN_FLAGS = dict.fromkeys(("true", "True", "TRUE"), True) | dict.fromkeys(("false", "False", "FALSE"), False)
_WORD_FLAGS = {
    spelling: value
    for value, words in ((True, "y yes on"), (False, "n no off"))
    for word in words.split()
    for spelling in (word, word.title(), word.upper())
}


def read_partitions(document: Value, report: Report) -> tuple[Partition, ...]:
    top = Fields(document, ("partitions", "checksum"), "", report)
    top.text("checksum")
    return tuple(_partition(top, value) for value in top.items("partitions"))


def _partition(top: Fields, value: Value) -> Partition:
    name = name_in(value)
    name = "default" if name.lower() in ("", "default") else name
    fields = top.nested(value, _PARTITION, f"partition {name}")
    fields.text("name")
    fields.require("queues")
    fields.section("usergroupresolver", ("type",)).text("type")
    preemption = fields.section("preemption", ("enabled", "quotapreemptionenabled"))
    policy = fields.section("nodesortpolicy", ("type", "resourceweights"))
    weights = policy.section("resourceweights")
    return Partition(
        name=name,
        root=_root(fields),
        rules=tuple(
            _rule(fields.nested(rule, _RULE, f"placement rule {number}"))
            for number, rule in enumerate(fields.items("placementrules"), 1)
        ),
        preemption=_flag(preemption, "enabled", default=True),
        quota_preemption=_flag(preemption, "quotapreemptionenabled"),
        node_policy=policy.text("type"),
        weights={resource: _unquoted(weights, resource, _number, 0.0) for resource in weights.entries()},
        source=value,
    )


def _root(partition: Fields) -> QueueConfig:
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
    path = prefix + name_in(value)
    fields = above.nested(value, _QUEUE, f"queue {path}")
    children = tuple(_queue(fields, child, f"{path}.") for child in fields.items("queues"))
    parent = _flag(fields, "parent")
    return QueueConfig(
        name=fields.text("name"),
        parent=parent,
        settings=_settings(fields, config_quantity),
        template=_template(fields.section("childtemplate", _TEMPLATE), used=bool(parent or children or not prefix)),
        admin_acl=fields.text("adminacl"),
        submit_acl=fields.text("submitacl"),
        limits=_limits(fields),
        children=children,
        source=value,
    )


def _settings(fields: Fields, quantity: Callable[[str, str], int]) -> Settings:
    resources = fields.section("resources", ("guaranteed", "max"))
    return Settings(
        maximum=resources.table("max", quantity) if "max" in resources else None,
        guarantee=resources.table("guaranteed", quantity) if "guaranteed" in resources else None,
        max_apps=_unquoted(fields, "maxapplications", _count, 0),
        properties=fields.table("properties", lambda _, text: text),
    )


def _template(fields: Fields, *, used: bool) -> Settings | None:
    """None if it is empty, or on a leaf. The quantities of such a template are not looked at."""
    written = _settings(fields, lambda _, text: len(text))
    tables = (written.maximum or {}, written.guarantee or {}, written.properties)
    if used and (written.max_apps or any(key and value for table in tables for key, value in table.items())):
        return _settings(fields, config_quantity)
    return None


def _limits(owner: Fields) -> tuple[LimitConfig, ...]:
    return tuple(_limit(owner.nested(value, _LIMIT)) for value in owner.items("limits"))


def _limit(fields: Fields) -> LimitConfig:
    resources: Resource = fields.table("maxresources", config_quantity)
    return LimitConfig(
        label=fields.text("limit"),
        users=fields.each("users", str),
        groups=fields.each("groups", str),
        resources=resources or None,
        max_apps=_unquoted(fields, "maxapplications", _count, 0),
        source=fields.value,
    )


def _rule(fields: Fields) -> RuleConfig:
    who = fields.section("filter", ("type", "users", "groups"))
    return RuleConfig(
        name=fields.text("name"),
        value=fields.text("value"),
        create=_flag(fields, "create"),
        filter=FilterConfig(who.text("type"), who.each("users", str), who.each("groups", str)),
        parent=_rule(fields.section("parent", _RULE)) if "parent" in fields else None,
        source=fields.value,
    )


def _flag(fields: Fields, key: str, *, default: bool = False) -> bool:
    def parse(text: str) -> bool:
        if text not in _PLAIN_FLAGS:
            raise ValueError(f"'{text}' is not true or false")
        return _PLAIN_FLAGS[text]

    word = _WORD_FLAGS.get(name_in(fields.value, key))
    return _unquoted(fields, key, parse, default) if word is None else word


def _unquoted(fields: Fields, key: str, parse: Callable[[str], T], default: T) -> T:
    value = fields.value.get(key)
    if value and value.style:
        fields.complain(f"{key}: must be written without quotes", key)
        return default
    return fields.read(key, parse, default)


def _number(text: str) -> float:
    digits = text.replace("_", "")
    try:
        if re.fullmatch(r"[+-]?0[0-7]+", digits):
            return int(digits, 8)
        number = int(digits, 0) if re.match(r"[+-]?0[xob]", digits) else float(digits)
        if text.isascii() and math.isfinite(number):
            return number
    except (ValueError, OverflowError):
        pass
    raise ValueError(f"'{text}' is not a number")


def _count(text: str) -> int:
    number = _number(text)
    if not 0 <= number < 2**64:
        raise ValueError(f"'{text}' is negative or too large")
    return int(number)
