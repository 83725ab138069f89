"""Draws a table of any length, and answers its keys. It holds only the page of rows that the feed has sent."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import zip_longest
from typing import ClassVar

from attrs import evolve, frozen
from rich.cells import cell_len

from ykui.playback.commands import Explain
from ykui.playback.scene import Subject
from ykui.tui.drawing import BACKGROUND, PANEL, SELECTED, Line, Tone, blank, fit, ink, usage_bar
from ykui.tui.panes.base import PaneWidget, TabPane
from ykui.tui.panes.figures import Usage
from ykui.tui.panes.table_model import Cell, Heading, Holds, Page, Query, Row, TableRequest

# WAS panes.table.widths
# Shares a table's width among its columns. `TablePane` calls `share_width` each time that it draws.
#
# First, columns are left out until the rest fit: the one with the highest `drop_rank` first, and never one with 0.
# Then the rest are made as wide as the room allows.
# A heading's `holds` says which kind of column it is: names, prose (free text), bars or numbers.

GAP = 2  # Between two columns.
_NARROWEST = 6
_WIDEST_BAR = 24


@frozen
class _Limits:
    """The most that each kind of column may take. A number is never shortened."""

    name: int
    prose: int
    bar: int


# Columns are shortened this far before one of them is left out.
_COMFORTABLE = _Limits(name=26, prose=24, bar=8)
# A column with a `drop_rank` of 1 is left out only if the table does not fit under these limits.
_TIGHT = _Limits(name=26, prose=10, bar=_NARROWEST)


@lru_cache(maxsize=32)
def share_width(headings: tuple[Heading, ...], wanted: tuple[int, ...], room: int) -> dict[int, int]:
    """The width of each column that is shown, by its index. A column that wants no width is left out."""
    layout = _Layout(headings, wanted, room)
    layout.drop_columns_until_they_fit()
    return layout.widths(layout.widest_limits())


class _Layout:
    """`wanted` has the width that each column needs in full, and `room` is the width of the whole table."""

    def __init__(self, headings: Sequence[Heading], wanted: Sequence[int], room: int) -> None:
        self._headings = headings
        self._wanted = wanted
        self._room = room
        self._shown = [index for index, width in enumerate(wanted) if width]

    def drop_columns_until_they_fit(self) -> None:
        for index in sorted(self._shown, key=lambda index: -self._headings[index].drop_rank):
            rank = self._headings[index].drop_rank
            limits = _TIGHT if rank == 1 else _COMFORTABLE
            if rank and not self._fits(limits):
                self._shown.remove(index)

    def widest_limits(self) -> _Limits:
        """Give spare room to names first, then to prose, and then to bars."""
        longest = min(self._room, max(self._wanted, default=0))
        limits = _Limits(_NARROWEST, _NARROWEST, _NARROWEST)
        sizes = range(_NARROWEST, longest + 1)
        limits = self._last_that_fits(limits, [_Limits(size, min(size, _TIGHT.prose), _NARROWEST) for size in sizes])
        limits = self._last_that_fits(limits, [evolve(limits, prose=size) for size in sizes])
        return self._last_that_fits(limits, [evolve(limits, bar=size) for size in range(_NARROWEST, _WIDEST_BAR + 1)])

    def widths(self, limits: _Limits) -> dict[int, int]:
        return {index: self._width(index, limits) for index in self._shown}

    def _last_that_fits(self, otherwise: _Limits, growing: list[_Limits]) -> _Limits:
        """The widest of the `growing` limits under which the table fits. If there is none, `otherwise`."""
        return next(filter(self._fits, reversed(growing)), otherwise)

    def _fits(self, limits: _Limits) -> bool:
        gaps = GAP * (len(self._shown) - 1)
        return sum(self.widths(limits).values()) + gaps <= self._room

    def _width(self, index: int, limits: _Limits) -> int:
        wanted = self._wanted[index]
        match self._headings[index].holds:
            case Holds.NAME:
                return min(wanted, limits.name)
            case Holds.PROSE:
                return min(wanted, limits.prose)
            case Holds.BAR:
                return limits.bar
            case Holds.NUMBER:
                return wanted


# WAS panes.table.drawing
# Draws the lines of a table for `TablePane`: the headings, each row, and a last line about the filter.
#
# `widths` gives the width of each column that is shown, by its index. `width` is that of the whole pane.
# A `Page` has the rows that were read for the screen, and a `Query` has the user's filter and sort column.
# A `Line` is a list of coloured pieces. `ink` makes a piece of text, and `blank` makes one of spaces.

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


# WAS panes.table.pane
# Draws a table of any length, and answers its keys. It holds only the page of rows that the feed has sent.


class TablePane(TabPane[Page]):
    """The base class of the tabs that are tables. The screen calls its public methods for the user's keys.

    Textual's DataTable is not used. It holds all rows, and is far too slow for the 100,000 that a run can have.
    The base class gives `data`, which is the latest `Page` or None, and `top`, the index of the first row in view.
    """

    REQUEST: ClassVar[type[TableRequest]]  # It reads the rows, in the worker thread.
    IS_LOG: ClassVar[bool] = False  # New rows come at the end, and the table follows them.

    def __init__(self, shared_widget: PaneWidget | None = None) -> None:
        super().__init__(shared_widget)
        self._start_afresh()

    def _start_afresh(self) -> None:
        self.view = Query()  # The filter and the sort that the user has chosen.
        self._chosen = 0  # The index of the row that the keys act on.
        self._follows = self.IS_LOG  # While this is True, the chosen row is always the last one.
        self._wanted_widths: tuple[int, ...] = ()  # They never shrink, so that the columns stay in their places.
        self._widths: dict[int, int] = {}  # Of the columns that are shown, by their index.

    @property
    def subject(self) -> Subject | None:
        """What the chosen row is about."""
        row = self.data and self.data.row(self._chosen)
        return row.subject if row else None

    @property
    def _has_last_line(self) -> bool:
        """Whether there is a line under the rows, about the filter or about rows that are still to be read."""
        return bool(self.view.filter or (self.data and self.data.unread))

    @property
    def _rows_in_view(self) -> int:
        other_lines = 2 if self._has_last_line else 1  # The headings always take one.
        return max(1, self.widget.size.height - other_lines)

    @property
    def _can_follow(self) -> bool:
        """Whether new rows appear at the end, so that the table can scroll along with them."""
        return self.IS_LOG and self.view.sort_column is None

    def request(self) -> TableRequest:
        """Ask for as many rows as the whole screen has, so that the request stays the same as the side pane opens."""
        top = None if self._follows else self.top
        return self.REQUEST(evolve(self.view, top=top, height=self.widget.app.size.height))

    def reset(self) -> None:
        self._start_afresh()
        super().reset()

    def cursor_moved(self) -> None:
        """The user has gone to another moment of the run, so a log follows its last row again."""
        self._follows = self._can_follow

    def move(self, lines: int) -> None:
        if self.data is None:
            return
        last = self.data.total - 1
        self._chosen = max(0, min(self._chosen + lines, last))
        self._follows = self._can_follow and self._chosen >= last
        self._view_changed()

    def scroll_to_line(self, top: int) -> None:
        """The chosen row moves along, so that it stays in view."""
        distance = top - self.top
        self.top = top
        self.move(distance)

    def set_filter(self, text: str) -> None:
        self._change_view(evolve(self.view, filter=text.strip()))

    def sort_by_next_column(self) -> None:
        """Sort by the next column that has a title. After the last one, the table is in its own order again."""
        if self.data is None:
            return
        current = -1 if self.view.sort_column is None else self.view.sort_column
        later = [column for column in self._widths if column > current and self.data.headings[column].title]
        if later:
            self._sort_by(later[0], self.data)
        else:
            self._change_view(evolve(self.view, sort_column=None))

    def reverse_sort(self) -> None:
        if self.view.sort_column is None:
            self.sort_by_next_column()
        else:
            self._change_view(evolve(self.view, descending=not self.view.descending))

    def _sort_by(self, column: int, page: Page) -> None:
        largest_first = page.headings[column].holds in (Holds.NUMBER, Holds.BAR)
        self._change_view(evolve(self.view, sort_column=column, descending=largest_first))

    def _change_view(self, view: Query) -> None:
        self.view = view
        self._chosen = 0
        self._follows = self._can_follow
        self._view_changed()

    def _view_changed(self) -> None:
        self.redraw()
        self.ask_again()

    def draw_data(self, data: Page, width: int, height: int) -> list[Line]:
        self._bring_chosen_row_into_view(data.total)
        self._measure_columns(data, width)
        rows = [self._draw_row(data, self.top + offset, width) for offset in range(self._rows_in_view)]
        if not data.total:
            rows[min(1, len(rows) - 1)] = [ink(f"  {data.when_empty}", Tone.DIM)]
        lines = [heading_line(data, self.view, self._widths, width), *rows]
        if self._has_last_line:
            lines.append(filter_line(data, self.view))
        return lines

    def _bring_chosen_row_into_view(self, total: int) -> None:
        if self._follows or self._chosen >= total:
            self._chosen = max(0, total - 1)
        self.top = min(self.top, self._chosen)
        self.top = max(self.top, self._chosen - self._rows_in_view + 1)
        self.keep_top_within(total, self._rows_in_view)

    def _measure_columns(self, page: Page, width: int) -> None:
        wanted = tuple(wanted_widths(page, self.view))
        if page.rows:  # The widths of an empty table are not kept, since its headings alone decide them.
            wanted = tuple(map(max, zip_longest(wanted, self._wanted_widths, fillvalue=0)))
            self._wanted_widths = wanted
        self._widths = share_width(page.headings, wanted, width - MARGIN)

    def _draw_row(self, page: Page, index: int, width: int) -> Line:
        row = page.row(index)
        if row is None:
            return []
        return row_line(page, row, self._widths, width, chosen=index == self._chosen)

    def click(self, x: int, y: int) -> None:
        """A click on a heading sorts by that column. A click on a row chooses it, and explains it."""
        if self.data is None:
            return
        if y == 0:
            self._click_heading(x, self.data)
            return
        clicked = self.top + y - 1
        if clicked < self.data.total and y <= self._rows_in_view:
            self.move(clicked - self._chosen)
            self.explain()

    def explain(self) -> None:
        if self.subject:
            self.send(Explain(self.subject))

    def _click_heading(self, x: int, page: Page) -> None:
        right_edge = MARGIN
        for column, width in self._widths.items():
            right_edge += width + GAP
            if x >= right_edge:
                continue
            if column == self.view.sort_column:
                self.reverse_sort()
            else:
                self._sort_by(column, page)
            return
