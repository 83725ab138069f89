"""Looks through YAML documents for the parts of an install, wherever other tools have put them."""

import re
from typing import NamedTuple

from yksched.config.install.layers import (
    CONFIGS_MAP,
    DEFAULTS_KEY,
    DEFAULTS_MAP,
    OLD_QUEUES_KEY,
    OWN_KEYS,
    QUEUES_KEY,
    Entry,
    Layer,
    chart_layer,
    configmap_layer,
    has_admission_controller,
    is_chart_values,
)
from yksched.config.model import ConfigSource
from yksched.errors import Problem
from yksched.reading.document import MAX_DEPTH, Value, YamlSyntaxError
from yksched.reading.fields import name_in

MAX_TEXTS_IN_TEXTS = 3  # A text can hold YAML that holds such a text again. The search goes only this deep.
# A text with one of these words is parsed as YAML. Argo CD, for example, keeps Helm values in a text.
_TELLING_WORDS = (*OWN_KEYS, "partitions:", CONFIGS_MAP, DEFAULTS_MAP, "tag: scheduler-")
_KEYS_FOR_OTHER_FILES = ("valueFiles", "valuesFrom", "valuesFile")

_VERSION = r"v?([0-9]+\.[0-9]+(?:\.[0-9]+)?)"
_IMAGE_TAG = rf"scheduler-(?:plugin-)?(?:amd64-|arm64v8-)?{_VERSION}"
_NO_VERSION = "0.0.0"  # That of a chart in YuniKorn's repository, before it is released.


class Misplaced(NamedTuple):
    """Queues in a place where YuniKorn does not look, and the warning that says so."""

    source: ConfigSource
    warning: Problem


class _Place(NamedTuple):
    """Where the search is."""

    file: str
    keys: tuple[str, ...] = ()  # Those that lead here from the top of the document.
    texts: int = 0  # How many texts around this place were read as YAML.
    depth: int = 0  # The levels above this place, in all of those texts together.
    in_chart_values: bool = False  # This place is inside Helm values that have been read as a layer already.

    def below(self, key: str) -> "_Place":
        return self._replace(keys=(*self.keys, key), depth=self.depth + 1)


class Search:
    """What has been found in the documents that were added."""

    def __init__(self) -> None:
        self.layers: list[Layer] = []
        self.misplaced: list[Misplaced] = []
        self.unread: list[Problem] = []  # Places that may hold queues, but cannot be read from here.
        self.image_version: str | None = None
        self.chart_version: str | None = None
        self.admission_controller: bool | None = None  # Whether Helm values ask for it. None if they do not say.
        self.deployments: set[str] = set()
        # By id, since aliases share their data. The objects are kept so that no id is used again.
        self._visited: dict[int, object] = {}

    def add(self, document: Value, file: str) -> None:
        self._visit(document, _Place(file))

    def _visit(self, value: Value, place: _Place) -> None:
        if id(value.data) in self._visited or place.depth > MAX_DEPTH:
            return
        self._visited[id(value.data)] = value.data
        if isinstance(value.data, str):
            self._visit_text(value, place)
        elif isinstance(value.data, list):
            for item in value.data:
                self._visit(item, place._replace(depth=place.depth + 1))
        elif isinstance(value.data, dict):
            self._visit_mapping(value, place)

    def _visit_mapping(self, value: Value, place: _Place) -> None:
        self._note_facts(value, place)
        configmap = _configmap_name(value)
        if configmap in (DEFAULTS_MAP, CONFIGS_MAP):
            self.layers.append(configmap_layer(value, configmap, place.file))
        elif configmap is not None:
            self._visit_other_configmap(value, configmap, place)
        elif place.keys and _is_bare_config(value):
            source = ConfigSource(value, place.file, repr(value.bare()), value.line)
            self._add_misplaced(source, place)
        elif is_chart_values(value) and not place.in_chart_values:
            self._visit_chart_values(value, place)
        else:
            # kubectl keeps an older copy of each object in its metadata.
            self._visit_keys(value, place, skip=("metadata",))

    def _visit_keys(self, value: Value, place: _Place, skip: tuple[str, ...] = ()) -> None:
        for key, inner in value.entries().items():
            if key in skip:
                continue
            if place.in_chart_values and key == "queues":
                self._visit_stray_queues(inner, place.below(key), value.line_of(key))
            else:
                self._visit(inner, place.below(key))

    def _visit_stray_queues(self, queues: Value, place: _Place, line: int | None) -> None:
        """If they are no whole config, they can only be pointed out."""
        found = len(self.misplaced)
        if not isinstance(queues.data, list):
            self._visit(queues, place)
        if queues.data and len(self.misplaced) == found:
            self.layers[-1].warnings.append(_ignored_by_the_chart(place, line))

    def _note_facts(self, value: Value, place: _Place) -> None:
        """Note any version, Deployment or reference to another file that this mapping has."""
        self.image_version = self.image_version or _image_version(value)
        self.chart_version = self.chart_version or _chart_version(value)
        if name_in(value, "kind") == "Deployment":
            self.deployments.add(_object_name(value))
        for key in _KEYS_FOR_OTHER_FILES:
            if value.get(key):
                cause = f"takes Helm values from elsewhere, through {key}; give the file with those values"
                self.unread.append(Problem(place.file, cause, value.line_of(key)))

    def _visit_chart_values(self, values: Value, place: _Place) -> None:
        self.layers.append(chart_layer([(place.file, values)]))
        embedded = has_admission_controller(values)
        if embedded is not None:
            self.admission_controller = embedded
        already_read = [OLD_QUEUES_KEY]
        place = place._replace(in_chart_values=True)
        defaults = values.get(DEFAULTS_KEY)
        if defaults is not None and defaults.entries() and not _is_bare_config(defaults):
            already_read.append(DEFAULTS_KEY)
            # The keys that end in .yaml may be chosen by the policy group, so they are judged after the merge.
            configs = tuple(key for key in defaults.entries() if key.endswith(".yaml"))
            self._visit_keys(defaults, place.below(DEFAULTS_KEY), skip=configs)
        self._visit_keys(values, place, skip=tuple(already_read))

    def _visit_other_configmap(self, configmap: Value, name: str, place: _Place) -> None:
        """It may hold queues by mistake. It may also hold Helm values on purpose, as for Flux."""
        cause = f"YuniKorn ignores the ConfigMap '{name}'; it reads only {CONFIGS_MAP} and {DEFAULTS_MAP}"
        for entry in configmap_layer(configmap, name, place.file).entries.values():
            if entry.holds_queues():
                self.misplaced.append(Misplaced(entry.as_config(), entry.problem(cause)))
            else:
                self._visit_as_yaml(entry, place)

    def _visit_text(self, value: Value, place: _Place) -> None:
        if not place.keys:
            return
        entry = Entry.of(place.keys[-1], value, place.file)
        if entry.holds_queues():
            self._add_misplaced(entry.as_config(), place)
        else:
            self._visit_as_yaml(entry, place)

    def _visit_as_yaml(self, entry: Entry, place: _Place) -> None:
        """Parse a text as YAML and search it too, if it has one of the `_TELLING_WORDS`."""
        if place.texts == MAX_TEXTS_IN_TEXTS or not any(word in entry.text for word in _TELLING_WORDS):
            return
        try:
            documents = entry.documents()
        except YamlSyntaxError as error:
            self.unread += error.problems
            return
        for document in documents:
            self._visit(document, _Place(entry.place, texts=place.texts + 1, depth=place.depth))

    def _add_misplaced(self, source: ConfigSource, place: _Place) -> None:
        self.misplaced.append(Misplaced(source, _ignored_by_the_chart(place, source.line)))


