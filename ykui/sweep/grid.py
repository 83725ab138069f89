"""Reads the values that `ykui sweep --set` gives for each setting. The grid is all their combinations."""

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

Point = tuple[int, ...]  # For each setting, the index of one value in its list.


class Grid:
    """Every combination of the values. The last setting varies fastest."""

    def __init__(self, values: Mapping[str, str | Iterable[object]]) -> None:
        """Each setting has a list of values, or a text such as "6..12" or "fair,binpacking"."""
        self.values = {path: _values_of(path, given) for path, given in values.items()}
        self.size = math.prod(len(each) for each in self.values.values())

    def points(self) -> Iterator[Point]:
        return itertools.product(*(range(len(each)) for each in self.values.values()))

    def overrides_at(self, point: Point) -> dict[str, str]:
        """The value of each setting at this point, by the setting's path, such as {"nodes.gpu.count": "8"}."""
        return {path: self.values[path][place] for path, place in zip(self.values, point, strict=True)}


def _values_of(path: str, given: str | Iterable[object]) -> list[str]:
    """The values for one setting, as texts and without repeats. Raises InputError."""
    parts = str(given).split(",")
    if isinstance(given, Iterable) and not isinstance(given, str):
        # The iterable may be endless. One value more than the limit is enough to refuse it.
        parts = [str(value) for value in itertools.islice(given, MAX_RUNS + 1)]
    values: dict[str, None] = {}  # It is used as a set that keeps its order.
    try:
        for part in parts:
            values |= dict.fromkeys(_expanded(path, part.strip()))
            _check_count(len(values))
        if not values:
            raise ValueError("has no values")
    except ValueError as error:
        raise InputError(Problem(f"--set {path}", str(error))) from None
    return list(values)


def _expanded(path: str, text: str) -> list[str]:
    """The values of a range such as 6..12, or the text alone if it is no range. Raises ValueError."""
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
    """The releases of YuniKorn in a range such as 1.7..1.9, with both ends. Raises ValueError."""
    names = list(RELEASES)
    first, _, last = text.partition("..")
    if first not in names or last not in names:
        raise ValueError(f"'{text}' is not a range of the releases {', '.join(names)}")
    return names[names.index(first) : names.index(last) + 1]


def _check_count(count: int) -> None:
    if count > MAX_RUNS:
        raise ValueError(f"has more values than the limit of {MAX_RUNS:,}")
