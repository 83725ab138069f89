"""`ykui record --kubernetes`, through the real kubectl, against a stand-in for the API server."""

import os
from contextlib import ExitStack, closing

import psutil
import pytest

from tests.support.kubernetes import CLASSES, NODES, PODS, TOLERATION, ApiServer, kubeconfig, refusing, wait_until
from tests.support.recordings import record, recorder_of
from tests.support.server import Night
from ykui.importers.draft import Options
from ykui.importers.recording import import_recording
from ykui.observed.events import Gap, GapCause
from ykui.observed.recording import Topic
from ykui.observed.store import read_recording
from ykui.observed.watching import KubernetesWatcher, Timing

ZERO = 1_798_746_483_000
QUICK = Timing(watch=0.4, trial=0.2, slack=20, retry=0.001)
SECRET = "hunter2"
UID = "4598e2b8-5476-4114-9937-cd91afcda1b2"
SHOP_REPLICA = {
    "metadata": {
        "name": "shop-replica-0",
        "namespace": "web",
        "uid": UID,
        "creationTimestamp": "2026-12-31T19:48:03Z",
        "labels": {"applicationId": "shop", "team": SECRET},
        "annotations": {"kubectl.kubernetes.io/last-applied-configuration": SECRET},
        "ownerReferences": [{"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": "shop-5d9", "uid": "1"}],
    },
    "spec": {
        "schedulerName": "yunikorn",
        "tolerations": [TOLERATION],
        "containers": [{"name": "main", "command": [SECRET], "env": [{"name": "PASSWORD", "value": SECRET}]}],
    },
}
WORKER = {"metadata": {"name": "worker-0", "labels": {"pool": "general"}}, "spec": {"unschedulable": True}}


def pod(name, **metadata):
    return {"metadata": {"name": name, "uid": name} | metadata}


def recorded_pod(path, name):
    return next(pod for pod in read_recording(path).pods if pod.name == name)


@pytest.fixture
def watch(api_server):
    with ExitStack() as watchers:
        yield lambda timing=QUICK: watchers.enter_context(closing(KubernetesWatcher(timing)))


def test_it_gives_tolerations_owners_and_cordons_and_needs_no_dump(api_server, watch, night, path):
    api_server.put(PODS, SHOP_REPLICA)
    api_server.put(NODES, WORKER)
    record(night, path, [10], watch())
    replica = recorded_pod(path, "shop-replica-0")
    assert (replica.spec, replica.owner) == (
        {"tolerations": [TOLERATION], "knowsProtection": True},
        "ReplicaSet/shop-5d9",
    )
    node = read_recording(path).details_at("worker-0", ZERO)
    assert (node.labels, node.unschedulable) == ({"pool": "general"}, True)
    assert night.dumps_taken() == 0
    assert SECRET.encode() not in path.read_bytes()


def test_a_recorded_pod_keeps_its_protection_in_an_import(api_server, watch, night, path):
    metadata = SHOP_REPLICA["metadata"] | {"annotations": {"karpenter.sh/do-not-disrupt": "true"}}
    api_server.put(PODS, SHOP_REPLICA | {"metadata": metadata})
    record(night, path, [10, 20], watch())
    apps = import_recording(path, "s.yaml", Options()).imported.scenario.apps
    assert [app.id for app in apps for group in app.pods if not group.evictable] == ["shop"]


def test_a_pod_that_a_restarted_core_has_forgotten_ends_when_kubernetes_says(api_server, watch, night, path):
    api_server.put(PODS, SHOP_REPLICA)
    watcher = watch()
    with recorder_of(night, path, watcher) as recorder:
        night.second = 10
        recorder.poll()
        night.instance = "second"
        night.recorded_events = list
        night.routes["/ws/v1/partition/default/applications/active"] = lambda handler: handler.answer(200, b"null")
        for night.second in (20, 30):
            recorder.poll()
        assert recorded_pod(path, "shop-replica-0").ended_at is None
        container = {"state": {"terminated": {"exitCode": 0, "finishedAt": "2026-12-31T19:48:45Z"}}}
        api_server.put(PODS, SHOP_REPLICA | {"status": {"phase": "Succeeded", "containerStatuses": [container]}})
        wait_until(lambda: not watcher.is_alive(UID))
        night.second = 60
        recorder.poll()
    replica = recorded_pod(path, "shop-replica-0")
    assert (replica.why, replica.ended_at) == ("finished", ZERO + 42_000)


