"""The middle of the screen: the pane of the active tab, and the side pane."""

from typing import Any

from textual.app import ComposeResult
from textual.containers import Container

from ykui.app.tabs import TABS
from ykui.panes.base.pane import Pane, ScrollingPane, TabPane, WithScrollbar
from ykui.panes.side.pane import SidePane
from ykui.panes.side.request import SideRequest
from ykui.panes.table.pane import TablePane

WIDE = 112  # From this many columns on, the side pane is always beside the table.
_LONGEST_WAIT_FOR_DATA = 0.15  # Seconds.


class Body(Container):
    """It arranges its panes by setting the classes that the stylesheet knows."""

    def __init__(self) -> None:
        super().__init__()
        self.tabs: list[TabPane[Any]] = [pane_class() for pane_class in TABS]
        self.side = SidePane()
        self.active = self.tabs[0]
        self.wants_zoom = False
        self._in_view = self.active
        self._tab_boxes = [WithScrollbar(pane) for pane in self.tabs]

    def compose(self) -> ComposeResult:
        yield from self._tab_boxes
        side_box = WithScrollbar(self.side)
        side_box.border_subtitle = "J K scroll, z zoom, y copy"
        yield side_box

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
        return self.wants_zoom and self.is_asked

    @property
    def moved_by_keys(self) -> ScrollingPane[Any]:
        if self.is_zoomed:
            return self.side
        return self.active

    def panes_in_use(self) -> list[Pane[Any]]:
        """The panes that need data."""
        if self.active.TAKES_WHOLE_WIDTH:
            return [self.active]
        return [self.active, self.side]

    def activate(self, index: int) -> None:
        """The old pane stays in view until the new one has data, which saves painting an empty pane between them."""
        self.active = self.tabs[index]
        if self.active is not self._in_view:
            self.set_timer(_LONGEST_WAIT_FOR_DATA, self._bring_active_into_view)
        self.rearrange()

    def _bring_active_into_view(self) -> None:
        if self.active is not self._in_view:
            self._in_view = self.active
            self.rearrange()

    def rearrange(self) -> None:
        has_room = self.app.size.width >= WIDE
        self.side.wanted = SideRequest(has_room, offers_latest_decision=self.active.SHOWS_LATEST_DECISION)
        if self.active.data is not None:
            self._in_view = self.active
        for pane, box in zip(self.tabs, self._tab_boxes, strict=True):
            is_shown = pane is self._in_view and not self.is_zoomed
            if box.display != is_shown:
                box.display = is_shown
            if pane is not self._in_view:
                pane.show(None)  # Its data would be out of date when the user comes back to it.
        self.set_class(self.is_asked, "asked")
        self.set_class(self.is_zoomed, "zoomed")
        self.set_class(self._in_view.TAKES_WHOLE_WIDTH, "no-side")
