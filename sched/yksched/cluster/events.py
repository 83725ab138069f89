"""Carrying out the events of a scenario.

The action `ScenarioEvent` calls `apply_change`. The autoscaler adds and removes nodes with the same functions.
An event is a time and a `Change`, which says what happens at that time.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from yksched.decisions import Decision, Op, Why
from yksched.scenario import events
from yksched.scenario.nodes import NodeGroup
from yksched.scheduler import updates
from yksched.scheduler.configuration import configure, try_out
from yksched.scheduler.state.nodes import Node
from yksched.scheduler.state.scheduler import Scheduler

if TYPE_CHECKING:
    from yksched.cluster.workload import Workload


def apply_change(workload: Workload, change: events.Change) -> None:
    """Carry out one change. As in YuniKorn, a change to a node that does not exist at this time is ignored."""
    scheduler, nodes = workload.scheduler, workload.scheduler.nodes
    match change:
        case events.AddNodes(group):
            add_nodes(scheduler, group, group.names(), cordoned=group.cordoned)
            updates.update_root_maximum(scheduler)
        case events.RemoveNode(name) if name in nodes.by_name:
            remove_node(workload, nodes.by_name[name])
        case events.Cordon(name, cordoned) if name in nodes.by_name:
            nodes.cordon(nodes.by_name[name], cordoned)
        case events.ResizeNode(name, capacity) if name in nodes.by_name:
            nodes.resize(nodes.by_name[name], capacity)
            updates.update_root_maximum(scheduler)
        case events.Kill(app_id):
            workload.kill(workload.job_to_change(app_id))
        case events.Reconfigure():
            _reconfigure(scheduler, change)


def add_nodes(scheduler: Scheduler, group: NodeGroup, names: Iterable[str], *, cordoned: bool) -> None:
    """Add nodes of this group's kind. As in YuniKorn, a name that is in use is ignored.

    The caller must then call `update_root_maximum`, because root's maximum is the size of the cluster.
    """
    for name in names:
        if name not in scheduler.nodes.by_name:
            scheduler.nodes.add(name, group.capacity, group.occupied, group.labels, group.taints, cordoned)


def remove_node(workload: Workload, node: Node) -> None:
    """Take the node out of the cluster, and end the pods that were on it."""
    workload.autoscaler.forget_node(node.name)
    for ask in updates.remove_node(workload.scheduler, node):
        workload.end(ask, Why.NODE_REMOVED)


def _reconfigure(scheduler: Scheduler, change: events.Reconfigure) -> None:
    """Load the new config, or record that YuniKorn refuses it."""
    if change.config:
        configure(scheduler, change.config)
        scheduler.decisions.append(Decision(scheduler.now, Op.RECONFIGURE))
        return
    if change.unbuildable_config:
        # The config was refused only because a placement rule cannot be built.
        # With Quirk.LIMITS_LOAD_TWICE, its user and group limits still take effect.
        try_out(scheduler, change.unbuildable_config)
    scheduler.decisions.append(Decision(scheduler.now, Op.REJECT_CONFIG))
