"""Reads the start and the end of each executor of a Spark job from its event log. `jobs.py` makes a pod of each.

Times are milliseconds of the wall clock.
"""

from collections import defaultdict, deque

from attrs import define

from ykui.importers.items import Item
from ykui.importers.notes import Notes
from ykui.importers.spark_logs.events import EventLog

_EARLIEST_TIME = 10**11  # A smaller number is not in milliseconds since 1970.
_LATEST_TIME = 10**14
# The reason that Spark logs when the job removes an executor on purpose, as dynamic allocation does.
_GIVEN_BACK = "killed by driver"


@define
class Executor:
    """One executor. It has `started` when it registers with the driver.

    `requested` is when the driver asked for it, or None if the log does not tell.
    `is_lost` says that it was removed although the job did not ask for that.
    """

    id: str
    profile: int  # Which of the job's resource profiles gives its size.
    cores: str
    requested: int | None
    started: int
    ended: int
    is_lost: bool = False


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
            cores=info["Total Cores"].text("1"),
            requested=info["Request Time"].number() or None,
            started=started,
            ended=max(started, job_end),
        )
        if executor.id != "driver":  # Spark may list the driver as an executor too.
            executors[executor.id] = executor
    for event in log.events("ExecutorRemoved"):
        removed = executors.get(event["Executor ID"].text())
        if removed:
            removed.ended = min(removed.ended, max(removed.started, time_of(event["Timestamp"])))
            removed.is_lost = _GIVEN_BACK not in event["Removed Reason"].text()
    return sorted(executors.values(), key=lambda executor: executor.started)


def with_replacements_joined(executors: list[Executor], notes: Notes, job: str) -> list[Executor]:
    """The executors without those that replaced a lost one. The lost one's end is moved later instead.

    A replacement goes on with the work of a lost executor. Their run times add up, without the wait between.
    It is the next executor of the same profile that starts after the loss. `job` names the job in the remark.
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
