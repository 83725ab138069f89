"""The suite under pytest-benchmark: `pytest tests/benchmarks`. With --benchmark-disable each runs once, untimed."""

import pytest

from ykui.bench.allocations import count_allocations
from ykui.bench.suite import SUITE


@pytest.mark.parametrize("name", SUITE)
def test_benchmark(name, benchmark):
    trial, outcomes = SUITE[name].start(), []
    benchmark.pedantic(
        trial.operate,
        setup=trial.prepare,
        teardown=lambda: outcomes.append(trial.check()),
        rounds=SUITE[name].samples,
        warmup_rounds=1,
    )
    benchmark.extra_info |= outcomes[-1] if outcomes else trial.check()  # Untimed, there is no teardown.
    if benchmark.enabled and "pods" in benchmark.extra_info:
        benchmark.extra_info["pods_per_second"] = benchmark.extra_info["pods"] / benchmark.stats["mean"]
    if benchmark.enabled and SUITE[name].traced:
        counted = count_allocations(trial) or ("not measured",) * 2
        benchmark.extra_info |= dict(zip(("allocations", "bytes"), counted, strict=True))
