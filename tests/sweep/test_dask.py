"""`ykui sweep --dask`, on a real scheduler and two worker processes on loopback."""

import socket
import subprocess
import sys

import pytest
from distributed import Client, LocalCluster

from tests.support.building import app, node, pods, scenario
from yksched import InputError
from ykui.sweep import engines, measuring, sweep
from ykui.sweep.runner import Journal

pytestmark = pytest.mark.slow
WORK = scenario(nodes=[node("n", 1, count=1)], apps=[app("x", pods("p", 1, count=300, duration="1m"))])
COUNTS = {"nodes.n.count": "10..160:10"}
WORKER = """
import asyncio, sys
from distributed import Worker

async def main():
    async with Worker(sys.argv[1], nthreads=1, host="127.0.0.1", dashboard_address="127.0.0.1:0") as worker:
        await worker.finished()

asyncio.run(main())
"""


@pytest.fixture(scope="module")
def cluster():
    """The scheduler's address, and the workers."""
    with LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address="127.0.0.1:0") as local:
        command = [sys.executable, "-c", WORKER, local.scheduler_address]
        workers = [subprocess.Popen(command, stderr=subprocess.DEVNULL) for _ in range(2)]
        try:
            with Client(local) as client:
                client.wait_for_workers(2, timeout=120)
            yield local.scheduler_address, workers
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()


def test_a_worker_that_is_killed_midway_does_not_change_the_result(cluster, monkeypatch):
    address, workers = cluster
    local = sweep(WORK, COUNTS, require="p95<5m")
    # In 5 turns of 1m, 60 nodes run all 300 pods, and the last of them waits 4m. With 50 nodes it waits 5m.
    assert local.best.set == {"nodes.n.count": "60"}
    finished = []
    add = Journal.add

    def add_and_kill_at_the_third(journal, task, measurement):
        add(journal, task, measurement)
        finished.append(int(task.overrides["nodes.n.count"]))
        if len(finished) == 3:
            workers[0].kill()

    monkeypatch.setattr(Journal, "add", add_and_kill_at_the_third)
    assert sweep(WORK, COUNTS, require="p95<5m", dask=address) == local
    assert workers[0].wait() != 0
    assert sorted(finished) == list(range(10, 161, 10))  # No run is lost or counted twice.


def test_workers_with_another_version_are_refused(cluster, monkeypatch):
    monkeypatch.setattr(measuring, "__version__", "0.0.1")
    with pytest.raises(InputError, match=r"the worker tcp://127.0.0.1:\d+ has ykui .*, and this is 0.0.1"):
        sweep(WORK, COUNTS, dask=cluster[0])


def test_an_address_without_a_scheduler_is_a_message(monkeypatch):
    monkeypatch.setattr(engines, "_SECONDS_TO_CONNECT", 0.3)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        with pytest.raises(InputError, match="no Dask scheduler answers there"):
            sweep(WORK, COUNTS, dask=f"tcp://127.0.0.1:{unused.getsockname()[1]}")
