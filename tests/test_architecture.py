"""The import directions of docs/architecture.md."""

import ast
import re
import subprocess
import sys
from importlib import import_module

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
    "ykui.bench",
    "ykui.app",
    "ykui.panes",
    "ykui.record",
    "ykui.live",
    "ykui.report",
    "ykui.playback",
    "ykui.importers",
    "ykui.recording",
    "ykui.check",
    "ykui.sweep",
    "ykui.diff",
    "ykui.verify",
    "ykui.run",
    "ykui.why",
    "ykui.console",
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
    "textual": ("ykui.app", "ykui.panes"),
    "rich": ("ykui.app", "ykui.panes", "ykui.console.progress"),
    "httpx": ("ykui.live",),
}


def imports(source):
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)


def layer(module):
    if module.endswith(".command"):  # A command puts the parts together, so it may import any of them.
        return None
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


def test_ykui_uses_only_the_public_names_of_the_simulator():
    """It imports from a package that lists its names, or from a small module directly in yksched."""
    simulator = ROOT / "sched/yksched"
    packages = {".".join(stub.parent.relative_to(ROOT / "sched").parts) for stub in simulator.rglob("__init__.pyi")}
    small_modules = {f"yksched.{path.stem}" for path in simulator.glob("*.py")}
    wrong = []
    for module, source in SOURCES.items():
        used = [name.rpartition(".") for name in imports(source) if name.startswith("yksched.")]
        for origin, _, name in used:
            is_public = origin in small_modules or (origin in packages and name in import_module(origin).__all__)
            if module.startswith("ykui") and not is_public:
                wrong.append((module, origin, name))
    assert wrong == []


def test_the_scheduler_has_no_clock_no_chance_and_no_global_state():
    deciding = {module: source for module, source in SOURCES.items() if module.startswith("yksched.scheduler")}
    assert [
        name for source in deciding.values() for name in imports(source) if re.match(r"(time|datetime|random)\b", name)
    ] == []
    assert not any(isinstance(node, ast.Global) for source in SOURCES.values() for node in ast.walk(ast.parse(source)))


@pytest.mark.parametrize("command", ["run", "verify", "why", "check", "importers", "diff", "live", "bench"])
def test_a_headless_command_loads_no_textual(command):
    code = f"import sys, ykui.cli.running, ykui.{command}.command; print('textual' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"


def test_a_plain_run_loads_no_code_that_it_does_not_need():
    """That is what keeps the start quick."""
    code = (
        "import sys; from ykui.cli.running import run_command_line; sys.argv[1:] = ['run', 'pod-slots']\n"
        "run_command_line(); print(*sys.modules, file=sys.stderr)"
    )
    loaded = set(subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr.split())
    assert "yksched.engine.simulation" in loaded
    unneeded = {"rich", "yksched.explain", "yksched.trace", "yksched.scenario.writing", "ykui.run.as_json"}
    assert not loaded & {*unneeded, "yksched.scheduler.preemption.search", "yksched.engine.cycle_log"}
