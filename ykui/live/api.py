"""The parts of YuniKorn's REST API that ykui reads. Each function raises InputError if its request fails.

`ykui attach` and `ykui record` call these in each poll.
The results have the same classes as those of an imported dump.
`LIST` and `DUMP` allow a reply more bytes and more time than the client allows by default.
"""

from http import HTTPStatus

from yksched.config import Config, parse_config
from yksched.rules import Rules
from ykui.importers.dump.reading import PARTITION
from ykui.importers.dump.records import AppState, NodeState, QueueState, queue_states
from ykui.importers.items import Source
from ykui.live.client import Client
from ykui.live.errors import LiveError
from ykui.live.replies import DUMP, LIST

_PARTITION_PATH = f"/ws/v1/partition/{PARTITION}"
_CONFIG_PATH = "/ws/v1/config"
_DUMP_PATH = "/debug/fullstatedump"
_DUMP_PATH_IN_1_6 = "/ws/v1/fullstatedump"


def require_yunikorn(client: Client) -> None:
    """Makes sure that a YuniKorn answers, and that it has the partition that ykui shows."""
    partitions = client.json("/ws/v1/partitions")
    not_yunikorn = LiveError(client.url, "the reply to /ws/v1/partitions is not YuniKorn's")
    if not isinstance(partitions.data, list | None):
        raise not_yunikorn
    names = [partition["name"].text() for partition in partitions]
    if not all(names):
        raise not_yunikorn
    if PARTITION not in names:
        raise LiveError(client.url, f"this YuniKorn has no partition called {PARTITION}")


def require_events(client: Client) -> None:
    """Makes sure that YuniKorn keeps events. It answers with an error if their tracking is turned off."""
    # No event has an id as high as this, so the reply stays small.
    client.get(f"/ws/v1/events/batch?start={2**63}&count=1")


def read_queues(client: Client) -> dict[str, QueueState]:
    """All queues by their paths, from the root down."""
    return {queue.path: queue for queue in queue_states(client.json(f"{_PARTITION_PATH}/queues"))}


def read_apps(client: Client) -> tuple[AppState, ...]:
    """The apps that have not ended, the oldest first."""
    apps = [AppState.of(app) for app in client.json(f"{_PARTITION_PATH}/applications/active", LIST)]
    return tuple(sorted(apps, key=lambda app: (app.submitted, app.id)))


def read_nodes(client: Client) -> tuple[NodeState, ...]:
    nodes = [NodeState.of(node) for node in client.json(f"{_PARTITION_PATH}/nodes", LIST)]
    return tuple(sorted(nodes, key=lambda node: node.name))


def read_config(client: Client, rules: Rules) -> Config:
    return parse_config(client.get(_CONFIG_PATH), client.url + _CONFIG_PATH, rules)


def read_config_text(client: Client) -> str:
    return client.get(_CONFIG_PATH).decode(errors="replace")


def read_version(client: Client) -> str:
    """The version in the build information, such as 1.8.0. It is empty if there is none."""
    for cluster in client.json("/ws/v1/clusters"):
        for build in cluster["rmBuildInformation"]:
            if build["buildVersion"].text():
                return build["buildVersion"].text()
    return ""


def read_dump(client: Client) -> Source:
    """The state dump, not yet parsed. It is heavy work for the scheduler of a large cluster.

    If the usual path is not found, the path of YuniKorn 1.6 is tried.
    `by_hand=False` says that a program wrote the JSON, so its keys are not checked for typing mistakes.
    """
    try:
        return Source(client.url + _DUMP_PATH, client.get(_DUMP_PATH, DUMP), by_hand=False)
    except LiveError as error:
        if error.status != HTTPStatus.NOT_FOUND:
            raise
    return Source(client.url + _DUMP_PATH_IN_1_6, client.get(_DUMP_PATH_IN_1_6, DUMP), by_hand=False)
