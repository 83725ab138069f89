"""Parses flags and numbers as YuniKorn's Go YAML library does.

A *scalar* is a single YAML value: neither a list nor a mapping. A *flag* is a boolean.
`flag`, `number` and `count` take the text of a scalar, and raise ValueError if they cannot parse it.
"""

import math
import re

from yksched.reading.document import Value

_FLAGS = {"true": True, "True": True, "TRUE": True, "false": False, "False": False, "FALSE": False}
# YuniKorn accepts these words as flags even in quotes, but it refuses true and false in quotes.
# The functions here parse only the text. `_flag` in config/syntax.py checks the quotes, and uses FLAG_WORDS for that.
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
        return int(digits, 0)  # With base 0, Python takes the base from the prefix: 0x, 0o or 0b.
    if re.fullmatch(r"[+-]?[0-9]+", digits):
        return int(digits)
    return float(digits)


def count(text: str) -> int:
    """A whole number that is not negative. A fraction is rounded down, so 2.5 gives 2."""
    result = number(text)
    if not 0 <= result < 2**64:  # YuniKorn stores a count in an unsigned integer of 64 bits.
        raise ValueError(f"'{text}' is negative or too large")
    return int(result)


def typed(value: Value) -> object:
    """The content of a YAML value, with the type that Kubernetes and Helm give it.

    A scalar without quotes becomes a flag or a number, if it can be parsed as one.
    In all other cases the result is `value.data` unchanged: a text, a list, a mapping or None.
    """
    # `style` is set if the scalar is in quotes, or is a block of text after | or >. Such a scalar is always text.
    if value.style or not isinstance(value.data, str):
        return value.data
    for parse in (flag, number):
        try:
            return parse(value.data)
        except ValueError:
            continue
    return value.data
