"""The autoscalers against plays of the real ones, and Karpenter's shortcuts against the plain rules."""

import json
import tarfile
from functools import cache
from random import Random
from statistics import mean

import pytest

from tests.support.building import app, config, node, pods, scenario
from tests.support.recorded import ROOT
from yksched import Simulation, parse_scenario
from yksched.decisions import Op
from yksched.engine.checkpoints import Checkpoint
from yksched.results.sources import simulate
from yksched.scheduler.caches.switches import ALL_SHORTCUTS, PLAIN
from yksched.units import HOUR
from yksched.variants.luck import with_luck
from yksched.workbench.invariants import first_violation

with tarfile.open(ROOT / "tests/data/autoscaled.tar.xz") as archive:
    FILES = {member.name: archive.extractfile(member).read().decode() for member in archive}
PLAYS = sorted({name.partition("/")[0] for name in FILES})
CLUSTER_AUTOSCALER_NIGHTS = [name for name in PLAYS if name.startswith("ca-a-")]
NIGHTS = [name for name in PLAYS if name[:2] in ("a-", "b-", "c-")]
STORIES = [name for name in PLAYS if name not in NIGHTS and not name.startswith("ca-")]
# The other play of this night cost 15% more. The mean of 30 variants is within 10% of both.
KNOWN_MISSES = {"c-1-defaults-again": pytest.mark.xfail(reason="these five variants are 12.1% too high", strict=True)}


def played(name):
    return json.loads(FILES[f"{name}/played.json"])


def under_karpenter(text):
    return parse_scenario(f"{text}\nautoscaler: karpenter\n")


@pytest.mark.parametrize("name", STORIES)
def test_a_story_makes_the_real_nodes_and_evictions(name):
    built, real = under_karpenter(FILES[f"{name}/scenario.yaml"]), played(name)
    decisions = list(Simulation(built).run())
    launched = [each.type or each.node.rpartition("-")[0] for each in decisions if each.op is Op.SCALE_UP]
    assert sorted(launched) == sorted(each["type"] for each in real["nodes"] if each["requested"] >= 0)
    assert sum(each.op is Op.EVICT for each in decisions) == real["evictions"]
    reasons = {each.why for each in decisions if each.op is Op.TAINT}
    assert reasons == {each["why"] for each in real["nodes"] if "why" in each}


@cache
def mean_cost(text):
    built = parse_scenario(text)
    return mean(simulate(with_luck(built, seed)).nodes.cost for seed in range(5)), built.until


def real_cost(name, until):
    lives = [(min(each.get("removed", until), until) - each["requested"], each) for each in played(name)["nodes"]]
    return sum(each["price"] * life / HOUR for life, each in lives)


def error_of(name, *other_plays, autoscaler="karpenter"):
    cost, until = mean_cost(f"{FILES[f'{name}/scenario.yaml']}\nautoscaler: {autoscaler}\n")
    return abs(cost / mean(real_cost(each, until) for each in (name, *other_plays)) - 1)


@pytest.mark.slow
@pytest.mark.parametrize("name", [pytest.param(each, marks=KNOWN_MISSES.get(each, ())) for each in NIGHTS])
def test_a_night_costs_what_it_really_did(name):
    assert error_of(name) <= 0.12


@pytest.mark.slow
@pytest.mark.parametrize("name", [each for each in NIGHTS if f"{each}-again" in NIGHTS])
def test_a_night_that_was_played_twice_costs_the_mean_of_its_plays(name):
    assert error_of(name, f"{name}-again") <= 0.12


@pytest.mark.slow
def test_half_of_the_nights_are_closer_still():
    assert len(NIGHTS) == 18
    assert sum(error_of(name) <= 0.06 for name in NIGHTS) >= 9


@pytest.mark.slow
@pytest.mark.parametrize("name", CLUSTER_AUTOSCALER_NIGHTS)
def test_a_night_under_cluster_autoscaler_costs_what_it_really_did(name):
    assert error_of(name, autoscaler="cluster-autoscaler") <= 0.13


def random_pool(random, name):
    types = [
        {
            "name": f"{family}{cores}",
            "capacity": {"vcore": cores},
            "price": cores * price,
            "labels": {"family": family},
        }
        for family, price in (("a", 0.1), ("b", 0.13))
        for cores in random.sample((2, 4, 8, 16), random.randint(1, 3))
    ]
    bounds = {
        "boot": random.choice(("0s", "4500ms", "30s")),
        "idle": random.choice(("0s", "0s", "20s", "7m", "never")),
        "consolidate": random.random() < 0.8,
        "budget": random.choice(("10%", "100%", "100%", 2, 0)),
        "limits": random.choice(({}, {}, {"vcore": 20})),
        "max": random.choice((3, 50, 50)),
    }
    return {"name": name, "count": random.randint(0, 3), "types": types, "autoscale": bounds}


def random_app(random, number):
    keys = {
        "count": random.randint(1, 6),
        "restart": random.random() < 0.7,
        "evictable": random.random() < 0.85,
        "max_per_node": random.choice((None, None, None, 1)),
        "node_selector": random.choice((None, None, None, {"family": "b"})),
        "duration": random.choice((None, f"{random.randint(1, 400)}s", f"{random.randint(1, 90)}s")),
    }
    cores, at = random.choice((1, 1, 2, 3, 7)), f"{random.choice((0, 1, 25)) * 60 + random.randint(0, 40)}s"
    if random.random() < 0.7:
        return app(f"x{number}", pods("p", cores, **keys), at=at, queue=random.choice(("root.a", "root.b")))
    gang = {"task_groups": [{"name": "g", "members": keys["count"], "resources": {"vcore": cores}}], "timeout": "2m"}
    driver = pods("driver", 1, originator=True, until="p")
    return app(f"x{number}", driver, pods("p", cores, task_group="g", after="driver", **keys), at=at, gang=gang)


def random_scenario(seed):
    """It has long quiet stretches, in some of which pods wait."""
    random = Random(seed)
    changes = ({"remove_node": "one-1"}, {"cordon": "one-0"}, {"kill": "x0"})
    return scenario(
        autoscaler="karpenter",
        shim=random.random() < 0.7,
        until=random.choice(("35m", None)),
        config=config({"name": "a"}, {"name": "b", "resources": {"max": {"vcore": 8}}}),
        nodes=[node("system", 1), *(random_pool(random, name) for name in ("one", "two")[: random.randint(1, 2)])],
        apps=[random_app(random, number) for number in range(random.randint(2, 9))],
        events=[{"at": f"{random.randint(1, 200)}s", **change} for change in changes if random.random() < 0.3],
    )


def check_shortcuts_and_checkpoints(seed, slow_shortcuts):
    built = random_scenario(seed)
    slow, fast = Simulation(built, slow_shortcuts), Simulation(built, ALL_SHORTCUTS)
    expected, made, steps = list(slow.run()), [], 0
    while not fast.finished:
        made += fast.step()
        steps += 1
        if steps % 97 == 0:
            fast = Checkpoint.of(fast).restore()
    assert made == expected
    assert fast.cycle == slow.cycle
    assert first_violation(built) is None
    return made


@pytest.mark.slow
def test_shortcuts_and_checkpoints_change_nothing():
    decisions = [each for seed in range(8) for each in check_shortcuts_and_checkpoints(seed, PLAIN)]
    assert {each.why for each in decisions if each.op is Op.TAINT} == {"empty", "underutilized"}
