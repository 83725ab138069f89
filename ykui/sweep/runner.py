"""Hands the runs of a sweep to an engine, and keeps the results on disk, so that an interrupted sweep can resume."""

import json
from collections.abc import Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import suppress
from hashlib import sha256
from time import monotonic

from platformdirs import user_cache_path

from yksched.results.model import Cost, NodeBill
from ykui.sweep.engines import Engine
from ykui.sweep.grid import Grid, Point
from ykui.sweep.measuring import Measurement, SharedInput, Task
from ykui.wording.text import span

TODAY: Point = ()  # Stands for today's values, where they are run besides the grid.
_TASKS_PER_SLOT = 2  # One runs and one is ready, so that no worker is ever idle.


class Journal:
    """A file in the user's cache, with a line for each run. Only a sweep with the same shared input finds it."""

    def __init__(self, shared: SharedInput) -> None:
        identity = repr((shared.version, shared.scenario, shared.goals))
        self.path = user_cache_path("ykui") / f"sweep-{sha256(identity.encode()).hexdigest()[:32]}.jsonl"
        self.failure = ""  # Why the file could not be written.
        self._known: dict[str, Measurement] = {}
        with suppress(OSError):
            for line in self.path.read_bytes().splitlines():
                self._read(line)

    def get(self, task: Task) -> Measurement | None:
        return self._known.get(_key(task))

    def add(self, task: Task, measurement: Measurement) -> None:
        # The line break comes first, because a killed sweep may have left its last line incomplete.
        line = "\n" + json.dumps([_key(task), measurement._asdict()])
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with self.path.open("a", encoding="utf-8") as stream:
                stream.write(line)
        except OSError as error:
            self.failure = f"{self.path}: {error.strerror}"

    def delete(self) -> None:
        with suppress(OSError):
            self.path.unlink()

    def _read(self, line: bytes) -> None:
        """A damaged line is skipped, so its run is done again."""
        with suppress(ValueError, TypeError, KeyError):
            key, fields = json.loads(line)
            if fields["nodes"] is not None:
                fields["nodes"] = NodeBill(*fields["nodes"])
            fields["costs"] = {label: Cost(*cost) for label, cost in fields["costs"].items()}
            self._known[key] = Measurement(**fields)


def _key(task: Task) -> str:
    return json.dumps([sorted(task.overrides.items()), task.seed])


class Runner:
    """Runs each point that it is given once for each seed."""

    def __init__(self, shared: SharedInput, grid: Grid, repeat: int, total_points: int) -> None:
        self.journal = Journal(shared)
        self.resumed = 0  # The runs that the journal had.
        self._today = shared.today
        self._grid = grid
        self._repeat = repeat
        self._total = total_points * repeat
        self._ran = 0
        self._began = monotonic()
        self._measurements: dict[Point, dict[int, Measurement]] = {}  # By point, and then by seed.
        self._under_way: dict[Future[Measurement], tuple[Point, Task]] = {}

    def finished(self) -> dict[Point, list[Measurement]]:
        """The points whose seeds have all been run, in the order of the grid."""
        return {
            point: [by_seed[seed] for seed in range(self._repeat)]
            for point, by_seed in sorted(self._measurements.items())
            if len(by_seed) == self._repeat
        }

    def start(self, points: Iterable[Point], engine: Engine) -> None:
        """Returns once the last run has been handed to the engine."""
        for point, task in self._new_tasks(points):
            if len(self._under_way) >= _TASKS_PER_SLOT * engine.slots:
                self._take_results()
            self._under_way[engine.submit(task)] = point, task

    def run(self, points: Iterable[Point], engine: Engine) -> None:
        """Returns when these runs, and all that were started before, have finished."""
        self.start(points, engine)
        while self._under_way:
            self._take_results()

    def gauge(self) -> tuple[float, str]:
        done = self._ran + self.resumed
        label = f"{done:,} of {self._total:,} runs"
        if self._ran:
            seconds_left = (monotonic() - self._began) / self._ran * (self._total - done)
            label += f", about {span(round(seconds_left) * 1000)} left"
        return done / self._total, label

    def _new_tasks(self, points: Iterable[Point]) -> Iterator[tuple[Point, Task]]:
        for point in points:
            overrides = self._today if point == TODAY else self._grid.overrides_at(point)
            for seed in range(self._repeat):
                task = Task(overrides, seed)
                known = self.journal.get(task)
                if known is None:
                    yield point, task
                else:
                    self._measurements.setdefault(point, {})[seed] = known
                    self.resumed += 1

    def _take_results(self) -> None:
        for future in wait(self._under_way, return_when=FIRST_COMPLETED).done:
            point, task = self._under_way.pop(future)
            measurement = future.result()
            self._measurements.setdefault(point, {})[task.seed] = measurement
            self.journal.add(task, measurement)
            self._ran += 1
