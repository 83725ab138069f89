"""The result of a sweep: a row for each combination of values, the best of them, and what it saves."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from yksched.units import HOUR
from ykui.sweep.goals import COST, NODE_HOURS, UNPRICED, Goals, is_time
from ykui.sweep.measuring import Measurement
from ykui.wording.results import Range, finite


class Row(NamedTuple):
    """One combination of values, over all of its variants."""

    set: Mapping[str, str]  # As for --set.
    reason: str  # Why it does not qualify. Empty if it does.
    refused: bool  # The scenario cannot be run with these values.
    figures: Mapping[str, Range]  # By label. Times are milliseconds. Empty if a run was refused or stopped early.
    crashed: bool = False  # The real scheduler would have crashed.
    lower_bounds: tuple[str, ...] = ()  # The labels of the figures that may really be higher.
    left_out: int = 0  # The most pods, in any variant, whose wait cannot be known.
    remarks: tuple[str, ...] = ()  # On the figures of that variant.
    horizon_ms: int = 0  # The end of its longest run.

    @property
    def qualifies(self) -> bool:
        return not self.reason


class Saving(NamedTuple):
    """How much less the best row needs than today's, over the same time. It is negative if it needs more."""

    horizon_ms: int
    node_hours: float
    cost: float | None
    todays_node_hours: float
    todays_cost: float | None


class Sweep(NamedTuple):
    rows: Sequence[Row]  # In the order of the grid.
    goals: Goals
    combinations: int  # The size of the grid. If there are fewer rows, `best` is only the best that was found.
    repeat: int
    horizon_ms: int  # Node-hours and cost are counted at least up to this time.
    interrupted: bool = False
    caveats: Sequence[str] = ()  # What a reader should know before acting on the answer.
    notes: Sequence[str] = ()  # The caveats, and then any news of interruptions.
    todays_values: Mapping[str, str] = {}  # The scenario's own, for the settings that have one.
    today: Row | None = None  # None if they were not run. With pools they are, even if they are not among `rows`.
    saving: Saving | None = None

    @property
    def best(self) -> Row | None:
        """The qualifying row with the lowest objective. Ties go by the time, then by node-hours, and then to today."""
        labels = (self.goals.objective, self.goals.time_labels[0], NODE_HOURS)
        qualifying = [row for row in self.rows if row.qualifies]
        return min(
            qualifying,
            key=lambda row: [*(row.figures[label].middle for label in labels), row is not self.today],
            default=None,
        )

    def records(self) -> list[dict[str, Any]]:
        """A flat dict for each row, all with the same keys. `pandas.DataFrame` takes the list as it is."""
        best = self.best
        labels = list(dict.fromkeys(label for row in self.rows for label in row.figures))
        records = []
        for row in self.rows:
            record = typed(row.set) | {"best": row is best, "qualifies": row.qualifies, "reason": row.reason}
            for label in labels:
                record |= self._columns(key_of(label), row.figures.get(label))
            bounds = " ".join(map(key_of, row.lower_bounds))
            records.append(record | {"lower_bounds": bounds, "left_out": row.left_out, "today": row is self.today})
        return records

    def _columns(self, key: str, figure: Range | None) -> dict[str, float | None]:
        keys = {key: "middle", f"{key}_low": "low", f"{key}_high": "high"} if self.repeat > 1 else {key: "middle"}
        return {name: finite(getattr(figure, part)) if figure else None for name, part in keys.items()}


def shared_horizon(all_variants: Iterable[Sequence[Measurement]]) -> int:
    """The end of the longest run that qualifies. Those runs compete, so they must be billed for the same time."""
    qualifying = [variants for variants in all_variants if not any(variant.reason for variant in variants)]
    return max((variant.horizon_ms for variants in qualifying for variant in variants), default=0)


