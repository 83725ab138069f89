"""The overview of the cluster, which the side pane shows while there is nothing to explain."""

from collections import Counter

from attrs import frozen
from rich.segment import Segment

from yksched.engine.simulation import Simulation
from yksched.explain.blockers import pending_by_reason
from yksched.scenario.nodes import NO_MAX
from ykui.live.diagnosis import UNKNOWN_REASON
from ykui.live.view import ClusterView
from ykui.playback.state import Subject
from ykui.tui.panes.nodes import NodeRecord, nodes_of_cluster, nodes_of_run
from ykui.tui.panes.queues import QueueRecord, queues_of_cluster, queues_of_run
from ykui.tui.panes.resources import resource_label
from ykui.tui.widgets.charts import Usage, count_bar, level, usage_bar
from ykui.tui.widgets.lines import Line, fit, heading, in_rows, linked, paragraph, spread, styled
from ykui.tui.widgets.table_model import LazyList
from ykui.tui.widgets.theme import Tone, Toned, reason_tone
from ykui.wording.text import ordered

_MOST_QUEUES = 10
_MOST_NODES = 105
_LONGEST_RESOURCE = 6


@frozen
class _QueueSummary:
    path: str
    name: str
    depth: int  # 0 for root, 1 for its children, and so on.
    resource: str
    usage: Usage


@frozen
class _NodeSummary:
    name: str
    fullest: float  # The used share of its fullest resource, from 0 to 1.
    is_closed: bool  # Reserved, cordoned or going.
    is_booting: bool


@frozen
class _PoolSummary:
    """Numbers of nodes. `size` includes those that are booting."""

    name: str
    size: int
    maximum: int
    booting: int
    idle: int
    going: int


@frozen(kw_only=True)
class Overview:
    description: str
    queues: list[_QueueSummary]  # The first few of `queue_count`.
    queue_count: int
    nodes: list[_NodeSummary]  # A sample of `node_count`.
    node_count: int
    waiting: dict[Toned, int]  # Pods by reason, the commonest first.
    notes: tuple[str, ...] = ()
    pools: tuple[_PoolSummary, ...] = ()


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


def overview_of_cluster(view: ClusterView) -> Overview:
    queues = queues_of_cluster(view)
    nodes = nodes_of_cluster(view)
    reasons = Counter(view.diagnosis.reason_of(app, ask) for app, ask in view.diagnosis.pending)
    return Overview(
        description=f"{view.description} The reasons come from ykui's simulation of it.",
        queues=_first_queues(queues),
        queue_count=queues.count,
        nodes=_sample_of_nodes(nodes),
        node_count=nodes.count,
        waiting={Toned(reason or UNKNOWN_REASON, reason_tone(reason)): pods for reason, pods in reasons.most_common()},
        notes=tuple(view.diagnosis.notes),
    )


def _pools(simulation: Simulation) -> tuple[_PoolSummary, ...]:
    autoscaler = simulation.workload.autoscaler
    return tuple(
        _PoolSummary(
            name=pool.spec.name,
            size=pool.size,
            maximum=pool.bounds.max,
            booting=len(pool.members.keys() & autoscaler.booting.keys()),
            idle=sum(autoscaler.idleness(name) is not None and not autoscaler.is_going(name) for name in pool.members),
            going=sum(map(autoscaler.is_going, pool.members)),
        )
        for pool in autoscaler.pools
    )


def _first_queues(queues: LazyList[QueueRecord]) -> list[_QueueSummary]:
    return [_queue_summary(queues.at(index)) for index in range(min(queues.count, _MOST_QUEUES))]


def _queue_summary(queue: QueueRecord) -> _QueueSummary:
    """Choose the resource of which the queue uses the largest share, since that one runs out first."""
    resources = ordered({"vcore", *queue.usage})
    resource = max(resources, key=lambda resource: queue.usage_of(resource).used)
    return _QueueSummary(
        path=queue.path,
        name=queue.path.rpartition(".")[2],
        depth=queue.path.count("."),
        resource=resource_label(resource),
        usage=queue.usage_of(resource),
    )


