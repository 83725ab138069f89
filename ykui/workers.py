"""Local worker processes that get their common input once, and never outlive the command."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from functools import partial
from typing import Any, TypeVar

import psutil

from yksched.errors import InputError, Problem
from ykui.console import progress

Shared = TypeVar("Shared")
Task = TypeVar("Task")
Answer = TypeVar("Answer")


def usable_cores() -> int:
    process = psutil.Process()
    if hasattr(process, "cpu_affinity"):  # macOS has none.
        return len(process.cpu_affinity())
    return os.cpu_count() or 1


@contextmanager
def worker_pool(
    work: Callable[[Shared, Task], Answer], shared: Shared, processes: int, if_killed: Problem
) -> Iterator[Callable[[Task], Future[Answer]]]:
    """Gives the function that submits a task. Raises InputError with `if_killed` if a worker dies."""
    callers_own = set(multiprocessing.active_children())
    pool = ProcessPoolExecutor(processes, initializer=_Worker.start, initargs=(partial(work, shared),))
    try:
        yield lambda task: pool.submit(_Worker.do, task)
    except BrokenProcessPool:
        raise InputError(if_killed) from None
    finally:
        # After Ctrl-C, nobody should have to wait for the tasks that are under way.
        for worker in set(multiprocessing.active_children()) - callers_own:
            worker.kill()
        pool.shutdown(cancel_futures=True)


def other_variants(work: Callable[[Shared, int], Answer], shared: Shared, count: int) -> list[Answer]:
    """For `--repeat`: the answer for each seed from 1 up to `count`, worked out on all cores."""
    killed = Problem("--repeat", "a worker process was killed. Did memory run out?")
    with worker_pool(work, shared, min(count - 1, usable_cores()), killed) as submit:
        futures = [submit(seed) for seed in range(1, count)]

        def gauge() -> tuple[float, str]:
            done = 1 + sum(future.done() for future in futures)
            return done / count, f"{done} of {count} variants"

        with progress(gauge):
            return [future.result() for future in futures]


class _Worker:
    """The state of a worker process."""

    work: Callable[[Any], Any]

    @classmethod
    def start(cls, work: Callable[[Any], Any]) -> None:
        cls.work = work
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches every process. Only the parent handles it.
        signal.signal(signal.SIGTERM, signal.SIG_DFL)  # The parent's handler may have been inherited.
        threading.Thread(target=cls._end_with_parent, daemon=True).start()

    @classmethod
    def do(cls, task: Any) -> Any:
        return cls.work(task)

    @staticmethod
    def _end_with_parent() -> None:
        """A parent that is killed cannot end its workers."""
        parent = multiprocessing.parent_process()
        assert parent is not None
        parent.join()
        os._exit(1)
