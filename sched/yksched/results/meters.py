"""Amounts that rise and fall during a run, with their peak and their mean over time, and the work of its cycles.

The mean is the area under the curve, divided by the length of the run. A meter subtracts amount * time from the area
when an amount is taken, and adds amount * time when it is given back, so it need not remember when it was taken.
"""

import math
from bisect import bisect_left
from collections import defaultdict
from itertools import accumulate

from yksched.resources import Amounts, Resource
from yksched.results.model import Tried, Work


class _Level:
    __slots__ = ("area", "current", "peak")

    def __init__(self) -> None:
        self.current = self.peak = self.area = 0


class UsageMeter:
    """The resources that one queue uses."""

    def __init__(self) -> None:
        self._levels: dict[str, _Level] = defaultdict(_Level)

    @property
    def peak(self) -> Resource:
        return {name: level.peak for name, level in self._levels.items()}

    def take(self, request: Amounts, now: int) -> None:
        for name, amount in request.items():
            level = self._levels[name]
            level.current += amount
            level.area -= amount * now
            if level.current > level.peak:
                level.peak = level.current

    def give_back(self, request: Amounts, now: int) -> None:
        for name, amount in request.items():
            level = self._levels[name]
            level.current -= amount
            level.area += amount * now

    def mean(self, horizon: int) -> dict[str, float]:
        return {name: _mean(level.area, level.current, horizon) for name, level in self._levels.items()}


class NodeMeter:
    """The nodes that hold at least one pod."""

    def __init__(self) -> None:
        self.peak = 0
        self._pods_on: dict[str, int] = {}  # The number of pods on each node that is in use.
        self._area: dict[str, int] = {}  # For each node that has ever been in use.

    def add_pod(self, node: str, now: int) -> None:
        pods_on = self._pods_on
        if node in pods_on:
            pods_on[node] += 1
            return
        pods_on[node] = 1
        self._area[node] = self._area.get(node, 0) - now
        if len(pods_on) > self.peak:
            self.peak = len(pods_on)

    def remove_pod(self, node: str, now: int) -> None:
        if node not in self._pods_on:  # In a foreign trace, a pod may end on a node that it did not start on.
            return
        self._pods_on[node] -= 1
        if self._pods_on[node] == 0:
            del self._pods_on[node]
            self._area[node] += now

    def mean(self, horizon: int) -> float:
        return _mean(sum(self._area.values()), len(self._pods_on), horizon)

    def busy_ms(self, horizon: int) -> dict[str, int]:
        """How long each node has been in use."""
        busy = dict(self._area)
        for node in self._pods_on:
            busy[node] += horizon
        return busy


def _mean(area: int, current: int, horizon: int) -> float:
    """What is still held counts up to the horizon. For a run that took no time, the mean is the current value."""
    return float(area + current * horizon) / horizon if horizon else float(current)


class WorkMeter:
    """For each count of apps and nodes, how many cycles tried that many. Most try just as many as the one before."""

    def __init__(self) -> None:
        self.cycles = 0  # So far. The collector keeps it up to date.
        self.tried = 0, 0  # By each cycle since the last change.
        self._cycles_at_change = 0
        self._cycles_by_apps: dict[int, int] = {}
        self._cycles_by_nodes: dict[int, int] = {}

    def change_to(self, tried: tuple[int, int]) -> None:
        """The cycles after those so far try so many apps and nodes."""
        self._count(self.tried, self.cycles - self._cycles_at_change)
        self._cycles_at_change = self.cycles
        self.tried = tried

    def add(self, cycles_by_counts: dict[tuple[int, int], int]) -> None:
        """Count cycles that were skipped together, although they tried different numbers."""
        for tried, cycles in cycles_by_counts.items():
            self._count(tried, cycles)
            self._cycles_at_change += cycles
            self.cycles += cycles

    def work(self, more_empty_cycles: int = 0) -> Work:
        self.change_to(self.tried)
        empty = 0, more_empty_cycles
        return Work(_tried([empty, *self._cycles_by_apps.items()]), _tried([empty, *self._cycles_by_nodes.items()]))

    def _count(self, tried: tuple[int, int], cycles: int) -> None:
        apps, nodes = tried
        self._cycles_by_apps[apps] = self._cycles_by_apps.get(apps, 0) + cycles
        self._cycles_by_nodes[nodes] = self._cycles_by_nodes.get(nodes, 0) + cycles


def _tried(rows: list[tuple[int, int]]) -> Tried:
    """Each row has a count, and the number of cycles that tried so many."""
    rows = sorted(row for row in rows if row[1]) or [(0, 0)]
    cycles_up_to = list(accumulate(cycles for _, cycles in rows))
    total = sum(count * cycles for count, cycles in rows)
    p99, _ = rows[bisect_left(cycles_up_to, math.ceil(cycles_up_to[-1] * 99 / 100))]
    return Tried(total, total / max(1, cycles_up_to[-1]), p99, max=rows[-1][0])
