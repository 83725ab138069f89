"""The list of commands. To add one, make a folder whose `command.py` defines `command`, and add a line here."""

from typing import NamedTuple


class Entry(NamedTuple):
    folder: str  # Inside `ykui`.
    summary: str  # Its line in `ykui --help`. It is kept here, so that the help need not import every command.


COMMANDS = {
    "watch": Entry("app", "Open a scenario in the debugger."),
    "run": Entry("run", "Run a scenario without the screen, and sum it up."),
    "verify": Entry("verify", "Compare decisions with golden traces."),
    "why": Entry("why", "Say why a pod waits, runs where it does, or was evicted."),
    "check": Entry("check", "Would YuniKorn load this queue config?"),
    "import": Entry("importers", "Turn a state dump, manifests or a history into a scenario."),
    "diff": Entry("diff", "Show what changes between two scenarios, configs, releases or traces."),
    "sweep": Entry("sweep", "Try many sizes and settings, and find the best that meets a target."),
    "attach": Entry("live", "Watch a running YuniKorn."),
    "record": Entry("record", "Record a running YuniKorn, to watch or replay it later."),
    "bench": Entry("bench", "Run the benchmarks."),
}
