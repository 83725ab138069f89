"""The parts of a state dump, and its config in the form of a queues.yaml."""

from typing import Any

from yksched.inputs.document import MAX_DEPTH
from ykui.importers.draft import Draft
from ykui.importers.dump.converting import add_state
from ykui.importers.dump.records import AppState, ClusterState, NodeState, ms, queue_states
from ykui.importers.dump.shim_cache import ShimCache
from ykui.importers.items import Item

PARTITION = "default"
# Under these, the keys are the user's own and keep their case.
_FREE_KEYS = ("max", "guaranteed", "properties", "maxresources", "resourceweights")


def is_dump(item: Item) -> bool:
    keys = item.data.keys() if isinstance(item.data, dict) else set()
    return "timestamp" in keys or ("partitions" in keys and not keys.isdisjoint(("applications", "nodes", "queues")))


def add_dump(draft: Draft, dump: Item) -> None:
    partitions = {each["name"].text().rpartition("]")[2] for each in dump["partitions"].required()}

    def ours(item: Item, key: str) -> bool:
        name = item[key].text(PARTITION).rpartition("]")[2]  # Some versions put [cluster] before it.
        if name not in partitions:
            raise item[key].fault(f"the dump has no partition called '{name}'")
        if name != PARTITION:
            draft.notes.omit("Partitions other than default", name)
        return name == PARTITION

    roots = [root for root in dump["queues"] if ours(root, "partition")]
    state = ClusterState(
        ms(dump["timestamp"].required()),
        bare_config(dump["config"].required()),
        {queue.path: queue for root in roots for queue in queue_states(root)},
        tuple(AppState.of(app) for app in dump["applications"] if ours(app, "partition")),
        tuple(
            NodeState.of(node) for each in dump["nodes"] if ours(each, "partitionName") for node in each["nodesInfo"]
        ),
    )
    add_state(draft, state, ShimCache(dump["rmDiagnostics"]["cache"]), dump)


def bare_config(config: Item) -> Any:
    """As JSON, a config has Go's capitalised names, empty sections, and keys of the reply's own."""
    partitions = next(
        (each for key, each in config.entries().items() if key.lower() == "partitions"), config["Partitions"]
    )
    return {"partitions": _lowered(partitions.required())}


def _lowered(item: Item) -> Any:
    if len(item.path) > MAX_DEPTH - 10:
        raise item.fault("is nested too deeply")
    if isinstance(item.data, list):
        return [_lowered(each) for each in item]
    if not isinstance(item.data, dict):
        return item.data
    entries = {key.lower(): each for key, each in item.entries().items()}
    lowered = {key: each.texts() if key in _FREE_KEYS else _lowered(each) for key, each in entries.items()}
    return {key: value for key, value in lowered.items() if value not in (None, "", {}, [])}
