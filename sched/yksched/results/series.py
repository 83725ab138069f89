"""The figures of each queue over time, for charts and CSV, and a recorder that takes them from a simulation."""

from array import array
from bisect import bisect_left, bisect_right
from collections import Counter, OrderedDict, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

from yksched.decisions import Decision, Op
from yksched.engine.simulation import Simulation
from yksched.resources import Resource
from yksched.scheduler.state.asks import Ask
from yksched.scheduler.state.queues import Queue

# The value of `QueueSeries.waiting_since` while no pod is pending.
# It is far below 0, because an imported pod can have arrived at a negative time.
NOBODY_WAITS = -(2**62)


class Steps:
    """A step function: a number that begins as `initial`, and changes at certain times."""

    def __init__(self, initial: int = 0) -> None:
        self.times = array("q")  # The time of each change.
        self.values: list[int] = []  # The value from each of those times on.
        self._initial = initial

    def set(self, time: int, value: int) -> None:
        """Set the value from this time on. Calls must come in order of time. At equal times, the last counts."""
        values = self.values
        if values and self.times[-1] == time:
            values.pop()
            self.times.pop()
        if value != self.latest:
            values.append(value)
            self.times.append(time)

    @property
    def latest(self) -> int:
        return self.values[-1] if self.values else self._initial

    def at(self, time: int) -> int:
        count = bisect_right(self.times, time)
        return self.values[count - 1] if count else self._initial

    def peaks(self, edges: Sequence[int]) -> list[int]:
        """The highest value in each stretch from one of these times up to the next."""
        peaks = []
        for start, end in pairwise(edges):
            inside = self.values[bisect_right(self.times, start) : bisect_left(self.times, end)]
            peaks.append(max([self.at(start), *inside]))
        return peaks

    def time_of_peak(self, start: int, end: int) -> int:
        """The first time from `start` up to `end` at which the value is highest."""
        changes = self.times[bisect_right(self.times, start) : bisect_left(self.times, end)]
        return max([start, *changes], key=self.at)

    def forget_before(self, time: int) -> None:
        """Drop the changes up to this time. The value at this time, and all later ones, stay the same."""
        self._initial = self.at(time)
        count = bisect_right(self.times, time)
        del self.times[:count], self.values[:count]

    def __iter__(self) -> Iterator[tuple[int, int]]:
        """The time and the new value of each change."""
        return zip(self.times, self.values, strict=True)


def steps_of_changes(changes: Mapping[int, int]) -> Steps:
    """The running total of some changes. `changes` says by how much the number rises or falls at each time."""
    steps = Steps()
    for time in sorted(changes):
        steps.set(time, steps.latest + changes[time])
    return steps


class ResourceSteps(defaultdict[str, Steps]):
    """Steps for each resource."""

    def __init__(self) -> None:
        super().__init__(Steps)

    def set(self, time: int, amounts: Mapping[str, int]) -> None:
        """Set the amounts from this time on. A resource that `amounts` does not name becomes zero."""
        for resource in amounts:
            if resource not in self:
                self[resource] = Steps()
        for resource, steps in self.items():
            steps.set(time, amounts.get(resource, 0))

    def of(self, resource: str) -> Steps:
        """The steps of one resource. Unlike `[resource]`, this does not add a resource that was never there."""
        return self.get(resource) or Steps()


class PodWait(NamedTuple):
    """A stretch in which a pod or a placeholder was pending."""

    pod: str
    app: str
    queue: str
    since: int
    until: int

    @property
    def length(self) -> int:
        return self.until - self.since


class QueueSeries:
    """One queue, with all queues below it. Placeholders count as pods."""

    def __init__(self) -> None:
        self.usage = ResourceSteps()
        self.guarantee = ResourceSteps()
        self.ceiling = ResourceSteps()  # The least maximum on the queue's path.
        self.running = Steps()
        self.pending = Steps()
        self.waiting_since = Steps(NOBODY_WAITS)  # The arrival of the oldest pending pod. Only a leaf has this.
        self.preemptions: list[int] = []  # The time of each victim, in rising order.
        self.longest_wait: PodWait | None = None  # The longest wait of any one pod.


class Series:
    """The figures of a cluster and of its queues, from the time `start` to the time `end`."""

    def __init__(self, start: int = 0) -> None:
        self.start = start
        self.end = start
        self.queues: defaultdict[str, QueueSeries] = defaultdict(QueueSeries)  # By path.
        self.nodes = Steps()  # The number of nodes.
        self.nodes_in_use = Steps()  # The number of nodes that hold a pod other than a DaemonSet's.
        self.waits: list[PodWait] = []  # Each wait that is longer than 0.

    def add_wait(self, wait: PodWait) -> None:
        if wait.length > 0:
            self.waits.append(wait)
            self.note_if_longest(wait)

    def note_if_longest(self, wait: PodWait) -> None:
        """Keep the wait as the longest of its leaf, and of each queue above, unless they have one as long."""
        if wait.length <= 0:
            return
        for path in path_and_ancestors(wait.queue):
            queue = self.queues[path]
            if queue.longest_wait is None or wait.length > queue.longest_wait.length:
                queue.longest_wait = wait

    def add_preemption(self, time: int, leaf: str) -> None:
        for path in path_and_ancestors(leaf):
            self.queues[path].preemptions.append(time)

    def forget_before(self, time: int) -> None:
        """Drop the figures before this time, so that watching a cluster for weeks does not use ever more memory."""
        self.start = time
        all_steps = [self.nodes, self.nodes_in_use]
        for queue in self.queues.values():
            del queue.preemptions[: bisect_left(queue.preemptions, time)]
            if queue.longest_wait and queue.longest_wait.until < time:
                queue.longest_wait = None
            all_steps += [queue.running, queue.pending]
            all_steps += [*queue.usage.values(), *queue.guarantee.values(), *queue.ceiling.values()]
        for steps in all_steps:
            steps.forget_before(time)

    def paths(self) -> list[str]:
        """The paths of all queues. Each parent comes before its children."""
        return sorted(self.queues, key=lambda path: path.split("."))

    def leaves(self) -> list[str]:
        parents = {path.rpartition(".")[0] for path in self.queues}
        return [path for path in self.paths() if path not in parents]

    def resources(self) -> list[str]:
        """The types of resource that any pod has used."""
        return list(self.queues["root"].usage)


def path_and_ancestors(path: str) -> list[str]:
    """For root.ml.training: root, root.ml and root.ml.training."""
    names = path.split(".")
    return [".".join(names[:depth]) for depth in range(1, len(names) + 1)]


class SeriesRecorder:
    """Call `record` after every step of one simulation, from its start. Then call `finish`.

    It follows each pod from its arrival to its end, and after a step it writes only the queues that have changed.
    """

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
        is_daemon = ask.template.required_node is not None  # A daemon does not make its node count as in use.
        self._node_of[name] = None if is_daemon else node
        if node is not None and not is_daemon:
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
        for queue in leaf.lineage:
            counts[queue.path] += change
            self._changed[queue.path] = queue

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
