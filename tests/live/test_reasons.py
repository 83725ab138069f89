"""Why pods wait, on the nights of real clusters."""

import json
from collections import Counter

import pytest

from yksched.constraints import Taint
from ykui.live.explanations import explain
from ykui.playback.state import Subject

APPS = "/ws/v1/partition/default/applications/active"
DUMP = "/debug/fullstatedump"
GPU_TAINT = Taint("nvidia.com/gpu", "present", "NoSchedule")


def pending_of(ykui, server, *options):
    return {each["pod"]: each for each in ykui("attach", server.url, "--once", "--json", *options).json["pending"]}


def by_pod(diagnosis):
    return {ask.name: diagnosis.of(app, ask) for app, ask in diagnosis.pending}


def change_apps(server, change):
    """From now on the server gives the apps of this moment, after `change` has had them by their ids."""
    apps = {app["applicationID"]: app for app in json.loads(server.recorded(APPS))}
    change(apps)
    body = json.dumps(list(apps.values())).encode()
    server.routes[APPS] = lambda handler: handler.answer(200, body)


def waiting_pod(*messages, cores=1):
    """The last message is the latest, by a second."""
    log = [{"message": text, "count": 1, "lastOccurrence": second * 10**9} for second, text in enumerate(messages)]
    return {"allocationKey": "new", "resource": {"vcore": 1000 * cores, "pods": 1}, "allocationLog": log}


@pytest.mark.slow
@pytest.mark.parametrize("release", ["1.6", "1.7", "1.8", "1.9"])
def test_all_night_the_simulator_agrees_with_what_yunikorn_logged(release, night, polls):
    poll_at = polls(night(release))
    reasons = Counter()
    for second in range(10, 300, 10):
        diagnosis = poll_at(second)
        assert diagnosis.troubles == {}
        for app, ask in diagnosis.pending:
            why = diagnosis.of(app, ask)
            reasons[why.reason] += 1
            if ask.log:
                assert why.is_simulated, (second, ask.name)
                assert why.reason != "in_line", (second, ask.name)
    assert reasons.keys() >= {"queue_max", "max_applications", "gang_waiting", "cluster_full"}
    assert None not in reasons


def test_a_free_node_with_a_taint_is_not_said_to_take_the_pod(ykui, night):
    pod = pending_of(ykui, night("1.7", second=30))["query-2-part0-0"]
    assert pod["reason"] == "no_node"
    assert "2 tainted" in pod["message"]
    assert pod["caveat"] is None


def test_without_dumps_the_pods_own_log_gives_the_reason(ykui, night):
    server = night("1.7", second=30)
    pod = pending_of(ykui, server, "--no-dumps")["query-2-part0-0"]
    assert pod["reason"] == "no_node"
    assert "failed plugin: 'TaintToleration': node(s) had untolerated taint {nvidia.com/gpu: present}" in pod["message"]
    assert server.dumps_taken() == 0


@pytest.mark.parametrize(
    ("app", "log", "reason", "words"),
    [
        ("shop", [], "in_line", "would fit"),
        ("shop", ["failed plugin: 'VolumeBinding'\nno volume"], "no_node", "'VolumeBinding': no volume"),
        ("shop", ["Not enough queue quota", "Preemption does not help"], "no_node", "No node had room"),
        ("shop", ["Not enough user quota"], "user_limit", "Not enough user quota"),
        ("shop", ["Not enough queue quota"], "cluster_full", "Not enough queue quota"),
        ("query-0", ["Not enough queue quota"], "queue_max", "Not enough queue quota"),
    ],
)
def test_a_pod_that_was_passed_over_is_never_in_line(app, log, reason, words, ykui, night):
    server = night("1.9", second=10)
    change_apps(server, lambda apps: apps[app].update(requests=[waiting_pod(*log)]))
    pod = pending_of(ykui, server)["new"]
    assert pod["reason"] == reason
    assert words in pod["message"]
    assert ("No state dump has described this pod" in (pod["caveat"] or "")) == (reason == "in_line")


def test_a_pod_that_was_tried_is_not_in_line_although_its_log_is_empty(ykui, night):
    server = night("1.9", second=10)
    change_apps(server, lambda apps: apps["shop"].update(requests=[waiting_pod() | {"schedulingAttempted": True}]))
    assert pending_of(ykui, server)["new"]["reason"] == "no_node"


