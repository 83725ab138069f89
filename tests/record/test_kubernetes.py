"""`ykui record --kubernetes`, against a stand-in for the API server."""

import json
import threading
import time
from contextlib import closing

import pytest

from tests.support.recordings import record
from tests.support.server import Server
from ykui.observed.recording import Topic
from ykui.observed.store import read_recording

pytest.importorskip("lightkube")

SECRET = "hunter2"
SHOP_REPLICA = {
    "apiVersion": "v1",
    "kind": "Pod",
    "metadata": {
        "name": "shop-replica-0",
        "namespace": "web",
        "uid": "4598e2b8-5476-4114-9937-cd91afcda1b2",
        "resourceVersion": "7",
        "creationTimestamp": "2026-12-31T19:48:03Z",
        "labels": {"applicationId": "shop", "team": SECRET},
        "annotations": {"kubectl.kubernetes.io/last-applied-configuration": SECRET},
        "ownerReferences": [{"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": "shop-5d9", "uid": "1"}],
    },
    "spec": {
        "schedulerName": "yunikorn",
        "tolerations": [{"key": "spot", "operator": "Exists"}],
        "containers": [{"name": "main", "command": [SECRET], "env": [{"name": "PASSWORD", "value": SECRET}]}],
    },
}
WORKER = {
    "apiVersion": "v1",
    "kind": "Node",
    "metadata": {"name": "worker-0", "resourceVersion": "8", "labels": {"pool": "general"}},
    "spec": {"unschedulable": True, "taints": [{"key": "spot", "effect": "NoSchedule"}]},
}


def answering(*objects):
    def route(handler):
        if "watch=true" not in handler.path:
            handler.answer(200, json.dumps({"metadata": {}, "items": objects}).encode())
            return
        assert "resourceVersion=" in handler.path  # Without one, a real server may never answer.
        lines = [json.dumps({"type": "ADDED", "object": each}) + "\n" for each in objects]
        handler.answer(200, "".join(lines).encode())
        time.sleep(5)

    return route


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


@pytest.fixture
def api_server(write, monkeypatch):
    with Server(second=0) as server:
        server.routes = {"/api/v1/pods": answering(SHOP_REPLICA), "/api/v1/nodes": answering(WORKER), "*": answering()}
        config = {
            "current-context": "test",
            "clusters": [{"name": "test", "cluster": {"server": server.url}}],
            "users": [{"name": "test", "user": {"token": SECRET}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
        }
        monkeypatch.setenv("KUBECONFIG", str(write("kubeconfig", json.dumps(config))))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield server


def test_it_gives_tolerations_owners_and_cordons_and_needs_no_dump(api_server, night, path, monkeypatch):
    from ykui.observed.watching import KubernetesWatcher

    monkeypatch.setenv("YKUI_TOKEN", SECRET)
    deadline = time.monotonic() + 30
    with closing(KubernetesWatcher()) as watcher:
        while time.monotonic() < deadline:  # The watches run in threads.
            record(night, path, [10], watcher)
            recording = read_recording(path)
            pod = next(pod for pod in recording.pods if pod.name == "shop-replica-0")
            node = recording.timeline(Topic.NODE_DETAILS, "worker-0").at_or_first(0)
            if pod.spec and node:
                break
    assert (pod.spec, pod.owner) == ({"tolerations": [{"key": "spot", "operator": "Exists"}]}, "ReplicaSet/shop-5d9")
    assert (node["labels"], node["unschedulable"]) == ({"pool": "general"}, True)
    assert night.dumps_taken() == 0
    assert SECRET.encode() not in path.read_bytes()
    assert all(headers["Authorization"] == f"Bearer {SECRET}" for _, headers in api_server.requests)


def test_a_pod_that_a_restarted_core_has_forgotten_ends_when_kubernetes_says(api_server, night, path):
    from ykui.observed.watching import KubernetesWatcher

    finished = {"name": "main", "image": "", "imageID": "", "ready": False, "restartCount": 0}
    finished["state"] = {"terminated": {"exitCode": 0, "finishedAt": "2026-12-31T19:48:45Z"}}
    ended = SHOP_REPLICA | {"status": {"phase": "Succeeded", "containerStatuses": [finished]}}
    may_end = threading.Event()

    def watch_pods(handler):
        if "watch=true" not in handler.path:
            answering()(handler)
            return
        handler.answer(200, json.dumps({"type": "ADDED", "object": SHOP_REPLICA}).encode() + b"\n")
        may_end.wait(30)
        handler.wfile.write(json.dumps({"type": "MODIFIED", "object": ended}).encode() + b"\n")
        time.sleep(5)

    def replica():
        return next(pod for pod in read_recording(path).pods if pod.name == "shop-replica-0")

    api_server.routes["/api/v1/pods"] = watch_pods
    uid = SHOP_REPLICA["metadata"]["uid"]
    with closing(KubernetesWatcher()) as watcher:
        wait_until(lambda: watcher.is_alive(uid))
        record(night, path, [10], watcher)
        night.instance = "second"
        night.recorded_events = list
        night.routes["/ws/v1/partition/default/applications/active"] = lambda handler: handler.answer(200, b"null")
        record(night, path, [20, 30], watcher)
        assert replica().ended_at is None
        may_end.set()
        wait_until(lambda: not watcher.is_alive(uid))
        record(night, path, [60], watcher)
    assert (replica().why, replica().ended_at) == ("finished", (night.start + 42) * 1000)


def test_while_a_watch_fails_dumps_are_taken_and_that_is_said_once(api_server, night, path, ykui):
    def list_but_fail_to_watch(handler):
        if "watch=true" in handler.path:
            handler.answer(504)
        else:
            answering(WORKER)(handler)

    api_server.routes["/api/v1/nodes"] = list_but_fail_to_watch
    night.second = 10
    result = ykui("record", night.url, "-o", path, "--kubernetes", "--for", "2s", "--interval", "300ms")
    assert result.err.count("cannot watch the nodes") == 1
    assert read_recording(path).timeline(Topic.NODE_DETAILS, "gpu-0").at_or_first(0)["taints"]


def test_a_kubeconfig_that_does_not_work_is_refused_at_once(api_server, night, path, write, ykui):
    api_server.routes["/api/v1/nodes"] = lambda handler: handler.answer(403)
    result = ykui("record", night.url, "-o", path, "--kubernetes")
    assert result.code == 2
    assert "cannot list the pods and the nodes" in result.err
    write("kubeconfig", f"users: [{{token: {SECRET}")
    result = ykui("record", night.url, "-o", path, "--kubernetes")
    assert result.code == 2
    assert SECRET not in result.err
    assert not path.exists()
