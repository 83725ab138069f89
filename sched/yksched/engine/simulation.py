"""A run of a scenario on the virtual clock. One `step` serves playing, stepping, seeking and the benchmarks.

At each instant, the actions that are due run first, and then one scheduling cycle.
If the cycle places a pod, the same is done again at once. If not, the clock moves on.
"""

from collections.abc import Iterable, Iterator
from time import perf_counter_ns
from typing import Final

from attrs import evolve

from yksched.cluster.actions import ScenarioEvent
from yksched.cluster.agenda import Rank
from yksched.cluster.defaults import event_with_defaults, with_kubernetes_defaults
from yksched.cluster.shim import ShimWorkload
from yksched.cluster.workload import Workload
from yksched.compiling import give_way
from yksched.decisions import Decision, Op
from yksched.engine.backoffs import CyclesByTried, Period
from yksched.engine.controllers import CYCLE_INTERVAL, Controller, controllers_of
from yksched.engine.cycle_log import CycleLog
from yksched.engine.idling import Idling
from yksched.policy import PolicyError
from yksched.scenario.events import Event
from yksched.scenario.model import Scenario
from yksched.scheduler.caches.invalidation import Caches
from yksched.scheduler.caches.switches import ALL_SHORTCUTS, PLAIN, Shortcuts
from yksched.scheduler.configuration import configure
from yksched.scheduler.cycle import Cycle, Observer
from yksched.scheduler.ordering import NO_POLICY, OwnOrder
from yksched.scheduler.passes import RESERVATION_TIMEOUT, RESERVE_AFTER
from yksched.scheduler.preemption.attempts import RETRY_AFTER
from yksched.scheduler.run_cycle import run_cycle
from yksched.scheduler.state.asks import NEVER
from yksched.scheduler.state.scheduler import Crash, Enforcement, Scheduler
from yksched.scheduler.updates import update_root_maximum
from yksched.sharing import Copyable
from yksched.units import MINUTE, SECOND, duration_text

_BASE_DECISIONS: Final = 20_000
_DECISIONS_PER_POD: Final = 50
_SHORTEST_BACKOFF_STRETCH: Final = 5 * MINUTE  # Looking for a period does not pay in a shorter one.
_STATE: Final = Op.STATE  # Looking up a member of an enum is slow.


