"""The main screen. It tells the feed what the visible panes want, and gives each pane its answer."""

from typing import Any

from textual import on
from textual.app import ComposeResult
from textual.binding import ActiveBinding
from textual.containers import Container
from textual.content import Content
from textual.screen import Screen
from textual.timer import Timer
from textual.widgets import Footer, Static

from yksched.engine.time_machine import END
from ykui.playback import commands
from ykui.playback.cursor import START
from ykui.playback.feed import Feed, Frame
from ykui.playback.scene import Status
from ykui.tui import keys
from ykui.tui.dialogs import Prompt
from ykui.tui.panes.base import CommandGiven, Pane, RequestChanged, ScrollingPane, TabPane, WithScrollbar
from ykui.tui.panes.cards import CardsPane
from ykui.tui.panes.header import HeaderPane
from ykui.tui.panes.side import SidePane
from ykui.tui.panes.side_content import SideRequest
from ykui.tui.panes.table import TablePane
from ykui.tui.panes.tabs import TabsPane
from ykui.tui.panes.timeline import TimelinePane
from ykui.tui.tabs import TABS
from ykui.wording.text import harmless

# WAS app.footer
# The last line of the main screen, which lists the most useful keys.


class KeyFooter(Footer):
    """Textual builds its footer again whenever a dialog closes, which is slow. This one does so only for new keys."""

    def __init__(self) -> None:
        super().__init__()
        self._shown: list[tuple[str, str]] | None = None  # Each key, with its description.

    def bindings_changed(self, screen: Screen[Any]) -> None:
        """Textual calls this whenever the keys may have changed."""
        keys = [(key, active.binding.description) for key, active in screen.active_bindings.items()]
        if keys == self._shown:
            return
        super().bindings_changed(screen)
        if screen.app.app_focus:  # While the terminal has no focus, the call above does not update the footer.
            self._shown = keys


# WAS app.message_line
# A short message, which covers the footer for a few seconds. `Debugger.tell` shows messages with it.

_SECONDS_SHOWN = 4


class MessageLine(Static):
    def __init__(self) -> None:
        super().__init__()
        self._timer: Timer | None = None

    def say(self, text: str) -> None:
        self.hide()
        self.update(Content(text), layout=False)
        self.display = True
        self._timer = self.set_timer(_SECONDS_SHOWN, self.hide)

    def hide(self) -> None:
        if self._timer:
            self._timer.stop()
            self._timer = None
        self.display = False


# WAS app.body
# The middle of the screen: the pane of the active tab, and the side pane. `Debugger` has one `Body`.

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


# WAS app.debugger
# The main screen. It tells the feed what the visible panes want, and gives each pane its answer.
#
# The app calls `switch_feed` when the feed changes, and `show` for each new frame.
# Textual calls each `action_NAME` method when the user presses its key. The module `keys` lists the keys.
# The `body` holds the active tab and the `side` pane, which shows explanations. `body.is_asked` says that an
# explanation
# which the user asked for is in view. `body.is_zoomed` says that it has the whole width.

_MORE_ROWS_THAN_ANY_TABLE = 10**12
_TOAST_SECONDS = 10  # How long a message in a pop-up box stays.


