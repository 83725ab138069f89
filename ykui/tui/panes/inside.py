"""The inside of the current cycle: its visits with a cursor on one, and the rankings that the scheduler saw there."""

from collections.abc import Iterable
from itertools import zip_longest
from typing import NamedTuple

from attrs import frozen
from rich.cells import cell_len
from rich.segment import Segment

from yksched.explain.visits import Level, Tried, Visit, choice_of
from ykui.live.view import ClusterFeedState, ClusterView
from ykui.playback import commands
from ykui.playback.commands import Move
from ykui.playback.inside import Inspection
from ykui.playback.run import RunState
from ykui.playback.state import FeedState, KeepGoing, Status, Subject
from ykui.tui.panes.rankings import ranking_pages, verdict_cell
from ykui.tui.widgets.lines import Line, blank, cut, fit, paragraph, spread, style, styled, width_of
from ykui.tui.widgets.pane import PaneKeys, TabPane
from ykui.tui.widgets.ranking import RankingPage, ranking_lines
from ykui.tui.widgets.request import PaneRequest
from ykui.tui.widgets.table import TablePane
from ykui.tui.widgets.theme import BACKGROUND, PANEL, SELECTED, Tone, Toned
from ykui.wording import visits as words

_SIDE_BY_SIDE = 110  # From this many columns on. With fewer, the rankings go below the visits.
_ROOM_FOR_BARS = 150
_TOP_LINES = 2
_COUNT_BAR = 8
_RANKS_PER_SCROLL = 3
_REPLAYING = "Replaying the cycle…"
_COUNTED = {"apps": Tone.APPS, "nodes": Tone.NODES}


class _VisitRow(NamedTuple):
    depth: int
    symbol: str
    label: str
    verdict: Toned
    tried: Tried
    is_fold: bool


@frozen(kw_only=True)
class InsideView:
    breadcrumbs: tuple[str, ...]
    sentence: str
    so_far: Tried
    total: Tried
    rows: dict[int, _VisitRow]  # Those near the cursor, by index.
    row_count: int
    selected: int
    rankings: tuple[RankingPage, ...]
    own_ranking: int  # The index of the one that goes with the cursor.


class _Layout(NamedTuple):
    visit_width: int
    visit_lines: int  # Without the heading.
    ranking_lines: int


