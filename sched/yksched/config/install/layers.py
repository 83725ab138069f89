"""The keys that YuniKorn's shim gets from a ConfigMap or from Helm values, each with its place in the user's file."""

import base64
import gzip
import io
import re
import zlib
from collections.abc import Sequence
from decimal import Decimal

from attrs import define, evolve, field, frozen

from yksched.config.model import ConfigSource
from yksched.config.syntax import typed
from yksched.errors import Problem
from yksched.files import read_stream
from yksched.reading.document import MAX_YAML_BYTES, Value, YamlSyntaxError, parse_documents
from yksched.reading.fields import name_in

DEFAULTS_MAP = "yunikorn-defaults"
CONFIGS_MAP = "yunikorn-configs"
QUEUES_KEY = "queues.yaml"
USES_DEFAULT = "so YuniKorn uses its default config: a queue for each namespace"  # The end of a warning.

DEFAULTS_KEY = "yunikornDefaults"
ADMISSION_KEY = "embedAdmissionController"
OLD_QUEUES_KEY = "configuration"
# No other chart is likely to have these.
OWN_KEYS = (DEFAULTS_KEY, ADMISSION_KEY, "operatorPlugins", "placeHolderImage", "enableSchedulerPlugin")
_OLD_FILTER_KEYS = ("processNamespaces", "bypassNamespaces", "labelNamespaces", "noLabelNamespaces")
_SMALLEST_WITH_EXPONENT = 1_000_000

_CONTENT_LINE = re.compile(r"^(?!---)[ \t]*[^#\s].*", re.MULTILINE)  # Not blank, not a comment, and not "---".
_CONFIG_START = re.compile(r"""\s*\{?\s*["']?(partitions|checksum)["']?\s*:""")


def begins_like_a_config(text: str) -> bool:
    """Whether a text is meant as a bare queue config, even if it is not valid YAML."""
    first = _CONTENT_LINE.search(text)
    return first is not None and _CONFIG_START.match(text, first.start()) is not None


@frozen
class Entry:
    """One key of a ConfigMap, with its text."""

    key: str
    text: str
    file: str
    line: int
    block: bool = False  # The text is a YAML block after "|", so its lines are lines of the file.
    error: str = ""  # If it is set, `as_config` reports it and does not read the text.

    @classmethod
    def of(cls, key: str, value: Value, file: str) -> "Entry":
        """The entry for a scalar. Any other value has no text."""
        if not isinstance(value.data, str):
            return cls(key, "", file, value.line)
        return cls(key, value.data, file, value.line, block=value.style == "|")

    def problem(self, cause: str) -> Problem:
        return Problem(self.file, cause, self.line or None)

    def holds_queues(self) -> bool:
        """Whether the text looks like a queue config. It need not be a valid one."""
        if self.key == QUEUES_KEY:
            return "partition" in self.text.lower()
        return "queues" in self.text and begins_like_a_config(self.text)

    @property
    def place(self) -> str:
        """What a message about the text gives as the name of the file.

        If the text is not a block, its lines are counted from its own start. The name is then "file:line: key".
        """
        if self.block:
            return self.file
        return str(self.problem(self.key))

    def documents(self) -> list[Value]:
        """The text as YAML, with its empty documents. Raises InputError."""
        if self.block:
            return parse_documents(self.text, self.file, self.line + 1, keep_empty=True)
        return parse_documents(self.text, self.place, keep_empty=True)

    def as_config(self) -> ConfigSource:
        """The text as a queue config that is not yet validated. Only a text of length 0 means the default config."""
        source = ConfigSource(None, self.place, text=repr(self.text), line=self.line)
        if self.error:
            return evolve(source, errors=(self.problem(self.error),))
        if not self.text:
            return evolve(source, text="", warnings=(self.problem(f"{self.key} is empty, {USES_DEFAULT}"),))
        try:
            documents = self.documents() or [Value(None, self.line)]
        except YamlSyntaxError as error:
            return evolve(source, errors=error.problems)
        return source.with_first_of(documents)


@define
class Layer:
    """One ConfigMap as the shim sees it. With any of the `errors`, none of it reaches the core."""

    name: str  # The name of the ConfigMap.
    file: str
    entries: dict[str, Entry] = field(factory=dict)
    errors: list[Problem] = field(factory=list)
    warnings: list[Problem] = field(factory=list)
    values: Value | None = None  # The Helm values that it was made from.


