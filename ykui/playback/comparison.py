"""A run, line by line beside its golden or another run. The worker aligns them, and gives way to keys."""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from yksched.alignment import Kind, Stretch, align_in_steps
from yksched.decisions import Decision, Op
from ykui.playback.run import Run, RunState
from ykui.playback.state import KeepGoing, Status, for_at_most

_SLICE_WHILE_PLAYING = 0.02  # Real seconds.


class Pair(NamedTuple):
    """One line of a comparison. A side that lacks the decision has None."""

    kind: Kind
    expected: int | None  # An index.
    actual: int | None


class Comparison:
    """Two aligned traces, whose lines are counted from 0. Once built it never changes, so any thread may read it.

    With `until`, the runs are not known to their ends, and it has only what they decide before that time.
    """

    def __init__(self, expected: Sequence[Decision], actual: Sequence[Decision], until: int | None = None) -> None:
        self.expected = expected
        self.actual = actual
        self.until = until
        self.length = 0
        self.counts: Counter[Kind] = Counter()
        self.differences: list[int] = []  # The lines that differ.
        self.places: list[int] = []  # For each of those, its `place_of`.
        self.blocks: list[int] = []  # The lines that differ, and do not follow one that does.
        self._stretches: list[Stretch] = []
        self._starts: list[int] = []  # The first line of each stretch.

    @staticmethod
    def of(expected: Sequence[Decision], actual: Sequence[Decision]) -> "Comparison":
        comparison = Comparison(expected, actual)
        for _ in comparison.build():
            pass
        return comparison

    def build(self) -> Iterator[None]:
        for stretch in align_in_steps(self.expected, self.actual):
            if stretch:
                self._add(stretch)
            yield

    def _add(self, stretch: Stretch) -> None:
        lines = range(self.length, self.length + stretch.size)
        self.length = lines.stop
        self.counts[stretch.kind] += len(lines)
        last = self._stretches[-1] if self._stretches else None
        if last and last.kind is stretch.kind is Kind.SAME:  # They fold as one.
            expected = range(last.expected.start, stretch.expected.stop)
            self._stretches[-1] = Stretch(Kind.SAME, expected, range(last.actual.start, stretch.actual.stop))
            return
        self._stretches.append(stretch)
        self._starts.append(lines.start)
        if stretch.kind is Kind.SAME:
            return
        if last is None or last.kind is Kind.SAME:
            self.blocks.append(lines.start)
        self.differences += lines
        first = min(stretch.actual.start + 1, len(self.actual))
        self.places += range(first, first + len(lines)) if stretch.actual else [first] * len(lines)

    def stretch_at(self, line: int) -> tuple[Kind, range]:
        """The kind of the stretch that has this line, and all of its lines."""
        index = bisect_right(self._starts, line) - 1
        stretch, start = self._stretches[index], self._starts[index]
        return stretch.kind, range(start, start + stretch.size)

    def pair_at(self, line: int) -> Pair:
        index = bisect_right(self._starts, line) - 1
        (kind, expected, actual), offset = self._stretches[index], line - self._starts[index]
        return Pair(kind, expected[offset] if expected else None, actual[offset] if actual else None)

    def place_of(self, line: int) -> int:
        """The number of the run's decision on this line or, if it has none there, of its next one."""
        actual = self.pair_at(line).actual
        return self.places[bisect_left(self.differences, line)] if actual is None else actual + 1

    def line_of(self, number: int) -> int:
        """The line of the run's decision with this number, or the nearest line."""
        index = bisect_left(self._stretches, number, key=lambda stretch: stretch.actual.stop)
        if index == len(self._stretches):
            return self.length - 1
        return max(0, self._starts[index] + number - 1 - self._stretches[index].actual.start)


class Comparer:
    """Keeps a run's comparison up to date. Until the run's end is known, it aligns anew when twice as much is."""

    def __init__(self, run: Run, other: Run | None) -> None:
        self.comparison: Comparison | None = None
        self.other = other  # None compares with the golden.
        self._run = run
        self._steps: Iterator[None] | None = None

    def work(self, state: RunState, keep_going: KeepGoing) -> bool:
        if self.comparison and self.comparison.until is None:
            return False
        if state.status is Status.PLAYING:
            keep_going = for_at_most(_SLICE_WHILE_PLAYING, keep_going)
        if self._steps is None:
            self._steps = self._compare(may_run_other=state.status is not Status.PLAYING)
        earlier = self.comparison
        for _ in self._steps:
            if not keep_going():
                return False
        self._steps = None
        return self.comparison is not earlier

    def _compare(self, *, may_run_other: bool) -> Iterator[None]:
        run, other = self._run, self.other
        # The player works out one whole run before the other, and nothing could be compared until then.
        while may_run_other and other and not other.look_ahead.is_done and _reach(other) < _reach(run):
            other.work_ahead(lambda: False)
            yield
        runs = [run, other] if other else [run]
        until = min((_reach(each) for each in runs if not _has_ended(each)), default=None)
        expected = _decisions(other) if other else run.cursor.golden or []
        counts = _count_before(expected, until), _count_before(_decisions(run), until)
        if earlier := self.comparison:
            is_last = all(each.look_ahead.is_done for each in runs) and until != earlier.until
            if not (until is None or is_last or counts[1] >= 2 * len(earlier.actual)):
                return
        if counts[1]:
            comparison = Comparison(expected[: counts[0]], _decisions(run)[: counts[1]], until)
            yield from comparison.build()
            self.comparison = comparison


def comparer_of(state: RunState) -> Comparer | None:
    """With two runs open, the one that is shown is compared with the other, and not with its golden."""
    other = next((run for run in state.compared if run is not state.run), None)
    if other is None and state.cursor.golden is None:
        return None
    return state.cache.get(Comparer, lambda: Comparer(state.run, other), other)


def update_comparison(state: RunState, keep_going: KeepGoing) -> bool:
    """Return whether there is a new one."""
    comparer = comparer_of(state)
    return comparer is not None and comparer.work(state, keep_going)


def comparison_of(state: RunState) -> Comparison | None:
    comparer = comparer_of(state)
    return comparer.comparison if comparer else None


def golden_comparison(state: RunState) -> Comparison | None:
    return None if state.compared else comparison_of(state)


def _decisions(run: Run) -> list[Decision]:
    return run.cursor.time_machine.decisions


def _reach(run: Run) -> int:
    return run.cursor.time_machine.furthest_time


def _has_ended(run: Run) -> bool:
    decisions = _decisions(run)
    return bool(decisions) and decisions[-1].op is Op.END


def _count_before(decisions: Sequence[Decision], until: int | None) -> int:
    if until is None:
        return len(decisions)
    return bisect_left(decisions, until, key=lambda decision: until if decision.t is None else decision.t)
