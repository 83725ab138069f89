"""The autoscaler's plan, what it does with it, and what it says of it. Scans are at 10 s, 20 s and so on."""

from tests.support.building import app, happenings, node, pods, scenario
from yksched.engine.time_machine import Goal, TimeMachine

SYSTEM = node("system", "1m")  # A cluster with no node marks no pod.


def pool(name="spot", vcore=4, count=0, **bounds):
    return node(name, vcore, count=count, autoscale={"max": 2, "boot": "30s", "idle": "1m"} | bounds)


def resize(at, **bounds):
    return {"at": at, "resize_pool": {"name": "spot", **bounds}}


def scaling(built):
    return [(time, op, name) for time, op, _, name in happenings(built, "scale_up", "scale_down")]


def outlooks(built, time):
    machine = TimeMachine(built)
    machine.seek(Goal("now", time))
    simulation = machine.simulation
    found = simulation.workload.autoscaler.explain_pods()
    return {
        pod: (each.node, each.pool and each.pool.spec.name, each.ready_at, each.is_requested)
        for pod, each in found.items()
    }


def test_it_says_where_each_marked_pod_will_go_before_and_after_the_scan():
    built = scenario(nodes=[SYSTEM, pool()], apps=[app("x", pods("p", 3, count=3), pods("huge", 9))])
    assert outlooks(built, 5000) == {
        "x/huge-0": (None, None, None, False),
        "x/p-0": ("spot-0", "spot", 40_000, False),
        "x/p-1": ("spot-1", "spot", 40_000, False),
        "x/p-2": (None, "spot", None, False),
    }
    assert outlooks(built, 25_000)["x/p-1"] == ("spot-1", "spot", 40_000, True)


def test_a_pod_goes_to_the_node_that_another_pool_needs_for_its_minimum():
    built = scenario(nodes=[SYSTEM, pool(), pool("base", min=1)], apps=[app("x", pods("p", 3))])
    assert outlooks(built, 5000) == {"x/p-0": ("base-0", "base", 40_000, False)}
    assert scaling(built) == [(10_000, "scale_up", "base-0")]


def test_pods_that_keep_apart_get_enough_nodes():
    built = scenario(nodes=[SYSTEM, pool(max=5)], apps=[app("x", pods("p", 1, count=3, max_per_node=2))], shim=False)
    assert scaling(built) == [(10_000, "scale_up", "spot-0"), (10_000, "scale_up", "spot-1")]


def test_idle_nodes_go_down_to_the_minimum_and_no_further():
    built = scenario(nodes=[pool(count=3, min=1, max=3)], until="5m")
    assert scaling(built) == [(70_000, "scale_down", "spot-0"), (70_000, "scale_down", "spot-1")]


def test_a_raised_maximum_holds_from_the_next_scan():
    apps = [app("x", pods("p", 3, count=3))]
    built = scenario(nodes=[SYSTEM, pool(max=1)], apps=apps, events=[resize("61s", min=0, max=2)])
    assert scaling(built) == [(10_000, "scale_up", "spot-0"), (70_000, "scale_up", "spot-1")]


def test_a_lowered_maximum_removes_only_idle_nodes():
    apps = [app("x", pods("p", 3, count=2, duration=["1m", None]))]
    built = scenario(nodes=[pool(count=2, min=2)], apps=apps, events=[resize("10s", min=0, max=0)])
    assert scaling(built) == [(130_000, "scale_down", "spot-0")]
