"""The main screen. It tells the feed what the visible panes want, and gives each pane its answer."""

from functools import reduce
from operator import or_
from typing import Any

from textual import events, on
from textual.app import ComposeResult
from textual.containers import Container
from textual.content import Content
from textual.screen import Screen
from textual.timer import Timer
from textual.widgets import Static

from yksched.engine.time_machine import END
from ykui.playback import commands
from ykui.playback.cursor import START
from ykui.playback.feed import Feed, Frame
from ykui.playback.state import Status
from ykui.tui import keys
from ykui.tui.dialogs import Prompt
from ykui.tui.footer import KeyFooter
from ykui.tui.keys import Context
from ykui.tui.panes.cards import CardsPane
from ykui.tui.panes.header import HeaderPane
from ykui.tui.panes.side import SidePane, SideRequest
from ykui.tui.panes.tabs import TABS, VIEWS, TabsPane
from ykui.tui.panes.timeline import TimelinePane
from ykui.tui.widgets.pane import (
    CommandGiven,
    Pane,
    PaneKeys,
    RequestChanged,
    ScrollingPane,
    TabPane,
    ViewWanted,
    WithScrollbar,
)
from ykui.tui.widgets.table import TablePane
from ykui.wording.text import harmless

_WIDE = 112  # From this many columns on, the side pane is always beside the table.
_MESSAGE_SECONDS = 4
_TOAST_SECONDS = 10
_MORE_ROWS_THAN_ANY_TABLE = 10**12


