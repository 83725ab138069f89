"""`ykui sweep` on local processes."""

import csv
import json

import pytest

from tests.support.building import app, config, node, pods, scenario, scenario_text
from yksched import Simulation
from yksched.results.collector import Collector
from ykui.sweep import runner as running
from ykui.sweep import sweep
from ykui.sweep.goals import read_goals
from ykui.sweep.grid import Grid
from ykui.sweep.runner import Journal
from ykui.sweep.stopping import EarlyStop

# Six pods of 10m each. With n nodes the last waits (ceil(6 / n) - 1) * 10m, and 2.5s for the shim.
SIX_PODS = {
    "nodes": [node("n", 1, count=1, price=2)],
    "apps": [app("x", pods("p", 1, count=6, duration="10m"))],
    "until": "2h",
}
COUNTS = ("--set", "nodes.n.count=1..6")


@pytest.fixture
def six_pods(write):
    return write("s.yaml", scenario_text(**SIX_PODS)).name


def test_the_fewest_nodes_that_meet_the_target_win(ykui, six_pods):
    result = ykui("sweep", six_pods, *COUNTS, "--require", "p95<15m", "--json", "-o", "best.yaml")
    assert result.code == 0
    assert [run["p95_ms"] // 60_000 for run in result.json["runs"]] == [50, 20, 10, 10, 10, 0]
    assert [run["qualifies"] for run in result.json["runs"]] == [False, False, True, True, True, True]
    best = result.json["best"]
    assert (best["set"], best["node_hours"], best["cost"]) == ({"nodes.n.count": 3}, 6, 12)
    assert best["open"] == "ykui watch s.yaml --set nodes.n.count=3"
    assert ykui("run", "best.yaml", "--json").json["node_hours"] == 6


def test_the_table_marks_the_best_row_and_the_plot_shows_the_trade_off(ykui, six_pods):
    lines = ykui("sweep", six_pods, *COUNTS, "--require", "p95<15m").out.splitlines()
    assert lines[2].split() == ["2", "4", "8.00", "20m", "2s", "misses", "p95<15m", "in", "root.a"]
    assert lines[3].split() == ["*", "3", "6", "12.00", "10m", "2s", "best"]
    plot = [line.partition("│")[2] for line in lines if "│" in line]
    assert (plot[0], plot[7].split(), plot[9].strip()) == ("x", ["*", "o", "o"], "o")
    assert "Best: nodes.n.count=3" in lines


def test_a_wait_can_be_minimized_and_csv_has_a_row_for_each_run(ykui, six_pods):
    rows = list(csv.DictReader(ykui("sweep", six_pods, *COUNTS, "--minimize", "mean", "--csv").out.splitlines()))
    assert [row["best"] for row in rows] == ["False"] * 5 + ["True"]
    assert rows[0]["mean_ms"] == str(25 * 60_000 + 2500)


def test_if_no_run_qualifies_the_exit_code_is_1_and_nothing_is_written(ykui, six_pods, tmp_path):
    result = ykui("sweep", six_pods, "--set", "nodes.n.count=0,1", "--require", "p95<1m", "-o", "best.yaml")
    assert result.code == 1 and "No run qualifies." in result.out and "1 app starved (x)" in result.out
    assert not (tmp_path / "best.yaml").exists()


def test_a_config_that_would_be_refused_is_a_row(ykui, six_pods):
    arguments = "--set", "queues.root.a.max.vcore=4", "--set", "queues.root.a.guaranteed.vcore=2,8"
    fine, refused = ykui("sweep", six_pods, *arguments, "--json").json["runs"]
    assert (fine["qualifies"], refused["refused"]) == (True, True)
    assert refused["reason"].startswith("refused: ") and "guarantee" in refused["reason"]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (("--set", "nodes.m.count=1..3"), "there is no entry of nodes called 'm'"),
        (("--set", "nodes.n.count=3..1"), "must go upwards"),
        (("--set", "nodes.n.count=1,,2"), "not a whole number"),
        (("--set", "nodes.n.count"), "needs a path and a value"),
        (("--set", "load=1..2.5"), "needs a step"),
        (("--set", "load=1..999999999999"), "limit of 100,000"),
        (("--set", "load=1..400", "--set", "nodes.n.count=1..400"), "160,000 runs are more than the limit"),
        (("--set", "load=1..400", "--repeat", "251"), "100,400 runs are more than the limit"),
        (("--minimize", "nodehours"), "did you mean 'node_hours'?"),
        (("--require", "p95<5"), "not a duration"),
        (("-o", "s.yaml", "--force"), "is an input"),
        (("--csv", "notes.txt"), "already exists"),
    ],
)
def test_an_unusable_call_is_refused_before_any_run(arguments, words, ykui, six_pods, write):
    write("notes.txt", "mine")
    result = ykui("sweep", six_pods, *arguments)
    assert result.code == 2 and words in result.err


