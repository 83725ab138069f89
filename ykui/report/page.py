"""The HTML page of `run --report` and `diff --report`. It is one file, and loads nothing from anywhere else."""

from collections.abc import Iterable, Sequence
from html import escape
from pathlib import Path
from typing import Any

import plotly.graph_objects as go
from attrs import frozen
from plotly.offline import get_plotlyjs
from plotly.subplots import make_subplots

from yksched.explain.findings import Reason
from yksched.files import replacing
from yksched.results.collector import is_gpu
from yksched.results.model import Result
from yksched.results.series import QueueSeries, Steps
from yksched.units import HOUR, MINUTE, SECOND
from ykui.playback.look_ahead import Survey
from ykui.report.kind import FIRST_LINES
from ykui.wording import results as tables
from ykui.wording import results as wording
from ykui.wording.text import harmless, ordered, span
from ykui.wording.waits import hold_text

# WAS report.figures
# The charts that `page.py` puts in the report. They are drawn by Plotly.
#
# Here a *figure* is one picture with its rows of charts, and a *trace* is one curve in it. Both are Plotly's words.
# `runs` holds one run, or two that are compared, by their labels. A single run has an empty label.
# Plotly reads HTML tags in its labels, so the names of queues are never put in a label.
# A run's `Survey` has its series, and the number of waiting pods over time for each queue and reason.

