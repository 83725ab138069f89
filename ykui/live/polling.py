"""Reads a running YuniKorn for `ykui attach`. Each call of `Poller.poll` gives one `Snapshot`.

A poll reads the queues, apps, nodes, events and metrics. If pods wait, it also loads that state into the simulator,
which can then say why they wait. That copy is called the mirror.
"""

import time
from collections.abc import Callable

from yksched.decisions import Decision
from yksched.errors import InputError
from yksched.rules import Rules
from ykui.importers.dump.records import AskState, ClusterState
from ykui.importers.importing import Imported, import_sources
from ykui.live import api
from ykui.live.client import Client
from ykui.live.events import Gap, NewsReader
from ykui.live.growing_trace import GrowingTrace
from ykui.live.held import held_pods
from ykui.live.learning import Learner
from ykui.live.metrics import Counters, Rates, rates_between, read_counters
from ykui.live.mirror import Mirror
from ykui.live.release import Release, choose_release
from ykui.live.snapshot import Snapshot
from ykui.live.verdicts import Judge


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
