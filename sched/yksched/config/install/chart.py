"""What YuniKorn's Helm chart makes of its values (upstream: templates/yunikorn-defaults.yaml).

search.py calls `chart_layer` for each mapping that looks like Helm values.
The result is a `Layer`: the keys of the ConfigMap that the chart would write, with warnings about what it would ignore.
"""

from decimal import Decimal

from attrs import evolve

from yksched.config.install.entries import DEFAULTS_MAP, QUEUES_KEY, Entry, Layer
from yksched.config.scalars import typed
from yksched.reading.document import Value
from yksched.reading.fields import name_in

DEFAULTS_KEY = "yunikornDefaults"
ADMISSION_KEY = "embedAdmissionController"
OLD_QUEUES_KEY = "configuration"
# No other chart is likely to have these.
OWN_KEYS = (DEFAULTS_KEY, ADMISSION_KEY, "operatorPlugins", "placeHolderImage", "enableSchedulerPlugin")
_OLD_FILTER_KEYS = ("processNamespaces", "bypassNamespaces", "labelNamespaces", "noLabelNamespaces")
_SMALLEST_WITH_EXPONENT = 1_000_000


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


def chart_layer(values: Value, file: str) -> Layer:
    """The ConfigMap that the chart writes. A key of yunikornDefaults overrides the older key for the same thing."""
    layer = Layer(DEFAULTS_MAP, file)
    for key, value in _older_keys(values).items():
        layer.entries[key] = _quoted(key, value, file)
    for key, value in values.entries_under(DEFAULTS_KEY).items():
        entry = _quoted(key, value, file)
        if key == QUEUES_KEY and key in layer.entries:
            cause = f"the Helm chart ignores {OLD_QUEUES_KEY}, because {DEFAULTS_KEY} has {QUEUES_KEY}"
            layer.warnings.append(layer.entries[key].problem(cause))
        if isinstance(value.data, dict) and not key.endswith(".yaml"):
            cause = f"YuniKorn ignores what is under {key}; {DEFAULTS_KEY} takes flat keys, such as service.policyGroup"
            layer.warnings.append(entry.problem(cause))
        layer.entries[key] = entry
    return layer


def _older_keys(values: Value) -> dict[str, Value]:
    """The values that the chart still takes from their older places, by their key in the ConfigMap."""
    found = {QUEUES_KEY: values.get(OLD_QUEUES_KEY)}
    admission = values.entries_under("admissionController")
    for key in _OLD_FILTER_KEYS:
        found[f"admissionController.filtering.{key}"] = admission.get(key)
    return {key: value for key, value in found.items() if value is not None and value.data}


def _quoted(key: str, value: Value, file: str) -> Entry:
    """The entry that Helm's `quote` makes. It prints a value as Go does, which is not always what the user wrote."""
    entry = Entry.of(key, value, file)
    if isinstance(value.data, dict | list):
        error = f"the Helm chart needs the config as text, and garbles keys and lists; write '{key}: |'"
        return evolve(entry, text="map[...]", error=error)  # Go prints a mapping in this form, which is not YAML.
    content = typed(value)  # A value without quotes may be a flag or a number.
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