_POINTS = 600  # Of one curve.
_RUN_COLOURS = ("#2563eb", "#9333ea")
_REASON_COLOURS: dict[Reason | None, str] = {
    Reason.NO_NODE: "#dc2626",
    Reason.CLUSTER_FULL: "#0891b2",
    Reason.QUEUE_MAX: "#f59e0b",
    Reason.USER_LIMIT: "#a855f7",
    Reason.GROUP_LIMIT: "#db2777",
    Reason.MAX_APPLICATIONS: "#92400e",
    Reason.IN_LINE: "#16a34a",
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
    unit_name: str

    @classmethod
    def until(cls, end: int) -> "TimeAxis":
        """An axis from time 0 to `end`, in a unit that suits its length."""
        edges = sorted({max(end, SECOND) * point // _POINTS for point in range(_POINTS + 1)})
        if end >= 5 * HOUR:
            return cls(edges, HOUR, "hours")
        if end >= 5 * MINUTE:
            return cls(edges, MINUTE, "minutes")
        return cls(edges, SECOND, "seconds")

    def trace(self, steps: Steps, name: str, *, unit: int = 1, **style: Any) -> go.Scatter:
        """A curve of `steps`, which is a number that changes over time. Its values are divided by `unit`."""
        return go.Scatter(
            x=[round(edge / self.unit, 3) for edge in self.edges[:-1]],
            y=[round(peak / unit, 3) for peak in steps.peaks(self.edges)],
            name=name,
            legendgroup=name,
            mode="lines",
            line_shape="hv",  # Like stairs, with no slope between two points.
            **style,
        )


def queue_figure(path: str, runs: dict[str, Survey], resources: Sequence[str], axis: TimeAxis) -> go.Figure:
    """A row for the usage of each resource, and then one for the waiting pods of each run."""
    units = [_UNITS.get(resource, (escape(resource), 1)) for resource in resources]
    titles = [name for name, _ in units] + [_joined("pods waiting", label) for label in runs]
    figure = make_subplots(rows=len(titles), shared_xaxes=True, subplot_titles=titles)
    for number, (label, survey) in enumerate(runs.items()):
        queue = survey.series.queues.get(path) or QueueSeries()
        for row, resource in enumerate(resources, 1):
            traces = _usage_traces(queue, resource, units[row - 1][1], label, _RUN_COLOURS[number], axis)
            figure.add_traces(traces, rows=row, cols=1)
        waiting = _waiting_traces(survey, path, axis) + _preemption_traces(queue, axis)
        row = len(resources) + number + 1
        figure.add_traces(waiting, rows=row, cols=1)
        if number:  # The second run gets the scale of the first, which is in the row above.
            figure.update_yaxes(matches=f"y{row - 1}", row=row)
    return _finished(figure, len(titles), axis)


def nodes_figure(runs: dict[str, Survey], axis: TimeAxis) -> go.Figure:
    """One chart with the nodes of each run: how many there are, and how many are in use."""
    figure = make_subplots(rows=1)
    for colour, (label, survey) in zip(_RUN_COLOURS, runs.items(), strict=False):
        series = survey.series
        figure.add_trace(axis.trace(series.nodes_in_use, _joined("in use", label), line_color=colour, fill="tozeroy"))
        figure.add_trace(axis.trace(series.nodes, _joined("all nodes", label), line_color=colour, line_dash="dash"))
    return _finished(figure, 1, axis)


def _joined(name: str, run_label: str) -> str:
    if run_label:
        return f"{name}, {run_label}"
    return name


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


def _waiting_traces(survey: Survey, path: str, axis: TimeAxis) -> list[go.Scatter]:
    traces = []
    for reason, steps in survey.waiting_for.get(path, {}).items():
        colour = _REASON_COLOURS.get(reason, _OTHER_REASON)
        traces.append(axis.trace(steps, str(reason or "other"), line_color=colour, line_width=1, fill="tozeroy"))
    return traces or [axis.trace(Steps(), "no pod waits", line_color=_OTHER_REASON)]


def _preemption_traces(queue: QueueSeries, axis: TimeAxis) -> list[go.Scatter]:
    times = sorted({round(time / axis.unit, 1) for time in queue.preemptions})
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
    figure.update_xaxes(title_text=f"{axis.unit_name} of simulated time", row=rows)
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


# WAS report.page
# The HTML page of `run --report` and `diff --report`. It is one file, and loads nothing from anywhere else.
#
# It has a summary with a table, charts for the whole cluster and for each of the worst queues, and a chart of the
# nodes.

# A share is the part of all waiting that one hold caused. Only the largest ones are listed.
_MOST_SHARES = 5
_SMALLEST_SHARE = 0.005
# The only buttons that a chart gets. One of Plotly's other buttons would upload the chart.
_BUTTONS = [["toImage", "zoom2d", "pan2d", "resetScale2d"]]
_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #111827; max-width: 1100px; margin: 2em auto; padding: 0 1em; }
h2 { border-top: 1px solid #e5e7eb; padding-top: 1em; margin-top: 1.5em; }
table { border-collapse: collapse; margin: 1em 0; font-variant-numeric: tabular-nums; }
th, td { padding: 0.2em 0.8em; text-align: right; border-bottom: 1px solid #e5e7eb; }
th:first-child, td:first-child { text-align: left; padding-left: 0; }
"""


@frozen
class ReportedRun:
    label: str  # Empty for a single run. Otherwise "before" or "after".
    result: Result
    survey: Survey


def write_page(path: Path, title: str, runs: Sequence[ReportedRun], remarks: Sequence[str] = ()) -> None:
    """Write the page of one run, or of two. `remarks` are sentences under the title. Raises InputError."""
    body = [_tag("h1", title), *(_tag("p", remark) for remark in remarks), *_summary(runs), *_charts(runs)]
    head = f"{_tag('title', title)}<style>{_STYLE}</style><script>{get_plotlyjs()}</script>"
    page = f"<html lang='en'><head><meta charset='utf-8'>{head}</head><body>{''.join(body)}</body></html>\n"
    with replacing(path) as stream:
        stream.write(FIRST_LINES + page.encode())


def _tag(name: str, text: str) -> str:
    """An HTML element with this text. The text is escaped, so a user's names are never read as HTML."""
    return f"<{name}>{escape(harmless(text))}</{name}>"


def _labelled(run: ReportedRun, text: str) -> str:
    if run.label:
        return f"{run.label.capitalize()}: {text}"
    return text


def _worst_queues(runs: Sequence[ReportedRun]) -> list[str]:
    """The paths of the queues that have the worst results in any of the runs, each once."""
    paths = [path for run in runs for path in tables.worst_queues(run.result)]
    return list(dict.fromkeys(paths))


def _summary(runs: Sequence[ReportedRun]) -> list[str]:
    parts = []
    for run in runs:
        sentences = f"{wording.run_headline(run.result)} {wording.outcomes_sentence(run.result)}"
        parts.append(_tag("p", _labelled(run, sentences)))
    paths = _worst_queues(runs)
    all_paths = {path for run in runs for path in run.result.queues}
    if len(paths) < len(all_paths):
        parts.append(_tag("p", f"This page shows the worst {len(paths)} of {len(all_paths):,} queues."))
    columns = (*tables.WAIT_COLUMNS, tables.PREEMPTED, tables.LOST_WORK)
    rows = []
    for path in paths:
        for run in runs:
            if path in run.result.queues:
                rows.append((f"{path} {run.label}", *tables.cells(run.result.queues[path], columns)))
    return [*parts, _table(("queue", *tables.headings(columns)), rows)]


def _table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = ["".join(_tag("th", heading) for heading in headings)]
    lines += ["".join(_tag("td", cell) for cell in row) for row in rows]
    return "<table>" + "".join(f"<tr>{line}</tr>" for line in lines) + "</table>"


def _charts(runs: Sequence[ReportedRun]) -> list[str]:
    surveys = {run.label: run.survey for run in runs}
    axis = TimeAxis.until(max(run.result.horizon_ms for run in runs))
    used = ordered({resource for run in runs for resource in run.survey.series.resources()})
    resources = [resource for resource in used if resource in ("vcore", "memory") or is_gpu(resource)]
    parts = []
    for number, path in enumerate(dict.fromkeys(["root", *_worst_queues(runs)])):
        parts.append(_tag("h2", "The whole cluster" if path == "root" else path))
        for run in runs:
            parts += _where_the_waiting_went(run, path)
        parts.append(_embedded(queue_figure(path, surveys, resources, axis), f"queue-{number}"))
    return [*parts, _tag("h2", "Nodes"), _embedded(nodes_figure(surveys, axis), "nodes")]


def _where_the_waiting_went(run: ReportedRun, path: str) -> list[str]:
    assert run.survey.profile is not None
    shares = [share for share in run.survey.profile.top(path)[:_MOST_SHARES] if share.fraction >= _SMALLEST_SHARE]
    if not shares:
        return [_tag("p", _labelled(run, "No pod waited."))]
    items = "".join(_tag("li", f"{share.fraction:.0%} {hold_text(share.hold)} ({span(share.ms)})") for share in shares)
    return [_tag("p", _labelled(run, "Where the waiting went, summed over all pods")), f"<ul>{items}</ul>"]


def _embedded(figure: go.Figure, element_id: str) -> str:
    """The HTML of one chart. Plotly's script is left out, since the page's head has it."""
    options = {"displaylogo": False, "responsive": True, "modeBarButtons": _BUTTONS}
    return str(figure.to_html(full_html=False, include_plotlyjs=False, div_id=element_id, config=options))
