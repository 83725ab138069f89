"""Makes a validated `Config` from a file or from plain data. A config that YuniKorn refuses raises InputError.

A `ConfigSource` is a config that has been found in a file, but not yet validated.
"""

from pathlib import Path
from typing import Any

from yksched.config.model import DEFAULT_PARTITION, Config, ConfigSource, Origin, Partition
from yksched.config.rule_validation import unbuildable
from yksched.config.syntax import read_partitions
from yksched.config.validation import validate
from yksched.config.wrappers import config_documents, find_config
from yksched.errors import InputError, Problem
from yksched.files import read_file
from yksched.reading.document import MAX_YAML_BYTES
from yksched.reading.fields import Report
from yksched.reading.plain import value_of
from yksched.rules import DEFAULT_RULES, Rules


def load_config(path: Path | str, rules: Rules = DEFAULT_RULES) -> Config:
    """The config in a file: a queues.yaml, a reply of the REST API, or an install. It must pass `runnable`."""
    return parse_config(read_file(Path(path), MAX_YAML_BYTES), str(path), rules)


def parse_config(text: bytes | str, file: str = "config", rules: Rules = DEFAULT_RULES) -> Config:
    """As `load_config`, for the content of a file."""
    if isinstance(text, str):
        text = text.encode()
    documents = config_documents(text, file)
    if all(document.data is None for document in documents):
        # An empty file usually comes from a command that failed. So it does not mean the default config here.
        raise InputError(Problem(file, "is empty, so it holds no queue config"))
    return runnable(build_config(find_config(documents, file, repr(text)), rules))


def config_from_data(data: Any, file: str = "config", rules: Rules = DEFAULT_RULES) -> Config:
    """The config that plain data describes, in the form that `config_to_data` gives."""
    return runnable(build_config(_source_from_data(data, file), rules))


def config_under(config: Config, rules: Rules) -> Config:
    """The same config, validated as the release with these rules would validate it."""
    if config.source is not None and config.rules == rules:
        return config
    return runnable(build_config(source_of(config), rules))


def source_of(config: Config) -> ConfigSource:
    """What a config was read from. For one that a program has built or changed, it is made from the model."""
    if config.source is not None:
        return config.source
    from yksched.config.writing import config_to_data  # Imported here so that reading a file does not load it.

    return _source_from_data(config_to_data(config), config.file or "config")


def _source_from_data(data: Any, file: str) -> ConfigSource:
    document = value_of(data, file)
    if not document.data:
        return ConfigSource(None, file, "")
    return find_config([document], file, repr(document.bare()))


def build_config(source: ConfigSource, rules: Rules = DEFAULT_RULES) -> Config:
    """Validate a config as YuniKorn does when it starts. The error holds every problem."""
    report = Report(source.file, list(source.errors))
    partitions: tuple[Partition, ...] = (DEFAULT_PARTITION,)
    if source.document is not None:
        partitions = read_partitions(source.document, rules, report)
        validate(partitions, rules, report)
    report.raise_any()
    return Config(partitions, Origin(source, rules, partitions))


def runnable(config: Config) -> Config:
    """Return the config if it has the partition called default, where pods run. Otherwise raise InputError.

    YuniKorn itself also loads a config without that partition.
    """
    if config.default is not None:
        return config
    line = None
    if config.partitions:
        line = config.partitions[0].source.line or None
    problem = Problem(config.file, "the config has no partition called default, where pods run", line)
    raise InputError(problem, *config.warnings)


def reload_problems(config: Config) -> tuple[Problem, ...]:
    """The placement rules of this config that cannot be built, as problems.

    YuniKorn starts with such a config, but refuses it as a new config while it is running.
    """
    if config.default is None:
        return ()
    report = Report(config.file)
    for broken in unbuildable(config.default):
        report.add(broken.rule.source.line, f"placement rule {broken.number}", broken.cause)
    return tuple(report.problems)


DEFAULT_CONFIG = build_config(ConfigSource(None, file="", text=""))
