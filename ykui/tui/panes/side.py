"""Draws the pane beside the table. It shows an explanation, or else an overview of the cluster."""

from functools import lru_cache

from ykui.tui.drawing import Line, Tone, count_bar, fit, heading, ink, level, paragraph, spread, usage_bar
from ykui.tui.panes.base import ScrollingPane
from ykui.tui.panes.side_content import NodeGlance, Overview, RemedyToTry, Side, SideRequest, life_lines
from ykui.wording.text import Explanation, SectionKind, plural

# WAS panes.side.drawing
# Draws the lines of the side pane: those of an explanation, or those of the overview of the cluster.
#
# `SidePane` calls the public functions, and the Stats tab also uses them to draw an explanation.
# A `Line` is a list of coloured pieces of text. `ink` makes one piece, and `spread` puts a part at each end of a line.

_ROW_PREFIX = "  "  # In an explanation, this begins a row of a list or of a tree.
_TREE_BRANCH = "│"
_CHOSEN_ROW = "▸"  # It begins a row that should stand out.
_LONGEST_RESOURCE = 6  # The most characters of a resource's name.
_HEADING_TONES = {
    SectionKind.REMEDY: Tone.GOOD,
    SectionKind.PREEMPTION: Tone.SPECIAL,
    SectionKind.QUIRK: Tone.WARN,
    SectionKind.GOLDEN: Tone.WARN,
}


def headline_lines(explanation: Explanation, width: int) -> list[Line]:
    lines = paragraph(explanation.title, width, Tone.INFO, bold=True)
    return lines + paragraph(explanation.headline, width, bold=True)


def section_lines(explanation: Explanation, width: int) -> list[Line]:
    lines: list[Line] = []
    for section in explanation.sections:
        lines.append([])
        lines += paragraph(section.heading, width, _HEADING_TONES.get(section.kind, Tone.COOL), bold=True)
        for text in section.lines:
            lines += _text_lines(text, width)
    return lines


def _text_lines(text: str, width: int) -> list[Line]:
    """A row of a list or of a tree keeps its indent when it wraps."""
    if not text.startswith(_ROW_PREFIX):
        return paragraph(text, width)
    row = text.removeprefix(_ROW_PREFIX)
    if row.startswith(_TREE_BRANCH):
        return paragraph(row, width, indent=f"{_TREE_BRANCH}     ")
    if row.startswith(_CHOSEN_ROW):
        return paragraph(row, width, Tone.GOOD, indent="    ")
    return paragraph(row, width, indent="    ")


def overview_lines(overview: Overview, width: int) -> list[Line]:
    """The queues, the nodes, the pools and the reasons for waiting, and then the description.

    What changes as the run plays comes first, so that a long description does not push it out of view.
    """
    lines = [*_queue_lines(overview, width), [], *_node_lines(overview, width), []]
    if overview.pools:
        lines += [*_pool_lines(overview, width), []]
    lines += _waiting_lines(overview, width)
    for note in (overview.description, *overview.notes):
        if note:
            lines += [[], *paragraph(note, width, Tone.DIM)]
    return lines


def _titled(title: str, legend: str, width: int) -> Line:
    return spread([heading(title)], [ink(legend, Tone.DIM)], width)


