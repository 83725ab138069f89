"""A sweep on two cores beside the same sweep on one. It needs a machine that does nothing else."""

from time import perf_counter

import pytest

from ykui.sweep import sweep
from ykui.workers import usable_cores


def seconds_with(jobs):
    began = perf_counter()
    result = sweep("spark-teams", {"nodes.node.count": "40..47"}, jobs=jobs)
    assert len(result.rows) == 8
    return perf_counter() - began


@pytest.mark.skipif(usable_cores() < 2, reason="needs two cores")
def test_two_cores_beside_one(benchmark):
    one = seconds_with(jobs=1)
    two = benchmark.pedantic(seconds_with, kwargs={"jobs": 2}, rounds=1)
    benchmark.extra_info["times_as_fast"] = one / two
    print(f"one core {one:.1f} s, two cores {two:.1f} s: {one / two:.2f} times as fast")
