"""What made a Spark job take as long as it did. It is compared with runs of the same job alone, with unlimited room."""

from collections.abc import Sequence
from enum import StrEnum, auto
from graphlib import TopologicalSorter
from typing import NamedTuple

from attrs import evolve

from yksched.cluster.jobs import Job
from yksched.cluster.spark.driver import Driver
from yksched.cluster.spark.stages import Node, Run
from yksched.engine.simulation import Simulation
from yksched.explain.waits.causes import IN_SHIM
from yksched.explain.waits.profile import WaitProfile
from yksched.scenario.apps import MAX_PODS, AppGroup, PodGroup
from yksched.scenario.model import Scenario
from yksched.scenario.nodes import NodeGroup
from yksched.scenario.spark import Stage
from yksched.units import SECOND

_SLOT = {"pods": 1}
_ENDLESS_NODE = NodeGroup(name="node", capacity={"pods": 2 * MAX_PODS})
_DRIVER = "/driver"  # No group of a scenario has a slash in its name.


class Brake(StrEnum):
    """What a part of a job's time is due to."""

    ROOM = auto()  # Its pods waited.
    LOST_WORK = auto()
    CHAIN = auto()  # The longest task of each stage on its longest path, and the driver's time in between.
    OWN_SETTINGS = auto()  # It asks for fewer executors than it has tasks for, or asks late.
    STARTUP = auto()  # Of its executors, with the shim's ticks.


class StageLife(NamedTuple):
    stage: Stage
    runs: tuple[Run, ...]  # One that is under way ends with the profile.
    has_ended: bool


class Pace(NamedTuple):
    """Times count from the app's submission."""

    took: int  # So far, unless it `is_done`.
    is_done: bool
    alone: int  # How long it takes with all the room that it asks for.
    parts: dict[Brake, int]  # They add up to the longer of those two. The largest comes first.
    is_rough: bool  # Its real stages and tasks are not known, so it has none to tell of.
    chain: tuple[Stage, ...]
    stages: tuple[StageLife, ...]
    most_executors: int | None  # That its settings allow, of its first group. None if there is no limit.
    lost_executors: int
    lost_tasks: int
    lost_work: int  # Summed over those tasks.
    started_over: int  # The time that it lost with its driver.


def stage_lives(profile: WaitProfile, app: str) -> tuple[StageLife, ...]:
    """Those with tasks, in the order of the file. Empty unless they are known, and the job's driver has begun."""
    job = _spark_job(profile, app)
    if job is None or job.spark is None or _is_rough(job):
        return ()
    stages = job.spark.stages
    runs: list[list[Run]] = [[] for _ in stages.graph.value]
    for run in stages.runs:
        runs[run.stage].append(run)
    if stages.active:
        end = _last_moment(job, profile, max(stages.active.values()))
        launches = {number: time for slots in stages.slots for number, time in slots.first_launches_by(end).items()}
        for number, since in stages.active.items():
            runs[number].append(Run(number, since, launches.get(number, end), end))
    return tuple(
        StageLife(node.stage, tuple(runs[number]), number in stages.ended)
        for number, node in enumerate(stages.graph.value)
        if node.stage.tasks
    )


def _spark_job(profile: WaitProfile, app: str) -> Job | None:
    job = profile.records[app].job if app in profile.records else None
    return job if job is not None and job.spark is not None else None


def _is_rough(job: Job) -> bool:
    return any(group.spark.rough for group in job.spec.pods if group.spark)


def _first_executors(job: Job) -> PodGroup:
    return next(group for group in job.spec.pods if group.spark)


def _last_moment(job: Job, profile: WaitProfile, since: int) -> int:
    if not job.is_given_up or job.pods:
        return profile.until
    return max([since, *(pod.ended or 0 for pod in profile.records[job.id].pods)])


