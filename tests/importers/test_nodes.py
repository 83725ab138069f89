"""Nodes that do not exist yet: --nodes, Karpenter's NodePools and eksctl's node groups."""

import shlex

import pytest
import yaml

from tests.importers.objects import (
    CASES,
    GI,
    MI,
    container,
    happenings,
    job,
    pod,
    spark,
    starts,
    template,
    thing,
    worker,
)
from yksched.engine.simulation import Simulation
from yksched.scenario.nodes import Autoscale
from yksched.variants.overrides import with_overrides
from ykui.importers.nodes.instance_types import TYPE_LABEL, instance_types

CAPACITY_TYPE = "karpenter.sh/capacity-type"


def node_pool(*requirements, name="p", node=(), **spec):
    listed = [{"key": key, "operator": operator, "values": values} for key, operator, *values in requirements]
    spec["template"] = {"spec": {"requirements": listed, **dict(node)}}
    return thing("NodePool", name, spec=spec) | {"apiVersion": "karpenter.sh/v1"}


def trait(name, operator, *values):
    return f"karpenter.k8s.aws/instance-{name}", operator, *values


def types(scenario):
    return {pool.name: [each.name for each in pool.types] for pool in scenario.pools}


def launched(scenario):
    """The type of each node that a run requests."""
    return [each.type for each in Simulation(scenario).run() if each.op == "scale_up"]


@pytest.mark.parametrize(
    ("name", "real_mib", "others"),
    [  # The memory is that of real nodes.
        ("m6gd.2xlarge", 30_398, {"vcore": 7910, "pods": 58}),
        ("r5.4xlarge", 124_408, {"vcore": 15_890, "pods": 234}),
        ("r7i.xlarge", 30_563, {"vcore": 3920, "pods": 58}),
    ],
)
def test_an_instance_type_has_about_the_room_of_a_real_node(name, real_mib, others):
    allocatable = dict(instance_types()[name].allocatable)
    assert 0.985 * real_mib < allocatable.pop("memory") / MI <= real_mib and allocatable == others


def test_pods_fit_where_they_fit_on_real_nodes(imported):
    assert [node for *_, node in happenings(imported.files(CASES / "real-size.yaml"), "allocate")] == ["spark-0"] * 2


@pytest.mark.parametrize(
    ("key", "group", "slots"),
    [
        ("managedNodeGroups", {"instanceType": "m5.xlarge"}, 58),
        ("managedNodeGroups", {"instanceType": "m5.4xlarge"}, 110),
        ("managedNodeGroups", {"instanceType": "m5.8xlarge"}, 234),
        ("managedNodeGroups", {"instanceType": "m5.16xlarge"}, 250),
        ("managedNodeGroups", {"instanceTypes": ["m5.16xlarge", "m5.xlarge"]}, 58),
        ("managedNodeGroups", {"instanceType": "m5.4xlarge", "maxPodsPerNode": 200}, 200),
        ("managedNodeGroups", {"instanceType": "m5.4xlarge", "ami": "ami-1"}, 234),
        ("nodeGroups", {"instanceType": "m5.4xlarge"}, 234),
    ],
)
def test_a_managed_group_caps_its_pods(key, group, slots, imported):
    config = thing("ClusterConfig", **{key: [{"name": "g", **group}]}) | {"apiVersion": "eksctl.io/v1alpha5"}
    assert imported(config, flags=()).nodes[0].capacity["pods"] == slots


def test_an_empty_managed_group_without_a_max_size_can_have_one_node(imported):
    config = thing("ClusterConfig", managedNodeGroups=[{"name": "g", "desiredCapacity": 0}])
    (pool,) = imported(config | {"apiVersion": "eksctl.io/v1alpha5"}, flags=()).pools
    assert (pool.size, pool.autoscale.max) == (0, 1)


@pytest.mark.parametrize("name", ["gpu-taint.yaml", "gpu-name.yaml"])
def test_a_gpu_job_starts_on_a_g5(name, imported):
    scenario = imported.files(CASES / name)
    assert launched(scenario) == ["g5.xlarge"] and len(starts(scenario)) == 1


