"""Makes a validated `Config` from a file or from plain data. A config that YuniKorn refuses raises InputError."""

from pathlib import Path
from typing import Any

from attrs import evolve

from yksched.config.model import DEFAULT_PARTITION, Config, ConfigSource, Origin, Partition
from yksched.config.syntax import read_partitions
from yksched.config.validation import unbuildable, validate
from yksched.config.writing import TEXT_TABLES
from yksched.errors import InputError, Problem
from yksched.files import read_file
from yksched.reading.document import MAX_YAML_BYTES, Value, parse_documents, value_of
from yksched.reading.fields import Report, suggestion
from yksched.rules.releases import DEFAULT_RULES, Rules

# WAS config.replies
# The config as YuniKorn's REST API gives it: in the reply of /ws/v1/config, and in a state dump.

# The API adds these around the config that it has loaded.
_ADDED_KEYS = ("checksum", "extra", "deadlockdetectionenabled", "deadlocktimeoutseconds")
# In the mappings under these keys, the user chooses the names. So those names keep their case.
_FREE_TABLES = (*TEXT_TABLES, "resourceweights")


def reply_in(document: Value) -> Value | None:
    """The API's reply in this document, with its keys spelt as in queues.yaml.

    None if the document is neither a reply nor a state dump.
    """
    in_dump = document.get("config")
    if in_dump and document.get("timestamp"):  # A state dump.
        return _as_in_yaml(in_dump)
    if document.get("Partitions") and document.get("Checksum"):  # A reply in JSON.
        return _as_in_yaml(document)
    if "partitions" in document.entries() and "checksum" in document.entries():  # A reply in YAML.
        return document
    return None


def config_of(reply: Value) -> Value:
    """The reply without the keys that the API has added."""
    return evolve(reply, data={key: value for key, value in reply.entries().items() if key.lower() not in _ADDED_KEYS})


def _as_in_yaml(value: Value) -> Value:
    """A copy with the keys in lower case, and without empty values.

    That is needed because in JSON the API writes Go's capitalised names, and also writes empty sections.
    """
    if isinstance(value.data, list):
        return evolve(value, data=[_as_in_yaml(item) for item in value.data])
    if not isinstance(value.data, dict):
        return value
    entries = {}
    for key, inner in value.data.items():
        if key.lower() not in _FREE_TABLES:
            inner = _as_in_yaml(inner)
        if inner.data:
            entries[key.lower()] = inner
    return evolve(value, data=entries)


# WAS config.wrappers
# Finds the queue config in a file.
#
# The file may be a *bare* config, which is a queues.yaml with nothing around it.
# It may also be a reply of YuniKorn's REST API, or an install.
# The result is a `ConfigSource`, whose first argument is the YAML of the config.
# None there means an empty config, for which YuniKorn uses its default.


class NoQueuesError(InputError):
    """The file is readable, but no queue config can be found in it."""


def find_config_in(path: Path) -> ConfigSource:
    data = read_file(path, MAX_YAML_BYTES)
    return find_config(config_documents(data, str(path)), str(path), repr(data))


def config_documents(data: bytes, file: str) -> list[Value]:
    """The YAML documents of a file that may hold a config, the empty ones too. It may be a Terraform file."""
    from yksched.config.install import search as terraform  # Most runs have their config inline, and need none of this.

    text = data.decode("utf-8-sig", errors="replace")
    if terraform.is_terraform(text):
        return terraform.terraform_documents(text, file)
    return parse_documents(data, file, keep_empty=True)


def find_config(documents: list[Value], file: str, text: str) -> ConfigSource:
    """The config in the YAML documents of one file.

    `text` identifies the content of the file. It is only compared, to see whether two configs are the same.
    Raises InputError if there is no config, or if there are two different ones. The config is not validated here.
    """
    filled = [document for document in documents if document.data is not None]
    if not filled:
        return ConfigSource(None, file, "")
    reply = reply_in(filled[0])
    if reply is not None and len(filled) == 1:
        return ConfigSource(config_of(reply), file, text)
    if "partitions" in filled[0].entries():
        return ConfigSource(None, file, text).with_first_of(documents)
    return _config_of_install(filled, file)


def _config_of_install(documents: list[Value], file: str) -> ConfigSource:
    from yksched.config.install.merging import find_install  # Most runs have a bare config, and need none of this.

    install = find_install([(file, documents)])
    sets_no_queues = install.config is None or (install.config.document is None and not install.config.errors)
    if sets_no_queues and install.unread:  # `unread` lists places that may hold the queues, but could not be read.
        raise NoQueuesError(*install.unread)
    return install.config or _config_with_misspelt_key(documents, file)


def _config_with_misspelt_key(documents: list[Value], file: str) -> ConfigSource:
    """A bare config in which the key `partitions` has a typing mistake. Raises InputError if there is none."""
    for document in documents:
        if document.get("partitions"):
            cause = "this queue config comes after another YAML document, and YuniKorn reads only the first"
            raise InputError(Problem(file, cause, document.line))
        for key, value in document.entries().items():
            # `suggestion` is empty unless the key is spelt almost like "partitions".
            if isinstance(value.data, list) and suggestion(key, ["partitions"]):
                return ConfigSource(document, file, repr(document.bare()))
    cause = "holds no queues: it is neither a queue config, nor YuniKorn's ConfigMap, nor values for its Helm chart"
    raise NoQueuesError(Problem(file, cause))


# WAS config.loading
# Makes a validated `Config` from a file or from plain data. A config that YuniKorn refuses raises InputError.
#
# A `ConfigSource` is a config that has been found in a file, but not yet validated.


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
