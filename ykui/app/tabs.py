"""The list of tabs, and the row that shows them."""

from collections.abc import Mapping
from typing import Any

from textual.content import Content
from textual.widgets import Tab, Tabs

from ykui.panes.apps.pane import AppsPane
from ykui.panes.base.pane import TabPane
from ykui.panes.cycles.pane import CyclesPane
from ykui.panes.decisions.pane import DecisionsPane
from ykui.panes.nodes.pane import NodesPane
from ykui.panes.pending.pane import PendingPane
from ykui.panes.queues.pane import QueuesPane
from ykui.panes.stats.pane import StatsPane
from ykui.playback.scene import Request

# A pane that is added here gets its tab, its number key and its place in the help.
TABS: tuple[type[TabPane[Any]], ...] = (
    DecisionsPane,
    CyclesPane,
    QueuesPane,
    AppsPane,
    PendingPane,
    NodesPane,
    StatsPane,
)
_NARROWEST_WITH_COUNTS = 100


class _PaneTab(Tab):
    """A tab with its number key, and a count. The mark ▸ shows the active one, also without colour."""

    def __init__(self, number: int, pane: type[TabPane[Any]]) -> None:
        super().__init__(pane.TITLE, id=f"{pane.NAME}-tab")
        self.number = number
        self.pane = pane
        self._count = ""

    def show_count(self, count: object) -> None:
        """Setting `label` would lay out the whole screen for each new count. This does so only for a new width."""
        text = f" {count:,}" if isinstance(count, int) else ""
        if text != self._count:
            width_changed = len(text) != len(self._count)
            self._count = text
            self.refresh(layout=width_changed)

    def render(self) -> Content:
        mark = "▸" if self.has_class("-active") else " "
        return Content.assemble(f"{mark}{self.number} {self.pane.TITLE}", (self._count, "$primary"), " ")


class TabBar(Tabs, can_focus=False):
    """Textual's tabs. They never take the focus, since the screen has all the keys."""

    def __init__(self) -> None:
        self._pane_tabs = [_PaneTab(number, pane) for number, pane in enumerate(TABS, 1)]
        super().__init__(*self._pane_tabs)

    def activate(self, index: int) -> None:
        self.active = self._pane_tabs[index].id or ""

    @property
    def active_index(self) -> int:
        return [tab.id for tab in self._pane_tabs].index(self.active)

    def requests(self) -> dict[str, Request]:
        """Ask for the counts, if there is room to show them."""
        if self.app.size.width < _NARROWEST_WITH_COUNTS:
            return {}
        return {str(tab.id): tab.pane.COUNT for tab in self._pane_tabs if tab.pane.COUNT is not None}

    def show_counts(self, answers: Mapping[str, object]) -> None:
        for tab in self._pane_tabs:
            tab.show_count(answers.get(str(tab.id)))
