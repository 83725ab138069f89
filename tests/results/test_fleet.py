"""Node-hours and cost."""

import pytest

from tests.support.building import app, node, pods, scenario, scenario_text
from yksched import Op, read_trace
from yksched.results.sources import simulate

POOL = node("spot", 4, count=0, price=3, autoscale={"max": 5, "boot": "2m", "idle": "10m"})
GROWING = {
    "nodes": [node("system", 1, price=0.5), POOL],
    "apps": [app("x", pods("p", 4, count=2, duration="18m"))],
    "until": "1h",
}


def test_a_pools_node_is_paid_for_from_its_request_to_its_removal(ykui, write, tmp_path):
    # Two nodes are requested at 10s. They boot for 2m, work for 18m and idle for 10m: 30m each.
    result = ykui("run", write("s.yaml", scenario_text(shim=False, **GROWING)), "--json", "--trace", "t.jsonl").json
    assert result["pools"]["spot"] == {
        "node_hours": 1,
        "idle_node_hours": 0.4,
        "peak_nodes": 2,
        "cost": 3,
        "unpriced_node_hours": 0,
    }
    assert (result["node_hours"], result["idle_node_hours"], result["peak_nodes"], result["cost"]) == (2, 1.4, 3, 3.5)
    ops = {decision.op for decision in read_trace(tmp_path / "t.jsonl").decisions}
    assert {Op.UNSCHEDULABLE, Op.SCALE_UP, Op.NODE_READY, Op.SCALE_DOWN} <= ops


def test_diff_shows_the_bill_of_both_sides(ykui, write):
    sooner = POOL | {"autoscale": POOL["autoscale"] | {"idle": "0s"}}  # Each node then exists for 20m.
    sides = (
        write("a.yaml", scenario_text(shim=False, **GROWING)),
        write("b.yaml", scenario_text(shim=False, **GROWING | {"nodes": [node("system", 1), sooner]})),
    )
    assert ykui("diff", *sides, "--json").json["cost"] == {"before": 3.5, "after": 2}
    printed = ykui("diff", *sides).out
    assert ["spot", "before", "1", "0.4", "2", "3.00"] in map(str.split, printed.splitlines())
    assert "The cost leaves out the nodes that have no price: system." in printed


def test_events_add_and_remove_nodes_and_a_booting_node_ignores_them():
    events = [
        {"at": "1m", "remove_node": "spot-0"},
        {"at": "15m", "remove_node": "system"},
        {"at": "45m", "add_nodes": node("late", 1, count=4)},
        {"at": "2h", "add_nodes": node("too-late", 1)},
    ]
    result = simulate(scenario(shim=False, **GROWING, events=events))
    hours = {name: bill.node_hours for name, bill in result.pools.items()}
    assert hours == {"system": 0.25, "spot": 1, "late": 1, "too-late": 0}
    assert (result.nodes.peak_nodes, result.nodes.cost) == (4, pytest.approx(3.125))


def test_without_a_price_there_is_no_cost():
    assert simulate(scenario(nodes=[node("n", 1)], until="1h")).nodes.cost is None
