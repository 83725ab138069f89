"""Puts the parts of an install together, and picks the config that the core gets."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping

from attrs import evolve, field, frozen

from yksched.config.install.layers import CONFIGS_MAP, DEFAULTS_MAP, QUEUES_KEY, USES_DEFAULT, Entry, Layer
from yksched.config.install.search import Search, Stray
from yksched.config.model import ConfigSource, go_regex
from yksched.errors import InputError, Problem
from yksched.reading.document import Value
from yksched.reading.fields import suggestion
from yksched.units import nanoseconds

# WAS config.install.settings
# The settings that lie beside the queues, as the shim and the admission controller parse them.
#
# Each known setting has a check, which raises ValueError for a bad value. `str` is the check that takes any text.
# `merging.py` adds the errors and warnings from here to those of the queue config.

POLICY_GROUP = "service.policyGroup"
_GO_FLAGS = ("1", "t", "T", "true", "True", "TRUE", "0", "f", "F", "false", "False", "FALSE")


def _flag(text: str) -> None:
    if text not in _GO_FLAGS:
        raise ValueError(f"'{text}' is not true or false")


def _duration(text: str) -> None:
    """Go accepts a negative duration and `nanoseconds` does not, so the sign is removed first."""
    nanoseconds(text.removeprefix("-"))


def _whole_number(bits: int) -> Callable[[str], None]:
    def check(text: str) -> None:
        if re.fullmatch(r"[0-9.]+e\+[0-9]+", text):
            raise ValueError(f"'{text}' is not a whole number; Helm writes a large number so, unless it is in quotes")
        if not re.fullmatch(r"[+-]?[0-9]{1,30}", text) or not -(2 ** (bits - 1)) <= int(text) < 2 ** (bits - 1):
            raise ValueError(f"'{text}' is not a whole number of {bits} bits")

    return check


def _expressions(text: str) -> None:
    for expression in text.split(","):
        go_regex(expression.strip())


_Check = Callable[[str], object]

# One bad value here makes the shim drop the whole ConfigMap (upstream: parseConfig).
_SHIM_SETTINGS: Mapping[str, _Check] = {
    "service.clusterId": str,
    POLICY_GROUP: str,
    "service.schedulingInterval": _duration,
    "service.volumeBindTimeout": _duration,
    "service.eventChannelCapacity": _whole_number(32),
    "service.dispatchTimeout": _duration,
    "service.disableGangScheduling": _flag,
    "service.enableConfigHotRefresh": _flag,
    "service.placeholderImage": str,
    "service.placeholderRunAsUser": _whole_number(64),
    "service.placeholderRunAsGroup": _whole_number(64),
    "service.placeholderFsGroup": _whole_number(64),
    "service.nodeInstanceTypeNodeLabelKey": str,
    "service.operatorPlugins": str,
    "kubernetes.qps": _whole_number(32),
    "kubernetes.burst": _whole_number(32),
    "admissionController.filtering.generateUniqueAppId": _flag,
}
# For a bad value here, the admission controller uses the default (upstream: am_conf.go).
_ADMISSION_SETTINGS: Mapping[str, _Check] = {
    "admissionController.webHook.amServiceName": str,
    "admissionController.webHook.schedulerServiceAddress": str,
    "admissionController.filtering.processNamespaces": _expressions,
    "admissionController.filtering.bypassNamespaces": _expressions,
    "admissionController.filtering.labelNamespaces": _expressions,
    "admissionController.filtering.noLabelNamespaces": _expressions,
    "admissionController.accessControl.bypassAuth": _flag,
    "admissionController.accessControl.trustControllers": _flag,
    "admissionController.accessControl.systemUsers": _expressions,
    "admissionController.accessControl.externalUsers": _expressions,
    "admissionController.accessControl.externalGroups": _expressions,
}
_KNOWN = (*_SHIM_SETTINGS, *_ADMISSION_SETTINGS)
_PREFIXES = ("service.", "kubernetes.", "admissioncontroller.")


def setting_errors(entries: Mapping[str, Entry]) -> Iterator[Problem]:
    """The bad settings of the shim. With one, YuniKorn does not start, or ignores the whole update if it is running."""
    for key, entry in entries.items():
        fault = _fault(_SHIM_SETTINGS.get(key, str), entry.text)
        if fault:
            yield entry.problem(f"{key}: {fault}. For one bad setting, YuniKorn drops all the others and the queues")


def setting_warnings(entries: Mapping[str, Entry]) -> Iterator[Problem]:
    """The settings that have no effect."""
    for key, entry in entries.items():
        if key not in _KNOWN and key.lower().startswith(_PREFIXES):
            yield entry.problem(f"the unknown setting '{key}' is ignored{suggestion(key, _KNOWN)}")
        fault = _fault(_ADMISSION_SETTINGS.get(key, str), entry.text)
        if fault:
            yield entry.problem(f"{key} is ignored, and the default is used: {fault}")


def _fault(check: _Check, text: str) -> str | None:
    try:
        check(text)
    except ValueError as error:
        return str(error)
    return None


# WAS config.install.merging
# Puts the parts of an install together, and picks the config that the core gets.
#
# A *layer* is one ConfigMap. A *stray* is a queue config in a place where YuniKorn does not look.
# The *policy group* is the setting that names the key with the queues. By default that key is queues.yaml.
# A `Search` goes through the documents, and collects the layers, the strays and the versions that it finds in them.


@frozen
class Install:
    """What some files say about one install of YuniKorn. A field is None if they do not say."""

    # Its `document` is None if the files install YuniKorn but set no queues.
    config: ConfigSource | None = None
    # The keys beside the queues, such as service.disableGangScheduling, with their text.
    settings: Mapping[str, str] = field(factory=dict)
    admission_controller: bool | None = None  # Whether it is installed.
    version: str | None = None  # That of the scheduler's image, or else that of the chart.
    # Places that may hold more of the install, but could not be read.
    unread: tuple[Problem, ...] = ()


def find_install(files: Iterable[tuple[str, list[Value]]]) -> Install:
    """The install in these files, each given as its name and its documents. A later file overrides an earlier one.

    Raises InputError if they hold two different queue configs, and neither overrides the other.
    """
    search = Search()
    for file, documents in files:
        for document in documents:
            search.add(document, file)
    entries = _merged(search.layers)
    settings = {key: entry.text for key, entry in entries.items() if not key.endswith(".yaml")}
    version = search.image_version or search.chart_version
    config = _config(search, entries)
    if config is not None:
        config = evolve(config, version=version)
    return Install(
        config=config,
        settings=settings,
        admission_controller=_has_admission_controller(search),
        version=version,
        unread=tuple(search.unread),
    )


def _has_admission_controller(search: Search) -> bool | None:
    if "yunikorn-scheduler" in search.deployments:
        return "yunikorn-admission-controller" in search.deployments
    return search.admission_controller


def _merged(layers: list[Layer]) -> dict[str, Entry]:
    """The keys of all layers. Those of yunikorn-configs override those of yunikorn-defaults."""
    entries: dict[str, Entry] = {}
    for name in (DEFAULTS_MAP, CONFIGS_MAP):
        for layer in layers:
            if layer.name == name:
                entries |= layer.entries
    return entries


def _config(search: Search, entries: dict[str, Entry]) -> ConfigSource | None:
    """The config to validate, with all errors and warnings of the install. None if there is no layer and no stray."""
    key = QUEUES_KEY
    if POLICY_GROUP in entries:
        key = f"{entries[POLICY_GROUP].text}.yaml"
    strays = [*search.strays, *_under_other_keys(entries, key)]

    if key in entries:
        source = _only_one(_versions_of(key, search.layers))
        # A stray with the same content needs no warning. It is usually a YAML anchor that the right key refers to.
        strays = [stray for stray in strays if _content(stray.source) != _content(source)]
    elif strays and POLICY_GROUP not in entries:
        # The stray is probably the config that the user meant, so it is used. `is_read=False` notes that YuniKorn
        # does not read it there. A tool that these files do not show may still move it to the right place.
        source = evolve(_only_one([stray.source for stray in strays]), is_read=False)
    elif search.layers:
        source = _default_config(search.layers[0].file, key)
    else:
        return None

    errors = [*source.errors, *setting_errors(entries)]
    warnings = [*source.warnings, *setting_warnings(entries), *_packed_as_text(entries, key)]
    warnings += [stray.warning for stray in strays]
    for layer in search.layers:
        errors += layer.errors
        warnings += layer.warnings
    return evolve(source, errors=tuple(errors), warnings=tuple(warnings))


def _default_config(file: str, key: str) -> ConfigSource:
    warning = Problem(file, f"it sets no {key}, {USES_DEFAULT}")
    return ConfigSource(None, file, text="", warnings=(warning,))


def _under_other_keys(entries: dict[str, Entry], key: str) -> list[Stray]:
    """Queues in the right ConfigMap, but under a key that the policy group does not name."""
    strays = []
    for other_key, entry in entries.items():
        if other_key != key and entry.holds_queues():
            cause = f"YuniKorn ignores queues under the key {entry.key}; it reads {key}, which {POLICY_GROUP} chooses"
            strays.append(Stray(entry.as_config(), entry.problem(cause)))
    return strays


def _packed_as_text(entries: dict[str, Entry], key: str) -> list[Problem]:
    """A warning if a key such as queues.yaml.gz is given as text. The shim unpacks it only under `binaryData`."""
    entry = entries.get(f"{key}.gz")
    if entry is None:
        return []
    return [entry.problem(f"YuniKorn ignores {entry.key} here; it unpacks a key only under a ConfigMap's binaryData")]


def _versions_of(key: str, layers: list[Layer]) -> list[ConfigSource]:
    """The configs under this key, in the ConfigMap that wins. Files may hold that ConfigMap more than once."""
    with_key = [layer for layer in layers if key in layer.entries]
    overriding = [layer for layer in with_key if layer.name == CONFIGS_MAP]
    return [layer.entries[key].as_config() for layer in overriding or with_key]


def _only_one(sources: list[ConfigSource]) -> ConfigSource:
    """The first of these configs. Raises InputError if another one differs from it."""
    first = sources[0]
    for other in sources[1:]:
        if _content(other) != _content(first):
            cause = f"holds a second, different queue config, after the one at {first.file}:{first.line}; keep one"
            raise InputError(Problem(other.file, cause, other.line))
    return first


def _content(source: ConfigSource) -> object:
    """What is compared to see whether two configs are the same. `bare` gives the data without line numbers."""
    if source.document is None:
        return source.text
    return source.document.bare()
