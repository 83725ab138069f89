"""Saving a live scheduler's decisions as a trace."""

import json
import tempfile
from collections.abc import Iterable
from itertools import chain
from pathlib import Path
from threading import Lock

from attrs import evolve

from yksched.decisions import Decision, Op
from yksched.errors import InputError, Problem
from yksched.trace.files import is_trace_name, write_trace
from yksched.trace.lines import from_object, to_line
from ykui.live.events import Gap
from ykui.text import plural


class Recording:
    """Lines wait in a nameless file, so that hours of them cost no memory. Time 0 is the first decision."""

    def __init__(self, path: Path) -> None:
        if path.exists() or not is_trace_name(path):
            raise InputError(Problem(str(path), "must be a new file, whose name ends in .jsonl or .jsonl.gz"))
        try:
            self._spool = tempfile.TemporaryFile(dir=path.parent)  # noqa: SIM115 - closed by save
        except OSError as error:
            raise InputError(Problem(str(path), f"cannot be written: {error.strerror}")) from None
        self.path = path
        self.count = 0
        self.gaps = 0
        self._start: int | None = None
        self._pods = 0, 0
        self._lock = Lock()

    def add(self, news: Iterable[Decision | Gap], running: int, pending: int) -> None:
        with self._lock:
            self._pods = running, pending
            for each in () if self._spool.closed else news:
                if isinstance(each, Gap):
                    self.gaps += 1
                    continue
                self._start = each.t or 0 if self._start is None else self._start
                self._spool.write(f"{to_line(evolve(each, t=max(0, (each.t or 0) - self._start)))}\n".encode())
                self.count += 1

    def save(self) -> None:
        with self._lock, self._spool:
            self._spool.seek(0)
            end = Decision(None, Op.END, running=self._pods[0], pending=self._pods[1])
            gaps = f", with {plural(self.gaps, 'gap')}" if self.gaps else ""
            decisions = chain((from_object(json.loads(line)) for line in self._spool), [end])
            write_trace(self.path, decisions, f"the events of a live YuniKorn{gaps}")
