"""The dialog that the key ? opens. It lists the keys, and says how to read the screen."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from textual import events
from textual.app import ComposeResult
from textual.containers import Vertical, VerticalScroll
from textual.content import Content
from textual.screen import ModalScreen
from textual.widgets import Input, OptionList, Static
from textual.widgets.option_list import Option

from yksched.scenario.reading import load_scenario
from ykui.shipped import shipped_paths
from ykui.tui.keys import TOPICS
from ykui.wording.text import harmless

# WAS app.dialogs.dialog
# The base class of the dialogs.


class Dialog(ModalScreen[None]):
    """A small screen over the debugger, which takes all keys until it is closed. Esc closes it."""

    BINDINGS = [("escape", "close", "Close")]

    def action_close(self) -> None:
        if self.is_active:  # An earlier key may have closed it already, and it can be closed only once.
            self.dismiss()


# WAS app.dialogs.choice
# A dialog with a short numbered list, from which the user chooses an entry. The key r opens it to offer remedies.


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


# WAS app.dialogs.confirm
# A dialog with a question whose answer is yes or no. The key w uses it before it replaces a file.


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


# WAS app.dialogs.prompt
# A dialog with a question and a one-line answer, such as a filter. It stays open until the answer is valid.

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


# WAS app.dialogs.picker
# The dialog that the key o opens. The user chooses a scenario that comes with ykui, or types the path of a file.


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


# WAS app.dialogs.help
# The dialog that the key ? opens. It lists the keys, and says how to read the screen.

_LEGEND = {
    "▲ ⊘ ✗": "On the timeline: a preemption, a rejection, the divergence",
    "tried": "The apps/nodes that YuniKorn visits in the cycle",
    "held": "Placeholders that hold a node",
    "ykui …": "Measured on this machine. All other times are simulated",
}


class Help(Dialog):
    BINDINGS = [("question_mark,q,enter", "close")]

    def compose(self) -> ComposeResult:
        with VerticalScroll() as box:
            box.border_title = "Keys"
            box.border_subtitle = "↑ ↓ scroll, Esc closes"
            sections = []
            for topic, entries in TOPICS.items():
                sections.append(_section(topic, {" ".join(entry.labels): entry.meaning for entry in entries}))
            sections.append(_section("Reading the screen", _LEGEND))
            yield Static(Content("\n\n").join(sections))  # One widget opens sooner than many.


def _section(title: str, meanings: Mapping[str, str]) -> Content:
    lines = [Content.styled(title, "bold $accent")]
    for label, meaning in meanings.items():
        lines.append(Content.assemble((f" {label:<10}", "bold $primary"), meaning))
    return Content("\n").join(lines)
