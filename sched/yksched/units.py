"""Quantities and durations. Each parser raises ValueError with a cause that a user can act on."""

import math
import re
from collections.abc import Mapping
from decimal import Decimal
from functools import lru_cache
from typing import Final

INT64_MAX: Final = 2**63 - 1
SECOND: Final = 1000  # The simulator counts time in milliseconds.
MINUTE: Final = 60 * SECOND
HOUR: Final = 60 * MINUTE
DAY: Final = 24 * HOUR
MILLICORES_PER_CORE: Final = 1000

_MULTIPLES: Final = {
    "": 1,
    "k": 1000,
    "M": 1000**2,
    "G": 1000**3,
    "T": 1000**4,
    "P": 1000**5,
    "E": 1000**6,
    "Ki": 1024,
    "Mi": 1024**2,
    "Gi": 1024**3,
    "Ti": 1024**4,
    "Pi": 1024**5,
    "Ei": 1024**6,
}
# The limits on the number of digits keep a huge input from making the arithmetic slow.
_NUMBER: Final = r"(?:[0-9]{1,40}(?:\.[0-9]{0,40})?|\.[0-9]{1,40})"
_WHOLE_QUANTITY: Final = re.compile(r"([0-9]{1,40})\s*([a-zA-Z]*)", re.ASCII)
_DECIMAL_QUANTITY: Final = re.compile(rf"\+?({_NUMBER}(?:[eE][+-]?[0-9]{{1,2}})?)\s*([a-zA-Z]*)", re.ASCII)
_SMALLEST_WITH_SUFFIX: Final = 100_000  # A smaller amount is written as a plain number.

_MILLISECOND: Final = 10**6  # In nanoseconds.
# Nanoseconds in each unit. Go takes both the micro sign and the Greek letter mu.
_UNITS: Final = {
    "ns": 1,
    "us": 1000,
    "µs": 1000,
    "μs": 1000,
    "ms": _MILLISECOND,
    "s": SECOND * _MILLISECOND,
    "m": MINUTE * _MILLISECOND,
    "h": HOUR * _MILLISECOND,
    "d": DAY * _MILLISECOND,
}
_DURATION_PART: Final = re.compile(rf"({_NUMBER})({'|'.join(_UNITS)})")
_DURATION: Final = re.compile(rf"\+?(?:0|(?:{_DURATION_PART.pattern})+)")

_CACHE_SIZE: Final = 4096  # A large scenario has the same few texts thousands of times.


def config_quantity(resource: str, text: str) -> int:
    """A quantity of a queue config, exactly as strictly as YuniKorn reads it."""
    match = _WHOLE_QUANTITY.fullmatch(text.strip())
    if not match:
        raise ValueError(f"'{text}' is not a quantity: write a whole number, such as 500m for vcore or 1536Mi")
    return _amount(resource, text, Decimal(match[1]), match[2], allow_thousandths=resource == "vcore")


@lru_cache(_CACHE_SIZE)
def kubernetes_quantity(resource: str, text: str, *, round_up: bool = False) -> int:
    """A quantity as Kubernetes users type it.

    Half a byte or half a GPU is refused as a mistake. With `round_up` it is rounded up, as Kubernetes does.
    """
    match = _DECIMAL_QUANTITY.fullmatch(text.strip())
    if not match:
        raise ValueError(f"'{text}' is not a quantity, such as 2, 0.5, 500m or 1.5Gi")
    number = Decimal(match[1])
    suffix = match[2]
    allow_fraction = round_up or resource == "vcore"
    if not allow_fraction and not suffix and number != int(number):
        raise ValueError(f"'{text}' is not a whole amount of {resource}: is a unit missing?")
    return _amount(resource, text, number, suffix, allow_thousandths=allow_fraction)


def _amount(resource: str, text: str, number: Decimal, suffix: str, *, allow_thousandths: bool) -> int:
    """The amount in the scheduler's unit, rounded up. `text` is only for messages.

    For vcore the unit is a thousandth of a core. Any other resource is counted as it is, such as memory in bytes.
    """
    if suffix == "m":
        if not allow_thousandths:
            raise ValueError(f"'{text}' ends in m, which means thousandths and is only for vcore")
        number /= 1000
    elif suffix in _MULTIPLES:
        number *= _MULTIPLES[suffix]
    else:
        raise ValueError(f"'{text}' has the unknown unit '{suffix}': use k, M, G, T, P, E or Ki, Mi, Gi, Ti, Pi, Ei")
    if resource == "vcore":
        number *= 1000
    amount = math.ceil(number)
    if amount > INT64_MAX:
        raise ValueError(f"'{text}' does not fit in 64 bits")
    return amount


def nanoseconds(text: str) -> int:
    """Parse a duration exactly as Go, and therefore YuniKorn, does. But a negative duration is refused."""
    result = _duration(text)
    if "d" in text:
        raise ValueError(f"'{text}' has days, which YuniKorn does not know; write hours, such as 48h")
    return result


@lru_cache(_CACHE_SIZE)
def milliseconds(text: str) -> int:
    """A duration in a scenario or an option. It is as in Go, but may have days too: 1d12h."""
    whole, rest = divmod(_duration(text.strip()), _MILLISECOND)
    if rest:
        raise ValueError(f"'{text}' is not a whole number of milliseconds")
    return whole


def _duration(text: str) -> int:
    """In nanoseconds."""
    if not _DURATION.fullmatch(text):
        raise ValueError(f"'{text}' is not a duration, such as 350ms, 90s or 1h30m")
    result = 0
    for number, unit in _DURATION_PART.findall(text):
        result += int(Decimal(number) * _UNITS[unit])
    if result > INT64_MAX:
        raise ValueError(f"'{text}' is longer than the limit of 292 years")
    return result


@lru_cache(_CACHE_SIZE)
def quantity_text(resource: str, amount: int) -> str:
    """A short and exact text for an amount. `config_quantity` and `kubernetes_quantity` can both parse it."""
    if resource == "vcore":
        return f"{amount}m" if amount % 1000 else str(amount // 1000)
    if abs(amount) < _SMALLEST_WITH_SUFFIX:
        return str(amount)
    forms = [f"{amount // size}{suffix}" for suffix, size in _MULTIPLES.items() if amount % size == 0]
    return min(forms, key=len)


def excess_text(amounts: Mapping[str, int] | None, limit: Mapping[str, int] | None) -> str:
    """The amounts that are over a limit, such as "vcore 8 > 4". It is empty if there are none."""
    if not amounts or not limit:
        return ""
    parts = []
    for name, amount in amounts.items():
        if name in limit and amount > limit[name]:
            parts.append(f"{name} {quantity_text(name, amount)} > {quantity_text(name, limit[name])}")
    return ", ".join(parts)


@lru_cache(_CACHE_SIZE)
def duration_text(ms: int) -> str:
    """The exact text of a duration. It has no days, so that YuniKorn can read it too."""
    if ms < 0:
        return f"-{duration_text(-ms)}"
    text = ""
    for unit, size in (("h", HOUR), ("m", MINUTE), ("s", SECOND), ("ms", 1)):
        count, ms = divmod(ms, size)
        if count:
            text += f"{count}{unit}"
    return text or "0s"
