"""Draws the row of boxes under the header. Each box is a card: a figure with a sparkline of its recent values."""

import math
from collections.abc import Sequence
from itertools import zip_longest

from attrs import frozen
from textual.content import Content

from yksched.decisions import Op
from yksched.engine.cycle_log import OUTCOME_INDEX, CycleLog
from yksched.units import MINUTE, SECOND
from ykui.live.readings import TRIED_FIGURES, USUAL_FIGURES, Figure, Reading
from ykui.live.scene import ClusterScene, ClusterView
from ykui.live.wording import NOT_EXPORTED
from ykui.playback.run import RunScene
from ykui.tui.drawing import Line, Tone, cut, ink, sparkline, spread
from ykui.tui.panes.base import Canvas, Pane, PaneRequest
from ykui.wording.text import compact, machine_time, three_digits

# WAS panes.cards.bars
# Groups the latest rows of the cycle log into the bars of the sparklines. This runs in the worker thread.
#
# The cycle log has a row for each cycle, except that equal idle cycles which follow each other share one row.
# At full speed one bar covers a thousand rows, so each bar is summed up once, and kept for the next frames.


@frozen
class Column:
    """The values of one field of the cycle log, such as `apps_tried`, summed up over the rows of one bar."""

    mean: float
    largest: int
    last: int


@frozen
class Bar:
    """The rows of one bar, summed up."""

    first_at: int  # The simulated time of its first row.
    apps_tried: Column
    nodes_tried: Column
    running: Column  # The number of running pods.
    cycle_time: Column  # The real time that ykui took for one cycle, in nanoseconds.
    cycle_times: list[int]  # That time for each row, the shortest first.
    total_ns: int  # The real time that ykui took for all of these cycles.
    started: int  # The number of pods that were allocated.


