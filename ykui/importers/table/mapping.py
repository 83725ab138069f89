"""Reads the option --map, which says what each column of a table means. A fault is a ValueError with its cause."""

import re
from collections.abc import Mapping
from datetime import tzinfo
from zoneinfo import ZoneInfo

from attrs import define, frozen

from yksched.reading.scalars import suggestion
from yksched.units import DAY, HOUR, MINUTE, SECOND
from ykui.wording.text import listing

Units = Mapping[str, int]  # The size of each unit, by its name in lower case.


def _named(size: int, names: str) -> dict[str, int]:
    return dict.fromkeys(names.split(), size)


TIME_UNITS: Units = {
    **_named(1, "ms msec millis millisecond milliseconds"),
    **_named(SECOND, "s sec secs second seconds"),
    **_named(MINUTE, "m min mins minute minutes"),
    **_named(HOUR, "h hr hrs hour hours"),
    **_named(DAY, "d day days"),
}
# CPUs and GPUs are counted in thousandths.
CPU_UNITS: Units = {
    **_named(1, "m milli millis millicore millicores millicpu mcpu"),
    **_named(1000, "core cores cpu cpus vcpu vcpus vcore vcores"),
}
GPU_UNITS: Units = {**_named(1, "m milli"), **_named(1000, "gpu gpus")}
MEMORY_UNITS: Units = {
    **_named(1, "b byte bytes"),
    **_named(1000, "k kb"),
    **_named(1000**2, "m mb"),
    **_named(1000**3, "g gb"),
    **_named(1000**4, "t tb"),
    **_named(1024, "ki kib"),
    **_named(1024**2, "mi mib"),
    **_named(1024**3, "gi gib"),
    **_named(1024**4, "ti tib"),
}

# The last word of a name. It follows a separator, or starts with a capital after a small letter, as in durationMs.
_LAST_WORD = re.compile(r"(?:[\W_]|(?<=[a-z])(?=[A-Z]))([A-Za-z]+)[\W_]*$")
# Without brackets, these may mean something else. For example, min may be a minimum, and day may be a date.
_UNITS_ONLY_IN_BRACKETS = ("min", "day", "m", "d", "b", "k", "g", "t")


_EXAMPLE = "app=Job,at=Submitted,duration=Runtime,cpu=Cores,namespace=Team"
TIME_KEYS = ("at", "started", "ended")
DATED_KEYS = (*TIME_KEYS, "deadline")  # Their cells may hold a date.
_SIZE_KEYS = ("cpu", "memory", "gpu")
# The units that the column of each key may have.
UNITS: Mapping[str, Units] = {
    **dict.fromkeys((*DATED_KEYS, "duration"), TIME_UNITS),
    "cpu": CPU_UNITS,
    "memory": MEMORY_UNITS,
    "gpu": GPU_UNITS,
}

_JOB_KEYS = (
    *("app", "pod", *TIME_KEYS, "duration", "after", "deadline"),
    *("pods", *_SIZE_KEYS, "namespace", "queue", "user", "priority"),
)
_NODE_KEYS = ("node", "count", *_SIZE_KEYS, "price")
NUMBER_KEYS = (*UNITS, "pods", "priority", "count", "price")
_DECIMAL_MARKS = {"comma": ",", "point": "."}
_DATE_ORDERS = ("dmy", "mdy", "ymd")
_IS_TOTAL = {"total": True, "each": False}
# A column's name may have a comma in it, so only a comma before the next key ends a part.
_NEXT_PART = re.compile(r",(?=\s*[\w./-]+\s*=)")


@define
class Column:
    """One part of a --map: in duration=Runtime:min, the key, the column's name, and a hint on how to read its cells."""

    key: str
    name: str
    unit: str | None = None
    decimal_mark: str | None = None
    date_order: str | None = None
    zone: tzinfo | None = None
    is_total: bool | None = None  # Whether a size is that of the whole job, and not of each pod. None if not said.
    typed: str = ""  # The name with its hints.

    def with_hint(self, hint: str) -> str:
        """What the user would type to add a hint."""
        return f"{self.key}={self.typed}:{hint}"


