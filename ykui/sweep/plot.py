"""Draws the chart below the table of `ykui sweep`, in characters.

Each row of the table is drawn as one character, its mark. The x axis is node-hours or cost, and the y axis is a wait.
A row is one point of the sweep. It *qualifies* if it can be run and meets all that --require asks for.
The `objective` is the figure that --minimize names. The `best` row is the qualifying one in which it is lowest.
"""

import math

from ykui.sweep.goals import COST, NODE_HOURS
from ykui.sweep.rows import Row, Sweep
from ykui.sweep.wording import figure_text, heading_of

_WIDTH = 56
_HEIGHT = 10


def plot_lines(sweep: Sweep) -> list[str]:
    """The lines of the chart. There are none unless at least two rows have different figures."""
    # `across` and `up` name the figures on the x axis and the y axis.
    across = NODE_HOURS
    if sweep.goals.objective == COST:
        across = COST
    up = sweep.goals.wait_labels[0]
    best = sweep.best
    # A figure's `middle` is its median over the variants. A wait is infinite if pods never start.
    rows = [row for row in sweep.rows if row.figures and math.isfinite(row.figures[up].middle)]
    rows.sort(key=lambda row: (row is best, row.qualifies))  # Where marks meet, the better one is drawn last.
    mark_at = {(row.figures[across].middle, row.figures[up].middle): _mark(row, best) for row in rows}
    if len(mark_at) < 2:
        return []

    xs, ys = [x for x, _ in mark_at], [y for _, y in mark_at]
    canvas = [[" "] * _WIDTH for _ in range(_HEIGHT)]
    for row in rows:
        line = _cell(row.figures[up].middle, ys, _HEIGHT)
        canvas[_HEIGHT - 1 - line][_cell(row.figures[across].middle, xs, _WIDTH)] = _mark(row, best)

    labels = {0: figure_text(up, max(ys)), _HEIGHT - 1: figure_text(up, min(ys))}
    if min(ys) == max(ys):  # All marks are on the lowest line.
        canvas = canvas[-1:]
    margin = max(map(len, labels.values()))
    lines = [f"{heading_of(up)} against {heading_of(across)} (* best, o qualifies, x does not)"]
    for number, cells in enumerate(canvas):
        lines.append(f"{labels.get(number, ''):>{margin}} │{''.join(cells)}".rstrip())
    left, right = figure_text(across, min(xs)), figure_text(across, max(xs))
    lines.append(f"{'':>{margin}} └{'─' * _WIDTH}")
    lines.append(f"{'':>{margin}}  {left}{right:>{_WIDTH - len(left)}}")
    return lines


def _mark(row: Row, best: Row | None) -> str:
    if row is best:
        return "*"
    if row.qualifies:
        return "o"
    return "x"


def _cell(value: float, values: list[float], cells: int) -> int:
    """Which of an axis's `cells` holds the value, counted from 0. The axis spans all the `values`."""
    low, high = min(values), max(values)
    if low == high:
        return 0
    return round((value - low) / (high - low) * (cells - 1))
