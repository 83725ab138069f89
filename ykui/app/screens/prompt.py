"""A one-line question, which stays open until its answer is good."""

from collections.abc import Callable
from pathlib import Path

from textual.app import ComposeResult
from textual.containers import Vertical
from textual.content import Content
from textual.screen import ModalScreen
from textual.widgets import Input, Static

from ykui.text import harmless

MAX_ANSWER = 1024


def typed_path(text: str) -> Path:
    """There is no shell here to expand the home folder."""
    return Path.home() / text[2:] if text.startswith("~/") else Path(text)


class Dialog(ModalScreen[None]):
    BINDINGS = [("escape", "close", "Close")]

    def action_close(self) -> None:
        if self.is_active:  # A second key may have been on its way.
            self.dismiss()


class Prompt(Dialog):
    """`accept` raises ValueError to refuse an answer. With `live`, it also gets each answer as it is typed."""

    def __init__(
        self, title: str, hint: str, accept: Callable[[str], None], value: str = "", live: bool = False
    ) -> None:
        super().__init__()
        self._heading, self._hint, self._accept, self._value, self._live = title, hint, accept, value, live

    def compose(self) -> ComposeResult:
        with Vertical() as box:
            box.border_title = self._heading
            yield Input(self._value, compact=True, max_length=MAX_ANSWER)
            yield Static(Content(harmless(self._hint)))

    def on_input_changed(self, event: Input.Changed) -> None:
        if self._live:
            self._accept(event.value)

    def on_input_submitted(self, event: Input.Submitted) -> None:
        try:
            if self.is_active:
                self._accept(event.value.strip())
        except ValueError as error:
            self.query_one(Static).update(Content.styled(harmless(str(error)), "$error"))
        else:
            self.action_close()
