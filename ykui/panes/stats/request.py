"""Reads the figures of the Stats tab, from the start of a run to where it stands.

This runs in the worker thread. `StatsPane` draws the `Stats` that result.
The worker calls `from_run` for a simulated run, and `from_cluster` for a real cluster.
`scene.memory.get(key, make)` gives the value that is kept under the key, and calls `make` if there is none.
"""

from collections import Counter
from operator import attrgetter

from attrs import frozen

from yksched.decisions import Op
from ykui.live.feed.picture import ClusterScene, Picture
from ykui.panes.base.lagging import Lagging
from ykui.panes.base.request import PaneRequest
from ykui.panes.base.results import result_so_far, update_result
from ykui.panes.queues.request import queues_of_cluster
from ykui.panes.stats.machine import machine_facts
from ykui.panes.stats.tried import TriedCounts
from ykui.playback.run_scene import RunScene
from ykui.playback.scene import KeepGoing, Scene, Status
from ykui.run import tables
from ykui.text import Explanation, brief, plural

_op_of = attrgetter("op")

# If room is short, the last ones are left out.
_QUEUE_COLUMNS = (
    tables.STARTED,
    tables.WAITING,
    tables.MEDIAN,
    tables.P95,
    tables.LONGEST,
    tables.PREEMPTED,
    tables.MEAN_USAGE,
    tables.LOST_WORK,
)


@frozen
class Stats:
    outcomes: dict[Op, int]  # The commonest kind of decision comes first.
    queue_rows: list[tuple[str, ...]]  # The first row holds the headings.
    tried: list[str]  # Sentences about the tried counts.
    facts: list[str]  # Sentences about ykui's own work.
    busiest_cycle: Explanation | None = None  # Of the cycle that tried most nodes. It is added later, by `follow_up`.


class StatsRequest(PaneRequest[Stats]):
    def from_run(self, scene: RunScene) -> Stats:
        tried = _tried_counts(scene)
        simulation = scene.simulation
        cycles = f"{plural(simulation.cycle, 'cycle')} so far. ykui skipped {simulation.skipped:,} that were idle."
        return Stats(
            outcomes=scene.memory.get(_Outcomes, _Outcomes).until_cursor(scene),
            queue_rows=_queue_rows(scene),
            tried=_kept_sentences(scene).get(scene, tried.sentences),
            facts=[cycles, *machine_facts(scene.history)],
            busiest_cycle=tried.busiest,
        )

    def follow_up(self, scene: Scene, keep_going: KeepGoing) -> bool:
        """Count the waits, and then, while paused, explain the busiest cycle. Return whether either is new."""
        if update_result(scene, keep_going):
            return True
        if not isinstance(scene, RunScene) or scene.status is Status.PLAYING or not keep_going():
            return False
        tried = _tried_counts(scene)
        return _kept_sentences(scene).catch_up(scene, tried.sentences) or tried.explain_busiest()

    def from_cluster(self, scene: ClusterScene, picture: Picture) -> Stats:
        outcomes = Counter(seen.decision.op for seen in picture.decisions if seen.decision)
        rows: list[tuple[str, ...]] = [("queue", "apps", "pending", "usage")]
        for queue in queues_of_cluster(picture.snapshot):
            rows.append((queue.path, f"{queue.apps:,}", f"{queue.pending:,}", brief(queue.usage)))
        no_cycles = "YuniKorn does not report single cycles. Press f to fork, and see those of the simulator."
        return Stats(dict(outcomes.most_common()), rows, tried=[no_cycles], facts=machine_facts())


def _tried_counts(scene: RunScene) -> TriedCounts:
    return scene.memory.get(TriedCounts, lambda: TriedCounts(scene), scene.version)


def _kept_sentences(scene: RunScene) -> Lagging[list[str]]:
    """If the sentences are slow to make, a `Lagging` may give the old ones until `catch_up` has made the new ones."""
    return scene.memory.get("tried sentences", Lagging[list[str]])


class _Outcomes:
    """Counts the decisions by their kind. When the cursor moves, it counts only those that lie in between."""

    def __init__(self) -> None:
        self._counts: Counter[Op] = Counter()
        self._counted = 0

    def until_cursor(self, scene: RunScene) -> dict[Op, int]:
        """The counts up to the cursor, the commonest kind first."""
        decisions, shown = scene.history.decisions, scene.cursor.shown
        # After a move forward, only the first slice has decisions. After a move back, only the second has.
        self._counts += Counter(map(_op_of, decisions[self._counted : shown]))
        self._counts -= Counter(map(_op_of, decisions[shown : self._counted]))
        self._counted = shown
        return dict(self._counts.most_common())


def _queue_rows(scene: RunScene) -> list[tuple[str, ...]]:
    """The same figures as `ykui run` prints, for the run up to now."""
    result = result_so_far(scene)
    if result is None:
        return [("Counting the waits…",)]
    paths = sorted(tables.worst_queues(result))
    title = "queue"
    if len(paths) < len(result.queues):
        title = f"the {len(paths)} worst of {len(result.queues):,} queues"
    return [(title, *tables.headings(_QUEUE_COLUMNS)), *tables.queue_rows(result, paths, _QUEUE_COLUMNS)]
