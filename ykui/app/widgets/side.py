"""The pane beside the table: an explanation, or else the cluster at a glance."""

import textwrap

from ykui.app.look import LINE, Line, bar, fit, ink, level, spread
from ykui.app.widgets.canvas import Scrolling
from ykui.session.frames import Frame, Overview, Tone
from ykui.session.tables.cluster import reason_tone
from ykui.text import Explanation

_HEADING_TONES = {"Golden": Tone.WARN, "What would unblock it": Tone.GOOD, "Preemption": Tone.SPECIAL}


class SidePane(Scrolling):
    def __init__(self) -> None:
        super().__init__()
        self._wrapped: tuple[Explanation | None, int, list[Line]] = None, 0, []

    def draw(self, frame: Frame, width: int, height: int) -> list[Line]:
        inner = max(8, width - 3)
        shown = self.window(self._content(frame, inner), inner, height, "J K scroll  z zoom")
        edge = ink("│ ", Tone.INFO if frame.asked else LINE)
        return [[edge, *(shown[y] if y < len(shown) else [])] for y in range(height)]

    def _content(self, frame: Frame, width: int) -> list[Line]:
        if frame.explanation is None:
            return _overview(frame.overview, width) if frame.overview else []
        if self._wrapped[:2] != (frame.explanation, width):
            old = self._wrapped[0]
            self.top = self.top if old and old.headline == frame.explanation.headline else 0
            self._wrapped = frame.explanation, width, _explanation(frame.explanation, width)
        return self._wrapped[2]


def _prose(text: str, width: int, tone: Tone = Tone.PLAIN, *, bold: bool = False) -> list[Line]:
    """A row of a list or a tree keeps its indent when it wraps."""
    is_row = text.startswith("  ")
    text = text[2:] if is_row else text
    hanging = ("│     " if text.startswith("│") else "    ") if is_row else ""
    lines = textwrap.wrap(text, width, subsequent_indent=hanging[: width // 2], break_on_hyphens=False)
    return [[ink(line, Tone.GOOD if line.startswith("▸") else tone, bold=bold)] for line in lines]


def _explanation(explanation: Explanation, width: int) -> list[Line]:
    lines = _prose(explanation.title, width, Tone.INFO, bold=True) + _prose(explanation.headline, width, bold=True)
    for section in explanation.sections:
        lines += [[], *_prose(section.heading, width, _HEADING_TONES.get(section.heading, Tone.COOL), bold=True)]
        for text in section.lines:
            lines += _prose(text, width, Tone.WARN if text.startswith("This is a YuniKorn quirk") else Tone.PLAIN)
    return lines


def _nodes(nodes: tuple[tuple[float, bool], ...], width: int) -> list[Line]:
    """A column for each, as high as it is full."""
    gap = " " if len(nodes) <= width else ""
    cells = [
        ink(f"{level(used)}!" if gap else "!", Tone.WARN) if closed else ink(level(used) + gap, Tone.INFO)
        for used, closed in nodes
    ]
    per_line = width // (1 + len(gap))
    return [cells[first : first + per_line] for first in range(0, len(cells), per_line)]


def _overview(overview: Overview, width: int) -> list[Line]:
    names = min(width // 2, max((len(name) for name, _, _ in overview.queues), default=0) + 1)
    lines = [*_prose(overview.description, width, Tone.DIM), []] if overview.description else []
    lines.append(spread([ink("Queues", Tone.COOL, bold=True)], [ink("% of max, ┼ guarantee", Tone.DIM)], width))
    for name, shares, label in overview.queues:
        lines.append([ink(fit(name, names)), *bar(shares, width - names - 5), ink(fit(label, 5, right=True), Tone.DIM)])
    lines += [[], spread([ink("Nodes", Tone.COOL, bold=True)], [ink("! reserved or cordoned", Tone.DIM)], width)]
    lines += _nodes(overview.nodes, width)
    lines += [[], [ink("Why pods wait", Tone.COOL, bold=True)]]
    most = max((count for _, count in overview.waiting), default=1)
    for reason, count in overview.waiting:
        length = max(1, (width - 25) * count // most)
        lines.append([ink(fit(reason, 17)), ink(f"{count:>7,} "), ink("■" * length, reason_tone(reason))])
    lines += [] if overview.waiting else [[ink("None is pending.", Tone.DIM)]]
    for note in (*overview.notes, "Enter explains a row."):
        lines += [[], *_prose(note, width, Tone.DIM)]
    return lines
