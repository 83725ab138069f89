"""What a scenario can show, and so what shrinking must keep: a difference, a simulator's fault, or an exit code."""

import shlex
import subprocess
import traceback
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from pathlib import Path
from subprocess import DEVNULL, PIPE
from typing import Self

from attrs import Factory, evolve, frozen

from yksched.blame import check_against_plain
from yksched.config.model import Config
from yksched.engine.cycle_log import CycleLog, CycleRow
from yksched.engine.simulation import Simulation
from yksched.errors import InputError, Problem
from yksched.policy import Policy
from yksched.results.conditions import Condition
from yksched.results.judge import Match
from yksched.rules.releases import Rules
from yksched.scenario.model import Scenario
from yksched.scenario.writing import scenario_to_yaml
from yksched.scheduler.caches.switches import Shortcuts
from yksched.trace import compare
from yksched.variants.overrides import with_overrides
from yksched.workbench.invariants import Invariant, first_violation
from yksched.workbench.renaming import Renaming
from ykui.config_option import under_one_config
from ykui.diff.comparing import holding_matches
from ykui.diff.sections import match_text
from ykui.shipped import short_name
from ykui.wording.blame import blame_sentence
from ykui.wording.clock import Clock
from ykui.wording.text import set_arguments
from ykui.wording.traces import aligned_difference

_CANNOT_RUN = (126, 127)  # A shell's exit codes for a command that is not executable, or not found.


@frozen
class Change:
    """How the second side differs from the first."""

    policy: Policy | None = None
    rules: Rules | None = None
    config: Config | None = None
    overrides: Mapping[str, str] = Factory(dict)

    def applied_to(self, scenario: Scenario) -> Scenario:
        """Raises InputError if the change does not fit this scenario."""
        if self.rules:
            scenario = scenario.with_rules(self.rules)
        if self.config:
            scenario, _ = under_one_config(scenario, self.config)
        if self.overrides:
            scenario = with_overrides(scenario, self.overrides)
        return scenario.with_policy(self.policy)

    def renamed(self, renaming: Renaming) -> "Change":
        overrides = dict(renaming.setting(path, value) for path, value in self.overrides.items())
        return evolve(self, config=self.config and renaming.config(self.config), overrides=overrides)

    def arguments(self) -> list[str]:
        """Its options, but for --config."""
        policy = ["--policy", short_name(Path(self.policy.file))] if self.policy else []
        release = ["--to", self.rules.release] if self.rules else []
        return [*policy, *release, *set_arguments(self.overrides)]


@frozen
class Finding(ABC):
    change: Change

    @abstractmethod
    def shows_in(self, scenario: Scenario) -> bool: ...

    @abstractmethod
    def describe(self, scenario: Scenario) -> list[str]:
        """Lines about a scenario in which it shows."""

    def command(self, file: Path, config_arguments: Sequence[str]) -> str:
        """The command line that shows it again."""
        return shlex.join(["ykui", "diff", str(file), *config_arguments, *self.change.arguments()])

    def renamed(self, renaming: Renaming) -> Self:
        return evolve(self, change=self.change.renamed(renaming))


@frozen
class SidesDiffer(Finding):
    def shows_in(self, scenario: Scenario) -> bool:
        before, after = Simulation(scenario), Simulation(self.change.applied_to(scenario))
        return any(one != other for one, other in zip(before.run(), after.run(), strict=False))

    def describe(self, scenario: Scenario) -> list[str]:
        before, after = (list(Simulation(side).run()) for side in (scenario, self.change.applied_to(scenario)))
        return aligned_difference(before, after, Clock.of(scenario), titles=("before", "after"))


@frozen
class ConditionHolds(Finding):
    condition: Condition

    def shows_in(self, scenario: Scenario) -> bool:
        return bool(self._matches(scenario))

    def describe(self, scenario: Scenario) -> list[str]:
        return [f"This holds: {match_text(match)}" for match in self._matches(scenario)]

    def command(self, file: Path, config_arguments: Sequence[str]) -> str:
        return f"{super().command(file, config_arguments)} --fail-if {shlex.quote(self.condition.text)}"

    def renamed(self, renaming: Renaming) -> Self:
        queue = renaming.queue(self.condition.queue)
        _, colon, test = self.condition.text.rpartition(":")
        condition = evolve(self.condition, queue=queue, text=f"{queue}:{test}" if colon else test)
        return evolve(super().renamed(renaming), condition=condition)

    def _matches(self, scenario: Scenario) -> list[Match]:
        return holding_matches(scenario, self.change.applied_to(scenario), [self.condition])


def difference_in(scenario: Scenario, change: Change, conditions: Sequence[Condition]) -> Finding | None:
    """With `conditions`, the first of them that holds. Otherwise any decision that differs."""
    if conditions:
        matches = holding_matches(scenario, change.applied_to(scenario), conditions)
        return ConditionHolds(change, matches[0].condition) if matches else None
    finding = SidesDiffer(change)
    return finding if finding.shows_in(scenario) else None


@frozen
class Fault(Finding):
    """The simulator itself goes wrong, in the run with the change."""

    def command(self, file: Path, config_arguments: Sequence[str]) -> str:
        words = ["ykui", "shrink", str(file), "--plain", *config_arguments, *self.change.arguments()]
        return shlex.join([*words, "-o", f"{file.stem}-again.yaml"])


