"""The main screen: it lays the widgets out, shows each frame on them, and tells the feed what is in view."""

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Container
from textual.screen import Screen

from ykui.app.screens.prompt import Prompt
from ykui.app.widgets.bars import TABS, Header, Keys, Tabs
from ykui.app.widgets.cards import Cards
from ykui.app.widgets.side import SidePane
from ykui.app.widgets.stats import StatsPage
from ykui.app.widgets.table import TableView
from ykui.app.widgets.timeline import TimelineBar
from ykui.session.feed import Feed
from ykui.session.frames import Frame, Notice, Status
from ykui.session.requests import STATS, Explain, GoToColumn, View
from ykui.text import harmless

WIDE = 112
_FAR = 10**12


class Debugger(Screen[None]):
    AUTO_FOCUS = None
    HORIZONTAL_BREAKPOINTS = [(0, "narrow"), (WIDE, "wide")]
    VERTICAL_BREAKPOINTS = [(0, "low"), (32, "tall")]
    BINDINGS = [
        *(Binding(str(number), f"table('{name}')") for number, name in enumerate(TABS, 1)),
        Binding("right,tab", "next_table(1)"),
        Binding("left,shift+tab", "next_table(-1)"),
        Binding("down,j", "move(1)"),
        Binding("up,k", "move(-1)"),
        Binding("pagedown", "turn_page(1)"),
        Binding("pageup", "turn_page(-1)"),
        Binding("greater_than_sign,ctrl+end", f"move({_FAR})"),
        Binding("less_than_sign,ctrl+home", f"move({-_FAR})"),
        Binding("J,shift+down", "scroll_side(3)"),
        Binding("K,shift+up", "scroll_side(-3)"),
        Binding("z", "zoom"),
        Binding("s", "sort(False)"),
        Binding("S", "sort(True)"),
        Binding("slash", "filter"),
        Binding("enter", "explain"),
        Binding("escape", "back"),
    ]

    def __init__(self, feed: Feed) -> None:
        super().__init__()
        self.feed = feed
        self.frame: Frame | None = None
        self.header, self.cards, self.tabs, self.keys = Header(), Cards(), Tabs(), Keys()
        self.table, self.stats, self.side, self.timeline = TableView(), StatsPage(), SidePane(), TimelineBar()
        self._notice: Notice | None = None

    def compose(self) -> ComposeResult:
        yield from (self.header, self.cards, self.tabs)
        yield Container(self.table, self.stats, self.side, id="body")
        yield from (self.timeline, self.keys)

    def switch_feed(self, feed: Feed, keys: tuple[tuple[str, str], ...]) -> None:
        self.feed, self.keys.keys = feed, keys
        self._notice = frame.notice if (frame := feed.take()) else None  # It has been shown before.
        self.table.forget()
        self.tell_view()

    def show(self, frame: Frame) -> None:
        self.frame = frame
        self._arrange()
        for widget in (self.header, self.cards, self.tabs, self.table, self.stats, self.side, self.timeline, self.keys):
            widget.show(frame)
        if frame.notice and frame.notice is not self._notice:
            self._notice = frame.notice
            self.tell(frame.notice.text, error=frame.notice.error)

    def tell(self, text: str, *, error: bool = False) -> None:
        if error or len(text) >= self.size.width:
            self.notify(harmless(text), severity="error" if error else "information", timeout=10, markup=False)
        else:
            self.keys.flash(text)

    def _arrange(self) -> None:
        asked = bool(self.frame and self.frame.asked)
        on_stats = self.table.table == STATS
        self.set_class(asked and not on_stats, "asked")
        self.set_class(on_stats, "stats")

    @on(TableView.QueryChanged)
    def tell_view(self) -> None:
        side_pane = self.size.width >= WIDE and self.table.table != STATS
        view = View(self.table.wanted_query, self.cards.spark_width, self.timeline.columns, side_pane)
        if view != self.feed.view:
            self.feed.look(view)

    def on_resize(self) -> None:
        self.call_after_refresh(self.tell_view)

    @on(Tabs.Chosen)
    def _tab_chosen(self, event: Tabs.Chosen) -> None:
        self.action_table(event.table)

    @on(TimelineBar.Clicked)
    def _timeline_clicked(self, event: TimelineBar.Clicked) -> None:
        self.feed.send(GoToColumn(event.column))

    def action_table(self, name: str) -> None:
        self.table.table = self.tabs.active = name
        self._arrange()
        self.tabs.redraw()
        self.tell_view()

    def action_next_table(self, by: int) -> None:
        self.action_table(TABS[(TABS.index(self.table.table) + by) % len(TABS)])

    def action_move(self, rows: int) -> None:
        if self.has_class("stats") or self.has_class("asked", "zoomed"):
            (self.stats if self.has_class("stats") else self.side).scroll_lines(rows)
            return
        self.table.move(rows)
        if self.has_class("asked"):
            self.action_explain()

    def action_turn_page(self, pages: int) -> None:
        self.action_move(pages * max(1, self.query_one("#body").size.height - 2))

    def action_scroll_side(self, lines: int) -> None:
        self.side.scroll_lines(lines)

    def action_zoom(self) -> None:
        self.set_class(not self.has_class("asked", "zoomed"), "zoomed")
        if not self.has_class("asked"):
            self.action_explain()

    def action_sort(self, reverse: bool) -> None:
        if self.table.table != STATS:
            self.table.reverse() if reverse else self.table.sort_by_next()

    def action_filter(self) -> None:
        hint = "Rows with all of these words. !word leaves rows out."
        if self.table.table != STATS:
            self.app.push_screen(Prompt("Filter", hint, self.table.set_filter, self.table.place.filter, live=True))

    @on(TableView.RowChosen)
    def action_explain(self) -> None:
        if subject := self.table.subject:
            self.feed.send(Explain(subject))

    def action_back(self) -> None:
        if self.frame and self.frame.status is Status.SEEKING:
            self.feed.cancel()
        elif self.has_class("asked", "zoomed"):
            self.remove_class("zoomed")
        elif self.frame and self.frame.explanation and (self.frame.asked or not self.table.place.filter):
            self.feed.send(Explain(None))
        else:
            self.table.set_filter("")
