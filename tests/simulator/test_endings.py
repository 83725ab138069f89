import tracemalloc

from tests.support.building import app, config, happenings, node, pods, scenario, scenario_text
from yksched import Simulation
from yksched.engine.time_machine import Goal, TimeMachine


def circle_of_preemption():
    """Each queue is over its guarantee in a type that another's pod asks for, so is for ever its victim."""
    queues, apps = [], []
    for name, wants, overdraws in ("axz", "byx", "czy"):
        queues.append({"name": name, "resources": {"guaranteed": {"vcore": 2, overdraws: 1}}})
        fixed = {"name": "fixed", "resources": {overdraws: 2}, "required_node": "n"}
        roaming = {"name": "roaming", "resources": {"vcore": 2, wants: 1}, "restart": True}
        apps.append(app(name, fixed, roaming, queue=f"root.{name}"))
    return {
        "config": config(*queues),
        "nodes": [{"name": "n", "capacity": {"vcore": 4, "x": 9, "y": 9, "z": 9}}],
        "apps": apps,
    }


def test_pods_that_preempt_each_other_for_ever_are_stopped_and_that_is_said(ykui, write):
    assert len(happenings(scenario(**circle_of_preemption(), until="1h"), "preempt")) > 50
    result = ykui("run", write("s.yaml", scenario_text(**circle_of_preemption())), "--json")
    assert (result.code, result.json["stopped_as_endless"]) == (0, True)
    assert "would never end" in result.err


def test_a_hopeless_pod_that_backs_off_for_ever_ends_the_run():
    queue = {"name": "a", "properties": {"application.unschedasks.backoff": "1"}}
    built = scenario(config=config(queue), nodes=[node("n", 2), node("m", 2)], apps=[app("x", pods("p", 3, count=2))])
    simulation = Simulation(built)
    assert list(simulation.run())[-1].pending == 2
    assert not simulation.endless


def test_an_hour_of_idling_played_cycle_by_cycle_grows_nothing():
    time_machine = TimeMachine(scenario(nodes=[node("n", 2)], apps=[app("x", pods("p", 2, count=2))], until="3h"))
    time_machine.seek(Goal("now", 60_000))
    rows, checkpoints = len(time_machine.log), len(time_machine.checkpoints)
    tracemalloc.start()
    for time in range(60_000, 3_660_001, 100):
        time_machine.seek(Goal("now", time))
    grown = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert time_machine.simulation.now == 3_660_000
    assert len(time_machine.log) == rows
    assert grown - sum(len(each.data) + 2000 for each in time_machine.checkpoints[checkpoints:]) < 20_000
    assert len(time_machine.checkpoints) <= checkpoints + 10


def test_a_run_can_go_on_past_its_horizon_without_new_apps():
    apps = [app("x", pods("p", 1, count=2, duration="1m")), app("late", pods("p", 1), at="31s")]
    simulation = Simulation(scenario(nodes=[node("n", 1)], apps=apps, until="30s"))
    assert list(simulation.run())[-1].pending == 1
    simulation.run_on()
    later = list(simulation.run())
    assert [(each.t, each.pod) for each in later if each.op == "allocate"] == [(62_500, "x/p-1")]
    assert "late" not in {each.app for each in later}
