"""The figures of the Stats tab, from the start of a run to where it stands."""

from collections import Counter
from collections.abc import Sequence
from statistics import StatisticsError, correlation

from attrs import frozen

from yksched.decisions import Op
from yksched.results import HistoryResults
from ykui.live.feed.picture import ClusterScene, Picture
from ykui.panes.base.request import PaneRequest
from ykui.panes.queues.request import queues_of_cluster
from ykui.panes.stats.machine import machine_facts
from ykui.playback.run_scene import RunScene
from ykui.run import tables
from ykui.text import brief, plural

_MOST_ROWS = 20_000  # Of the cycle log. The plots show the latest ones.
_MOST_POINTS = 1500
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
class Scatter:
    """The simulator's time for a cycle, against one of the tried counts. The two sequences go together."""

    label: str
    counts: Sequence[int]
    times_ns: Sequence[int]
    correlation: float | None


@frozen
class Stats:
    outcomes: dict[Op, int]  # The commonest kind of decision comes first.
    queue_rows: list[tuple[str, ...]]  # The first row holds the headings.
    plots: list[Scatter]
    facts: list[str]


class StatsRequest(PaneRequest[Stats]):
    def from_run(self, scene: RunScene) -> Stats:
        return scene.memory.get(StatsRequest, lambda: _stats_of_run(scene), scene.version)

    def from_cluster(self, scene: ClusterScene, picture: Picture) -> Stats:
        outcomes = Counter(seen.decision.op for seen in picture.decisions if seen.decision)
        rows: list[tuple[str, ...]] = [("queue", "apps", "pending", "usage")]
        for queue in queues_of_cluster(picture.snapshot):
            rows.append((queue.path, f"{queue.apps:,}", f"{queue.pending:,}", brief(queue.usage)))
        no_plots = "YuniKorn does not report single cycles, so there is no plot. Press f to fork, and get one."
        return Stats(dict(outcomes.most_common()), rows, plots=[], facts=[no_plots, *machine_facts()])


def _stats_of_run(scene: RunScene) -> Stats:
    simulation = scene.simulation
    outcomes = Counter(decision.op for decision in scene.history.decisions[: scene.cursor.shown])
    cycles = f"{plural(simulation.cycle, 'cycle')} so far. ykui skipped {simulation.skipped:,} that were idle."
    return Stats(
        outcomes=dict(outcomes.most_common()),
        queue_rows=_queue_rows(scene),
        plots=_plots(scene),
        facts=[cycles, *machine_facts(scene.history)],
    )


def _queue_rows(scene: RunScene) -> list[tuple[str, ...]]:
    """The same figures as `ykui run` prints, for the run up to now."""
    result = scene.memory.get(HistoryResults, lambda: HistoryResults(scene.history)).now()
    paths = sorted(tables.worst_queues(result))
    title = "queue"
    if len(paths) < len(result.queues):
        title = f"the {len(paths)} worst of {len(result.queues):,} queues"
    return [(title, *tables.headings(_QUEUE_COLUMNS)), *tables.queue_rows(result, paths, _QUEUE_COLUMNS)]


def _plots(scene: RunScene) -> list[Scatter]:
    log = scene.history.log
    stop = log.rows_until(scene.simulation.cycle)

    def column(name: str) -> Sequence[int]:
        return log.column(name, max(0, stop - _MOST_ROWS), stop)

    times = [ns // runs for ns, runs in zip(column("total_ns"), column("runs"), strict=True)]
    return [_scatter("apps tried", column("apps_tried"), times), _scatter("nodes tried", column("nodes_tried"), times)]


def _scatter(label: str, counts: Sequence[int], times_ns: Sequence[int]) -> Scatter:
    try:
        strength = correlation(counts, times_ns)
    except StatisticsError:  # There are too few cycles, or one of the two never varies.
        strength = None
    stride = max(1, len(times_ns) // _MOST_POINTS)
    return Scatter(label, counts[::stride], times_ns[::stride], strength)
