"""An engine does the runs of a sweep: in local processes, or on a cluster of the library Dask.

`api.py` opens one, and `running.py` hands it tasks. A task is one run. Both engines return a `Future` for it.
Its result is a `Measurement`: the run's main figures, and whether the run meets the goals of the sweep.
`SharedInput` has the scenario and those goals. A *worker* here is a process that does runs.
"""

import multiprocessing
import os
import pickle
import signal
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from pkgutil import resolve_name
from typing import Any, NamedTuple

import psutil

from yksched.errors import InputError, Problem
from ykui.sweep.measuring import Measurement, SharedInput, Task, measure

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
