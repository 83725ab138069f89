"""The middle of the screen: the pane of the active tab, and the side pane. `Debugger` has one `Body`."""

from typing import Any

from textual.app import ComposeResult
from textual.containers import Container

from ykui.app.tabs import TABS
from ykui.panes.base.pane import Pane, ScrollingPane, TabPane
from ykui.panes.base.widgets import WithScrollbar
from ykui.panes.side.pane import SidePane
from ykui.panes.side.request import SideRequest
from ykui.panes.table.pane import TablePane

WIDE = 112  # From this many columns on, the side pane is always beside the table.


class Body(Container):
    """It arranges its panes by setting CSS classes on itself. The stylesheet, ykui.tcss, gives each its layout.

    Beside a tab that `HAS_OVERVIEW`, the side pane can show an overview of the cluster. Beside any other tab, it
    appears only with an explanation that the user asked for. It never appears beside one that `TAKES_WHOLE_WIDTH`.
    """

    def __init__(self) -> None:
        super().__init__()
        self.active = TABS[0]()  # The pane of the tab that is shown.
        self.tabs: list[TabPane[Any]] = [self.active]
        # All tabs are drawn on one widget, which is that of the first.
        self.tabs += [pane_class(shared_widget=self.active.widget) for pane_class in TABS[1:]]
        self.side = SidePane()
        self.wants_zoom = False  # The user wants the explanation to have the whole width.
        self._tab_box = WithScrollbar("tab-box", self.active)
        self._side_box = WithScrollbar("side-box", self.side)
        self._side_box.border_subtitle = "J K scroll, z zoom, y copy"

    def compose(self) -> ComposeResult:
        yield self._tab_box
        yield self._side_box

    @property
    def table(self) -> TablePane | None:
        """The active pane, if it is a table."""
        if isinstance(self.active, TablePane):
            return self.active
        return None

    @property
    def is_asked(self) -> bool:
        """Whether an explanation that the user asked for is in view."""
        return self.side.is_asked and not self.active.TAKES_WHOLE_WIDTH

    @property
    def is_zoomed(self) -> bool:
        """Whether the explanation has the whole width now."""
        return self.wants_zoom and self.is_asked

    @property
    def moved_by_keys(self) -> ScrollingPane[Any]:
        """The pane that the keys for up and down act on."""
        if self.is_zoomed:
            return self.side
        return self.active

    def panes_in_use(self) -> list[Pane[Any]]:
        """The panes that need data."""
        if self.active.TAKES_WHOLE_WIDTH:
            return [self.active]
        return [self.active, self.side]

    def activate(self, index: int) -> None:
        """Show the tab that has this index in `TABS`."""
        earlier, self.active = self.active, self.tabs[index]
        self._tab_box.switch_to(self.active)
        if earlier is not self.active:
            earlier.show(None)  # Its data would be out of date when the user comes back to it.
        if self.active.HAS_OVERVIEW:
            # `Debugger.show` calls `rearrange` with the next frame. Calling it here too would paint the screen twice.
            self._choose_side_request()
        else:
            self.rearrange()

    def rearrange(self) -> None:
        """Decide how much room the side pane gets. Call this when the tab, the size or the explanation changes."""
        self._choose_side_request()
        self.set_class(self.is_asked, "asked")
        self.set_class(self.is_zoomed, "zoomed")
        has_side = self.is_asked or (self.active.HAS_OVERVIEW and not self.active.TAKES_WHOLE_WIDTH)
        self.set_class(not has_side, "no-side")

    def _choose_side_request(self) -> None:
        """Tell the side pane what it may show without being asked: the overview of the cluster, or a decision."""
        has_room = self.app.size.width >= WIDE and self.active.HAS_OVERVIEW
        self.side.wanted = SideRequest(has_room, offers_latest_decision=self.active.SHOWS_LATEST_DECISION)
