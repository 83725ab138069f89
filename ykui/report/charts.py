"""The charts of a report, for one run or two. Plotly reads HTML in its labels, so no queue's name goes into one.

They are plain data for plotly.js, because Plotly's Python classes take about a second to check a page of them.
"""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from html import escape
from typing import Any, NamedTuple

from attrs import frozen

from yksched.explain.autoscaler import ScaleUpStatus
from yksched.explain.findings import Reason
from yksched.explain.waits.causes import WaitKind
from yksched.results.series import QueueSeries, Steps
from yksched.units import HOUR, MINUTE, SECOND
from ykui.playback.look_ahead import RunAnalysis
from ykui.wording.clock import Clock

_POINTS = 600  # Of one curve.
_RUN_COLOURS = ("#2563eb", "#9333ea")
_REASON_COLOURS: dict[WaitKind, str] = {
    Reason.NO_NODE: "#dc2626",
    Reason.CLUSTER_FULL: "#0891b2",
    Reason.QUEUE_MAX: "#f59e0b",
    Reason.USER_LIMIT: "#a855f7",
    Reason.GROUP_LIMIT: "#db2777",
    Reason.MAX_APPLICATIONS: "#92400e",
    Reason.IN_LINE: "#16a34a",
    ScaleUpStatus.NODE_IS_BOOTING: "#2563eb",
    ScaleUpStatus.POOL_AT_MAX: "#65a30d",
}
_OTHER_REASON = "#94a3b8"
_ROW_HEIGHT = 150  # Pixels.
_UNITS = {"vcore": ("cores", 1000), "memory": ("memory, GiB", 2**30)}  # A title, and what to divide amounts by.
_GRID = {"gridcolor": "#e5e7eb", "zerolinecolor": "#e5e7eb", "automargin": True}
_ABOVE_THE_MIDDLE = {"xref": "paper", "x": 0.5, "y": 1, "yanchor": "bottom", "showarrow": False}


Trace = dict[str, Any]


class Row(NamedTuple):
    """One chart of a figure."""

    title: str
    traces: list[Trace]
    has_scale_above: bool = False


class Figure(NamedTuple):
    """As `Plotly.newPlot` takes it. A trace with no `x` has that of the page's axis."""

    data: list[Trace]
    layout: dict[str, Any]


