"""A ranking of any length in a few lines: the rows near the cursor, and the marked ones wherever they are."""

from collections.abc import Callable, Collection, Iterable, Sequence
from typing import NamedTuple

from attrs import frozen
from rich.cells import cell_len

from ykui.tui.widgets.charts import Usage, usage_bar
from ykui.tui.widgets.lines import Line, blank, cut, fit, linked, styled
from ykui.tui.widgets.theme import BACKGROUND, PANEL, SELECTED, Tone, Toned
from ykui.wording.text import plural

_GAP = 2
_BAR = 10
_NARROWEST = 8
_WIDEST_VERDICT = 24
_HEADING_LINES = 2

Cell = Toned | Usage


class RankColumn(NamedTuple):
    title: str
    is_number: bool = False
    drop_rank: int = 0  # If room is short, the highest goes first. With 0 it stays.


class _Row(NamedTuple):
    cells: tuple[Cell, ...]
    is_at_cursor: bool
    is_chosen: bool
    is_golden: bool


@frozen
class RankingPage:
    """The rows of a ranking that are in view. A number stands for so many that are left out."""

    title: str
    note: str
    columns: tuple[RankColumn, ...]
    rows: tuple[_Row | int, ...]
    first: int  # The index at which the unbroken part begins.


@frozen(kw_only=True)
class Ranking:
    """`cells` makes the row with an index. The last column is always the verdict."""

    title: str
    note: str
    columns: tuple[RankColumn, ...]
    names: Sequence[str]
    cells: Callable[[int], tuple[Cell, ...]]
    at_cursor: Collection[str | None] = ()
    chosen: Collection[str | None] = ()
    golden: Collection[str | None] = ()

    @property
    def lines(self) -> int:
        return _HEADING_LINES + len(self.names) if self.names else 1

    def page(self, lines: int, first: int | None = None) -> RankingPage:
        """The rows from `first`, or else those around the cursor. Marked rows are kept, however far off they are."""
        room, count = max(1, lines - _HEADING_LINES), len(self.names)
        marked = [self._last_index(names) for names in (self.at_cursor, self.chosen, self.golden)]
        kept = [index for index in marked if index is not None]
        for size in range(room, 0, -1):
            start = _start_near(marked[0] or 0, size) if first is None else first
            start = max(0, min(start, count - size))
            rows = _with_gaps({*range(start, min(count, start + size)), *kept}, count)
            if len(rows) <= room:
                break
        else:
            rows = [*sorted(set(kept))]
        shown = tuple(self._row(each) if isinstance(each, int) else len(each) for each in rows)
        return RankingPage(self.title, self.note, self.columns, shown, start)

    def _last_index(self, names: Collection[str | None]) -> int | None:
        return max((self.names.index(name) for name in names if name in self.names), default=None)

    def _row(self, index: int) -> _Row:
        name = self.names[index]
        return _Row(self.cells(index), name in self.at_cursor, name in self.chosen, name in self.golden)


def _start_near(index: int, size: int) -> int:
    return 0 if index < size else index - size // 2


def _with_gaps(indexes: set[int], count: int) -> list[int | range]:
    rows: list[int | range] = []
    following = 0
    for index in [*sorted(indexes), count]:
        gap = range(following, index)
        rows += [gap] if len(gap) > 1 else gap
        rows += [index] if index < count else []
        following = index + 1
    return rows


def ranking_lines(page: RankingPage, width: int, *, is_own: bool) -> list[Line]:
    title = cut(page.title, width - 1)
    note = cut(f"  {page.note}", width - 1 - cell_len(title))
    lines = [[blank(1), styled(title, Tone.ACCENT if is_own else Tone.PLAIN, bold=True), styled(note, Tone.DIM)]]
    rows = [row for row in page.rows if isinstance(row, _Row)]
    if not rows:
        return lines
    widths = _widths(page.columns, rows, width - 1)
    headings = [Toned(column.title, Tone.DIM) for column in page.columns]
    lines.append([blank(1, PANEL), *_cells(headings, page.columns, widths, PANEL), blank(width, PANEL)])
    for row in page.rows:
        if isinstance(row, int):
            lines.append([styled(f" {'⋯':>{widths[0]}}  {plural(row, 'more', 'more')}", Tone.DIM)])
            continue
        ground = SELECTED if row.is_at_cursor else BACKGROUND
        verdict = [styled(each.text, each.tone, ground) for each in _verdict_and_marks(row)]
        edge = styled("▌" if row.is_at_cursor else " ", Tone.ACCENT, ground)
        lines.append([edge, *_cells(row.cells[:-1], page.columns, widths, ground), *verdict, blank(width, ground)])
    return lines


def _verdict_and_marks(row: _Row) -> list[Toned]:
    verdict = row.cells[-1]
    assert isinstance(verdict, Toned)
    parts = [verdict, Toned("  ← chosen", Tone.GOOD)] if row.is_chosen else [verdict]
    return [*parts, Toned(", golden" if row.is_chosen else "  ← golden", Tone.GOLDEN)] if row.is_golden else parts


def _widths(columns: Sequence[RankColumn], rows: list[_Row], room: int) -> dict[int, int]:
    """Of the columns that are shown, by index. Some are left out, and then the widest are cut."""
    widths = {}
    for index, column in enumerate(columns):
        cells = [row.cells[index] for row in rows]
        if widest := max(_BAR if isinstance(cell, Usage) else cell_len(cell.text) for cell in cells):
            widths[index] = max(widest, len(column.title))
    last = len(columns) - 1
    # A long verdict may run off the edge, but a mark may not.
    marked = [sum(len(part.text) for part in _verdict_and_marks(row)) for row in rows if row.is_chosen or row.is_golden]
    for_verdicts = max([min(widths.pop(last, 0), _WIDEST_VERDICT), *marked])

    def excess() -> int:
        return sum(widths.values()) + _GAP * len(widths) + for_verdicts - room

    for index in sorted(widths, key=lambda index: (columns[index].drop_rank, index), reverse=True):
        if columns[index].drop_rank and excess() > 0:
            del widths[index]
    while excess() > 0 and max(widths.values()) > _NARROWEST:
        widths[max(widths, key=widths.__getitem__)] -= 1
    return widths | {last: len(columns[last].title)}


def _cells(cells: Iterable[Cell], columns: Sequence[RankColumn], widths: dict[int, int], ground: str) -> Line:
    line: Line = []
    for index, cell in enumerate(cells):
        if index not in widths:
            continue
        if isinstance(cell, Usage):
            line += usage_bar(cell, widths[index], ground)
        else:
            text = fit(cell.text, widths[index], right=columns[index].is_number, keep_end=index == 1)
            line.append(linked(styled(text, cell.tone, ground), cell.link))
        line.append(blank(_GAP, ground))
    return line
