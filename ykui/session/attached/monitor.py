"""Polls a running YuniKorn, and shows the last picture that it got."""

from collections import deque
from collections.abc import Iterator
from threading import Event, Thread
from time import monotonic

from attrs import evolve

from yksched.errors import InputError
from yksched.units import HOUR
from ykui.live.events import Gap
from ykui.live.polling import Poller, Snapshot
from ykui.session import requests
from ykui.session.attached.picture import Picture
from ykui.session.attached.readings import Reading
from ykui.session.feed import Feed
from ykui.session.frames import Frame, Status, Subject, Tone, Toned
from ykui.session.requests import Command, View
from ykui.session.simulated.player import Programme
from ykui.session.tables.history import DecisionRecord
from ykui.session.tables.paging import Pager
from ykui.text import Explanation, plural

KEPT_DECISIONS = 100_000
KEPT_READINGS = 10_000
_POLL_SHARE = 0.25  # Of the time, at most, is spent on a poll.
_LONGEST_RETRY = 15.0


def pause_after(interval: float, took: float, failures: int) -> float:
    """Longer when replies are slow, and doubled for each failure in a row."""
    retry = min(interval * 2 ** min(failures, 16), max(interval, _LONGEST_RETRY))
    return max(retry, took / _POLL_SHARE - took)


class Monitor(Feed):
    """Requests are made in a daemon thread, so that neither the screen nor quitting waits for a slow server."""

    def __init__(self, poller: Poller, interval: float) -> None:
        super().__init__()
        self._poller, self._interval, self._pause = poller, interval, interval
        self._inbox: deque[Snapshot | Exception] = deque()
        self._done = Event()
        self._latest: Snapshot | None = None
        self._frozen: Picture | None = None
        self._failure: str | None = None
        self._decisions: list[DecisionRecord] = []
        self._readings: list[Reading] = []
        self._count = self._polls = 0
        self._subject: Subject | None = None
        self._pager = Pager()

    def fork(self) -> Programme:
        imported = self._poller.fork()
        advice = "Paused at the moment of its state dump. n steps, t tries another config, w saves, f goes back."
        introduction = Explanation(f"A fork of {self._poller.client.host}", advice, imported.remarks)
        return Programme(imported.scenario, paused=True, text=imported.text, introduction=introduction)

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
                self._inbox.append(self._poller.poll())
                failures = 0
            except Exception as error:  # The worker must hear of any, or an old picture would pass for live.
                self._inbox.append(error)
                failures += 1
            self._pause = pause_after(self._interval, monotonic() - began, failures)
            self._wake.set()
            self._done.wait(self._pause)

    def _work(self) -> bool:
        arrived = bool(self._inbox)
        while self._inbox:
            news = self._inbox.popleft()
            if isinstance(news, Snapshot):
                self._take_in(news)
            elif not isinstance(news, InputError | OSError):
                raise news
            elif self._failure != (cause := str(news)):
                self._failure = cause
                self._tell(cause, error=True)
        return arrived

    def _take_in(self, snapshot: Snapshot) -> None:
        for part, trouble in snapshot.troubles.items():
            if not self._latest or part not in self._latest.troubles:
                self._tell(trouble, error=True)
        self._latest, self._failure = snapshot, None
        self._polls += 1
        self._decisions += self._records_of(snapshot)
        self._readings.append(Reading(snapshot.state.now, snapshot.counters, snapshot.rates, len(snapshot.pending)))
        del self._decisions[:-KEPT_DECISIONS], self._readings[:-KEPT_READINGS]

    def _records_of(self, snapshot: Snapshot) -> Iterator[DecisionRecord]:
        for each in snapshot.news:
            if isinstance(each, Gap):
                what = "YuniKorn restarted" if each.lost is None else f"{plural(each.lost, 'event')} lost"
                yield DecisionRecord(self._count, None, remark=what)
            else:
                self._count += 1
                yield DecisionRecord(self._count, evolve(each, t=(each.t or 0) % (24 * HOUR)))

    def _rest(self) -> float | None:
        return None

    def _obey(self, command: Command) -> None:
        match command:
            case requests.TogglePause():
                self._frozen = None if self._frozen else self._picture()
            case requests.Explain(subject):
                self._subject = subject
            case _:
                self._tell("That needs the simulator. f forks the cluster into it.")

    def _picture(self) -> Picture | None:
        if self._latest is None:
            return None
        return Picture(
            self._poller.client.url, self._latest, self._decisions.copy(), self._readings.copy(), self._polls
        )

    def _build(self, view: View) -> Frame:
        title, picture = self._poller.client.host, self._frozen or self._picture()
        status = Status.STALE if self._failure else Status.PAUSED if self._frozen else Status.LIVE
        verdict = Toned("no connection; retrying", Tone.BAD) if self._failure else None
        if picture is None:
            return Frame(title, Status.CONNECTING, verdict=verdict, notice=self._notice)
        frame = picture.frame(view, self._pager, self._subject)
        return evolve(
            frame, title=title, status=status, pace=f"every {self._pause:.2g}s", verdict=verdict, notice=self._notice
        )
