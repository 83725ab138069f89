"""Splits a text into rows and cells, at a delimiter or at fixed widths."""

import csv
import io
import re
import unicodedata
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice, pairwise

from attrs import frozen

from yksched.errors import InputError, Problem
from ykui.importers.sources import InputFile, decoded

LONGEST_CELL = 1000
MOST_ROWS_ABOVE_THE_HEADING = 30
# What people and programs write, in lower case, in a cell that has no number.
NO_VALUE = frozenset(("", "-", "--", "–", "—", "n/a", "na", "nan", "nat", "none", "null", "unknown", "\\n"))
_DELIMITERS = ",;\t|"
_BYTES_TO_SEARCH = 256 * 1024
_RULER = re.compile(r"-+(?: +-+)+ *")  # The line below a heading of fixed widths.

Record = tuple[int, list[str]]  # The line on which a row begins, and its cells.


@frozen
class Grid:
    """The cells of a file or of a worksheet, before anything is known of their meaning."""

    name: str
    top: list[Record]  # The rows among which the heading may be.
    records: Callable[[], Iterator[Record]]  # All rows, from the first.
    delimiter: str = ""  # Empty if the cells are not told apart by one.


def text_grids(source: InputFile) -> list[Grid]:
    """Each way in which the text might be split. The one that gives the expected heading is the right one."""
    beginning = decoded(source.data[:_BYTES_TO_SEARCH])
    grids = []

    def add(split: Callable[[str], Iterator[Record]], delimiter: str = "") -> None:
        grids.append(Grid(source.name, _top_of(split(beginning)), lambda: split(decoded(source.data)), delimiter))

    for delimiter in _DELIMITERS:
        add(partial(_delimited, delimiter=delimiter, file=source.name), delimiter)
    first_lines = beginning.splitlines()[: MOST_ROWS_ABOVE_THE_HEADING + 1]
    ruler = next(filter(_RULER.fullmatch, first_lines), None)
    if ruler:
        add(partial(_at_fixed_widths, ruler=ruler))
    return grids


def unquoted(source: InputFile, delimiter: str) -> Iterator[Record]:
    """The rows of a text in which a quote is a character like any other."""
    for number, line in enumerate(io.StringIO(decoded(source.data), newline=None), start=1):
        yield number, line.split(delimiter)


def _top_of(records: Iterator[Record]) -> list[Record]:
    top = []
    try:
        for record in islice(records, MOST_ROWS_ABOVE_THE_HEADING):
            top.append(record)
    except InputError:
        pass  # If the heading is above the fault, reading the rows will report it.
    return top


def _delimited(text: str, delimiter: str, file: str) -> Iterator[Record]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True, strict=True)
    line = 1
    try:
        for record in reader:
            yield line, record
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(Problem(file, f"not valid CSV; are the quotes right? ({error})", line)) from None


def _at_fixed_widths(text: str, ruler: str) -> Iterator[Record]:
    """Each run of dashes in the ruler begins a column."""
    starts = [dashes.start() for dashes in re.finditer("-+", ruler)]
    columns = [slice(start, end) for start, end in pairwise([*starts, None])]
    for number, line in enumerate(text.splitlines(), start=1):
        if not _RULER.fullmatch(line):
            yield number, [line[column] for column in columns]


def tidied(cell: str) -> str:
    """The cell with single, plain spaces, and with one Unicode form for each character that has several."""
    if not cell.isascii():
        cell = unicodedata.normalize("NFKC", cell).replace("\N{ZERO WIDTH SPACE}", "").replace("\ufeff", "")
        cell = cell.replace("\N{MINUS SIGN}", "-")
    return " ".join(cell.split())
