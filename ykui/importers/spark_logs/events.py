"""Picks the few events that matter out of a log, and finds its executors. Times are on the wall clock."""

import json
import re
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from pathlib import Path

from attrs import define

from yksched.errors import InputError, Problem
from yksched.files import MIB
from yksched.reading.items import Item
from yksched.scenario.apps import MAX_PODS
from ykui.importers.notes import Notes
from ykui.importers.sources import COMPACTED, EVENT_NAME, InputFile
from ykui.importers.spark_logs import stages
from ykui.importers.spark_logs.codecs import pieces_of

_KEPT = (
    *("LogStart", "ApplicationStart", "ApplicationEnd", "EnvironmentUpdate", "ResourceProfileAdded"),
    *("ExecutorAdded", "ExecutorRemoved", "BlockManagerAdded"),
)
_KINDS = {f"SparkListener{kind}".encode(): kind for kind in (*_KEPT, *stages.EVENTS)}
# Nine tenths of a task's end are metrics, which Spark writes after all that is needed.
_METRICS = b',"Accumulables":'
_LONGEST_LINE = 16 * MIB  # A line with the plan of an SQL query can be longer. Such a line is shortened.
_ROLLED_FILE = re.compile(r"events_([0-9]{1,9})_")
_TIME = re.compile(rb'"(?:Timestamp|(?:Launch|Finish|Submission|Completion) Time|time)": ?([0-9]{13})\b')
# `last_time` searches only the last lines of a log, and only the first bytes of each.
_LAST_LINES_KEPT = 200
_START_OF_A_LINE = 2000
_EARLIEST_TIME = 10**11  # A smaller number is not in milliseconds since 1970.
_LATEST_TIME = 10**14
# The reasons that Spark logs when the job removes an executor on purpose, as dynamic allocation does.
_GIVEN_BACK = re.compile("killed by driver|spark scale down")


class EventLog:
    """The events that were kept of one job's log, in which each line is an event as JSON."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.is_compacted = False  # The history server has removed the executors that had ended.
        self.has_gaps = False  # An event about its stages was too long to read.
        self.stages = stages.LoggedStages()
        self._events: dict[str, list[Item]] = {}
        self._last_lines: deque[bytes] = deque(maxlen=_LAST_LINES_KEPT)

    def events(self, kind: str) -> list[Item]:
        """The events of one kind, in order. `kind` is their name without SparkListener."""
        return self._events.get(kind, [])

    def profile(self, number: int) -> Item | None:
        added = self.events("ResourceProfileAdded")
        return next((event for event in added if event["Resource Profile Id"].number() == number), None)

    @property
    def started_at(self) -> int:
        return time_of(self.events("ApplicationStart")[0]["Timestamp"])

    @property
    def driver_ready_at(self) -> int:
        """When the driver registered its block manager, or 0."""
        added = self.events("BlockManagerAdded")
        is_driver = added and added[0]["Block Manager ID"]["Executor ID"].text() == "driver"
        return added[0]["Timestamp"].number() if is_driver else 0

    @property
    def last_time(self) -> int:
        """The latest time in the log's last lines, or 0."""
        return max(map(int, _TIME.findall(b"".join(self._last_lines))), default=0)

    def read(self, pieces: Iterable[bytes], file: str) -> None:
        """Keep the wanted events of one file, whose `pieces` may be cut anywhere."""
        for number, line in enumerate(_lines(pieces), start=1):
            self._last_lines.append(line[:_START_OF_A_LINE])
            name = EVENT_NAME.match(line)
            if name and name[1] in _KINDS:
                self._take(_KINDS[name[1]], line, f"{file}:{number}")
            elif not name and line.strip() and line.endswith(b"\n"):
                raise InputError(Problem(file, "is not one of Spark's events", number))

    def _take(self, kind: str, line: bytes, place: str) -> None:
        if kind in stages.EVENTS and len(line) >= _LONGEST_LINE:
            self.has_gaps = True
            return
        if kind == "TaskEnd":
            line = _without_metrics(line)
        try:
            data = json.loads(line.decode("utf-8-sig", "replace"), parse_float=str)
        except (ValueError, RecursionError):
            if not line.endswith(b"\n"):
                return  # Spark was still writing it.
            raise InputError(Problem(place, "is not valid JSON")) from None
        event = Item.of(data, place)
        if kind in stages.EVENTS:
            self.stages.add(kind, event)
            return
        if kind == "ExecutorRemoved":
            self.stages.has_removed_an_executor = True
        events = self._events.setdefault(kind, [])
        events.append(event)
        if len(events) > MAX_PODS:
            raise InputError(Problem(place, f"has more events of one kind than the limit of {MAX_PODS:,}"))


