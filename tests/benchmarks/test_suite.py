"""The suite under pytest-benchmark: `pytest tests/benchmarks`. With --benchmark-disable each runs once, untimed."""

import pytest

from ykui.bench.measuring import count_allocations
from ykui.bench.suite import SUITE


@pytest.mark.parametrize("name", SUITE)
def test_benchmark(name, benchmark):
    operation = SUITE[name].start()
    facts = benchmark.extra_info
    benchmark.pedantic(
        operation.operate,
        setup=operation.prepare,
        teardown=lambda: facts.update(operation.check()),
        rounds=SUITE[name].samples,
        warmup_rounds=1,
    )
    if not benchmark.enabled:  # Then pytest-benchmark calls no teardown.
        operation.check()
        return
    if "pods" in facts:
        facts["pods_per_second"] = facts["pods"] / benchmark.stats["mean"]
    if SUITE[name].counts_allocations:
        counted = count_allocations(operation)
        if counted:
            facts.update(allocations=counted.count, bytes=counted.bytes)
