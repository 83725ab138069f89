"""The HTML page of `run --report` and `diff --report`. It is one file, and loads nothing from anywhere else."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from html import escape
from pathlib import Path

import plotly.graph_objects as go
from attrs import frozen
from plotly.offline import get_plotlyjs

from yksched.files import replacing
from yksched.results.model import Result, is_gpu
from ykui.playback.look_ahead import RunAnalysis
from ykui.report.charts import TimeAxis, nodes_figure, queue_figure
from ykui.report.kind import FIRST_LINES
from ykui.wording import accounts, results
from ykui.wording.clock import Clock
from ykui.wording.text import harmless, ordered, span
from ykui.wording.waits import merged_causes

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
    analysis: RunAnalysis
    clock: Clock


def write_page(path: Path, title: str, runs: Sequence[ReportedRun], remarks: Sequence[str] = ()) -> None:
    """Write the page of one run, or of two. `remarks` are sentences under the title. Raises InputError."""
    body = [_tag("h1", title), *(_tag("p", remark) for remark in remarks), *_summary(runs), *_charts(runs)]
    head = f"{_tag('title', title)}<style>{_STYLE}</style><script>{get_plotlyjs()}</script>"
    page = f"<html lang='en'><head><meta charset='utf-8'>{head}</head><body>{''.join(body)}</body></html>\n"
    with replacing(path) as stream:
        stream.write(FIRST_LINES + page.encode())


def _tag(name: str, text: str) -> str:
    return f"<{name}>{escape(harmless(text))}</{name}>"


def _labelled(run: ReportedRun, text: str) -> str:
    return f"{run.label.capitalize()}: {text}" if run.label else text


def _worst_queues(runs: Sequence[ReportedRun]) -> list[str]:
    """The paths of the queues that have the worst results in any of the runs, each once."""
    paths = [path for run in runs for path in results.worst_queues(run.result)]
    return list(dict.fromkeys(paths))


def _summary(runs: Sequence[ReportedRun]) -> list[str]:
    parts = []
    for run in runs:
        sentences = f"{results.run_headline(run.result, run.clock)} {results.outcomes_sentence(run.result)}"
        deadlines = accounts.deadlines_sentence(run.result, run.clock)
        parts.append(_tag("p", _labelled(run, f"{sentences} {deadlines}".rstrip())))
        parts += _table_if_any(accounts.deadline_table(run.result, run.clock))
    paths = _worst_queues(runs)
    all_paths = {path for run in runs for path in run.result.queues}
    if len(paths) < len(all_paths):
        parts.append(_tag("p", f"This page shows the worst {len(paths)} of {len(all_paths):,} queues."))
    losses = results.loss_columns(*(run.result for run in runs))
    columns = {run.label: (*results.wait_columns(run.clock), *losses) for run in runs}
    rows = []
    for path in paths:
        for run in runs:
            if path in run.result.queues:
                rows.append((f"{path} {run.label}", *results.cells(run.result.queues[path], columns[run.label])))
    parts.append(_table(("queue", *results.headings(columns[runs[0].label])), rows))
    for run in runs:
        if causes := results.lost_work_sentence(run.result):
            parts.append(_tag("p", _labelled(run, causes)))
    for table_of in (accounts.fairness_table, _bill_table, accounts.cost_table):
        parts += _table_if_any(_joined({run.label: table_of(run.result) for run in runs}))
    return [*parts, _work_table(runs)]


def _bill_table(result: Result) -> accounts.Table:
    return accounts.Table(("nodes", *results.BILL_HEADINGS), results.bill_rows(result, show_all=False))


def _joined(tables: Mapping[str, accounts.Table]) -> accounts.Table:
    """The tables of the runs, by their labels, as one. Rows with the same name stand together."""
    rows_called: dict[str, list[tuple[str, ...]]] = defaultdict(list)
    for label, table in tables.items():
        for name, *cells in table.rows:
            rows_called[name].append((f"{name} {label}", *cells))
    return table._replace(rows=[row for rows in rows_called.values() for row in rows])


def _table_if_any(table: accounts.Table) -> list[str]:
    if not table.rows:
        return []
    return [_table(table.headings, table.rows), _tag("p", table.left_out) if table.left_out else ""]


def _work_table(runs: Sequence[ReportedRun]) -> str:
    rows = []
    for run in runs:
        assert run.result.work is not None
        rows += [(f"{name} {run.label}", *cells) for name, cells in results.work_cells(run.result.work).items()]
    return _table(("work", *results.WORK_HEADINGS), rows)


def _table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = ["".join(_tag("th", heading) for heading in headings)]
    lines += ["".join(_tag("td", cell) for cell in row) for row in rows]
    return "<table>" + "".join(f"<tr>{line}</tr>" for line in lines) + "</table>"


def _charts(runs: Sequence[ReportedRun]) -> list[str]:
    analyses = {run.label: run.analysis for run in runs}
    axis = TimeAxis.until(max(run.result.horizon_ms for run in runs), runs[-1].clock)
    used = ordered({resource for run in runs for resource in run.analysis.series.resources()})
    resources = [resource for resource in used if resource in ("vcore", "memory") or is_gpu(resource)]
    parts = []
    for number, path in enumerate(dict.fromkeys(["root", *_worst_queues(runs)])):
        parts.append(_tag("h2", "The whole cluster" if path == "root" else path))
        for run in runs:
            parts += _where_the_waiting_went(run, path)
        parts.append(_embedded(queue_figure(path, analyses, resources, axis), f"queue-{number}"))
    return [*parts, _tag("h2", "Nodes"), _embedded(nodes_figure(analyses, axis), "nodes")]


def _where_the_waiting_went(run: ReportedRun, path: str) -> list[str]:
    assert run.analysis.profile is not None
    causes = merged_causes(run.analysis.profile.top(path))
    shares = [row for row in causes[:_MOST_SHARES] if row.fraction >= _SMALLEST_SHARE]
    if not shares:
        return [_tag("p", _labelled(run, "No pod waited."))]
    items = "".join(_tag("li", f"{share.fraction:.0%} {share.text} ({span(share.ms)})") for share in shares)
    return [_tag("p", _labelled(run, "Where the waiting went, summed over all pods")), f"<ul>{items}</ul>"]


def _embedded(figure: go.Figure, element_id: str) -> str:
    """The HTML of one chart. Plotly's script is left out, since the page's head has it."""
    options = {"displaylogo": False, "responsive": True, "modeBarButtons": _BUTTONS}
    return str(figure.to_html(full_html=False, include_plotlyjs=False, div_id=element_id, config=options))
