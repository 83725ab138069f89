"""A dialog with a question and a one-line answer, such as a filter. It stays open until the answer is valid."""

from collections.abc import Callable
from pathlib import Path

from textual.app import ComposeResult
from textual.containers import Vertical
from textual.content import Content
from textual.widgets import Input, Static

from ykui.app.dialogs.dialog import Dialog
from ykui.text import harmless

LONGEST_ANSWER = 1024  # In characters.


def typed_path(text: str) -> Path:
    """Expand ~/, since there is no shell here to do it."""
    if text.startswith("~/"):
        return Path.home() / text.removeprefix("~/")
    return Path(text)


class Prompt(Dialog):
    """`accept` gets the answer, and raises ValueError to refuse it. With `as_you_type`, it also gets each change.

    `hint` is shown under the line that the user types in, and `value` is the text that this line starts with.
    `harmless` escapes the control characters in a text, so that the terminal does not act on them.
    """

    def __init__(
        self, title: str, hint: str, accept: Callable[[str], None], *, value: str = "", as_you_type: bool = False
    ) -> None:
        super().__init__()
        self._heading = title
        self._hint = hint
        self._accept = accept
        self._value = value
        self._as_you_type = as_you_type

    def compose(self) -> ComposeResult:
        with Vertical() as box:
            box.border_title = self._heading
            yield Input(self._value, compact=True, max_length=LONGEST_ANSWER)
            yield Static(Content(harmless(self._hint)))

    def on_input_changed(self, event: Input.Changed) -> None:
        if self._as_you_type:
            self._accept(event.value)

    def on_input_submitted(self, event: Input.Submitted) -> None:
        if not self.is_active:  # An earlier key has closed the dialog already.
            return
        try:
            self._accept(event.value.strip())
        except ValueError as error:
            self.query_one(Static).update(Content.styled(harmless(str(error)), "$error"))
        else:
            self.action_close()
