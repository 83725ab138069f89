"""The figures of each poll, which the screen shows as sparklines and in place of the table of cycles."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from attrs import frozen

from ykui.wording.text import machine_time, three_digits

if TYPE_CHECKING:
    from ykui.observed.metrics import Counters, Rates

NOT_EXPORTED = "not exported"


@frozen
class Reading:
    now: int
    counters: Counters
    rates: Rates
    pending: int
    if_missing: str = NOT_EXPORTED  # Shown for a figure that it does not have.


@frozen
class Figure:
    title: str
    short_title: str
    value: Callable[[Reading], float | None]
    counter: Callable[[Reading], float | None]  # The metric that the value comes from.
    format: Callable[[float], str] = three_digits
    title_without_idle_cycles: str = ""  # For YuniKorn 1.6, which counts only the cycles that have a result.

    def titles(self, reading: Reading) -> tuple[str, str]:
        if self.title_without_idle_cycles and reading.counters.only_cycles_with_a_result:
            return self.title_without_idle_cycles, self.title_without_idle_cycles
        return self.title, self.short_title

    def is_exported(self, reading: Reading) -> bool:
        return self.counter(reading) is not None

    def text(self, reading: Reading) -> str:
        if not self.is_exported(reading):
            return reading.if_missing
        value = self.value(reading)
        return "-" if value is None else self.format(value)  # A rate needs two polls.


def _gauge(title: str, short_title: str, value: Callable[[Reading], float | None]) -> Figure:
    return Figure(title, short_title, value, counter=value)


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
    _gauge("pending pods", "pending", lambda reading: reading.pending),
)
# A stock YuniKorn does not export these.
TRIED_FIGURES = (
    _gauge("apps tried", "apps", lambda reading: reading.counters.apps_tried),
    _gauge("nodes tried", "nodes", lambda reading: reading.counters.nodes_tried),
)
