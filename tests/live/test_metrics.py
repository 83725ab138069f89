"""Rates from YuniKorn's counters."""

import pytest
from attrs import evolve

from tests.support.recorded import REST
from ykui.observed.metrics import Step, Tried, rates_between, read_counters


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
    assert (counters.tried, counters.cycles) == (Tried(apps=None, nodes=41), None)


def sums(at, **seconds):
    names = {
        "cycle": "scheduling_cycle_milliseconds_sum",
        "results": "scheduling_latency_milliseconds_sum",
        "queues": 'node_sorting_latency_milliseconds_sum{level="queue"}',
        "apps": 'node_sorting_latency_milliseconds_sum{level="app"}',
        "walks": "trynode_evaluation_milliseconds_sum",
        "winning_node": "trynode_latency_milliseconds_sum",
        "preemption": "trypreemption_latency_milliseconds_sum",
    }
    lines = [f"{names[key]} {value}" for key, value in seconds.items()]
    count = "scheduling_cycle" if "cycle" in seconds else "scheduling_latency"
    lines.append(f"{count}_milliseconds_count {at}")
    return read_counters("".join(f"yunikorn_scheduler_{line}\n" for line in lines), at)


def test_each_step_is_a_share_of_the_time_that_the_cycles_took_between_two_readings():
    old = sums(0, cycle=10, walks=3, winning_node=1, preemption=2)  # Nothing has been sorted yet.
    new = sums(10, cycle=18, queues=0.5, apps=1.5, walks=7, winning_node=2, preemption=3)
    assert rates_between(old, new).step_shares == {Step.SORTING: 0.25, Step.NODE_WALKS: 0.5, Step.PREEMPTION: 0.125}
    in_a_long_cycle = sums(20, cycle=19, queues=0.5, apps=1.5, walks=10, preemption=4)
    shares = rates_between(new, in_a_long_cycle).step_shares
    assert shares == {Step.SORTING: 0, Step.NODE_WALKS: 0.75, Step.PREEMPTION: 0.25}


def test_1_6_gets_no_shares_since_it_does_not_time_all_cycles():
    rates = rates_between(sums(0, results=1, apps=1, preemption=0), sums(10, results=2, apps=6, preemption=1))
    assert (rates.step_shares, rates.step_load) == ({}, {Step.SORTING: 0.5, Step.PREEMPTION: 0.1})
