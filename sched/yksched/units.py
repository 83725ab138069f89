"""Quantities and durations. Each parser raises ValueError with a cause that a user can act on."""

import math
import re
from decimal import Decimal

INT64_MAX = 2**63 - 1
SECOND = 1000
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE

_MULTIPLES = {"": 1} | {
    suffix: base**power
    for base, suffixes in ((1000, "k M G T P E"), (1024, "Ki Mi Gi Ti Pi Ei"))
    for power, suffix in enumerate(suffixes.split(), 1)
}
_SUFFIXES = "k, M, G, T, P, E or Ki, Mi, Gi, Ti, Pi, Ei"
_WHOLE = re.compile(r"([0-9]{1,40})\s*([a-zA-Z]*)", re.ASCII)
_NUMBER = r"(?:[0-9]{1,40}(?:\.[0-9]{0,40})?|\.[0-9]{1,40})"
_DECIMAL = re.compile(rf"\+?({_NUMBER}(?:[eE][+-]?[0-9]{{1,2}})?)\s*([a-zA-Z]*)", re.ASCII)
_NANOSECONDS = {"ns": 1, "us": 10**3, "µs": 10**3, "μs": 10**3, "ms": 10**6, "s": 10**9, "m": 60 * 10**9}
_NANOSECONDS["h"] = 60 * _NANOSECONDS["m"]
_DURATION_PART = re.compile(rf"({_NUMBER})({'|'.join(_NANOSECONDS)})")
_DURATION = re.compile(rf"\+?(?:0|(?:{_DURATION_PART.pattern})+)")


def config_quantity(resource: str, text: str) -> int:
    """A quantity of a queue config, exactly as strictly as YuniKorn reads it."""
    match = _WHOLE.fullmatch(text.strip())
    if not match:
        raise ValueError(f"'{text}' is not a quantity: write a whole number, such as 500m for vcore or 1536Mi")
    return _scale(resource, text, Decimal(match[1]), match[2], milli=resource == "vcore")


def kubernetes_quantity(resource: str, text: str, *, round_up: bool = False) -> int:
    """A quantity as Kubernetes users type it. Less than one unit is refused as a slip, unless `round_up`."""
    match = _DECIMAL.fullmatch(text.strip())
    if not match:
        raise ValueError(f"'{text}' is not a quantity, such as 2, 0.5, 500m or 1.5Gi")
    number, suffix = Decimal(match[1]), match[2]
    if resource != "vcore" and not round_up and not suffix and number != int(number):
        raise ValueError(f"'{text}' is not a whole amount of {resource}: is a unit missing?")
    return _scale(resource, text, number, suffix, milli=round_up or resource == "vcore")


def _scale(resource: str, text: str, number: Decimal, suffix: str, *, milli: bool) -> int:
    if suffix == "m" and not milli:
        raise ValueError(f"'{text}' ends in m (thousandths), which only vcore may")
    if suffix != "m" and suffix not in _MULTIPLES:
        raise ValueError(f"'{text}' has the unknown unit '{suffix}': use {_SUFFIXES}")
    scaled = number / 1000 if suffix == "m" else number * _MULTIPLES[suffix]
    amount = math.ceil(scaled * 1000 if resource == "vcore" else scaled)
    if amount > INT64_MAX:
        raise ValueError(f"'{text}' does not fit in 64 bits")
    return amount


def nanoseconds(text: str) -> int:
    """A Go duration that is not negative."""
    if not _DURATION.fullmatch(text):
        raise ValueError(f"'{text}' is not a duration, such as 350ms, 90s or 1h30m")
    result = sum(int(Decimal(number) * _NANOSECONDS[unit]) for number, unit in _DURATION_PART.findall(text))
    if result > INT64_MAX:
        raise ValueError(f"'{text}' is longer than the limit of 292 years")
    return result


def milliseconds(text: str) -> int:
    whole, rest = divmod(nanoseconds(text.strip()), 10**6)
    if rest:
        raise ValueError(f"'{text}' is not a whole number of milliseconds")
    return whole


def quantity_text(resource: str, amount: int) -> str:
    """The shortest exact text of an amount, which both parsers read back."""
    if resource == "vcore":
        return f"{amount}m" if amount % 1000 else str(amount // 1000)
    forms = [f"{amount // size}{suffix}" for suffix, size in _MULTIPLES.items() if amount % size == 0]
    return min(forms, key=len) if abs(amount) >= 100_000 else str(amount)


def duration_text(ms: int) -> str:
    """The exact text of a duration, which `milliseconds` reads back."""
    text = ""
    for unit, size in (("h", HOUR), ("m", MINUTE), ("s", SECOND), ("ms", 1)):
        count, ms = divmod(ms, size)
        text += f"{count}{unit}" if count else ""
    return text or "0s"
