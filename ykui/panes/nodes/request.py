"""Reads the rows of the Nodes tab from a run or from a real cluster, in the worker thread.

The base class, `TableRequest`, calls one of the two `table_of_` methods, and cuts the table down to the rows in view.
The side pane's overview also calls `nodes_of_run` and `nodes_of_cluster`.
`Records(count, record)` calls `record(index)` only when that row is needed.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from yksched.engine import Simulation
from yksched.resources import left, total
from ykui.live.feed.picture import ClusterScene, Picture
from ykui.panes.base.request import PaneRequest
from ykui.panes.nodes.columns import NodeRecord, node_table
from ykui.panes.table.model import Records, Table
from ykui.panes.table.request import TableRequest
from ykui.playback.run_scene import RunScene
from ykui.text import span

if TYPE_CHECKING:  # Importing it would load the HTTP client for a simulated run too.
    from ykui.live.snapshot import Snapshot


class NodeCount(PaneRequest[int]):
    """How many nodes there are."""

    def from_run(self, scene: RunScene) -> int:
        return len(scene.simulation.scheduler.nodes.by_name)

    def from_cluster(self, scene: ClusterScene, picture: Picture) -> int:
        return len(picture.snapshot.state.nodes)


class NodesRequest(TableRequest):
    def table_of_run(self, scene: RunScene) -> Table[NodeRecord]:
        return node_table(nodes_of_run(scene.simulation))

    def table_of_cluster(self, picture: Picture) -> Table[NodeRecord]:
        return node_table(nodes_of_cluster(picture.snapshot))


def nodes_of_run(simulation: Simulation) -> Records[NodeRecord]:
    """The nodes that are booting come first, and then those of the cluster."""
    autoscaler = simulation.workload.autoscaler
    booting = list(autoscaler.booting)
    nodes = list(simulation.scheduler.nodes.by_name.values())

    def record(index: int) -> NodeRecord:
        if index < len(booting):
            return _booting_record(simulation, booting[index])
        node = nodes[index - len(booting)]
        pool = autoscaler.pool_of.get(node.name)
        return NodeRecord(
            name=node.name,
            capacity=node.capacity,
            used=left(node.capacity, node.free),
            pods=len(node.pods),
            reserved_for=tuple(node.reservations),
            cordoned=node.cordoned,
            taints=tuple(map(str, node.taints)),
            pool=pool.spec.name if pool else "",
            pool_state=_idle_state(simulation, node.name),
        )

    return Records(len(booting) + len(nodes), record)


def _booting_record(simulation: Simulation, name: str) -> NodeRecord:
    autoscaler = simulation.workload.autoscaler
    spec = autoscaler.booting[name].spec
    return NodeRecord(
        name=name,
        capacity=spec.capacity,
        used={},
        pods=0,
        reserved_for=(),
        cordoned=False,
        pool=spec.name,
        is_booting=True,
        pool_state=f"booting, ready in {span(autoscaler.requests[name].ready_at - simulation.now)}",
    )


def _idle_state(simulation: Simulation, name: str) -> str:
    """When the autoscaler may remove this empty node, in words. It is "" unless the autoscaler counts it as empty."""
    autoscaler = simulation.workload.autoscaler
    if name not in autoscaler.empty_since:
        return ""
    removal_time = autoscaler.removal_time(name)
    if removal_time is None:
        return "idle, kept for its pool's min"
    return f"idle, may go in {span(max(0, removal_time - simulation.now))}"


def nodes_of_cluster(snapshot: Snapshot) -> Records[NodeRecord]:
    pod_names = {ask.key: ask.name for _, ask in snapshot.pending}

    def record(index: int) -> NodeRecord:
        node = snapshot.state.nodes[index]
        return NodeRecord(
            name=node.name,
            capacity=node.capacity,
            used=total((node.allocated, node.occupied)),  # By YuniKorn's pods, and by those of other schedulers.
            pods=node.pods,
            reserved_for=tuple(pod_names.get(key, key) for key in node.reserved_for),
            cordoned=node.cordoned,
        )

    return Records(len(snapshot.state.nodes), record)
