"""The dialog that the key o opens. The user chooses a scenario that comes with ykui, or types the path of a file."""

from collections.abc import Callable
from pathlib import Path

from textual.app import ComposeResult
from textual.containers import Vertical
from textual.content import Content
from textual.widgets import Input, OptionList
from textual.widgets.option_list import Option

from yksched.scenario import load_scenario
from ykui.app.dialogs.dialog import Dialog
from ykui.app.dialogs.prompt import LONGEST_ANSWER, typed_path
from ykui.shipped import shipped_paths


class Picker(Dialog):
    """What the user types narrows the list. If no scenario matches, the text is treated as a path.

    `choose` gets the path of the scenario.
    """

    BINDINGS = [
        ("up", "highlight(-1)"),
        ("down", "highlight(1)"),
        ("pageup", "highlight(-8)"),
        ("pagedown", "highlight(8)"),
    ]

    def __init__(self, choose: Callable[[Path], None]) -> None:
        super().__init__()
        self._choose = choose
        self._descriptions = {path: load_scenario(path).description for path in shipped_paths()}

    def compose(self) -> ComposeResult:
        with Vertical() as box:
            box.border_title = "Open a scenario"
            hint = "Type to narrow the list, or type the path of a file"
            yield Input(placeholder=hint, compact=True, max_length=LONGEST_ANSWER)
            yield OptionList(*self._options(""), compact=True)

    def on_mount(self) -> None:
        self.query_one(OptionList).can_focus = False  # The keys always go to the line of text.
        self.action_highlight(0)

    def _options(self, text: str) -> list[Option]:
        """The shipped scenarios whose name or description has every word of the text."""
        options = []
        for path, description in self._descriptions.items():
            searched = f"{path.stem} {description}".lower()
            if all(word in searched for word in text.lower().split()):
                label = Content.assemble((path.stem, "bold $primary"), "\n  ", description)
                options.append(Option(label, id=str(path)))
        return options

    def action_highlight(self, by: int) -> None:
        """Move the highlight down by this many entries. 0 only makes sure that an entry is highlighted."""
        options = self.query_one(OptionList)
        options.highlighted = (options.highlighted or 0) + by

    def on_input_changed(self, event: Input.Changed) -> None:
        self.query_one(OptionList).set_options(self._options(event.value))
        self.action_highlight(0)

    def on_input_submitted(self, event: Input.Submitted) -> None:
        option = self.query_one(OptionList).highlighted_option
        if option:
            self._open(option.id)
        else:
            self._open(event.value.strip())

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        self._open(event.option.id)

    def _open(self, path: str | None) -> None:
        if path and self.is_active:  # It is not active if an earlier key has closed it already.
            self._choose(typed_path(path))
            self.action_close()
