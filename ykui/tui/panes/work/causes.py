"""Draws "Work by cause": one cycle in a sentence, and then all the work in view, with a row for each cause."""

from rich.segment import Segment

from yksched.explain.work.causes import Outcome, Part, Work
from ykui.tui.panes.work.surveys import Shown
from ykui.tui.widgets.boxes import BORDER, bottom_edge, box, edge, first_that_fits, share_bar
from ykui.tui.widgets.lines import Line, blank, cut, fit, heading, paragraph, spread, styled
from ykui.tui.widgets.theme import Tone
from ykui.wording.text import plural
from ykui.wording.work import cause_label, cycle_sentence, cycles_text, method, percent, short_count, sources

_SHARE_WIDTH = 5
_SHORT_COUNT_WIDTH = 8
_FULL_COUNT_WIDTH = 10
_WIDE = 100  # From here on, counts are written in full.
_ROOMY = 7  # Rows. From here on, the sentence about one cycle has two.


def causes_box(in_view: Shown[Work], one: Shown[Work], one_name: str, width: int, height: int) -> list[Line]:
    inner, rows = width - BORDER - 2, height - BORDER
    lines = _one_cycle(one, one_name, inner, rows=1 if rows < _ROOMY else 2)
    work = in_view.answer
    lines += cause_lines(in_view, inner, rows - len(lines))
    top = edge(width, [heading("Work by cause")], [styled(in_view.note if work else "", Tone.WARN)])
    footer = first_that_fits(inner, f"{cycles_text(work.cycles)}: {method(work)}", method(work)) if work else ""
    bottom = bottom_edge(width, right=[styled(footer, Tone.DIM)])
    return box(top, [[blank(1), *line] for line in lines], bottom, height)


def _one_cycle(shown: Shown[Work], name: str, width: int, rows: int) -> list[Line]:
    """It takes the same number of rows whatever it says, so that the causes under it stay in place."""
    if shown.answer is None or shown.note:
        lines = [[styled(f"{name}: {shown.note}" if name else "", Tone.DIM)]]
    else:
        sentence = f"{name}: {cycle_sentence(shown.answer)}"
        lines = paragraph(sentence, width, bold=True) if rows > 1 else [[styled(cut(sentence, width), bold=True)]]
    if len(lines) > rows:
        lines[rows - 1] = [styled(cut(" ".join(line[0].text for line in lines[rows - 1 :]), width), bold=True)]
    return [*lines, *[Line()] * rows][:rows]


def cause_lines(shown: Shown[Work], width: int, rows: int) -> list[Line]:
    """Causes that have no room share the last row, so the rows always add up to the totals."""
    work = shown.answer
    if work is None or not work.parts:
        return paragraph("Nothing was tried." if work else shown.note, width, Tone.DIM)
    table = _Table(work, width)
    rows -= 1
    parts = work.parts if len(work.parts) <= rows else work.parts[: max(0, rows - 1)]
    others = work.parts[len(parts) :]
    spare = rows - len(parts) - bool(others)
    lines = [table.totals()]
    for part in parts:
        aside = sources(part)
        has_own_line = spare > 0 and len(f"{cause_label(part.cause)} {aside}") > table.label_width
        spare -= has_own_line
        lines += [table.row(part, ""), table.aside(aside)] if has_own_line else [table.row(part, aside)]
    if others:
        lines.append(table.others(others))
    return lines


class _Table:
    def __init__(self, work: Work, width: int) -> None:
        self._work = work
        self._is_wide = width >= _WIDE
        self._counts_in_full = self._is_wide and work.sampled is None
        self._count_width = _FULL_COUNT_WIDTH if self._counts_in_full else _SHORT_COUNT_WIDTH
        self._bar_width = max(4, width // 8)
        self._indent = _SHARE_WIDTH + self._bar_width + 2
        self._width = width
        self.label_width = width - self._indent - 2 * self._count_width
        self._about = "" if work.sampled is None else "≈"

    def totals(self) -> Line:
        """They also name the two columns."""
        apps, nodes = (f"{count:,}" if self._is_wide else short_count(count) for count in self._work.totals[:2])
        counts = [styled(f"{apps} apps", Tone.APPS, bold=True), styled(f"  {nodes} nodes", Tone.NODES, bold=True)]
        return spread([styled("Tried in all", Tone.DIM)], counts, self._width)

    def row(self, part: Part, aside: str) -> Line:
        tone = Tone.NODES if part.nodes >= part.apps else Tone.APPS
        label = cut(cause_label(part.cause), self.label_width)
        room = self.label_width - len(label)
        words = [
            styled(label),
            styled(fit(first_that_fits(room, f" {aside}", f" {aside.partition(';')[0]}"), room), Tone.DIM),
        ]
        return self._line(part.apps, part.nodes, Tone.GOOD if part.cause.verdict is Outcome.TAKEN else tone, words)

    def aside(self, text: str) -> Line:
        return [blank(self._indent), styled(cut(text, self._width - self._indent), Tone.DIM)]

    def others(self, parts: tuple[Part, ...]) -> Line:
        label = styled(fit(plural(len(parts), "other cause"), self.label_width), Tone.DIM)
        return self._line(sum(part.apps for part in parts), sum(part.nodes for part in parts), Tone.DIM, [label])

    def _line(self, apps: int, nodes: int, tone: Tone, words: Line) -> Line:
        share = (apps + nodes) / self._work.totals.tries
        text = percent(share)
        figure = fit(self._about + text if text[0].isdigit() else text, _SHARE_WIDTH, right=True)
        bar = styled(f" {share_bar(share, self._bar_width)} ", tone)
        return [styled(figure, bold=True), bar, *words, self._count(apps, Tone.APPS), self._count(nodes, Tone.NODES)]

    def _count(self, count: int, tone: Tone) -> Segment:
        text = f"{count:,}" if self._counts_in_full else self._about + short_count(count)
        return styled(fit(text if count else "·", self._count_width, right=True), tone)