@pytest.mark.slow
def test_after_over_100_refusals_the_watch_goes_on_and_has_missed_nothing(api_server, watch):
    watcher = watch(Timing(watch=0.4, trial=0.2, slack=20, retry=0))
    api_server.faults = dict.fromkeys((PODS, NODES, CLASSES), refusing(503, "ServiceUnavailable"))
    wait_until(lambda: len(watcher.troubles) == 3)
    api_server.put(PODS, pod("meanwhile"))
    for count in range(10, 120, 10):
        wait_until(lambda count=count: len(api_server.requests) > count)
    assert "cannot watch the pods: Error from server (ServiceUnavailable)" in watcher.troubles["pods"]
    api_server.faults = {}
    wait_until(lambda: not watcher.troubles)
    assert (watcher.is_alive("meanwhile"), watcher.seconds_blind()) == (True, None)


def test_a_role_that_may_not_read_priority_classes_costs_nothing_else(api_server, watch, night, path):
    night.second = 10
    api_server.mirror(night)
    api_server.faults[CLASSES] = refusing(403, "Forbidden")
    watcher = watch(Timing(watch=0.4, trial=0.2, slack=20, retry=0.05))
    wait_until(lambda: watcher.troubles)
    record(night, path, [10, 10], watcher)
    assert list(watcher.troubles) == ["priority classes"]
    assert recorded_pod(path, "shop-replica-0").spec["tolerations"] == [TOLERATION]
    assert read_recording(path).gaps == []


def test_a_mute_connection_is_given_up_and_is_a_gap_while_dumps_take_over(api_server, watch, night, path):
    night.second = 10
    api_server.mirror(night)
    watcher = watch(Timing(watch=0.4, trial=0.2, slack=1, retry=0.001))
    with recorder_of(night, path, watcher) as recorder:
        recorder.poll()
        api_server.faults[PODS] = api_server.mute
        wait_until(lambda: "pods" in watcher.troubles)
        night.second = 30
        recorder.poll()
        assert "State dumps take over: cannot watch the pods: no answer within" in recorder.troubles["pods"]
    assert recorded_pod(path, "spark-1-driver-0").spec["annotations"]
    (gap,) = read_recording(path).gaps
    assert (gap.cause, gap.end) == (GapCause.NOT_WATCHED, ZERO + 30_000)
    assert gap.start < ZERO + 29_000  # From when it was last heard.
    api_server.faults = {}
    wait_until(lambda: not watcher.troubles)


def test_a_watch_that_falls_behind_the_scheduler_is_not_waited_for(api_server, watch, night, path):
    night.second = 10
    api_server.mirror(night)
    record(night, path, [10, 30, 35], watch())
    assert recorded_pod(path, "query-2-part0-0").spec is not None
    assert read_recording(path).gaps == [Gap(ZERO + 30_000, ZERO + 35_000, GapCause.NOT_WATCHED)]


def test_the_kubeconfig_of_another_cluster_is_said_and_not_believed(api_server, night, path, ykui, clock):
    with Night("1.7", second=30) as other:
        api_server.mirror(other)
    api_server.put(NODES, WORKER)
    night.second = 10
    result = ykui("record", night.url, "-o", path, "--kubernetes", "--for", "20s", "--interval", "5s")
    assert result.err.count("Is the kubeconfig for another cluster?") == 1
    record(night, path.with_name("plain.ykr"), range(10, 35, 5))
    recording = read_recording(path)
    assert recording.pods == read_recording(path.with_name("plain.ykr")).pods
    assert not recording.timeline(Topic.NODE_DETAILS, "worker-0").values[-1].get("unschedulable")
    assert recording.gaps == [Gap(ZERO + 10_000, ZERO + 30_000, GapCause.NOT_WATCHED)]


