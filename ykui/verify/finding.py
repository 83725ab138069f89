"""Works out which scenarios the arguments of `verify` mean, and where their goldens are.

The *shipped* scenarios are the examples that come with ykui. A user can give one by its name, in place of a path.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import click

from yksched.errors import InputError, Problem
from yksched.golden import golden_folder, golden_path, scenarios_in, traces_in
from ykui import shipped


class Pair(NamedTuple):
    scenario: Path
    golden: Path  # It need not exist.


class Found(NamedTuple):
    pairs: list[Pair]
    orphans: list[Path]  # Goldens that belong to no scenario. Only whole folders are searched for them.


def find_pairs(names: Sequence[str], golden: Path | None) -> Found:
    """Pair each scenario with the path of its golden. Raises InputError or click.UsageError.

    `names` are scenarios or folders; with none, the shipped folder. `golden` is a file or a folder.
    """
    targets = [shipped.find_scenario(name) for name in names] or [shipped.FOLDER]
    is_one_scenario = len(targets) == 1 and not targets[0].is_dir()
    if golden and is_one_scenario and not golden.is_dir():
        return Found([Pair(targets[0], golden)], orphans=[])
    if golden and golden.is_file():
        raise click.UsageError("--golden is one file, so it takes one scenario")

    scenario_of: dict[Path, Path] = {}  # By the path of its golden.
    for target in targets:
        for scenario in _scenarios_at(target):
            path = golden_path(scenario, golden)
            owner = scenario_of.setdefault(path, scenario)
            if owner.resolve() != scenario.resolve():
                raise InputError(Problem(str(scenario), f"shares the golden {path} with {owner}"))

    orphans = []
    for folder in {golden or golden_folder(target) for target in targets if target.is_dir()}:
        orphans += [path for path in traces_in(folder) if path not in scenario_of]
    return Found([Pair(scenario, path) for path, scenario in scenario_of.items()], sorted(orphans))


def _scenarios_at(target: Path) -> list[Path]:
    if not target.exists():
        raise InputError(Problem(str(target), "there is no such file or folder"))
    if not target.is_dir():
        return [target]
    scenarios = scenarios_in(target)
    if not scenarios:
        raise InputError(Problem(str(target), "holds no scenario (*.yaml)"))
    return scenarios
