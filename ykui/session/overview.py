"""The cluster at a glance, from the same records that fill the tables."""

from collections.abc import Iterable

from ykui.session.frames import Bar, Overview
from ykui.session.tables.cluster import NodeRecord, QueueRecord, queue_bar, share_of
from ykui.session.tables.paging import Records

_MOST_QUEUES = 10
_MOST_NODES = 105


def overview_of(
    description: str,
    queues: Records[QueueRecord],
    nodes: Records[NodeRecord],
    waiting: Iterable[tuple[str, int]],
    notes: tuple[str, ...] = (),
) -> Overview:
    """Of many nodes it shows an even sample."""
    glanced = [_queue(queues.at(index)) for index in range(min(queues.count, _MOST_QUEUES))]
    count = min(nodes.count, _MOST_NODES)
    sample = (nodes.at(number * nodes.count // count) for number in range(count))
    if queues.count > _MOST_QUEUES:
        notes += (f"The Queues table has all {queues.count:,}.",)
    return Overview(description, tuple(glanced), tuple(waiting), tuple(map(_node, sample)), notes)


def _queue(queue: QueueRecord) -> tuple[str, Bar, str]:
    """By the resource that it uses most of, among those that it is guaranteed if there are any."""
    name = max(queue.guarantee or queue.usage or ["vcore"], key=lambda name: share_of(queue.usage, queue.ceiling, name))
    bar = queue_bar(queue, name)
    return "  " * queue.path.count(".") + queue.path.rpartition(".")[2], bar, f"{bar.used:.0%}"


def _node(node: NodeRecord) -> tuple[float, bool]:
    fullest = max((share_of(node.used, node.capacity, name) for name in node.capacity), default=0.0)
    return fullest, node.cordoned or bool(node.reserved_for)
