"""Rates from YuniKorn's counters."""

import pytest
from attrs import evolve

from tests.support.recorded import REST
from ykui.observed.metrics import rates_between, read_counters


def counters_of(second, at):
    return read_counters((REST / f"t{second:03}s/ws/v1/metrics.txt").read_text(), at)


def test_rates_come_from_the_differences_between_counters(server, polls):
    poll_at = polls(server)
    first, second, third = (poll_at(moment).rates for moment in (10, 50, 90))
    assert (first.cycles, second.cycles, third.cycles) == (None, (514 - 109) / 40, (918 - 514) / 40)
    assert (second.allocations, third.allocations) == (5 / 40, 4 / 40)
    assert second.cycle_ns == pytest.approx((0.0859324 - 0.00967556) / 405 * 1e9)


def test_after_a_restart_the_whole_counter_is_new():
    assert rates_between(counters_of(90, at=0), counters_of(10, at=10)).cycles == 10.9
    of_an_earlier_process = evolve(counters_of(10, at=0), started=1.0)
    assert rates_between(of_an_earlier_process, counters_of(90, at=10)).cycles == 91.8


@pytest.mark.parametrize("release", ["1.7", "1.8", "1.9"])
def test_an_idle_scheduler_runs_ten_cycles_a_second_however_its_metrics_are_packed(release, night, polls):
    poll_at = polls(night(release))
    poll_at(100)
    snapshot = poll_at(110)
    assert snapshot.rates.cycles == pytest.approx(10, abs=2)
    assert not snapshot.counters.only_cycles_with_a_result


def test_1_6_counts_only_the_cycles_with_a_result(night, polls):
    counters = polls(night("1.6"))(100).counters
    assert counters.only_cycles_with_a_result
    assert 0 < counters.cycles < 100


def test_a_patched_scheduler_exports_what_it_tried():
    counters = read_counters("yunikorn_scheduler_trynode_count 41\n", at=0)
    assert (counters.nodes_tried, counters.apps_tried, counters.cycles) == (41, None, None)
