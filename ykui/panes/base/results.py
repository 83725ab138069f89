"""The figures of a run up to where it stands, from the same collector as `ykui run` uses."""

from collections.abc import Hashable
from time import perf_counter, thread_time

from yksched.engine import History
from yksched.results import Collector, Result
from ykui.playback.run_scene import RunScene
from ykui.playback.scene import KeepGoing, Scene, Status

_DECISIONS_IN_A_BATCH = 5000
_QUICK = 0.015  # Seconds.
_LARGEST_SHARE_WHILE_PLAYING = 0.05  # Of the worker's time.


def result_so_far(scene: RunScene) -> Result | None:
    """In a long run this may be of an earlier moment, or None. A pane that uses it also calls `update_result`."""
    kept = kept_result(scene)
    if kept.version != scene.version and kept.is_quick_to_update():
        kept.update(scene.version, keep_going=lambda: True)
    return kept.result


def update_result(scene: Scene, keep_going: KeepGoing) -> bool:
    """Return whether the result is new."""
    if not isinstance(scene, RunScene):
        return False
    kept = kept_result(scene)
    if kept.version == scene.version or (scene.status is Status.PLAYING and not kept.has_rested()):
        return False
    return kept.update(scene.version, keep_going)


def kept_result(scene: RunScene) -> "KeptResult":
    return scene.memory.get(KeptResult, lambda: KeptResult(scene.history))


class KeptResult:
    """Going forward, only the new decisions are counted. After going back, all are counted again."""

    def __init__(self, history: History) -> None:
        self.result: Result | None = None
        self.version: Hashable = None  # Of the scene that the result is of.
        self._history = history
        self._collector = Collector()
        self._seconds_to_sum_up = 0.0
        self._updated_at = 0.0

    def is_quick_to_update(self) -> bool:
        return len(self._uncounted()) <= _DECISIONS_IN_A_BATCH and self._seconds_to_sum_up < _QUICK

    def has_rested(self) -> bool:
        return perf_counter() - self._updated_at > self._seconds_to_sum_up / _LARGEST_SHARE_WHILE_PLAYING

    def update(self, version: Hashable, keep_going: KeepGoing) -> bool:
        """Return False if it was told to stop. The next call goes on from there."""
        history = self._history
        while self._uncounted() and keep_going():
            for index in self._uncounted()[:_DECISIONS_IN_A_BATCH]:
                self._collector.note(history.decisions[index], history.starts[index])
        if self._uncounted() or not keep_going():
            return False
        began = thread_time()
        self.result = self._collector.result(history.simulation)
        self._seconds_to_sum_up = thread_time() - began
        self._updated_at = perf_counter()
        self.version = version
        return True

    def _uncounted(self) -> range:
        """The indexes of the decisions that the collector still needs. If it has had too many, it begins anew."""
        decision_count = self._history.simulation.decision_count
        if decision_count < self._collector.decisions:
            self._collector = Collector()
        return range(self._collector.decisions, decision_count)
