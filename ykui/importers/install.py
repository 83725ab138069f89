"""The importer of queue configs and of installs: Helm values, ConfigMaps, and what holds those."""

from yksched.config import loading as replies
from yksched.config.install import terraform
from yksched.config.install.merging import find_install
from yksched.config.loading import NoQueuesError, find_config
from yksched.config.model import ConfigSource
from yksched.errors import InputError, Problem
from yksched.reading.document import Value, value_of
from yksched.reading.items import Item
from yksched.rules.releases import DEFAULT_RULES, Rules, nearest_release
from ykui.importers.draft import Draft, Notes, Options
from ykui.importers.kubernetes.manifest import has_kind, objects_in
from ykui.importers.recognising import may_be_part_of_an_install
from ykui.importers.sources import Source

# WAS importers.install.release
# Chooses the release of YuniKorn for the scenario, and says why.
#
# Every import calls it once, after all inputs were read. The reason becomes one of the import's remarks.


def choose_release(draft: Draft) -> Rules:
    """The release that --yunikorn names, or else the one nearest to the inputs' version, or else the default."""
    notes = draft.notes
    chosen = draft.options.rules
    version = draft.install.version
    told = f"{draft.install.version_origin} names version {version}"
    nearest = nearest_release(version or "")  # None if there is no version, or if it is not a version number.

    if chosen is not None:
        if nearest is not None and nearest.rules != chosen:
            notes.assume(f"The release is YuniKorn {chosen.release}, as you asked, although {told}")
        return chosen
    if nearest is None:
        reason = "no input names a version"
        if version:
            reason = f"{told}, which is no release"
        notes.assume(f"The release is YuniKorn {DEFAULT_RULES.release}, since {reason}; --yunikorn chooses another")
        return DEFAULT_RULES
    if nearest.exact:
        notes.assume(f"The release is YuniKorn {nearest.rules.release}, since {told}")
    else:
        notes.assume(f"The release is YuniKorn {nearest.rules.release}, the nearest that ykui models: {told}")
    return nearest.rules


# WAS importers.install.importer
# The importer of queue configs and of installs: Helm values, ConfigMaps, and what holds those.
#
# It gives the draft its config, its settings and YuniKorn's version. A *bare* config is one with nothing around it.
# A `Value` is a parsed document, or a part of one, with its line. A `ConfigSource` is a config that is not yet
# validated.


class InstallImporter:
    """An `Importer`: `take` keeps what it can use of each source, and `add_to` then puts it all into the draft.

    An install may be spread over several files, and may stand in one file with other Kubernetes objects.
    """

    shares_sources = True  # A source that it takes is still offered to the importers after it.

    def __init__(self, options: Options) -> None:
        self._bare_configs: list[ConfigSource] = []
        self._install_files: list[tuple[str, list[Value]]] = []  # Each file's name and documents.

    def take(self, source: Source, notes: Notes) -> bool:
        documents = _candidates(source)
        if not documents:
            return False
        # A config that YuniKorn's REST API has printed counts as bare too.
        is_bare = "partitions" in documents[0].entries() or replies.reply_in(documents[0]) is not None
        if not is_bare and _tells_of_an_install(source.name, documents):
            self._install_files.append((source.name, documents))
            return True
        try:
            # The name is passed twice: as the file for messages, and as the text by which two configs are compared.
            self._bare_configs.append(find_config(documents, source.name, source.name))
        except NoQueuesError:
            return False
        return True

    def add_to(self, draft: Draft) -> None:
        install = find_install(self._install_files)
        draft.install.settings |= install.settings
        draft.install.has_admission_controller = install.admission_controller
        if install.version and not draft.install.version:
            draft.install.version = install.version
            draft.install.version_origin = "the install"
        for problem in install.unread:
            draft.notes.omit(f"A part of the install ({problem})")

        configs = list(self._bare_configs)
        if install.config:
            configs.append(install.config)
        for config in configs:
            if config.errors:
                raise InputError(*config.errors)
            for problem in config.warnings:
                draft.notes.warn(str(problem))
        # A config with no document is empty, and means YuniKorn's default.
        _add_config(draft, _only_one([config for config in configs if config.document]))
        draft.install.is_given = bool(configs or self._install_files)


def _candidates(source: Source) -> list[Value]:
    """The documents that may hold a config or a part of an install."""
    items = source.readable_items()
    if not any(has_kind(item) for item in items):
        text = source.data.decode("utf-8-sig", "replace")
        if terraform.is_terraform(text):
            return terraform.terraform_documents(text, source.name)
    if not items:
        return []
    if not source.is_json:
        return source.documents
    # JSON can be far too large to be searched as a whole, so its pods and workloads are kept out.
    return [value_of(part.data, source.name) for item in items for part in _parts_to_search(item)]


def _parts_to_search(document: Item) -> list[Item]:
    """The objects of a document that may be part of an install. A document that has no kind is kept whole."""
    if not has_kind(document):
        return [document]
    parts = []
    for each in objects_in(document):
        if may_be_part_of_an_install(each):
            # An object in a list may have no kind of its own, so the kind is written into a copy of it.
            parts.append(each.item.holding({"kind": each.kind} | each.item.data))
    return parts


def _tells_of_an_install(file: str, documents: list[Value]) -> bool:
    """Whether the documents say anything about an install, or have a part of one that cannot be read."""
    install = find_install([(file, documents)])
    return bool(install.config or install.version or install.unread) or install.admission_controller is not None


def _only_one(configs: list[ConfigSource]) -> ConfigSource | None:
    """The one config, or None. It may be given twice, but two different ones raise InputError."""
    if not configs:
        return None
    first = configs[0]
    for config in configs:
        # `Value.bare` gives the content without line numbers.
        if first.document and config.document and config.document.bare() != first.document.bare():
            cause = f"holds a second queue config, after {first.file}; give one"
            raise InputError(Problem(config.file, cause, config.line))
    return first


def _add_config(draft: Draft, config: ConfigSource | None) -> None:
    """If a dump has given a config already, this one becomes the `rollout`, which is loaded at time 0."""
    if draft.config is None:
        draft.config = config
    elif config is not None:
        draft.rollout = config
        remark = "The config given replaces the dump's at time 0. As in a real reload, apps stay in their queues"
        draft.notes.assume(remark)
