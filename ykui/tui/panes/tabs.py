"""The row of tabs. A pane that is added to `TABS` gets its tab, its number key and its place in the help.

Textual's Tabs widget is not used. With it, a change of tab took several times as long while a run was playing.
"""

from collections.abc import Callable
from typing import Any

from attrs import frozen

from ykui.live.view import ClusterFeedState, ClusterView
from ykui.playback.run import RunState
from ykui.playback.state import FeedState
from ykui.tui.panes.apps import AppsPane
from ykui.tui.panes.compare.pane import ComparePane
from ykui.tui.panes.cycles import CyclesPane
from ykui.tui.panes.decisions import DecisionsPane
from ykui.tui.panes.history import HistoryPane
from ykui.tui.panes.inside import InsidePane
from ykui.tui.panes.node_map import NodeMapPane
from ykui.tui.panes.nodes import NodesPane
from ykui.tui.panes.pending import PendingPane
from ykui.tui.panes.queues import QueuesPane
from ykui.tui.panes.stats import StatsPane
from ykui.tui.widgets.lines import Line, fit, styled, width_of
from ykui.tui.widgets.pane import Pane, TabPane
from ykui.tui.widgets.request import PaneRequest
from ykui.tui.widgets.theme import SELECTED, Tone

TABS: tuple[type[TabPane[Any]], ...] = (
    DecisionsPane,
    CyclesPane,
    QueuesPane,
    AppsPane,
    PendingPane,
    NodesPane,
    StatsPane,
    HistoryPane,
    NodeMapPane,
)
# A view takes the place of a tab until Esc. It has no number: `Pane.open_view` opens it.
VIEWS: tuple[type[TabPane[Any]], ...] = (InsidePane, ComparePane)
_NARROWEST_WITH_COUNTS = 110
_NARROWEST_WITH_GAPS = 90


def number_key(index: int) -> str:
    """In the order of the keyboard, so the tenth tab has 0."""
    return "1234567890"[index]


@frozen
class TabRow:
    counts: tuple[int | None, ...]  # One for each tab.
    breakpoints: tuple[str, ...] = ()


class TabsRequest(PaneRequest[TabRow]):
    def from_run(self, state: RunState) -> TabRow:
        return TabRow(_counts(state), tuple(point.text for point in state.cursor.breakpoints))

    def from_cluster(self, state: ClusterFeedState, view: ClusterView) -> TabRow:
        return TabRow(_counts(state))


def _counts(state: FeedState) -> tuple[int | None, ...]:
    return tuple(tab.COUNT.answer(state) if tab.COUNT else None for tab in TABS)


class TabsPane(Pane[TabRow]):
    NAME = "tabs"
    IS_SELECTABLE = False

    def __init__(self, on_click: Callable[[int], None]) -> None:
        super().__init__()
        self.active_index = 0  # While a view is open, that of the tab to which Esc goes back.
        self._view_title = ""
        self._on_click = on_click
        self._right_edges: list[int] = []

    @property
    def breakpoints(self) -> tuple[str, ...]:
        return self.data.breakpoints if self.data else ()

    def request(self) -> TabsRequest:
        return TabsRequest()

    def activate(self, index: int) -> None:
        """An index beyond the tabs is that of a view."""
        if index < len(TABS):
            self.active_index, self._view_title = index, ""
        else:
            self._view_title = VIEWS[index - len(TABS)].TITLE
        self.redraw()

    def draw(self, width: int, height: int) -> list[Line]:
        counts = self.data.counts if self.data and width >= _NARROWEST_WITH_COUNTS else (None,) * len(TABS)
        line: Line = []
        self._right_edges = []
        for index, count in enumerate(counts):
            line += self._draw_tab(index, count, has_gap=width >= _NARROWEST_WITH_GAPS)
            self._right_edges.append(width_of(line))
        view = styled(f"▸{self._view_title} ", Tone.ACCENT, SELECTED, bold=True)
        if self._view_title and width_of([*line, view]) <= width:
            line.append(view)
        room = width - width_of(line)
        breakpoints = "".join(f"◆ {text} " for text in self.breakpoints)
        if len(breakpoints) > room:
            breakpoints = "◆" * min(room, len(self.breakpoints))
        return [[*line, styled(fit(breakpoints, room, right=True), Tone.ACCENT)]]

    def _draw_tab(self, index: int, count: int | None, *, has_gap: bool) -> Line:
        title = f"{number_key(index)} {TABS[index].TITLE}{' ' if has_gap else ''}"
        count_text = "" if count is None else f"{count:,} "
        if index == self.active_index:
            return [styled(f"▸{title}", Tone.PLAIN, SELECTED, bold=True), styled(count_text, Tone.ACCENT, SELECTED)]
        return [styled(f" {title[0]}", Tone.ACCENT), styled(title[1:], Tone.DIM), styled(count_text)]

    def click(self, x: int, y: int) -> None:
        for index, right_edge in enumerate(self._right_edges):
            if x < right_edge:
                self._on_click(index)
                return
