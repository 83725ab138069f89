"""Finds the queue config in a file, and validates it. One that YuniKorn refuses raises InputError.

The file may be a bare queues.yaml, a reply of YuniKorn's REST API, or an install: Helm values, ConfigMaps, or
whatever holds those.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from yksched.config.install.terraform import is_terraform, terraform_documents
from yksched.config.model import DEFAULT_PARTITION, Config, ConfigSource, Origin, Partition
from yksched.config.syntax import read_partitions
from yksched.config.validation import unbuildable, validate
from yksched.config.writing import TEXT_TABLES, config_to_data
from yksched.errors import InputError, Problem
from yksched.files import read_file
from yksched.reading.document import MAX_YAML_BYTES, Value, parse_documents, value_of
from yksched.reading.fields import Report
from yksched.reading.scalars import suggestion
from yksched.rules.releases import DEFAULT_RULES, Rules

NO_DEFAULT_PARTITION = "the config has no partition called default, where pods run"
# An empty file usually comes from a command that failed, so it does not stand for the default config.
_EMPTY_FILE = "is empty, so it holds no queue config"
_KEYS_THAT_THE_API_ADDS = ("checksum", "extra", "deadlockdetectionenabled", "deadlocktimeoutseconds")
_TABLES_WITH_FREE_KEYS = (*TEXT_TABLES, "resourceweights")


class NoQueuesError(InputError):
    """The file is readable, but no queue config can be found in it."""


def load_config(path: Path | str, rules: Rules = DEFAULT_RULES) -> Config:
    return parse_config(read_file(Path(path), MAX_YAML_BYTES), str(path), rules)


def parse_config(text: bytes | str, file: str = "config", rules: Rules = DEFAULT_RULES) -> Config:
    data = text.encode() if isinstance(text, str) else text
    return runnable(build_config(config_in_text(data, file), rules))


def parse_layered_config(files: Sequence[tuple[str, bytes]], rules: Rules = DEFAULT_RULES) -> Config:
    """The config in several files, each given as its name and its content. Later Helm values override earlier ones."""
    if len(files) == 1:
        return parse_config(files[0][1], files[0][0], rules)
    parsed = [(file, config_documents(data, file)) for file, data in files]
    for (file, data), (_, documents) in zip(files, parsed, strict=True):
        if not data.strip():
            raise InputError(Problem(file, _EMPTY_FILE))
        if any(document.get("partitions") or reply_in(document) for document in documents):
            raise InputError(Problem(file, "is a whole queue config, so it cannot be layered with other files"))
    source = _config_of_install(parsed, layered=True)
    if source is None:
        raise _no_queues(", ".join(file for file, _ in files))
    return runnable(build_config(source, rules))


def config_from_data(data: Any, file: str = "config", rules: Rules = DEFAULT_RULES) -> Config:
    """The config that plain data describes, in the form that `config_to_data` gives."""
    return runnable(build_config(_source_from_data(data, file), rules))


def config_under(config: Config, rules: Rules) -> Config:
    """The same config, validated as the release with these rules would validate it."""
    if config.source is not None and config.rules == rules:
        return config
    return runnable(build_config(source_of(config), rules))


def build_config(source: ConfigSource, rules: Rules = DEFAULT_RULES) -> Config:
    """Validate a config as YuniKorn does when it starts. The error holds every problem."""
    report = Report(source.file, source.errors)
    config = _read(source, rules, report)
    if source.document is not None:
        validate(config.partitions, rules, report)
    report.raise_any()
    return config


def unvalidated_config(source: ConfigSource, rules: Rules) -> Config:
    """A config whose values need not fit together, so that an edit can repair it."""
    report = Report(source.file, source.errors)
    config = _read(source, rules, report)
    report.raise_any()
    return runnable(config)


def _read(source: ConfigSource, rules: Rules, report: Report) -> Config:
    partitions: tuple[Partition, ...] = (DEFAULT_PARTITION,)
    if source.document is not None:
        partitions = read_partitions(source.document, rules, report)
    return Config(partitions, Origin(source, rules, partitions))


def runnable(config: Config) -> Config:
    """The config, if it has the partition where pods run. YuniKorn itself also loads one that does not."""
    if config.default is not None:
        return config
    line = config.partitions[0].source.line if config.partitions else None
    raise InputError(Problem(config.file, NO_DEFAULT_PARTITION, line or None), *config.warnings)


def reload_problems(config: Config) -> tuple[Problem, ...]:
    """The placement rules that cannot be built. YuniKorn starts with those, but refuses them while it is running."""
    if config.default is None:
        return ()
    report = Report(config.file)
    for broken in unbuildable(config.default):
        report.add(broken.rule.source.line, f"placement rule {broken.number}", broken.cause)
    return tuple(report.problems)


def source_of(config: Config) -> ConfigSource:
    """What a config was read from. For one that a program has built or changed, it is made from the model."""
    return config.source or _source_from_data(config_to_data(config), config.file or "config")


def _source_from_data(data: Any, file: str) -> ConfigSource:
    document = value_of(data, file)
    if not document.data:
        return ConfigSource(None, file, "")
    return find_config([document], file, repr(document.bare()))


def find_config_in(path: Path) -> ConfigSource:
    """An empty file gives YuniKorn's default config."""
    data = read_file(path, MAX_YAML_BYTES)
    return find_config(config_documents(data, str(path)), str(path), repr(data))


