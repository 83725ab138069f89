"""Seeded scenarios, configs and tables of any size, in the shapes that real clusters have.

The size of a scenario is its number of apps. The cluster grows with its apps, so that it stays as full.
"""

import math
from collections.abc import Callable
from datetime import UTC, datetime
from random import Random
from typing import NamedTuple

from yksched.reading.document import Data
from yksched.units import HOUR, MINUTE, SECOND, duration_text

_GPU = "nvidia.com/gpu"
_NODE = {"cpu": 16, "memory": "64Gi"}


class Dice(Random):
    """Every time is divided by `haste`, so that a small scenario is as crowded as a large one."""

    haste = 1.0

    def time(self, milliseconds: float) -> str:
        return duration_text(math.ceil(milliseconds / self.haste / SECOND) * SECOND)

    def duration(self, median: int) -> str:
        return self.time(median * min(20, self.lognormvariate(0, 0.9)))

    def pod_count(self, median: int, most: int) -> int:
        return min(most, math.ceil(median * self.lognormvariate(0, 0.9)))

    def busy_one_of(self, count: int) -> int:
        """Low numbers are much more likely, as a few teams submit most of the work."""
        return int(count * self.random() ** 2.5)

    def request(self) -> Data:
        cores = self.choice([1, 2, 2, 4])
        return {"cpu": cores, "memory": f"{cores * self.randrange(1800, 4200)}Mi"}


def _config(queues: list[Data], node_policy: str = "fair") -> Data:
    root = {"name": "root", "submitacl": "*", "queues": queues}
    return {"partitions": [{"name": "default", "nodesortpolicy": {"type": node_policy}, "queues": [root]}]}


def _app(number: int, at: str, queue: str, user: str, *pods: Data) -> Data:
    return {"id": f"job-{number}", "at": at, "queue": queue, "user": user, "pods": list(pods)}


def _spark_pods(dice: Dice) -> tuple[Data, Data]:
    driver = {
        "name": "driver",
        "resources": {"cpu": 1, "memory": f"{dice.randrange(11, 40) * 128}Mi"},
        "originator": True,
        "preemptible": False,
        "until": "executor",
    }
    executors = {
        "name": "executor",
        "count": dice.pod_count(4, most=60),
        "resources": dice.request(),
        "duration": dice.duration(7 * MINUTE),
        "after": "driver",
        "delay": "8s",
        "restart": True,
    }
    return driver, executors


def _make_gang(app: Data, pods: Data) -> None:
    shared = {key: pods[key] for key in ("name", "resources", "node_selector", "tolerations") if key in pods}
    app["gang"] = {"task_groups": [shared | {"members": pods["count"]}]}
    pods["task_group"] = pods["name"]


def _pool(name: str, capacity: Data, least: int, most: int) -> Data:
    autoscale = {"min": least, "max": max(least + 1, most), "boot": "90s", "idle": "5m"}
    return {"name": name, "count": least, "capacity": capacity, "labels": {"pool": name}, "autoscale": autoscale}


