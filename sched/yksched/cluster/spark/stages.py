"""The progress of a job's stages, and the shuffle output that its executors hold. Upstream: DAGScheduler.

Stages are numbered in the order of the file, which is also the order in which they get free slots.
"""

from __future__ import annotations

from collections.abc import Sequence
from heapq import heappop, heappush
from typing import NamedTuple

from yksched.cluster.spark.slots import Slots
from yksched.scenario.spark import Spark, Stage, Tasks, equal_tasks
from yksched.scheduler.state.asks import NEVER
from yksched.sharing import Copyable, Shared


class Node(NamedTuple):
    """A stage in the job's graph."""

    stage: Stage
    profile: int  # Which of the app's groups of executors runs it.
    reads: list[int]
    followers: list[int]  # Those that read it, or come after it.
    shuffles: bool  # It leaves output on its executors, which another stage reads.


def graph_of(profiles: Sequence[Spark]) -> list[Node]:
    read = {name for spark in profiles for stage in spark.stages for name in stage.reads}
    nodes = [
        Node(stage, profile, [], [], stage.name in read and not spark.shuffle_service)
        for profile, spark in enumerate(profiles)
        for stage in spark.stages
    ]
    numbers = {node.stage.name: number for number, node in enumerate(nodes)}
    for number, node in enumerate(nodes):
        node.reads.extend(numbers[name] for name in node.stage.reads)
        for name in node.stage.reads + node.stage.after:
            nodes[numbers[name]].followers.append(number)
    return nodes


class Run(NamedTuple):
    """A stage's time from its submission to its end. It runs again if its output is lost while that is needed."""

    stage: int
    start: int
    launch: int  # Of its first task.
    end: int