def pace_of(profile: WaitProfile, app: str) -> Pace | None:
    """None unless it is a Spark job whose driver has begun."""
    job = _spark_job(profile, app)
    if job is None or job.spark is None:
        return None
    driver, record = job.spark, profile.records[app]
    record.times_alone = record.times_alone or (
        _time_alone(job, with_startup=True),
        _time_alone(job, with_startup=False),
    )
    alone, without_startup = record.times_alone
    took = (driver.ended_at or _last_moment(job, profile, job.submit_at)) - job.submit_at
    if driver.ended_at is not None:  # With pods that ran already, or by luck in the order of tasks, it can be quicker.
        alone = min(alone, took)
    without_startup = min(alone, without_startup)
    is_rough = _is_rough(job)
    chain, chain_time = ((), 0) if is_rough else _longest_chain(driver.stages.graph.value)
    chain_time = min(chain_time, without_startup)
    started_over = (driver.began_at or 0) - (driver.first_began_at or 0)
    excess = max(0, took - alone)
    lost = _time_lost(profile, job, driver, excess, started_over)
    parts = {
        Brake.ROOM: excess - lost,
        Brake.LOST_WORK: lost,
        Brake.CHAIN: chain_time,
        Brake.OWN_SETTINGS: without_startup - chain_time,
        Brake.STARTUP: alone - without_startup,
    }
    first = _first_executors(job)
    dynamic = first.spark.dynamic if first.spark else None
    return Pace(
        took=took,
        is_done=driver.ended_at is not None,
        alone=alone,
        parts={brake: time for brake, time in sorted(parts.items(), key=lambda part: -part[1]) if time},
        is_rough=is_rough,
        chain=chain,
        stages=stage_lives(profile, app),
        most_executors=dynamic.max if dynamic else first.count,
        lost_executors=driver.lost_executors,
        lost_tasks=0 if is_rough else driver.stages.lost_tasks,
        lost_work=driver.stages.lost_work,
        started_over=started_over,
    )


def _longest_chain(graph: Sequence[Node]) -> tuple[tuple[Stage, ...], int]:
    """Its stages in order, and how long they take with a slot for every task."""
    order = TopologicalSorter({number: node.followers for number, node in enumerate(graph)}).static_order()
    times: dict[int, int] = {}  # From when a stage is free to come until the end of all that follow it.
    for number in order:
        stage = graph[number].stage
        times[number] = stage.delay + stage.longest + max((times[each] for each in graph[number].followers), default=0)
    chain = []
    choices = list(range(len(graph)))
    while choices:
        node = graph[max(choices, key=times.__getitem__)]
        chain.append(node.stage)
        choices = node.followers
    return tuple(chain), max(times.values(), default=0)


def executors_alone(job: Job, group: PodGroup) -> int:
    """How many pods of this group the job starts if it has all the room that it asks for, up to its maximum."""
    return min(group.most_pods, _run_alone(job, with_startup=True).groups[group.name].started)


def _time_alone(job: Job, *, with_startup: bool) -> int:
    alone = _run_alone(job, with_startup=with_startup)
    return alone.groups[_first_executors(job).name].done_at - alone.submit_at


def _run_alone(job: Job, *, with_startup: bool) -> Job:
    executors = [group for group in job.spec.pods if group.spark]
    groups = [_unhindered(group, with_startup) for group in executors]
    if owner := next((group for group in job.spec.pods if group.name == executors[0].after), None):
        delay = owner.delay_of(0) if with_startup else 0
        groups.insert(0, PodGroup(name=_DRIVER, resources=_SLOT, delay=delay, until=groups[0].name))
        groups[1:] = [evolve(group, after=_DRIVER) for group in groups[1:]]
    app = AppGroup(id="app", pods=tuple(groups), tags={"namespace": "default"}, at=job.submit_at % SECOND)
    simulation = Simulation(Scenario(nodes=(_ENDLESS_NODE,), apps=(app,), shim=with_startup and job.shim is not None))
    while not simulation.finished:
        simulation.step()
    simulation.close()
    return simulation.workload.jobs[app.id]


def _unhindered(group: PodGroup, with_startup: bool) -> PodGroup:
    """The same executors, which fit anywhere."""
    assert group.spark is not None
    spark = evolve(group.spark, slots=group.spark.slots_of(group.resources))
    free = PodGroup(name=group.name, resources=_SLOT, count=group.count, delays=group.delays, spark=spark)
    return evolve(free, delay=group.delay) if with_startup else evolve(free, spark=evolve(spark, startup=0))


def _time_lost(profile: WaitProfile, job: Job, driver: Driver, excess: int, started_over: int) -> int:
    """The part of the `excess` that is due to lost work, and not to waiting.

    The two overlap, so this is an estimate. Apart from the driver's own wait and its restarts, the excess is shared
    out by the time that executors spent on each.
    """
    if not driver.lost_executors and not started_over:
        return 0
    record = profile.records[job.id]
    executors = {group.name for group in job.spec.pods if group.spark}
    first = _first_executors(job)
    assert first.spark is not None
    waited = driver_waited = 0
    for pod in record.pods:
        time = sum(span.length for span in pod.life(record, profile.until).spans if span.cause not in (None, IN_SHIM))
        if pod.template.group in executors:
            waited += time
        elif pod.template.group == first.after and pod.created <= job.submit_at:
            driver_waited = max(driver_waited, time)
    redone = driver.stages.lost_work / first.spark.slots_of(first.resources)
    redone += driver.lost_executors * first.spark.startup
    shared = max(0, excess - driver_waited - started_over)
    return min(excess, started_over + round(shared * (redone / (redone + waited) if waited else 1)))
