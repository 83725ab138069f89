"""The figures of each poll: as sparklines, and as the table that stands in for cycles."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from ykui.live.metrics import Counters, Rates
from ykui.live.wording import NOT_EXPORTED, wall_clock
from ykui.session.frames import Card, Heading
from ykui.session.tables.paging import Column, Table
from ykui.text import machine_time, three_digits


class Reading(NamedTuple):
    now: int
    counters: Counters
    rates: Rates
    pending: int


class _Figure(NamedTuple):
    """It is exported if its `counter` is."""

    title: str
    short_title: str
    value: Callable[[Reading], float | None]
    counter: Callable[[Reading], float | None]
    text: Callable[[float], str]

    def shown(self, reading: Reading) -> str:
        value = self.value(reading)
        return NOT_EXPORTED if self.counter(reading) is None else "-" if value is None else self.text(value)


_USUAL = (
    _Figure("YuniKorn cycles/s", "cycles/s", lambda r: r.rates.cycles, lambda r: r.counters.cycles, three_digits),
    _Figure("YuniKorn cycle time", "cycle time", lambda r: r.rates.cycle_ns, lambda r: r.counters.cycles, machine_time),
    _Figure("allocations/s", "allocs/s", lambda r: r.rates.allocations, lambda r: r.counters.allocations, three_digits),
    _Figure("pending pods", "pending", lambda r: r.pending, lambda r: r.pending, three_digits),
)
_TRIED = (
    _Figure("apps tried", "apps", lambda r: r.counters.apps_tried, lambda r: r.counters.apps_tried, three_digits),
    _Figure("nodes tried", "nodes", lambda r: r.counters.nodes_tried, lambda r: r.counters.nodes_tried, three_digits),
)


def cards(readings: Sequence[Reading]) -> tuple[Card, ...]:
    def card(figure: _Figure) -> Card:
        series = tuple(value for reading in readings if (value := figure.value(reading)) is not None)
        return Card(figure.title, figure.shown(readings[-1]), "", series, figure.short_title)

    if any(figure.counter(readings[-1]) is not None for figure in _TRIED):
        return tuple(map(card, _USUAL + _TRIED))
    return *map(card, _USUAL), Card("apps, nodes tried", NOT_EXPORTED, short_title="tried")


def _column(figure: _Figure, spare: int) -> Column[Reading]:
    title = figure.title if spare else figure.short_title
    return Column(Heading(title, True, spare), figure.shown, lambda reading: figure.value(reading) or 0)


READINGS = Table[Reading](
    "cycles",
    (
        Column(Heading("polled at"), lambda reading: wall_clock(reading.now), lambda reading: reading.now),
        *(_column(figure, 0) for figure in _USUAL),
        *(_column(figure, 1) for figure in _TRIED),
    ),
    subject=lambda reading: None,
    words=lambda reading: wall_clock(reading.now),
    empty="No poll yet.",
)
