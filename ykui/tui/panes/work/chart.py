"""Draws the chart of work: a lane each for nodes tried, apps tried and pods started, over one axis."""

from collections.abc import Mapping, Sequence
from itertools import count
from typing import NamedTuple

from rich.segment import Segment

from yksched.units import DAY, HOUR, MINUTE, SECOND
from ykui.tui.panes.work.columns import Chart, LabelledPeak, Span
from ykui.tui.widgets import braille
from ykui.tui.widgets.boxes import BORDER, box, edge, first_that_fits
from ykui.tui.widgets.braille import DOTS_ACROSS, DOTS_DOWN, Scale
from ykui.tui.widgets.lines import Line, fit, heading, inverted, styled
from ykui.tui.widgets.theme import SELECTED, Tone
from ykui.wording.clock import SINCE_START, Clock
from ykui.wording.text import plural, span
from ykui.wording.work import short_count

_NAME_WIDTH = 8
_GUTTER = _NAME_WIDTH + 6  # With a number, and the axis.
PLOT_STARTS_AT = 1 + _GUTTER
_BETWEEN_TICKS = 11  # Characters, at least.
_TIME_TICKS = (
    *(100, 200, 500),
    *(SECOND * each for each in (1, 2, 5, 10, 15, 30)),
    *(MINUTE * each for each in (1, 2, 5, 10, 15, 30)),
    *(HOUR * each for each in (1, 2, 3, 6, 12)),
)

Marks = dict[int, Segment]  # What covers a row's text, by the character at which each begins.


class _Lane(NamedTuple):
    name: tuple[str, str]
    tone: Tone
    values: list[int]


def plot_width(box_width: int) -> int:
    return max(1, box_width - BORDER - _GUTTER)


