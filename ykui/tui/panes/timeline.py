"""Draws the line above the footer, which stands for the whole run. A click on it goes to that time."""

from bisect import bisect_right
from collections.abc import Mapping
from itertools import groupby

from attrs import frozen

from ykui.live.scene import ClusterScene, ClusterView
from ykui.playback.axis import Axis, Mark, MarkKind
from ykui.playback.commands import GoToColumn
from ykui.playback.run import RunScene
from ykui.playback.scene import Status
from ykui.tui.drawing import BACKGROUND, SHADED, Line, Tone, Toned, blank, fit, ink
from ykui.tui.panes.base import Pane, PaneRequest
from ykui.wording.text import compact, span

# WAS panes.timeline.request
# Reads where a run or a recording stands on its timeline, in the worker thread. `TimelinePane` draws the result.
#
# An `Axis` spreads a run over the columns by time. If the run takes no time at all, it counts decisions instead.


@frozen
class Timeline:
    """All positions are columns of the screen."""

    position: int  # Where the cursor stands.
    reached: int  # The furthest that the run has ever been.
    marks: Mapping[int, Mark]  # The preemptions, the rejections and the divergence, by column.
    length: str  # Such as 2h, or 2h+ if the run may go on for longer.
    waiting: frozenset[int] = frozenset()  # The columns at whose time some pod was pending.


@frozen
class TimelineRequest(PaneRequest[Timeline | None]):
    width: int

    def answers_while_seeking(self) -> bool:
        return True

    def from_run(self, scene: RunScene) -> Timeline:
        axis = Axis(scene.cursor, self.width)
        time_machine = scene.time_machine
        decisions = scene.cursor.shown
        if scene.status is Status.SEEKING:  # The cursor learns its place only when the seek ends.
            decisions = scene.simulation.decision_count
        # The columns with waiting pods are found again only when one of these changes.
        known = (self.width, axis.length, axis.column_at(time_machine.furthest_time, 0))
        return Timeline(
            position=axis.column_at(scene.simulation.now, decisions),
            reached=axis.column_at(time_machine.furthest_time, len(time_machine.decisions)),
            marks=axis.marks(),
            length=_length_text(axis),
            waiting=scene.memory.get(Timeline, lambda: self._waiting_in_run(scene, axis), known),
        )

    def _waiting_in_run(self, scene: RunScene, axis: Axis) -> frozenset[int]:
        """The columns in which some pod was pending, as far as the run has been played or worked out."""
        log = scene.time_machine.log
        if not axis.measures_time:
            return frozenset()
        columns = set()
        for column in range(self.width):
            time = column * axis.length // max(1, self.width - 1)
            # How many rows of the cycle log begin at or before this time.
            rows = bisect_right(range(len(log)), time, key=lambda index: log[index].t)
            if rows and time <= scene.time_machine.furthest_time and log[rows - 1].pending:
                columns.add(column)
        return frozenset(columns)

    def from_cluster(self, scene: ClusterScene, picture: ClusterView) -> Timeline | None:
        extent = scene.extent
        if extent is None:  # A live cluster has no past to go back to.
            return None
        pending = picture.series().queues["root"].pending
        return Timeline(
            position=extent.column_at(picture.snapshot.state.now, self.width),
            reached=self.width - 1,
            marks=extent.marks(self.width),
            length=span(extent.length),
            waiting=frozenset(column for column in range(self.width) if pending.at(extent.time_at(column, self.width))),
        )


def _length_text(axis: Axis) -> str:
    text = f"#{compact(axis.length)}"
    if axis.measures_time:
        text = span(axis.length)
    if not axis.length_is_known:
        text += "+"
    return text


# WAS panes.timeline.pane
# Draws the line above the footer, which stands for the whole run. A click on it goes to that time.

_MARKS = {
    MarkKind.PREEMPTION: Toned("▲", Tone.BAD),
    MarkKind.REJECTION: Toned("⊘", Tone.WARN),
    MarkKind.DIVERGENCE: Toned("✗", Tone.BAD),
}
_HERE = Toned("●")
_PAST = Toned("━", Tone.INFO)
_VISITED = Toned("─", Tone.DIM)  # After the cursor, but worked out already.
_NOT_YET_RUN = Toned("┄", Tone.FAINT)
_MARGIN = 1
_LABEL_WIDTH = 9  # On the right, for the length of the run.


class TimelinePane(Pane[Timeline | None]):
    """With no data, as for a live cluster, it draws a plain line."""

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
            return [[ink("─" * width, Tone.FAINT)]]
        line = [blank(_MARGIN)]
        cells = [(_symbol(timeline, column), column in timeline.waiting) for column in range(self._columns)]
        for (symbol, pods_waited), run in groupby(cells):
            line.append(ink(symbol.text * len(list(run)), symbol.tone, SHADED if pods_waited else BACKGROUND))
        line.append(ink(fit(f"{timeline.length} ", _LABEL_WIDTH, right=True), Tone.DIM))
        return [line]

    def click(self, x: int, y: int) -> None:
        column = min(max(0, x - _MARGIN), self._columns - 1)
        self.send(GoToColumn(column, self._columns))


def _symbol(timeline: Timeline, column: int) -> Toned:
    """What to draw in one column. The cursor hides any mark but that of the divergence."""
    mark = timeline.marks.get(column)
    if mark and (column != timeline.position or mark.kind is MarkKind.DIVERGENCE):
        return _MARKS[mark.kind]
    if column == timeline.position:
        return _HERE
    if column < timeline.position:
        return _PAST
    if column <= timeline.reached:
        return _VISITED
    return _NOT_YET_RUN