def test_ranges():
    grid = Grid({"a": "1..2:0.5,7", "b": "1Gi..3Gi", "c": "100..300m:100m", "yunikorn": "1.8..master", "d": range(2)})
    assert list(grid.values.values()) == [
        ["1", "1.5", "2", "7"],
        ["1Gi", "2Gi", "3Gi"],
        ["100m", "200m", "300m"],
        ["1.8", "1.9", "master"],
        ["0", "1"],
    ]


def test_fixed_nodes_are_paid_for_until_the_slowest_run_ends():
    result = sweep(scenario(**SIX_PODS | {"until": None}), {"nodes.n.count": [4, 6]})
    # Four nodes need 20m from 2.5s on. The last two pods end 1 ms apart, and the app completes 30s later.
    assert result.horizon_ms == 1_232_501
    assert [row["node_hours"] for row in result.records()] == pytest.approx([4 * 1232.501 / 3600, 6 * 1232.501 / 3600])


def test_a_run_that_rejects_work_does_not_qualify_unless_the_scenario_does_so_anyway():
    gang = {"task_groups": [{"name": "w", "members": 2, "resources": {"vcore": 1}}]}
    apps = [
        app("gang", pods("w", 1, count=2, task_group="w", duration="1m"), gang=gang),
        app("stranger", pods("p", 1), queue="root.nowhere"),
    ]
    built = scenario(nodes=[node("n", 2)], apps=apps)
    result = sweep(built, {"queues.root.a.max.vcore": "1,2"}, require="p95<1h")
    assert [row.reason for row in result.rows] == ["1 app rejected (gang)", ""]


def test_a_requirement_can_be_for_one_queue_or_relative_to_the_scenario():
    apps = [app(name, pods("p", 1, count=2, duration="10m"), queue=f"root.{name}") for name in "ab"]
    queues = config({"name": "a", "properties": {"priority.offset": "1"}}, {"name": "b"})
    built = scenario(config=queues, nodes=[node("n", 1, count=1)], apps=apps, until="1h")
    counts = {"nodes.n.count": "1..4"}
    # The longest waits in a and b are 10m and 30m with one node, 0 and 10m with two or three, and 0 with four.
    assert sweep(built, counts, require="root.a:longest<1m").best.set == {"nodes.n.count": "2"}
    assert sweep(built, counts, require="longest<1m").best.set == {"nodes.n.count": "4"}
    assert sweep(built, counts, require="root.b:longest<-50%").best.set == {"nodes.n.count": "2"}
    assert sweep(built, counts, require="root.aa:p95<1m").rows[0].reason.startswith("no app is in root.aa")


@pytest.mark.parametrize("figure", ["mean", "p95", "longest"])
def test_a_run_stops_when_it_cannot_qualify(figure):
    built = scenario(nodes=[node("n", 1, count=1)], apps=[app("x", pods("p", 1, count=4000, duration="1s"))])
    result = sweep(built, {"nodes.n.count": [1, 500]}, require=f"{figure}<10s")
    slow, fast = result.rows
    assert result.saving.node_hours == pytest.approx(-499 * result.horizon_ms / 3_600_000)
    assert "stopped at" in slow.reason and not slow.figures
    assert fast.qualifies


@pytest.mark.parametrize(("target", "reason"), [("mean<451s", "misses mean<451s in root.a"), ("mean<452s", "")])
def test_a_mean_is_out_of_reach_only_if_it_is_missed_when_no_later_pod_waits(target, reason):
    # The first four pods wait 0, 10m, 20m and 30m, and 2.5s more each: 3610s. Over eight pods, that is 451.25s.
    apps = [app("early", pods("p", 1, count=4, duration="10m")), app("late", pods("p", "1m", count=4), at="5h")]
    built = scenario(nodes=[node("n", 1)], apps=apps)
    simulation, collector = Simulation(built), Collector(built)
    while simulation.now < 35 * 60_000:
        collector.step(simulation)
    assert EarlyStop(built, read_goals(target, "node_hours")).reason(collector, simulation) == reason


