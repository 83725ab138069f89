"""A running cluster, as `ykui attach` sees it: each poll gives a diagnosis, metrics and the new decisions."""

import time
from collections import deque
from collections.abc import Callable, Sequence
from functools import lru_cache

from attrs import evolve, frozen

from yksched.config.loading import parse_config
from yksched.config.model import Config
from yksched.constraints import Taint
from yksched.decisions import Decision
from yksched.errors import InputError
from yksched.rules.releases import Rules
from ykui.importers.dump import fork_dump
from ykui.importers.finishing import Imported
from ykui.live.diagnosis import Diagnosis, choose_release, clock_troubles, mirror_of
from ykui.live.growing_trace import GrowingTrace
from ykui.observed import api
from ykui.observed.client import Client
from ykui.observed.events import Change, Detail, Event, Gap, Kind, decisions_in
from ykui.observed.lives import PodLife
from ykui.observed.manifests import Manifests
from ykui.observed.metrics import Counters, Rates, rates_between, read_counters
from ykui.observed.poller import DumpTaker, Poll, Poller
from ykui.observed.snapshot import AppState, Snapshot
from ykui.observed.tracking import PodTracker

_SHARE_FOR_DUMPS = 0.05
_POLLS_TO_REMEMBER = 10  # An event about a pod can come some time after the pod has ended.
_ABOUT_TRIED = (
    "YuniKorn tells what it tried only just after a cycle with a result: "
    "the apps in the winning app's queue, and the nodes for that app."
)


@frozen(slots=False, kw_only=True)
class LiveDiagnosis(Diagnosis):
    counters: Counters
    rates: Rates
    has_exported_tried: bool  # In this poll or an earlier one.
    decisions: Sequence[Decision | Gap]  # Since the poll before.

    @property
    def notes(self) -> list[str]:
        notes = super().notes
        if self.counters.only_cycles_with_a_result:
            notes.append("This YuniKorn counts and times only the cycles that have a result.")
        if self.has_exported_tried:
            notes.append(_ABOUT_TRIED)
        return notes


class Diagnoser:
    """Diagnoses one poll after another, and learns from them what each app tolerates."""

    def __init__(self, url: str, rules: Rules | None = None) -> None:
        self._url = url
        self._wanted_rules = rules
        self._parse_config = lru_cache(1)(parse_config)
        self._tolerated: dict[str, set[Taint]] = {}

    def diagnose(self, poll: Poll, snapshot: Snapshot) -> Diagnosis:
        """`snapshot` is the poll's, with manifests."""
        self._tolerated = {app.id: self._taints_tolerated_by(app, snapshot.manifests) for app in snapshot.apps}
        release = choose_release(snapshot.version, self._wanted_rules)
        rules = release.rules
        troubles = clock_troubles(snapshot, is_date_believed=poll.is_date_believed)
        mirror = mirror_of(snapshot, lambda: self._config(poll, rules), rules, self._tolerated, troubles)
        return Diagnosis(snapshot=snapshot, release=release, mirror=mirror, troubles=troubles)

    def _taints_tolerated_by(self, app: AppState, manifests: Manifests) -> set[Taint]:
        nodes = {ask.node for ask in app.running if ask.node}
        run_under = {taint for node in nodes for taint in manifests.node(node).lasting_taints}
        return self._tolerated.get(app.id, set()) | run_under

    def _config(self, poll: Poll, rules: Rules) -> Config:
        if "config" in poll.errors:
            raise poll.errors["config"]
        return self._parse_config(poll.config, self._url + api.CONFIG_PATH, rules)


