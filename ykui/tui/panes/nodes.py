"""The Nodes tab: a table with a row for each node, which shows how full the node is."""

from __future__ import annotations

from typing import TYPE_CHECKING

from attrs import frozen

from yksched.engine.simulation import Simulation
from yksched.resources import Amounts, left, total
from ykui.live.scene import ClusterScene, ClusterView
from ykui.playback.run import RunScene
from ykui.playback.scene import Subject
from ykui.tui.drawing import Tone, Toned
from ykui.tui.panes.base import PaneRequest
from ykui.tui.panes.figures import Usage, gpus_among, others_among, resource_label, share_of
from ykui.tui.panes.table import TablePane
from ykui.tui.panes.table_model import (
    Column,
    Heading,
    Holds,
    Records,
    Table,
    TableRequest,
    bar_column,
    count_column,
    name_column,
    prose_column,
    toned_column,
)
from ykui.wording.text import rounded, span

if TYPE_CHECKING:
    from ykui.live.polling import Snapshot


# WAS panes.nodes.columns
# The rows and columns of the Nodes tab. The tab's request makes the records, and calls `node_table`.
#
# When the table is too wide, the column with the highest `drop_rank` is left out first. One without a rank always
# stays.


@frozen(kw_only=True)
class NodeRecord:
    """One row. The side pane's overview reads these too."""

    name: str
    capacity: Amounts
    used: Amounts  # The pods of other schedulers count too.
    pods: int
    reserved_for: tuple[str, ...]  # The names of the pods that have reserved it.
    cordoned: bool
    taints: tuple[str, ...] = ()
    pool: str = ""  # The name of its pool. Empty if it is in none.
    is_booting: bool = False  # The autoscaler has asked for it, and it has not joined the cluster yet.
    pool_state: str = ""  # What the autoscaler is doing with it, if anything.

    @property
    def is_closed(self) -> bool:
        """Whether it takes no ordinary pod now."""
        return self.cordoned or bool(self.reserved_for)

    def share_used(self, resource: str) -> float:
        return share_of(self.used, self.capacity, resource)


def _used_of_capacity(node: NodeRecord, resource: str) -> str:
    used = rounded(resource, node.used.get(resource, 0))
    capacity = rounded(resource, node.capacity.get(resource, 0))
    return f"{used}/{capacity}"


def _resource_columns(resource: str, drop_rank: int) -> tuple[Column[NodeRecord], ...]:
    """A bar and a figure for one resource. When room is short, the figure is left out by its `drop_rank`."""
    return (
        bar_column(resource_label(resource), lambda node: Usage(node.share_used(resource))),
        Column(
            Heading("used", Holds.NUMBER, drop_rank),
            cell=lambda node: Toned(_used_of_capacity(node, resource)),
            sort_key=lambda node: node.used.get(resource, 0),
        ),
    )


def _named_amounts(node: NodeRecord, resources: list[str]) -> str:
    return " ".join(f"{_used_of_capacity(node, resource)} {resource_label(resource)}" for resource in resources)


def _gpus(node: NodeRecord) -> Toned:
    kinds = gpus_among(node.capacity)
    if len(kinds) == 1:
        return Toned(_used_of_capacity(node, kinds[0]))
    return Toned(_named_amounts(node, kinds))


def _gpus_used(node: NodeRecord) -> int:
    """A sort key. A node with no GPU sorts below one whose GPUs are all free."""
    kinds = gpus_among(node.capacity)
    if not kinds:
        return -1
    return sum(node.used.get(kind, 0) for kind in kinds)


def _notes(node: NodeRecord) -> Toned:
    notes = [f"reserved: {pod}" for pod in node.reserved_for]
    if node.cordoned:
        notes.insert(0, "cordoned")
    if node.pool_state:
        notes.insert(0, node.pool_state)
    notes.extend(node.taints)
    tone = Tone.DIM
    if node.is_closed:
        tone = Tone.WARN
    elif node.pool_state:
        tone = Tone.COOL
    return Toned(", ".join(notes), tone)


def _searched_text(node: NodeRecord) -> str:
    resources = gpus_among(node.capacity) + others_among(node.capacity)
    return f"{node.name} {node.pool} {_notes(node).text} {_named_amounts(node, resources)}"


_COLUMNS: tuple[Column[NodeRecord], ...] = (
    name_column("node", lambda node: node.name),
    name_column("pool", lambda node: node.pool, tone=Tone.DIM, drop_rank=5),
    *_resource_columns("vcore", drop_rank=1),
    *_resource_columns("memory", drop_rank=3),
    Column(Heading("gpu", Holds.NUMBER), _gpus, sort_key=_gpus_used),
    prose_column("other", lambda node: _named_amounts(node, others_among(node.capacity)), drop_rank=4),
    count_column("pods", lambda node: node.pods, drop_rank=2),
    toned_column("notes", _notes, Holds.PROSE),
)


def node_table(records: Records[NodeRecord]) -> Table[NodeRecord]:
    return Table(
        records,
        _COLUMNS,
        subject=lambda node: Subject("node", node.name),
        searched_text=_searched_text,
        when_empty="There are no nodes.",
    )


# WAS panes.nodes.request
# Reads the rows of the Nodes tab from a run or from a real cluster, in the worker thread.
#
# The base class, `TableRequest`, calls one of the two `table_of_` methods, and cuts the table down to the rows in view.
# The side pane's overview also calls `nodes_of_run` and `nodes_of_cluster`.
# `Records(count, record)` calls `record(index)` only when that row is needed.


class NodeCount(PaneRequest[int]):
    """How many nodes there are."""

    def from_run(self, scene: RunScene) -> int:
        return len(scene.simulation.scheduler.nodes.by_name)

    def from_cluster(self, scene: ClusterScene, picture: ClusterView) -> int:
        return len(picture.snapshot.state.nodes)


class NodesRequest(TableRequest):
    def table_of_run(self, scene: RunScene) -> Table[NodeRecord]:
        return node_table(nodes_of_run(scene.simulation))

    def table_of_cluster(self, picture: ClusterView) -> Table[NodeRecord]:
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


# WAS panes.nodes.pane
# The Nodes tab: a table with a row for each node, which shows how full the node is.
#
# `TablePane` draws the table and answers its keys. This file only says what is special about this tab.


class NodesPane(TablePane):
    NAME = "nodes"  # The worker thread sends this tab's data under this name.
    TITLE = "Nodes"  # It is shown in the row of tabs.
    REQUEST = NodesRequest  # It reads the rows, in the worker thread.
    COUNT = NodeCount()  # The number beside the title: the nodes that have joined the cluster.
