"""Parsers for the parts of an override's path, and for its value. Each raises ValueError with the cause."""

from collections.abc import Collection
from fractions import Fraction

from yksched.reading.scalars import suggestion

_MOST_NAMES_SHOWN = 12


def unknown(kind: str, word: str, known: Collection[str]) -> ValueError:
    """The error for a part of a path that does not exist."""
    hint = suggestion(word, known)
    if not hint and known:
        hint = f"; there are {', '.join(sorted(known)[:_MOST_NAMES_SHOWN])}"
    return ValueError(f"there is no {kind} '{word}'{hint}")


def resource_name(name: str, known: Collection[str]) -> str:
    """An unknown resource is refused as a typing mistake, because a limit on it would change nothing."""
    known = {"vcore", "memory", "pods", *known}
    if name == "cpu":
        raise ValueError("YuniKorn calls that resource vcore; did you mean 'vcore'?")
    if name not in known:
        raise unknown("resource", name, known)
    return name


def whole_number(text: str) -> int:
    if not (text.isascii() and text.isdigit() and len(text) < 10):
        raise ValueError(f"'{text}' is not a whole number of 0 or more")
    return int(text)


def decimal(text: str) -> Fraction:
    """A number such as 1.5, exactly. It may have at most 15 digits, and no sign."""
    whole, _, decimals = text.partition(".")
    digits = whole + decimals
    if not (digits.isascii() and digits.isdigit() and len(digits) < 16):
        raise ValueError(f"'{text}' is not a number, such as 2 or 1.5")
    return Fraction(int(digits), 10 ** len(decimals))
