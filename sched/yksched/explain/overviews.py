"""Why the pending pods of an app, a queue or the whole cluster wait, counted by reason."""

from collections import Counter
from collections.abc import Iterable
from itertools import groupby
from operator import attrgetter

from attrs import frozen

from yksched.engine.simulation import Simulation
from yksched.explain.blockers import Blockers
from yksched.explain.findings import Finding, Reason
from yksched.scheduler.state.apps import App

# Asks that are equal in these are stopped by the same thing.
_LIKENESS = attrgetter("template", "reserved")


@frozen
class Backlog:
    """How many pending pods one reason stops. `pod` is the first of them, and `finding` is about it."""

    count: int
    pod: str
    finding: Finding


def backlog_of(simulation: Simulation, apps: Iterable[App]) -> dict[Reason, Backlog]:
    """The pending pods of these apps, by reason. The most common reason comes first."""
    blockers = Blockers(simulation.scheduler)
    counts: Counter[Reason] = Counter()
    examples = {}
    for app in apps:
        for _, alike in groupby(app.pending, _LIKENESS):
            asks = list(alike)
            reason = blockers.of(asks[0]).reason
            counts[reason] += len(asks)
            if reason not in examples:
                examples[reason] = asks[0]
    backlog = {}
    for reason, count in counts.most_common():
        example = examples[reason]
        backlog[reason] = Backlog(count, example.name, blockers.of(example))
    return backlog
