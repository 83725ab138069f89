"""The figures of each queue over time, for charts and for the CSV of a run. Times are milliseconds.

A `SeriesRecorder` fills a `Series` from a simulation. The feeds of a real cluster fill one from their polls.
"""

from array import array
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

# The value of `QueueSeries.waiting_since` while no pod is pending.
# It is far below 0, because an imported pod can have arrived at a negative time.
NOBODY_WAITS = -(2**62)


class Steps:
    """A number that changes at certain times, and keeps its value between them. It begins as `initial`.

    The name comes from its graph, which looks like stairs. It has nothing to do with the steps of a simulation.
    """

    def __init__(self, initial: int = 0) -> None:
        self.times = array("q")  # The time of each change. "q" means 64-bit integers, which save memory.
        self.values: list[int] = []  # The value from each of those times on.
        self._initial = initial

    def set(self, time: int, value: int) -> None:
        """Sets the value from this time on. Calls must come in order of time. At equal times, the last counts."""
        values = self.values
        if values and self.times[-1] == time:
            values.pop()
            self.times.pop()
        if value != self.latest:
            values.append(value)
            self.times.append(time)

    @property
    def latest(self) -> int:
        if self.values:
            return self.values[-1]
        return self._initial

    def at(self, time: int) -> int:
        count = bisect_right(self.times, time)
        if count == 0:
            return self._initial
        return self.values[count - 1]

    def peaks(self, edges: Sequence[int]) -> list[int]:
        """`edges` are times in rising order. Returns the highest value in each stretch from one edge up to the next."""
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
        """Sets the amounts from this time on. A resource that `amounts` does not name becomes zero."""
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
        """Drops the figures before this time, so that watching a cluster for weeks does not use ever more memory."""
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
