"""Where the run stands, with its preemptions, rejections and divergence."""

from textual import events
from textual.message import Message

from ykui.app.look import LINE, Line, fit, ink
from ykui.app.widgets.canvas import Canvas
from ykui.session.frames import Frame, Tone

MARKS = {"preempt": ("▲", Tone.BAD), "reject": ("⊘", Tone.WARN), "divergence": ("✗", Tone.BAD)}
_LABEL = 9


class TimelineBar(Canvas):
    class Clicked(Message):
        def __init__(self, column: int) -> None:
            super().__init__()
            self.column = column

    @property
    def columns(self) -> int:
        return max(2, self.size.width - _LABEL - 1)

    def draw(self, frame: Frame, width: int, height: int) -> list[Line]:
        timeline = frame.timeline
        if timeline is None:
            return [[ink("─" * width, LINE)]]
        line = [ink(" ")]
        for column in range(self.columns):
            mark = timeline.marks.get(column)
            if column == timeline.position and mark != "divergence":
                line.append(ink("●", Tone.PLAIN, bold=True))
            elif mark:
                line.append(ink(*MARKS[mark], bold=True))
            elif column < timeline.position:
                line.append(ink("━", Tone.INFO))
            else:
                line.append(ink("─", Tone.DIM) if column <= timeline.reached else ink("┄", LINE))
        return [[*line, ink(fit(f"{timeline.end} ", _LABEL, right=True), Tone.DIM)]]

    def on_click(self, event: events.Click) -> None:
        self.post_message(self.Clicked(min(max(0, event.x - 1), self.columns - 1)))
