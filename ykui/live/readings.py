"""The figures of each poll, which the screen shows as sparklines and in place of the table of cycles."""

from collections.abc import Callable

from attrs import frozen

from ykui.observed.metrics import Counters, Rates, Step, Tried
from ykui.wording.text import machine_time, three_digits

NOT_EXPORTED = "not exported"


@frozen
class LastTried:
    at: int  # The latest poll that had the counts.
    counts: Tried


@frozen
class Reading:
    now: int
    counters: Counters
    rates: Rates
    pending: int
    if_missing: str = NOT_EXPORTED  # Shown for a figure that it does not have.
    last_tried: LastTried | None = None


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
    Figure("pending pods", "pending", value=lambda reading: reading.pending, counter=lambda reading: reading.pending),
)


def _step_figure(title: str, short_title: str, step: Step, *, as_share: bool) -> Figure:
    def counter(reading: Reading) -> float | None:
        return reading.counters.step_seconds.get(step)

    if as_share:
        return Figure(title, short_title, lambda reading: reading.rates.step_shares.get(step), counter, "{:.0%}".format)
    return Figure(title, short_title, lambda reading: reading.rates.step_load.get(step), counter, _time_per_second)


def _time_per_second(seconds: float) -> str:
    return f"{machine_time(seconds * 1e9)}/s" if seconds else "0"


def step_figures(reading: Reading) -> list[Figure]:
    """Where the cycles' time goes. YuniKorn 1.6 does not time all cycles, so it gets times in place of shares."""
    as_share = not reading.counters.only_cycles_with_a_result
    return [
        _step_figure("sorting", "sort", Step.SORTING, as_share=as_share),
        _step_figure("node walks", "walk", Step.NODE_WALKS, as_share=as_share),
        _step_figure("preemption", "preempt", Step.PREEMPTION, as_share=as_share),
    ]


def _tried_figure(title: str, short_title: str, count: Callable[[Tried], float | None]) -> Figure:
    return Figure(
        title,
        short_title,
        value=lambda reading: count(reading.counters.tried) if reading.counters.tried else None,
        counter=lambda reading: 0,  # A reading that lacks it says nothing about the next.
        format="{:.0f}".format,
    )


TRIED_FIGURES = (
    _tried_figure("apps up to winner", "apps", lambda tried: tried.apps),
    _tried_figure("winner's nodes", "nodes", lambda tried: tried.nodes),
)
