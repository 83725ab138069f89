"""The kinds of value in a scenario, each with how it is read and written: times, amounts, labels and constraints."""

import re
from collections.abc import Mapping

from yksched.config.writing import amounts_to_data
from yksched.constraints import OPERATORS, TAINT_EFFECTS, Constraints, Requirement, Taint, Toleration
from yksched.reading import scalars
from yksched.reading.document import Data, Value, without_empty
from yksched.reading.fields import Fields
from yksched.resources import Resource
from yksched.rules.releases import RELEASES, Rules, nearest_release
from yksched.scenario.keys import Form, list_of, scalar
from yksched.units import duration_text, kubernetes_quantity, milliseconds

CONSTRAINT_KEYS = ("node_selector", "node_affinity", "tolerations")

_PRICE = r"(?:[0-9]{1,20}(?:\.[0-9]{0,30})?|\.[0-9]{1,30})(?:[eE][+-]?[0-9]{1,2})?"
_TAINT = r"(?P<key>[^=:\s]+)(?:=(?P<value>[^:]*))?:(?P<effect>\w+)"
_NUMBERED_NAME = re.compile(r"(.+)-(?:0|[1-9][0-9]*)")
_NO_CONSTRAINTS = Constraints()
_taint_effect = scalars.one_of(*TAINT_EFFECTS)


def number(lowest: int, highest: int = 2**31 - 1) -> Form[int]:
    return scalar(scalars.whole_number(lowest, highest))


def price(text: str) -> float:
    if not re.fullmatch(_PRICE, text.strip()):
        raise ValueError(f"'{text}' is not a price; write a number such as 0.75, with no currency sign")
    return float(text)


def taint(text: str) -> Taint:
    match = re.fullmatch(_TAINT, scalars.name(text))
    if not match:
        raise ValueError(f"'{text}' is not of the form key[=value]:Effect")
    return Taint(key=match["key"], value=match["value"] or "", effect=_taint_effect(match["effect"]))


def _release(text: str) -> Rules:
    """A full version, such as v1.8.0, is accepted too."""
    if text in RELEASES:
        return RELEASES[text]
    nearest = nearest_release(text)
    if nearest is None or not nearest.exact:
        raise ValueError(f"'{text}' is not one of {', '.join(RELEASES)}")
    return nearest.rules


def _ages_to_data(ages: tuple[int, ...]) -> str | list[str]:
    return duration_text(ages[0]) if len(ages) == 1 else [duration_text(age) for age in ages]


def resource_name(text: str) -> str:
    """YuniKorn's name for a resource of Kubernetes."""
    return "vcore" if text == "cpu" else text


def _amounts(fields: Fields, key: str) -> Resource:
    amounts = fields.table(key, _quantity)
    if "cpu" not in amounts:
        return amounts
    if "vcore" in amounts:
        fields.complain(f"{key}: cpu and vcore are the same resource; give one", key)
    return {resource_name(resource): amount for resource, amount in amounts.items()}


def _quantity(resource: str, text: str) -> int:
    return kubernetes_quantity(resource_name(scalars.name(resource)), text)


def _request(fields: Fields, key: str) -> Resource:
    """An empty request is reported only if reading it gave no other fault."""
    faults_before = len(fields.report.problems)
    request = _amounts(fields, key)
    if len(fields.report.problems) == faults_before and not any(request.values()):
        fields.complain(f"{key}: YuniKorn refuses a pod that asks for nothing", key)
    return request


def _labels(fields: Fields, key: str) -> dict[str, str]:
    return fields.table(key, _label_value)


def _label_value(label: str, text: str) -> str:
    scalars.name(label)
    return scalars.printable(text)


def read_constraints(fields: Fields) -> Constraints:
    if fields.given.keys().isdisjoint(CONSTRAINT_KEYS):
        return _NO_CONSTRAINTS
    return Constraints(
        selector=tuple(sorted(_labels(fields, "node_selector").items())),
        affinity=tuple(_term(fields, term) for term in fields.items("node_affinity")),
        tolerations=tuple(_toleration(fields, value) for value in fields.items("tolerations")),
    )


