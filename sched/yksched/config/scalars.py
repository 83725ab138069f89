"""Flags and numbers as YuniKorn's Go YAML library reads them. Each parser raises ValueError."""

import math
import re

from yksched.reading.document import Value

_FLAGS = {"true": True, "True": True, "TRUE": True, "false": False, "False": False, "FALSE": False}
# Unlike true and false, these words also count when they are in quotes.
_YES_WORDS = ("y", "Y", "yes", "Yes", "YES", "on", "On", "ON")
_NO_WORDS = ("n", "N", "no", "No", "NO", "off", "Off", "OFF")
FLAG_WORDS = dict.fromkeys(_YES_WORDS, True) | dict.fromkeys(_NO_WORDS, False)


def flag(text: str) -> bool:
    if text in FLAG_WORDS:
        return FLAG_WORDS[text]
    if text not in _FLAGS:
        raise ValueError(f"'{text}' is not true or false")
    return _FLAGS[text]


def number(text: str) -> float:
    """A number in any of YAML's forms, such as 1_000, 0x10 or 2.5."""
    try:
        result = _any_number(text.replace("_", ""))
        if text.isascii() and math.isfinite(result):
            return result
    except (ValueError, OverflowError):
        pass
    raise ValueError(f"'{text}' is not a number")


def _any_number(digits: str) -> float:
    if re.fullmatch(r"[+-]?0[0-7]+", digits):
        return int(digits, 8)
    if re.match(r"[+-]?0[xob]", digits):
        return int(digits, 0)
    if re.fullmatch(r"[+-]?[0-9]+", digits):
        return int(digits)
    return float(digits)


def count(text: str) -> int:
    """A number that is not negative. A fraction is cut off."""
    result = number(text)
    if not 0 <= result < 2**64:
        raise ValueError(f"'{text}' is negative or too large")
    return int(result)


def typed(value: Value) -> object:
    """What Kubernetes and Helm take a value for. Without quotes, a scalar may be a flag or a number."""
    if value.style or not isinstance(value.data, str):
        return value.data
    for parse in (flag, number):
        try:
            return parse(value.data)
        except ValueError:
            continue
    return value.data
