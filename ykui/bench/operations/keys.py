"""The benchmark that times the debugger's keys on a day of a full cluster, from a key to its answer on the screen.

The debugger is a process of its own, on a pseudo-terminal. It opens at the busiest time of the day.
`prepare` opens it, `operate` presses the keys, and `check` quits. `check` returns the mean and the longest answer time.
"""

from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory
from time import perf_counter

from ykui.bench.operations.base import Facts, Operation, require
from ykui.bench.operations.terminal import Terminal
from ykui.bench.workload import workload_text

_DECISION_AT_THE_PEAK = 110_000  # About 650 pods wait then.
_SECONDS_BETWEEN_KEYS = 0.12  # A quick typist.

# These are the bytes that a terminal sends for the keys. A plain Esc could be the beginning of an arrow key,
# so Textual, the screen's library, would wait 100 ms for more. This longer form of Esc needs no such wait.
_ESCAPE = "\x1b[27u"
_ENTER = "\r"

# The key of each tab, with a text that the tab shows only once the worker has answered.
_TABS = {
    "2": "ykui took",
    "3": "guar",
    "4": "state",
    "5": "reason",
    "6": "node-0 ",
    "7": "cycles so far",
    "8": "pods waiting",
    "9": "cpu on 125 nodes",
    "1": "pod or app",
}
_TABS_WITH_ROWS = "123456"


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
        self._press("8", _TABS["8"])
        # Wait for the look-ahead to finish. The sign of that is a percentage on tab 8, History.
        require(self._terminal.wait_for("% of the waiting"), "the run was not worked out")
        self._use_each_tab()
        self._press(" ", "playing")
        for key, text in _TABS.items():
            self._press(key, text)

    def _use_each_tab(self) -> None:
        for key, text in _TABS.items():
            self._press(key, text)
            for step in "pppn":  # Three decisions back, and one forward.
                self._step(step)
            if key in _TABS_WITH_ROWS:
                self._press("k" if key in "12" else "j", "▌")  # Move up or down. "▌" marks the chosen row.
                self._press(_ENTER, " at 15:", "Replaying")  # Explain the row. The peak is in hour 15 of the day.
                self._step("p")
                self._press(_ESCAPE, "% of max")
        self._use_other_keys()

    def _use_other_keys(self) -> None:
        """Sort and filter a table, open and close the help, and use the keys of the History tab."""
        self._press("5", _TABS["5"])
        self._press("s", "▴", "▾")
        self._press("/", "Keep the rows")
        self._press("7", "7")
        self._press(_ENTER, "clears the filter")
        self._press(_ESCAPE, "no_node")
        self._press("?", "Pause or play")
        self._press(_ESCAPE, "ykui cycle time")  # The help has covered this.
        self._press("8", _TABS["8"])
        self._press("l", " at ")
        self._press("i", "─")
        self._press("I", "─")
        for _ in range(3):
            self._press("u", "in use")
        self._press("1", _TABS["1"])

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
