"""What `why` says of pools: whether a pod is marked, which node comes for it, and why a node stays."""

import pytest

from tests.support.building import app, config, node, pods, scenario
from yksched import Op
from yksched.engine.time_machine import END, TimeMachine
from yksched.explain.decisions import explain_decision
from ykui.wording.clock import SINCE_START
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
        ("5s", "At its next turn the autoscaler requests spot-0 of the pool spot, which is ready at +00:01:10.000."),
        ("30s", "spot-0 of the pool spot is booting for it, and is ready at +00:01:10.000."),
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
    raise_max, add_node = answer["remedies"]
    assert raise_max["change"] == "Raise the max of the pool spot from 2 to 3."
    # Asked at 1m 10s. The scan of that instant requests the node, which boots for a minute.
    assert (raise_max["at"], raise_max["starts_at"]) == (70_000, 130_000)
    assert raise_max["events"] == [{"at": "1m10s", "resize_pool": {"name": "spot", "min": 0, "max": 3}}]
    assert raise_max["who_pays"].startswith("Who pays: the pool may grow by 1 more node.")
    assert add_node["change"] == "Add 1 node like spot-0 with 4 cores."


def test_a_higher_min_saves_the_wait_for_a_boot(why):
    answer = why("x", nodes=[SYSTEM, pool(max=5)], apps=[app("x", pods("w", 4, count=2, duration="1m"), at="10m")])
    assert answer["starts_anyway_at"] == 670_000  # The nodes are requested at 10m 10s.
    raise_min = answer["remedies"][0]
    assert raise_min["change"] == "From the start of the run: raise the min of the pool spot from 0 to 2."
    assert raise_min["starts_at"] == 602_500  # As soon as the shim hands it over.


def waits(answer):
    return {(share.get("autoscaler"), share["reason"], share["cause"]): share["ms"] for share in answer["top"]}


def test_pods_that_get_no_node_wait_for_the_pools_max_while_the_others_wait_for_a_boot(why):
    answer = why("x", "--remedy-time", "0", nodes=[SYSTEM, pool()], apps=job(count=3, duration="10m"), shim=False)
    # Two pods wait 70 s. The third looks no different until it is marked at 1 s, and starts at 11m 10s.
    assert waits(answer) == {
        ("pool_at_max", "cluster_full", "the pool spot at its maximum"): 669_000,
        ("node_is_booting", "cluster_full", "waiting for a node to boot"): 141_000,
    }
    assert answer["waited_by_reason"] == {"cluster_full": 670_000}


def test_a_pod_that_its_queues_maximum_keeps_unmarked_waits_for_no_boot(why):
    queues = config({"name": "a", "resources": {"max": {"vcore": 4}}})
    answer = why("x", "--at", "1m", config=queues, nodes=[SYSTEM, pool()], apps=job(count=2), shim=False)
    assert waits(answer) == {
        ("node_is_booting", "cluster_full", "waiting for a node to boot"): 60_000,
        (None, "cluster_full", "the cluster out of vcore"): 60_000,
    }


def test_a_pod_that_no_pool_suits_waits_for_no_boot(why):
    answer = why("x", "--at", "1m", nodes=[SYSTEM, pool()], apps=job(vcore=5), shim=False)
    assert waits(answer) == {(None, "cluster_full", "the cluster out of vcore"): 60_000}


def test_a_gang_that_the_pool_cannot_hold_waits_for_its_max(why):
    gang = {"task_groups": [{"name": "g", "members": 3, "resources": {"vcore": 4}}]}
    apps = [app("x", pods("w", 4, count=3, task_group="g"), gang=gang)]
    answer = why("x", "--at", "1m", nodes=[SYSTEM, pool()], apps=apps, shim=False)
    assert [(share["cause"], share["ms"]) for share in answer["top"]] == [
        ("the pool spot at its maximum", 3 * 59_000),
        ("waiting for a node to boot", 3 * 1000),
    ]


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
    assert answer["unblock"] == "Raise the min of the pool spot from 0 to 1."


@pytest.mark.parametrize(
    ("at", "least", "sentence"),
    [
        ("30s", 0, "It is booting, and is ready at +00:01:10.000."),
        ("90s", 0, "It stays because it holds x/w-0."),
        # The pod ends at 2m 10s, and the scan of that instant finds the node empty.
        ("3m", 0, "It is empty. If it stays so, it goes at +00:07:10.000, after 5m idle."),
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
        headlines[decision.op] = decision_explanation(
            explain_decision(time_machine, index), index + 1, SINCE_START
        ).headline
    brought = "spot-0 was requested at +00:00:10.000 from the pool spot, for x/w-0."
    assert headlines[Op.UNSCHEDULABLE].startswith("x/w-0 was marked as unschedulable")
    assert headlines[Op.SCALE_UP] == f"{brought} It is ready at +00:01:10.000."
    assert headlines[Op.NODE_READY] == f"spot-0 has booted, and joins the cluster. {brought}"
    assert (
        headlines[Op.SCALE_DOWN]
        == "spot-0 was removed from the pool spot at +00:07:10.000, because it had been empty for 5m."
    )


def test_no_remedy_takes_a_scenario_past_its_limit_of_nodes(why):
    assert why("x/w-0", "--at", "5s", nodes=[SYSTEM, pool(max=99_998)], apps=job(vcore=5))["remedies"]
    assert not why("x/w-0", "--at", "5s", nodes=[SYSTEM, pool(max=99_999)], apps=job(vcore=5))["remedies"]


def test_why_takes_the_name_of_a_pool(why):
    """Three pods need a node each, and the pool may have two. They are requested at 10 s."""
    keys = {"nodes": [SYSTEM, pool()], "apps": job(count=3, duration="1m")}
    answer = why("spot", "--at", "30s", **keys)
    assert answer["nodes"] == ["spot-0", "spot-1"]
    assert answer["message"].startswith("A pool of 2 nodes (2 booting), with a min of 0 and a max of 2.")
    assert why("spot", **keys)["message"].endswith("It began with 0; 2 were requested since, and 2 removed.")
