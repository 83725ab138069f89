"""The config as YuniKorn's REST API gives it: in the reply of /ws/v1/config, and in a state dump."""

from attrs import evolve

from yksched.config.writing import TEXT_TABLES
from yksched.reading.document import Value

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