def test_a_pod_of_an_app_that_is_backed_off_is_not_in_line(ykui, night):
    server = night("1.9", second=10)
    change_apps(server, lambda apps: apps["shop"].update(requests=[waiting_pod()], backoffDeadline=2 * 10**18))
    assert pending_of(ykui, server)["new"]["reason"] == "backoff"


@pytest.mark.parametrize(
    ("has_run_there", "log", "words"),
    [
        (False, [], "2 tainted"),
        (True, [], "it would fit on gpu-"),
        (True, ["node(s) had untolerated taint {nvidia.com/gpu: present}"], "2 tainted"),
    ],
)
def test_tolerations_are_learned_from_where_the_app_ran_and_from_the_log(has_run_there, log, words, night, polls):
    server = night("1.9", second=10)
    poll_at = polls(server)
    if has_run_there:
        change_apps(server, lambda apps: apps["shop"]["allocations"][0].update(nodeId="gpu-0"))
    poll_at(10)
    # That pod has left the GPU node again. A new one is so large that only the GPU nodes have room for it.
    change_apps(server, lambda apps: apps["shop"].update(requests=[waiting_pod(*log, cores=15)]))
    assert words in by_pod(poll_at(10))["new"].message


def test_a_gangs_held_driver_is_shown_with_what_stops_its_placeholders(night, polls):
    poll_at = polls(night("1.9"))
    diagnosis = poll_at(30)
    app, driver = next(waiting for waiting in diagnosis.pending if waiting.ask.name == "spark-1-driver-0")
    assert driver.request == {"vcore": 1000, "memory": 3 << 30, "pods": 1}
    assert diagnosis.waited(driver) == 12_000
    assert diagnosis.of(app, driver).reason == "gang_waiting"
    assert "root.etl is at its maximum: vcore 20 + 3 > 20" in str(explain(diagnosis, [], Subject("pod", driver.key)))
    assert "spark-1-driver-0" not in by_pod(poll_at(120))


def test_a_node_shows_its_taints_and_labels(night, polls):
    diagnosis = polls(night("1.9"))(10)
    explanation = str(explain(diagnosis, [], Subject("node", "gpu-0")))
    assert str(GPU_TAINT) in explanation
    assert "pool=gpu" in explanation


def test_a_logged_message_stays_on_one_line_of_the_table(ykui, night):
    lines = ykui("attach", night("1.7", second=30).url, "--once").out.splitlines()
    (row,) = [line for line in lines if line.startswith("query-2-part0-0")]
    assert "'TaintToleration': node(s) had untolerated taint" in row
    assert not any(line.startswith("node(s)") for line in lines)


def test_a_dump_is_taken_only_for_a_pod_or_a_node_that_is_new(night, polls):
    server = night("1.9")
    poll_at = polls(server)
    counts = []
    for second in (10, 10, 30, 30):  # Nothing waits at 10 s, and a gang does at 30 s.
        poll_at(second)
        counts.append(server.dumps_taken())
    assert counts == [1, 1, 2, 2]


def test_dumps_keep_the_scheduler_busy_for_a_twentieth_of_the_time_at_most(night, polls):
    server = night("1.9")
    asked_at = []

    def dump_in_five_seconds(handler):
        asked_at.append(server.second)
        server.second += 5
        handler.answer(200, server.recorded(DUMP))

    server.routes[DUMP] = dump_in_five_seconds
    poll_at = polls(server)
    for second in range(10, 130, 10):
        poll_at(second)
    assert asked_at == [10, 110]


def test_a_dump_that_fails_is_noted_and_is_tried_again_after_a_minute(night, polls):
    server = night("1.7")
    server.routes[DUMP] = lambda handler: handler.answer(403)
    poll_at = polls(server)
    diagnosis = poll_at(30)
    assert "No new labels, taints or selectors" in diagnosis.troubles["dump"]
    assert by_pod(diagnosis)["query-2-part0-0"].reason == "no_node"
    server.routes.clear()
    assert "dump" in poll_at(80).troubles
    assert "dump" not in poll_at(90).troubles
