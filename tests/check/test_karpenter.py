"""`ykui check` with Karpenter's pools."""

import pytest

from tests.support.building import app, config, pods, scenario
from tests.support.karpenter import job, keys, machine, pool
from ykui.check.scenario_traps import scenario_traps


def causes(*pools, apps=(), queue=None):
    queues = config({"name": "a"} | (queue or {}), nodesortpolicy={"type": "binpacking"})
    return [each.cause for each in scenario_traps(scenario(**keys(*pools, apps=apps, config=queues)))]


def gang(members, cores, **more):
    return {"task_groups": [{"name": "g", "members": members, "resources": {"vcore": cores}} | more]}


def test_a_pod_fits_if_some_type_that_the_limits_allow_holds_it():
    assert causes(pool(), apps=[job("x", 16, count=1000)]) == []
    assert causes(pool(limits={"vcore": 15}), apps=[job("x", 9)]) == [
        "p fits no node: it asks for vcore 9, and the nodes it may use have at most vcore 8"
    ]


def test_a_types_labels_count():
    types = [machine(2, labels={"disk": "ssd"}), machine(8)]
    (cause,) = causes(pool() | {"types": types}, apps=[job("x", 3, node_selector={"disk": "ssd"})])
    assert cause.endswith("have at most vcore 2")


def test_a_mix_of_types_can_fill_the_limits():
    """16 + 12, beside the system's one core."""
    limited = pool(sizes=(12, 16), limits={"vcore": 28})
    assert causes(limited, apps=[app("x", gang=gang(7, 4))]) == []
    assert causes(limited, apps=[app("x", gang=gang(8, 4))]) == [
        "its gang cannot fit: it needs vcore 32, and all nodes together have vcore 29"
    ]


def spark(**protection):
    driver = pods("driver", 2, originator=True, until="executor", **protection)
    return app("x", driver, pods("executor", 2, after="driver", duration="1m"), gang=gang(2, 2, **protection))


def test_drivers_and_placeholders_that_consolidation_may_evict():
    driver, placeholders = causes(pool(consolidate=True), apps=[spark()])
    assert driver.startswith("consolidation in the pool work may evict drivers, which take their app's other pods")
    assert placeholders.startswith("consolidation in the pool work may evict placeholders")


def test_ranks_that_consolidation_may_evict():
    ranks = app("x", pods("rank", 2, count=2, together=True, task_group="g"), gang=gang(2, 2, evictable=False))
    (cause,) = causes(pool(consolidate=True), apps=[ranks])
    assert "may evict ranks, and so stop all the pods that work together" in cause


def test_one_warning_names_all_the_apps_that_have_it():
    apps = [spark() | {"id": f"x{number}"} for number in range(9)]
    traps = list(scenario_traps(scenario(**keys(pool(consolidate=True), apps=apps))))
    assert [trap.where for trap in traps] == ["apps x0, x1, x2 and 6 more"] * 2
    assert traps[0].cause.endswith("give --set do-not-disrupt=drivers")


@pytest.mark.parametrize(
    ("pools", "apps"),
    [
        ([pool(consolidate=True)], [spark(evictable=False), job("y", 2, originator=True)]),
        ([pool()], [spark()]),
        ([pool(consolidate=True, budget=0)], [spark()]),
        ([pool(consolidate=True, idle="never")], [spark()]),
        ([pool(name="other", consolidate=True) | {"taints": ["other:NoSchedule"]}, pool()], [spark()]),
    ],
)
def test_what_consolidation_cannot_evict_is_no_trap(pools, apps):
    assert causes(*pools, apps=apps) == []
