"""The values to try for each setting, and all their combinations."""

import itertools
import math
import re
from collections.abc import Iterable, Iterator, Mapping
from decimal import Decimal

from yksched.errors import InputError, Problem
from yksched.rules.releases import RELEASES

MAX_RUNS = 100_000
_NUMBER = r"[0-9]{1,15}(?:\.[0-9]{1,6})?"
# A range is FIRST..LAST or FIRST..LAST:STEP, such as 6..12 or 1Gi..4Gi:0.5.
# The three numbers have the same unit. The first and the step may leave it out.
_RANGE = re.compile(
    rf"(?P<first>{_NUMBER})(?P<first_unit>[a-zA-Z]*)\.\.(?P<last>{_NUMBER})(?P<unit>[a-zA-Z]*)"
    rf"(?::(?P<step>{_NUMBER})(?P=unit)?)?"
)

Point = tuple[int, ...]  # One combination: for each setting, the index of its value.


class Grid:
    """Every combination of the values. The last setting varies fastest."""

    def __init__(self, values: Mapping[str, str | Iterable[object]]) -> None:
        """Each setting has a list of values, or a text such as "6..12" or "fair,binpacking"."""
        self.values = {path: _values_of(path, given) for path, given in values.items()}
        self.size = math.prod(len(each) for each in self.values.values())

    def points(self) -> Iterator[Point]:
        return itertools.product(*(range(len(each)) for each in self.values.values()))

    def has(self, overrides: Mapping[str, str]) -> bool:
        return all(overrides.get(path) in texts for path, texts in self.values.items())

    def overrides_at(self, point: Point) -> dict[str, str]:
        return {path: self.values[path][place] for path, place in zip(self.values, point, strict=True)}


def _values_of(path: str, given: str | Iterable[object]) -> list[str]:
    """The values as texts, without repeats."""
    values: dict[str, None] = {}
    try:
        for part in _parts_of(given):
            values |= dict.fromkeys(_expanded(path, part.strip()))
            _check_count(len(values))
        if not values:
            raise ValueError("has no values")
    except ValueError as error:
        raise InputError(Problem(f"--set {path}", str(error))) from None
    return list(values)


def _parts_of(given: object) -> list[str]:
    if isinstance(given, str) or not isinstance(given, Iterable):
        return str(given).split(",")
    return [str(value) for value in itertools.islice(given, MAX_RUNS + 1)]  # It may be endless.


def _expanded(path: str, text: str) -> list[str]:
    if ".." not in text:
        return [text]
    if path == "yunikorn":
        return _releases_in(text)
    match = _RANGE.fullmatch(text)
    if match is None or match["first_unit"] not in ("", match["unit"]):
        raise ValueError(f"'{text}' is not a range, such as 6..12, 100..400:50 or 1Gi..4Gi")
    first, last, step = Decimal(match["first"]), Decimal(match["last"]), Decimal(match["step"] or 1)
    if last < first or step == 0:
        raise ValueError(f"the range '{text}' must go upwards, by a step above 0")
    if match["step"] is None and (last - first) % step:
        raise ValueError(f"the range '{text}' needs a step, such as {text}:0.25")
    count = int((last - first) / step) + 1
    _check_count(count)
    return [f"{(first + place * step).normalize():f}{match['unit']}" for place in range(count)]


def _releases_in(text: str) -> list[str]:
    names = list(RELEASES)
    first, _, last = text.partition("..")
    if first not in names or last not in names:
        raise ValueError(f"'{text}' is not a range of the releases {', '.join(names)}")
    return names[names.index(first) : names.index(last) + 1]


def _check_count(count: int) -> None:
    if count > MAX_RUNS:
        raise ValueError(f"has more values than the limit of {MAX_RUNS:,}")
