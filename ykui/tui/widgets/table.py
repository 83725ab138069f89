"""A table on the screen: its keys, its lines, and the widths of its columns.

Textual's DataTable holds all rows, and is far too slow for the 100,000 that a run can have. This holds one page.
"""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import zip_longest
from string import ascii_lowercase
from typing import ClassVar

from attrs import evolve, frozen
from rich.cells import cell_len

from ykui.playback.commands import Explain
from ykui.playback.state import Subject
from ykui.tui.widgets.charts import Usage, usage_bar
from ykui.tui.widgets.lines import Line, blank, fit, linked, styled, underlined
from ykui.tui.widgets.pane import PaneWidget, TabPane
from ykui.tui.widgets.table_model import Cell, ColumnKind, Heading, Page, Query, Row, SelectedRow, TableRequest
from ykui.tui.widgets.theme import BACKGROUND, PANEL, SELECTED, Tone

_GAP = 2
_MARGIN = 1  # On the left, for the mark of the selected row.
_NARROWEST = 6
_WIDEST_BAR = 24
_SORT_LETTERS = frozenset(ascii_lowercase) - set("bf")  # Terminals send Alt+b and Alt+f for Ctrl with an arrow.


class TablePane(TabPane[Page]):
    """A tab that is a table needs only a `NAME`, a `TITLE` and the `REQUEST` that reads its rows."""

    REQUEST: ClassVar[type[TableRequest]]
    IS_LOG: ClassVar[bool] = False  # New rows come at the end, and the table follows them.

    def __init__(self, shared_widget: PaneWidget | None = None) -> None:
        super().__init__(shared_widget)
        self._start_afresh()

    def _start_afresh(self) -> None:
        self.query = Query()  # The user's filter and sort.
        self._selected = 0
        self._follows = self.IS_LOG  # While it does, the last row is selected.
        self._widest: tuple[int, ...] = ()  # What each column has ever needed, so that columns stay in place.
        self._widths: dict[int, int] = {}  # Of the columns that are shown, by index.
        self._most_rows = 0  # That it has ever had.

    @property
    def subject(self) -> Subject | None:
        row = self.data and self.data.row(self._selected)
        return row.subject if row else None

    @property
    def _has_last_line(self) -> bool:
        return bool(self.query.filter or (self.data and self.data.unread))

    @property
    def _rows_in_view(self) -> int:
        other_lines = 2 if self._has_last_line else 1  # The headings always take one.
        return max(1, self.widget.size.height - other_lines)

    @property
    def _can_follow(self) -> bool:
        return self.IS_LOG and self.query.sort_column is None

    def request(self) -> TableRequest:
        """Ask for as many rows as the whole screen has, so that the request stays the same as the side pane opens."""
        top = None if self._follows else self.top
        return self.request_for(evolve(self.query, top=top, height=self.widget.app.size.height))

    def request_for(self, query: Query) -> TableRequest:
        return self.REQUEST(query)

    def selected_row(self) -> SelectedRow:
        index = None if self._follows else self._selected
        return SelectedRow(self.request_for(evolve(self.query, top=index, height=1)), index)

    def lines_wanted(self) -> int | None:
        if self.data:
            self._most_rows = max(self._most_rows, self.data.total_without_filter)
        return None if self.IS_LOG else self._most_rows + 2

    def reset(self) -> None:
        self._start_afresh()
        super().reset()

    def cursor_moved(self) -> None:
        self._follows = self._can_follow

    def move(self, lines: int) -> None:
        if self.data is None:
            return
        last = self.data.total - 1
        self._selected = max(0, min(self._selected + lines, last))
        self._follows = self._can_follow and self._selected >= last
        self._update()

    def scroll_to_line(self, top: int) -> None:
        """The selected row moves along, so that it stays in view."""
        distance = top - self.top
        self.top = top
        self.move(distance)

    def set_filter(self, text: str) -> None:
        self._change_query(evolve(self.query, filter=text.strip()))

    def sort_by_next_column(self) -> None:
        """After the last column with a title, the table is in its own order again."""
        if self.data is None:
            return
        current = -1 if self.query.sort_column is None else self.query.sort_column
        later = [column for column in self._widths if column > current and self.data.headings[column].title]
        if later:
            self._sort_by(later[0], self.data)
        else:
            self._change_query(evolve(self.query, sort_column=None))

    def reverse_sort(self) -> None:
        if self.query.sort_column is None:
            self.sort_by_next_column()
        else:
            self._change_query(evolve(self.query, descending=not self.query.descending))

    def sortable_columns(self) -> dict[int, tuple[str, str]]:
        """The title of each column that is shown, and the letter that sorts by it, if it has one."""
        headings = self.data.headings if self.data else ()
        letters = _sort_letters(headings)
        shown = [index for index in self._widths if index < len(headings) and headings[index].title]
        return {index: (headings[index].title, letters.get(index, "")) for index in shown}

    def sort_by_letter(self, letter: str) -> None:
        for column, (_, its_letter) in self.sortable_columns().items():
            if its_letter == letter:
                self.sort_by(column)

    def sort_by(self, column: int) -> None:
        """The second time, it reverses the order."""
        if column == self.query.sort_column:
            self.reverse_sort()
        elif self.data:
            self._sort_by(column, self.data)

    def _sort_by(self, column: int, page: Page) -> None:
        largest_first = page.headings[column].kind in (ColumnKind.NUMBER, ColumnKind.BAR)
        self._change_query(evolve(self.query, sort_column=column, descending=largest_first))

    def _change_query(self, query: Query) -> None:
        self.query = query
        self._selected = 0
        self._follows = self._can_follow
        self._update()

    def _update(self) -> None:
        self.redraw()
        self.ask_again()

    def click(self, x: int, y: int) -> None:
        if self.data is None:
            return
        if y == 0:
            self._click_heading(x)
            return
        clicked = self.top + y - 1
        if clicked < self.data.total and y <= self._rows_in_view:
            self.move(clicked - self._selected)
            self.explain()

    def _click_heading(self, x: int) -> None:
        right_edge = _MARGIN
        for column, width in self._widths.items():
            right_edge += width + _GAP
            if x < right_edge:
                self.sort_by(column)
                return

    def explain(self) -> None:
        if self.subject:
            self.send(Explain(self.subject))

    def draw_data(self, data: Page, width: int, height: int) -> list[Line]:
        self._scroll_to_selection(data.total)
        self._measure_columns(data, width)
        rows = [self._draw_row(data, self.top + offset, width) for offset in range(self._rows_in_view)]
        if not data.total:
            rows[min(1, len(rows) - 1)] = [styled(f"  {data.when_empty}", Tone.DIM)]
        lines = [_heading_line(data, self.query, self._widths, width), *rows]
        if self._has_last_line:
            lines.append(_filter_line(data, self.query))
        return lines

    def _scroll_to_selection(self, total: int) -> None:
        if self._follows or self._selected >= total:
            self._selected = max(0, total - 1)
        self.top = min(self.top, self._selected)
        self.top = max(self.top, self._selected - self._rows_in_view + 1)
        self.keep_top_within(total, self._rows_in_view)

    def _measure_columns(self, page: Page, width: int) -> None:
        wanted = tuple(_wanted_widths(page, self.query))
        if page.rows:  # The widths of an empty table are not kept, since its headings alone decide them.
            wanted = tuple(map(max, zip_longest(wanted, self._widest, fillvalue=0)))
            self._widest = wanted
        self._widths = _share_width(page.headings, wanted, width - _MARGIN)

    def _draw_row(self, page: Page, index: int, width: int) -> Line:
        row = page.row(index)
        return _row_line(page, row, self._widths, width, selected=index == self._selected) if row else []


