"""The compiled core must do all that the pure one does. `.ci/run` runs these tests on both."""

import json
import os
import pickle
import signal
import subprocess
import sys

import pytest
from attrs import evolve

from tests.simulator.test_shapes import SIZE_AND_HASTE
from tests.support.building import app, config, node, pods, scenario, trace
from tests.support.full_clusters import full_cluster
from tests.support.recorded import ROOT
from yksched import RELEASES, Decision, Op, Simulation, scenario_from_data, simulate
from yksched.blame import PLAIN_BUT_FOR_IDLE_CYCLES
from yksched.compiling import BUILD
from yksched.engine.checkpoints import Checkpoint
from yksched.results.collector import Collector
from yksched.scheduler.caches.switches import ALL_SHORTCUTS
from yksched.trace import to_line
from yksched.workbench.generator import generate
from ykui.bench.shapes import shaped
from ykui.shipped import find_policy
from ykui.wording.clock import Clock
from ykui.wording.results_json import result_json

SEEDS = 60
TWO_PODS = scenario(apps=[app("x", pods("p", 1, count=2, duration="1m"))])


def generated(release):
    rules = RELEASES[release]
    for seed in range(SEEDS):
        built = scenario_from_data(generate(f"{seed} {release}", releases=[rules]), f"seed {seed}")
        yield built.with_policy(find_policy("pack-gpus")) if seed % 10 == 0 else built
    for name, (size, haste) in SIZE_AND_HASTE.items():
        yield scenario_from_data(shaped(name, size, haste=haste), name, rules)
    yield from (full_cluster(seed, release) for seed in range(4))


def outcome(built, shortcuts=ALL_SHORTCUTS, copy_every=0):
    """The trace, and the figures as text, in which 1 and 1.0 differ."""
    simulation, collector, lines, steps = Simulation(built, shortcuts), Collector(built), [], 0
    while not simulation.finished:
        lines += map(to_line, collector.step(simulation))
        steps += 1
        if copy_every and steps % copy_every == 0:
            simulation = Checkpoint.of(simulation).restore()
    figures = result_json(collector.result(simulation), Clock.of(built))
    return [lines, json.dumps(figures, indent=0).splitlines()]


def outcomes_in_pure_python(release):
    code = (
        f"import json, {__name__} as tests; assert tests.BUILD == 'pure Python'\n"
        f"print(json.dumps([tests.outcome(built) for built in tests.generated('{release}')]))"
    )
    environment = os.environ | {"PYTHONPATH": os.pathsep.join((str(ROOT), str(ROOT / "sched")))}
    return json.loads(subprocess.check_output([sys.executable, "-c", code], env=environment))


@pytest.mark.skipif(BUILD != "compiled", reason="it compares the compiled core with the clone's source")
@pytest.mark.parametrize("release", RELEASES)
def test_pure_compiled_plain_and_restored_runs_agree(release):
    for built, expected in zip(generated(release), outcomes_in_pure_python(release), strict=True):
        assert outcome(built) == expected, built.file
        assert outcome(built, copy_every=len(expected[0]) // 5 + 1) == expected, built.file
        assert trace(built, PLAIN_BUT_FOR_IDLE_CYCLES) == trace(built), built.file


def test_the_version_names_the_build(ykui):
    is_source = sys.modules[Simulation.__module__].__file__.endswith(".py")
    assert ykui("--version").out.endswith(" (pure Python)\n" if is_source else " (compiled)\n")


@pytest.mark.skipif(sys.platform == "win32", reason="it has no timer signal")
def test_a_signal_stops_a_run_that_decides_nothing():
    simulation = Simulation(scenario(until="30d").plain())
    handler = signal.signal(signal.SIGVTALRM, signal.default_int_handler)
    signal.setitimer(signal.ITIMER_VIRTUAL, 0.02)
    with pytest.raises(KeyboardInterrupt):
        list(simulation.run())
    signal.signal(signal.SIGVTALRM, handler)
    assert not simulation.finished


def test_a_list_may_stand_for_a_tuple_and_a_float_for_the_horizon():
    [only] = TWO_PODS.apps
    with_lists = evolve(TWO_PODS, apps=[evolve(only, pods=list(only.pods), groups=["staff"])], events=[])
    assert trace(with_lists) == trace(TWO_PODS)
    assert simulate(TWO_PODS, horizon=30e3) == simulate(TWO_PODS, horizon=30_000)


def test_a_total_may_pass_64_bits():
    """Three nodes of 2**62 each hold one pod of that size, so the queue's peak is 3 * 2**62."""
    huge = {"vcore": 1, "memory": str(2**62)}
    built = scenario(
        config=config({"name": "a"}),
        nodes=[node("n", 1, count=3) | {"capacity": huge}],
        apps=[app("x", {"name": "p", "resources": huge, "count": 4})],
    )
    result = simulate(built)
    assert (result.running, result.pending) == (3, 1)
    assert result.queues["root.a"].peak_usage["memory"] == 3 * 2**62


def test_a_decision_is_pickled_and_shown_whole():
    decision = Decision(500, Op.ALLOCATE, "x/p-0", "n", nodes_tried=3)
    shown = "Decision(t=500, op=<Op.ALLOCATE: 'allocate'>, pod='x/p-0', node='n', nodes_tried=3)"
    assert repr(pickle.loads(pickle.dumps(decision))) == shown
    assert decision.replace(nodes_tried=4) == decision != decision.replace(node="m")
