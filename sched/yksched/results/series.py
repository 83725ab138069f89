"""The figures of each queue over time, for charts and CSV, and a recorder that takes them from a simulation."""

from array import array
from bisect import bisect_left, bisect_right
from collections import OrderedDict, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import accumulate
from operator import attrgetter
from typing import Final, NamedTuple

from yksched.decisions import Decision, Op
from yksched.engine.simulation import Simulation
from yksched.resources import Resource
from yksched.scheduler.state.asks import Ask
from yksched.scheduler.state.queues import Queue
from yksched.scheduler.state.scheduler import Scheduler

# The value of `QueueSeries.waiting_since` while no pod is pending.
# It is far below 0, because an imported pod can have arrived at a negative time.
NOBODY_WAITS: Final = -(2**62)

# Looking up a member of an enum is slow, and these are needed for every decision.
_ALLOCATE: Final = Op.ALLOCATE
_RELEASE: Final = Op.RELEASE
_RECONFIGURE: Final = Op.RECONFIGURE
_ARRIVAL: Final = attrgetter("arrived")


class Steps:
    """A step function: a number that begins as `initial`, and changes at certain times."""

    def __init__(self, initial: int = 0) -> None:
        self.times = array("q")  # The time of each change.
        self.values: list[int] = []  # The value from each of those times on.
        self.latest = initial
        self._initial = initial

    def set(self, time: int, value: int) -> None:
        """Set the value from this time on. Calls must come in order of time. At equal times, the last counts."""
        if value == self.latest:
            return
        self.latest = value
        values = self.values
        if values and self.times[-1] == time:
            values.pop()
            self.times.pop()
            if value == (values[-1] if values else self._initial):
                return
        values.append(value)
        self.times.append(time)

    def at(self, time: int) -> int:
        count = bisect_right(self.times, time)
        return self.values[count - 1] if count else self._initial

    def peaks(self, edges: Sequence[int]) -> list[int]:
        """The highest value in each stretch from one of these times up to the next."""
        times, values, peaks = self.times, self.values, []
        for position in range(len(edges) - 1):
            first = bisect_right(times, edges[position])
            peak = values[first - 1] if first else self._initial
            if first < len(times) and times[first] < edges[position + 1]:
                peak = max(peak, max(values[first : bisect_left(times, edges[position + 1], first)]))
            peaks.append(peak)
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
    steps.times.extend(sorted(time for time, change in changes.items() if change))
    steps.values.extend(accumulate(changes[time] for time in steps.times))
    steps.latest = sum(changes.values())
    return steps


class ResourceSteps(dict[str, Steps]):
    """Steps for each resource."""

    def set(self, time: int, amounts: Mapping[str, int]) -> None:
        """Set the amounts from this time on. A resource that `amounts` does not name becomes zero."""
        for resource, amount in amounts.items():
            if resource not in self:
                self[resource] = Steps()
            self[resource].set(time, amount)
        if len(self) > len(amounts):
            for resource, steps in self.items():
                if resource not in amounts:
                    steps.set(time, 0)

    def of(self, resource: str) -> Steps:
        """The steps of one resource, which are all 0 if it was never there."""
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
        self.evictions: list[int] = []  # Likewise, for those of the autoscaler.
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
        length = wait.length
        if length <= 0:
            return
        for path in path_and_ancestors(wait.queue):
            queue = self.queues[path]
            if queue.longest_wait is None or length > queue.longest_wait.length:
                queue.longest_wait = wait

    def add_preemption(self, time: int, leaf: str) -> None:
        for path in path_and_ancestors(leaf):
            self.queues[path].preemptions.append(time)

    def add_eviction(self, time: int, leaf: str) -> None:
        for path in path_and_ancestors(leaf):
            self.queues[path].evictions.append(time)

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


@lru_cache(maxsize=4096)
def path_and_ancestors(path: str) -> tuple[str, ...]:
    """For root.ml.training: root, root.ml and root.ml.training."""
    names = path.split(".")
    return tuple(".".join(names[:depth]) for depth in range(1, len(names) + 1))


class _Pod:
    """One that has arrived and not ended."""

    def __init__(self, ask: Ask) -> None:
        self.ask = ask
        self.leaf = ask.app.queue
        self.is_running = False
        self.node: str | None = None  # It stays None for the pod of a DaemonSet, which does not put a node in use.


