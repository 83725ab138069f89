"""Why the pending pods of an app, a queue or the whole cluster wait, counted by reason."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import groupby
from operator import attrgetter

from attrs import frozen

from yksched.engine.simulation import Simulation
from yksched.explain.blockers import Blockers, find_node_without_details
from yksched.explain.findings import Finding, Reason
from yksched.scheduler.state.apps import App
from yksched.scheduler.state.asks import Ask
from yksched.scheduler.state.scheduler import Scheduler

# Asks that are equal in these are stopped by the same thing.
_LIKENESS = attrgetter("template", "reserved")


@frozen
class Backlog:
    """The pending pods that one reason stops. `count` is their number, and `finding` is about the first, `pod`."""

    count: int
    pod: str
    finding: Finding


def backlog_of(simulation: Simulation, apps: Iterable[App]) -> dict[Reason, Backlog]:
    """The pending pods of these apps, by reason. The most common reason comes first."""
    blockers = Blockers(simulation.scheduler)
    backlog = {}
    for reason, asks in _asks_by_reason(simulation.scheduler, apps).items():
        backlog[reason] = Backlog(len(asks), asks[0].name, blockers.of(asks[0]))
    return backlog


def pending_by_reason(scheduler: Scheduler) -> dict[Reason, int]:
    """How many pending pods each reason holds. The most common reason comes first."""
    by_reason = _asks_by_reason(scheduler, scheduler.apps.values())
    return {reason: len(asks) for reason, asks in by_reason.items()}


def _asks_by_reason(scheduler: Scheduler, apps: Iterable[App]) -> dict[Reason, list[Ask]]:
    """The pending asks of these apps, by reason. Of a row of like asks, only the first is checked."""
    blockers = Blockers(scheduler, check_nodes=find_node_without_details)
    by_reason: dict[Reason, list[Ask]] = defaultdict(list)
    for app in apps:
        for _, alike in groupby(app.pending, _LIKENESS):
            asks = list(alike)
            by_reason[blockers.of(asks[0]).reason] += asks
    return dict(sorted(by_reason.items(), key=lambda item: -len(item[1])))
