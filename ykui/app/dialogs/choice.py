"""A dialog with a short numbered list, from which the user chooses an entry. The key r opens it to offer remedies."""

from collections.abc import Callable, Sequence

from textual import events
from textual.app import ComposeResult
from textual.containers import Vertical
from textual.content import Content
from textual.widgets import Static

from ykui.app.dialogs.dialog import Dialog
from ykui.text import harmless


class Choice(Dialog):
    """`choose` gets the index of the entry whose number is pressed. Enter chooses the first."""

    def __init__(self, title: str, entries: Sequence[str], choose: Callable[[int], None]) -> None:
        super().__init__()
        self._heading = title
        self._entries = entries
        self._choose = choose

    def compose(self) -> ComposeResult:
        with Vertical() as box:
            box.border_title = self._heading
            box.border_subtitle = "Press its number. Esc closes"
            for number, entry in enumerate(self._entries, 1):
                yield Static(Content.assemble((f"{number} ", "bold $primary"), harmless(entry)))

    def on_key(self, event: events.Key) -> None:
        indexes = {str(index + 1): index for index in range(len(self._entries))} | {"enter": 0}
        # `is_active` is False if an earlier key has closed the dialog already.
        if event.key in indexes and self.is_active:
            event.stop()
            self.action_close()
            self._choose(indexes[event.key])
