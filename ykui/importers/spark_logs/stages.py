"""Finds the graph of stages in a log's events, without the waits that the job happened to have.

A log names the stages whose shuffles a stage reads, but not what a job waited for. That is told from their times.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from attrs import define, field

from yksched.reading.items import Item
from yksched.scenario.spark import Stage
from ykui.importers.spark_logs.tasks import LoggedTasks, condensed

EVENTS = ("JobStart", "JobEnd", "StageSubmitted", "StageCompleted", "TaskEnd")


@define(eq=False)
class _Job:
    """What one action of the program runs."""

    start: int
    end: int | None = None
    stages: list["_Stage"] = field(factory=list)  # Those that it was the first to run.
    first_submission: int | None = None
    last_completion: int = 0


@define(eq=False)
class _Stage:
    id: int
    size: int
    rdd: int | None  # The last of those that it computes.
    parents: list[int]
    job: _Job
    tasks: LoggedTasks = field(factory=LoggedTasks)
    is_submitted: bool = False
    is_result: bool = False
    caches: bool = False
    reads: list["_Stage"] = field(factory=list)
    pause: int = 0  # From the end of the last stage of its job until it was submitted.


class FoundStage(NamedTuple):
    stage: Stage
    executor: str | None  # One that ran it. None for the driver's own time.


class LoggedStages:
    """It takes the events one by one, and keeps a few numbers of each."""

    def __init__(self) -> None:
        self.has_removed_an_executor = False
        self.last_tasks: dict[str, int] = {}  # By executor, when its last task ended.
        self.shufflers: set[str] = set()  # The executors that wrote shuffle output.
        self._parents: set[int] = set()
        self._jobs: dict[int, _Job] = {}
        self._stages: dict[int, _Stage] = {}
        self._by_rdd: dict[int | None, list[_Stage]] = {}  # Those that were submitted.

    @property
    def has_tasks(self) -> bool:
        """Before Spark 1.3, a job has no time."""
        return any(len(stage.tasks) for stage in self._stages.values()) and self.first_job_at > 0

    def add(self, kind: str, event: Item) -> None:
        """`kind` is one of `EVENTS`."""
        match kind:
            case "TaskEnd":
                self._add_task(event)
            case "JobStart":
                job = self._jobs[event["Job ID"].number()] = _Job(event["Submission Time"].number())
                for info in event["Stage Infos"]:
                    self._stage(info, job)
            case "JobEnd" if event["Job ID"].number() in self._jobs:
                self._jobs[event["Job ID"].number()].end = event["Completion Time"].number()
            case "StageSubmitted" if self._jobs:
                self._submit(event["Stage Info"])
            case "StageCompleted" if event["Stage Info"]["Stage ID"].number() in self._stages:
                stage = self._stages[event["Stage Info"]["Stage ID"].number()]
                stage.job.last_completion = event["Stage Info"]["Completion Time"].number() or stage.tasks.last_end

    def _add_task(self, event: Item) -> None:
        stage = self._stages.get(event["Stage ID"].number())
        if stage is not None and stage.is_submitted:
            stage.tasks.add(event, stage.size)
            stage.is_result = event["Task Type"].text() == "ResultTask"
            executor = event["Task Info"]["Executor ID"].text()
            self.last_tasks[executor] = stage.tasks.last_end
            if not stage.is_result:
                self.shufflers.add(executor)

    def _stage(self, info: Item, job: _Job) -> _Stage:
        """A stage that has not run yet belongs to the latest job that needs it."""
        number = info["Stage ID"].number()
        if number not in self._stages:
            rdd = max((each["RDD ID"].number() for each in info["RDD Info"]), default=None)
            parents = [each.number() for each in info["Parent IDs"]]
            self._parents.update(parents)
            self._stages[number] = _Stage(number, info["Number of Tasks"].number(), rdd, parents, job)
        stage = self._stages[number]
        if not stage.is_submitted and stage.job.end is not None:
            stage.job = job
        return stage

    def _submit(self, info: Item) -> None:
        number = info["Stage ID"].number()
        stage = self._stages.get(number) or self._stage(info, next(reversed(self._jobs.values())))
        job = stage.job
        time = info["Submission Time"].number() or max(job.start, job.last_completion)
        job.first_submission = job.first_submission or time
        if stage.is_submitted or self._is_run_again(stage, info["Number of Tasks"].number()):
            return
        stage.is_submitted = True
        stage.caches = any(_is_cached(rdd["Storage Level"]) for rdd in info["RDD Info"])
        stage.reads = list(dict.fromkeys(made for parent in stage.parents if (made := self._maker_of(parent))))
        stage.pause = max(0, time - job.last_completion) if job.last_completion else 0
        job.stages.append(stage)
        self._by_rdd.setdefault(stage.rdd, []).append(stage)

    def _maker_of(self, number: int) -> _Stage | None:
        """A later job lists a finished stage under a new id, and skips it. Its last RDD is the same."""
        stage = self._stages.get(number)
        if stage is None or stage.is_submitted:
            return stage
        same = self._by_rdd.get(stage.rdd, []) if stage.rdd is not None else []
        return next((each for each in reversed(same) if not each.is_result), None)

    def _is_run_again(self, stage: _Stage, tasks: int) -> bool:
        """Whether it only makes lost output of an earlier job again."""
        if tasks >= stage.size and not self.has_removed_an_executor:
            return False
        return stage.id in self._parents and self._maker_of(stage.id) is not None

    @property
    def first_job_at(self) -> int:
        return min(job.start for job in self._jobs.values())

    def stages(self, ready_at: int, ended_at: int) -> list[FoundStage]:
        """In the order in which they get slots. The driver's own time counts from `ready_at`, up to `ended_at`."""
        jobs = [job for job in self._jobs.values() if job.stages]
        for job in jobs:
            job.end = job.end or max(job.start, job.last_completion, *(stage.tasks.last_end for stage in job.stages))
        order = _JobOrder(jobs, ready_at)
        found = [each for job in sorted(jobs, key=_start) for each in _stages_of(job, *order.next_job(job))]
        last_jobs, last_end = order.at_the_end()
        if delay := _delay(ended_at - last_end):
            found.append(FoundStage(Stage("end", after=_last_stages(last_jobs), delay=delay), None))
        return found


