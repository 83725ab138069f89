"""The dialog that the key ? opens. It lists the keys, and says how to read the screen."""

from collections.abc import Mapping

from textual.app import ComposeResult
from textual.containers import VerticalScroll
from textual.content import Content
from textual.widgets import Static

from ykui.app.dialogs.dialog import Dialog
from ykui.app.keys import TOPICS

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
