"""On a sample of the recorded scenarios, the figures agree with the state that the scheduler ends in."""

import random

import pytest

from tests.support.recorded import SCENARIOS, label
from yksched import Simulation, load_scenario
from yksched.resources import nonzero
from yksched.results.collector import Collector
from yksched.results.model import Outcome
from yksched.results.sources import result_of_trace
from yksched.rules.catalogue import MASTER
from yksched.rules.releases import RELEASES

SAMPLE = random.Random(12).sample(SCENARIOS, 30)


@pytest.mark.parametrize("path", SAMPLE, ids=label)
def test_the_figures_agree_with_the_scheduler_and_with_the_trace(path):
    simulation = Simulation(load_scenario(path, RELEASES[MASTER]))
    collector = Collector(simulation.scenario)
    decisions = list(collector.record(simulation))
    result = collector.result(simulation)

    twice_as_long = collector.result(simulation, 2 * result.horizon_ms)
    real_pods = [ask for ask in simulation.workload.pods.values() if not ask.template.placeholder]
    assert sum(queue.running for queue in result.queues.values()) == sum(ask.started for ask in real_pods)
    for queue in simulation.scheduler.root.subtree():
        if queue.is_leaf and queue.path in result.queues:
            # What is still in use at the end is the rate at which the area under the curve goes on growing.
            now, later = (each.queues[queue.path].mean_usage for each in (result, twice_as_long))
            in_use = {name: 2 * later[name] - now[name] for name in now}
            assert in_use == pytest.approx(dict.fromkeys(now, 0) | nonzero(queue.usage), abs=0.01)

    from_trace = result_of_trace(decisions)
    for app_id, app in result.apps.items():
        traced = from_trace.apps[app_id]
        assert (app.started, app.preempted, app.started_ms) == (traced.started, traced.preempted, traced.started_ms)
        assert app.not_started >= app.waiting >= 0
        assert app.wait is None or app.wait.ms >= 0
        if app.outcome is Outcome.FINISHED:
            assert app.running == app.waiting == 0
