"""Draws the Stats tab: the waits of each queue, the decisions by kind, and what makes the tried counts high.

`Stats` is what the worker thread has worked out. Its `outcomes` count the decisions of each kind.
Its `tried` are sentences about the tried counts, and its `facts` are sentences about ykui's own work.
Its `busiest_cycle` explains the cycle that tried most nodes. A `Line` is a list of texts with their styles.
"""

from itertools import zip_longest

from rich.cells import cell_len

from ykui.panes.base.charts import count_bar
from ykui.panes.base.lines import Line, blank, fit, heading, ink, paragraph, width_of
from ykui.panes.base.pane import TabPane
from ykui.panes.base.tones import Tone, decision_tone
from ykui.panes.side.drawing import headline_lines, section_lines
from ykui.panes.stats.request import Stats, StatsRequest

_MARGIN = 1
_GAP = 4  # Between the two parts that stand side by side.
_BETWEEN_CELLS = "  "
_WIDEST_CELL = 32
_OUTCOMES_WIDTH = 36
_WIDE = 110  # From this width on, the outcomes stand beside the tried counts.


class StatsPane(TabPane[Stats]):
    NAME = "stats"  # The worker thread sends this tab's data under this name.
    TITLE = "Stats"
    TAKES_WHOLE_WIDTH = True  # The side pane is never shown beside it.

    def request(self) -> StatsRequest:
        return StatsRequest()

    def draw_data(self, data: Stats, width: int, height: int) -> list[Line]:
        inner = width - 2 * _MARGIN
        lines = [[], *_queue_table(data.queue_rows, inner), []]
        if width >= _WIDE:
            tried = _tried(data, inner - _OUTCOMES_WIDTH - _GAP)
            lines += _side_by_side(_outcomes(data), tried, _OUTCOMES_WIDTH + _GAP)
        else:
            lines += [*_tried(data, inner), [], *_outcomes(data)]
        lines.append([])
        for fact in data.facts:
            lines += paragraph(fact, inner, Tone.DIM)
        return [[blank(_MARGIN), *line] for line in self.lines_in_view(lines, height)]


def _queue_table(rows: list[tuple[str, ...]], width: int) -> list[Line]:
    """The first row holds the headings. The last columns are left out until the rest fit."""
    widths = [min(_WIDEST_CELL, max(map(cell_len, column))) for column in zip(*rows, strict=True)]
    while len(widths) > 1 and sum(widths) + len(_BETWEEN_CELLS) * (len(widths) - 1) > width:
        widths.pop()

    def text_of(row: tuple[str, ...]) -> str:
        cells = [fit(row[column], room, right=column > 0, keep_end=True) for column, room in enumerate(widths)]
        return _BETWEEN_CELLS.join(cells)

    return [[heading(text_of(rows[0]))]] + [[ink(text_of(row))] for row in rows[1:]]


def _outcomes(stats: Stats) -> list[Line]:
    largest = max(stats.outcomes.values(), default=1)
    lines = [[heading("Decisions by outcome")]]
    for kind, count in stats.outcomes.items():
        lines.append(count_bar(kind, count, largest, _OUTCOMES_WIDTH, decision_tone(kind)))
    return lines


def _tried(stats: Stats, width: int) -> list[Line]:
    lines = [[heading("What makes the tried counts high")]]
    for sentence in stats.tried:
        lines += paragraph(sentence, width)
    if stats.busiest_cycle:
        lines += [[], *headline_lines(stats.busiest_cycle, width), *section_lines(stats.busiest_cycle, width)]
    return lines


def _side_by_side(left: list[Line], right: list[Line], right_starts_at: int) -> list[Line]:
    lines = []
    for first, second in zip_longest(left, right, fillvalue=Line()):
        lines.append([*first, blank(right_starts_at - width_of(first)), *second])
    return lines
