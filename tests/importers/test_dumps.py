"""State dumps."""

import json
from datetime import UTC, datetime

import pytest

from tests.importers.objects import core_alone, job
from tests.support.building import config
from tests.support.recorded import REST, dump_at
from yksched import load_scenario
from yksched.constraints import Constraints, Toleration
from yksched.engine.time_machine import Goal, TimeMachine
from yksched.resources import nonzero
from yksched.scenario.apps import DaemonSet
from ykui.bench.large_dump import large_dump

GPU_TAINT = {"key": "gpu", "effect": "NoSchedule"}


@pytest.fixture
def imported(ykui, write, tmp_path):
    """The run of a dump's scenario, at the dump's own moment."""

    def run(dump, *more):
        result = ykui("import", write("dump.json", json.dumps(dump)), "-o", "s.yaml", "--force", *more)
        assert result.code == 0, result.err
        history = TimeMachine(core_alone(load_scenario(tmp_path / "s.yaml")))
        history.run_due_actions()
        return history

    return run


def recorded(second=90):
    return json.loads(dump_at(second).read_text())


def app_in(dump, app_id):
    return next(app for app in dump["applications"] if app["applicationID"] == app_id)


def queues_of(queue):
    return [queue, *(each for child in queue.get("children", ()) for each in queues_of(child))]


@pytest.mark.parametrize("second", [10, 50, 90])
def test_every_pod_is_on_its_node_with_the_same_usage_and_the_same_pods_waiting(second, imported):
    dump = recorded(second)
    history = imported(dump)
    history.seek(Goal("now", 1000))
    simulation, apps = history.simulation, dump["applications"]
    placed = {each["allocationKey"]: each["nodeId"] for app in apps for each in app.get("allocations", ())}
    waiting = {each["allocationKey"]: None for app in apps for each in app.get("requests", ())}
    assert {name: ask.node for name, ask in simulation.workload.pods.items()} == placed | waiting
    for queue in queues_of(dump["queues"][0]):
        assert nonzero(simulation.scheduler.queue(queue["queuename"]).usage) == queue.get("allocatedResource", {})
    for node in dump["nodes"][0]["nodesInfo"]:
        own = simulation.scheduler.nodes.by_name[node["nodeID"]]
        assert (nonzero(own.free), list(own.reservations)) == (node["available"], node.get("reservations", []))


@pytest.mark.parametrize("at", [(), ("--at", "0s")])
def test_why_agrees_with_the_cluster_that_was_dumped(at, imported, ykui):
    for pod in (ask.name for ask in imported(recorded()).simulation.workload.pods.values() if not ask.node):
        ours, theirs = (
            ykui("why", "s.yaml", pod, "--json", *at).json,
            ykui("why", REST / "cluster.yaml", pod, "--at", "90s", "--json").json,
        )
        assert [ours.get(key) for key in ("reason", "queue", "over", "nodes")] == [
            theirs.get(key) for key in ("reason", "queue", "over", "nodes")
        ]
        assert not at or ours["waited"] == theirs["waited"] + 100


def test_under_another_config_pinned_apps_stay_and_that_is_said(imported, ykui, write):
    imported(recorded())
    other = write("q.yaml", json.dumps(config({"name": "default"}, {"name": "adhoc"})))
    result = ykui("diff", "s.yaml", "--config", other, "--json").json
    assert (result["moved"], result["rejected"]) == ([], [])
    assert "6 pinned apps stayed where they were" in result["notes"][0]
    assert result["queues"]["root.adhoc"]["after"]["waiting"] < result["queues"]["root.adhoc"]["before"]["waiting"]
    assert imported(recorded(), other).simulation.scheduler.queue("root.etl").draining


def with_shim(dump, **pod):
    """As a real cluster has it: a pod's key is its uid, and the shim knows its name and what it selects."""
    tags = {"kubernetes.io/meta/podName": "wide-1", "kubernetes.io/meta/namespace": "etl"}
    app_in(dump, "wide")["requests"][0] |= {"allocationKey": "uid-1", "allocationTags": tags}
    big = {"nodeID": "big", "capacity": {"vcore": 64_000, "memory": 1 << 40, "pods": 9}, "schedulable": True}
    dump["nodes"][0]["nodesInfo"].append(big)
    nodes = {"big": {"labels": {"pool": "gpu", "kubernetes.io/hostname": "big"}, "taints": [GPU_TAINT]}}
    return dump | {
        "rmDiagnostics": {"cache": {"nodes": nodes, "pods": {"etl/wide-1": {"name": "wide-1", "uid": "uid-1", **pod}}}}
    }


