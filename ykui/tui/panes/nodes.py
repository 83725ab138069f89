"""The Nodes tab: each node, and how full it is."""

from attrs import frozen

from yksched.engine.simulation import Simulation
from yksched.resources import Amounts, left, total
from ykui.live.view import ClusterFeedState, ClusterView
from ykui.playback.run import RunState
from ykui.playback.state import Subject
from ykui.tui.panes.resources import gpus_among, others_among, resource_label, share_of
from ykui.tui.widgets.charts import Usage
from ykui.tui.widgets.request import PaneRequest
from ykui.tui.widgets.table import TablePane
from ykui.tui.widgets.table_model import (
    Column,
    ColumnKind,
    Heading,
    LazyList,
    TableModel,
    TableRequest,
    bar_column,
    count_column,
    name_column,
    prose_column,
    toned_column,
)
from ykui.tui.widgets.theme import Tone, Toned
from ykui.wording.autoscaler import idle_state
from ykui.wording.text import rounded, span


@frozen(kw_only=True)
class NodeRecord:
    name: str
    capacity: Amounts
    used: Amounts  # The pods of other schedulers count too.
    pods: int = 0
    reserved_for: tuple[str, ...] = ()
    cordoned: bool = False
    taints: tuple[str, ...] = ()
    pool: str = ""
    type: str = ""
    is_booting: bool = False
    is_going: bool = False
    pool_state: str = ""  # What the autoscaler is doing with it, if anything.

    @property
    def is_closed(self) -> bool:
        """Whether it takes no ordinary pod now."""
        return self.cordoned or self.is_going or bool(self.reserved_for)

    def share_used(self, resource: str) -> float:
        return share_of(self.used, self.capacity, resource)


def _used_of_capacity(node: NodeRecord, resource: str) -> str:
    used = rounded(resource, node.used.get(resource, 0))
    capacity = rounded(resource, node.capacity.get(resource, 0))
    return f"{used}/{capacity}"


def _resource_columns(resource: str, drop_rank: int) -> tuple[Column[NodeRecord], ...]:
    return (
        bar_column(resource_label(resource), lambda node: Usage(node.share_used(resource))),
        Column(
            Heading("used", ColumnKind.NUMBER, drop_rank),
            cell=lambda node: Toned(_used_of_capacity(node, resource)),
            sort_key=lambda node: node.used.get(resource, 0),
        ),
    )


def _named_amounts(node: NodeRecord, resources: list[str]) -> str:
    return " ".join(f"{_used_of_capacity(node, resource)} {resource_label(resource)}" for resource in resources)


def _gpus(node: NodeRecord) -> Toned:
    kinds = gpus_among(node.capacity)
    return Toned(_used_of_capacity(node, kinds[0]) if len(kinds) == 1 else _named_amounts(node, kinds))


def _gpus_used(node: NodeRecord) -> int:
    """A node with no GPU sorts below one whose GPUs are all free."""
    kinds = gpus_among(node.capacity)
    return sum(node.used.get(kind, 0) for kind in kinds) if kinds else -1


def _notes(node: NodeRecord) -> Toned:
    reservations = [f"reserved: {pod}" for pod in node.reserved_for]
    notes = [node.pool_state, "cordoned" if node.cordoned else "", *reservations, *node.taints]
    text = ", ".join(filter(None, notes))
    if node.is_closed:
        return Toned(text, Tone.WARN)
    return Toned(text, Tone.NODES if node.pool_state else Tone.DIM)


def _searched_text(node: NodeRecord) -> str:
    resources = gpus_among(node.capacity) + others_among(node.capacity)
    return f"{node.name} {node.pool} {node.type} {_notes(node).text} {_named_amounts(node, resources)}"


_COLUMNS: tuple[Column[NodeRecord], ...] = (
    name_column("node", lambda node: node.name),
    name_column("pool", lambda node: node.pool, tone=Tone.DIM, drop_rank=5),
    name_column("type", lambda node: node.type, tone=Tone.DIM, drop_rank=2),
    *_resource_columns("vcore", drop_rank=1),
    *_resource_columns("memory", drop_rank=3),
    Column(Heading("gpu", ColumnKind.NUMBER), _gpus, sort_key=_gpus_used),
    prose_column("other", lambda node: _named_amounts(node, others_among(node.capacity)), drop_rank=4),
    count_column("pods", lambda node: node.pods, drop_rank=2),
    toned_column("notes", _notes, ColumnKind.PROSE),
)


def _table(records: LazyList[NodeRecord]) -> TableModel[NodeRecord]:
    return TableModel(
        records,
        _COLUMNS,
        subject=lambda node: Subject("node", node.name),
        searched_text=_searched_text,
        when_empty="There are no nodes.",
    )


def nodes_of_run(simulation: Simulation) -> LazyList[NodeRecord]:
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
            type=pool.members[node.name].name if pool else "",
            is_going=autoscaler.is_going(node.name),
            pool_state=idle_state(autoscaler.idleness(node.name), simulation.now),
        )

    return LazyList(len(booting) + len(nodes), record)


def _booting_record(simulation: Simulation, name: str) -> NodeRecord:
    autoscaler = simulation.workload.autoscaler
    pool = autoscaler.booting[name]
    return NodeRecord(
        name=name,
        capacity=pool.members[name].capacity,
        used={},
        pool=pool.spec.name,
        type=pool.members[name].name,
        is_booting=True,
        pool_state=f"booting, ready in {span(autoscaler.requests[name].ready_at - simulation.now)}",
    )


def nodes_of_cluster(view: ClusterView) -> LazyList[NodeRecord]:
    nodes = view.diagnosis.snapshot.nodes
    pod_names = {ask.key: ask.name for _, ask in view.diagnosis.pending}

    def record(index: int) -> NodeRecord:
        node = nodes[index]
        return NodeRecord(
            name=node.name,
            capacity=node.capacity,
            used=total((node.allocated, node.occupied)),
            pods=node.pods,
            reserved_for=tuple(pod_names.get(key, key) for key in node.reserved_for),
            cordoned=node.cordoned,
        )

    return LazyList(len(nodes), record)


class NodesRequest(TableRequest):
    def table_of_run(self, state: RunState) -> TableModel[NodeRecord]:
        return _table(nodes_of_run(state.simulation))

    def table_of_cluster(self, view: ClusterView) -> TableModel[NodeRecord]:
        return _table(nodes_of_cluster(view))


class _NodeCount(PaneRequest[int]):
    """Without those that are booting."""

    def from_run(self, state: RunState) -> int:
        return len(state.simulation.scheduler.nodes.by_name)

    def from_cluster(self, state: ClusterFeedState, view: ClusterView) -> int:
        return len(view.diagnosis.snapshot.nodes)


class NodesPane(TablePane):
    NAME = "nodes"
    TITLE = "Nodes"
    REQUEST = NodesRequest
    COUNT = _NodeCount()