class Stages(Copyable):
    def __init__(self, profiles: Sequence[Spark], slots: list[Slots]) -> None:
        self.graph = Shared(graph_of(profiles))
        self.slots = slots  # One for each profile.
        self.runs: list[Run] = []
        self.active: dict[int, int] = {}  # The stages that run now, and since when.
        self.ended: set[int] = set()
        self.lost_tasks = 0  # Running ones, and those that are run again for their output.
        self.lost_work = 0
        # The executors with output that no stage needs any more, and those with cached blocks.
        self.with_old_output: set[str] = set()
        self.with_cache: set[str] = set()
        self._blockers = [len(node.stage.reads + node.stage.after) for node in self.graph.value]
        self._readers = [0] * len(self._blockers)  # By stage: those that read it, and may still have to run.
        for node in self.graph.value:
            for parent in node.reads:
                self._readers[parent] += 1
        self._due: list[tuple[int, int]] = []  # A heap of the stages that wait only for their delay.
        self._missing: dict[int, list[Tasks]] = {}  # By stage, the tasks whose output was lost.
        # The stages that may launch tasks, each with the output that it had before this attempt.
        self._attempts: dict[int, dict[str, tuple[int, int]]] = {}

    @property
    def is_done(self) -> bool:
        return len(self.ended) == len(self._blockers)

    @property
    def next_due(self) -> int:
        return self._due[0][0] if self._due else NEVER

    def begin(self, now: int) -> None:
        for number, node in enumerate(self.graph.value):
            if not self._blockers[number]:
                heappush(self._due, (now + node.stage.delay, number))

    def update(self, now: int) -> None:
        """End the stages that are done, submit those that are due, and launch what may run."""
        graph = self.graph.value
        for number in list(self.active):
            if self.slots[graph[number].profile].close_if_done(number, now):
                self._attempts.pop(number, None)
                if not self._redo_missing(number, now):
                    self._end(number, now)
        while self._due and self._due[0][0] <= now:
            self._submit(heappop(self._due)[1], now)
        if self._missing:
            self._redo_parents(now)
        ready = [number for number in sorted(self.active) if self.active.keys().isdisjoint(graph[number].reads)]
        self._attempts = {number: self._attempt(number) for number in ready}
        for slots in self.slots:
            slots.allow(ready, now)

    def _attempt(self, number: int) -> dict[str, tuple[int, int]]:
        if number in self._attempts:
            return self._attempts[number]
        return self.slots[self.graph.value[number].profile].output.get(number, {}).copy()

    def _submit(self, number: int, now: int) -> None:
        node = self.graph.value[number]
        slots = self.slots[node.profile]
        self.active[number] = now
        slots.add_tasks(number, node.stage.tasks)
        if node.shuffles or node.stage.caches:
            slots.output[number] = {}
        if not node.stage.tasks:
            self._end(number, now)

    def _end(self, number: int, now: int) -> None:
        graph = self.graph.value
        launch = self.slots[graph[number].profile].first_launches.pop(number, now)
        self.runs.append(Run(number, self.active.pop(number), launch, now))
        if number in self.ended:
            return
        self.ended.add(number)
        for follower in graph[number].followers:
            self._blockers[follower] -= 1
            if not self._blockers[follower]:
                heappush(self._due, (now + graph[follower].stage.delay, follower))
        if not self._readers[number]:
            self._retire(number)

    def _retire(self, last: int) -> None:
        """This stage will never run again, and neither will those that only it reads."""
        stack = [last]
        while stack:
            number = stack.pop()
            node = self.graph.value[number]
            holders = self.slots[node.profile].output.pop(number, {})
            self._missing.pop(number, None)
            if node.shuffles:
                self.with_old_output.update(holders)
            if node.stage.caches:
                self.with_cache.update(holders)
            for parent in node.reads:
                self._readers[parent] -= 1
                if not self._readers[parent]:
                    stack.append(parent)

    # Executors that go

    def is_needed(self, profile: int, executor: str) -> bool:
        """Whether it holds the output of a stage that is still in use."""
        return any(executor in holders for holders in self.slots[profile].output.values())

    def remove_executor(self, profile: int, executor: str, now: int) -> None:
        """Its running tasks and its shuffle output are lost. Finished results stay."""
        slots = self.slots[profile]
        tasks, work = slots.remove_executor(executor, now)
        self.lost_tasks += tasks
        self.lost_work += work
        self.with_old_output.discard(executor)
        self.with_cache.discard(executor)
        for number, holders in slots.output.items():
            held = holders.pop(executor, None)
            if held is not None and self.graph.value[number].shuffles:
                self._lose_output(number, executor, *held)

    def _lose_output(self, number: int, executor: str, tasks: int, work: int) -> None:
        """A running attempt repeats its own tasks at once. Older output is missed only when that attempt has ended."""
        old_tasks, old_work = tasks, work
        if number in self._attempts:
            old_tasks, old_work = self._attempts[number].pop(executor, (0, 0))
            old_tasks, old_work = min(tasks, old_tasks), min(work, old_work)
        if old_tasks:
            self._missing.setdefault(number, []).append(equal_tasks(old_work, old_tasks))
        if tasks > old_tasks:
            self._redo(number, [equal_tasks(work - old_work, tasks - old_tasks)])

    def _redo_parents(self, now: int) -> None:
        """Lost output is computed again only when a task that reads it is still to be launched."""
        stack = list(self.active)
        while stack:
            number = stack.pop()
            node = self.graph.value[number]
            if number not in self._attempts:
                self._redo_missing(number, now)
            if self.slots[node.profile].has_waiting(number):
                idle = [parent for parent in node.reads if parent not in self.active]
                stack += [parent for parent in idle if self._redo_missing(parent, now)]

    def _redo_missing(self, number: int, now: int) -> bool:
        missing = self._missing.pop(number, None)
        if missing is None:
            return False
        self.active.setdefault(number, now)
        self._redo(number, missing)
        return True

    def _redo(self, number: int, lost: list[Tasks]) -> None:
        self.slots[self.graph.value[number].profile].add_tasks(number, tuple(lost))
        self.lost_tasks += sum(tasks.number for tasks in lost)
        self.lost_work += sum(tasks.number * tasks.length for tasks in lost)
