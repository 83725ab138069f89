"""Cuts a span of a run into the columns of a chart. The cost follows the number of columns, not of cycles."""

from itertools import pairwise
from operator import attrgetter
from statistics import median
from typing import Literal, NamedTuple

from yksched.decisions import Op
from yksched.engine.time_machine import Goal
from yksched.explain.work.totals import Peak, WorkIndex
from yksched.units import HOUR, MINUTE
from ykui.playback.axis import Axis
from ykui.playback.run import RunState
from ykui.playback.state import Status
from ykui.wording.clock import Clock

_ROWS_FOR_OWN_TIME = 64  # Of a column, the latest.
_MOST_PEAKS = 8
_BETWEEN_PEAKS = 14  # Columns, which leaves room for a label.


class Span(NamedTuple):
    """A length of simulated time, in milliseconds, or a number of cycles."""

    measure: Literal["now", "cycle"]
    length: int


_TIME_SPANS = tuple(Span("now", ms) for ms in (24 * HOUR, 6 * HOUR, HOUR, 15 * MINUTE, 5 * MINUTE, MINUTE))
_LONG_CYCLE_SPANS = tuple(Span("cycle", count) for count in (100_000, 10_000, 1000))
_SHORT_CYCLE_SPANS = (Span("cycle", 200), Span("cycle", 40))  # Only these set apart the cycles of one instant.


def zoom_levels(whole: Span) -> list[Span | None]:
    """From the whole run, which is None, to single cycles."""
    if whole.measure == "cycle":
        return [None, *(span for span in _LONG_CYCLE_SPANS + _SHORT_CYCLE_SPANS if span.length < whole.length)]
    return [None, *(span for span in _TIME_SPANS if span.length < whole.length), *_SHORT_CYCLE_SPANS]