def _is_cached(level: Item) -> bool:
    return level["Use Memory"].flag() or level["Use Disk"].flag()


def _start(job: _Job) -> int:
    return job.start


def _end(job: _Job) -> int:
    return job.end or job.start


class _JobOrder:
    """Tells which jobs each one waited for. It must be asked in the order of their starts.

    A job follows those that have ended and have no follower yet. If there are none, it is one of several that were
    started together. A job that reads shuffles does not follow those that ended before its shuffles were made, since
    with adaptive execution they are other branches of its query.
    """

    def __init__(self, jobs: Sequence[_Job], ready_at: int) -> None:
        self._ready_at = ready_at
        self._to_end = sorted(jobs, key=lambda job: (_end(job), job.start))[::-1]
        self._begun: set[_Job] = set()
        self._unfollowed: list[_Job] = []
        self._last_followed: list[_Job] = []

    def next_job(self, job: _Job) -> tuple[list[_Job], int]:
        """The jobs that it follows, and when the last of them ended."""
        while self._to_end and _end(self._to_end[-1]) <= job.start and self._to_end[-1] in self._begun:
            self._unfollowed.append(self._to_end.pop())
        self._begun.add(job)
        makers = {made.job for stage in job.stages for made in stage.reads if _end(made.job) <= job.start} - {job}
        made_at = max(map(_end, makers), default=0)
        followed = [each for each in self._unfollowed if _end(each) >= made_at or each in makers]
        if followed:
            self._unfollowed = [each for each in self._unfollowed if each not in followed]
            self._last_followed = followed
        else:
            followed = [each for each in self._last_followed if _end(each) >= made_at]
        followed = [*followed, *sorted(makers.difference(followed), key=_start)]
        return followed, max(map(_end, followed), default=self._ready_at)

    def at_the_end(self) -> tuple[list[_Job], int]:
        jobs = self._unfollowed + self._to_end
        return jobs, max(map(_end, jobs), default=self._ready_at)


def _stages_of(job: _Job, followed: Sequence[_Job], free_at: int) -> Iterator[FoundStage]:
    for stage in sorted(job.stages, key=lambda stage: stage.id):
        reads = tuple(str(made.id) for made in stage.reads)
        after: tuple[str, ...] = ()
        delay = stage.pause
        if not any(made.job is job for made in stage.reads):
            after = tuple(name for name in _last_stages(followed) if name not in reads)
            delay = (job.first_submission or job.start) - free_at
        tasks = condensed(stage.tasks.lengths())
        yield FoundStage(Stage(str(stage.id), tasks, reads, after, _delay(delay), stage.caches), stage.tasks.executor)


def _last_stages(jobs: Sequence[_Job]) -> tuple[str, ...]:
    """The names of those that no other stage of their job reads."""
    names = []
    for job in jobs:
        read = {made for stage in job.stages for made in stage.reads}
        names += [str(stage.id) for stage in job.stages if stage not in read]
    return tuple(names)


def _delay(time: int) -> int:
    return round(max(0, time), -1)
