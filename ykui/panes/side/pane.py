"""Draws the pane beside the table. It shows an explanation, or else an overview of the cluster.

Its data is a `Side`, which has nothing to do with the sides of `ykui diff`. It holds the explanation or the overview
as its `content`, with any remedies for a pod. For an app it has a `life`: a bar for each of its pods.
"""

from functools import lru_cache

from ykui.panes.base.lines import Line, paragraph
from ykui.panes.base.pane import ScrollingPane
from ykui.panes.base.tones import Tone
from ykui.panes.side.drawing import headline_lines, overview_lines, section_lines
from ykui.panes.side.life import life_lines
from ykui.panes.side.remedies import RemedyToTry
from ykui.panes.side.request import Side, SideRequest
from ykui.text import Explanation, plural

_wrapped = lru_cache(maxsize=1)(section_lines)  # A long explanation is not wrapped again for each scroll.


class SidePane(ScrollingPane[Side]):
    NAME = "side"

    def __init__(self) -> None:
        super().__init__()
        self.wanted = SideRequest()  # `Body` in app/body.py sets this, by the tab and the screen's width.

    @property
    def explanation(self) -> Explanation | None:
        if self.data and isinstance(self.data.content, Explanation):
            return self.data.content
        return None

    @property
    def is_asked(self) -> bool:
        """Whether it shows an explanation that the user asked for, or that the run stopped to show."""
        return self.data is not None and self.data.is_asked

    @property
    def remedies(self) -> tuple[RemedyToTry, ...]:
        if self.data is None:
            return ()
        return self.data.remedies

    def request(self) -> SideRequest:
        return self.wanted

    def show(self, data: Side | None) -> None:
        """Take the feed's answer. An explanation with another headline is shown from its top."""
        if _headline(data) != _headline(self.data):
            self.top = 0
        super().show(data)

    def draw_data(self, data: Side, width: int, height: int) -> list[Line]:
        if data.content is None:
            return []
        if isinstance(data.content, Explanation):
            return self.lines_in_view(_explanation_lines(data, data.content, width), height)
        return self.lines_in_view(overview_lines(data.content, width), height)


def _explanation_lines(side: Side, explanation: Explanation, width: int) -> list[Line]:
    """The headline, then the hint about remedies and the bars of an app's pods, and then the sections."""
    lines = headline_lines(explanation, width)
    if side.remedies:
        found = plural(len(side.remedies), "remedy", "remedies")
        lines += [[], *paragraph(f"ykui found {found}. Press r to try one here.", width, Tone.GOOD)]
    if side.life:
        lines += life_lines(side.life, width)
    return lines + _wrapped(explanation, width)


def _headline(side: Side | None) -> str:
    if side and isinstance(side.content, Explanation):
        return side.content.headline
    return ""
