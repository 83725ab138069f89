"""Gives a generated scenario Spark's stages, pipelines, ranks, apps that can fail, and Karpenter's pools.

They draw on chances of their own, so most seeds keep their plain scenario, and a new kind changes few others.
"""

from collections.abc import Callable
from random import Random
from typing import Any

from yksched.reading.document import Data
from yksched.units import duration_text, milliseconds

_PERCENT_WITH_ANY = 40


class _Dice:
    def __init__(self, seed: str, until: int) -> None:
        self.random = Random(seed)
        self._until = until

    def chance(self, percent: int) -> bool:
        return self.random.randrange(100) < percent

    def one_of(self, *choices: Any) -> Any:
        return self.random.choice(choices)

    def time(self, share: float) -> str:
        """Up to this share of the run."""
        return duration_text(self.random.randrange(0, int(self._until * share), self.one_of(1, 500, 500)))


def add_kinds(scenario: Data, seed: int | str) -> None:
    if Random(f"{seed} kinds").randrange(100) >= _PERCENT_WITH_ANY:
        return
    for add in _KINDS:
        dice = _Dice(f"{seed} {add.__name__}", milliseconds(scenario["until"]))
        if dice.chance(50):
            add(scenario, dice)


def _spark(scenario: Data, dice: _Dice) -> None:
    for app in scenario["apps"]:
        executors = app["pods"][-1]
        if dice.chance(40) or "required_node" in executors:
            continue
        executors.pop("duration", None)
        stages = [_stage(position, dice) for position in range(dice.random.randint(1, 4))]
        spark = executors["spark"] = {"stages": stages, "slots": dice.one_of(1, 2), "batch": dice.one_of(1, 5)}
        spark |= {"startup": dice.one_of("0s", dice.time(0.05)), "max_wait": dice.time(0.2)}
        if dice.chance(50):
            most = executors["count"] + dice.one_of(0, 2, 8)
            spark["dynamic"] = {"min": dice.one_of(0, 0, 1), "max": most, "idle_timeout": dice.time(0.1)}
            executors["count"] = dice.one_of(0, executors["count"])
            if dice.chance(50):
                spark["dynamic"]["shuffle_timeout"] = dice.time(0.1)


def _stage(position: int, dice: _Dice) -> Data:
    tasks = (f"{dice.one_of(1, 3, 12)}x{dice.time(0.06)}" for _ in range(dice.one_of(1, 2)))
    stage: Data = {"tasks": " ".join(tasks), "delay": dice.one_of("0s", dice.time(0.02)), "caches": dice.chance(10)}
    if position and dice.chance(40):
        stage[dice.one_of("reads", "after")] = str(dice.random.randrange(position))
    return stage


def _pipelines(scenario: Data, dice: _Dice) -> None:
    earlier: list[str] = []
    for app in scenario["apps"]:
        if earlier and dice.chance(50):
            app["after"] = dice.random.sample(earlier, min(len(earlier), dice.one_of(1, 1, 3)))
            app["delay"] = dice.one_of("0s", dice.time(0.05))
        if all(pods.keys() & {"duration", "until", "spark"} for pods in app["pods"]) or dice.chance(10):
            earlier.append(app["id"])
        for pods in app["pods"]:
            if "until" in pods and dice.chance(30):
                pods["linger"] = dice.time(0.1)


def _ranks(scenario: Data, dice: _Dice) -> None:
    for app in scenario["apps"]:
        for pods in app["pods"]:
            if "spark" not in pods and dice.chance(50):
                pods["together"] = True


def _failures(scenario: Data, dice: _Dice) -> None:
    for app in scenario["apps"]:
        if dice.chance(50):
            app["backoff_limit"] = dice.one_of(0, 0, 1, 3)
        if app["pods"][0].get("originator") and dice.chance(70):
            app["restart"] = True
    scenario["events"].append({"at": dice.time(0.6), "remove_node": "big-0"})


def _karpenter(scenario: Data, dice: _Dice) -> None:
    """Most of the fixed nodes become a pool, so that events and required nodes name that pool's nodes."""
    scenario["autoscaler"] = "karpenter"
    big, small, gpu, *_ = scenario["nodes"]
    big |= _node_pool(big.pop("capacity"), dice)
    scenario["nodes"] = [big, small, gpu]
    if dice.chance(40):
        second = {"name": "pool", "count": 0} | _node_pool(gpu["capacity"], dice)
        scenario["nodes"].insert(dice.one_of(0, 1), second | {key: gpu[key] for key in gpu.keys() & {"taints"}})
    for event in scenario["events"]:
        if event.get("add_nodes", {}).get("name", "").startswith("big-"):  # Only the pool may make such a name.
            event["add_nodes"]["name"] = "late"
    if dice.chance(20):
        scenario["events"].append({"at": dice.time(0.6), "resize_pool": {"name": "big", "limits": _limits(dice)}})
    for app in scenario["apps"]:
        for pods in (*app["pods"], *app.get("gang", {}).get("task_groups", ())):
            pods["evictable"] = dice.chance(85)


def _node_pool(capacity: Data, dice: _Dice) -> Data:
    """The nodes that it starts with are of the first type."""
    sizes = [dice.one_of(8, 16, 32), *dice.random.sample((2, 4, 6, 12), dice.one_of(0, 2, 4))]
    has_prices = dice.chance(85)
    types = [
        {
            "name": f"m{cores}",
            "capacity": capacity | {"vcore": cores},
            "price": cores * dice.one_of(4, 5) / 100 if has_prices else None,
            "labels": {"zone": dice.one_of("a", "b")},
        }
        for cores in sizes
    ]
    autoscale = {
        "max": dice.one_of(6, 12, 100),
        "boot": dice.one_of("0s", dice.time(0.1), dice.time(0.1)),
        "idle": dice.one_of("0s", "0s", "0s", dice.time(0.2), dice.time(0.2), "never"),
        "limits": dice.one_of({}, _limits(dice)),
        "consolidate": dice.chance(85),
        "budget": dice.one_of("10%", "100%", "100%", "100%", 2, 0),
    }
    return {"types": types, "autoscale": autoscale, "occupied": dice.one_of({}, {}, {"vcore": "500m"})}


def _limits(dice: _Dice) -> Data:
    return {"vcore": dice.one_of(10, 24, 48, 96)}


_KINDS: tuple[Callable[[Data, _Dice], None], ...] = (_spark, _pipelines, _ranks, _failures, _karpenter)
