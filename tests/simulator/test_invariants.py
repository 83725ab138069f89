import pytest
from attrs import evolve
from hypothesis import given

from tests.conformance.test_traces import EACH_OFF, PLAIN_BUT_FOR_IDLE_CYCLES, THOROUGH
from tests.support.building import app, pods, scenario, trace
from tests.support.full_clusters import full_cluster
from tests.support.strategies import scenarios
from yksched import Op, Simulation
from yksched.engine.checkpoints import Checkpoint
from yksched.engine.cycle_log import CycleLog
from yksched.resources import nonzero, total
from yksched.rules.releases import RELEASES
from yksched.scheduler.caches.switches import ALL_SHORTCUTS, PLAIN, WITH_ALL_ATTEMPTS
from yksched.scheduler.state.asks import Ask
from yksched.trace import to_line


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
    autoscaler = simulation.workload.autoscaler
    for pool in autoscaler.pools:
        in_cluster = {name for name in scheduler.nodes.by_name if name.startswith("pool-")}
        assert pool.members == in_cluster | autoscaler.booting.keys()
        assert pool.size <= pool.bounds.max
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


def everything_of(built, shortcuts, copy_every=0):
    """Each decision, each cycle's counts, and at the end each pod's last attempt to preempt."""
    simulation, log, decisions, steps = Simulation(built, shortcuts), CycleLog(), [], 0
    while not simulation.finished:
        decisions += map(to_line, simulation.step(log))
        steps += 1
        if copy_every and steps % copy_every == 0:
            simulation = Checkpoint.of(simulation).restore()
    rows = [log[index]._replace(total_ns=0, runs=0) for index in range(len(log))]
    return decisions, rows, {name: ask.attempted_at for name, ask in simulation.workload.pods.items()}


@pytest.mark.parametrize("release", RELEASES)
@pytest.mark.parametrize("seed", range(200 if THOROUGH else 8))
def test_plain_and_fast_agree_on_a_full_cluster(seed, release):
    built = full_cluster(f"{seed} {release}", yunikorn=release)
    expected = everything_of(built, PLAIN_BUT_FOR_IDLE_CYCLES)
    assert everything_of(built, WITH_ALL_ATTEMPTS, copy_every=149) == expected
    decisions, rows, attempts = everything_of(built, ALL_SHORTCUTS)
    assert (decisions, rows) == expected[:2]
    assert attempts == expected[2] or not built.has_guarantees  # Without a guarantee, no attempt is made.


def test_a_checkpoint_keeps_every_field_of_an_ask():
    simulation = Simulation(scenario(apps=[app("x", pods("p", 1))]))
    list(simulation.run())
    ask = simulation.workload.pods["x/p-0"]
    plain_fields = [name for name in Ask.__slots__ if name not in ("app", "template", "partner")]
    for name in plain_fields:
        setattr(ask, name, f"the value of {name}")
    ask.partner = ask
    copy = Checkpoint.of(simulation).restore().workload.pods["x/p-0"]
    assert [getattr(copy, name) for name in plain_fields] == [f"the value of {name}" for name in plain_fields]
    assert copy.partner is copy
