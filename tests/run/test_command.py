import csv
import gzip
import json
import os
import subprocess
import sys

import pytest

from tests.support.building import app, config, node, pods, scenario_text
from ykui.cli.commands import COMMANDS

YKUI = [sys.executable, "-m", "ykui"]
QUEUED = scenario_text(nodes=[node("n", 2)], apps=[app("x", pods("p", 1, count=5, duration="10s"))])


def test_the_summary_has_waits_usage_and_the_time_to_finish(ykui, write):
    # The pods start in pairs, at 2.5s and 12.5s, and the last at 22.5s. Each runs 10s, and one 1 ms more.
    queue = ykui("run", write("s.yaml", QUEUED), "--json", "--until", "32500ms").json["queues"]["root.a"]
    assert queue["wait_ms"] == {"mean": 10_500, "median": 12_500, "p95": 22_500, "p99": 22_500, "longest": 22_500}
    assert (queue["started"], queue["finished_ms"], queue["peak_usage"]) == (5, 32_500, {"vcore": 2000, "pods": 2})
    assert queue["mean_usage"] == pytest.approx({"vcore": 50_001 / 32.5, "pods": 50.001 / 32.5})


def test_a_pod_that_never_starts_has_waited_until_the_end(ykui, write):
    queue = ykui("run", write("s.yaml", QUEUED), "--json", "--until", "5s").json["queues"]["root.a"]
    assert (queue["waiting"], queue["wait_ms"]["longest"], queue["finished_ms"]) == (3, 5000, None)


def test_config_overrides_the_scenarios(ykui, write):
    smaller = write("q.yaml", json.dumps(config({"name": "a", "resources": {"max": {"vcore": 1}}})))
    assert (
        ykui("run", write("s.yaml", QUEUED), "--config", smaller, "--json").json["queues"]["root.a"]["finished_ms"]
        == 52_500
    )


def test_the_cycles_csv_accounts_for_every_cycle(ykui, tmp_path):
    total = ykui("run", "who-was-preempted", "--cycles", "c.csv", "--json").json["cycles"]
    rows = list(csv.DictReader((tmp_path / "c.csv").read_text().splitlines()))
    assert sum(int(row["cycles"]) for row in rows) == total
    assert {"allocate", "reserve", "none"} <= {row["outcome"] for row in rows}


def test_a_trace_is_the_same_on_standard_output_in_a_file_and_gzipped(ykui, tmp_path):
    printed = ykui("run", "quota-cut", "--trace", "-").out
    for name in ("t.jsonl", "t.jsonl.gz"):
        ykui("run", "quota-cut", "--trace", name)
    assert (
        (tmp_path / "t.jsonl").read_text()
        == gzip.decompress((tmp_path / "t.jsonl.gz").read_bytes()).decode()
        == printed
    )


def test_a_trace_does_not_depend_on_the_hash_seed():
    command = [*YKUI, "run", "spark-teams", "--until", "20m", "--trace", "-"]
    traces = {subprocess.check_output(command, env=os.environ | {"PYTHONHASHSEED": seed}) for seed in ("0", "1", "77")}
    assert len(traces) == 1


def test_neither_an_input_nor_a_real_recording_is_overwritten(ykui, write):
    scenario = write("s.yaml", QUEUED)
    real = write("real.jsonl", '{"trace":1,"recorded_by":"yunikorn-core"}\n{"op":"end","running":0,"pending":0}\n')
    before = scenario.read_text(), real.read_text()
    assert [ykui("run", scenario, "--trace", each).code for each in (scenario, real)] == [2, 2]
    assert (scenario.read_text(), real.read_text()) == before


def test_an_unknown_name_gets_a_suggestion(ykui):
    assert "did you mean 'pod-slots'?" in ykui("run", "pod-slot").err
    assert "did you mean 'job/worker-1'?" in ykui("why", "pod-slots", "job/workr-1").err


def test_why_beyond_the_end_is_refused_and_before_it_answers_for_that_time(ykui, write):
    assert ykui("why", "pod-slots", "job/worker-1", "--at", "1h").code == 2
    answers = [
        ykui("why", write("s.yaml", QUEUED), "x/p-4", "--at", at, "--json").json for at in ("9950ms", "25s", "2h")
    ]
    assert [(each["t"], each["reason"]) for each in answers] == [
        (9950, "cluster_full"),
        (25_000, "running"),
        (7_200_000, "ended"),
    ]


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_help_with_an_example(command, ykui):
    result = ykui(command, "--help")
    assert result.code == 0 and f"ykui {command}" in result.out.partition("Examples:")[2]


def test_version(ykui):
    assert ykui("--version").out.startswith("ykui, version 0.")


def test_the_app_without_a_terminal_says_so(ykui):
    result = ykui()
    assert result.code == 2 and "needs a terminal" in result.err
