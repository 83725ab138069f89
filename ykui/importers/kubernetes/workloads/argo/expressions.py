"""Argo's variables, loops and conditions, as far as they are known before a workflow runs."""

import json
import operator
import re
from collections.abc import Callable, Mapping
from typing import Any

from yksched.files import MIB
from yksched.reading.items import Item

Variables = Mapping[str, str]  # By their full names, such as inputs.parameters.size.

MOST_STEPS = 20_000  # Of one workflow.
VARIABLE = re.compile(r"\{\{([^{}]*|=(?:[^{}]|\{[^{}]*\})*)\}\}")  # After =, an expression may hold braces.
# In `depends`: a task, perhaps with one of its results.
TASK_RESULT = re.compile(r"([A-Za-z0-9][\w-]*)(?:\.([A-Za-z]+))?")

_LONGEST_FILLED_TEXT = MIB
_LONGEST_CONDITION = 10_000
_COMPARISONS: Mapping[str, Callable[[Any, Any], bool]] = {
    "==": operator.eq,
    "!=": operator.ne,
    "<=": operator.le,
    ">=": operator.ge,
    "<": operator.lt,
    ">": operator.gt,
}
_OPERAND = r"""("[^"]*"|'[^']*'|-?[\w.]+)"""
_COMPARISON = re.compile(rf"{_OPERAND}\s*({'|'.join(_COMPARISONS)})\s*{_OPERAND}")
_NUMBER = re.compile(r"-?[0-9]+(\.[0-9]+)?")
# What a condition of true and false comes down to, in the order of precedence.
_REDUCTIONS = (
    (r"\((true|false)\)", r"\1"),
    (r"!true", "false"),
    (r"!false", "true"),
    (r"true&&(true|false)|(false)&&(?:true|false)", r"\1\2"),
    (r"(?<![&!])(?:false\|\|(true|false)|(true)\|\|(?:true|false))(?!&)", r"\1\2"),
)


def filled(item: Item, variables: Variables) -> str:
    """The text with its variables filled in. One that is not known stays as it is."""
    text = item.text()
    added = sum(len(variables.get(name.strip(), "")) for name in VARIABLE.findall(text))
    if added > _LONGEST_FILLED_TEXT:
        raise item.fault(f"its parameters add more text than the limit of {_LONGEST_FILLED_TEXT // MIB} MiB")
    return VARIABLE.sub(lambda match: variables.get(match[1].strip(), match[0]), text)


def parameters(holder: Item, prefix: str, variables: Variables) -> dict[str, str]:
    """The parameters of `inputs` or `arguments` that have a value."""
    known = {}
    for parameter in holder["parameters"]:
        value = parameter["value"] or parameter["default"]
        if value:
            known[f"{prefix}.{parameter['name'].text()}"] = filled(value.holding(_text_of(value.data)), variables)
    return known


def _text_of(data: Any) -> str:
    return data if isinstance(data, str) else json.dumps(data, separators=(",", ":"))


def loop_items(step: Item, variables: Variables) -> list[Variables] | None:
    """The variables of each turn of a step's loop. A step with no loop has one turn. None if they are not known."""
    if step["withSequence"]:
        items = _sequence(step["withSequence"], variables)
    elif step["withParam"]:
        items = _listed(step["withParam"], variables)
    elif step["withItems"].data:
        items = [each.data for each in step["withItems"]]
    else:
        return [{}]
    if items is None:
        return None
    turns: list[Variables] = []
    for item in items:
        parts = {f"item.{key}": value for key, value in item.items()} if isinstance(item, dict) else {}
        named = {"item": item, **parts}
        turns.append({name: filled(step.holding(_text_of(value)), variables) for name, value in named.items()})
    return turns


def _listed(with_param: Item, variables: Variables) -> list[Any] | None:
    text = filled(with_param, variables)
    if VARIABLE.search(text):
        return None
    try:
        items = json.loads(text)
    except ValueError:
        items = None
    if not isinstance(items, list):
        raise with_param.fault(f"'{text[:60]}' is not a list in JSON")
    return items


def _sequence(sequence: Item, variables: Variables) -> list[Any] | None:
    """It includes its end, and may count down. Upstream: expandSequence."""
    texts = {key: filled(sequence[key], variables) for key in ("start", "end", "count") if sequence[key]}
    if any(map(VARIABLE.search, texts.values())):
        return None
    bounds = {key: sequence[key].holding(text).number(lowest=-(2**31)) for key, text in texts.items()}
    start = bounds.get("start", 0)
    if "end" in bounds:
        direction = 1 if start <= bounds["end"] else -1
        numbers = range(start, bounds["end"] + direction, direction)
    elif "count" in bounds:
        numbers = range(start, start + bounds["count"])
    else:
        raise sequence.fault("needs an end or a count")
    if numbers[MOST_STEPS:]:
        raise sequence.fault(f"has more items than the limit of {MOST_STEPS:,}")
    form = sequence["format"].text("%d")
    if not re.fullmatch(r"[^%]*%0?[0-9]?[dxXo][^%]*", form):
        raise sequence["format"].fault(f"'{form}' is not a format for one number, such as %02d")
    return [form % number for number in numbers]


def holds(condition: str) -> bool | None:
    """The value of a `when` that only compares plain values. None if it needs anything else."""
    if VARIABLE.search(condition) or len(condition) > _LONGEST_CONDITION:
        return None
    return _reduced(_COMPARISON.sub(_compared, condition))


def _compared(match: re.Match[str]) -> str:
    """Argo takes a bare word for text, so that heads == "heads" holds."""
    left, right = (float(each) if _NUMBER.fullmatch(each) else each.strip("\"'") for each in (match[1], match[3]))
    if type(left) is not type(right) and match[2] not in ("==", "!="):
        return match[0]
    return str(_COMPARISONS[match[2]](left, right)).lower()


def is_met(depends: str, results: Mapping[str, str]) -> bool | None:
    """Whether a task runs, given the result of each that it depends on. None if `depends` cannot be read."""

    def value(match: re.Match[str]) -> str:
        wanted = [match[2].removeprefix("Any")] if match[2] else ["Succeeded", "Skipped", "Daemoned"]
        return str(results[match[1]] in wanted).lower()

    return _reduced(TASK_RESULT.sub(value, depends))


def _reduced(logic: str) -> bool | None:
    logic = "".join(logic.split())
    while logic not in ("true", "false"):
        attempts = (re.sub(pattern, replacement, logic) for pattern, replacement in _REDUCTIONS)
        shorter = next((each for each in attempts if each != logic), None)
        if shorter is None:
            return None
        logic = shorter
    return logic == "true"
