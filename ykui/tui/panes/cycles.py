"""The Cycles tab: a chart of the work, its causes and its latency, and a table of the cycles so far.

Consecutive idle cycles with equal counts share a row. A real YuniKorn reports no single cycles, so it has only the
table, whose rows are polls.
"""

from enum import Enum, auto
from functools import partial
from statistics import median_low
from typing import Any, NamedTuple

from attrs import asdict, frozen
from textual.geometry import Region, Size

from yksched.engine.controllers import CYCLE_INTERVAL
from yksched.engine.cycle_log import CycleRow
from yksched.engine.time_machine import Goal
from yksched.explain.work.causes import Work
from yksched.explain.work.latency import Latency
from ykui.live.readings import TRIED_FIGURES, USUAL_FIGURES, Figure, Reading, step_figures
from ykui.live.view import ClusterView
from ykui.playback.commands import GoTo
from ykui.playback.run import RunState
from ykui.playback.state import FeedState, KeepGoing, Status, Subject
from ykui.tui.panes.work.causes import causes_box
from ykui.tui.panes.work.chart import PLOT_STARTS_AT, chart_box, plot_width
from ykui.tui.panes.work.columns import Chart, ChartReader, Span, index_of, zoom_levels
from ykui.tui.panes.work.latency import latency_box
from ykui.tui.panes.work.surveys import Shown, Surveyor, cause_surveyor, is_looking_ahead, latency_surveyor
from ykui.tui.widgets.boxes import beside, block
from ykui.tui.widgets.braille import DOTS_ACROSS
from ykui.tui.widgets.lines import Line
from ykui.tui.widgets.pane import MOVE_CURSOR, ZOOM, PaneKeys
from ykui.tui.widgets.table import TablePane
from ykui.tui.widgets.table_model import (
    Column,
    ColumnKind,
    Heading,
    LazyList,
    Page,
    TableModel,
    TableRequest,
    count_column,
    time_cell,
    toned_column,
)
from ykui.tui.widgets.theme import Tone, Toned, decision_tone
from ykui.wording.clock import Clock
from ykui.wording.text import machine_time

_CHARACTERS_PER_KEY = {"h": -1, "l": 1, "H": -10, "L": 10}
_REACH_OF_A_PEAK = 2  # A click this many characters beside a peak goes to it.
_LOWEST_CHART = 6
_TALLEST_CAUSES = 14
_SMALLEST_FOR_BOXES = Size(50, 16)
_SMALLEST_FOR_LATENCY = Size(110, 25)


class _Box(Enum):
    CHART = auto()
    CAUSES = auto()
    LATENCY = auto()
    TABLE = auto()


def _outcome(row: CycleRow) -> Toned:
    if row.outcome:
        return Toned(str(row.outcome), decision_tone(row.outcome))
    return Toned("no decision" if row.pending else "idle", Tone.DIM)


def _repeats(row: CycleRow) -> Toned:
    return Toned(f"×{row.cycles:,}" if row.cycles > 1 else "")


def _time_taken(row: CycleRow) -> Toned:
    return Toned(machine_time(row.mean_ns))


def _time_of(row: CycleRow, clock: Clock) -> Toned:
    """The table is too narrow for both a date and milliseconds."""
    return Toned(clock.short(row.t), Tone.DIM) if clock.needs_date(row.t) else time_cell(row.t, clock)


def _cycle_columns(clock: Clock) -> tuple[Column[CycleRow], ...]:
    return (
        count_column("cycle", lambda row: row.first),
        Column(Heading("×", ColumnKind.NUMBER), _repeats, sort_key=lambda row: row.cycles),
        Column(Heading("time", ColumnKind.NUMBER), partial(_time_of, clock=clock), sort_key=lambda row: row.first),
        toned_column("outcome", _outcome),
        count_column("apps", lambda row: row.apps_tried),
        count_column("nodes", lambda row: row.nodes_tried),
        Column(Heading("ykui took", ColumnKind.NUMBER, drop_rank=1), _time_taken, sort_key=lambda row: row.mean_ns),
        count_column("running", lambda row: row.running, drop_rank=3),
        count_column("pending", lambda row: row.pending, drop_rank=2),
    )


