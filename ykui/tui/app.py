"""The app. It runs feeds in worker threads, and has the actions that open a dialog or change the feed."""

import asyncio
import gc
import signal
import sys
from collections.abc import Callable
from functools import partial
from threading import Thread
from time import process_time

from textual import events, on
from textual.app import App
from textual.binding import Binding
from textual.message import Message

from yksched.errors import InputError
from ykui.live.scene import RecordingFeed
from ykui.playback import commands
from ykui.playback.breakpoints import parse_breakpoint
from ykui.playback.commands import parse_place
from ykui.playback.feed import Feed
from ykui.playback.player import Player
from ykui.playback.setup import RunSetup, open_run
from ykui.tui.changes import ChangeTrier, write_file
from ykui.tui.debugger import Debugger
from ykui.tui.dialogs import Help, Picker, Prompt
from ykui.tui.drawing import THEME
from ykui.tui.keys import Source

# WAS app.garbage
# Keeps Python's garbage collector from delaying the answer to a key. Every thread waits while it collects.
#
# A full collection reads all that is known of a run, which takes a third of a second for a day of a full cluster.
# It cannot be left out, because the search for remedies throws whole simulations away.
# `run_app` calls `keep_collections_short` once, and runs `collect_when_idle` beside the app.
# Python has three generations of objects: young, middle and old. `gc.freeze` sets objects aside, so that it skips them.

_NEW_OBJECTS_PER_YOUNG_COLLECTION = 5000
_YOUNG_PER_MIDDLE_COLLECTION = 0  # With 0, young and middle collections alternate.
_MIDDLE_PER_FULL_COLLECTION = 500  # This limit matters only if the app is never idle.
_MIDDLE_PER_FULL_COLLECTION_WHEN_IDLE = 25
_MANY_OBJECTS = 200_000

_IDLE_SECONDS = 20.0  # By then the user has probably turned to something else.
_MOST_WORK_WHEN_IDLE = 0.05  # Seconds of processor time, in each `_IDLE_SECONDS`.


def keep_collections_short() -> None:
    """Collect the young objects in small batches, the old ones rarely, and set those that exist now aside."""
    gc.freeze()
    gc.set_threshold(_NEW_OBJECTS_PER_YOUNG_COLLECTION, _YOUNG_PER_MIDDLE_COLLECTION, _MIDDLE_PER_FULL_COLLECTION)


async def collect_when_idle() -> None:
    """Make the full collections when nothing has happened for a while. It never returns."""
    while True:
        work_before = process_time()
        await asyncio.sleep(_IDLE_SECONDS)
        is_idle = process_time() - work_before < _MOST_WORK_WHEN_IDLE
        _, _, middle_collections = gc.get_count()
        if is_idle and middle_collections >= _MIDDLE_PER_FULL_COLLECTION_WHEN_IDLE:
            collect_fully()


def collect_fully() -> None:
    """Make a full collection. If there are many old objects, also freeze all, so that later collections are short."""
    if len(gc.get_objects(generation=2)) < _MANY_OBJECTS:
        gc.collect()
        return
    gc.unfreeze()  # Some of those that were set aside earlier may be garbage by now.
    gc.collect()
    gc.freeze()


# WAS app.app
# The app. It runs feeds in worker threads, and has the actions that open a dialog or change the feed.
#
# A command that opens the debugger makes a `YkuiApp` for its feed, and gives it to `run_app`.
# Textual is the library that draws the screen. It calls each `action_NAME` method when the user presses its key.
# The module `keys` lists the keys.


class FrameReady(Message):
    """The feed has a new frame."""


class Loaded(Message):
    """A run has been loaded in the background. `then` is to be called with its setup, which is the `result`.

    If loading failed, `result` is the exception.
    """

    def __init__(self, result: RunSetup | Exception, then: Callable[[RunSetup], None]) -> None:
        super().__init__()
        self.then = then
        self.result = result


