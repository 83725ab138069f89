"""What one poll found in a running YuniKorn.

The debugger and `ykui attach --once` show it. One moment of a recording is given in the same form.
"""

from collections import Counter
from collections.abc import Mapping
from functools import cached_property
from typing import NamedTuple

from attrs import frozen

from yksched.decisions import Decision
from yksched.explain import Reason
from yksched.results import path_and_ancestors
from ykui.importers.dump.records import AppState, AskState, ClusterState
from ykui.live.events import Gap
from ykui.live.metrics import Counters, Rates
from ykui.live.mirror import Mirror
from ykui.live.release import Release
from ykui.live.verdicts import Judge, Verdict


class Waiting(NamedTuple):
    """A pod that waits, with its app."""

    app: AppState
    ask: AskState


@frozen(slots=False, kw_only=True)
class Snapshot:
    state: ClusterState  # The queues, apps and nodes.
    release: Release  # The rules with which the waits are explained.
    counters: Counters  # YuniKorn's metrics.
    rates: Rates  # How fast those metrics have grown since the snapshot before.
    news: tuple[Decision | Gap, ...]  # What has happened since the snapshot before.
    held: Mapping[str, list[AskState]]  # By app, the real pods that the shim holds back until the gang has gathered.
    judge: Judge  # It says why each pod waits.
    troubles: Mapping[str, str]  # For each part that could not be read, a sentence that says why.

    @property
    def mirror(self) -> Mirror | None:
        """The simulator's copy of this state. None if no pod waits, or if the simulator could not load the state."""
        return self.judge.mirror

    @cached_property
    def pending(self) -> list[Waiting]:
        """The pods that wait, including those in `held`. They are grouped by app, with each app's oldest pod first."""
        waiting = []
        for app in self.state.apps:
            asks = sorted([*app.pending, *self.held.get(app.id, [])], key=lambda ask: (ask.created, ask.name))
            waiting += [Waiting(app, ask) for ask in asks]
        return waiting

    def verdict(self, app: AppState, ask: AskState) -> Verdict:
        """Why this pod waits."""
        if any(held is ask for held in self.held.get(app.id, [])):
            return self.judge.verdict_on_held(app)
        return self.judge.verdict(app, ask)

    @cached_property
    def pending_by_reason(self) -> Counter[tuple[str, Reason | None]]:
        """How many pods wait, by the path of a queue and by the reason. A parent's count includes those below it."""
        counts: Counter[tuple[str, Reason | None]] = Counter()
        for app, ask in self.pending:
            reason = self.verdict(app, ask).reason
            counts.update((path, reason) for path in path_and_ancestors(app.queue))
        return counts

    def waited(self, ask: AskState) -> int:
        """How long the pod has waited, in milliseconds by the scheduler's clock."""
        return max(0, self.state.now - ask.created)

    def apps_by_queue(self) -> Counter[str]:
        return _with_parents(Counter(app.queue for app in self.state.apps))

    def pending_by_queue(self) -> Counter[str]:
        return _with_parents(Counter(waiting.app.queue for waiting in self.pending))

    @property
    def notes(self) -> list[str]:
        """What the user should know about this poll."""
        notes = [self.release.note, *self.troubles.values()]
        if self.counters.only_cycles_with_a_result:
            notes.append("This YuniKorn counts and times only the cycles that have a result.")
        return notes


def _with_parents(in_leaves: Counter[str]) -> Counter[str]:
    """Adds each leaf's count to every queue above it."""
    counts: Counter[str] = Counter()
    for path, count in in_leaves.items():
        while path:
            counts[path] += count
            path = path.rpartition(".")[0]
    return counts
