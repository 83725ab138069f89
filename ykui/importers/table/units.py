"""The units that people write in a table, in lower case. Each table here gives the size of each unit.

The sizes are in milliseconds for time, in thousandths for CPUs and GPUs, and in bytes for memory.
The readers of cells and of --map look units up here.
"""

import re
from collections.abc import Mapping

from yksched.units import DAY, HOUR, MINUTE, SECOND

Units = Mapping[str, int]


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


def unit_in_heading(heading: str, units: Units) -> str | None:
    """The unit at the end of a column's name, as in "Runtime (min)", "memory_mib" or "durationMs".

    It is None if the name ends in no unit.
    """
    match = _LAST_WORD.search(heading)
    if match is None:
        return None
    word = match[1].lower()
    is_in_brackets = heading.rstrip().endswith((")", "]"))
    if word not in units or (word in _UNITS_ONLY_IN_BRACKETS and not is_in_brackets):
        return None
    return word
