"""`ykui attach --record`."""

import os
import subprocess
import sys

import pytest

from tests.support.recorded import REST
from yksched import Op, read_trace
from yksched.decisions import Decision
from yksched.errors import InputError
from ykui.live.growing_trace import GrowingTrace
from ykui.observed.events import Gap, GapCause

NAMES = ["live.jsonl", "live.jsonl.gz"]


def allocations(count, at):
    return [Decision(at, Op.ALLOCATE, pod=f"app/{os.urandom(8).hex()}", node="n") for _ in range(count)]


@pytest.mark.parametrize("name", NAMES)
def test_the_events_are_the_real_trace_but_for_swaps_and_diff_reads_them(name, ykui, server):
    server.page_size = 20
    assert ykui("attach", server.url, "--once", "--record", name).code == 0
    real = [each for each in read_trace(REST / "cluster.jsonl").decisions if each.op is not Op.REPLACE]
    ours = read_trace(name).decisions
    assert len(ours) == len(real)
    assert all(each in real for each in ours)
    assert "the events of a live YuniKorn" in ykui("diff", name, REST / "cluster.jsonl").out
    assert ykui("attach", server.url, "--once", "--record", name).code == 2


@pytest.mark.parametrize("name", NAMES)
def test_the_file_is_a_whole_trace_after_every_poll(name, tmp_path):
    trace = GrowingTrace(tmp_path / name)
    assert len(read_trace(trace.path).decisions) == 1
    trace.add(allocations(2, at=5000), running=1000, pending=1000)
    trace.add([Gap(5000, 5250, GapCause.EVENTS_LOST, lost=7), *allocations(1, at=5250)], running=1000, pending=1000)
    trace.add([], running=3, pending=0)
    saved = read_trace(trace.path)  # It has not been closed, as after a kill.
    assert [decision.t for decision in saved.decisions] == [0, 0, 250, None]
    assert (saved.decisions[-1].running, saved.decisions[-1].pending) == (3, 0)
    assert saved.recorded_by == "the events of a live YuniKorn, with 1 gap"
    trace.close()


@pytest.mark.parametrize("name", NAMES)
def test_a_full_disk_loses_only_what_did_not_fit_and_marks_a_gap(name, tmp_path):
    resource = pytest.importorskip("resource")
    trace = GrowingTrace(tmp_path / name)
    trace.add(allocations(2, at=0), running=2, pending=0)
    usual, hard = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (trace.path.stat().st_size + 100, hard))
    try:
        for _ in range(2):
            with pytest.raises(InputError, match="cannot be written"):
                trace.add(allocations(50, at=1), running=52, pending=0)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, (usual, hard))
    assert len(read_trace(trace.path).decisions) == 3
    trace.add(allocations(1, at=2), running=103, pending=0)
    trace.close()
    saved = read_trace(trace.path)
    assert [decision.t for decision in saved.decisions] == [0, 0, 2, None]
    assert (trace.unwritten, saved.recorded_by) == (100, "the events of a live YuniKorn, with 1 gap")


@pytest.mark.skipif(sys.platform == "win32", reason="needs ulimit")
def test_the_command_says_that_the_disk_was_full(server, tmp_path):
    command = f"ulimit -f 1; '{sys.executable}' -B -m ykui attach {server.url} --once --record live.jsonl"
    result = subprocess.run(["sh", "-c", command], cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 2
    assert "could not be written" in result.stderr
    assert read_trace(tmp_path / "live.jsonl").recorded_by.endswith("1 gap")
