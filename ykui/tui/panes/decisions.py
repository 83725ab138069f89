"""The Decisions tab: the decisions so far, with runs of similar ones folded, and each compared with the golden."""

from bisect import bisect_left
from collections.abc import Sequence
from enum import Enum
from functools import partial
from operator import attrgetter

from attrs import frozen

from yksched.alignment import Kind
from yksched.decisions import Decision
from ykui.live.view import ClusterView
from ykui.playback.comparison import golden_comparison
from ykui.playback.folds import FoldedRows, FoldIndex
from ykui.playback.run import RunState
from ykui.playback.state import FeedState, KeepGoing, Subject
from ykui.tui.widgets.pane import PaneKeys
from ykui.tui.widgets.table import TablePane
from ykui.tui.widgets.table_model import (
    Column,
    ColumnKind,
    Heading,
    LazyList,
    Query,
    TableModel,
    TableRequest,
    prose_column,
    time_cell,
    toned_column,
)
from ykui.tui.widgets.theme import Tone, Toned, decision_tone
from ykui.wording.clock import Clock
from ykui.wording.text import compact, plural
from ykui.wording.traces import detail

_NO_DECISION = "No decision yet."
_FOLDED, _OPEN, _INSIDE = "▸", "▾", "│"
_COLUMNS_OF_MARKS = 4  # A click there opens a fold, or closes it.


class _Match(Enum):
    UNKNOWN = Toned("", Tone.ACCENT)
    SAME = Toned("✓", Tone.GOOD)
    DIFFERS = Toned("✗", Tone.BAD)
    IS_GOLDEN = Toned("↳", Tone.GOLDEN)  # The row holds the golden's own decision, under the first that differs.


@frozen
class _DecisionRecord:
    """A fold has the number, the time and the tried counts of its first decision."""

    number: int
    decisions: Sequence[Decision]  # Empty for a gap in the events of a real cluster, and several for a fold.
    match: _Match = _Match.UNKNOWN
    fold_mark: str = ""
    app: str = ""  # Of a fold.
    gap: str = ""  # Why there is one.
    is_real: bool = False  # A real cluster can explain only the pods that wait, so its pods are no links.

    @property
    def decision(self) -> Decision | None:
        return self.decisions[0] if self.decisions else None

    @property
    def is_fold(self) -> bool:
        return len(self.decisions) > 1

    @property
    def kind(self) -> Toned:
        if self.decision is None:
            return Toned("gap", Tone.WARN)
        times = f"{len(self.decisions):,} × " if self.is_fold else ""
        return Toned(times + self.decision.op, decision_tone(self.decision.op))

    @property
    def pod_or_app(self) -> Toned:
        if self.decision is None:
            return Toned(self.gap)
        if self.is_fold:
            return Toned(self.app)
        pod = self.decision.pod
        return Toned(self.decision.subject, link=Subject("pod", pod) if pod and not self.is_real else None)

    @property
    def node(self) -> Toned:
        nodes = {decision.node for decision in self.decisions if decision.node}
        if len(nodes) > 1:
            return Toned(plural(len(nodes), "node"), Tone.DIM)
        return next((Toned(node, link=Subject("node", node)) for node in nodes), Toned(""))

    @property
    def detail(self) -> str:
        if not self.is_fold:
            return detail(self.decision) if self.decision else ""
        first, last = self.decisions[0], self.decisions[-1]
        if detail(first) and all(detail(each) == detail(first) for each in self.decisions):
            return detail(first)
        return " … ".join(each.pod.rpartition("/")[2] for each in (first, last) if each.pod)


def _kind_or_state_cell(record: _DecisionRecord) -> Toned:
    state = record.decision and record.decision.state
    return Toned(f"→ {state}", Tone.DIM) if state else record.kind


def _mark_cell(record: _DecisionRecord) -> Toned:
    match = record.match.value
    return Toned(match.text + record.fold_mark, match.tone)


def _number_cell(record: _DecisionRecord) -> Toned:
    return Toned(f"{record.number:,}", Tone.DIM)


def _time_cell(record: _DecisionRecord, clock: Clock) -> Toned:
    if record.match is _Match.IS_GOLDEN:
        return Toned("golden:", Tone.GOLDEN)
    return time_cell(record.decision.t if record.decision else None, clock)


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
    decision = record.decision
    if decision is None:
        return f"gap {record.gap}"
    return f"{record.match.value.text} {decision.op} {decision.subject} {decision.node or ''} {detail(decision)}"


def _columns(clock: Clock, *, is_explaining: bool) -> tuple[Column[_DecisionRecord], ...]:
    """An explanation takes room from the table. The detail then gives way, so an app's new state is shown elsewhere."""
    kind_cell = _kind_or_state_cell if is_explaining else attrgetter("kind")
    return (
        toned_column("", _mark_cell),
        Column(Heading("#", ColumnKind.NUMBER, drop_rank=2), _number_cell, sort_key=lambda record: record.number),
        Column(
            Heading("time", ColumnKind.NUMBER), partial(_time_cell, clock=clock), sort_key=lambda record: record.number
        ),
        Column(Heading("decision"), kind_cell, sort_key=lambda record: record.kind.text),
        toned_column("pod or app", lambda record: record.pod_or_app),
        toned_column("node", lambda record: record.node),
        prose_column("detail", lambda record: record.detail, drop_rank=1 if is_explaining else 0),
        Column(Heading("tried", ColumnKind.NUMBER), _tried_cell, sort_key=_nodes_then_apps_tried),
    )


