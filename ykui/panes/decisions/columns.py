"""The rows and columns of the Decisions tab. The tab's request makes the records, and calls `decision_table`.

When the table is too wide, the column with the highest `drop_rank` is left out first. One without a rank stays.
A `Toned` is a text with its tone.
"""

from enum import Enum

from attrs import frozen

from yksched.decisions import Decision
from ykui.panes.base.tones import Tone, Toned, decision_tone
from ykui.panes.table.columns import prose_column, time_cell, toned_column
from ykui.panes.table.model import Column, Heading, Holds, Records, Table
from ykui.playback.scene import Subject
from ykui.text import compact
from ykui.why.wording.decisions import detail


class Match(Enum):
    """How a row compares with the golden. The value is the symbol in the first column."""

    NO_GOLDEN = Toned("")
    SAME = Toned("✓", Tone.GOOD)
    DIFFERS = Toned("✗", Tone.BAD)
    IS_GOLDEN = Toned("↳", Tone.BAD)  # The row holds the golden's own decision, under the one that differs.


@frozen
class DecisionRecord:
    """One row. With no decision, it is a gap in the events of a real cluster, and `gap` says why."""

    number: int
    decision: Decision | None
    match: Match = Match.NO_GOLDEN
    gap: str = ""

    @property
    def kind(self) -> Toned:
        if self.decision is None:
            return Toned("gap", Tone.WARN)
        return Toned(self.decision.op, decision_tone(self.decision.op))

    @property
    def pod_or_app(self) -> str:
        if self.decision is None:
            return self.gap
        return self.decision.subject

    @property
    def node(self) -> str:
        if self.decision is None:
            return ""
        return self.decision.node or ""

    @property
    def detail(self) -> str:
        if self.decision is None:
            return ""
        return detail(self.decision)


def _number_cell(record: DecisionRecord) -> Toned:
    return Toned(f"{record.number:,}", Tone.DIM)


def _time_cell(record: DecisionRecord) -> Toned:
    if record.match is Match.IS_GOLDEN:
        return Toned("golden:", Tone.WARN)
    if record.decision is None:
        return Toned("")
    return time_cell(record.decision.t)


def _tried_cell(record: DecisionRecord) -> Toned:
    decision = record.decision
    if decision is None or decision.apps_tried is None:
        return Toned("")
    return Toned(f"{compact(decision.apps_tried)}/{compact(decision.nodes_tried or 0)}")


def _nodes_then_apps_tried(record: DecisionRecord) -> tuple[int, int]:
    """A sort key. A row with no tried counts sorts below all others."""
    decision = record.decision
    if decision is None or decision.apps_tried is None:
        return -1, -1
    return decision.nodes_tried or 0, decision.apps_tried


def _subject(record: DecisionRecord) -> Subject | None:
    if record.decision is None:
        return None
    return Subject("decision", str(record.number))


def _searched_text(record: DecisionRecord) -> str:
    return f"{record.match.value.text} {record.kind.text} {record.pod_or_app} {record.node} {record.detail}"


_COLUMNS: tuple[Column[DecisionRecord], ...] = (
    toned_column("", lambda record: record.match.value),
    Column(Heading("#", Holds.NUMBER, drop_rank=2), _number_cell, sort_key=lambda record: record.number),
    Column(Heading("time", Holds.NUMBER), _time_cell, sort_key=lambda record: record.number),
    toned_column("decision", lambda record: record.kind),
    toned_column("pod or app", lambda record: Toned(record.pod_or_app)),
    toned_column("node", lambda record: Toned(record.node)),
    prose_column("detail", lambda record: record.detail),
    Column(Heading("tried", Holds.NUMBER, drop_rank=1), _tried_cell, sort_key=_nodes_then_apps_tried),
)


def decision_table(records: Records[DecisionRecord]) -> Table[DecisionRecord]:
    return Table(records, _COLUMNS, _subject, _searched_text, when_empty="No decision yet.")
