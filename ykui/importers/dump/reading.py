"""The importer of a state dump. It reads the dump's records, and `converting.py` adds them to the draft."""

from yksched.config import ConfigSource, find_config
from yksched.errors import InputError, Problem
from yksched.reading import value_of
from ykui.importers.draft import Draft
from ykui.importers.dump.converting import add_state
from ykui.importers.dump.records import AppState, ClusterState, NodeState, QueueState, ms, queue_states
from ykui.importers.dump.shim_cache import ShimCache
from ykui.importers.items import Item, Source
from ykui.importers.notes import Notes
from ykui.importers.options import Options

PARTITION = "default"


class DumpImporter:
    """An import takes at most one dump.

    `take` is called with each source that looks like a dump, and keeps it. `add_to` is called once, after the last.
    """

    shares_sources = False  # A source that it takes is not offered to the importers after it.

    def __init__(self, options: Options) -> None:
        self._dump: Item | None = None

    def take(self, source: Source, notes: Notes) -> bool:
        items = source.items()
        if self._dump is not None:
            raise items[0].fault(f"is a second state dump, after {self._dump.source.name}; give one")
        if source.arrival:  # The user gave it as FILE@TIME.
            raise items[0].fault("is a state dump, which is always at time 0; give the time to another file")
        for repeated in source.repeated_keys:  # Only the first one is reported.
            raise InputError(Problem(source.name, f"the key '{repeated.key}' is given twice", repeated.line))
        self._dump = items[0]
        return True

    def add_to(self, draft: Draft) -> None:
        dump = self._dump
        if dump is None:
            return
        draft.has_dump = True
        draft.install.version = _version(dump)
        draft.install.version_origin = "the dump"
        draft.install.settings = _settings(dump)
        # YuniKorn calls the shim a resource manager, or rm. Its part of the dump has the labels and taints.
        add_state(draft, _state(dump, draft.notes), ShimCache(dump["rmDiagnostics"]["cache"]), dump)


def _version(dump: Item) -> str | None:
    """The version that the shim gave when it registered with the core."""
    for cluster in dump["clusterInfo"]:
        for build in cluster["rmBuildInformation"]:
            if build["buildVersion"].text():
                return build["buildVersion"].name()
    return None


def _settings(dump: Item) -> dict[str, str]:
    """The keys of YuniKorn's ConfigMaps other than queues.yaml. A dump has them under Extra or extra."""
    config = dump["config"]
    return (config.exactly("Extra") or config.exactly("extra")).texts()


def _state(dump: Item, notes: Notes) -> ClusterState:
    partitions = _Partitions(dump, notes)
    queues: dict[str, QueueState] = {}
    for root in partitions.ours(dump["queues"], "partition"):
        queues |= {queue.path: queue for queue in queue_states(root)}
    nodes: list[NodeState] = []
    for partition in partitions.ours(dump["nodes"], "partitionName"):
        nodes += map(NodeState.of, partition["nodesInfo"])
    return ClusterState(
        now=ms(dump["timestamp"].required()),
        config=_config(dump),
        queues=queues,
        apps=tuple(map(AppState.of, partitions.ours(dump["applications"], "partition"))),
        nodes=tuple(nodes),
    )


def _config(dump: Item) -> ConfigSource:
    """The dump's queue config. `find_config` gets a small dump with only two keys, as the whole may be too large."""
    file = f"{dump.source.name}, its config"
    part = {"timestamp": dump["timestamp"].data, "config": dump["config"].required().data}
    return find_config([value_of(part, file)], file, file)


class _Partitions:
    """Picks the entries of the partition called default, which is the only one that is imported.

    A *partition* is a separate set of queues and nodes in YuniKorn.
    """

    def __init__(self, dump: Item, notes: Notes) -> None:
        self._names = {_partition_name(each["name"]) for each in dump["partitions"].required()}
        self._notes = notes

    def ours(self, listed: Item, key: str) -> list[Item]:
        """The entries of `listed` that are in the default partition. Each names its partition under `key`."""
        kept = []
        for item in listed:
            name = _partition_name(item[key])
            if name not in self._names:
                raise item[key].fault(f"the dump has no partition called '{name}'")
            if name == PARTITION:
                kept.append(item)
            else:
                self._notes.omit("Partitions other than default", name)
        return kept


def _partition_name(item: Item) -> str:
    """Some releases put the cluster's name before it, as in [mycluster]default."""
    return item.text(PARTITION).rpartition("]")[2]
