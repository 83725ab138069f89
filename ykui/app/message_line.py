"""A short message, which covers the footer for a few seconds. `Debugger.tell` shows messages with it."""

from textual.content import Content
from textual.timer import Timer
from textual.widgets import Static

_SECONDS_SHOWN = 4


class MessageLine(Static):
    def __init__(self) -> None:
        super().__init__()
        self._timer: Timer | None = None

    def say(self, text: str) -> None:
        self.hide()
        self.update(Content(text), layout=False)
        self.display = True
        self._timer = self.set_timer(_SECONDS_SHOWN, self.hide)

    def hide(self) -> None:
        if self._timer:
            self._timer.stop()
            self._timer = None
        self.display = False
