"""How often `ykui record` polls, and when it ends. The `clock` makes the night's seconds pass at once."""

import os
import signal
from email.utils import formatdate

import pytest

from ykui.observed import client
from ykui.observed.clocks import Stopwatch
from ykui.observed.events import Gap, GapCause
from ykui.observed.pacing import Budget, pause_after
from ykui.observed.store import Store, read_recording

ZERO = 1_798_746_483_000
APPS = "/ws/v1/partition/default/applications/active"
DUMP = "/debug/fullstatedump"
YEAR = 365 * 86_400


def taking(night, seconds, times=10**6, since=0):
    """A route whose replies are late, so many times from a second on."""
    delays = iter([seconds] * times)

    def route(handler):
        night.second += next(delays, 0) if night.second >= since else 0
        handler.answer_as_recorded()

    return route


@pytest.mark.parametrize("since", [0, 10])
def test_one_slow_reply_slows_no_later_poll(since, run, night, clock):
    night.routes[APPS] = taking(night, 6, times=1, since=since)
    assert "slowed" not in run("30s", interval="2s").err
    assert max(clock.sleeps) == 2


def test_a_slow_network_is_not_the_schedulers_work(run, night, clock):
    night.routes["*"] = taking(night, 0.5)
    assert "slowed" not in run("60s", interval="2s").err
    assert max(clock.sleeps) == 2


def test_a_slow_download_is_not_the_schedulers_work(run, night, clock, monkeypatch):
    def download(reply, url, limit, real=client._raw_body):
        night.second += 3 if url.endswith(APPS) else 0
        return real(reply, url, limit)

    monkeypatch.setattr(client, "_raw_body", download)
    run("60s", interval="2s")
    assert max(clock.sleeps) == 2


@pytest.mark.parametrize(("work", "pause"), [(0.25, 9.75), (6, 24)])
def test_a_busy_scheduler_slows_polls_to_30_seconds_at_most_and_that_is_said(work, pause, run, night, clock):
    night.routes[APPS] = taking(night, work)
    assert run("200s", interval="2s").err.count("Polls are slowed") == 1
    assert max(clock.sleeps) == pytest.approx(pause)  # 0.25 s is 2.5% of 10 s, and 6 s leave 24 s of 30 s.


def test_no_debt_outlasts_the_longest_pause():
    budget = Budget(0.025, lambda: 0)
    budget.spend(60)
    assert budget.seconds_to_rest() == pause_after(interval=2, took=60, failures=0) == 30


def test_one_slow_dump_holds_the_next_back_for_30_seconds_at_most(run, night):
    night.second = 10
    night.routes[DUMP] = taking(night, 6, times=1)
    run("40s", interval="2s")
    assert night.dumps_taken() >= 2


def test_polls_go_on_while_a_dump_hangs(run, night, path, clock, monkeypatch):
    monkeypatch.setattr("ykui.observed.recorder._SECONDS_TO_WAIT_FOR_A_DUMP", 0)
    held = []
    reader, writer = os.pipe()

    def hang(handler):
        held.append(night.second)
        os.read(reader, 1)
        handler.answer_as_recorded()

    night.second = 10
    night.routes[DUMP] = hang
    clock.after_sleep = lambda second: second == 20 and os.write(writer, b".")
    run("10s", interval="2s")
    assert (len(held), clock.sleeps) == (1, [2] * 5)
    assert next(pod for pod in read_recording(path).pods if pod.name == "shop-replica-0").spec


def test_a_machine_that_slept_leaves_a_gap(run, night, path, clock):
    def fall_asleep(second):
        night.second += 100 if second == 10 else 0

    clock.after_sleep = fall_asleep
    run("120s", interval="5s")
    assert read_recording(path).gaps == [Gap(ZERO + 5000, ZERO + 110_000, GapCause.SLOW)]


