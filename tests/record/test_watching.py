"""`ykui watch night.ykr`."""

import pytest
from attrs import evolve

from tests.support.driving import driving, in_a_loop
from tests.support.recordings import record, recorded_night
from tests.support.server import Night
from yksched import Simulation
from ykui.live.cluster import LiveCluster
from ykui.live.recorded import DecisionLog, RecordedCluster
from ykui.live.replay import Replay
from ykui.observed.client import Client
from ykui.observed.store import EventFilter, read_recording

pytestmark = pytest.mark.slow
ZERO = 1_798_746_483_000  # Of the night of 1.9. It is 2026-12-31 19:48:03 UTC.
HOUR = 3_600_000


def reasons(diagnosis):
    return {ask.name: diagnosis.of(app, ask).reason for app, ask in diagnosis.pending}


def running(diagnosis):
    return {(ask.name, ask.node) for app in diagnosis.snapshot.apps for ask in app.running}


@pytest.mark.parametrize("release", ["1.7", "1.9"])
def test_a_past_moment_is_what_attach_saw_then(release):
    recorded = RecordedCluster(read_recording(recorded_night(release), EventFilter.DECISIONS))
    with Night(release) as server:
        cluster = LiveCluster(Client(server.url), clock=lambda: server.second)
        for server.second in (30, 100, 170, 250):
            live = cluster.poll()
            past = recorded.diagnose(server.listed_at())
            assert running(past) == running(live)
            assert reasons(past) == reasons(live)
            assert past.snapshot.nodes == live.snapshot.nodes
            assert past.snapshot.queues["root.etl"].usage == live.snapshot.queues["root.etl"].usage


def test_the_events_that_watch_reads_give_all_decisions():
    path = recorded_night("1.7")
    assert (
        DecisionLog(read_recording(path, EventFilter.DECISIONS)).rows
        == DecisionLog(read_recording(path, EventFilter.ALL)).rows
    )


def test_watch_shows_the_decisions_that_attach_showed():
    with Night("1.7") as server:
        cluster = LiveCluster(Client(server.url), dumps=False)
        live = []
        for server.second in range(0, 490, 10):
            live += cluster.poll().decisions
    log = DecisionLog(read_recording(recorded_night("1.7")))
    assert log.times == sorted(decision.t for decision in live)
    placed = [(row.decision.op, row.decision.node) for row in log.rows]
    assert placed == [(decision.op, decision.node) for decision in sorted(live, key=lambda decision: decision.t)]


def test_a_fork_starts_from_the_pods_of_its_moment():
    recorded = RecordedCluster(read_recording(recorded_night("1.9")))
    scenario = recorded.fork(ZERO + 30_000).scenario
    diagnosis = recorded.diagnose(ZERO + 30_000)
    assert scenario.rules.release == "1.9"
    assert round(scenario.start.timestamp() * 1000) == ZERO + 30_000
    assert scenario.pod_count == len(running(diagnosis)) + len(diagnosis.pending)
    assert list(Simulation(evolve(scenario, until=0)).run())[-1].running == len(running(diagnosis))


def test_in_a_fork_a_gang_has_only_the_rest_of_its_timeout():
    # The first placeholder of spark-1 got its node at 19.85 s of the night of 1.7, and its timeout is 90 s.
    recording = read_recording(recorded_night("1.7"), EventFilter.DECISIONS)
    scenario = RecordedCluster(recording).fork(recording.began_at + 30_000).scenario
    (spark,) = [app for app in scenario.apps if app.id == "spark-1"]
    assert spark.gang.timeout == pytest.approx(80_000, abs=1500)


@in_a_loop
async def test_going_to_a_time_stepping_asking_why_and_forking():
    replay = Replay(read_recording(recorded_night("1.7")))
    async with driving(replay, replay.fork) as ui:
        await ui.sees("paused", "YuniKorn 1.7", "19:48:15 UTC")
        await ui.answer("g", "19:49:43")
        await ui.sees("19:49:43 UTC", "preempt")
        await ui.press("enter")
        await ui.sees("spark-1-executor-1, in the whole recording", "It was preempted for", "sale/sale-replica-0")
        await ui.press("escape", "n", "n")
        await ui.sees("19:49:44 UTC")
        await ui.press("p")
        await ui.sees("19:49:43 UTC")
        await ui.press("5", "enter")
        await ui.sees("gang_waiting", "What ykui says")
        await ui.press("f")
        await ui.sees("A fork of night-1.7.ykr")
        await ui.press("f", "end")
        await ui.sees("ended", "19:56:15 UTC")
        await ui.press("home", "space")
        await ui.sees("playing")


def test_a_gap_stands_among_the_decisions_and_is_said_inside_it(night, path):
    record(night, path, [10, 20])
    record(night, path, [60])
    recording = read_recording(path)
    log = DecisionLog(recording)
    assert log.rows[log.rows_until(ZERO + 20_000) - 1].gap == "the recorder was not running"
    assert "the recorder was not running" in RecordedCluster(recording).diagnose(ZERO + 30_000).notes[-1]


@pytest.fixture
def day_and_a_half(night, path):
    record(night, path, [0])
    return evolve(read_recording(path), began_at=ZERO, ended_at=ZERO + 36 * HOUR)


@pytest.mark.parametrize(
    ("text", "after_start"),
    [
        ("90m", 90 * 60_000),
        ("9:48:03", 14 * HOUR),
        ("09:48:03.5 UTC", 14 * HOUR + 500),
        ("11:48:03+02:00", 14 * HOUR),
        ("2027-01-01 19:48:03", 24 * HOUR),
        ("2026-12-31T21:48:03+01:00", HOUR),
    ],
)
def test_times_as_people_type_them(text, after_start, day_and_a_half):
    assert day_and_a_half.parse_moment(text) == ZERO + after_start


def test_a_time_that_is_not_clear_or_is_outside_is_refused(day_and_a_half):
    for text, words in (("20:00", "more than once"), ("40h", "not in the recording"), ("25:00", "is not a time")):
        with pytest.raises(ValueError, match=words):
            day_and_a_half.parse_moment(text)


def test_the_command_refuses_what_a_recording_cannot_do(ykui):
    path = recorded_night("1.9")
    assert "not in the recording" in ykui("watch", path, "--at", "03:00").err
    assert "takes only --at and --yunikorn" in ykui("watch", path, "--until", "5m").err
    assert "no such file" in ykui("watch", "absent.ykr").err
