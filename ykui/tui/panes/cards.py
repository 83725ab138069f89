"""The row of cards under the header. Most have a figure, and a sparkline of its recent values."""

import math
from collections.abc import Sequence
from itertools import zip_longest
from typing import NamedTuple

from attrs import evolve, frozen
from textual.content import Content

from yksched.decisions import Op
from yksched.engine.cycle_log import OUTCOME_INDEX, CycleLog
from yksched.units import MINUTE, SECOND
from ykui.live.readings import TRIED_FIGURES, USUAL_FIGURES, Figure, LastTried, Reading, step_figures
from ykui.live.view import ClusterFeedState, ClusterView
from ykui.observed.times import wall_clock
from ykui.playback.run import RunState
from ykui.tui.widgets.canvas import Canvas
from ykui.tui.widgets.charts import sparkline
from ykui.tui.widgets.lines import Line, cut, spread, styled
from ykui.tui.widgets.pane import Pane
from ykui.tui.widgets.request import PaneRequest
from ykui.tui.widgets.theme import Tone
from ykui.wording.text import compact, machine_time, three_digits

_NO_VALUE = "-"
_NS_PER_SECOND = 1e9
_TONES = (Tone.INFO, Tone.SPECIAL, Tone.WARN, Tone.COOL, Tone.GOOD, Tone.BAD)  # One for each card that there can be.
_USUAL_COUNT = 5  # A real cluster that exports the tried counts has one card more.
_AROUND_BORDER_TITLE = 6  # The columns that Textual's border needs beside a title.


class CardRow(NamedTuple):
    name: str
    short_name: str
    value: str
    weight: float = 0  # If not all rows fit, the heaviest are shown.


@frozen
class Card:
    title: str
    value: str
    aside: str = ""  # A second, smaller figure.
    series: tuple[float, ...] = ()
    short_title: str = ""  # For a narrow box.
    rows: tuple[CardRow, ...] = ()  # Several figures, in place of the value and the sparkline.
    footnotes: tuple[str, ...] = ()  # Under the rows, if there is room.
    is_old: bool = False


@frozen
class _Summary:
    mean: float
    largest: int
    last: int


@frozen
class _Bar:
    """The rows of the cycle log that one bar of the sparklines stands for."""

    first_at: int
    apps_tried: _Summary
    nodes_tried: _Summary
    running: _Summary
    cycle_time: _Summary  # ykui's own, in nanoseconds.
    cycle_times: list[int]  # The shortest first.
    total_ns: int
    started: int


