"""The import directions of docs/architecture.md."""

import ast
import re
import subprocess
import sys
from collections import defaultdict
from graphlib import TopologicalSorter

import pytest

from tests.support.recorded import ROOT

SOURCES = {
    ".".join(path.relative_to(base).with_suffix("").parts): path.read_text()
    for base, package in ((ROOT / "sched", "yksched"), (ROOT, "ykui"))
    for path in (base / package).rglob("*.py")
}
# A package may import those after it, and none before it.
LAYERS = [
    "ykui.cli",
    "ykui.workbench",
    "ykui.bench",
    "ykui.tui",
    "ykui.live",
    "ykui.report",
    "ykui.playback",
    "ykui.importers",
    "ykui.observed",
    "ykui.kubernetes",
    "ykui.check",
    "ykui.sweep",
    "ykui.diff",
    "ykui.goldens",
    "ykui.console",
    "ykui.wording",
    "yksched.workbench",
    "yksched.explain",
    "yksched.results",
    "yksched.engine",
    "yksched.cluster",
    "yksched.scheduler",
    "yksched.trace",
    "yksched.variants",
    "yksched.scenario",
    "yksched.config",
    "yksched.reading",
    "yksched.rules",
]
ONLY_IN = {
    "textual": ("ykui.tui",),
    "rich": ("ykui.tui", "ykui.console"),
    "httpx": ("ykui.observed",),
}


def imports(source):
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)


def layer(module):
    return next((number for number, package in enumerate(LAYERS) if f"{module}.".startswith(f"{package}.")), None)


def test_imports_point_one_way():
    wrong = []
    for module, source in SOURCES.items():
        for name in imports(source):
            upwards = None not in (layer(module), layer(name)) and layer(name) < layer(module)
            out_of_place = not module.startswith(ONLY_IN.get(name.partition(".")[0], ""))
            knows_scenarios = module.startswith("yksched.scheduler") and name.startswith("yksched.scenario")
            if upwards or out_of_place or knows_scenarios or (module.startswith("yksched") and name.startswith("ykui")):
                wrong.append((module, name))
    assert wrong == []


def imports_at_run_time(node):
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.ImportFrom):
            for alias in child.names:
                submodule = f"{child.module}.{alias.name}"
                yield submodule if submodule in SOURCES else child.module
        elif not (isinstance(child, ast.If) and ast.unparse(child.test) == "TYPE_CHECKING"):
            yield from imports_at_run_time(child)


def test_no_files_or_folders_import_each_other_in_a_circle():
    """Each import is an edge between the two files or folders at which its paths part."""
    needs = defaultdict(set)
    for module, source in SOURCES.items():
        for imported in SOURCES.keys() & set(imports_at_run_time(ast.parse(source))):
            ours, theirs = module.split("."), imported.split(".")
            depth = next(depth for depth in range(1, len(ours) + 1) if ours[:depth] != theirs[:depth])
            needs[".".join(ours[:depth])].add(".".join(theirs[:depth]))
    order = list(TopologicalSorter(needs).static_order())  # It raises CycleError.
    assert order.index("yksched.scheduler.state") < order.index("yksched.scheduler.caches")


def test_the_scheduler_has_no_clock_no_chance_and_no_global_state():
    deciding = {module: source for module, source in SOURCES.items() if module.startswith("yksched.scheduler")}
    assert [
        name for source in deciding.values() for name in imports(source) if re.match(r"(time|datetime|random)\b", name)
    ] == []
    assert not any(isinstance(node, ast.Global) for source in SOURCES.values() for node in ast.walk(ast.parse(source)))


@pytest.mark.parametrize("command", ["run", "verify", "why", "check", "importing", "diff", "attach", "bench", "fuzz"])
def test_a_headless_command_loads_no_textual(command):
    code = f"import sys, ykui.cli.commands, ykui.cli.{command}; print('textual' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"


def test_a_plain_run_loads_no_code_that_it_does_not_need():
    """That is what keeps the start quick."""
    code = (
        "import sys; from ykui.cli.commands import run_command_line; sys.argv[1:] = ['run', 'pod-slots']\n"
        "run_command_line(); print(*sys.modules, file=sys.stderr)"
    )
    loaded = set(subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr.split())
    assert "yksched.engine.simulation" in loaded
    assert not loaded & {"rich", "yksched.explain", "ykui.importers"}
