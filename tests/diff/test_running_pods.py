"""Pods that already run, under a config that would not let them start again."""

import json

import pytest

from tests.diff.test_configs import queue
from tests.results.test_figures import CASES
from tests.support.building import app, config, node, pods, scenario, scenario_text
from yksched.results.final import simulate_to_the_end

SERVICE = CASES / "running-service.yaml"
REPLICAS = pods("replica", 2, count=3, running_on="n")
FREE = config(queue("p", queues=[queue("a")]))


def limit(who, **bounds):
    return [{"limit": "l", **who, **bounds}]


@pytest.fixture
def diff(ykui, write):
    def run(new, *more, groups=(REPLICAS,), old=FREE, **of_app):
        shop = app("shop", *groups, queue="root.p.a", user="ann", groups=["dev"], pinned=True) | of_app
        path = write("s.yaml", scenario_text(config=old, nodes=[node("n", 16)], apps=[shop]))
        return ykui("diff", path, "--config", write("q.yaml", json.dumps(new)), "--fail-if", "starved", *more)

    return run


def test_a_service_whose_pods_could_never_start_again_is_starved(ykui):
    result = ykui("diff", SERVICE, "--set", "queues.root.web.max.vcore=1", "--fail-if", "starved")
    assert result.code == 1
    assert result.out.startswith(
        "Never starts\n  shop: 3 running pods (replica) could never start again: "
        "each needs vcore 2, and the maximum of root.web is vcore 1\n"
    )
    assert "could never start again" in ykui("run", SERVICE, "--set", "queues.root.web.max.vcore=1").out


@pytest.mark.parametrize(("maximum", "warnings"), [(2, 1), (5, 1), (6, 0)])
def test_a_maximum_below_todays_usage_is_only_a_warning(maximum, warnings, ykui):
    result = ykui("diff", SERVICE, "--set", f"queues.root.web.max.vcore={maximum}", "--fail-if", "starved", "--json")
    assert result.code == 0
    sentence = f"The new maximum of root.web (vcore {maximum}) is below today's usage (vcore 6), so new work waits"
    assert [each.startswith(sentence) for each in result.json["warnings"]] == [True] * warnings


ONE_CORE = {"maxresources": {"vcore": 1}}


@pytest.mark.parametrize(
    ("parent", "leaf", "words"),
    [
        ({"maximum": 1}, {}, "the maximum of root.p is vcore 1"),
        ({}, {"limits": limit({"users": ["ann"]}, **ONE_CORE)}, "the limit for user ann in root.p.a is vcore 1"),
        ({"limits": limit({"users": ["*"]}, **ONE_CORE)}, {}, "the limit for user ann in root.p is vcore 1"),
        ({}, {"limits": limit({"groups": ["dev"]}, **ONE_CORE)}, "the limit for group dev in root.p.a is vcore 1"),
        (
            {},
            {"resources": {"max": {"vcore": 9, "pods": 0}}},
            "each needs pods 1, and the maximum of root.p.a is pods 0",
        ),
        ({}, {"queues": [queue("below")]}, "has changed between leaf and parent"),
    ],
)
def test_every_kind_of_quota_can_lock_a_pod_out(parent, leaf, words, diff):
    result = diff(config(queue("p", queues=[queue("a", **leaf)], **parent)))
    assert result.code == 1 and words in result.out


def test_the_limit_of_another_user_locks_nobody_out(diff):
    assert diff(config(queue("p", queues=[queue("a", limits=limit({"users": ["bob"]}, **ONE_CORE))]))).code == 0


def test_a_pod_that_was_locked_out_already_is_no_new_loss(diff):
    old, new = (config(queue("p", size, queues=[queue("a")])) for size in ("1500m", 1))
    assert diff(new, old=old).code == 0


@pytest.mark.parametrize(("maximum", "code"), [(2, 1), (3, 0)])
def test_an_executor_must_fit_beside_its_driver(maximum, code, diff):
    spark = pods("driver", 1, originator=True, running_on="n"), REPLICAS
    assert diff(config(queue("p", maximum, queues=[queue("a")])), groups=spark).code == code


def test_a_first_replica_is_not_taken_for_a_driver(diff):
    replicas = pods("first", 2, originator=True, running_on="n"), REPLICAS
    assert diff(config(queue("p", 2, queues=[queue("a")])), groups=replicas).code == 0


