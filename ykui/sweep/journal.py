"""Keeps the finished runs of a sweep on disk as they come, so that an interrupted sweep can go on.

`running.py` calls `get` before each run and `add` after it. The file is deleted when the sweep is complete.
"""

import json
from contextlib import suppress
from hashlib import sha256

from platformdirs import user_cache_path

from yksched.results import NodeBill
from ykui.sweep.measuring import Measurement, SharedInput, Task


class Journal:
    """A file in the user's cache folder, with a line for each run.

    Its name has a hash of ykui's version, the scenario and the goals. So only a sweep with the same three finds it.
    The *goals* are the conditions that a run must meet, and the figure to minimize.
    """

    def __init__(self, shared: SharedInput) -> None:
        identity = repr((shared.version, shared.scenario, shared.goals))
        self.path = user_cache_path("ykui") / f"sweep-{sha256(identity.encode()).hexdigest()[:32]}.jsonl"
        self.failure = ""  # Why the file could not be written. It is empty if no write has failed.
        self._known: dict[str, Measurement] = {}
        with suppress(OSError):
            for line in self.path.read_bytes().splitlines():
                self._read(line)

    def get(self, task: Task) -> Measurement | None:
        """What an earlier sweep measured for this run. None if the run has yet to be done."""
        return self._known.get(_key(task))

    def add(self, task: Task, measurement: Measurement) -> None:
        # The line break comes first, because a killed sweep may have left an incomplete line at the end of the file.
        line = "\n" + json.dumps([_key(task), measurement._asdict()])
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with self.path.open("a", encoding="utf-8") as stream:
                stream.write(line)
        except OSError as error:
            self.failure = f"{self.path}: {error.strerror}"

    def delete(self) -> None:
        with suppress(OSError):
            self.path.unlink()

    def _read(self, line: bytes) -> None:
        """Remember the run on one line of the file. A damaged line is skipped, and its run is then done again."""
        with suppress(ValueError, TypeError, KeyError):
            key, fields = json.loads(line)
            if fields["nodes"] is not None:
                fields["nodes"] = NodeBill(*fields["nodes"])
            self._known[key] = Measurement(**fields)


def _key(task: Task) -> str:
    return json.dumps([sorted(task.overrides.items()), task.seed])
