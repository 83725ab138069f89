"""The importer of a state dump."""

from yksched.config.loading import find_config
from yksched.config.model import ConfigSource
from yksched.errors import InputError, Problem
from yksched.reading.document import value_of
from yksched.reading.items import Item
from yksched.rules.releases import Rules
from ykui.importers.draft import Draft, Options
from ykui.importers.finishing import Imported, finish
from ykui.importers.notes import Notes
from ykui.importers.snapshot import FORK_FILE, add_snapshot
from ykui.importers.sources import InputFile
from ykui.observed.manifests import Manifests
from ykui.observed.snapshot import PARTITION, AppState, NodeState, QueueState, Snapshot, read_queues, read_version
from ykui.observed.times import read_time


class DumpImporter:
    shares_sources = False

    def __init__(self, options: Options) -> None:
        self._dump: Item | None = None

    def take(self, source: InputFile, notes: Notes) -> bool:
        dump = source.items()[0]
        if self._dump is not None:
            raise dump.fault(f"is a second state dump, after {self._dump.source.name}; give one")
        if source.arrival:
            raise dump.fault("is a state dump, which is always at time 0; give the time to another file")
        if source.repeated_keys:
            repeated = source.repeated_keys[0]
            raise InputError(Problem(source.name, f"the key '{repeated.key}' is given twice", repeated.line))
        self._dump = dump
        return True

    def add_to(self, draft: Draft) -> None:
        if self._dump is not None:
            _add_dump(draft, self._dump)


def fork_dump(dump: Item, rules: Rules | None) -> Imported:
    draft = Draft(Options(rules=rules))
    _add_dump(draft, dump)
    return finish(draft, FORK_FILE)


def _add_dump(draft: Draft, dump: Item) -> None:
    snapshot = _snapshot(dump, draft.notes)
    draft.has_dump = True
    draft.config = _config(dump)
    draft.install.settings = (dump["config"].exactly("Extra") or dump["config"].exactly("extra")).texts()
    add_snapshot(draft, snapshot, dump)


def _snapshot(dump: Item, notes: Notes) -> Snapshot:
    partitions = _Partitions(dump, notes)
    queues: dict[str, QueueState] = {}
    for root in partitions.ours(dump["queues"], "partition"):
        queues |= read_queues(root)
    node_lists = partitions.ours(dump["nodes"], "partitionName")
    snapshot = Snapshot(
        now=read_time(dump["timestamp"].required()),
        version=read_version(dump["clusterInfo"]),
        queues=queues,
        nodes=tuple(NodeState.of(node) for each in node_lists for node in each["nodesInfo"]),
        apps=tuple(map(AppState.of, partitions.ours(dump["applications"], "partition"))),
        manifests=Manifests.of_dump(dump),
    )
    return snapshot.with_gangs_completed()


def _config(dump: Item) -> ConfigSource:
    """`find_config` gets only the two keys by which it knows a dump, as the whole may be too large."""
    file = f"{dump.source.name}, its config"
    part = {"timestamp": dump["timestamp"].data, "config": dump["config"].required().data}
    return find_config([value_of(part, file)], file, file)


class _Partitions:
    def __init__(self, dump: Item, notes: Notes) -> None:
        self._names = {_partition_name(each["name"]) for each in dump["partitions"].required()}
        self._notes = notes

    def ours(self, listed: Item, key: str) -> list[Item]:
        """The entries in the default partition. Each names its own under `key`."""
        kept = []
        for item in listed:
            name = _partition_name(item[key])
            if name not in self._names:
                raise item[key].fault(f"the dump has no partition called '{name}'")
            if name == PARTITION:
                kept.append(item)
            else:
                self._notes.skip("Partitions other than default", name)
        return kept


def _partition_name(item: Item) -> str:
    """Some releases put the cluster's name before it, as in [mycluster]default."""
    return item.text(PARTITION).rpartition("]")[2]
