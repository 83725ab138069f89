"""Hands the runs of a sweep to an engine, and gathers what comes back.

An engine is a set of worker processes. A point is one combination of values, and a seed chooses one variant of it.
A `Task` is one run to do, and a `Measurement` is its result, such as its waits and its cost.
"""

from collections.abc import Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from time import monotonic

from ykui.sweep.engines import Engine
from ykui.sweep.grid import Grid, Point
from ykui.sweep.journal import Journal
from ykui.sweep.measuring import Measurement, Task
from ykui.text import span

# Here a slot is room for one run at a time, such as one worker process.
_TASKS_PER_SLOT = 2  # One runs and one is ready, so that no worker is ever without work.


class Runner:
    """Runs each point of a grid once for each seed."""

    def __init__(self, grid: Grid, repeat: int, total_points: int, journal: Journal) -> None:
        self._grid = grid
        self._repeat = repeat
        self._total = total_points * repeat
        self._journal = journal
        self._began = monotonic()
        self._measurements: dict[Point, dict[int, Measurement]] = {}  # By point, and then by seed.
        self._ran = 0  # The number of runs that this sweep has done itself.
        self.resumed = 0  # The number of runs that an earlier, interrupted sweep had finished.

    def finished(self) -> dict[Point, list[Measurement]]:
        """The points whose seeds have all been run, in the order of the grid."""
        finished = {}
        for point, by_seed in sorted(self._measurements.items()):
            if len(by_seed) == self._repeat:
                finished[point] = [by_seed[seed] for seed in range(self._repeat)]
        return finished

    def run(self, points: Iterable[Point], engine: Engine) -> None:
        """Run these points, and return when all have finished. `search.py` calls this once for each batch."""
        under_way: dict[Future[Measurement], tuple[Point, Task]] = {}
        for point, task in self._new_tasks(points):
            if len(under_way) >= _TASKS_PER_SLOT * engine.slots:
                self._take_results(under_way)
            under_way[engine.submit(task)] = point, task
        while under_way:
            self._take_results(under_way)

    def gauge(self) -> tuple[float, str]:
        """For the progress bar: the share of the runs that are done, and a label with the real time that is left."""
        done = self._ran + self.resumed
        label = f"{done:,} of {self._total:,} runs"
        if self._ran:
            seconds_left = (monotonic() - self._began) / self._ran * (self._total - done)
            label += f", about {span(round(seconds_left) * 1000)} left"
        return done / self._total, label

    def _new_tasks(self, points: Iterable[Point]) -> Iterator[tuple[Point, Task]]:
        """The tasks that have still to be run.

        The journal has the results of an earlier, interrupted sweep. Those are kept, and their tasks are left out.
        """
        for point in points:
            for seed in range(self._repeat):
                task = Task(self._grid.overrides_at(point), seed)
                known = self._journal.get(task)
                if known is None:
                    yield point, task
                else:
                    self._measurements.setdefault(point, {})[seed] = known
                    self.resumed += 1

    def _take_results(self, under_way: dict[Future[Measurement], tuple[Point, Task]]) -> None:
        """Wait until at least one run has finished. Keep the results, and take those runs out of `under_way`."""
        for future in wait(under_way, return_when=FIRST_COMPLETED).done:
            point, task = under_way.pop(future)
            measurement = future.result()
            self._measurements.setdefault(point, {})[task.seed] = measurement
            self._journal.add(task, measurement)
            self._ran += 1
