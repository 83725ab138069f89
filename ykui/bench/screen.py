"""Benchmarks that drive the debugger on a pseudo-terminal, and time it from a key to its answer on the screen."""

import os
import re
import select
import subprocess
import weakref
from collections.abc import Sequence
from itertools import cycle
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory
from time import perf_counter

from ykui.bench.commands import THIS_YKUI
from ykui.bench.operations import Facts, Operation, require
from ykui.bench.workloads import WORKLOADS, workload_text

_LONGEST_WAIT = 60.0  # Seconds.
_SECONDS_BETWEEN_SPEED_KEYS = 0.3
_KEYS_OF_TABLES = "2561"
_ESCAPE_SEQUENCES = re.compile(rb"\x1b\[[0-9;?<>=$ ]*[a-zA-Z]")  # The codes for colours and cursor moves.

_DECISION_AT_THE_PEAK = 110_000  # About 650 pods wait then.
_SECONDS_BETWEEN_KEYS = 0.12  # A quick typist.

# The Kitty protocol's Esc. After a plain one, Textual waits 100 ms to see whether an arrow key follows.
_ESCAPE = "\x1b[27u"
_ENTER = "\r"

# The key of each tab, with the texts of which the tab shows one only once the worker has answered.
_TABS = {
    "2": ("ykui took",),
    "3": ("guar",),
    "4": ("state",),
    "5": ("reason",),
    "6": ("node-0 ",),
    "7": ("median wait", "Counting the waits"),
    "8": ("pods waiting",),
    "9": ("cpu on 125 nodes",),
    "1": ("pod or app",),
}
_TABS_WITH_ROWS = "123456"


class Terminal:
    """A ykui process on a pseudo-terminal. It works only on POSIX systems."""

    def __init__(self, arguments: Sequence[str], columns: int = 120, rows: int = 40) -> None:
        import termios  # Windows does not have this module.

        self._our_end, its_end = os.openpty()
        termios.tcsetwinsize(its_end, (rows, columns))
        settings = {"TERM": "xterm-256color", "PYTHONUTF8": "1", "COLUMNS": str(columns), "LINES": str(rows)}
        self.process = subprocess.Popen(
            [*THIS_YKUI, *arguments], stdin=its_end, stdout=its_end, stderr=its_end, env=os.environ | settings
        )
        weakref.finalize(self, self.process.kill)  # A benchmark that fails never calls `close`.
        os.close(its_end)
        self.output = b""

    def press(self, keys: str) -> None:
        """Send the keys, and forget the `output` so far. `wait_for` then collects the new output there."""
        self.output = b""
        os.write(self._our_end, keys.encode())

    def shows(self, text: str) -> bool:
        """Whether the process has drawn this text since the last key."""
        return text.encode() in _ESCAPE_SEQUENCES.sub(b"", self.output)

    def wait_for(self, *texts: str, seconds: float = _LONGEST_WAIT) -> bool:
        """Read until one of the texts is shown. Returns False if the `seconds` pass first, or if the process ends."""
        deadline = perf_counter() + seconds
        while not any(self.shows(text) for text in texts):
            chunk = self._read(max(0.0, deadline - perf_counter()))
            if not chunk:
                return False
            self.output += chunk
        return True

    def drain(self, seconds: float) -> None:
        """Read the output for this number of seconds, or until the process ends."""
        self.wait_for(seconds=seconds)

    def close(self) -> int:
        """Wait for the process to end, and return its exit code. After 10 s it is killed."""
        self.drain(10)
        self.process.kill()
        os.close(self._our_end)
        return self.process.wait()

    def _read(self, seconds: float) -> bytes:
        """What the process writes next. It is empty if nothing comes in time, or if the process has ended."""
        readable, _, _ = select.select([self._our_end], [], [], seconds)
        if not readable:
            return b""
        try:
            return os.read(self._our_end, 1 << 20)
        except OSError:  # This is how Linux says that the process has ended.
            return b""


