"""The started pods of the whole cluster, filed by the time of their creation.

Preemption takes the newest pods first, and seldom looks far. With this index, a search need not sort all pods.
allocations.py keeps the index up to date, and pruning.py reads it.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from yksched.scheduler.state.asks import Ask


class PodsByAge:
    """Sets of the pods that were created at the same time."""

    def __init__(self, started: Iterable[Ask]) -> None:
        self._by_creation: dict[int, set[Ask]] = {}
        for pod in started:
            self.add(pod)

    def add(self, pod: Ask) -> None:
        """The pod has started."""
        if pod.created in self._by_creation:
            self._by_creation[pod.created].add(pod)
        else:
            self._by_creation[pod.created] = {pod}

    def remove(self, pod: Ask) -> None:
        """The pod has given its node back."""
        of_its_age = self._by_creation[pod.created]
        of_its_age.remove(pod)
        if not of_its_age:
            del self._by_creation[pod.created]

    def newest_first(self) -> Iterator[set[Ask]]:
        """The pods of each age in turn. Within one age they have no order."""
        for created in sorted(self._by_creation, reverse=True):
            yield self._by_creation[created]
