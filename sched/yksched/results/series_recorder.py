"""Fills a `Series` by watching a simulation, step by step.

The series are for `run --series`, for the report, and for the debugger's History tab.
The recorder follows each pod from its arrival to its end. After a step, it writes only the queues that have changed.
Each figure keeps its values over time: `set(now, value)` says that it has this value from now on.
"""

from collections import Counter, OrderedDict, defaultdict
from collections.abc import Iterable

from yksched.decisions import Decision, Op
from yksched.engine.simulation import Simulation
from yksched.resources import Resource
from yksched.results.series import NOBODY_WAITS, PodWait, Series
from yksched.scheduler.state.asks import Ask
from yksched.scheduler.state.queues import Queue


class SeriesRecorder:
    """Call `record` after every step of one simulation, from its start. Then call `finish`."""

    def __init__(self) -> None:
        self.series = Series()
        self._leaf_of: dict[str, Queue] = {}  # For each pod that has arrived and not ended.
        self._pending: defaultdict[str, OrderedDict[str, Ask]] = defaultdict(OrderedDict)  # By leaf, the oldest first.
        self._node_of: dict[str, str | None] = {}  # For each running pod. None for the pod of a DaemonSet.
        self._pods_on_node: Counter[str] = Counter()
        self._pending_count: Counter[str] = Counter()  # By path, for parents too.
        self._running_count: Counter[str] = Counter()  # By path, for parents too.
        self._changed: dict[str, Queue] = {}  # The queues whose counts have changed in this step, by path.
        self._cluster_size: Resource | None = None  # Root's maximum after the previous step. It changes with the nodes.
        self._last_change_at = 0  # The time of the latest decision.

    def record(self, simulation: Simulation, decisions: list[Decision]) -> None:
        """`decisions` are those of the step that has just been taken."""
        now = self.series.end = simulation.now
        pods = simulation.workload.pods
        self._note_arrivals(pods)
        cluster_size = simulation.scheduler.root.maximum or {}
        limits_changed = cluster_size != self._cluster_size
        for decision in decisions:
            if decision.t is not None:  # Only the last decision, `end`, has no time.
                self._last_change_at = now
                self._note_decision(decision, now)
                limits_changed |= decision.op is Op.RECONFIGURE
        if len(self._leaf_of) != len(pods):  # No decision tells of a pending pod that is deleted.
            for name in self._leaf_of.keys() - pods.keys():
                self._note_end(name, now)
        if limits_changed:
            self._cluster_size = dict(cluster_size)
            self._write_limits(simulation.scheduler.root.subtree(), now)
        if self._changed or limits_changed:
            self._write_changes(now)
            self.series.nodes.set(now, len(simulation.scheduler.nodes.by_name))
            self.series.nodes_in_use.set(now, len(self._pods_on_node))

    def finish(self, simulation: Simulation) -> Series:
        """End the series at the run's horizon, and return it. Pods that are still pending have waited until then."""
        series = self.series
        if simulation.finished and not simulation.endless and simulation.scenario.until is not None:
            series.end = simulation.scenario.until
        elif simulation.finished:
            series.end = self._last_change_at
        for path, asks in self._pending.items():
            for ask in asks.values():
                series.add_wait(PodWait(ask.name, ask.app.id, path, ask.arrived, series.end))
        return series

    def _note_arrivals(self, pods: dict[str, Ask]) -> None:
        """Count the pods that have just arrived as pending. They are the last ones in `pods`."""
        arrivals = []
        for ask in reversed(pods.values()):
            if ask.name in self._leaf_of:
                break
            arrivals.append(ask)
        for ask in sorted(arrivals, key=lambda ask: ask.arrived):
            leaf = self._leaf_of[ask.name] = ask.app.queue
            self._pending[leaf.path][ask.name] = ask
            self._count(leaf, self._pending_count, 1)

    def _note_decision(self, decision: Decision, now: int) -> None:
        name = decision.pod
        if name is None or name not in self._leaf_of:
            return
        if decision.op is Op.ALLOCATE:
            self._note_start(name, decision.node, now)
        elif decision.op is Op.RELEASE:
            self._note_end(name, now)
        elif decision.op is Op.PREEMPT:
            self.series.add_preemption(now, self._leaf_of[name].path)

    def _note_start(self, name: str, node: str | None, now: int) -> None:
        ask = self._end_wait(name, now)
        self._count(self._leaf_of[name], self._running_count, 1)
        if ask.template.required_node:  # It is a daemon, which does not make its node count as in use.
            node = None
        self._node_of[name] = node
        if node is not None:
            self._pods_on_node[node] += 1

    def _note_end(self, name: str, now: int) -> None:
        if name not in self._node_of:
            self._end_wait(name, now)
        else:
            self._count(self._leaf_of[name], self._running_count, -1)
            self._leave_node(self._node_of.pop(name))
        del self._leaf_of[name]

    def _leave_node(self, node: str | None) -> None:
        if node is not None:
            self._pods_on_node[node] -= 1
            if not self._pods_on_node[node]:
                del self._pods_on_node[node]

    def _end_wait(self, name: str, now: int) -> Ask:
        """The pod is not pending any more. Note how long it waited, and return its ask."""
        leaf = self._leaf_of[name]
        ask = self._pending[leaf.path].pop(name)
        self._count(leaf, self._pending_count, -1)
        arrived_running = ask.order is None  # A pod gets an `order` only if it has to be scheduled.
        if not arrived_running:
            self.series.add_wait(PodWait(name, ask.app.id, leaf.path, ask.arrived, now))
        return ask

    def _count(self, leaf: Queue, counts: Counter[str], change: int) -> None:
        """Add `change` to the count of the leaf, and of each queue above it."""
        queue: Queue | None = leaf
        while queue is not None:
            counts[queue.path] += change
            self._changed[queue.path] = queue
            queue = queue.parent

    def _write_changes(self, now: int) -> None:
        for path, queue in self._changed.items():
            if not self.series.queues[path].ceiling:  # A placement rule has just created this queue.
                self._write_limits([queue], now)
            series = self.series.queues[path]
            series.usage.set(now, queue.usage)
            series.running.set(now, self._running_count[path])
            series.pending.set(now, self._pending_count[path])
            if path in self._pending:
                arrivals = (ask.arrived for ask in self._pending[path].values())
                series.waiting_since.set(now, next(arrivals, NOBODY_WAITS))
        self._changed.clear()

    def _write_limits(self, queues: Iterable[Queue], now: int) -> None:
        """Note the guarantee and the ceiling that these queues have from now on."""
        for queue in queues:
            series = self.series.queues[queue.path]
            series.guarantee.set(now, queue.guarantee or {})
            series.ceiling.set(now, queue.ceiling() or {})
