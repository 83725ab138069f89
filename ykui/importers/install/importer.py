"""The importer of queue configs, in whatever they are wrapped."""

from yksched.config.model import ConfigSource
from yksched.config.wrappers import NoQueuesError, find_config
from yksched.errors import InputError, Problem
from yksched.reading.document import Value
from yksched.reading.plain import value_of
from ykui.importers.draft import Draft
from ykui.importers.items import Source
from ykui.importers.kubernetes.manifest import has_kind, objects_in
from ykui.importers.notes import Notes


class InstallImporter:
    """A config may stand in one file with workloads."""

    shares_sources = True

    def __init__(self) -> None:
        self._configs: list[ConfigSource] = []

    def take(self, source: Source, notes: Notes) -> bool:
        documents = _candidates(source)
        if not documents:
            return False
        try:
            self._configs.append(find_config(documents, source.name, source.name))
        except NoQueuesError:
            return False
        return True

    def add_to(self, draft: Draft) -> None:
        config = self._only_config()
        if config is not None and draft.config is not None:
            draft.rollout = config
            remark = "The config given replaces the dump's at time 0. As in a real reload, apps stay in their queues"
            draft.notes.assume(remark)
        elif config is not None:
            draft.config = config
        elif draft.config is None:
            draft.notes.assume("No queue config was given, so YuniKorn's default applies: a queue for each namespace")

    def _only_config(self) -> ConfigSource | None:
        first = next(iter(self._configs), None)
        for config in self._configs:
            if first and first.document and config.document and config.document.bare() != first.document.bare():
                cause = f"holds a second queue config, after {first.file}; give one"
                raise InputError(Problem(config.file, cause, config.line))
        return first


def _candidates(source: Source) -> list[Value]:
    """The documents that may hold a config. JSON can be far too large to be read as YAML, so only parts of it are."""
    items = source.readable_items()
    if not items:
        return []
    if not source.is_json:
        return source.documents
    parts = []
    for item in items:
        if has_kind(item):
            parts += [each.item for each in objects_in(item) if each.kind == "ConfigMap"]
        else:
            parts.append(item)
    return [value_of(part.data, source.name) for part in parts]
