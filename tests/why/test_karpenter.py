"""What `why` says under Karpenter. tests/simulator/test_karpenter.py works out the times."""

import pytest

from tests.support.building import app, pods, scenario_text
from tests.support.karpenter import job, keys, machine, pool

REPLACED = keys(pool(16, consolidate=True), apps=[job("x", 3)])
CONSOLIDATION = (
    "Karpenter chose at +00:00:10.000 to consolidate work-0 (1.6 an hour) into work-1, a new m4 (0.4 an hour)."
)


@pytest.fixture
def says(ykui, write):
    def ask(subject, at, scenario):
        return " ".join(ykui("why", write("s.yaml", scenario_text(**scenario)), subject, "--at", at).out.split())

    return ask


def test_what_a_node_was_launched_for_and_why_it_has_its_type(says):
    ssd = {"disk": "ssd"}
    types = [machine(2), machine(4), machine(6, labels=ssd), machine(8, labels=ssd, price=0.5), machine(16)]
    scenario = keys(pool(limits={"vcore": 7}) | {"types": types}, apps=[job("x", 1, count=3, node_selector=ssd)])
    assert (
        "work-0 was requested at +00:00:02.000 from the pool work, for x/p-0 and 2 more pods. "
        "Its type is m6 (0.6 an hour): the cheapest of the pool's 5 that would do for vcore 3. "
        "Of the cheaper types, 1 is too small, 1 is not selected by the pods and 1 is beyond the pool's limits. "
        "It is booting, and is ready at +00:00:12.000."
    ) in says("work-0", "5s", scenario)


@pytest.mark.parametrize(
    ("scenario", "at", "sentence"),
    [
        (keys(pool(2), apps=[job("x", 1)]), "1m", "it holds x/p-0. In this pool no pod is evicted"),
        (
            keys(pool(16, consolidate=True), apps=[job("x", 1, evictable=False), job("y", 1)]),
            "1m",
            "It stays because it holds x/p-0, which may not be evicted.",
        ),
        (keys(pool(2, idle="1m")), "5s", "until no pod has come or gone for 1m, which is at +00:01:00.000"),
        (
            keys(pool(boot="15s"), apps=[job("x", 1, duration="1s")]),
            "25s",
            "a recent plan put pods on it. That ends at +00:00:32.000.",
        ),
        (keys(pool(2, 4)), "15s", "It could go, but its pool's budget of 1 node at a time is in use."),
        (
            keys(pool(4, consolidate=True), apps=[job("x", 3)]),
            "1m",
            "its pods do not all fit on other quiet nodes, and a new m4 (0.4 an hour) would cost no less.",
        ),
        (
            keys(pool(16, consolidate=True), apps=[job("large", 10, duration="36s"), job("small", 1)]),
            "1m",
            "Karpenter does not look again until +00:05:00.000",
        ),
        (REPLACED, "15s", "It is tainted at +00:00:25.000, if a second look then comes to the same."),
        (REPLACED, "30s", "its pods are evicted at +00:00:35.000, when the new node is ready."),
        (REPLACED, "1m", f"work-0 was removed from the pool work at +00:00:40.000. {CONSOLIDATION}"),
    ],
)
def test_what_keeps_a_node_or_took_it_away(says, scenario, at, sentence):
    assert sentence in says("work-0", at, scenario)


@pytest.mark.parametrize("at", ["36s", "1m"])
def test_an_evicted_pod_names_the_consolidation(says, at):
    assert f"It was evicted at +00:00:35.000. {CONSOLIDATION}" in says("x/p-0", at, REPLACED)


def test_the_wait_of_a_pod_that_replaces_an_evicted_one_says_so(why):
    """It is made at 37 s. The other app has taken the new node by then, so one more is requested at 39 s."""
    scenario = REPLACED | {"apps": [job("x", 3), job("y", 4, at="34s")], "until": "1m"}
    scenario["nodes"] = [scenario["nodes"][0], pool(16, consolidate=True, max=2)]
    top = why("x", **scenario)["top"]
    assert all(each["after_eviction"] for each in top)
    assert "evicted by consolidation, then waiting for a node to boot" in [each["cause"] for each in top]
    assert not any("after_eviction" in each for each in why("y", **scenario)["top"])


def test_a_gang_whose_placeholders_were_evicted(says):
    groups = [{"name": name, "members": 1, "resources": {"vcore": cores}} for name, cores in (("g", 1), ("huge", 99))]
    apps = [app("x", pods("driver", 1, task_group="g", originator=True), gang={"task_groups": groups})]
    scenario = keys(pool(16, consolidate=True), apps=apps, shim=True)
    assert "lost" not in says("x", "30s", scenario)
    assert "It has lost 1 placeholder, and none is made again. With none left on a node" in says("x", "1m", scenario)


def test_a_pool_at_its_limit_has_a_remedy(why):
    """An m16 and an m8 hold seven pods. The eighth needs an m4."""
    answer = why("x/p-7", "--at", "1m", **keys(pool(limits={"vcore": 24}), apps=[job("x", 3, count=8)]))
    assert "has no node left for it within its limit of vcore 24" in answer["message"]
    remedy = next(each for each in answer["remedies"] if "limits" in each["change"])
    assert remedy["change"] == "Raise the limits of the pool work by 4 cores, to vcore 28."
    assert remedy["events"] == [{"at": "1m", "resize_pool": {"name": "work", "limits": {"vcore": 28}}}]
    assert remedy["starts_at"] == 72_000


def test_the_remedy_for_a_limit_can_be_written_into_the_node_pool(says):
    scenario = keys(pool(limits={"vcore": 24}), apps=[job("x", 3, count=8)])
    assert "ykui edit NODEPOOL --set nodes.work.limits.vcore=28" in says("x/p-7", "1m", scenario)


def test_an_evicted_driver_is_named_along_its_chain_with_the_way_to_protect_it(says):
    driver = pods("driver", 1, originator=True, until="executor")
    etl = app("etl", driver, pods("executor", 2, after="driver", duration="5m"))
    scenario = keys(pool(16, consolidate=True), apps=[etl, app("report", pods("p", 1), after="etl")], shim=True)
    text = says("report", "5m", scenario)
    assert "It comes after etl, which failed when etl/driver-0 was evicted by consolidation." in text
    assert "etl from +00:00:00, failed at +00:00:37:" in text
    assert "Consolidation evicted 2 pods of etl." in text
    assert "ykui diff SCENARIO --set do-not-disrupt=drivers+others" in text
    assert "Evictions" not in says("etl", "5s", scenario)