class YkuiApp(App[None]):
    """The whole program on the screen. It shows one feed at a time, in the screen `Debugger`.

    With the feed of a real cluster, also give `fork`, which makes a simulated run of the cluster's state.
    It is called in a thread, and raises InputError if it fails.
    """

    TITLE = "ykui"
    CSS_PATH = "ykui.tcss"
    ENABLE_COMMAND_PALETTE = False
    BINDINGS = [Binding("ctrl+c", "copy_or_quit", priority=True, show=False)]

    def __init__(self, feed: Feed, fork: Callable[[], RunSetup] | None = None) -> None:
        super().__init__()
        self.register_theme(THEME)
        self.theme = THEME.name
        self.animation_level = "none"
        self.feed = feed
        self.debugger = Debugger(feed)
        self._live_feed = feed if fork else None  # The feed of the real cluster, live or recorded, if there is one.
        self._fork = fork
        self._is_loading = False
        self._trier = ChangeTrier(self.debugger, self._load)

    def get_default_screen(self) -> Debugger:
        return self.debugger

    def on_mount(self) -> None:
        self._switch_to(self.feed)
        self._start(self.feed)

    async def on_event(self, event: events.Event) -> None:
        """Textual calls this first for all input, whichever screen or dialog it is for."""
        if isinstance(event, events.Key):
            self.feed.note_key()
        await super().on_event(event)

    def on_unmount(self) -> None:
        self.stop_feeds()

    def stop_feeds(self) -> None:
        self.feed.stop()
        if self._live_feed:
            self._live_feed.stop()

    def _start(self, feed: Feed) -> None:
        """Run the feed in a worker thread. It announces new frames with `FrameReady`."""
        self.run_worker(partial(feed.run, lambda: self.post_message(FrameReady())), thread=True, group="feeds")

    def _switch_to(self, feed: Feed) -> None:
        """Show this feed, and stop the one that was shown.

        A live feed is not stopped. It goes on in the background, so that its counters and its recording have no gap.
        """
        if self.feed is not feed and self.feed is not self._live_feed:
            self.feed.stop()
        self.feed = feed
        self.debugger.switch_feed(feed, _source_of(feed))
        self._show_latest_frame()

    @on(FrameReady)
    def _show_latest_frame(self) -> None:
        frame = self.feed.take()
        if frame:
            self.debugger.show(frame)

    def _load(self, load: Callable[[], RunSetup], then: Callable[[RunSetup], None]) -> None:
        """Call `load` in another thread, and later `then` in this one. While one load runs, others are ignored.

        The thread is a daemon, since quitting must not wait for a large file or a slow server.
        """

        def work() -> None:
            try:
                self.post_message(Loaded(load(), then))
            except Exception as error:  # Uncaught, it would be lost here, and `_is_loading` would stay True.
                self.post_message(Loaded(error, then))

        if not self._is_loading:
            self._is_loading = True
            self.debugger.tell("Loading…")
            Thread(target=work, daemon=True).start()

    @on(Loaded)
    def _use_loaded_run(self, event: Loaded) -> None:
        self._is_loading = False
        self.debugger.message_line.hide()
        if isinstance(event.result, InputError | OSError):
            self.debugger.tell(str(event.result), error=True)
        elif isinstance(event.result, Exception):
            raise event.result
        else:
            event.then(event.result)

    def _play(self, setup: RunSetup) -> None:
        player = Player(setup)
        self._switch_to(player)
        self._start(player)

    def _prompt(self, title: str, hint: str, accept: Callable[[Player, str], None]) -> None:
        """Ask a question that makes sense only for a simulated run."""
        if isinstance(self.feed, Player):
            self.push_screen(Prompt(title, hint, partial(accept, self.feed)))
        else:
            self.debugger.tell(commands.NEEDS_SIMULATOR)

    def action_go_to(self) -> None:
        def go(player: Player, text: str) -> None:
            player.send(commands.GoTo(parse_place(text)))

        feed = self.feed
        if isinstance(feed, RecordingFeed):
            hint = "A time in UTC (02:30:15), a date and time (2026-07-01T02:30+02:00), 90m from the start, or #13"
            self.push_screen(Prompt("Go to", hint, lambda text: feed.send(commands.GoTo(feed.parse_place(text)))))
            return
        self._prompt("Go to", "A time (90s, 14:32.1), a cycle (c120) or a decision (#13)", go)

    def action_breakpoint(self) -> None:
        def toggle(player: Player, text: str) -> None:
            if text == "clear":
                player.send(commands.ClearBreakpoints())
            else:
                player.send(commands.ToggleBreakpoint(parse_breakpoint(text)))

        hint = "Examples: preempt | pod=etl-* | waited>10m | queue=root.ml pending>50 | nodes_tried>1000"
        if self.debugger.tab_row.breakpoints:
            hint += f"\nSet now: {' | '.join(self.debugger.tab_row.breakpoints)}"
            hint += "\nEnter one of them again to remove it, or 'clear' to remove all."
        self._prompt("Break on", hint, toggle)

    def action_open(self) -> None:
        self.push_screen(Picker(lambda path: self._load(partial(open_run, path), self._play)))

    def action_try_config(self) -> None:
        hint = "Press Enter to edit the queue config in your editor. Or type the path of another config."
        self._prompt("Try a config", hint, self._trier.try_config)

    def action_try_remedy(self) -> None:
        if isinstance(self.feed, Player):
            self._trier.choose_remedy(self.feed)
        else:
            self.debugger.tell(commands.NEEDS_SIMULATOR)

    def action_write(self) -> None:
        hint = "NAME.jsonl gets the trace. NAME.yaml gets the change that you are trying, or the scenario of a fork."
        self._prompt("Write to", hint, partial(write_file, self.debugger))

    def action_fork(self) -> None:
        """Fork the real cluster into the simulator. If the cluster is not shown now, go back to it."""
        if self._fork is None or self._live_feed is None:
            self.debugger.tell("There is no cluster to fork. Start with: ykui attach URL")
        elif self.feed is self._live_feed:
            self._load(self._fork, self._play)
        else:
            self._switch_to(self._live_feed)

    def action_help(self) -> None:
        self.push_screen(Help())

    def action_copy_or_quit(self) -> None:
        if self.screen is self.debugger and self.debugger.get_selected_text():
            self.debugger.action_copy()
        else:
            self.exit()


def _source_of(feed: Feed) -> Source:
    """The kind of the feed. The footer of the screen differs for each kind."""
    if isinstance(feed, RecordingFeed):
        return Source.RECORDING
    if not isinstance(feed, Player):
        return Source.LIVE
    if feed.setup.is_fork:
        return Source.FORK
    return Source.SCENARIO


def run_app(app: YkuiApp) -> int:
    """Run the app in the terminal until it quits, and return its exit code."""
    # Let Python switch threads every 1 ms. With the default 5 ms, a busy worker makes the answer to a key slow.
    sys.setswitchinterval(0.001)
    keep_collections_short()

    async def once_running(_pilot: object) -> None:
        _quit_on_signals(app)
        app.run_worker(collect_when_idle(), group="garbage")

    try:
        # Textual calls an `auto_pilot` once the app runs, inside its event loop.
        app.run(auto_pilot=once_running)
    finally:
        app.stop_feeds()
    return app.return_code or 0


def _quit_on_signals(app: YkuiApp) -> None:
    """Quit in the normal way, so that the terminal is restored and a recording is saved."""
    if sys.platform != "win32":
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            asyncio.get_running_loop().add_signal_handler(number, app.exit)
