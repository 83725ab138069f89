"""Faults at random all through a night. Afterwards each pod is right, or what is wrong with it lies in a gap."""

import json
import random
import signal
import sqlite3
import time
from contextlib import ExitStack, closing
from email.utils import formatdate

import pytest

from tests.record.test_replies import APPS, CONFIG, DUMP, PARTITION, forward
from tests.support.kubernetes import CLASSES, NODES, PODS, TOLERATION, refusing
from tests.support.recordings import recorded_night, recovery_events, true_pods
from tests.support.server import EVENTS, Night
from ykui.observed.store import Store, StoreError, read_recording
from ykui.observed.watching import Timing

pytestmark = pytest.mark.slow
ZERO = 1_798_746_483_000
END = 480
STEP = 10  # The night has replies for every tenth second, and its events come with those.
PATHS = (EVENTS, CONFIG, APPS, DUMP, PARTITION + "nodes", PARTITION + "queues")


class Mischief:
    """Before each poll, it ends the last fault and may begin another."""

    def __init__(self, seed, night, other, path, api_server):
        self._random = random.Random(seed)
        self._night = night
        self._other = other
        self._path = path
        self._api_server = api_server
        self._undo = ExitStack()
        self._faults = [getattr(self, name) for name in dir(self) if name.startswith("fault_")]
        if api_server:
            self._faults += [self._watch_refused, self._watch_mute, self._version_expired]
        self._random.shuffle(self._faults)
        self.used = []

    def __call__(self, second):
        self._undo.close()
        self._night.routes.clear()
        if self._api_server:
            self._api_server.faults.clear()
        if second < END - 3 * STEP and self._random.random() < 0.4:
            fault = self._faults[len(self.used) % len(self._faults)]
            self.used.append((second, fault.__name__))
            fault()
        if self._api_server:
            self._api_server.mirror(self._night)
            time.sleep(0.03)  # The watches run in real time.

    def _route(self, route):
        self._night.routes[self._random.choice(PATHS)] = route

    def fault_slow_reply(self):
        def route(handler):
            self._night.routes.clear()
            self._night.second += self._random.choice((6, 24))
            handler.answer_as_recorded()

        self._route(route)

    def fault_refusal(self):
        self._route(lambda handler: handler.answer(503))

    def fault_hang_up(self):
        self._route(lambda handler: handler.connection.close())

    def fault_empty_reply(self):
        def route(handler):
            self._night.routes.clear()
            handler.answer(200, self._random.choice((b"", b"null", b"{}")))

        self._route(route)

    def fault_wrong_date(self):
        date = formatdate(self._night.start + self._random.choice((-(10**8), 10**5)), usegmt=True)

        def route(handler):
            handler.date_time_string = lambda *_: date
            handler.answer_as_recorded()

        self._night.routes[self._random.choice((APPS, "*"))] = route

    def fault_overwritten_events(self):
        self._night.lowest_event = max(self._night.lowest_event, len(self._night.recorded_events()) - 1)

    def fault_restart(self):
        night = self._night
        before = len(Night.recorded_events(night))
        recovery = recovery_events(json.loads(night.recorded(APPS)) or [], night.listed_at())
        night.recorded_events = lambda: recovery + Night.recorded_events(night)[before:]
        night.instance += " again"
        night.lowest_event = 0

    def fault_another_cluster(self):
        forward(self._night, self._other)

    def fault_open_cursor(self):
        database = self._undo.enter_context(closing(sqlite3.connect(self._path)))
        self._cursor = database.execute("SELECT * FROM events")

    def fault_write_lock(self):
        self._undo.enter_context(closing(sqlite3.connect(self._path))).execute("BEGIN IMMEDIATE")

    def fault_second_recorder(self):
        with pytest.raises(StoreError, match="another ykui record"):
            Store(self._path)

    def fault_ctrl_c(self):
        signal.raise_signal(signal.SIGINT)

    def _watch_refused(self):
        self._api_server.faults = dict.fromkeys((PODS, NODES, CLASSES), refusing(503, "ServiceUnavailable"))
        time.sleep(0.3)

    def _watch_mute(self):
        self._api_server.faults[PODS] = self._api_server.mute
        time.sleep(0.1)

    def _version_expired(self):
        self._api_server.oldest_version = self._api_server.version
        self._watch_refused()


def doubtful_times(pod, true, clean, has_tolerations):
    """For each thing that is wrong with the pod, the time in which it should have been learned."""
    life = (true["created"], true.get("ended", END * 1000))
    if pod is None or (pod.app, pod.node) != (clean.app, clean.node):
        yield "who or where", life
        return
    if (pod.started_at, pod.start_is_exact) != (clean.started_at, clean.start_is_exact):
        yield "start", (true["started"],) * 2
    if (pod.ended_at, pod.why) != (clean.ended_at, clean.why):
        yield "end", (life[1],) * 2
    if not true["placeholder"]:
        spec = dict(pod.spec or {})
        tolerations = spec.pop("tolerations", None)
        if (pod.name, spec) != (true["name"], clean.spec) or (has_tolerations and tolerations != [TOLERATION]):
            yield "description", life


def soak(seed, night, path, clock, ykui, api_server=None):
    options = ["--interval", f"{STEP}s", *(["--kubernetes"] if api_server else [])]
    with Night("1.8", second=100) as other:
        mischief = clock.after_sleep = Mischief(seed, night, other, path, api_server)
        while night.second < END:
            result = ykui("record", night.url, "-o", path, "--for", f"{END - night.second}s", *options)
            assert result.code == 0, result.err
            night.second += STEP
    recording = read_recording(path)
    clean = read_recording(recorded_night("1.9"))
    assert {pod.key for pod in recording.pods} <= {pod.key for pod in clean.pods}
    right = 0
    for true in true_pods("1.9"):
        pod = recording.find_pod(true["uid"])
        doubts = list(doubtful_times(pod, true, clean.find_pod(true["uid"]), bool(api_server)))
        right += not doubts
        for what, (since, until) in doubts:
            # What happens in one step is first served at its end.
            gaps = (gap for gap in recording.gaps if ZERO + since <= gap.end)
            is_marked = any(gap.start - STEP * 1000 <= ZERO + until for gap in gaps)
            assert is_marked, (what, pod, true, mischief.used, recording.gaps)
    in_gaps = [any(gap.start < ZERO + second * 1000 <= gap.end for gap in recording.gaps) for second in range(END)]
    print(f"{len(mischief.used)} faults, {right} of {len(clean.pods)} pods right, {sum(in_gaps)} s in gaps")
    assert ykui("import", path, "-o", "night.yaml", "--no-replay").code == 0
    return right / len(clean.pods), sum(in_gaps) / END


@pytest.mark.parametrize("seed", range(3))
def test_with_dumps(seed, night, path, clock, ykui):
    share_right, share_in_gaps = soak(seed, night, path, clock, ykui)
    assert share_right > 0.5 and share_in_gaps < 0.7  # Calling the whole night a gap would be no answer.


def test_with_kubernetes(night, path, clock, ykui, api_server, monkeypatch):
    monkeypatch.setattr("ykui.observed.watching.Timing", lambda: Timing(watch=1, trial=0.2, slack=0.5, retry=0.01))
    api_server.mirror(night)
    soak(0, night, path, clock, ykui, api_server)
