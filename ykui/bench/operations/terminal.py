"""The benchmark that times a run at full speed while the debugger's screen is open.

The debugger is a process of its own, on a pseudo-terminal. Some tests use `Terminal` too.
`prepare` opens the debugger, `operate` plays the run, and `check` quits. Only `operate` is timed.
"""

import os
import re
import select
import subprocess
from collections.abc import Sequence
from itertools import cycle
from statistics import fmean
from time import perf_counter

from ykui.bench.operations.base import Facts, Operation, require
from ykui.bench.operations.commands import THIS_YKUI
from ykui.bench.workload import WORKLOADS

_LONGEST_WAIT = 60.0  # Seconds.
_SECONDS_BETWEEN_KEYS = 0.3
_KEYS_OF_TABLES = "561"  # Each of these three keys opens one of the debugger's tables.
_ESCAPE_SEQUENCES = re.compile(rb"\x1b\[[0-9;?<>=$ ]*[a-zA-Z]")  # The codes for colours and cursor moves.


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
            return os.read(self._our_end, 1 << 20)  # At most 1 MiB.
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
        self._terminal.drain(_SECONDS_BETWEEN_KEYS)

    def operate(self) -> None:
        deadline = perf_counter() + _LONGEST_WAIT
        self._terminal.press(" ")
        for key in cycle(_KEYS_OF_TABLES):
            self._ended = self._terminal.wait_for("ended", seconds=_SECONDS_BETWEEN_KEYS)
            if self._ended or perf_counter() > deadline:
                return
            self._switch_table(key)

    def _switch_table(self, key: str) -> None:
        pressed_at = perf_counter()
        self._terminal.press(key)
        self._terminal.wait_for(f"▸{key}")  # The screen puts this mark before the open table.
        self._answer_times.append(perf_counter() - pressed_at)

    def check(self) -> Facts:
        # The screen shows this text if the run has made the same decisions as its stored trace.
        matches_golden = self._terminal.wait_for("golden ✓", seconds=1)
        self._terminal.press("q")
        require(self._terminal.close() == 0, "the debugger did not quit well")
        require(self._ended and matches_golden, "the debugger did not play the recorded run")
        times = self._answer_times or [0.0]
        return {"key_seconds": fmean(times), "max_key_seconds": max(times)}
