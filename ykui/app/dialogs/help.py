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
            for topic, entries in TOPICS.items():
                yield _section(topic, {" ".join(entry.labels): entry.meaning for entry in entries})
            yield _section("Reading the screen", _LEGEND)


def _section(title: str, meanings: Mapping[str, str]) -> Static:
    lines = [Content.styled(title, "bold $accent")]
    for label, meaning in meanings.items():
        lines.append(Content.assemble((f" {label:<10}", "bold $primary"), meaning))
    return Static(Content("\n").join(lines))
