"""The Cycles tab: the scheduling cycles so far, with what each tried.

Consecutive idle cycles with equal counts share a row. A real YuniKorn reports no single cycles, so its rows are polls.
"""

from yksched.engine.cycle_log import CycleRow
from ykui.live.readings import TRIED_FIGURES, USUAL_FIGURES, Figure, Reading, step_figures
from ykui.live.view import ClusterView
from ykui.observed.times import wall_clock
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
    count_column,
    time_cell,
    toned_column,
)
from ykui.tui.widgets.theme import Tone, Toned, decision_tone
from ykui.wording.text import machine_time


def _outcome(row: CycleRow) -> Toned:
    if row.outcome:
        return Toned(str(row.outcome), decision_tone(row.outcome))
    return Toned("no decision" if row.pending else "idle", Tone.DIM)


def _repeats(row: CycleRow) -> Toned:
    return Toned(f"×{row.cycles:,}" if row.cycles > 1 else "")


def _time_taken(row: CycleRow) -> Toned:
    return Toned(machine_time(row.mean_ns))


_CYCLE_COLUMNS: tuple[Column[CycleRow], ...] = (
    count_column("cycle", lambda row: row.first),
    Column(Heading("×", ColumnKind.NUMBER), _repeats, sort_key=lambda row: row.cycles),
    Column(Heading("time", ColumnKind.NUMBER), lambda row: time_cell(row.t), sort_key=lambda row: row.first),
    toned_column("outcome", _outcome),
    count_column("apps", lambda row: row.apps_tried),
    count_column("nodes", lambda row: row.nodes_tried),
    Column(Heading("ykui took", ColumnKind.NUMBER), _time_taken, sort_key=lambda row: row.mean_ns),
    count_column("running", lambda row: row.running, drop_rank=2),
    count_column("pending", lambda row: row.pending, drop_rank=1),
)


def _figure_column(figure: Figure, title: str, drop_rank: int) -> Column[Reading]:
    return Column(
        Heading(title, ColumnKind.NUMBER, drop_rank),
        cell=lambda reading: Toned(figure.text(reading)),
        sort_key=lambda reading: figure.value(reading) or 0,
    )


def _poll_columns(latest: Reading) -> tuple[Column[Reading], ...]:
    steps = [figure for figure in step_figures(latest) if figure.is_exported(latest)]
    return (
        Column(Heading("polled at"), lambda reading: Toned(wall_clock(reading.now)), lambda reading: reading.now),
        *(_figure_column(figure, figure.short_title, drop_rank=0) for figure in USUAL_FIGURES),
        *(_figure_column(figure, figure.short_title, drop_rank=1) for figure in steps),
        *(_figure_column(figure, figure.title, drop_rank=2) for figure in TRIED_FIGURES if latest.last_tried),
    )


class CyclesRequest(TableRequest):
    def table_of_run(self, state: RunState) -> TableModel[CycleRow]:
        log, latest = state.time_machine.log, state.simulation.cycle

        def row_at(index: int) -> CycleRow:
            row = log[index]  # After going back, the last row may also count cycles that lie in the future.
            return row._replace(cycles=min(row.cycles, latest + 1 - row.first))

        count = log.rows_until(latest)
        return TableModel(
            LazyList(count, row_at),
            _CYCLE_COLUMNS,
            subject=lambda row: Subject("cycle", str(row.first)),
            searched_text=lambda row: f"{row.first} {time_cell(row.t).text} {_outcome(row).text}",
            when_empty="No cycle yet.",
            immutable=max(0, count - 1),  # More idle cycles may join the last row.
        )

    def table_of_cluster(self, view: ClusterView) -> TableModel[Reading]:
        return TableModel(
            LazyList.of(view.readings),
            _poll_columns(view.readings[-1]),
            subject=lambda reading: None,
            searched_text=lambda reading: wall_clock(reading.now),
            when_empty="No poll yet.",
        )


class CyclesPane(TablePane):
    NAME = "cycles"
    TITLE = "Cycles"
    REQUEST = CyclesRequest
    IS_LOG = True
