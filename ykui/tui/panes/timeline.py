"""The line above the footer, which stands for the whole run or recording. A click goes to that time."""

from bisect import bisect_right
from collections.abc import Mapping
from itertools import groupby

from attrs import frozen

from yksched.engine.time_machine import Goal
from ykui.live.view import ClusterFeedState, ClusterView
from ykui.playback.axis import Axis, Mark, MarkKind
from ykui.playback.commands import GoTo, GoToColumn
from ykui.playback.comparison import comparison_of
from ykui.playback.run import RunState
from ykui.playback.state import Status
from ykui.tui.widgets.lines import Line, blank, fit, styled
from ykui.tui.widgets.pane import Pane
from ykui.tui.widgets.request import PaneRequest
from ykui.tui.widgets.theme import BACKGROUND, SHADED, Tone, Toned
from ykui.wording.clock import Clock, day_text
from ykui.wording.text import compact, span

_MARKS = {
    MarkKind.PREEMPTION: Toned("▲", Tone.BAD),
    MarkKind.EVICTION: Toned("▼", Tone.BAD),
    MarkKind.REJECTION: Toned("⊘", Tone.WARN),
    MarkKind.DIVERGENCE: Toned("✗", Tone.BAD),
}
_OTHER_RUN_DIFFERS = Toned("≠", Tone.GOLDEN)
_HERE = Toned("●")
_HERE_ON_DIFFERENCE = Toned("●", Tone.BAD)
_PAST = Toned("━", Tone.ACCENT)
_VISITED = Toned("─", Tone.DIM)  # After the cursor, but worked out already.
_NOT_YET_RUN = Toned("┄", Tone.FAINT)
_MARGIN = 1
_LABEL_WIDTH = 9  # On the right, for the end of the run.


@frozen
class Timeline:
    """All positions are columns of the screen."""

    position: int  # Where the cursor stands.
    reached: int  # The furthest that the run has ever been.
    marks: Mapping[int, Mark]
    end: str  # Such as → 06:00, or 2h, or 2h+ if the run may go on for longer.
    waiting: frozenset[int] = frozenset()  # The columns at whose time some pod was pending.
    has_two_runs: bool = False  # Then the differences are from the other run, and not from the golden.


@frozen
class TimelineRequest(PaneRequest[Timeline | None]):
    width: int

    def answers_while_seeking(self) -> bool:
        return True

    def from_run(self, state: RunState) -> Timeline:
        axis = Axis(state.cursor, self.width)
        time_machine = state.time_machine
        # The cursor learns its place only when a seek ends.
        decisions = state.simulation.decision_count if state.status is Status.SEEKING else state.cursor.shown
        version = (self.width, axis.length, axis.column_at(time_machine.furthest_time, 0))
        return Timeline(
            position=axis.column_at(state.simulation.now, decisions),
            reached=axis.column_at(time_machine.furthest_time, len(time_machine.decisions)),
            marks=self._marks(state, axis),
            end=_end_text(axis, state.clock),
            waiting=state.cache.get(Timeline, lambda: self._waiting_in_run(state, axis), version),
            has_two_runs=bool(state.compared),
        )

    def _marks(self, state: RunState, axis: Axis) -> dict[int, Mark]:
        """A difference from the golden hides other marks. Two runs are meant to differ, so theirs hide none."""
        comparison = comparison_of(state)
        if comparison is None:
            return axis.marks()
        version = comparison, self.width, axis.length
        differences = state.cache.get(Mark, lambda: axis.marks_of(MarkKind.DIVERGENCE, comparison.places), version)
        return differences | axis.marks() if state.compared else axis.marks() | differences

    def _waiting_in_run(self, state: RunState, axis: Axis) -> frozenset[int]:
        """The columns in which some pod was pending, as far as the run has been played or worked out."""
        log = state.time_machine.log
        if not axis.measures_time:
            return frozenset()
        columns = set()
        for column in range(self.width):
            time = column * axis.length // max(1, self.width - 1)
            rows = bisect_right(range(len(log)), time, key=lambda index: log[index].t)
            if rows and time <= state.time_machine.furthest_time and log[rows - 1].pending:
                columns.add(column)
        return frozenset(columns)

    def from_cluster(self, state: ClusterFeedState, view: ClusterView) -> Timeline | None:
        extent = state.extent
        if extent is None:  # A live cluster has no past to go back to.
            return None
        pending = view.series().queues["root"].pending
        return Timeline(
            position=extent.column_at(view.diagnosis.snapshot.now, self.width),
            reached=self.width - 1,
            marks=extent.marks(self.width),
            end=_end_by_the_clock(extent.ended_at, state.clock),
            waiting=frozenset(column for column in range(self.width) if pending.at(extent.time_at(column, self.width))),
        )


def _end_by_the_clock(at: int, clock: Clock) -> str:
    local = clock.local(at)
    return f"→ {day_text(local)}" if clock.needs_date(at) else f"→ {local:%H:%M}"


def _end_text(axis: Axis, clock: Clock) -> str:
    if clock.zero and axis.measures_time and axis.length_is_known:
        return _end_by_the_clock(axis.length, clock)
    text = span(axis.length) if axis.measures_time else f"#{compact(axis.length)}"
    return text if axis.length_is_known else f"{text}+"


class TimelinePane(Pane[Timeline | None]):
    NAME = "timeline"
    IS_SELECTABLE = False

    @property
    def _columns(self) -> int:
        return max(2, self.widget.size.width - _MARGIN - _LABEL_WIDTH)

    def request(self) -> TimelineRequest:
        return TimelineRequest(self._columns)

    def draw(self, width: int, height: int) -> list[Line]:
        timeline = self.data
        if timeline is None:
            return [[styled("─" * width, Tone.FAINT)]]
        line = [blank(_MARGIN)]
        cells = [(_symbol(timeline, column), column in timeline.waiting) for column in range(self._columns)]
        for (symbol, pods_waited), run in groupby(cells):
            line.append(styled(symbol.text * len(list(run)), symbol.tone, SHADED if pods_waited else BACKGROUND))
        line.append(styled(fit(f"{timeline.end} ", _LABEL_WIDTH, right=True), Tone.DIM))
        return [line]

    def click(self, x: int, y: int) -> None:
        column = min(max(0, x - _MARGIN), self._columns - 1)
        mark = self.data.marks.get(column) if self.data else None
        if mark and mark.kind is MarkKind.DIVERGENCE:
            self.send(GoTo(Goal("decision_count", mark.decision_number)))
        else:
            self.send(GoToColumn(column, self._columns))


def _symbol(timeline: Timeline, column: int) -> Toned:
    mark = timeline.marks.get(column)
    if column == timeline.position:
        is_on_difference = mark and mark.kind is MarkKind.DIVERGENCE and not timeline.has_two_runs
        return _HERE_ON_DIFFERENCE if is_on_difference else _HERE
    if mark and mark.kind is MarkKind.DIVERGENCE and timeline.has_two_runs:
        return _OTHER_RUN_DIFFERS
    if mark:
        return _MARKS[mark.kind]
    if column < timeline.position:
        return _PAST
    if column <= timeline.reached:
        return _VISITED
    return _NOT_YET_RUN
