"""The Decisions tab: a table of the decisions so far, each compared with the golden if there is one."""

from enum import Enum
from functools import partial

from attrs import evolve, frozen

from yksched.decisions import Decision
from ykui.live.scene import ClusterView
from ykui.playback.cursor import Cursor
from ykui.playback.run import RunScene
from ykui.playback.scene import Subject
from ykui.tui.drawing import Tone, Toned, decision_tone
from ykui.tui.panes.table import TablePane
from ykui.tui.panes.table_model import (
    Column,
    Heading,
    Holds,
    Records,
    Table,
    TableRequest,
    prose_column,
    time_cell,
    toned_column,
)
from ykui.wording.decisions import detail
from ykui.wording.text import compact

# WAS panes.decisions.columns
# The rows and columns of the Decisions tab. The tab's request makes the records, and calls `decision_table`.
#
# When the table is too wide, the column with the highest `drop_rank` is left out first. One without a rank stays.
# A `Toned` is a text with its tone.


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


# WAS panes.decisions.request
# Reads the rows of the Decisions tab, in the worker thread: from a run, or from the events of a real cluster.
#
# The base class, `TableRequest`, calls one of the two `table_of_` methods, and cuts the table down to the rows in view.


class DecisionsRequest(TableRequest):
    def table_of_run(self, scene: RunScene) -> Table[DecisionRecord]:
        cursor = scene.cursor
        count = cursor.shown
        if cursor.divergence is not None:
            count += 1  # For the row with the golden's decision.
        table = decision_table(Records(count, partial(_record_of_run, cursor)))
        return evolve(table, settled=count)  # `settled` is the number of rows that never change.

    def table_of_cluster(self, picture: ClusterView) -> Table[DecisionRecord]:
        def record(index: int) -> DecisionRecord:
            seen = picture.decisions[index]  # It is a decision, or a gap in which events may have been missed.
            return DecisionRecord(seen.number, seen.decision, gap=seen.gap)

        table = decision_table(Records(len(picture.decisions), record))
        # If the events could not be read, an empty table says why.
        return evolve(table, when_empty=picture.snapshot.troubles.get("events", table.when_empty))


def _record_of_run(cursor: Cursor, index: int) -> DecisionRecord:
    """The row with this index. Indexes count from 0, and the numbers of decisions from 1.

    The first decision that differs is followed by an extra row, which holds the golden's decision.
    """
    divergence = cursor.divergence
    if cursor.golden and index == divergence:
        return DecisionRecord(index, cursor.golden[index - 1], Match.IS_GOLDEN)
    number = index + 1
    if divergence is not None and index > divergence:
        number -= 1
    return DecisionRecord(number, cursor.time_machine.decisions[number - 1], _match(cursor, number))


def _match(cursor: Cursor, number: int) -> Match:
    if cursor.golden is None:
        return Match.NO_GOLDEN
    if cursor.index.matches_golden(number):
        return Match.SAME
    return Match.DIFFERS


# WAS panes.decisions.pane
# The Decisions tab: a table of the decisions so far, each compared with the golden if there is one.
#
# `TablePane` draws the table and answers its keys. This file only says what is special about this tab.


class DecisionsPane(TablePane):
    NAME = "decisions"  # The worker thread sends this tab's data under this name.
    TITLE = "Decisions"  # It is shown in the row of tabs.
    REQUEST = DecisionsRequest  # It reads the rows, in the worker thread.
    IS_LOG = True  # New rows come at the end, and the table scrolls to follow them.
    SHOWS_LATEST_DECISION = True  # After a step or a seek, the side pane explains the latest decision.
