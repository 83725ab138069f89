"""Finds the queue config in a file.

The file may be a *bare* config, which is a queues.yaml with nothing around it.
It may also be a reply of YuniKorn's REST API, or an install.
The result is a `ConfigSource`, whose first argument is the YAML of the config.
None there means an empty config, for which YuniKorn uses its default.
"""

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
    """The config in the YAML documents of one file.

    `text` identifies the content of the file. It is only compared, to see whether two configs are the same.
    Raises InputError if there is no config, or if there are two different ones. The config is not validated here.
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
