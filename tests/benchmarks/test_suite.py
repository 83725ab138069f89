"""The suite under pytest-benchmark: `pytest tests/benchmarks`. With --benchmark-disable each runs once, untimed."""

import pytest

from ykui.bench.suite import SUITE, USUAL


@pytest.mark.parametrize("name", USUAL)
def test_benchmark(name, yk_benchmark):
    benchmark = SUITE[name]
    yk_benchmark(benchmark.start(), rounds=benchmark.samples, allocations=benchmark.counts_allocations)