@lru_cache(maxsize=16)
def _sort_letters(headings: tuple[Heading, ...]) -> dict[int, str]:
    """By column: the first letter of its title that is free. Columns that are always shown choose first."""
    letters: dict[int, str] = {}
    for index in sorted(range(len(headings)), key=lambda index: headings[index].drop_rank):
        free = [each for each in headings[index].title if each in _SORT_LETTERS and each not in letters.values()]
        if free:
            letters[index] = free[0]
    return letters


def _heading_line(page: Page, query: Query, widths: Mapping[int, int], width: int) -> Line:
    letters = _sort_letters(page.headings)
    line = [blank(_MARGIN, PANEL)]
    for column, room in widths.items():
        heading = page.headings[column]
        arrow = _sort_arrow(column, query)
        title = fit(heading.title + arrow, room, right=heading.kind is ColumnKind.NUMBER)
        parts = (title + " " * _GAP).partition(letters.get(column, "\n"))
        before, letter, after = (styled(part, Tone.ACCENT if arrow else Tone.DIM, PANEL, bold=True) for part in parts)
        line += [before, underlined(letter), after]
    return [*line, blank(width, PANEL)]


def _row_line(page: Page, row: Row, widths: Mapping[int, int], width: int, *, selected: bool) -> Line:
    background = SELECTED if selected else BACKGROUND
    line = [styled("▌", Tone.ACCENT, SELECTED) if selected else blank(_MARGIN)]
    for column, room in widths.items():
        cell = row.cells[column]
        kind = page.headings[column].kind
        if isinstance(cell, Usage):
            line += [*usage_bar(cell, room, background), blank(_GAP, background)]
        else:
            text = fit(cell.text, room, right=kind is ColumnKind.NUMBER, keep_end=kind is ColumnKind.NAME)
            name = text.rstrip() if cell.link else ""  # The room beside a link still selects the row.
            if name:
                line.append(linked(styled(name, cell.tone, background), cell.link))
            line.append(styled(text[len(name) :] + " " * _GAP, cell.tone, background))
    if selected:
        line.append(blank(width, SELECTED))
    return line


