"""The feed of `ykui attach`. It polls in a thread of its own, so that nothing else waits for a slow server."""

from collections import deque
from functools import partial
from threading import Event, Thread
from time import monotonic

from yksched.decisions import Decision
from yksched.errors import InputError
from ykui.live.cluster import LiveCluster, LiveDiagnosis
from ykui.live.explanations import explain
from ykui.live.readings import NOT_EXPORTED, LastTried, Reading
from ykui.live.series import PolledSeries
from ykui.live.view import MOST_DECISIONS, ClusterFeedState, ClusterView, ReportedDecision
from ykui.observed.events import Gap
from ykui.observed.pacing import pause_after
from ykui.playback import commands
from ykui.playback.feed import Feed
from ykui.playback.setup import RunSetup
from ykui.playback.state import Status, Subject
from ykui.wording.clock import SINCE_START
from ykui.wording.text import Explanation

_MOST_READINGS = 10_000


class Monitor(Feed):
    def __init__(self, cluster: LiveCluster, interval: float) -> None:
        super().__init__()
        self._cluster = cluster
        self._interval = interval  # In seconds.
        self._pause = interval  # Longer while polls fail or are slow.
        self._inbox: deque[LiveDiagnosis | Exception] = deque()
        self._done = Event()
        self._latest: ClusterView | None = None
        self._frozen: ClusterView | None = None  # What the screen shows while the user has paused it.
        self._failure: str | None = None  # Of the last poll.
        self._decision_count = 0
        self._polled = PolledSeries()
        self._version = 0
        self._subject: Subject | None = None

    def fork(self) -> RunSetup:
        """Copy the cluster into the simulator. This is slow, and raises InputError if it fails."""
        imported = self._cluster.fork()
        advice = "It is paused at the moment of the state dump. n steps, t tries another config, w saves, f goes back."
        introduction = Explanation(f"A fork of {self._cluster.client.host}", advice, imported.remarks)
        return RunSetup(imported.scenario, paused=True, fork_text=imported.text, introduction=introduction)

    def stop(self) -> None:
        self._done.set()
        super().stop()

    def _begin(self) -> None:
        Thread(target=self._poll_until_done, daemon=True).start()

    def _poll_until_done(self) -> None:
        failures = 0
        while not self._done.is_set():
            began = monotonic()
            try:
                diagnosis = self._cluster.poll()
                _ = diagnosis.pending_by_reason  # Slow and cached. Doing it here leaves the worker free for keys.
                self._inbox.append(diagnosis)
                failures = 0
            except Exception as error:  # The worker must hear of any failure, or an old view would look live.
                self._inbox.append(error)
                failures += 1
            self._pause = pause_after(self._interval, monotonic() - began, failures)
            self._wake.set()
            self._done.wait(self._pause)

    def _work(self) -> bool:
        has_mail = bool(self._inbox)
        while self._inbox:
            outcome = self._inbox.popleft()
            if isinstance(outcome, Exception):
                self._note_failure(outcome)
            else:
                self._show(outcome)
        return has_mail

    def _note_failure(self, error: Exception) -> None:
        if not isinstance(error, InputError | OSError):  # Neither the cluster nor the network caused it.
            raise error
        if self._failure != str(error):
            self._failure = str(error)
            self._tell(self._failure, error=True)

    def _show(self, diagnosis: LiveDiagnosis) -> None:
        earlier = self._latest
        for part, trouble in diagnosis.troubles.items():
            if earlier is None or part not in earlier.diagnosis.troubles:
                self._tell(trouble, error=True)
        self._failure = None
        self._polled.add(diagnosis)
        decisions = [*(earlier.decisions if earlier else ()), *map(self._row, diagnosis.decisions)][-MOST_DECISIONS:]
        reading = _reading(diagnosis, earlier.readings[-1] if earlier else None)
        self._latest = ClusterView(
            description=f"YuniKorn at {self._cluster.client.url}.",
            clock=earlier.clock.reaching(diagnosis.snapshot.now) if earlier else diagnosis.clock,
            diagnosis=diagnosis,
            decisions=decisions,
            readings=[*(earlier.readings if earlier else ()), reading][-_MOST_READINGS:],
            series=lambda: self._polled.series,
            reasons=self._polled.reasons,
            explain=partial(explain, diagnosis, decisions),
        )
        if self._frozen is None:
            self._version += 1

    def _row(self, reported: Decision | Gap) -> ReportedDecision:
        if isinstance(reported, Gap):
            return ReportedDecision(self._decision_count, None, reported.in_short)
        self._decision_count += 1
        return ReportedDecision(self._decision_count, reported)

    def _idle_seconds(self) -> float | None:
        return None

    def _obey(self, command: commands.Command) -> None:
        match command:
            case commands.TogglePause() if self._frozen:
                self._frozen = None
                self._version += 1
            case commands.TogglePause():
                self._frozen = self._latest
            case commands.Explain(subject):
                self._subject = subject
            case _:
                self._tell(commands.NEEDS_SIMULATOR)

    def _state(self) -> ClusterFeedState:
        return ClusterFeedState(
            title=self._cluster.client.host,
            status=self._status(),
            clock=self._latest.clock if self._latest else SINCE_START,
            cache=self._cache,
            version=self._version,
            subject=self._subject,
            view=self._frozen or self._latest,
            pace=f"every {self._pause:.2g}s",
            is_unreachable=self._failure is not None,
        )

    def _status(self) -> Status:
        if self._latest is None:
            return Status.CONNECTING
        if self._failure:
            return Status.STALE
        return Status.PAUSED if self._frozen else Status.LIVE


def _reading(diagnosis: LiveDiagnosis, earlier: Reading | None) -> Reading:
    now, counters = diagnosis.snapshot.now, diagnosis.counters
    tried_earlier = earlier.last_tried if earlier else None
    return Reading(
        now,
        counters,
        diagnosis.rates,
        len(diagnosis.pending),
        if_missing="not read" if "metrics" in diagnosis.troubles else NOT_EXPORTED,
        last_tried=LastTried(now, counters.tried) if counters.tried else tried_earlier,
    )
