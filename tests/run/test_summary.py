"""What `run` prints."""

import time

from tests.results.test_figures import CASES
from tests.support.building import app, config, node, pods, scenario, scenario_text
from yksched import Simulation
from ykui import console as progress


def test_a_mean_of_less_than_one_gpu_is_shown(ykui):
    # One GPU is used for 99 of 100 minutes.
    assert "0.99 cpu 0.99 gpu" in ykui("run", CASES / "gpu-mean.yaml").out
    queue = ykui("run", CASES / "gpu-mean.yaml", "--json").json["queues"]["root.ml"]
    assert (queue["mean_usage"]["nvidia.com/gpu"], queue["peak_usage"]["nvidia.com/gpu"]) == (0.99, 1)


def test_json_tells_what_came_of_each_app(ykui):
    result = ykui("run", CASES / "lost-work.yaml", "--config", CASES / "lost-work-config.yaml", "--json").json
    # etl waits for the preemption delay of 30s and the grace of 1s, and runs for 1m. Then train's pod starts anew.
    assert result["apps"]["etl"] == {
        "queue": "root.etl",
        "outcome": "finished",
        "submitted_ms": 32_400_000,
        "started_ms": 32_431_000,
        "finished_ms": 32_491_000,
        "wait_ms": 31_000,
        "runtime_ms": 91_000,
        "deadline_ms": None,
        "late": None,
        "late_ms": None,
        "started": 1,
        "running": 0,
        "waiting": 0,
        "never_start": 0,
        "preempted": 0,
        "evicted": 0,
        "lost_core_hours": 0,
        "lost_gpu_hours": 0,
        "lost_to": {},
    }
    ml = result["queues"]["root.ml"]
    assert (ml["preempted"], round(ml["lost_core_hours"], 2), ml["apps"]["finished"]) == (1, 36.03, 1)
    assert result["cluster"]["nodes_in_use"]["peak"] == 1


def test_pods_that_never_start_are_no_short_wait(ykui):
    arguments = "run", CASES / "starved.yaml", "--config", CASES / "starved-config.yaml"
    printed = ykui(*arguments).out
    assert "Apps: 3 never started (job-0, job-1 and job-2)." in printed
    assert ["root.etl", "0", "3", "never", "never", "never", "never", "-"] in map(str.split, printed.splitlines())
    queue = ykui(*arguments, "--json").json["queues"]["root.etl"]
    assert (queue["wait_ms"]["median"], queue["never_start"]) == (None, 3)


def test_a_wait_that_is_not_over_has_a_plus(ykui):
    printed = ykui("run", CASES / "slow-cycles.yaml").out
    assert ["root.ray", "4", "42", "7m+", "8m+", "9m+", "9m+", "-"] in map(str.split, printed.splitlines())


def test_of_a_thousand_queues_the_worst_twenty_are_shown(ykui, write):
    # Each queue has one pod. Those of q990 to q999 are too large for the node.
    apps = [app(f"x{n}", pods("p", 1), queue=f"root.q{n}") for n in range(990)]
    apps += [app(f"x{n}", pods("p", 9999), queue=f"root.q{n}") for n in range(990, 1000)]
    queues = config(placementrules=[{"name": "provided", "create": True}])
    queues["partitions"][0]["queues"][0]["parent"] = True
    path = write("s.yaml", scenario_text(config=queues, nodes=[node("n", 100, count=10)], apps=apps, until="2500ms"))

    printed = ykui("run", path).out
    rows = [line.split()[0] for line in printed.splitlines() if line.startswith("root.")]
    assert len(rows) == 2 * 20  # There are two tables.
    assert rows[:10] == [f"root.q{n}" for n in range(990, 1000)]
    assert "These are the worst 20 of 1,000 queues. Add --all to see every one." in printed
    assert ykui("run", path, "--all").out.count("\nroot.") == 2 * 1000


def test_long_work_shows_progress_in_a_log_and_quick_work_does_not(capsys, monkeypatch):
    with progress.progress(lambda: (0.25, "a label")):
        pass
    assert capsys.readouterr() == ("", "")

    monkeypatch.setattr(progress, "_FIRST_LINE_AFTER", 0.01)
    readings = []

    def gauge():
        readings.append(None)
        return 0.25, "a label"

    with progress.progress(gauge):
        while not readings:
            time.sleep(0.005)
    printed = capsys.readouterr()
    assert printed.out == ""
    assert printed.err.startswith("Still working after") and ": 25%, a label\n" in printed.err


def test_explain_tells_where_the_waiting_went(ykui):
    # The three jobs take turns under the queue's maximum, and nothing else holds them.
    printed = ykui("run", CASES / "starved.yaml", "--explain").out
    assert any("100%" in line and "root.etl" in line for line in printed.splitlines())
    assert "waiting" in ykui("run", CASES / "starved.yaml", "--explain", "--json").json
    assert "waiting" not in ykui("run", CASES / "starved.yaml", "--json").json


def test_pods_that_start_at_the_horizon_have_a_peak_usage_and_no_mean(ykui, write):
    path = write("s.yaml", scenario_text(nodes=[node("n", 2)], apps=[app("x", pods("p", 2), at="1m")], until="62500ms"))
    assert ["root.a", "-", "2", "cpu", "0", "-"] in map(str.split, ykui("run", path).out.splitlines())


def test_progress_is_not_ahead_of_the_arrivals():
    apps = [app("many", pods("p", 1, count=50, duration="1s")), app("last", pods("p", 1), at="100s")]
    simulation = Simulation(scenario(nodes=[node("n", 50)], apps=apps, shim=False))
    while simulation.now < 1000:
        simulation.step(None, 1)
    assert progress.gauge_of(simulation)()[0] == 0.01
