"""A run of a scenario on the virtual clock. One `step` serves playing, stepping, seeking and the benchmarks."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from heapq import heappop, heappush
from time import perf_counter_ns

from attrs import evolve

from yksched.cluster.agenda import Rank
from yksched.cluster.workload import Workload
from yksched.decisions import Decision, Op
from yksched.engine import actions, ending
from yksched.engine.cycle_log import CycleLog
from yksched.scenario.model import Event, Scenario
from yksched.scheduler.configuration import configure, remove_unused_queues
from yksched.scheduler.cycle import Cycle, Observer
from yksched.scheduler.passes.order import run_cycle
from yksched.scheduler.preemption.quota import Enforcement, check_quotas, next_deadline
from yksched.scheduler.shortcuts.switches import ALL_SHORTCUTS, Shortcuts
from yksched.scheduler.state.asks import NEVER
from yksched.scheduler.state.scheduler import Scheduler
from yksched.scheduler.updates import update_root_maximum
from yksched.units import SECOND

CYCLE_INTERVAL = 100
QUOTA_INTERVAL = SECOND
CLEANUP_INTERVAL = 10 * SECOND
_STATE = Op.STATE


def _next_multiple(interval: int, after: int) -> int:
    return (after // interval + 1) * interval


class Simulation:
    def __init__(self, scenario: Scenario, shortcuts: Shortcuts = ALL_SHORTCUTS, *, counting: bool = True) -> None:
        self.scenario = scenario
        self.scheduler = Scheduler(shortcuts)
        self.workload = Workload(scenario, self.scheduler)
        self.counting = counting
        self.cycle = 0  # Cycles so far, skipped ones too.
        self.skipped = 0  # Of those.
        self.tick = 0  # Cycles and actions so far: a position in the run.
        self.decision_count = 0  # Decisions so far.
        self.finished = False
        self.endless = False  # It was stopped at the limit of decisions.
        self.enforced: list[Enforcement] = []  # By the latest quota check that preempted.
        self._allowance = self._stop_at = ending.decision_limit(scenario)
        self._settled = False  # The last cycle of this instant has run, so the clock moves next.
        self._idle_until = 0  # Cycles before this time would change nothing.
        self._changed_at = 0
        self._written_at = 0  # Of the last line or action; a back-off alone can go on for ever.
        self._periodic_due: list[int] = []  # Their intervals, the next one last.
        configure(self.scheduler, scenario.config)
        for group in scenario.nodes:
            actions.add_nodes(self.scheduler, group)
        update_root_maximum(self.scheduler)
        for position, event in enumerate(scenario.events):
            heappush(self.workload.agenda, (event.at, Rank.EVENT, position))
        if scenario.rollout:
            heappush(self.workload.agenda, (0, Rank.ROLLOUT, scenario.rollout))

    @property
    def now(self) -> int:
        return self.scheduler.now

    @property
    def pending(self) -> int:
        return len(self.workload.pods) - self.workload.running

    @property
    def action_due(self) -> bool:
        """The next step is an action, at the time that the clock shows."""
        action = self.workload.next_action()
        return action is not None and action[0] <= self.now and not self.finished

    def run(self, log: CycleLog | None = None) -> Iterator[Decision]:
        """The rest of the run's decisions, the `end` line included."""
        while not self.finished:
            yield from self.step(log)

    def step(self, log: CycleLog | None = None, most: int = NEVER, observer: Observer | None = None) -> list[Decision]:
        """Run one action or one cycle, or skip at `most` so many idle cycles. Returns the lines written."""
        if self.decision_count > self._stop_at:
            self.endless = True
            return self._finish()
        if self._settled:
            if self._skip_idle_cycles(log, most):
                return []
            if not self._move_clock():
                return self._finish()
        self.tick += 1
        workload = self.workload
        if workload.agenda and workload.agenda[0][0] <= self.scheduler.now:
            action = workload.next_action()
            if action and action[0] <= self.scheduler.now:
                actions.perform(workload, heappop(workload.agenda))
                self._written_at = self.scheduler.now
                return self._collect()
        if self._periodic_due and self._periodic_action():
            return self._collect()
        return self.run_cycle(log, observer)

    def add_events(self, events: Iterable[Event]) -> None:
        """Go on as if the scenario had ended with these events. Each must be later than `now`."""
        known = len(self.scenario.events)
        self.scenario = self.workload.scenario = evolve(self.scenario, events=(*self.scenario.events, *events))
        for position, event in enumerate(self.scenario.events[known:], known):
            heappush(self.workload.agenda, (event.at, Rank.EVENT, position))

    def next_time(self) -> int:
        """When the next action or cycle is."""
        if not self._settled:
            return self.now
        action = self.workload.next_action()
        return min(action[0] if action else NEVER, _next_multiple(CYCLE_INTERVAL, self.now))

    def wind_clock(self) -> None:
        """Move the clock to the time of the next step, without taking it."""
        if self._settled:
            self._move_clock()

    def run_cycle(self, log: CycleLog | None, observer: Observer | None = None) -> list[Decision]:
        """One cycle, now, whatever else is due."""
        self.cycle += 1
        scheduler = self.scheduler
        cycle = Cycle(scheduler, observer, self.counting)
        if log is None:
            run_cycle(cycle)
        else:
            began = perf_counter_ns()  # Only reported, never decided by.
            run_cycle(cycle)
            took = perf_counter_ns() - began
        outcome = None
        if scheduler.decisions or cycle.changed:
            lines = self._collect()
            for line in lines:
                if line.op is not _STATE:
                    line.apps_tried, line.nodes_tried, outcome = cycle.apps_tried, cycle.nodes_tried, line.op
        else:
            lines = []
            self._idle_until = cycle.wake if scheduler.shortcuts.skip_idle_cycles else 0
        self._settled = not cycle.placed
        if log is not None:
            running = self.workload.running
            pending = len(self.workload.pods) - running
            log.add(self.cycle, scheduler.now, outcome, cycle.apps_tried, cycle.nodes_tried, running, pending, took)
        return lines

    def _collect(self) -> list[Decision]:
        scheduler = self.scheduler
        lines, scheduler.decisions = scheduler.decisions, []
        self.workload.react(lines)
        if len(lines) > 1:
            lines.sort(key=Decision.order)
        if lines:
            self.decision_count += len(lines)
            self._written_at = scheduler.now
        self._idle_until = 0
        self._changed_at = scheduler.now
        return lines

    def _periodic_action(self) -> bool:
        """The quota check, then the clean-up. Returns as soon as one of them has done something."""
        scheduler = self.scheduler
        if self._periodic_due.pop() == QUOTA_INTERVAL:
            enforced = check_quotas(scheduler, scheduler.root) if scheduler.quota_preemption else []
            if scheduler.decisions:
                self.enforced = enforced
                return True
            return bool(self._periodic_due) and self._periodic_action()
        return remove_unused_queues(scheduler.root)

    def _skip_idle_cycles(self, log: CycleLog | None, most: int) -> bool:
        now = self.now
        if self._idle_until <= _next_multiple(CYCLE_INTERVAL, now):
            return False
        action = self.workload.next_action()
        busy_at = min(self._idle_until, action[0] if action else NEVER, self._next_periodic(), self._last_moment() + 1)
        count = min(most, (busy_at - 1) // CYCLE_INTERVAL - now // CYCLE_INTERVAL)
        if count <= 0:
            return False
        self.scheduler.now = (now // CYCLE_INTERVAL + count) * CYCLE_INTERVAL
        self.cycle += count
        self.skipped += count
        self.tick += count
        if log is not None:
            log.add_skipped(self.cycle)
        return True

    def _next_periodic(self) -> int:
        """The next periodic action that could do something: the first after a change, or the one at a deadline."""
        times = [_next_multiple(CLEANUP_INTERVAL, self._changed_at)]
        if (deadline := next_deadline(self.scheduler)) is not None:
            times += (
                _next_multiple(QUOTA_INTERVAL, self._changed_at),
                _next_multiple(QUOTA_INTERVAL, max(self.now, deadline - 1)),
            )
        return min((time for time in times if time > self.now), default=NEVER)

    def _last_moment(self) -> int:
        if self.scenario.until is not None:
            return self.scenario.until
        return NEVER if self.workload.next_action() else ending.quiet_until(self.scheduler, self._written_at)

    def _move_clock(self) -> bool:
        time = self.next_time()
        if time > self._last_moment():
            return False
        if time > self.now:
            self._periodic_due = [interval for interval in (CLEANUP_INTERVAL, QUOTA_INTERVAL) if not time % interval]
            if self.scenario.until is not None:
                self._stop_at = self.decision_count + self._allowance
        self.scheduler.now = time
        self._settled = False
        return True

    def _finish(self) -> list[Decision]:
        self.finished = True
        self.tick += 1
        self.decision_count += 1
        return [Decision(None, Op.END, running=self.workload.running, pending=self.pending)]