def layout_for(width: int, height: int) -> _Layout:
    lines = max(4, height - _TOP_LINES)
    if width >= _SIDE_BY_SIDE:
        return _Layout(min(78, width * 43 // 100), lines - 1, lines)
    return _Layout(width, lines // 2 - 1, lines - lines // 2)


@frozen
class InsideRequest(PaneRequest[InsideView | str]):
    """The answer is a sentence if there is no cycle to show."""

    layout: _Layout
    first_rank: int | None = None  # Where the user has scrolled the ranking to.

    def from_run(self, state: RunState) -> InsideView | str:
        if state.status is Status.PLAYING:
            return "The run is playing. Press Space to pause it, and to look inside its latest cycle."
        if not state.simulation.cycle:
            return "No cycle has run yet. Press s to step into the first."
        if not state.run.is_inspected and state.time_machine.is_slow_to_replay:
            return _REPLAYING
        inside = state.run.inspection()
        if inside.problem:
            return f"Cycle {inside.story.cycle:,} cannot be shown. {inside.problem}"
        return state.cache.get(InsideView, lambda: self.view_of(inside), (self, inside.at))

    def from_cluster(self, state: ClusterFeedState, view: ClusterView) -> str:
        return f"A real YuniKorn does not report what one cycle visits. {commands.NEEDS_SIMULATOR}"

    def follow_up(self, state: FeedState, keep_going: KeepGoing) -> bool:
        if not isinstance(state, RunState) or state.status is Status.PLAYING:
            return False
        return not state.run.is_inspected and state.run.prepare_inspection(keep_going)

    def view_of(self, inside: Inspection) -> InsideView:
        at, visits = inside.at, inside.rows()
        selected, reach = visits.index(at), self.layout.visit_lines
        near = range(max(0, selected - reach), min(len(visits), selected + reach + 1))
        rankings, own_ranking = ranking_pages(inside, self.layout.ranking_lines, self.first_rank)
        return InsideView(
            breadcrumbs=tuple(words.label(each) for each in at.path() if each is at or not each.is_fold),
            sentence=_golden_note(inside) + words.sentence(at, inside.story),
            so_far=at.tried_so_far(),
            total=inside.root.tried,
            rows={index: _visit_row(inside, visits, index) for index in near},
            row_count=len(visits),
            selected=selected,
            rankings=rankings,
            own_ranking=own_ranking,
        )


def _golden_note(inside: Inspection) -> str:
    at, golden = inside.at, inside.golden
    is_about_choice = at.level in (Level.CYCLE, Level.END) or at.decision
    if not is_about_choice or not golden.exists or golden.decision == choice_of(inside.story):
        return ""
    return f"In the golden, {words.choice_text(golden.decision)}. "


def _visit_row(inside: Inspection, visits: list[Visit], index: int) -> _VisitRow:
    visit = visits[index]
    is_open = index + 1 < len(visits) and visits[index + 1].parent is visit
    symbol = "▾" if is_open else "▸" if visit.has_children else "·"
    if visit.level is Level.END:
        verdict = Toned(words.outcome(inside.story), verdict_cell(inside.decider).tone)
    elif is_open and visit.level is not Level.POD and not visit.is_fold:
        verdict = Toned("")  # The rows inside it say that.
    else:
        verdict = verdict_cell(visit)
    return _VisitRow(len(visit.path()) - 1, symbol, words.label(visit), verdict, visit.tried, visit.is_fold)


_ENTER = PaneKeys(
    ("e",),
    "Enter the cycle: that of the selected row, or else the latest",
    hint="inside",
    commands=("Step inside the cycle",),
    everywhere=True,
    needs_simulator=True,
)
_STEPS = (
    PaneKeys(("s", "S"), "Step into the next visit, or the previous one", "into", ("Step into", "Step back into")),
    PaneKeys(("n", "p"), "Step over a visit, forwards or back", "over", ("Step over", "Step back over")),
    PaneKeys(("o", "O"), "Step out, forwards or back", "out", ("Step out", "Step back out")),
    PaneKeys(("right", "left"), "Step into, or back out"),
    PaneKeys(("f11", "f10", "shift+f11"), "Step into, over or out"),
    PaneKeys(("J", "K"), "Scroll the ranking down, or up", "ranking"),
    PaneKeys(("space",), "Leave the cycle, and play on", "play"),
)
_MOVES = {
    **dict.fromkeys(("s", "right", "f11"), Move.INTO),
    **dict.fromkeys(("n", "f10"), Move.OVER),
    **dict.fromkeys(("o", "shift+f11"), Move.OUT),
    "S": Move.BACK_INTO,
    "p": Move.BACK_OVER,
    **dict.fromkeys(("O", "left"), Move.BACK_OUT),
}


class InsidePane(TabPane[InsideView | str]):
    NAME = "inside"
    TITLE = "Inside a cycle"
    KEYS = (_ENTER, *_STEPS)
    HAS_OVERVIEW = False
    TAKES_WHOLE_WIDTH = True

    _first_rank: int | None = None

    def keys_now(self) -> tuple[PaneKeys, ...]:
        return _STEPS if self.widget.pane is self else (_ENTER,)

    def request(self) -> InsideRequest:
        return InsideRequest(layout_for(*self.widget.size), self._first_rank)

    def opened(self, subject: Subject | None) -> None:
        self.cursor_moved()
        self.send(commands.EnterCycle(subject))

    def cursor_moved(self) -> None:
        self._first_rank = None

    def show(self, data: InsideView | str | None) -> None:
        """The last cycle stays in view while the next is replayed, so that the screen does not flicker."""
        if data != _REPLAYING or self.data is None:
            super().show(data)

    def press(self, key: str) -> None:
        if key == "e":
            tab = self.widget.pane
            self.open_view(self.NAME, tab.subject if isinstance(tab, TablePane) else None)
        elif key == "space":
            self.send(commands.TogglePause())
            self.open_view(None)
        elif key in _MOVES:
            self._step(commands.StepInside(_MOVES[key]))
        elif isinstance(self.data, InsideView) and self.data.rankings:
            first = self.data.rankings[self.data.own_ranking].first
            self._first_rank = max(0, first + (_RANKS_PER_SCROLL if key == "J" else -_RANKS_PER_SCROLL))

    def explain(self) -> None:
        self._step(commands.StepInside(Move.INTO))

    def move(self, lines: int) -> None:
        self._step(commands.MoveInside(lines))

    def scroll_to_line(self, top: int) -> None:
        self.move(top - self.top)

    def click(self, x: int, y: int) -> None:
        """A click on the selected row steps into it."""
        layout, line = layout_for(*self.widget.size), y - _TOP_LINES - 1
        if isinstance(self.data, InsideView) and x < layout.visit_width and 0 <= line < layout.visit_lines:
            distance = self.top + line - self.data.selected
            self._step(commands.MoveInside(distance) if distance else commands.StepInside(Move.INTO))

    def _step(self, command: commands.Command) -> None:
        self.cursor_moved()
        self.send(command)
        self.ask_again()

    def draw_data(self, data: InsideView | str, width: int, height: int) -> list[Line]:
        if isinstance(data, str):
            self.keep_top_within(0, height)
            return [[], *([blank(2), *line] for line in paragraph(data, width - 4, Tone.DIM))]
        layout = layout_for(width, height)
        visits = self._visit_lines(data, layout)
        if width < _SIDE_BY_SIDE:
            return [_breadcrumbs(data, width), _counts(data, is_brief=False), *visits, *_rankings(data, width)]
        counts = _counts(data, is_brief=width < _ROOM_FOR_BARS)
        top = spread(_breadcrumbs(data, width - width_of(counts) - 1), counts, width)
        rankings = _rankings(data, width - layout.visit_width - 1)
        beside = [
            [*Segment.adjust_line_length(left, layout.visit_width, style()), styled("│", Tone.FAINT), *right]
            for left, right in zip_longest(visits, rankings, fillvalue=Line())
        ]
        return [top, [styled(f" {cut(data.sentence, width - 1)}", Tone.DIM)], *beside]

    def _visit_lines(self, data: InsideView, layout: _Layout) -> list[Line]:
        width, count = layout.visit_width, layout.visit_lines
        margin = min(2, (count - 1) // 2)  # Rows that stay in view beyond the cursor.
        self.top = max(min(self.top, data.selected - margin), data.selected + margin + 1 - count)
        self.keep_top_within(data.row_count, count)
        titles = "".join(_count_cells(_COUNTED, data.total)) + " "
        lines = [[styled(fit(" visit", width - len(titles)) + titles, Tone.DIM, PANEL)]]
        for index in range(self.top, self.top + count):
            row = data.rows.get(index)
            lines.append(_visit_line(row, data.total, width, index - data.selected) if row else [])
        return lines


def _breadcrumbs(data: InsideView, width: int) -> Line:
    """If room is short, those after the first give way."""
    first, *between = data.breadcrumbs
    last = between.pop() if between else ""
    while between and cell_len(" › ".join(["", first, *between, last])) > width:
        between = ["…", *between[2:]] if len(between) > 1 else []
    way = " " + "".join(f"{each} › " for each in (first, *between)) if last else " "
    return [styled(way), styled(cut(last or first, width - cell_len(way), keep_end=True), Tone.ACCENT, bold=True)]


def _counts(data: InsideView, *, is_brief: bool) -> Line:
    line = [styled(" so far" if is_brief else " tried so far", Tone.DIM)]
    for (noun, tone), count, total in zip(_COUNTED.items(), data.so_far, data.total, strict=True):
        number = f"{count:,}".rjust(len(f"{total:,}"))
        line += [styled(f"  {noun} ", Tone.DIM), styled(number, tone, bold=True), styled(f"/{total:,}", Tone.DIM)]
        if not is_brief:
            filled = round(_COUNT_BAR * count / total) if total else 0
            line += [styled(" " + "━" * filled, tone), styled("─" * (_COUNT_BAR - filled), Tone.FAINT)]
    return [*line, blank(1)]


def _count_cells(texts: Iterable[str], total: Tried) -> list[str]:
    widths = (max(len(noun), len(f"{count:,}")) for noun, count in zip(_COUNTED, total, strict=True))
    return [f" {text:>{width}}" for text, width in zip(texts, widths, strict=True)]


def _visit_line(row: _VisitRow, total: Tried, width: int, after_cursor: int) -> Line:
    """What the cycle has not come to yet is dim."""
    ground = BACKGROUND if after_cursor else SELECTED
    apps, nodes = _count_cells((f"{count:,}" if count else "" for count in row.tried), total)
    if not row.tried.apps:  # The verdict can have that room.
        apps, nodes = "", nodes.strip() and f" {nodes.strip()}"
    indent = " " * row.depth + f"{row.symbol} "
    room = width - len(f"▌{indent}{apps}{nodes} ")
    label = cut(row.label, room, keep_end=True)
    verdict = f", all {row.verdict.text}" if row.is_fold else f"  {row.verdict.text}"
    return [
        styled(" " if after_cursor else "▌", Tone.ACCENT, ground),
        styled(indent, Tone.DIM, ground),
        styled(label, Tone.DIM if after_cursor > 0 else Tone.PLAIN, ground, bold=not after_cursor),
        styled(fit(verdict, max(0, room - cell_len(label))), row.verdict.tone, ground),
        styled(apps, Tone.APPS, ground),
        styled(f"{nodes} ", Tone.NODES, ground),
    ]


def _rankings(data: InsideView, width: int) -> list[Line]:
    lines: list[Line] = []
    for index, page in enumerate(data.rankings):
        lines += [*ranking_lines(page, width, is_own=index == data.own_ranking), []]
    return lines[:-1]
