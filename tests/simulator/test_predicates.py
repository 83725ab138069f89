"""The answers that the autoscaler, the explanations, check and the importers get from the scheduler's predicates."""

import pytest

from tests.support.building import app, happenings, node, pods, scenario
from yksched import Op, Simulation
from yksched.constraints import Constraints, Taint, Toleration
from yksched.scheduler.predicates import Veto, constraint_veto, pods_per_node, predicate_veto, veto_key

GPU_TAINT = (Taint("gpu", "", "NoSchedule"),)


@pytest.mark.parametrize(
    ("constraints", "veto"),
    [
        (Constraints(selector=(("zone", "b"),)), Veto.SELECTOR),
        (Constraints(selector=(("zone", "a"),)), Veto.TAINT),
        (Constraints(selector=(("zone", "a"),), tolerations=(Toleration("gpu"),)), None),
    ],
)
def test_a_selector_is_judged_before_a_taint(constraints, veto):
    assert constraint_veto(constraints, "n", {"zone": "a"}, GPU_TAINT) is veto


@pytest.mark.parametrize(
    ("room", "max_per_node", "count"),
    [
        ({"vcore": 9, "memory": 100}, 0, 4),
        ({"vcore": 9, "memory": 35}, 0, 3),
        ({"vcore": 9, "memory": 100}, 2, 2),
        ({"vcore": 9, "memory": 100}, 7, 4),
        ({"vcore": 9}, 2, 0),
        ({"vcore": -3, "memory": 100}, 0, 0),
    ],
)
def test_how_many_pods_fit_on_a_node(room, max_per_node, count):
    assert pods_per_node({"vcore": 2, "memory": 10, "gpu": 0}, room, max_per_node) == count


def after_running(*groups):
    simulation = Simulation(scenario(nodes=[node("n", 8)], apps=[app("x", *groups)]))
    list(simulation.run())
    return simulation.scheduler.nodes.by_name["n"], simulation.workload.pods


def test_planned_pods_count_with_running_ones_against_max_per_node():
    host, asks = after_running(pods("p", 1, max_per_node=3))
    vetoes = [predicate_veto(host, asks["x/p-0"].template, planned) for planned in range(3)]
    assert vetoes == [None, None, Veto.MAX_PER_NODE]


def test_only_pods_that_depend_on_no_other_share_their_answers():
    _, asks = after_running(pods("p", 1), pods("q", 1), pods("r", 1, max_per_node=1), pods("s", 1, max_per_node=1))
    p, q, r, s = (veto_key(asks[f"x/{group}-0"].template) for group in "pqrs")
    assert p is q
    assert len({p, r, s}) == 3


def test_a_pod_starts_on_its_reserved_node_once_the_other_of_its_group_has_left():
    group = pods("p", 1, count=2, max_per_node=1, duration="10s", running_on=["n"], reserved_on=["n"])
    built = scenario(shim=False, nodes=[node("n", 4)], apps=[app("x", group)])
    assert happenings(built, Op.ALLOCATE) == [(0, Op.ALLOCATE, "x/p-0", "n"), (10_000, Op.ALLOCATE, "x/p-1", "n")]
