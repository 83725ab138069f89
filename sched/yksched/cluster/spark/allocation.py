"""How many executors of one group the driver wants, and which it gives back. Upstream: ExecutorAllocationManager.

Spark checks these rules every 100 ms. Here they are applied only at the times at which they can change something.
"""

from __future__ import annotations

from typing import Final

from yksched.cluster.spark.slots import Slots
from yksched.cluster.spark.stages import Stages
from yksched.scenario.spark import Dynamic
from yksched.scheduler.state.asks import NEVER
from yksched.sharing import Copyable

CHECK_INTERVAL: Final = 100


class DynamicTarget(Copyable):
    def __init__(self, rules: Dynamic, first: int, slots: Slots) -> None:
        self.rules = rules
        self.value = max(first, rules.min)
        self._slots = slots
        self._step = 1
        self._grows_at = NEVER  # NEVER while no task waits.
        self._keeps_first = True  # Until the first stage comes, or an executor has been idle for too long.

    @property
    def _needed(self) -> int:
        return self.rules.executors_for(self._slots.queued + self._slots.running, self._slots.per_executor)

    @property
    def next_growth(self) -> int:
        return self._grows_at if self.value < self._needed else NEVER

    def catch_up(self) -> None:
        """Follow the tasks that have ended since the last call, before new ones come."""
        if not self._slots.queued:
            self._grows_at, self._step = NEVER, 1
        if not self._keeps_first and self._needed < self.value:
            self.value, self._step = self._needed, 1

    def update(self, now: int, *, has_begun: bool) -> None:
        """While tasks wait, it grows by 1, 2, 4 and so on, whether or not its pods start."""
        rules = self.rules
        self._keeps_first = self._keeps_first and not has_begun
        self.catch_up()
        if not self._slots.queued:
            return
        if self._grows_at == NEVER:
            self._grows_at = now + rules.backlog_timeout
        interval = rules.backlog_timeout if rules.sustained_timeout is None else rules.sustained_timeout
        interval = max(CHECK_INTERVAL, interval)
        if self._grows_at < now:  # It has stood at a bound.
            self._grows_at, self._step = now + (self._grows_at - now) % interval, 1
        if self._grows_at == now:
            grown = min(self._needed, max(self.value, self._slots.executors) + self._step)
            self._step = 2 * self._step if grown - self.value == self._step else 1
            self.value = grown
            self._grows_at += interval

    def tasks_for_fewer_than(self, executors: int) -> int:
        """The most tasks with which it wants fewer. It is 0 if only the end of all stages would bring that about."""
        if executors <= self.rules.min:
            return 0
        tasks = int((executors - 1) * self._slots.per_executor / self.rules.ratio)
        return min(tasks, max(0, self._slots.queued + self._slots.running - 1))

    def timeouts(self, stages: Stages, profile: int) -> list[tuple[int, str]]:
        """When each idle executor may go, with the earliest first. Upstream: ExecutorMonitor."""
        rules = self.rules
        if self._slots.executors <= rules.min:
            return []
        timeouts = []
        for executor, since in self._slots.idle_since.items():
            timeout = rules.idle_timeout
            if executor in stages.with_old_output:
                timeout = _longer(timeout, rules.shuffle_timeout)
            if executor in stages.with_cache:
                timeout = _longer(timeout, rules.cache_timeout)
            if timeout != NEVER and not stages.is_needed(profile, executor):
                timeouts.append((since + timeout, executor))
        return sorted(timeouts)

    def lets_one_go(self) -> bool:
        """An executor has timed out. It goes unless there would be fewer than the target."""
        self._keeps_first = False
        self.catch_up()
        return self._slots.executors > self.value


def _longer(timeout: int, other: int | None) -> int:
    return NEVER if other is None else max(timeout, other)
