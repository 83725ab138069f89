"""The roles of colours. Each has one meaning, and `schemes` gives it a colour.

Every state also has a word or a symbol, so the screen can be read without colour.
"""

from enum import Enum, auto

from attrs import frozen

from yksched.decisions import Op
from yksched.explain.autoscaler import ScaleUpStatus
from yksched.explain.findings import Reason
from yksched.explain.waits.causes import WaitKind
from ykui.playback.state import Subject


class Tone(Enum):
    PLAIN = auto()
    DIM = auto()
    FAINT = auto()  # Thin lines, and the empty part of a bar.
    ACCENT = auto()
    GOOD = auto()
    WARN = auto()
    BAD = auto()
    NODES = auto()
    APPS = auto()
    TIME = auto()
    GOLDEN = auto()
    # These only tell things apart, such as queues or causes. A legend or a label must say which is which.
    SERIES_1 = auto()
    SERIES_2 = auto()
    SERIES_3 = auto()
    SERIES_4 = auto()
    SERIES_5 = auto()
    SERIES_6 = auto()


MEANINGS = {
    Tone.ACCENT: "Where you are, and what you can press",
    Tone.GOOD: "Started, fits, agrees, or is within its guarantee",
    Tone.WARN: "Waits, is held back, or may be taken back",
    Tone.BAD: "Refused, preempted, full, or differs",
    Tone.NODES: "Nodes, and the room that is in use on them",
    Tone.APPS: "Apps",
    Tone.TIME: "Time on this machine",
    Tone.GOLDEN: "The run that this one is compared with",
}
SERIES = (Tone.SERIES_1, Tone.SERIES_2, Tone.SERIES_3, Tone.SERIES_4, Tone.SERIES_5, Tone.SERIES_6)


@frozen
class Toned:
    text: str
    tone: Tone = Tone.PLAIN
    link: Subject | None = None  # What a click on it explains.


# A line holds only the number of each role. The canvas looks it up as it paints, so lines outlive a change of theme.
COLOURS = {tone: f"color({100 + tone.value})" for tone in Tone}
BACKGROUND = "color(200)"
PANEL = "color(201)"  # Behind the header, the headings of a table and the footer.
SELECTED = "color(202)"  # Behind the selected row or tab.
SHADED = "color(203)"  # Behind the parts of the timeline in which pods waited.

_DECISION_TONES: dict[Op | None, Tone] = {
    Op.ALLOCATE: Tone.GOOD,
    Op.REPLACE: Tone.GOOD,
    Op.RESERVE: Tone.WARN,
    Op.EXPIRE: Tone.WARN,
    Op.UNSCHEDULABLE: Tone.WARN,
    Op.PREEMPT: Tone.BAD,
    Op.EVICT: Tone.BAD,
    Op.REJECT: Tone.BAD,
    Op.REJECT_CONFIG: Tone.BAD,
    Op.ACCEPT: Tone.APPS,
    Op.TAINT: Tone.NODES,
    Op.SCALE_UP: Tone.NODES,
    Op.NODE_READY: Tone.NODES,
    Op.SCALE_DOWN: Tone.NODES,
    Op.RECONFIGURE: Tone.PLAIN,
    Op.END: Tone.PLAIN,
}
_REASON_TONES: dict[WaitKind, Tone] = {
    Reason.IN_LINE: Tone.GOOD,
    Reason.SWAPPING: Tone.GOOD,
    Reason.NOT_ARRIVED: Tone.DIM,
    Reason.NO_NODE: Tone.SERIES_2,
    Reason.CLUSTER_FULL: Tone.BAD,
    Reason.GANG_WAITING: Tone.SERIES_3,
    Reason.USER_LIMIT: Tone.SERIES_4,
    Reason.GROUP_LIMIT: Tone.SERIES_4,
    Reason.MAX_APPLICATIONS: Tone.APPS,
    Reason.BACKOFF: Tone.SERIES_6,
    ScaleUpStatus.NODE_IS_BOOTING: Tone.SERIES_1,
    ScaleUpStatus.POOL_AT_MAX: Tone.SERIES_5,
}


def decision_tone(kind: Op | None) -> Tone:
    return _DECISION_TONES.get(kind, Tone.DIM)


def reason_tone(reason: WaitKind) -> Tone:
    return _REASON_TONES.get(reason, Tone.WARN)