class Debugger(Screen[None]):
    AUTO_FOCUS = ""  # No widget gets the focus, so all keys come to the screen.
    # Textual gives the screen these classes by its size, for the stylesheet. They are not the user's breakpoints.
    HORIZONTAL_BREAKPOINTS = [(0, "narrow"), (WIDE, "wide")]
    VERTICAL_BREAKPOINTS = [(0, "low"), (32, "tall")]
    BINDINGS = [*keys.bindings()]

    def __init__(self, feed: Feed) -> None:
        super().__init__()
        self.feed = feed
        self.frame: Frame | None = None  # The latest frame of the feed.
        self.header = HeaderPane()
        self.cards = CardsPane()
        self.tab_row = TabsPane(TABS, choose=self.action_tab)
        self.body = Body()
        self.timeline = TimelinePane()
        self.message_line = MessageLine()
        self._source = keys.Source.SCENARIO  # The kind of feed. It decides which keys the footer shows.

    def compose(self) -> ComposeResult:
        yield self.header.widget
        yield self.cards.widget
        yield self.tab_row.widget
        yield self.body
        yield self.timeline.widget
        yield KeyFooter()
        yield self.message_line

    @property
    def active_bindings(self) -> dict[str, ActiveBinding]:
        """Textual's footer shows these. It would cut off the last ones, so give it only those that fit."""
        fitting = keys.footer_bindings(self._source, self.size.width)
        return {binding.key: ActiveBinding(self, binding, enabled=True) for binding in fitting}

    def switch_feed(self, feed: Feed, source: keys.Source) -> None:
        self.feed = feed
        self.frame = feed.take()  # `show` compares with this, so it does not repeat a notice from before.
        self._source = source
        for pane in (*self._fixed_panes(), *self.body.tabs, self.body.side):
            pane.reset()
        self.refresh_bindings()
        self.body.rearrange()
        self.ask_feed()

    def show(self, frame: Frame) -> None:
        """Give each pane its answer from a new frame, and show the frame's notice if that is new."""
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
        elif len(text) >= self.size.width - 1:
            self.notify(text, timeout=_TOAST_SECONDS, markup=False)
        else:
            self.message_line.say(text)

    def warn(self, text: str) -> None:
        self.notify(harmless(text), severity="warning", timeout=_TOAST_SECONDS, markup=False)

    @on(RequestChanged)
    def ask_feed(self) -> None:
        """Give the feed the requests of the panes in use, if they have changed."""
        requests = {pane.NAME: pane.request() for pane in self._panes_in_use()}
        if requests != self.feed.requests:
            self.feed.ask(requests)

    def _fixed_panes(self) -> list[Pane[Any]]:
        return [self.header, self.cards, self.tab_row, self.timeline]

    def _panes_in_use(self) -> list[Pane[Any]]:
        return self._fixed_panes() + self.body.panes_in_use()

    @property
    def _is_seeking(self) -> bool:
        return self.frame is not None and self.frame.status is Status.SEEKING

    def on_resize(self) -> None:
        self.body.rearrange()
        self.refresh_bindings()

    @on(CommandGiven)
    def _pass_command_on(self, event: CommandGiven) -> None:
        self.feed.send(event.command)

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

    def action_tab(self, index: int) -> None:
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
        """Move to the first row if `direction` is -1, and to the last row if it is 1."""
        self.action_move(direction * _MORE_ROWS_THAN_ANY_TABLE)

    def _explain_new_row(self) -> None:
        """While an explanation is open beside a table, it follows the chosen row."""
        if self.body.table and self.body.is_asked and not self.body.is_zoomed:
            self.action_explain()

    def action_filter(self) -> None:
        table = self.body.table
        if table:
            hint = "Keep the rows that have all of these words. !word leaves rows out."
            self.app.push_screen(Prompt("Filter", hint, table.set_filter, value=table.view.filter, as_you_type=True))

    def action_sort(self) -> None:
        if self.body.table:
            self.body.table.sort_by_next_column()

    def action_reverse_sort(self) -> None:
        if self.body.table:
            self.body.table.reverse_sort()

    def action_explain(self) -> None:
        self.body.active.explain()

    def action_pane_key(self, key: str) -> None:
        """Pass on a key that only some tabs have, if the active tab is one of them."""
        pane = self.body.active
        if any(key in each.keys for each in pane.KEYS):
            pane.press(key)

    def action_flip(self) -> None:
        """Switch to the other of two runs, at the same simulated time."""
        self.feed.send(commands.Flip())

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
        """Esc ends one thing: a seek, or else the zoom, or else the explanation, or else the filter."""
        body = self.body
        has_filter = body.table is not None and bool(body.table.view.filter)
        if self._is_seeking:
            self.feed.cancel()
        elif body.is_zoomed:
            self.action_zoom()
        elif body.table and has_filter and not body.is_asked:
            body.table.set_filter("")
        else:
            self.feed.send(commands.Explain(None))