@frozen
class ColumnMap:
    columns: Mapping[str, Column]  # By key.

    @property
    def is_for_nodes(self) -> bool:
        return "node" in self.columns

    @property
    def has_run_times(self) -> bool:
        return "duration" in self.columns or "ended" in self.columns

    @property
    def lack(self) -> str:
        """What a table of jobs needs beyond these columns, if anything. A known format may have that of its own."""
        columns = self.columns
        if self.is_for_nodes:
            return ""
        if "at" not in columns:
            return "at is needed: the column that says when each job was submitted"
        if not any(key in columns for key in _SIZE_KEYS):
            return "cpu, memory or gpu is needed: a column that says what each job asks for"
        if "ended" in columns and "started" not in columns and "duration" not in columns:
            return "ended needs started or duration too. Otherwise a job's wait would count as its run time"
        return ""

    def __str__(self) -> str:
        return ",".join(f"{column.key}={column.typed}" for column in self.columns.values())


def parse_map(text: str) -> ColumnMap:
    columns = {}
    for part in _NEXT_PART.split(text.strip(" ,")):
        key, _, typed = (each.strip() for each in part.partition("="))
        if not typed:
            raise ValueError(f"'{part}' is not key=column; write something like {_EXAMPLE}")
        if key in columns:
            raise ValueError(f"{key} is given twice")
        columns[key] = parse_column(key, typed)
    mapping = ColumnMap(columns)
    if mapping.is_for_nodes:
        _check_node_keys(columns)
    else:
        _check_job_keys(columns)
    return mapping


def parse_column(key: str, typed: str) -> Column:
    """Hints are taken from the end, since the name may have a colon too."""
    column = Column(key, name=typed, typed=typed)
    while key in NUMBER_KEYS:
        name, _, hint = column.name.rpartition(":")
        if not name or not _take_hint(column, hint.strip()):
            break
        column.name = name.strip()
    return column


def _take_hint(column: Column, hint: str) -> bool:
    """Store the hint in the column, or return False if the text is no hint for it."""
    if hint in _DECIMAL_MARKS:
        column.decimal_mark = _DECIMAL_MARKS[hint]
    elif column.key in UNITS and hint.lower() in UNITS[column.key]:
        column.unit = hint.lower()
    elif column.key in _SIZE_KEYS and hint in _IS_TOTAL:
        column.is_total = _IS_TOTAL[hint]
    elif column.key in DATED_KEYS and hint in _DATE_ORDERS:
        column.date_order = hint
    elif column.key in DATED_KEYS and (hint == "UTC" or re.fullmatch(r"[A-Za-z]+(/[\w+-]+)+", hint)):
        column.zone = _zone(hint)
    else:
        return False
    return True


def _zone(name: str) -> tzinfo:
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise ValueError(f"'{name}' is not a time zone, such as Europe/Berlin") from None


def _refuse_other_keys(columns: Mapping[str, Column], known: tuple[str, ...], subject: str) -> None:
    for key in columns:
        if key not in known:
            hint = suggestion(key, known) or f"; the keys are {listing(known, len(known))}"
            raise ValueError(f"'{key}' is not a key for a table of {subject}{hint}")


def _check_node_keys(columns: Mapping[str, Column]) -> None:
    _refuse_other_keys(columns, _NODE_KEYS, "nodes")
    if "cpu" not in columns or "memory" not in columns:
        raise ValueError("a table of nodes needs cpu and memory")


def _check_job_keys(columns: Mapping[str, Column]) -> None:
    _refuse_other_keys(columns, _JOB_KEYS, "jobs")
    if "pod" in columns and ("app" not in columns or "pods" in columns):
        raise ValueError("pod makes each row one pod of its app, so it needs app, and cannot go with pods")


def unit_in_heading(heading: str, units: Units) -> str | None:
    """The unit at the end of a column's name, as in "Runtime (min)", "memory_mib" or "durationMs"."""
    match = _LAST_WORD.search(heading)
    if match is None:
        return None
    word = match[1].lower()
    is_in_brackets = heading.rstrip().endswith((f"({match[1]})", f"[{match[1]}]", f"in {match[1]})"))
    if word not in units or (word in _UNITS_ONLY_IN_BRACKETS and not is_in_brackets):
        return None
    return word
