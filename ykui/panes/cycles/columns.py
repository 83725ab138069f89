"""The columns of the Cycles tab. The tab's request calls `cycle_table` for a run, and `poll_table` for a real cluster.

In a run, a row is one cycle, or several cycles that follow each other, decided nothing and had the same counts.
A real YuniKorn reports no single cycles, so there a row is a `Reading`: the metrics of one poll.
When room is short, the column with the highest `drop_rank` is left out first. One with 0 always stays.
"""

from yksched.engine import CycleRow
from ykui.live.feed.readings import TRIED_FIGURES, USUAL_FIGURES, Figure, Reading
from ykui.live.wording import wall_clock
from ykui.panes.base.tones import Toned, decision_tone
from ykui.panes.table.columns import count_column, time_cell, toned_column
from ykui.panes.table.model import Column, Heading, Holds, Records, Table
from ykui.playback.scene import Subject
from ykui.text import machine_time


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