class Simulation(Copyable):
    """The scheduler, the workload and the controllers of one run. It is plain data, so a checkpoint is a copy of it.

    A scenario that `is_plain` takes none of the `shortcuts`.
    With `counting=False`, walks do not count the nodes that they try. That shows what the counting costs.
    """

    def __init__(self, scenario: Scenario, shortcuts: Shortcuts = ALL_SHORTCUTS, *, counting: bool = True) -> None:
        self.scenario = scenario = with_kubernetes_defaults(scenario)
        if scenario.is_plain:
            shortcuts = PLAIN
        own_order = OwnOrder(scenario.policy, scenario.resource_types) if scenario.policy else NO_POLICY
        caches = Caches(shortcuts, has_limits=scenario.has_limits, has_guarantees=scenario.has_guarantees)
        self.scheduler = Scheduler(caches, scenario.rules, marks_pods=bool(scenario.pools), own_order=own_order)
        self.workload = _workload_for(scenario, self.scheduler)
        self._controllers = controllers_of(self.workload)
        self.counting = counting

        self.cycle = 0  # Cycles so far, skipped ones too.
        self.skipped = 0  # Idle cycles that were counted, but not run.
        self.last_tried = 0, 0  # The apps and the nodes that the latest cycle tried. Skipped cycles repeat it.
        self.tick = 0  # Cycles and actions so far. It names a place in the run.
        self.decision_count = 0
        self.active_at = 0  # Of the last action or decision. A back-off does not count: it can recur for ever.
        self.backed_off_at = -1  # The latest tick that changed nothing but back-offs.
        self.finished = False
        self.endless = False  # It was stopped at the limit of decisions.

        # The run is stopped once it has more than `_stop_after` decisions. With `until`, each instant raises that.
        self._decision_limit = self._stop_after = decision_limit(scenario)
        self._clock_moves_next = False  # The last cycle of this instant has run.
        self._turns: list[Controller] = []  # Those that still have a turn at this instant, the next one last.
        self._changes = 0  # How many actions, and cycles that changed anything, there have been.
        self._controllers_wake = 0  # When a controller next has work. It is worked out again once it has come.
        self._quiet_end: int | None = None  # The cached result of `_last_moment`, for when no action is left.
        self._idling = Idling()

        configure(self.scheduler, scenario.config)
        for group in scenario.nodes:
            self.workload.add_nodes(group, group.names(), cordoned=group.cordoned)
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
        """The rest of the run's decisions. The last one is `end`.

        Raises RuntimeError if the run is over. A benchmark that used one simulation twice would measure nothing.
        """
        if self.finished:
            raise RuntimeError("this Simulation has finished; make a new one to run the scenario again")
        return self._decisions(log)

    def _decisions(self, log: CycleLog | None) -> Iterator[Decision]:
        while not self.finished:
            yield from self.step(log)
            if self.backed_off_at == self.tick and log is None:
                self.skip_backoffs()

    def step(self, log: CycleLog | None = None, most: int = NEVER, observer: Observer | None = None) -> list[Decision]:
        """Run one action or one cycle, or skip at `most` so many idle cycles. Returns the decisions made.

        An `observer` is told what a cycle visits, and a `log` gets the cycle's numbers.
        """
        give_way()
        if self.decision_count > self._stop_after:
            self.endless = True
            return self._finish()
        if self._clock_moves_next:
            action_time = self.workload.agenda.next_time(self.workload)
            if self._idling.changes == self._changes and self._skip_idle_cycles(log, most, action_time):
                return []
            if not self._move_clock(action_time):
                return self._finish()
        self.tick += 1
        may_have_action = self.workload.agenda.earliest <= self.scheduler.now
        cycles_before = self.cycle
        try:
            if (may_have_action or self._turns) and self._run_action():
                return self._collect()
            return self.run_cycle(log, observer)
        except PolicyError as error:
            when = "in" if self.cycle > cycles_before else "before"
            raise error.at(f"{when} cycle {cycles_before + 1:,}, at {duration_text(self.now)}") from error.__cause__

    def skip_backoffs(self) -> CyclesByTried:
        """Just after a step that only set back-offs: skip the periods that would repeat the last, if there is one.

        It returns the skipped cycles. They differ from each other, so it is not for a run that is logged or watched.
        """
        scheduler, period, action_time = self.scheduler, self._idling.period, self._next_action_time()
        is_short = action_time - scheduler.now < _SHORTEST_BACKOFF_STRETCH
        if is_short or scheduler.now % CYCLE_INTERVAL or not scheduler.shortcuts.skip_backoffs:
            return {}
        cycles: CyclesByTried = {}
        patience = 1
        if period is not None:
            period.backoffs += 1
            if period.is_complete(scheduler):
                cycles = period.repeat(scheduler, self._busy_at(action_time))
                self._count_skipped(sum(cycles.values()))
            elif period.backoffs < period.patience:
                return {}
            else:
                patience = 2 * period.patience
        self._idling.period = Period(scheduler, self.cycle, self.last_tried, patience)
        return cycles

    def run_on(self) -> None:
        """Reopen a finished run, so that it goes on until nothing more can happen. No further app is created."""
        self.workload.last_creation = self.now if self.scenario.until is None else self.scenario.until
        self.scenario = self.workload.scenario = evolve(self.scenario, until=None)
        self.finished = False
        self._stop_after = self.decision_count + self._decision_limit
        self._quiet_end = None

    def close(self) -> None:
        """End the run and empty its apps and queues, so that its memory is freed at once.

        They point at each other, so otherwise only the garbage collector could free them, and it stops every thread.
        """
        self.finished = True
        self.scheduler.close()

    def add_events(self, events: Iterable[Event]) -> None:
        """Go on as if the scenario had ended with these events. Each must be later than `now`.

        They cannot bring the run's first limit for a user or a group, because what each has used is not known.
        They can bring its first guarantee only if the run was started `WITH_ALL_ATTEMPTS`.
        """
        if self.scenario.shim:
            events = map(event_with_defaults, events)
        known = len(self.scenario.events)
        longer = evolve(self.scenario, events=(*self.scenario.events, *events))
        if longer.has_limits and not self.scheduler.caches.has_limits:
            raise ValueError("an event that is added to a run cannot bring its first user or group limit")
        if self.scheduler.caches.skips_attempts and longer.has_guarantees:
            raise ValueError("an event cannot bring a guarantee to a run that has skipped its attempts at preemption")
        self.scenario = self.workload.scenario = longer
        for position, event in enumerate(self.scenario.events[known:], known):
            self.workload.agenda.plan(event.at, Rank.EVENT, ScenarioEvent(position))

    def expect_no_more_events(self) -> None:
        """No guarantee can be added after this, so a run that has none need not go on trying preemption."""
        self.scheduler.caches.skips_attempts = not (self.scenario.has_guarantees or self.scenario.is_plain)

    def next_time(self) -> int:
        """When the next action or cycle is."""
        if not self._clock_moves_next:
            return self.now
        return min(self._next_action_time(), (self.now // CYCLE_INTERVAL + 1) * CYCLE_INTERVAL)

    def wind_clock(self) -> None:
        """Move the clock to the time of the next step, without taking that step."""
        if self._clock_moves_next:
            self._move_clock(self._next_action_time())

    def run_cycle(self, log: CycleLog | None, observer: Observer | None = None) -> list[Decision]:
        """Run one cycle now, whatever else is due."""
        self.cycle += 1
        scheduler = self.scheduler
        cycle = Cycle(scheduler, observer, self.counting)
        if log is None:
            run_cycle(cycle)
        else:
            began = perf_counter_ns()  # This machine's time is only reported. Nothing is decided by it.
            run_cycle(cycle)
            took = perf_counter_ns() - began
        self._clock_moves_next = not cycle.placed
        self.last_tried = cycle.apps_tried, cycle.nodes_tried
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
            if self._idling.period is not None:
                self._idling.period.note_cycle(self.cycle, self.last_tried)
            if cycle.has_backed_off:
                self.backed_off_at = self.tick
        if log is not None:
            running = self.workload.running
            pending = len(self.workload.pods) - running
            log.add(self.cycle, scheduler.now, outcome, cycle.apps_tried, cycle.nodes_tried, running, pending, took)
        return decisions

    def _next_action_time(self) -> int:
        return self.workload.agenda.next_time(self.workload)

    def _run_action(self) -> bool:
        """Run the first due action, or the first turn of a controller that does something. False if there is none."""
        workload, now, turns = self.workload, self.scheduler.now, self._turns
        agenda = workload.agenda
        while True:
            # A due action runs first, unless the next controller has a lower rank.
            if agenda.next_time(workload) <= now and not (turns and turns[-1].rank < agenda.first()[0]):
                agenda.pop().perform(workload)
                self.active_at = now
                return True
            if not turns:
                return False
            if self._give_turn(turns.pop()):
                return True

    def _give_turn(self, controller: Controller) -> bool:
        """Returns whether it changed anything."""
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
        self._idling.period = None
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
        self.active_at = scheduler.now
        return decisions

    def _skip_idle_cycles(self, log: CycleLog | None, most: int, action_time: int) -> bool:
        """Jump over the idle cycles before the next thing that can happen, and count them. False if there are none."""
        scheduler = self.scheduler
        action_is_next = action_time <= (scheduler.now // CYCLE_INTERVAL + 1) * CYCLE_INTERVAL
        if action_is_next or not scheduler.shortcuts.skip_idle_cycles:
            return False
        count = self._idling.skip(scheduler, self._busy_at(action_time), most)
        if count == 0:
            return False
        self._count_skipped(count)
        if log is not None:
            log.add_skipped(self.cycle)
        return True

    def _busy_at(self, action_time: int) -> int:
        """The first time at which there is anything to do besides cycles."""
        now = self.scheduler.now
        if self._controllers_wake <= now:
            self._controllers_wake = NEVER
            for controller in self._controllers:
                wake = controller.next_wake(self.workload, self._changes, now)
                if wake < self._controllers_wake:
                    self._controllers_wake = wake
        return min(action_time, self._last_moment(action_time) + 1, self._controllers_wake)

    def _count_skipped(self, cycles: int) -> None:
        self.cycle += cycles
        self.skipped += cycles
        self.tick += cycles

    def _move_clock(self, action_time: int) -> bool:
        """Move to the next action or the next cycle, whichever is first. Returns False instead if the run is over."""
        now = self.scheduler.now
        next_cycle = (now // CYCLE_INTERVAL + 1) * CYCLE_INTERVAL
        time = action_time if action_time < next_cycle else next_cycle  # `min` is slow, and this runs at every instant.
        if time > self._last_moment(action_time):
            return False
        if time > now:
            if self.workload.guarantees.changed:
                self.workload.guarantees.catch_up()
            if time % SECOND == 0:
                self._turns = [each for each in reversed(self._controllers) if time % each.interval == 0]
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
            ends = [controller.busy_until(self.workload, self.active_at) for controller in self._controllers]
            self._quiet_end = max(self.active_at + _longest_delay(self.scheduler), *ends)
        return self._quiet_end

    def _finish(self) -> list[Decision]:
        self.finished = True
        self.tick += 1
        self.decision_count += 1
        return [Decision(None, Op.END, running=self.workload.running, pending=self.pending)]


def _workload_for(scenario: Scenario, scheduler: Scheduler) -> Workload:
    if not scenario.shim:
        return Workload(scenario, scheduler)
    if not scenario.resource_quotas:
        return ShimWorkload(scenario, scheduler)
    from yksched.cluster.quotas import QuotaWorkload  # Few runs need it, and each would start slower.

    return QuotaWorkload(scenario, scheduler)


def decision_limit(scenario: Scenario) -> int:
    """The most decisions that a whole run without `until` may make. With `until`, that is the most for one instant."""
    size = scenario.pod_count + sum(app.size for app in scenario.apps) + len(scenario.events)
    return _BASE_DECISIONS + _DECISIONS_PER_POD * size


def _longest_delay(scheduler: Scheduler) -> int:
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
