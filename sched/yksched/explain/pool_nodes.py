"""Why the autoscaler added a node, and why it has not removed the node yet."""

from attrs import evolve, frozen

from yksched.cluster.autoscaler.places import find_places
from yksched.cluster.autoscaler.pools import NodeRequest
from yksched.cluster.workload import Workload
from yksched.engine.scaling import Scan


@frozen(kw_only=True)
class PoolNode:
    """A node that the autoscaler may remove, once it has been empty for `idle` milliseconds."""

    node: str
    pool: str
    idle: int
    booting: bool
    request: NodeRequest | None  # The autoscaler's request for it. None if it was there from the start.
    # The next three fields are reasons to keep the node. If there is none, and it has booted, `removed_at` is set.
    pods: tuple[str, ...] = ()  # The pods on it. Those of DaemonSets keep no node, and are left out.
    expected_pods: tuple[str, ...] = ()  # Marked pods that the autoscaler expects to go there.
    pool_min: int | None = None  # The pool's least number of nodes, if the pool has no more than that.
    removed_at: int | None = None  # When the autoscaler will remove it, if it stays empty.


def next_scan(time: int) -> int:
    """The first scan of the autoscaler at or after this time."""
    interval = Scan().interval
    return (time + interval - 1) // interval * interval


def pool_node(workload: Workload, name: str) -> PoolNode | None:
    """None for a node that is in no pool, or has gone."""
    autoscaler, scheduler = workload.autoscaler, workload.scheduler
    pool = autoscaler.pool_of.get(name)
    if pool is None:
        return None
    found = PoolNode(
        node=name,
        pool=pool.spec.name,
        idle=pool.bounds.idle,
        booting=name in autoscaler.booting,
        request=autoscaler.requests.get(name),
        pods=_pods_that_keep(workload, name),
        expected_pods=_expected_pods(workload, name),
    )
    if found.booting or found.pods or found.expected_pods:
        return found
    if not pool.may_shrink:
        return evolve(found, pool_min=pool.bounds.min)
    coming_scan = next_scan(scheduler.now + 1)
    empty_since = autoscaler.empty_since.get(name, coming_scan)
    return evolve(found, removed_at=max(coming_scan, next_scan(empty_since + pool.bounds.idle)))


def _pods_that_keep(workload: Workload, name: str) -> tuple[str, ...]:
    node = workload.scheduler.nodes.by_name.get(name)
    if node is None:
        return ()
    return tuple(sorted(pod.name for pod in node.pods.values() if not pod.template.required_node))


def _expected_pods(workload: Workload, name: str) -> tuple[str, ...]:
    for place in find_places(workload.autoscaler, workload.scheduler):
        if place.node.name == name:
            return tuple(pod.name for pod in place.pods)
    return ()
