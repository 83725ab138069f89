"""Choosing a shipped scenario, or typing the path of one's own."""

from collections.abc import Callable
from pathlib import Path

from textual.app import ComposeResult
from textual.containers import Vertical
from textual.content import Content
from textual.widgets import Input, OptionList
from textual.widgets.option_list import Option

from yksched.scenario.reader import load_scenario
from ykui.app.screens.prompt import MAX_ANSWER, Dialog, typed_path
from ykui.shipped import shipped_paths


class Picker(Dialog):
    BINDINGS = [
        ("up", "highlight(-1)"),
        ("down", "highlight(1)"),
        ("pageup", "highlight(-8)"),
        ("pagedown", "highlight(8)"),
    ]

    def __init__(self, choose: Callable[[Path], None]) -> None:
        super().__init__()
        self._choose = choose
        self._shipped = {path: load_scenario(path).description for path in shipped_paths()}

    def compose(self) -> ComposeResult:
        with Vertical() as box:
            box.border_title = "Open a scenario"
            yield Input(
                placeholder="Type to narrow the list, or the path of a file", compact=True, max_length=MAX_ANSWER
            )
            yield OptionList(*self._options(""), compact=True)

    def on_mount(self) -> None:
        self.query_one(OptionList).can_focus = False
        self.action_highlight(0)

    def _options(self, text: str) -> list[Option]:
        return [
            Option(Content.assemble((path.stem, "bold $primary"), "\n  ", description), id=str(path))
            for path, description in self._shipped.items()
            if all(word in f"{path.stem} {description}".lower() for word in text.lower().split())
        ]

    def action_highlight(self, by: int) -> None:
        options = self.query_one(OptionList)
        options.highlighted = (options.highlighted or 0) + by

    def on_input_changed(self, event: Input.Changed) -> None:
        self.query_one(OptionList).set_options(self._options(event.value))
        self.action_highlight(0)

    def on_input_submitted(self, event: Input.Submitted) -> None:
        option = self.query_one(OptionList).highlighted_option
        self._open(option.id if option else event.value.strip())

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        self._open(event.option.id)

    def _open(self, path: str | None) -> None:
        if path and self.is_active:
            self._choose(typed_path(path))
            self.action_close()
