"""The figures of scenarios of version 2, in which the shim's ticks come at 0.5s, 1.5s and so on."""

import pytest

from tests.support.building import app, node, pods, scenario
from yksched.results.model import Certainty, Outcome, Wait
from yksched.results.sources import simulate


def test_an_app_is_submitted_and_waits_from_its_creation():
    result = simulate(scenario(version=2, nodes=[node("n", 1)], apps=[app("x", pods("p", 1), at="10s")]))
    started = result.apps["x"]
    assert (started.submitted_ms, started.started_ms, started.wait) == (10_000, 12_500, Wait(2500))


def test_an_app_that_loses_its_driver_fails_and_loses_its_executors_work():
    driver = pods("driver", 1, originator=True, until="e", node_selector={"role": "driver"})
    executors = pods("e", 2, count=3, after="driver", duration="10h", grace="0s")
    nodes = [node("d", 1, labels={"role": "driver"}), node("n", 4)]
    events = [{"at": "1h", "remove_node": "d"}]
    lost = simulate(scenario(version=2, nodes=nodes, apps=[app("x", driver, executors)], events=events)).apps["x"]
    assert (lost.outcome, lost.waiting, lost.stuck) == (Outcome.FAILED, 0, 1)
    # The driver has 1 core from 2.5s. Two executors have 2 cores each from 3.5s, and the third finds no room.
    assert lost.lost.core_hours == pytest.approx((3597.5 + 4 * 3596.5) / 3600, abs=1e-5)


def test_a_pod_that_is_no_longer_needed_has_waited_until_then_and_its_app_finishes():
    main = pods("main", 1, duration="1m")
    helper = pods("helper", 9, until="main")
    result = simulate(scenario(version=2, nodes=[node("n", 2)], apps=[app("x", main, helper)]))
    assert result.apps["x"].outcome is Outcome.FINISHED
    assert result.queues["root.a"].waits.longest == Wait(62_500, Certainty.AT_LEAST)
