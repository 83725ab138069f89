"""A NodePool's settings and prices."""

import pytest
import yaml

from tests.importers.objects import MI, job, pod, template, thing, worker
from tests.importers.test_nodes import CAPACITY_TYPE, node_pool, trait, types
from yksched import Simulation
from yksched.scenario.nodes import NEVER
from ykui.importers.nodes.instance_types import TYPE_LABEL, instance_types

TWO_TYPES = (TYPE_LABEL, "In", "m5.large", "m5.xlarge")


def said(imported):
    return " ".join(imported.said.split())


def budgets(pool):
    return [str(each) for each in pool.autoscale.budget], [str(each) for each in pool.autoscale.empty_budget]


def test_a_bare_node_pool_has_karpenters_defaults_and_every_known_type(imported):
    scenario = imported(node_pool(), flags=())
    (pool,) = scenario.pools
    assert scenario.autoscaler == "karpenter" and len(pool.types) == len(instance_types())
    assert (pool.autoscale.idle, pool.autoscale.consolidate, budgets(pool)) == (0, True, (["10%"], []))
    assert "  - {name: m5.large, capacity: {vcore: 1930m, memory: 7061Mi, pods: 29}, machine: " in imported.text
    assert all(words in said(imported) for words in ("Spot capacity", "Zones", "expire after 720h", "20 July 2026"))


@pytest.mark.parametrize(
    ("listed", "expected"),
    [
        ([{"nodes": "20%"}, {"nodes": "5"}], (["20%", "5"], [])),
        ([{"nodes": "0", "reasons": ["Underutilized"]}, {"nodes": "30%"}], (["0", "30%"], ["30%"])),
        ([{"nodes": "1", "reasons": ["Drifted"]}], (["100%"], [])),
        ([{"nodes": "0", "schedule": "0 9 * * 1-5", "duration": "8h"}, {"nodes": "2"}], (["2"], [])),
    ],
)
def test_budgets_go_by_their_reasons(listed, expected, imported):
    (pool,) = imported(node_pool(TWO_TYPES, disruption={"budgets": listed}), flags=()).pools
    assert budgets(pool) == expected
    assert ("budgets that have a schedule" in said(imported)) == ("schedule" in listed[0])


def test_the_policy_the_idle_time_and_the_limits_are_read(imported):
    disruption = {"consolidationPolicy": "WhenEmpty", "consolidateAfter": "Never"}
    (pool,) = imported(node_pool(TWO_TYPES, disruption=disruption, limits={"cpu": "8", "nodes": 3}), flags=()).pools
    bounds = pool.autoscale
    assert (bounds.consolidate, bounds.idle, bounds.limits, bounds.max) == (False, NEVER, {"vcore": 8000}, 3)
    assert pool.types[0].whole_machine == {"vcore": 2000, "memory": 7735 * MI, "pods": 29}


@pytest.mark.parametrize(
    ("disruption", "words"),
    [
        ({"consolidationPolicy": "WhenEmtpy"}, "spec.disruption.consolidationPolicy"),
        ({"budgets": [{"nodes": "10.5%"}]}, "spec.disruption.budgets[0].nodes"),
        ({"budgets": [{"nodes": "1", "reasons": ["empty"]}]}, "spec.disruption.budgets[0].reasons[0]"),
    ],
)
def test_a_bad_setting_is_refused(disruption, words, imported, write):
    assert words in imported.error(write("in.yaml", yaml.safe_dump(node_pool(disruption=disruption))))


def test_pools_of_equal_weight_go_by_name_from_the_last(imported):
    pools = [node_pool(TWO_TYPES, name=name) for name in "ab"]
    assert list(types(imported(*pools, flags=()))) == ["b", "a"]


def test_a_type_keeps_an_unusual_architecture_and_loses_the_room_of_its_own_daemon_set(imported):
    pool = node_pool((TYPE_LABEL, "In", "m6g.large", "m6i.large"))
    on_arm = thing("DaemonSet", spec={"template": template(nodeSelector={"kubernetes.io/arch": "arm64"})})
    (pool,) = imported(pool, on_arm, pod(), flags=()).pools
    assert not pool.occupied
    assert [(each.labels, each.capacity["vcore"], each.whole_machine["vcore"]) for each in pool.types] == [
        ({"kubernetes.io/arch": "arm64"}, 930, 2000),
        ({}, 1930, 2000),
    ]


