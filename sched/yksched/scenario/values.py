"""Reads the single values and small tables of a scenario.

A function that takes a text raises ValueError if the text is wrong.
A function that takes `Fields`, a YAML mapping that is being read, notes each fault there and goes on.
`fields.read(key, parse, default)` gives the default if the key is absent, or if `parse` refuses its text.
"""

import re
from collections.abc import Callable

from yksched.constraints import OPERATORS, TAINT_EFFECTS, Constraints, Requirement, Taint, Toleration
from yksched.reading.document import Value
from yksched.reading.fields import Fields, one_of
from yksched.resources import Resource
from yksched.rules.releases import RELEASES, Rules, nearest_release
from yksched.units import kubernetes_quantity

MAX_NAME = 512
_FLAGS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_WHOLE_NUMBER = re.compile(r"[+-]?[0-9][0-9_]{0,30}")
_PRICE = r"(?:[0-9]{1,20}(?:\.[0-9]{0,30})?|\.[0-9]{1,30})(?:[eE][+-]?[0-9]{1,2})?"
_TAINT = r"(?P<key>[^=:\s]+)(?:=(?P<value>[^:]*))?:(?P<effect>\w+)"
_NO_CONSTRAINTS = Constraints()
_taint_effect = one_of(*TAINT_EFFECTS)


def name(text: str) -> str:
    """The name of a node, an app, a pod or a resource."""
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
    """A parser for the numbers in this range, both ends included. By default `highest` is the limit of 32 bits."""

    def parse(text: str) -> int:
        if not _WHOLE_NUMBER.fullmatch(text.strip()):
            raise ValueError(f"'{text}' is not a whole number")
        number = int(text)
        if not lowest <= number <= highest:
            raise ValueError(f"{text} is not between {lowest:,} and the limit of {highest:,}")
        return number

    return parse


def price(text: str) -> float:
    if not re.fullmatch(_PRICE, text.strip()):
        raise ValueError(f"'{text}' is not a price; write a number such as 0.75, with no currency sign")
    return float(text)


def release(text: str) -> Rules:
    """The rules of a release such as 1.8 or master. A full version, such as v1.8.0, is accepted too."""
    if text in RELEASES:
        return RELEASES[text]
    nearest = nearest_release(text)
    if nearest is None or not nearest.exact:
        raise ValueError(f"'{text}' is not one of {', '.join(RELEASES)}")
    return nearest.rules


def resource_name(text: str) -> str:
    """YuniKorn's name for a resource of Kubernetes."""
    if text == "cpu":
        return "vcore"
    return text


def resources(fields: Fields, key: str) -> Resource:
    """The amounts under a key."""
    amounts = fields.table(key, _quantity)
    if "cpu" not in amounts:
        return amounts
    if "vcore" in amounts:
        fields.complain(f"{key}: cpu and vcore are the same resource; give one", key)
    return {resource_name(resource): amount for resource, amount in amounts.items()}


def _quantity(resource: str, text: str) -> int:
    return kubernetes_quantity(resource_name(name(resource)), text)


def labels(fields: Fields, key: str) -> dict[str, str]:
    return fields.table(key, _label_value)


def _label_value(label: str, text: str) -> str:
    name(label)  # Raises ValueError if the label's own name is not valid.
    return printable(text)


def taint(text: str) -> Taint:
    match = re.fullmatch(_TAINT, name(text))
    if not match:
        raise ValueError(f"'{text}' is not of the form key[=value]:Effect")
    return Taint(key=match["key"], value=match["value"] or "", effect=_taint_effect(match["effect"]))


def constraints(fields: Fields) -> Constraints:
    """Which nodes the pods of a group will take."""
    if "node_selector" not in fields and "node_affinity" not in fields and "tolerations" not in fields:
        return _NO_CONSTRAINTS
    return Constraints(
        selector=tuple(sorted(labels(fields, "node_selector").items())),
        affinity=tuple(_term(fields, term) for term in fields.items("node_affinity")),
        tolerations=tuple(_toleration(fields, value) for value in fields.items("tolerations")),
    )


def _term(owner: Fields, term: Value) -> tuple[Requirement, ...]:
    """A term is a list of requirements, or a single one."""
    entries = [term]
    if isinstance(term.data, list):
        entries = term.data
    return tuple(_requirement(owner.nested(entry, ("key", "operator", "values"))) for entry in entries)


def requirement_fault(operator: str, values: tuple[str, ...]) -> str | None:
    """None if the operator has as many values as it needs."""
    if operator in ("Exists", "DoesNotExist"):
        is_sound = not values
    elif operator in ("Gt", "Lt"):
        is_sound = len(values) == 1
    else:
        is_sound = bool(values)
    if is_sound:
        return None
    return "In and NotIn take one value or more, Gt and Lt take exactly one, and Exists and DoesNotExist take none"


def _requirement(fields: Fields) -> Requirement:
    fields.require("key", "operator")
    operator = fields.read("operator", one_of(*OPERATORS), "Exists")
    values = fields.each("values", printable)
    fault = requirement_fault(operator, values)
    if fault:
        fields.complain(fault)
    return Requirement(fields.read("key", name, ""), operator, values)


def _taint_key(text: str) -> str:
    if "=" in text or ":" in text:
        raise ValueError(f"'{text}' is not a taint's key; for a value or an effect write {{key, value, effect}}")
    return name(text)


def _toleration(owner: Fields, entry: Value) -> Toleration:
    """A taint's key alone, or a mapping as in Kubernetes."""
    if not isinstance(entry.data, dict):
        return Toleration(owner.scalar("tolerations", entry, _taint_key, ""))
    fields = owner.nested(entry, ("key", "operator", "value", "effect"))
    value = None  # With the operator Exists it stays None, which matches any value.
    if fields.read("operator", one_of("Equal", "Exists"), "Equal") == "Equal":
        fields.require("key")
        value = fields.read("value", printable, "")
    return Toleration(fields.read("key", _taint_key, ""), value, fields.read("effect", _taint_effect, ""))
