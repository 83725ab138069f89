"""The figures and verdicts of a pool whose nodes have several types, and are replaced."""

import pytest

from tests.support.building import app, config, pods, scenario, scenario_text
from yksched.results.model import LostWork
from yksched.results.sources import simulate
from ykui.sweep import sweep

# The large type costs 0.1 a second, and the small one 0.01.
TYPES = [
    {"name": "small", "capacity": {"vcore": 2}, "price": 36},
    {"name": "large", "capacity": {"vcore": 16}, "price": 360},
]
BIG = app("big", pods("p", 12, duration="20s"), queue="root.b")


def replaced(*groups):
    """A large node is requested at 4s, and is ready at 19s. Only the app "small" is left on it from 39s.

    A small node is requested at 85s, and is ready at 100s. Then the pods are evicted. They leave at 102s, a new one
    starts at 102.5s, and the large node goes at 105s.
    """
    pool = {"name": "w", "count": 0, "types": TYPES, "autoscale": {"boot": "15s", "idle": "25s", "consolidate": True}}
    return {
        "autoscaler": "karpenter",
        "config": config({"name": "a"}, {"name": "b"}),
        "nodes": [{"name": "system", "capacity": {"vcore": 1}, "taints": ["own:NoSchedule"], "price": 0}, pool],
        "apps": [BIG, app("small", *groups)],
        "grace": "2s",
        "until": "140s",
    }


SERVICE = replaced(pods("p", 1, restart=True))


def test_each_node_is_billed_by_its_type_while_it_boots_and_drains():
    result = simulate(scenario(**SERVICE))
    bill = result.pools["w"]
    assert (bill.cost, bill.peak_nodes, bill.price_at_end) == (pytest.approx(101 * 0.1 + 55 * 0.01), 2, 36)
    # Each boots for 15s. The large one is empty for 3s at its end, and the small one for 2.5s at its start.
    assert (bill.node_hours, bill.idle_node_hours) == pytest.approx((156 / 3600, 35.5 / 3600))
    used = {"root.a": 83 * 0.1 / 16 + 37.5 * 0.01 / 2, "root.b": 20 * 0.1 * 12 / 16}
    assert {path: cost.amount for path, cost in result.costs.queues.items()} == pytest.approx(used)
    assert result.costs.idle.amount == pytest.approx(10.65 - sum(used.values()))


def test_an_eviction_is_lost_work_with_that_cause(ykui, write, tmp_path):
    path = write("s.yaml", scenario_text(**SERVICE))
    small = ykui("run", path, "--json").json["apps"]["small"]
    assert (small["evicted"], small["preempted"]) == (1, 0)
    assert small["lost_to"] == {"evicted": {"pods": 1, "core_hours": pytest.approx(83 / 3600), "gpu_hours": 0}}
    sentence = "0.0231 core-hours in 1 pod to consolidation."
    assert f"Lost work: {sentence}" in ykui("run", path, "--report", "page.html").out
    assert sentence in (tmp_path / "page.html").read_text()
    assert f"Lost work before: {sentence}" in ykui("diff", path, "--set", "nodes.w.consolidate=false").out


DRIVER = pods("driver", "500m", originator=True, until="p")


def test_the_pods_that_go_with_an_evicted_driver_have_its_cause():
    small = simulate(scenario(**replaced(DRIVER, pods("p", "500m", after="driver", duration="1h")))).apps["small"]
    assert (small.outcome, small.cut_short_by) == ("failed", None)
    assert [(cause, lost.pods) for cause, lost in small.lost_to.items()] == [("evicted", 2)]


def test_causes_of_loss_are_kept_apart():
    small = simulate(scenario(**SERVICE, events=[{"at": "138.5s", "remove_node": "w-1"}])).apps["small"]
    assert small.lost_to == {
        "evicted": LostWork(1, pytest.approx(83 / 3600)),
        "node_removed": LostWork(1, pytest.approx(36 / 3600)),
    }


def test_a_run_is_not_cheap_because_evicted_work_is_never_done(ykui, write):
    keys = replaced(pods("p", 1, duration="1h"))
    result = sweep(scenario(**keys), {"nodes.w.consolidate": "true,false"}, minimize="cost", jobs=1)
    assert [row.reason for row in result.rows] == ["1 app cut short by eviction (small)", ""]
    assert "Nothing replaced the lost pods of small." in ykui("run", write("s.yaml", scenario_text(**keys))).out


def test_repeat_gives_the_range_of_the_harm_too(ykui, write):
    together = [each | {"pinned": True} for each in SERVICE["apps"]]  # Luck does not move these into two batches.
    path = write("s.yaml", scenario_text(**SERVICE | {"apps": together}))
    ranges = ykui("run", path, "--repeat", "3", "--json").json["total_ranges"]
    assert (ranges["evicted"], ranges["failed_apps"]) == ([1, 1, 1], [0, 0, 0])
    text = " ".join(ykui("diff", path, "--set", "nodes.w.consolidate=false", "--repeat", "3").out.split())
    assert "in all evicted pods 1 0 less" in text
    assert "failed apps" not in text
