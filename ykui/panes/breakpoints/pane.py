"""The widget that lists the breakpoints, to the right of the tabs."""

from ykui.panes.base.lines import Line, fit, ink
from ykui.panes.base.pane import Pane
from ykui.panes.base.tones import Tone
from ykui.panes.breakpoints.request import BreakpointsRequest


class BreakpointsPane(Pane[tuple[str, ...]]):
    NAME = "breakpoints"

    def request(self) -> BreakpointsRequest:
        return BreakpointsRequest()

    def draw_data(self, data: tuple[str, ...], width: int, height: int) -> list[Line]:
        text = "".join(f"◆ {point} " for point in data)
        return [[ink(fit(text, width, right=True), Tone.BAD)]]
