"""Makes the setup of a run that has one change, to compare with the run as it is."""

from pathlib import Path

from attrs import evolve, frozen

from yksched.config.model import Config
from yksched.config.writing import config_to_yaml
from yksched.decisions import Decision
from yksched.engine.time_machine import Goal
from yksched.golden import golden_path
from yksched.scenario.model import Event, Reconfigure, Scenario
from yksched.scenario.reading import load_scenario
from yksched.trace import Trace, read_trace
from ykui.playback.breakpoints import Breakpoint
from ykui.playback.pace import DEFAULT_PACE
from ykui.wording.text import Explanation

# WAS playback.setup
# What the player is to play, and how it begins.
#
# A `RunSetup` is made by `ykui watch`, by opening a file in the debugger, by a fork, and by trying a change.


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


# WAS playback.trying
# Makes the setup of a run that has one change, to compare with the run as it is.
#
# The keys t and r call this, and send the new setup to the player. `change` is the change in words, for the header.
# A `RunSetup` is what a run is started from: the scenario, its golden, and the options for playing it.


def config_text(setup: RunSetup) -> str:
    """The queue config to edit: the one that is being tried, or else the scenario's."""
    return setup.tried_config or config_to_yaml(setup.scenario.rollout or setup.scenario.config)


def with_config(setup: RunSetup, config: Config, change: str, text: str | None = None) -> RunSetup:
    """The run under another config from its start. `text` is the config as the user typed it. Raises InputError."""
    return _changed(setup, setup.scenario.with_config(config), change, text or config_to_yaml(config))


def with_events(setup: RunSetup, events: tuple[Event, ...], change: str) -> RunSetup:
    """The run with the events of a remedy added. A `Reconfigure` is an event that changes the config."""
    scenario = evolve(setup.scenario, events=(*setup.scenario.events, *events))
    configs = [event.change.config for event in events if isinstance(event.change, Reconfigure)]
    text = None
    # The key w can save the change as a config, but only if the remedy changes nothing else.
    if len(configs) == len(events) and configs[-1] is not None:
        text = config_to_yaml(configs[-1])
    return _changed(setup, scenario, change, text)


def _changed(setup: RunSetup, scenario: Scenario, change: str, tried_config: str | None) -> RunSetup:
    """The setup with another scenario. The golden belongs to the unchanged run, so it is dropped."""
    if setup.change:
        change = f"{setup.change}; {change}"
    return evolve(setup, scenario=scenario, golden=None, change=change, tried_config=tried_config, introduction=None)
