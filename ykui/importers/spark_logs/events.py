"""Picks the few events that matter out of one of Spark's event logs. Each line of a log is one event, as JSON.

The importer calls `read_log`, and `jobs.py` makes an app of the `EventLog`.
"""

import json
import re
from collections import deque
from collections.abc import Iterable, Iterator
from pathlib import Path

from attrs import define, field

from yksched.errors import InputError, Problem
from yksched.files import MIB
from yksched.scenario import MAX_PODS
from ykui.importers.items import Item, Source
from ykui.importers.spark_logs.finding import COMPACTED, EVENT_NAME
from ykui.importers.spark_logs.unpacking import pieces_of

_WANTED = (
    *(b"SparkListenerApplicationStart", b"SparkListenerApplicationEnd", b"SparkListenerEnvironmentUpdate"),
    *(b"SparkListenerExecutorAdded", b"SparkListenerExecutorRemoved", b"SparkListenerResourceProfileAdded"),
)
_LONGEST_LINE = 16 * MIB  # A line with the plan of an SQL query can be longer. Such a line is shortened.
_ROLLED_FILE = re.compile(r"events_([0-9]{1,9})_")
_TIME = re.compile(rb'"(?:Timestamp|(?:Launch|Finish|Submission|Completion) Time|time)": ?([0-9]{13})\b')
# `last_time` searches only the last lines of a log, and only the first bytes of each.
_LAST_LINES_KEPT = 200
_START_OF_A_LINE = 2000


@define
class EventLog:
    """The events that were kept of one job's log.

    `is_compacted` says that Spark's history server has shortened the log. It then lacks the executors that had ended.
    """

    name: str
    is_compacted: bool = False
    _events: dict[str, list[Item]] = field(factory=dict)
    _last_lines: deque[bytes] = field(factory=lambda: deque(maxlen=_LAST_LINES_KEPT))

    def events(self, kind: str) -> list[Item]:
        """The events of one kind, in their order. `kind` is the event's name without SparkListener."""
        return self._events.get(f"SparkListener{kind}", [])

    @property
    def last_time(self) -> int:
        """The latest time in the log's last lines, in milliseconds since 1970, or 0. A job with no end ends then."""
        return max(map(int, _TIME.findall(b"".join(self._last_lines))), default=0)

    def read(self, pieces: Iterable[bytes], file: str) -> None:
        """Keeps the wanted events of one file. `pieces` are its unpacked bytes, which may be cut anywhere."""
        for number, line in enumerate(_lines(pieces), start=1):
            self._last_lines.append(line[:_START_OF_A_LINE])
            name = EVENT_NAME.match(line)
            if name and name[1] in _WANTED:
                self._keep(name[1].decode(), line, f"{file}:{number}")
            elif not name and line.strip() and line.endswith(b"\n"):
                raise InputError(Problem(file, "is not one of Spark's events", number))

    def _keep(self, name: str, line: bytes, place: str) -> None:
        try:
            data = json.loads(line.decode("utf-8-sig", "replace"), parse_float=str)
        except (ValueError, RecursionError):
            if not line.endswith(b"\n"):
                return  # Spark was still writing it.
            raise InputError(Problem(place, "is not valid JSON")) from None
        events = self._events.setdefault(name, [])
        # The empty source only gives errors their place. The path (0,) means its first document.
        events.append(Item(data, Source(place, b"", by_hand=False), (0,)))
        if len(events) > MAX_PODS:
            raise InputError(Problem(place, f"has more events of one kind than the limit of {MAX_PODS:,}"))


def read_log(source: Source) -> EventLog:
    """Reads a log that is one file, a folder of numbered files, or standard input. Raises InputError."""
    log = EventLog(source.name)
    if source.event_log is None:  # It has no path to read from, so its bytes are in `data`.
        log.read([source.data], source.name)
        return log
    files = [source.event_log]
    if source.event_log.is_dir():
        files = _rolled_files(source.event_log)
    for file in files:
        log.read(pieces_of(file), str(file))
    log.is_compacted = files[0].name.endswith(COMPACTED)
    return log


def _rolled_files(folder: Path) -> list[Path]:
    """The files of a log that is a folder, in the order of their numbers.

    A compacted file replaces all other files with the same or a lower number.
    """
    by_number: dict[int, Path] = {}
    first = 1
    for path in sorted(folder.glob("events_*")):
        match = _ROLLED_FILE.match(path.name)
        if match is None:
            continue
        number = int(match[1])
        by_number.setdefault(number, path)
        if path.name.endswith(COMPACTED):
            by_number[number] = path
            first = max(first, number)
    files = []
    for number in range(first, max([first, *by_number]) + 1):
        if number not in by_number:
            raise InputError(Problem(str(folder), f"is not whole: its file events_{number} is missing"))
        files.append(by_number[number])
    return files


def _lines(pieces: Iterable[bytes]) -> Iterator[bytes]:
    """The lines in the pieces, each with its line end. The last may have none."""
    unfinished = bytearray()
    for piece in pieces:
        *whole, rest = piece.split(b"\n")
        for line in whole:
            yield bytes(unfinished) + line + b"\n"
            unfinished.clear()
        if len(unfinished) < _LONGEST_LINE:
            unfinished += rest
    yield bytes(unfinished)
