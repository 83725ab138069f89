"""The app: it runs feeds in worker threads, and has the actions that open a dialog or change the feed."""

import asyncio
import os
import signal
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from threading import Thread
from typing import TYPE_CHECKING, Any, TypeVar

from textual import events, on
from textual.app import App
from textual.binding import Binding
from textual.message import Message

from yksched.engine.time_machine import Goal
from yksched.errors import InputError
from ykui import tuning
from ykui.live.view import RecordingFeed
from ykui.playback import commands
from ykui.playback.breakpoints import parse_breakpoint
from ykui.playback.feed import Feed
from ykui.playback.player import Player
from ykui.playback.setup import RunSetup, open_run
from ykui.tui.debugger import Debugger
from ykui.tui.dialogs import Confirm, Help, Picker, Prompt
from ykui.tui.keys import Context
from ykui.tui.panes.compare.pane import AcceptWanted
from ykui.tui.widgets.pane import next_in
from ykui.tui.widgets.schemes import SCHEMES, remember_theme, remembered_theme, textual_theme
from ykui.wording.typed_times import time_forms

if TYPE_CHECKING:
    from ykui.tui.changes import ChangeKeys

_Result = TypeVar("_Result")


class _FrameReady(Message):
    pass


class _Loaded(Message):
    def __init__(self, result: object, then: Callable[[Any], None]) -> None:
        super().__init__()
        self.result = result  # An exception, if loading failed.
        self.then = then


