"""From a file or an inline value to a config that YuniKorn would load."""

from pathlib import Path

from yksched.config.model import DEFAULT_PARTITION, Config
from yksched.config.syntax import read_partitions
from yksched.config.validation import validate
from yksched.config.wrappers import Found, find_config_in
from yksched.errors import InputError, Problem
from yksched.reading.fields import Report

DEFAULT_CONFIG = Config((DEFAULT_PARTITION,))


def load_config(path: Path) -> Config:
    """The config in a file, whatever it is wrapped in, if a scenario can run on it."""
    return runnable(build_config(find_config_in(path)))


def build_config(found: Found) -> Config:
    """Raises InputError, with every problem, if YuniKorn would refuse the config."""
    if found.document is None:
        return DEFAULT_CONFIG
    report = Report(found.file)
    partitions = read_partitions(found.document, report)
    validate(partitions, report)
    report.raise_any()
    return Config(partitions, found.text, found.file)


def runnable(config: Config) -> Config:
    if config.default is None:
        line = config.partitions[0].source.line if config.partitions else None
        raise InputError(Problem(config.file, "the config has no partition called default, where pods run", line))
    return config
