"""How full a queue or a node is, and how its resources are named and grouped. Several panes use this."""

from collections.abc import Hashable
from functools import partial
from time import perf_counter, thread_time

from attrs import frozen

from yksched.engine.time_machine import TimeMachine
from yksched.resources import Amounts
from yksched.results.collector import Collector, is_gpu
from yksched.results.model import Result
from ykui.playback.run import RunScene
from ykui.playback.scene import KeepGoing, Scene, Status

# WAS panes.base.results
# The figures of a run up to where it stands, such as its waits. `ykui run` counts them in the same way.
#
# The requests of the Apps and Stats tabs call `result_so_far` for their answer, and `update_result` in their
# `follow_up`.
# So a result that is slow to count does not delay a key.
# A `Collector` is shown each decision in turn, and sums them up into a `Result`.

_DECISIONS_IN_A_BATCH = 2000
_FEW_APPS = 1000
_QUICK = 0.015  # Seconds of processor time.
_LARGEST_SHARE_WHILE_PLAYING = 0.05  # While the run plays, updates may take this share of the worker's time.


def result_so_far(scene: RunScene) -> Result | None:
    """The latest result. If counting is slow, it may be of an earlier moment, or None if there is none yet."""
    kept = kept_result(scene)
    if kept.version != scene.version and kept.is_quick_to_update():
        kept.update(scene.version, keep_going=lambda: True)
    return kept.result


def update_result(scene: Scene, keep_going: KeepGoing) -> bool:
    """Bring the result up to date, but only now and then while the run plays. Return whether it is new."""
    if not isinstance(scene, RunScene):
        return False
    kept = kept_result(scene)
    if kept.version == scene.version:
        return False
    if scene.status is Status.PLAYING and not kept.has_rested():
        return False
    return kept.update(scene.version, keep_going)


def kept_result(scene: RunScene) -> "KeptResult":
    return scene.memory.get(KeptResult, lambda: KeptResult(scene.time_machine))


class _GaveWayError(Exception):
    """`_give_way` raises this from inside the collector, to interrupt it when the screen wants something."""


def _give_way(keep_going: KeepGoing) -> None:
    if not keep_going():
        raise _GaveWayError


class KeptResult:
    """A run's result, kept from frame to frame.

    Going forward, only the new decisions are counted. After going back, all are counted again.
    """

    def __init__(self, time_machine: TimeMachine) -> None:
        self.result: Result | None = None
        self.version: Hashable = None  # The version of the scene for which the result was made.
        self._history = time_machine
        self._collector = Collector()
        self._seconds_to_sum_up = 0.0  # How long the collector took to make the last result.
        self._updated_at = 0.0

    def is_quick_to_update(self) -> bool:
        is_small = len(self._uncounted()) <= _DECISIONS_IN_A_BATCH and len(self._collector.apps) <= _FEW_APPS
        return is_small and self._seconds_to_sum_up < _QUICK

    def has_rested(self) -> bool:
        """Whether the last update was so long ago that updates take only a small share of the worker's time."""
        return perf_counter() - self._updated_at > self._seconds_to_sum_up / _LARGEST_SHARE_WHILE_PLAYING

    def update(self, version: Hashable, keep_going: KeepGoing) -> bool:
        """Count up to where the run stands. Return False if told to stop: the next call then does the rest."""
        time_machine = self._history
        while self._uncounted() and keep_going():
            for index in self._uncounted()[:_DECISIONS_IN_A_BATCH]:
                # `starts` has the pod that each decision starts, if any.
                self._collector.note(time_machine.decisions[index], time_machine.starts[index])
        if self._uncounted() or not keep_going():
            return False
        began = thread_time()
        try:
            self.result = self._collector.result(time_machine.simulation, now_and_then=partial(_give_way, keep_going))
        except _GaveWayError:
            return False
        self._seconds_to_sum_up = thread_time() - began
        self._updated_at = perf_counter()
        self.version = version
        return True

    def _uncounted(self) -> range:
        """The indexes of the decisions that the collector still needs.

        If the run has gone back, the collector has counted too many. It is then replaced by an empty one.
        """
        decision_count = self._history.simulation.decision_count
        if decision_count < self._collector.decisions:
            self._collector = Collector()
        return range(self._collector.decisions, decision_count)


# WAS panes.base.usage
# How full a queue or a node is, and how its resources are named and grouped. Several panes use this.


@frozen
class Usage:
    """What a bar shows. Both numbers are shares of the whole, from 0 to 1."""

    used: float
    guarantee: float | None = None


def share_of(part: Amounts, whole: Amounts, resource: str) -> float:
    """The share of one resource. It is 0 if the whole has none of it."""
    if not whole.get(resource):
        return 0.0
    return part.get(resource, 0) / whole[resource]


def resource_label(resource: str) -> str:
    """A short name: cpu for vcore, and gpu for nvidia.com/gpu."""
    if resource == "vcore":
        return "cpu"
    return resource.rpartition("/")[2]


def gpus_among(amounts: Amounts) -> list[str]:
    return sorted(filter(is_gpu, amounts))


def others_among(amounts: Amounts) -> list[str]:
    """The resources that have no column of their own in the tables: all but cpu, memory, pod slots and GPUs."""
    return sorted(name for name in amounts if name not in ("vcore", "memory", "pods") and not is_gpu(name))
