"""From files to a programme for the player."""

from pathlib import Path

from attrs import evolve

from yksched.config.loading import load_config
from yksched.golden import golden_path
from yksched.scenario.reader import load_scenario
from yksched.trace.files import read_trace
from ykui.session.simulated.player import Programme


def open_programme(path: Path, golden: Path | None = None, *, find_golden: bool = True) -> Programme:
    scenario = load_scenario(path)
    if golden is None and find_golden and golden_path(path).exists():
        golden = golden_path(path)
    return Programme(scenario, read_trace(golden).decisions if golden else None)


def with_config(programme: Programme, path: Path) -> Programme:
    """From the start, paused. The golden was recorded under the old config, so it goes."""
    scenario = programme.scenario.with_config(load_config(path))
    return evolve(programme, scenario=scenario, golden=None, paused=True, start=None, introduction=None)
