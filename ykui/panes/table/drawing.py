"""Draws the lines of a table for `TablePane`: the headings, each row, and a last line about the filter.

`widths` gives the width of each column that is shown, by its index. `width` is that of the whole pane.
A `Page` has the rows that were read for the screen, and a `Query` has the user's filter and sort column.
A `Line` is a list of coloured pieces. `ink` makes a piece of text, and `blank` makes one of spaces.
"""

from collections.abc import Mapping

from rich.cells import cell_len

from ykui.panes.base.charts import usage_bar
from ykui.panes.base.colours import BACKGROUND, PANEL, SELECTED
from ykui.panes.base.lines import Line, blank, fit, ink
from ykui.panes.base.tones import Tone
from ykui.panes.base.usage import Usage
from ykui.panes.table.model import Cell, Holds, Page, Query, Row
from ykui.panes.table.widths import GAP

MARGIN = 1  # On the left, for the mark of the chosen row.


def wanted_widths(page: Page, query: Query) -> list[int]:
    """The width that each column needs for this page. A column whose cells are all empty needs none."""
    widths = []
    for index, heading in enumerate(page.headings):
        widest = max((_cell_width(row.cells[index]) for row in page.rows), default=0)
        if widest or not page.rows:
            widest = max(widest, len(heading.title + _sort_arrow(index, query)))
        widths.append(widest)
    return widths


def _cell_width(cell: Cell) -> int:
    """A bar takes whatever room it is given, so it asks for only one character."""
    if isinstance(cell, Usage):
        return 1
    return cell_len(cell.text)


def _sort_arrow(column: int, query: Query) -> str:
    if column != query.sort_column:
        return ""
    return "▾" if query.descending else "▴"


def heading_line(page: Page, query: Query, widths: Mapping[int, int], width: int) -> Line:
    line = [blank(MARGIN, PANEL)]
    for column, room in widths.items():
        heading = page.headings[column]
        arrow = _sort_arrow(column, query)
        title = fit(heading.title + arrow, room, right=heading.holds is Holds.NUMBER)
        line.append(ink(title + " " * GAP, Tone.WARN if arrow else Tone.DIM, PANEL, bold=True))
    return [*line, blank(width, PANEL)]


def row_line(page: Page, row: Row, widths: Mapping[int, int], width: int, *, chosen: bool) -> Line:
    background = BACKGROUND
    line = [blank(MARGIN)]
    if chosen:
        background = SELECTED
        line = [ink("▌", Tone.INFO, SELECTED)]
    for column, room in widths.items():
        cell = row.cells[column]
        holds = page.headings[column].holds
        if isinstance(cell, Usage):
            line += [*usage_bar(cell, room, background), blank(GAP, background)]
        else:
            text = fit(cell.text, room, right=holds is Holds.NUMBER, keep_end=holds is Holds.NAME)
            line.append(ink(text + " " * GAP, cell.tone, background))
    if chosen:
        line.append(blank(width, SELECTED))
    return line


def filter_line(page: Page, query: Query) -> Line:
    """The last line: how many rows pass the filter, or how far the reading of a long table has come."""
    if page.unread:
        done = 1 - page.unread / page.total_without_filter
        return [ink(f" Reading the rows: {done:.0%} so far…", Tone.WARN)]
    found = f"  {page.total:,} of {page.total_without_filter:,} rows. Esc clears the filter."
    return [ink(f" / {query.filter}", Tone.WARN, bold=True), ink(found, Tone.DIM)]