def config_in_text(data: bytes, file: str) -> ConfigSource:
    """An empty file is refused."""
    documents = config_documents(data, file)
    if all(document.data is None for document in documents):
        raise InputError(Problem(file, _EMPTY_FILE))
    return find_config(documents, file, repr(data))


def config_documents(data: bytes, file: str) -> list[Value]:
    """The YAML documents of a file that may hold a config, the empty ones too. It may be a Terraform file."""
    text = data.decode("utf-8-sig", errors="replace")
    if is_terraform(text):
        return terraform_documents(text, file)
    return parse_documents(data, file, keep_empty=True)


def find_config(documents: list[Value], file: str, text: str) -> ConfigSource:
    """The config in one file, not yet validated. Raises InputError if there is none, or two different ones."""
    filled = [document for document in documents if document.data is not None]
    if not filled:
        return ConfigSource(None, file, "")
    reply = reply_in(filled[0])
    if reply is not None and len(filled) == 1:
        return ConfigSource(config_of(reply), file, text)
    if "partitions" in filled[0].entries():
        return ConfigSource(None, file, text).with_first_of(documents)
    return _config_of_install([(file, filled)]) or _config_with_misspelt_key(filled, file)


def _config_of_install(files: list[tuple[str, list[Value]]], *, layered: bool = False) -> ConfigSource | None:
    from yksched.config.install.merging import find_install  # Most runs have a bare config, and start sooner so.

    install = find_install(files, layered=layered)
    sets_no_queues = install.config is None or (install.config.document is None and not install.config.errors)
    if sets_no_queues and install.unread:
        raise NoQueuesError(*install.unread)
    return install.config


def _config_with_misspelt_key(documents: list[Value], file: str) -> ConfigSource:
    for document in documents:
        if document.get("partitions"):
            cause = "this queue config comes after another YAML document, and YuniKorn reads only the first"
            raise InputError(Problem(file, cause, document.line))
        for key, value in document.entries().items():
            if isinstance(value.data, list) and suggestion(key, ["partitions"]):
                return ConfigSource(document, file, repr(document.bare()))
    raise _no_queues(file)


def _no_queues(file: str) -> NoQueuesError:
    cause = "holds no queues: it is neither a queue config, nor YuniKorn's ConfigMap, nor values for its Helm chart"
    return NoQueuesError(Problem(file, cause))


def reply_in(document: Value) -> Value | None:
    """The reply of /ws/v1/config, if the document is one or is a state dump. Its keys are spelt as in queues.yaml."""
    in_dump = document.get("config")
    if in_dump and document.get("timestamp"):
        return _as_in_yaml(in_dump)
    if document.get("Partitions") and document.get("Checksum"):
        return _as_in_yaml(document)
    if "partitions" in document.entries() and "checksum" in document.entries():
        return document
    return None


def config_of(reply: Value) -> Value:
    entries = {key: value for key, value in reply.entries().items() if key.lower() not in _KEYS_THAT_THE_API_ADDS}
    return reply.with_data(entries)


def _as_in_yaml(value: Value) -> Value:
    """In JSON, the API writes Go's capitalised names, and empty sections too."""
    if isinstance(value.data, list):
        return value.with_data([_as_in_yaml(item) for item in value.data])
    if not isinstance(value.data, dict):
        return value
    entries = {}
    for key, inner in value.data.items():
        converted = inner if key.lower() in _TABLES_WITH_FREE_KEYS else _as_in_yaml(inner)
        if converted.data:
            entries[key.lower()] = converted
    return value.with_data(entries)


DEFAULT_CONFIG = build_config(ConfigSource(None, file="", text=""))
