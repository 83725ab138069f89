"""Chooses the moments of a recording at which the History tab needs to know why pods waited.

Each needs a whole state of the cluster, so the tab's request learns them one by one, in the background.
"""

from collections.abc import Iterator
from itertools import pairwise

from yksched.results import Series
from ykui.live.feed.reasons import Reasons
from ykui.panes.history.chart import Chart


def moments_to_learn(chart: Chart, series: Series, reasons: Reasons, columns: int) -> Iterator[int]:
    """First the cursor's time. Then, for each column in view that has pods waiting and no reason, its worst moment."""
    if series.queues[chart.chosen].pending.at(chart.cursor) and reasons.can_learn(chart.cursor):
        yield chart.cursor
    chosen_first = sorted(chart.bands, key=lambda path: path != chart.chosen)
    for path in chosen_first:
        pending = series.queues[path].pending
        for start, end in pairwise(chart.window.edges(columns)):
            worst = pending.time_of_peak(start, end)
            if pending.at(worst) and reasons.can_learn(worst) and not _has_reason(reasons, path, start, end):
                yield worst


def _has_reason(reasons: Reasons, path: str, start: int, end: int) -> bool:
    return any(steps.peaks((start, end))[0] for steps in reasons.waiting_for.get(path, {}).values())
