"""Reads the data of the cards, which are the boxes under the header. This runs in the worker thread.

The data comes from the cycle log of a run, or from the polls of a cluster.
The cycle log has a row for each cycle, or for a stretch of like idle cycles. Its columns are the fields of `CycleRow`.
"""

import math
from collections.abc import Sequence

from attrs import frozen

from yksched.decisions import Op
from yksched.engine import OUTCOME_INDEX
from yksched.units import MINUTE, SECOND
from ykui.live.feed.picture import ClusterScene, Picture
from ykui.live.feed.readings import TRIED_FIGURES, USUAL_FIGURES, Figure, Reading
from ykui.live.wording import NOT_EXPORTED
from ykui.panes.base.request import PaneRequest
from ykui.playback.run_scene import RunScene
from ykui.text import compact, machine_time, three_digits

_NO_VALUE = "-"
_NS_PER_SECOND = 1e9


@frozen
class Card:
    """A sparkline with its figures. `value` is the latest one, and `aside` is a second, smaller one."""

    title: str
    value: str
    aside: str = ""
    series: tuple[float, ...] = ()  # One value for each bar.
    short_title: str = ""  # For a narrow box.


@frozen
class CardsRequest(PaneRequest[tuple[Card, ...]]):
    bars: int  # How many fit in one sparkline.

    def from_run(self, scene: RunScene) -> tuple[Card, ...]:
        cycles = _RecentCycles(scene, self.bars)
        simulation = scene.simulation
        pods = Card(
            "allocations",
            value=f"{compact(simulation.workload.running)} run",
            aside=f"{compact(simulation.pending)} wait",
            series=cycles.means(cycles.column("running")),
            short_title="pods",
        )
        return (
            _tried_card("apps tried", cycles, "apps_tried"),
            _tried_card("nodes tried", cycles, "nodes_tried"),
            _cycle_time_card(cycles),
            _throughput_card(cycles, simulation.now),
            pods,
        )

    def from_cluster(self, scene: ClusterScene, picture: Picture) -> tuple[Card, ...]:
        return cards_of_readings(picture.readings[-self.bars :])


class _RecentCycles:
    """The latest rows of the cycle log, grouped into the bars of a sparkline."""

    def __init__(self, scene: RunScene, bar_count: int) -> None:
        self._log = scene.history.log
        self._stop = self._log.rows_until(scene.simulation.cycle)
        rows_per_bar = max(1, min(scene.pace.rows_per_bar, self._stop // bar_count))
        # Bars are counted from the start of the run, so that each keeps its rows as the sparkline moves on.
        first_bar = max(0, math.ceil(self._stop / rows_per_bar) - bar_count)
        self._start = first_bar * rows_per_bar
        firsts = range(0, self._stop - self._start, rows_per_bar)
        self.bars = [slice(first, first + rows_per_bar) for first in firsts]  # For each bar, its part of a `column`.

    def column(self, name: str) -> Sequence[int]:
        """One field of the rows that the sparkline covers."""
        return self._log.column(name, self._start, self._stop)

    def means(self, values: Sequence[int]) -> tuple[float, ...]:
        """The mean of each bar."""
        return tuple(sum(values[bar]) / len(values[bar]) for bar in self.bars)


def _tried_card(title: str, cycles: _RecentCycles, column: str) -> Card:
    counts = cycles.column(column)
    if not counts:
        return Card(title, _NO_VALUE)
    return Card(title, f"{counts[-1]:,}", f"max {compact(max(counts))}", cycles.means(counts))


def _cycle_time_card(cycles: _RecentCycles) -> Card:
    """How long ykui itself takes for a cycle, on this machine."""
    times = [ns // runs for ns, runs in zip(cycles.column("total_ns"), cycles.column("runs"), strict=True)]
    value, aside = _NO_VALUE, ""
    if times:
        value = machine_time(times[-1])
        aside = f"p99 {machine_time(sorted(times)[len(times) * 99 // 100])}"
    return Card("ykui cycle time", value, aside, cycles.means(times), short_title="ykui cycle")


def _throughput_card(cycles: _RecentCycles, now: int) -> Card:
    """The pods that the cluster starts in a simulated minute. The aside is ykui's own speed, on this machine."""
    outcomes = cycles.column("outcome_index")
    if not outcomes:
        return Card("throughput", _NO_VALUE)
    times = cycles.column("t")

    def started(rows: slice) -> int:
        return outcomes[rows].count(OUTCOME_INDEX[Op.ALLOCATE])

    def per_minute(rows: slice) -> float:
        end = times[rows.stop] if rows.stop < len(times) else now
        # Many pods can start at one instant. They count as spread over a second, or the rate would be infinite.
        return started(rows) * MINUTE / max(SECOND, end - times[rows.start])

    everything = slice(0, len(outcomes))
    own_speed = started(everything) * _NS_PER_SECOND / max(1, sum(cycles.column("total_ns")))
    return Card(
        "throughput",
        value=f"{three_digits(per_minute(everything))} pods/min",
        aside=f"ykui {_thousands(own_speed)}/s",
        series=tuple(per_minute(bar) for bar in cycles.bars),
    )


def _thousands(number: float) -> str:
    if number < 1000:
        return f"{number:.0f}"
    return f"{number / 1000:.0f}k"


def cards_of_readings(readings: Sequence[Reading]) -> tuple[Card, ...]:
    """The cards of a real cluster, with one bar for each poll."""
    cards = [_figure_card(figure, readings) for figure in USUAL_FIGURES]
    if any(figure.is_exported(readings[-1]) for figure in TRIED_FIGURES):
        cards += [_figure_card(figure, readings) for figure in TRIED_FIGURES]
    else:
        cards.append(Card("apps, nodes tried", NOT_EXPORTED, short_title="tried"))
    return tuple(cards)


def _figure_card(figure: Figure, readings: Sequence[Reading]) -> Card:
    values = [figure.value(reading) for reading in readings]
    series = tuple(value for value in values if value is not None)
    title, short_title = figure.titles(readings[-1])
    return Card(title, figure.text(readings[-1]), series=series, short_title=short_title)
