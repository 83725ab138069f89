"""The conditions of `diff --fail-if`."""

import pytest

from tests.support.building import app, config, node, pods, scenario
from yksched.results.conditions import parse_conditions
from yksched.results.judge import matches
from yksched.results.sources import simulate
from yksched.units import HOUR


def result_with_wait(wait, queue="root.a"):
    """The pod of `late` waits this long in this queue, and no other pod waits."""
    apps = [app("early", pods("p", 1, duration=wait), queue="root.early"), app("late", pods("p", 1), queue=queue)]
    queues = config({"name": "early", "properties": {"priority.offset": "1"}}, {"name": "a"}, {"name": "ab"})
    return simulate(scenario(shim=False, config=queues, nodes=[node("n", 1)], apps=apps), horizon=HOUR)


def queues_matching(text, after, before=None):
    (condition,) = parse_conditions(text)
    return [match.queue for match in matches(condition, after, before)]


@pytest.mark.parametrize(
    ("text", "before", "after", "holds"),
    [
        ("p95>+10%", "100s", "110s", False),
        ("p95>=+10%", "100s", "110s", True),
        ("p95>+10%", "100s", "111s", True),
        ("p95>+10%", "100s", "50s", False),
        ("mean>+30s", "100s", "130s", False),
        ("mean>+30s", "100s", "131s", True),
        ("root.a:median<-49.5%", "100s", "50s", True),
        ("p95>5m", "1s", "5m", False),
        (" P99 > 5m ", "10m", "301s", True),
        ("root.a:longest>5m", "1s", "6m", True),
        ("root.early:longest>5m", "1s", "6m", False),
        ("preempted>0", "1s", "6m", False),
    ],
)
def test_thresholds(text, before, after, holds):
    found = queues_matching(text, result_with_wait(after), result_with_wait(before))
    assert (found == ["root.a"]) is holds
    assert bool(found) is holds


def test_a_queue_does_not_include_one_whose_name_only_begins_alike():
    assert queues_matching("root.a:p95>1s", result_with_wait("1m", "root.ab")) == []


def test_a_new_queue_is_compared_with_the_one_that_its_apps_came_from():
    before = result_with_wait("100s")
    assert queues_matching("p95>+10%", result_with_wait("100s", "root.ab"), before) == []
    assert queues_matching("p95>+10%", result_with_wait("200s", "root.ab"), before) == ["root.ab"]


def test_a_pod_that_never_starts_waits_longer_than_any_threshold():
    stuck = simulate(scenario(nodes=[node("n", 1)], apps=[app("x", pods("p", 2))]))
    assert stuck.horizon_ms == 2500  # When the shim hands the pod over.
    assert queues_matching("p95>1000h", stuck) == ["root.a"]
    assert queues_matching("p95<5m", stuck) == []
    assert queues_matching("starved", stuck) == ["root.a"]
    assert queues_matching("starved", stuck, before=stuck) == []
    assert queues_matching("p95>+10%", stuck, before=stuck) == []


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "at least one"),
        ("starvd", "did you mean 'starved'?"),
        ("p95", "needs a threshold"),
        ("p90>5m", "not one of the figures"),
        ("p95>10%", "needs a sign"),
        ("p95>5", "not a duration"),
        ("p95>+nan%", "not a number"),
        ("preempted>5m", "not a number"),
        ("p95=5m", "not a condition"),
    ],
)
def test_a_wrong_condition_is_explained(text, words):
    with pytest.raises(ValueError) as error:
        parse_conditions(text)
    assert words in str(error.value)
