"""Checking a scenario against its golden trace."""

from pathlib import Path

from attrs import frozen

from yksched.config.wrappers import find_config
from yksched.engine.simulation import Simulation
from yksched.errors import InputError, Problem
from yksched.reading.document import read_documents
from yksched.scenario.reader import is_scenario, load_scenario
from yksched.trace.compare import Comparison, compare
from yksched.trace.files import is_trace_name, read_trace
from yksched.trace.lines import to_line

SCENARIO_SUFFIXES = (".yaml", ".yml")
_CONTEXT = 3


@frozen
class Verification:
    scenario: Path
    golden: Path
    comparison: Comparison

    def passed(self, *, strict: bool = False) -> bool:
        return self.comparison.identical if strict else self.comparison.same_decisions


def golden_folder(scenario_folder: Path) -> Path:
    folder = scenario_folder if scenario_folder.name not in ("", "..") else scenario_folder.resolve()
    return folder.with_name("golden") if folder.name == "scenarios" else scenario_folder


def golden_path(scenario: Path, folder: Path | None = None) -> Path:
    """Where a scenario's golden is, gzipped or not; or where a new one would go."""
    plain = (folder or golden_folder(scenario.parent)) / f"{scenario.stem}.jsonl"
    zipped = plain.with_name(f"{plain.name}.gz")
    if plain.exists() and zipped.exists():
        raise InputError(Problem(str(plain), f"{zipped.name} is beside it, and only one can be the golden"))
    return zipped if zipped.exists() else plain


def scenarios_in(folder: Path | str) -> list[Path]:
    """The YAML files of a folder, but for the queue configs kept among them."""
    paths = (path for path in Path(folder).iterdir() if path.suffix in SCENARIO_SUFFIXES and path.is_file())
    return sorted(path for path in paths if not _is_config(path))


def _is_config(path: Path) -> bool:
    try:
        documents = read_documents(path)
        return not is_scenario(documents) and find_config(documents, str(path), "").document is not None
    except InputError:
        return False  # It may be a broken scenario, which must not be passed over.


def traces_in(folder: Path) -> list[Path]:
    return sorted(filter(is_trace_name, folder.iterdir())) if folder.is_dir() else []


def verify(scenario: Path | str, golden: Path | str | None = None) -> Verification:
    """Raises InputError if either file is missing or unusable."""
    path = Path(golden) if golden else golden_path(Path(scenario))
    simulation = Simulation(load_scenario(scenario))
    return Verification(Path(scenario), path, compare(read_trace(path).decisions, simulation.run()))


def assert_matches_golden(scenario: Path | str, golden: Path | str | None = None, *, strict: bool = False) -> None:
    """For tests. With `strict`, the tried counts must match too."""
    __tracebackhide__ = True
    result = verify(scenario, golden)
    if result.passed(strict=strict):
        return
    comparison = result.comparison
    index = comparison.work_differs_at if comparison.divergence is None else comparison.divergence
    assert index is not None
    lines = [f"{scenario} differs from {result.golden} at decision {index + 1}"]
    lines += [f"           {to_line(each)}" for each in comparison.actual[max(0, index - _CONTEXT) : index]]
    lines += [f"  expected {to_line(comparison.expected[index])}", f"  actual   {to_line(comparison.actual[index])}"]
    raise AssertionError("\n".join(lines))
