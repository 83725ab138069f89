"""The numbers of every cycle. A stretch of identical idle cycles is one row."""

from array import array
from bisect import bisect_right
from struct import Struct
from typing import Final, NamedTuple

from yksched.decisions import Op

# A row's outcome is stored as its index here. None: the cycle decided nothing.
OUTCOMES: tuple[Op | None, ...] = (None, *Op)
OUTCOME_INDEX: Final = {outcome: index for index, outcome in enumerate(OUTCOMES)}


class CycleRow(NamedTuple):
    """One cycle, or a stretch of cycles that decided nothing and had the same counts."""

    first: int  # The number of its first cycle.
    t: int
    outcome_index: int
    apps_tried: int
    nodes_tried: int
    running: int  # Pods, after the cycle.
    pending: int
    total_ns: int  # Time of this machine, for the cycles that were really run.
    runs: int  # How many of its cycles were really run.
    cycles: int  # Skipped ones too.

    @property
    def outcome(self) -> Op | None:
        return OUTCOMES[self.outcome_index]

    @property
    def mean_ns(self) -> int:
        return self.total_ns // max(1, self.runs)


_WIDTH: Final = len(CycleRow._fields)
_OFFSETS: Final = {name: offset for offset, name in enumerate(CycleRow._fields)}
# Where the fields of the last row are, counted from the end of the array.
_OUTCOME, _TOTAL_NS, _RUNS, _CYCLES = (
    _OFFSETS[name] - _WIDTH for name in ("outcome_index", "total_ns", "runs", "cycles")
)
_pack = Struct(f"{_WIDTH}q").pack  # With frombytes, three times as fast as extend.


class CycleLog:
    """Rows lie end to end in one array, which costs the garbage collector nothing."""

    def __init__(self) -> None:
        self._numbers = array("q")
        self.last_cycle = 0

    def __len__(self) -> int:
        return len(self._numbers) // _WIDTH

    def __getitem__(self, index: int) -> CycleRow:
        return CycleRow._make(self._numbers[index * _WIDTH : (index + 1) * _WIDTH])

    def column(self, name: str, start: int, stop: int) -> "array[int]":
        """One field of the rows from `start` up to `stop`."""
        return self._numbers[start * _WIDTH + _OFFSETS[name] : stop * _WIDTH : _WIDTH]

    def rows_until(self, cycle: int) -> int:
        """How many rows begin at or before this cycle."""
        return self._rows_up_to("first", cycle)

    def rows_until_time(self, time: int) -> int:
        """How many rows begin at or before this time."""
        return self._rows_up_to("t", time)

    def _rows_up_to(self, name: str, value: int) -> int:
        places = range(_OFFSETS[name], len(self._numbers), _WIDTH)
        return bisect_right(places, value, key=self._numbers.__getitem__)

    def add(
        self, cycle: int, t: int, outcome: Op | None, apps: int, nodes: int, running: int, pending: int, ns: int
    ) -> None:
        """Note a cycle that was run. If a replay runs it again, its first figures stay."""
        if cycle <= self.last_cycle:
            return
        self.last_cycle = cycle
        numbers = self._numbers
        # An idle cycle joins the last row, if that row is idle too (outcome 0) and has the same four counts.
        if outcome is None and numbers[_OUTCOME:_TOTAL_NS].tolist() == [0, apps, nodes, running, pending]:
            numbers[_TOTAL_NS] += ns
            numbers[_RUNS] += 1
            numbers[_CYCLES] += 1
        else:
            numbers.frombytes(_pack(cycle, t, OUTCOME_INDEX[outcome], apps, nodes, running, pending, ns, 1, 1))

    def add_skipped(self, last_cycle: int) -> None:
        """Add the skipped cycles, up to the one with this number, to the last row. They would have gone as it did."""
        if last_cycle > self.last_cycle:
            self._numbers[_CYCLES] += last_cycle - self.last_cycle
            self.last_cycle = last_cycle
