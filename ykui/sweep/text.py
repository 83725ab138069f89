"""A sweep for people to read: its table, its chart and its conclusion."""

import math
from collections.abc import Callable, Mapping, Sequence

from yksched.results.conditions import AMOUNT_FIGURES, WAIT_FIGURES, WORK_FIGURES
from ykui.sweep.goals import COST, LATE_APPS, NODE_HOURS, is_time, parts_of
from ykui.sweep.rows import Row, Saving, Sweep
from ykui.wording.results import NOTHING, length_text, money
from ykui.wording.text import plural, span, three_digits

MOST_ROWS = 40
_CHART_WIDTH = 56
_CHART_HEIGHT = 10
_HEADINGS = {
    NODE_HOURS: "node-hours",
    "runtime": "longest runtime",
    "late": "most late by",
    "lost_core_hours": "lost core-h",
    "lost_gpu_hours": "lost gpu-h",
}


def best_rows(sweep: Sweep) -> Sequence[Row]:
    """At most MOST_ROWS. If there are more, the qualifying ones come first by objective, and the others by wait."""
    if len(sweep.rows) <= MOST_ROWS:
        return sweep.rows
    best = sweep.best

    def rank(row: Row) -> tuple[bool, bool, float]:
        label = sweep.goals.objective if row.qualifies else sweep.goals.time_labels[0]
        return row is not best, not row.qualifies, row.figures[label].middle if row.figures else math.inf

    return sorted(sweep.rows, key=rank)[:MOST_ROWS]


def table(sweep: Sweep, rows: Sequence[Row]) -> tuple[list[str], list[list[str]]]:
    """The header and the body. Today's row is there if it was run. A column that has nothing to tell is left out."""
    paths = list(rows[0].set)
    if sweep.today and not any(row is sweep.today for row in rows):
        rows = [*rows, sweep.today]
    costs = [COST] if any(COST in row.figures for row in rows) else []
    losses = [label for label in AMOUNT_FIGURES if any(row.figures and row.figures[label].high for row in rows)]
    late = [LATE_APPS] if any(LATE_APPS in row.figures for row in rows) else []
    labels = [NODE_HOURS, *costs, *sweep.goals.time_labels, *late, *losses, *sweep.goals.work_labels]
    has_left_out = any(row.left_out for row in rows)

    best = sweep.best
    body = []
    for row in rows:
        values = [row.set.get(path, NOTHING) for path in paths]
        figures = [_cell(row, label) for label in labels]
        if has_left_out:
            figures.append(f"{row.left_out:,}" if row.figures else NOTHING)
        verdict = _verdict(row, best, sweep.goals.objective)
        if row is sweep.today:
            verdict = f"today: {verdict}"
        body.append(["*" if row is best else "", *values, *figures, verdict])
    headings = [*map(_heading, labels), *(["pods left out"] if has_left_out else [])]
    return ["", *paths, *headings, ""], body


def _heading(label: str) -> str:
    if parts_of(label)[2] in WAIT_FIGURES:
        return f"{label} wait"
    return _HEADINGS.get(label, label if is_time(label) else label.replace("_", " "))


def _formatter(label: str) -> Callable[[float], str]:
    if is_time(label):
        return length_text
    if label in ("preempted", "evicted", LATE_APPS) or (label in WORK_FIGURES and not label.endswith("_mean")):
        return "{:,}".format
    return money if label == COST else three_digits


def _cell(row: Row, label: str) -> str:
    if label not in row.figures:
        return NOTHING
    return row.figures[label].text(_formatter(label), is_bound=label in row.lower_bounds)


def _verdict(row: Row, best: Row | None, objective: str) -> str:
    if row is best:
        return "best"
    if not row.qualifies:
        return row.reason
    own = row.figures[objective]
    if best and own != best.figures[objective] and own.overlaps(best.figures[objective]):
        return "qualifies; its difference from the best is noise"
    return "qualifies"


def conclusion(sweep: Sweep) -> str:
    best = sweep.best
    tried = len(sweep.rows)
    if best is None and tried < sweep.combinations:
        return f"No run qualifies, of the {tried:,} combinations tried. There are {sweep.combinations:,}."
    if best is None:
        return "No run qualifies."
    if tried < sweep.combinations:
        return f"The best found, in {tried:,} of {sweep.combinations:,} combinations: {values_text(best.set)}"
    return f"Best: {values_text(best.set)}"


