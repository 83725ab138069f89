"""One look at a running YuniKorn, and the next."""

import time
from collections.abc import Callable, Iterator
from email.utils import parsedate_to_datetime
from functools import cached_property

from attrs import frozen

from yksched.config.loading import build_config, runnable
from yksched.config.wrappers import find_config
from yksched.decisions import Decision
from yksched.errors import InputError
from yksched.reading.document import parse_documents
from ykui.importers.dump.reading import PARTITION
from ykui.importers.dump.records import AppState, AskState, ClusterState, NodeState, queue_states
from ykui.importers.importing import Imported, import_sources
from ykui.importers.items import Item, Source
from ykui.live.client import DUMP, LIST, Client, LiveError
from ykui.live.events import Follower, Gap, Translator
from ykui.live.metrics import Counters, Rates, rates_between, read_counters
from ykui.live.mirror import Mirror
from ykui.live.recording import Recording

_PARTITION = f"/ws/v1/partition/{PARTITION}"


@frozen(slots=False)
class Snapshot:
    """`troubles` say, by part, what could not be had. `news` are the decisions since the last snapshot."""

    state: ClusterState
    counters: Counters
    rates: Rates
    news: tuple[Decision | Gap, ...]
    mirror: Mirror | None
    troubles: dict[str, str]

    @cached_property
    def pending(self) -> list[tuple[AppState, AskState]]:
        return [
            (app, ask)
            for app in self.state.apps
            for ask in sorted(app.pending, key=lambda ask: (ask.created, ask.name))
        ]


class Poller:
    def __init__(
        self, client: Client, recording: Recording | None = None, clock: Callable[[], float] = time.monotonic
    ) -> None:
        self.client = client
        self._recording = recording
        self._clock = clock
        self._follower, self._translator = Follower(client), Translator()
        self._counters: Counters | None = None

    def greet(self) -> None:
        """Raises InputError unless a YuniKorn answers."""
        partitions = self.client.json("/ws/v1/partitions")
        names = [each["name"].text() for each in partitions] if isinstance(partitions.data, list | None) else None
        if names is None or not all(names):
            raise LiveError(self.client.url, "the reply to /ws/v1/partitions is not YuniKorn's")
        if PARTITION not in names:
            raise LiveError(self.client.url, f"this YuniKorn has no partition called {PARTITION}")

    def poll(self) -> Snapshot:
        """Raises InputError. Without metrics, events or a readable config, the rest is still worth showing."""
        client, troubles = self.client, dict[str, str]()
        root = client.json(f"{_PARTITION}/queues")
        now = self._server_time()
        apps = map(AppState.of, client.json(f"{_PARTITION}/applications/active", LIST))
        nodes = map(NodeState.of, client.json(f"{_PARTITION}/nodes", LIST))
        state = ClusterState(
            now,
            None,
            {queue.path: queue for queue in queue_states(root)},
            tuple(sorted(apps, key=lambda app: (app.submitted, app.id))),
            tuple(sorted(nodes, key=lambda node: node.name)),
        )
        counters, rates = self._measure(troubles)
        mirror = self._mirror(state, root, troubles)
        news = tuple(self._news(state, troubles))
        if self._recording:
            self._recording.add(
                news, sum(len(app.running) for app in state.apps), sum(len(app.pending) for app in state.apps)
            )
        return Snapshot(state, counters, rates, news, mirror, troubles)

    def fork(self) -> Imported:
        try:
            data = self.client.get(path := "/debug/fullstatedump", DUMP)
        except LiveError as error:
            if error.status != 404:
                raise
            data = self.client.get(path := "/ws/v1/fullstatedump", DUMP)  # Where 1.6 has it.
        return import_sources([Source(self.client.url + path, data, by_hand=False)], "fork.yaml")

    def _server_time(self) -> int:
        """Its clock, and not ours, says how long a pod has waited."""
        try:
            return int(parsedate_to_datetime(self.client.date or "").timestamp() * 1000)
        except (ValueError, OverflowError):
            return int(time.time() * 1000)

    def _measure(self, troubles: dict[str, str]) -> tuple[Counters, Rates]:
        try:
            counters = read_counters(self.client.get("/ws/v1/metrics").decode(), self._clock())
        except (InputError, ValueError) as error:
            troubles["metrics"] = f"No metrics: {error}"
            return Counters(self._clock()), Rates()
        earlier, self._counters = self._counters, counters
        return counters, rates_between(earlier, counters) if earlier else Rates()

    def _mirror(self, state: ClusterState, origin: Item, troubles: dict[str, str]) -> Mirror | None:
        if not any(app.pending for app in state.apps):
            return None
        try:
            name = f"{self.client.url}/ws/v1/config"
            config = runnable(
                build_config(find_config(parse_documents(self.client.get("/ws/v1/config"), name), name, name))
            )
            return Mirror(state, config, origin)
        except InputError as error:
            troubles["why"] = f"ykui cannot say why pods wait: {error}"
            return None

    def _news(self, state: ClusterState, troubles: dict[str, str]) -> Iterator[Decision | Gap]:
        self._translator.learn(state.apps)
        try:
            for batch in self._follower.fetch():
                yield from [batch] if isinstance(batch, Gap) else self._translator.decisions(batch)
        except InputError as error:
            troubles["events"] = f"No decisions: {error}"
