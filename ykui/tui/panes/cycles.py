"""The Cycles tab: a table of the scheduling cycles so far, with what each tried. For a real cluster, it lists polls."""

from attrs import evolve

from yksched.engine.cycle_log import CycleRow
from ykui.live.readings import TRIED_FIGURES, USUAL_FIGURES, Figure, Reading
from ykui.live.scene import ClusterView
from ykui.live.wording import wall_clock
from ykui.playback.run import RunScene
from ykui.playback.scene import Subject
from ykui.tui.drawing import Toned, decision_tone
from ykui.tui.panes.table import TablePane
from ykui.tui.panes.table_model import (
    Column,
    Heading,
    Holds,
    Records,
    Table,
    TableRequest,
    count_column,
    time_cell,
    toned_column,
)
from ykui.wording.text import machine_time

# WAS panes.cycles.columns
# The columns of the Cycles tab. The tab's request calls `cycle_table` for a run, and `poll_table` for a real cluster.
#
# In a run, a row is one cycle, or several cycles that follow each other, decided nothing and had the same counts.
# A real YuniKorn reports no single cycles, so there a row is a `Reading`: the metrics of one poll.
# When room is short, the column with the highest `drop_rank` is left out first. One with 0 always stays.


def _outcome(row: CycleRow) -> Toned:
    if row.outcome:
        text = str(row.outcome)
    elif row.pending:
        text = "no decision"
    else:
        text = "idle"
    return Toned(text, decision_tone(row.outcome))


def _repeats(row: CycleRow) -> Toned:
    if row.cycles == 1:
        return Toned("")
    return Toned(f"×{row.cycles:,}")


def _time_taken(row: CycleRow) -> Toned:
    return Toned(machine_time(row.mean_ns))


_CYCLE_COLUMNS: tuple[Column[CycleRow], ...] = (
    count_column("cycle", lambda row: row.first),
    Column(Heading("×", Holds.NUMBER), _repeats, sort_key=lambda row: row.cycles),
    Column(Heading("time", Holds.NUMBER), lambda row: time_cell(row.t), sort_key=lambda row: row.first),
    toned_column("outcome", _outcome),
    count_column("apps", lambda row: row.apps_tried),
    count_column("nodes", lambda row: row.nodes_tried),
    Column(Heading("ykui took", Holds.NUMBER), _time_taken, sort_key=lambda row: row.mean_ns),
    count_column("running", lambda row: row.running, drop_rank=2),
    count_column("pending", lambda row: row.pending, drop_rank=1),
)


def cycle_table(rows: Records[CycleRow]) -> Table[CycleRow]:
    return Table(
        rows,
        _CYCLE_COLUMNS,
        subject=lambda row: Subject("cycle", str(row.first)),
        searched_text=lambda row: f"{row.first} {time_cell(row.t).text} {_outcome(row).text}",
        when_empty="No cycle yet.",
    )


def _figure_column(figure: Figure, title: str, drop_rank: int) -> Column[Reading]:
    return Column(
        Heading(title, Holds.NUMBER, drop_rank),
        cell=lambda reading: Toned(figure.text(reading)),
        sort_key=lambda reading: figure.value(reading) or 0,
    )


_POLL_COLUMNS: tuple[Column[Reading], ...] = (
    Column(Heading("polled at"), lambda reading: Toned(wall_clock(reading.now)), lambda reading: reading.now),
    *(_figure_column(figure, figure.short_title, drop_rank=0) for figure in USUAL_FIGURES),
    *(_figure_column(figure, figure.title, drop_rank=1) for figure in TRIED_FIGURES),
)


def poll_table(readings: Records[Reading]) -> Table[Reading]:
    return Table(
        readings,
        _POLL_COLUMNS,
        subject=lambda reading: None,
        searched_text=lambda reading: wall_clock(reading.now),
        when_empty="No poll yet.",
    )


# WAS panes.cycles.request
# Reads the rows of the Cycles tab, in the worker thread: the cycles of a run so far, or the polls of a cluster.
#
# The base class, `TableRequest`, calls one of the two `table_of_` methods, and cuts the table down to the rows in view.
# `Records` is a number of rows, with a function that makes one row when it is needed.
# A `Reading` holds the scheduler's metrics from one poll.


class CyclesRequest(TableRequest):
    def table_of_run(self, scene: RunScene) -> Table[CycleRow]:
        # Equal idle cycles share a row. A row stands for `cycles` cycles, from number `first` on.
        log = scene.time_machine.log
        latest = scene.simulation.cycle

        def row_at(index: int) -> CycleRow:
            """After going back, the last row may also count cycles that lie in the future. Leave those out."""
            row = log[index]
            return row._replace(cycles=min(row.cycles, latest + 1 - row.first))

        count = log.rows_until(latest)
        # `settled` is the number of rows that never change. The last row can, since further idle cycles may join it.
        return evolve(cycle_table(Records(count, row_at)), settled=max(0, count - 1))

    def table_of_cluster(self, picture: ClusterView) -> Table[Reading]:
        return poll_table(Records.of(picture.readings))


# WAS panes.cycles.pane
# The Cycles tab: a table of the scheduling cycles so far, with what each tried. For a real cluster, it lists polls.
#
# `TablePane` draws the table and answers its keys. This file only says what is special about this tab.


class CyclesPane(TablePane):
    NAME = "cycles"  # The worker thread sends this tab's data under this name.
    TITLE = "Cycles"  # It is shown in the row of tabs.
    REQUEST = CyclesRequest  # It reads the rows, in the worker thread.
    IS_LOG = True  # New rows come at the end, and the table scrolls to follow them.
