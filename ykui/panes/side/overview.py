"""The overview of the cluster, which the side pane shows while there is nothing to explain.

The side pane's request makes it in the worker thread, from the same records that fill the tables.
A *glance* is the little that the overview shows of one queue, node or pool.
"""

from collections import Counter

from attrs import frozen

from yksched.engine import Simulation
from yksched.explain import pending_by_reason
from ykui.live.feed.pending import pending_pods
from ykui.live.feed.picture import Picture
from ykui.panes.base.tones import Toned, reason_tone
from ykui.panes.base.usage import Usage, resource_label
from ykui.panes.nodes.columns import NodeRecord
from ykui.panes.nodes.request import nodes_of_cluster, nodes_of_run
from ykui.panes.queues.columns import QueueRecord
from ykui.panes.queues.request import queues_of_cluster, queues_of_run
from ykui.panes.table.model import Records
from ykui.text import ordered

_MOST_QUEUES = 10
_MOST_NODES = 105


@frozen
class QueueGlance:
    """A queue, with its usage of one resource."""

    name: str
    depth: int  # 0 for root, 1 for its children, and so on.
    resource: str
    usage: Usage


@frozen
class NodeGlance:
    fullest: float  # The used share of its fullest resource, from 0 to 1.
    is_closed: bool  # Reserved or cordoned.
    is_booting: bool


@frozen
class PoolGlance:
    """The numbers of nodes in one pool. `size` includes those that are `booting`. An `idle` node is empty."""

    name: str
    size: int
    maximum: int
    booting: int
    idle: int


@frozen(kw_only=True)
class Overview:
    description: str
    queues: list[QueueGlance]
    queue_count: int  # The number of all queues. `queues` may hold only some, and the same is true of the nodes.
    nodes: list[NodeGlance]
    node_count: int
    waiting: dict[Toned, int]  # How many pods wait for each reason. The commonest comes first.
    notes: tuple[str, ...] = ()  # Remarks on a real cluster, which are shown after the description.
    pools: tuple[PoolGlance, ...] = ()


def overview_of_run(simulation: Simulation) -> Overview:
    queues = queues_of_run(simulation)
    nodes = nodes_of_run(simulation)
    return Overview(
        description=simulation.scenario.description,
        queues=_first_queues(queues),
        queue_count=queues.count,
        nodes=_sample_of_nodes(nodes),
        node_count=nodes.count,
        waiting={
            Toned(reason, reason_tone(reason)): count
            for reason, count in pending_by_reason(simulation.scheduler).items()
        },
        pools=_pools(simulation),
    )


def _pools(simulation: Simulation) -> tuple[PoolGlance, ...]:
    autoscaler = simulation.workload.autoscaler
    return tuple(
        PoolGlance(
            name=pool.spec.name,
            size=pool.size,
            maximum=pool.bounds.max,
            booting=len(pool.members & autoscaler.booting.keys()),
            idle=len(pool.members & autoscaler.empty_since.keys()),
        )
        for pool in autoscaler.pools
    )


def overview_of_cluster(picture: Picture) -> Overview:
    queues = queues_of_cluster(picture.snapshot)
    nodes = nodes_of_cluster(picture.snapshot)
    pods = pending_pods(picture.snapshot)
    waiting = Counter(Toned(pod.reason_text, reason_tone(pod.reason)) for pod in pods)
    return Overview(
        description=f"{picture.description} The reasons come from ykui's simulation of it.",
        queues=_first_queues(queues),
        queue_count=queues.count,
        nodes=_sample_of_nodes(nodes),
        node_count=nodes.count,
        waiting=dict(waiting.most_common()),
        notes=tuple(picture.snapshot.notes),
    )


def _first_queues(queues: Records[QueueRecord]) -> list[QueueGlance]:
    return [_queue_glance(queues.at(index)) for index in range(min(queues.count, _MOST_QUEUES))]


def _queue_glance(queue: QueueRecord) -> QueueGlance:
    """Choose the resource of which the queue uses the largest share, since that one runs out first."""
    resources = ordered({"vcore", *queue.usage})
    resource = max(resources, key=lambda resource: queue.usage_of(resource).used)
    return QueueGlance(
        name=queue.path.rpartition(".")[2],
        depth=queue.path.count("."),
        resource=resource_label(resource),
        usage=queue.usage_of(resource),
    )


def _sample_of_nodes(nodes: Records[NodeRecord]) -> list[NodeGlance]:
    """All nodes or, of a large cluster, some from each part of the list."""
    count = min(nodes.count, _MOST_NODES)
    glances = []
    for number in range(count):
        node = nodes.at(number * nodes.count // count)
        fullest = max((node.share_used(resource) for resource in node.capacity), default=0.0)
        glances.append(NodeGlance(fullest, node.is_closed, node.is_booting))
    return glances
