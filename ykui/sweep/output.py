"""Draws the chart below the table of `ykui sweep`, in characters."""

import csv
import io
import math
import shlex
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from yksched.files import OutputKind, replacing
from yksched.scenario.model import Scenario
from yksched.scenario.writing import scenario_to_yaml
from yksched.variants.overrides import with_overrides
from ykui.cli.options import set_arguments
from ykui.sweep.goals import COST, NODE_HOURS
from ykui.sweep.rows import Row, Sweep, key_of, typed
from ykui.wording.results import NOTHING, finite, length_text, money
from ykui.wording.text import plural, three_digits

# WAS sweep.outputs
# The machine-readable outputs of `ykui sweep`: its table as JSON or CSV, and its best scenario as a file.
#
# A `Row` is one combination of values. It *qualifies* if its runs meet the sweep's conditions, and `reason` says why
# not.
# It is `refused` if it cannot be run. Its `figures` each have a low, a middle and a high value over the variants.

# The first line of a scenario that the sweep writes, and a part of the first line of its CSV table.
_WINNER_MARK = "# The best run of ykui sweep"
_CSV_MARK = b"best,qualifies,reason"
_FORMULA_SIGNS = ("=", "+", "-", "@", "\t", "\r")

# The command may replace its own earlier output. These recognise such a file by its first bytes, `start`.
WINNER_FILE = OutputKind("a scenario that ykui sweep wrote", lambda start: start.startswith(_WINNER_MARK.encode()))
TABLE_FILE = OutputKind("a table that ykui sweep wrote", lambda start: _CSV_MARK in start.partition(b"\n")[0])


def watch_command(row: Row, arguments: Sequence[str]) -> str:
    """The command that opens this row's run in the debugger.

    `arguments` are the scenario's name and options, as the user gave them. `row.set` has the row's own values.
    """
    return shlex.join(["ykui", "watch", *arguments, *set_arguments(row.set)])


def sweep_json(sweep: Sweep, arguments: Sequence[str]) -> dict[str, Any]:
    best = None
    if sweep.best is not None:
        best = _row_json(sweep.best, sweep, arguments)
    return {
        "best": best,
        "runs": [_row_json(row, sweep, arguments) for row in sweep.rows],
        "combinations": sweep.combinations,
        "complete": len(sweep.rows) == sweep.combinations,
        "interrupted": sweep.interrupted,
        "t": sweep.horizon_ms,
    }


def _row_json(row: Row, sweep: Sweep, arguments: Sequence[str]) -> dict[str, Any]:
    entry = {"set": typed(row.set), "qualifies": row.qualifies, "refused": row.refused, "reason": row.reason}
    entry |= {key_of(label): finite(figure.middle) for label, figure in row.figures.items()}
    if sweep.repeat > 1:
        entry["ranges"] = {key_of(label): [finite(each.low), finite(each.high)] for label, each in row.figures.items()}
    return entry | {"open": watch_command(row, arguments)}


def sweep_csv(sweep: Sweep) -> str:
    records = sweep.records()
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    if records:
        writer.writerow(map(_as_text_in_a_spreadsheet, records[0]))
    for record in records:
        writer.writerow(map(_as_text_in_a_spreadsheet, record.values()))
    return text.getvalue()


def _as_text_in_a_spreadsheet(value: object) -> object:
    """Put an apostrophe before a text that begins like a formula, so that a spreadsheet does not run it.

    A sign with only digits after it, such as -5, is harmless and stays as it is.
    """
    if isinstance(value, str) and value.startswith(_FORMULA_SIGNS) and not value[1:].isdigit():
        return f"'{value}"
    return value


def write_winner(path: Path, scenario: Scenario, best: Row) -> None:
    text = f"{_WINNER_MARK}\n{scenario_to_yaml(with_overrides(scenario, best.set))}"
    with replacing(path) as stream:
        stream.write(text.encode())


# WAS sweep.wording
# The table that `ykui sweep` prints, and the sentences around it.
#
# A label names a figure: "node_hours", "cost", or a wait such as "p95".
# A `Row` is one point of the grid. It *qualifies* if its runs meet all requirements, and otherwise has a `reason`.
# Its `set` has the value of each setting. Its `figures` have the lowest, `middle` and highest value over its variants.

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
        figures = [_figure_cell(row, label) for label in labels]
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


def _figure_cell(row: Row, label: str) -> str:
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


# WAS sweep.plot
# Draws the chart below the table of `ykui sweep`, in characters.
#
# Each row of the table is drawn as one character, its mark. The x axis is node-hours or cost, and the y axis is a wait.
# A row is one point of the sweep. It *qualifies* if it can be run and meets all that --require asks for.
# The `objective` is the figure that --minimize names. The `best` row is the qualifying one in which it is lowest.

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
