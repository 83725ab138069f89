"""All that the screen shows at one moment. A frame is frozen, and shares nothing that the worker changes."""

from collections.abc import Mapping
from enum import StrEnum, auto
from typing import Literal

from attrs import field, frozen

from ykui.text import Explanation


class Tone(StrEnum):
    PLAIN = auto()
    DIM = auto()
    GOOD = auto()
    WARN = auto()
    BAD = auto()
    INFO = auto()
    COOL = auto()
    SPECIAL = auto()


class Status(StrEnum):
    PLAYING = auto()
    PAUSED = auto()
    SEEKING = auto()
    ENDED = auto()
    CONNECTING = auto()
    LIVE = auto()
    STALE = auto()


@frozen
class Toned:
    text: str
    tone: Tone


@frozen
class Bar:
    """Shares of a whole. `mark` is a guarantee."""

    used: float
    mark: float | None = None


Cell = str | Toned | Bar


@frozen
class Subject:
    """Something that can be explained. A decision or a cycle goes by its number."""

    kind: Literal["decision", "cycle", "queue", "app", "pod", "node"]
    name: str


@frozen
class Row:
    subject: Subject | None
    cells: tuple[Cell, ...]


@frozen
class Heading:
    """Where room is short, columns go in falling order of `spare`; those with 0 stay. `prose` is cut first."""

    title: str
    numeric: bool = False
    spare: int = 0
    prose: bool = False


@frozen
class Page:
    """The rows from `start` on, out of the `total` that pass the filter."""

    table: str
    headings: tuple[Heading, ...] = ()
    rows: tuple[Row, ...] = ()
    start: int = 0
    total: int = 0
    unfiltered: int = 0
    empty: str = ""


@frozen
class Card:
    title: str
    value: str
    aside: str = ""
    series: tuple[float, ...] = ()
    short_title: str = ""


@frozen
class Timeline:
    """In columns of the screen. `reached` is as far as the run has ever been."""

    position: int
    reached: int
    marks: Mapping[int, str]
    end: str


@frozen
class Overview:
    """Each of `nodes` is how full one is, and whether it is closed: reserved or cordoned."""

    description: str
    queues: tuple[tuple[str, Bar, str], ...]
    waiting: tuple[tuple[str, int], ...]
    nodes: tuple[tuple[float, bool], ...]
    notes: tuple[str, ...] = ()


@frozen
class Scatter:
    """The simulator's time for a cycle, in nanoseconds, against a count."""

    label: str
    points: tuple[tuple[int, int], ...]
    correlation: float | None


@frozen
class Stats:
    outcomes: tuple[tuple[str, int], ...]
    header: tuple[str, ...]
    queues: tuple[tuple[str, ...], ...]
    plots: tuple[Scatter, ...]
    facts: tuple[str, ...]


@frozen(eq=False)
class Notice:
    """Shown once, though later frames carry the same object."""

    text: str
    error: bool = False


@frozen
class Frame:
    """`moves` counts steps and seeks, after which a table goes back to its latest row."""

    title: str
    status: Status
    pace: str = ""
    clock: str = ""
    counter: str = ""
    verdict: Toned | None = None
    cards: tuple[Card, ...] = ()
    counts: Mapping[str, int] = field(factory=dict)
    page: Page | None = None
    stats: Stats | None = None
    timeline: Timeline | None = None
    overview: Overview | None = None
    explanation: Explanation | None = None
    asked: bool = False  # The explanation was asked for, or is of a divergence; otherwise it is only offered.
    breakpoints: tuple[str, ...] = ()
    notice: Notice | None = None
    moves: int = 0