def configmap_layer(configmap: Value, name: str, file: str) -> Layer:
    """The shim joins `data` and `binaryData` (upstream: FlattenConfigMaps and Decompress)."""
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

    If the suffix is gz, the text is the decompressed content. With any other suffix, the text is empty.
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
    decompressed = evolve(entry, text=content.decode(errors="replace"), block=False)
    if decompressed.text.encode() != content:
        decompressed = evolve(decompressed, error=f"{entry.key} does not hold UTF-8 text")
    layer.entries[key] = decompressed


def is_chart_values(value: Value) -> bool:
    """Whether this mapping looks like values for YuniKorn's chart, by its keys or by the name of its image."""
    if any(key in value.entries() for key in OWN_KEYS):
        return True
    if "partitions" in name_in(value, OLD_QUEUES_KEY):
        return True
    image = value.get("image")
    return image is not None and name_in(image, "repository").endswith("yunikorn")


def has_admission_controller(values: Value) -> bool | None:
    """Whether the values ask for the admission controller. None if they do not say; the chart then installs it.

    For Helm, any text that is not empty is true, even "false" in quotes.
    """
    if ADMISSION_KEY not in values.entries():
        return None
    return bool(typed(values.entries()[ADMISSION_KEY]))


def chart_layer(files: Sequence[tuple[str, Value]]) -> Layer:
    """The ConfigMap that the chart writes (upstream: templates/yunikorn-defaults.yaml).

    The values of a later file override those of an earlier one.
    A key of yunikornDefaults overrides the older key for the same thing.
    """
    last_file, last_values = files[-1]
    layer = Layer(DEFAULTS_MAP, last_file, values=last_values)
    older: dict[str, tuple[Value, str]] = {}  # Each value with its file.
    defaults: dict[str, tuple[Value, str]] = {}
    for file, values in files:
        older |= {key: (value, file) for key, value in _older_keys(values).items()}
        if DEFAULTS_KEY in values.entries() and values.get(DEFAULTS_KEY) is None:
            defaults.clear()  # Helm merges mappings, but a null replaces one.
        defaults |= {key: (value, file) for key, value in values.entries_under(DEFAULTS_KEY).items()}
    layer.entries = {key: _quoted(key, value, file) for key, (value, file) in older.items() if value.data}
    for key, (value, file) in defaults.items():
        entry = _quoted(key, value, file)
        if key == QUEUES_KEY and key in layer.entries:
            cause = f"the Helm chart ignores {OLD_QUEUES_KEY}, because {DEFAULTS_KEY} has {QUEUES_KEY}"
            layer.warnings.append(layer.entries[key].problem(cause))
        if isinstance(value.data, dict) and not key.endswith(".yaml") and key != "queues":
            cause = f"YuniKorn ignores what is under {key}; {DEFAULTS_KEY} takes flat keys, such as service.policyGroup"
            layer.warnings.append(entry.problem(cause))
        layer.entries[key] = entry
    return layer


def _older_keys(values: Value) -> dict[str, Value]:
    """The values that the chart still takes from their older places, by their key in the ConfigMap."""
    found = {QUEUES_KEY: values.entries().get(OLD_QUEUES_KEY)}
    admission = values.entries_under("admissionController")
    for key in _OLD_FILTER_KEYS:
        found[f"admissionController.filtering.{key}"] = admission.get(key)
    return {key: value for key, value in found.items() if value is not None}


def _quoted(key: str, value: Value, file: str) -> Entry:
    """The entry that Helm's `quote` makes. It prints a value as Go does, which is not always what the user wrote."""
    entry = Entry.of(key, value, file)
    if isinstance(value.data, dict | list):
        error = f"the Helm chart needs the config as text, and garbles keys and lists; write '{key}: |'"
        return evolve(entry, text="map[...]", error=error)  # Go prints a mapping in this form, which is not YAML.
    content = typed(value)
    if isinstance(content, bool):
        return evolve(entry, text=str(content).lower())
    if isinstance(content, int | float):
        return evolve(entry, text=_go_float_text(content))
    return entry


def _go_float_text(number: float) -> str:
    """Helm holds every number as a float, so 1048576 comes out as 1.048576e+06."""
    digits = Decimal(repr(float(number))).normalize()
    if abs(number) < _SMALLEST_WITH_EXPONENT:
        return f"{digits:f}"
    mantissa, _, exponent = f"{digits:e}".partition("e")
    return f"{mantissa}e{int(exponent):+03}"