def test_only_new_pods_that_ask_for_a_gpu_tolerate_its_taint(imported):
    gpu = [{"name": "c", "resources": {"limits": {"nvidia.com/gpu": 1}}}]
    old = pod("old", {"creationTimestamp": "2026-01-01T00:00:00Z"}, containers=gpu, schedulerName="yunikorn")
    nodes = "--nodes", "cpu=8,memory=8Gi,gpu=4,taint=nvidia.com/gpu=present:NoSchedule"
    assert list(starts(imported(old, pod("new", containers=gpu), pod("plain"), flags=nodes))) == ["new"]
    assert "As on EKS and GKE" in imported.said


@pytest.mark.parametrize(
    ("requirements", "chosen"),
    [
        ([trait("category", "In", "m"), trait("cpu-manufacturer", "In", "amd"), trait("cpu", "In", "4")], "m5a.xlarge"),
        ([trait("family", "In", "r6i", "r6id"), trait("local-nvme", "Gt", "900")], "r6id.4xlarge"),
        ([trait("gpu-memory", "Gt", "40000"), trait("category", "In", "g")], "g6e.xlarge"),
    ],
)
def test_karpenters_labels_choose_the_types_and_the_cheapest_comes_first(requirements, chosen, imported):
    assert types(imported(node_pool(*requirements), job(), flags=()))["p"][0] == chosen


def test_a_label_of_unknown_value_is_granted_and_that_is_said(imported):
    selector = {"karpenter.k8s.aws/instance-network-bandwidth": "50000", "karpenter.k8s.aws/ec2nodeclass": "fast"}
    scenario = imported(node_pool(node={"nodeClassRef": {"name": "fast"}}), pod(nodeSelector=selector), flags=())
    assert list(starts(scenario)) == ["x"] and "whatever their instance type" in " ".join(imported.said.split())


def test_pods_run_on_the_nodes_of_a_node_pool(imported):
    scenario = imported.files(CASES / "node-pool.yaml", "--duration", "5m")
    (pool,) = scenario.pools
    assert (pool.labels["pool"], pool.autoscale.limits) == ("bulk", {"vcore": 16_000})
    assert sorted(node for *_, node in happenings(scenario, "allocate")) == ["bulk-0", "bulk-0", "bulk-1", "bulk-1"]


def test_a_node_pool_has_all_its_types_unless_one_is_chosen(imported):
    pool = node_pool(trait("family", "In", "m6i"), trait("cpu", "Lte", "16"), limits={"cpu": 100})
    objects = pool, pod(containers=[container("4")]), pod("small")
    scenario = imported(*objects, flags=())
    assert types(scenario) == {"p": ["m6i.large", "m6i.xlarge", "m6i.2xlarge", "m6i.4xlarge"]}
    assert launched(scenario) == ["m6i.2xlarge"]

    (pool,) = imported(*objects, flags=["--nodes", "name=p,type=m6i.8xlarge,count=1,boot=40s,price=1.5"]).pools
    assert (pool.count, pool.autoscale.boot) == (1, 40_000)
    assert [(each.name, each.price) for each in pool.types] == [("m6i.8xlarge", 1.5)]


def test_a_node_pool_gives_each_pod_the_labels_that_it_selects_if_it_allows_them(imported):
    app = spark(
        driver={"nodeSelector": {CAPACITY_TYPE: "on-demand"}}, executor={"nodeSelector": {CAPACITY_TYPE: "spot"}}
    )
    large = trait("size", "In", "large"), trait("family", "In", "m5")
    both = imported(node_pool((CAPACITY_TYPE, "In", "spot", "on-demand"), *large), app, flags=())
    assert launched(both) == ["m5.large", "m5.large@spot"] and "x/executor-0" in starts(both)
    assert types(with_overrides(both, {"nodes.p.types": "*.large"})) == {"p": ["m5.large", "m5.large@spot"]}
    assert "x/executor-0" not in starts(with_overrides(both, {"nodes.p.limits.vcore": "2"}))
    only_spot = imported(node_pool((CAPACITY_TYPE, "In", "spot")), app, flags=())
    assert len(only_spot.pools) == 1 and "x/driver-0" not in starts(only_spot)


def test_the_heaviest_node_pool_comes_first_and_a_daemon_set_takes_room(imported):
    taints = {"taints": [{"key": "gpu", "effect": "NoSchedule"}]}
    pools = node_pool(name="light"), node_pool(name="heavy", weight=9), node_pool(name="gpu", weight=50, node=taints)
    daemon = thing("DaemonSet", spec={"template": template()})
    scenario = imported(*pools, daemon, pod(containers=[container("3")]), flags=())
    assert [(pool.name, pool.occupied.get("vcore")) for pool in scenario.pools] == [
        ("gpu", None),
        ("heavy", 1000),
        ("light", 1000),
    ]
    assert launched(scenario) == ["t4g.2xlarge"]  # An xlarge has 3.92 cores, and the two pods need 4.


