"""Who pays which part of the bill. Each run takes an hour, so a node costs its price."""

import pytest

from tests.support.building import app, config, node, scenario, scenario_text
from yksched.results.sources import simulate
from yksched.variants.luck import with_luck
from ykui.sweep import sweep

QUEUES = config({"name": "a"}, {"name": "b"})
GPU = "nvidia.com/gpu"
BIG = {"name": "n", "capacity": {"vcore": 8, "memory": "32Gi", GPU: 4}, "price": 8}


def keys(*apps, nodes=(BIG,), **more):
    return {"shim": False, "config": QUEUES, "nodes": nodes, "apps": apps, "until": "1h", **more}


def job(queue, resources, **more):
    return app(queue, {"name": "p", "resources": resources, **more}, queue=f"root.{queue}")


def parts(built):
    result = simulate(scenario(**built))
    amounts = {path: cost.amount for path, cost in result.costs.queues.items()}
    amounts |= {"occupied": result.costs.occupied.amount, "idle": result.costs.idle.amount}
    assert sum(amounts.values()) == pytest.approx(result.nodes.cost)
    return {name: amount for name, amount in amounts.items() if amount}


def test_a_pod_pays_for_the_largest_share_that_it_holds():
    # Half of the GPUs for half an hour, and a quarter of the memory for the whole hour.
    built = keys(job("a", {"vcore": 1, GPU: 2}, duration="30m"), job("b", {"vcore": 1, "memory": "8Gi"}))
    assert parts(built) == {"root.a": 2, "root.b": 2, "idle": 4}


def test_shares_that_add_up_to_more_than_the_node_are_scaled_down():
    # For half an hour, shares of 1 and 0.25 split 4. Then b pays a quarter of 4.
    built = keys(job("a", {GPU: 4}, duration="30m"), job("b", {"vcore": 2}))
    assert parts(built) == {"root.a": 3.2, "root.b": 0.8 + 1, "idle": 3}


def test_a_queue_pays_for_its_placeholders_and_daemons():
    gang = {"task_groups": [{"name": "w", "members": 9, "resources": {"vcore": 2}}], "timeout": "2h"}
    daemon = job("a", {"vcore": 1}, required_node="n")
    stuck = job("b", {"vcore": 2}, task_group="w") | {"gang": gang, "at": "30m"}  # Three placeholders fit.
    assert parts(keys(daemon, stuck)) == {"root.a": 1, "root.b": 3, "idle": 4}


def test_a_node_is_idle_while_it_boots_and_its_daemon_sets_are_apart():
    # It is requested at 10s, boots for 6m, and goes when it has been empty for 6m: 30m in all.
    pool = node("spot", 4, count=0, price=10, occupied={"vcore": 1}, autoscale={"max": 1, "boot": "6m", "idle": "6m"})
    built = keys(job("a", {"vcore": 2}, duration="18m"), nodes=[node("system", 1, price=0), pool])
    assert parts(built) == {"root.a": 1.5, "occupied": 1, "idle": 2.5}


def test_a_later_node_of_the_same_name_has_its_own_price_and_size():
    events = [{"at": "30m", "remove_node": "n"}, {"at": "30m", "add_nodes": node("n", 2, price=100)}]
    assert parts(keys(job("a", {"vcore": 1}, restart=True), events=events)) == {"root.a": 0.5 + 25, "idle": 3.5 + 25}


MIXED = keys(
    job("a", {"vcore": 4}, count=3),
    job("b", {"vcore": 1}, required_node="free"),
    nodes=[BIG, node("free", 5)],
)


def test_an_unknown_price_is_not_zero(ykui, write):
    path = write("s.yaml", scenario_text(**MIXED))
    result = ykui("run", path, "--json").json
    assert [(each["cost"], each["lower_bounds"]) for each in result["queues"].values()] == [
        (8, ["cost"]),
        (None, ["cost"]),
    ]
    assert (result["cost"], result["idle_cost"], result["unpriced_node_hours"]) == (8, None, 1)
    text = " ".join(ykui("run", path).out.split())
    assert "root.a 8.00+ 100% root.b not known - idle not known - in all 8.00+ 100%" in text


def test_the_token_node_of_an_import_is_not_billed():
    token = {"name": "system", "capacity": {"vcore": "1m", "memory": "1Mi"}, "cordoned": True}
    result = simulate(scenario(**keys(nodes=[token, BIG])))
    assert (list(result.pools), result.nodes.node_hours, result.nodes.peak_nodes) == (["n"], 1, 1)
    assert not result.costs.idle.is_lower_bound


