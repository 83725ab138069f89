"""What a recording holds, beside what Kubernetes saw."""

import json

import pytest

from tests.support.recordings import record, recorded_night, true_pods
from tests.support.server import Night
from ykui.observed.recording import Topic
from ykui.observed.store import read_recording

ZERO = 1_798_746_483_000  # Of the night of 1.9.


@pytest.mark.slow
@pytest.mark.parametrize("release", ["1.6", "1.7", "1.8", "1.9"])
def test_each_pod_has_its_true_node_and_times(release):
    recording = read_recording(recorded_night(release))
    pods = {pod.key: pod for pod in recording.pods}
    with Night(release) as server:
        zero = server.start * 1000
    truth = true_pods(release)
    assert pods.keys() == {true["uid"] for true in truth}
    for true in truth:
        pod = pods[true["uid"]]
        assert (pod.app, pod.node, pod.placeholder) == (true["app"], true.get("node"), true["placeholder"])
        if "started" in true:
            assert pod.start_is_exact
            assert pod.started_at - zero == pytest.approx(true["started"], abs=1500)
        if "ended" in true:
            assert pod.ended_at - zero == pytest.approx(true["ended"], abs=1500)
        if not pod.placeholder:
            assert (pod.name, pod.why) == (true["name"], true.get("why"))
    assert (len(recording.apps), recording.gaps) == (25, [])
    assert recording.version_at(zero).startswith(release)


@pytest.mark.slow
def test_apps_nodes_and_manifests_are_kept():
    recording = read_recording(recorded_night("1.9"))
    app = next(app for app in recording.apps if app.id == "train-1")
    assert (app.queue, app.user, app.groups, app.end_is_exact) == ("root.ml", "trainer", ["ml"], True)
    pods = {pod.name: pod for pod in recording.pods}
    assert pods["train-1-rank-0"].spec["nodeSelector"] == {"pool": "gpu"}
    driver = pods["spark-1-driver-0"]
    assert driver.created_at - ZERO == 18_000
    assert driver.asked_at > driver.created_at + 10_000  # Its gang held it back.
    assert recording.timeline(Topic.NODE_DETAILS, "gpu-0").at_or_first(ZERO)["taints"][0]["key"] == "nvidia.com/gpu"
    assert recording.timeline(Topic.NODE, "spare").times[0] - ZERO == pytest.approx(158_000, abs=1000)
    cordoned = recording.timeline(Topic.NODE, "worker-0")
    assert [cordoned.at(ZERO + at)["cordoned"] for at in (239_000, 241_000)] == [False, True]
    assert any(event.message.startswith(f"Request '{event.subject}' does not fit") for event in recording.events)


def test_each_config_is_kept_from_its_time(night, path):
    record(night, path, [10, 20])
    night.routes["/ws/v1/config"] = lambda handler: handler.answer(200, b"partitions: [{name: default}]")
    record(night, path, [30, 40])
    assert read_recording(path).timeline(Topic.CONFIG).times == [ZERO + 10_000, ZERO + 30_000]
    assert read_recording(path).config_at(ZERO + 30_000) == "partitions: [{name: default}]\n"


def test_a_dump_is_taken_only_for_a_pod_that_is_unlike_the_known_ones(night, path):
    record(night, path, [10, 10, 10])
    assert night.dumps_taken() == 1
    apps_path = "/ws/v1/partition/default/applications/active"
    apps = json.loads(night.recorded(apps_path))
    shop = next(app for app in apps if app["applicationID"] == "shop")
    night.routes[apps_path] = lambda handler: handler.answer(200, json.dumps(apps).encode())

    def add_pod(name):
        tags = {"kubernetes.io/meta/podName": name}
        shop["requests"] = [shop["allocations"][1] | {"allocationKey": name, "allocationTags": tags}]
        record(night, path, [10, 10])
        return next(pod for pod in read_recording(path).pods if pod.name == name)

    assert "podAntiAffinity" in add_pod("shop-replica-3").spec["affinity"]
    assert night.dumps_taken() == 1
    assert add_pod("shop-migration-0").spec is None
    assert night.dumps_taken() == 2


def test_a_pod_that_ran_before_the_oldest_event_has_no_exact_start(night, path):
    night.lowest_event = 200
    record(night, path, [100])
    recording = read_recording(path)
    replica = next(pod for pod in recording.pods if pod.name == "shop-replica-0")
    assert (replica.started_at, replica.start_is_exact, replica.node) == (ZERO, False, "worker-0")
    assert recording.gaps == []