def test_an_app_that_new_rules_would_send_to_too_small_a_queue_is_starved(diff):
    rules = [{"name": "fixed", "value": "root.tiny"}]
    result = diff(config(queue("p", queues=[queue("a")]), queue("tiny", 1), placementrules=rules), "--json")
    assert result.code == 1
    assert result.json["if_resubmitted"] == [
        {"app": "shop", "before": "root.p.a", "after": "root.tiny", "starved": True}
    ]


def test_fewer_slots_than_running_apps_is_a_warning(diff):
    result = diff(config(queue("p", maxapplications=1, queues=[queue("a", maxapplications=1)])), count=2)
    assert result.code == 0 and "The new maximum of root.p (1 app) is below today's usage (2 apps)" in result.out


def test_a_config_event_can_lock_out_a_service_that_started_in_the_run(ykui, write):
    common = {"nodes": [node("n", 4)], "apps": [app("shop", pods("p", 2))]}
    cut = [{"at": "1m", "config": config(queue("a", 1))}]
    sides = write("a.yaml", scenario_text(**common)), write("b.yaml", scenario_text(**common, events=cut))
    assert ykui("diff", *sides, "--json").json["starved"] == ["shop"]


def test_a_child_template_that_is_too_small_starves_an_app_once_its_queue_is_made_anew(diff):
    rules = [{"name": "provided", "create": True}]
    old = config(queue("p", parent=True), placementrules=rules)
    new = config(queue("p", parent=True, childtemplate={"resources": {"max": {"vcore": 1}}}), placementrules=rules)
    result = diff(new, old=old)
    assert result.code == 1
    assert result.out.startswith(
        "Pinned apps, if they were submitted again\n  shop: 3 running pods (replica) could never"
    )
    assert "matter only when the pinned apps are submitted again\n  root.p childtemplate" in result.out


@pytest.mark.parametrize(("maximum", "starved"), [(1, ["late"]), (2, [])])
def test_a_pod_that_waits_for_ever_in_any_case_does_not_hide_a_quota_that_locks_it_out(maximum, starved, ykui, write):
    apps = [app("full", pods("p", 1, count=2, running_on="n")), app("late", pods("p", 2))]
    path = write("s.yaml", scenario_text(nodes=[node("n", 2)], apps=apps))
    arguments = "diff", path, "--set", f"queues.root.a.max.vcore={maximum}", "--fail-if", "starved,p95>+10%"
    result = ykui(*arguments, "--json").json
    assert (result["starved"], result["untested"]) == (starved, [{"condition": "p95>+10%", "reason": "none start"}])
    assert ("late: 1 pod (p) could never start: each needs vcore 2" in ykui(*arguments).out) is bool(starved)


def test_an_app_that_comes_after_a_config_event_is_tried_in_the_queue_that_it_gets_then():
    def with_template(vcore):
        parent = queue("p", parent=True, childtemplate={"resources": {"max": {"vcore": vcore}}})
        return config(parent, placementrules=[{"name": "provided", "create": True}])

    shop = app("shop", pods("p", 2), queue="root.p.a", at="2m")
    events = [{"at": "1m", "config": with_template(2)}]
    result = simulate_to_the_end(scenario(config=with_template(1), nodes=[node("n", 4)], apps=[shop], events=events))
    assert (result.apps["shop"].running, result.apps["shop"].locked_out) == (1, ())


@pytest.mark.parametrize(("where", "code"), [({"running_on": "n"}, 1), ({}, 0)])
def test_a_rejected_app_is_starved_too_if_its_pods_run_now(where, code, diff):
    gang = {"task_groups": [{"name": "g", "members": 2, "resources": {"vcore": 2}}]}
    new = config(queue("p", 3, queues=[queue("a")]))
    result = diff(new, groups=[pods("w", 2, task_group="g", **where)], pinned=False, gang=gang)
    assert result.code == code and result.out.startswith("Newly rejected\n  shop:")
    assert ("Even so, the change harms 1 app." in result.out) is (code == 0)


@pytest.mark.parametrize(("style", "cores", "code"), [("hard", 5, 1), ("hard", 6, 0), ("soft", 5, 0)])
def test_a_hard_gang_must_fit_whole_within_a_limit(style, cores, code, diff):
    gang = {"style": style, "task_groups": [{"name": "g", "members": 3, "resources": {"vcore": 2}}]}
    limited = queue("a", limits=limit({"users": ["ann"]}, maxresources={"vcore": cores}))
    result = diff(config(queue("p", queues=[limited])), groups=[REPLICAS | {"task_group": "g"}], gang=gang)
    assert result.code == code
    assert ("the hard gang needs vcore 6, and the limit for user ann in root.p.a is vcore 5" in result.out) == code
