"""Puts the parts of an install together, and picks the config that the core gets."""

from collections.abc import Iterable, Mapping

from attrs import evolve, field, frozen

from yksched.config.install.layers import CONFIGS_MAP, DEFAULTS_MAP, QUEUES_KEY, USES_DEFAULT, Entry, Layer, chart_layer
from yksched.config.install.search import Misplaced, Search
from yksched.config.install.settings import POLICY_GROUP, setting_errors, setting_warnings
from yksched.config.model import ConfigSource
from yksched.errors import InputError, Problem
from yksched.reading.document import Value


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


def find_install(files: Iterable[tuple[str, list[Value]]], *, layered: bool = False) -> Install:
    """The install in these files, each given as its name and its documents.

    With `layered`, the files' Helm values are merged in their order, as by `helm install -f a.yaml -f b.yaml`.
    Raises InputError if they hold two different queue configs, and neither overrides the other.
    """
    search = Search()
    for file, documents in files:
        for document in documents:
            search.add(document, file)
    values = [(layer.file, layer.values) for layer in search.layers if layer.values is not None]
    if layered and values:
        search.layers = [chart_layer(values), *(layer for layer in search.layers if layer.values is None)]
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
    """The config to validate, with all errors and warnings of the install. None if there is no install."""
    key = f"{entries[POLICY_GROUP].text}.yaml" if POLICY_GROUP in entries else QUEUES_KEY
    known = {each.source.text for each in search.misplaced}
    misplaced = search.misplaced + [each for each in _under_other_keys(entries, key) if each.source.text not in known]

    if key in entries:
        source = _only_one(_versions_of(key, search.layers))
        # A copy with the same content needs no warning. It is usually a YAML anchor that the right key refers to.
        misplaced = [each for each in misplaced if _content(each.source) != _content(source)]
    elif misplaced and POLICY_GROUP not in entries:
        # It is probably the config that the user meant, so it is used. `is_read=False` notes that YuniKorn
        # does not read it there. A tool that these files do not show may still move it to the right place.
        source = evolve(_only_one([each.source for each in misplaced]), is_read=False)
    elif search.layers:
        source = _default_config(search.layers[0].file, key)
    else:
        return None

    errors = [*source.errors, *setting_errors(entries)]
    warnings = [*source.warnings, *setting_warnings(entries), *_compressed_as_text(entries, key)]
    warnings += [each.warning for each in misplaced]
    for layer in search.layers:
        errors += layer.errors
        warnings += layer.warnings
    return evolve(source, errors=tuple(errors), warnings=tuple(warnings))


def _default_config(file: str, key: str) -> ConfigSource:
    warning = Problem(file, f"it sets no {key}, {USES_DEFAULT}")
    return ConfigSource(None, file, text="", warnings=(warning,))


def _under_other_keys(entries: dict[str, Entry], key: str) -> list[Misplaced]:
    """Queues in the right ConfigMap, but under a key that the policy group does not name."""
    misplaced = []
    for other_key, entry in entries.items():
        if other_key != key and entry.holds_queues():
            cause = f"YuniKorn ignores queues under the key {entry.key}; it reads {key}, which {POLICY_GROUP} chooses"
            misplaced.append(Misplaced(entry.as_config(), entry.problem(cause)))
    return misplaced


def _compressed_as_text(entries: dict[str, Entry], key: str) -> list[Problem]:
    """A warning if a key such as queues.yaml.gz is given as text. The shim decompresses it only under `binaryData`."""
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
    """What is compared to see whether two configs are the same."""
    if source.document is None:
        return source.text
    return source.document.bare()
