"""Draws a comparison in two columns, with only the fields that differ lit."""

from bisect import bisect_left
from collections.abc import Sequence
from typing import NamedTuple

from rich.cells import cell_len

from yksched.alignment import Kind
from yksched.decisions import Decision
from ykui.playback.comparison import Comparison
from ykui.tui.widgets.lines import Line, blank, cut, fit, inverted, paragraph, spread, styled
from ykui.tui.widgets.table_model import time_cell
from ykui.tui.widgets.theme import BACKGROUND, PANEL, SELECTED, Tone
from ykui.wording.clock import SINCE_START, Clock
from ykui.wording.text import plural
from ykui.wording.traces import changed_fields, count_of_differences, detail, one_line

_MARGIN = 1  # For the mark of the selected row.
_MARKS = {Kind.SAME: " │ ", Kind.CHANGED: " ~ ", Kind.EXTRA: " < ", Kind.MISSING: " > "}
_NARROWEST_OP = 6
_NARROWEST_NAME = 8
_READABLE_NAME = 12
_COMFORTABLE_NAME = 18
_SHORTEST_DETAIL = 10


class Titles(NamedTuple):
    """What to call the two sides, and their moments. `actual` is on the left."""

    expected: str
    actual: str
    clock: Clock = SINCE_START


class _Fields(NamedTuple):
    number: str = ""
    time: str = ""
    op: str = ""
    subject: str = ""
    node: str = ""
    detail: str = ""


class _Side(NamedTuple):
    fields: _Fields
    decision: Decision
    lit: frozenset[str]


_RIGHT_ALIGNED = ("number", "time")
_ALWAYS_DIM = ("number", "time", "detail")


class Columns:
    """It remembers how wide each field has been, so that the columns stay in place as the user scrolls."""

    def __init__(self, comparison: Comparison, titles: Titles) -> None:
        self._comparison = comparison
        self._titles = titles
        self._wanted = [0] * len(_Fields._fields)

    def lines(self, rows: Sequence[range], selected: int, width: int) -> list[Line]:
        """The titles, and a line for each row."""
        half = (width - _MARGIN - len(_MARKS[Kind.SAME])) // 2
        sides = {row: self._sides(row.start) for row in rows if len(row) == 1}
        shown = [side for both in sides.values() for side in both if side]
        for side in shown:
            self._wanted = list(map(max, self._wanted, map(cell_len, side.fields)))
        widths = _share(self._wanted, half, {side.lit for side in shown})

        lines = [self._title_line(selected, half, width)]
        for row in rows:
            background = SELECTED if selected in row else BACKGROUND
            line = [styled("▌", Tone.ACCENT, SELECTED) if selected in row else blank(_MARGIN)]
            if row in sides:
                kind = self._comparison.pair_at(row.start).kind
                left, right = sides[row]
                line += _side_line(left, kind, widths, half, Tone.BAD, background)
                line.append(styled(_MARKS[kind], Tone.FAINT if kind is Kind.SAME else Tone.PLAIN, background))
                line += _side_line(right, kind, widths, half, Tone.GOLDEN, background)
            else:
                line += _fold_line(len(row), width - _MARGIN, background)
            lines.append([*line, blank(width, background)])
        return lines

    def _sides(self, line: int) -> tuple[_Side | None, _Side | None]:
        comparison = self._comparison
        _, expected, actual = comparison.pair_at(line)
        clock = self._titles.clock
        left, right = _side(comparison.actual, actual, clock), _side(comparison.expected, expected, clock)
        if left is None or right is None or left.decision == right.decision:
            return left, right
        each_field = zip(_Fields._fields, left.fields, right.fields, strict=True)
        lit = frozenset(name for name, one, other in each_field if one != other and name != "number")
        lit = lit or frozenset({"detail"})  # It differs in a part that the detail leaves out.
        return left._replace(lit=lit), right._replace(lit=lit)

    def _title_line(self, selected: int, half: int, width: int) -> Line:
        where = f"{_position(self._comparison, selected)} "
        if len(where) + len(self._titles.expected) >= half:
            where = where.removeprefix("difference ")
        left = fit(self._titles.actual, half, keep_end=True) + " " * len(_MARKS[Kind.SAME])
        right = cut(self._titles.expected, half - len(where) - 1, keep_end=True)
        titles = [styled(f" {left}", Tone.PLAIN, PANEL, bold=True), styled(right, Tone.GOLDEN, PANEL, bold=True)]
        return [*spread(titles, [styled(where, Tone.ACCENT, PANEL)], width, PANEL), blank(width, PANEL)]


def _position(comparison: Comparison, line: int) -> str:
    total = len(comparison.differences)
    if comparison.pair_at(line).kind is Kind.SAME:
        return difference_count(comparison)
    count = f"{bisect_left(comparison.differences, line) + 1:,} of {total:,}"
    return f"difference {count}" if comparison.until is None else f"{count} so far"


