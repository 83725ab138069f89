"""The HTML page of `run --report` and `diff --report`. It is one file, and loads nothing from anywhere else."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from html import escape
from pathlib import Path

from attrs import frozen
from plotly.offline import get_plotlyjs

from yksched.files import replacing
from yksched.results.model import Result, is_gpu
from ykui.diff.output import Listing, Sentence
from ykui.playback.look_ahead import RunAnalysis
from ykui.report.charts import Figure, TimeAxis, nodes_figure, queue_figure
from ykui.report.kind import FIRST_LINES
from ykui.wording import accounts, results
from ykui.wording.clock import Clock
from ykui.wording.text import harmless, ordered, span
from ykui.wording.waits import merged_causes

_MOST_SHARES = 5
_SMALLEST_SHARE = 0.005
# The only buttons that a chart gets. One of Plotly's other buttons would upload the chart.
_BUTTONS = [["toImage", "zoom2d", "pan2d", "resetScale2d"]]
_OPTIONS = {"displaylogo": False, "responsive": True, "modeBarButtons": _BUTTONS}
_ON_FAIRNESS = "A share is the largest part that the queue uses of any guaranteed resource. 100% is its guarantee."
_ON_COST = (
    "A pod pays for the largest part that it requests of any resource of its node. "
    "The idle cost is that of nodes which boot or are empty, and of the room that is left on the others."
)
_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #111827; max-width: 1100px; margin: 2em auto; padding: 0 1em; }
h2 { border-top: 1px solid #e5e7eb; padding-top: 1em; margin-top: 1.5em; }
h3 { font-size: 1em; margin-bottom: -0.8em; }
small { color: #4b5563; }
table { display: block; overflow-x: auto; white-space: nowrap; border-collapse: collapse;
  margin: 1em 0; font-variant-numeric: tabular-nums; }
th, td { padding: 0.2em 0.6em; text-align: right; border-bottom: 1px solid #e5e7eb; }
th:first-child, td:first-child { text-align: left; padding-left: 0; }
"""


@frozen
class ReportedRun:
    label: str  # Empty for a single run. Otherwise "before" or "after".
    result: Result
    analysis: RunAnalysis
    clock: Clock


def write_page(path: Path, title: str, runs: Sequence[ReportedRun], findings: Sequence[Listing | Sentence]) -> None:
    """Write the page of one run, or of two. Raises InputError."""
    headlines = _sentences(
        runs, lambda run: f"{results.run_headline(run.result, run.clock)} {results.outcomes_sentence(run.result)}"
    )
    body = [_tag("h1", title), *headlines, *_findings(findings), *_summary(runs), *_charts(runs)]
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


def _findings(findings: Sequence[Listing | Sentence]) -> Iterator[str]:
    for part in findings:
        if isinstance(part, Sentence):
            yield _tag("p", part.text)
        elif part.rows:
            yield _tag("h3", part.heading) + _list(part.shown_rows(show_all=False))


def _list(items: Iterable[str]) -> str:
    return f"<ul>{''.join(_tag('li', item) for item in items)}</ul>"


def _sentences(runs: Sequence[ReportedRun], text_of: Callable[[ReportedRun], str]) -> list[str]:
    return [_tag("p", _labelled(run, text)) for run in runs if (text := text_of(run))]


def _section(title: str, parts: Sequence[str], legend: str = "") -> list[str]:
    """Empty if it has no parts."""
    if not parts:
        return []
    return [_tag("h2", title), *parts, f"<small>{escape(legend)}</small>" if legend else ""]


def _summary(runs: Sequence[ReportedRun]) -> list[str]:
    def table(of: Callable[[ReportedRun], accounts.Table]) -> list[str]:
        return _table_if_any(_joined({run.label: of(run) for run in runs}))

    deadlines = _sentences(runs, lambda run: accounts.deadlines_met(run.result, run.clock))
    deadlines += table(lambda run: accounts.deadline_table(run.result, run.clock))
    waits = table(lambda run: _queue_table(run, runs))
    waits += _sentences(runs, lambda run: results.lost_work_sentence(run.result))
    bill = table(lambda run: _bill_table(run.result))
    costs = table(lambda run: accounts.cost_table(run.result))
    return [
        *_section("Deadlines", deadlines),
        *_section("Waits and lost work", waits),
        *_section("Fairness", table(lambda run: accounts.fairness_table(run.result)), _ON_FAIRNESS),
        *(_section("Cost", bill + costs, _ON_COST) if costs else _section("Node-hours", bill)),
        *_section("The scheduler's work", table(lambda run: _work_table(run.result))),
    ]


def _queue_table(run: ReportedRun, runs: Sequence[ReportedRun]) -> accounts.Table:
    columns = (*results.wait_columns(run.clock), *results.loss_columns(*(each.result for each in runs)))
    paths, count = _worst_queues(runs), len({path for each in runs for path in each.result.queues})
    rows = list(results.queue_rows(run.result, (path for path in paths if path in run.result.queues), columns))
    left_out = f"This page shows the worst {len(paths)} of {count:,} queues." if len(paths) < count else ""
    return accounts.Table(("queue", *results.headings(columns)), rows, left_out)


def _bill_table(result: Result) -> accounts.Table:
    return accounts.Table(("nodes", *results.BILL_HEADINGS), results.bill_rows(result, show_all=False))


def _joined(tables: Mapping[str, accounts.Table]) -> accounts.Table:
    """The tables of the runs, by their labels, as one. Rows with the same name stand together."""
    rows_called: dict[str, list[tuple[str, ...]]] = defaultdict(list)
    for label, table in tables.items():
        for name, *cells in table.rows:
            rows_called[name].append((f"{name}, {label}" if label else name, *cells))
    return table._replace(rows=[row for rows in rows_called.values() for row in rows])


def _table_if_any(table: accounts.Table) -> list[str]:
    if not table.rows:
        return []
    return [_table(table.headings, table.rows), _tag("p", table.left_out) if table.left_out else ""]


def _work_table(result: Result) -> accounts.Table:
    assert result.work is not None
    rows = [(name, *cells) for name, cells in results.work_cells(result.work).items()]
    return accounts.Table(("work", *results.WORK_HEADINGS), rows)


def _table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = ["".join(_tag("th", heading) for heading in headings)]
    lines += ["".join(_tag("td", cell) for cell in row) for row in rows]
    return "<table>" + "".join(f"<tr>{line}</tr>" for line in lines) + "</table>"


def _charts(runs: Sequence[ReportedRun]) -> list[str]:
    analyses = {run.label: run.analysis for run in runs}
    axis = TimeAxis.until(max(run.result.horizon_ms for run in runs), runs[-1].clock)
    used = ordered({resource for run in runs for resource in run.analysis.series.resources()})
    resources = [resource for resource in used if resource in ("vcore", "memory") or is_gpu(resource)]
    parts = [f"<script>const x = {_as_script(axis.points())}, onAxis = trace => ({{x, ...trace}});</script>"]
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
    items = _list(f"{share.fraction:.0%} {share.text} ({span(share.ms)})" for share in shares)
    return [_tag("p", _labelled(run, "Where the waiting went, summed over all pods")), items]


def _embedded(figure: Figure, element_id: str) -> str:
    data, layout, options = map(_as_script, (figure.data, figure.layout, _OPTIONS))
    call = f"Plotly.newPlot('{element_id}', {data}.map(onAxis), {layout}, {options})"
    return f"<div id='{element_id}'></div><script>{call}</script>"


def _as_script(value: object) -> str:
    """With no "<", no text can end the script."""
    return json.dumps(value, separators=(",", ":")).replace("<", "\\u003c")
