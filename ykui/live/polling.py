"""Reads a running YuniKorn for `ykui attach`. Each call of `Poller.poll` gives one `Snapshot`."""

import time
from collections import Counter
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import NamedTuple

from attrs import frozen

from yksched.constraints import Taint
from yksched.decisions import Decision
from yksched.errors import InputError
from yksched.explain.findings import Reason
from yksched.reading.items import Item
from yksched.results.series import path_and_ancestors
from yksched.rules.releases import Rules
from ykui.importers.dump import PASSING_TAINTS, ShimCache
from ykui.importers.finishing import Imported
from ykui.importers.importing import import_sources
from ykui.importers.sources import Source
from ykui.live.growing_trace import GrowingTrace
from ykui.live.reasons import Judge, Mirror, Release, Verdict, choose_release, held_pods
from ykui.observed import client as api
from ykui.observed.client import Client
from ykui.observed.decisions import NewsReader
from ykui.observed.events import Gap
from ykui.observed.metrics import Counters, Rates, rates_between, read_counters
from ykui.observed.pacing import DumpTaker
from ykui.observed.records import AppState, AskState, ClusterState

# WAS live.learning
# Learning what only Kubernetes knows: the labels and taints of nodes, and the selectors of pods.
#
# YuniKorn's lists leave these out. Only its state dump has them, in the shim's cache. A dump is heavy work for the
# scheduler, so one is taken only when there is something new to learn, and never often.

_LARGEST_SHARE_FOR_DUMPS = 0.05  # Taking dumps may fill at most 5% of the real time.


def empty_cache() -> ShimCache:
    """A cache that knows no pod and no node, for the time before the first dump."""
    return ShimCache(Item(None, Source("no dump", b""), (0,)))


class Learner:
    """Keeps what has been learned from dumps. `polling.py` calls `learn` in each poll.

    `cache` is the shim's cache in the latest dump. `trouble` says why the latest dump failed, if it did.

    No reply tells a pod's tolerations. But a pod that runs on a tainted node must tolerate that taint.
    The other pods of its app usually do so too. `tolerated` keeps those taints by app, even after the pod has ended.
    """

    def __init__(self, client: Client, clock: Callable[[], float] = time.monotonic) -> None:
        self._dumps = DumpTaker(client, _LARGEST_SHARE_FOR_DUMPS, clock)
        # The names of the nodes and the keys of the pending asks that existed when the latest dump was taken.
        self._asked_about: set[str] = set()
        self.cache = empty_cache()
        self.tolerated: dict[str, frozenset[Taint]] = {}

    @property
    def trouble(self) -> str:
        return self._dumps.trouble

    def learn(self, state: ClusterState) -> None:
        """Takes in one poll, and takes a dump if that is needed and allowed. Raises InputError for a faulty dump."""
        if self._dumps.is_allowed() and self._has_news(state):
            self._take_dump(state)
        self.tolerated = {app.id: self._taints_tolerated_by(app) for app in state.apps}

    def _has_news(self, state: ClusterState) -> bool:
        """Whether a new dump could tell something new, because a node or a pending pod has appeared since the last."""
        if any(node.name not in self._asked_about for node in state.nodes):
            return True
        for app in state.apps:
            for ask in app.pending:
                if ask.key not in self._asked_about and self.cache.pod(ask) is None:
                    return True
        return False

    def _take_dump(self, state: ClusterState) -> None:
        dump = self._dumps.take()
        if dump is None:
            return
        self.cache = ShimCache(dump.cache)
        # A dump that is not older than the poll has all that can be learned about these nodes and asks.
        if dump.at >= state.now:
            self._asked_about = {node.name for node in state.nodes}
            for app in state.apps:
                self._asked_about.update(ask.key for ask in app.pending)

    def _taints_tolerated_by(self, app: AppState) -> frozenset[Taint]:
        tolerated = set(self.tolerated.get(app.id, ()))
        for node in {ask.node for ask in app.running if ask.node}:
            _, taints = self.cache.node(node)
            # Kubernetes adds the "passing" taints to a node whose pods already run, so they prove no toleration.
            tolerated.update(taint for taint in taints if not taint.key.startswith(PASSING_TAINTS))
        return frozenset(tolerated)


# WAS live.snapshot
# What one poll found in a running YuniKorn.
#
# The debugger and `ykui attach --once` show it. One moment of a recording is given in the same form.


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


# WAS live.polling
# Reads a running YuniKorn for `ykui attach`. Each call of `Poller.poll` gives one `Snapshot`.
#
# A poll reads the queues, apps, nodes, events and metrics. If pods wait, it also loads that state into the simulator,
# which can then say why they wait. That copy is called the mirror.


