"""The small screens that open over the debugger."""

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
from ykui.tui.keys import TOPICS, Entry, pane_topics
from ykui.tui.widgets.schemes import SCHEMES, css
from ykui.tui.widgets.theme import MEANINGS
from ykui.wording.text import harmless

_LONGEST_ANSWER = 1024
_DIFF_STYLES = {"+": "$success", "-": "$error", "@": "$secondary"}
_LEGEND = {
    "▲ ▼ ⊘": "On the timeline: a preemption, an eviction, a rejection",
    "✗ ≠": "A difference from the golden, or from the other run",
    "~ < >": "In Compare: changed, only on the left, only on the right",
    "tried": "The apps/nodes that YuniKorn visits in the cycle",
    "held": "Placeholders that hold a node",
    "ykui …": "Measured on this machine. All other times are simulated",
}


def typed_path(text: str) -> Path:
    """Expand ~/, since there is no shell here to do it."""
    return Path.home() / text.removeprefix("~/") if text.startswith("~/") else Path(text)


class Dialog(ModalScreen[None]):
    """Keys that were typed ahead still arrive after a dialog has closed, so each handler checks `is_active`."""

    BINDINGS = [("escape", "close", "Close")]

    def __init__(self, title: str, keys: str = "") -> None:
        super().__init__()
        self._heading = title
        self._keys = keys

    def _titled(self, box: Vertical | VerticalScroll) -> Vertical | VerticalScroll:
        box.border_title = self._heading
        box.border_subtitle = self._keys or None
        return box

    def action_close(self) -> None:
        if self.is_active:
            self.dismiss()


class Choice(Dialog):
    """A short numbered list. Enter chooses the first entry."""

    def __init__(self, title: str, entries: Sequence[str], choose: Callable[[int], None]) -> None:
        super().__init__(title, "Press its number. Esc closes")
        self._entries = entries
        self._choose = choose

    def compose(self) -> ComposeResult:
        with self._titled(Vertical()):
            for number, entry in enumerate(self._entries, 1):
                yield Static(Content.assemble((f"{number} ", "bold $primary"), harmless(entry)))

    def on_key(self, event: events.Key) -> None:
        indexes = {str(index + 1): index for index in range(len(self._entries))} | {"enter": 0}
        if event.key in indexes and self.is_active:
            event.stop()
            self.action_close()
            self._choose(indexes[event.key])


class Confirm(Dialog):
    """Only y means yes, so that pressing Enter again by accident does no harm."""

    BINDINGS = [("y", "agree"), ("n,enter", "close")]

    def __init__(self, title: str, question: str, on_yes: Callable[[], object], diff: Sequence[str] = ()) -> None:
        super().__init__(title, "y yes, n no, ↑ ↓ scroll" if diff else "y yes, n no")
        self._question = question
        self.if_yes = on_yes
        self._diff = diff

    def compose(self) -> ComposeResult:
        with self._titled(Vertical()):
            if self._diff:
                lines = [Content.styled(harmless(line), _DIFF_STYLES.get(line[:1], "")) for line in self._diff]
                yield VerticalScroll(Static(Content("\n").join(lines)))
            yield Static(Content(harmless(self._question)), id="question")

    def action_agree(self) -> None:
        if self.is_active:
            self.action_close()
            self.if_yes()


class Prompt(Dialog):
    """Asks for one line. `accept` raises ValueError to refuse it, and with `as_you_type` also gets each change."""

    def __init__(
        self, title: str, hint: str, accept: Callable[[str], None], *, value: str = "", as_you_type: bool = False
    ) -> None:
        super().__init__(title)
        self._hint = hint
        self._accept = accept
        self._value = value
        self._as_you_type = as_you_type

    def compose(self) -> ComposeResult:
        with self._titled(Vertical()):
            yield Input(self._value, compact=True, max_length=_LONGEST_ANSWER)
            yield Static(Content(harmless(self._hint)))

    def on_input_changed(self, event: Input.Changed) -> None:
        if self._as_you_type:
            self._accept(event.value)

    def on_input_submitted(self, event: Input.Submitted) -> None:
        if not self.is_active:
            return
        try:
            self._accept(event.value.strip())
        except ValueError as error:
            self.query_one(Static).update(Content.styled(harmless(str(error)), "$error"))
        else:
            self.action_close()


class Picker(Dialog):
    """Lists the shipped scenarios. Typing narrows the list, and a text that matches none is taken as a path."""

    BINDINGS = [
        ("up", "highlight(-1)"),
        ("down", "highlight(1)"),
        ("pageup", "highlight(-8)"),
        ("pagedown", "highlight(8)"),
    ]

    def __init__(self, choose: Callable[[Path], None]) -> None:
        super().__init__("Open a scenario")
        self._choose = choose
        self._descriptions = {path: load_scenario(path).description for path in shipped_paths()}

    def compose(self) -> ComposeResult:
        with self._titled(Vertical()):
            hint = "Type to narrow the list, or type the path of a file"
            yield Input(placeholder=hint, compact=True, max_length=_LONGEST_ANSWER)
            yield OptionList(*self._options(""), compact=True)

    def on_mount(self) -> None:
        self.query_one(OptionList).can_focus = False  # Keys always go to the input.
        self.action_highlight(0)

    def _options(self, text: str) -> list[Option]:
        options = []
        for path, description in self._descriptions.items():
            searched = f"{path.stem} {description}".lower()
            if all(word in searched for word in text.lower().split()):
                label = Content.assemble((path.stem, "bold $primary"), "\n", description)
                options.append(Option(label, id=str(path)))
        return options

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


class Help(Dialog):
    BINDINGS = [("question_mark,q,enter", "close")]

    def __init__(self, topics: Mapping[str, Sequence[Entry]] | None = None) -> None:
        super().__init__("Keys and colours", "↑ ↓ scroll, Esc closes")
        self._topics = topics or TOPICS | pane_topics()

    def compose(self) -> ComposeResult:
        topics = {
            topic: {" ".join(entry.labels): entry.meaning for entry in entries}
            for topic, entries in self._topics.items()
        }
        topics["Reading the screen"] = _LEGEND
        sections = [_help_section(title, meanings) for title, meanings in topics.items()]
        tones = SCHEMES[self.app.theme].tones
        colours = [Content.assemble((" ■■■       ", css(tones[tone])), meaning) for tone, meaning in MEANINGS.items()]
        others = Content(" Other colours only tell things apart, and have a legend or a label.")
        sections.append(Content("\n").join([Content.styled("Colours", "bold"), *colours, others]))
        with self._titled(VerticalScroll()):
            yield Static(Content("\n\n").join(sections))  # One widget opens sooner than many.


def _help_section(title: str, meanings: Mapping[str, str]) -> Content:
    lines = [Content.styled(title, "bold")]
    for label, meaning in meanings.items():
        lines.append(Content.assemble((f" {label:<10}", "bold $primary"), meaning))
    return Content("\n").join(lines)
