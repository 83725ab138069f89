"""Lists the importers, and passes each source to those that may want it. `importing.py` uses it for every import.

The code of an importer is loaded only when a source may need it, so that a small import starts quickly.
"""

from collections.abc import Callable
from pkgutil import resolve_name

from attrs import frozen

from ykui.importers import recognising
from ykui.importers.draft import Draft, Importer
from ykui.importers.items import Source
from ykui.importers.notes import Notes
from ykui.importers.options import Options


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
        _Entry("dump.reading:DumpImporter", recognising.is_dump),
        _Entry("install.importer:InstallImporter", recognising.may_hold_an_install),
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