def test_the_shim_supplies_names_labels_taints_and_selectors(imported, ykui):
    imported(with_shim(recorded()))
    assert ykui("why", "s.yaml", "wide-1", "--json").json["nodes"]["taint"] == 1
    imported(with_shim(recorded(), nodeSelector={"pool": "cpu"}, tolerations=[GPU_TAINT]))
    assert ykui("why", "s.yaml", "wide-1", "--json").json["nodes"]["selector"] == 1


def test_a_running_pod_keeps_its_selector_and_tolerates_what_it_runs_under(imported):
    dump = with_shim(recorded())
    on_gpu, elsewhere = app_in(dump, "toy")["allocations"][:2]
    on_gpu["nodeId"] = "big"
    dump["rmDiagnostics"]["cache"]["pods"] |= {
        "a": {"uid": on_gpu["allocationKey"], "nodeSelector": {"pool": "gpu"}},
        "b": {"uid": elsewhere["allocationKey"], "nodeSelector": {"pool": "a label that its node has lost"}},
    }
    simulation = imported(dump).simulation
    groups = {name: group for app in simulation.scenario.apps for group in app.pods for name in group.names}
    assert groups[on_gpu["allocationKey"]].constraints == Constraints((("pool", "gpu"),), (), (Toleration("gpu"),))
    assert simulation.scheduler.nodes.by_name["big"].labels["pool"] == "gpu"
    assert simulation.workload.pods[elsewhere["allocationKey"]].node == elsewhere["nodeId"]


def test_a_missing_toleration_is_assumed_unless_the_log_blames_the_taint(imported, ykui, tmp_path):
    dump = with_shim(recorded(), nodeSelector={"pool": "gpu"})
    imported(dump)
    assert ykui("why", "s.yaml", "wide-1", "--json").json["node"] == "big"
    assert "The dump has no tolerations" in (tmp_path / "s.yaml").read_text()
    app_in(dump, "wide")["requests"][0]["allocationLog"] = [
        {"message": "node(s) had untolerated taint {gpu: }", "count": 1}
    ]
    imported(dump)
    assert ykui("why", "s.yaml", "wide-1", "--json").json["reason"] == "no_node"