@frozen
class TimeAxis:
    """The same for all charts of a page. A point shows the peak from its time to the next point's.

    `unit` is the number of milliseconds in one unit of the axis, such as a minute.
    """

    edges: list[int]  # The times at which the points begin, and then the end of the last one.
    unit: int
    title: str
    clock: Clock

    @classmethod
    def until(cls, end: int, clock: Clock) -> "TimeAxis":
        """An axis from time 0 to `end`, in a unit that suits its length."""
        edges = sorted({max(end, SECOND) * point // _POINTS for point in range(_POINTS + 1)})
        if clock.zero:
            return cls(_onwards(edges, clock), SECOND, f"time in {escape(clock.zone)}", clock)
        if end >= 5 * HOUR:
            return cls(edges, HOUR, "hours of simulated time", clock)
        if end >= 5 * MINUTE:
            return cls(edges, MINUTE, "minutes of simulated time", clock)
        return cls(edges, SECOND, "seconds of simulated time", clock)

    def thinned(self, times: Sequence[int]) -> list[int]:
        """One of these times for each point that has any."""
        return list({bisect_right(self.edges, time): time for time in times}.values())

    def x(self, time: int) -> float | str:
        """Plotly knows no zones, so it gets what the clocks show."""
        rounded = round(time / self.unit, 3)
        if self.clock.zero is None:
            return rounded
        return self.clock.local(round(rounded * self.unit)).replace(tzinfo=None).isoformat(" ")

    def points(self) -> list[float | str]:
        return [self.x(edge) for edge in self.edges[:-1]]

    def trace(self, steps: Steps, name: str, *, unit: int = 1, is_filled: bool = False, **line: Any) -> Trace:
        """A curve, with its values divided by `unit`."""
        peaks = steps.peaks(self.edges)
        shown = {peak: round(peak / unit, 3) if peak % unit else peak // unit for peak in set(peaks)}
        return {
            "y": [shown[peak] for peak in peaks],
            "name": name,
            "mode": "lines",
            "line": {"shape": "hv", **line},
            "fill": "tozeroy" if is_filled else "none",
        }


def _onwards(edges: list[int], clock: Clock) -> list[int]:
    """When the clocks go back, one point stands for all that passes until they have caught up."""
    kept = edges[:1]
    for edge in edges[1:-1]:
        if clock.local(edge) > clock.local(kept[-1]):  # Within one zone, Python compares what the clocks show.
            kept.append(edge)
    return [*kept, edges[-1]]


def queue_figure(path: str, runs: dict[str, RunAnalysis], resources: Sequence[str], axis: TimeAxis) -> Figure:
    """A row for the usage of each resource, and then one for the waiting pods of each run."""
    queues = {label: analysis.series.queues.get(path) or QueueSeries() for label, analysis in runs.items()}
    rows = []
    for resource in resources:
        title, unit = _UNITS.get(resource, (escape(resource), 1))
        traces = []
        for colour, (label, queue) in zip(_RUN_COLOURS, queues.items(), strict=False):
            traces += _usage_traces(queue, resource, unit, label, colour, axis)
        rows.append(Row(title, traces))
    for number, (label, analysis) in enumerate(runs.items()):
        traces = [*_waiting_traces(analysis, path, axis), *_victim_traces(queues[label], axis)]
        rows.append(Row(_joined("pods waiting", label), traces, has_scale_above=number > 0))
    return _figure(rows, axis)


def nodes_figure(runs: dict[str, RunAnalysis], axis: TimeAxis) -> Figure:
    """One chart with the nodes of each run: how many there are, and how many are in use."""
    traces = []
    for colour, (label, analysis) in zip(_RUN_COLOURS, runs.items(), strict=False):
        series = analysis.series
        traces.append(axis.trace(series.nodes_in_use, _joined("in use", label), color=colour, is_filled=True))
        traces.append(axis.trace(series.nodes, _joined("all nodes", label), color=colour, dash="dash"))
    return _figure([Row("nodes", traces)], axis)


def _joined(name: str, run_label: str) -> str:
    return f"{name}, {run_label}" if run_label else name


def _usage_traces(
    queue: QueueSeries, resource: str, unit: int, run_label: str, colour: str, axis: TimeAxis
) -> list[Trace]:
    name = _joined("in use", run_label)
    traces = [axis.trace(queue.usage.of(resource), name, unit=unit, color=colour, is_filled=True)]
    for limit, amounts, dash in (("guarantee", queue.guarantee, "dot"), ("maximum", queue.ceiling, "dash")):
        if resource in amounts:
            name = _joined(limit, run_label)
            traces.append(axis.trace(amounts[resource], name, unit=unit, color=colour, dash=dash, width=1))
    return traces


def _waiting_traces(analysis: RunAnalysis, path: str, axis: TimeAxis) -> list[Trace]:
    traces = []
    for reason, steps in analysis.waiting_for.get(path, {}).items():
        colour = _REASON_COLOURS.get(reason, _OTHER_REASON)
        name = str(reason or "before the run").replace("_", " ")
        traces.append(axis.trace(steps, name, color=colour, width=1, is_filled=True))
    return traces or [axis.trace(Steps(), "no pod waits", color=_OTHER_REASON)]


def _victim_traces(queue: QueueSeries, axis: TimeAxis) -> Iterator[Trace]:
    for name, times, symbol in (("preemption", queue.preemptions, "triangle-up"), ("eviction", queue.evictions, "x")):
        if marks := [axis.x(time) for time in axis.thinned(times)]:
            marker = {"symbol": symbol, "color": "#111827", "size": 8}
            yield {"x": marks, "y": [0] * len(marks), "name": name, "mode": "markers", "marker": marker}


def _figure(rows: Sequence[Row], axis: TimeAxis) -> Figure:
    """The rows share the axis of time. Of several curves with one name, only the first is in the legend."""
    layout: dict[str, Any] = {
        "grid": {"rows": len(rows), "columns": 1, "ygap": 0.3},
        "xaxis": {"title": {"text": axis.title}, "range": [axis.x(axis.edges[0]), axis.x(axis.edges[-1])], **_GRID},
        "annotations": [],
        "height": 90 + _ROW_HEIGHT * len(rows),
        "margin": {"l": 50, "r": 190, "t": 30, "b": 50},
        "hovermode": "x unified",
        "showlegend": True,
    }
    data, named = [], set()
    for number, row in enumerate(rows, 1):
        own = _axis_suffix(number)
        scale = {"matches": f"y{_axis_suffix(number - 1)}"} if row.has_scale_above else {}
        layout[f"yaxis{own}"] = {"rangemode": "tozero", **_GRID, **scale}
        layout["annotations"].append({"text": row.title, "yref": f"y{own} domain", **_ABOVE_THE_MIDDLE})
        for trace in row.traces:
            name = trace["name"]
            data.append(trace | {"yaxis": f"y{own}", "legendgroup": name, "showlegend": name not in named})
            named.add(name)
    return Figure(data, layout)


def _axis_suffix(number: int) -> str:
    return str(number) if number > 1 else ""