class YkuiApp(App[None]):
    """Shows one feed at a time.

    With the feed of a real cluster, `fork` makes a simulated run of its state. It may be slow, and raise InputError.
    """

    TITLE = "ykui"
    CSS_PATH = "ykui.tcss"
    ENABLE_COMMAND_PALETTE = False  # Textual's own key would also work in dialogs. `keys` has ours.
    BINDINGS = [Binding("ctrl+c", "copy_or_quit", priority=True, show=False)]

    def __init__(self, feed: Feed, fork: Callable[[], RunSetup] | None = None) -> None:
        super().__init__(ansi_color=True if "NO_COLOR" in os.environ else None)  # Textual would otherwise paint greys.
        for scheme in SCHEMES.values():
            self.register_theme(textual_theme(scheme))
        self.theme = "terminal" if self.no_color else remembered_theme()
        self.animation_level = "none"
        self.feed = feed
        self.debugger = Debugger(feed)
        self._cluster_feed = feed if fork else None
        self._fork = fork
        self._is_loading = False
        self._change_keys: ChangeKeys | None = None

    def get_default_screen(self) -> Debugger:
        return self.debugger

    def on_mount(self) -> None:
        self._start(self.feed)

    async def on_event(self, event: events.Event) -> None:
        if isinstance(event, events.Key):
            self.feed.note_key()
        await super().on_event(event)

    def on_unmount(self) -> None:
        self.stop_feeds()

    def stop_feeds(self) -> None:
        self.feed.stop()
        if self._cluster_feed:
            self._cluster_feed.stop()

    def _start(self, feed: Feed) -> None:
        self._switch_to(feed)
        if isinstance(feed, Player) and _just_plays(feed.setup):
            self.debugger.show_tab("cycles")
        elif Context.LIVE in _kind_of(feed):
            self.debugger.open_on_trouble()
        self.run_worker(partial(feed.run, lambda: self.post_message(_FrameReady())), thread=True, group="feeds")

    def _play(self, setup: RunSetup) -> None:
        self._start(Player(setup))

    def _switch_to(self, feed: Feed) -> None:
        """The feed of a real cluster goes on in the background, so that its counters and its recording have no gap."""
        if self.feed is not feed and self.feed is not self._cluster_feed:
            self.feed.stop()
        self.feed = feed
        self._change_keys = None
        self.debugger.switch_feed(feed, _kind_of(feed))
        self._show_latest_frame()

    @on(_FrameReady)
    def _show_latest_frame(self) -> None:
        if frame := self.feed.take():
            self.debugger.show(frame)

    def _load(self, load: Callable[[], _Result], then: Callable[[_Result], None], doing: str = "Loading…") -> None:
        """Call `load` in another thread, and then `then` in this one. While one load runs, others are ignored."""

        def work() -> None:
            try:
                self.post_message(_Loaded(load(), then))
            except Exception as error:  # It would be lost in this thread, and `_is_loading` would stay True.
                self.post_message(_Loaded(error, then))

        if not self._is_loading:
            self._is_loading = True
            self.debugger.tell(doing)
            Thread(target=work, daemon=True).start()  # Quitting must not wait for a large file or a slow server.

    @on(_Loaded)
    def _finish_loading(self, event: _Loaded) -> None:
        self._is_loading = False
        self.debugger.message_line.hide()
        if isinstance(event.result, InputError | OSError):
            self.debugger.tell(str(event.result), error=True)
        elif isinstance(event.result, Exception):
            raise event.result
        else:
            event.then(event.result)

    def _player(self) -> Player | None:
        """The feed, for a key that needs the simulator. With a real cluster the user is told so."""
        if isinstance(self.feed, Player):
            return self.feed
        self.debugger.tell(commands.NEEDS_SIMULATOR)
        return None

    def _changes(self) -> "ChangeKeys | None":
        from ykui.tui.changes import ChangeKeys  # It imports `diff` and the config writers, which slows the start.

        if self._change_keys is None and (player := self._player()):
            self._change_keys = ChangeKeys(player, self.debugger, self._load)
        return self._change_keys

    def _unless_unsaved(self, action: str, proceed: Callable[[], object]) -> None:
        if self._change_keys:
            self._change_keys.unless_unsaved(action, proceed)
        else:
            proceed()

    def action_go_to(self) -> None:
        feed = self.feed

        def ask(others: str, parse: Callable[[str], Goal]) -> None:
            hint = f"Type {time_forms(feed.clock)}; or {others}"
            self.push_screen(Prompt("Go to", hint, lambda text: feed.send(commands.GoTo(parse(text)))))

        if isinstance(feed, RecordingFeed):
            ask("a decision (#13)", feed.parse_place)
        elif self._player():
            ask("a cycle (c120) or a decision (#13)", lambda text: commands.parse_place(text, feed.clock))

    def action_breakpoint(self) -> None:
        def toggle(text: str) -> None:
            clears = text == "clear"
            self.feed.send(commands.ClearBreakpoints() if clears else commands.ToggleBreakpoint(parse_breakpoint(text)))

        hint = "Examples: preempt | pod=etl-* | waited>10m | queue=root.ml pending>50 | nodes_tried>1000"
        hint += "\nInside a cycle: visit app=etl-* node=gpu-0"
        if breakpoints := self.debugger.tab_row.breakpoints:
            hint += f"\nSet now: {' | '.join(breakpoints)}"
            hint += "\nEnter one of them again to remove it, or 'clear' to remove all."
        if self._player():
            self.push_screen(Prompt("Break on", hint, toggle))

    def action_open(self) -> None:
        self.push_screen(Picker(self.action_open_file))

    def action_open_file(self, path: str | Path) -> None:
        def play(setup: RunSetup) -> None:
            self._unless_unsaved(f"Open {setup.title}", partial(self._play, setup))

        self._load(partial(open_run, Path(path)), play)

    def action_try_config(self) -> None:
        if changes := self._changes():
            hint = "Press Enter to edit the queue config in your editor. Or type the path of another config."
            self.push_screen(Prompt("Try a config", hint, changes.try_config))

    def action_try_remedy(self) -> None:
        if changes := self._changes():
            changes.choose_remedy()

    def action_write(self) -> None:
        if changes := self._changes():
            hint = (
                "Your config file, such as Helm values, gets only the changed values.\n"
                "A new NAME.yaml gets the whole change, or a fork. NAME.jsonl gets the trace."
            )
            self.push_screen(Prompt("Write to", hint, changes.write))

    @on(AcceptWanted)
    def _accept_golden(self, event: AcceptWanted) -> None:
        from ykui.tui.accepting import LONG_WAIT, ask_to_accept

        if player := self._player():
            ask_to_accept(player, self.debugger, partial(self._load, doing=LONG_WAIT), event.differences)

    def action_fork(self) -> None:
        """Fork the real cluster into the simulator, or go back to it."""
        if self._fork is None or self._cluster_feed is None:
            self.debugger.tell("There is no cluster to fork. Start with: ykui attach URL")
        elif self.feed is self._cluster_feed:
            self._load(self._fork, self._play)
        else:
            self._unless_unsaved("Go back to the cluster", partial(self._switch_to, self._cluster_feed))

    async def action_open_palette(self) -> None:
        from ykui.tui.palette import Palette

        if self.screen is self.debugger:
            await self.push_screen(Palette())

    def action_next_theme(self) -> None:
        self.action_theme(next_in(list(SCHEMES), self.theme))

    def action_theme(self, name: str) -> None:
        self.theme = name
        try:
            remember_theme(name)
        except (InputError, OSError) as error:
            self.debugger.warn(f"The theme cannot be remembered: {error}")
        else:
            self.debugger.tell(f"Theme: {name}. {SCHEMES[name].description}.")

    def action_help(self) -> None:
        self.push_screen(Help())

    async def action_quit(self) -> None:
        self._unless_unsaved("Quit", self.exit)

    async def action_copy_or_quit(self) -> None:
        if self.screen is self.debugger and self.debugger.get_selected_text():
            self.debugger.action_copy()
        elif isinstance(self.screen, Confirm) and self.screen.if_yes == self.exit:  # Twice always gets out.
            self.exit()
        else:
            await self.action_quit()


def _just_plays(setup: RunSetup) -> bool:
    """Otherwise the user has come for one moment of the run, and Decisions explains that."""
    return not (setup.paused or setup.start or setup.breakpoints)


def _kind_of(feed: Feed) -> Context:
    if isinstance(feed, Player):
        return Context.RUN | Context.PAST | (Context.FORK if feed.setup.is_fork else Context.ANY)
    return Context.CLUSTER | (Context.PAST if isinstance(feed, RecordingFeed) else Context.LIVE)


def run_app(app: YkuiApp) -> int:
    try:
        return run_in_terminal(app)
    finally:
        app.stop_feeds()


def run_in_terminal(app: App[None]) -> int:
    """Run the app until it quits, and return its exit code."""
    tuning.tune_for_screen()

    async def once_running(_pilot: object) -> None:
        _quit_on_signals(app)
        app.set_interval(tuning.IDLE_SECONDS, tuning.IdleCollector().collect_if_idle)

    app.run(auto_pilot=once_running)
    return app.return_code or 0


def _quit_on_signals(app: App[None]) -> None:
    """Quit in the normal way, so that the terminal is restored and a recording is saved."""
    if sys.platform != "win32":
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            asyncio.get_running_loop().add_signal_handler(number, app.exit)
