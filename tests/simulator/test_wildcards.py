"""Copies of a limit for "*" are made late. Reloads that remove limits must not be able to tell."""

from random import Random

import pytest
from attrs import evolve

from tests.support.building import app, config, node, pods, scenario
from yksched import Simulation
from yksched.scheduler.caches.switches import ALL_SHORTCUTS

USERS = ("ann", "bo", "cy")
LEAVES = ("root.a", "root.p.b", "root.p.q.c", "root.p.q.d")


def random_config(random):
    def queue(name, cores, *children):
        names = [user for user in (*USERS, "*") if random.random() < (0.6 if user == "*" else 0.2)]
        limits = [{"users": [user], "maxresources": {"vcore": cores - random.randrange(2)}} for user in names]
        return {"name": name, "limits": limits, "queues": children}

    return config(queue("a", 2), queue("p", 6, queue("b", 2), queue("q", 4, queue("c", 2), queue("d", 2))))


def random_scenario(seed):
    random = Random(seed)
    apps = []
    for number in range(8):
        group = pods("p", 1, count=3, duration=f"{random.randint(1, 20)}s")
        at = f"{random.randrange(50)}s"
        apps.append(app(f"app{number}", group, at=at, queue=random.choice(LEAVES), user=random.choice(USERS)))
    events = [{"at": f"{at}s", "config": random_config(random)} for at in range(10, 60, 10)]
    keys = {"yunikorn": random.choice(["1.6", "1.9"]), "config": random_config(random), "until": "1m"}
    return scenario(nodes=[node("n", 30)], apps=apps, events=events, **keys)


def history(built, shortcuts):
    """After each decision: the users that have a ledger, and the limit and usage of each in every queue."""
    simulation = Simulation(built, shortcuts)
    ledgers = simulation.scheduler.ledgers
    for decision in simulation.run():
        records = [
            each for user in USERS for leaf in LEAVES for each in ledgers.records_to("user", user, leaf, keep=False)
        ]
        yield decision, sorted(ledgers.users), [(each.limit, each.usage or {}) for each in records]


@pytest.mark.parametrize("seed", range(12))
def test_deferred_copies_are_those_that_yunikorn_makes_at_once(seed):
    built = random_scenario(seed)
    plain = history(built, evolve(ALL_SHORTCUTS, defer_wildcards=False))
    for deferred, at_once in zip(history(built, ALL_SHORTCUTS), plain, strict=True):
        assert deferred == at_once


def test_a_user_has_records_only_in_the_queues_that_name_the_user():
    limits = [[{"users": [user], "maxapplications": 1} for user in (f"user{n}", "*")] for n in range(20)]
    queues = [{"name": f"q{n}", "limits": each} for n, each in enumerate(limits)]
    ledgers = Simulation(scenario(config=config(*queues))).scheduler.ledgers
    assert list(ledgers.users["user7"].children) == ["q7"]
