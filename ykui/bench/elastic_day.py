"""The jobs of `full-day` as elastic Spark jobs, on a pool that Karpenter grows and consolidates."""

from random import Random

from attrs import evolve

from yksched.reading.document import Data
from yksched.scenario.apps import AppGroup
from yksched.scenario.model import VERSION, Scenario
from yksched.scenario.reading import scenario_from_data
from yksched.units import MINUTE, SECOND, duration_text
from ykui.bench.workloads import workload

_TEAMS = 8
_CORES = 2000  # Of `full-day`.
_SIZES = (2, 4, 8, 16, 32, 48, 64, 96)
# For each family: the Gi of a core, and the price of a core for an hour.
_FAMILIES = {"c": (2, 0.0425), "m": (4, 0.048), "r": (8, 0.063)}
_STAGE_SHARES = (0.6, 0.3, 0.1)  # Of a job's work. Its stages get narrower, so executors go idle.


def elastic_day(copies: int = 1, generations: int = 20) -> Scenario:
    """With this many copies of each job, and 24 instance types for each generation."""
    random, day = Random(0), workload("full-day")
    queues = [
        {"name": f"team-{number}", "resources": {"max": {"vcore": _CORES * copies // 2}}} for number in range(_TEAMS)
    ]
    root = {"name": "root", "submitacl": "*", "queues": queues}
    pool = {
        "name": "work",
        "count": 0,
        "occupied": {"vcore": "300m", "memory": "512Mi"},
        "types": [_type(family, age, cores) for family in _FAMILIES for age in range(generations) for cores in _SIZES],
        "autoscale": {"boot": "1m", "idle": "1m", "consolidate": True, "limits": {"vcore": _CORES * copies * 3 // 2}},
    }
    data = {
        "version": VERSION,
        "autoscaler": "karpenter",
        "config": {"partitions": [{"name": "default", "nodesortpolicy": {"type": "binpacking"}, "queues": [root]}]},
        "nodes": [{"name": "system", "capacity": {"vcore": 2}, "taints": ["system:NoSchedule"]}, pool],
        "apps": [_job(app, copy, random) for copy in range(copies) for app in day.apps],
    }
    return evolve(scenario_from_data(data, "elastic-day"), until=day.until)


def _type(family: str, age: int, cores: int) -> Data:
    """An older generation costs a little more, and has a little more memory."""
    memory, price = _FAMILIES[family]
    return {
        "name": f"{family}{age}.{cores}",
        "capacity": {"vcore": f"{cores * 1000 - 100}m", "memory": f"{cores * memory * (950 + 3 * age)}Mi"},
        "price": round(cores * price * (1 + age / 100), 5),
    }


def _job(app: AppGroup, copy: int, random: Random) -> Data:
    """It has the work of the original's executors, and at most as many."""
    driver, executors = app.pods
    slots = executors.count * executors.resources["vcore"] // 1000
    work = slots * (executors.duration or 0)
    stages = []
    for share in _STAGE_SHARES:
        tasks = max(1, round(slots * share * 5))
        stages.append({"tasks": f"{tasks}x{duration_text(max(SECOND, round(work * share / tasks)))}"})
    return {
        "id": f"{app.id}.{copy}",
        "at": duration_text(app.at + (random.randrange(MINUTE) if copy else 0)),
        "queue": app.queue,
        "user": app.user,
        "pods": [
            {
                "name": "driver",
                "resources": _request(driver.resources),
                "originator": True,
                "until": "executor",
                "evictable": False,
            },
            {
                "name": "executor",
                "resources": _request(executors.resources),
                "after": "driver",
                "delay": duration_text(executors.delay),
                "spark": {"dynamic": {"max": executors.count}, "stages": stages},
            },
        ],
    }


def _request(request: dict[str, int]) -> Data:
    return {"vcore": f"{request['vcore']}m", "memory": request["memory"]}
