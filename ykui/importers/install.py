"""The importer of queue configs and of installs: Helm values, ConfigMaps, and what holds those."""

from yksched.config.install.merging import find_install
from yksched.config.install.terraform import is_terraform, terraform_documents
from yksched.config.loading import NoQueuesError, find_config, reply_in
from yksched.config.model import ConfigSource
from yksched.errors import InputError, Problem
from yksched.reading.document import Value, value_of
from yksched.reading.items import Item
from ykui.importers.draft import Draft
from ykui.importers.kubernetes.kinds import MANIFEST_KINDS
from ykui.importers.notes import Notes
from ykui.importers.sources import InputFile
from ykui.kubernetes.objects import has_kind, is_object, objects_in


class InstallImporter:
    """An install may be spread over several files, and may share a file with other Kubernetes objects."""

    shares_sources = True

    def __init__(self) -> None:
        self._has_config_option = False
        self._bare_configs: list[ConfigSource] = []  # A queues.yaml, or the REST API's reply, with nothing around it.
        self._install_files: list[tuple[str, list[Value]]] = []  # Each file's name and documents.

    def take(self, source: InputFile, notes: Notes) -> bool:
        documents = _candidates(source)
        if not documents:
            return False
        self._has_config_option |= source.is_config
        is_bare = "partitions" in documents[0].entries() or reply_in(documents[0]) is not None
        if not is_bare and _tells_of_an_install(source.name, documents):
            self._install_files.append((source.name, documents))
            return True
        try:
            self._bare_configs.append(find_config(documents, source.name, source.name))
        except NoQueuesError:
            return False
        return True

    def add_to(self, draft: Draft) -> None:
        install = find_install(self._install_files)
        draft.install.has_config_option = self._has_config_option
        draft.install.settings |= install.settings
        draft.install.has_admission_controller = install.admission_controller
        if install.version and not draft.install.version:
            draft.install.version = install.version
            draft.install.version_origin = "the install"
        for problem in install.unread:
            draft.notes.omit(f"A part of the install ({problem})")

        configs = [*self._bare_configs, install.config] if install.config else self._bare_configs
        for config in configs:
            if config.errors:
                raise InputError(*config.errors)
            for problem in config.warnings:
                draft.notes.warn(str(problem))
        _add_config(draft, _only_one(configs))
        draft.install.is_given = bool(configs or self._install_files)


def _candidates(source: InputFile) -> list[Value]:
    """The documents that may hold a config or a part of an install."""
    items = source.readable_items()
    if source.is_watch:
        return []
    if not any(has_kind(item) for item in items):
        text = source.data.decode("utf-8-sig", "replace")
        if is_terraform(text):
            return terraform_documents(text, source.name)
    parts = [part for item in items for part in _parts_to_search(item)]
    if not parts:
        return []
    # JSON can be far too large to be searched as a whole.
    return [value_of(part.data, source.name) for part in parts] if source.is_json else source.documents


def _parts_to_search(document: Item) -> list[Item]:
    """The document without its pods, workloads and nodes, unless those are YuniKorn's own."""
    if not is_object(document):
        return [document]
    return [
        each.item.holding({"kind": each.kind} | each.item.data)  # An object in a list may have no kind of its own.
        for each in objects_in(document)
        if each.type not in MANIFEST_KINDS or each.item["metadata"]["name"].text().startswith("yunikorn-")
    ]


def _tells_of_an_install(file: str, documents: list[Value]) -> bool:
    install = find_install([(file, documents)])
    return bool(install.config or install.version or install.unread) or install.admission_controller is not None


def _only_one(configs: list[ConfigSource]) -> ConfigSource | None:
    """The same config may be given twice, but two different ones are an error. An empty one means the default."""
    given = [(config, config.document.bare()) for config in configs if config.document]
    if not given:
        return None
    first, first_content = given[0]
    for config, content in given:
        if content != first_content:
            cause = f"holds a second queue config, after {first.file}; give one"
            raise InputError(Problem(config.file, cause, config.line))
    return first


def _add_config(draft: Draft, config: ConfigSource | None) -> None:
    """If a dump has given a config already, this one becomes the rollout."""
    if draft.config is None:
        draft.config = config
    elif config is not None:
        draft.rollout = config
        remark = "The config given replaces the dump's at time 0. As in a real reload, apps stay in their queues"
        draft.notes.assume(remark)
