"""What the autoscaler does for a pod, and why a pool has a node.

These sentences are the section "Autoscaler" for a pod, a node or a decision.
A `Growth` has the facts about one pod. Its `Prospect` is what the autoscaler does for it, or why it does nothing.
A `PoolNode` has the facts about one node. Its `request` says when and why the autoscaler asked for that node.
"""

from collections.abc import Iterator

from yksched.explain.autoscaler import Growth, PoolNode, Prospect
from ykui.wording.text import clock, listing, span

# In a sentence, each text follows "It is not marked as unschedulable".
_NOT_MARKED = {
    Prospect.ABOUT_TO_BE_MARKED: " yet. YuniKorn marks it at the next whole second.",
    Prospect.REQUIRED_NODE: ", because it has a required node. So no node is added for it.",
    Prospect.HAS_PLACEHOLDERS: ", because it is to take the place of a placeholder. So no node is added for it.",
    Prospect.EMPTY_CLUSTER: ", because no cycle runs in a cluster without nodes. So no node is added for it.",
    Prospect.MAX_APPLICATIONS: ", because maxapplications holds its app back. So no node is added for it.",
    Prospect.BACKOFF: ", because its app backed off before it was tried. So no node is added for it yet.",
    Prospect.USER_LIMIT: (
        ", because the limit of its user or group has no room for it, after the pods ahead of it. "
        "So no node is added for it."
    ),
    Prospect.QUEUE_MAX: (
        ", because the maximum of {queue} has no room for it, after the pods ahead of it. So no node is added for it."
    ),
    Prospect.NOT_REACHED: ", because no cycle has reached it yet.",
}
# In a sentence, each text follows "It is marked as unschedulable".
_MARKED = {
    Prospect.NODE_HAS_ROOM: (
        ". But the autoscaler sees room for it on {node}, and so adds no node. It cannot see reservations or quotas."
    ),
    Prospect.NODE_IS_BOOTING: ". {node} of the pool {pool} is booting for it, and is ready at {ready_at}.",
    Prospect.NODE_WILL_BE_REQUESTED: (
        ". At its next scan the autoscaler requests {node} of the pool {pool}, which is ready at {ready_at}."
    ),
    Prospect.POOL_AT_MAX: ". But the pool {pool}, which suits it, has no node left for it within its max of {max}.",
    Prospect.NO_POOL_SUITS: ". But no pool suits it: their nodes are too small, or have the wrong labels or taints.",
}


def growth_lines(growth: Growth | None, asked_about: str) -> list[str]:
    """Whether the pod `asked_about` is marked, and what follows from that. Empty if the cluster has no pool.

    For a pod whose gang is gathering, `growth` is about a placeholder, and the sentence names that placeholder.
    """
    if growth is None:
        return []
    subject = "It"
    if growth.pod != asked_about:
        subject = growth.pod
    facts = {
        "queue": growth.queue,
        "node": growth.node,
        "pool": growth.pool,
        "max": growth.pool_max,
        "ready_at": clock(growth.ready_at or 0),  # If there is no such time, the sentence does not use this entry.
    }
    if growth.marked:
        return [f"{subject} is marked as unschedulable{_MARKED[growth.prospect].format(**facts)}"]
    return [f"{subject} is not marked as unschedulable{_NOT_MARKED[growth.prospect].format(**facts)}"]


def pool_node_lines(node: PoolNode | None) -> Iterator[str]:
    """Why the pool has the node, and why it stays or when it is removed. Nothing for a node that is in no pool."""
    if node is None:
        return
    yield what_brought(node)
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


def what_brought(node: PoolNode) -> str:
    """One sentence that says why the pool has this node."""
    if node.request is None:
        return f"{node.node} has been in the pool {node.pool} from the start."
    requested = f"{node.node} was requested at {clock(node.request.requested_at)}"
    if node.request.pod is None:
        return f"{requested}, because the pool {node.pool} was below its min."
    return f"{requested} from the pool {node.pool}, for {node.request.pod}."
