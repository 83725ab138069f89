"""Draws the top of the screen: the run's name, status and clock, and how it compares with the golden.

When two runs are open, a second line has their `comparison`. The key x then flips from one run to the other.
A `Line` is a list of pieces that `ink` has coloured. `spread` puts one part at each end of a line.
"""

from rich.segment import Segment
from rich.style import Style

from ykui.panes.base.colours import BACKGROUND, COLOURS, PANEL
from ykui.panes.base.lines import Line, blank, cut, ink, spread, width_of
from ykui.panes.base.pane import Pane
from ykui.panes.base.tones import Tone, Toned
from ykui.panes.header.request import Header, HeaderRequest
from ykui.playback.scene import Status

_STATUS_MARKS = {
    Status.PLAYING: Toned("▶", Tone.GOOD),
    Status.PAUSED: Toned("‖", Tone.WARN),
    Status.SEEKING: Toned("»", Tone.WARN),
    Status.ENDED: Toned("■", Tone.SPECIAL),
    Status.CONNECTING: Toned("○", Tone.WARN),
    Status.LIVE: Toned("●", Tone.GOOD),
    Status.STALE: Toned("○", Tone.BAD),
}
_BADGE = Segment(" ykui ", Style(color=BACKGROUND, bgcolor=COLOURS[Tone.INFO], bold=True))
_WIDE = 110  # From this width on, there is room for the badge, wide gaps and longer texts.
_SHORTEST_TITLE = 8  # The number of the cycle is shown only if it leaves this many columns for the title.


class HeaderPane(Pane[Header]):
    NAME = "header"

    def request(self) -> HeaderRequest:
        return HeaderRequest()

    def show(self, data: Header | None) -> None:
        """The class "comparing" makes the stylesheet give the header a second line."""
        self.widget.set_class(data is not None and data.comparison is not None, "comparing")
        super().show(data)

    def draw_data(self, data: Header, width: int, height: int) -> list[Line]:
        is_wide = width >= _WIDE
        badge, gap = [], "  "
        if is_wide:
            badge, gap = [_BADGE], "   "
        facts = _release(data, is_wide) + _facts(data, gap)
        verdict = _verdict(data, is_wide)
        room = width - width_of(badge + facts + verdict) - 2  # What is left for the title.
        cycle = ink(f"{gap}{data.cycle}", Tone.DIM, PANEL)
        if room - cycle.cell_length >= min(len(data.title), _SHORTEST_TITLE):
            facts.append(cycle)
            room -= cycle.cell_length
        title = ink(f" {cut(data.title, room)}", Tone.PLAIN, PANEL, bold=True)
        line = spread([*badge, title, *facts], verdict, width, PANEL)
        lines = [[*line, blank(width, PANEL)]]
        if data.comparison:
            change = ink(cut(f" {data.comparison.text}", width), data.comparison.tone, PANEL, bold=True)
            keys = ink("x flips, w saves ", Tone.DIM, PANEL)
            lines.append([*spread([change], [keys], width, PANEL), blank(width, PANEL)])
        return lines


def _release(header: Header, is_wide: bool) -> Line:
    if not header.release:
        return []
    if is_wide:
        return [ink(f" on YuniKorn {header.release}", Tone.DIM, PANEL)]
    return [ink(f" {header.release}", Tone.DIM, PANEL)]


def _verdict(header: Header, is_wide: bool) -> Line:
    """The right end of the line: the comparison with the golden, the progress of a seek, or a lost connection."""
    if header.verdict is None:
        return []
    text = header.verdict.text
    if is_wide:
        text += header.verdict_detail
    return [ink(f"{text} ", header.verdict.tone, PANEL)]


def _facts(header: Header, gap: str) -> Line:
    """The status, the pace and the clock."""
    mark = _STATUS_MARKS[header.status]
    return [
        ink(f"{gap}{mark.text} {header.status}", mark.tone, PANEL, bold=True),
        ink(f" {header.pace}", mark.tone, PANEL),
        ink(f"{gap}{header.clock}", Tone.PLAIN, PANEL, bold=True),
    ]
