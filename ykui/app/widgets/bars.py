"""The one-line bars: the header, the tabs and the keys."""

from rich.segment import Segment
from textual import events
from textual.message import Message

from ykui.app.look import BACKGROUND, COLOURS, LINE, PANEL, SELECTED, Line, fit, ink, spread
from ykui.app.widgets.canvas import Canvas
from ykui.session.frames import Frame, Status, Tone
from ykui.session.requests import STATS

TABS = ("decisions", "cycles", "queues", "apps", "pending", "nodes", STATS)
_STATUS = {
    Status.PLAYING: ("▶", Tone.GOOD),
    Status.PAUSED: ("‖", Tone.WARN),
    Status.SEEKING: ("»", Tone.WARN),
    Status.ENDED: ("■", Tone.SPECIAL),
    Status.CONNECTING: ("○", Tone.WARN),
    Status.LIVE: ("●", Tone.GOOD),
    Status.STALE: ("○", Tone.BAD),
}


class Header(Canvas):
    def draw(self, frame: Frame, width: int, height: int) -> list[Line]:
        symbol, tone = _STATUS[frame.status]
        gap = "    " if width >= 110 else "  "
        verdict = [ink(f"{frame.verdict.text} ", frame.verdict.tone, PANEL)] if frame.verdict else []
        middle = [
            ink(f"{gap}{symbol} {frame.status}", tone, PANEL, bold=True),
            ink(f" {frame.pace}", tone, PANEL),
            ink(f"{gap}{frame.clock}", Tone.PLAIN, PANEL, bold=True),
            ink(f"{gap}{frame.counter} ", Tone.DIM, PANEL),
        ]
        if frame.status is Status.SEEKING:
            del middle[1:]
        badge = [ink(" ykui ", BACKGROUND, COLOURS[Tone.INFO], bold=True)]
        room = width - Segment.get_line_length(middle + verdict) - 2
        badge = badge if room >= 6 + min(len(frame.title), 12) else []
        title = fit(frame.title, min(len(frame.title), room - 6 * len(badge)))
        left = [*badge, ink(f" {title}", Tone.PLAIN, PANEL, bold=True), *middle]
        return [[*spread(left, verdict, width, PANEL), ink(" " * width, ground=PANEL)]]


class Tabs(Canvas):
    class Chosen(Message):
        def __init__(self, table: str) -> None:
            super().__init__()
            self.table = table

    def __init__(self) -> None:
        super().__init__()
        self.active = TABS[0]
        self._ends: list[int] = []

    def draw(self, frame: Frame, width: int, height: int) -> list[Line]:
        line: Line = []
        self._ends = []
        for number, name in enumerate(TABS, 1):
            active = name == self.active
            ground = SELECTED if active else BACKGROUND
            count = f" {frame.counts[name]:,}" if name in frame.counts and width >= 100 else ""
            line += [
                ink(f"{'▸' if active else ' '}{number} ", Tone.INFO if active else Tone.DIM, ground),
                ink(name.title(), Tone.PLAIN if active else Tone.DIM, ground, bold=active),
                ink(f"{count} ", Tone.INFO, ground),
            ]
            self._ends.append(Segment.get_line_length(line))
        return [spread(line, [ink(f"◆ {text} ", Tone.BAD) for text in frame.breakpoints], width)]

    def on_click(self, event: events.Click) -> None:
        if table := next((name for name, end in zip(TABS, self._ends, strict=False) if event.x < end), None):
            self.post_message(self.Chosen(table))


class Keys(Canvas):
    """The keys that fit, or for a few seconds a message."""

    def __init__(self) -> None:
        super().__init__()
        self.keys: tuple[tuple[str, str], ...] = ()
        self._message = ""
        self._serial = 0

    def flash(self, message: str) -> None:
        self._message = message
        self._serial = serial = self._serial + 1
        self.redraw()
        if message:
            self.set_timer(4, lambda: self.flash("") if self._serial == serial else None)

    def draw(self, frame: Frame, width: int, height: int) -> list[Line]:
        if self._message:
            return [[ink(fit(f" {self._message}", width), Tone.WARN, PANEL, bold=True)]]
        last = _pair("?", "help") + _pair("q", "quit")
        line: Line = []
        for key, meaning in self.keys:
            pair = _pair(key, "play" if meaning == "pause" and frame.status is not Status.PLAYING else meaning)
            if Segment.get_line_length(line + pair + last) < width:
                line += pair
        return [[*spread(line, last, width, PANEL), ink(" " * width, LINE, PANEL)]]


def _pair(key: str, meaning: str) -> Line:
    return [ink(f" {key}", Tone.INFO, PANEL, bold=True), ink(f" {meaning} ", Tone.DIM, PANEL)]
