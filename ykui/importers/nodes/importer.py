"""The importer of the nodes that are given on the command line."""

from attrs import evolve

from ykui.importers.draft import Draft, unused
from ykui.importers.items import Source
from ykui.importers.kubernetes.pods.constraints import HOSTNAME
from ykui.importers.nodes.flag import DEFAULT_LABELS, POD_SLOTS
from ykui.importers.notes import Notes


class NodesImporter:
    shares_sources = True

    def take(self, source: Source, notes: Notes) -> bool:
        return False

    def add_to(self, draft: Draft) -> None:
        for group in draft.options.nodes:
            stems = {name.rpartition("-")[0] for name in draft.nodes}
            for name in evolve(group, name=unused(group.name, stems)).names():
                draft.nodes[name] = evolve(group, name=name, count=None, labels={HOSTNAME: name, **group.labels})
            labels = " and ".join(f"{key}={value}" for key, value in DEFAULT_LABELS.items())
            draft.notes.assume(f"Unless --nodes says otherwise, its nodes have {POD_SLOTS} pod slots, {labels}")
