"""The data of the History tab. The tab's request makes a `Chart`, and `ChartDrawing` draws it.

In a `Band` and a `NodeBand`, each list holds one value for each column of the screen.
"""

from bisect import bisect_left
from collections.abc import Mapping, Sequence
from itertools import pairwise

from attrs import frozen

from yksched.explain import Reason
from yksched.results import QueueSeries, Steps
from ykui.panes.base.tones import Toned


@frozen
class Window:
    """The stretch of time that is in view."""

    start: int
    end: int

    @property
    def length(self) -> int:
        return max(1, self.end - self.start)

    def edges(self, columns: int) -> list[int]:
        """The time at which each column begins, and then the time at which the last one ends."""
        return [self.start + self.length * column // columns for column in range(columns + 1)]

    def column_of(self, time: int, columns: int) -> int | None:
        """The column of this time. None if it is out of view."""
        if not self.start <= time <= self.end:
            return None
        return min(columns - 1, (time - self.start) * columns // self.length)

    def middle_of(self, column: int, columns: int) -> int:
        return self.start + self.length * (2 * column + 1) // (2 * columns)


@frozen(kw_only=True)
class Band:
    """One queue of one run. A column has the highest value in its time, so that a short peak is seen."""

    run_label: str  # Empty unless two runs are compared.
    known_columns: int  # The number of columns, from the left, for which the run has been worked out.
    usage: list[int]
    guarantee: list[int]
    ceiling: list[int]
    waiting: list[int]  # The number of pending pods.
    reasons: list[Reason | None]  # The reason for which the most pods wait.
    has_preemption: list[bool]


@frozen
class NodeBand:
    """The nodes of one run: how many are in use, and how many there are."""

    run_label: str
    in_use: list[int]
    total: list[int]


@frozen(kw_only=True)
class Chart:
    """All that the tab shows."""

    whole: Window  # All the time that is known. `window` is the part of it in view.
    window: Window
    cursor: int  # The time that the user points at in this tab. Moving it does not move the run.
    now: int  # The time at which the run stands.
    resource: str
    resources: list[str]  # All that the user can choose. `resource` is the one that is shown.
    paths: list[str]  # Of all queues.
    chosen: str  # The path of the queue that the notes are about.
    bands: dict[str, list[Band]]  # By path, for the queues in view. Each has one band for each run.
    nodes: list[NodeBand]
    first_time: str  # This and the next two are labels for the window's ends and for the cursor.
    last_time: str
    cursor_time: str
    progress: str  # A sentence on how much of the run is known. It is empty once all is known.
    notes: list[list[Toned]]  # Lines about the chosen queue.
    can_go_there: bool  # Enter can move the feed to the cursor's time. A live cluster cannot be moved.
    can_explain: bool  # Enter can also explain the longest wait there.


def band_of(
    queue: QueueSeries,
    waiting_for: Mapping[Reason | None, Steps],
    resource: str,
    edges: Sequence[int],
    *,
    known_until: int,
    run_label: str,
) -> Band:
    """Cut a queue's series into the columns between these `edges`. `waiting_for` counts its pods by reason.

    `Steps` is a number that changes over time. Its `peaks` are its highest values between each two edges.
    """
    victims_before = [bisect_left(queue.preemptions, edge) for edge in edges]
    return Band(
        run_label=run_label,
        known_columns=bisect_left(edges, known_until),
        usage=queue.usage.of(resource).peaks(edges),
        guarantee=queue.guarantee.of(resource).peaks(edges),
        ceiling=queue.ceiling.of(resource).peaks(edges),
        waiting=queue.pending.peaks(edges),
        reasons=_commonest_reasons(waiting_for, edges),
        has_preemption=[later > earlier for earlier, later in pairwise(victims_before)],
    )


def _commonest_reasons(waiting_for: Mapping[Reason | None, Steps], edges: Sequence[int]) -> list[Reason | None]:
    """For each column, the reason for which the most pods wait. None if no reason is known.

    The counts in the middle of the column decide. If they are equal, the highest counts in the column decide.
    """
    peaks = {reason: steps.peaks(edges) for reason, steps in waiting_for.items()}
    reasons = []
    for column, (start, end) in enumerate(pairwise(edges)):
        middle = (start + end) // 2
        weights = {
            reason: (steps.at(middle), peaks[reason][column])
            for reason, steps in waiting_for.items()
            if peaks[reason][column]
        }
        reasons.append(max(weights, key=weights.__getitem__, default=None))
    return reasons
