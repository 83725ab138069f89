"""Finding the golden trace of a scenario, and checking the scenario against it."""

from pathlib import Path

from attrs import frozen

from yksched.config.loading import find_config
from yksched.engine.simulation import Simulation
from yksched.errors import InputError, Problem
from yksched.reading.document import read_documents
from yksched.rules.releases import Rules
from yksched.scenario.reading import is_scenario, load_scenario
from yksched.trace import Comparison, compare, is_trace_name, read_trace, to_line

SCENARIO_SUFFIXES = (".yaml", ".yml")
DECISIONS_OF_CONTEXT = 3  # The number of decisions that a failure message shows before the one that differs.


@frozen
class Verification:
    """How a run of a scenario compares with its golden."""

    scenario: Path
    golden: Path
    comparison: Comparison
    rules: Rules  # Those of the run.
    golden_release: str  # Empty if the golden's header names none.

    @property
    def is_of_another_release(self) -> bool:
        """The golden says that another release made it. Its decisions may still match."""
        return self.golden_release not in ("", self.rules.release)

    def passed(self, *, strict: bool = False) -> bool:
        """With `strict`, the counts of apps and nodes tried must match too."""
        return self.comparison.identical if strict else self.comparison.same_decisions


def golden_folder(scenario_folder: Path) -> Path:
    """The goldens of a folder called `scenarios` are in `golden`, beside it. Any other folder holds its own."""
    hides_its_name = scenario_folder.name in ("", "..")
    folder = scenario_folder.resolve() if hides_its_name else scenario_folder
    return folder.with_name("golden") if folder.name == "scenarios" else scenario_folder


def golden_path(scenario: Path, folder: Path | None = None) -> Path:
    """Where a scenario's golden is, gzipped or not. If it has none, where a new one would go."""
    folder = folder or golden_folder(scenario.parent)
    plain = folder / f"{scenario.stem}.jsonl"
    zipped = folder / f"{scenario.stem}.jsonl.gz"
    if not zipped.exists():
        return plain
    if plain.exists():
        raise InputError(Problem(str(plain), f"{zipped.name} is beside it, and only one can be the golden"))
    return zipped


def scenarios_in(folder: Path | str) -> list[Path]:
    """The YAML files of a folder, without the queue configs that are kept among them."""
    files = [path for path in Path(folder).iterdir() if path.suffix in SCENARIO_SUFFIXES and path.is_file()]
    return sorted(path for path in files if not _is_config(path))


def traces_in(folder: Path) -> list[Path]:
    if not folder.is_dir():
        return []
    return sorted(path for path in folder.iterdir() if is_trace_name(path))


def verify(scenario: Path | str, golden: Path | str | None = None, *, rules: Rules | None = None) -> Verification:
    """Run a scenario up to its first difference from the golden. Raises InputError if either file is unusable.

    `rules` take the place of the scenario's own release.
    """
    golden_file = Path(golden or golden_path(Path(scenario)))
    loaded = load_scenario(scenario, rules)
    expected = read_trace(golden_file)
    comparison = compare(expected.decisions, Simulation(loaded).run())
    return Verification(Path(scenario), golden_file, comparison, loaded.rules, expected.release)


def assert_matches_golden(
    scenario: Path | str, golden: Path | str | None = None, *, strict: bool = False, rules: Rules | None = None
) -> None:
    """For tests: `verify`, with an AssertionError that shows the first difference."""
    __tracebackhide__ = True  # pytest then points at the caller.
    verification = verify(scenario, golden, rules=rules)
    if not verification.passed(strict=strict):
        raise AssertionError(_failure_message(verification))


def _failure_message(verification: Verification) -> str:
    comparison = verification.comparison
    index = comparison.work_differs_at if comparison.divergence is None else comparison.divergence
    assert index is not None
    lines = [f"{verification.scenario} differs from {verification.golden} at decision {index + 1}"]
    for decision in comparison.actual[max(0, index - DECISIONS_OF_CONTEXT) : index]:
        lines.append(f"           {to_line(decision)}")
    lines.append(f"  expected {to_line(comparison.expected[index])}")
    lines.append(f"  actual   {to_line(comparison.actual[index])}")
    if verification.is_of_another_release:
        lines.append(f"The golden is of YuniKorn {verification.golden_release}, not {verification.rules.release}.")
    return "\n".join(lines)


def _is_config(path: Path) -> bool:
    try:
        documents = read_documents(path)
        return not is_scenario(documents) and find_config(documents, str(path), "").document is not None
    except InputError:
        return False  # It may be a broken scenario. It stays in the list, so that its error is reported.
