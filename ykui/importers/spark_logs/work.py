"""Makes groups of executors that run a log's work: as many as the job wanted, whatever it got."""

from collections.abc import Iterator, Mapping, Sequence
from math import ceil, floor
from statistics import median_low

from attrs import evolve

from yksched.scenario.apps import PodGroup
from yksched.scenario.spark import Spark, Stage, one_stage
from yksched.units import SECOND
from ykui.importers.kubernetes.workloads.spark import SparkConf
from ykui.importers.kubernetes.workloads.spark_settings import driver_settings
from ykui.importers.spark_logs.events import EventLog, Executor

_TASKS_PER_SLOT = 100  # Where a log has no tasks. It only has to be many.


class LoggedWork:
    """The `templates` are by resource profile, and include profile 0. Times are on the wall clock."""

    def __init__(
        self, log: EventLog, conf: SparkConf, executors: Sequence[Executor], templates: Mapping[int, PodGroup]
    ) -> None:
        self._log = log
        self._conf = conf
        self._executors = executors
        self._templates = templates
        version = next((event["Spark Version"].text() for event in log.events("LogStart")), "")
        self._settings = driver_settings(conf, version)
        # The driver begins to ask for executors just before it registers its own block manager.
        self.asked_at = max(log.started_at, min([log.driver_ready_at, *(each.started for each in executors[:1])]))

    @property
    def startup(self) -> int | None:
        """The least time from a request for an executor until it registered. It may include a wait for room."""
        if not self._executors:
            return None
        first = self._executors[0]
        if first.requested is not None:
            return max(0, min(_times_to_register(self._executors)))
        if self._first_count():
            return max(0, first.started - self.asked_at)
        if self._log.stages.has_tasks and self._settings.dynamic:
            return max(0, first.started - self._log.stages.first_job_at - self._settings.dynamic.backlog_timeout)
        return None

    def groups(self, ended_at: int) -> list[PodGroup]:
        """Empty if the log does not tell what the work was."""
        stages = self._stages(ended_at)
        if not stages:
            return []
        groups = []
        for profile, template in self._templates.items():
            spark = evolve(self._spark(profile), stages=tuple(stages.get(profile, ())))
            groups.append(evolve(template, spark=spark, count=self._first_count() if profile == 0 else 0))
        return [group for group in groups if group.spark and (group.spark.stages or group.count)]

    def _stages(self, ended_at: int) -> dict[int, list[Stage]]:
        """By profile."""
        if not self._executors or self._log.is_compacted or self._log.has_gaps:
            return {}
        if self._settings.dynamic is None and len(self._templates) > 1:
            return {}
        if not self._log.stages.has_tasks:
            return {} if self._settings.dynamic else {0: list(self._shared_time())}
        profiles = {executor.id: executor.profile for executor in self._executors}
        stages: dict[int, list[Stage]] = {}
        for stage, executor in self._log.stages.stages(self._ready_at(), ended_at):
            stages.setdefault(profiles.get(executor or "", 0), []).append(stage)
        return stages

    def _shared_time(self) -> tuple[Stage, ...]:
        slots = self._slots(0)
        work = slots * sum(executor.ended - executor.started for executor in self._executors)
        return one_stage(work, tasks=_TASKS_PER_SLOT * slots * self._first_count())

    def _first_count(self) -> int:
        """A cluster manager that is not told how many, such as Spark's own, gives what it has."""
        dynamic, count = self._settings.dynamic, self._conf.first_executors()
        if dynamic is not None:
            return min(count, dynamic.max or count)
        return max(1, count if self._conf["executor.instances"] else _most_at_once(self._executors, least=count))

    def _ready_at(self) -> int:
        """When the driver stopped waiting for its first executors."""
        needed = ceil(self._first_count() * self._settings.min_registered)
        times = [self.asked_at, *(executor.started for executor in self._executors)]
        gave_up_at = self.asked_at + self._settings.max_wait
        return min([*times[needed : needed + 1], gave_up_at, self._log.stages.first_job_at])

    def _spark(self, profile: int) -> Spark:
        spark, slots = self._settings, self._slots(profile)
        if slots != spark.slots_of(self._templates[profile].resources):
            spark = evolve(spark, slots=slots)
        if spark.dynamic and spark.dynamic.shuffle_timeout is None and not spark.shuffle_service:
            spark = evolve(spark, dynamic=evolve(spark.dynamic, shuffle_timeout=self._cleanup_time()))
        return spark

    def _cleanup_time(self) -> int | None:
        """How long executors with shuffle output were idle before they went, if any did.

        They go once the driver's garbage collector has freed the shuffle, which no setting foretells.
        """
        shufflers, last_tasks = self._log.stages.shufflers, self._log.stages.last_tasks
        gone = [each for each in self._executors if each.was_given_back and each.id in shufflers]
        idle = [max(0, each.ended - last_tasks[each.id]) for each in gone]
        return median_low(idle) // SECOND * SECOND if idle else None

    def _slots(self, profile: int) -> int:
        """The scarcest of an executor's cores and devices decides."""
        conf = self._conf
        cores = next((each.cores for each in self._executors if each.profile == profile), None)
        has = {"cpus": float(cores or conf["executor.cores"].number(1))}
        needs = {"cpus": float(conf["task.cpus"].number(1))}
        if profile == 0:
            for key in conf.under("task.resource"):
                name = key.removesuffix(".amount")
                needs[name] = conf[f"task.resource.{key}"].read(_amount, 0.0)
                has[name] = conf[f"executor.resource.{name}.amount"].read(_amount, 0.0)
        elif event := self._log.profile(profile):
            for amounts, key in ((needs, "Task Resource Requests"), (has, "Executor Resource Requests")):
                amounts |= {name: each["Amount"].read(_amount, 0.0) for name, each in event[key].entries().items()}
        fits = [floor(round(has[name] / need, 6)) for name, need in needs.items() if need and has.get(name)]
        return max(1, min(fits, default=1))


def _times_to_register(executors: Sequence[Executor]) -> Iterator[int]:
    """Only of those that were asked for while the job had none, and before any loss.

    The log may give any other the time of a later request than its own.
    """
    has_none_from = 0
    for executor in executors:
        if executor.requested is not None and executor.requested >= has_none_from:
            yield executor.started - executor.requested
        if executor.is_lost:
            return
        has_none_from = max(has_none_from, executor.ended)


def _amount(text: str) -> float:
    try:
        amount = float(text)
    except ValueError:
        amount = -1
    if not (amount == 0 or 1e-6 <= amount <= 1e9):
        raise ValueError(f"'{text}' is not an amount, such as 1 or 0.25")
    return amount


def _most_at_once(executors: Sequence[Executor], least: int) -> int:
    changes = sorted([*((each.started, 1) for each in executors), *((each.ended, -1) for each in executors)])
    most, count = least, 0
    for _, change in changes:
        count += change
        most = max(most, count)
    return most
