"""The whole import: offer each source to each importer, and then make a scenario of what they drafted."""

import re
from collections.abc import Callable, Iterable, Sequence

from yksched.errors import InputError, Problem
from yksched.rules import Rules
from ykui.importers.draft import Draft, Importer
from ykui.importers.dump.reading import DumpImporter
from ykui.importers.finishing import Imported, finish
from ykui.importers.install.importer import InstallImporter
from ykui.importers.items import Source
from ykui.importers.kubernetes.importer import KubernetesImporter
from ykui.importers.nodes.flag import NodesOption
from ykui.importers.nodes.importer import NodesImporter
from ykui.importers.notes import Notes
from ykui.importers.options import Options

__all__ = ["Imported", "import_sources", "run_import"]

# A new importer goes here. Each may rely on what those before it have added to the draft.
IMPORTERS: Sequence[Callable[[], Importer]] = (DumpImporter, InstallImporter, NodesImporter, KubernetesImporter)

_TEMPLATE_ADVICE = "this looks like a template of a Helm chart; import the output of helm template"

# Is told the share of the work that is done, and what is being done now.
Progress = Callable[[float, str], object]


def import_sources(
    sources: Iterable[Source],
    name: str,
    nodes: Sequence[NodesOption] = (),
    duration: int | None = None,
    *,
    rules: Rules | None = None,
) -> Imported:
    """An import with the commonest options, and no report of its progress."""
    return run_import(sources, name, Options(tuple(nodes), duration, rules=rules), lambda share, label: None)


def run_import(sources: Iterable[Source], name: str, options: Options, progress: Progress) -> Imported:
    """`name` is the file that the scenario is meant for. Raises InputError."""
    try:
        draft = _draft(sources, options, progress)
    except RecursionError:
        raise InputError(Problem(name, "the input is nested too deeply")) from None
    progress(0.7, "checking")
    return finish(draft, name)


def _draft(sources: Iterable[Source], options: Options, progress: Progress) -> Draft:
    """The parsed inputs may be very large. They are let go of when this returns."""
    draft = Draft(options)
    importers = [make() for make in IMPORTERS]
    for source in sources:
        progress(0.05, f"reading {source.name}")
        if not _offer(source, importers, draft.notes):
            _pass_over(source, draft.notes)
    progress(0.3, "converting")
    for importer in importers:
        importer.add_to(draft)
    for step in draft.last_steps:
        step(draft)
    return draft


def _offer(source: Source, importers: list[Importer], notes: Notes) -> bool:
    """Whether any importer took something from the source."""
    is_taken = False
    for importer in importers:
        if importer.take(source, notes):
            is_taken = True
            if not importer.shares_sources:
                break
    return is_taken


def _pass_over(source: Source, notes: Notes) -> None:
    """A file that no importer knows is an error if the user named it, and is left out if it lay in a folder."""
    if source.in_folder and source.fault:
        notes.omit(f"A file that cannot be read ({source.fault})")
    elif source.in_folder:
        notes.omit("Files with documents that are no Kubernetes objects", source.name)
    elif source.fault and re.search(rb"\{\{-? *(\.|if |include |range |with )", source.data):
        raise InputError(*source.fault.problems, Problem(source.name, _TEMPLATE_ADVICE))
    elif source.fault:
        raise source.fault
    elif source.items():
        raise source.items()[0].fault(
            "is neither a state dump, a queue config nor a Kubernetes object: it has no 'kind'"
        )
    else:
        raise InputError(Problem(source.name, "is empty", 1))
