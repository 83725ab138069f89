"""Tones, which are the roles of colours, and the colour of each.

Every state also has a word or a symbol, so the screen can be read without colour.
"""

from enum import Enum, auto

from attrs import frozen
from textual.theme import Theme

from yksched.decisions import Op
from yksched.explain.findings import Reason


class Tone(Enum):
    PLAIN = auto()
    DIM = auto()
    FAINT = auto()  # Thin lines, and the empty part of a bar.
    GOOD = auto()
    WARN = auto()
    BAD = auto()
    INFO = auto()
    COOL = auto()  # Headings, and some neutral states.
    SPECIAL = auto()  # What should stand out, and is neither good nor bad.


@frozen
class Toned:
    text: str
    tone: Tone = Tone.PLAIN


BACKGROUND = "#10131c"
PANEL = "#181d2b"  # Behind the header, the headings of a table and the footer.
SELECTED = "#28324d"  # Behind the selected row or tab.
SHADED = "#4a3d22"  # Behind the parts of the timeline in which pods waited.
COLOURS = {
    Tone.PLAIN: "#d9def2",
    Tone.DIM: "#8590b4",
    Tone.FAINT: "#3a4466",
    Tone.GOOD: "#7fdca4",
    Tone.WARN: "#f2c879",
    Tone.BAD: "#ff8095",
    Tone.INFO: "#74b4ff",
    Tone.COOL: "#62d6dc",
    Tone.SPECIAL: "#c3a0ff",
}
THEME = Theme(
    "ykui",
    primary=COLOURS[Tone.INFO],
    secondary=COLOURS[Tone.DIM],
    accent=COLOURS[Tone.SPECIAL],
    warning=COLOURS[Tone.WARN],
    error=COLOURS[Tone.BAD],
    success=COLOURS[Tone.GOOD],
    foreground=COLOURS[Tone.PLAIN],
    background=BACKGROUND,
    surface=PANEL,
    panel=COLOURS[Tone.FAINT],
    variables={
        "block-cursor-background": SELECTED,
        "block-cursor-foreground": COLOURS[Tone.PLAIN],
        "footer-background": PANEL,
        "footer-key-foreground": COLOURS[Tone.INFO],
        "footer-description-foreground": COLOURS[Tone.DIM],
        "scrollbar": COLOURS[Tone.FAINT],
        "scrollbar-background": BACKGROUND,
    },
)

_DECISION_TONES: dict[Op | None, Tone] = {
    Op.ALLOCATE: Tone.GOOD,
    Op.REPLACE: Tone.COOL,
    Op.RESERVE: Tone.WARN,
    Op.PREEMPT: Tone.BAD,
    Op.REJECT: Tone.BAD,
    Op.REJECT_CONFIG: Tone.BAD,
    Op.EXPIRE: Tone.WARN,
    Op.ACCEPT: Tone.INFO,
    Op.RECONFIGURE: Tone.SPECIAL,
    Op.UNSCHEDULABLE: Tone.WARN,
    Op.SCALE_UP: Tone.INFO,
    Op.NODE_READY: Tone.COOL,
    Op.SCALE_DOWN: Tone.SPECIAL,
    Op.END: Tone.SPECIAL,
}
_REASON_TONES: dict[Reason | None, Tone] = {
    Reason.IN_LINE: Tone.GOOD,
    Reason.SWAPPING: Tone.COOL,
    Reason.GANG_WAITING: Tone.COOL,
    Reason.NO_NODE: Tone.BAD,
    Reason.CLUSTER_FULL: Tone.INFO,
    Reason.USER_LIMIT: Tone.SPECIAL,
    Reason.GROUP_LIMIT: Tone.SPECIAL,
    Reason.MAX_APPLICATIONS: Tone.PLAIN,
    Reason.BACKOFF: Tone.PLAIN,
}


def decision_tone(kind: Op | None) -> Tone:
    return _DECISION_TONES.get(kind, Tone.DIM)


def reason_tone(reason: Reason | None) -> Tone:
    return _REASON_TONES.get(reason, Tone.WARN)
