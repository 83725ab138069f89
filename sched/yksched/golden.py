"""Finding the golden trace of a scenario, and checking the scenario against it."""

from pathlib import Path

from attrs import frozen

from yksched.blame import Blame, check_against_plain
from yksched.config.loading import find_config
from yksched.decisions import Decision
from yksched.engine.simulation import Simulation
from yksched.errors import InputError, Problem
from yksched.reading.document import read_documents
from yksched.rules.releases import Rules
from yksched.scenario.model import Scenario
from yksched.scenario.reading import is_scenario, load_scenario
from yksched.trace import Comparison, compare, is_trace_name, read_trace, to_line, write_trace

SCENARIO_SUFFIXES = (".yaml", ".yml")
DECISIONS_OF_CONTEXT = 3  # The number of decisions that a failure message shows before the one that differs.


@frozen
class Verification:
    """How a run of a scenario compares with its golden."""

    scenario: Path
    golden: Path
    comparison: Comparison
    run: Scenario
    golden_release: str  # Empty if the golden's header names none.
    golden_policy: str  # The user's policy under which the golden was made, if any.

    @property
    def rules(self) -> Rules:
        return self.run.rules

    @property
    def lacks_policy(self) -> bool:
        """The golden was made under a policy, and the run had none. That never passes."""
        return bool(self.golden_policy) and self.run.policy is None

    @property
    def is_of_another_release(self) -> bool:
        """The golden says that another release made it. Its decisions may still match."""
        return self.golden_release not in ("", self.rules.release)

    def passed(self, *, strict: bool = False) -> bool:
        """With `strict`, the counts of apps and nodes tried must match too."""
        return not self.lacks_policy and (self.comparison.identical if strict else self.comparison.same_decisions)

    @property
    def index(self) -> int | None:
        """Of the first decision that differs or, if none does, of the first whose tried counts do."""
        comparison = self.comparison
        return comparison.work_differs_at if comparison.divergence is None else comparison.divergence

    def blame(self) -> Blame:
        """Whether a shortcut has caused the difference. This runs the scenario again, up to there."""
        assert self.index is not None
        return check_against_plain(self.run, self.comparison.actual[: self.index + 1], self.comparison.expected)


def golden_folder(scenario_folder: Path) -> Path:
    """The goldens of a folder called `scenarios` are in `golden`, beside it. Any other folder holds its own."""
    hides_its_name = scenario_folder.name in ("", "..")
    folder = scenario_folder.resolve() if hides_its_name else scenario_folder
    return folder.with_name("golden") if folder.name == "scenarios" else scenario_folder


def golden_path(scenario: Path, folder: Path | None = None, policy: str = "") -> Path:
    """Where a scenario's golden is, gzipped or not. If it has none, where a new one would go.

    That of a run under a policy has the policy in its name, so it never takes the place of YuniKorn's.
    """
    folder = folder or golden_folder(scenario.parent)
    stem = f"{scenario.stem}+{policy}" if policy else scenario.stem
    plain = folder / f"{stem}.jsonl"
    zipped = folder / f"{stem}.jsonl.gz"
    if not zipped.exists():
        return plain
    if plain.exists():
        raise InputError(Problem(str(plain), f"{zipped.name} is beside it, and only one can be the golden"))
    return zipped


def existing_golden(scenario: Path, folder: Path | None = None, policy: str = "") -> Path:
    """As `golden_path`, but a policy that has no golden of its own is compared with YuniKorn's, if that exists."""
    own, yunikorns = golden_path(scenario, folder, policy), golden_path(scenario, folder)
    return yunikorns if yunikorns.exists() and not own.exists() else own


def scenarios_in(folder: Path | str) -> list[Path]:
    """The YAML files of a folder, without the queue configs that are kept among them."""
    files = [path for path in Path(folder).iterdir() if path.suffix in SCENARIO_SUFFIXES and path.is_file()]
    return sorted(path for path in files if not _is_config(path))


def traces_in(folder: Path) -> list[Path]:
    if not folder.is_dir():
        return []
    return sorted(path for path in folder.iterdir() if is_trace_name(path))


def verify(
    scenario: Path | str | Scenario,
    golden: Path | str | None = None,
    *,
    rules: Rules | None = None,
    policy: object = None,
) -> Verification:
    """Run a scenario up to its first difference from the golden. Raises InputError if either file is unusable.

    `rules` and `policy` take the place of the scenario's own.
    """
    if isinstance(scenario, Scenario):
        run = scenario if rules is None else scenario.with_rules(rules)
    else:
        run = load_scenario(scenario, rules)
    if policy is not None:
        run = run.with_policy(policy)
    golden_file = Path(golden or existing_golden(Path(run.file), policy=run.policy_name))
    expected = read_trace(golden_file)
    comparison = compare(expected.decisions, Simulation(run).run())
    return Verification(Path(run.file), golden_file, comparison, run, expected.release, expected.policy)


def record_golden(scenario: Scenario, golden: Path, decisions: list[Decision] | None = None) -> Blame:
    """Write the golden of a run, unless the plain rules decide otherwise: then the result `differs`.

    Unless the result `is_cleared`, it was too costly to check all of the run. Pass its `decisions` if they are known.
    """
    decisions = decisions or list(Simulation(scenario).run())
    blame = check_against_plain(scenario, decisions)
    if not blame.differs:
        golden.parent.mkdir(parents=True, exist_ok=True)
        write_trace(golden, decisions, release=scenario.rules.release, policy=scenario.policy_name)
    return blame


def assert_matches_golden(
    scenario: Path | str | Scenario,
    golden: Path | str | None = None,
    *,
    strict: bool = False,
    rules: Rules | None = None,
    policy: object = None,
) -> None:
    """For tests: `verify`, with an AssertionError that shows the first difference."""
    __tracebackhide__ = True  # pytest then points at the caller.
    verification = verify(scenario, golden, rules=rules, policy=policy)
    if not verification.passed(strict=strict):
        raise AssertionError(_failure_message(verification))


def _failure_message(verification: Verification) -> str:
    if verification.lacks_policy:
        return f"{verification.golden} was made under the policy {verification.golden_policy}, and this run had none"
    comparison, index = verification.comparison, verification.index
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