def budget_of_none(name):
    spec = {"maxUnavailable": 0, "selector": {"matchLabels": {"app": name}}}
    return thing("PodDisruptionBudget", spec=spec) | {"apiVersion": "policy/v1"}


@pytest.mark.parametrize(
    ("annotations", "selected", "evictions"),
    [({}, "other", 1), ({"karpenter.sh/do-not-disrupt": "true"}, "other", 0), ({}, "web", 0)],
    ids=["unprotected", "do-not-disrupt", "budget"],
)
def test_a_protected_pod_keeps_its_node_from_consolidation(annotations, selected, evictions, imported):
    """Once the job has ended, the service would fit on the smaller type."""
    metadata = {"labels": {"app": "web"}, "annotations": annotations}
    service = thing("Deployment", "web", spec={"template": template(metadata)})
    flags = ["--duration", "1m", "--until", "20m"]
    scenario = imported(node_pool(TWO_TYPES), service, job(), budget_of_none(selected), flags=flags)
    assert sum(each.op == "evict" for each in Simulation(scenario).run()) == evictions


def test_node_groups_keep_their_size_beside_karpenter(imported):
    config = thing("ClusterConfig", managedNodeGroups=[{"name": "core", "minSize": 2, "maxSize": 4}])
    scenario = imported(config | {"apiVersion": "eksctl.io/v1alpha5"}, node_pool(TWO_TYPES), flags=())
    assert [(each.name, each.size, bool(each.autoscale)) for each in scenario.nodes] == [
        ("p", 0, True),
        ("core", 2, False),
    ]


def test_a_node_pool_cannot_join_the_pools_of_cluster_autoscaler(imported, write):
    pool = write("pool.yaml", yaml.safe_dump(node_pool(TWO_TYPES)))
    assert "Import all the pools again" in imported.error("queue-max-stops-scale-up", pool)


def test_list_prices_are_those_of_linux(imported):
    prices = {"t3.medium": 0.0416, "m5.large": 0.096, "c5.9xlarge": 1.53, "g5.16xlarge": 4.096, "g5.12xlarge": 5.672}
    windows = worker(labels={TYPE_LABEL: "m5.large", "kubernetes.io/os": "windows"})
    scenario = imported(node_pool((TYPE_LABEL, "In", *prices)), windows, flags=())
    assert [(each.name, each.price) for each in scenario.pools[0].types] == list(prices.items())
    assert scenario.nodes[0].price is None


def test_own_prices_replace_all_others(imported, write):
    prices = write("eu.yaml", "m5.xlarge: 0.23\nn2-standard-4: 0.2\n")
    nodes = worker("a", labels={TYPE_LABEL: "n2-standard-4"}), worker("b", labels={TYPE_LABEL: "m5.large"})
    scenario = imported(node_pool(TWO_TYPES), *nodes, flags=["--prices", prices])
    assert [(each.name, each.price) for each in scenario.pools[0].types] == [("m5.xlarge", 0.23)]
    assert [each.price for each in scenario.nodes[:2]] == [0.2, None]
    assert "1 type of p with no price: m5.large" in said(imported) and "no known price" in said(imported)
    assert "us-east-1" not in imported.said


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("m5.large: $1", "eu.yaml:1"),
        ("m5.large,0.1", "a line for each"),
        ("a: 1\na: 2", "two prices"),
        ("a:", "missing"),
    ],
)
def test_a_bad_file_of_prices_is_refused(text, words, imported, write):
    assert words in imported.error(write("in.yaml", yaml.safe_dump(node_pool())), "--prices", write("eu.yaml", text))


def test_a_real_node_gets_the_price_of_its_type_and_spot_is_said(imported):
    node = worker(labels={TYPE_LABEL: "m5.xlarge", CAPACITY_TYPE: "spot"})
    assert imported(node, flags=()).nodes[0].price == 0.192 and "priced as on demand" in said(imported)


def test_types_that_are_named_and_not_known_are_said(imported):
    scenario = imported(node_pool(trait("family", "In", "m5zn", "x2idn"), trait("size", "In", "large")), flags=())
    assert types(scenario) == {"p": ["m5zn.large"]} and "does not know: x2idn" in said(imported)
