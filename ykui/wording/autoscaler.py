"""What the autoscaler does for a pod, and why a pool has a node."""

from collections.abc import Iterator

from yksched.cluster.autoscaler import PoolNode
from yksched.explain.autoscaler import ScaleUp, ScaleUpStatus
from ykui.wording.clock import Clock
from ykui.wording.text import listing, span

# Each follows "It is marked as unschedulable", or "It is not marked as unschedulable".
_STATUSES = {
    ScaleUpStatus.ABOUT_TO_BE_MARKED: " yet. YuniKorn marks it at the next whole second.",
    ScaleUpStatus.REQUIRED_NODE: ", because it has a required node. So no node is added for it.",
    ScaleUpStatus.HAS_PLACEHOLDERS: ", because it is to take the place of a placeholder. So no node is added for it.",
    ScaleUpStatus.EMPTY_CLUSTER: ", because no cycle runs in a cluster without nodes. So no node is added for it.",
    ScaleUpStatus.MAX_APPLICATIONS: ", because maxapplications holds its app back. So no node is added for it.",
    ScaleUpStatus.BACKOFF: ", because its app backed off before it was tried. So no node is added for it yet.",
    ScaleUpStatus.USER_LIMIT: (
        ", because the limit of its user or group has no room for it, after the pods ahead of it. "
        "So no node is added for it."
    ),
    ScaleUpStatus.QUEUE_MAX: (
        ", because the maximum of {queue} has no room for it, after the pods ahead of it. So no node is added for it."
    ),
    ScaleUpStatus.NOT_REACHED: ", because no cycle has reached it yet.",
    ScaleUpStatus.NODE_HAS_ROOM: (
        ". But the autoscaler sees room for it on {node}, and so adds no node. It cannot see reservations or quotas."
    ),
    ScaleUpStatus.NODE_IS_BOOTING: ". {node} of the pool {pool} is booting for it, and is ready at {ready_at}.",
    ScaleUpStatus.NODE_WILL_BE_REQUESTED: (
        ". At its next scan the autoscaler requests {node} of the pool {pool}, which is ready at {ready_at}."
    ),
    ScaleUpStatus.POOL_AT_MAX: (
        ". But the pool {pool}, which suits it, has no node left for it within its max of {max}."
    ),
    ScaleUpStatus.NO_POOL_SUITS: (
        ". But no pool suits it: their nodes are too small, or have the wrong labels or taints."
    ),
}


def scale_up_lines(scale_up: ScaleUp | None, asked_about: str, clock: Clock) -> list[str]:
    """While a pod's gang is gathering, the sentence is about a placeholder, and names it."""
    if scale_up is None:
        return []
    subject = "It" if scale_up.pod == asked_about else scale_up.pod
    status = _STATUSES[scale_up.status].format(
        queue=scale_up.queue,
        node=scale_up.node,
        pool=scale_up.pool,
        max=scale_up.pool_max,
        ready_at=clock(scale_up.ready_at or 0),
    )
    return [f"{subject} {'is' if scale_up.marked else 'is not'} marked as unschedulable{status}"]


def pool_node_lines(node: PoolNode | None, clock: Clock) -> Iterator[str]:
    """Why the pool has the node, and why it stays or when it goes."""
    if node is None:
        return
    yield what_brought(node, clock)
    if node.booting and node.request:
        yield f"It is booting, and is ready at {clock(node.request.ready_at)}."
    elif node.pods:
        yield f"It stays because it holds {listing(node.pods)}. No pod is evicted to empty a node."
    elif node.expected_pods:
        yield f"It is empty, but stays because the autoscaler expects {listing(node.expected_pods)} to go there."
    elif node.removed_at is None:
        yield f"It is empty, but stays because its pool is at its min of {node.pool_min}."
    else:
        yield f"It is empty. If it stays so, it goes at {clock(node.removed_at)}, after {span(node.idle)} idle."


def what_brought(node: PoolNode, clock: Clock) -> str:
    if node.request is None:
        return f"{node.node} has been in the pool {node.pool} from the start."
    requested = f"{node.node} was requested at {clock(node.request.requested_at)}"
    if node.request.pod is None:
        return f"{requested}, because the pool {node.pool} was below its min."
    return f"{requested} from the pool {node.pool}, for {node.request.pod}."
