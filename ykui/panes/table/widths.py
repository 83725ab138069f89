"""Shares a table's width among its columns. `TablePane` calls `share_width` each time that it draws.

First, columns are left out until the rest fit: the one with the highest `drop_rank` first, and never one with 0.
Then the rest are made as wide as the room allows.
A heading's `holds` says which kind of column it is: names, prose (free text), bars or numbers.
"""

from collections.abc import Sequence
from functools import lru_cache

from attrs import evolve, frozen

from ykui.panes.table.model import Heading, Holds

GAP = 2  # Between two columns.
_NARROWEST = 6
_WIDEST_BAR = 24


@frozen
class _Limits:
    """The most that each kind of column may take. A number is never shortened."""

    name: int
    prose: int
    bar: int


# Columns are shortened this far before one of them is left out.
_COMFORTABLE = _Limits(name=26, prose=24, bar=8)
# A column with a `drop_rank` of 1 is left out only if the table does not fit under these limits.
_TIGHT = _Limits(name=26, prose=10, bar=_NARROWEST)


@lru_cache(maxsize=32)
def share_width(headings: tuple[Heading, ...], wanted: tuple[int, ...], room: int) -> dict[int, int]:
    """The width of each column that is shown, by its index. A column that wants no width is left out."""
    layout = _Layout(headings, wanted, room)
    layout.drop_columns_until_they_fit()
    return layout.widths(layout.widest_limits())


class _Layout:
    """`wanted` has the width that each column needs in full, and `room` is the width of the whole table."""

    def __init__(self, headings: Sequence[Heading], wanted: Sequence[int], room: int) -> None:
        self._headings = headings
        self._wanted = wanted
        self._room = room
        self._shown = [index for index, width in enumerate(wanted) if width]

    def drop_columns_until_they_fit(self) -> None:
        for index in sorted(self._shown, key=lambda index: -self._headings[index].drop_rank):
            rank = self._headings[index].drop_rank
            limits = _TIGHT if rank == 1 else _COMFORTABLE
            if rank and not self._fits(limits):
                self._shown.remove(index)

    def widest_limits(self) -> _Limits:
        """Give spare room to names first, then to prose, and then to bars."""
        longest = min(self._room, max(self._wanted, default=0))
        limits = _Limits(_NARROWEST, _NARROWEST, _NARROWEST)
        sizes = range(_NARROWEST, longest + 1)
        limits = self._last_that_fits(limits, [_Limits(size, min(size, _TIGHT.prose), _NARROWEST) for size in sizes])
        limits = self._last_that_fits(limits, [evolve(limits, prose=size) for size in sizes])
        return self._last_that_fits(limits, [evolve(limits, bar=size) for size in range(_NARROWEST, _WIDEST_BAR + 1)])

    def widths(self, limits: _Limits) -> dict[int, int]:
        return {index: self._width(index, limits) for index in self._shown}

    def _last_that_fits(self, otherwise: _Limits, growing: list[_Limits]) -> _Limits:
        """The widest of the `growing` limits under which the table fits. If there is none, `otherwise`."""
        return next(filter(self._fits, reversed(growing)), otherwise)

    def _fits(self, limits: _Limits) -> bool:
        gaps = GAP * (len(self._shown) - 1)
        return sum(self.widths(limits).values()) + gaps <= self._room

    def _width(self, index: int, limits: _Limits) -> int:
        wanted = self._wanted[index]
        match self._headings[index].holds:
            case Holds.NAME:
                return min(wanted, limits.name)
            case Holds.PROSE:
                return min(wanted, limits.prose)
            case Holds.BAR:
                return limits.bar
            case Holds.NUMBER:
                return wanted
