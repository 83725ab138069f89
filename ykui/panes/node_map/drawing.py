"""Draws the Map tab for `NodeMapPane`. The more nodes there are, the smaller each one is drawn.

The map is a grid of *cells*. A cell is a node's bar with its name, or only the bar, or one character for several nodes.
A queue's *mark* is its letter with its colour.
A `Line` is a list of coloured pieces of text. `ink` makes one piece, and `spread` puts a part at each end of a line.
"""

import math
from collections import Counter
from itertools import groupby
from string import ascii_lowercase

from rich.cells import cell_len
from rich.segment import Segment

from ykui.panes.base.charts import level
from ykui.panes.base.colours import BACKGROUND, PANEL
from ykui.panes.base.lines import Line, blank, fit, heading, ink, patch, spread, width_of
from ykui.panes.base.tones import Tone, Toned
from ykui.panes.base.usage import resource_label
from ykui.panes.node_map.request import MapNode, NodeMap
from ykui.text import plural, rounded

_QUEUE_TONES = (Tone.INFO, Tone.GOOD, Tone.SPECIAL, Tone.WARN, Tone.COOL, Tone.BAD)
_OTHERS = Toned("+", Tone.DIM)  # The smaller queues, and the pods of other schedulers.
_FREE = Toned("·", Tone.FAINT)
_LONGEST_NAME = 24
_FREE_TEXT_WIDTH = 13
_SHORTEST_NAMED_BAR = 10
_SHORTEST_BAR = 4
_LONGEST_BAR = 64


class MapDrawing:
    """Draws one map into `lines`. `node_at` then says which node is at a place, for the mouse."""

    def __init__(self, node_map: NodeMap, width: int, height: int) -> None:
        self._map = node_map
        self._marks = _queue_marks(node_map.queues)
        self._width = max(1, width - 1)  # The first column is a margin.
        self._nodes_per_cell = 1
        self._cell_width = 1
        self._cells_per_line = 1
        legend = self._legend()
        self._first_line = 3 + len(legend)  # Of the grid: after the title, the free room, the legend and an empty line.
        body = self._body(max(1, height - self._first_line))
        self.lines = [[blank(1), *line] for line in (self._title(), self._free_room(), *legend, [], *body)]

    def node_at(self, x: int, y: int) -> str | None:
        """The name of the node at this place, or of the first one in its cell. None if there is no node."""
        column, row = (x - 1) // self._cell_width, y - self._first_line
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
        return spread([heading(title)], [ink("! reserved or cordoned  u resource", Tone.DIM)], self._width)

    def _free_room(self) -> Line:
        resource = self._map.resource
        free = [node.free for node in self._map.nodes]
        total, largest = rounded(resource, sum(free)), rounded(resource, max(free, default=0))
        line = [ink(f"{total} free, at most {largest} on one node.")]
        if self._map.stranded_gpus:
            stranded = plural(self._map.stranded_gpus, "free GPU is", "free GPUs are")
            line.append(ink(f" {stranded} stranded, with no cpu or memory.", Tone.WARN))
        return line

    def _legend(self) -> list[Line]:
        entries = dict(self._marks)
        if any(self._holds_others(node) for node in self._map.nodes):
            entries["others"] = _OTHERS
        lines: list[Line] = [[]]
        for name, mark in entries.items():
            entry = [patch(mark.text, mark.tone), ink(f" {name}  ", Tone.DIM)]
            if lines[-1] and width_of(lines[-1] + entry) > self._width:
                lines.append([])
            lines[-1] += entry
        return lines

    def _holds_others(self, node: MapNode) -> bool:
        """Whether some of the node is held by pods that belong to no queue with a mark."""
        return node.capacity - node.free > sum(node.by_queue.get(path, 0) for path in self._marks)

    def _body(self, height: int) -> list[Line]:
        """The grid, in the largest kind of cell that fits. This also notes the size of the cells, for `node_at`."""
        nodes = self._map.nodes
        if not nodes:
            return []
        self._cells_per_line = math.ceil(len(nodes) / height)
        self._cell_width = self._width // self._cells_per_line
        name_width = min(_LONGEST_NAME, max(cell_len(node.name) for node in nodes))
        named_bar = min(_LONGEST_BAR, self._cell_width - name_width - 1 - _FREE_TEXT_WIDTH)
        if named_bar >= _SHORTEST_NAMED_BAR:
            self._cell_width = name_width + 1 + named_bar + _FREE_TEXT_WIDTH
            cells = [self._named_cell(node, name_width, named_bar) for node in nodes]
        elif self._cell_width > _SHORTEST_BAR:
            cells = [[*self._bar(node, self._cell_width - 1), _closed_mark(node)] for node in nodes]
        else:
            cells = self._one_character_cells(height)
        firsts = range(0, len(cells), self._cells_per_line)
        return [[part for cell in cells[first : first + self._cells_per_line] for part in cell] for first in firsts]

    def _named_cell(self, node: MapNode, name_width: int, bar_width: int) -> Line:
        free = fit(f"{rounded(self._map.resource, node.free)} free", _FREE_TEXT_WIDTH - 1)
        name = ink(fit(node.name, name_width, keep_end=True) + " ")
        return [name, *self._bar(node, bar_width), _closed_mark(node), ink(free, Tone.DIM)]

    def _bar(self, node: MapNode, width: int) -> Line:
        """One node as a bar. Each queue's part has its letter, so that the map can be read without colour."""
        marks: list[Toned] = []
        held = 0
        for path, mark in self._marks.items():
            held += node.by_queue.get(path, 0)
            marks += [mark] * (min(width, round(held / node.capacity * width)) - len(marks))
        marks += [_OTHERS] * (round((node.capacity - node.free) / node.capacity * width) - len(marks))
        line = [patch(mark.text * len(list(run)), mark.tone) for mark, run in groupby(marks)]
        return [*line, ink(_FREE.text * (width - len(marks)), _FREE.tone, PANEL)]

    def _one_character_cells(self, height: int) -> list[Line]:
        nodes = self._map.nodes
        self._cell_width = 1
        self._cells_per_line = self._width
        self._nodes_per_cell = size = math.ceil(len(nodes) / (self._width * height))
        return [self._character(nodes[first : first + size]) for first in range(0, len(nodes), size)]

    def _character(self, nodes: list[MapNode]) -> Line:
        """One character for these nodes. It is as high as they are full, in the colour of their largest queue."""
        capacity = sum(node.capacity for node in nodes)
        used = capacity - sum(node.free for node in nodes)
        if used <= 0:
            return [ink(_FREE.text, _FREE.tone)]
        held: Counter[str] = Counter()
        for node in nodes:
            held.update(node.by_queue)
        largest = max(held, key=held.__getitem__, default="")
        return [ink(level(used / capacity), self._marks.get(largest, _OTHERS).tone)]


def _closed_mark(node: MapNode) -> Segment:
    return ink("!" if node.is_closed else " ", Tone.WARN, BACKGROUND, bold=True)


def _queue_marks(queues: list[str]) -> dict[str, Toned]:
    """The largest queues get a colour and a letter. The letter is from the queue's own name, if possible."""
    marks: dict[str, Toned] = {}
    for path, tone in zip(sorted(queues[: len(_QUEUE_TONES)]), _QUEUE_TONES, strict=False):
        taken = {mark.text for mark in marks.values()}
        letters = path.rpartition(".")[2].lower() + ascii_lowercase
        letter = next(letter for letter in letters if letter in ascii_lowercase and letter not in taken)
        marks[path] = Toned(letter, tone)
    return marks
