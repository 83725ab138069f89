"""Waits, usage and preemptions per queue and per app, gathered as a run goes."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from attrs import define, field, frozen

from yksched.cluster.waits import unfinished_waits, wait_until
from yksched.decisions import Decision, Op
from yksched.engine.cycle_log import CycleLog
from yksched.engine.simulation import Simulation
from yksched.resources import Resource, add_to, take_from, times


@frozen
class Spread:
    """Nearest-rank percentiles."""

    median: int
    p95: int
    longest: int

    @classmethod
    def of(cls, values: Sequence[int]) -> Spread | None:
        ordered = sorted(values)
        if not ordered:
            return None
        return cls(*(ordered[-(-len(ordered) * percent // 100) - 1] for percent in (50, 95, 100)))


@define
class Tally:
    """For one leaf queue or one app. Placeholders count towards usage and preemptions, and nothing else."""

    waits: list[int] = field(factory=list)
    started: int = 0
    preempted: int = 0
    waiting: int = 0
    running: int = 0
    last_end: int | None = None
    usage: Resource = field(factory=dict)
    peak: Resource = field(factory=dict)
    usage_ms: Resource = field(factory=dict)

    @property
    def finished_at(self) -> int | None:
        return None if self.waiting or self.running else self.last_end


@define
class AppTally(Tally):
    queue: str | None = None  # None if it was rejected.
    submitted: int = 0
    failed: bool = False
    first_start: int | None = None


@define
class Summary:
    """From a trace alone, requests, arrivals and placeholders are not known; `from_run` says which it is."""

    from_run: bool = True
    queues: dict[str, Tally] = field(factory=dict)
    apps: dict[str, AppTally] = field(factory=dict)
    end: int = 0
    decisions: int = 0
    cycles: int = 0
    running: int = 0
    pending: int = 0
    _requests: dict[str, tuple[str, Resource, bool]] = field(factory=dict)

    def record(self, simulation: Simulation, log: CycleLog | None = None) -> Iterator[Decision]:
        """Run to the end, passing each decision on."""
        pods = simulation.workload.pods
        while not simulation.finished:
            for decision in simulation.step(log):
                ask = pods.get(decision.subject) if decision.op is Op.ALLOCATE else None
                if ask:
                    self._requests[ask.name] = ask.app.id, ask.request, ask.template.placeholder
                self.note(decision, wait_until(simulation.workload, ask, simulation.now) if ask else None)
                yield decision
        if simulation.scenario.until is not None and not simulation.endless:
            self.end = simulation.scenario.until
        self.cycles = simulation.cycle
        self._close(simulation)

    def note(self, decision: Decision, wait: int | None = None) -> None:
        self.decisions += 1
        self.end = now = self.end if decision.t is None else decision.t
        if decision.op in (Op.ACCEPT, Op.REJECT):
            self.apps.setdefault(decision.subject, AppTally(submitted=now)).queue = decision.queue
            if decision.queue:
                self.queues.setdefault(decision.queue, Tally())
        elif decision.op is Op.END:
            self.running, self.pending = decision.running or 0, decision.pending or 0
        elif decision.state == "Failing" and decision.subject in self.apps:
            self.apps[decision.subject].failed = True
        elif decision.op in (Op.ALLOCATE, Op.PREEMPT, Op.RELEASE):
            self._note_pod(decision, now, wait)

    def _note_pod(self, decision: Decision, now: int, wait: int | None) -> None:
        pod = decision.subject
        app_id, _, short = pod.rpartition("/")
        app_id, request, placeholder = self._requests.get(pod) or (app_id, {}, short.startswith("tg-"))
        app = self.apps.get(app_id)
        if app is None or app.queue is None:
            return
        queue = self.queues[app.queue]
        if decision.op is Op.PREEMPT:
            app.preempted += 1
            queue.preempted += 1
        elif decision.op is Op.ALLOCATE:
            _charge(queue, request, now)
            if not placeholder:
                app.first_start = now if app.first_start is None else app.first_start
                for tally in (app, queue):
                    tally.started += 1
                    tally.running += 1
                    tally.waits += [] if wait is None else [wait]
        else:
            _refund(queue, request, now)
            self._requests.pop(pod, None)
            for tally in () if placeholder else (app, queue):
                tally.running -= 1
                tally.last_end = now

    def _close(self, simulation: Simulation) -> None:
        """A pod that never started has waited until the end."""
        for queue in self.queues.values():
            add_to(queue.usage_ms, times(queue.usage, self.end))
        for app_id, waits in unfinished_waits(simulation.workload, self.end):
            app = self.apps[app_id]
            for tally in (app, self.queues[app.queue]) if app.queue else ():
                tally.waiting += len(waits)
                tally.waits += waits

    def mean_usage(self, queue: Tally) -> Resource:
        return {name: amount // self.end for name, amount in queue.usage_ms.items()} if self.end else queue.usage


def _charge(queue: Tally, request: Resource, now: int) -> None:
    for name, amount in request.items():
        used = queue.usage[name] = queue.usage.get(name, 0) + amount
        queue.usage_ms[name] = queue.usage_ms.get(name, 0) - amount * now
        if used > queue.peak.get(name, 0):
            queue.peak[name] = used


def _refund(queue: Tally, request: Resource, now: int) -> None:
    take_from(queue.usage, request)
    add_to(queue.usage_ms, times(request, now))