class Debugger(Screen[None]):
    AUTO_FOCUS = ""  # All keys come to the screen.
    HORIZONTAL_BREAKPOINTS = [(0, "narrow"), (_WIDE, "wide")]  # Classes for the stylesheet, by the screen's size.
    VERTICAL_BREAKPOINTS = [(0, "low"), (32, "tall")]
    BINDINGS = [*keys.bindings()]

    def __init__(self, feed: Feed) -> None:
        super().__init__()
        self.feed = feed
        self.frame: Frame | None = None
        self.header = HeaderPane()
        self.cards = CardsPane()
        self.tab_row = TabsPane(on_click=self.action_tab)
        self.body = Body()
        self.timeline = TimelinePane()
        self.message_line = MessageLine()
        self.footer = KeyFooter()
        self._feed_kind = Context.ANY

    def compose(self) -> ComposeResult:
        yield self.header.widget
        yield self.cards.widget
        yield self.tab_row.widget
        yield self.body
        yield self.timeline.widget
        yield self.footer
        yield self.message_line

    @property
    def context(self) -> Context:
        body, header = self.body, self.header.data
        is_playing = self.frame is not None and self.frame.status not in (Status.PAUSED, Status.ENDED)
        holds = {
            Context.PLAYING: is_playing,
            Context.PAUSED: not is_playing,
            Context.TABLE: body.table and not body.is_zoomed,
            Context.FILTER: body.table and body.table.query.filter,
            Context.EXPLANATION: body.is_asked,
            Context.REMEDIES: body.side.remedies,
            Context.BREAKPOINTS: self.tab_row.breakpoints,
            Context.TWO_RUNS: header and header.comparison,
        }
        return reduce(or_, (each for each in holds if holds[each]), self._feed_kind)

    @property
    def pane_keys(self) -> tuple[PaneKeys, ...]:
        return tuple(each for _, each in self.body.pane_keys())

    def switch_feed(self, feed: Feed, kind: Context) -> None:
        self.feed = feed
        self.frame = feed.take()  # `show` compares with this, so it does not repeat a notice from before.
        self._feed_kind = kind
        for pane in (*self._fixed_panes(), *self.body.tabs, self.body.side):
            pane.reset()
        self.body.rearrange()
        self.ask_feed()

    def show(self, frame: Frame) -> None:
        earlier, self.frame = self.frame, frame
        if earlier and frame.moves != earlier.moves:
            for tab in self.body.tabs:
                tab.cursor_moved()
        for pane in self._panes_in_use():
            if pane.NAME in frame.answers:
                pane.show(frame.answers[pane.NAME])
            elif pane.data is None:
                pane.redraw()  # During a seek, a new tab gets no answer. It must not show the lines of the old one.
        self.body.rearrange()
        self.ask_feed()
        is_repeated = earlier is not None and frame.notice is earlier.notice
        if frame.notice and not is_repeated:
            self.tell(frame.notice.text, error=frame.notice.error)

    def tell(self, text: str, *, error: bool = False) -> None:
        """Show a message on the last line. An error, or a message that is too long for it, pops up in a box."""
        text = harmless(text)
        if error:
            self.notify(text, severity="error", timeout=_TOAST_SECONDS, markup=False)
        elif len(text) >= self.size.width - 1 or "\n" in text:
            self.notify(text, timeout=_TOAST_SECONDS, markup=False)
        else:
            self.message_line.say(text)

    def warn(self, text: str) -> None:
        self.notify(harmless(text), severity="warning", timeout=_TOAST_SECONDS, markup=False)

    @on(RequestChanged)
    def ask_feed(self) -> None:
        requests = {pane.NAME: pane.request() for pane in self._panes_in_use()}
        if requests != self.feed.requests:
            self.feed.ask(requests)
        self.footer.show(self.context, self.pane_keys)

    def _fixed_panes(self) -> list[Pane[Any]]:
        return [self.header, self.cards, self.tab_row, self.timeline]

    def _panes_in_use(self) -> list[Pane[Any]]:
        return self._fixed_panes() + self.body.panes_in_use()

    @property
    def _is_seeking(self) -> bool:
        return self.frame is not None and self.frame.status is Status.SEEKING

    def on_resize(self) -> None:
        self.body.rearrange()

    @on(CommandGiven)
    def _pass_command_on(self, event: CommandGiven) -> None:
        self.feed.send(event.command)

    @on(ViewWanted)
    def _open_view(self, event: ViewWanted) -> None:
        names = [pane.NAME for pane in self.body.tabs]
        self.action_tab(self.tab_row.active_index if event.name is None else names.index(event.name))
        if event.name:
            self.body.active.opened(event.subject)
            self.ask_feed()

    def on_key(self, event: events.Key) -> None:
        """A pane's keys come before the bindings."""
        key = event.character if event.is_printable and event.key != "space" else event.key
        if key and self.action_pane_key(key):
            event.stop()
            event.prevent_default()

    def action_toggle_pause(self) -> None:
        if self._is_seeking:
            self.feed.cancel()
        else:
            self.feed.send(commands.TogglePause())

    def action_change_pace(self, by: int) -> None:
        self.feed.send(commands.ChangePace(by))

    def action_step(self, decisions: int) -> None:
        self.feed.send(commands.Step(decisions))

    def action_step_cycles(self, cycles: int) -> None:
        self.feed.send(commands.StepCycles(cycles))

    def action_go_to_start(self) -> None:
        self.feed.send(commands.GoTo(START))

    def action_go_to_end(self) -> None:
        self.feed.send(commands.GoTo(END))

    def action_go_to_divergence(self) -> None:
        self.feed.send(commands.GoToDivergence())

    def action_go_to_hit(self, forwards: bool) -> None:
        self.feed.send(commands.GoToHit(forwards))

    def action_flip(self) -> None:
        self.feed.send(commands.Flip())

    def action_tab(self, index: int) -> None:
        """An index beyond the tabs is that of a view."""
        if index < len(TABS):
            self.tab_row.activate(index)
        self.body.activate(index)
        self.ask_feed()

    def action_next_tab(self, by: int) -> None:
        self.action_tab((self.tab_row.active_index + by) % len(TABS))

    def action_move(self, rows: int) -> None:
        self.body.moved_by_keys.move(rows)
        self._explain_new_row()

    def action_turn_page(self, pages: int) -> None:
        self.body.moved_by_keys.move_by_pages(pages)
        self._explain_new_row()

    def action_move_to_edge(self, direction: int) -> None:
        self.action_move(direction * _MORE_ROWS_THAN_ANY_TABLE)

    def _explain_new_row(self) -> None:
        """While an explanation is open beside a table, it follows the selected row."""
        if self.body.table and self.body.is_asked and not self.body.is_zoomed:
            self.action_explain()

    def action_filter(self) -> None:
        table = self.body.table
        if table:
            hint = "Keep the rows that have all of these words. !word leaves rows out."
            self.app.push_screen(Prompt("Filter", hint, table.set_filter, value=table.query.filter, as_you_type=True))

    def action_sort(self) -> None:
        if self.body.table:
            self.body.table.sort_by_next_column()

    def action_reverse_sort(self) -> None:
        if self.body.table:
            self.body.table.reverse_sort()

    def action_explain(self) -> None:
        self.body.active.explain()

    def action_pane_key(self, key: str) -> bool:
        """Return whether a pane has this key."""
        pane = next((pane for pane, each in self.body.pane_keys() if key in each.keys), None)
        if pane:
            pane.press(key)
            self.ask_feed()
        return pane is not None

    def action_scroll_side(self, lines: int) -> None:
        self.body.side.move(lines)

    def action_zoom(self) -> None:
        """Give the explanation the whole width, or its usual width again. If none is open, ask for one."""
        self.body.wants_zoom = not self.body.is_zoomed
        self.body.rearrange()
        if not self.body.is_asked:
            self.action_explain()

    def action_copy(self) -> None:
        text = self.get_selected_text() or str(self.body.side.explanation or "")
        if not text:
            self.tell("There is nothing to copy. Select text with the mouse, or press Enter on a row.")
            return
        self.app.copy_to_clipboard(harmless(text))
        self.clear_selection()
        self.tell("Copied.")

    def action_back(self) -> None:
        """Esc ends one thing: a seek, or else the zoom, the explanation, the filter or the view."""
        body = self.body
        if self._is_seeking:
            self.feed.cancel()
        elif body.is_zoomed:
            self.action_zoom()
        elif body.table and body.table.query.filter and not body.is_asked:
            body.table.set_filter("")
        elif isinstance(body.active, VIEWS) and not body.is_asked:
            self.action_tab(self.tab_row.active_index)
        else:
            self.feed.send(commands.Explain(None))