class Window(NamedTuple):
    """Columns are counted from the start of the run, so that each keeps its cycles as the window moves."""

    span: Span
    columns: int
    first: int = 0

    def start_of(self, column: int) -> int:
        return -(-(self.first + column) * self.span.length // self.columns)

    def column_of(self, place: int) -> int:
        """It may lie outside the window."""
        return place * self.columns // self.span.length - self.first

    def with_place_at(self, place: int, column: int) -> "Window":
        return self._replace(first=self.first + self.column_of(place) - column)


class Column(NamedTuple):
    nodes: Peak
    apps: Peak
    started: int
    running: int  # After its last cycle.
    own_ns: int  # ykui's time for one cycle, with its caches.

    @property
    def heaviest(self) -> Peak:
        return self.apps if self.apps.tried > self.nodes.tried else self.nodes


def index_of(state: RunState) -> WorkIndex:
    return state.cache.get(WorkIndex, lambda: WorkIndex(state.time_machine.log))


def takes_time(state: RunState) -> bool:
    return state.time_machine.furthest_time > 0 or Axis(state.cursor, width=1).measures_time


def place_of(state: RunState, span: Span) -> int:
    return state.simulation.now if span.measure == "now" else state.simulation.cycle


class Columns:
    """Keeps the columns of one chart for its next frame."""

    def __init__(self, index: WorkIndex) -> None:
        self._index = index
        self._cached: dict[range, Column] = {}
        self.cycles = range(0)  # Those of the latest window.

    def of(self, window: Window, last_cycle: int, last_place: int) -> tuple[Column | None, ...]:
        """None for a column that lies before the first cycle, or after the last place."""
        starts = [window.start_of(column) for column in range(window.columns + 1)]
        edges = [self._cycle_before(start, window, last_cycle, last_place) + 1 for start in starts]
        self.cycles = range(edges[0], edges[-1])
        earlier, self._cached = self._cached, {}
        columns: list[Column | None] = []
        for start, (first, stop) in zip(starts, pairwise(edges), strict=False):
            if start > last_place or stop <= 1:
                columns.append(None)
                continue
            cycles = range(min(first, stop - 1), stop)  # A column that falls between two cycles repeats the earlier.
            column = self._cached[cycles] = earlier.get(cycles) or self._sum_up(cycles)
            is_repeat = first == stop and window.span.measure == "now"
            columns.append(column._replace(started=0) if is_repeat else column)
        return tuple(columns)

    def _cycle_before(self, place: int, window: Window, last_cycle: int, last_place: int) -> int:
        if place > last_place:
            return last_cycle
        cycle = self._index.cycle_at(place - 1) if window.span.measure == "now" else place - 1
        return max(0, min(cycle, last_cycle))

    def _sum_up(self, cycles: range) -> Column:
        index, log = self._index, self._index.log
        rows = index.rows_of(cycles)
        timed = rows[-_ROWS_FOR_OWN_TIME:]
        total_ns, runs = (sum(log.column(name, timed.start, timed.stop)) for name in ("total_ns", "runs"))
        return Column(
            nodes=index.peak("nodes_tried", cycles),
            apps=index.peak("apps_tried", cycles),
            started=index.started(cycles),
            running=log[rows[-1]].running,
            own_ns=total_ns // runs,
        )


class LabelledPeak(NamedTuple):
    column: int
    tried: int
    cycle: int


class Chart(NamedTuple):
    window: Window
    whole: Span
    has_ended: bool  # The end of the run is known.
    columns: tuple[Column | None, ...]
    cycles: range
    peaks: tuple[LabelledPeak, ...]  # The heaviest is first.
    cursor: int  # The run's own cursor, as a time or a cycle, like the window.
    cycle: int
    clock: Clock

    @property
    def peaks_are_of_apps(self) -> bool:
        return _apps_outnumber_nodes(self.columns)

    def goal_in(self, columns: range) -> Goal:
        """The heaviest cycle of these columns. If they tried nothing, or lie outside what is known, their start."""
        known = [self.columns[each] for each in columns if 0 <= each < len(self.columns)]
        heaviest = max(filter(None, known), key=lambda each: each.heaviest.tried, default=None)
        if heaviest and heaviest.heaviest.tried:
            return Goal("cycle", heaviest.heaviest.cycle)
        return self.goal_at(columns[0])

    def goal_at(self, column: int) -> Goal:
        return Goal(self.window.span.measure, max(0, self.window.start_of(column)))


class ChartReader:
    """A zoomed window scrolls while the run plays. While it is paused, the window moves only to keep the cursor."""

    def __init__(self, index: WorkIndex) -> None:
        self._columns = Columns(index)
        self._window: Window | None = None

    def read(self, state: RunState, span: Span | None, column_count: int) -> Chart:
        whole = _whole_span(state)
        window = self._window = self._zoomed(state, span, column_count) if span else Window(whole, column_count)
        time_machine = state.time_machine
        last_cycle = time_machine.log.last_cycle
        last_place = time_machine.furthest_time if window.span.measure == "now" else last_cycle
        columns = self._columns.of(window, last_cycle, last_place)
        cursor = place_of(state, window.span)
        cycles, cycle = self._columns.cycles, state.simulation.cycle
        return Chart(window, whole, _has_ended(state), columns, cycles, _peaks(columns), cursor, cycle, state.clock)

    def _zoomed(self, state: RunState, span: Span, column_count: int) -> Window:
        place, window = place_of(state, span), Window(span, column_count)
        is_playing = state.status is Status.PLAYING
        earlier = self._window
        if earlier and earlier[:2] == window[:2] and 0 <= earlier.column_of(place) < column_count:
            return earlier
        window = window.with_place_at(place, column_count - 1 if is_playing else column_count // 2)
        # An even number keeps each column in its half of a character.
        return window._replace(first=max(0, window.first + window.first % 2))


def _has_ended(state: RunState) -> bool:
    decisions = state.time_machine.decisions
    return bool(decisions) and decisions[-1].op is Op.END


def _whole_span(state: RunState) -> Span:
    """All that has been played or worked out. Until the end is known it grows in steps, so the chart stays still."""
    time_machine = state.time_machine
    if takes_time(state):
        span, known, limit = Span("now", MINUTE), time_machine.furthest_time, state.simulation.scenario.until
    else:
        span, known, limit = Span("cycle", 200), time_machine.log.last_cycle, None
    if _has_ended(state):
        return span._replace(length=known + 1)
    length = span.length
    while length <= known:
        length += length // 2
    return span._replace(length=length if limit is None else min(length, limit + 1))


def _apps_outnumber_nodes(columns: tuple[Column | None, ...]) -> bool:
    known = [column for column in columns if column]
    return bool(known) and max(each.apps.tried for each in known) > max(each.nodes.tried for each in known)


def _peaks(columns: tuple[Column | None, ...]) -> tuple[LabelledPeak, ...]:
    """A peak is the highest column of its neighbourhood, and the first of several as high.

    One that is neither above the usual height nor a tenth of the highest is not worth a label.
    """
    of = attrgetter("apps" if _apps_outnumber_nodes(columns) else "nodes")
    peaks = [of(column) if column else Peak(0, 0) for column in columns]
    heights = [peak.tried for peak in peaks]
    found = []
    for index, height in enumerate(heights):
        before = max(heights[max(0, index - _BETWEEN_PEAKS) : index], default=0)
        if height > before and height == max(heights[index : index + _BETWEEN_PEAKS + 1]):
            found.append(LabelledPeak(index, *peaks[index]))
    found.sort(key=lambda peak: -peak.tried)
    least = min(median(filter(None, heights)), found[0].tried / 10) if found else 0
    return tuple(peak for peak in found[:_MOST_PEAKS] if peak.tried > least)
