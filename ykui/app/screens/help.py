"""The keys, and how to read the screen."""

from textual.app import ComposeResult
from textual.containers import VerticalScroll
from textual.content import Content
from textual.widgets import Static

from ykui.app.screens.prompt import Dialog

_TOPICS = {
    "Time": (
        ("space", "pause or play"),
        ("+  -", "faster or slower: from 1 decision a second to flat out"),
        ("n  p", "one decision on, or back"),
        ("c  C", "one cycle on, or back"),
        ("g", "go to a time (90s), a cycle (c120) or a decision (#13)"),
        ("Home End", "the start, the end; a click on the timeline goes there"),
        ("d", "the first decision that differs from the golden"),
        ("b  ]  [", "set a breakpoint; go to its next or previous hit"),
    ),
    "Tables": (
        ("1-7  ← →", "choose a table"),
        ("↑ ↓  < >", "move; first or last row. Also PgUp and PgDn"),
        ("Enter", "explain the row; the answer follows as you move in time"),
        ("J K  z", "scroll the explanation; zoom it"),
        ("/  s  S", "filter (!word leaves out); sort by the next column; reverse"),
        ("Esc", "cancel a seek, close the explanation, clear the filter"),
    ),
    "Files": (
        ("o  t", "open a scenario; try another queue config"),
        ("w", "write the trace, or a fork's scenario"),
        ("f", "when attached: fork into the simulator, and back"),
        ("q", "quit"),
    ),
    "Reading the screen": (
        ("▲  ⊘  ✗", "on the timeline: preemption, rejection, divergence"),
        ("tried", "apps/nodes that YuniKorn visits in the cycle"),
        ("held", "placeholders that hold a node"),
        ("ykui …", "measured on this machine; all other times are simulated"),
    ),
}


class Help(Dialog):
    BINDINGS = [("question_mark,q,enter", "close")]

    def compose(self) -> ComposeResult:
        with VerticalScroll() as box:
            box.border_title, box.border_subtitle = "Keys", "↑ ↓ scroll, Esc closes"
            for topic, rows in _TOPICS.items():
                lines = (Content.assemble((f"\n {keys:<10}", "bold $primary"), meaning) for keys, meaning in rows)
                yield Static(Content.assemble((topic, "bold $accent"), *lines))