class Body(Container):
    """The active tab and the side pane. It arranges them by setting CSS classes on itself."""

    def __init__(self) -> None:
        super().__init__()
        self.active = TABS[0]()
        self.tabs: list[TabPane[Any]] = [self.active]
        self.tabs += [pane_class(shared_widget=self.active.widget) for pane_class in (*TABS[1:], *VIEWS)]
        self.side = SidePane()
        self.wants_zoom = False
        self._tab_box = WithScrollbar("tab-box", self.active)
        self._side_box = WithScrollbar("side-box", self.side)
        self._side_box.border_subtitle = "J K scroll, z zoom, y copy"

    def compose(self) -> ComposeResult:
        yield self._tab_box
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

    def pane_keys(self) -> list[tuple[TabPane[Any], PaneKeys]]:
        """Those of the active pane come first."""
        others = [pane for pane in self.tabs if pane is not self.active]
        own = [(self.active, each) for each in self.active.keys_now() if each.everywhere or not self.is_zoomed]
        return own + [(pane, each) for pane in others for each in pane.keys_now() if each.everywhere]

    def panes_in_use(self) -> list[Pane[Any]]:
        return [self.active] if self.active.TAKES_WHOLE_WIDTH else [self.active, self.side]

    def activate(self, index: int) -> None:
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
        """Call this when the tab, the size or the explanation changes."""
        self._choose_side_request()
        self.set_class(self.is_asked, "asked")
        self.set_class(self.is_zoomed, "zoomed")
        has_side = self.is_asked or (self.active.HAS_OVERVIEW and not self.active.TAKES_WHOLE_WIDTH)
        self.set_class(not has_side, "no-side")

    def _choose_side_request(self) -> None:
        has_room = self.app.size.width >= _WIDE and self.active.HAS_OVERVIEW
        self.side.wanted = SideRequest(has_room, previews_decision=self.active.PREVIEWS_DECISION)


class MessageLine(Static):
    """A short message, which covers the footer for a few seconds."""

    def __init__(self) -> None:
        super().__init__()
        self._timer: Timer | None = None

    def say(self, text: str) -> None:
        self.hide()
        self.update(Content(text), layout=False)
        self.display = True
        self._timer = self.set_timer(_MESSAGE_SECONDS, self.hide)

    def hide(self) -> None:
        if self._timer:
            self._timer.stop()
            self._timer = None
        self.display = False