def test_a_gang_keeps_its_placeholders_and_what_is_left_of_its_timeout(imported):
    dump = recorded(50)
    app = imported(dump).simulation.scheduler.apps["nightly"]
    assert (len(app.placeholders), app.placeholder_deadline) == (3, 900_000)

    dump["timestamp"] -= dump["timestamp"] % 10**9
    placed = datetime.fromtimestamp(dump["timestamp"] // 10**9 - 20, UTC).isoformat()
    status = {"conditions": [{"type": "PodScheduled", "status": "True", "lastTransitionTime": placed}]}
    record = {"uid": "nightly/tg-executor-0", "status": status}
    dump["rmDiagnostics"] = {"cache": {"pods": {"default/placeholder": record}}}
    assert imported(dump).simulation.scheduler.apps["nightly"].placeholder_deadline == 880_000


@pytest.mark.parametrize(
    ("version", "flags", "release", "words"),
    [
        ("1.7.0", (), "1.7", "The release is YuniKorn 1.7, since the dump names version 1.7.0"),
        ("1.5.2", (), "1.6", "the nearest that ykui models: the dump names version 1.5.2"),
        ("latest", (), "1.9", "the dump names version latest, which is no release"),
        ("1.7.0", ("--yunikorn", "1.8"), "1.8", "as you asked, although the dump names version 1.7.0"),
    ],
)
def test_the_release_comes_from_the_build_information(version, flags, release, words, ykui, write, tmp_path):
    dump = recorded() | {"clusterInfo": [{"rmBuildInformation": [{"buildVersion": version}]}]}
    assert words in ykui("import", write("dump.json", json.dumps(dump)), "-o", "s.yaml", *flags).out
    assert load_scenario(tmp_path / "s.yaml").rules.release == release


def test_the_dumps_settings_apply_to_manifests_given_with_it(imported, write):
    dump = recorded()
    new_work = write("job.json", json.dumps(job(pod_metadata={"labels": {"applicationId": "new"}})))
    assert "new" in [app.id for app in imported(dump, new_work).simulation.scenario.apps]
    dump["config"]["Extra"] = {"admissionController.filtering.processNamespaces": "^spark-"}
    assert "new" not in [app.id for app in imported(dump, new_work).simulation.scenario.apps]


def test_a_daemon_sets_pods_are_marked_and_what_is_assumed_is_a_caveat(imported):
    dump = recorded()
    running = app_in(dump, "toy")["allocations"][:2]
    for pod, name in zip(running, ("log-agent-x7k2p", "log-agent-9bq4z"), strict=True):
        pod["allocationTags"] = {"kubernetes.io/meta/podName": name, "yunikorn.apache.org/requiredNode": pod["nodeId"]}
    scenario = imported(dump, "--duration", "5m").simulation.scenario
    marks = {name: group.daemon_set for app in scenario.apps for group in app.pods for name in group.names}
    assert {name: mark for name, mark in marks.items() if mark} == {
        "log-agent-x7k2p": DaemonSet("log-agent"),
        "log-agent-9bq4z": DaemonSet("log-agent"),
    }
    caveats = " ".join(caveat.text for caveat in scenario.caveats)
    assert "run for 5m" in caveats and "No further app arrives" in caveats and "no rmDiagnostics" in caveats
    assert "Apps that have ended" not in caveats


def test_a_services_pod_in_a_dump_does_not_end(imported):
    dump = with_shim(recorded(), labels={"pod-template-hash": "5d8f"})
    apps = imported(dump, "--duration", "1m").simulation.scenario.apps
    endless = [group.names for app in apps for group in app.pods if group.duration is None]
    assert endless == [("wide-1",)]


def test_the_pods_that_a_gathering_gang_holds_back_come_from_the_shim(imported, ykui):
    dump = recorded(50)
    nightly = app_in(dump, "nightly")
    nightly["requests"] = [nightly["allocations"].pop()]
    held = {"name": "exec-1", "uid": "u", "schedulerName": "yunikorn", "labels": {"applicationId": "nightly"}}
    held |= {
        "annotations": {"yunikorn.apache.org/task-group-name": "executor"},
        "containers": [{"resources": {"requests": {"cpu": "3"}}}],
    }
    history = imported(dump | {"rmDiagnostics": {"cache": {"pods": {"default/exec-1": held}}}})
    assert "exec-1" not in history.simulation.workload.pods
    assert ykui("why", "s.yaml", "exec-1", "--at", "5s", "--json").json["placeholder"] == "nightly/tg-executor-0"


def test_a_dynamic_queue_keeps_its_namespaces_quota_and_an_app_its_state(imported):
    dump = recorded()
    queues_of(dump["queues"][0])[-1]["maxResource"] = {"vcore": 3500}
    app_in(dump, "query-2")["applicationState"] = "Running"
    app_in(dump, "toy")["requests"][0]["triggeredPreemption"] = True
    simulation = imported(dump).simulation
    assert simulation.scheduler.queue("root.sandbox.dev").maximum == {"vcore": 3500}
    assert (
        simulation.scheduler.apps["query-2"].state == "Running"
        and simulation.workload.pods["toy/worker-3"].has_preempted
    )


def test_waiting_pods_keep_their_order(imported):
    dump = recorded()
    asks = app_in(dump, "query-2")["requests"]
    asks[1]["requestTime"] -= 10**9
    asks.append(asks[0] | {"allocationKey": "urgent", "priority": "7"})
    order = [ask.name for ask in imported(dump).simulation.scheduler.apps["query-2"].pending]
    assert order == ["urgent", "query-2/worker-1", "query-2/worker-0"]


def test_identical_nodes_and_pods_are_folded(imported):
    scenario = imported(large_dump(50, 500)).simulation.scenario
    assert (len(scenario.nodes), scenario.pod_count) == (1, 500)
    assert max(len(app.pods) for app in scenario.apps) == 4


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ('"vcore": 8000', '"vcore": "lots"', "capacity.vcore: 'lots' is not a whole number"),
        ('"applications": [', '"aplications": [', "did you mean 'applications'?"),
        ('"nodeID": "worker-1"', '"nodeID": "worker-0"', "two nodes are called 'worker-0'"),
        ('"nodeID": "worker-1"', '"nodeID": "w\\u001b[2J"', "control or invisible"),
        ('"partition": "default"', '"partition": "DEFAULT"', "no partition called 'DEFAULT'"),
        ('"airflow"', '"\\ud83d\\ude00 \\ud800"', "half of a character"),
        ('"logLevel"', "", "not valid JSON"),
    ],
)
def test_a_fault_has_its_line_and_nothing_is_written(old, new, words, ykui, write, tmp_path):
    result = ykui("import", write("d.json", dump_at(90).read_text().replace(old, new)).name, "-o", "s.yaml")
    assert result.code == 2 and words in result.err and result.err.split(":")[1].isdecimal()
    assert not (tmp_path / "s.yaml").exists()


def test_nothing_is_overwritten_unless_forced(ykui, write):
    old = write("s.yaml", "mine")
    assert ykui("import", dump_at(10), "-o", old).code == 2 and old.read_text() == "mine"
    assert ykui("import", dump_at(10), "-o", old, "--force").code == 0 and "version:" in old.read_text()
