"""What every benchmark consists of."""

from abc import ABC, abstractmethod
from functools import cache
from pathlib import Path

from yksched.scenario.model import Scenario
from yksched.scenario.reader import load_scenario

WORKLOADS = Path(__file__).parents[1] / "workloads"
# Counts for one operation, such as its pods. A name that begins with max_ is kept at its largest, and others averaged.
Facts = dict[str, float]


class WrongOutcomeError(Exception):
    """A benchmark did not do the work that it is timed for."""


class Trial(ABC):
    """Only `operate` is timed. `check` raises WrongOutcomeError unless the operation really did its work."""

    @abstractmethod
    def prepare(self) -> None: ...

    @abstractmethod
    def operate(self) -> None: ...

    @abstractmethod
    def check(self) -> Facts: ...


def require(holds: object, what: str) -> None:
    if not holds:
        raise WrongOutcomeError(what)


@cache
def workload(name: str) -> Scenario:
    return load_scenario(WORKLOADS / f"{name}.yaml")