def _pools(dice: Dice, size: int) -> Data:
    """A day of Spark jobs on three autoscaled pools. A third of them start on the hour."""
    nodes = [
        _pool("general", _NODE, 2, size // 40),
        _pool("spot", {"cpu": 32, "memory": "128Gi"}, 0, size // 40) | {"taints": ["spot=true:NoSchedule"]},
        _pool("memory", {"cpu": 16, "memory": "256Gi"}, 0, size // 100),
    ]
    apps = []
    for number in range(size):
        at = dice.triangular(0, 24 * HOUR, 14 * HOUR)
        if dice.random() < 1 / 3:
            at -= at % HOUR
        (pool,) = dice.choices(["general", "spot", "memory"], [3, 6, 1])
        driver, executors = _spark_pods(dice)
        driver["node_selector"] = {"pool": "general"}
        executors |= {"node_selector": {"pool": pool}, "tolerations": [pool]}
        app = _app(number, dice.time(at), f"root.team-{dice.busy_one_of(8)}", "spark", driver, executors)
        if dice.random() < 0.25 and executors["count"] <= 16:
            _make_gang(app, executors)
        apps.append(app)
    queues = [{"name": f"team-{team}", "resources": {"max": {"vcore": max(16, size // 2)}}} for team in range(8)]
    return {"until": dice.time(26 * HOUR), "config": _config(queues, "binpacking"), "nodes": nodes, "apps": apps}


def _tenant(dice: Dice, team: int, cores: int) -> Data:
    return {
        "name": f"team-{team}",
        "maxapplications": 60,
        "resources": {"guaranteed": {"vcore": cores * 3 // 4}, "max": {"vcore": cores * 4}},
        "properties": {"priority.offset": dice.choice(["0", "0", "0", "100"])},
        "limits": [
            {"users": [f"user-{team}-0"], "maxresources": {"vcore": cores * 2}, "maxapplications": 20},
            {"users": ["*"], "maxresources": {"vcore": cores}, "maxapplications": 6},
        ],
    }


def _tenants(dice: Dice, size: int) -> Data:
    """Six hours of many teams, with guarantees, priorities, and limits for each user."""
    node_count, teams = max(4, size // 20), max(4, size // 50)
    parents: list[Data] = [{"name": f"org-{org}", "queues": []} for org in range(max(2, teams // 10))]
    for team in range(teams):
        parents[team % len(parents)]["queues"].append(_tenant(dice, team, node_count * 16 // teams))
    apps = []
    for number in range(size):
        team = dice.randrange(teams) if dice.random() < 0.8 else dice.busy_one_of(teams)
        pods = {
            "name": "task",
            "count": dice.pod_count(3, most=40),
            "resources": dice.request(),
            "priority": dice.choices([0, 100, 1000], [14, 5, 1])[0],
            "duration": dice.duration(11 * MINUTE),
            "restart": True,
        }
        at, queue = dice.time(dice.triangular(0, 6 * HOUR)), f"root.org-{team % len(parents)}.team-{team}"
        apps.append(_app(number, at, queue, f"user-{team}-{dice.busy_one_of(6)}", pods))
    nodes = [{"name": "node", "count": node_count, "capacity": _NODE}]
    return {"until": dice.time(8 * HOUR), "config": _config(parents), "nodes": nodes, "apps": apps}


def _gpu_nodes(model: str, count: int, gpus: int) -> Data:
    capacity = {"cpu": gpus * 12, "memory": f"{gpus * 96}Gi", _GPU: gpus}
    taints = [f"{_GPU}=present:NoSchedule"]
    return {"name": model, "count": max(2, count), "capacity": capacity, "labels": {"gpu": model}, "taints": taints}


def _gpu_workers(dice: Dice) -> Data:
    (gpus,) = dice.choices([0, 1, 2, 4, 8], [2, 9, 3, 2, 4])
    units = max(1, gpus)
    workers: Data = {
        "name": "worker",
        "count": dice.choice([1, 1, 2, 4]) if gpus == 8 else 1,
        "resources": {"cpu": units * dice.choice([4, 6, 8, 11]), "memory": f"{units * dice.randrange(16, 90)}Gi"},
        "priority": dice.choice([0, 0, 0, 100]),
        "duration": dice.duration(100 * MINUTE),
        "restart": True,
    }
    if gpus:
        workers["resources"][_GPU] = gpus
        workers["tolerations"] = [_GPU]
    if gpus == 8 or (gpus and dice.random() < 0.5):
        workers["node_selector"] = {"gpu": "a100" if gpus == 8 else dice.choice(["a100", "v100", "t4"])}
    return workers


def _gpus(dice: Dice, size: int) -> Data:
    """A day of a GPU cluster with taints, selectors, gangs, and a backlog of hours."""
    nodes = [_gpu_nodes("a100", size // 40, 8), _gpu_nodes("v100", size // 100, 8), _gpu_nodes("t4", size // 100, 4)]
    total = sum(group["count"] * group["capacity"][_GPU] for group in nodes)
    nodes.append({"name": "cpu", "count": max(2, size // 100), "capacity": {"cpu": 32, "memory": "128Gi"}})
    resources = {"guaranteed": {_GPU: total // 8}, "max": {_GPU: total * 2 // 3}}
    queues = [{"name": f"lab-{lab}", "resources": resources} for lab in range(6)]
    apps = []
    for number in range(size):
        at, workers = dice.time(dice.triangular(0, 16 * HOUR, 6 * HOUR)), _gpu_workers(dice)
        app = _app(number, at, f"root.lab-{dice.busy_one_of(6)}", "researcher", workers)
        if workers["count"] > 1:
            _make_gang(app, workers)
        apps.append(app)
    return {"until": dice.time(24 * HOUR), "config": _config(queues), "nodes": nodes, "apps": apps}


def _short(dice: Dice, size: int) -> Data:
    """An hour of short pods, 50 for each app, on as many nodes as there are apps."""
    nodes = []
    for zone in "abc":
        for cores in (4, 8):
            capacity, count = {"cpu": cores, "memory": f"{cores * 4}Gi"}, math.ceil(size / 6)
            nodes.append({"name": f"{zone}-{cores}", "count": count, "capacity": capacity, "labels": {"zone": zone}})
    apps = []
    for number in range(size):
        durations = [dice.duration(45 * SECOND) for _ in range(50)]
        pods = {"name": "task", "count": len(durations), "resources": dice.request(), "duration": durations}
        if dice.random() < 0.3:
            pods["node_selector"] = {"zone": dice.choice("abc")}
        tags = {"namespace": f"team-{dice.busy_one_of(40)}"}
        apps.append({"id": f"job-{number}", "at": dice.time(dice.randrange(HOUR)), "tags": tags, "pods": [pods]})
    return {"until": dice.time(75 * MINUTE), "nodes": nodes, "apps": apps}


def _quotas(dice: Dice, node_count: int) -> Data:
    queues = []
    for team in range(16):
        guarantee, maximum = node_count * dice.randint(4, 7) // 8, node_count * dice.randint(3, 8)
        resources = {"guaranteed": {"vcore": guarantee}, "max": {"vcore": maximum}}
        limits = [{"users": ["*"], "maxresources": {"vcore": node_count * 2}}]
        queues.append({"name": f"team-{team}", "resources": resources, "limits": limits})
    return _config(queues)


def _churn(dice: Dice, size: int) -> Data:
    """Four hours in which nodes are drained and replaced, and the quotas change every two minutes."""
    count = max(6, size // 20)
    reloads = range(2 * MINUTE, 4 * HOUR, round(2 * MINUTE * dice.haste))
    events: list[Data] = [{"at": dice.time(at), "config": _quotas(dice, count)} for at in reloads]
    alive = [f"node-{number}" for number in range(count)]
    for number, at in enumerate(sorted(dice.randrange(4 * HOUR) for _ in range(size // 5))):
        old = alive.pop(dice.randrange(count))
        alive.append(f"new-{number}")
        events.append({"at": dice.time(at), "add_nodes": {"name": alive[-1], "capacity": _NODE}})
        events.append({"at": dice.time(at + SECOND), "cordon": old})
        events.append({"at": dice.time(at + 2 * MINUTE), "remove_node": old})
    apps = []
    for number in range(size):
        queue, user = f"root.team-{dice.busy_one_of(16)}", f"user-{dice.randrange(40)}"
        apps.append(_app(number, dice.time(dice.randrange(4 * HOUR)), queue, user, *_spark_pods(dice)))
    nodes = [{"name": "node", "count": count, "capacity": _NODE}]
    config = _quotas(dice, count)
    return {"until": dice.time(5 * HOUR), "config": config, "nodes": nodes, "apps": apps, "events": events}


class Shape(NamedTuple):
    make: Callable[[Dice, int], Data]
    usual_size: int


SHAPES = {
    "pools": Shape(_pools, 1000),
    "tenants": Shape(_tenants, 1000),
    "gpus": Shape(_gpus, 500),
    "short": Shape(_short, 200),
    "churn": Shape(_churn, 1000),
}


def shaped(name: str, size: int, seed: int = 1, haste: float = 1.0) -> Data:
    """A scenario as plain data."""
    dice = Dice(f"{name}-{seed}")
    dice.haste = haste
    return {"version": 2} | SHAPES[name].make(dice, size)


def wide_config(leaves: int) -> Data:
    """A queue config in which each leaf has limits for three users of its own, and one for all others."""
    parents: list[Data] = [{"name": f"org-{org}", "queues": []} for org in range(math.ceil(leaves / 20))]
    for team in range(leaves):
        users = [*(f"user-{team}-{number}" for number in range(3)), "*"]
        limits = [{"users": [user], "maxresources": {"vcore": 20}} for user in users]
        parents[team // 20]["queues"].append({"name": f"team-{team}", "limits": limits})
    return _config(parents)


def job_table(jobs: int) -> str:
    """A week of past jobs as CSV, with the times at which each was submitted, started and ended."""
    dice = Dice("table")
    monday = datetime(2026, 3, 2, tzinfo=UTC).timestamp()
    lines = ["job,at,started,ended,pods,cpu,team"]
    for number, at in enumerate(sorted(dice.randrange(7 * 24 * 3600) for _ in range(jobs))):
        started = at + dice.randrange(40)
        ended = started + 5 + round(dice.lognormvariate(6, 1))
        times = ",".join(datetime.fromtimestamp(monday + time, UTC).isoformat() for time in (at, started, ended))
        size = f"{dice.pod_count(1, most=8)},{dice.choice([1, 2, 4])}"
        lines.append(f"job-{number},{times},{size},team-{dice.randrange(20)}")
    return "\n".join(lines)
