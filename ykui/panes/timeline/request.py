"""Reads where a run or a recording stands on its timeline, in the worker thread. `TimelinePane` draws the result.

An `Axis` spreads a run over the columns by time. If the run takes no time at all, it counts decisions instead.
"""

from bisect import bisect_right
from collections.abc import Mapping

from attrs import frozen

from ykui.live.feed.picture import ClusterScene, Picture
from ykui.panes.base.request import PaneRequest
from ykui.playback.axis import Axis, Mark
from ykui.playback.run_scene import RunScene
from ykui.playback.scene import Status
from ykui.text import compact, span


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
        history = scene.history
        decisions = scene.cursor.shown
        if scene.status is Status.SEEKING:  # The cursor learns its place only when the seek ends.
            decisions = scene.simulation.decision_count
        # The columns with waiting pods are found again only when one of these changes.
        known = (self.width, axis.length, axis.column_at(history.furthest_time, 0))
        return Timeline(
            position=axis.column_at(scene.simulation.now, decisions),
            reached=axis.column_at(history.furthest_time, len(history.decisions)),
            marks=axis.marks(),
            length=_length_text(axis),
            waiting=scene.memory.get(Timeline, lambda: self._waiting_in_run(scene, axis), known),
        )

    def _waiting_in_run(self, scene: RunScene, axis: Axis) -> frozenset[int]:
        """The columns in which some pod was pending, as far as the run has been played or worked out."""
        log = scene.history.log
        if not axis.measures_time:
            return frozenset()
        columns = set()
        for column in range(self.width):
            time = column * axis.length // max(1, self.width - 1)
            # How many rows of the cycle log begin at or before this time.
            rows = bisect_right(range(len(log)), time, key=lambda index: log[index].t)
            if rows and time <= scene.history.furthest_time and log[rows - 1].pending:
                columns.add(column)
        return frozenset(columns)

    def from_cluster(self, scene: ClusterScene, picture: Picture) -> Timeline | None:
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
