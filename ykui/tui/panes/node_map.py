"""The Map tab: each node is a bar, with a labelled segment for each queue that holds part of it.

The more nodes there are, the smaller each is drawn: a bar with its name, only the bar, or one character for several.
"""

import math
from collections import Counter
from collections.abc import Iterable
from string import ascii_lowercase

from attrs import evolve, frozen
from rich.cells import cell_len
from rich.segment import Segment

from yksched.resources import Amounts, left
from yksched.results.model import is_gpu
from ykui.live.view import ClusterFeedState, ClusterView
from ykui.playback.commands import Explain
from ykui.playback.run import RunState
from ykui.playback.state import FeedState, KeepGoing, Status, Subject
from ykui.tui.panes.resources import resource_label, selectable_resources
from ykui.tui.widgets.charts import level
from ykui.tui.widgets.lines import (
    Line,
    blank,
    fit,
    flowed,
    heading,
    in_rows,
    inverted,
    linked,
    spread,
    styled,
    underlined,
)
from ykui.tui.widgets.pane import NEXT_RESOURCE, TabPane, next_in
from ykui.tui.widgets.request import DeferredValue, PaneRequest
from ykui.tui.widgets.theme import BACKGROUND, PANEL, SERIES, Tone, Toned
from ykui.wording.text import plural, rounded

_NEARLY_USED_UP = 0.05  # A node with less cpu or memory left can hardly start a pod that would use its GPUs.

_OTHERS = Toned("+", Tone.DIM)  # The smaller queues, and the pods of other schedulers.
_FREE = Toned("·", Tone.FAINT)
_LONGEST_NAME = 24
_FREE_TEXT_WIDTH = 13
_SHORTEST_NAMED_BAR = 10
_SHORTEST_BAR = 4
_SHORTEST_ROOMY_BAR = 18  # Bars have gaps between them if they can be this long.
_THICKEST_BAR = 3


@frozen
class _MapNode:
    """The amounts are of the resource that is shown."""

    name: str
    capacity: int
    free: int
    by_queue: dict[str, int]  # What each queue holds. The rest, unless it is free, is held by other schedulers' pods.
    is_closed: bool  # Reserved, cordoned or going.


@frozen
class NodeMap:
    resource: str
    resources: list[str]
    nodes: list[_MapNode]  # Those that have any of the resource.
    queues: list[str]  # The one that holds most comes first.
    stranded_gpus: int
    booting: int = 0
    going: int = 0


@frozen
class _Node:
    """A node of a run or of a real cluster, with all its resources."""

    name: str
    capacity: Amounts
    free: Amounts
    is_closed: bool


@frozen
class NodeMapRequest(PaneRequest[NodeMap]):
    resource: str = "vcore"

    def from_run(self, state: RunState) -> NodeMap:
        return state.cache.get(NodeMap, DeferredValue[NodeMap]).get(state, lambda: self._map_of_run(state), self)

    def follow_up(self, state: FeedState, keep_going: KeepGoing) -> bool:
        if not isinstance(state, RunState) or state.status is Status.PLAYING or not keep_going():
            return False
        return state.cache.get(NodeMap, DeferredValue[NodeMap]).catch_up(state, lambda: self._map_of_run(state), self)

    def _map_of_run(self, state: RunState) -> NodeMap:
        autoscaler = state.simulation.workload.autoscaler
        nodes = []
        held: dict[str, dict[str, int]] = {}
        for node in state.simulation.scheduler.nodes.by_name.values():
            is_closed = node.cordoned or bool(node.reservations) or autoscaler.is_going(node.name)
            nodes.append(_Node(node.name, node.capacity, node.free, is_closed))
            by_queue = held[node.name] = {}
            for pod in node.pods.values():
                path = pod.app.queue.path
                by_queue[path] = by_queue.get(path, 0) + pod.request.get(self.resource, 0)
        return evolve(
            self._map(nodes, held), booting=len(autoscaler.booting), going=sum(map(autoscaler.is_going, held))
        )

    def from_cluster(self, state: ClusterFeedState, view: ClusterView) -> NodeMap:
        snapshot = view.diagnosis.snapshot
        nodes = []
        for node in snapshot.nodes:
            free = left(left(node.capacity, node.allocated), node.occupied)
            nodes.append(_Node(node.name, node.capacity, free, node.cordoned or bool(node.reserved_for)))
        held: dict[str, dict[str, int]] = {}
        for app in snapshot.apps:
            for ask in app.running:
                by_queue = held.setdefault(ask.node or "", {})
                by_queue[app.queue] = by_queue.get(app.queue, 0) + ask.request.get(self.resource, 0)
        return self._map(nodes, held)

    def _map(self, nodes: list[_Node], held: dict[str, dict[str, int]]) -> NodeMap:
        """`held` has the amounts by node, and then by queue."""
        resource = self.resource
        shown = []
        totals: Counter[str] = Counter()
        for node in nodes:
            if node.capacity.get(resource):
                by_queue = {path: amount for path, amount in held.get(node.name, {}).items() if amount}
                totals.update(by_queue)
                free = max(0, node.free.get(resource, 0))
                shown.append(_MapNode(node.name, node.capacity[resource], free, by_queue, node.is_closed))
        resources = selectable_resources(node.capacity for node in nodes)
        queues = [path for path, _ in totals.most_common()]
        return NodeMap(resource, resources, shown, queues, _stranded_gpus(nodes, filter(is_gpu, resources)))