class RecentBars:
    """At full speed one bar covers a thousand rows, so each is summed up once and kept for the next frames."""

    def __init__(self, log: CycleLog) -> None:
        self._log = log
        self._cached: dict[range, _Bar] = {}

    def until(self, cycle: int, bar_count: int, most_rows_per_bar: int) -> list[_Bar]:
        """The latest bars, the oldest first. The last ends with this cycle's row."""
        stop = self._log.rows_until(cycle)
        rows_per_bar = max(1, min(most_rows_per_bar, stop // bar_count))
        # Bars are counted from the start of the run, so that each keeps its rows as the sparkline moves on.
        first_bar = max(0, math.ceil(stop / rows_per_bar) - bar_count)
        bars = {}
        for first in range(first_bar * rows_per_bar, stop, rows_per_bar):
            rows = range(first, min(first + rows_per_bar, stop))
            bars[rows] = self._cached.get(rows) or self._sum_up(rows)
        # The log's last row still changes when further idle cycles join it.
        self._cached = {rows: bar for rows, bar in bars.items() if rows.stop < len(self._log)}
        return list(bars.values())

    def _sum_up(self, rows: range) -> _Bar:
        def values(name: str) -> list[int]:
            return self._log.column(name, rows.start, rows.stop).tolist()

        times = mean_cycle_times(self._log, rows)
        return _Bar(
            first_at=self._log[rows.start].t,
            apps_tried=_summary_of(values("apps_tried")),
            nodes_tried=_summary_of(values("nodes_tried")),
            running=_summary_of(values("running")),
            cycle_time=_summary_of(times),
            cycle_times=sorted(times),
            total_ns=sum(values("total_ns")),
            started=values("outcome_index").count(OUTCOME_INDEX[Op.ALLOCATE]),
        )


def mean_cycle_times(log: CycleLog, rows: range) -> list[int]:
    """For each row, the nanoseconds that ykui took for one of the cycles that it did not skip."""
    totals, runs = (log.column(name, rows.start, rows.stop) for name in ("total_ns", "runs"))
    return [total // count for total, count in zip(totals, runs, strict=True)]


def _summary_of(values: list[int]) -> _Summary:
    return _Summary(mean=sum(values) / len(values), largest=max(values), last=values[-1])


@frozen
class CardsRequest(PaneRequest[tuple[Card, ...]]):
    bars: int  # The number of bars that fit in one sparkline.

    def from_run(self, state: RunState) -> tuple[Card, ...]:
        simulation = state.simulation
        recent = state.cache.get(RecentBars, lambda: RecentBars(state.time_machine.log))
        bars = recent.until(simulation.cycle, self.bars, state.pace.rows_per_bar)
        pods = Card(
            "allocations",
            value=f"{compact(simulation.workload.running)} run",
            aside=f"{compact(simulation.pending)} wait",
            series=tuple(bar.running.mean for bar in bars),
            short_title="pods",
        )
        return (
            _tried_card("apps tried", [bar.apps_tried for bar in bars]),
            _tried_card("nodes tried", [bar.nodes_tried for bar in bars]),
            _cycle_time_card(bars),
            _throughput_card(bars, simulation.now),
            pods,
        )

    def from_cluster(self, state: ClusterFeedState, view: ClusterView) -> tuple[Card, ...]:
        return _cards_of_readings(view.readings[-self.bars :])


def _tried_card(title: str, counts: list[_Summary]) -> Card:
    if not counts:
        return Card(title, _NO_VALUE)
    most = max(each.largest for each in counts)
    return Card(title, f"{counts[-1].last:,}", f"max {compact(most)}", tuple(each.mean for each in counts))


def _cycle_time_card(bars: list[_Bar]) -> Card:
    value = machine_time(bars[-1].cycle_time.last) if bars else _NO_VALUE
    aside = f"p99 {machine_time(_p99_of_cycle_times(bars))}" if bars else ""
    return Card("ykui cycle time", value, aside, tuple(bar.cycle_time.mean for bar in bars), short_title="ykui cycle")


def _p99_of_cycle_times(bars: list[_Bar]) -> int:
    row_count = sum(len(bar.cycle_times) for bar in bars)
    rank = row_count - row_count * 99 // 100  # Counted from the longest, so only each list's end is needed.
    return sorted(time for bar in bars for time in bar.cycle_times[-rank:])[-rank]


def _throughput_card(bars: list[_Bar], now: int) -> Card:
    """The pods that the cluster starts in a simulated minute. The aside is ykui's own speed, on this machine."""
    if not bars:
        return Card("throughput", _NO_VALUE)
    started = sum(bar.started for bar in bars)
    own_speed = started * _NS_PER_SECOND / max(1, sum(bar.total_ns for bar in bars))
    ends = [bar.first_at for bar in bars[1:]] + [now]
    return Card(
        "throughput",
        value=f"{three_digits(_per_minute(started, now - bars[0].first_at))} pods/min",
        aside=f"ykui {_thousands(own_speed)}/s",
        series=tuple(_per_minute(bar.started, end - bar.first_at) for bar, end in zip(bars, ends, strict=True)),
    )


def _per_minute(pods: int, ms: int) -> float:
    """`ms` counts as at least a second, since many pods can start at one instant."""
    return pods * MINUTE / max(SECOND, ms)


def _thousands(number: float) -> str:
    return f"{number:.0f}" if number < 1000 else f"{number / 1000:.0f}k"


def _cards_of_readings(readings: Sequence[Reading]) -> tuple[Card, ...]:
    latest = readings[-1]
    cards = [*(_figure_card(figure, readings) for figure in USUAL_FIGURES), _steps_card(latest)]
    if latest.last_tried:
        cards.append(_winner_card(latest.last_tried, latest))
    return tuple(cards)


def _steps_card(reading: Reading) -> Card:
    rows = tuple(
        CardRow(figure.title, figure.short_title, figure.text(reading), figure.value(reading) or 0)
        for figure in step_figures(reading)
        if figure.is_exported(reading)
    )
    return Card("time spent on", reading.if_missing, short_title="spent", rows=rows)


def _winner_card(tried: LastTried, latest: Reading) -> Card:
    """Most polls lack the counts, so the last ones stay, dimmed."""
    then = evolve(latest, counters=evolve(latest.counters, tried=tried.counts))
    return Card(
        "winner tried",
        _NO_VALUE,
        short_title="winner",
        rows=tuple(CardRow(figure.title, figure.short_title, figure.text(then)) for figure in TRIED_FIGURES),
        footnotes=("for the result", f"at {wall_clock(tried.at)}"),
        is_old=latest.counters.tried is None,
    )


def _figure_card(figure: Figure, readings: Sequence[Reading]) -> Card:
    values = [figure.value(reading) for reading in readings]
    series = tuple(value for value in values if value is not None)
    title, short_title = figure.titles(readings[-1])
    return Card(title, figure.text(readings[-1]), series=series, short_title=short_title)


class CardBox(Canvas):
    def __init__(self, tone: Tone) -> None:
        super().__init__()
        self._tone = tone
        self._card: Card | None = None

    def show(self, card: Card | None) -> None:
        if card != self._card:
            self._card = card
            self.redraw()

    def draw(self, width: int, height: int) -> list[Line]:
        """If the aside does not fit beside the value, it is put on the border."""
        card = self._card
        if card is None:
            return []
        if card.rows:
            self._label_border(card, subtitle="")
            return self._draw_rows(card, width, height)
        value = styled(cut(card.value, width), self._tone if card.series else Tone.DIM, bold=bool(card.series))
        aside_fits = len(card.value) + len(card.aside) < width
        self._label_border(card, subtitle="" if aside_fits else card.aside)
        lines = [spread([value], [styled(card.aside, Tone.DIM)], width)]
        lines += [[styled(row, self._tone)] for row in sparkline(card.series, width, height - 1)]
        return lines

    def _draw_rows(self, card: Card, width: int, height: int) -> list[Line]:
        heaviest = sorted(card.rows, key=lambda row: -row.weight)[:height]
        rows = [row for row in card.rows if row in heaviest]
        names_fit = all(len(row.name) + len(row.value) < width for row in rows)
        lines = []
        for row in rows:
            name = cut(row.name if names_fit else row.short_name, width - len(row.value) - 1)
            value = styled(row.value, Tone.DIM if card.is_old else self._tone, bold=not card.is_old)
            lines.append(spread([styled(name, Tone.DIM)], [value], width))
        return [*lines, *([styled(cut(note, width), Tone.DIM)] for note in card.footnotes)][:height]

    def _label_border(self, card: Card, subtitle: str) -> None:
        """Set only what has changed, since each change paints the whole card again."""
        title_fits = len(card.title) + _AROUND_BORDER_TITLE <= self.outer_size.width
        title = card.title if title_fits else card.short_title or card.title
        if title != self.border_title:
            self.border_title = Content(title)
            self.styles.min_width = len(card.short_title or card.title) + _AROUND_BORDER_TITLE
        if len(subtitle) + _AROUND_BORDER_TITLE > self.outer_size.width:
            subtitle = ""  # A number that is cut short would mislead.
        if subtitle != (self.border_subtitle or ""):
            self.border_subtitle = Content(subtitle)


class CardsPane(Pane[tuple[Card, ...]]):
    NAME = "cards"

    def __init__(self) -> None:
        super().__init__()
        self._boxes = [CardBox(tone) for tone in _TONES]
        for box in self._boxes[_USUAL_COUNT:]:
            box.display = False
        for box in self._boxes:
            self.widget.compose_add_child(box)

    def request(self) -> CardsRequest:
        """Ask for as many bars as one box has columns, without the 2 of its border."""
        return CardsRequest(bars=max(1, self.widget.size.width // _USUAL_COUNT - 2))

    def show(self, data: tuple[Card, ...] | None) -> None:
        """Boxes that get no card are hidden. With no data at all, they are only emptied."""
        for box, card in zip_longest(self._boxes, data or ()):
            if data and box.display != (card is not None):
                box.display = card is not None
            box.show(card)