def test_pods_that_no_poll_listed_lie_in_a_gap(run, path):
    run("120s", interval="60s")
    recording = read_recording(path)
    unlisted = [pod for pod in recording.pods if pod.name is None and not pod.placeholder and pod.ended_at]
    assert unlisted and {gap.cause for gap in recording.gaps} >= {GapCause.UNLISTED}
    for pod in unlisted:
        assert any(gap.start <= pod.first_seen_at + 1000 and pod.ended_at - 1000 <= gap.end for gap in recording.gaps)


def test_an_outage_that_lasts_until_the_end_is_a_gap(run, night, path, clock):
    clock.after_sleep = lambda second: second > 10 and night.routes.update({"*": lambda handler: handler.answer(503)})
    assert run("100s", interval="2s").out.endswith("1 gap.\n")
    assert read_recording(path).gaps == [Gap(ZERO + 10_000, ZERO + 100_000, GapCause.NO_ANSWER)]


def test_a_run_in_which_no_poll_succeeds_fails(run, night):
    night.routes[APPS] = lambda handler: handler.answer(503)
    assert run("10s", interval="2s").code == 2


@pytest.mark.parametrize(("number", "code"), [(signal.SIGINT, 0), (signal.SIGTERM, 143)])
def test_a_last_poll_is_taken_when_the_recorder_is_stopped(number, code, run, path, clock):
    clock.after_sleep = lambda second: second == 40 and signal.raise_signal(number)
    assert run("1h", interval="20s").code == code
    assert read_recording(path).ended_at == ZERO + 40_000


def test_ctrl_c_in_the_middle_of_saving_waits_for_it(run, night, path, monkeypatch):
    def add_event(store, event, real=Store.add_event):
        real(store, event)
        monkeypatch.setattr(Store, "add_event", real)
        signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr(Store, "add_event", add_event)
    night.second = 30
    assert run("1h").code == 0
    assert len(read_recording(path).events) == sum(event["type"] != 5 for event in night.recorded_events())


def with_date(night, date, since, times):
    dates = iter([date] * times)

    def route(handler):
        wrong = next(dates, None) if night.second >= since else None
        if wrong is not None:
            handler.date_time_string = lambda *_: wrong
        handler.answer_as_recorded()

    return route


@pytest.mark.parametrize("error", [60, 13 * 3600, YEAR, -YEAR, None])
@pytest.mark.parametrize(("where", "since", "times"), [(APPS, 0, 1), (APPS, 20, 1), ("*", 20, 1)])
def test_one_wrong_date_changes_nothing(error, where, since, times, run, night, path):
    date = "yesterday" if error is None else formatdate(night.start + error, usegmt=True)
    night.routes[where] = with_date(night, date, since, times)
    assert run("40s").code == 0
    recording = read_recording(path)
    assert (recording.began_at, recording.ended_at, recording.gaps) == (ZERO, ZERO + 40_000, [])


@pytest.mark.parametrize("error", [YEAR, -YEAR])
def test_a_date_that_stays_wrong_for_some_polls_changes_nothing(error, run, night, path):
    night.routes["*"] = with_date(night, formatdate(night.start + error, usegmt=True), since=20, times=20)
    assert run("60s").code == 0
    assert read_recording(path).ended_at == ZERO + 60_000


@pytest.mark.parametrize("error", [YEAR, -YEAR])
def test_dates_that_are_wrong_from_the_start_give_way_to_the_events(error, run, night, path):
    night.second = 10
    night.routes["*"] = with_date(night, formatdate(night.start + error, usegmt=True), since=0, times=20)
    assert run("60s").code == 0
    recording = read_recording(path)
    assert (recording.began_at, recording.ended_at) == pytest.approx((ZERO + 10_000, ZERO + 70_000), abs=5000)


def test_the_stopwatch_follows_the_schedulers_clock_where_two_polls_agree():
    ours = 100.0
    stopwatch = Stopwatch(lambda: ours)
    stopwatch.catch_up(5_000_000)
    ours = 101.0
    stopwatch.catch_up(5_200_000)
    assert stopwatch() == 1
    stopwatch.catch_up(5_020_000)
    assert stopwatch() == 20
    ours = 104.0
    assert stopwatch() == 23