def _stranded_gpus(nodes: list[_Node], kinds: Iterable[str]) -> int:
    """Free GPUs on nodes that have almost no cpu or memory left."""
    count = 0
    for kind in kinds:
        for node in nodes:
            if node.free.get(kind, 0) > 0 and _is_nearly_used_up(node):
                count += node.free[kind]
    return count


def _is_nearly_used_up(node: _Node) -> bool:
    resources = [name for name in ("vcore", "memory") if name in node.capacity]
    return any(node.free.get(name, 0) < _NEARLY_USED_UP * node.capacity[name] for name in resources)


class NodeMapPane(TabPane[NodeMap]):
    NAME = "map"
    TITLE = "Map"
    HAS_OVERVIEW = False
    KEYS = (NEXT_RESOURCE,)

    _wanted = NodeMapRequest()
    _drawing: "_MapDrawing | None" = None

    def request(self) -> NodeMapRequest:
        return self._wanted

    def reset(self) -> None:
        self._wanted = NodeMapRequest()
        super().reset()

    def draw_data(self, data: NodeMap, width: int, height: int) -> list[Line]:
        self._drawing = _MapDrawing(data, width, height)
        return self.lines_in_view(self._drawing.lines, height)

    def press(self, key: str) -> None:
        if self.data:
            self._wanted = NodeMapRequest(next_in(self.data.resources, self._wanted.resource))
            self.ask_again()

    def click(self, x: int, y: int) -> None:
        name = self._drawing and self._drawing.node_at(x, y + self.top)
        if name:
            self.send(Explain(Subject("node", name)))