def test_a_sweep_does_not_take_nodes_without_a_price_for_cheap_ones():
    nodes = [node("paid", 1, count=1, price=1), node("unknown", 1, count=1)]
    built = scenario(**keys(job("a", {"vcore": 1}, count=2), nodes=nodes))
    result = sweep(built, {"nodes.paid.count": "1,2", "nodes.unknown.count": "0,1"}, minimize="cost", jobs=1)
    assert result.best.set == {"nodes.paid.count": "2", "nodes.unknown.count": "0"}
    assert result.today.reason.startswith("cost not known")
    assert result.saving.cost is None


TWO = keys(job("a", {"vcore": 4}, duration="30m"), job("b", {"vcore": 1}))


def test_every_output_has_the_parts(ykui, write, tmp_path):
    path = write("s.yaml", scenario_text(**TWO))
    text = " ".join(ykui("run", path, "--report", "page.html").out.split())
    assert "used by cost share root.a 2.00 25% root.b 1.00 12% idle 5.00 62% in all 8.00 100%" in text
    assert "<td>2.00</td><td>25%</td>" in (tmp_path / "page.html").read_text()
    compared = ykui("diff", path, "--set", "nodes.n.capacity.vcore=16", "--json").json
    assert compared["idle_cost"] == {"before": 5, "after": 6.5}
    assert [side["cost"] for side in compared["queues"]["root.a"].values()] == [2, 1]
    text = " ".join(ykui("diff", path, "--set", "nodes.n.capacity.vcore=16").out.split())
    assert "idle before 5.00 62% after 6.50 81% in all both 8.00 100%" in text
    assert "used by" not in ykui("run", write("free.yaml", scenario_text(nodes=[node("n", 1)]))).out


def test_a_sweep_bills_the_pods_that_are_left_until_the_longest_run_ends():
    # a's two pods take an hour on one node, and half an hour on two. b's runs for ever.
    apps = job("a", {"vcore": 3}, count=2, duration="30m"), job("b", {"vcore": 1})
    built = scenario(shim=False, config=QUEUES, nodes=[node("n", 4, count=1, price=4)], apps=apps)
    records = sweep(built, {"nodes.n.count": "1,2"}, jobs=1).records()
    costs = [[record[key] for key in ("root.a:cost", "root.b:cost", "idle_cost")] for record in records]
    hours = 1 + 30 / 3600  # The last decision is that a's app has completed.
    assert costs == [pytest.approx([3, hours, nodes * 4 * hours - 3 - hours], abs=1e-5) for nodes in (1, 2)]


def test_repeat_gives_the_range(ykui, write):
    # b comes up to 5s late, and then pays up to 5/3600 less.
    path = write("s.yaml", scenario_text(**TWO))
    ranges = ykui("run", path, "--repeat", "4", "--json").json["total_ranges"]
    assert (ranges["cost"], ranges["root.a:cost"]) == ([8, 8, 8], [2, 2, 2])
    assert 1 - 5 / 3600 <= ranges["root.b:cost"][0] < ranges["root.b:cost"][2] == 1
    assert "in all cost 8.00 in all node-hours 1" in " ".join(ykui("run", path, "--repeat", "2").out.split())
    compared = "diff", path, "--set", "nodes.n.price=4", "--repeat", "2"
    assert ykui(*compared, "--json").json["total_ranges"]["cost"] == {
        "before": [8] * 3,
        "after": [4] * 3,
        "noise": False,
    }
    assert "in all cost 8.00 4.00 less in all node-hours 1 1 none" in " ".join(ykui(*compared).out.split())


def test_luck_shuffles_karpenters_names_unless_the_scenario_needs_one():
    pools = [node(name, 4, count=1, autoscale={"max": 3}) for name in ("free", "named")]
    events = [{"at": "1m", "cordon": "free-0"}, {"at": "1m", "cordon": "named-1"}]
    for autoscaler, shuffled in (("karpenter", [True, False]), ("cluster-autoscaler", [False, False])):
        variant = with_luck(scenario(autoscaler=autoscaler, nodes=pools, events=events), 1)
        assert [bool(pool.autoscale.name_seed) for pool in variant.pools] == shuffled
