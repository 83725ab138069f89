"""`ykui import night.ykr`, beside what really happened."""

import json
from collections import defaultdict
from statistics import fmean

import pytest

from tests.support.recordings import record, recorded_night, true_pods
from tests.support.server import NIGHTS, Night
from yksched import load_scenario
from yksched.config.loading import load_config
from yksched.results.sources import simulate
from yksched.scenario.apps import DaemonSet
from yksched.scenario.events import AddNodes, Cordon, Reconfigure
from ykui.observed.describing import Descriptions
from ykui.observed.lives import PodLife
from ykui.observed.manifests import NodeDetails

pytestmark = pytest.mark.slow
APPS = "/ws/v1/partition/default/applications/active"
NOT_READY = "node.kubernetes.io/not-ready"
KINDS = ("spark", "query", "train")


def means_by_kind(waits):
    return {kind: fmean(wait for app, wait in waits.items() if app.startswith(kind)) for kind in KINDS}


def true_waits(pods):
    """For each app, the time from the creation of its first pod until its first real pod started."""
    by_app = defaultdict(list)
    for pod in pods:
        if not pod["placeholder"]:
            by_app[pod["app"]].append(pod)
    return {app: min(pod["started"] for pod in own) - min(pod["created"] for pod in own) for app, own in by_app.items()}


def simulated_waits(scenario):
    results = simulate(scenario).apps
    return {app.id: results[app.id].started_ms - app.at for app in scenario.apps}


def imported(ykui, path, *options):
    result = ykui("import", path, "-o", "night.yaml", *options)
    assert result.code == 0, result.err
    return result.out, load_scenario("night.yaml")


@pytest.mark.parametrize("release", ["1.6", "1.7", "1.8", "1.9"])
def test_each_night_replays_close_to_the_truth(release, ykui):
    _, scenario = imported(ykui, recorded_night(release))
    assert (scenario.rules.release, len(scenario.apps)) == (release, 25)
    simulated = means_by_kind(simulated_waits(scenario))
    for kind, true in means_by_kind(true_waits(true_pods(release))).items():
        # In the night of 1.6 two gangs got their nodes in the other order. So does the scenario that was played.
        if (release, kind) == ("1.6", "spark"):
            assert simulated[kind] == pytest.approx(true, rel=0.25)
        else:
            assert simulated[kind] == pytest.approx(true, abs=min(5000, 0.25 * true))


def test_what_if_gives_what_the_other_config_really_did(ykui):
    _, scenario = imported(ykui, recorded_night("1.9"))
    simulated = means_by_kind(simulated_waits(scenario.with_config(load_config(NIGHTS / "other-queues.yaml"))))
    for kind, true in means_by_kind(true_waits(true_pods("1.9", "pods-other-queues"))).items():
        assert simulated[kind] == pytest.approx(true, abs=min(5000, 0.25 * true))


def test_the_scenario_has_the_work_that_was_played(ykui):
    out, scenario = imported(ykui, recorded_night("1.9"))
    apps = {app.id: app for app in scenario.apps}
    spark = apps["spark-1"]
    driver, executors = spark.pods
    assert (spark.queue, spark.user, spark.tags) == ("root.etl", "etl-bot", {"namespace": "etl"})
    assert (spark.gang.hard, spark.gang.timeout, spark.gang.members) == (False, 90_000, 5)
    assert (driver.originator, driver.until, executors.after) == (True, "executor", "driver")
    assert (executors.count, executors.spark.stages[0].work) == (4, pytest.approx(4 * 35_000, abs=800))
    assert executors.delay_of(0) == pytest.approx(4000, abs=600)
    (rank,) = apps["train-0"].pods
    assert (rank.priority, rank.constraints.selector) == (100, (("pool", "gpu"),))
    assert [toleration.key for toleration in rank.constraints.tolerations] == ["nvidia.com/gpu"]
    assert apps["query-0"].pods[0].constraints.tolerations == ()
    assert (apps["shop"].pods[0].max_per_node, apps["shop"].pods[0].duration) == (1, None)
    assert [type(event.change) for event in scenario.events] == [AddNodes, Cordon]
    assert "25 of 25 apps start within 5s or 25% of their real wait." in out


def test_a_preempted_pod_and_its_replacement_are_one_pod(ykui):
    out, scenario = imported(ykui, recorded_night("1.7"))
    (spark,) = [app for app in scenario.apps if app.id == "spark-1"]
    real_pods = [pod for pod in true_pods("1.7") if pod["app"] == "spark-1" and not pod["placeholder"]]
    assert sum(group.count for group in spark.pods) == len(real_pods) - 1
    assert "are the same work: spark-1-executor-1." in out
    assert scenario.grace == pytest.approx(2000, abs=200)


def test_from_and_to_cut_the_night_and_say_so(ykui):
    out, scenario = imported(ykui, recorded_night("1.9"), "--from", "19:48:33", "--to", "19:49:33")
    apps = {app.id: app for app in scenario.apps}
    assert scenario.until == pytest.approx(60_000, abs=1000)
    assert "train-3" not in apps
    assert apps["shop"].pinned
    assert apps["shop"].pods[0].running_on.nodes == ("worker-0", "worker-1", "worker-2")
    # It started at 5 s to run for 53 s, and time 0 is at 30 s.
    assert apps["query-0"].pods[0].duration_of(0) == pytest.approx(28_000, abs=1000)
    assert apps["spark-0"].gang is None
    assert (apps["spark-1"].at, apps["spark-1"].gang.members) == (0, 5)  # It was still gathering.
    assert "Cut off at the start" in out


