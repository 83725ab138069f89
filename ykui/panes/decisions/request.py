"""Reads the rows of the Decisions tab, in the worker thread: from a run, or from the events of a real cluster.

The base class, `TableRequest`, calls one of the two `table_of_` methods, and cuts the table down to the rows in view.
"""

from functools import partial

from attrs import evolve

from ykui.live.feed.picture import Picture
from ykui.panes.decisions.columns import DecisionRecord, Match, decision_table
from ykui.panes.table.model import Records, Table
from ykui.panes.table.request import TableRequest
from ykui.playback.cursor import Cursor
from ykui.playback.run_scene import RunScene


class DecisionsRequest(TableRequest):
    def table_of_run(self, scene: RunScene) -> Table[DecisionRecord]:
        cursor = scene.cursor
        count = cursor.shown
        if cursor.divergence is not None:
            count += 1  # For the row with the golden's decision.
        table = decision_table(Records(count, partial(_record_of_run, cursor)))
        return evolve(table, settled=count)  # `settled` is the number of rows that never change.

    def table_of_cluster(self, picture: Picture) -> Table[DecisionRecord]:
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
    return DecisionRecord(number, cursor.history.decisions[number - 1], _match(cursor, number))


def _match(cursor: Cursor, number: int) -> Match:
    if cursor.golden is None:
        return Match.NO_GOLDEN
    if cursor.index.matches_golden(number):
        return Match.SAME
    return Match.DIFFERS
