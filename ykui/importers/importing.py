"""The whole import: offer each source to each importer, and then make a scenario of what they drafted."""

import re
from collections.abc import Callable, Iterable, Sequence
from pkgutil import resolve_name

from attrs import frozen

from yksched.errors import InputError, Problem
from yksched.rules.releases import Rules
from ykui.importers import recognising
from ykui.importers.draft import Draft, Importer, Notes, Options
from ykui.importers.finishing import Imported, finish
from ykui.importers.nodes.option import NodesOption
from ykui.importers.sources import Source

# WAS importers.registry
# Lists the importers, and passes each source to those that may want it. `importing.py` uses it for every import.
#
# The code of an importer is loaded only when a source may need it, so that a small import starts quickly.


@frozen
class _Entry:
    """One importer, before its code is loaded.

    `location` is its module and class. It is offered only the sources for which `may_want` returns True.
    """

    location: str
    may_want: Callable[[Source], bool]
    is_always_needed: bool = False  # Whether it has something to add even if it took no source.
    adds_last: bool = False  # Whether it adds to the draft after all the others, wherever it is in the list.


def _entries(options: Options) -> list[_Entry]:
    """All importers, in the order in which a source is offered to them. Add a new importer here.

    They add to the draft in the same order, except for `adds_last`. So each may rely on what earlier ones have added.
    """
    has_maps = bool(options.maps)  # Whether the user gave --map, which names the columns of a table.
    return [
        _Entry("spark_logs.importer:SparkLogImporter", recognising.is_event_log, adds_last=True),
        _Entry("table.importer:TableImporter", lambda source: has_maps and not source.is_json, has_maps),
        _Entry("dump:DumpImporter", recognising.is_dump),
        _Entry("install:InstallImporter", recognising.may_hold_an_install),
        _Entry("nodes.importer:NodesImporter", recognising.has_pools, is_always_needed=bool(options.nodes)),
        _Entry("kubernetes.importer:KubernetesImporter", recognising.may_have_workloads),
    ]


class Importers:
    """The importers of one import. Each is made when it is first needed."""

    def __init__(self, options: Options) -> None:
        self._options = options
        self._entries = _entries(options)
        self._made: dict[_Entry, Importer] = {}

    def offer(self, source: Source, notes: Notes) -> bool:
        """Lets the importers take from the source, in their order. Returns whether any of them took something."""
        is_taken = False
        for entry in self._entries:
            if not entry.may_want(source):
                continue
            importer = self._importer(entry)
            has_taken = importer.take(source, notes)
            if has_taken:
                is_taken = True
                if not importer.shares_sources:  # Its sources hold nothing for other importers.
                    break
        return is_taken

    def add_to(self, draft: Draft) -> None:
        """Has each importer add what it took to the draft. Call it once, after all sources were offered."""
        for entry in sorted(self._entries, key=lambda entry: entry.adds_last):
            if entry.is_always_needed or entry in self._made:
                self._importer(entry).add_to(draft)

    def _importer(self, entry: _Entry) -> Importer:
        if entry not in self._made:
            self._made[entry] = resolve_name(f"ykui.importers.{entry.location}")(self._options)
        return self._made[entry]


# WAS importers.importing
# The whole import: offer each source to each importer, and then make a scenario of what they drafted.
#
# `ykui import` calls `draft_of`. The code for live clusters calls `import_sources`.

_TEMPLATE_ADVICE = "this looks like a template of a Helm chart; import the output of helm template"
_HELM_TEMPLATE_FIELD = re.compile(rb"\{\{-? *(\.|if |include |range |with )")
_WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # The first bytes of a zip or .xlsx file, and of an .xls.
_PLAIN_KUBECTL_OUTPUT = re.compile(rb"(EVENT +)?(NAMESPACE +)?NAME +READY +STATUS")

# A function for the progress bar. It gets how far the import is, from 0 to 1, and a label for the current step.
Progress = Callable[[float, str], object]


def import_sources(
    sources: Iterable[Source],
    name: str,
    nodes: Sequence[NodesOption] = (),
    duration: int | None = None,
    *,
    rules: Rules | None = None,
) -> Imported:
    """A whole import, with no report of its progress. `name` is the file that the scenario is meant for.

    `nodes`, `duration` and `rules` mean the same as --nodes, --duration and --yunikorn of `ykui import`.
    """
    options = Options(tuple(nodes), duration, rules=rules)
    return finish(draft_of(sources, name, options, lambda share, label: None), name)


def draft_of(sources: Iterable[Source], name: str, options: Options, progress: Progress) -> Draft:
    """Has the importers read all sources, and returns the draft that they filled. Raises InputError.

    `name` is the file that the scenario is meant for.
    The parsed inputs may be very large. Their memory can be freed when this returns.
    """
    draft = Draft(options)
    importers = Importers(options)
    try:
        for source in sources:
            progress(0.05, f"reading {source.name}")
            if not importers.offer(source, draft.notes):
                _pass_over(source, draft.notes)
        progress(0.3, "converting")
        importers.add_to(draft)
    except RecursionError:
        raise InputError(Problem(name, "the input is nested too deeply")) from None
    return draft


def _advice_for(source: Source) -> str:
    """Advice for a file that ykui could read in another format or with --map. It is empty for any other file."""
    if source.data.startswith(_WORKBOOK_SIGNATURES):
        return "is a workbook or an archive. Save a table of jobs as CSV, or unpack Spark's event logs"
    if _PLAIN_KUBECTL_OUTPUT.match(source.data):
        return "is kubectl's plain output, which has no times and no requests. Run kubectl with -o json"
    if source.is_named_as_a_table:
        return "is a table, so it needs --map, as in --map app=Job,at=Submitted,duration=Runtime,cpu=Cores"
    return ""


def _pass_over(source: Source, notes: Notes) -> None:
    """Handles a source that no importer took. A file that was found in a folder is left out, with a remark.

    For any other source it raises InputError. `source.fault` is set if parsing it as YAML or JSON has failed.
    """
    advice = _advice_for(source)
    if advice and not source.in_folder:
        raise InputError(Problem(source.name, advice))
    if source.in_folder and source.fault:
        notes.omit(f"A file that cannot be read ({source.fault})")
    elif source.in_folder:
        notes.omit("Files with documents that are no Kubernetes objects", source.name)
    elif source.fault and _HELM_TEMPLATE_FIELD.search(source.data):
        raise InputError(*source.fault.problems, Problem(source.name, _TEMPLATE_ADVICE))
    elif source.fault:
        raise source.fault
    elif source.items():
        raise source.items()[0].fault(
            "is neither a state dump, a queue config nor a Kubernetes object: it has no 'kind'"
        )
    else:
        raise InputError(Problem(source.name, "is empty", 1))
