"""The app: it runs feeds in thread workers, and turns keys into their commands."""

import asyncio
import gc
import signal
import sys
from collections.abc import Callable
from functools import partial
from threading import Thread

from textual.app import App
from textual.binding import Binding
from textual.message import Message

from yksched.engine.history import END
from yksched.errors import InputError
from yksched.files import replacing
from yksched.trace.files import is_trace_name
from ykui.app.look import THEME
from ykui.app.screens.debugger import Debugger
from ykui.app.screens.help import Help
from ykui.app.screens.picker import Picker
from ykui.app.screens.prompt import Prompt, typed_path
from ykui.session import requests
from ykui.session.breakpoints import parse_breakpoint, parse_place
from ykui.session.feed import Feed
from ykui.session.frames import Status
from ykui.session.simulated.cursor import START
from ykui.session.simulated.opening import open_programme, with_config
from ykui.session.simulated.player import Player, Programme

_COMMANDS: dict[str, requests.Command] = {
    "space": requests.TogglePause(),
    "plus": requests.ChangePace(1),
    "equals_sign": requests.ChangePace(1),
    "minus": requests.ChangePace(-1),
    "n": requests.Step(1),
    "p": requests.Step(-1),
    "c": requests.StepCycles(1),
    "C": requests.StepCycles(-1),
    "home": requests.GoTo(START),
    "end": requests.GoTo(END),
    "d": requests.GoToDivergence(),
    "right_square_bracket": requests.GoToHit(forwards=True),
    "left_square_bracket": requests.GoToHit(forwards=False),
}
_MOVING = (("space", "pause"), ("n", "step"), ("p", "back"), ("⏎", "why"))
_LOOKING = (("/", "filter"), ("s", "sort"))
_PLAYER_KEYS = (
    *_MOVING,
    ("o", "open"),
    ("+-", "speed"),
    ("c", "cycle"),
    ("g", "go to"),
    ("b", "break"),
    *_LOOKING,
    ("d", "divergence"),
)
_FORK_KEYS = (*_MOVING, ("f", "live"), ("w", "save"), ("t", "try a config"), ("g", "go to"), *_LOOKING)
_LIVE_KEYS = (("f", "fork"), ("⏎", "why"), ("space", "freeze"), *_LOOKING)


