"""Arguments that several commands take."""

from pathlib import Path
from typing import Any

import click
from attrs import evolve

from yksched.config.loading import load_config
from yksched.scenario.model import Scenario
from yksched.scenario.reader import load_scenario
from yksched.units import milliseconds
from ykui.shipped import find_scenario


def duration(text: Any) -> int:
    return milliseconds(str(text))


FILE = click.Path(path_type=Path, readable=False)

config_option = click.option("--config", type=FILE, metavar="FILE", help="Use this queue config, in any wrapper.")
until_option = click.option("--until", type=duration, metavar="TIME", help="End at this simulated time, such as 10m.")
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON, and nothing else.")


def open_scenario(name: str, config: Path | None = None, until: int | None = None) -> Scenario:
    return overridden(load_scenario(find_scenario(name)), config, until)


def overridden(scenario: Scenario, config: Path | None, until: int | None) -> Scenario:
    if config:
        scenario = scenario.with_config(load_config(config))
    return scenario if until is None else evolve(scenario, until=until)


def refuse_to_overwrite(output: Path | None, *inputs: Path | str | None) -> None:
    for each in filter(None, inputs):
        if output and output.is_file() and Path(each).is_file() and output.samefile(each):
            raise click.UsageError(f"{output} is an input of this command, and would be overwritten")
