"""The middle of the screen: the active tab, the side pane, and on a large screen a second tab below the first."""

from typing import Any

from textual.app import ComposeResult
from textual.containers import Container, Vertical

from ykui.tui.panes.side import SidePane, SideRequest
from ykui.tui.panes.tabs import TABS, VIEWS
from ykui.tui.widgets.pane import Pane, PaneKeys, PaneWidget, ScrollingPane, TabPane, WithScrollbar
from ykui.tui.widgets.table import TablePane

WIDE = 112  # From this many columns on, the side pane is beside the tab.
_TILED = 160
_TILED_SOONER = {"queues": WIDE}  # There are seldom enough of them to fill the screen.
_LOWEST_TILED = 36  # Rows of the screen.
_TILE_BELOW = {
    "decisions": "map",
    "queues": "history",
    "apps": "history",
    "pending": "map",
    "nodes": "map",
    "stats": "history",
    "map": "history",
}
_HEIGHT_STEP = 4  # A table gets more rows only so many at a time, since each change lays out the screen again.


class Body(Container):
    """It arranges its parts by setting CSS classes on itself."""

    def __init__(self) -> None:
        super().__init__()
        self.active = TABS[0]()
        self.tabs: list[TabPane[Any]] = [self.active]
        self.tabs += [pane_class(shared_widget=self.active.widget) for pane_class in (*TABS[1:], *VIEWS)]
        self.tile: TabPane[Any] | None = None
        self.side = SidePane()
        self.wants_zoom = False
        self._tab_widget = self.active.widget
        self._tab_box = WithScrollbar("tab-box", self._tab_widget)
        self._tile_widget = PaneWidget("tile", self.active)
        self._tile_box = WithScrollbar("tile-box", self._tile_widget)
        self._side_box = WithScrollbar("side-box", self.side.widget)
        self._tab_height: int | None = None  # While there is a tile.

    def compose(self) -> ComposeResult:
        yield Vertical(self._tab_box, self._tile_box, id="tabs-box")
        yield self._side_box

    @property
    def table(self) -> TablePane | None:
        return self.active if isinstance(self.active, TablePane) else None

    @property
    def is_asked(self) -> bool:
        """Whether an explanation that the user asked for is in view."""
        return self.side.is_asked and not self.active.TAKES_WHOLE_WIDTH

    @property
    def is_zoomed(self) -> bool:
        return self.wants_zoom and self.is_asked

    @property
    def moved_by_keys(self) -> ScrollingPane[Any]:
        return self.side if self.is_zoomed else self.active

    def index_of(self, name: str) -> int:
        return [pane.NAME for pane in self.tabs].index(name)

    def pane_keys(self) -> list[tuple[TabPane[Any], PaneKeys]]:
        """Those of the active pane come first."""
        in_view = [] if self.is_zoomed else self._tabs_in_view()
        others = [pane for pane in self.tabs if pane not in in_view]
        own = [(pane, each) for pane in in_view for each in pane.keys_now()]
        return own + [(pane, each) for pane in others for each in pane.keys_now() if each.everywhere]

    def panes_in_use(self) -> list[Pane[Any]]:
        tabs = self._tabs_in_view()
        return [*tabs] if self.active.TAKES_WHOLE_WIDTH else [*tabs, self.side]

    def _tabs_in_view(self) -> list[TabPane[Any]]:
        return [self.active, self.tile] if self.tile else [self.active]

    def activate(self, index: int) -> None:
        earlier, self.active = self.active, self.tabs[index]
        self.active.draw_on(self._tab_widget)
        self._choose_tile()
        if earlier not in self._tabs_in_view():
            earlier.show(None)  # Its data would be out of date when the user comes back to it.
        self.active.redraw_if_known()
        # `Debugger.show` calls `rearrange` with the next frame. Calling it here too would paint the screen twice.
        if not self.active.HAS_OVERVIEW:
            self.rearrange()

    def rearrange(self) -> None:
        """Call this when the tab, the size or the explanation changes."""
        self._choose_tile()
        self._share_height()
        self.set_class(self.tile is not None, "tiled")
        self.set_class(self.is_asked, "asked")
        self.set_class(self.is_zoomed, "zoomed")
        self.set_class(not self.is_asked and not self._has_overview, "no-side")
        keys = "J K scroll" if self.is_asked else None
        if self._side_box.border_subtitle != keys:
            self._side_box.border_subtitle = keys

    def choose_side_request(self) -> None:
        has_room = self.app.size.width >= WIDE and self._has_overview
        row = self.table.selected_row() if self.table and has_room else None
        self.side.wanted = SideRequest(has_room, self.active.PREVIEWS_DECISION, row)

    @property
    def _has_overview(self) -> bool:
        return self.active.HAS_OVERVIEW and not self.active.TAKES_WHOLE_WIDTH

    def _choose_tile(self) -> None:
        width, height = self.app.size
        has_room = width >= _TILED_SOONER.get(self.active.NAME, _TILED) and height >= _LOWEST_TILED
        name = _TILE_BELOW.get(self.active.NAME) if has_room else None
        earlier, self.tile = self.tile, self.tabs[self.index_of(name)] if name else None
        if earlier is self.tile:
            return
        if earlier and earlier is not self.active:
            earlier.show(None)
        if self.tile:
            self.tile.draw_on(self._tile_widget)
            self.tile.redraw()
            self._tile_box.border_title = self.tile.TITLE

    def _share_height(self) -> None:
        """A short tab leaves the rest to the tile. It never takes more than half."""
        height = None
        if self.tile:
            half = self.size.height // 2
            wanted = self.active.lines_wanted()
            height = half if wanted is None else min(half, -(-wanted // _HEIGHT_STEP) * _HEIGHT_STEP)
        if height != self._tab_height:
            self._tab_height = height
            self._tab_box.styles.height = height or "1fr"