def test_a_bad_beginning_does_not_stop_a_run_that_qualifies_in_the_end():
    # Ten pods wait for an hour or more. The thousand that follow do not wait, so the 95th percentile is 0.
    apps = [
        app("early", pods("p", 1, count=11, duration="1h", node_selector={"x": "n"}), queue="root.a"),
        app("other", pods("p", "1m", count=4000, duration="1s", node_selector={"x": "y"}), queue="root.b", at="5h"),
        app("late", pods("p", "1m", count=1000, duration="1s"), at="20h"),
    ]
    nodes = [node("n", 1, labels={"x": "n"}), node("side", 4, labels={"x": "y"})]
    assert sweep(
        scenario(config=config({"name": "a"}, {"name": "b"}), nodes=nodes, apps=apps), {}, require="p95<1m"
    ).best


def test_a_target_that_is_met_only_by_luck_does_not_count():
    # Whichever app gets the only node first, the other waits: 1m or 10m. With two nodes, neither does.
    apps = [app("a", pods("p", 1, duration="1m"), at="1m"), app("b", pods("p", 1, duration="10m"), at="1m")]
    built = scenario(nodes=[node("n", 1, count=1)], apps=apps, until="1h")
    counts = {"nodes.n.count": "1,2"}
    assert sweep(built, counts, require="longest<5m").best.set == {"nodes.n.count": "1"}
    repeated = sweep(built, counts, require="longest<5m", repeat=8)
    assert repeated.best.set == {"nodes.n.count": "2"}
    assert repeated.rows[0].reason.startswith("needs luck")
    longest = repeated.rows[0].figures["longest"]
    assert longest.low <= 63_000 and 592_000 <= longest.high <= 603_000  # The shim adds 2s to 3s.


def test_a_budget_searches_a_large_grid_and_says_that_its_result_is_the_best_found(ykui, six_pods):
    grid = "--set", "nodes.n.count=1..200", "--set", "queues.root.a.maxapplications=1..1000"
    arguments = "sweep", six_pods, *grid, "--require", "p95<15m", "--budget", "40"
    result = ykui(*arguments, "--json").json
    assert (len(result["runs"]), result["complete"]) == (40, False)
    assert 3 <= result["best"]["set"]["nodes.n.count"] <= 10
    assert (
        f"in 40 of 200,000 combinations: nodes.n.count={result['best']['set']['nodes.n.count']},"
        in ykui(*arguments, "--jobs", "1").out
    )


def test_ctrl_c_prints_what_there_is_and_the_same_command_goes_on(ykui, six_pods, monkeypatch, cache_folder):
    arguments = "sweep", six_pods, *COUNTS, "--require", "p95<15m", "--jobs", "1", "--json"
    whole = ykui(*arguments).json
    real_wait = running.wait

    def wait_until_two_are_kept(*given, **more):
        if any(path.read_text().count("\n") >= 2 for path in cache_folder.iterdir()):
            raise KeyboardInterrupt
        return real_wait(*given, **more)

    with monkeypatch.context() as patch:
        patch.setattr(running, "wait", wait_until_two_are_kept)
        interrupted = ykui(*arguments)
    kept = len(interrupted.json["runs"])
    assert interrupted.code == 130 and 2 <= kept < 6
    (journal,) = cache_folder.iterdir()
    journal.write_text(journal.read_text() + "\n" + json.dumps(["cut", {}])[:-2])

    resumed = ykui(*arguments)
    assert resumed.json == whole
    assert f"{kept} runs came from an earlier sweep" in resumed.err
    assert list(cache_folder.iterdir()) == []


def test_a_resumed_sweep_keeps_the_variants_of_a_combination_apart(monkeypatch):
    # Whichever app gets the only node first, the other waits: for about 1m, or for about 10m.
    apps = [app("a", pods("p", 1, duration="1m"), at="1m"), app("b", pods("p", 1, duration="10m"), at="1m")]
    built = scenario(nodes=[node("n", 1, count=1)], apps=apps, until="1h")
    with monkeypatch.context() as patch:
        patch.setattr(Journal, "delete", lambda journal: None)  # As if it were killed after its last run.
        whole = sweep(built, {"nodes.n.count": [1]}, repeat=8, jobs=1)

    resumed = sweep(built, {"nodes.n.count": [1]}, repeat=8, jobs=1)
    assert "8 runs came from an earlier sweep" in " ".join(resumed.notes)
    assert resumed.rows == whole.rows
    longest = resumed.rows[0].figures["longest"]
    assert (round(longest.low / 60_000), round(longest.high / 60_000)) == (1, 10)
