"""Sentences that users act on, each checked against a case worked out by hand."""

import pytest

from tests.support.building import app, config, node, pods, scenario
from yksched import Op, load_scenario
from yksched.engine.time_machine import END, Goal, TimeMachine
from yksched.explain.decisions import explain_decision
from yksched.explain.pods import explain_pod
from ykui.shipped import find_scenario
from ykui.wording.clock import SINCE_START
from ykui.wording.decisions import decision_explanation
from ykui.wording.overviews import app_explanation
from ykui.wording.pods import pod_explanation
from ykui.wording.text import SectionKind

ONE_CORE = {"vcore": 1}


def run_to(goal, built):
    time_machine = TimeMachine(built)
    time_machine.seek(goal)
    return time_machine


def guaranteed(name, vcore):
    return {"name": name, "resources": {"guaranteed": {"vcore": vcore}}}


@pytest.mark.parametrize(
    ("policy", "sentence"),
    [
        ("fair", "n-1 was 0% used, and the fair policy takes the emptiest node"),
        ("binpacking", "n-0 was 25% used, and bin-packing takes the fullest node"),
    ],
)
def test_the_node_policy_is_named_with_what_it_prefers(policy, sentence):
    queues = config({"name": "a"}, nodesortpolicy={"type": policy})
    built = scenario(config=queues, nodes=[node("n", 4, count=2)], apps=[app("x", pods("w", 1, count=2))])
    assert sentence in str(pod_explanation(explain_pod(run_to(END, built), "x/w-1"), SINCE_START))


def test_the_preemption_delay_is_named_until_it_is_over(why):
    queues = config(guaranteed("a", 1), {"name": "b"})
    apps = [app("old", pods("w", 1), queue="root.b"), app("x", pods("w", 1), at="5s")]
    keys = {"config": queues, "nodes": [node("n", 1)], "apps": apps}
    answer = why("x/w-0", "--at", "34s", **keys)
    assert (answer["preemption"]["reason"], answer["preemption"]["at"]) == ("delay_not_over", 35_000)
    assert "runs until +00:00:35.000. It would then preempt old/w-0." in answer["message"]
    assert why("x/w-0", "--at", "35s", **keys)["preemption"]["reason"] == "already_preempted"


def test_the_guarantee_that_binds_can_be_a_parents(why):
    parent = guaranteed("p", 2) | {"queues": [{"name": "a"}]}
    apps = [app("old", pods("w", 1), queue="root.b"), app("x", pods("w", 1, count=3), queue="root.p.a", at="1s")]
    answer = why("x/w-2", config=config(parent, {"name": "b"}), nodes=[node("n", 3)], apps=apps)
    assert "It cannot preempt: root.p would go above its guarantee (vcore 2 + 1 > 2)." in answer["message"]


def test_a_victim_that_is_too_large_for_the_guarantee_is_named(why):
    apps = [app("old", pods("w", 4), queue="root.b"), app("x", pods("w", 1), at="1s")]
    answer = why("x/w-0", config=config(guaranteed("a", 2), {"name": "b"}), nodes=[node("n", 4)], apps=apps)
    assert "with what old/w-0 holds, root.a would go above its guarantee (vcore 0 + 4 > 2)" in answer["message"]


def test_the_guarantee_of_the_victims_queue_is_named(why):
    queues = config(guaranteed("a", 3), guaranteed("b", 3))
    apps = [app("old", pods("w", 1, count=4), queue="root.b"), app("x", pods("w", 3), at="1s")]
    answer = why("x/w-0", config=queues, nodes=[node("n", 4)], apps=apps)
    assert "root.b is back within its guarantee before there is enough room" in answer["message"]


def test_the_maximum_that_confines_preemption_can_be_a_parents(why):
    team = {"name": "team", "resources": {"guaranteed": {"memory": "1Gi"}}, "queues": [{"name": "a"}, {"name": "b"}]}
    queues = config({"name": "p", "resources": {"max": {"vcore": 2}}, "queues": [team]})
    apps = [
        app("old", pods("w", 1, count=2), queue="root.p.team.b"),
        app("x", pods("w", 1), queue="root.p.team.a", at="1s"),
    ]
    answer = why("x/w-0", config=queues, nodes=[node("n", 8)], apps=apps)
    assert "root.p.team, which has no maximum of its own, but alone fills the maximum of root.p." in answer["message"]


