"""Draws the line above the footer, which stands for the whole run. A click on it goes to that time."""

from itertools import groupby

from ykui.panes.base.colours import BACKGROUND, SHADED
from ykui.panes.base.lines import Line, blank, fit, ink
from ykui.panes.base.pane import Pane
from ykui.panes.base.tones import Tone, Toned
from ykui.panes.timeline.request import Timeline, TimelineRequest
from ykui.playback.axis import MarkKind
from ykui.playback.commands import GoToColumn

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