class AppOpen(Operation):
    """Times from the key that starts the run until the screen says that the run has ended.

    Meanwhile it presses keys that switch tables, and notes how long the screen takes to answer each.
    """

    def __init__(self, name: str) -> None:
        self._arguments = ["watch", str(WORKLOADS / f"{name}.yaml"), "--paused", "--speed", "max"]
        self._answer_times: list[float] = []
        self._ended = False

    def prepare(self) -> None:
        self._terminal = Terminal(self._arguments)
        self._answer_times = []
        require(self._terminal.wait_for("paused"), "the debugger did not open")
        self._terminal.drain(_SECONDS_BETWEEN_SPEED_KEYS)

    def operate(self) -> None:
        deadline = perf_counter() + _LONGEST_WAIT
        self._terminal.press(" ")
        for key in cycle(_KEYS_OF_TABLES):
            self._ended = self._terminal.wait_for("ended", seconds=_SECONDS_BETWEEN_SPEED_KEYS)
            if self._ended or perf_counter() > deadline:
                return
            self._switch_table(key)

    def _switch_table(self, key: str) -> None:
        pressed_at = perf_counter()
        self._terminal.press(key)
        self._terminal.wait_for(f"▸{key}")  # The screen puts this mark before the open table.
        self._answer_times.append(perf_counter() - pressed_at)

    def check(self) -> Facts:
        matches_golden = self._terminal.wait_for("golden ✓", seconds=1)
        self._terminal.press("q")
        require(self._terminal.close() == 0, "the debugger did not quit well")
        require(self._ended and matches_golden, "the debugger did not play the recorded run")
        times = self._answer_times or [0.0]
        return {"key_seconds": fmean(times), "max_key_seconds": max(times)}


class KeysOnFullDay(Operation):
    """Uses every tab during the look-ahead, again after it, and again while the run plays at full speed."""

    def __init__(self) -> None:
        self._folder = TemporaryDirectory()
        self._scenario = Path(self._folder.name, "day.yaml")
        self._scenario.write_text(workload_text("full-day"), encoding="utf-8")
        self.answers: list[tuple[str, float]] = []  # Each key, with the seconds until its answer.

    def prepare(self) -> None:
        self.answers = []
        self._decision = _DECISION_AT_THE_PEAK  # The number of the decision that the screen should show.
        self._terminal = Terminal(["watch", str(self._scenario), "--at", f"#{self._decision}", "--speed", "max"])
        require(self._terminal.wait_for(self._place()), "the debugger did not open")

    def operate(self) -> None:
        self._use_each_tab()
        self._press("8", *_TABS["8"])
        # Wait for the look-ahead to finish. The sign of that is a percentage on tab 8, History.
        require(self._terminal.wait_for("% of the waiting"), "the run was not worked out")
        self._use_each_tab()
        self._press(" ", "playing")
        for key, texts in _TABS.items():
            self._press(key, *texts)

    def _use_each_tab(self) -> None:
        for key, texts in _TABS.items():
            self._press(key, *texts)
            for step in "pppn":  # Three decisions back, and one forward.
                self._step(step)
            if key in _TABS_WITH_ROWS:
                self._press("k" if key in "12" else "j", "▌")  # Move up or down. "▌" marks the chosen row.
                self._press(_ENTER, " at +15:", "Replaying")  # Explain the row. The peak is in hour 15 of the day.
                self._step("p")
                self._press(_ESCAPE, "Latency" if key == "2" else "% of max")
        self._use_other_keys()

    def _use_other_keys(self) -> None:
        """Sort and filter a table, open and close the help, and use the keys of History and Cycles."""
        self._press("5", *_TABS["5"])
        self._press("s", "▴", "▾")
        self._press("/", "Keep the rows")
        self._press("7", "7")
        self._press(_ENTER, "clears the filter")
        self._press(_ESCAPE, "no_node")
        self._press("?", "Pause or play")
        self._press(_ESCAPE, "ykui cycle time")  # The help has covered this.
        self._press("8", *_TABS["8"])
        self._press("l", " at ")
        self._press("i", "─")
        self._press("I", "─")
        for _ in range(3):
            self._press("u", "in use")
        self._press("2", *_TABS["2"])
        self._press("i", "a bar is")
        self._press("I", "a bar is")
        for shown in ("Work per cycle", "Work by cause", "Latency", "ykui took", "Work by cause"):
            self._press("v", shown, "│")
        self._press("1", *_TABS["1"])

    def _step(self, key: str) -> None:
        self._decision += {"n": 1, "p": -1}[key]
        self._press(key, self._place())

    def _place(self) -> str:
        """The text by which the screen shows that it is at the expected decision."""
        return f"decision {self._decision:,} "

    def _press(self, key: str, *answers: str) -> None:
        """Press a key, wait until the screen shows one of the texts in `answers`, and note how long that took."""
        self._terminal.drain(_SECONDS_BETWEEN_KEYS)
        pressed_at = perf_counter()
        self._terminal.press(key)
        require(self._terminal.wait_for(*answers, seconds=10), f"the key {key!r} did not bring up {answers[0]!r}")
        self.answers.append((key, perf_counter() - pressed_at))

    def check(self) -> Facts:
        self._terminal.press("q")
        require(self._terminal.close() == 0, "the debugger did not quit well")
        times = [seconds for _, seconds in self.answers]
        return {"key_seconds": fmean(times), "max_key_seconds": max(times)}
