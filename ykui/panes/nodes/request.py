"""The nodes of a run or of a cluster."""

from __future__ import annotations

from typing import TYPE_CHECKING

from yksched.engine.simulation import Simulation
from yksched.resources import left, total
from ykui.live.feed.picture import ClusterScene, Picture
from ykui.panes.base.request import PaneRequest
from ykui.panes.nodes.columns import NodeRecord, node_table
from ykui.panes.table.model import Records, Table
from ykui.panes.table.request import TableRequest
from ykui.playback.run_scene import RunScene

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
    nodes = list(simulation.scheduler.nodes.by_name.values())

    def record(index: int) -> NodeRecord:
        node = nodes[index]
        return NodeRecord(
            name=node.name,
            capacity=node.capacity,
            used=left(node.capacity, node.free),
            pods=len(node.pods),
            reserved_for=tuple(node.reservations),
            cordoned=node.cordoned,
            taints=tuple(map(str, node.taints)),
        )

    return Records(len(nodes), record)


def nodes_of_cluster(snapshot: Snapshot) -> Records[NodeRecord]:
    pod_names = {ask.key: ask.name for _, ask in snapshot.pending}

    def record(index: int) -> NodeRecord:
        node = snapshot.state.nodes[index]
        return NodeRecord(
            name=node.name,
            capacity=node.capacity,
            used=total((node.allocated, node.occupied)),
            pods=node.pods,
            reserved_for=tuple(pod_names.get(key, key) for key in node.reserved_for),
            cordoned=node.cordoned,
        )

    return Records(len(snapshot.state.nodes), record)
