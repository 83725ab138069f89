"""A dialog with a question whose answer is yes or no. The key w uses it before it replaces a file."""

from collections.abc import Callable

from textual.app import ComposeResult
from textual.containers import Vertical
from textual.content import Content
from textual.widgets import Static

from ykui.app.dialogs.dialog import Dialog
from ykui.text import harmless


class Confirm(Dialog):
    """Only the key y means yes, so that pressing Enter again by accident does no harm."""

    BINDINGS = [("y", "agree"), ("n,enter", "close")]

    def __init__(self, title: str, question: str, on_yes: Callable[[], None]) -> None:
        super().__init__()
        self._heading = title
        self._question = question
        self._on_yes = on_yes

    def compose(self) -> ComposeResult:
        with Vertical() as box:
            box.border_title = self._heading
            box.border_subtitle = "y yes, n no"
            yield Static(Content(harmless(self._question)))

    def action_agree(self) -> None:
        if self.is_active:  # It is False if an earlier key has closed the dialog already.
            self.action_close()
            self._on_yes()