def row_of(overrides: Mapping[str, str], variants: Sequence[Measurement], horizon: int) -> Row:
    """A combination qualifies only if all of its variants do."""
    reasons = [variant.reason for variant in variants if variant.reason]
    reason = reasons[0] if reasons else ""
    if 0 < len(reasons) < len(variants):
        reason = f"needs luck: in {len(reasons)} of {len(variants)} variants, {reason}"
    figures = _ranges(variants, horizon)
    least_known = max(variants, key=lambda variant: variant.left_out)
    return Row(
        set=overrides,
        reason=reason,
        refused=variants[0].refused,
        figures=figures,
        crashed=any(variant.crashed for variant in variants),
        lower_bounds=tuple(label for label in figures if any(label in variant.lower_bounds for variant in variants)),
        left_out=least_known.left_out,
        remarks=tuple(least_known.remarks),
        horizon_ms=max(variant.horizon_ms for variant in variants),
    )


def without_hidden_costs(rows: Sequence[Row]) -> list[Row]:
    """For the lowest cost, a row must not qualify by moving work to nodes whose price is not known."""

    def unpriced(row: Row) -> float:
        return row.figures[UNPRICED].middle if UNPRICED in row.figures else 0

    def is_priced(row: Row) -> bool:
        return row.qualifies and COST in row.figures

    least = min(map(unpriced, filter(is_priced, rows)), default=0)
    reason = "cost not known: it has more node-hours without a price than another row"
    return [
        row._replace(reason=reason) if row.qualifies and (not is_priced(row) or unpriced(row) > least) else row
        for row in rows
    ]


def saving_of(best: Sequence[Measurement], today: Sequence[Measurement], horizon: int) -> Saving | None:
    new, old = ({label: each.middle for label, each in _ranges(runs, horizon).items()} for runs in (best, today))
    if not old:
        return None
    is_known = COST in old and COST in new and old.get(UNPRICED) == new.get(UNPRICED)
    cost = round(old[COST] - new[COST], 6) if is_known else None
    todays_cost = None if UNPRICED in old else old.get(COST)
    return Saving(horizon, round(old[NODE_HOURS] - new[NODE_HOURS], 9), cost, old[NODE_HOURS], todays_cost)


def _ranges(variants: Sequence[Measurement], horizon: int) -> dict[str, Range]:
    each = [_figures(variant, horizon) for variant in variants]
    labels = [label for label in (each[0] if each else ()) if all(label in figures for figures in each)]
    return {label: Range.of([figures[label] for figures in each]) for label in labels}


def _figures(measurement: Measurement, horizon: int) -> dict[str, float]:
    """The nodes that a run has at its end are paid for until the horizon, even if it ended earlier."""
    nodes = measurement.nodes
    if nodes is None:
        return {}
    more_hours = max(0, horizon - measurement.horizon_ms) / HOUR
    # Without rounding, equal bills would not compare as equal.
    figures = {NODE_HOURS: round(nodes.node_hours + more_hours * nodes.nodes_at_end, 9)}
    if nodes.cost is not None:
        figures[COST] = round(nodes.cost + more_hours * nodes.price_at_end, 6)
        if nodes.unpriced_node_hours:
            figures[UNPRICED] = round(nodes.unpriced_node_hours + more_hours * nodes.unpriced_at_end, 9)
    parts = {
        label: round(cost.amount + more_hours * cost.hourly_at_end, 6) for label, cost in measurement.costs.items()
    }
    return {**figures, "peak_nodes": nodes.peak_nodes, **measurement.figures, **parts}


def key_of(label: str) -> str:
    """The name of a figure in JSON and CSV."""
    return f"{label}_ms" if is_time(label) else label


def typed(overrides: Mapping[str, str]) -> dict[str, Any]:
    """The overrides, with plain numbers as numbers. A release such as 1.9 stays text."""
    values: dict[str, Any] = dict(overrides)
    for path, text in overrides.items():
        if text.isascii() and text.isdigit():
            values[path] = int(text)
        elif path != "yunikorn" and text.isascii() and text.replace(".", "", 1).isdigit():
            values[path] = float(text)
    return values