def test_an_unused_queue_is_not_said_to_be_at_its_maximum(why):
    queues = config({"name": "a", "resources": {"max": {"vcore": 2}}})
    answer = why("x/w-0", config=queues, nodes=[node("n", 8)], apps=[app("x", pods("w", 3))])
    assert answer["message"].startswith("root.a would go above its maximum: vcore 0 + 3 > 2.")


def test_an_app_that_was_put_in_another_queue_is_told(why):
    queues = config({"name": "a"}, {"name": "b"}, placementrules=[{"name": "fixed", "value": "root.b"}])
    answer = why("x/w-0", config=queues, nodes=[node("n", 1)], apps=[app("x", pods("w", 1))])
    assert "The app asked for the queue root.a, but the placement rules put it in root.b." in answer["message"]
    assert "other_queue" not in why("x/w-0", nodes=[node("n", 1)], apps=[app("x", pods("w", 1), queue="a")])


def test_idle_hours_after_the_last_change_are_no_part_of_the_wait(why):
    apps = [app("old", pods("w", 1, count=2)), app("x", pods("w", 2), at="10s")]
    answer = why("x/w-0", nodes=[node("n", 2, count=2)], apps=apps)
    # The last thing that happens is its reservation, as it reaches the core: it is over 2 s old by then.
    assert (answer["reserved_on"], answer["t"], answer["waited"]) == ("n-0", 12_500, 2500)


@pytest.mark.parametrize(("shim", "arrival"), [(False, 60_000), (True, 60_500)])
def test_a_pod_that_arrives_after_the_last_decision_has_arrived(why, shim, arrival):
    answer = why(
        "x/late-0", shim=shim, nodes=[node("n", 1)], apps=[app("x", pods("w", 1), pods("late", 1, delay="1m"))]
    )
    assert (answer["reason"], answer["t"]) == ("cluster_full", arrival)


def test_an_app_with_placeholders_is_not_said_to_use_nothing():
    gang = {"task_groups": [{"name": "g", "members": 3, "resources": ONE_CORE}]}
    built = scenario(nodes=[node("n", 2)], apps=[app("x", pods("w", 1, count=3, task_group="g"), gang=gang)])
    headline = app_explanation(run_to(Goal("now", 3000), built).simulation, "x").headline
    assert headline.endswith("With its 2 placeholders it holds vcore 2, pods 2.")


@pytest.mark.parametrize(
    ("story", "op", "cause"),
    [
        ("gang-hard-timeout", Op.EXPIRE, "the gang did not gather in time"),
        ("undersized-placeholders", Op.EXPIRE, "it is smaller than the real pod"),
        ("reservation-without-headroom", Op.UNRESERVE, "it was over two hours old, and the pod had no headroom"),
        ("old-reservation-blocks-preemption", Op.UNRESERVE, "a pod of a higher priority tried to preempt"),
        ("who-was-preempted", Op.UNRESERVE, "the pod got a node"),
    ],
)
def test_an_ending_is_explained_by_its_recorded_cause(story, op, cause):
    time_machine = run_to(END, load_scenario(find_scenario(story)))
    indexes = [index for index, decision in enumerate(time_machine.decisions) if decision.op is op]
    headlines = [
        decision_explanation(explain_decision(time_machine, index), index + 1, SINCE_START).headline
        for index in indexes
    ]
    assert any(cause in headline for headline in headlines)


def test_sections_say_what_kind_they_are():
    time_machine = run_to(END, load_scenario(find_scenario("preemption-ignores-free-space")))
    explanation = pod_explanation(explain_pod(time_machine, "owner/worker-0"), SINCE_START)
    kinds = [section.kind for section in explanation.sections]
    assert kinds == [SectionKind.PREEMPTION, SectionKind.QUIRK, SectionKind.PLAIN]


def test_the_nearest_node_lacks_what_is_asked_minus_what_is_free():
    # Of the 3 cores that the pod asks for, `near` has 2.5 free and `far` has 1.
    apps = [
        app("holder", pods("a", "1500m", running_on="near"), pods("b", 3, running_on="far")),
        app("x", pods("p", 3)),
    ]
    built = scenario(nodes=[node("far", 4), node("near", 4)], apps=apps, until="10s")
    nearest = explain_pod(run_to(END, built), "x/p-0").finding.nearest
    (lack,) = nearest.lacks
    assert (nearest.node, lack.resource) == ("near", "vcore")
    assert (lack.used, lack.asked, lack.limit, lack.short) == (1500, 3000, 4000, 500)
