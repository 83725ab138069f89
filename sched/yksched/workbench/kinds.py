"""Gives a generated scenario Spark's stages, pipelines, ranks and apps that can fail.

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


_KINDS: tuple[Callable[[Data, _Dice], None], ...] = (_spark, _pipelines, _ranks, _failures)
