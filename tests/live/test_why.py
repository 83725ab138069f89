"""`ykui why` about a running cluster and about a recording."""

import json
import re

import pytest

from tests.support.recordings import recorded_night

APPS = "/ws/v1/partition/default/applications/active"


@pytest.fixture(params=["running", "recorded"])
def why_at_100s(request, ykui, night):
    if request.param == "running":
        url = night("1.9", second=100).url
        return lambda *arguments: ykui("why", url, *arguments)
    return lambda *arguments: ykui("why", recorded_night("1.9"), *arguments, "--at", "100s")


def test_a_waiting_pod_gets_its_reason_and_yunikorns_log(why_at_100s):
    text = why_at_100s("train-2-rank-2").out
    assert text.startswith("train-2-rank-2, waiting for 10s\n")
    assert "cluster_full: The cluster is full: nvidia.com/gpu 4 + 1 > 4" in text
    assert "Not enough queue quota" in text
    answer = why_at_100s("train-2/train-2-rank-2", "--json").json
    assert (answer["reason"], answer["waited_ms"], answer["yunikorn"]) == ("cluster_full", 10_000, "1.9")


def test_a_queue_or_an_app_gets_its_waits_by_reason(why_at_100s):
    def groups(subject):
        return [(each["reason"], each["pods"]) for each in why_at_100s(subject, "--json").json["waiting"]]

    assert groups("ROOT.etl") == [("gang_waiting", 4), ("queue_max", 16)]
    assert groups("spark-3") == [("gang_waiting", 1), ("queue_max", 1)]
    assert "root.etl would go above its maximum: vcore 19 + 2 > 20" in why_at_100s("root").out


def test_a_node_a_running_pod_and_a_misspelt_name(why_at_100s):
    assert "It has vcore 16, memory 64Gi, nvidia.com/gpu 2" in why_at_100s("gpu-0").out
    running = why_at_100s("train-2-rank-0", "--json").json
    assert (running["reason"], running["node"]) == ("running", "gpu-0")
    unknown = why_at_100s("root.elt")
    assert (unknown.code, "did you mean 'root.etl'" in unknown.err) == (2, True)


def test_a_recording_leads_from_its_end_to_the_time_of_a_wait(ykui):
    path = recorded_night("1.9")
    life = ykui("why", path, "train-2-rank-2").out
    assert "It started on gpu-0, after 27.9s" in life
    moment = re.search(r"--at (\S+),", life)[1]
    assert ykui("why", path, "train-2-rank-2", "--at", moment, "--json").json["waited_ms"] == 13_000
    assert ykui("why", path, "train-2-rank-2", "--at", "0s", "--json").json["reason"] == "not_arrived"
    assert "Give --at a time from 2026-12-31 19:48:50 UTC" in ykui("why", path, "spark-3").err
    assert "'9h' is not in the recording" in ykui("why", path, "root", "--at", "9h").err


def test_a_name_in_two_namespaces_is_not_guessed(ykui, server):
    apps = json.loads(server.recorded(APPS))
    first, second, *_ = [ask for app in apps for ask in app.get("requests") or ()]
    for ask, namespace in ((first, "a"), (second, "b")):
        ask["allocationTags"] = {"kubernetes.io/meta/podName": "web-0", "kubernetes.io/meta/namespace": namespace}
    server.routes[APPS] = lambda handler: handler.answer(200, json.dumps(apps).encode())
    assert "give one of a/web-0 and b/web-0" in ykui("why", server.url, "web-0").err
    assert ykui("why", server.url, "b/web-0", "--json").json["app"] == second["applicationId"]


@pytest.mark.parametrize("option", [("--at", "10s"), ("--set", "load=2"), ("--until", "1m"), ("--remedy-time", "1m")])
def test_options_for_a_scenario_are_refused(option, ykui, server):
    assert (ykui("why", server.url, "root", *option).code, server.requests) == (2, [])