def _figure_column(figure: Figure, title: str, drop_rank: int) -> Column[Reading]:
    return Column(
        Heading(title, ColumnKind.NUMBER, drop_rank),
        cell=lambda reading: Toned(figure.text(reading)),
        sort_key=lambda reading: figure.value(reading) or 0,
    )


def _poll_columns(latest: Reading, clock: Clock) -> tuple[Column[Reading], ...]:
    steps = [figure for figure in step_figures(latest) if figure.is_exported(latest)]
    return (
        Column(Heading("polled at"), lambda reading: Toned(clock(reading.now)), lambda reading: reading.now),
        *(_figure_column(figure, figure.short_title, drop_rank=0) for figure in USUAL_FIGURES),
        *(_figure_column(figure, figure.short_title, drop_rank=1) for figure in steps),
        *(_figure_column(figure, figure.title, drop_rank=2) for figure in TRIED_FIGURES if latest.last_tried),
    )


class Boxes(NamedTuple):
    chart: Chart
    causes: Shown[Work]
    one_cycle: Shown[Work]  # The cursor's or, while the run plays, the heaviest in view.
    one_cycle_name: str
    latency: Shown[Latency]


@frozen(kw_only=True)
class CyclesPage(Page):
    boxes: Boxes


@frozen
class CyclesRequest(TableRequest):
    columns: int = 0  # Of the chart. With none, only the table is wanted.
    span: Span | None = None  # None is the whole run.
    in_view: frozenset[_Box] = frozenset()

    def from_run(self, state: RunState) -> Page:
        if not self.columns:
            return super().from_run(state)
        reader = state.cache.get(ChartReader, lambda: ChartReader(index_of(state)))
        chart = reader.read(state, self.span, self.columns)
        cycle, name = _cycle_to_explain(chart, is_playing=state.status is Status.PLAYING)
        one_cycle = cause_surveyor(state, "one").about(range(max(1, cycle), cycle + 1), state)
        if one_cycle.answer and cycle not in one_cycle.answer.cycles:
            one_cycle = Shown(note=one_cycle.note or "working it out…")
        boxes = Boxes(
            chart,
            causes=cause_surveyor(state, "in view").about(chart.cycles, state),
            one_cycle=one_cycle,
            one_cycle_name=name,
            latency=latency_surveyor(state).about(chart.cycles, state),
        )
        return CyclesPage(**asdict(super().from_run(state), recurse=False), boxes=boxes)

    def follow_up(self, state: FeedState, keep_going: KeepGoing) -> bool:
        if super().follow_up(state, keep_going):
            return True
        if not isinstance(state, RunState):
            return False
        surveyors: list[Surveyor[Any]] = []
        if _Box.CAUSES in self.in_view:
            surveyors += [cause_surveyor(state, "one"), cause_surveyor(state, "in view")]
        if _Box.LATENCY in self.in_view:
            surveyors.append(latency_surveyor(state))
        grows = self.span is None and is_looking_ahead(state)  # A full answer would be out of date at once.
        surveyors.sort(key=lambda each: each.is_up_to_date)  # Each gives a rough answer before any gives a full one.
        return any(each.work(state, keep_going, rough_will_do=grows) for each in surveyors)

    def table_of_run(self, state: RunState) -> TableModel[CycleRow]:
        log, latest = state.time_machine.log, state.simulation.cycle

        def row_at(index: int) -> CycleRow:
            row = log[index]  # After going back, the last row may also count cycles that lie in the future.
            return row._replace(cycles=min(row.cycles, latest + 1 - row.first))

        count = log.rows_until(latest)
        return TableModel(
            LazyList(count, row_at),
            _cycle_columns(state.clock),
            subject=lambda row: Subject("cycle", str(row.first)),
            searched_text=lambda row: f"{row.first} {state.clock.cell(row.t)} {_outcome(row).text}",
            when_empty="No cycle yet.",
            immutable=max(0, count - 1),  # More idle cycles may join the last row.
        )

    def table_of_cluster(self, view: ClusterView) -> TableModel[Reading]:
        return TableModel(
            LazyList.of(view.readings),
            _poll_columns(view.readings[-1], view.clock),
            subject=lambda reading: None,
            searched_text=lambda reading: view.clock(reading.now),
            when_empty="No poll yet.",
        )


