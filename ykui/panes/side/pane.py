"""Draws the side pane."""

from functools import lru_cache

from ykui.panes.base.lines import Line
from ykui.panes.base.pane import ScrollingPane
from ykui.panes.side.drawing import explanation_lines, overview_lines
from ykui.panes.side.request import Side, SideRequest
from ykui.text import Explanation

_wrapped = lru_cache(maxsize=1)(explanation_lines)  # A long explanation is not wrapped again for each scroll.


class SidePane(ScrollingPane[Side]):
    NAME = "side"

    def __init__(self) -> None:
        super().__init__()
        self.wanted = SideRequest()  # The screen sets this, since it depends on the tab and on the screen's width.

    @property
    def explanation(self) -> Explanation | None:
        if self.data and isinstance(self.data.content, Explanation):
            return self.data.content
        return None

    @property
    def is_asked(self) -> bool:
        return self.data is not None and self.data.is_asked

    def request(self) -> SideRequest:
        return self.wanted

    def show(self, data: Side | None) -> None:
        if _headline(data) != _headline(self.data):
            self.top = 0
        super().show(data)

    def draw_data(self, data: Side, width: int, height: int) -> list[Line]:
        if data.content is None:
            return []
        if isinstance(data.content, Explanation):
            return self.lines_in_view(_wrapped(data.content, width), height)
        return self.lines_in_view(overview_lines(data.content, width), height)


def _headline(side: Side | None) -> str:
    if side and isinstance(side.content, Explanation):
        return side.content.headline
    return ""
