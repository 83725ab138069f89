import csv
from pathlib import Path

import pytest

from tests.support.building import app, config, node, pods, scenario, scenario_text
from yksched import simulate
from yksched.results.meters import WorkMeter
from yksched.results.model import Tried, Work

# Two pods start at time 0, each on the first node tried. The third tries both nodes in each cycle from then on.
# Up to 1 s that is 11 cycles, so there are 13 in all: 13 apps tried, and 2 + 22 nodes.
FULL = {"shim": False, "nodes": [node("n", 5, count=2)], "apps": [app("x", pods("p", 3, count=3))], "until": "1s"}
WORK = {
    "apps_tried": {"total": 13, "mean": 1.0, "p99": 1, "max": 1},
    "nodes_tried": {"total": 24, "mean": 24 / 13, "p99": 2, "max": 2},
}
BACK_OFF = "queues.root.a.properties.application.unschedasks.backoff"


@pytest.fixture(autouse=True)
def full(write):
    write("full.yaml", scenario_text(**FULL))


@pytest.mark.parametrize("plain", [[], ["--plain"]])
def test_a_run_counts_every_cycle(ykui, plain):
    assert ykui("run", "full.yaml", "--json", *plain).json["work"] == WORK
    assert ["nodes", "tried", "24", "1.85", "2", "2"] in map(str.split, ykui("run", "full.yaml").out.splitlines())
    assert simulate(scenario(**FULL)).work == Work(*(Tried(**each) for each in WORK.values()))


def test_the_total_is_that_of_the_table_of_cycles(ykui):
    work = ykui("run", "spark-teams", "--until", "10m", "--cycles", "cycles.csv", "--json").json["work"]
    rows = list(csv.DictReader(Path("cycles.csv").read_text().splitlines()))
    for name, tried in work.items():
        each_cycle = sorted(int(row[name]) for row in rows for _ in range(int(row["cycles"])))
        assert (tried["total"], tried["max"]) == (sum(each_cycle), each_cycle[-1])
        assert tried["p99"] == each_cycle[-(len(each_cycle) // 100) - 1]


def test_the_99th_percentile_is_nearest_rank():
    meter = WorkMeter()
    meter.change_to((1, 1))
    meter.cycles = 99
    meter.change_to((1, 50))
    meter.cycles = 100
    assert meter.work().nodes_tried == (149, 1.49, 1, 50)
    meter.change_to((1, 40))
    meter.cycles = 101
    assert meter.work().nodes_tried.p99 == 40


@pytest.mark.parametrize(
    ("condition", "code"),
    [
        ("nodes_tried>+49%", 0),
        ("nodes_tried<-49%", 1),
        ("nodes_tried<-50%", 0),
        ("nodes_tried_max<2", 1),
        ("apps_tried>12", 0),
    ],
)
def test_a_condition_is_a_gate(ykui, condition, code):
    """With two pods and one node that is large enough, one starts, and the other tries it in 11 cycles."""
    smaller = FULL | {"nodes": [node("n", 5), node("tiny", 2)], "apps": [app("x", pods("p", 3, count=2))]}
    Path("smaller.yaml").write_text(scenario_text(**smaller))
    result = ykui("diff", "full.yaml", "smaller.yaml", "--fail-if", condition, "--json")
    assert (result.code, result.json["work"]["before"]) == (code, WORK)
    assert result.json["work"]["after"]["nodes_tried"]["total"] == 12
    assert "-50.0%" in ykui("diff", "full.yaml", "smaller.yaml", "--fail-if", condition, "--format", "markdown").out


def test_runs_that_settle_at_other_times_are_counted_up_to_the_same_time(ykui, write):
    """The pod is above its queue's maximum. A back-off that it never reaches only makes the run end later."""
    queues = config({"name": "a", "resources": {"max": {"vcore": 1}}})
    write("x.yaml", scenario_text(shim=False, config=queues, nodes=[node("n", 4)], apps=[app("x", pods("p", 2))]))
    change = "--set", f"{BACK_OFF}=1000"
    shorter, longer = (ykui("run", "x.yaml", *more, "--json").json["work"] for more in ((), change))
    assert shorter["apps_tried"]["total"] < longer["apps_tried"]["total"]
    result = ykui("diff", "x.yaml", *change, "--fail-if", "apps_tried>+0%", "--json")
    assert (result.code, result.json["work"]) == (0, {"before": longer, "after": longer})


def test_a_run_that_is_done_sooner_tries_nothing_from_then_on(ykui, write):
    for name, duration in (("short.yaml", "1s"), ("long.yaml", "1m")):
        write(name, scenario_text(nodes=[node("n", 1)], apps=[app("x", pods("p", 1, duration=duration))]))
    work = ykui("diff", "short.yaml", "long.yaml", "--json").json["work"]
    assert work["before"] == work["after"]


def test_a_sweep_can_require_and_minimize_work(ykui, monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    arguments = "sweep", "full.yaml", "--set", "nodes.n.count=3,4", "--jobs", 1
    result = ykui(*arguments, "--minimize", "nodes_tried", "--require", "nodes_tried<-80%", "--json").json
    assert result["best"]["work"]["nodes_tried"] == {"total": 3, "mean": 3 / 14, "p99": 1, "max": 1}
    result = ykui(*arguments, "--require", "nodes_tried<3")
    assert (result.code, "nodes tried" in result.out, "misses nodes_tried<3" in result.out) == (1, True, True)


def test_the_report_has_the_work(ykui):
    ykui("run", "full.yaml", "--report", "page.html")
    assert "<td>nodes tried</td><td>24</td><td>1.85</td>" in Path("page.html").read_text()


def test_work_belongs_to_no_queue_and_to_no_trace(ykui):
    assert "takes no queue" in ykui("diff", "full.yaml", "full.yaml", "--fail-if", "root.a:nodes_tried>1").err
    ykui("run", "full.yaml", "--trace", "a.jsonl")
    assert "needs two scenarios" in ykui("diff", "a.jsonl", "a.jsonl", "--fail-if", "nodes_tried>1").err
