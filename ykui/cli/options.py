"""Options that several commands take, and opening the files that they name."""

import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

import click
from attrs import evolve

from yksched.config.loading import parse_layered_config
from yksched.config.model import Config
from yksched.engine.simulation import Simulation
from yksched.errors import InputError, Problem
from yksched.files import read_file, read_stream
from yksched.policy import Policy, load_policy
from yksched.reading.document import MAX_YAML_BYTES
from yksched.rules.releases import DEFAULT_RULES, RELEASES, Rules
from yksched.scenario.model import Scenario
from yksched.scenario.reading import load_scenario
from yksched.units import milliseconds
from yksched.variants.overrides import apply_overrides
from ykui.config_option import under_one_config
from ykui.console import gauge_of, progress, say
from ykui.shipped import find_policy, find_scenario, short_name
from ykui.wording.clock import Clock
from ykui.wording.typed_times import depends_on_the_end, parse_moment

# ykui's own message gives the cause if a file cannot be read, so click's check is off.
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


def policy_file(text: str) -> Policy:
    """The type of `--policy`. Loading a policy runs its file."""
    return load_policy(find_policy(text))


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
configs_option = click.option(
    "--config",
    "configs",
    type=FILE,
    multiple=True,
    metavar="FILE|-",
    help="Use this queue config for the whole run: bare, a ConfigMap or Helm values. Repeat it to layer values files.",
)
until_option = click.option("--until", metavar="TIME", help="End the run after 10m or, if it has a start, at 06:00.")
yunikorn_option = click.option(
    "--yunikorn",
    "rules",
    type=release,
    metavar="RELEASE",
    help=f"One of {', '.join(RELEASES)}. The default is the scenario's own, or else {DEFAULT_RULES.release}.",
)
policy_option = click.option(
    "--policy",
    type=policy_file,
    metavar="FILE.py",
    help="Order nodes, apps, queues or victims by the functions in this Python file, or by a shipped policy.",
)
plain_option = click.option("--plain", is_flag=True, help="Run the rules with no cache or shortcut. It is much slower.")
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON, and nothing else.")
force_option = click.option("--force", is_flag=True, help="Replace a file even if it is not ykui's earlier output.")


def open_scenario(
    name: str,
    configs: Sequence[Path] = (),
    until: str | None = None,
    rules: Rules | None = None,
    overrides: Mapping[str, str] | None = None,
    *,
    policy: Policy | None = None,
    plain: bool = False,
) -> Scenario:
    """Load a scenario from a path or by its shipped name, and apply the options that commands share.

    Warnings, and notes on what the options did, go to standard error.
    """
    scenario = evolve(load_scenario(find_scenario(name), rules), policy=policy, is_plain=plain)
    _warn(*scenario.config.warnings)
    if until is not None:
        with reading_option("--until"):
            scenario = evolve(scenario, until=parse_moment(until, Clock.of(scenario)._replace(has_end=False)))
    scenario, notes = changed(scenario, configs, overrides or {})
    _warn(*notes)
    return scenario


@contextmanager
def reading_option(option: str) -> Iterator[None]:
    """For a value that can be read only once the scenario or the recording is open."""
    try:
        yield
    except ValueError as error:
        raise click.BadParameter(str(error), param_hint=f"'{option}'") from None


def clock_for(text: str, scenario: Scenario) -> Clock:
    """The clock by which to read a typed time. Which day 05:10 means can be told only by running to the end."""
    clock = Clock.of(scenario)
    if not depends_on_the_end(text, clock):
        return clock
    with closing(Simulation(scenario)) as simulation, progress(gauge_of(simulation)):
        for _ in simulation.run():
            pass
        return clock.ending_at(simulation.now)


def changed(
    scenario: Scenario, configs: Sequence[Path], overrides: Mapping[str, str], option: str = "--config"
) -> tuple[Scenario, list[str]]:
    """The scenario with the config in these files and then the overrides, and notes that the user should see."""
    notes: list[str] = []
    if configs:
        scenario, notes = under_one_config(scenario, open_config(configs, scenario.rules), option)
    if overrides:
        refuse_several_values(overrides)
        scenario, problems = apply_overrides(scenario, overrides)
        notes += map(str, problems)
    return scenario, notes


def refuse_several_values(overrides: Mapping[str, str]) -> None:
    for path, value in overrides.items():
        if "," in value or ".." in value:  # A list or a range.
            raise click.UsageError(f"--set {path} takes one value here; to try several, use ykui sweep")


def config_arguments(configs: Sequence[Path]) -> list[str]:
    """The words of a command line that give these files."""
    return [word for path in configs for word in ("--config", str(path))]


def policy_arguments(scenario: Scenario) -> list[str]:
    """The words of a command line that run a scenario in the same way as this one."""
    words = ["--policy", short_name(Path(scenario.policy.file))] if scenario.policy else []
    return [*words, "--plain"] if scenario.is_plain else words


def refuse_to_overwrite(output: Path | None, *inputs: Path | str | None) -> None:
    """Refuse an output file that is one of the command's own inputs. Not even --force allows that."""
    if output is None or not output.is_file():
        return
    for each in inputs:
        if each and Path(each).is_file() and output.samefile(each):
            raise click.UsageError(f"{output} is an input of this command, and would be overwritten")


def open_config(paths: Sequence[Path], rules: Rules) -> Config:
    config = parse_layered_config([_read(path) for path in paths], rules)
    _warn(*config.warnings)
    return config


def _read(path: Path) -> tuple[str, bytes]:
    if path != STANDARD_STREAM:
        return str(path), read_file(path, MAX_YAML_BYTES)
    name = "standard input"
    if sys.stdin is None:
        raise InputError(Problem(name, "is closed, so there is no config to read"))
    return name, read_stream(sys.stdin.buffer, name, MAX_YAML_BYTES)


def _warn(*warnings: object) -> None:
    for warning in warnings:
        say(str(warning), "yellow", err=True)
