"""The usual kinds of column, of which the tabs build their tables.

Each takes a function that reads its value from a record. A record is the data of one row.
When room is short, the column with the highest `drop_rank` is left out first. One with 0 always stays.
`Holds` is the kind of content in a column. It decides how far the column may be shortened.
"""

from collections.abc import Callable

from yksched.resources import Amounts
from ykui.panes.base.tones import Tone, Toned
from ykui.panes.base.usage import Usage
from ykui.panes.table.model import Column, Heading, Holds, Record
from ykui.text import brief, clock, natural, span

NOTHING = Toned("·", Tone.DIM)  # The cell for a zero, or for no amount.


def name_column(
    title: str, name: Callable[[Record], str], *, tone: Tone = Tone.PLAIN, drop_rank: int = 0
) -> Column[Record]:
    """A column of names. It sorts node-2 before node-10."""
    return Column(
        Heading(title, Holds.NAME, drop_rank),
        cell=lambda record: Toned(name(record), tone),
        sort_key=lambda record: natural(name(record)),
    )


def toned_column(title: str, toned: Callable[[Record], Toned], holds: Holds = Holds.NAME) -> Column[Record]:
    """A column of texts, in which each record chooses its own tone."""
    return Column(Heading(title, holds), cell=toned, sort_key=lambda record: toned(record).text)


def prose_column(title: str, text: Callable[[Record], str], *, drop_rank: int = 0) -> Column[Record]:
    """A column of free text, in a dim tone."""
    return Column(
        Heading(title, Holds.PROSE, drop_rank),
        cell=lambda record: Toned(text(record), Tone.DIM),
        sort_key=text,
    )


def count_column(title: str, count: Callable[[Record], int], *, drop_rank: int = 0) -> Column[Record]:
    """Zero is a faint dot, so that the other numbers stand out."""

    def cell(record: Record) -> Toned:
        number = count(record)
        if number == 0:
            return NOTHING
        return Toned(f"{number:,}")

    return Column(Heading(title, Holds.NUMBER, drop_rank), cell, sort_key=count)


def duration_column(title: str, ms: Callable[[Record], int], *, drop_rank: int = 0) -> Column[Record]:
    return Column(Heading(title, Holds.NUMBER, drop_rank), cell=lambda record: Toned(span(ms(record))), sort_key=ms)


def amounts_column(title: str, amounts: Callable[[Record], Amounts], *, drop_rank: int = 0) -> Column[Record]:
    """A column of resources, such as "2 cpu 4Gi". It sorts by cpu, and then by memory."""

    def sort_key(record: Record) -> tuple[int, int]:
        return amounts(record).get("vcore", 0), amounts(record).get("memory", 0)

    return Column(Heading(title, Holds.PROSE, drop_rank), lambda record: Toned(brief(amounts(record))), sort_key)


def bar_column(title: str, usage: Callable[[Record], Usage]) -> Column[Record]:
    return Column(Heading(title, Holds.BAR), cell=usage, sort_key=lambda record: usage(record).used)


def time_cell(ms: int | None) -> Toned:
    """A simulated time. The hours are left out in the first hour."""
    if ms is None:
        return Toned("")
    return Toned(clock(ms).removeprefix("00:"), Tone.DIM)
