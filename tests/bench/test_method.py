"""That the benchmarks measure what they claim to. Nothing here depends on how long anything takes."""

import json
import sys
import time

import pytest

from tests.support.patching import skip_if_compiled
from yksched.constraints import Constraints
from yksched.engine.simulation import Simulation
from ykui.bench.interval import Estimate, t_quantile
from ykui.bench.measuring import count_allocations
from ykui.bench.operations import WrongOutcomeError
from ykui.bench.suite import SUITE


@pytest.fixture(scope="module")
def throughput():
    return SUITE["throughput-500"].start()


def test_every_round_starts_from_fresh_state(throughput):
    for _ in range(2):
        throughput.prepare()
        throughput.operate()
        assert throughput.check()["pods"] == 10_000


def test_no_ask_is_submitted_before_the_timer_starts(throughput):
    throughput.prepare()
    assert not throughput.simulation.scheduler.apps and not throughput.simulation.workload.pods


def test_the_end_is_known_without_polling(throughput, monkeypatch):
    monkeypatch.setattr(time, "sleep", lambda _: pytest.fail("it slept"))
    throughput.prepare()
    throughput.operate()
    assert throughput.simulation.finished and throughput.simulation.cycle == 10_001


def test_a_result_has_rates_tried_counts_bytes_and_allocations(ykui):
    pytest.importorskip("memray")
    (result,) = ykui("bench", "throughput-500", "--samples", "3", "--json").json["benchmarks"]
    assert result["pods_per_second"] == pytest.approx(10_000 / result["mean"])
    assert [round(result["facts"][name]) for name in ("apps_tried", "nodes_tried")] == [1, 1]
    assert result["bytes"] > result["allocations"] > 10_000 and result["error"] > 0


def test_without_memray_allocations_are_not_measured(throughput, ykui, monkeypatch):
    monkeypatch.setitem(sys.modules, "memray", None)
    assert count_allocations(throughput) is None
    assert "not measured" in ykui("bench", "user-limit-on-demand", "--samples", "1").out


@pytest.mark.parametrize("name", ["throughput-500", "veto-constraint-mismatch-cold", "user-limit-on-demand"])
def test_a_benchmark_cannot_pass_by_doing_nothing(name, monkeypatch):
    operation = SUITE[name].start()
    operation.prepare()
    monkeypatch.setattr(Simulation, "run", lambda *_: iter(()))
    monkeypatch.setattr(Simulation, "run_cycle", lambda *_: [])
    operation.operate()
    with pytest.raises(WrongOutcomeError):
        operation.check()


@pytest.mark.parametrize(("caches", "nodes"), [("cold", 1000), ("warm", 0)])
def test_a_cold_cycle_really_asks_every_node(caches, nodes, monkeypatch):
    skip_if_compiled()
    operation = SUITE[f"veto-constraint-mismatch-{caches}"].start()
    asked = set()
    real_selects = Constraints.selects

    def noted_selects(constraints, node, labels):
        asked.add(node)
        return real_selects(constraints, node, labels)

    monkeypatch.setattr(Constraints, "selects", noted_selects)
    for _ in range(3):
        asked.clear()
        operation.prepare()
        operation.operate()
        operation.check()
        assert len(asked) == nodes


def test_the_interval_is_jmhs():
    assert [round(t_quantile(freedom), 4) for freedom in (9, 19)] == [4.7809, 3.8834]
    assert t_quantile(99) * 507_676.348 / 10 == pytest.approx(172_179.897, abs=0.001)


def test_a_change_is_real_only_beyond_the_intervals():
    old = Estimate(10, error=1)
    assert not Estimate(11.9, error=1).differs_from(old)
    assert Estimate(12.1, error=1).differs_from(old)
    assert not Estimate(20, error=None).differs_from(old)


def test_results_are_compared_with_saved_ones_and_saved_again(ykui, write):
    old = {"name": "user-limit-on-demand", "mean": 900.0, "error": 1.0}
    saved = write("old.json", json.dumps({"ykui": "0.1.0", "benchmarks": [old]}))
    result = ykui("bench", old["name"], "--samples", "4", "--no-allocations", "--compare", saved, "--save", saved)
    assert "really 100% faster than the saved" in result.out
    assert json.loads(saved.read_text())["benchmarks"][0]["samples"] == 4


def test_saving_spares_a_file_that_holds_something_else(ykui, write):
    notes = write("notes.json", '{"mine": 1}')
    assert ykui("bench", "user-limit-on-demand", "--save", notes).code == 2
    assert notes.read_text() == '{"mine": 1}'
