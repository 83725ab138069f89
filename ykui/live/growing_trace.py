"""Saves a live scheduler's decisions as a trace, for `ykui attach --record`."""

import gzip
import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from threading import Lock

from yksched.decisions import Decision, Op
from yksched.errors import InputError, Problem
from yksched.trace import Header, header_line, is_trace_name, to_line
from ykui.observed.events import Gap
from ykui.wording.text import plural

_HEADER_WIDTH = 100  # It is padded, so that it can be rewritten in place when there is a new gap.


class GrowingTrace:
    """A file that is a complete trace after every poll. A killed process or a full disk loses no earlier decision.

    The last line of a trace is the decision `end`. Each poll overwrites it with the new decisions and a new `end`.
    In a .gz file, the header, each poll and the end are compressed separately. gzip reads such parts as one file.
    Times in the file count from the first decision.
    """

    def __init__(self, path: Path) -> None:
        if path.exists() or not is_trace_name(path):
            raise InputError(Problem(str(path), "must be a new file, whose name ends in .jsonl or .jsonl.gz"))
        self.path = path
        self.count = 0
        self.gaps = 0
        self.unwritten = 0  # Decisions that were lost because the file could not be written.
        self._is_failing = False
        self._time_zero: int | None = None
        self._lock = Lock()  # `add` and `close` can be called from different threads.
        self._end = self._end_line(running=0, pending=0)
        self._end_offset = len(self._header())
        self._create()

    def _create(self) -> None:
        try:
            self._file = self.path.open("xb", buffering=0)
        except OSError as error:
            raise self._cannot_write(error) from None
        try:
            self._write_at(0, self._header() + self._end)
        except OSError as error:
            self._file.close()
            self.path.unlink()
            raise self._cannot_write(error) from None

    def add(self, reported: Sequence[Decision | Gap], running: int, pending: int) -> None:
        """Raises InputError if the file cannot be written. These decisions are then lost, which counts as a gap."""
        decisions = [each for each in reported if isinstance(each, Decision)]
        with self._lock:
            if self._file.closed:  # The user has quit during this poll.
                return
            self.gaps += len(reported) - len(decisions)
            try:
                self._append(decisions, self._end_line(running, pending))
            except OSError as error:
                self._recover(lost=len(decisions))
                raise self._cannot_write(error) from None
            self.count += len(decisions)
            self._is_failing = False

    def close(self) -> None:
        with self._lock:
            self._file.close()

    def _append(self, decisions: list[Decision], end: bytes) -> None:
        lines = self._encoded("".join(self._line(decision) for decision in decisions))
        self._write_at(0, self._header())
        self._write_at(self._end_offset, lines + end)
        self._file.truncate()
        if decisions:
            os.fsync(self._file.fileno())
        self._end_offset += len(lines)
        self._end = end

    def _recover(self, lost: int) -> None:
        """After a failed write, make the file whole by putting the old last line back. That needs no disk space."""
        self.unwritten += lost
        if lost and not self._is_failing:  # Several failed writes in a row are one gap.
            self.gaps += 1
            self._is_failing = True
        with suppress(OSError):
            self._write_at(self._end_offset, self._end)
            self._file.truncate()
            self._write_at(0, self._header())

    def _write_at(self, offset: int, data: bytes) -> None:
        self._file.seek(offset)
        while data:
            written = self._file.write(data)
            data = data[written:]

    def _line(self, decision: Decision) -> str:
        at = decision.t or 0
        if self._time_zero is None:
            self._time_zero = at
        return to_line(decision.replace(t=max(0, at - self._time_zero))) + "\n"

    def _header(self) -> bytes:
        gaps = f", with {plural(self.gaps, 'gap')}" if self.gaps else ""
        line = header_line(Header(f"the events of a live YuniKorn{gaps}", release="")).ljust(_HEADER_WIDTH) + "\n"
        return self._encoded(line, level=0)  # Level 0 does not compress, so the length stays the same.

    def _end_line(self, running: int, pending: int) -> bytes:
        return self._encoded(to_line(Decision(None, Op.END, running=running, pending=pending)) + "\n")

    def _encoded(self, text: str, level: int = 9) -> bytes:
        if text and self.path.suffix == ".gz":
            return gzip.compress(text.encode(), level, mtime=0)
        return text.encode()

    def _cannot_write(self, error: OSError) -> InputError:
        return InputError(Problem(str(self.path), f"cannot be written: {error.strerror}"))
