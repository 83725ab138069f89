"""Finds the jobs that a table's column `after` names."""

import re
from bisect import bisect_right
from collections import defaultdict

from ykui.importers.notes import Notes


class JobsByName:
    """A name may come again, as that of a nightly job does. It then means the last run before the later job."""

    def __init__(self, notes: Notes) -> None:
        self._notes = notes
        self._runs: defaultdict[str, list[tuple[int, str]]] = defaultdict(list)
        self._is_sorted = False

    def add(self, name: str, submitted: int, app_id: str) -> None:
        self._runs[name].append((submitted, app_id))

    def named_in(self, cell: str, app_id: str, started: int) -> tuple[str, ...]:
        """The ids of the apps that the job with this id and this start came after. All jobs must have been added."""
        if not self._is_sorted:
            for runs in self._runs.values():
                runs.sort()
            self._is_sorted = True
        found = (self._run(name, app_id, started) for name in self._names(cell))
        return tuple(dict.fromkeys(filter(None, found)))

    def _names(self, text: str) -> list[str]:
        """A job's own name may hold the marks that separate names."""
        for separator in (r"[,;|\n]", r"\s"):
            parts = [part.strip() for part in re.split(separator, text) if part.strip()]
            if text not in self._runs and parts != [text]:
                return [name for part in parts for name in self._names(part)]
        return [text]

    def _run(self, name: str, app_id: str, started: int) -> str | None:
        runs = self._runs.get(name, [])
        before = bisect_right(runs, started, key=lambda run: run[0])
        earlier = [other for _, other in runs[max(0, before - 2) : before] if other != app_id]
        if earlier:
            return earlier[-1]
        if len(runs) == 1 and runs[0][1] != app_id:
            return runs[0][1]
        if runs:
            self._notes.skip("Waits for a run from before the table", app_id)
        else:
            self._notes.omit("Waits for jobs that are not in the table", name)
            self._notes.warn("The column for after names jobs that are not in the table, or are left out", name)
        return None
