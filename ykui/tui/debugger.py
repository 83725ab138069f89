"""The main screen. It tells the feed what the visible panes want, and gives each pane its answer."""

import asyncio
from contextlib import suppress
from functools import reduce
from operator import or_
from typing import Any

from textual import events, on
from textual.app import ComposeResult
from textual.content import Content
from textual.screen import Screen
from textual.timer import Timer
from textual.widgets import Static

from yksched.engine.time_machine import END
from ykui.playback import commands
from ykui.playback.cursor import START
from ykui.playback.feed import Feed, Frame
from ykui.playback.player import StoppedOnVisit
from ykui.playback.state import Request, Status, Subject
from ykui.tui import keys
from ykui.tui.body import WIDE, Body
from ykui.tui.dialogs import Prompt
from ykui.tui.footer import KeyFooter
from ykui.tui.keys import Context
from ykui.tui.panes.cards import CardsPane
from ykui.tui.panes.header import HeaderPane
from ykui.tui.panes.inside import InsidePane
from ykui.tui.panes.names import Found, NameSearch
from ykui.tui.panes.pending import PendingPane
from ykui.tui.panes.tabs import TABS, VIEWS, TabsPane
from ykui.tui.panes.timeline import TimelinePane
from ykui.tui.widgets.pane import (
    CommandGiven,
    LinkClicked,
    Pane,
    PaneKeys,
    RequestChanged,
    ViewWanted,
)
from ykui.wording.text import harmless

_LONGEST_SEARCH = 1.0  # Seconds. A seek can keep the worker busy for longer.
_NAMES = "names"
_TAB_OF_SUBJECT = {"pod": "pending", "app": "apps", "queue": "queues", "node": "nodes", "cycle": "cycles"}
_MESSAGE_SECONDS = 4
_TOAST_SECONDS = 10
_MORE_ROWS_THAN_ANY_TABLE = 10**12


class Debugger(Screen[None]):
    AUTO_FOCUS = ""  # All keys come to the screen.
    HORIZONTAL_BREAKPOINTS = [(0, "narrow"), (WIDE, "wide")]  # Classes for the stylesheet, by the screen's size.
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
        self._search: tuple[NameSearch, asyncio.Future[Found]] | None = None
        self._seeks_trouble = False  # A live cluster has opened, and the user has chosen no tab yet.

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
            Context.HISTORY: body.active.NAME == "history",
            Context.VIEW: isinstance(body.active, VIEWS),
            Context.FILTER: body.table and body.table.query.filter,
            Context.EXPLANATION: body.is_asked,
            Context.REMEDIES: body.side.remedies,
            Context.BREAKPOINTS: self.tab_row.breakpoints,
            Context.TWO_RUNS: header and header.comparison,
        }
        return reduce(or_, (each for each in holds if holds[each]), self._feed_kind)

    @property
    def pane_keys(self) -> tuple[PaneKeys, ...]:
        return tuple(dict.fromkeys(each for _, each in self.body.pane_keys()))  # Two tiles may share a key.

    def switch_feed(self, feed: Feed, kind: Context) -> None:
        self.feed = feed
        self.frame = feed.take()  # `show` compares with this, so it does not repeat a notice from before.
        self._feed_kind = kind
        for pane in (*self._fixed_panes(), *self.body.tabs, self.body.side):
            pane.reset()
        self.body.rearrange()
        self.ask_feed()

    def open_on_trouble(self) -> None:
        """Show the pod that has waited longest. If the first poll finds none, show the queues."""
        self.show_tab("pending")
        assert isinstance(self.body.active, PendingPane)
        self.body.active.put_longest_wait_first()
        self._seeks_trouble = True
        self.ask_feed()

    def show_tab(self, name: str) -> None:
        self.action_tab(self.body.index_of(name))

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
        self._pass_names_on(frame.answers.get(_NAMES))
        if self._seeks_trouble and self.body.active.data:
            self._seeks_trouble = False
            if not self.body.active.data.total_without_filter:
                self.show_tab("queues")
        self.body.rearrange()
        self.ask_feed()
        is_repeated = earlier is not None and frame.notice is earlier.notice
        if frame.notice and not is_repeated:
            self.tell(frame.notice.text, error=frame.notice.error)
            if isinstance(frame.notice, StoppedOnVisit):
                self.show_tab(InsidePane.NAME)

    async def find_names(self, words: tuple[str, ...]) -> dict[Subject, str]:
        answer: asyncio.Future[Found] = asyncio.get_running_loop().create_future()
        self._search = NameSearch(words), answer
        self.ask_feed()
        with suppress(TimeoutError):
            return (await asyncio.wait_for(answer, _LONGEST_SEARCH)).subjects
        return {}

    def _pass_names_on(self, found: object) -> None:
        if self._search and isinstance(found, Found) and found.words == self._search[0].words:
            (_, answer), self._search = self._search, None
            if not answer.done():  # It is cancelled if the user has typed on.
                answer.set_result(found)

    def explain(self, subject: Subject) -> None:
        if self.body.active.TAKES_WHOLE_WIDTH:
            self.show_tab(_TAB_OF_SUBJECT.get(subject.kind, "decisions"))
        self.feed.send(commands.Explain(subject))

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
        self.body.choose_side_request()
        requests: dict[str, Request] = {pane.NAME: pane.request() for pane in self._panes_in_use()}
        if self._search:
            requests[_NAMES] = self._search[0]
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

    @on(LinkClicked)
    def _follow_link(self, event: LinkClicked) -> None:
        self.explain(event.subject)

    @on(ViewWanted)
    def _open_view(self, event: ViewWanted) -> None:
        self.action_tab(self.tab_row.active_index if event.name is None else self.body.index_of(event.name))
        if event.name:
            self.body.active.opened(event.subject)
            self.ask_feed()

    def on_key(self, event: events.Key) -> None:
        """A pane's keys come before the bindings."""
        if event.key.startswith("alt+"):
            if self.body.table:
                self.body.table.sort_by_letter(event.key.removeprefix("alt+"))
            return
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
        self._seeks_trouble = False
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
