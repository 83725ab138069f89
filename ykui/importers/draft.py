"""The scenario while it is put together, and the methods that every importer must have."""

from collections.abc import Callable, Collection
from typing import TYPE_CHECKING, Protocol

from attrs import define, field, frozen

from yksched.config.model import ConfigSource
from yksched.errors import InputError, Problem
from yksched.rules.releases import Rules
from yksched.scenario.model import AppGroup, NodeGroup, PodGroup, stem_of
from ykui.importers.nodes.option import NodesOption
from ykui.importers.notes import Notes as Notes  # TEMP
from ykui.importers.sources import Source

if TYPE_CHECKING:
    from ykui.importers.history.model import Seen
    from ykui.importers.kubernetes.cluster import Cluster
    from ykui.importers.table.mapping import ColumnMap


# WAS importers.options
# What the user chooses for an import, apart from its files.
#
# `command.py` fills it in, and the importers read it as `draft.options`.


@frozen
class Options:
    """Each field is an option of `ykui import`. Times are milliseconds, and None means that it was not given."""

    nodes: tuple[NodesOption, ...] = ()
    duration: int | None = None  # How long pods run.
    until: int | None = None  # When the scenario's run ends.
    copies: int = 1  # How many times each app is submitted.
    every: int = 0  # The time from one copy to the next.
    admission_controller: bool | None = None  # Whether YuniKorn also gets the pods that do not name it as scheduler.
    rules: Rules | None = None  # The release that --yunikorn names.
    maps: tuple["ColumnMap", ...] = ()  # Each --map says what the columns of a table mean.
    history: bool = False  # Whether the pods that kubectl listed are read as a history.
    replays: bool = True  # False with --no-replay.
    # --from and --to, which select a part of a history. They stay text, since the date of 02:30 depends on the history.
    since: str | None = None
    to: str | None = None


# WAS importers.draft
# The scenario while it is put together, and the methods that every importer must have.
#
# `importing.py` makes one `Draft` for an import, each importer adds to it, and `finishing.py` makes the scenario.


@define
class Install:
    """What the inputs tell of how YuniKorn is installed. None means that they do not tell."""

    is_given: bool = False  # Whether any input is a config, or a part of an install.
    version: str | None = None
    version_origin: str = ""  # Where the version was found, such as "the dump".
    has_admission_controller: bool | None = None
    settings: dict[str, str] = field(factory=dict)  # The keys of YuniKorn's ConfigMaps other than queues.yaml.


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
    pools: list[NodeGroup] = field(factory=list)  # These are groups already, so they are not folded.
    daemons: list[PodGroup] = field(factory=list)  # The pod of each DaemonSet, for the nodes that pools will add.
    apps: dict[str, AppGroup] = field(factory=dict)
    pod_names: set[str] = field(factory=set)  # The names that `claim_pod_name` has given out.
    notes: Notes = field(factory=Notes)
    cluster: "Cluster | None" = None  # What the manifests tell of the cluster, such as its namespaces.
    has_dump: bool = False
    history: "Seen | None" = None  # Its apps are added to `apps` last, by `history/converting.py`.
    # Functions that must wait until all apps are known. `node_groups` in `finishing.py` calls them.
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
        """A free name for a group of nodes. It is the *stem* of their names: spot gives spot-0, spot-1 and so on."""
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

    # Whether a source that this importer takes is still offered to the importers after it.
    shares_sources: bool

    def take(self, source: Source, notes: Notes) -> bool:
        """Keeps what the source holds for this importer, and says whether there was anything."""

    def add_to(self, draft: Draft) -> None:
        """Adds what `take` has kept to the draft. It is called once, after `add_to` of the earlier importers."""


def unused(name: str, taken: Collection[str]) -> str:
    """The name itself, or with a number after it if it is taken."""
    if name not in taken:
        return name
    # Starting at 2 would be slow when thousands want the same name. This number is nearly always free.
    number = len(taken) + 1
    while f"{name}.{number}" in taken:
        number += 1
    return f"{name}.{number}"
