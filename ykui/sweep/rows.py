"""The result of a sweep: a row for each combination of values, and the best of them.

`api.py` builds it from the workers' measurements. A label names a figure, such as "cost" or "p95".
A sweep runs a scenario with each combination. A `Measurement` is the result of one such run.
A run *qualifies* if nothing rules it out, such as a condition of --require that it does not meet.
`Goals` holds those conditions and the figure of --minimize.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from yksched.units import HOUR
from ykui.sweep.goals import COST, NODE_HOURS, Goals
from ykui.sweep.measuring import Measurement
from ykui.wording.results import Range, finite


class Row(NamedTuple):
    """One combination of values, over all of its variants."""

    set: Mapping[str, str]  # The value of each setting, as for --set.
    reason: str  # Why it does not qualify. It is empty if it does.
    refused: bool  # The scenario cannot be run with these values.
    # By label: the lowest, middle and highest value over the variants. Waits are milliseconds.
    # It is empty if a run was refused or stopped early.
    figures: Mapping[str, Range]
    crashed: bool = False  # The real scheduler would have crashed.

    @property
    def qualifies(self) -> bool:
        return not self.reason


class Sweep(NamedTuple):
    """What the function `sweep` returns."""

    rows: Sequence[Row]  # In the order of the grid.
    goals: Goals
    combinations: int  # The size of the grid. If there are fewer rows, `best` is only the best that was found.
    repeat: int  # The number of variants of each combination.
    horizon_ms: int  # Node-hours and cost are counted at least up to this time.
    interrupted: bool = False  # The user pressed Ctrl-C, so rows may be missing.
    notes: Sequence[str] = ()

    @property
    def best(self) -> Row | None:
        """The qualifying row with the lowest figure of --minimize. A tie is broken by the wait, then by node-hours."""
        labels = (self.goals.objective, self.goals.wait_labels[0], NODE_HOURS)
        qualifying = [row for row in self.rows if row.qualifies]
        return min(qualifying, key=lambda row: [row.figures[label].middle for label in labels], default=None)

    def records(self) -> list[dict[str, Any]]:
        """A flat dict for each row, all with the same keys. `pandas.DataFrame` takes the list as it is."""
        best = self.best
        labels = list(dict.fromkeys(label for row in self.rows for label in row.figures))
        records = []
        for row in self.rows:
            record = typed(row.set) | {"best": row is best, "qualifies": row.qualifies, "reason": row.reason}
            for label in labels:
                record |= self._columns(label, row.figures.get(label))
            records.append(record)
        return records

    def _columns(self, label: str, figure: Range | None) -> dict[str, float | None]:
        key = key_of(label)
        if figure is None:
            figure = Range(math.inf, math.inf, math.inf)  # `finite` turns each of these into None.
        columns = {key: finite(figure.middle)}
        if self.repeat > 1:
            columns |= {f"{key}_low": finite(figure.low), f"{key}_high": finite(figure.high)}
        return columns


def shared_horizon(all_variants: Iterable[Sequence[Measurement]]) -> int:
    """The end of the longest run that qualifies. Those runs compete, so they must be billed for the same time."""
    horizon = 0
    for variants in all_variants:
        if not any(variant.reason for variant in variants):
            horizon = max(horizon, *(variant.horizon_ms for variant in variants))
    return horizon


def row_of(overrides: Mapping[str, str], variants: Sequence[Measurement], horizon: int) -> Row:
    """Sum up the variants of one combination as a row. Their nodes are billed up to `horizon`, in milliseconds.

    A combination qualifies only if all of its variants do.
    """
    reasons = [variant.reason for variant in variants if variant.reason]
    reason = ""
    if reasons:
        reason = reasons[0]
    if 0 < len(reasons) < len(variants):
        reason = f"needs luck: in {len(reasons)} of {len(variants)} variants, {reason}"

    each = [_figures(variant, horizon) for variant in variants]
    figures = {}
    if all(each):
        figures = {label: Range.of([variant[label] for variant in each]) for label in each[0]}
    return Row(overrides, reason, variants[0].refused, figures, any(variant.crashed for variant in variants))


def _figures(measurement: Measurement, horizon: int) -> dict[str, float]:
    """The figures of one run, by label. There are none if it was refused or stopped early.

    The nodes that a run has at its end are paid for until the horizon, although the run ended earlier.
    """
    nodes = measurement.nodes
    if nodes is None or measurement.waits is None:
        return {}
    more_hours = max(0, horizon - measurement.horizon_ms) / HOUR
    # The rounding removes floating-point errors, so that equal bills compare as equal.
    figures = {NODE_HOURS: round(nodes.node_hours + more_hours * nodes.nodes_at_end, 9)}
    if nodes.cost is not None:
        figures[COST] = round(nodes.cost + more_hours * nodes.price_at_end, 6)
    return figures | {"peak_nodes": nodes.peak_nodes} | dict(measurement.waits)


def key_of(label: str) -> str:
    """The name of a figure in JSON and CSV. The name of a wait ends with its unit."""
    if label in (NODE_HOURS, COST, "peak_nodes"):
        return label
    return f"{label}_ms"


def typed(overrides: Mapping[str, str]) -> dict[str, Any]:
    """The overrides, with each text that is a plain number turned into a number. A release such as 1.9 stays text."""
    values: dict[str, Any] = dict(overrides)
    for path, text in overrides.items():
        if text.isascii() and text.isdigit():
            values[path] = int(text)
        elif path != "yunikorn" and text.isascii() and text.replace(".", "", 1).isdigit():
            values[path] = float(text)
    return values
