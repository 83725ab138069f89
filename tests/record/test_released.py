"""Recordings that earlier releases wrote."""

import lzma

import pytest
from attrs import evolve

from tests.support.recorded import ROOT
from tests.support.recordings import record, true_pods
from tests.support.server import Night
from yksched import Simulation, load_scenario
from ykui.live.recorded import DecisionLog, RecordedCluster
from ykui.observed.events import Gap, GapCause
from ykui.observed.lives import PodLife
from ykui.observed.recording import Topic
from ykui.observed.store import read_recording

ZERO = 1_798_746_495_000  # Of the night of 1.7.


@pytest.fixture
def released(write):
    return lambda name: write(name, lzma.decompress((ROOT / f"tests/data/released/{name}.xz").read_bytes()))


def test_it_opens_whole(released):
    recording = read_recording(released("night-0.2.1.ykr"))
    changes = sum(len(timeline.times) for by_name in recording.timelines.values() for timeline in by_name.values())
    assert (len(recording.pods), len(recording.apps), len(recording.events), changes) == (146, 25, 1194, 131)
    assert (recording.began_at, recording.ended_at) == (ZERO + 41_000, ZERO + 289_000)
    assert recording.gaps == [Gap(ZERO + 97_000, ZERO + 190_000, GapCause.NOT_RECORDING)]
    annotations = {"yunikorn.apache.org/queue": "root.etl", "yunikorn.apache.org/task-group-name": "executor"}
    assert recording.find_pod("eb95fb2c-504d-432e-bb29-7a97b8fc8003") == PodLife(
        key="eb95fb2c-504d-432e-bb29-7a97b8fc8003",
        app="spark-1",
        name="spark-1-executor-1",
        namespace="etl",
        request={"vcore": 3000, "memory": 9 << 30, "pods": 1},
        task_group="executor",
        spec={"annotations": annotations, "preemptionPolicy": "PreemptLowerPriority"},
        created_at=ZERO + 63_000,
        asked_at=ZERO + 64_888,
        started_at=ZERO + 64_910,
        start_is_exact=True,
        node="worker-1",
        replaces="982d5807-d2ef-4ee5-b1ec-80ca6939e92a",
        told_to_leave_at=ZERO + 87_011,
        preempted_by="e9a8c415-dd1e-4eca-8c24-4bbdc2408e28",
        ended_at=ZERO + 89_090,
        why="preempted",
    )


def test_it_can_be_watched(released):
    recording = read_recording(released("night-0.2.1.ykr"))
    assert [at for at, _ in DecisionLog(recording).preemptions()] == [ZERO + 87_011]
    diagnosis = RecordedCluster(recording).diagnose(ZERO + 80_000)
    running = {ask.key for app in diagnosis.snapshot.apps for ask in app.running}
    truth = {pod["uid"] for pod in true_pods("1.7") if pod.get("started", 1e9) < 80_000 < pod.get("ended", 1e9)}
    assert (running, diagnosis.troubles) == (truth, {})


def test_its_import_has_the_work_that_it_had(released, ykui):
    """Only the executors that ended with their job differ: they now share their work."""
    assert ykui("import", released("night-0.2.1.ykr"), "-o", "now.yaml", "--no-replay").code == 0
    now, then = load_scenario("now.yaml"), load_scenario(released("night-0.2.1.yaml"))
    changed = {new.id: (new, old) for new, old in zip(now.apps, then.apps, strict=True) if uncut(new) != old}
    assert list(changed) == ["spark-0", "spark-3", "spark-5", "spark-8"]
    for new, old in changed.values():
        assert evolve(uncut(new), pods=old.pods) == old
        assert time_of_executors(new) == pytest.approx(time_of_executors(old), abs=100)
    assert list(Simulation(evolve(now, apps=then.apps)).run()) == list(Simulation(then).run())


def uncut(app):
    return evolve(app, cut_off=False)


def time_of_executors(app):
    shared = sum(stage.work for group in app.pods if group.spark for stage in group.spark.stages)
    return shared + sum(group.duration_of(number) or 0 for group in app.pods for number in range(group.count))


def test_it_can_be_continued(released):
    path = released("night-0.2.1.ykr")
    with Night("1.7") as server:
        server.instance = "5d056d64-0963-4f19-afbd-8fc9aa66e4db"
        record(server, path, [300, 480])
    recording = read_recording(path)
    assert {pod.key for pod in recording.pods} == {pod["uid"] for pod in true_pods("1.7")}
    assert [gap.cause for gap in recording.gaps] == [GapCause.NOT_RECORDING] * 2


def test_one_that_holds_an_empty_config_reply_opens_whole_and_imports(released, ykui):
    path = released("empty-config.ykr")
    recording = read_recording(path)
    assert {pod.key for pod in recording.pods} == {pod["uid"] for pod in true_pods("1.9")}
    assert [bool(reply) for reply in recording.timeline(Topic.CONFIG).values] == [True, False, True]
    assert "25 of 25 apps start within" in ykui("import", path, "-o", "night.yaml").out
