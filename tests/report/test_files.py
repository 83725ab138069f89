"""The series as CSV, and the page of charts."""

import json
import re
from itertools import pairwise

from hypothesis import given

from tests.support.building import app, node, pods, scenario, scenario_text
from tests.support.strategies import scenarios
from yksched import Simulation
from yksched.results.collector import Collector
from yksched.results.series import SeriesRecorder
from ykui.diff.output import Listing, Sentence
from ykui.diff.sides import run_both
from ykui.report.writing import new_analysis, write_comparison

PARTS = {"nodes": [node("n", 2)], "apps": [app("x", pods("p", 2, count=2, duration="100s"))], "until": "200s"}
ONE_WAITS = scenario(**PARTS)


def test_the_csv_has_a_row_for_each_change_and_each_minute_of_waiting(ykui, write, tmp_path):
    assert ykui("run", write("s.yaml", scenario_text(shim=False, **PARTS)), "--series", "series.csv").code == 0
    rows = [line.split(",") for line in (tmp_path / "series.csv").read_text().splitlines()]
    assert [",".join(row[:1] + row[2:]) for row in rows] == [
        "t_ms,vcore,running,pending,oldest_wait_ms",
        "0,2000,1,1,0",
        "60000,2000,1,1,60000",
        "100000,2000,1,0,0",
        "200000,0,0,0,0",
    ]


@given(scenarios())
def test_the_series_agrees_with_the_simulation_and_with_the_results(built):
    simulation, collector, recorder = Simulation(built), Collector(built), SeriesRecorder()
    while not simulation.finished:
        recorder.record(simulation, collector.step(simulation))
        root = recorder.series.queues["root"]
        if simulation.next_time() > simulation.now:
            assert (root.running.latest, root.pending.latest) == (simulation.workload.running, simulation.pending)
    series, result = recorder.finish(simulation), collector.result(simulation)
    assert series.end == result.horizon_ms
    for path, queue in result.queues.items():
        changes = [*series.queues[path].usage.of("vcore"), (series.end, 0)]
        area = sum(used * (later - time) for (time, used), (later, _) in pairwise(changes))
        assert area == round(queue.mean_usage.get("vcore", 0) * series.end)
        assert len(series.queues[path].preemptions) == queue.preempted


def test_the_page_stands_alone_and_keeps_names_as_text(tmp_path):
    hostile = "<img src=x onerror=alert(1)>"
    roomy = scenario(
        shim=False, nodes=[node("n", 4)], apps=[app("x", pods("p", 2, count=2, duration="100s"))], until="200s"
    )
    runs = run_both(ONE_WAITS, roomy, new_analysis=new_analysis)
    write_comparison(tmp_path / "page.html", *runs, [Sentence(hostile), Listing(hostile, [hostile])])
    body = (tmp_path / "page.html").read_text().partition("</head><body>")[2]
    assert hostile not in body
    assert "&lt;img src=x" in body
    assert not re.search(r"<(script|link|img)[^>]*(src|href)=", body)
    assert "Before: Where the waiting went" in body
    assert "After: No pod waited." in body
    assert body.count("Plotly.newPlot") == 3  # The cluster, its one leaf, and the nodes.


def test_a_chart_has_the_peak_of_each_point(ykui, write, tmp_path):
    # Each of the 600 points is a third of a second. The second pod waits for 100s, and then runs for as long.
    path = write("s.yaml", scenario_text(shim=False, **PARTS))
    out = ykui("run", path, "--report", "page.html", "--series", "series.csv", "--explain").out
    traces = json.loads(re.search(r"newPlot\('queue-0', (.*?)\.map", (tmp_path / "page.html").read_text())[1])
    curves = {(trace["name"], trace["yaxis"]): trace["y"] for trace in traces}
    assert curves["in use", "y"] == [2] * 600
    assert curves["cluster full", "y2"] == [1] * 300 + [0] * 300
    assert "the cluster out of vcore" in out
    assert (tmp_path / "series.csv").read_text().endswith("200000,root.a,0,0,0,0\n")


def test_the_page_has_the_notes_and_the_verdict(ykui, write, tmp_path):
    path = write("s.yaml", scenario_text(**PARTS | {"apps": [*PARTS["apps"], app("y", pods("p", 1), at="1h")]}))
    ykui("run", path, "--report", "page.html")
    assert "1 app had not been submitted" in (tmp_path / "page.html").read_text()
    ykui("diff", path, "--set", "nodes.n.capacity.vcore=1", "--fail-if", "starved", "--report", "page.html")
    assert "these conditions hold</h3><ul><li>starved in root.a: x</li>" in (tmp_path / "page.html").read_text()


def test_the_commands_replace_only_their_own_files(ykui, write):
    path = write("s.yaml", scenario_text(**PARTS))
    precious = write("notes.txt", "mine")
    for command in (("run", path, "--series"), ("run", path, "--report"), ("diff", path, path, "--report")):
        assert ykui(*command, precious).code == 2
        assert precious.read_text() == "mine"
        assert [ykui(*command, f"out{command[-1]}").code for _ in range(2)] == [0, 0]