@pytest.mark.parametrize("character", ["\x85", "\u2028", "\u2029", "\x1c", "\r\n", "\x00"])
def test_no_character_in_a_pod_blocks_the_watch(character, api_server, watch):
    api_server.put(PODS, pod("listed", annotations={"note": f"a{character}b"}))
    watcher = watch()
    api_server.put(PODS, pod("watched", annotations={"note": f"a{character}b"}))
    api_server.put(PODS, pod("unreadable", labels=["no mapping"]))
    api_server.put(PODS, pod("next"))
    wait_until(lambda: watcher.is_alive("next"))
    assert (list(watcher.take().pods), watcher.troubles) == (["listed", "watched", "next"], {})


@pytest.mark.parametrize("in_the_stream", [True, False])
def test_after_410_gone_everything_is_listed_again(in_the_stream, api_server, watch):
    api_server.objects_in_a_page = 1
    api_server.put(PODS, pod("stays"))
    api_server.put(PODS, pod("goes"))
    watcher = watch()

    def expire(handler):
        api_server.delete(PODS, "goes")
        api_server.put(PODS, pod("comes"))
        api_server.oldest_version = api_server.version
        del api_server.faults[PODS]
        (api_server.serve if in_the_stream else refusing(410, "Expired"))(handler)

    api_server.faults[PODS] = expire
    wait_until(lambda: watcher.is_alive("comes") and not watcher.is_alive("goes"))
    assert watcher.is_alive("stays")
    assert len(api_server.queries(PODS, watch=False)) == 4  # Two lists of two pages.


def test_the_next_watch_goes_on_from_a_bookmark(api_server, watch):
    watcher = watch()
    api_server.put(NODES, WORKER)
    api_server.bookmark(PODS)
    wait_until(lambda: "2" in [query["resourceVersion"] for query in api_server.queries(PODS, watch=True)])
    assert api_server.queries(PODS, watch=True)[0]["allowWatchBookmarks"] == "true"
    assert (watcher.take().pods, len(api_server.queries(PODS, watch=False))) == ({}, 1)


@pytest.mark.parametrize("body", [b"", b"<html>Sign in</html>\n", b"{}\n", b"[1]\n"])
def test_a_reply_that_is_no_watch_is_a_trouble(body, api_server, watch):
    watcher = watch(Timing(retry=0.05))
    api_server.faults[NODES] = lambda handler: handler.answer(200, body)
    wait_until(lambda: "nodes" in watcher.troubles)


def test_a_switch_of_the_current_context_is_not_followed(api_server, watch, kubectl):
    watcher = watch()
    with ApiServer() as other:
        config = kubeconfig(api_server) | {"current-context": "other"}
        config["clusters"].append({"name": "other", "cluster": {"server": other.url}})
        config["contexts"].append({"name": "other", "context": {"cluster": "other", "user": "test"}})
        kubectl(config)
        watches = len(api_server.queries(PODS, watch=True))
        wait_until(lambda: len(api_server.queries(PODS, watch=True)) > watches + 1)
        watcher.close()
        assert other.requests == []


def test_no_kubectl_outlives_the_watcher(api_server, watch):
    watcher = watch(Timing(watch=300))
    wait_until(lambda: api_server.queries(CLASSES, watch=True))
    watcher.close()

    def kubectls():  # Unlike children(), process_iter copes with one that ends while it is read.
        running = [each.info for each in psutil.process_iter(["ppid", "name"])]
        return [each for each in running if each["ppid"] == os.getpid() and "kubectl" in (each["name"] or "")]

    wait_until(lambda: not kubectls())


def test_a_lack_of_access_or_of_kubectl_is_refused_at_once(api_server, night, path, ykui, monkeypatch):
    api_server.faults[NODES] = refusing(403, "Forbidden")
    result = ykui("record", night.url, "-o", path, "--kubernetes")
    assert result.code == 2
    assert "cannot list the pods and the nodes: Error from server (Forbidden)" in result.err
    monkeypatch.setenv("PATH", "")
    assert "kubectl is not on the PATH" in ykui("record", night.url, "-o", path, "--kubernetes").err
    assert not path.exists()
