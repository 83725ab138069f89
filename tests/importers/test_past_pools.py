"""Recordings and histories of autoscaled clusters, whose nodes become pools."""

import json
import lzma
import tarfile

import pytest
import yaml

from tests.importers.objects import YK, worker
from tests.importers.test_nodes import node_pool
from tests.importers.test_past_pods import events, past_pod, time
from tests.support.recorded import ROOT
from yksched.scenario.nodes import Autoscale
from yksched.units import HOUR
from ykui.importers.nodes.instance_types import TYPE_LABEL

RECORDINGS = ROOT / "tests/data/autoscaled-recordings"
KARPENTER = {"karpenter.sh/nodepool": "work", TYPE_LABEL: "m5.xlarge"}
NODE_GROUP = {"eks.amazonaws.com/nodegroup": "work", TYPE_LABEL: "m5.xlarge"}


def node(name, labels, joined, removed=None):
    made = worker(name, labels)
    made["metadata"]["creationTimestamp"] = time(joined)
    if removed is not None:
        made["metadata"]["deletionTimestamp"] = time(removed)
    return made


def pod_on(node_name, name, *times, evicted=False):
    made = past_pod(name, *times, labels={"applicationId": name.partition("-")[0]})
    made["spec"]["nodeName"] = node_name
    if evicted:
        made["status"]["conditions"].append({"type": "DisruptionTarget", "status": "True"})
    return made


@pytest.fixture
def history(imported, write):
    def run(*objects, more=()):
        return imported.files(write("watch.json", events(*(("MODIFIED", each) for each in objects))), *more)

    return run


def two_jobs(labels):
    """Each waits 62 s for a node, which is drained 140 s after the job has ended."""
    return (
        *(node("n1", labels, 60, 440), pod_on("n1", "a", 0, 62, 300)),
        *(node("n2", labels, 1060, 1440), pod_on("n2", "b", 1000, 1062, 1300)),
    )


def test_karpenters_delays_come_off_the_measured_times(history, imported):
    scenario = history(*two_jobs(KARPENTER))
    (pool,) = scenario.pools
    assert scenario.autoscaler == "karpenter" and not scenario.events
    assert (pool.autoscale.boot, pool.autoscale.idle, pool.autoscale.consolidate) == (60_000, 125_000, False)
    assert [(each.name, each.price) for each in pool.types] == [("m5.xlarge", 0.192)]
    assert "they used 0.243 node-hours" in imported.said  # Twice from 2 s to 440 s.
    assert "far from reality" not in imported.said


def test_a_node_group_becomes_a_pool_of_cluster_autoscaler(history):
    scenario = history(*two_jobs(NODE_GROUP))
    assert scenario.autoscaler == "cluster-autoscaler"
    assert scenario.pools[0].autoscale == Autoscale(0, 1000, boot=56_000, idle=135_000)


def test_a_node_group_that_only_grew_stays_as_it_was(history):
    scenario = history(node("n1", NODE_GROUP, 60), pod_on("n1", "a", 0, 62, 300))
    assert not scenario.pools and len(scenario.events) == 1


def test_an_evicted_pod_is_the_same_work_as_its_replacement_and_first_nodes_keep_their_pods(history):
    large = KARPENTER | {TYPE_LABEL: "m5.2xlarge"}
    scenario = history(
        *(node("old", large, -9000, 500), node("new", KARPENTER, -9000)),
        *(pod_on("old", "a-1", -8000, -7999, 505, evicted=True), pod_on("new", "a-2", 506, 507, 900)),
        pod_on("new", "b", -8000, -7999, 700),
        more=["--from", time(0)],
    )
    (pool,) = scenario.pools
    assert pool.autoscale.consolidate
    assert {name: each.name for name, each in pool.first_nodes().items()} == {
        "work-0": "m5.xlarge",
        "work-1": "m5.2xlarge",
    }
    assert [(app.id, app.pods[0].count, app.pods[0].running_on.nodes) for app in scenario.apps] == [
        ("a", 1, ("work-1",)),
        ("b", 1, ("work-0",)),
    ]


