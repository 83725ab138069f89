from random import Random

import pytest
from attrs import evolve
from hypothesis import given, settings

from tests.conformance.test_traces import EACH_OFF, PLAIN_BUT_FOR_IDLE_CYCLES, THOROUGH
from tests.support.building import app, config, node, pods, scenario, trace
from tests.support.full_clusters import full_cluster
from tests.support.patching import skip_if_compiled
from tests.support.strategies import scenarios
from yksched import Op, Simulation, scenario_from_data
from yksched.engine.checkpoints import Checkpoint
from yksched.engine.cycle_log import CycleLog
from yksched.rules.releases import RELEASES
from yksched.scheduler.caches.switches import ALL_SHORTCUTS, PLAIN, WITH_ALL_ATTEMPTS
from yksched.scheduler.state.asks import Ask
from yksched.trace import to_line
from yksched.workbench.generator import FULL, SMALL, generate
from yksched.workbench.invariants import first_violation


@given(scenarios())
def test_the_invariants_hold(built):
    assert first_violation(built) is None


@given(scenarios())
def test_no_shortcut_changes_a_decision_or_a_tried_count(built):
    expected = trace(built, PLAIN)
    assert trace(built) == expected
    for shortcuts in (each for each in EACH_OFF if each.skip_idle_cycles):
        assert trace(built, shortcuts) == expected, shortcuts


@given(scenarios(until=None))
@settings(max_examples=settings().max_examples // 3)  # A run that never ends takes seconds to reach its limit.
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
    assert first_violation(built) is None
    expected = everything_of(built, PLAIN_BUT_FOR_IDLE_CYCLES)
    assert everything_of(built, WITH_ALL_ATTEMPTS, copy_every=149) == expected
    decisions, rows, attempts = everything_of(built, ALL_SHORTCUTS)
    assert (decisions, rows) == expected[:2]
    assert attempts == expected[2] or not built.has_guarantees  # Without a guarantee, no attempt is made.


@pytest.mark.parametrize("release", RELEASES)
@pytest.mark.parametrize("seed", range(200 if THOROUGH else 6))
def test_plain_and_fast_agree_on_pods_that_must_spread_or_ask_for_zero(seed, release):
    random = Random(f"{seed} {release}")
    data = generate(f"spread {seed}", FULL if seed % 2 else SMALL, [RELEASES[release]])
    for group in (group for each in data["apps"] for group in each["pods"]):
        if group.keys().isdisjoint(("required_node", "originator", "spark")) and random.random() < 0.6:
            group |= {"max_per_node": random.choice([1, 1, 2]), "count": random.randrange(2, 9)}
        if random.random() < 0.4:
            group["resources"] = group["resources"] | {"memory": 0}
    built = scenario_from_data(data, f"seed {seed}")
    assert everything_of(built, WITH_ALL_ATTEMPTS) == everything_of(built, PLAIN_BUT_FOR_IDLE_CYCLES)


@pytest.mark.parametrize("release", RELEASES)
@pytest.mark.parametrize("seed", range(20 if THOROUGH else 2))
def test_each_ask_of_a_large_app_tries_preemption_in_its_turn(seed, release):
    """Its leaf's ten attempts of a cycle are spent on it and on a small app, while pods start and more arrive."""
    random = Random(f"{seed} {release}")

    def tasks(name, count, delay):
        durations = [f"{random.randrange(500, 5000)}ms" for _ in range(count)]
        return pods(name, 1, count=count, delay=delay, duration=durations)

    guaranteed = {"name": "a", "resources": {"guaranteed": {"vcore": 3}}, "properties": {"preemption.delay": "1s"}}
    built = scenario(
        yunikorn=release,
        until="25s",
        config=config(guaranteed, {"name": "b"}),
        nodes=[node("n", 4)],
        apps=[
            app("other", pods("p", 1, count=2), queue="root.b"),
            app("small", tasks("p", 14, "0s"), at=f"{random.randrange(1, 4)}s"),
            app("large", tasks("first", 130, "0s"), tasks("later", 25, f"{random.randrange(1, 15)}s"), at="1500ms"),
        ],
    )
    assert everything_of(built, ALL_SHORTCUTS) == everything_of(built, PLAIN_BUT_FOR_IDLE_CYCLES)


def test_a_checkpoint_keeps_every_field_of_an_ask():
    simulation = Simulation(scenario(apps=[app("x", pods("p", 1))]))
    list(simulation.run())
    ask = simulation.workload.pods["x/p-0"]
    skip_if_compiled()
    plain_fields = [name for name in Ask.__slots__ if name not in ("app", "template", "partner")]
    for name in plain_fields:
        setattr(ask, name, f"the value of {name}")
    ask.partner = ask
    copy = Checkpoint.of(simulation).restore().workload.pods["x/p-0"]
    assert [getattr(copy, name) for name in plain_fields] == [f"the value of {name}" for name in plain_fields]
    assert copy.partner is copy
