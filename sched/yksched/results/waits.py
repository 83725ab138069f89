"""The mean and the percentiles of the waits of many pods.

Each figure says whether it depends on pods that have not started. So such a pod never looks like a short wait.
"""

import math
from collections.abc import Sequence
from enum import Enum, auto
from typing import NamedTuple

from attrs import Factory, define


class Certainty(Enum):
    """How far a figure depends on pods that have not started."""

    EXACT = auto()
    AT_LEAST = auto()  # Pods were still waiting at the horizon, and the figure would grow with them.
    NEVER = auto()  # The figure includes the wait of a pod that will never start.


class Wait(NamedTuple):
    """One figure, such as a mean or a median. In `ms`, a pod that has not started waits until the horizon."""

    ms: int
    certainty: Certainty = Certainty.EXACT

    @property
    def length(self) -> float:
        """The value to compare with other waits: `ms`, or infinity for a pod that never starts."""
        if self.certainty is Certainty.NEVER:
            return math.inf
        return self.ms


class Waits(NamedTuple):
    """The waits of a set of pods. Each percentile is the wait of one of the pods, and never a value between two."""

    mean: Wait
    median: Wait
    p95: Wait
    p99: Wait
    longest: Wait


@define(eq=False, repr=False)
class WaitList:
    """One wait for each pod, in milliseconds."""

    started: list[int] = Factory(list)
    unfinished: list[int] = Factory(list)  # These pods had not started at the horizon.
    never: list[int] = Factory(list)  # These pods will never start.

    def __len__(self) -> int:
        return len(self.started) + len(self.unfinished) + len(self.never)

    def extend(self, other: "WaitList") -> None:
        self.started += other.started
        self.unfinished += other.unfinished
        self.never += other.never

    def mean(self, pods: int) -> Wait:
        """The sum of all waits, divided by the number `pods`. A restarted pod can have several waits."""
        ms = round((sum(self.started) + sum(self.unfinished) + sum(self.never)) / pods)
        if self.never:
            return Wait(ms, Certainty.NEVER)
        if self.unfinished:
            return Wait(ms, Certainty.AT_LEAST)
        return Wait(ms)

    def summed_up(self) -> Waits | None:
        """The mean and the percentiles. None if there is no wait at all."""
        if not self:
            return None
        started = sorted(self.started)
        everything = sorted(started + self.unfinished + self.never)
        return Waits(
            mean=self.mean(len(self)),
            median=self._percentile(50, started, everything),
            p95=self._percentile(95, started, everything),
            p99=self._percentile(99, started, everything),
            longest=self._percentile(100, started, everything),
        )

    def _percentile(self, percent: int, started: Sequence[int], everything: Sequence[int]) -> Wait:
        """`started` has the waits of the pods that started, and `everything` those of all pods. Both are sorted."""
        index = math.ceil(len(everything) * percent / 100) - 1
        ms = everything[index]
        # The pods that never start count as the longest waits, whatever they have waited so far.
        if index >= len(everything) - len(self.never):
            return Wait(ms, Certainty.NEVER)
        # The figure is exact if it would be the same however long the other pods went on waiting.
        if index < len(started) and started[index] == ms:
            return Wait(ms)
        return Wait(ms, Certainty.AT_LEAST)