def _cycle_to_explain(chart: Chart, *, is_playing: bool) -> tuple[int, str]:
    """Its number, or 0, and what to call it."""
    if not is_playing and chart.cycle:
        return chart.cycle, f"Cycle {chart.cycle:,}"
    if chart.peaks:
        return chart.peaks[0].cycle, f"Heaviest, cycle {chart.peaks[0].cycle:,}"
    return 0, ""


def _arrange(size: Size, enlarged: _Box | None) -> dict[_Box, Region]:
    """The chart is on top. Under it are the causes and the table, and beside those the latency, if there is room."""
    width, height = size
    if width < _SMALLEST_FOR_BOXES.width or height < _SMALLEST_FOR_BOXES.height:
        return {_Box.TABLE: size.region}
    if enlarged is _Box.TABLE or enlarged is _Box.CHART:
        return {enlarged: size.region}
    # An enlarged box keeps the chart above it, since the chart chooses its cycles.
    chart, below = size.region.split_horizontal(max(_LOWEST_CHART, round(height * (0.25 if enlarged else 0.44))))
    if enlarged:
        return {_Box.CHART: chart, enlarged: below}
    regions = {_Box.CHART: chart}
    if width >= _SMALLEST_FOR_LATENCY.width and height >= _SMALLEST_FOR_LATENCY.height:
        below, regions[_Box.LATENCY] = below.split_vertical(width * 5 // 8)
    regions[_Box.CAUSES], regions[_Box.TABLE] = below.split_horizontal(min(_TALLEST_CAUSES, below.height * 2 // 3))
    return regions


class CyclesPane(TablePane):
    NAME = "cycles"
    TITLE = "Cycles"
    REQUEST = CyclesRequest
    IS_LOG = True
    HAS_OVERVIEW = False
    KEYS = (
        PaneKeys(
            ("m", "M"),
            "Go to the heaviest cycle in view and on to the next peak, or back",
            hint="peak",
            commands=("Go to the heaviest cycle, or to the next peak", "Go to the previous peak"),
        ),
        ZOOM,
        MOVE_CURSOR,
        PaneKeys(
            ("v",),
            "Enlarge the chart, the causes, the latency and the table in turn",
            hint="enlarge",
            commands=("Enlarge the next box of Cycles",),
        ),
    )

    _span: Span | None = None
    _enlarged: _Box | None = None
    _heading_for: Goal | None = None  # The chart may not show the latest key yet, so the next key goes on from here.

    @property
    def _boxes(self) -> Boxes | None:
        return self.data.boxes if isinstance(self.data, CyclesPage) else None

    @property
    def _regions(self) -> dict[_Box, Region]:
        is_of_cluster = self.data is not None and self._boxes is None
        return _arrange(self.widget.size, _Box.TABLE if is_of_cluster else self._enlarged)

    @property
    def _rows_in_view(self) -> int:
        table = self._regions.get(_Box.TABLE, Region())
        return max(1, super()._rows_in_view - self.widget.size.height + table.height)

    def keys_now(self) -> tuple[PaneKeys, ...]:
        return () if self.data and not self._boxes else self.KEYS

    def request(self) -> CyclesRequest:
        columns = DOTS_ACROSS * plot_width(self.widget.size.width)
        return CyclesRequest(super().request().query, columns, self._span, frozenset(self._regions))

    def reset(self) -> None:
        self._span = self._enlarged = self._heading_for = None
        super().reset()

    def cursor_moved(self) -> None:
        self._heading_for = None
        super().cursor_moved()

    def draw_data(self, data: Page, width: int, height: int) -> list[Line]:
        drawn = {box: self._draw_box(box, data, *region.size) for box, region in self._regions.items()}
        lower = [line for box in (_Box.CAUSES, _Box.TABLE) for line in drawn.get(box, ())]
        return drawn.get(_Box.CHART, []) + beside(*filter(None, (lower, drawn.get(_Box.LATENCY))))

    def _draw_box(self, box: _Box, page: Page, width: int, height: int) -> list[Line]:
        if box is _Box.TABLE or not isinstance(page, CyclesPage):
            return block(super().draw_data(page, width, height), width, height)
        boxes = page.boxes
        if box is _Box.CHART:
            return chart_box(boxes.chart, width, height)
        if box is _Box.CAUSES:
            return causes_box(boxes.causes, boxes.one_cycle, boxes.one_cycle_name, width, height)
        own_times = [column.own_ns for column in boxes.chart.columns if column]
        return latency_box(boxes.latency, median_low(own_times or [0]), width, height)

    def press(self, key: str) -> None:
        if self._boxes is None:
            return
        chart = self._boxes.chart
        if key in _CHARACTERS_PER_KEY:
            self._move_cursor(chart, _CHARACTERS_PER_KEY[key])
        elif key in ZOOM.keys:
            self._zoom(chart, 1 if key == "i" else -1)
        elif key == "v":
            choices = [None, *_Box]
            self._enlarge(choices[(choices.index(self._enlarged) + 1) % len(choices)])
        else:
            self._go_to_peak(chart, 1 if key == "m" else -1)

    def _move_cursor(self, chart: Chart, characters: int) -> None:
        """By at least one cycle's worth, however far the chart is zoomed in."""
        measure, length = chart.window.span
        goal = self._heading_for
        start = goal.value if goal and goal.measure == measure else chart.cursor
        least = CYCLE_INTERVAL if measure == "now" else 1
        distance = max(least, length * DOTS_ACROSS // chart.window.columns)
        self._go_to(Goal(measure, max(0, start + characters * distance)))

    def _zoom(self, chart: Chart, by: int) -> None:
        levels = zoom_levels(chart.whole)
        level = levels.index(self._span) if self._span in levels else 0
        self._span = levels[max(0, min(level + by, len(levels) - 1))]
        self.ask_again()

    def _go_to_peak(self, chart: Chart, by: int) -> None:
        """From anywhere else, go to the heaviest."""
        goals = [Goal("cycle", peak.cycle) for peak in chart.peaks]
        here = self._heading_for or Goal("cycle", chart.cycle)
        if goals:
            self._go_to(goals[(goals.index(here) + by) % len(goals) if here in goals else 0])

    def _go_to(self, goal: Goal) -> None:
        self._heading_for = goal
        self.send(GoTo(goal))

    def _enlarge(self, box: _Box | None) -> None:
        self._enlarged = box
        self.redraw()
        self.ask_again()

    def click(self, x: int, y: int) -> None:
        for box, region in self._regions.items():
            if not region.contains(x, y):
                continue
            if box is _Box.TABLE:
                super().click(x, y - region.y)
            elif box is _Box.CHART and self._boxes and y and x >= PLOT_STARTS_AT:
                self._go_to(_goal_of_click(self._boxes.chart, x - PLOT_STARTS_AT, is_on_axis=y == region.bottom - 1))
            else:
                self._enlarge(None if self._enlarged else box)


def _goal_of_click(chart: Chart, character: int, *, is_on_axis: bool) -> Goal:
    """A click on the axis goes to that time, one near a peak or on its label to the peak."""
    column = character * DOTS_ACROSS
    if is_on_axis:
        return chart.goal_at(column)
    for peak in chart.peaks:
        if -_REACH_OF_A_PEAK <= character - peak.column // DOTS_ACROSS <= len(f"{peak.tried:,}"):
            return Goal("cycle", peak.cycle)
    return chart.goal_in(range(column, column + DOTS_ACROSS))
