"""The verdict on one file: a queue config in any wrapper, or a scenario."""

import re
from pathlib import Path
from typing import BinaryIO, Literal

from attrs import frozen

from yksched.config.loading import build_config
from yksched.config.wrappers import NoQueuesError, find_config
from yksched.errors import InputError, Problem
from yksched.files import read_file, read_stream
from yksched.reading.document import MAX_YAML_BYTES, YamlSyntaxError, parse_documents
from yksched.reading.fields import in_order
from yksched.scenario.reader import is_scenario, read_scenario
from ykui.check.config_traps import config_traps, wrapper_traps
from ykui.check.scenario_traps import scenario_traps

_SCENARIO_KEY = re.compile(rb"^(apps|nodes):", re.MULTILINE)


@frozen
class Verdict:
    """A config is `invalid` if YuniKorn would refuse it. A file is `unusable` if there is nothing to judge."""

    file: str
    status: Literal["valid", "invalid", "unusable"]
    kind: Literal["config", "scenario"] | None = None
    errors: tuple[Problem, ...] = ()
    warnings: tuple[Problem, ...] = ()


def judge(source: Path | BinaryIO) -> Verdict:
    file = str(source) if isinstance(source, Path) else "standard input"
    try:
        data = (
            read_file(source, MAX_YAML_BYTES) if isinstance(source, Path) else read_stream(source, file, MAX_YAML_BYTES)
        )
        return _judge(data, file)
    except InputError as error:
        return Verdict(file, "unusable", errors=error.problems)


def _judge(data: bytes, file: str) -> Verdict:
    try:
        documents = parse_documents(data, file)
    except YamlSyntaxError as error:
        if _SCENARIO_KEY.search(data):
            raise
        return Verdict(file, "invalid", "config", error.problems)
    if is_scenario(documents):
        traps = [*scenario_traps(read_scenario(documents, file))]
        return Verdict(file, "valid", "scenario", warnings=in_order(traps))
    try:
        found = find_config(documents, file, "")
        config = build_config(found)
    except NoQueuesError:
        raise
    except InputError as error:
        return Verdict(file, "invalid", "config", error.problems)
    traps = [*wrapper_traps(found, file), *config_traps(config)]
    return Verdict(file, "valid", "config", warnings=in_order(traps))
