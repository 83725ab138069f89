"""What makes the tried counts high. YuniKorn's cycles are slow when they try many apps and nodes.

The Stats tab's request makes a `TriedCounts` for each place of the cursor, and shows its `sentences` and `busiest`.
"""

from collections.abc import Sequence
from statistics import StatisticsError, correlation

from yksched.explain import explain_cycle
from ykui.playback.run_scene import RunScene
from ykui.text import Explanation, plural
from ykui.why.wording.cycles import cycle_explanation

_MOST_ROWS = 20_000  # Only this many of the latest rows of the cycle log are read.
_ROWS_TO_CORRELATE = 2000  # More would delay a key.


class TriedCounts:
    """The tried counts of a run's recent cycles. They come from the cycle log, which has a row for each cycle.

    Equal idle cycles that follow each other share one row.
    """

    def __init__(self, scene: RunScene) -> None:
        self._history = scene.history
        self._memory = scene.memory
        self._stop = scene.history.log.rows_until(scene.simulation.cycle)
        self._start = max(0, self._stop - _MOST_ROWS)
        self._nodes = self._column("nodes_tried")  # For each row, how many nodes its cycle tried.
        self.busiest: Explanation | None = None  # The cycle that tried most nodes, once `explain_busiest` has run.

    def _column(self, name: str) -> Sequence[int]:
        return self._history.log.column(name, self._start, self._stop)

    def explain_busiest(self) -> bool:
        """Replay the cycle that tried most nodes, which is slow. Return whether `busiest` is new."""
        if self.busiest or not any(self._nodes):
            return False
        # The column "first" has the number of each row's first cycle.
        cycle = self._column("first")[self._nodes.index(max(self._nodes))]
        # The memory keeps the result under this name, and calls the function again only for another `cycle`.
        whole = self._memory.get("busiest cycle", lambda: cycle_explanation(explain_cycle(self._history, cycle)), cycle)
        self.busiest = Explanation(whole.title, whole.headline, whole.sections[:1])
        return True

    def sentences(self) -> list[str]:
        if not any(self._nodes):
            return ["No node has been tried yet."]
        most_apps = max(self._column("apps_tried"))
        sentences = [f"The most in one cycle: {plural(max(self._nodes), 'node')}, and {plural(most_apps, 'app')}."]
        # For each row, the mean time that ykui took for one of its cycles.
        total_ns, runs = self._column("total_ns")[-_ROWS_TO_CORRELATE:], self._column("runs")[-_ROWS_TO_CORRELATE:]
        times = [ns // count for ns, count in zip(total_ns, runs, strict=True)]
        try:
            strength = correlation(self._nodes[-_ROWS_TO_CORRELATE:], times)
        except StatisticsError:  # There are too few cycles, or one of the two never varies.
            return sentences
        return [*sentences, f"ykui's own cycle time against nodes tried: r = {strength:.2f}."]
