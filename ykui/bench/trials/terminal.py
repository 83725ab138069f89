"""The app in a real pseudo-terminal, with the simulator flat out."""

import os
import re
import select
import subprocess
from collections.abc import Sequence
from itertools import cycle
from time import perf_counter

from ykui.bench.trials.base import WORKLOADS, Facts, Trial, require
from ykui.bench.trials.commands import YKUI

_PATIENCE = 60.0
_BETWEEN_KEYS = 0.3
_ESCAPES = re.compile(rb"\x1b\[[0-9;?<>=$ ]*[a-zA-Z]")


class Terminal:
    """A ykui process on a pseudo-terminal. POSIX only."""

    def __init__(self, arguments: Sequence[str], columns: int = 120, rows: int = 40) -> None:
        import termios

        self._master, child = os.openpty()
        termios.tcsetwinsize(child, (rows, columns))
        environment = os.environ | {
            "TERM": "xterm-256color",
            "PYTHONUTF8": "1",
            "COLUMNS": str(columns),
            "LINES": str(rows),
        }
        self.process = subprocess.Popen([*YKUI, *arguments], stdin=child, stdout=child, stderr=child, env=environment)
        os.close(child)
        self.output = b""

    def press(self, keys: str) -> None:
        self.output = b""
        os.write(self._master, keys.encode())

    def shows(self, text: str) -> bool:
        """Since the last key."""
        return text.encode() in _ESCAPES.sub(b"", self.output)

    def wait_for(self, *texts: str, seconds: float = _PATIENCE) -> bool:
        deadline = perf_counter() + seconds
        while not any(map(self.shows, texts)):
            if not select.select([self._master], [], [], max(0.0, deadline - perf_counter()))[0]:
                return False
            try:
                self.output += (chunk := os.read(self._master, 1 << 20))
            except OSError:
                chunk = b""
            if not chunk:  # The process has ended.
                return False
        return True

    def drain(self, seconds: float) -> None:
        """Read until the time is up or the process has ended."""
        self.wait_for(seconds=seconds)

    def close(self) -> int:
        self.drain(10)
        self.process.kill()
        os.close(self._master)
        return self.process.wait()


class AppOpen(Trial):
    """From the key that starts the run to the screen that says it has ended, while keys switch tables."""

    def __init__(self, name: str) -> None:
        self._arguments = "watch", str(WORKLOADS / f"{name}.yaml"), "--paused", "--speed", "max"
        self._answers: list[float] = []
        self._ended = False

    def prepare(self) -> None:
        self._terminal, self._answers = Terminal(self._arguments), []
        require(self._terminal.wait_for("paused"), "the app did not open")
        self._terminal.drain(_BETWEEN_KEYS)

    def operate(self) -> None:
        terminal, began = self._terminal, perf_counter()
        terminal.press(" ")
        for key in cycle("561"):
            self._ended = terminal.wait_for("ended", seconds=_BETWEEN_KEYS)
            if self._ended or perf_counter() > began + _PATIENCE:
                return
            pressed = perf_counter()
            terminal.press(key)
            terminal.wait_for(f"▸{key}")
            self._answers.append(perf_counter() - pressed)

    def check(self) -> Facts:
        agrees = self._terminal.wait_for("golden ✓", seconds=1)
        self._terminal.press("q")
        require(self._terminal.close() == 0 and self._ended and agrees, "the app did not play the recorded run")
        answers = self._answers or [0.0]
        return {"key_seconds": sum(answers) / len(answers), "max_key_seconds": max(answers)}