@frozen
class DecisionsRequest(TableRequest):
    folds: bool = False
    toggled: tuple[int, ...] = ()  # The indexes of the decisions at which the user has opened or closed a fold.

    def table_of_run(self, state: RunState) -> TableModel[_DecisionRecord]:
        index = _fold_index(state) if self.folds else FoldIndex(state.cursor)  # An empty index folds nothing.
        if self.folds:
            index.read_batch()
        records = _RecordsOfRun(state, FoldedRows(index, state.cursor.shown, self.toggled))
        return TableModel(
            LazyList(records.count, records.at),
            _columns(state.clock, is_explaining=state.subject is not None),
            _subject,
            _searched_text,
            _NO_DECISION,
            immutable=records.count,
            version=golden_comparison(state),
        )

    def table_of_cluster(self, view: ClusterView) -> TableModel[_DecisionRecord]:
        def record(index: int) -> _DecisionRecord:
            reported = view.decisions[index]
            decisions = [reported.decision] if reported.decision else []
            return _DecisionRecord(reported.number, decisions, gap=reported.gap, is_real=True)

        when_empty = view.diagnosis.troubles.get("events", _NO_DECISION)
        columns = _columns(view.clock, is_explaining=False)
        return TableModel(LazyList(len(view.decisions), record), columns, _subject, _searched_text, when_empty)

    def follow_up(self, state: FeedState, keep_going: KeepGoing) -> bool:
        if not (self.folds and isinstance(state, RunState)):
            return super().follow_up(state, keep_going)
        index = _fold_index(state)
        read_before = index.read
        while keep_going() and index.read_batch():
            pass
        return index.read > read_before


def _fold_index(state: RunState) -> FoldIndex:
    return state.cache.get(FoldIndex, lambda: FoldIndex(state.cursor))


class _RecordsOfRun:
    """The first decision that differs is followed by an extra row, which holds the golden's decision."""

    def __init__(self, state: RunState, rows: FoldedRows) -> None:
        self._cursor = state.cursor
        self._comparison = golden_comparison(state)
        self._rows = rows
        self._divergence = state.cursor.divergence
        self._row_of_golden = rows.row_of(self._divergence - 1) + 1 if self._divergence else rows.count
        self.count = rows.count + 1 if self._divergence else rows.count

    def at(self, row: int) -> _DecisionRecord:
        cursor = self._cursor
        if row == self._row_of_golden and self._divergence and cursor.golden:
            return _DecisionRecord(self._divergence, [cursor.golden[self._divergence - 1]], _Match.IS_GOLDEN)
        indexes, is_open = self._rows.at(row - 1 if row > self._row_of_golden else row)
        decisions = cursor.time_machine.decisions[indexes.start : indexes.stop]
        number, match = indexes.start + 1, self._match(indexes)
        if len(indexes) == 1:
            return _DecisionRecord(number, decisions, match, _INSIDE if is_open else "")
        app = cursor.index.app_of(decisions[0]) or ""
        return _DecisionRecord(number, decisions, match, _OPEN if is_open else _FOLDED, app)

    def _match(self, indexes: range) -> _Match:
        """After the divergence, only the alignment can tell which of the golden's decisions to compare with."""
        comparison = self._comparison
        if self._cursor.golden is None:
            return _Match.UNKNOWN
        if self._divergence is None or indexes.stop < self._divergence:
            return _Match.SAME
        if indexes.stop == self._divergence:
            return _Match.DIFFERS
        if comparison is None or indexes.stop > len(comparison.actual):
            return _Match.UNKNOWN
        first, stop = (bisect_left(comparison.places, index + 1) for index in (indexes.start, indexes.stop))
        kinds = (comparison.pair_at(comparison.differences[each]).kind for each in range(first, stop))
        return _Match.DIFFERS if any(kind is not Kind.MISSING for kind in kinds) else _Match.SAME


class DecisionsPane(TablePane):
    NAME = "decisions"
    TITLE = "Decisions"
    REQUEST = DecisionsRequest
    IS_LOG = True
    PREVIEWS_DECISION = True
    KEYS = (
        PaneKeys(("a",), "Open or fold the selected run of similar decisions", "fold"),
        PaneKeys((")", "("), "Open all folds, or close them", commands=("Open all folds", "Close all folds")),
    )

    def _start_afresh(self) -> None:
        super()._start_afresh()
        self._wants_folds = True
        self._toggled: tuple[int, ...] = ()

    def request_for(self, query: Query) -> DecisionsRequest:
        """A filter or a sort shows single decisions."""
        folds = self._wants_folds and not query.filter and query.sort_column is None
        return DecisionsRequest(query, folds, self._toggled)

    def keys_now(self) -> tuple[PaneKeys, ...]:
        return self.KEYS if self._fold_mark(self._selected) else self.KEYS[1:]

    def press(self, key: str) -> None:
        if key == "a":
            self._toggle_fold()
            return
        self._wants_folds, self._toggled = key == "(", ()
        self._change_query(self.query)

    def click(self, x: int, y: int) -> None:
        row = self.top + y - 1
        if y and x < _COLUMNS_OF_MARKS and self._fold_mark(row):
            self.move(row - self._selected)
            self._toggle_fold()
        else:
            super().click(x, y)

    def _toggle_fold(self) -> None:
        if self.subject is None:
            return
        self._toggled += (int(self.subject.name) - 1,)
        while self._fold_mark(self._selected) == _INSIDE:
            self._selected -= 1
        self._update()

    def _fold_mark(self, index: int) -> str:
        row = self.data.row(index) if self.data else None
        marks = row.cells[0] if row else None
        return marks.text.lstrip("✓✗↳") if isinstance(marks, Toned) else ""
