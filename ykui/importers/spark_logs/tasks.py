"""The tasks of a logged stage: how long each took, and a short form of those times that schedules much the same."""

from collections.abc import Sequence
from heapq import nlargest

from yksched.reading.items import Item
from yksched.scenario.spark import Tasks

_MOST_STEPS = 6
_LEAST_STEP = 1.1  # Of two tasks that could end last, the shorter is kept only if they differ by this factor.
_MOST_STRAGGLERS = 8
_STRAGGLER = 3  # Times the stage's mean.
_DIGITS = 3  # Of a length.

# These attempts ended through no fault of their own, or repeat an earlier end. A run makes its own losses.
_NOT_THE_TASKS_DOING = ("Resubmitted", "FetchFailed", "TaskCommitDenied")


class LoggedTasks:
    """By partition, since each attempt of a stage numbers its tasks anew."""

    def __init__(self) -> None:
        self.executor: str | None = None  # One that ran a task.
        self.last_end = 0
        self._lengths: dict[int, int] = {}  # Of each first success.
        self._failures: dict[int, int] = {}  # The time of the attempts that failed by themselves.
        self._speculative_ends: dict[int, int] = {}  # Where a second copy of the task won.
        self._killed: dict[int, tuple[int, int]] = {}  # The launch and the end of the first attempt that was killed.

    def __len__(self) -> int:
        return len(self._lengths)

    def add(self, event: Item, size: int) -> None:
        """Take the end of a task. The stage has `size` partitions."""
        info, reason = event["Task Info"], event["Task End Reason"]
        ending = reason["Reason"].text("Success")
        launch, end = info["Launch Time"].number(), info["Finish Time"].number()
        if not 0 < launch <= end or ending in _NOT_THE_TASKS_DOING:
            return
        partition = info["Partition ID"].number(-1, lowest=-1)
        if partition < 0:  # Before Spark 3.3 there is none, so later attempts can only fill the gaps.
            is_first_attempt = event["Stage Attempt ID"].number() == 0
            if not is_first_attempt and len(self) >= size:
                return
            partition = info["Index"].number(len(self)) if is_first_attempt else size + len(self)
        self.executor = self.executor or info["Executor ID"].text()
        self.last_end = max(self.last_end, end)
        if ending == "TaskKilled":
            if not info["Speculative"].flag():
                self._killed.setdefault(partition, (launch, end))
        elif partition in self._lengths:
            return
        elif ending == "Success":
            self._lengths[partition] = end - launch
            if info["Speculative"].flag():
                self._speculative_ends[partition] = end
        elif ending != "ExecutorLostFailure" or reason["Exit Caused By App"].flag():
            self._failures[partition] = self._failures.get(partition, 0) + end - launch

    def lengths(self) -> list[int]:
        """In the order of their partitions. A task lasts from its first launch, and its own failures are part of it."""
        lengths = self._lengths.copy()
        for partition, (launch, end) in self._killed.items():
            if partition in self._speculative_ends:
                lengths[partition] = max(lengths[partition], self._speculative_ends[partition] - launch)
            elif partition not in lengths:  # Its stage was cancelled.
                lengths[partition] = end - launch
        for partition, length in self._failures.items():
            lengths[partition] = lengths.get(partition, 0) + length
        return [lengths[partition] for partition in sorted(lengths)]


def condensed(lengths: Sequence[int]) -> tuple[Tasks, ...]:
    """The few tasks whose own length and place matter are kept. Those between two of them get their mean."""
    tasks: list[Tasks] = []
    start = 0
    for index in [*sorted(_could_end_last(lengths) | _stragglers(lengths)), len(lengths)]:
        for part in (lengths[start:index], lengths[index : index + 1]):
            if not part:
                continue
            length = max(1, _rounded(sum(part) / len(part)))
            before = tasks.pop().number if tasks and tasks[-1].length == length else 0
            tasks.append(Tasks(before + len(part), length))
        start = index + 1
    return tuple(tasks)


def _rounded(time: float) -> int:
    return round(float(f"{time:.{_DIGITS}g}"))


def _could_end_last(lengths: Sequence[int]) -> set[int]:
    """Tasks are launched in order, so with any number of slots the last to end is longer than all that follow it."""
    steps = []
    longest = -1
    for index in range(len(lengths) - 1, -1, -1):
        if lengths[index] > longest:
            steps.append(index)
            longest = lengths[index]
    kept = steps[-1:]
    for index in reversed(steps):
        if lengths[index] * _LEAST_STEP < lengths[kept[-1]]:
            kept.append(index)
    return set(kept[:_MOST_STEPS])


def _stragglers(lengths: Sequence[int]) -> set[int]:
    """Each keeps a slot from the others for long."""
    least = _STRAGGLER * sum(lengths) / max(1, len(lengths))
    found = [index for index, length in enumerate(lengths) if length > least]
    return set(nlargest(_MOST_STRAGGLERS, found, key=lengths.__getitem__))
