"""The task slots of a group of executors. Each slot takes the next waiting task as soon as it is free.

The result is that of scheduling every task, but the cost is not. Equal tasks that begin together on one executor
are one entry, and whole rounds of equal tasks are skipped in one step.
"""

from __future__ import annotations

from heapq import heapify, heappop, heappush
from typing import Final

from yksched.scenario.spark import Tasks
from yksched.scheduler.state.asks import NEVER
from yksched.sharing import Copyable

_NO_OUTPUT: Final = (0, 0)
_FEWEST_ROUNDS: Final = 2  # Skipping fewer does not pay.

_Running = tuple[int, str, int, int, int]  # The end, the executor, the number of tasks, their stage and their length.


class Slots(Copyable):
    """Stages are known by their numbers, and executors by their pods' names. The clock moves only in `advance`."""

    def __init__(self, per_executor: int) -> None:
        self.per_executor = per_executor
        self.executors = 0
        self.idle_since: dict[str, int] = {}  # The executors without a task.
        self.queued = 0  # The waiting tasks of the stages that may launch.
        self.running = 0
        # For the stages that the caller enters here, and by executor: the tasks that it has taken, and their work.
        self.output: dict[int, dict[str, tuple[int, int]]] = {}
        self.first_launches: dict[int, int] = {}  # By stage, until the caller takes it out.
        self._order: list[int] = []  # The stages that may launch and have waiting tasks, with the next one last.
        self._waiting: dict[int, list[tuple[int, int]]] = {}  # By stage, as `Tasks`, with the next ones last.
        self._ends: dict[int, int] = {}  # By stage, when the tasks that it has launched will all have ended.
        self._free: dict[str, int] = {}
        self._busy: list[_Running] = []  # A heap.

    # Stages

    def add_tasks(self, stage: int, tasks: tuple[Tasks, ...]) -> None:
        """They go before the stage's other waiting tasks. None is launched until the next call of `allow`."""
        if tasks:
            self._waiting.setdefault(stage, []).extend((number, length) for number, length in reversed(tasks))

    def has_waiting(self, stage: int) -> bool:
        return stage in self._waiting

    def close_if_done(self, stage: int, now: int) -> bool:
        if stage in self._waiting or self._ends.get(stage, now) > now:
            return False
        self._ends.pop(stage, None)
        return True

    def allow(self, stages: list[int], now: int) -> None:
        """From now on only these stages launch tasks, in this order. Spark spreads them over the executors."""
        self._order = [stage for stage in reversed(stages) if stage in self._waiting]
        self.queued = sum(number for stage in self._order for number, _ in self._waiting[stage])
        while self.queued and self._free:
            executors = list(self._free)[: self.queued]
            for index, executor in enumerate(executors):
                free = self._free.pop(executor)
                fair_share = -(-self.queued // (len(executors) - index))
                left = free - self._launch(executor, min(free, fair_share), now)
                self.idle_since.pop(executor, None)
                if left:
                    self._free[executor] = left

    # Executors

    def add_executor(self, executor: str, now: int) -> None:
        self.executors += 1
        self._free[executor] = self.per_executor
        self.idle_since[executor] = now

    def remove_executor(self, executor: str, now: int) -> tuple[int, int]:
        """Its running tasks wait again. Returns their number, and the work that they had done."""
        self.executors -= 1
        self._free.pop(executor, None)
        if self.idle_since.pop(executor, None) is not None:
            return 0, 0
        lost = [entry for entry in self._busy if entry[1] == executor]
        self._busy = [entry for entry in self._busy if entry[1] != executor]
        heapify(self._busy)
        tasks = work = 0
        for end, _, number, stage, length in lost:
            self.add_tasks(stage, (Tasks(number, length),))
            self._credit(stage, executor, -number, length)
            self._ends[stage] = max((entry[0] for entry in self._busy if entry[3] == stage), default=now)
            tasks += number
            work += number * (length - (end - now))
        self.running -= tasks
        self.queued += tasks
        return tasks, work

    # Time

    def advance(self, until: int) -> None:
        """Run the tasks up to this time, which must not be past the `next_change`."""
        if self._busy and self._busy[0][0] <= until:
            self._run(until, tasks_left=0, idle_timeout=NEVER)

    def next_change(self, horizon: int, tasks_left: int, idle_timeout: int) -> int:
        """When the first of these will happen if nothing else does, or else `horizon`.

        A stage ends. At most `tasks_left` tasks are queued or running. An executor that is busy now has been idle for
        `idle_timeout`.
        """
        if not self._busy or self._busy[0][0] > horizon:
            return horizon
        horizon = min([horizon, *(end for stage, end in self._ends.items() if stage not in self._waiting)])
        if not self.queued and not tasks_left and self._busy[0][0] + idle_timeout >= horizon:
            return horizon
        return self._copy_to_look_ahead()._run(horizon, tasks_left, idle_timeout)

    def first_launches_by(self, time: int) -> dict[int, int]:
        """As `first_launches` would be after an `advance` to this time."""
        copy = self._copy_to_look_ahead()
        copy.advance(time)
        return copy.first_launches | self.first_launches

    def _copy_to_look_ahead(self) -> Slots:
        copy = Slots(self.per_executor)
        copy.executors, copy.queued, copy.running = self.executors, self.queued, self.running
        copy._order = self._order.copy()
        copy._waiting = {stage: self._waiting[stage].copy() for stage in self._order}
        copy._ends = self._ends.copy()
        copy._free = self._free.copy()
        copy._busy = self._busy.copy()
        return copy

    def _run(self, until: int, tasks_left: int, idle_timeout: int) -> int:
        """Stops early at the changes that `next_change` lists. Returns the time that it has reached."""
        busy, order = self._busy, self._order
        steps_to_skip = 0  # A skip looks at every entry, so it is tried only once in as many steps.
        while busy and busy[0][0] <= until:
            if steps_to_skip <= 0 and order and self._waiting[order[-1]][-1][0] > _FEWEST_ROUNDS * self.running:
                self._skip_rounds(until, tasks_left)
                steps_to_skip = len(busy)
                continue
            steps_to_skip -= 1
            now, executor, number, _, _ = heappop(busy)
            self.running -= number
            if order:
                stages = order.copy() if len(order) > 1 or self.queued <= number else order
                number -= self._launch(executor, number, now)
                for stage in stages[len(order) :]:  # These have launched their last task.
                    until = min(until, self._ends[stage])
            if number:
                free = self._free[executor] = self._free.get(executor, 0) + number
                if free == self.per_executor:
                    self.idle_since[executor] = now
                    until = min(until, now + idle_timeout)
            if tasks_left and self.queued + self.running <= tasks_left:
                return now
        return until

    def _launch(self, executor: str, slots: int, now: int) -> int:
        """Give so many free slots of the executor a task each. Returns how many got one."""
        launched = 0
        while launched < slots and self._order:
            stage = self._order[-1]
            waiting = self._waiting[stage]
            available, length = waiting.pop()
            number = min(available, slots - launched)
            if number < available:
                waiting.append((available - number, length))
            elif not waiting:
                del self._waiting[stage]
                self._order.pop()
            end = now + length
            heappush(self._busy, (end, executor, number, stage, length))
            latest = self._ends.get(stage, 0)
            if end > latest:
                self._ends[stage] = end
                if not latest:
                    self.first_launches.setdefault(stage, now)
            if self.output:
                self._credit(stage, executor, number, length)
            launched += number
        self.queued -= launched
        self.running += launched
        return launched

    def _skip_rounds(self, until: int, tasks_left: int) -> None:
        """Launch all tasks up to a time at which some of the next equal ones are sure to be left."""
        stage = self._order[-1]
        available, length = self._waiting[stage][-1]
        rounds = (min(available, self.queued + self.running - tasks_left) - 1) // self.running
        stop = min(until + 1, self._busy[0][0] + rounds * length)
        self.first_launches.setdefault(stage, self._busy[0][0])
        launched, latest = 0, self._ends.get(stage, 0)
        for index, (end, executor, number, _, _) in enumerate(self._busy):
            if end < stop:
                in_a_row = -((end - stop) // length)
                end += in_a_row * length
                self._busy[index] = (end, executor, number, stage, length)
                launched += in_a_row * number
                latest = max(latest, end)
                if self.output:
                    self._credit(stage, executor, in_a_row * number, length)
        heapify(self._busy)
        self._waiting[stage][-1] = (available - launched, length)
        self._ends[stage] = latest
        self.queued -= launched

    def _credit(self, stage: int, executor: str, number: int, length: int) -> None:
        output = self.output.get(stage)
        if output is None:
            return
        tasks, work = output.pop(executor, _NO_OUTPUT)
        if tasks + number:
            output[executor] = (tasks + number, work + number * length)
