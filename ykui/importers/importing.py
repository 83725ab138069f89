"""The whole import: offer each source to each importer, and then make a scenario of what they drafted.

`ykui import` calls `draft_of`. The code for live clusters calls `import_sources`.
"""

import re
from collections.abc import Callable, Iterable, Sequence

from yksched.errors import InputError, Problem
from yksched.rules import Rules
from ykui.importers.draft import Draft
from ykui.importers.finishing import Imported, finish
from ykui.importers.items import Source
from ykui.importers.nodes.flag import NodesOption
from ykui.importers.notes import Notes
from ykui.importers.options import Options
from ykui.importers.registry import Importers

__all__ = ["Imported", "draft_of", "import_sources"]

_TEMPLATE_ADVICE = "this looks like a template of a Helm chart; import the output of helm template"
_HELM_TEMPLATE_FIELD = re.compile(rb"\{\{-? *(\.|if |include |range |with )")
_WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # The first bytes of a zip or .xlsx file, and of an .xls.
_PLAIN_KUBECTL_OUTPUT = re.compile(rb"(EVENT +)?(NAMESPACE +)?NAME +READY +STATUS")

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
    options = Options(tuple(nodes), duration, rules=rules)
    return finish(draft_of(sources, name, options, lambda share, label: None), name)


def draft_of(sources: Iterable[Source], name: str, options: Options, progress: Progress) -> Draft:
    """Has the importers read all sources, and returns the draft that they filled. Raises InputError.

    `name` is the file that the scenario is meant for.
    The parsed inputs may be very large. They are let go of when this returns.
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
    """For a file that ykui could read if it were saved or named in another way. Otherwise it is empty."""
    if source.data.startswith(_WORKBOOK_SIGNATURES):
        return "is a workbook or an archive. Save a table of jobs as CSV, or unpack Spark's event logs"
    if _PLAIN_KUBECTL_OUTPUT.match(source.data):
        return "is kubectl's plain output, which has no times and no requests. Run kubectl with -o json"
    if source.is_named_as_a_table:
        return "is a table, so it needs --map, as in --map app=Job,at=Submitted,duration=Runtime,cpu=Cores"
    return ""


def _pass_over(source: Source, notes: Notes) -> None:
    """A file that no importer knows is an error if the user named it, and is left out if it lay in a folder."""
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
