"""One scan of the autoscaler, and the joining of a node that it has requested.

The `Scan` controller calls `scan` every 10 s. A node that is requested goes on the agenda, to join when it has booted.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from yksched.cluster.agenda import Rank
from yksched.cluster.autoscaler.places import find_places
from yksched.cluster.autoscaler.pools import Pool
from yksched.cluster.events import add_nodes, remove_node
from yksched.decisions import Decision, Op
from yksched.scheduler.state.nodes import Node
from yksched.scheduler.updates import update_root_maximum

if TYPE_CHECKING:
    from yksched.cluster.workload import Workload


class NodeJoins(NamedTuple):
    """The action by which a node that has booted becomes part of the cluster."""

    request_number: int  # Nodes that are ready at the same time join in the order of their requests.
    node: str

    def is_cancelled(self, workload: Workload, time: int) -> bool:
        return False

    def perform(self, workload: Workload) -> None:
        scheduler = workload.scheduler
        pool = workload.autoscaler.booting.pop(self.node)
        add_nodes(scheduler, pool.spec, [self.node], cordoned=False)
        update_root_maximum(scheduler)
        scheduler.decisions.append(Decision(scheduler.now, Op.NODE_READY, node=self.node))


def scan(workload: Workload) -> None:
    """Bring each pool up to its minimum, add nodes for the marked pods, and remove nodes that have been idle."""
    for pool in workload.autoscaler.pools:
        while pool.size < pool.bounds.min:
            _request_node(workload, pool, None)
    places = find_places(workload.autoscaler, workload.scheduler)
    for place in places:
        if place.new_in is not None:  # The place is a node that does not exist yet. `new_in` is its pool.
            _request_node(workload, place.new_in, place.pods[0].name)
    _note_empty_nodes(workload, wanted={place.node.name for place in places})
    _remove_idle_nodes(workload)


def is_empty(node: Node) -> bool:
    """It holds no pods but those of DaemonSets. No pod is ever evicted to empty a node."""
    return all(pod.template.required_node for pod in node.pods.values())


def _request_node(workload: Workload, pool: Pool, pod: str | None) -> None:
    autoscaler, now = workload.autoscaler, workload.scheduler.now
    name = autoscaler.request_node(pool, now, pod)
    workload.agenda.plan(now + pool.bounds.boot, Rank.NODE_JOINS, NodeJoins(autoscaler.request_count, name))
    workload.scheduler.decisions.append(Decision(now, Op.SCALE_UP, node=name))


def _note_empty_nodes(workload: Workload, wanted: set[str]) -> None:
    """A node that is `wanted` for a marked pod does not count as empty."""
    autoscaler, scheduler = workload.autoscaler, workload.scheduler
    for name in autoscaler.pool_of:
        node = scheduler.nodes.by_name.get(name)
        if node is not None and name not in wanted and is_empty(node):
            autoscaler.empty_since.setdefault(name, scheduler.now)
        else:
            autoscaler.empty_since.pop(name, None)


def _remove_idle_nodes(workload: Workload) -> None:
    autoscaler, scheduler = workload.autoscaler, workload.scheduler
    for name in sorted(autoscaler.empty_since):
        removal_time = autoscaler.removal_time(name)
        if removal_time is not None and removal_time <= scheduler.now:
            remove_node(workload, scheduler.nodes.by_name[name])
            scheduler.decisions.append(Decision(scheduler.now, Op.SCALE_DOWN, node=name))
