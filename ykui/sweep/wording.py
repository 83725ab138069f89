"""The table that `ykui sweep` prints, and the sentences around it.

A label names a figure: "node_hours", "cost", or a wait such as "p95".
A `Row` is one point of the grid. It *qualifies* if its runs meet all requirements, and otherwise has a `reason`.
Its `set` has the value of each setting. Its `figures` have the lowest, `middle` and highest value over its variants.
"""

import math
from collections.abc import Iterator, Sequence
from functools import partial

from ykui.run.bills import money
from ykui.run.tables import NOTHING, length_text
from ykui.sweep.goals import COST, NODE_HOURS
from ykui.sweep.rows import Row, Sweep
from ykui.text import plural, three_digits

MOST_ROWS = 40


def heading_of(label: str) -> str:
    if label in (NODE_HOURS, COST):
        return label.replace("_", "-")
    return f"{label} wait"


def figure_text(label: str, value: float) -> str:
    if label == NODE_HOURS:
        return three_digits(value)
    if label == COST:
        return money(value)
    return length_text(value)


def rows_to_show(sweep: Sweep, show_all: bool) -> Sequence[Row]:
    """All rows, or only the best MOST_ROWS if there are more and `show_all` is False.

    In that case the qualifying rows come first, ordered by the figure of --minimize. The others follow, by their wait.
    """
    if show_all or len(sweep.rows) <= MOST_ROWS:
        return sweep.rows
    best = sweep.best

    def rank(row: Row) -> tuple[bool, bool, float]:
        label = sweep.goals.wait_labels[0]
        if row.qualifies:
            label = sweep.goals.objective
        value = math.inf
        if row.figures:
            value = row.figures[label].middle
        return row is not best, not row.qualifies, value

    return sorted(sweep.rows, key=rank)[:MOST_ROWS]


def table(sweep: Sweep, rows: Sequence[Row]) -> tuple[list[str], list[list[str]]]:
    """The header and the body. The last column says whether the row qualifies."""
    labels = [NODE_HOURS, *sweep.goals.wait_labels]
    if any(COST in row.figures for row in rows):
        labels.insert(1, COST)
    best = sweep.best
    body = []
    for row in rows:
        mark = ""
        if row is best:
            mark = "*"
        figures = [_cell(row, label) for label in labels]
        body.append([mark, *row.set.values(), *figures, _verdict(row, best, sweep)])
    return ["", *rows[0].set, *map(heading_of, labels), ""], body


def conclusion(sweep: Sweep) -> str:
    best = sweep.best
    if best is None and len(sweep.rows) < sweep.combinations:
        return f"No run qualifies, of the {len(sweep.rows):,} combinations tried. There are {sweep.combinations:,}."
    if best is None:
        return "No run qualifies."
    values = ", ".join(f"{path}={value}" for path, value in best.set.items()) or "the scenario as it is"
    if len(sweep.rows) < sweep.combinations:
        return f"The best found, in {len(sweep.rows):,} of {sweep.combinations:,} combinations: {values}"
    return f"Best: {values}"


def notes(sweep: Sweep) -> Iterator[str]:
    yield from sweep.notes
    crashes = sum(row.crashed for row in sweep.rows)
    if crashes:
        yield f"In {plural(crashes, 'row')} the real scheduler would have crashed. ykui run with --set says where."
    if sweep.interrupted:
        yield "The sweep was interrupted. The same command goes on from here."


def _cell(row: Row, label: str) -> str:
    if label not in row.figures:
        return NOTHING
    return row.figures[label].text(partial(figure_text, label))


def _verdict(row: Row, best: Row | None, sweep: Sweep) -> str:
    """The last cell of a row: that it is the best, that it qualifies, or why it does not."""
    if row is best:
        return "best"
    if not row.qualifies or best is None:
        return row.reason
    own, lowest = row.figures[sweep.goals.objective], best.figures[sweep.goals.objective]
    # Each is the range of the figure over the variants. If the two overlap, luck can explain the difference.
    if own != lowest and own.overlaps(lowest):
        return "qualifies; its difference from the best is noise"
    return "qualifies"
