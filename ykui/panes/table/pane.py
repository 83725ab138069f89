"""Draws a table of any length, and answers its keys. It holds only the page of rows that the feed has sent."""

from itertools import zip_longest
from typing import ClassVar

from attrs import evolve

from ykui.panes.base.lines import Line, ink
from ykui.panes.base.pane import TabPane
from ykui.panes.base.tones import Tone
from ykui.panes.base.widgets import PaneWidget
from ykui.panes.table import drawing
from ykui.panes.table.model import Holds, Page, Query
from ykui.panes.table.request import TableRequest
from ykui.panes.table.widths import GAP, share_width
from ykui.playback.commands import Explain
from ykui.playback.scene import Subject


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
        lines = [drawing.heading_line(data, self.view, self._widths, width), *rows]
        if self._has_last_line:
            lines.append(drawing.filter_line(data, self.view))
        return lines

    def _bring_chosen_row_into_view(self, total: int) -> None:
        if self._follows or self._chosen >= total:
            self._chosen = max(0, total - 1)
        self.top = min(self.top, self._chosen)
        self.top = max(self.top, self._chosen - self._rows_in_view + 1)
        self.keep_top_within(total, self._rows_in_view)

    def _measure_columns(self, page: Page, width: int) -> None:
        wanted = tuple(drawing.wanted_widths(page, self.view))
        if page.rows:  # The widths of an empty table are not kept, since its headings alone decide them.
            wanted = tuple(map(max, zip_longest(wanted, self._wanted_widths, fillvalue=0)))
            self._wanted_widths = wanted
        self._widths = share_width(page.headings, wanted, width - drawing.MARGIN)

    def _draw_row(self, page: Page, index: int, width: int) -> Line:
        row = page.row(index)
        if row is None:
            return []
        return drawing.row_line(page, row, self._widths, width, chosen=index == self._chosen)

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
        right_edge = drawing.MARGIN
        for column, width in self._widths.items():
            right_edge += width + GAP
            if x >= right_edge:
                continue
            if column == self.view.sort_column:
                self.reverse_sort()
            else:
                self._sort_by(column, page)
            return
