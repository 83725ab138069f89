"""A case is a scenario and what it shows. This shrinks one, renames it, writes it, and says what came of it."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from yksched.config.writing import config_to_yaml
from yksched.engine.simulation import Simulation
from yksched.errors import InputError, Problem
from yksched.files import OutputKind, replacing
from yksched.scenario.model import Scenario
from yksched.scenario.writing import scenario_to_yaml
from yksched.workbench.renaming import Renaming
from yksched.workbench.shrinking import Shrinker
from ykui.console import progress, say, say_prose
from ykui.wording.text import listing, plural
from ykui.workbench.findings import ConditionHolds, Finding

_MARK = "# A small case from ykui\n"
CASE_FILE = OutputKind("a case that ykui shrink or fuzz wrote", lambda start: start.startswith(_MARK.encode()))
_ORDERS_OF_NAMES_TO_TRY = 20


class Case(NamedTuple):
    scenario: Scenario
    finding: Finding
    is_smallest: bool = False  # Shrinking has run to its end.


def shrunk(case: Case) -> Case:
    """After Ctrl-C, the smallest so far."""

    def test(scenario: Scenario) -> bool:
        try:
            return case.finding.shows_in(scenario)
        except Exception:  # A candidate that fails in some other way is no example of this finding.
            return False

    # If a queue could leave the first side's config alone, the apps in it would be a difference of their own.
    keep_config = case.finding.change.config is not None
    shrinker = Shrinker(
        case.scenario, test, keep_config=keep_config, open_ended=isinstance(case.finding, ConditionHolds)
    )
    try:
        with progress(lambda: (None, f"{_size(shrinker.smallest)} after {plural(shrinker.tries, 'try', 'tries')}")):
            return Case(shrinker.run(), case.finding, is_smallest=True)
    except KeyboardInterrupt:
        return Case(shrinker.smallest, case.finding)


def renamed(case: Case) -> Case:
    """Raises InputError if no new names keep the finding."""
    for seed in range(_ORDERS_OF_NAMES_TO_TRY):
        renaming = Renaming(case.scenario, case.finding.change.config, seed)
        with suppress(InputError):
            scenario, finding = renaming.scenario(), case.finding.renamed(renaming)
            if finding.shows_in(scenario):
                return case._replace(scenario=scenario, finding=finding)
    cause = "the difference is lost under other names, so nothing was written. Does a policy or a command look for one?"
    raise InputError(Problem("--rename", cause))


def config_beside(output: Path) -> Path:
    """Where the second side's config goes, if it has been renamed too."""
    return output.with_name(f"{output.stem}.config.yaml")


def write_case(case: Case, output: Path, config_output: Path | None = None) -> None:
    texts = {output: scenario_to_yaml(case.scenario)}
    if config_output and case.finding.change.config:
        texts[config_output] = config_to_yaml(case.finding.change.config)
    for path, text in texts.items():
        with replacing(path) as stream:
            stream.write((_MARK + text).encode())


def say_case(original: Scenario, case: Case, output: Path, config_arguments: Sequence[str]) -> None:
    for line in case.finding.describe(case.scenario):
        say(line)
    say()
    before, after = _decisions(original), _decisions(case.scenario)
    say_prose(f"From {plural(before, 'decision')} to {after:,}. Wrote {output}, with {_size(case.scenario)}.")
    if not case.is_smallest:
        say_prose("Shrinking was interrupted. To go on, shrink that file.", colour="yellow")
    say(f"See it: {case.finding.command(output, config_arguments)}")


def _decisions(scenario: Scenario) -> int:
    count = 0
    with suppress(Exception), progress(lambda: (None, "counting decisions")):  # An exception may be the very finding.
        for _ in Simulation(scenario).run():
            count += 1
    return count


def _size(scenario: Scenario) -> str:
    apps, nodes = sum(app.size for app in scenario.apps), sum(group.size for group in scenario.nodes)
    parts = [plural(apps, "app"), plural(scenario.pod_count, "pod"), plural(nodes, "node")]
    return listing([*parts, plural(len(scenario.events), "event")] if scenario.events else parts)
