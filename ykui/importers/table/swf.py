"""The Standard Workload Format of the Parallel Workloads Archive, version 2.2. A log is rewritten as a plain table."""

import math
import re
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from itertools import groupby
from typing import NamedTuple

from ykui.importers.notes import COST, WAITS, Notes
from ykui.importers.sources import InputFile, decoded
from ykui.importers.table.faults import BadRowError, BadRows
from ykui.importers.table.grids import Grid, Record
from ykui.importers.table.heading import Format

_COLUMNS = ("Job", "Submit", "Start", "Run", "Nodes", "Processors", "Memory", "User", "Group", "Queue", "Partition")
SWF = Format(
    name="a log in the Standard Workload Format",
    signature=(),
    columns={
        "app": ("Job",),
        "at": ("Submit",),
        "started": ("Start",),
        "duration": ("Run",),
        "pods": ("Nodes",),
        "cpu": ("Processors:total",),
        "memory": ("Memory:total",),
        "namespace": ("Group",),
        "user": ("User",),
    },
    advice="",
)

_HEADER = re.compile(r"^; *(\w+) *: *([0-9]{1,10})\s*$", re.MULTILINE)
_PARTS = (2, 3, 4)  # The statuses of a line that is one stretch of a job that was swapped out.
_CANCELLED = 5
_LARGEST_NUMBER = 1e15
_LATEST_SECOND = 10**11
_YEAR = 365 * 24 * 3600


class _Job(NamedTuple):
    """The fields of a line. Times are in seconds, memory is in KiB for each processor, and -1 means unknown."""

    number: float
    submit: float
    wait: float
    run: float
    processors: float
    cpu_time: float
    used_memory: float
    requested_processors: float
    requested_time: float
    requested_memory: float
    status: float
    user: float
    group: float
    executable: float
    queue: float
    partition: float
    preceding_job: float
    think_time: float


def swf_grid(source: InputFile, bad_rows: BadRows, notes: Notes, *, has_default_duration: bool) -> Grid:
    """The heading is at line 0. It lacks Start and Memory if no job tells them."""
    text = decoded(source.data)
    jobs = list(_joined(_lines(source.name, text, bad_rows, notes), notes))
    header = {name: int(value) for name, value in _HEADER.findall(text)}
    start = header.get("UnixStartTime", 0)
    if jobs and jobs[0][1].submit >= start > _YEAR:  # Some logs have Unix times, against the standard.
        start = 0
    node_size = _node_size(header)
    notes.assume(f"A job has a pod for each {'processor' if node_size == 1 else f'{node_size} processors'}")

    unknown = set()
    if all(job.wait < 0 for _, job in jobs):
        unknown.add("Start")
    if all(job.requested_memory <= 0 for _, job in jobs):
        unknown.add("Memory")
    names = [name for name in _COLUMNS if name not in unknown]

    def records() -> Iterator[Record]:
        for line, job in jobs:
            place = f"{source.name}:{line}"
            if job.status == _CANCELLED and job.run <= 0:
                notes.omit("Jobs that never started, so that their run time is not known", place)
            elif job.run < 0 and not has_default_duration:
                notes.omit("Jobs whose run time is not known. --duration gives them one", place)
            elif max(job.processors, job.requested_processors) < 0:
                notes.omit("Jobs whose processors are not known", place)
            else:
                if job.preceding_job > 0:
                    notes.omit("That a job follows another. It arrives when it really did", place, touches=WAITS)
                cells = _cells(job, start, node_size)
                yield line, [cells[name] for name in names]

    return Grid(source.name, [(0, names)], records)


def _lines(file: str, text: str, bad_rows: BadRows, notes: Notes) -> Iterator[tuple[int, _Job]]:
    count = len(_Job._fields)
    for line, content in enumerate(text.splitlines(), start=1):
        fields = content.partition(";")[0].split()
        if not fields or (line == 1 and not re.search("[0-9]", content)):  # Some logs name their fields there.
            continue
        try:
            job = _job(fields[:count])
        except ValueError as error:
            bad_rows.add(BadRowError(file, line, str(error)))
            continue
        if len(fields) > count and job.requested_memory > 0:
            remark = f"The memory in lines of more than {count} fields. They are a dialect, which may count in bytes"
            notes.omit(remark, file, touches=WAITS + COST)
            job = job._replace(requested_memory=-1)
        yield line, job


def _job(fields: list[str]) -> _Job:
    if len(fields) < len(_Job._fields):
        raise ValueError(f"has {len(fields)} fields, but the Standard Workload Format has {len(_Job._fields)}")
    job = _Job(*map(_number, fields))
    if max(job.submit, job.wait) > _LATEST_SECOND:
        raise ValueError("its times are too large to be seconds")
    return job


def _number(field: str) -> float:
    try:
        number = float(field)
    except ValueError:
        number = math.nan
    if not abs(number) < _LARGEST_NUMBER:
        raise ValueError(f"'{field[:40]}' is not a number of at most 15 digits")
    return number


def _joined(lines: Iterator[tuple[int, _Job]], notes: Notes) -> Iterator[tuple[int, _Job]]:
    """A job that was swapped out has a line for each stretch that it ran. It may have one for the whole too."""
    for number, group in groupby(lines, key=lambda each: each[1].number):
        of_one_job = list(group)
        wholes = [(line, job) for line, job in of_one_job if job.status not in _PARTS]
        if len(wholes) < len(of_one_job):
            notes.assume("Jobs that were swapped out run without a break", f"job-{number:.0f}", touches=WAITS)
        if wholes:
            yield from wholes
        else:
            line, first = of_one_job[0]
            yield line, first._replace(run=sum(job.run for _, job in of_one_job))


def _node_size(header: dict[str, int]) -> int:
    """The processors of each node of the logged machine. It is 1 if that is unknown, since such a pod fits anywhere."""
    processors, nodes = header.get("MaxProcs", 0), header.get("MaxNodes", 0)
    return processors // nodes if processors and nodes and processors % nodes == 0 else 1


def _cells(job: _Job, start: int, node_size: int) -> dict[str, str]:
    processors = math.ceil(job.processors if job.processors > 0 else max(0, job.requested_processors))
    return {
        "Job": _name("job", job.number),
        "Submit": _time(start, job.submit) if job.submit >= 0 else "",
        "Start": _time(start, job.submit + job.wait) if job.wait >= 0 else "",
        "Run": f"{round(job.run * 1000)}ms" if job.run >= 0 else "",
        "Nodes": str(math.ceil(processors / node_size)),
        "Processors": str(processors),
        "Memory": f"{math.ceil(job.requested_memory * processors)}Ki" if job.requested_memory >= 0 else "",
        "User": _name("user", job.user),
        "Group": _name("group", job.group),
        "Queue": _name("queue", job.queue),
        "Partition": _name("partition", job.partition),
    }


def _name(kind: str, number: float) -> str:
    return f"{kind}-{number:.0f}" if number >= 0 else ""


def _time(start: int, seconds: float) -> str:
    if start < _YEAR:  # The log does not say when it began.
        return f"{round(seconds * 1000)}ms"
    return (datetime.fromtimestamp(start, UTC) + timedelta(seconds=seconds)).isoformat()
