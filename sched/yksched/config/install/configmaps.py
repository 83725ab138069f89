"""Reads the keys of a ConfigMap into a `Layer`, and notes what Kubernetes would refuse or YuniKorn would ignore.

The shim joins `data` and `binaryData` into one mapping of texts (upstream: FlattenConfigMaps and Decompress).
An `Entry` is one key of that mapping, with its text and its place in the file.
"""

import base64
import gzip
import io
import zlib

from attrs import evolve

from yksched.config.install.entries import Entry, Layer
from yksched.config.scalars import typed
from yksched.errors import Problem
from yksched.files import read_stream
from yksched.reading.document import MAX_YAML_BYTES, Value
from yksched.reading.fields import name_in


def configmap_layer(configmap: Value, name: str, file: str) -> Layer:
    """The keys that the shim gets from this ConfigMap. Faults are noted in the layer's errors and warnings."""
    layer = Layer(name, file)
    kind = name_in(configmap, "kind")
    if kind not in ("", "ConfigMap"):
        cause = f"Kubernetes has no kind '{kind}'; write ConfigMap"
        layer.errors.append(Problem(file, cause, configmap.line_of("kind")))
    for key, value in configmap.entries_under("data").items():
        _add_text(layer, Entry.of(key, value, file), value)
    for key, value in configmap.entries_under("binaryData").items():
        _add_binary(layer, Entry.of(key, value, file))
    return layer


def _add_text(layer: Layer, entry: Entry, value: Value) -> None:
    refused = f"Kubernetes refuses this ConfigMap, because {entry.key} is not text"
    if isinstance(value.data, dict | list):
        layer.errors.append(entry.problem(f"{refused}; write '{entry.key}: |'"))
    elif not isinstance(typed(value), str | None):  # It is a flag or a number without quotes.
        layer.errors.append(entry.problem(f"{refused}; put {entry.text} in quotes"))
    else:
        layer.entries[entry.key] = entry


def _add_binary(layer: Layer, entry: Entry) -> None:
    """Add a key of `binaryData`. The shim removes the last suffix, so that queues.yaml.gz becomes queues.yaml.

    If the suffix is gz, the text is the unpacked content. With any other suffix, the text is empty.
    """
    try:
        data = base64.b64decode(entry.text.replace("\n", "").replace("\r", ""), validate=True)
    except ValueError:
        layer.errors.append(entry.problem(f"Kubernetes refuses this ConfigMap, because {entry.key} is not base64"))
        return
    key, _, suffix = entry.key.rpartition(".")
    if suffix.lower() != "gz":
        cause = f"YuniKorn ignores {entry.key} under binaryData, where it reads only keys that end in .gz"
        layer.warnings.append(entry.problem(cause))
        layer.entries[key] = evolve(entry, text="")
        return
    try:
        content = read_stream(gzip.GzipFile(fileobj=io.BytesIO(data)), entry.file, MAX_YAML_BYTES)
    except (OSError, EOFError, zlib.error):
        layer.warnings.append(entry.problem(f"YuniKorn ignores {entry.key}, which is not whole gzip data"))
        return
    if key in layer.entries:
        layer.warnings.append(layer.entries[key].problem(f"YuniKorn ignores this, because {entry.key} overrides it"))
    # `block=False` says that the lines of the unpacked text are not lines of the file.
    unpacked = evolve(entry, text=content.decode(errors="replace"), block=False)
    if unpacked.text.encode() != content:
        unpacked = evolve(unpacked, error=f"{entry.key} does not hold UTF-8 text")
    layer.entries[key] = unpacked
