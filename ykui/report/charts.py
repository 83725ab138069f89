"""The charts of a report, for one run or two. Plotly reads HTML in its labels, so no queue's name goes into one."""

from collections.abc import Sequence
from html import escape
from typing import Any

import plotly.graph_objects as go
from attrs import frozen
from plotly.subplots import make_subplots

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

    def x(self, time: int, digits: int = 3) -> float | str:
        """`digits` is the number of decimals of a unit. Plotly knows no zones, so it gets what the clocks show."""
        rounded = round(time / self.unit, digits)
        if self.clock.zero is None:
            return rounded
        return self.clock.local(round(rounded * self.unit)).replace(tzinfo=None).isoformat(" ")

    def trace(self, steps: Steps, name: str, *, unit: int = 1, **style: Any) -> go.Scatter:
        """A curve, with its values divided by `unit`."""
        return go.Scatter(
            x=[self.x(edge) for edge in self.edges[:-1]],
            y=[round(peak / unit, 3) for peak in steps.peaks(self.edges)],
            name=name,
            legendgroup=name,
            mode="lines",
            line_shape="hv",
            **style,
        )


def _onwards(edges: list[int], clock: Clock) -> list[int]:
    """When the clocks go back, one point stands for all that passes until they have caught up."""
    kept = edges[:1]
    for edge in edges[1:-1]:
        if clock.local(edge) > clock.local(kept[-1]):  # Within one zone, Python compares what the clocks show.
            kept.append(edge)
    return [*kept, edges[-1]]


def queue_figure(path: str, runs: dict[str, RunAnalysis], resources: Sequence[str], axis: TimeAxis) -> go.Figure:
    """A row for the usage of each resource, and then one for the waiting pods of each run."""
    units = [_UNITS.get(resource, (escape(resource), 1)) for resource in resources]
    titles = [name for name, _ in units] + [_joined("pods waiting", label) for label in runs]
    figure = make_subplots(rows=len(titles), shared_xaxes=True, subplot_titles=titles)
    for number, (label, analysis) in enumerate(runs.items()):
        queue = analysis.series.queues.get(path) or QueueSeries()
        for row, resource in enumerate(resources, 1):
            traces = _usage_traces(queue, resource, units[row - 1][1], label, _RUN_COLOURS[number], axis)
            figure.add_traces(traces, rows=row, cols=1)
        waiting = _waiting_traces(analysis, path, axis) + _preemption_traces(queue, axis)
        row = len(resources) + number + 1
        figure.add_traces(waiting, rows=row, cols=1)
        if number:  # The second run gets the scale of the first, which is in the row above.
            figure.update_yaxes(matches=f"y{row - 1}", row=row)
    return _finished(figure, len(titles), axis)


def nodes_figure(runs: dict[str, RunAnalysis], axis: TimeAxis) -> go.Figure:
    """One chart with the nodes of each run: how many there are, and how many are in use."""
    figure = make_subplots(rows=1)
    for colour, (label, analysis) in zip(_RUN_COLOURS, runs.items(), strict=False):
        series = analysis.series
        figure.add_trace(axis.trace(series.nodes_in_use, _joined("in use", label), line_color=colour, fill="tozeroy"))
        figure.add_trace(axis.trace(series.nodes, _joined("all nodes", label), line_color=colour, line_dash="dash"))
    return _finished(figure, 1, axis)


def _joined(name: str, run_label: str) -> str:
    return f"{name}, {run_label}" if run_label else name


def _usage_traces(
    queue: QueueSeries, resource: str, unit: int, run_label: str, colour: str, axis: TimeAxis
) -> list[go.Scatter]:
    name = _joined("in use", run_label)
    traces = [axis.trace(queue.usage.of(resource), name, unit=unit, line_color=colour, fill="tozeroy")]
    for limit, amounts, dash in (("guarantee", queue.guarantee, "dot"), ("maximum", queue.ceiling, "dash")):
        if resource in amounts:
            style = {"line_color": colour, "line_dash": dash, "line_width": 1}
            traces.append(axis.trace(amounts[resource], _joined(limit, run_label), unit=unit, **style))
    return traces


def _waiting_traces(analysis: RunAnalysis, path: str, axis: TimeAxis) -> list[go.Scatter]:
    traces = []
    for reason, steps in analysis.waiting_for.get(path, {}).items():
        colour = _REASON_COLOURS.get(reason, _OTHER_REASON)
        traces.append(axis.trace(steps, str(reason or "other"), line_color=colour, line_width=1, fill="tozeroy"))
    return traces or [axis.trace(Steps(), "no pod waits", line_color=_OTHER_REASON)]


def _preemption_traces(queue: QueueSeries, axis: TimeAxis) -> list[go.Scatter]:
    times = list(dict.fromkeys(axis.x(time, digits=1) for time in queue.preemptions))
    if not times:
        return []
    marker = {"symbol": "triangle-up", "color": "#111827", "size": 8}
    name = "preemption"
    return [go.Scatter(x=times, y=[0] * len(times), name=name, legendgroup=name, mode="markers", marker=marker)]


def _finished(figure: go.Figure, rows: int, axis: TimeAxis) -> go.Figure:
    """Give a figure the page's style. Of several curves with one name, only the first is in the legend."""
    named = set()
    for trace in figure.data:
        trace.showlegend = trace.name not in named
        named.add(trace.name)
    figure.update_xaxes(title_text=axis.title, row=rows)
    figure.update_yaxes(rangemode="tozero")
    figure.update_annotations(font_size=13)
    figure.update_layout(
        template="plotly_white",
        height=90 + _ROW_HEIGHT * rows,
        margin={"l": 50, "r": 190, "t": 30, "b": 50},
        hovermode="x unified",
        showlegend=True,
    )
    return figure
