"""A run of a scenario on the virtual clock. One `step` serves playing, stepping, seeking and the benchmarks."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from time import perf_counter_ns
from typing import TYPE_CHECKING

from attrs import evolve

from yksched.cluster.agenda import Rank
from yksched.cluster.shim import event_with_defaults, with_kubernetes_defaults
from yksched.cluster.workload import ScenarioEvent, Workload, add_nodes
from yksched.decisions import Decision, Op
from yksched.engine.controllers import CYCLE_INTERVAL, Cleanup, Controller, QuotaCheck
from yksched.scenario.model import Event, Scenario
from yksched.scheduler.caches.idle_retries import ROUND, Round, pass_futile_retries
from yksched.scheduler.caches.switches import ALL_SHORTCUTS, Shortcuts
from yksched.scheduler.configuration import configure
from yksched.scheduler.cycle import Cycle, Observer
from yksched.scheduler.passes import RESERVATION_TIMEOUT, RESERVE_AFTER
from yksched.scheduler.preemption.attempts import RETRY_AFTER
from yksched.scheduler.run_cycle import run_cycle
from yksched.scheduler.state.asks import NEVER
from yksched.scheduler.state.scheduler import Crash, Enforcement, Scheduler
from yksched.scheduler.updates import update_root_maximum
from yksched.units import SECOND

if TYPE_CHECKING:
    from yksched.engine.cycle_log import CycleLog


# WAS engine.ending
# The two bounds by which simulation.py ends a run.
#
# `longest_delay` says how long a run without `until`, the scenario's end time, goes on after its last activity.
# `decision_limit` stops a run that would never end.

BASE_DECISIONS = 20_000  # Even the smallest scenario may make so many.
DECISIONS_PER_POD = 50


def decision_limit(scenario: Scenario) -> int:
    """The most decisions that a whole run without `until` may make. With `until`, that is the most for one instant."""
    size = scenario.pod_count + sum(app.size for app in scenario.apps) + len(scenario.events)
    return BASE_DECISIONS + DECISIONS_PER_POD * size


def longest_delay(scheduler: Scheduler) -> int:
    """How long it takes until each of the scheduler's delays has run out once for the pods that wait now."""
    longest = 0
    for leaf in scheduler.root.subtree():
        if not leaf.waiting:
            continue
        # A pod must be old enough to reserve a node and to preempt, and then be due for another attempt.
        delay = RESERVE_AFTER + leaf.properties.preemption_delay + RETRY_AFTER
        if leaf.properties.backoff_misses:
            delay += 2 * leaf.properties.backoff_delay
        if scheduler.reservations:
            delay += RESERVATION_TIMEOUT
        longest = max(longest, delay)
    return longest


# WAS engine.idling
# Skipping the cycles that would decide nothing. They still count, so a run's numbers do not show the skipping.
#
# The simulation tells `Idling` of each cycle that changed nothing. Before it moves the clock, it asks how far to jump.
# A jump ends before a delay runs out, and before an ask is due to try preemption. Two shortcuts let it go further:
# futile attempts are made without a cycle, and rounds are skipped whole.
# For the second, one round is watched. If it changes only the times of the attempts, the like rounds after it do too.

_CYCLES_PER_ROUND = ROUND // CYCLE_INTERVAL
_FEWEST_ROUNDS = 4  # A shorter stretch does not repay the watching of a round.


