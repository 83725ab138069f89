"""Properties of the verdict on generated scenarios."""

import random

from attrs import evolve
from hypothesis import given
from hypothesis import strategies as st

from tests.support.building import app, config, node, pods, scenario
from tests.support.strategies import scenarios
from yksched import Simulation, simulate
from yksched.results.collector import Collector
from yksched.results.final import final_result
from yksched.results.judge import misses
from yksched.results.model import Certainty, Ending, Outcome
from ykui.sweep.goals import read_goals
from ykui.sweep.measuring import SharedInput, Task, measure
from ykui.sweep.stopping import EarlyStop

FIGURES = ("mean", "median", "p95", "longest")


def reason(built, require):
    return measure(SharedInput(built, read_goals(require, "node_hours"), today={}), Task({}, seed=0)).reason


def random_app(chance, number):
    duration = f"{chance.choice([10, 40, 200])}s"
    workers = pods("w", chance.randint(1, 2), count=chance.randint(1, 3), duration=duration)
    groups = chance.choice([[workers], [pods("driver", 1, until="w", originator=True), workers | {"after": "driver"}]])
    return app(f"app{number}", *groups, queue=chance.choice(["root.a", "root.b"]), at=f"{chance.randint(0, 55)}s")


def test_a_run_that_qualifies_at_its_horizon_still_does_when_it_is_run_to_its_end():
    chance = random.Random(25)
    qualified_with_pods_pending = 0
    for _ in range(150):
        queues = config({"name": "a", "resources": {"max": {"vcore": chance.randint(2, 6)}}}, {"name": "b"})
        apps = [random_app(chance, number) for number in range(chance.randint(1, 4))]
        built = scenario(config=queues, nodes=[node("n", 3, count=chance.randint(1, 3))], apps=apps, until="1m")
        figure, seconds = chance.choice(FIGURES), chance.choice([20, 70, 300])
        if reason(built, f"{figure}<{seconds}s"):
            continue
        qualified_with_pods_pending += simulate(built).pending > 0
        whole = simulate(evolve(built, until=None))
        assert all(each.outcome is Outcome.FINISHED for each in whole.apps.values())
        for queue in whole.queues.values():
            wait = getattr(queue.waits, figure)
            assert wait.certainty is Certainty.EXACT and wait.ms < seconds * 1000
    assert qualified_with_pods_pending >= 10


@given(scenarios(until="40s"), st.sampled_from(FIGURES), st.sampled_from(["3s", "10s", "30s"]))
def test_a_run_that_could_be_stopped_early_misses_its_target_in_the_end(built, figure, limit):
    goals = read_goals(f"{figure}<{limit}", "node_hours")
    simulation, collector, early_stop = Simulation(built), Collector(built), EarlyStop(built, goals)
    while not simulation.finished:
        if collector.step(simulation) and not simulation.finished and early_stop.reason(collector, simulation):
            break
    else:
        return
    while not simulation.finished:
        collector.step(simulation)
    # A run that goes on for long may never end, and then it does not qualify either.
    final = final_result(simulation, collector, collector.result(simulation), stop_if=lambda: True)
    if final.ending is Ending.SETTLED:
        assert final.apps_with(Outcome.FAILED) or misses(goals.requirements[0], final).matches