def difference_count(comparison: Comparison) -> str:
    count = plural(len(comparison.differences), "difference")
    return count if comparison.until is None else f"{count} so far"


def summary(comparison: Comparison, titles: Titles) -> str:
    """What `verify` prints."""
    text = count_of_differences(comparison.counts, (titles.expected, titles.actual), marks=False)
    return text if comparison.until is None else f"Before {titles.clock(comparison.until)}, {text}"


def lines_below(comparison: Comparison, selected: range, titles: Titles, width: int) -> list[Line]:
    """A rule with the summary in it, and the selected row in words."""
    total = summary(comparison, titles)
    if len(total) + 3 > width:  # The line of titles has the sum.
        total = total.partition(": ")[2].replace("only in the", "only in").replace(", and ", ", ")
    rule = [styled("─", Tone.FAINT), styled(cut(f" {total} ", width - 1), Tone.DIM), styled("─" * width, Tone.FAINT)]
    return [rule, *([blank(1), *line] for line in paragraph(_in_words(comparison, selected, titles), width - 1))]


def _in_words(comparison: Comparison, row: range, titles: Titles) -> str:
    """No name in it is shortened."""
    kind, expected, actual = comparison.pair_at(row.start)
    if len(row) > 1:
        return f"{plural(len(row), 'decision')} are the same in both. Tried counts are not compared."
    if expected is None or actual is None:
        decision = comparison.actual[actual] if actual is not None else comparison.expected[expected or 0]
        return f"Only in {titles.expected if actual is None else titles.actual}: {one_line(decision, titles.clock)}"
    decision = comparison.actual[actual]
    if kind is Kind.SAME:
        return f"In both: {one_line(decision, titles.clock)}"
    changes = changed_fields(comparison.expected[expected], decision)
    return f"{decision.op} {decision.subject or decision.node or 'of the run'}: {changes}"


def _side(decisions: Sequence[Decision], index: int | None, clock: Clock) -> _Side | None:
    if index is None:
        return None
    decision = decisions[index]
    names = [name for name in (decision.subject, decision.node, detail(decision)) if name]  # They close up.
    fields = _Fields(f"{index + 1:,}", time_cell(decision.t, clock).text, decision.op, *names)
    return _Side(fields, decision, frozenset())


def _share(wanted: Sequence[int], room: int, lit_by_line: set[frozenset[str]]) -> dict[str, int]:
    """The widths of the fields that fit. One that is all that differs on some line is left out last."""
    lit = {name for names in lit_by_line for name in names}
    telling = {name for names in lit_by_line if len(names) == 1 for name in names}
    widths = {name: width for name, width in zip(_Fields._fields, wanted, strict=True) if width}

    def excess() -> int:
        return sum(widths.values()) + len(widths) - 1 - room

    def shorten(name: str, least: int) -> None:
        if name in widths and excess() > 0:
            widths[name] = min(widths[name], max(least, widths[name] - excess()))

    def leave_out(name: str) -> None:
        if excess() > 0:
            widths.pop(name, None)

    shorten("detail", _SHORTEST_DETAIL)
    shorten("node", _COMFORTABLE_NAME)
    if "detail" not in telling:
        leave_out("detail")
    shorten("subject", _COMFORTABLE_NAME)
    leave_out("number")
    if "time" not in lit:
        leave_out("time")
    shorten("node", _NARROWEST_NAME)
    shorten("subject", _READABLE_NAME)
    shorten("op", _NARROWEST_OP)
    shorten("subject", _NARROWEST_NAME)
    for name in sorted(("detail", "node", "time", "op"), key=telling.__contains__):
        leave_out(name)
    return widths


def _side_line(side: _Side | None, kind: Kind, widths: dict[str, int], room: int, tone: Tone, background: str) -> Line:
    if side is None:
        return [styled(fit("—", room), Tone.FAINT, background)]
    line: Line = []
    for name, width in widths.items():
        text = fit(getattr(side.fields, name), width, right=name in _RIGHT_ALIGNED, keep_end=name != "op")
        if line:
            line.append(blank(1, background))
        if name in side.lit:
            before, word, after = text.partition(text.strip()) if text.strip() else ("", "—", text[1:])
            line += [blank(len(before), background), inverted(word, tone), blank(len(after), background)]
        else:
            line.append(styled(text, _tone_of(name, kind, tone), background))
    return [*line, blank(max(0, room - sum(widths.values()) - len(widths) + 1), background)]


def _tone_of(name: str, kind: Kind, own: Tone) -> Tone:
    if kind in (Kind.EXTRA, Kind.MISSING):
        return Tone.DIM if name == "number" else own
    return Tone.DIM if kind is Kind.SAME or name in _ALWAYS_DIM else Tone.PLAIN


def _fold_line(count: int, width: int, background: str) -> Line:
    text = f" ▸ {count:,} equal decisions "
    left = max(0, width - len(text)) // 2
    rule = styled("┄" * left, Tone.FAINT, background)
    return [rule, styled(text, Tone.GOOD, background), rule]