def test_more_nodes_than_the_default_budget_allows_go_at_once(history):
    nodes = [node(f"n{number}", KARPENTER, -9000, 100 if number < 2 else None) for number in range(5)]
    (pool,) = history(*nodes, pod_on("n4", "a", 0, 1, 300)).pools
    assert [str(each) for each in pool.autoscale.budget] == ["40%"]


def test_a_node_pool_knows_better_than_the_measurements_and_an_option_better_still(history, write):
    manifest = node_pool((TYPE_LABEL, "In", "m5.large", "m5.xlarge"), name="work", limits={"cpu": 8})
    more = write("pool.yaml", yaml.safe_dump(manifest)), "--nodes", "name=work,idle=7s"
    (pool,) = history(*two_jobs(KARPENTER), more=more).pools
    assert (pool.autoscale.boot, pool.autoscale.idle, pool.autoscale.limits) == (60_000, 7000, {"vcore": 8000})
    assert [(each.name, each.capacity["vcore"]) for each in pool.types] == [("m5.large", 1930), ("m5.xlarge", 4000)]


def test_a_type_that_was_used_and_has_no_price_leaves_the_pool_without_a_cost(history, imported):
    (pool,) = history(*two_jobs(KARPENTER), node("n3", KARPENTER | {TYPE_LABEL: "x9.huge"}, -9000)).pools
    assert [each.price for each in pool.types] == [None, None] and "no price is known for x9.huge" in imported.said


def test_a_type_that_the_node_pool_no_longer_allows_is_left_out(history, imported, write):
    manifest = write("pool.yaml", yaml.safe_dump(node_pool((TYPE_LABEL, "In", "m5.2xlarge"), name="work")))
    (pool,) = history(*two_jobs(KARPENTER), node("n3", KARPENTER, -9000), more=[manifest]).pools
    assert ([each.name for each in pool.types], pool.size) == (["m5.2xlarge"], 0)
    assert "does not allow: m5.xlarge" in imported.said


def test_a_clusters_own_prices_are_not_mixed_with_list_prices(history, imported, write):
    manifest = node_pool((TYPE_LABEL, "In", "m5.xlarge", "m5.2xlarge"), name="work")
    dear = KARPENTER | {"eks-node-viewer/instance-price": "0.5"}
    (pool,) = history(*two_jobs(dear), more=[write("pool.yaml", yaml.safe_dump(manifest))]).pools
    assert [(each.name, each.price) for each in pool.types] == [("m5.xlarge", 0.5)]
    assert "with no price: m5.2xlarge" in imported.said


def test_placeholders_tell_the_boot_time(history):
    placeholder = pod_on("n1", "a-placeholder", 0, 62, 70)
    placeholder["metadata"]["annotations"] = {f"{YK}placeholder": "true"}
    (pool,) = history(node("n1", KARPENTER, 60, 440), placeholder, pod_on("n1", "a", 65, 70, 300)).pools
    assert pool.autoscale.boot == 60_000


def test_a_daemon_set_of_another_scheduler_holds_its_room_on_nodes_that_went(history):
    def agent(on, joined, removed):
        made = pod_on(on, f"agent-{on}", joined, joined, removed)
        made["metadata"]["ownerReferences"] = [{"kind": "DaemonSet", "name": "agent"}]
        term = {"matchFields": [{"key": "metadata.name", "operator": "In", "values": [on]}]}
        affinity = {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [term]}}}
        made["spec"] |= {"schedulerName": "default-scheduler", "affinity": affinity}
        return made

    (pool,) = history(*two_jobs(KARPENTER), agent("n1", 60, 440), agent("n2", 1060, 1440)).pools
    assert pool.occupied == {"vcore": 1000, "pods": 1} and pool.autoscale.idle == 125_000


def test_a_pod_that_was_bound_just_before_the_taint_is_no_sign_of_consolidation(history):
    unlucky = pod_on("n1", "c-1", 438, 439, 442, evicted=True), pod_on("n2", "c-2", 442, 1062, 1100)
    (pool,) = history(*two_jobs(KARPENTER), *unlucky).pools
    assert (pool.autoscale.consolidate, pool.autoscale.idle) == (False, 125_000)


