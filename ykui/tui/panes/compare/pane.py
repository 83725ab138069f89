"""The view's keys and its selection. A comparison never changes, so scrolling and folding need no worker."""

from bisect import bisect_left, bisect_right
from itertools import islice

from attrs import evolve, frozen
from textual.message import Message

from yksched.engine.time_machine import Goal
from ykui.live.view import ClusterFeedState, ClusterView
from ykui.playback.commands import Explain, GoTo
from ykui.playback.comparison import Comparison, comparer_of, update_comparison
from ykui.playback.run import Run, RunState
from ykui.playback.state import FeedState, KeepGoing, Status, Subject
from ykui.tui.panes.compare.drawing import Columns, Titles, lines_below, summary
from ykui.tui.panes.compare.rows import Rows
from ykui.tui.widgets.lines import Line, paragraph, styled
from ykui.tui.widgets.pane import PaneKeys, PaneWidget, TabPane
from ykui.tui.widgets.request import PaneRequest
from ykui.tui.widgets.theme import Tone

_LINES_BELOW = 3  # A rule with the summary in it, and the selected row in words.
_NOTHING_TO_COMPARE = "This run has no golden. Give one with --golden, or press t to try a change."
_MAY_RECORD = "This run has no golden. Press A to record one, or t to try a change and compare with that."

_OPEN = PaneKeys(
    ("D",),
    "Compare every decision with the golden, or with the other run",
    commands=("Compare every decision",),
    everywhere=True,
)
_JUMP = PaneKeys(
    ("N", "P"),
    "Go to the next difference, or to the previous one",
    commands=("Go to the next difference", "Go to the previous difference"),
    everywhere=True,
)
MOVING_KEYS = (
    evolve(_JUMP, hint="difference"),
    PaneKeys(("}", "{"), "Go to the next block of differences, or to the previous one", "block"),
    PaneKeys(("a",), "Open or fold the equal decisions here", "fold"),
    PaneKeys((")", "("), "Open all folds, or close them", commands=("Open all folds", "Close all folds")),
)
_EXPLAIN = PaneKeys(("enter",), "Explain the decision, or open the fold", "why")
_ACCEPT = PaneKeys(("A",), "Accept the run as the new golden", "accept", ("Accept the run as the new golden",))


class AcceptWanted(Message):
    def __init__(self, differences: str) -> None:
        super().__init__()
        self.differences = differences  # In words. Empty if nothing has been compared.


@frozen
class Compared:
    comparison: Comparison | None
    titles: Titles = Titles("the golden", "this run")
    shown: int = 0  # The number of the decision at which the run stands.
    when_empty: str = "Working out the run…"
    may_accept: bool = False
    is_playing: bool = False


class CompareRequest(PaneRequest[Compared]):
    def from_run(self, state: RunState) -> Compared:
        comparer = comparer_of(state)
        if comparer is None:
            when_empty = _MAY_RECORD if state.run.setup.golden_file else _NOTHING_TO_COMPARE
            return Compared(None, when_empty=when_empty, may_accept=True)
        compared = Compared(
            comparer.comparison,
            Titles("the golden", "this run", state.clock),
            shown=state.cursor.shown,
            may_accept=comparer.other is None,
            is_playing=state.status is Status.PLAYING,
        )
        if comparer.other is None:
            return compared
        return evolve(compared, titles=Titles(_title(state, comparer.other), _title(state, state.run), state.clock))

    def from_cluster(self, state: ClusterFeedState, view: ClusterView) -> Compared:
        return Compared(None, when_empty="A real cluster has no golden. Press f to fork it, and t to try a change.")

    def follow_up(self, state: FeedState, keep_going: KeepGoing) -> bool:
        return isinstance(state, RunState) and update_comparison(state, keep_going)


def _title(state: RunState, run: Run) -> str:
    return "the run before" if run is state.compared[0] else "the run after"


