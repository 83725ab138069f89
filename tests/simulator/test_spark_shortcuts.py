"""Spark's driver skips rounds of tasks and sleeps through their ends. Neither may change what happens."""

import random
from heapq import heapify, heapreplace

import pytest

from tests.simulator.test_invariants import everything_of
from tests.simulator.test_spark import DRIVER, executors, job, took
from tests.support.building import app, config, node, pods, scenario, trace
from yksched import Simulation
from yksched.cluster.spark.slots import Slots
from yksched.scheduler.caches.switches import ALL_SHORTCUTS, PLAIN
from yksched.workbench.invariants import first_violation


def random_tasks(rng):
    """They end in step with the scheduler's cycles, since each time that a driver wakes is followed by one."""
    return [(rng.choice([1, 1, 3, 8, 90]), rng.randrange(100, 9000, 100)) for _ in range(rng.randint(1, 3))]


def text_of(tasks):
    return " ".join(f"{number}x{length}ms" for number, length in tasks)


def random_job(rng, name):
    stages = []
    for number in range(rng.randint(1, 5)):
        earlier = [str(each) for each in range(number) if rng.random() < 0.5]
        stage = {"tasks": text_of(random_tasks(rng)), rng.choice(["reads", "reads", "after"]): earlier}
        stages.append(stage | {"delay": f"{rng.choice([0, 0, 2, 15])}s", "caches": rng.random() < 0.1})
    spark = {"stages": stages, "startup": f"{rng.choice([0, 4])}s", "batch": rng.choice([1, 5])}
    if rng.random() < 0.7:
        timeouts = {"idle_timeout": f"{rng.choice([2, 10])}s", "shuffle_timeout": f"{rng.choice([1, 20])}s"}
        spark["dynamic"] = {"min": rng.choice([0, 0, 2]), "max": 8, "ratio": rng.choice([1, 0.5])} | timeouts
    group = executors(rng.randint(1, 5), rng.randint(1, 3), **spark) | {"after": "d"}
    return app(name, DRIVER, group, at=f"{rng.randrange(30)}s", restart=rng.random() < 0.5)


def contended(seed):
    """Two jobs that lose executors to a rival, and with a node."""
    rng = random.Random(seed)
    guaranteed = {"name": "b", "resources": {"guaranteed": {"vcore": 4}}, "properties": {"preemption.delay": "2s"}}
    rival = app("rival", pods("p", 2, count=2, duration="9s"), queue="root.b", at=f"{rng.randrange(60)}s")
    return scenario(
        config=config({"name": "a"}, guaranteed),
        nodes=[node(f"n{number}", 4) for number in range(4)],
        apps=[random_job(rng, "x"), random_job(rng, "y"), rival],
        events=[{"at": f"{rng.randrange(90)}s", "remove_node": f"n{rng.randrange(4)}"}],
        shim=rng.random() < 0.5,
        grace="3s",
    )


@pytest.mark.parametrize("seed", range(20))
def test_a_stage_ends_as_if_each_task_were_scheduled(seed):
    rng = random.Random(seed)
    tasks, count, cores = random_tasks(rng) + random_tasks(rng), rng.randint(1, 5), rng.randint(1, 3)
    free_at = [0] * (count * cores)
    heapify(free_at)
    for number, length in tasks:
        for _ in range(number):
            heapreplace(free_at, free_at[0] + length)
    assert took(job(executors(count, cores, tasks=text_of(tasks)))) == max(free_at) / 1000


@pytest.mark.parametrize("seed", [*range(25), 569])  # In the last, an executor is lost just after a backlog.
def test_a_driver_that_wakes_for_every_task_does_the_same(seed, monkeypatch):
    def at_the_next_end(slots, horizon, tasks_left, idle_timeout):
        return min([horizon, *(entry[0] for entry in slots._busy)])

    def decisions():
        return list(Simulation(contended(seed)).run())

    expected = decisions()
    monkeypatch.setattr(Slots, "next_change", at_the_next_end)
    assert decisions() == expected


@pytest.mark.parametrize("seed", range(6))
def test_plain_and_fast_agree_and_checkpoints_lose_nothing(seed):
    built = contended(seed)
    assert first_violation(built) is None
    assert trace(built, PLAIN) == trace(built)
    assert everything_of(built, ALL_SHORTCUTS, copy_every=7) == everything_of(built, ALL_SHORTCUTS)