class LiveCluster:
    """`rules` overrule the cluster's version. Without `dumps`, only a fork takes one. `clock` gives seconds."""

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
        self._trace = trace
        self._clock = clock
        self._poller = Poller(client)
        self._dumps = DumpTaker(client, _SHARE_FOR_DUMPS, clock) if dumps else None
        self._decisions = _DecisionStream()
        self._diagnoser = Diagnoser(client.url, rules)
        self._manifests = Manifests()
        self._counters: Counters | None = None
        self._has_exported_tried = False

    def poll(self) -> LiveDiagnosis:
        """Raises InputError without the queues, apps or nodes. If another part fails, the rest is worth showing."""
        poll = self._poller.poll()
        troubles = {"events": f"No decisions: {poll.errors['events']}"} if "events" in poll.errors else {}
        counters, rates = self._measure(troubles)
        snapshot = self._with_manifests(poll.snapshot, troubles)
        diagnosis = self._diagnoser.diagnose(poll, snapshot)
        troubles |= diagnosis.troubles
        decisions = self._decisions.after(poll)
        self._save(decisions, snapshot, troubles)
        return LiveDiagnosis(
            snapshot=snapshot,
            release=diagnosis.release,
            mirror=diagnosis.mirror,
            troubles=troubles,
            counters=counters,
            rates=rates,
            has_exported_tried=self._has_exported_tried,
            decisions=decisions,
        )

    def fork(self) -> Imported:
        return fork_dump(api.get_dump(self.client), self._wanted_rules)

    def _measure(self, troubles: dict[str, str]) -> tuple[Counters, Rates]:
        try:
            counters = read_counters(api.get_metrics(self.client), self._clock())
        except (InputError, ValueError) as error:
            troubles["metrics"] = f"No metrics: {error}"
            return Counters(self._clock()), Rates()
        rates = rates_between(self._counters, counters) if self._counters else Rates()
        self._counters = counters
        self._has_exported_tried |= counters.tried is not None
        return counters, rates

    def _with_manifests(self, listed: Snapshot, troubles: dict[str, str]) -> Snapshot:
        if self._dumps is None:
            return listed
        so_far = evolve(listed, manifests=self._manifests)
        unknown = {ask.key for app in listed.apps for ask in app.pending if so_far.manifest_of(ask) is None}
        unknown.update(node.name for node in listed.nodes)
        self._manifests = self._dumps.manifests_for(unknown, listed.now) or self._manifests
        if self._dumps.trouble:
            troubles["dump"] = f"No new labels, taints or selectors: {self._dumps.trouble}"
        snapshot = evolve(listed, manifests=self._manifests)
        try:
            return snapshot.with_gangs_completed()
        except InputError as error:
            troubles["held"] = f"The pods that gangs hold back are not shown: {error}"
            return snapshot

    def _save(self, decisions: Sequence[Decision | Gap], snapshot: Snapshot, troubles: dict[str, str]) -> None:
        if self._trace is None:
            return
        running = sum(len(app.running) for app in snapshot.apps)
        pending = sum(len(app.pending) for app in snapshot.apps)
        try:
            self._trace.add(decisions, running, pending)
        except InputError as error:
            troubles["record"] = f"Decisions are not being saved: {error}"


class _DecisionStream:
    """Turns each poll into decisions and gaps. An event waits one poll if its pod has no name yet."""

    def __init__(self) -> None:
        self._pods = PodTracker((), self._recall)
        self._ended: deque[dict[str, PodLife]] = deque(maxlen=_POLLS_TO_REMEMBER)  # The latest poll's come first.
        self._postponed: list[Event] = []

    def after(self, poll: Poll) -> list[Decision | Gap]:
        self._pods.follow(poll)
        decisions: list[Decision | Gap] = [*decisions_in(self._postponed, self._pods.find)]
        self._postponed = []
        for page in poll.pages:
            gap = poll.gap_before(page)
            if gap:
                decisions.append(gap)
            may_wait = page is poll.pages[-1] and poll.previous_at is not None  # With --once there is no second poll.
            ready = self._count_ready(page.events) if may_wait else len(page.events)
            decisions += decisions_in(page.events[:ready], self._pods.find)
            self._postponed = page.events[ready:]
        self._ended.appendleft(self._pods.drop_ended())
        return decisions

    def _recall(self, key: str) -> PodLife | None:
        return next((ended[key] for ended in self._ended if key in ended), None)

    def _count_ready(self, events: list[Event]) -> int:
        """Up to the first event that places a pod with no name. One that has ended already will never get a name."""
        ended = {event.reference for event in events if event.kind == Kind.APP and event.change == Change.REMOVE}
        for index, event in enumerate(events):
            if (event.adds(Detail.APP_ALLOC) or event.adds(Detail.NODE_RESERVATION)) and event.reference not in ended:
                pod = self._pods.find(event.reference)
                if pod is None or not pod.name:
                    return index
        return len(events)