class RecentBars:
    """The bars of one run's log."""

    def __init__(self, log: CycleLog) -> None:
        self._log = log
        self._kept: dict[range, Bar] = {}  # By their rows.

    def until(self, cycle: int, bar_count: int, most_rows_per_bar: int) -> list[Bar]:
        """The latest bars, the oldest first. There are at most `bar_count`, and the last ends with this cycle's row."""
        stop = self._log.rows_until(cycle)
        rows_per_bar = max(1, min(most_rows_per_bar, stop // bar_count))
        # Bars are counted from the start of the run, so that each keeps its rows as the sparkline moves on.
        first_bar = max(0, math.ceil(stop / rows_per_bar) - bar_count)
        bars = {}
        for first in range(first_bar * rows_per_bar, stop, rows_per_bar):
            rows = range(first, min(first + rows_per_bar, stop))
            bars[rows] = self._kept.get(rows) or self._sum_up(rows)
        # The log's last row still changes when further idle cycles join it.
        self._kept = {rows: bar for rows, bar in bars.items() if rows.stop < len(self._log)}
        return list(bars.values())

    def _sum_up(self, rows: range) -> Bar:
        def values(name: str) -> list[int]:
            return self._log.column(name, rows.start, rows.stop).tolist()

        # `runs` is the number of a row's cycles that were really run, and not skipped.
        times = [ns // runs for ns, runs in zip(values("total_ns"), values("runs"), strict=True)]
        return Bar(
            first_at=self._log[rows.start].t,
            apps_tried=_column_of(values("apps_tried")),
            nodes_tried=_column_of(values("nodes_tried")),
            running=_column_of(values("running")),
            cycle_time=_column_of(times),
            cycle_times=sorted(times),
            total_ns=sum(values("total_ns")),
            started=values("outcome_index").count(OUTCOME_INDEX[Op.ALLOCATE]),
        )


def _column_of(values: list[int]) -> Column:
    return Column(mean=sum(values) / len(values), largest=max(values), last=values[-1])


# WAS panes.cards.request
# Reads the data of the cards, which are the boxes under the header. This runs in the worker thread.
#
# The data comes from the cycle log of a run, or from the polls of a cluster.
# A `Bar` sums up several rows of that log. A `Column` has the mean, largest and last value of one figure in those rows.

_NO_VALUE = "-"
_NS_PER_SECOND = 1e9


@frozen
class Card:
    """A sparkline with its figures. `value` is the latest one, and `aside` is a second, smaller one.

    A sparkline is a small bar chart with no axes.
    """

    title: str
    value: str
    aside: str = ""
    series: tuple[float, ...] = ()  # One value for each bar.
    short_title: str = ""  # For a narrow box.


@frozen
class CardsRequest(PaneRequest[tuple[Card, ...]]):
    bars: int  # The number of bars that fit in one sparkline.

    def from_run(self, scene: RunScene) -> tuple[Card, ...]:
        simulation = scene.simulation
        recent = scene.memory.get(RecentBars, lambda: RecentBars(scene.time_machine.log))
        bars = recent.until(simulation.cycle, self.bars, scene.pace.rows_per_bar)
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

    def from_cluster(self, scene: ClusterScene, picture: ClusterView) -> tuple[Card, ...]:
        return cards_of_readings(picture.readings[-self.bars :])


def _tried_card(title: str, counts: list[Column]) -> Card:
    """`counts` has one entry for each bar."""
    if not counts:
        return Card(title, _NO_VALUE)
    most = max(each.largest for each in counts)
    return Card(title, f"{counts[-1].last:,}", f"max {compact(most)}", tuple(each.mean for each in counts))


def _cycle_time_card(bars: list[Bar]) -> Card:
    """How long ykui itself takes for a cycle, on this machine."""
    value, aside = _NO_VALUE, ""
    if bars:
        value = machine_time(bars[-1].cycle_time.last)
        aside = f"p99 {machine_time(_p99_of_cycle_times(bars))}"
    return Card("ykui cycle time", value, aside, tuple(bar.cycle_time.mean for bar in bars), short_title="ykui cycle")


def _p99_of_cycle_times(bars: list[Bar]) -> int:
    """The 99th percentile of the cycle times. Each bar's `cycle_times` are sorted, the shortest first."""
    row_count = sum(len(bar.cycle_times) for bar in bars)
    rank = row_count - row_count * 99 // 100  # Counted from the longest, so only each list's end is needed.
    return sorted(time for bar in bars for time in bar.cycle_times[-rank:])[-rank]


def _throughput_card(bars: list[Bar], now: int) -> Card:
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
    """Pods per simulated minute. `ms` counts as at least a second, since many pods can start at one instant."""
    return pods * MINUTE / max(SECOND, ms)


def _thousands(number: float) -> str:
    if number < 1000:
        return f"{number:.0f}"
    return f"{number / 1000:.0f}k"


def cards_of_readings(readings: Sequence[Reading]) -> tuple[Card, ...]:
    """The cards of a real cluster, with one bar for each poll. A `Reading` holds the metrics of one poll."""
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


# WAS panes.cards.pane
# Draws the row of boxes under the header. Each box is a card: a figure with a sparkline of its recent values.
#
# A `Line` is a list of coloured pieces of text. `ink` makes one piece, and `spread` puts a part at each end of a line.

_TONES = (Tone.INFO, Tone.SPECIAL, Tone.WARN, Tone.COOL, Tone.GOOD, Tone.BAD)  # One for each card that there can be.
_USUAL_COUNT = 5  # A real cluster that exports the tried counts has one card more.
_AROUND_BORDER_TITLE = 6  # The columns that Textual's border needs beside a title.


class CardBox(Canvas):
    """One sparkline with its figures. The stylesheet gives it a border."""

    def __init__(self, tone: Tone) -> None:
        super().__init__()
        self._tone = tone
        self._card: Card | None = None

    def show(self, card: Card | None) -> None:
        if card != self._card:
            self._card = card
            self.redraw()

    def draw(self, width: int, height: int) -> list[Line]:
        """The figures on the first line, and the sparkline under them.

        `card.aside` is the card's second figure. If it does not fit on the first line, it is put on the border.
        """
        card = self._card
        if card is None:
            return []
        value = ink(cut(card.value, width), Tone.DIM)
        if card.series:
            value = ink(cut(card.value, width), self._tone, bold=True)
        aside_fits = len(card.value) + len(card.aside) < width
        self._label_border(card, subtitle="" if aside_fits else card.aside)
        lines = [spread([value], [ink(card.aside, Tone.DIM)], width)]
        lines += [[ink(row, self._tone)] for row in sparkline(card.series, width, height - 1)]
        return lines

    def _label_border(self, card: Card, subtitle: str) -> None:
        """Set only what has changed, since each change paints the whole card again."""
        title = card.title
        if card.short_title and len(title) + _AROUND_BORDER_TITLE > self.outer_size.width:
            title = card.short_title
        if title != self.border_title:
            self.border_title = Content(title)
            self.styles.min_width = len(card.short_title or card.title) + _AROUND_BORDER_TITLE
        if len(subtitle) + _AROUND_BORDER_TITLE > self.outer_size.width:
            subtitle = ""  # A number that is cut short would mislead.
        if subtitle != (self.border_subtitle or ""):
            self.border_subtitle = Content(subtitle)


class CardsPane(Pane[tuple[Card, ...]]):
    """A row of boxes. It draws nothing itself."""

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
        """Give each box its card, and hide the boxes that get none. With no data, the boxes are only emptied."""
        for box, card in zip_longest(self._boxes, data or ()):
            if data and box.display != (card is not None):
                box.display = card is not None
            box.show(card)
