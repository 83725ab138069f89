"""The config as YuniKorn's REST API gives it: in the reply of /ws/v1/config, and in a state dump."""

from attrs import evolve

from yksched.config.writing import TEXT_TABLES
from yksched.reading.document import Value

# The API adds these around the config that it has loaded.
_ADDED_KEYS = ("checksum", "extra", "deadlockdetectionenabled", "deadlocktimeoutseconds")
# Below these the keys are the user's own, and keep their case.
_FREE_TABLES = (*TEXT_TABLES, "resourceweights")


def reply_in(document: Value) -> Value | None:
    """The API's reply, with the keys that it has as YAML. None if the document is no reply and no state dump."""
    in_dump = document.get("config")
    if in_dump and document.get("timestamp"):
        return _as_in_yaml(in_dump)
    if document.get("Partitions") and document.get("Checksum"):
        return _as_in_yaml(document)
    if "partitions" in document.entries() and "checksum" in document.entries():
        return document
    return None


def config_of(reply: Value) -> Value:
    return evolve(reply, data={key: value for key, value in reply.entries().items() if key.lower() not in _ADDED_KEYS})


def _as_in_yaml(value: Value) -> Value:
    """As JSON, the API writes Go's capitalised names, and writes sections that are empty."""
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
