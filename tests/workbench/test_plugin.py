import json
import subprocess
import sys
import tomllib

import pytest

from tests.support.building import app, node, pods, scenario_text
from tests.support.recorded import ROOT
from tests.workbench.bugs import BUGS
from yksched import Simulation, read_trace, scenario_to_yaml
from ykui.workbench.fuzzing import Hunt

pytest_plugins = "pytester"
TWO_NODES = {"shim": False, "nodes": [node("a", 4), node("b", 4)], "apps": [app("job", pods("p", 1, count=2))]}


@pytest.fixture
def project(pytester, monkeypatch):
    """Runs a test file that is in a subfolder, beside a scenario and a policy."""
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    monkeypatch.delenv("PYTEST_XDIST_WORKER", raising=False)  # With it, pytest-benchmark times nothing.
    monkeypatch.setenv("COLUMNS", "200")
    folder = pytester.mkdir("suite")
    (folder / "mine.yaml").write_text(scenario_text(**TWO_NODES))
    (folder / "pack.py").write_text("def node_score(node, pod):\n    return node.free['vcore']")

    def run(body, *options, fixture="yk_golden"):
        (folder / "test_it.py").write_text(f"from yksched import *\n\ndef test_it({fixture}):\n    {body}")
        result = pytester.runpytest_inprocess("-p", "ykui.pytest_plugin", *options)
        return result.ret, result.stdout.str()

    run.folder = folder
    return run


def test_the_plugin_is_installed_with_ykui_and_imports_nothing_else():
    entry_points = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["entry-points"]
    (module,) = entry_points["pytest11"].values()
    code = f"import sys, pytest; before = set(sys.modules); import {module}; print(*set(sys.modules) - before)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True, cwd=ROOT).split()
    assert sorted(loaded) == ["ykui", module]


def test_a_golden_is_written_only_on_request_and_then_pins_the_run(project):
    golden = project.folder / "mine.jsonl"
    code, out = project("yk_golden('mine.yaml')")
    assert (code, "is missing. To record it, run pytest with --yk-update" in out, golden.exists()) == (1, True, False)
    code, out = project("yk_golden('mine.yaml')", "--yk-update")
    assert (code, f"wrote {golden}: recorded 6 decisions" in out) == (0, True)
    assert project("yk_golden('mine.yaml')")[0] == 0

    recorded = golden.read_text()
    (project.folder / "mine.yaml").write_text(scenario_text(**TWO_NODES | {"nodes": [node("a", 4)]}))
    code, out = project("yk_golden('mine.yaml')")
    assert (code, golden.read_text()) == (1, recorded)
    assert "job/p-1  b  ~  5  +00:00:00.000  allocate  job/p-1  a" in out
    assert "1 difference: 1 changed (~), and 5 the same" in out

    golden.write_text(recorded.replace('"ykui"', '"the real core"'))
    code, out = project("yk_golden('mine.yaml')", "--yk-update")
    assert (code, "refused to replace" in out) == (1, True)


def test_each_kind_of_run_has_its_own_golden(project):
    calls = [
        "yk_golden('pod-slots')",
        "yk_golden('pod-slots', policy='pack.py')",
        "yk_golden('mine.yaml', policy='pack.py')",
        "yk_golden(load_scenario('suite/mine.yaml'))",
        "yk_golden('mine.yaml', policy={'node_score': lambda node, pod: 0})",
        "yk_golden('suite/mine.yaml', golden='named.jsonl')",
    ]
    assert project("; ".join(calls), "--yk-update")[0] == 0
    assert project("; ".join(calls))[0] == 0
    assert sorted(str(path.relative_to(project.folder)) for path in project.folder.rglob("*.jsonl")) == [
        "golden/test_it/pod-slots+pack.jsonl",
        "golden/test_it/test_it.2.jsonl",
        "golden/test_it/test_it.jsonl",
        "mine+pack.jsonl",
        "named.jsonl",
    ]
    assert {each.node for each in read_trace(project.folder / "mine+pack.jsonl").decisions} == {None, "a"}