class SeriesRecorder:
    """Call `record` after every step of one simulation, from its start. Then call `finish`.

    It follows each pod from its arrival to its end. When an instant is over, it writes the queues that have changed.
    """

    def __init__(self) -> None:
        self.series = Series()
        self._pods: dict[str, _Pod] = {}  # By name.
        self._pending: dict[str, OrderedDict[str, Ask]] = {}  # By leaf, the oldest first.
        self._pods_on_node: dict[str, int] = {}
        # By leaf, how much its numbers of pods have changed at this instant.
        self._more_pending: dict[Queue, int] = {}
        self._more_running: dict[Queue, int] = {}
        self._cluster_size: Resource | None = None  # Root's maximum when last written. It changes with the nodes.
        self._was_reconfigured = False
        self._last_change_at = 0  # The time of the latest decision.

    def record(self, simulation: Simulation, decisions: list[Decision]) -> None:
        scheduler, pods = simulation.scheduler, simulation.workload.pods
        now = self.series.end = scheduler.now
        if pods and next(reversed(pods)) not in self._pods:
            self._note_arrivals(pods)
        for decision in decisions:
            if decision.t is not None:  # Only the last decision, `end`, has no time.
                self._last_change_at = now
                self._note_decision(decision, now)
        if len(self._pods) != len(pods):  # No decision tells of a pending pod that is deleted.
            for name in self._pods.keys() - pods.keys():
                self._note_end(self._pods[name], now)
        has_changed = self._more_pending or self._more_running or self._limits_have_changed(scheduler)
        if has_changed and simulation.next_time() > now:
            self._write_changes(scheduler)

    def finish(self, simulation: Simulation) -> Series:
        """End the series at the run's horizon, and return it. Pods that are still pending have waited until then."""
        self._write_changes(simulation.scheduler)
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
            if ask.name in self._pods:
                break
            arrivals.append(ask)
        for ask in sorted(arrivals, key=_ARRIVAL):
            pod = self._pods[ask.name] = _Pod(ask)
            if pod.leaf.path not in self._pending:
                self._pending[pod.leaf.path] = OrderedDict()
            self._pending[pod.leaf.path][ask.name] = ask
            self._more_pending[pod.leaf] = self._more_pending.get(pod.leaf, 0) + 1

    def _note_decision(self, decision: Decision, now: int) -> None:
        op, pod = decision.op, self._pods.get(decision.pod or "")
        if pod is None:
            self._was_reconfigured |= op is _RECONFIGURE
        elif op is _ALLOCATE:
            self._note_start(pod, decision.node, now)
        elif op is _RELEASE:
            self._note_end(pod, now)
        elif op is Op.PREEMPT:
            self.series.add_preemption(now, pod.leaf.path)
        elif op is Op.EVICT:
            self.series.add_eviction(now, pod.leaf.path)

    def _note_start(self, pod: _Pod, node: str | None, now: int) -> None:
        self._end_wait(pod, now)
        pod.is_running = True
        self._more_running[pod.leaf] = self._more_running.get(pod.leaf, 0) + 1
        if node is not None and pod.ask.template.required_node is None:
            pod.node = node
            self._pods_on_node[node] = self._pods_on_node.get(node, 0) + 1

    def _note_end(self, pod: _Pod, now: int) -> None:
        del self._pods[pod.ask.name]
        if not pod.is_running:
            self._end_wait(pod, now)
            return
        self._more_running[pod.leaf] = self._more_running.get(pod.leaf, 0) - 1
        if pod.node is not None:
            self._pods_on_node[pod.node] -= 1
            if not self._pods_on_node[pod.node]:
                del self._pods_on_node[pod.node]

    def _end_wait(self, pod: _Pod, now: int) -> None:
        ask, leaf = pod.ask, pod.leaf
        del self._pending[leaf.path][ask.name]
        self._more_pending[leaf] = self._more_pending.get(leaf, 0) - 1
        arrived_running = ask.order is None  # A pod gets an `order` only if it has to be scheduled.
        if not arrived_running:
            self.series.add_wait(PodWait(ask.name, ask.app.id, leaf.path, ask.arrived, now))

    def _limits_have_changed(self, scheduler: Scheduler) -> bool:
        return self._was_reconfigured or (scheduler.root.maximum or {}) != self._cluster_size

    def _write_changes(self, scheduler: Scheduler) -> None:
        now, queues = scheduler.now, self.series.queues
        if self._limits_have_changed(scheduler):
            self._cluster_size, self._was_reconfigured = dict(scheduler.root.maximum or {}), False
            self._write_limits(scheduler.root.subtree(), now)
        for leaf, more in self._more_pending.items():
            for queue in leaf.lineage:
                series = queues[queue.path]
                if not series.ceiling:  # A placement rule has just created this queue.
                    self._write_limits([queue], now)
                if more:
                    series.pending.set(now, series.pending.latest + more)
            asks = self._pending[leaf.path]
            queues[leaf.path].waiting_since.set(now, next(iter(asks.values())).arrived if asks else NOBODY_WAITS)
        for leaf, more in self._more_running.items():
            for queue in leaf.lineage:
                series = queues[queue.path]
                series.usage.set(now, queue.usage)
                series.running.set(now, series.running.latest + more)
        self._more_pending.clear()
        self._more_running.clear()
        self.series.nodes.set(now, len(scheduler.nodes.by_name))
        self.series.nodes_in_use.set(now, len(self._pods_on_node))

    def _write_limits(self, queues: Iterable[Queue], now: int) -> None:
        """Note the guarantee and the ceiling that these queues have from now on."""
        for queue in queues:
            series = self.series.queues[queue.path]
            series.guarantee.set(now, queue.guarantee or {})
            series.ceiling.set(now, queue.ceiling() or {})