def _without_metrics(line: bytes) -> bytes:
    """The reason of a failed task has metrics too, so only those after the task's own times are cut off."""
    times = line.find(b'"Finish Time":')
    metrics = line.find(_METRICS, times) if times > 0 else -1
    return line if metrics < 0 else line[:metrics] + b"}}\n"


def read_log(source: InputFile) -> EventLog:
    """Read a log that is one file, a folder of numbered files, or standard input."""
    log = EventLog(source.name)
    if source.event_log is None:
        log.read([source.data], source.name)
        return log
    files = _rolled_files(source.event_log) if source.event_log.is_dir() else [source.event_log]
    for file in files:
        log.read(pieces_of(file), str(file))
    log.is_compacted = files[0].name.endswith(COMPACTED)
    return log


def _rolled_files(folder: Path) -> list[Path]:
    """The files in order. A compacted file replaces all others with the same or a lower number."""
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


@define
class Executor:
    id: str
    profile: int  # Which of the job's resource profiles gives its size.
    cores: int
    requested: int | None  # When the driver asked for it, if the log tells.
    started: int  # When it registered with the driver.
    ended: int
    was_given_back: bool = False
    is_lost: bool = False  # It was removed, although the job did not ask for that.


def time_of(item: Item) -> int:
    return item.required().number(lowest=_EARLIEST_TIME, highest=_LATEST_TIME)


def executors_of(log: EventLog, job_end: int) -> list[Executor]:
    """The executors, in the order of their starts. One that the log never removes ends at `job_end`."""
    executors = {}
    for event in log.events("ExecutorAdded"):
        info = event["Executor Info"]
        started = time_of(event["Timestamp"])
        executor = Executor(
            id=event["Executor ID"].name(),
            profile=info["Resource Profile Id"].number(),
            cores=info["Total Cores"].number(1),
            requested=info["Request Time"].number() or None,
            started=started,
            ended=max(started, job_end),
        )
        if executor.id != "driver":  # Spark may list the driver as an executor too.
            executors[executor.id] = executor
    for event in log.events("ExecutorRemoved"):
        removed = executors.get(event["Executor ID"].text())
        if removed and not (removed.was_given_back or removed.is_lost):  # Spark logs it again when the pod has gone.
            removed.ended = min(removed.ended, max(removed.started, time_of(event["Timestamp"])))
            removed.was_given_back = _GIVEN_BACK.search(event["Removed Reason"].text()) is not None
            removed.is_lost = not removed.was_given_back
    return sorted(executors.values(), key=lambda executor: executor.started)


def with_replacements_joined(executors: list[Executor], notes: Notes, job: str) -> list[Executor]:
    """The executors, with each lost one and its replacement as one. Their run times add up, without the wait between.

    The replacement is the next executor of the same profile that starts after the loss.
    """
    lost: defaultdict[int, deque[Executor]] = defaultdict(deque)
    for executor in sorted(executors, key=lambda executor: executor.ended):
        if executor.is_lost:
            lost[executor.profile].append(executor)
    first_of: dict[str, Executor] = {}  # By id: the first executor in its chain of replacements, which may be itself.
    replacements = {}
    for executor in executors:
        waiting = lost[executor.profile]
        first_of[executor.id] = executor
        if waiting and waiting[0].ended <= executor.started and waiting[0].started < executor.started:
            first_of[executor.id] = first_of[waiting.popleft().id]
            replacements[executor.id] = executor
    for replacement in replacements.values():
        first_of[replacement.id].ended += replacement.ended - replacement.started
        notes.assume("A lost executor and its replacement are one pod, which runs for as long as both did", job)
    return [executor for executor in executors if executor.id not in replacements]
