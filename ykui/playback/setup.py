"""What the player is to play, how it begins, and what the user has changed in it."""

from pathlib import Path

from attrs import evolve, frozen

from yksched.config.model import Config
from yksched.decisions import Decision
from yksched.engine.time_machine import Goal
from yksched.errors import InputError, Problem
from yksched.golden import existing_golden, golden_path
from yksched.scenario.model import Scenario
from yksched.scenario.reading import load_scenario
from yksched.trace import Trace, read_trace
from ykui.playback.breakpoints import Breakpoint
from ykui.playback.pace import DEFAULT_PACE
from ykui.wording.text import Explanation


@frozen
class Changes:
    """The sum of `--set`, edited configs and remedies."""

    original: Config
    config: Config  # `original` with every change to the queue config, whenever in the run it takes effect.
    beyond_config: tuple[str, ...] = ()  # In words: the changes that `config` cannot hold, such as more nodes.
    tried: tuple[str, ...] = ()  # In words: the changes that were made in the debugger.
    typed: str | None = None  # `config` as the user typed it, with their comments.


@frozen
class RunSetup:
    scenario: Scenario
    golden: list[Decision] | None = None
    golden_release: str = ""  # Empty if the golden does not name its release.
    golden_policy: str = ""  # The user's policy under which it was made, if any.
    golden_file: Path | None = None  # Where `verify --update` would write. None if the run is not its file's own.
    paused: bool = False
    breakpoints: tuple[Breakpoint, ...] = ()
    start: Goal | None = None
    pace: int = DEFAULT_PACE  # An index in `PACES`.
    fork_text: str | None = None  # A fork of a real cluster has no file, so this holds its scenario as YAML.
    introduction: Explanation | None = None  # Shown in the side pane until the first command.
    notes: tuple[str, ...] = ()  # The user is told these when the run opens.
    changes: Changes | None = None

    def with_golden(self, golden: Trace | None) -> "RunSetup":
        if golden is None:
            return self
        if golden.policy and not self.scenario.policy:
            cause = f"its golden was made under the policy {golden.policy}, so it is not YuniKorn's; add --policy"
            raise InputError(Problem(self.scenario.file, cause))
        return evolve(self, golden=golden.decisions, golden_release=golden.release, golden_policy=golden.policy)

    @property
    def golden_is_of_another_release(self) -> bool:
        """If so, a difference from the golden is no error: it shows what changed between the releases."""
        return self.golden is not None and self.golden_release not in ("", self.scenario.rules.release)

    @property
    def golden_is_of_another_policy(self) -> bool:
        """If so, a difference shows where the run's policy first matters."""
        return self.golden is not None and self.golden_policy != self.scenario.policy_name

    @property
    def title(self) -> str:
        return self.scenario.title

    @property
    def is_fork(self) -> bool:
        return self.fork_text is not None

    @property
    def tried(self) -> str:
        return "; ".join(self.changes.tried) if self.changes else ""


def open_run(path: Path) -> RunSetup:
    """Load a scenario with its golden, if it has one. Raises InputError."""
    return RunSetup(load_scenario(path), golden_file=golden_path(path)).with_golden(find_golden(path))


def find_golden(scenario_path: Path, policy: str = "") -> Trace | None:
    path = existing_golden(scenario_path, policy=policy)
    return read_trace(path) if path.exists() else None