@frozen
class BreaksInvariant(Fault):
    invariant: Invariant

    def shows_in(self, scenario: Scenario) -> bool:
        violation = first_violation(self.change.applied_to(scenario))
        return violation is not None and violation.invariant is self.invariant

    def describe(self, scenario: Scenario) -> list[str]:
        violation = first_violation(self.change.applied_to(scenario))
        assert violation is not None
        when = Clock.of(scenario)(violation.at)
        return [f"By {when}, this does not hold for {violation.subject}: {self.invariant}."]


@frozen
class FastDiffers(Fault):
    """The run differs from one with only the `reference` shortcuts: in a decision, or in what any cycle tries."""

    reference: Shortcuts

    def shows_in(self, scenario: Scenario) -> bool:
        scenario = self.change.applied_to(scenario)
        plain_log, fast_log = CycleLog(), CycleLog()
        fast = list(Simulation(scenario).run(fast_log))
        comparison = compare(fast, Simulation(scenario, self.reference).run(plain_log))
        return not comparison.identical or _rows(plain_log) != _rows(fast_log)

    def describe(self, scenario: Scenario) -> list[str]:
        scenario = self.change.applied_to(scenario)
        plain, fast = (list(each.run()) for each in (Simulation(scenario, self.reference), Simulation(scenario)))
        comparison = compare(plain, fast)
        if comparison.identical:
            return ["The decisions are those of the plain rules, but the counts of the other cycles are not."]
        clock = Clock.of(scenario)
        lines = aligned_difference(plain, fast, clock, strict=comparison.same_decisions, titles=("plain", "fast"))
        return [*lines, blame_sentence(check_against_plain(scenario, fast), clock)]


def _rows(log: CycleLog) -> list[CycleRow]:
    """Without what depends on the machine, or on which cycles were skipped."""
    return [log[index]._replace(total_ns=0, runs=0) for index in range(len(log))]


@frozen
class Raises(Fault):
    """The simulator raises an exception, at this line of its code."""

    place: tuple[str, int | None]
    references: Sequence[Shortcuts]

    def shows_in(self, scenario: Scenario) -> bool:
        again = fault_in(scenario, self.change, self.references)
        return isinstance(again, Raises) and again.place == self.place

    def describe(self, scenario: Scenario) -> list[str]:
        file, line = self.place
        try:
            _first_fault(scenario, self.change, self.references)
        except Exception as error:
            return [f"The simulator raises {error!r} at {file}:{line}."]
        return []


def fault_in(scenario: Scenario, change: Change, references: Sequence[Shortcuts] = ()) -> Finding | None:
    """Check the invariants, and compare the run with one under each of the `references`."""
    try:
        return _first_fault(scenario, change, references)
    except (InputError, MemoryError):
        raise
    except Exception as error:
        frame = traceback.extract_tb(error.__traceback__)[-1]
        return Raises(change, (frame.filename, frame.lineno), references)


def _first_fault(scenario: Scenario, change: Change, references: Sequence[Shortcuts]) -> Finding | None:
    if violation := first_violation(change.applied_to(scenario)):
        return BreaksInvariant(change, violation.invariant)
    findings = (FastDiffers(change, reference) for reference in references)
    return next((finding for finding in findings if finding.shows_in(scenario)), None)


@frozen
class ExitsWith(Finding):
    """The user's command line exits with this code, when `{}` in it stands for the scenario."""

    command_line: str
    scratch_file: Path
    code: int = 0

    @classmethod
    def of(cls, scenario: Scenario, command_line: str, scratch_file: Path) -> "ExitsWith":
        """Raises InputError unless the exit code depends on the scenario, since all of it could go otherwise."""
        probe = cls(Change(), command_line, scratch_file)
        done = probe._run(scenario)
        said = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        if done.returncode in _CANNOT_RUN:
            raise InputError(Problem("--while", f"the command cannot be run: {said}"))
        finding = evolve(probe, code=done.returncode)
        if finding.shows_in(Scenario(rules=scenario.rules, shim=scenario.shim)):
            cause = f"the command exits with {finding.code} for this scenario and for an empty one, so it shows nothing"
            raise InputError(Problem("--while", f"{cause}. It said: {said}" if said else cause))
        return finding

    def shows_in(self, scenario: Scenario) -> bool:
        return self._run(scenario).returncode == self.code

    def describe(self, scenario: Scenario) -> list[str]:
        return [f"The command still exits with {self.code}."]

    def command(self, file: Path, config_arguments: Sequence[str]) -> str:
        return self.command_line.replace("{}", shlex.quote(str(file)))

    def _run(self, scenario: Scenario) -> subprocess.CompletedProcess[bytes]:
        """Nothing of the scenario reaches the shell, but for the path of a file that ykui has named."""
        self.scratch_file.write_text(scenario_to_yaml(scenario), encoding="utf-8")
        line = self.command(self.scratch_file, ())
        return subprocess.run(line, shell=True, stdin=DEVNULL, stdout=DEVNULL, stderr=PIPE)
