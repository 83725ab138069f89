"""Options that several commands take, and opening the files that they name."""

import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

import click
from attrs import evolve

from yksched.config.loading import load_config, parse_config
from yksched.config.model import Config
from yksched.errors import InputError, Problem
from yksched.files import read_stream
from yksched.reading.document import MAX_YAML_BYTES
from yksched.rules.releases import DEFAULT_RULES, RELEASES, Rules
from yksched.scenario.model import Scenario
from yksched.scenario.reading import load_scenario
from yksched.units import milliseconds
from ykui.console import say
from ykui.shipped import find_scenario

# `readable=False` turns off click's check that the file can be read. ykui's own message gives the cause.
FILE = click.Path(path_type=Path, readable=False)
STANDARD_STREAM = Path("-")  # In place of a file, this means standard input or standard output.


def duration(text: object) -> int:
    """The type of an option such as `--until 10m`. Its value is milliseconds."""
    return milliseconds(str(text))


def release(text: str) -> Rules:
    """The type of an option such as `--yunikorn 1.8`."""
    if text not in RELEASES:
        raise ValueError(f"'{text}' is not one of the releases that ykui models: {', '.join(RELEASES)}")
    return RELEASES[text]


def paths_and_values(_context: click.Context, _option: click.Parameter, given: Sequence[str]) -> dict[str, str]:
    """The callback of a repeated option such as `--set nodes.gpu.count=8`."""
    values: dict[str, str] = {}
    for text in given:
        path, _, value = (part.strip() for part in text.partition("="))
        if not path or not value:
            raise click.BadParameter(f"'{text}' needs a path and a value, such as nodes.gpu.count=8")
        if path in values:
            raise click.BadParameter(f"{path} is set twice")
        values[path] = value
    return values


# The command gets it as `overrides: dict[str, str]`.
set_option = click.option(
    "--set",
    "overrides",
    multiple=True,
    callback=paths_and_values,
    metavar="PATH=VALUE",
    help="Change a setting, such as nodes.gpu.count=8, queues.root.ml.max.vcore=400 or load=1.5.",
)
repeat_option = click.option(
    "--repeat",
    type=click.IntRange(1, 1000),
    default=1,
    metavar="N",
    help="Tell change from luck: run N variants, with other ties and slightly other arrivals.",
)
config_option = click.option(
    "--config", type=FILE, metavar="FILE|-", help="Use this queue config: bare, a ConfigMap or Helm values."
)
until_option = click.option("--until", type=duration, metavar="TIME", help="End at this simulated time, such as 10m.")
# The command gets it as `rules: Rules | None`.
yunikorn_option = click.option(
    "--yunikorn",
    "rules",
    type=release,
    metavar="RELEASE",
    help=f"One of {', '.join(RELEASES)}. The default is the scenario's own, or else {DEFAULT_RULES.release}.",
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON, and nothing else.")
force_option = click.option("--force", is_flag=True, help="Replace a file even if it is not ykui's earlier output.")


def open_scenario(
    name: str,
    config: Path | None = None,
    until: int | None = None,
    rules: Rules | None = None,
    overrides: Mapping[str, str] | None = None,
) -> Scenario:
    """Load a scenario from a path or by its shipped name, and apply --config, --until, --yunikorn and --set.

    It prints the config's warnings. Raises InputError.
    """
    scenario = load_scenario(find_scenario(name), rules)
    _say_warnings(scenario.config)
    if until is not None:
        scenario = evolve(scenario, until=until)
    return changed(scenario, config, overrides)


def changed(scenario: Scenario, config: Path | None, overrides: Mapping[str, str] | None) -> Scenario:
    """The scenario with --config and then --set applied, where they are given."""
    if config is not None:
        scenario = scenario.with_config(_open_config(config, scenario.rules))
    if overrides:
        from yksched.variants.overrides import with_overrides  # Most commands start faster without it.

        for path, value in overrides.items():
            # In `ykui sweep`, a comma makes a list of values, and ".." makes a range.
            if "," in value or ".." in value:
                raise click.UsageError(f"--set {path} takes one value here; to try several, use ykui sweep")
        scenario = with_overrides(scenario, overrides)
    return scenario


def set_arguments(overrides: Mapping[str, str]) -> list[str]:
    """The words of a command line that give these overrides."""
    words = []
    for path, value in overrides.items():
        words += ["--set", f"{path}={value}"]
    return words


def refuse_to_overwrite(output: Path | None, *inputs: Path | str | None) -> None:
    """Refuse an output file that is one of the command's own inputs. Not even --force allows that."""
    if output is None or not output.is_file():
        return
    for each in inputs:
        if each and Path(each).is_file() and output.samefile(each):
            raise click.UsageError(f"{output} is an input of this command, and would be overwritten")


def _open_config(path: Path, rules: Rules) -> Config:
    if path == STANDARD_STREAM:
        name = "standard input"
        if sys.stdin is None:
            raise InputError(Problem(name, "is closed, so --config - has nothing to read"))
        config = parse_config(read_stream(sys.stdin.buffer, name, MAX_YAML_BYTES), name, rules)
    else:
        config = load_config(path, rules)
    _say_warnings(config)
    return config


def _say_warnings(config: Config) -> None:
    for warning in config.warnings:
        say(str(warning), "yellow", err=True)