def _queue_lines(overview: Overview, width: int) -> list[Line]:
    names = ["  " * queue.depth + queue.name for queue in overview.queues]
    name_width = min(width // 2, max(map(len, names), default=0) + 1)
    longest_resource = max((len(queue.resource) for queue in overview.queues), default=0)
    resource_width = min(_LONGEST_RESOURCE, longest_resource)
    lines = [_titled("Queues", "% of max, ┼ guarantee", width)]
    for name, queue in zip(names, overview.queues, strict=True):
        figure = f" {queue.usage.used:>4.0%} {fit(queue.resource, resource_width)}"
        bar = usage_bar(queue.usage, max(1, width - name_width - len(figure)))
        lines.append([ink(fit(name, name_width)), *bar, ink(figure, Tone.DIM)])
    left_out = overview.queue_count - len(overview.queues)
    if left_out:
        lines.append([ink(f"and {left_out:,} more in the Queues tab", Tone.DIM)])
    return lines


def _node_lines(overview: Overview, width: int) -> list[Line]:
    """A small bar for each node. Its height shows how much of the node's fullest resource is used."""
    nodes = overview.nodes
    cell_width = 2 if len(nodes) <= width else 1
    cells = [_node_cell(node, cell_width) for node in nodes]
    per_line = max(1, width // cell_width)
    lines = [_titled("Nodes", "! reserved or cordoned", width)]
    for first in range(0, len(cells), per_line):
        lines.append([segment for cell in cells[first : first + per_line] for segment in cell])
    if len(nodes) < overview.node_count:
        lines.append([ink(f"a sample of the {overview.node_count:,} nodes", Tone.DIM)])
    return lines


def _node_cell(node: NodeGlance, width: int) -> Line:
    if node.is_booting:
        return [ink("+".ljust(width), Tone.COOL)]
    if not node.is_closed:
        return [ink(level(node.fullest).ljust(width), Tone.INFO)]
    if width == 1:
        return [ink("!", Tone.WARN)]
    return [ink(f"{level(node.fullest)}!", Tone.WARN)]


def _pool_lines(overview: Overview, width: int) -> list[Line]:
    lines = [_titled("Pools", "+ booting", width)]
    for pool in overview.pools:
        text = f"{pool.name}: {pool.size:,} of at most {pool.maximum:,}"
        if pool.booting:
            text += f", {pool.booting:,} booting"
        if pool.idle:
            text += f", {pool.idle:,} idle"
        lines += paragraph(text, width, indent="  ")
    return lines


def _waiting_lines(overview: Overview, width: int) -> list[Line]:
    lines = [[heading("Why pods wait")]]
    if not overview.waiting:
        return [*lines, [ink("Nothing is pending.", Tone.DIM)]]
    largest = max(overview.waiting.values())
    for reason, count in overview.waiting.items():
        lines.append(count_bar(reason.text, count, largest, width, reason.tone))
    return lines


# WAS panes.side.pane
# Draws the pane beside the table. It shows an explanation, or else an overview of the cluster.
#
# Its data is a `Side`, which has nothing to do with the sides of `ykui diff`. It holds the explanation or the overview
# as its `content`, with any remedies for a pod. For an app it has a `life`: a bar for each of its pods.

_wrapped = lru_cache(maxsize=1)(section_lines)  # A long explanation is not wrapped again for each scroll.


class SidePane(ScrollingPane[Side]):
    NAME = "side"

    def __init__(self) -> None:
        super().__init__()
        self.wanted = SideRequest()  # `Body` in app/body.py sets this, by the tab and the screen's width.

    @property
    def explanation(self) -> Explanation | None:
        if self.data and isinstance(self.data.content, Explanation):
            return self.data.content
        return None

    @property
    def is_asked(self) -> bool:
        """Whether it shows an explanation that the user asked for, or that the run stopped to show."""
        return self.data is not None and self.data.is_asked

    @property
    def remedies(self) -> tuple[RemedyToTry, ...]:
        if self.data is None:
            return ()
        return self.data.remedies

    def request(self) -> SideRequest:
        return self.wanted

    def show(self, data: Side | None) -> None:
        """Take the feed's answer. An explanation with another headline is shown from its top."""
        if _headline(data) != _headline(self.data):
            self.top = 0
        super().show(data)

    def draw_data(self, data: Side, width: int, height: int) -> list[Line]:
        if data.content is None:
            return []
        if isinstance(data.content, Explanation):
            return self.lines_in_view(_explanation_lines(data, data.content, width), height)
        return self.lines_in_view(overview_lines(data.content, width), height)


def _explanation_lines(side: Side, explanation: Explanation, width: int) -> list[Line]:
    """The headline, then the hint about remedies and the bars of an app's pods, and then the sections."""
    lines = headline_lines(explanation, width)
    if side.remedies:
        found = plural(len(side.remedies), "remedy", "remedies")
        lines += [[], *paragraph(f"ykui found {found}. Press r to try one here.", width, Tone.GOOD)]
    if side.life:
        lines += life_lines(side.life, width)
    return lines + _wrapped(explanation, width)


def _headline(side: Side | None) -> str:
    if side and isinstance(side.content, Explanation):
        return side.content.headline
    return ""