class ComparisonPane(TabPane[Compared]):
    """Two traces side by side. `top` and `selected` are lines of the comparison."""

    NAME = "compare"
    TITLE = "Compare"
    TAKES_WHOLE_WIDTH = True
    HAS_OVERVIEW = False

    def __init__(self, shared_widget: PaneWidget | None = None) -> None:
        super().__init__(shared_widget)
        self.selected = 0
        self._rows: Rows | None = None
        self._wants_all_open: bool | None = None  # Until the user says, equal decisions fold only around differences.
        self._columns: Columns | None = None
        self._in_view: list[range] = []

    @property
    def _height(self) -> int:
        return max(1, self.widget.size.height - 1 - _LINES_BELOW)

    def show(self, data: Compared | None) -> None:
        if data and data.comparison is None:
            self._rows = None
        elif data and data.comparison and not (self._rows and self._rows.comparison is data.comparison):
            self._take(data.comparison, data.titles)
        super().show(data)

    def _take(self, comparison: Comparison, titles: Titles) -> None:
        """A longer comparison takes the place of a shorter one. The selection stays near its decision."""
        earlier = self._rows
        all_open = not comparison.differences if self._wants_all_open is None else self._wants_all_open
        self._rows = Rows(comparison, all_open)
        self._columns = Columns(comparison, titles)
        is_there = earlier and self.selected < comparison.length
        if earlier and not (
            is_there and earlier.comparison.pair_at(self.selected) == comparison.pair_at(self.selected)
        ):
            self.selected = comparison.line_of(earlier.comparison.place_of(self.selected))
        self.selected = min(self.selected, comparison.length - 1)
        self.top = min(self.top, self.selected)

    def press(self, key: str) -> None:
        rows = self._rows
        if rows is None:
            return
        if key in "NP}{":
            lines = rows.comparison.differences if key in "NP" else rows.comparison.blocks
            index = bisect_right(lines, self.selected) if key in "N}" else bisect_left(lines, self.selected) - 1
            if 0 <= index < len(lines):
                self.go_to(lines[index])
            return
        if key == "a":
            self._rows = rows.toggled(self.selected)
        else:
            self._wants_all_open = key == ")"
            self._rows = Rows(rows.comparison, self._wants_all_open)
        self.redraw()

    def go_to(self, line: int) -> None:
        self._bring_into_view(line)

    def _bring_into_view(self, line: int) -> None:
        """A line that is out of view comes a third of the way down, so that both its past and its future show."""
        self.selected = line
        if self._rows and not any(line in row for row in self._in_view[:-1]):
            self.top = self._rows.moved(line, -(self._height // 3))
        self.redraw()

    def move(self, lines: int) -> None:
        if self._rows:
            self.selected = self._rows.moved(self.selected, lines)
            self.redraw()

    def scroll_to_line(self, top: int) -> None:
        if self._rows:
            self.top = self.selected = max(0, min(top, self._rows.comparison.length - 1))
            self.redraw()

    def click(self, x: int, y: int) -> None:
        if 1 <= y <= len(self._in_view):
            row = self._in_view[y - 1]
            self.go_to(row.start)
            if len(row) > 1:
                self.press("a")

    def draw_data(self, data: Compared, width: int, height: int) -> list[Line]:
        rows, columns = self._rows, self._columns
        if rows is None or columns is None:
            self._in_view = []
            self.widget.show_scroll(0, 1, 1)
            return [[], *([styled("  "), *line] for line in paragraph(data.when_empty, width - 2, Tone.DIM))]
        self._scroll_to_selection(rows)
        lines = columns.lines(self._in_view, self.selected, width)
        lines += [[] for _ in range(self._height - len(self._in_view))]
        return lines + lines_below(rows.comparison, rows.at(self.selected), data.titles, width)

    def _scroll_to_selection(self, rows: Rows) -> None:
        length, back = rows.comparison.length, 1 - self._height
        top = min(self.top, self.selected, rows.moved(length - 1, back))
        self.top = max(rows.at(top).start, rows.moved(self.selected, back))
        self._in_view = list(islice(rows.downwards(self.top), self._height))
        self.widget.show_scroll(self.top, self._in_view[-1].stop - self.top, length)


class ComparePane(ComparisonPane):
    """In the debugger, the run goes to each difference with the selection, and the selection follows the run."""

    KEYS = (_OPEN, *MOVING_KEYS, _EXPLAIN, _ACCEPT)

    def __init__(self, shared_widget: PaneWidget | None = None) -> None:
        super().__init__(shared_widget)
        self._start_afresh()

    def _start_afresh(self) -> None:
        self._follows = True
        self._early_keys: list[str] = []  # They wait for the comparison, or for more of it.
        self._is_moving_run = False
        self._next_place: int | None = None  # Only the latest waits, so that a key can be held down.

    def request(self) -> CompareRequest:
        return CompareRequest()

    def reset(self) -> None:
        self._start_afresh()
        self._rows = None
        super().reset()

    def keys_now(self) -> tuple[PaneKeys, ...]:
        if self.widget.pane is not self:
            return _OPEN, _JUMP
        keys = (*MOVING_KEYS, _EXPLAIN) if self._rows else (_JUMP,)
        return *keys, *([_ACCEPT] if self.data and self.data.may_accept else []), _OPEN

    def opened(self, subject: Subject | None) -> None:
        self._follows = True

    def cursor_moved(self) -> None:
        if not self._is_moving_run:
            self._follows, self._early_keys = True, []
        self._is_moving_run = False
        if self._next_place is not None:
            self._move_run(self._next_place)

    def show(self, data: Compared | None) -> None:
        is_new = data != self.data
        if data and data.is_playing and not (self.data and self.data.is_playing):
            self._follows = True
        super().show(data)
        if data is None:
            self._early_keys = []
        elif data.comparison:
            if self._follows and is_new:
                self._bring_into_view(self._line_of_run(data.comparison, data.shown))
            keys, self._early_keys = self._early_keys, []
            for key in keys:
                self.press(key)

    def _line_of_run(self, comparison: Comparison, shown: int) -> int:
        """If the other side has decisions just before the run's latest one, this is the first of those."""
        if self.selected and comparison.place_of(self.selected) == shown:
            return self.selected
        index = bisect_left(comparison.places, shown)
        differs = index < len(comparison.places) and comparison.places[index] == shown
        return comparison.differences[index] if differs else comparison.line_of(shown)

    def press(self, key: str) -> None:
        is_in_view = self.widget.pane is self
        if key == "D" and is_in_view:
            self.open_view(None)
        elif key == "A":
            self.widget.tell_screen(AcceptWanted(self._summary()))
        elif key == "enter":
            self.explain()
        elif is_in_view and self.data and self.data.comparison:
            self._follows = False
            self._press_in_comparison(self.data, self.data.comparison, key)
        else:
            self._early_keys += [key] if key != "D" else []
            if not is_in_view:
                self.open_view(self.NAME)

    def _press_in_comparison(self, data: Compared, comparison: Comparison, key: str) -> None:
        lines = {"N": comparison.differences, "}": comparison.blocks}.get(key)
        is_before_first = not data.shown and not self._is_moving_run and self.selected == 0
        self._early_keys = []
        if lines and is_before_first:
            self.go_to(lines[0])
        elif lines is not None and comparison.until is not None and bisect_right(lines, self.selected) == len(lines):
            self._early_keys = [key]  # The rest of the run may have one.
        else:
            super().press(key)

    def _summary(self) -> str:
        return summary(self.data.comparison, self.data.titles) if self.data and self.data.comparison else ""

    def move(self, lines: int) -> None:
        self._follows, self._early_keys = False, []
        super().move(lines)

    def scroll_to_line(self, top: int) -> None:
        self._follows = False
        super().scroll_to_line(top)

    def go_to(self, line: int) -> None:
        self._follows = False
        super().go_to(line)
        if self._rows:
            self._move_run(self._rows.comparison.place_of(line))

    def _move_run(self, place: int) -> None:
        self._next_place = place if self._is_moving_run else None
        if not self._is_moving_run:
            self._is_moving_run = True
            self.send(GoTo(Goal("decision_count", place)))

    def explain(self) -> None:
        rows = self._rows
        if rows is None:
            return
        if len(rows.at(self.selected)) > 1:
            self.press("a")
            return
        place = rows.comparison.place_of(self.selected)
        self._next_place, self._is_moving_run = None, True
        self.send(GoTo(Goal("decision_count", place)))
        self.send(Explain(Subject("decision", str(place))))
        self.open_view("decisions")
