"""An engine does the runs of a sweep: in local processes, or on a Dask cluster."""

import pickle
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Future
from contextlib import contextmanager
from pkgutil import resolve_name
from typing import Any, NamedTuple

from yksched.errors import InputError, Problem
from ykui.sweep.measuring import Measurement, SharedInput, Task, measure
from ykui.workers import worker_pool

_CAN_RESUME = "The same command resumes from the runs that have finished"
_SECONDS_TO_CONNECT = 10
_SECONDS_TO_WAIT_FOR_A_WORKER = 30


class Engine(NamedTuple):
    submit: Callable[[Task], Future[Measurement]]
    slots: int  # How many runs it can do at once.


def missing_extra(option: str, library: str, extra: str) -> InputError:
    return InputError(Problem(option, f"needs {library}. In your clone of ykui, run: pip install '.[{extra}]'"))


@contextmanager
def local_engine(shared: SharedInput, processes: int) -> Iterator[Engine]:
    """Raises InputError if a worker process dies."""
    killed = Problem("sweep", f"a worker process was killed. If memory ran out, use fewer with --jobs. {_CAN_RESUME}")
    with worker_pool(measure, shared, processes, killed) as submit:
        yield Engine(submit, processes)


@contextmanager
def dask_engine(shared: SharedInput, address: str) -> Iterator[Engine]:
    """Raises InputError if the cluster cannot be used, or fails."""
    try:
        from distributed import Client, KilledWorker
    except ImportError:
        raise missing_extra("--dask", "Dask", "dask") from None
    try:
        client = Client(address, timeout=_SECONDS_TO_CONNECT, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(Problem(address, f"no Dask scheduler answers there: {error}")) from None

    with client:
        _check_workers(client, address, shared.version)
        # As the result of a task, `shared` is sent only once, and Dask makes it again if its worker dies.
        on_cluster = client.submit(pickle.loads, pickle.dumps(shared), pure=False)
        executor = client.get_executor(pure=False)
        try:
            yield Engine(lambda task: executor.submit(measure, on_cluster, task), sum(client.nthreads().values()))
        except CancelledError:
            raise InputError(Problem(address, f"the connection to the scheduler was lost. {_CAN_RESUME}")) from None
        except (KilledWorker, RuntimeError, ImportError, OSError) as error:
            raise InputError(Problem(address, f"the cluster failed: {error}. {_CAN_RESUME}")) from None


def _check_workers(client: Any, address: str, version: str) -> None:
    """There must be a worker, and all must have this version of ykui, since another may decide differently."""
    try:
        client.wait_for_workers(1, timeout=_SECONDS_TO_WAIT_FOR_A_WORKER)
    except TimeoutError:
        raise InputError(Problem(address, f"has had no worker for {_SECONDS_TO_WAIT_FOR_A_WORKER} s")) from None
    problems = []
    # The code itself is asked, because an editable install keeps its old metadata after `git pull`.
    for worker, found in client.run(resolve_name, "ykui:__version__", on_error="return").items():
        if not isinstance(found, str):
            problems.append(Problem(address, f"the worker {worker} has no ykui; it needs version {version}"))
        elif found != version:
            problems.append(Problem(address, f"the worker {worker} has ykui {found}, and this is {version}"))
    if problems:
        raise InputError(*problems)