def _ignored_by_the_chart(place: _Place, line: int | None) -> Problem:
    keys = ".".join(place.keys)
    cause = f"YuniKorn's Helm chart ignores queues under {keys}; it reads {DEFAULTS_KEY}.{QUEUES_KEY}"
    return Problem(place.file, cause, line or None)


def _object_name(value: Value) -> str:
    return name_in(value.get("metadata") or value)


def _configmap_name(value: Value) -> str | None:
    """None if this is no ConfigMap. A patch for one has no kind, and may have no name."""
    kind = name_in(value, "kind")
    if kind.lower() == "configmap":
        return _object_name(value)
    if kind or not (value.get("data") or value.get("binaryData")):
        return None
    if _object_name(value) in (DEFAULTS_MAP, CONFIGS_MAP):
        return _object_name(value)
    if QUEUES_KEY in value.entries_under("data") or f"{QUEUES_KEY}.gz" in value.entries_under("binaryData"):
        return _object_name(value) or CONFIGS_MAP
    return None


def _is_bare_config(value: Value) -> bool:
    """Whether this mapping is itself a queue config. Other programs have `partitions` too, but with no `queues`."""
    partitions = value.get("partitions")
    if partitions is None or not isinstance(partitions.data, list):
        return False
    return any(partition.get("queues") for partition in partitions.data)


def _image_version(value: Value) -> str | None:
    """The version in a container's `image`, or in `image.tag` of the chart's values. None if there is none."""
    image = value.get("image")
    if image is None:
        return None
    if isinstance(image.data, str):
        return _version(re.search(rf"yunikorn:{_IMAGE_TAG}", image.data))
    return _version(re.match(_IMAGE_TAG, name_in(image, "tag")))


def _names_the_chart(value: Value) -> bool:
    """Whether this mapping installs YuniKorn's chart, in the way of Argo CD, Flux, Helmfile or Terraform."""
    return name_in(value, "chart").rpartition("/")[2] == "yunikorn"


def _chart_version(value: Value) -> str | None:
    """The version in a mapping that installs the chart, or in the label `chart` of an object that the chart made."""
    if _names_the_chart(value):
        return _version(re.fullmatch(_VERSION, name_in(value, "targetRevision") or name_in(value, "version")))
    metadata = value.get("metadata")
    labels = metadata and metadata.get("labels")
    if labels is None:
        return None
    return _version(re.match(f"yunikorn-{_VERSION}", name_in(labels, "chart")))


def _version(match: re.Match[str] | None) -> str | None:
    if match is None or match[1] == _NO_VERSION:
        return None
    return match[1]
