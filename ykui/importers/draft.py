"""The scenario while it is put together, and what an importer must have in order to add to it.

`importing.py` makes one `Draft` for an import, each importer adds to it, and `finishing.py` makes the scenario.
"""

from collections.abc import Callable, Collection
from typing import TYPE_CHECKING, Protocol

from attrs import define, field

from yksched.config import ConfigSource
from yksched.errors import InputError, Problem
from yksched.scenario import AppGroup, NodeGroup, PodGroup, stem_of
from ykui.importers.items import Source
from ykui.importers.notes import Notes
from ykui.importers.options import Options

if TYPE_CHECKING:
    from ykui.importers.history.seen import Seen
    from ykui.importers.kubernetes.cluster import Cluster


@define
class Install:
    """What the inputs tell of how YuniKorn is installed. None means that they do not tell."""

    is_given: bool = False  # Whether any input is a config, or a part of an install.
    version: str | None = None
    version_origin: str = ""  # Where the version was found, such as "the dump".
    has_admission_controller: bool | None = None
    settings: dict[str, str] = field(factory=dict)  # The keys that stand beside queues.yaml.


@define
class Draft:
    """All that the importers have found so far.

    Each node is a group of its own here. Like nodes are folded into one group when the scenario is built.
    """

    options: Options = Options()
    install: Install = field(factory=Install)
    # The configs are validated last, when the release is known.
    config: ConfigSource | None = None
    rollout: ConfigSource | None = None  # A config that replaces a dump's own at time 0.
    nodes: dict[str, NodeGroup] = field(factory=dict)
    pools: list[NodeGroup] = field(factory=list)  # Groups that are complete, and are not folded.
    daemons: list[PodGroup] = field(factory=list)  # The pod of each DaemonSet, for nodes that are still to come.
    apps: dict[str, AppGroup] = field(factory=dict)
    pod_names: set[str] = field(factory=set)
    notes: Notes = field(factory=Notes)
    cluster: "Cluster | None" = None  # The namespaces and the like, if any manifests were given.
    has_dump: bool = False
    history: "Seen | None" = None  # Its apps join the others last, when the nodes are known.
    # What an importer can do only when all the others have added theirs.
    last_steps: list[Callable[["Draft"], None]] = field(factory=list)

    def add_history(self, seen: "Seen") -> None:
        """Keeps the history, and raises InputError if the draft has one already.

        Two kinds of history may hold the same work twice, so an import takes only one.
        """
        if self.history is not None:
            cause = f"is another kind of history than {self.history.file}; import them apart"
            raise InputError(Problem(seen.file, cause))
        self.history = seen

    def lacks_node(self, name: str | None) -> bool:
        """Whether a node is named, and the draft does not have it."""
        return name is not None and name not in self.nodes

    def unused_stem(self, name: str) -> str:
        """A name for a group of nodes, such that no other node is called name-0, name-1 and so on."""
        stems = {stem_of(each) or "" for each in self.nodes}
        return unused(name, stems | {pool.name for pool in self.pools})

    def claim_pod_name(self, name: str, namespace: str) -> str:
        """Returns a name that no other pod has, and notes it as taken. The namespace is put in front if needed."""
        if name in self.pod_names:
            name = unused(f"{namespace}/{name}", self.pod_names)
        self.pod_names.add(name)
        return name


class Importer(Protocol):
    """Reads one kind of source. An import makes at most one of each, from its options, and offers it the sources.

    `Importers` in registry.py calls `take` with each source that the importer may want, and `add_to` after the last.
    """

    # Whether a source that this importer takes may also hold something for a later one.
    shares_sources: bool

    def take(self, source: Source, notes: Notes) -> bool:
        """Keeps what the source holds for this importer, and says whether there was anything."""

    def add_to(self, draft: Draft) -> None:
        """Adds all that was kept. It is called once, after the importers before it have added theirs."""


def unused(name: str, taken: Collection[str]) -> str:
    """The name itself, or with a number after it if it is taken."""
    if name not in taken:
        return name
    # Counting from the number of taken names finds a free one at once, even for thousands of one name.
    number = len(taken) + 1
    while f"{name}.{number}" in taken:
        number += 1
    return f"{name}.{number}"
