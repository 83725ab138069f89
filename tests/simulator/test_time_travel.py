import gc

import pytest
from attrs import evolve
from hypothesis import given
from hypothesis import strategies as st

from tests.support.building import app, node, pods, scenario, trace
from tests.support.panes import explained, rows_of
from tests.support.strategies import scenarios
from yksched import Simulation, load_scenario
from yksched.engine import time_machine
from yksched.engine.checkpoints import Checkpoint, thinned
from yksched.engine.time_machine import END, Goal, TimeMachine
from yksched.scheduler.caches.switches import WITH_ALL_ATTEMPTS
from yksched.scheduler.state.apps import App
from yksched.trace import to_line
from ykui.playback.cursor import Cursor
from ykui.playback.state import Subject
from ykui.shipped import FOLDER

TABLES = ("decisions", "cycles", "queues", "apps", "pending", "nodes")
moves = st.one_of(
    st.tuples(st.just("step"), st.integers(-5, 12)),
    st.tuples(st.just("step_cycles"), st.integers(-30, 90)),
    st.tuples(st.just("go_to"), st.builds(Goal, st.sampled_from(["decision_count", "cycle"]), st.integers(0, 300))),
    st.tuples(st.just("go_to"), st.builds(Goal, st.just("now"), st.integers(0, 80_000))),
    st.tuples(st.just("ask"), st.tuples(st.sampled_from(TABLES), st.integers(0, 50))),
)


def state(simulation):
    scheduler = simulation.scheduler
    return (
        (simulation.now, simulation.cycle, simulation.decision_count, simulation.finished),
        {
            name: (ask.node, ask.reserved, ask.leaving, ask.attempted_at)
            for name, ask in simulation.workload.pods.items()
        },
        {name: (node.free, node.score) for name, node in scheduler.nodes.by_name.items()},
        {queue.path: (queue.usage, queue.priority, queue.running_apps) for queue in scheduler.root.subtree()},
        {name: (app.state, app.backoff_until) for name, app in scheduler.apps.items()},
        scheduler.ledgers.bindings,
    )


def ask(cursor, table, number):
    rows = rows_of(cursor, table)
    if rows:
        assert explained(cursor, rows[number % len(rows)].subject).headline


@given(scenarios(), st.lists(moves, min_size=4, max_size=14))
def test_any_mix_of_steps_seeks_and_questions_is_a_straight_run(built, mix):
    with pytest.MonkeyPatch.context() as patch:  # Checkpoints fall thickly, so that they are really used.
        patch.setattr(time_machine, "_SHORTEST_GAP", 0.0005)
        patch.setattr(time_machine, "_COPY_COST", 0)
        cursor = Cursor(built)
        for name, argument in mix:
            ask(cursor, *argument) if name == "ask" else getattr(cursor, name)(argument)
            straight, here = Simulation(built, WITH_ALL_ATTEMPTS), cursor.time_machine.simulation
            while straight.tick < here.tick:
                straight.step(most=here.tick - straight.tick)
            assert state(here) == state(straight)
        cursor.go_to(END)
    assert list(map(to_line, cursor.time_machine.decisions)) == trace(built)


def test_checkpoints_are_thinned_to_their_bound_and_the_first_stays():
    first = Checkpoint.of(Simulation(load_scenario(FOLDER / "pod-slots.yaml")))
    kept = thinned([first, *(Checkpoint(n, n, n, n, first.data, []) for n in range(1, 40))], 10 * len(first.data))
    assert kept[0] is first and 5 <= len(kept) <= 10


def apps_in_memory():
    return {id(each) for each in gc.get_objects() if type(each) is App}


def test_closing_a_copy_frees_it_without_the_garbage_collector_and_leaves_the_run_whole():
    built = evolve(load_scenario(FOLDER / "spark-teams.yaml"), until=400_000)
    machine = TimeMachine(built)
    machine.seek(Goal("decision_count", 300))
    gc.disable()
    try:
        copy = machine.fork(Goal("decision_count", 280))
        apps = set(map(id, copy.scheduler.apps.values()))
        assert len(apps & apps_in_memory()) > 5
        copy.close()
        del copy
        assert not apps & apps_in_memory()
    finally:
        gc.enable()
    machine.seek(END)
    assert list(map(to_line, machine.decisions)) == trace(built)


def test_a_copy_that_is_not_closed_stays_whole():
    machine = TimeMachine(scenario(nodes=[node("n", 1)], apps=[app("x", pods("p", 1, count=3))]))
    kept = machine.fork(END).scheduler.apps["x"]
    gc.collect()
    assert (len(kept.asks), len(kept.pending)) == (3, 2)


def test_a_cancelled_seek_stays_where_it_got_to():
    cursor, allowed = Cursor(load_scenario(FOLDER / "spark-teams.yaml")), iter(range(100, -1, -1))
    cursor.go_to(END, lambda: next(allowed))
    assert 0 < cursor.shown == cursor.time_machine.simulation.decision_count < 200


def test_a_tie_between_apps_is_said_to_be_settled_by_name():
    cursor = Cursor(scenario(nodes=[node("n", 1)], apps=[app("x", pods("p", 1)), app("y", pods("p", 1))]))
    cursor.go_to(END)
    said = explained(cursor, Subject("pod", "x/p-0"))
    assert "The real scheduler would choose at random" in str(said)


def test_an_app_that_comes_back_is_not_copied_until_its_last_pods_have_ended():
    waves = [pods(f"wave-{number}", 1, delay=f"{5 * number}m", duration="1m") for number in range(3)]
    simulation = Simulation(scenario(nodes=[node("n", 1)], apps=[app("x", *waves)]))
    is_active = ["x" in simulation.workload.active_jobs for each in simulation.run() if each.state == "Completed"]
    assert is_active == [True, True, False]
