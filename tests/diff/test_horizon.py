"""A verdict at the horizon is the verdict of the whole run."""

import random

import pytest

from tests.diff.test_apps import diff_of_scenarios
from tests.diff.test_configs import queue
from tests.support.building import app, config, node, pods, scenario_text

CONDITIONS = ("starved,failed,rejected", "p95>2m", "mean>+20%", "longest>+30s", "preempted>0", "lost_core_hours>+0")


def some_app(chance, app_id):
    workers = pods("w", chance.randint(1, 3), count=chance.randint(1, 4), restart=chance.random() < 0.5)
    workers["duration"] = f"{chance.choice([5, 20, 90, 300])}s"
    groups = chance.choice(
        [
            [workers],
            [workers],
            [pods("driver", 1, until="w", originator=True), workers | {"after": "driver", "delay": "20s"}],
            [pods("service", 1)],
        ]
    )
    built = app(app_id, *groups, queue=chance.choice(["root.a", "root.b"]), at=f"{chance.randint(0, 30)}s")
    if groups == [workers] and chance.random() < 0.3:
        workers["task_group"] = "g"
        members = {"name": "g", "members": workers["count"], "resources": workers["resources"]}
        built["gang"] = {"style": chance.choice(["hard", "soft"]), "timeout": "2m", "task_groups": [members]}
    return built


@pytest.mark.parametrize("seed", range(8))
def test_a_change_that_passes_at_the_horizon_passes_at_the_end(seed, ykui, write):
    chance = random.Random(seed)
    passes = 0
    for _ in range(12):
        guaranteed = {"name": "b", "resources": {"guaranteed": {"vcore": chance.randint(1, 4)}}}
        keys = {
            "config": config(queue("a", 8), guaranteed),
            "nodes": [node("n", 4, count=chance.randint(2, 3))],
            "apps": [some_app(chance, f"app{number}") for number in range(chance.randint(1, 4))],
            "events": chance.choice([[], [], [{"at": "2m", "remove_node": "n-0"}], [{"at": "3m", "kill": "app0"}]]),
        }
        change = chance.choice([f"queues.root.a.max.vcore={chance.randint(1, 6)}", "queues.root.b.guaranteed.vcore=8"])
        question = "--set", change, "--fail-if", chance.choice(CONDITIONS)
        stopped = write("stopped.yaml", scenario_text(**keys, until=f"{chance.randint(30, 60)}s"))
        if ykui("diff", stopped, *question).code == 0:
            passes += 1
            assert ykui("diff", write("whole.yaml", scenario_text(**keys)), *question).code == 0
    assert passes


def two_jobs(cores, **more):
    apps = [app("x", pods("p", 1, count=2, duration="10m"))]
    return {"nodes": [node("n", cores)], "apps": apps, "until": "1m", "shim": False, **more}


def test_the_tables_end_at_the_horizon_and_the_verdict_goes_on(ykui, write):
    result = diff_of_scenarios(ykui, write, two_jobs(2), two_jobs(1), "--fail-if", "starved,p95>5m", "--json").json
    assert result["fail_if"] == [{"condition": "p95>5m", "queue": "root.a", "before": 0, "after": 600_000}]
    assert result["starved"] == []
    assert result["losses"] == [{"app": "x", "before": 0, "after": 300_000, "ends_later_ms": 600_000}]
    assert result["queues"]["root.a"]["after"]["wait_ms"]["p95"] == 60_000
    assert result["apps"]["x"]["after"]["lower_bounds"] == ["wait_ms", "runtime_ms"]


def test_a_change_that_matters_only_past_the_horizon_is_found(ykui, write):
    apps = [app("x", pods("p", 1, count=2, duration="10m", delay="5m"))]
    path = write("s.yaml", scenario_text(**two_jobs(2, apps=apps)))
    printed = ykui("diff", path, "--set", "queues.root.a.max.vcore=1").out
    assert printed.startswith("Config changes that change decisions\n")
    assert "The decisions are the same up to 1m, but differ later." in printed


def test_variants_are_run_on_too(ykui, write):
    result = diff_of_scenarios(ykui, write, two_jobs(2), two_jobs(1), "--fail-if", "p95>5m", "--repeat", 3, "--json")
    assert result.code == 1 and result.json["ranges"]["root.a"]["p95"]["after"] == [600_000] * 3


def test_waits_behind_cut_off_work_are_left_out_and_marked(ykui, write):
    apps = [app("x", pods("p", 1, count=2), cut_off=True, pinned=True)]
    arguments = two_jobs(2, apps=apps), two_jobs(1, apps=apps), "--repeat", 2, "--fail-if"
    passed = diff_of_scenarios(ykui, write, *arguments, "starved,p95>5m")
    assert passed.code == 0
    assert "After: The waits of 1 of 2 pods cannot be known" in passed.out
    assert passed.out.endswith("It leaves out 1 wait that cannot be known.\n")
    assert any(line.split()[:4] == ["root.a", "95th", "0s", "1m+"] for line in passed.out.splitlines())

    failed = diff_of_scenarios(ykui, write, *arguments, "p95>30s", "--json").json
    for figures in (failed["fail_if"][0], failed["losses"][0], failed["ranges"]["root.a"]["p95"]):
        assert figures["lower_bounds"] == ["after"]
    assert failed["left_out"] == {"before": {"cut_off": 0, "deleted": 0}, "after": {"cut_off": 1, "deleted": 0}}


def test_a_pod_that_starts_on_neither_side_does_not_hide_the_others(ykui, write):
    apps = [app("x", pods("p", 1, count=2, duration="10m"), pods("huge", 9))]
    result = diff_of_scenarios(ykui, write, two_jobs(2, apps=apps), two_jobs(1, apps=apps), "--fail-if", "p95>+10%")
    assert result.code == 1
    assert "p95>+10% in root.a: 0s → 10m, without 1 pod that can start on neither side" in result.out
    assert "never → never" not in result.out