def test_nodes_that_a_node_pool_has_already_count_against_its_limit(imported):
    pool = node_pool((TYPE_LABEL, "In", "m5.xlarge"), limits={"cpu": 12})
    scenario = imported(pool, worker(labels={"karpenter.sh/nodepool": "p"}), flags=())
    assert scenario.pools[0].autoscale.limits == {"vcore": 8000}


def test_the_size_of_an_unknown_type_is_never_guessed(imported):
    pool = node_pool(("karpenter.azure.com/sku-family", "In", "D"), node={"nodeClassRef": {"kind": "AKSNodeClass"}})
    assert imported(pool, flags=()).nodes == ()
    assert "give --nodes name=p,cpu=N,memory=NGi" in imported.said
    assert imported(pool, flags=["--nodes", "name=p,cpu=8,memory=32Gi"]).pools[0].capacity["memory"] == 32 * GI


def test_eksctls_node_groups(imported):
    spot = {"name": "spot", "instanceTypes": ["r5.xlarge", "r5a.xlarge"], "spot": True, "minSize": 0, "maxSize": 9}
    config = {
        "apiVersion": "eksctl.io/v1alpha5",
        "kind": "ClusterConfig",
        "metadata": {"name": "c"},
        "nodeGroups": [{"name": "core", "taints": {"system": "true:NoSchedule"}}],
        "managedNodeGroups": [spot],
    }
    scenario = imported(config, pod(nodeSelector={"eks.amazonaws.com/capacityType": "SPOT"}), flags=())
    assert [(each.name, each.count, each.labels[TYPE_LABEL], each.autoscale) for each in scenario.nodes] == [
        ("core", 2, "m5.large", None),
        ("spot", 0, "r5.xlarge", Autoscale(0, 9)),
    ]
    assert [str(taint) for taint in scenario.nodes[0].taints] == ["system=true:NoSchedule"]
    assert [node for *_, node in happenings(scenario, "allocate")] == ["spot-0"]


def test_the_option_makes_a_pool_or_priced_nodes(imported):
    flags = "--nodes", "count=2,type=m5.large,price=0.1", "--nodes", "cpu=8,memory=32Gi,min=1,max=5,boot=90s,idle=1m"
    fixed, pool = imported(pod(), flags=flags).nodes
    assert (fixed.count, fixed.price, fixed.capacity["vcore"]) == (2, 0.1, 1930)
    assert (pool.count, pool.autoscale) == (1, Autoscale(1, 5, 90_000, 60_000))


@pytest.mark.parametrize(
    ("option", "words"),
    [
        ("cpu=4,memory=8Gi,min=1", "needs max too"),
        ("cpu=4,memory=8Gi,min=3,max=2", "above max"),
        ("type=m5.3xlarge", "does not know the instance type"),
        ("type=m5.large,price=$1", "is not a price"),
        ("name=q,max=3", "The files have p"),
        ("name=p,min=1", "under Karpenter a pool has no min"),
        ("name=p,price=1", "one price cannot hold for the pool's 2 types"),
    ],
)
def test_a_bad_option_is_refused(option, words, imported, write):
    pool = node_pool((TYPE_LABEL, "In", "m5.xlarge", "m5.large"), limits={"cpu": 8})
    assert words in imported.error(write("in.yaml", yaml.safe_dump(pool)), "--nodes", option)


def test_the_suggested_option_runs_the_workload(imported):
    gpu = {"name": "c", "resources": {"limits": {"cpu": 6, "memory": "20Gi", "nvidia.com/gpu": 1}}}
    objects = job(parallelism=6), pod("fit", containers=[gpu], nodeSelector={"pool": "gpu"})
    imported(*objects, flags=())
    suggested = imported.said.partition(" or give ")[2].splitlines()[0]
    assert suggested == "--nodes count=1,cpu=8,memory=32Gi,gpu=1,label=pool=gpu --nodes count=2,cpu=4,memory=16Gi"
    assert len(starts(imported(*objects, flags=shlex.split(suggested)))) == 7
