"""Histories from kubectl: a list with finished pods, and the output of a watch."""

import json
import lzma
from datetime import UTC, datetime, timedelta

import pytest

from tests.importers.objects import NODES, pod, worker
from tests.record.test_importing import means_by_kind, simulated_waits, true_waits
from tests.support.recorded import ROOT
from tests.support.recordings import true_pods
from yksched.scenario.apps import DaemonSet
from yksched.scenario.events import AddNodes, Cordon

NIGHTS = ROOT / "tests/data/histories"


def time(second):
    return (datetime(2026, 3, 4, 9, tzinfo=UTC) + timedelta(seconds=second)).strftime("%Y-%m-%dT%H:%M:%SZ")


def past_pod(name, created, started=None, ended=None, *, deleted=None, labels=(), scheduler="yunikorn"):
    metadata = {"uid": name, "creationTimestamp": time(created), "labels": {"applicationId": "a", **dict(labels)}}
    if deleted is not None:
        metadata |= {"deletionTimestamp": time(deleted + 30), "deletionGracePeriodSeconds": 30}
    made = pod(name, metadata, schedulerName=scheduler)
    made["status"] = {"phase": "Pending"}
    if started is not None:
        made["spec"]["nodeName"] = "n"
        scheduled = {"type": "PodScheduled", "status": "True", "lastTransitionTime": time(started)}
        made["status"] = {"phase": "Running", "conditions": [scheduled]}
    if ended is not None:
        state = {"terminated": {"finishedAt": time(ended)}}
        made["status"] |= {"phase": "Succeeded", "containerStatuses": [{"name": "main", "state": state}]}
    return made


def events(*pairs):
    return "".join(json.dumps({"type": kind, "object": made}) + "\n" for kind, made in pairs)


def run_times(scenario):
    """By the names of the pods."""
    groups = [group for app in scenario.apps for group in app.pods]
    return {name: group.duration_of(number) for group in groups for number, name in enumerate(group.names)}


@pytest.mark.slow
@pytest.mark.parametrize("release", ["1.6", "1.7", "1.8", "1.9"])
@pytest.mark.parametrize("with_watch", [False, True], ids=["list", "watch"])
def test_a_real_night_replays_close_to_the_truth(imported, release, with_watch):
    more = "--history"
    if with_watch:
        more = NIGHTS / f"{release}-watch.json.xz"
    scenario = imported.files(NIGHTS / f"{release}-kubectl.json.xz", more, "--yunikorn", release)
    assert len(scenario.apps) == 25
    assert [type(event.change) for event in scenario.events if isinstance(event.change, AddNodes)] == [AddNodes]

    truth = true_pods(release)
    simulated = means_by_kind(simulated_waits(scenario))
    for kind, true in means_by_kind(true_waits(truth)).items():
        assert simulated[kind] == pytest.approx(true, abs=max(1000, 0.25 * true))
    # Kubernetes gives each time only to the second.
    durations = run_times(scenario)
    for each in truth:
        if each.get("why") == "finished" and each["app"].startswith(("query", "train")):
            assert durations[each["name"]] == pytest.approx(each["ended"] - each["started"], abs=1100)


def test_a_watch_without_event_types_gives_the_same_and_finds_the_victim(imported, write):
    watch = NIGHTS / "1.7-watch.json.xz"
    with_types = imported.files(watch)
    assert "were preempted: spark-1-executor-1." in imported.said
    assert "There are no nodes" in imported.said
    objects = [json.loads(line)["object"] for line in lzma.decompress(watch.read_bytes()).splitlines()]
    assert imported.files(write("plain.json", "\n".join(json.dumps(each, indent=4) for each in objects))) == with_types


def test_a_pod_runs_from_its_node_to_its_end(imported):
    scenario = imported(past_pod("x", 0, 40, 100), worker(), flags=["--history"])
    assert (run_times(scenario), scenario.until) == ({"x": 60_000}, None)
    assert "root.default 1 40s 2.5s" in " ".join(imported.said.split())


def test_an_old_service_does_not_make_the_history_long(imported):
    service = past_pod("web", -(10**7), -(10**7), labels={"applicationId": "web"})
    scenario = imported(service, past_pod("x", 0, 2, 100), worker(), flags=["--history"])
    assert scenario.until == 100_000
    assert scenario.apps[0].pods[0].running_on.pods == 1


def test_an_unfinished_job_is_cut_off_but_no_service_and_no_daemon_set(imported):
    agent = past_pod("agent-x7k2p", 0, 2, labels={"applicationId": "agents"})
    agent["metadata"]["ownerReferences"] = [{"kind": "DaemonSet", "name": "agent"}]
    its_node = {"matchFields": [{"key": "metadata.name", "operator": "In", "values": ["n"]}]}
    required = {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [its_node]}}
    agent["spec"]["affinity"] = {"nodeAffinity": required}
    web = past_pod("web", 0, 2, labels={"applicationId": "web", "pod-template-hash": "5d8f"})
    unfinished = past_pod("y", 10, 12, labels={"applicationId": "unfinished"})
    scenario = imported(agent, web, unfinished, past_pod("x", 0, 2, 100), worker(), flags=["--history"])
    apps = {app.id: app for app in scenario.apps}
    assert [app.id for app in scenario.apps if app.cut_off] == ["unfinished"]
    assert apps["agents"].pods[0].daemon_set == DaemonSet("agent")
    assert "Cut off at the end: pods that still ran go on for ever: y." in [each.text for each in scenario.caveats]


