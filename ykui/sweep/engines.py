"""Hands the runs of a sweep to an engine, and gathers what comes back."""

import json
import multiprocessing
import os
import pickle
import signal
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager, suppress
from hashlib import sha256
from pkgutil import resolve_name
from time import monotonic
from typing import Any, NamedTuple

import psutil
from platformdirs import user_cache_path

from yksched.errors import InputError, Problem
from yksched.results.model import NodeBill
from ykui.sweep.grid import Grid, Point
from ykui.sweep.measuring import Measurement, SharedInput, Task, measure
from ykui.wording.text import span

# WAS sweep.engines
# An engine does the runs of a sweep: in local processes, or on a cluster of the library Dask.
#
# `api.py` opens one, and `running.py` hands it tasks. A task is one run. Both engines return a `Future` for it.
# Its result is a `Measurement`: the run's main figures, and whether the run meets the goals of the sweep.
# `SharedInput` has the scenario and those goals. A *worker* here is a process that does runs.

_GOES_ON = "The same command goes on from the runs that have finished"
_SECONDS_TO_CONNECT = 10
_SECONDS_TO_WAIT_FOR_A_WORKER = 30


class Engine(NamedTuple):
    """What both engines offer. `submit` hands over one task, and returns without waiting for it."""

    submit: Callable[[Task], Future[Measurement]]
    slots: int  # How many runs it can do at once.


def usable_cores() -> int:
    process = psutil.Process()
    if hasattr(process, "cpu_affinity"):  # macOS has none.
        return len(process.cpu_affinity())
    return os.cpu_count() or 1


@contextmanager
def local_engine(shared: SharedInput, processes: int) -> Iterator[Engine]:
    """Start the worker processes, and kill them when the block ends. Raises InputError if one dies before that."""
    others = set(multiprocessing.active_children())  # The caller's own child processes, which must not be killed.
    pool = ProcessPoolExecutor(processes, initializer=_Worker.start, initargs=(shared,))
    try:
        yield Engine(lambda task: pool.submit(_Worker.measure, task), processes)
    except BrokenProcessPool:
        cause = f"a worker process was killed. If memory ran out, use fewer with --jobs. {_GOES_ON}"
        raise InputError(Problem("sweep", cause)) from None
    finally:
        # After Ctrl-C, nobody should have to wait for the runs that are under way.
        workers = set(multiprocessing.active_children()) - others
        for worker in workers:
            worker.kill()
        pool.shutdown(cancel_futures=True)


class _Worker:
    """Runs in each local process, and keeps there what all runs have in common."""

    shared: SharedInput

    @classmethod
    def start(cls, shared: SharedInput) -> None:
        cls.shared = shared
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches every process. Only the parent handles it.
        signal.signal(signal.SIGTERM, signal.SIG_DFL)  # Drop any handler that was inherited from the parent.
        threading.Thread(target=cls._end_with_parent, daemon=True).start()

    @classmethod
    def measure(cls, task: Task) -> Measurement:
        return measure(cls.shared, task)

    @staticmethod
    def _end_with_parent() -> None:
        """Wait until the parent has ended, and then end this process. A parent that is killed cannot do that."""
        parent = multiprocessing.parent_process()
        assert parent is not None
        parent.join()
        os._exit(1)


@contextmanager
def dask_engine(shared: SharedInput, address: str) -> Iterator[Engine]:
    """Connect to the Dask cluster at `address`. Raises InputError if it cannot be used, or fails during the block."""
    try:
        from distributed import Client, KilledWorker
    except ImportError:
        raise InputError(Problem("--dask", "needs Dask, which the extra ykui[dask] installs")) from None
    try:
        client = Client(address, timeout=_SECONDS_TO_CONNECT, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(Problem(address, f"no Dask scheduler answers there: {error}")) from None

    with client:
        _check_workers(client, address, shared.version)
        # A first Dask task unpickles `shared` on the cluster. All runs use its result, so it is sent only once.
        # If the worker that holds the result dies, Dask repeats that task.
        # With `pure=False`, Dask does not reuse the result of an earlier call with the same arguments.
        on_cluster = client.submit(pickle.loads, pickle.dumps(shared), pure=False)
        executor = client.get_executor(pure=False)
        try:
            yield Engine(lambda task: executor.submit(measure, on_cluster, task), sum(client.nthreads().values()))
        except CancelledError:
            raise InputError(Problem(address, f"the connection to the scheduler was lost. {_GOES_ON}")) from None
        except (KilledWorker, RuntimeError, ImportError, OSError) as error:
            raise InputError(Problem(address, f"the cluster failed: {error}. {_GOES_ON}")) from None


def _check_workers(client: Any, address: str, version: str) -> None:
    """Raise InputError unless the cluster has a worker, and all its workers have this version of ykui.

    Another version of ykui may make other decisions for the same scenario.
    """
    try:
        client.wait_for_workers(1, timeout=_SECONDS_TO_WAIT_FOR_A_WORKER)
    except TimeoutError:
        raise InputError(Problem(address, f"has had no worker for {_SECONDS_TO_WAIT_FOR_A_WORKER} s")) from None
    problems = []
    # The code itself is asked, because an editable install keeps its old metadata after `git pull`.
    for worker, found in client.run(resolve_name, "ykui:__version__", on_error="return").items():
        if not isinstance(found, str):  # It is the exception that the worker raised.
            problems.append(Problem(address, f"the worker {worker} has no ykui; it needs version {version}"))
        elif found != version:
            problems.append(Problem(address, f"the worker {worker} has ykui {found}, and this is {version}"))
    if problems:
        raise InputError(*problems)


# WAS sweep.journal
# Keeps the finished runs of a sweep on disk as they come, so that an interrupted sweep can go on.
#
# `running.py` calls `get` before each run and `add` after it. The file is deleted when the sweep is complete.


class Journal:
    """A file in the user's cache folder, with a line for each run.

    Its name has a hash of ykui's version, the scenario and the goals. So only a sweep with the same three finds it.
    The *goals* are the conditions that a run must meet, and the figure to minimize.
    """

    def __init__(self, shared: SharedInput) -> None:
        identity = repr((shared.version, shared.scenario, shared.goals))
        self.path = user_cache_path("ykui") / f"sweep-{sha256(identity.encode()).hexdigest()[:32]}.jsonl"
        self.failure = ""  # Why the file could not be written. It is empty if no write has failed.
        self._known: dict[str, Measurement] = {}
        with suppress(OSError):
            for line in self.path.read_bytes().splitlines():
                self._read(line)

    def get(self, task: Task) -> Measurement | None:
        """What an earlier sweep measured for this run. None if the run has yet to be done."""
        return self._known.get(_key(task))

    def add(self, task: Task, measurement: Measurement) -> None:
        # The line break comes first, because a killed sweep may have left an incomplete line at the end of the file.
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
        """Remember the run on one line of the file. A damaged line is skipped, and its run is then done again."""
        with suppress(ValueError, TypeError, KeyError):
            key, fields = json.loads(line)
            if fields["nodes"] is not None:
                fields["nodes"] = NodeBill(*fields["nodes"])
            self._known[key] = Measurement(**fields)


def _key(task: Task) -> str:
    return json.dumps([sorted(task.overrides.items()), task.seed])


# WAS sweep.running
# Hands the runs of a sweep to an engine, and gathers what comes back.
#
# An engine is a set of worker processes. A point is one combination of values, and a seed chooses one variant of it.
# A `Task` is one run to do, and a `Measurement` is its result, such as its waits and its cost.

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
