"""A table of any length. It holds only the page of rows that the feed has sent."""

from attrs import define, field
from rich.cells import cell_len
from textual import events
from textual.message import Message

from ykui.app.look import BACKGROUND, PANEL, SELECTED, Line, bar, fit, ink
from ykui.app.widgets.canvas import WHEEL, Canvas
from ykui.app.widgets.layout import GAP, share_width
from ykui.session.frames import Bar, Cell, Frame, Page, Row, Subject, Tone, Toned
from ykui.session.requests import Query

_LOGS = ("decisions", "cycles")  # These follow their latest row.


@define
class _Place:
    """What the user has done to one table."""

    following: bool
    cursor: int = 0
    top: int = 0
    filter: str = ""
    sort: int | None = None
    descending: bool = False
    wanted: list[int] = field(factory=list)  # Columns only ever grow, so that they do not jitter.


def _text(cell: Cell) -> str:
    return cell if isinstance(cell, str) else cell.text if isinstance(cell, Toned) else " "


class TableView(Canvas):
    class QueryChanged(Message):
        pass

    class RowChosen(Message):
        pass

    def __init__(self) -> None:
        super().__init__()
        self.table = _LOGS[0]
        self._places: dict[str, _Place] = {}
        self._widths: dict[int, int] = {}
        self._moves = 0

    @property
    def place(self) -> _Place:
        return self._places.setdefault(self.table, _Place(following=self.table in _LOGS))

    @property
    def page(self) -> Page | None:
        page = self.frame.page if self.frame else None
        return page if page and page.table == self.table else None

    @property
    def rows_shown(self) -> int:
        return max(1, self.size.height - 1 - bool(self.place.filter))

    @property
    def wanted_query(self) -> Query:
        place = self.place
        top = None if place.following else place.top
        return Query(self.table, place.filter, place.sort, place.descending, top, self.rows_shown)

    @property
    def subject(self) -> Subject | None:
        row = self._row(self.place.cursor)
        return row.subject if row else None

    def forget(self) -> None:
        self._places.clear()
        self.frame = None  # Its rows mean nothing to another feed.

    def show(self, frame: Frame) -> None:
        if frame.moves != self._moves:
            self._moves = frame.moves
            for name, place in self._places.items():
                place.following = name in _LOGS and place.sort is None
            self.post_message(self.QueryChanged())
        super().show(frame)

    def move(self, rows: int) -> None:
        place, last = self.place, self.page.total - 1 if self.page else 0
        place.cursor = max(0, min(place.cursor + rows, last))
        place.following = self.table in _LOGS and place.sort is None and place.cursor >= last
        self._changed()

    def set_filter(self, text: str) -> None:
        self.place.filter = text.strip()
        self._start_over()

    def sort_by_next(self) -> None:
        sort = self.place.sort
        headings = self.page.headings if self.page else ()
        later = (index for index in self._widths if sort is None or index > sort)
        self._sort_by(next((index for index in later if headings[index : index + 1] and headings[index].title), None))

    def reverse(self) -> None:
        if self.place.sort is None:
            self.sort_by_next()
        else:
            self.place.descending = not self.place.descending
            self._start_over()

    def _sort_by(self, column: int | None) -> None:
        page, place = self.page, self.place
        place.sort = column
        if page and column is not None:
            place.descending = page.headings[column].numeric or column in _bars(page)
        self._start_over()

    def _start_over(self) -> None:
        place = self.place
        place.cursor, place.following = 0, self.table in _LOGS and place.sort is None
        self._changed()

    def _changed(self) -> None:
        self.redraw()
        self.post_message(self.QueryChanged())

    def _row(self, index: int) -> Row | None:
        page = self.page
        return page.rows[index - page.start] if page and 0 <= index - page.start < len(page.rows) else None

    def draw(self, frame: Frame, width: int, height: int) -> list[Line]:
        page, place, count = self.page, self.place, self.rows_shown
        if page is None:
            return []
        place.cursor = max(0, page.total - 1 if place.following else min(place.cursor, page.total - 1))
        place.top = max(0, min(max(place.top, place.cursor - count + 1), place.cursor, page.total - count))
        self._measure(page, width)
        rows = [self._line(page, index, width) for index in range(place.top, place.top + count)]
        if not page.total:
            rows[min(1, count - 1)] = [ink(f"  {page.empty}", Tone.DIM)]
        if place.filter:
            found = f"  {page.total:,} of {page.unfiltered:,} rows; Esc clears"
            rows.append([ink(f" / {place.filter}", Tone.WARN, bold=True), ink(found, Tone.DIM)])
        return [self._header(page, width), *rows]

    def _measure(self, page: Page, width: int) -> None:
        wanted = self.place.wanted = self.place.wanted or [0] * len(page.headings)
        for index, heading in enumerate(page.headings):
            longest = max((cell_len(_text(row.cells[index])) for row in page.rows), default=0)
            title = len(heading.title) + (index == self.place.sort) if longest or not page.rows else 0
            wanted[index] = max(wanted[index], longest, title)
        self._widths = share_width(page.headings, wanted, _bars(page), width - 2)

    def _header(self, page: Page, width: int) -> Line:
        line = [ink(" ", ground=PANEL)]
        for index, room in self._widths.items():
            heading, is_sorted = page.headings[index], index == self.place.sort
            title = heading.title + ("▾" if self.place.descending else "▴") if is_sorted else heading.title
            text = fit(title, room, right=heading.numeric) + " " * GAP
            line.append(ink(text, Tone.WARN if is_sorted else Tone.DIM, PANEL, bold=True))
        return [*line, ink(" " * width, ground=PANEL)]

    def _line(self, page: Page, index: int, width: int) -> Line:
        row = self._row(index)
        if row is None:
            return []
        chosen = index == self.place.cursor
        ground = SELECTED if chosen else BACKGROUND
        line = [ink("▌" if chosen else " ", Tone.INFO, ground)]
        for column, room in self._widths.items():
            cell, heading = row.cells[column], page.headings[column]
            if isinstance(cell, Bar):
                line += [*bar(cell, room, ground), ink(" " * GAP, ground=ground)]
            else:
                text = fit(_text(cell), room, right=heading.numeric, keep_end=not heading.prose)
                line.append(ink(text + " " * GAP, cell.tone if isinstance(cell, Toned) else Tone.PLAIN, ground))
        return [*line, ink(" " * width, ground=ground)] if chosen else line

    def on_resize(self) -> None:
        self.post_message(self.QueryChanged())

    def on_mouse_scroll_down(self) -> None:
        self.move(WHEEL)

    def on_mouse_scroll_up(self) -> None:
        self.move(-WHEEL)

    def on_click(self, event: events.Click) -> None:
        if event.y > 0:
            self.move(self.place.top + event.y - 1 - self.place.cursor)
            self.post_message(self.RowChosen())
            return
        edge = 1
        for column, room in self._widths.items():
            edge += room + GAP
            if event.x < edge and self.page:
                self.reverse() if column == self.place.sort else self._sort_by(column)
                return


def _bars(page: Page) -> set[int]:
    return {index for row in page.rows[:1] for index, cell in enumerate(row.cells) if isinstance(cell, Bar)}