class _MapDrawing:
    def __init__(self, node_map: NodeMap, width: int, height: int) -> None:
        self._map = node_map
        self._marks = _queue_marks(node_map.queues)
        self._width = max(1, width - 1)  # The first column is a margin.
        self._nodes_per_cell = 1
        self._cell_width = 1
        self._cells_per_line = 1
        self._cell_height = 1  # With the gap below it.
        legend = self._legend()
        self._first_line = 3 + len(legend)  # Of the grid: after the title, the free room, the legend and an empty line.
        body = self._body(max(1, height - self._first_line))
        self.lines = [[blank(1), *line] for line in (self._title(), self._free_room(), *legend, [], *body)]

    def node_at(self, x: int, y: int) -> str | None:
        """The name of the node at this place, or of the first one in its cell."""
        column, row = (x - 1) // self._cell_width, (y - self._first_line) // self._cell_height
        index = (row * self._cells_per_line + column) * self._nodes_per_cell
        if row < 0 or not 0 <= column < self._cells_per_line or index >= len(self._map.nodes):
            return None
        return self._map.nodes[index].name

    def _title(self) -> Line:
        title = f"{resource_label(self._map.resource)} on {plural(len(self._map.nodes), 'node')}"
        if self._map.booting:
            title += f", and {self._map.booting:,} booting"
        if self._nodes_per_cell > 1:
            title += f", {self._nodes_per_cell} to a character"
        closed = "reserved, cordoned or going" if self._map.going else "reserved or cordoned"
        return spread([heading(title)], [styled(f"· free  ! {closed}", Tone.DIM)], self._width)

    def _free_room(self) -> Line:
        resource = self._map.resource
        free = [node.free for node in self._map.nodes]
        total, largest = rounded(resource, sum(free)), rounded(resource, max(free, default=0))
        line = [styled(f"{total} free, at most {largest} on one node.")]
        if self._map.stranded_gpus:
            stranded = plural(self._map.stranded_gpus, "free GPU is", "free GPUs are")
            line.append(styled(f" {stranded} stranded, with no cpu or memory.", Tone.WARN))
        return line

    def _legend(self) -> list[Line]:
        entries = [
            [inverted(mark.text, mark.tone), blank(1), linked(styled(path, Tone.DIM), Subject("queue", path))]
            for path, mark in self._marks.items()
        ]
        if any(self._holds_others(node) for node in self._map.nodes):
            entries.append([inverted(_OTHERS.text, _OTHERS.tone), styled(" others", Tone.DIM)])
        return flowed(entries, self._width)

    def _holds_others(self, node: _MapNode) -> bool:
        return node.capacity - node.free > sum(node.by_queue.get(path, 0) for path in self._marks)

    def _body(self, height: int) -> list[Line]:
        """The grid, in the largest kind of cell that fits. This also notes the size of the cells, for `node_at`."""
        nodes = self._map.nodes
        if not nodes:
            return []
        name_width = min(_LONGEST_NAME, max(cell_len(node.name) for node in nodes))
        beside_bar = name_width + 1 + _FREE_TEXT_WIDTH
        with_gaps = math.ceil(len(nodes) / ((height + 1) // 2))
        is_roomy = self._width // with_gaps - beside_bar >= _SHORTEST_ROOMY_BAR
        self._cells_per_line = with_gaps if is_roomy else math.ceil(len(nodes) / height)
        self._cell_width = self._width // self._cells_per_line
        if is_roomy:
            return self._roomy_grid(name_width, self._cell_width - beside_bar, height)
        if self._cell_width - beside_bar >= _SHORTEST_NAMED_BAR:
            cells = [self._named_cell(node, name_width, self._cell_width - beside_bar) for node in nodes]
        elif self._cell_width > _SHORTEST_BAR:
            cells = [[*self._bar(node, self._cell_width - 1), _closed_mark(node)] for node in nodes]
        else:
            cells = self._one_character_cells(height)
        return in_rows(cells, self._cells_per_line)

    def _roomy_grid(self, name_width: int, bar_width: int, height: int) -> list[Line]:
        """Bars with gaps between them, and as thick as the height allows."""
        nodes, per_line = self._map.nodes, self._cells_per_line
        self._cell_height = min(_THICKEST_BAR + 1, (height + 1) // math.ceil(len(nodes) / per_line))
        labelled = in_rows([self._named_cell(node, name_width, bar_width) for node in nodes], per_line)
        bars = [self._bar(node, bar_width, has_labels=False) for node in nodes]
        bare = in_rows([[blank(name_width + 1), *bar, blank(_FREE_TEXT_WIDTH)] for bar in bars], per_line)
        lines = []
        for first, other in zip(labelled, bare, strict=True):
            lines += [first, *[other] * (self._cell_height - 2), []]
        return lines[:-1]

    def _named_cell(self, node: _MapNode, name_width: int, bar_width: int) -> Line:
        free = fit(f"{rounded(self._map.resource, node.free)} free", _FREE_TEXT_WIDTH - 1)
        name = styled(fit(node.name, name_width, keep_end=True))
        return [name, _closed_mark(node), *self._bar(node, bar_width), styled(f" {free}", Tone.DIM)]

    def _bar(self, node: _MapNode, width: int, *, has_labels: bool = True) -> Line:
        parts = [(path.rpartition(".")[2], mark, node.by_queue.get(path, 0)) for path, mark in self._marks.items()]
        parts.append(("others", _OTHERS, node.capacity - node.free - sum(amount for _, _, amount in parts)))
        line = []
        held = filled = 0
        for name, mark, amount in parts:
            held += amount
            length = min(width, round(held / node.capacity * width)) - filled
            if length > 0:
                label = self._label(name, mark, amount, length) if has_labels else ""
                segment = inverted(fit(label, length), mark.tone)
                # Where bars touch, an underline in the colour of the ground parts them.
                line.append(underlined(segment) if self._cell_height == 1 else segment)
                filled += length
        return [*line, styled(_FREE.text * (width - filled), _FREE.tone, PANEL)]

    def _label(self, name: str, mark: Toned, amount: int, length: int) -> str:
        """The longest that fits. The queue's letter always does, so the map can be read without colour."""
        labels = (f" {name} {rounded(self._map.resource, amount)} ", f" {name} ", f"{name} ", mark.text)
        return next(label for label in labels if cell_len(label) <= length)

    def _one_character_cells(self, height: int) -> list[Line]:
        nodes = self._map.nodes
        self._cell_width = 1
        self._cells_per_line = self._width
        self._nodes_per_cell = size = math.ceil(len(nodes) / (self._width * height))
        return [self._character(nodes[first : first + size]) for first in range(0, len(nodes), size)]

    def _character(self, nodes: list[_MapNode]) -> Line:
        """One character for these nodes. It is as high as they are full, in the colour of their largest queue."""
        capacity = sum(node.capacity for node in nodes)
        used = capacity - sum(node.free for node in nodes)
        if used <= 0:
            return [styled(_FREE.text, _FREE.tone)]
        held: Counter[str] = Counter()
        for node in nodes:
            held.update(node.by_queue)
        largest = max(held, key=held.__getitem__, default="")
        return [styled(level(used / capacity), self._marks.get(largest, _OTHERS).tone)]


def _closed_mark(node: _MapNode) -> Segment:
    return styled("!" if node.is_closed else " ", Tone.WARN, BACKGROUND, bold=True)


def _queue_marks(queues: list[str]) -> dict[str, Toned]:
    """The largest queues get a colour and a letter. The letter is from the queue's own name, if possible."""
    marks: dict[str, Toned] = {}
    for path, tone in zip(sorted(queues[: len(SERIES)]), SERIES, strict=False):
        taken = {mark.text for mark in marks.values()}
        letters = path.rpartition(".")[2].lower() + ascii_lowercase
        letter = next(letter for letter in letters if letter in ascii_lowercase and letter not in taken)
        marks[path] = Toned(letter, tone)
    return marks
