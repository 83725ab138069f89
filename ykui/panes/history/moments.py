"""Chooses the moments of a recording at which the History tab needs to know why pods waited.

Each needs a whole state of the cluster, so the tab's request works them out one by one, in the background.
`chart` is what the tab shows. Its `bands` have the queues in view, and `chosen` is the one that the user has selected.
Its `cursor` is the time that the user points at in this tab. A column is one column of the screen.
"""

from collections.abc import Iterator
from itertools import pairwise

from yksched.results import Series
from ykui.live.feed.reasons import Reasons
from ykui.panes.history.chart import Chart


def moments_to_learn(chart: Chart, series: Series, reasons: Reasons, columns: int) -> Iterator[int]:
    """The times for which the reasons should be worked out, the most useful first.

    The first is the cursor's time. The others are for the columns in view that have pending pods but no known reason.
    For such a column, it is the time at which the most pods were pending.
    `reasons` holds what is known so far. Its `can_learn` says whether a time would add anything to that.
    """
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
    """Whether any pod of this queue is known to wait for some reason between these two times."""
    return any(steps.peaks((start, end))[0] for steps in reasons.waiting_for.get(path, {}).values())