def test_tried_counts_fail_only_if_strict(project):
    project("yk_golden('mine.yaml')", "--yk-update")
    golden = project.folder / "mine.jsonl"
    golden.write_text(golden.read_text().replace('"nodes_tried":1', '"nodes_tried":2'))
    code, out = project("yk_golden('mine.yaml')")
    assert (code, "50% fewer nodes tried" in out) == (0, True)
    code, out = project("yk_golden('mine.yaml', strict=True)")
    assert (code, "(tried 1/2)  ~" in out) == (1, True)


def test_a_run_that_a_cache_has_spoilt_is_not_recorded(project, monkeypatch):
    bug = BUGS["a walk resumes only at nodes that have become empty"]
    (project.folder / "mine.yaml").write_text(scenario_to_yaml(Hunt().scenario(bug.seed)))
    bug.plant(monkeypatch)
    code, out = project("yk_golden('mine.yaml')", "--yk-update")
    assert (code, "remember_walks is to blame" in out, list(project.folder.glob("*.jsonl"))) == (1, True, [])


def test_bad_input_fails_with_its_message_alone(project):
    code, out = project("yk_golden('pod-slot')")
    assert (code, "pod-slots" in out, "shipped.py" in out) == (1, True, False)


def test_an_upstream_golden_is_compared_too(project):
    (project.folder / "up.json").write_text('[{"allocationKey": "job/p-0", "nodeID": "a"}]')
    code, out = project("yk_golden('mine.yaml', golden='up.json')", "--yk-update")
    assert (code, "1 only in actual" in out) == (1, True)


def benchmark(project, body, *options):
    return project(body, "-p", "pytest_benchmark.plugin", *options, fixture="yk_benchmark")


def test_each_round_of_a_benchmark_is_a_whole_new_run(project, monkeypatch):
    runs, run = [], Simulation.run
    monkeypatch.setattr(Simulation, "run", lambda self, *log: runs.append(self) or run(self, *log))
    body = "yk_benchmark('mine.yaml', policy='pack.py', rounds=3, allocations=False)"
    code, out = benchmark(project, body, "--benchmark-only", "--benchmark-json", "out.json")
    (entry,) = json.loads((project.folder.parent / "out.json").read_text())["benchmarks"]
    assert (code, len(set(runs))) == (0, 5)  # One to learn the outcome, and one to warm up.
    assert entry["extra_info"]["pods_per_second"] == 2 / entry["stats"]["mean"]
    assert "nodes tried in a mean cycle; allocations not measured" in out


@pytest.mark.parametrize("options", [[], ["--benchmark-disable"]])
def test_a_benchmark_that_does_other_work_than_its_golden_fails(project, options):
    project("yk_golden('mine.yaml')", "--yk-update")
    (project.folder / "mine.yaml").write_text(scenario_text(**TWO_NODES | {"apps": []}))
    code, out = benchmark(project, "yk_benchmark('mine.yaml')", *options)
    assert (code, "the decisions are not those of" in out) == (1, True)


def test_without_pytest_benchmark_the_error_says_what_to_install(project):
    code, out = project("pass", fixture="yk_benchmark")
    assert (code, "pip install pytest-benchmark" in out) == (1, True)


def test_bench_takes_a_scenario_and_a_policy(ykui, write):
    write("my.yaml", scenario_text(**TWO_NODES))
    write("pack.py", "def node_score(node, pod):\n    return node.free['vcore']")
    quick = "--samples", 2, "--no-allocations", "--json"
    entries = ykui("bench", "my.yaml", "pod-slots", "--policy", "pack.py", *quick).json["benchmarks"]
    assert [(each["name"], each["facts"]["pods"]) for each in entries] == [("my.yaml", 2), ("pod-slots", 12)]
    assert "take only scenarios" in ykui("bench", "start-up", "--plain").err
    assert "missing.yaml: cannot be read" in ykui("bench", "missing.yaml").err
