"""Finds a queue config in the file it is kept in: bare, a ConfigMap, Helm values, or what the REST API gives."""

import base64
from collections.abc import Iterator
from pathlib import Path

from attrs import evolve, frozen

from yksched.config.model import ConfigSource
from yksched.errors import InputError, Problem
from yksched.files import gunzip, read_file
from yksched.reading.document import MAX_YAML_BYTES, Value, parse_documents
from yksched.reading.fields import name_in, suggestion

KEY = "queues.yaml"
# Keys that the REST API adds around the config that it has loaded.
_REPLY_KEYS = ("checksum", "extra", "deadlockdetectionenabled", "deadlocktimeoutseconds")
# Under these the keys are the user's own, and keep their case.
_FREE_KEYS = ("max", "guaranteed", "properties", "maxresources", "resourceweights")


class NoQueuesError(InputError):
    """The file is readable, but no queue config is in it."""


Found = ConfigSource


@frozen
class _Holder:
    value: Value
    keys: tuple[str, ...]
    configmap: str
    in_manifest: bool


def find_config_in(path: Path) -> Found:
    data = read_file(path, MAX_YAML_BYTES)
    return find_config(parse_documents(data, str(path)), str(path), repr(data))


def find_config(documents: list[Value], file: str, text: str) -> Found:
    """`text` stands for the documents as they were written."""
    if not documents:
        return Found(None, file, "")
    only = documents[0] if len(documents) == 1 else Value(None, 1)
    in_dump = only.get("config") if only.get("timestamp") else None
    if in_dump or (only.get("Partitions") and only.get("Checksum")):
        return Found(_without_reply_keys(_as_in_yaml(in_dump or only)), file, text)
    if isinstance(only.data, dict) and "partitions" in only.data:
        return Found(_without_reply_keys(only) if "checksum" in only.data else only, file, text)
    holders = [holder for document in documents for holder in _holders(document, (), "", in_manifest=False)]
    # In a cluster, yunikorn-configs overrides yunikorn-defaults.
    holders = [holder for holder in holders if holder.configmap == "yunikorn-configs"] or holders
    found = list({each.text: each for each in (_unwrap(holder, file) for holder in holders)}.values())
    if len(found) > 1:
        lines = ", ".join(str(each.line) for each in found)
        raise InputError(Problem(file, f"holds {len(found)} different queue configs, at lines {lines}; keep one"))
    if not found:
        raise _nothing_in(documents, file)
    return found[0]


def _nothing_in(documents: list[Value], file: str) -> InputError:
    for document in documents:
        if document.get("partitions"):
            return InputError(Problem(file, "a bare queue config must be its file's only document", document.line))
        for key, value in document.data.items() if isinstance(document.data, dict) else ():
            if hint := suggestion(key, ["partitions"]) if isinstance(value.data, list) else "":
                return InputError(Problem(file, f"unknown key '{key}'{hint}", value.line))
    return NoQueuesError(Problem(file, f"holds no queues: it has neither 'partitions' nor a '{KEY}' key"))


def _without_reply_keys(document: Value) -> Value:
    if not isinstance(document.data, dict):
        return document
    return evolve(document, data={key: value for key, value in document.data.items() if key.lower() not in _REPLY_KEYS})


def _as_in_yaml(value: Value) -> Value:
    """As JSON, the REST API writes Go's capitalised names, and sections that are empty."""
    if isinstance(value.data, list):
        return evolve(value, data=[_as_in_yaml(item) for item in value.data])
    if not isinstance(value.data, dict):
        return value
    entries = {
        key.lower(): each if key.lower() in _FREE_KEYS else _as_in_yaml(each) for key, each in value.data.items()
    }
    return evolve(value, data={key: each for key, each in entries.items() if each.data})


def _holders(value: Value, keys: tuple[str, ...], configmap: str, *, in_manifest: bool) -> Iterator[_Holder]:
    if isinstance(value.data, list):
        for item in value.data:
            yield from _holders(item, (*keys, "-"), configmap, in_manifest=in_manifest)
    elif isinstance(value.data, dict):
        if (metadata := value.get("metadata")) and value.get("kind"):
            configmap, in_manifest = name_in(metadata), True
        for key, inner in value.data.items():
            old_chart = key == "configuration" and isinstance(inner.data, str) and "partitions" in inner.data
            if key in (KEY, f"{KEY}.gz") or old_chart:
                yield _Holder(inner, (*keys, key), configmap, in_manifest)
            else:
                yield from _holders(inner, (*keys, key), configmap, in_manifest=in_manifest)


def _unwrap(holder: _Holder, file: str) -> Found:
    value = holder.value
    if not isinstance(value.data, str):
        documents = [] if value.data is None else [value]
    elif value.style == "|" and "binaryData" not in holder.keys:
        documents = parse_documents(value.data, file, value.line + 1)
    else:
        # The text's lines are not the file's, so they are given as a place inside the value.
        file = f"{file}:{value.line}: {holder.keys[-1]}"
        documents = parse_documents(_decoded(value.data, holder.keys, file), file)
    document = documents[0] if documents else None  # YuniKorn reads no further than the first.
    text = repr(value.bare()) if document else ""
    keys = holder.keys
    warnings = []
    in_values_file = not holder.in_manifest and "-" not in keys
    if in_values_file and keys[-1] != "configuration" and "yunikornDefaults" not in keys[-2:-1]:
        cause = f"YuniKorn's Helm chart ignores queues under {'.'.join(keys)}; it reads yunikornDefaults.{KEY}"
        warnings.append(Problem(file, cause, value.line))
    return Found(document, file, text, value.line, tuple(warnings))


def _decoded(text: str, keys: tuple[str, ...], file: str) -> bytes:
    zipped = keys[-1].endswith(".gz")
    try:
        data = base64.b64decode(text) if zipped or "binaryData" in keys else text.encode()
    except ValueError as error:
        raise InputError(Problem(file, f"is not base64: {error}")) from None
    return gunzip(data, file, MAX_YAML_BYTES) if zipped else data
