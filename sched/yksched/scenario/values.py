"""The scalar and small compound values of a scenario."""

import re
from collections.abc import Callable

from yksched.constraints import OPERATORS, TAINT_EFFECTS, Constraints, Requirement, Taint, Toleration
from yksched.reading.document import Value
from yksched.reading.fields import Fields, one_of
from yksched.resources import Resource
from yksched.rules import RELEASES, Rules, nearest_release
from yksched.units import kubernetes_quantity

MAX_NAME = 512
_FLAGS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


def name(text: str) -> str:
    if not text:
        raise ValueError("a name cannot be empty")
    if len(text) > MAX_NAME:
        raise ValueError(f"a name is longer than the limit of {MAX_NAME} characters")
    if text != text.strip():
        raise ValueError(f"{text!r} begins or ends with a blank")
    return printable(text)


def printable(text: str) -> str:
    if not text.isprintable():
        raise ValueError(f"{text!r} holds a control or invisible character")
    return text


def flag(text: str) -> bool:
    if text.lower() not in _FLAGS:
        raise ValueError(f"'{text}' is not true or false")
    return _FLAGS[text.lower()]


def whole_number(lowest: int, highest: int = 2**31 - 1) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if not re.fullmatch(r"[+-]?[0-9][0-9_]{0,30}", text.strip()):
            raise ValueError(f"'{text}' is not a whole number")
        if not lowest <= int(text) <= highest:
            raise ValueError(f"{text} is not between {lowest:,} and the limit of {highest:,}")
        return int(text)

    return parse


def release(text: str) -> Rules:
    """The rules of a release such as 1.8 or master. A full version, such as v1.8.0, will do too."""
    if text in RELEASES:
        return RELEASES[text]
    nearest = nearest_release(text)
    if nearest is None or not nearest.exact:
        raise ValueError(f"'{text}' is not one of {', '.join(RELEASES)}")
    return nearest.rules


def resource_name(text: str) -> str:
    return "vcore" if text == "cpu" else text


def resources(fields: Fields, key: str) -> Resource:
    written = fields.table(key, lambda each, text: kubernetes_quantity(resource_name(name(each)), text))
    if "cpu" in written and "vcore" in written:
        fields.complain(f"{key}: cpu and vcore are the same resource; give one", key)
    return {resource_name(each): amount for each, amount in written.items()}


def labels(fields: Fields, key: str) -> dict[str, str]:
    return fields.table(key, lambda each, text: name(each) and printable(text))


def taint(text: str) -> Taint:
    match = re.fullmatch(r"([^=:\s]+)(?:=([^:]*))?:(\w+)", name(text))
    if not match:
        raise ValueError(f"'{text}' is not of the form key[=value]:Effect")
    return Taint(match[1], match[2] or "", one_of(*TAINT_EFFECTS)(match[3]))


def constraints(fields: Fields) -> Constraints:
    return Constraints(
        selector=tuple(sorted(labels(fields, "node_selector").items())),
        affinity=tuple(_term(fields, term) for term in fields.items("node_affinity")),
        tolerations=tuple(_toleration(fields, value) for value in fields.items("tolerations")),
    )


def _term(owner: Fields, term: Value) -> tuple[Requirement, ...]:
    values = term.data if isinstance(term.data, list) else [term]
    return tuple(_requirement(owner.nested(value, ("key", "operator", "values"))) for value in values)


def requirement_fault(operator: str, values: tuple[str, ...]) -> str | None:
    if bool(values) == (operator in ("Exists", "DoesNotExist")) or (operator in ("Gt", "Lt") and len(values) > 1):
        return "In and NotIn take values, Gt and Lt take one, Exists and DoesNotExist none"
    return None


def _requirement(fields: Fields) -> Requirement:
    fields.require("key", "operator")
    operator = fields.read("operator", one_of(*OPERATORS), "Exists")
    values = fields.each("values", printable)
    if fault := requirement_fault(operator, values):
        fields.complain(fault)
    return Requirement(fields.read("key", name, ""), operator, values)


def _taint_key(text: str) -> str:
    if re.search(r"[=:]", text):
        raise ValueError(f"'{text}' is not a taint's key; for a value or an effect write {{key, value, effect}}")
    return name(text)


def _toleration(owner: Fields, value: Value) -> Toleration:
    if not isinstance(value.data, dict):
        return Toleration(owner.scalar("tolerations", value, _taint_key, ""))
    fields = owner.nested(value, ("key", "operator", "value", "effect"))
    any_value = fields.read("operator", one_of("Equal", "Exists"), "Equal") == "Exists"
    if not any_value:
        fields.require("key")
    return Toleration(
        key=fields.read("key", _taint_key, ""),
        value=None if any_value else fields.read("value", printable, ""),
        effect=fields.read("effect", one_of(*TAINT_EFFECTS), ""),
    )