class Idling:
    """What the last cycle said about the next ones, if it changed nothing."""

    def __init__(self) -> None:
        self.changes = -1  # The run's count of changes at that cycle.
        self._wake = 0  # When the next of the scheduler's delays runs out.
        self._next_attempt = 0  # When the next ask is due to try preemption.
        self._may_repeat = False  # Later cycles may reuse what that cycle found.
        self._has_tried_all = False  # If not, an ask ended that cycle, and the asks after it make no attempts.
        self._nodes_tried_early = 0  # By the passes before the normal pass, which a repeated cycle leaves out.
        self._round: Round | None = None  # The round that is being watched, if any.

    def note_idle_cycle(self, cycle: Cycle, changes: int) -> None:
        """Remember a cycle that changed nothing. If the run has changed before it, the watched round is given up."""
        if self._round is not None:
            if changes == self.changes:
                self._round.wake = min(self._round.wake, cycle.wake)
            else:
                self._round = None
        self.changes = changes
        self._may_repeat = cycle.observer is None  # An observed cycle does not bring the stalls up to date.
        self._has_tried_all = cycle.has_tried_all
        self._nodes_tried_early = cycle.nodes_tried_early
        self._wake = cycle.wake
        self._next_attempt = cycle.next_attempt

    def prepare_repeat(self, cycle: Cycle) -> None:
        """Before a cycle, if nothing has changed since the last one: let it reuse that one's results.

        It may not if a delay has run out since.
        """
        scheduler = cycle.scheduler
        if self._may_repeat and scheduler.now < self._wake and scheduler.shortcuts.repeat_idle_cycles:
            cycle.is_repeat = True
            cycle.nodes_tried = self._nodes_tried_early
            cycle.wake = self._wake

    def skip(self, scheduler: Scheduler, busy_at: int, most: int) -> int:
        """Move the clock over idle cycles, and return how many. It skips `most` at most.

        All of them are before `busy_at`, the first time at which the simulation has anything else to do.
        """
        now = scheduler.now
        busy_at = min(busy_at, self._wake)
        if self._round is not None and now >= self._round.began_at + ROUND:
            rounds = self._repeat_round(self._round, scheduler, busy_at, most)
            if rounds:
                return rounds * _CYCLES_PER_ROUND
        if self._round is None and self._is_worth_watching(scheduler, busy_at):
            self._round = Round.begin(scheduler)
            self._round.wake = self._wake

        last_idle = min(busy_at - 1, now + most * CYCLE_INTERVAL)  # The cycles up to this time are skipped.
        if self._round is not None:
            last_idle = min(last_idle, self._round.began_at + ROUND)
        if self._next_attempt <= last_idle:
            last_idle = self._pass_attempts(scheduler, last_idle)
        count = last_idle // CYCLE_INTERVAL - now // CYCLE_INTERVAL
        if count <= 0:
            return 0
        scheduler.now = last_idle - last_idle % CYCLE_INTERVAL
        return count

    def _pass_attempts(self, scheduler: Scheduler, last_idle: int) -> int:
        """An attempt is due by `last_idle`. Make those that need no cycle, and return how far the clock may go."""
        may_pass = self._may_repeat and self._has_tried_all and scheduler.shortcuts.makes_retries_alone
        if not may_pass or scheduler.rules.every_miss_spends_an_attempt:
            return self._next_attempt - 1
        last_idle = min(last_idle, max(scheduler.now, self._next_attempt) + ROUND)  # This keeps each step short.
        last_idle, self._next_attempt = pass_futile_retries(scheduler, self._next_attempt, last_idle, CYCLE_INTERVAL)
        return last_idle

    def _is_worth_watching(self, scheduler: Scheduler, busy_at: int) -> bool:
        """Whether to begin a round now: several would fit before `busy_at`, and an attempt is due in the first."""
        now = scheduler.now
        if busy_at - now < _FEWEST_ROUNDS * ROUND or self._next_attempt > now + ROUND:
            return False
        return scheduler.shortcuts.skip_idle_retries and now % CYCLE_INTERVAL == 0

    def _repeat_round(self, watched: Round, scheduler: Scheduler, busy_at: int, most: int) -> int:
        """The watched round has ended. Move the clock over the like rounds after it, and return how many."""
        self._round = None
        if scheduler.now != watched.began_at + ROUND:
            return 0
        last_idle = min(busy_at, watched.repeats_until(scheduler)) - 1
        rounds = min((last_idle - scheduler.now) // ROUND, most // _CYCLES_PER_ROUND)
        if rounds <= 0:
            return 0
        watched.repeat(scheduler, rounds)
        scheduler.now += rounds * ROUND
        self._next_attempt = scheduler.now  # It is not known. The next cycle is run, and finds it out.
        return rounds


# WAS engine.simulation
# A run of a scenario on the virtual clock. One `step` serves playing, stepping, seeking and the benchmarks.
#
# At each instant, the actions that are due run first, and then one scheduling cycle.
# If the cycle places a pod, the same is done again at once. If not, the clock moves on.

_STATE = Op.STATE  # Looking up a member of an enum is slow.


class Simulation:
    """The scheduler, the workload and the controllers of one run. It is plain data, so a checkpoint is a copy of it.

    With `counting=False`, walks do not count the nodes that they try. That serves to measure what the counting costs.
    """

    def __init__(self, scenario: Scenario, shortcuts: Shortcuts = ALL_SHORTCUTS, *, counting: bool = True) -> None:
        self.scenario = scenario = with_kubernetes_defaults(scenario)
        self.scheduler = Scheduler(
            shortcuts,
            scenario.rules,
            marks_pods=bool(scenario.pools),
            has_limits=scenario.has_limits,
            has_guarantees=scenario.has_guarantees,
        )
        self.workload = _workload_of(scenario, self.scheduler)
        self.controllers = _controllers_of(scenario)
        self.counting = counting

        self.cycle = 0  # Cycles so far, skipped ones too.
        self.skipped = 0  # Idle cycles that were counted, but not run.
        self.tick = 0  # Cycles and actions so far. It names a place in the run.
        self.decision_count = 0
        self.finished = False
        self.endless = False  # It was stopped at the limit of decisions.

        # The run is stopped once it has more than `_stop_after` decisions. With `until`, each instant raises that.
        self._decision_limit = self._stop_after = decision_limit(scenario)
        self._clock_moves_next = False  # The last cycle of this instant has run.
        self._turns: list[Controller] = []  # Those that still have a turn at this instant, the next one last.
        self._changes = 0  # How many actions, and cycles that changed anything, there have been.
        self._active_at = 0  # Of the last action or decision. A back-off does not count: it can recur for ever.
        self._controllers_wake = 0  # When a controller next has work. It is worked out again once it has come.
        self._quiet_end: int | None = None  # What `_last_moment` has worked out. None if that must be done again.
        self._idling = Idling()

        configure(self.scheduler, scenario.config)
        for group in scenario.nodes:
            add_nodes(self.scheduler, group, group.names(), cordoned=group.cordoned)
        update_root_maximum(self.scheduler)

    @property
    def now(self) -> int:
        return self.scheduler.now

    @property
    def pending(self) -> int:
        """Pods that have arrived and hold no node."""
        return len(self.workload.pods) - self.workload.running

    @property
    def action_due(self) -> bool:
        """The next step is an action, at the time that the clock shows."""
        return self._next_action_time() <= self.now and not self.finished

    @property
    def enforced(self) -> list[Enforcement]:
        """What quota preemption did, at the latest time that it took any pod."""
        return self.scheduler.enforced

    @property
    def crashes(self) -> list[Crash]:
        """Where the real scheduler would have crashed so far. The run goes on as if nothing had happened there."""
        return self.scheduler.crashes

    def run(self, log: CycleLog | None = None) -> Iterator[Decision]:
        """The rest of the run's decisions. The last one is `end`."""
        while not self.finished:
            yield from self.step(log)

    def step(self, log: CycleLog | None = None, most: int = NEVER, observer: Observer | None = None) -> list[Decision]:
        """Run one action or one cycle, or skip at `most` so many idle cycles. Returns the decisions made.

        An `observer` is told what a cycle visits, and a `log` gets the cycle's numbers.
        """
        if self.decision_count > self._stop_after:
            self.endless = True
            return self._finish()
        if self._clock_moves_next:
            action_time = self._next_action_time()
            is_idle = self._idling.changes == self._changes  # Nothing has changed since the last idle cycle.
            if is_idle and self._skip_idle_cycles(log, most, action_time):
                return []
            has_moved = self._move_clock(action_time)
            if not has_moved:
                return self._finish()
        self.tick += 1
        heap = self.workload.agenda.heap
        may_have_action = heap and heap[0][0] <= self.scheduler.now  # The first entry is due, but may be cancelled.
        if may_have_action or self._turns:
            has_acted = self._run_action()
            if has_acted:
                return self._collect()
        return self.run_cycle(log, observer, may_repeat=observer is None)

    def add_events(self, events: Iterable[Event]) -> None:
        """Go on as if the scenario had ended with these events. Each must be later than `now`.

        They cannot bring the run's first limit for a user or a group, because what each has used is not known.
        They can bring its first guarantee only if the run was started `WITH_ALL_ATTEMPTS`.
        """
        if self.scenario.shim:
            events = map(event_with_defaults, events)
        known = len(self.scenario.events)
        longer = evolve(self.scenario, events=(*self.scenario.events, *events))
        if longer.has_limits and not self.scheduler.has_limits:
            raise ValueError("an event that is added to a run cannot bring its first user or group limit")
        if self.scheduler.skips_attempts and longer.has_guarantees:
            raise ValueError("an event cannot bring a guarantee to a run that has skipped its attempts at preemption")
        self.scenario = self.workload.scenario = longer
        for position, event in enumerate(self.scenario.events[known:], known):
            self.workload.agenda.plan(event.at, Rank.EVENT, ScenarioEvent(position))

    def next_time(self) -> int:
        """When the next action or cycle is."""
        if not self._clock_moves_next:
            return self.now
        return min(self._next_action_time(), (self.now // CYCLE_INTERVAL + 1) * CYCLE_INTERVAL)

    def wind_clock(self) -> None:
        """Move the clock to the time of the next step, without taking that step."""
        if self._clock_moves_next:
            self._move_clock(self._next_action_time())

    def run_cycle(
        self, log: CycleLog | None, observer: Observer | None = None, *, may_repeat: bool = False
    ) -> list[Decision]:
        """Run one cycle now, whatever else is due. With `may_repeat`, it can reuse what the last idle cycle found."""
        self.cycle += 1
        scheduler = self.scheduler
        cycle = Cycle(scheduler, observer, self.counting)
        if may_repeat and self._idling.changes == self._changes:
            self._idling.prepare_repeat(cycle)
        if log is None:
            run_cycle(cycle)
        else:
            began = perf_counter_ns()  # This machine's time is only reported. Nothing is decided by it.
            run_cycle(cycle)
            took = perf_counter_ns() - began
        self._clock_moves_next = not cycle.placed
        outcome = None
        if scheduler.decisions or cycle.changed:
            decisions = self._collect()
            for decision in decisions:
                if decision.op is not _STATE:
                    decision.apps_tried = cycle.apps_tried
                    decision.nodes_tried = cycle.nodes_tried
                    outcome = decision.op
        else:
            decisions = []
            self._idling.note_idle_cycle(cycle, self._changes)
        if log is not None:
            running = self.workload.running
            pending = len(self.workload.pods) - running
            log.add(self.cycle, scheduler.now, outcome, cycle.apps_tried, cycle.nodes_tried, running, pending, took)
        return decisions

    def _next_action_time(self) -> int:
        entry = self.workload.agenda.peek(self.workload)
        if entry is None:
            return NEVER
        return entry[0]

    def _run_action(self) -> bool:
        """Run the first due action, or the first turn of a controller that does something. False if there is none."""
        workload, now, turns = self.workload, self.scheduler.now, self._turns
        while True:
            entry = workload.agenda.peek(workload)
            # An entry is (time, rank, action). A due action runs first, unless the next controller has a lower rank.
            if entry and entry[0] <= now and not (turns and turns[-1].rank < entry[1]):
                workload.agenda.pop().perform(workload)
                self._active_at = now
                return True
            if not turns:
                return False
            if self._give_turn(turns.pop()):
                return True

    def _give_turn(self, controller: Controller) -> bool:
        """Run the controller, unless it is off or can have no work. Returns whether it changed anything."""
        workload, now = self.workload, self.scheduler.now
        if not controller.is_on(workload):
            return False
        if self.scheduler.shortcuts.skip_idle_cycles and controller.next_wake(workload, self._changes, now - 1) > now:
            return False
        controller.changes_seen = self._changes
        self._quiet_end = None
        return controller.run(workload)

    def _collect(self) -> list[Decision]:
        """Something has changed. Take the scheduler's decisions, act on them, and sort them for the trace."""
        scheduler = self.scheduler
        self._changes += 1
        self._controllers_wake = 0
        self._quiet_end = None
        decisions = scheduler.decisions
        if not decisions:
            return []
        scheduler.decisions = []
        self.workload.react(decisions)
        if len(decisions) > 1:
            decisions.sort(key=Decision.order)
        self.decision_count += len(decisions)
        self._active_at = scheduler.now
        return decisions

    def _skip_idle_cycles(self, log: CycleLog | None, most: int, action_time: int) -> bool:
        """Jump over the idle cycles before the next thing that can happen, and count them. False if there are none."""
        scheduler = self.scheduler
        action_is_next = action_time <= (scheduler.now // CYCLE_INTERVAL + 1) * CYCLE_INTERVAL
        if action_is_next or not scheduler.shortcuts.skip_idle_cycles:
            return False
        if self._controllers_wake <= scheduler.now:
            wakes = [each.next_wake(self.workload, self._changes, scheduler.now) for each in self.controllers]
            self._controllers_wake = min(wakes)
        busy_at = min(action_time, self._last_moment(action_time) + 1, self._controllers_wake)
        count = self._idling.skip(scheduler, busy_at, most)
        if count == 0:
            return False
        self.cycle += count
        self.skipped += count
        self.tick += count
        if log is not None:
            log.add_skipped(self.cycle)
        return True

    def _move_clock(self, action_time: int) -> bool:
        """Move to the next action or the next cycle, whichever is first.

        Returns False, and leaves the clock as it is, if the run is over.
        """
        now = self.scheduler.now
        time = min(action_time, (now // CYCLE_INTERVAL + 1) * CYCLE_INTERVAL)
        if time > self._last_moment(action_time):
            return False
        if time > now:
            if time % SECOND == 0:
                self._turns = [each for each in reversed(self.controllers) if time % each.interval == 0]
            if self.scenario.until is not None:
                self._stop_after = self.decision_count + self._decision_limit
        self.scheduler.now = time
        self._clock_moves_next = False
        return True

    def _last_moment(self, action_time: int) -> int:
        """The latest time that the clock may reach. It is NEVER while a run without `until` has an action to come.

        Such a run ends when no action is left, and waiting longer could lead to no decision.
        """
        if self.scenario.until is not None:
            return self.scenario.until
        if action_time != NEVER:
            return NEVER
        if self._quiet_end is None:
            ends = [controller.busy_until(self.workload, self._active_at) for controller in self.controllers]
            self._quiet_end = max(self._active_at + longest_delay(self.scheduler), *ends)
        return self._quiet_end

    def _finish(self) -> list[Decision]:
        """End the run. Returns its last decision, which is `end`."""
        self.finished = True
        self.tick += 1
        self.decision_count += 1
        return [Decision(None, Op.END, running=self.workload.running, pending=self.pending)]


def _workload_of(scenario: Scenario, scheduler: Scheduler) -> Workload:
    if not scenario.shim:
        return Workload(scenario, scheduler)
    from yksched.cluster.shim import ShimWorkload  # A run without the shim should not pay for loading it.

    return ShimWorkload(scenario, scheduler)


def _controllers_of(scenario: Scenario) -> list[Controller]:
    """They are in the order of their ranks."""
    if not scenario.pools:
        return [QuotaCheck(), Cleanup()]
    from yksched.engine.controllers import (
        Marking,
        Scan,  # A run without a pool should not pay for loading it.
    )

    return [QuotaCheck(), Cleanup(), Marking(), Scan()]
