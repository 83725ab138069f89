"""What `why` says of pools: whether a pod is marked, which node comes for it, and why a node stays."""

import pytest

from tests.support.building import app, config, node, pods, scenario
from yksched import Op
from yksched.engine.time_machine import END, TimeMachine
from yksched.explain.decisions import explain_decision
from ykui.wording.decisions import decision_explanation

SYSTEM = node("system", 1)


def pool(**autoscale):
    return node("spot", 4, count=0, autoscale={"max": 2, "boot": "1m", "idle": "5m"} | autoscale)


def job(vcore=4, **more):
    return [app("x", pods("w", vcore, **more))]


@pytest.mark.parametrize(
    ("at", "sentence"),
    [
        ("2500ms", "It is not marked as unschedulable yet. YuniKorn marks it at the next whole second."),
        ("5s", "At its next scan the autoscaler requests spot-0 of the pool spot, which is ready at 00:01:10.000."),
        ("30s", "spot-0 of the pool spot is booting for it, and is ready at 00:01:10.000."),
    ],
)
def test_a_pod_on_its_way_to_a_new_node(why, at, sentence):
    answer = why("x/w-0", "--at", at, nodes=[SYSTEM, pool()], apps=job())
    assert sentence in answer["message"]
    assert answer["starts_anyway_at"] == 70_000
    assert "too_large" not in answer


def test_a_pool_at_its_max(why):
    answer = why("x/w-2", nodes=[SYSTEM, pool()], apps=job(count=3))
    assert "the pool spot, which suits it, has no node left for it within its max of 2" in answer["message"]
    assert answer["unblock"] == "Add 1 node like spot-0 with 4 cores."


def test_no_pool_suits(why):
    answer = why("x/w-0", nodes=[SYSTEM, pool()], apps=job(vcore=5))
    assert answer["autoscaler"]["prospect"] == "no_pool_suits"
    assert "it needs 5 cores, and the largest node has 4" in answer["message"]


def test_a_maximum_keeps_a_pod_from_being_marked_while_the_pods_ahead_still_wait(why):
    queues = config({"name": "a", "resources": {"max": {"vcore": 4}}})
    answer = why("x/w-1", "--at", "30s", config=queues, nodes=[SYSTEM, pool()], apps=job(count=2))
    assert answer["reason"] == "cluster_full"
    assert "because the maximum of root.a has no room for it, after the pods ahead of it" in answer["message"]


def test_an_empty_cluster_never_grows(why):
    answer = why("x/w-0", nodes=[pool()], apps=job())
    assert "empty_cluster_never_grows" in answer["quirks"]
    assert answer["unblock"] == "Add 1 node like spot with 4 cores."


@pytest.mark.parametrize(
    ("at", "least", "sentence"),
    [
        ("30s", 0, "It is booting, and is ready at 00:01:10.000."),
        ("90s", 0, "It stays because it holds x/w-0."),
        # The pod ends at 2m 10s, and the scan of that instant finds the node empty.
        ("3m", 0, "It is empty. If it stays so, it goes at 00:07:10.000, after 5m idle."),
        ("3m", 1, "It is empty, but stays because its pool is at its min of 1."),
    ],
)
def test_what_keeps_a_node(why, ykui, at, least, sentence):
    why("spot-0", nodes=[SYSTEM, pool(min=least)], apps=job(duration="1m"))
    assert sentence in ykui("why", "scenario.yaml", "spot-0", "--at", at).out


def test_each_decision_about_a_pool_has_its_sentence():
    time_machine = TimeMachine(scenario(nodes=[SYSTEM, pool()], apps=job(duration="1m")))
    time_machine.seek(END)
    headlines = {}
    for index, decision in enumerate(time_machine.decisions):
        headlines[decision.op] = decision_explanation(explain_decision(time_machine, index), index + 1).headline
    brought = "spot-0 was requested at 00:00:10.000 from the pool spot, for x/w-0."
    assert headlines[Op.UNSCHEDULABLE].startswith("x/w-0 was marked as unschedulable")
    assert headlines[Op.SCALE_UP] == f"{brought} It is ready at 00:01:10.000."
    assert headlines[Op.NODE_READY] == f"spot-0 has booted, and joins the cluster. {brought}"
    assert headlines[Op.SCALE_DOWN] == "spot-0 was removed from the pool spot, because it had been empty for 5m."