def values_text(values: Mapping[str, str]) -> str:
    return ", ".join(f"{path}={value}" for path, value in values.items()) or "the scenario as it is"


def saving_text(sweep: Sweep, saving: Saving) -> str:
    hours = f"{three_digits(abs(saving.node_hours))} node-hours"
    parts = []
    if saving.node_hours:
        verb = "saves" if saving.node_hours > 0 else "adds"
        parts.append(f"{verb} {hours}{_share(saving.node_hours, saving.todays_node_hours)}")
    if saving.cost:
        way = "less" if saving.cost > 0 else "more"
        parts.append(f"costs {money(abs(saving.cost))} {way}{_share(saving.cost, saving.todays_cost)}")
    if not parts:
        return f"Over {span(saving.horizon_ms)}, it needs the same node-hours as today."

    today = f"today's {values_text(sweep.todays_values)}" if sweep.todays_values and not sweep.today else "today"
    return f"Against {today}, over {span(saving.horizon_ms)}, it {' and '.join(parts)}."


def longer_rows_text(sweep: Sweep, rows: Sequence[Row]) -> str:
    """Empty unless some of these rows are billed for longer than those that qualify."""
    shared = span(sweep.horizon_ms)
    longer = [
        row for row in rows if row.figures and row.horizon_ms > sweep.horizon_ms and span(row.horizon_ms) != shared
    ]
    if sweep.best is None or not longer:
        return ""
    return f"Nodes are counted for {shared}, and for longer in {plural(len(longer), 'row')} that would end later."


def longer_bill_text(sweep: Sweep, saving: Saving) -> str:
    """Empty unless the saving bills the best row for longer than the table does."""
    in_table, of_today = span(sweep.horizon_ms), span(saving.horizon_ms)
    if in_table == of_today:
        return ""
    hours = three_digits(saving.todays_node_hours - saving.node_hours)
    return (
        f"The table counts its nodes for {in_table}, but today's run takes {of_today}. "
        f"Kept that long, they come to {hours} node-hours."
    )


def _share(part: float, whole: float | None) -> str:
    return f" ({abs(part) / whole:.0%})" if whole else ""


def chart_lines(sweep: Sweep) -> list[str]:
    """A time against the bill, with a character for each row. Empty unless two rows have different figures."""
    across = COST if sweep.goals.objective == COST else NODE_HOURS
    up = sweep.goals.time_labels[0]
    best = sweep.best
    rows = [row for row in sweep.rows if row.figures and math.isfinite(row.figures[up].middle)]
    rows.sort(key=lambda row: (row is best, row.qualifies))  # Where marks meet, the better one is drawn last.
    xs, ys = ([row.figures[label].middle for row in rows] for label in (across, up))
    if len(set(zip(xs, ys, strict=True))) < 2:
        return []

    canvas = [[" "] * _CHART_WIDTH for _ in range(_CHART_HEIGHT)]
    for row, column, level in zip(rows, _scaled(xs, _CHART_WIDTH), _scaled(ys, _CHART_HEIGHT), strict=True):
        canvas[-1 - level][column] = _mark(row, best)
    if min(ys) == max(ys):
        canvas = canvas[-1:]

    labels = {0: length_text(max(ys)), _CHART_HEIGHT - 1: length_text(min(ys))}
    margin = max(map(len, labels.values()))
    left, right = map(_formatter(across), (min(xs), max(xs)))
    bounds = "; some times are lower bounds" if any(up in row.lower_bounds for row in rows) else ""
    return [
        f"{_heading(up)} against {_heading(across)} (* best, o qualifies, x does not{bounds})",
        *(f"{labels.get(number, ''):>{margin}} │{''.join(cells)}".rstrip() for number, cells in enumerate(canvas)),
        f"{'':>{margin}} └{'─' * _CHART_WIDTH}",
        f"{'':>{margin}}  {left}{right:>{_CHART_WIDTH - len(left)}}",
    ]


def _mark(row: Row, best: Row | None) -> str:
    if row is best:
        return "*"
    return "o" if row.qualifies else "x"


def _scaled(values: list[float], cells: int) -> list[int]:
    """The cell of each value, on an axis that spans them all."""
    low, extent = min(values), max(values) - min(values)
    return [round((value - low) / extent * (cells - 1)) if extent else 0 for value in values]
