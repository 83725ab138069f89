"""What the player is to play, and how it begins.

A `RunSetup` is made by `ykui watch`, by opening a file in the debugger, by a fork, and by trying a change.
"""

from pathlib import Path

from attrs import evolve, frozen

from yksched.decisions import Decision
from yksched.engine import Goal
from yksched.golden import golden_path
from yksched.scenario import Scenario, load_scenario
from yksched.trace import Trace, read_trace
from ykui.playback.breakpoints import Breakpoint
from ykui.playback.pace import DEFAULT_PACE
from ykui.text import Explanation


@frozen
class RunSetup:
    """A scenario, its golden, and the state in which the debugger opens."""

    scenario: Scenario
    golden: list[Decision] | None = None
    paused: bool = False
    breakpoints: tuple[Breakpoint, ...] = ()
    start: Goal | None = None  # The place at which to open. None is the beginning.
    pace: int = DEFAULT_PACE  # An index in `PACES`.
    fork_text: str | None = None  # Only for a fork of a real cluster, which has no file: its scenario as YAML.
    introduction: Explanation | None = None  # Shown beside the table until the first command.
    change: str = ""  # What the user is trying in this run, in words.
    tried_config: str | None = None  # The queue config as YAML, if that change is a config.
    golden_release: str = ""  # The release of YuniKorn that the golden is of. Empty if the golden does not name it.

    def with_golden(self, golden: Trace | None) -> "RunSetup":
        if golden is None:
            return self
        return evolve(self, golden=golden.decisions, golden_release=golden.release)

    @property
    def golden_is_of_another_release(self) -> bool:
        """If so, a difference from the golden is not an error. It shows what changed between the two releases."""
        return self.golden is not None and self.golden_release not in ("", self.scenario.rules.release)

    @property
    def title(self) -> str:
        return Path(self.scenario.file).stem

    @property
    def is_fork(self) -> bool:
        return self.fork_text is not None


def open_run(path: Path) -> RunSetup:
    """Load a scenario with its golden, if it has one. Raises InputError."""
    return RunSetup(load_scenario(path)).with_golden(find_golden(path))


def find_golden(scenario_path: Path) -> Trace | None:
    """Read the golden that has the scenario's name, if there is one."""
    path = golden_path(scenario_path)
    if not path.exists():
        return None
    return read_trace(path)