def chart_box(chart: Chart, width: int, height: int) -> list[Line]:
    columns = chart.columns
    nodes = _Lane(("nodes", "tried"), Tone.NODES, [each.nodes.tried if each else 0 for each in columns])
    apps = _Lane(("apps", "tried"), Tone.APPS, [each.apps.tried if each else 0 for each in columns])
    pods = _Lane(("pods", "started"), Tone.GOOD, [each.started if each else 0 for each in columns])
    first, second = (apps, nodes) if chart.peaks_are_of_apps else (nodes, apps)
    rows = height - BORDER - 1  # One is above the first lane, for the labels of its peaks.
    lines = _lane_lines(chart, first, rows - rows // 3 - max(1, rows // 6), chart.peaks)
    lines += _lane_lines(chart, second, rows // 3)
    lines += _lane_lines(chart, pods, max(1, rows // 6))
    return box(_title(chart, width), lines, _axis(chart, width), height)


def span_text(length: Span) -> str:
    return span(length.length) if length.measure == "now" else plural(length.length, "cycle")


def _title(chart: Chart, width: int) -> Line:
    window = chart.window
    is_time = window.span.measure == "now"
    whole = "the whole run" if chart.has_ended else "the run so far"
    in_view = whole if window.span == chart.whole else span_text(window.span)
    title = [heading("Work per cycle"), styled(f"  {in_view}, by {'simulated time' if is_time else 'cycle'}", Tone.DIM)]
    per_bar = span_text(window.span._replace(length=max(1, round(window.span.length / window.columns))))
    room = width - sum(segment.cell_length for segment in title) - 3 * BORDER
    legend = first_that_fits(room, f"a bar is {per_bar}: its heaviest cycle, and all its pods", f"a bar is {per_bar}")
    return edge(width, title, [styled(legend, Tone.DIM)])


def _lane_lines(chart: Chart, lane: _Lane, rows: int, peaks: Sequence[LabelledPeak] | None = None) -> list[Line]:
    """With `peaks`, it has one more row, on top."""
    scale = Scale.of(lane.values) if rows > 1 else Scale(max(lane.values))  # One row cannot say "log".
    texts = braille.bars([scale.height(value, rows) for value in lane.values], rows)
    gutters = _gutters(lane, scale, rows)
    if peaks is not None:
        texts.insert(0, " " * len(texts[0]))
        gutters.insert(0, [styled(" " * _GUTTER)])
    marks: list[Marks] = [{} for _ in texts]
    for peak in peaks or ():
        rows_of_bar = -(-scale.height(peak.tried, rows) // DOTS_DOWN)
        _label_peak(peak, marks[rows - rows_of_bar], len(texts[0]), is_at_cursor=peak.cycle == chart.cycle)
    cursor = chart.window.column_of(chart.cursor) // DOTS_ACROSS
    for text, row_marks in zip(texts, marks, strict=True):
        if 0 <= cursor < len(text) and _is_free(row_marks, cursor, 1):
            is_empty = text[cursor] == " "
            row_marks[cursor] = styled("│" if is_empty else text[cursor], Tone.ACCENT, SELECTED)
    return [gutter + _marked(text, lane.tone, each) for gutter, text, each in zip(gutters, texts, marks, strict=True)]


def _gutters(lane: _Lane, scale: Scale, rows: int) -> list[Line]:
    """The lane's name and its axis. A logarithmic axis also has the power of ten in each row that has one."""
    ticks = {0: short_count(scale.top)}
    if scale.is_logarithmic:
        for power in range(len(str(int(scale.top)))):
            ticks.setdefault(rows - 1 - (scale.height(10**power, rows) - 1) // DOTS_DOWN, short_count(10**power))
    names = [*lane.name[:rows], *[""] * rows]
    if scale.is_logarithmic:
        names[min(rows - 1, len(lane.name))] = "log"
    gutters = []
    for row in range(rows):
        name = styled(fit(f" {names[row]}", _NAME_WIDTH), Tone.DIM if names[row] == "log" else lane.tone, bold=not row)
        tick = styled(fit(ticks.get(row, ""), _GUTTER - _NAME_WIDTH - 1, right=True), Tone.DIM)
        gutters.append([name, tick, styled("┤" if row in ticks else "│", Tone.FAINT)])
    return gutters


def _label_peak(peak: LabelledPeak, marks: Marks, width: int, *, is_at_cursor: bool) -> None:
    """The arrow is above the peak. The number is on its right or, at the edge, on its left."""
    start, text = peak.column // DOTS_ACROSS, f"▾{peak.tried:,}"
    if start + len(text) > width:
        start, text = start - len(text) + 1, f"{peak.tried:,}▾"
    if start >= 0 and _is_free(marks, start, len(text)):
        marks[start] = inverted(text, Tone.ACCENT) if is_at_cursor else styled(text, bold=True)


def _is_free(marks: Marks, start: int, length: int) -> bool:
    return all(other + len(mark.text) <= start or start + length <= other for other, mark in marks.items())


def _marked(text: str, tone: Tone, marks: Mapping[int, Segment]) -> Line:
    line, done = [], 0
    for start, mark in sorted(marks.items()):
        line += [styled(text[done:start], tone), mark]
        done = start + len(mark.text)
    return [*line, styled(text[done:], tone)]


def _axis(chart: Chart, width: int) -> Line:
    """The bottom of the box, with round times, and the cursor as the timeline shows it."""
    window, length = chart.window, plot_width(width)
    marks: Marks = {}
    cursor = window.column_of(chart.cursor) // DOTS_ACROSS
    if 0 <= cursor < length:
        marks[cursor] = styled("●", Tone.ACCENT)
    step = _tick_step(window.span, length)
    first = window.start_of(0)
    is_time = window.span.measure == "now"
    clock = chart.clock if is_time else SINCE_START
    for place in clock.ticks(first, window.start_of(window.columns) - 1, step):
        start = window.column_of(place) // DOTS_ACROSS
        text = f"┴{_moment(place, step, clock)}" if is_time else f"┴{place:,}"
        if start + len(text) <= length and _is_free(marks, start, len(text)):
            marks[start] = styled(text, Tone.DIM)
    corner = styled("╰" + "─" * _GUTTER, Tone.FAINT)
    return [corner, *_marked("─" * length, Tone.FAINT, marks), styled("╯", Tone.FAINT)]


def _tick_step(in_view: Span, width: int) -> int:
    least = in_view.length * _BETWEEN_TICKS / width
    unit = DAY if in_view.measure == "now" else 1
    small_steps = _TIME_TICKS if in_view.measure == "now" else ()
    steps = (unit * digit * 10**power for power in count() for digit in (1, 2, 5))
    return next((step for step in small_steps if step >= least), 0) or next(step for step in steps if step >= least)


def _moment(ms: int, step: int, clock: Clock) -> str:
    """Without a start, 1h 5m is shorter than +01:05:00. But it would hide the seconds."""
    if clock.zero or (ms >= HOUR and step < MINUTE):
        return clock.tick(ms)
    return span(ms) if ms else "0"
