"""The rows and columns of the Nodes tab. The tab's request makes the records, and calls `node_table`.

When the table is too wide, the column with the highest `drop_rank` is left out first. One without a rank always stays.
"""

from attrs import frozen

from yksched.resources import Amounts
from ykui.panes.base.tones import Tone, Toned
from ykui.panes.base.usage import Usage, gpus_among, others_among, resource_label, share_of
from ykui.panes.table.columns import bar_column, count_column, name_column, prose_column, toned_column
from ykui.panes.table.model import Column, Heading, Holds, Records, Table
from ykui.playback.scene import Subject
from ykui.text import rounded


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
