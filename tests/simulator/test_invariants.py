from attrs import evolve
from hypothesis import given

from tests.conformance.test_traces import EACH_OFF
from tests.support.building import trace
from tests.support.strategies import scenarios
from yksched import Op, Simulation
from yksched.resources import nonzero, total
from yksched.scheduler.shortcuts.switches import PLAIN


def requested(asks):
    return nonzero(total(ask.request for ask in asks))


def check_books(simulation):
    scheduler, asks = simulation.scheduler, simulation.workload.pods.values()
    running = [ask for ask in asks if ask.started]
    assert len(running) == simulation.workload.running
    for queue in scheduler.root.subtree():
        assert nonzero(queue.usage) == requested(ask for ask in running if queue in ask.app.queue.lineage)
    for each in scheduler.apps.values():
        assert nonzero(total((each.usage, each.placeholder_usage))) == requested(
            ask for ask in running if ask.app is each
        )
    for name, each in scheduler.nodes.by_name.items():
        swapping_in = {
            ask.name for ask in asks if ask.partner and not ask.started and ask.node == name != ask.partner.node
        }
        assert set(each.pods) == {ask.name for ask in running if ask.node == name} | swapping_in
        assert each.occupied() in ({}, {"vcore": 1000})


def check_room(simulation, decision):
    ask = simulation.workload.pods[decision.pod]
    free = simulation.scheduler.nodes.by_name[decision.node].free
    assert all(free[name] >= 0 for name, amount in ask.request.items() if amount)
    for queue in ask.app.queue.lineage:
        assert all(
            queue.usage.get(name, 0) <= most for name, most in (queue.maximum or {}).items() if ask.request.get(name)
        )


@given(scenarios())
def test_the_books_add_up_and_nothing_is_overfilled(built):
    simulation, placed = Simulation(built), set()
    while not simulation.finished:
        lines = simulation.step()
        for decision in (each for each in lines if each.op is Op.ALLOCATE):
            assert decision.pod not in placed
            placed.add(decision.pod)
            if decision.apps_tried is not None:
                check_room(simulation, decision)
        if lines:
            check_books(simulation)


@given(scenarios())
def test_no_shortcut_changes_a_decision_or_a_tried_count(built):
    expected = trace(built, PLAIN)
    assert trace(built) == expected
    for shortcuts in (each for each in EACH_OFF if each.skip_idle_cycles):
        assert trace(built, shortcuts) == expected, shortcuts


@given(scenarios(until=None))
def test_a_run_without_until_ends_and_waiting_longer_would_write_nothing(built):
    simulation = Simulation(built)
    decisions = list(simulation.run())
    assert decisions[-1].op is Op.END
    if not simulation.endless:
        assert list(Simulation(evolve(built, until=simulation.now + 600_000)).run()) == decisions
