"""How a queue, an app or a node stands."""

from collections import Counter
from collections.abc import Iterable, Mapping
from itertools import groupby
from operator import attrgetter

from attrs import frozen

from yksched.engine.simulation import Simulation
from yksched.explain.blockers import Blockers
from yksched.explain.findings import Finding, Gang, Reason
from yksched.explain.gangs import gang_of
from yksched.scheduler.state.apps import App

_LIKENESS = attrgetter("template", "reserved")


@frozen
class Backlog:
    """The pending pods that one reason stops, and the first of them."""

    count: int
    pod: str
    finding: Finding


@frozen
class AppStanding:
    backlog: Mapping[Reason, Backlog]
    gang: Gang | None


def backlog_of(simulation: Simulation, apps: Iterable[App]) -> dict[Reason, Backlog]:
    """The commonest reason first."""
    blockers = Blockers(simulation.scheduler)
    counts: Counter[Reason] = Counter()
    first: dict[Reason, tuple[str, Finding]] = {}
    for app in apps:
        for _, alike in groupby(app.pending, _LIKENESS):
            ask, *others = alike
            finding = blockers.of(ask)
            counts[finding.reason] += 1 + len(others)
            first.setdefault(finding.reason, (ask.name, finding))
    return {reason: Backlog(count, *first[reason]) for reason, count in counts.most_common()}


def standing_of(simulation: Simulation, app_id: str) -> AppStanding:
    app, workload = simulation.scheduler.apps.get(app_id), simulation.workload
    return AppStanding(backlog_of(simulation, [app] if app else []), gang_of(workload, workload.jobs[app_id]))