def test_a_queue_whose_replay_is_far_from_reality_gets_a_caveat_in_the_file(imported):
    def caveats_on_queues(started, *flags):
        scenario = imported(past_pod("x", 0, started, 100), worker(), flags=["--history", *flags])
        return [(each.queues, each.text) for each in scenario.caveats if each.queues]

    text = "The replay is far from reality in root.default: its apps waited 40s on average, and wait 2.5s here."
    assert caveats_on_queues(40) == [(("root.default",), text)]
    assert caveats_on_queues(3) == caveats_on_queues(40, "--no-replay") == []


def test_a_part_of_the_time(imported):
    pods = past_pod("x", 0, 10, 100), past_pod("y", 50, 100, 200), past_pod("z", 190, 200, 300)
    scenario = imported(*pods, worker(), flags=["--history", "--from", "09:01", "--to", "09:03"])
    assert (run_times(scenario), scenario.until) == ({"x": 40_000, "y": 100_000}, 120_000)


def test_an_id_that_comes_back_is_a_new_app_and_spark_without_executors_is_warned_of(imported):
    driver = {"spark-role": "driver"}
    pods = past_pod("x", 0, 2, 60, labels=driver), past_pod("y", 3600, 3602, 3660, labels=driver)
    scenario = imported(*pods, flags=["--history", *NODES])
    assert [app.at for app in scenario.apps] == [0, 3_600_000]
    assert "have no executors" in imported.said


def test_other_schedulers_pods_are_yunikorns_only_where_it_has_none(imported):
    other = past_pod("other", 0, 1, 31, scheduler="default-scheduler")
    assert run_times(imported(other, worker(), flags=["--history"])) == {"other": 30_000}
    assert run_times(imported(other, past_pod("x", 0, 2, 4), worker(), flags=["--history"])) == {"x": 2000}


def test_a_cordoned_node_was_open_for_its_pods_and_a_missing_one_is_warned_of(imported):
    node = worker(unschedulable=True, taints=[{"key": "node.kubernetes.io/unschedulable", "effect": "NoSchedule"}])
    node["metadata"]["creationTimestamp"] = time(-500)
    elsewhere = past_pod("y", 0, 3, 50)
    elsewhere["spec"]["nodeName"] = "gone"
    scenario = imported(past_pod("x", 0, 10, 100), elsewhere, node, flags=["--history"])
    assert (scenario.nodes[0].cordoned, scenario.nodes[0].taints) == (False, ())
    assert [(event.at, event.change) for event in scenario.events] == [(12_000, Cordon("n", True))]
    assert "the replay may have less room: gone" in imported.said


def test_a_deleted_pod_is_a_victim_only_if_it_is_replaced_at_once(imported, write):
    watch = events(
        ("DELETED", past_pod("victim", 0, 2, deleted=20)),
        ("ADDED", past_pod("again", 21)),
        ("DELETED", past_pod("done", 0, 2, deleted=50)),
        ("MODIFIED", past_pod("again", 21, 60, 130)),
    )
    assert run_times(imported.files(write("watch.json", watch), *NODES)) == {"victim": 70_000, "done": 48_000}


def test_a_watch_that_was_started_again_and_is_cut_short(imported, write):
    watch = events(
        ("ADDED", past_pod("gone", 0, 2)),
        ("ADDED", past_pod("stays", 0)),
        ("MODIFIED", past_pod("stays", 0, 30)),
        ("ADDED", past_pod("stays", 0, 30)),
        ("MODIFIED", past_pod("stays", 0, 30, 90)),
    )
    scenario = imported.files(write("watch.json", watch + watch[:100]), *NODES)
    assert run_times(scenario) == {"gone": 28_000, "stays": 60_000}
    assert "started again" in imported.said and "what follows the last whole event" in imported.said


def test_what_is_no_history_gets_advice(imported, write):
    assert "with -o json" in imported.error(write("pods.txt", "NAME   READY   STATUS    AGE\nx  1/1  Running  2m\n"))
    assert "--history needs pods" in imported.error(write("new.json", json.dumps(pod())), "--history")
    watch = events(("ADDED", past_pod("x", 0, 2, 9)))
    assert "watch.json:2: not valid JSON" in imported.error(write("watch.json", f"{watch}error: EOF\n{watch}"))
    assert "--copies" in imported.error(write("watch.json", watch), "--copies", "2")


def test_pods_that_look_alike_keep_what_sets_them_apart(imported):
    pods = [past_pod(f"p{number}", 0, 1, 60) for number in range(7)]
    pods[1]["spec"]["containers"][0]["resources"]["requests"]["cpu"] = "2"
    pods[2]["status"]["containerStatuses"][0]["allocatedResources"] = {"cpu": "3"}
    pods[3]["metadata"]["annotations"] = {"karpenter.sh/do-not-disrupt": "true"}
    for each in pods[4:6]:
        each["spec"]["volumes"] = [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]
    (app,) = imported(worker(), *pods, flags=("--history", "--no-replay")).apps
    assert [(group.names, group.resources["vcore"], group.evictable) for group in app.pods] == [
        (("p0", "p4", "p5", "p6"), 1000, True),
        (("p1",), 2000, True),
        (("p2",), 3000, True),
        (("p3",), 1000, False),
    ]
    assert "Volumes and their zones: Pod p4 and Pod p5." in imported.said