class YkuiApp(App[None]):
    """`fork` is given with a live feed. It is called in a thread, and raises InputError if it fails."""

    TITLE = "ykui"
    CSS_PATH = "ykui.tcss"
    ENABLE_COMMAND_PALETTE = False
    BINDINGS = [
        *(Binding(key, f"command('{key}')") for key in _COMMANDS),
        Binding("g", "go_to"),
        Binding("b", "breakpoint"),
        Binding("o", "open"),
        Binding("t", "try_config"),
        Binding("w", "write"),
        Binding("f", "fork"),
        Binding("question_mark", "help"),
        Binding("q", "quit"),
        Binding("ctrl+c", "quit", priority=True),
    ]

    class FrameReady(Message):
        pass

    class Loaded(Message):
        def __init__(self, result: Programme | Exception) -> None:
            super().__init__()
            self.result = result

    def __init__(self, feed: Feed, fork: Callable[[], Programme] | None = None) -> None:
        super().__init__()
        self.register_theme(THEME)
        self.theme = THEME.name
        self.feed = feed
        self.debugger = Debugger(feed)
        self._live = feed if fork else None
        self._fork = fork
        self._loading = False

    def get_default_screen(self) -> Debugger:
        return self.debugger

    def on_mount(self) -> None:
        self._switch_to(self.feed)
        self._start(self.feed)

    def on_unmount(self) -> None:
        for feed in filter(None, (self.feed, self._live)):
            feed.stop()

    def _start(self, feed: Feed) -> None:
        self.run_worker(partial(feed.run, lambda: self.post_message(self.FrameReady())), thread=True, group="feeds")

    def _switch_to(self, feed: Feed) -> None:
        """A live feed goes on in the background, so that its counters and its recording have no hole."""
        if self.feed not in (feed, self._live):
            self.feed.stop()
        self.feed = feed
        is_fork = isinstance(feed, Player) and feed.programme.text is not None
        self.debugger.switch_feed(feed, _LIVE_KEYS if feed is self._live else _FORK_KEYS if is_fork else _PLAYER_KEYS)
        self.on_ykui_app_frame_ready()

    def on_ykui_app_frame_ready(self) -> None:
        if frame := self.feed.take():
            self.debugger.show(frame)

    def _load(self, load: Callable[[], Programme]) -> None:
        """In a daemon thread, since quitting must not wait for a large file or a slow server."""

        def work() -> None:
            try:
                self.post_message(self.Loaded(load()))
            except (InputError, OSError) as error:
                self.post_message(self.Loaded(error))

        if not self._loading:
            self._loading = True
            self.debugger.tell("Loading…")
            Thread(target=work, daemon=True).start()

    def on_ykui_app_loaded(self, event: Loaded) -> None:
        self._loading = False
        self.debugger.keys.flash("")
        if isinstance(event.result, Exception):
            self.debugger.tell(str(event.result), error=True)
            return
        player = Player(event.result)
        self._switch_to(player)
        self._start(player)

    def action_command(self, key: str) -> None:
        if key == "space" and self.debugger.frame and self.debugger.frame.status is Status.SEEKING:
            self.feed.cancel()
        else:
            self.feed.send(_COMMANDS[key])

    def _ask(self, title: str, hint: str, accept: Callable[[Player, str], None]) -> None:
        if isinstance(self.feed, Player):
            self.push_screen(Prompt(title, hint, partial(accept, self.feed)))
        else:
            self.debugger.tell("That needs the simulator. f forks the cluster into it.")

    def action_go_to(self) -> None:
        hint = "A time (90s, 14:32.1), a cycle (c120) or a decision (#13)"
        self._ask("Go to", hint, lambda player, text: player.send(requests.GoTo(parse_place(text))))

    def action_breakpoint(self) -> None:
        def accept(player: Player, text: str) -> None:
            player.send(requests.ToggleBreakpoint(None if text == "clear" else parse_breakpoint(text)))

        hint = "Such as: preempt | pod=etl-* | allocate node=gpu-* queue=root.ml | nodes_tried>1000"
        if self.debugger.frame and (points := self.debugger.frame.breakpoints):
            hint += f"\nSet: {' | '.join(points)}. Enter one again to remove it, or 'clear'."
        self._ask("Break on", hint, accept)

    def action_open(self) -> None:
        self.push_screen(Picker(lambda path: self._load(partial(open_programme, path))))

    def action_try_config(self) -> None:
        hint = "The path of a queue config, in any wrapper. The run starts again with it."
        self._ask(
            "Try a config",
            hint,
            lambda player, text: self._load(partial(with_config, player.programme, typed_path(text))),
        )

    def action_write(self) -> None:
        self._ask(
            "Write to", "A new file: NAME.jsonl for the trace or, of a fork, NAME.yaml for its scenario", self._write
        )

    def _write(self, player: Player, name: str) -> None:
        path, text = typed_path(name), player.programme.text
        try:
            if path.exists():
                raise ValueError(f"{path} exists; give the name of a new file")
            if is_trace_name(path):
                player.send(requests.WriteTrace(path))
            elif text is None or path.suffix not in (".yaml", ".yml"):
                raise ValueError("the name must end in .jsonl or .jsonl.gz; for a fork, it may end in .yaml")
            else:
                with replacing(path) as stream:
                    stream.write(text.encode())
                trying = player.programme.scenario.rollout
                self.debugger.tell(f"Wrote {path}" + (", with the dump's config and not yours." if trying else "."))
        except (InputError, OSError) as error:
            raise ValueError(str(error)) from None

    def action_fork(self) -> None:
        if self._fork is None or self._live is None:
            self.debugger.tell("There is no cluster to fork. Start with: ykui attach URL")
        elif self.feed is self._live:
            self._load(self._fork)
        else:
            self._switch_to(self._live)

    def action_help(self) -> None:
        self.push_screen(Help())


def run_app(app: YkuiApp) -> int:
    sys.setswitchinterval(0.001)  # With the default 5 ms, a busy worker makes each key wait several times as long.
    gc.freeze()

    async def quit_on_signals(_: object) -> None:
        """So that the terminal is restored, and a recording is saved."""
        for number in () if sys.platform == "win32" else (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            asyncio.get_running_loop().add_signal_handler(number, app.exit)

    try:
        app.run(auto_pilot=quit_on_signals)
    finally:
        app.on_unmount()
    return app.return_code or 0
