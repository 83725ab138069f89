"""The parts of a state dump, and its config in the form of a queues.yaml."""

from typing import Any

from yksched.errors import InputError
from ykui.importers.configs import config_among
from ykui.importers.draft import Draft
from ykui.importers.dump.converting import add_state
from ykui.importers.dump.records import AppState, ClusterState, NodeState, ms, queue_states
from ykui.importers.dump.shim_cache import ShimCache
from ykui.importers.items import Item

PARTITION = "default"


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
        _bare_config(dump),
        {queue.path: queue for root in roots for queue in queue_states(root)},
        tuple(AppState.of(app) for app in dump["applications"] if ours(app, "partition")),
        tuple(
            NodeState.of(node) for each in dump["nodes"] if ours(each, "partitionName") for node in each["nodesInfo"]
        ),
    )
    add_state(draft, state, ShimCache(dump["rmDiagnostics"]["cache"]), dump)


def _bare_config(dump: Item) -> Any:
    try:
        found = config_among([{key: dump[key].required().data for key in ("timestamp", "config")}], dump.source.name)
    except InputError as error:
        raise dump["config"].fault(
            "; ".join(f"{each.where}: {each.cause}".lstrip(": ") for each in error.problems)
        ) from None
    return found.document.bare() if found and found.document else None