def test_a_gap_and_a_new_config_are_said(ykui, night, path):
    record(night, path, [10, 20])
    other = (NIGHTS / "other-queues.yaml").read_bytes()
    night.routes["/ws/v1/config"] = lambda handler: handler.answer(200, other)
    record(night, path, [60, 70])
    out, scenario = imported(ykui, path)
    assert [type(event.change) for event in scenario.events] == [Reconfigure]
    assert "the recorder was not running" in out
    assert "The config changes when it really did" in out
    assert "Cut off at the end: pods that still waited" in out
    assert "Left out: Whatever the recorder missed in 1 gap of 40s in all." in [each.text for each in scenario.caveats]
    assert {app.id for app in scenario.apps if not app.cut_off} == {"query-0", "spark-0"}


def test_a_daemon_sets_pods_are_marked_and_are_not_cut_off(ykui, night, path):
    night.second = 10
    apps = json.loads(night.recorded(APPS))
    for pod in next(app for app in apps if app["applicationID"] == "shop")["allocations"]:
        pod["allocationTags"]["yunikorn.apache.org/requiredNode"] = pod["nodeId"]
    night.routes[APPS] = lambda handler: handler.answer(200, json.dumps(apps).encode())
    record(night, path, [10])
    _, scenario = imported(ykui, path, "--no-replay")
    (shop,) = [app for app in scenario.apps if app.id == "shop"]
    marks = [(group.daemon_set, group.required_node) for group in shop.pods]
    assert sorted(marks, key=str) == [(DaemonSet("shop-replica"), f"worker-{number}") for number in range(3)]
    assert not shop.cut_off


def test_a_gang_that_ended_before_the_first_poll_is_replayed_as_it_ran(ykui, path):
    with Night("1.7") as server:
        record(server, path, [60, 70])
    (spark,) = [app for app in imported(ykui, path)[1].apps if app.id == "spark-0"]
    groups = {group.task_group: (group.count, group.resources["vcore"]) for group in spark.gang.task_groups}
    assert [groups[pods.task_group] for pods in spark.pods] == [(1, 1000), (4, 3000)]
    assert spark.at == pytest.approx(10_000, abs=100)  # Its driver reached the core only 3 s later.


def test_a_cordon_that_was_learned_late_is_not_dated_back(ykui, night, path):
    class Late:
        """Tells of one node at 100 s, and of one app's own tolerations."""

        troubles = {}

        def seconds_blind(self):
            return None

        def is_alive(self, key):
            return False

        def take(self):
            spec = {"tolerations": [{"key": key, "operator": "Exists"} for key in ("spot", NOT_READY)]}
            uids = [pod["uid"] for pod in true_pods("1.9") if pod["app"] == "shop"]
            pods = {uid: PodLife(uid, spec=spec) for uid in uids}
            return Descriptions(pods, {"worker-1": NodeDetails(unschedulable=True)} if night.second >= 100 else {})

    night.routes["/debug/fullstatedump"] = lambda handler: handler.answer(403)
    record(night, path, [10, 100, 110], Late())
    out, scenario = imported(ykui, path)
    assert not any(group.cordoned for group in scenario.nodes)
    (event,) = scenario.events
    assert (event.change, event.at) == (Cordon("worker-1", True), pytest.approx(100_000, abs=3000))
    assert "learned late had them from the start: worker-1." in out
    assert [toleration.key for toleration in scenario.apps[0].pods[0].constraints.tolerations] == ["spot"]


def test_a_command_that_needs_a_scenario_says_what_to_do_with_a_recording(ykui):
    assert "make a scenario of it with ykui import" in ykui("run", recorded_night("1.9")).err


def test_manifests_are_laid_over_a_recording(ykui, write):
    night = recorded_night("1.9")
    pod = {"metadata": {"labels": {"applicationId": "new"}}, "spec": {"containers": [{"name": "c"}]}}
    job = {"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "new"}, "spec": {"template": pod}}
    more = (f"{write('job.json', json.dumps(job))}@1m", "--duration", "30s", "--copies", "2", "--every", "10s")
    assert ykui("import", night, "--no-replay", "-o", "alone.yaml").code == 0
    assert ykui("import", night, *more, "--no-replay", "-o", "both.yaml").code == 0
    *past, new = load_scenario("both.yaml").apps
    assert tuple(past) == load_scenario("alone.yaml").apps
    assert (new.ids(), new.at, new.every, new.pods[0].duration) == (["new-0", "new-1"], 60_000, 10_000, 30_000)


def test_options_that_do_not_fit_are_refused(ykui):
    night = recorded_night("1.9")
    assert "imported alone" in ykui("import", night, "--until", "2m", "-o", "x.yaml").err
    assert "--copies is for manifests" in ykui("import", night, "--copies", "2", "-o", "x.yaml").err
    assert "not in the recording" in ykui("import", night, "--from", "03:00", "-o", "x.yaml").err
    assert "is empty" in ykui("import", night, "--from", "5m", "--to", "1m", "-o", "x.yaml").err
    assert "for a recording" in ykui("import", NIGHTS / "other-queues.yaml", "--to", "1m", "-o", "x.yaml").err
