"""The feed of `ykui attach`: polls a running YuniKorn, and shows the last picture that it got.

One thread polls, and puts each snapshot or failure into an inbox.
The base class `Feed` has a worker thread. That calls `_work` to empty the inbox, `_obey` for each command of the
user, and `_scene` to learn what to show. A picture is a snapshot with the decisions and figures that came before it.
"""

from collections import deque
from threading import Event, Thread
from time import monotonic

from attrs import evolve

from yksched.decisions import Decision
from yksched.errors import InputError
from yksched.units import HOUR
from ykui.live.polling import Poller, Snapshot
from ykui.live.readings import PolledSeries, Reading
from ykui.live.scene import ClusterScene, ClusterView, ReportedDecision
from ykui.observed.events import Gap
from ykui.observed.pacing import pause_after
from ykui.playback import commands
from ykui.playback.commands import Command
from ykui.playback.feed import Feed
from ykui.playback.scene import Status, Subject
from ykui.playback.setup import RunSetup
from ykui.wording.text import Explanation, plural

# A picture keeps only the latest rows of decisions and the latest readings. A reading has the metrics of one poll.
KEPT_DECISIONS = 100_000
KEPT_READINGS = 10_000


class Monitor(Feed):
    """The feed of a live cluster. It polls in a daemon thread, so that nothing else waits for a slow server."""

    def __init__(self, poller: Poller, interval: float) -> None:
        super().__init__()
        self._poller = poller
        self._interval = interval  # The seconds between polls that the user asked for.
        self._pause = interval  # The seconds that are really waited. It is longer if polls fail or are slow.
        self._inbox: deque[Snapshot | Exception] = deque()
        self._done = Event()  # `stop` sets it, to end the polling thread.
        self._latest: ClusterView | None = None
        self._frozen: ClusterView | None = None  # What the screen shows while the user has paused it.
        self._failure: str | None = None  # The message of the last poll's error. None if that poll succeeded.
        self._decision_count = 0
        self._polled = PolledSeries()  # The figures over time, for the charts.
        self._changes = 0  # How often the picture on the screen has changed.
        self._subject: Subject | None = None  # What the user has asked to have explained.

    def fork(self) -> RunSetup:
        """Copy the cluster into the simulator. This is slow, and raises InputError if it fails."""
        imported = self._poller.fork()
        advice = "It is paused at the moment of the state dump. n steps, t tries another config, w saves, f goes back."
        introduction = Explanation(f"A fork of {self._poller.client.host}", advice, imported.remarks)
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
                snapshot = self._poller.poll()
                # This property is slow and cached. Computing it in this thread keeps the worker free to answer keys.
                _ = snapshot.pending_by_reason
                self._inbox.append(snapshot)
                failures = 0
            except Exception as error:  # The worker must hear of any failure, or an old picture would look live.
                self._inbox.append(error)
                failures += 1
            self._pause = pause_after(self._interval, monotonic() - began, failures)
            self._wake.set()  # This wakes the worker, which then calls `_work`.
            self._done.wait(self._pause)

    def _work(self) -> bool:
        """Take in what the polling thread has found. Returns whether there was anything."""
        has_news = bool(self._inbox)
        while self._inbox:
            news = self._inbox.popleft()
            if isinstance(news, Snapshot):
                self._take_in(news)
            else:
                self._note_failure(news)
        return has_news

    def _note_failure(self, error: Exception) -> None:
        """Tell the user of a failed poll, once. An error that neither the cluster nor the network caused is raised."""
        if not isinstance(error, InputError | OSError):
            raise error
        if self._failure != str(error):
            self._failure = str(error)
            self._tell(self._failure, error=True)

    def _take_in(self, snapshot: Snapshot) -> None:
        self._polled.add(snapshot)
        earlier = self._latest
        for part, trouble in snapshot.troubles.items():
            if earlier is None or part not in earlier.snapshot.troubles:
                self._tell(trouble, error=True)
        decisions = [self._numbered(news) for news in snapshot.news]
        readings = [Reading(snapshot.state.now, snapshot.counters, snapshot.rates, len(snapshot.pending))]
        if earlier:
            decisions = earlier.decisions + decisions
            readings = earlier.readings + readings
        self._failure = None
        if self._frozen is None:
            self._changes += 1
        self._latest = ClusterView(
            description=f"YuniKorn at {self._poller.client.url}.",
            snapshot=snapshot,
            decisions=decisions[-KEPT_DECISIONS:],
            readings=readings[-KEPT_READINGS:],
            series=lambda: self._polled.series,
            reasons=self._polled.reasons,
        )

    def _numbered(self, news: Decision | Gap) -> ReportedDecision:
        """The row for the table of decisions. A gap has the number of the decision before it."""
        if isinstance(news, Decision):
            self._decision_count += 1
            time_of_day = (news.t or 0) % (24 * HOUR)
            return ReportedDecision(self._decision_count, evolve(news, t=time_of_day))
        if news.lost is None:
            return ReportedDecision(self._decision_count, None, gap="YuniKorn restarted")
        return ReportedDecision(self._decision_count, None, gap=f"{plural(news.lost, 'event')} lost")

    def _idle_seconds(self) -> float | None:
        """None lets the worker sleep until a poll or a command wakes it."""
        return None

    def _obey(self, command: Command) -> None:
        match command:
            case commands.TogglePause() if self._frozen:
                self._frozen = None
                self._changes += 1
            case commands.TogglePause():
                self._frozen = self._latest
            case commands.Explain(subject):
                self._subject = subject
            case _:
                self._tell(commands.NEEDS_SIMULATOR)

    def _scene(self) -> ClusterScene:
        picture = self._frozen or self._latest
        return ClusterScene(
            title=self._poller.client.host,
            status=self._status(),
            memory=self._memory,
            version=self._changes,
            subject=self._subject,
            picture=picture,
            pace=f"every {self._pause:.2g}s",
            is_unreachable=self._failure is not None,
        )

    def _status(self) -> Status:
        if self._latest is None:
            return Status.CONNECTING
        if self._failure:
            return Status.STALE
        if self._frozen:
            return Status.PAUSED
        return Status.LIVE
