"""A policy decides what it should, and no cache changes that."""

import pickle
import zlib
from pathlib import Path

import pytest
from attrs import evolve
from hypothesis import given

from tests.support.building import app, config, happenings, node, pods, scenario, trace
from tests.support.full_clusters import full_cluster
from tests.support.strategies import scenarios
from yksched import RELEASES, Op, Simulation, load_policy, load_scenario, scenario_to_yaml, validated, with_overrides
from yksched.engine.time_machine import END, Goal, TimeMachine
from yksched.scheduler.caches.switches import PLAIN
from ykui.shipped import FOLDER

RESTATED = load_policy(Path(__file__).with_name("restated.py"))
PLAIN_BUT_FOR_IDLE_CYCLES = evolve(PLAIN, skip_idle_cycles=True)


def placed(built):
    return [(pod, where) for _, _, pod, where in happenings(built, Op.ALLOCATE)]


def victims(built):
    return [pod for _, _, pod, _ in happenings(built, Op.PREEMPT)]


@given(scenarios())
def test_a_policy_that_restates_yunikorn_gives_its_trace(built):
    assert trace(built.with_policy(RESTATED)) == trace(built)


@pytest.mark.parametrize("seed", range(6))
def test_so_it_does_on_a_full_cluster(seed):
    built = full_cluster(seed)
    assert trace(built.with_policy(RESTATED)) == trace(built)


@pytest.mark.parametrize("name", ["quota-cut", "daemon-preempts", "who-was-preempted", "node-vetoes"])
def test_so_it_does_for_each_kind_of_preemption(name):
    built = load_scenario(FOLDER / f"{name}.yaml")
    assert trace(built.with_policy(RESTATED)) == trace(built)


def test_a_score_that_restates_binpacking_gives_its_trace_with_reservations_too():
    def fullest(node, pod):
        return 1.0 - sum(1.0 - node.free[name] / node.capacity[name] for name in ("memory", "vcore")) / 2

    built = with_overrides(full_cluster(3, events=[]), {"nodesortpolicy": "fair"})
    expected = trace(with_overrides(built, {"nodesortpolicy": "binpacking"}))
    assert any('"reserve"' in line for line in expected)
    assert trace(built.with_policy({"node_score": fullest})) == expected != trace(built)


def scrambled(*views, skip=()):
    """A key that changes with everything that the views show."""
    facts = [getattr(view, name) for view in views for name in dir(view) if name[0] != "_" and name not in skip]
    plain = [sorted(fact.items()) if isinstance(fact, dict) else fact for fact in facts]
    return zlib.crc32(repr(plain).encode()) % 5


SCORES = [
    lambda node, pod: scrambled(node),
    lambda node, pod: (scrambled(node) + pod.request["vcore"] // 1000) % 5,
    lambda node, pod: scrambled(node, pod, skip=("name", "created")),
    lambda node, pod: scrambled(node, pod) if node.free["vcore"] < 3000 else 2,
]


@pytest.mark.parametrize("seed", range(8))
def test_no_shortcut_is_outdated_by_a_policy_that_reads_everything(seed):
    functions = dict.fromkeys(("app_key", "queue_key", "victim_key"), scrambled) | {"node_score": SCORES[seed % 4]}
    built = full_cluster(f"policy {seed}", yunikorn=list(RELEASES)[seed // 2 % len(RELEASES)], until="90s")
    own = built.with_policy(functions)
    assert trace(own) == trace(own, PLAIN_BUT_FOR_IDLE_CYCLES) != trace(built)


def test_a_score_can_depend_on_the_pod():
    def best_fit(node, pod):
        return abs(node.free["vcore"] - pod.request["vcore"])

    apps = [app("x", pods("big", 6), pods("small", 2, delay="1s"))]
    built = scenario(nodes=[node("a", 8), node("b", 6), node("c", 3), node("d", 2)], apps=apps)
    assert placed(built) == [("x/big-0", "a"), ("x/small-0", "b")]
    assert placed(built.with_policy({"node_score": best_fit})) == [("x/big-0", "b"), ("x/small-0", "d")]


def test_the_app_with_most_pending_goes_first_so_two_take_turns():
    built = scenario(nodes=[node("n", 12)], apps=[app(name, pods("w", 1, count=6)) for name in "ab"])
    own = built.with_policy({"app_key": lambda app: -app.pending})
    assert "".join(pod[0] for pod, _ in placed(built)) == "aaaaaabbbbbb"
    assert "".join(pod[0] for pod, _ in placed(own)) == "abababababab"


def test_the_queue_with_least_pending_goes_first():
    apps = [app("x", pods("w", 1, count=3)), app("y", pods("w", 1, count=2), queue="root.b")]
    built = scenario(config=config({"name": "a"}, {"name": "b"}), nodes=[node("n", 8)], apps=apps)
    assert "".join(pod[0] for pod, _ in placed(built.with_policy({"queue_key": lambda q: q.pending}))) == "yyxxx"


def test_the_oldest_victim_can_go_first():
    queues = config({"name": "a", "resources": {"guaranteed": {"vcore": 1}}}, {"name": "b"})
    apps = [app(name, pods("w", 1), queue="root.b", at=at) for name, at in (("old", "0s"), ("young", "2s"))]
    built = scenario(config=queues, nodes=[node("n", 2)], apps=[*apps, app("x", pods("w", 1), at="5s")])
    assert victims(built) == ["young/w-0"]
    assert victims(built.with_policy({"victim_key": lambda pod: pod.created})) == ["old/w-0"]


@pytest.mark.parametrize("name", ["quota-cut", "daemon-preempts"])
def test_victim_key_also_orders_the_other_kinds_of_preemption(name):
    built = load_scenario(FOLDER / f"{name}.yaml")
    last_name_first = built.with_policy({"victim_key": lambda pod: [-ord(letter) for letter in pod.name]})
    by_name = built.with_policy({"victim_key": lambda pod: 0})
    assert victims(by_name)[0] < victims(last_name_first)[0]


def test_going_back_gives_the_same_run():
    own = full_cluster(1, until="60s").with_policy({"node_score": SCORES[1], "app_key": scrambled})
    time_machine = TimeMachine(own)
    time_machine.seek(END)
    time_machine.seek(Goal("decision_count", 30))
    rest = list(time_machine.fork(Goal("decision_count", 30)).run())
    assert rest == list(Simulation(own).run())[time_machine.simulation.decision_count :]


def test_a_policy_travels_with_its_scenario_but_is_never_written(tmp_path):
    file = tmp_path / "last.py"
    file.write_text("def node_score(node, pod):\n    return -ord(node.name)\n")
    built = scenario(nodes=[node("a", 1), node("b", 1)], apps=[app("x", pods("w", 1))])
    own = built.with_policy(file).plain()
    sent = pickle.dumps(own)
    file.unlink()
    for copy in (pickle.loads(sent), validated(own), with_overrides(own, {"yunikorn": "1.7"})):
        assert placed(copy) == [("x/w-0", "b")]
        assert Simulation(copy).scheduler.shortcuts == PLAIN
    assert scenario_to_yaml(own) == scenario_to_yaml(built)


def test_a_finished_simulation_cannot_be_run_again():
    simulation = Simulation(scenario())
    list(simulation.run())
    with pytest.raises(RuntimeError, match="has finished"):
        simulation.run()