def _term(owner: Fields, term: Value) -> tuple[Requirement, ...]:
    """A list of requirements, or a single one."""
    entries = term.data if isinstance(term.data, list) else [term]
    return tuple(_requirement(owner.nested(entry, ("key", "operator", "values"))) for entry in entries)


def _requirement(fields: Fields) -> Requirement:
    fields.require("key", "operator")
    operator = fields.read("operator", scalars.one_of(*OPERATORS), "Exists")
    values = fields.each("values", scalars.printable)
    if fault := requirement_fault(operator, values):
        fields.complain(fault)
    return Requirement(fields.read("key", scalars.name, ""), operator, values)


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


def _toleration(owner: Fields, entry: Value) -> Toleration:
    """A taint's key alone, or a mapping as in Kubernetes."""
    if not isinstance(entry.data, dict):
        return Toleration(owner.scalar("tolerations", entry, _taint_key, ""))
    fields = owner.nested(entry, ("key", "operator", "value", "effect"))
    is_equal = fields.read("operator", scalars.one_of("Equal", "Exists"), "Equal") == "Equal"
    if is_equal:
        fields.require("key")
    value = fields.read("value", scalars.printable, "") if is_equal else None
    return Toleration(fields.read("key", _taint_key, ""), value, fields.read("effect", _taint_effect, ""))


def _taint_key(text: str) -> str:
    if "=" in text or ":" in text:
        raise ValueError(f"'{text}' is not a taint's key; for a value or an effect write {{key, value, effect}}")
    return scalars.name(text)


def constraints_to_data(constraints: Constraints) -> Data:
    if not (constraints.selector or constraints.affinity or constraints.tolerations):
        return {}
    data = {
        "node_selector": dict(constraints.selector),
        "node_affinity": [[_requirement_to_data(each) for each in term] for term in constraints.affinity],
        "tolerations": [_toleration_to_data(toleration) for toleration in constraints.tolerations],
    }
    return without_empty(data)


def _requirement_to_data(requirement: Requirement) -> Data:
    return without_empty({"key": requirement.key, "operator": requirement.operator, "values": list(requirement.values)})


def _toleration_to_data(toleration: Toleration) -> str | Data:
    if toleration.value is not None:
        return without_empty({"key": toleration.key, "value": toleration.value, "effect": toleration.effect})
    if toleration.key and not toleration.effect:
        return toleration.key
    return without_empty({"key": toleration.key, "operator": "Exists", "effect": toleration.effect})


FLAG = scalar(scalars.flag)
NAME = scalar(scalars.name)
NAMES = list_of(scalars.name)
TEXT = scalar(scalars.printable)
PROSE = scalar(lambda text: " ".join(text.split()))
TIME = scalar(milliseconds, duration_text)
AGES = Form(lambda fields, key: fields.one_or_each(key, milliseconds), _ages_to_data)
PRICE = scalar(price)
RELEASE = scalar(_release, lambda rules: rules.release)
AMOUNTS: Form[Resource] = Form(_amounts, amounts_to_data)
REQUEST: Form[Resource] = Form(_request, amounts_to_data)
TAGS: Form[Mapping[str, str]] = Form(Fields.text_table, dict)
LABELS: Form[Mapping[str, str]] = Form(_labels, dict)
TAINTS = list_of(taint)
CONSTRAINTS = Form(lambda fields, key: read_constraints(fields.section(key, CONSTRAINT_KEYS)), constraints_to_data)


def numbered(name: str, count: int | None) -> list[str]:
    """The names that an entry makes: name-0, name-1 and so on, or the name alone if there is no count."""
    return [name] if count is None else [f"{name}-{index}" for index in range(count)]


def stem_of(name: str) -> str | None:
    """The name without its number: "spot" for "spot-12". None if `numbered` could not have made this name."""
    match = _NUMBERED_NAME.fullmatch(name)
    return match[1] if match else None