class Poller:
    """Polls one cluster, and keeps what each poll needs from the polls before it.

    `rules` are those of the release that the user chose. With None, the cluster's version decides.
    If `dumps` is False, polls take no state dump, but `fork` still does.
    If there is a `trace`, each poll's decisions are saved in it. `clock` gives the real time in seconds.
    """

    def __init__(
        self,
        client: Client,
        *,
        rules: Rules | None = None,
        dumps: bool = True,
        trace: GrowingTrace | None = None,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self.client = client
        self._wanted_rules = rules
        self._dumps = dumps
        self._trace = trace
        self._clock = clock
        self._news = NewsReader(client)
        self._learner = Learner(client, clock)  # It learns labels, taints and selectors from dumps.
        self._release: Release | None = None  # None until the cluster's version has been read.
        self._counters: Counters | None = None  # The latest metrics, from which the next rates are computed.
        self._troubles: dict[str, str] = {}  # For each part of this poll that failed, a sentence for the user.

    def poll(self) -> Snapshot:
        """Read the cluster once. Raises InputError if its queues, apps or nodes cannot be read.

        If another part fails, the rest is still worth showing. The snapshot's `troubles` then say what is missing.
        """
        self._troubles = {}
        queues = api.read_queues(self.client)
        # The events are read before the apps, so that the apps have the name of each new pod in the events.
        self._read_events()
        apps = api.read_apps(self.client)
        now = self.client.server_time()
        state = ClusterState(now=now, config=None, queues=queues, apps=apps, nodes=api.read_nodes(self.client))
        release = self._current_release()
        counters, rates = self._measure()
        self._learn(state)
        judge = Judge(state, self._mirror(state, release.rules), self._learner.cache)  # It says why pods wait.
        held = self._held(state)
        news = self._news.take(state.apps)
        self._record(news, state)
        return Snapshot(
            state=state,
            release=release,
            counters=counters,
            rates=rates,
            news=tuple(news),
            held=held,
            judge=judge,
            troubles=self._troubles,
        )

    def fork(self) -> Imported:
        """The cluster as a scenario, made from a new state dump. Raises InputError."""
        return import_sources([api.read_dump(self.client)], "fork.yaml", rules=self._wanted_rules)

    def _read_events(self) -> None:
        try:
            self._news.fetch()
        except InputError as error:
            self._troubles["events"] = f"No decisions: {error}"
        if self._news.has_restarted:  # The scheduler may have been upgraded, so its version is read again.
            self._release = None

    def _current_release(self) -> Release:
        if self._release is None:
            try:
                self._release = choose_release(api.read_version(self.client), self._wanted_rules)
            except InputError:  # The next poll asks again.
                return choose_release("", self._wanted_rules)
        return self._release

    def _measure(self) -> tuple[Counters, Rates]:
        """Read the metrics, and compute the rates since the previous reading. What is not known stays empty."""
        try:
            counters = read_counters(self.client.get("/ws/v1/metrics").decode(), self._clock())
        except (InputError, ValueError) as error:
            self._troubles["metrics"] = f"No metrics: {error}"
            return Counters(self._clock()), Rates()
        earlier = self._counters
        self._counters = counters
        if earlier is None:
            return counters, Rates()
        return counters, rates_between(earlier, counters)

    def _learn(self, state: ClusterState) -> None:
        """Learn labels, taints and selectors, from a new dump if one is needed."""
        if not self._dumps:
            return
        try:
            self._learner.learn(state)
        except InputError as error:
            self._troubles["dump"] = f"No labels, taints or selectors: {error}"
        if self._learner.trouble:
            self._troubles["dump"] = f"No new labels, taints or selectors: {self._learner.trouble}"

    def _mirror(self, state: ClusterState, rules: Rules) -> Mirror | None:
        """The state in the simulator. None if no pod waits, or if the simulator cannot load the state."""
        if not any(app.pending for app in state.apps):
            return None
        try:
            config = api.read_config(self.client, rules)
            return Mirror(state, config, rules, self._learner.cache, self._learner.tolerated)
        except InputError as error:
            self._troubles["why"] = f"ykui cannot say why pods wait: {error}"
            return None

    def _held(self, state: ClusterState) -> dict[str, list[AskState]]:
        """By app, the real pods that the shim holds back until their gang has gathered."""
        try:
            return {app.id: held_pods(app, self._learner.cache) for app in state.apps}
        except InputError as error:
            self._troubles["held"] = f"The pods that gangs hold back are not shown: {error}"
            return {}

    def _record(self, news: list[Decision | Gap], state: ClusterState) -> None:
        if self._trace is None:
            return
        running = sum(len(app.running) for app in state.apps)
        pending = sum(len(app.pending) for app in state.apps)
        try:
            self._trace.add(news, running, pending)
        except InputError as error:
            self._troubles["record"] = f"Decisions are not being saved: {error}"
