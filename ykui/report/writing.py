"""Writes the files of `--series` and `--report`."""

import csv
import heapq
import io
from collections.abc import Iterator, Sequence
from pathlib import Path

from yksched.engine.simulation import Simulation
from yksched.files import OutputKind, check_replaceable, replacing
from yksched.results.collector import Listener
from yksched.results.model import Result
from yksched.results.series import NOBODY_WAITS, QueueSeries, Series, SeriesRecorder
from yksched.scenario.model import Scenario
from yksched.units import MINUTE
from ykui.diff.output import Listing, Sentence
from ykui.diff.sides import Run
from ykui.playback.look_ahead import RunAnalysis
from ykui.report.kind import REPORT_FILE
from ykui.wording.clock import Clock
from ykui.wording.text import ordered

SERIES_FILE = OutputKind("a table of series from ykui", lambda beginning: beginning.startswith(b"t_ms,queue,"))
_MOST_EXTRA_ROWS = 1000  # About this many rows may be added to each queue for times at which nothing changed.
_BEGINS_A_FORMULA = ("=", "+", "-", "@")
_EFFORT = 0.15  # In finding the causes of waits. A page has only their sums for whole queues.


def write_series(path: Path, series: Series, clock: Clock) -> None:
    """One row for each leaf and each time at which it changed. Raises InputError."""
    resources = ordered(series.resources())
    rows = [_rows_of(series, leaf, resources) for leaf in series.leaves()]
    with replacing(path) as stream:
        text = io.TextIOWrapper(stream, encoding="utf-8", newline="")
        writer = csv.writer(text, lineterminator="\n")
        header = ["t_ms", "queue", *map(_as_text, resources), "running", "pending", "oldest_wait_ms"]
        writer.writerow([*header, "time"] if clock.zero else header)
        for row in heapq.merge(*rows, key=lambda row: int(row[0])):
            writer.writerow([*row, clock.iso(int(row[0]))] if clock.zero else row)
        text.detach()  # This flushes it, and leaves the stream open.


def _as_text(name: str) -> str:
    """Put a quote before a name that a spreadsheet would treat as a formula."""
    return f"'{name}" if name.startswith(_BEGINS_A_FORMULA) else name


def _rows_of(series: Series, leaf: str, resources: list[str]) -> Iterator[list[int | str]]:
    queue = series.queues[leaf]
    usage = [queue.usage.of(resource) for resource in resources]
    for time in _times_of(queue, series.end):
        since = queue.waiting_since.at(time)
        oldest_wait = 0 if since == NOBODY_WAITS else time - since
        amounts = [steps.at(time) for steps in usage]
        yield [time, leaf, *amounts, queue.running.at(time), queue.pending.at(time), oldest_wait]


def _times_of(queue: QueueSeries, end: int) -> list[int]:
    """The times of a queue's rows: the start, the end, and each change.

    A wait grows while nothing changes, so there is also a row each minute while any pod waits.
    In a very long run, these extra rows are further apart.
    """
    times = {0, end}
    for steps in (*queue.usage.values(), queue.running, queue.pending, queue.waiting_since):
        times.update(steps.times)
    interval = max(MINUTE, end // _MOST_EXTRA_ROWS)
    times.update(time for time in range(0, end, interval) if queue.pending.at(time))
    return sorted(time for time in times if time <= end)


class RunFiles:
    """The files of `run --series` and `run --report`. A path is None if that file is not wanted.

    Make this before the run. It raises InputError if a file exists that ykui did not write, unless `force` is set.
    """

    def __init__(self, series: Path | None, report: Path | None, *, explain: bool, force: bool) -> None:
        self._series_path = series
        self._report_path = report
        if series is not None:
            check_replaceable(series, SERIES_FILE, force=force)
        if report is not None:
            check_replaceable(report, REPORT_FILE, force=force)
        self.analysis = RunAnalysis(1.0 if explain else _EFFORT) if report else None
        self._recorder = self.analysis.series_recorder if self.analysis else SeriesRecorder()
        self.listener: Listener = (self.analysis or self._recorder).record

    def write(self, simulation: Simulation, result: Result, notes: Sequence[str]) -> None:
        """Write the files, once the run has ended."""
        clock = Clock.of(simulation.scenario).ending_at(result.horizon_ms)
        if self._report_path is None or self.analysis is None:
            self._recorder.finish(simulation)
        else:
            from ykui.report.page import ReportedRun, write_page  # Plotly is slow to import.

            self.analysis.finish_at_once(simulation)
            runs = [ReportedRun("", result, self.analysis, clock)]
            write_page(self._report_path, _title(simulation.scenario), runs, list(map(Sentence, notes)))
        if self._series_path is not None:
            write_series(self._series_path, self._recorder.series, clock)


def new_analysis() -> RunAnalysis:
    return RunAnalysis(_EFFORT)


def write_comparison(path: Path, before: Run, after: Run, findings: Sequence[Listing | Sentence]) -> None:
    """The page of `diff --report`. Each run must have had a `new_analysis`."""
    from ykui.report.page import ReportedRun, write_page

    runs = []
    for label, run in (("before", before), ("after", after)):
        assert isinstance(run.analysis, RunAnalysis)
        runs.append(
            ReportedRun(label, run.result, run.analysis, Clock.of(run.scenario).ending_at(run.result.horizon_ms))
        )
    write_page(path, _title(before.scenario, after.scenario), runs, findings)


def _title(*scenarios: Scenario) -> str:
    names = dict.fromkeys(scenario.title for scenario in scenarios)
    return " against ".join(names)