def test_a_node_group_that_was_at_its_maximum_gets_that_back(history, imported):
    """Eight pods come at once, and four at a time run on the only node. A second node would stand idle for longer."""
    first, second = (62, 300), (300, 540)
    pods = [pod_on("n1", f"a{number}", 0, *(first if number < 4 else second)) for number in range(8)]
    later = node("n2", NODE_GROUP, 2060, 2700), pod_on("n2", "b", 2000, 2062, 2100)
    (pool,) = history(node("n1", NODE_GROUP, 60, 1140), *pods, *later).pools
    assert pool.autoscale.max == 1 and "taken for a limit" in imported.said and "far from" not in imported.said


@pytest.fixture
def recording(write):
    return lambda name: write(f"{name}.ykr", lzma.decompress((RECORDINGS / f"{name}.ykr.xz").read_bytes()))


def real_node_hours(play, until):
    with tarfile.open(ROOT / "tests/data/autoscaled.tar.xz") as archive:
        nodes = json.load(archive.extractfile(f"{play}/played.json"))["nodes"]
    return sum(min(each.get("removed", until), until) - each["requested"] for each in nodes) / HOUR


@pytest.mark.slow
@pytest.mark.parametrize(
    ("play", "change"),
    [
        ("a-1", ()),
        ("a-1-tight", ("--config", RECORDINGS / "tight-queues.yaml")),
        ("a-1-binpacking", ("--set", "nodesortpolicy=binpacking")),
        ("a-1-no-budget", ("--set", "nodes.work.budget=100%")),
    ],
)
def test_a_what_if_on_a_recording_agrees_with_the_real_one(play, change, imported, recording, ykui):
    imported.files(recording("a-1"))
    assert "far from reality" not in imported.said
    result = ykui("run", "s.yaml", *change, "--json").json
    assert not result["failed"] and not any(app["evicted"] or app["preempted"] for app in result["apps"].values())
    assert result["pools"]["work"]["node_hours"] == pytest.approx(real_node_hours(play, result["t"]), rel=0.15)


def test_a_recorded_consolidation_kills_no_job_in_the_replay(imported, recording):
    scenario = imported.files(recording("c-1"))
    (pool,) = scenario.pools
    assert pool.autoscale.consolidate and pool.occupied["vcore"] == 400
    assert pool.autoscale.limits == {"vcore": 112_000}  # As the real NodePool had.
    assert "far from reality" not in imported.said and "fail in the replay" not in imported.said
    assert [group.count for group in scenario.apps[0].pods] == [2]  # Its two replicas were evicted three times.
    assert not any(group.evictable for app in scenario.apps for group in app.pods if group.originator)


def test_a_job_that_fails_only_in_the_replay_is_named(history, imported, write):
    """The NodePool is not the one of that night: it moves the driver from its large node to a small one."""
    large = KARPENTER | {TYPE_LABEL: "m5.2xlarge"}
    driver = pod_on("n1", "a-driver", -9000, -9000, 900)
    driver["metadata"]["labels"]["spark-role"] = "driver"
    manifest = write("pool.yaml", yaml.safe_dump(node_pool(name="work")))
    scenario = history(node("n1", large, -9000), driver, more=[manifest, "--from", time(0)])
    assert "These apps really finished, and fail in the replay: a." in [each.text for each in scenario.caveats]


def test_a_mistyped_pool_does_not_replace_the_nodes_of_a_recording(imported, recording):
    assert "The files have work" in imported.error(recording("a-1"), "--nodes", "name=wrok,boot=1m")


def test_nodes_replace_those_of_a_recording(imported, recording):
    scenario = imported.files(recording("a-1"), "--nodes", "count=5,type=m5.8xlarge")
    assert [(each.name, each.size, each.price) for each in scenario.nodes] == [("node", 5, 1.536)]
    assert not scenario.events and "No replay is compared" in imported.said
