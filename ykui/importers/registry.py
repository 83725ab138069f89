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
    """`location` is the importer's module and class. It is offered only the sources that it `may_want`."""

    location: str
    may_want: Callable[[Source], bool]
    is_always_needed: bool = False  # Whether it has something to add even if it took no source.
    adds_last: bool = False  # Whether it adds to the draft after all the others, although it is asked early.


def _entries(options: Options) -> list[_Entry]:
    """A new importer goes here. Each may rely on what those before it have added to the draft."""
    has_maps = bool(options.maps)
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
                if not importer.shares_sources:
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
