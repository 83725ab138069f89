"""The Decisions tab: the decisions so far, each compared with the golden if there is one."""

from enum import Enum
from functools import partial

from attrs import frozen

from yksched.decisions import Decision
from ykui.live.view import ClusterView
from ykui.playback.cursor import Cursor
from ykui.playback.run import RunState
from ykui.playback.state import Subject
from ykui.tui.widgets.table import TablePane
from ykui.tui.widgets.table_model import (
    Column,
    ColumnKind,
    Heading,
    LazyList,
    TableModel,
    TableRequest,
    prose_column,
    time_cell,
    toned_column,
)
from ykui.tui.widgets.theme import Tone, Toned, decision_tone
from ykui.wording.text import compact
from ykui.wording.traces import detail

_NO_DECISION = "No decision yet."


class _Match(Enum):
    NO_GOLDEN = Toned("")
    SAME = Toned("✓", Tone.GOOD)
    DIFFERS = Toned("✗", Tone.BAD)
    IS_GOLDEN = Toned("↳", Tone.BAD)  # The row holds the golden's own decision, under the one that differs.


@frozen
class _DecisionRecord:
    number: int
    decision: Decision | None  # None for a gap in the events of a real cluster.
    match: _Match = _Match.NO_GOLDEN
    gap: str = ""  # Why there is one.

    @property
    def kind(self) -> Toned:
        if self.decision is None:
            return Toned("gap", Tone.WARN)
        return Toned(self.decision.op, decision_tone(self.decision.op))

    @property
    def pod_or_app(self) -> str:
        return self.decision.subject if self.decision else self.gap

    @property
    def node(self) -> str:
        return self.decision.node or "" if self.decision else ""

    @property
    def detail(self) -> str:
        return detail(self.decision) if self.decision else ""


def _number_cell(record: _DecisionRecord) -> Toned:
    return Toned(f"{record.number:,}", Tone.DIM)


def _time_cell(record: _DecisionRecord) -> Toned:
    if record.match is _Match.IS_GOLDEN:
        return Toned("golden:", Tone.WARN)
    return time_cell(record.decision.t if record.decision else None)


def _tried_cell(record: _DecisionRecord) -> Toned:
    decision = record.decision
    if decision is None or decision.apps_tried is None:
        return Toned("")
    return Toned(f"{compact(decision.apps_tried)}/{compact(decision.nodes_tried or 0)}")


def _nodes_then_apps_tried(record: _DecisionRecord) -> tuple[int, int]:
    decision = record.decision
    if decision is None or decision.apps_tried is None:
        return -1, -1
    return decision.nodes_tried or 0, decision.apps_tried


def _subject(record: _DecisionRecord) -> Subject | None:
    return Subject("decision", str(record.number)) if record.decision else None


def _searched_text(record: _DecisionRecord) -> str:
    return f"{record.match.value.text} {record.kind.text} {record.pod_or_app} {record.node} {record.detail}"


_COLUMNS: tuple[Column[_DecisionRecord], ...] = (
    toned_column("", lambda record: record.match.value),
    Column(Heading("#", ColumnKind.NUMBER, drop_rank=2), _number_cell, sort_key=lambda record: record.number),
    Column(Heading("time", ColumnKind.NUMBER), _time_cell, sort_key=lambda record: record.number),
    toned_column("decision", lambda record: record.kind),
    toned_column("pod or app", lambda record: Toned(record.pod_or_app)),
    toned_column("node", lambda record: Toned(record.node)),
    prose_column("detail", lambda record: record.detail),
    Column(Heading("tried", ColumnKind.NUMBER, drop_rank=1), _tried_cell, sort_key=_nodes_then_apps_tried),
)


class DecisionsRequest(TableRequest):
    def table_of_run(self, state: RunState) -> TableModel[_DecisionRecord]:
        cursor = state.cursor
        count = cursor.shown if cursor.divergence is None else cursor.shown + 1
        records = LazyList(count, partial(_record_of_run, cursor))
        return TableModel(records, _COLUMNS, _subject, _searched_text, _NO_DECISION, immutable=count)

    def table_of_cluster(self, view: ClusterView) -> TableModel[_DecisionRecord]:
        def record(index: int) -> _DecisionRecord:
            reported = view.decisions[index]
            return _DecisionRecord(reported.number, reported.decision, gap=reported.gap)

        when_empty = view.diagnosis.troubles.get("events", _NO_DECISION)
        return TableModel(LazyList(len(view.decisions), record), _COLUMNS, _subject, _searched_text, when_empty)


def _record_of_run(cursor: Cursor, index: int) -> _DecisionRecord:
    """The first decision that differs is followed by an extra row, which holds the golden's decision."""
    divergence = cursor.divergence
    if cursor.golden and index == divergence:
        return _DecisionRecord(index, cursor.golden[index - 1], _Match.IS_GOLDEN)
    number = index if divergence is not None and index > divergence else index + 1
    return _DecisionRecord(number, cursor.time_machine.decisions[number - 1], _match(cursor, number))


def _match(cursor: Cursor, number: int) -> _Match:
    if cursor.golden is None:
        return _Match.NO_GOLDEN
    return _Match.SAME if cursor.index.matches_golden(number) else _Match.DIFFERS


class DecisionsPane(TablePane):
    NAME = "decisions"
    TITLE = "Decisions"
    REQUEST = DecisionsRequest
    IS_LOG = True
    PREVIEWS_DECISION = True