def _sample_of_nodes(nodes: LazyList[NodeRecord]) -> list[_NodeSummary]:
    count = min(nodes.count, _MOST_NODES)
    summaries = []
    for number in range(count):
        node = nodes.at(number * nodes.count // count)
        fullest = max((node.share_used(resource) for resource in node.capacity), default=0.0)
        summaries.append(_NodeSummary(node.name, fullest, node.is_closed, node.is_booting))
    return summaries


def overview_lines(overview: Overview, width: int) -> list[Line]:
    """What changes as the run plays comes first, so that a long description does not push it out of view."""
    lines = [*_queue_lines(overview, width), [], *_node_lines(overview, width), []]
    if overview.pools:
        lines += [*_pool_lines(overview, width), []]
    lines += _waiting_lines(overview, width)
    for note in (overview.description, *overview.notes):
        if note:
            lines += [[], *paragraph(note, width, Tone.DIM)]
    return lines


def _titled(title: str, legend: str, width: int) -> Line:
    return spread([heading(title)], [styled(legend, Tone.DIM)], width)


def _queue_lines(overview: Overview, width: int) -> list[Line]:
    names = ["  " * queue.depth + queue.name for queue in overview.queues]
    name_width = min(width // 2, max(map(len, names), default=0) + 1)
    longest_resource = max((len(queue.resource) for queue in overview.queues), default=0)
    resource_width = min(_LONGEST_RESOURCE, longest_resource)
    lines = [_titled("Queues", "% of max, ┼ guarantee", width)]
    for name, queue in zip(names, overview.queues, strict=True):
        figure = f" {queue.usage.used:>4.0%} {fit(queue.resource, resource_width)}"
        bar = usage_bar(queue.usage, max(1, width - name_width - len(figure)))
        lines.append(
            [linked(styled(fit(name, name_width)), Subject("queue", queue.path)), *bar, styled(figure, Tone.DIM)]
        )
    left_out = overview.queue_count - len(overview.queues)
    if left_out:
        lines.append([styled(f"and {left_out:,} more in the Queues tab", Tone.DIM)])
    return lines


def _node_lines(overview: Overview, width: int) -> list[Line]:
    nodes = overview.nodes
    cell_width = 2 if len(nodes) <= width else 1
    cells = [[linked(_node_cell(node, cell_width), Subject("node", node.name))] for node in nodes]
    closed = "reserved, cordoned, going" if any(pool.going for pool in overview.pools) else "reserved or cordoned"
    lines = [_titled("Nodes", f"! {closed}", width), *in_rows(cells, max(1, width // cell_width))]
    if len(nodes) < overview.node_count:
        lines.append([styled(f"a sample of the {overview.node_count:,} nodes", Tone.DIM)])
    return lines


def _node_cell(node: _NodeSummary, width: int) -> Segment:
    if node.is_booting:
        return styled("+".ljust(width), Tone.NODES)
    if not node.is_closed:
        return styled(level(node.fullest).ljust(width), Tone.NODES)
    return styled("!" if width == 1 else f"{level(node.fullest)}!", Tone.WARN)


def _pool_lines(overview: Overview, width: int) -> list[Line]:
    lines = [_titled("Pools", "+ booting", width)]
    for pool in overview.pools:
        text = f"{pool.name}: {pool.size:,}"
        if pool.maximum != NO_MAX:
            text += f" of at most {pool.maximum:,}"
        if pool.booting:
            text += f", {pool.booting:,} booting"
        if pool.idle:
            text += f", {pool.idle:,} idle"
        if pool.going:
            text += f", {pool.going:,} going"
        lines += paragraph(text, width, indent="  ")
    return lines


def _waiting_lines(overview: Overview, width: int) -> list[Line]:
    lines = [[heading("Why pods wait")]]
    if not overview.waiting:
        return [*lines, [styled("Nothing is pending.", Tone.DIM)]]
    largest = max(overview.waiting.values())
    for reason, count in overview.waiting.items():
        lines.append(count_bar(reason.text, count, largest, width, reason.tone))
    return lines
