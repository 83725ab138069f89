"""The figures of each poll. The screen shows them as sparklines, and in place of the table of cycles."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from attrs import frozen

from ykui.live.wording import NOT_EXPORTED
from ykui.text import machine_time, three_digits

if TYPE_CHECKING:  # The screen imports this module at every start, and only a real cluster needs these.
    from ykui.live.metrics import Counters, Rates


@frozen
class Reading:
    """The metrics of one poll. `now` is in milliseconds on the scheduler's clock. `pending` counts the waiting pods.

    `counters` has the values that YuniKorn reported. `rates` is worked out from how they changed between two polls.
    """

    now: int
    counters: Counters
    rates: Rates
    pending: int
    if_missing: str = NOT_EXPORTED  # The text that is shown for a figure that this reading does not have.


@frozen
class Figure:
    """One number that the screen shows for a reading, such as cycles per second.

    `value` gives the number. `counter` gives the metric that it comes from, or None if YuniKorn does not export that.
    `format` turns the number into text.
    """

    title: str
    short_title: str
    value: Callable[[Reading], float | None]
    counter: Callable[[Reading], float | None]
    format: Callable[[float], str] = three_digits
    # YuniKorn 1.6 counts only the cycles that have a result. If that changes the figure's meaning, this is its title.
    title_without_idle_cycles: str = ""

    def titles(self, reading: Reading) -> tuple[str, str]:
        """The title and the short title."""
        if self.title_without_idle_cycles and reading.counters.only_cycles_with_a_result:
            return self.title_without_idle_cycles, self.title_without_idle_cycles
        return self.title, self.short_title

    def is_exported(self, reading: Reading) -> bool:
        return self.counter(reading) is not None

    def text(self, reading: Reading) -> str:
        if not self.is_exported(reading):
            return reading.if_missing
        value = self.value(reading)
        if value is None:  # A rate needs two polls.
            return "-"
        return self.format(value)


USUAL_FIGURES = (
    Figure(
        "YuniKorn cycles/s",
        "cycles/s",
        value=lambda reading: reading.rates.cycles,
        counter=lambda reading: reading.counters.cycles,
        title_without_idle_cycles="results/s",
    ),
    Figure(
        "YuniKorn cycle time",
        "cycle time",
        value=lambda reading: reading.rates.cycle_ns,
        counter=lambda reading: reading.counters.cycles,
        format=machine_time,
        title_without_idle_cycles="time/result",
    ),
    Figure(
        "allocations/s",
        "allocs/s",
        value=lambda reading: reading.rates.allocations,
        counter=lambda reading: reading.counters.allocations,
    ),
    Figure(
        "pending pods",
        "pending",
        value=lambda reading: reading.pending,
        counter=lambda reading: reading.pending,
    ),
)
# Not every YuniKorn exports these.
TRIED_FIGURES = (
    Figure(
        "apps tried",
        "apps",
        value=lambda reading: reading.counters.apps_tried,
        counter=lambda reading: reading.counters.apps_tried,
    ),
    Figure(
        "nodes tried",
        "nodes",
        value=lambda reading: reading.counters.nodes_tried,
        counter=lambda reading: reading.counters.nodes_tried,
    ),
)
