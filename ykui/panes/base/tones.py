"""The tones, which are the roles of colours. A pane chooses a tone, and colours.py gives each tone its colour."""

from enum import Enum, auto

from attrs import frozen

from yksched.decisions import Op
from yksched.explain import Reason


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
    """A text with its tone."""

    text: str
    tone: Tone = Tone.PLAIN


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
    """The tone of the reason why a pod waits."""
    return _REASON_TONES.get(reason, Tone.WARN)
