"""Quotas against pods that run already."""

import pytest

from tests.support.building import app, config, node, pods, scenario
from yksched.results.final import simulate_to_the_end
from yksched.results.running import locked_out_at_the_start, newly_overused


def capped(vcore, **more):
    return config({"name": "a", "resources": {"max": {"vcore": vcore}}, **more})


def running(name, vcore, **more):
    return pods(name, vcore, running_on="n", **more)


def built(queues, *apps, **more):
    return scenario(config=queues, nodes=[node("n", 16)], apps=apps, **more)


THREE_APPS = [app(name, running("p", 1), pinned=True) for name in "xyz"]


@pytest.mark.parametrize(
    ("vcore", "most_apps", "exceeded"), [(3, 3, []), (2, 3, [({"vcore": 2000}, 0)]), (3, 2, [({}, 2)])]
)
def test_only_the_bounds_that_todays_usage_exceeds_are_named(vcore, most_apps, exceeded):
    apps = app("later", running("p", 1), at="1m"), *THREE_APPS
    found = newly_overused(built(capped(9), *apps), built(capped(vcore, maxapplications=most_apps), *apps))
    assert [(each.quota.resources, each.quota.max_apps) for each in found] == exceeded


def test_a_quota_that_was_exceeded_before_is_no_news():
    assert newly_overused(built(capped(2), *THREE_APPS), built(capped(2), *THREE_APPS)) == []


@pytest.mark.parametrize(("at", "locked_out"), [("0s", ["x"]), ("1m", [])])
def test_a_pod_that_runs_at_the_start_is_tried_under_the_config_of_that_time(at, locked_out):
    work = app("x", running("p", 2), pinned=True)
    assert list(locked_out_at_the_start(built(capped(9), work, events=[{"at": at, "config": capped(1)}]))) == locked_out


@pytest.mark.parametrize(
    ("ending", "groups"),
    [({}, ["service", "other"]), ({"duration": "1h"}, ["service"]), ({"until": "service"}, ["service"])],
)
def test_a_later_config_locks_out_only_the_pods_that_run_for_ever(ending, groups):
    work = app("x", pods("service", 2), pods("other", 2, **ending))
    result = simulate_to_the_end(built(capped(9), work, events=[{"at": "1m", "config": capped(1)}]))
    assert [each.group for each in result.apps["x"].locked_out] == groups


@pytest.mark.parametrize(
    ("of_first", "of_second", "is_locked_out"),
    [
        ({"until": "second"}, {"after": "first"}, True),
        ({}, {"after": "first", "until": "first"}, True),
        ({"duration": "1m"}, {"after": "first"}, False),  # The first makes room when it ends.
    ],
)
def test_a_pod_must_fit_beside_the_one_before_it_only_if_they_run_together(of_first, of_second, is_locked_out):
    work = app("x", pods("first", 2, **of_first), running("second", 3, **of_second), pinned=True)
    assert bool(locked_out_at_the_start(built(capped(4), work))) is is_locked_out
