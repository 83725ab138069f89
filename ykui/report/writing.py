"""What `ykui run` and `ykui diff` call for `--series` and `--report`. They import it only if one is asked for.

The *report* here is an HTML page with charts of a run. A `Result` has the figures that sum a run up.
"""

from collections.abc import Sequence
from pathlib import Path

from yksched.engine import Simulation
from yksched.files import check_replaceable
from yksched.results import Collector, Listener, Result, SeriesRecorder
from yksched.scenario import Scenario
from ykui.console.progress import gauge_of, progress
from ykui.playback.survey import Survey
from ykui.report.kind import REPORT_FILE
from ykui.report.series_csv import SERIES_FILE, write_series


class RunFiles:
    """The files of `run --series` and `run --report`. A path is None if that file is not wanted.

    Make this before the run. It raises InputError if a file exists that ykui did not write, unless `force` is set.
    """

    def __init__(self, series: Path | None, report: Path | None, *, force: bool = False) -> None:
        self._series_path = series
        self._report_path = report
        self._recorder = SeriesRecorder()
        self._survey = Survey()
        self.listeners: list[Listener] = []  # Call each after every step of the run.
        if series is not None:
            check_replaceable(series, SERIES_FILE, force=force)
            self.listeners.append(self._recorder.record)
        if report is not None:
            check_replaceable(report, REPORT_FILE, force=force)
            self.listeners.append(self._survey.record)

    def write(self, simulation: Simulation, result: Result) -> None:
        """Write the files, once the run has ended."""
        if self._series_path is not None:
            write_series(self._series_path, self._recorder.finish(simulation))
        if self._report_path is not None:
            from ykui.report.page import ReportedRun, write_page  # Plotly is slow to import.

            self._survey.finish_at_once(simulation)
            write_page(self._report_path, _title(simulation.scenario), [ReportedRun("", result, self._survey)])


def write_comparison(path: Path, before: Scenario, after: Scenario, remarks: Sequence[str] = ()) -> None:
    """The page of `diff --report`. It runs both scenarios again, to see what happens over time."""
    from ykui.report.page import ReportedRun, write_page

    first, second = _SurveyedRun(before), _SurveyedRun(after)
    # Count the figures of both runs up to the same time, so that they can be compared.
    horizon = max(first.result().horizon_ms, second.result().horizon_ms)
    runs = [
        ReportedRun("before", first.result(horizon), first.survey),
        ReportedRun("after", second.result(horizon), second.survey),
    ]
    write_page(path, _title(before, after), runs, remarks)


def _title(*scenarios: Scenario) -> str:
    names = dict.fromkeys(Path(scenario.file).stem for scenario in scenarios)
    return " against ".join(names)


class _SurveyedRun:
    """Runs a scenario to its end, and keeps both its survey and its figures."""

    def __init__(self, scenario: Scenario) -> None:
        self.survey = Survey()
        self._simulation = Simulation(scenario)
        self._collector = Collector()
        with progress(gauge_of(self._simulation)):
            for _ in self._collector.record(self._simulation, listeners=[self.survey.record]):
                pass
        self.survey.finish_at_once(self._simulation)

    def result(self, horizon: int | None = None) -> Result:
        return self._collector.result(self._simulation, horizon)
