"""Finds a queue config in the file that it is kept in: bare, in a reply of the REST API, or in an install."""

from pathlib import Path

from yksched.config import replies
from yksched.config.model import ConfigSource
from yksched.errors import InputError, Problem
from yksched.files import read_file
from yksched.reading.document import MAX_YAML_BYTES, Value, parse_documents
from yksched.reading.fields import suggestion


class NoQueuesError(InputError):
    """The file is readable, but no queue config can be found in it."""


def find_config_in(path: Path) -> ConfigSource:
    data = read_file(path, MAX_YAML_BYTES)
    return find_config(config_documents(data, str(path)), str(path), repr(data))


def config_documents(data: bytes, file: str) -> list[Value]:
    """The YAML documents of a file that may hold a config, the empty ones too. It may be a Terraform file."""
    from yksched.config.install import terraform  # Most runs have their config inline, and need none of this.

    text = data.decode("utf-8-sig", errors="replace")
    if terraform.is_terraform(text):
        return terraform.terraform_documents(text, file)
    return parse_documents(data, file, keep_empty=True)


def find_config(documents: list[Value], file: str, text: str) -> ConfigSource:
    """The config in the documents of one file. `text` stands for them as they were written.

    Raises InputError if there is no one config to judge. That YuniKorn would refuse it is no error here.
    """
    filled = [document for document in documents if document.data is not None]
    if not filled:
        return ConfigSource(None, file, "")
    reply = replies.reply_in(filled[0])
    if reply is not None and len(filled) == 1:
        return ConfigSource(replies.config_of(reply), file, text)
    if "partitions" in filled[0].entries():
        return ConfigSource(None, file, text).with_first_of(documents)
    return _config_of_install(filled, file)


def _config_of_install(documents: list[Value], file: str) -> ConfigSource:
    from yksched.config.install import find_install  # Most runs have a bare config, and need none of this.

    install = find_install([(file, documents)])
    sets_no_queues = install.config is None or (install.config.document is None and not install.config.errors)
    if sets_no_queues and install.unread:
        raise NoQueuesError(*install.unread)
    return install.config or _config_with_misspelt_key(documents, file)


def _config_with_misspelt_key(documents: list[Value], file: str) -> ConfigSource:
    """The last resort: a bare config whose first key is a slip for `partitions`. Otherwise it raises InputError."""
    for document in documents:
        if document.get("partitions"):
            cause = "this queue config comes after another YAML document, and YuniKorn reads only the first"
            raise InputError(Problem(file, cause, document.line))
        for key, value in document.entries().items():
            if isinstance(value.data, list) and suggestion(key, ["partitions"]):
                return ConfigSource(document, file, repr(document.bare()))
    cause = "holds no queues: it is neither a queue config, nor YuniKorn's ConfigMap, nor values for its Helm chart"
    raise NoQueuesError(Problem(file, cause))