def _filter_line(page: Page, query: Query) -> Line:
    """The last line: how many rows pass the filter, or how far the reading of a long table has come."""
    if page.unread:
        done = 1 - page.unread / page.total_without_filter
        return [styled(f" Reading the rows: {done:.0%} so far…", Tone.DIM)]
    found = f"  {page.total:,} of {page.total_without_filter:,} rows. Esc clears the filter."
    return [styled(f" / {query.filter}", Tone.ACCENT, bold=True), styled(found, Tone.DIM)]


def _sort_arrow(column: int, query: Query) -> str:
    if column != query.sort_column:
        return ""
    return "▾" if query.descending else "▴"


def _wanted_widths(page: Page, query: Query) -> list[int]:
    """A column whose cells are all empty needs no width."""
    widths = []
    for index, heading in enumerate(page.headings):
        widest = max((_cell_width(row.cells[index]) for row in page.rows), default=0)
        if widest or not page.rows:
            widest = max(widest, len(heading.title + _sort_arrow(index, query)))
        widths.append(widest)
    return widths


def _cell_width(cell: Cell) -> int:
    """A bar takes whatever room it is given, so it asks for only one character."""
    return 1 if isinstance(cell, Usage) else cell_len(cell.text)


@frozen
class _Limits:
    """The most that each kind of column may take. A number is never shortened."""

    name: int
    prose: int
    bar: int


_COMFORTABLE = _Limits(name=26, prose=24, bar=8)  # Columns are shortened this far before one is left out.
_TIGHT = _Limits(name=26, prose=10, bar=_NARROWEST)  # And this far before one with a `drop_rank` of 1 is.


@lru_cache(maxsize=32)
def _share_width(headings: tuple[Heading, ...], wanted: tuple[int, ...], room: int) -> dict[int, int]:
    """Leave columns out until the rest fit, and then make those as wide as the room allows."""
    layout = _Layout(headings, wanted, room)
    layout.drop_columns_until_they_fit()
    return layout.widths(layout.widest_limits())


class _Layout:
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
        return next(filter(self._fits, reversed(growing)), otherwise)

    def _fits(self, limits: _Limits) -> bool:
        gaps = _GAP * (len(self._shown) - 1)
        return sum(self.widths(limits).values()) + gaps <= self._room

    def _width(self, index: int, limits: _Limits) -> int:
        wanted = self._wanted[index]
        match self._headings[index].kind:
            case ColumnKind.NAME:
                return min(wanted, limits.name)
            case ColumnKind.PROSE:
                return min(wanted, limits.prose)
            case ColumnKind.BAR:
                return limits.bar
            case ColumnKind.NUMBER:
                return wanted
