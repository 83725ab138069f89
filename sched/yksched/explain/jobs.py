"""What holds a job up apart from the scheduler: the apps that it comes after, its other ranks, or a fatal loss."""

from enum import StrEnum, auto

from attrs import frozen

from yksched.cluster.jobs import Fatal, Job
from yksched.cluster.workload import Workload
from yksched.scheduler.state.asks import NEVER
from yksched.variants.daemon_sets import never_ends


class Fate(StrEnum):
    """Why an app has not finished."""

    TO_COME = auto()
    UNDER_WAY = auto()
    # An app with any of the rest never will.
    STUCK = auto()  # Nothing more can happen, and some of its pods have not started.
    RUNS_FOR_EVER = auto()
    REJECTED = auto()
    KILLED = auto()
    GANG_FAILED = auto()
    FAILED = auto()
    LOST_A_POD = auto()  # Nothing replaced it.

    @property
    def is_final(self) -> bool:
        return self not in (Fate.TO_COME, Fate.UNDER_WAY)


@frozen(kw_only=True)
class FatalLoss:
    cause: Fatal
    at: int
    pod: str
    why: str
    backoff_limit: int | None


@frozen(kw_only=True)
class Awaited:
    """The apps that must finish before an app is submitted."""

    unfinished: tuple[str, ...]
    finished: int
    delay: int
    held_by: str  # The app along its chain that holds it up, and that waits for no other itself.
    fate: Fate  # Of that app.
    failure: FatalLoss | None  # Likewise.


@frozen(kw_only=True)
class Together:
    """How far the pods that work together have come."""

    running: int
    missing: int
    worked: int  # How long all of them have run at once.
    work: int | None  # How long they must. None if that is for ever, or until another group ends.
    idle: int  # How long some held a node and waited for the rest, up to `idle_since`.
    idle_since: int | None


def awaited_of(workload: Workload, job: Job, *, has_settled: bool) -> Awaited | None:
    """None unless the app still waits for others."""
    if job.submit_at != NEVER or job.killed:
        return None
    awaited = workload.followers.awaited_by(job.id)
    unfinished = tuple(app_id for app_id in awaited if workload.jobs[app_id].finished_at is None)
    held_by = next(each for each in reversed(chain_to(workload, job)) if each.submit_at != NEVER or each.killed)
    return Awaited(
        unfinished=unfinished,
        finished=len(awaited) - len(unfinished),
        delay=job.spec.delay,
        held_by=held_by.id,
        fate=fate_of(workload, held_by, has_settled=has_settled),
        failure=fatal_loss_of(held_by),
    )


def chain_to(workload: Workload, job: Job) -> list[Job]:
    """The apps that decide when this one is submitted, the earliest first, and then the app itself.

    Of those that an app comes after, that is one that will never finish, or else the last to finish.
    """
    jobs = workload.jobs
    called_off = workload.followers.called_off(jobs) if job.submit_at == NEVER else {}

    def lateness(other: Job) -> tuple[bool, int]:
        return other.is_given_up or other.id in called_off, NEVER if other.finished_at is None else other.finished_at

    chain = [job]
    while awaited := workload.followers.awaited_by(job.id):
        last = max((jobs[app_id] for app_id in awaited), key=lateness)
        if last.finished_at is not None and last.finished_at + job.spec.delay < job.submit_at:  # Its `at` was later.
            break
        chain.append(job := last)
    return chain[::-1]


def fate_of(workload: Workload, job: Job, *, has_settled: bool) -> Fate:
    """Of an app that has not finished, and waits for no other. A run `has_settled` when nothing more can happen."""
    if job.killed:
        return Fate.KILLED
    if job.admission is None:
        return Fate.TO_COME
    if job.admission.refusal:
        return Fate.REJECTED
    if job.failed:
        return Fate.GANG_FAILED
    if job.failure:
        return Fate.FAILED
    if job.lost_pod:
        return Fate.LOST_A_POD
    if any(pods.count and not pods.spark and never_ends(pods) for pods in job.spec.pods):
        return Fate.RUNS_FOR_EVER
    if has_settled:
        pods = (workload.pods[name] for name in job.pods)
        return Fate.RUNS_FOR_EVER if job.pods and all(ask.started for ask in pods) else Fate.STUCK
    return Fate.UNDER_WAY


def together_of(job: Job, now: int) -> Together | None:
    """None unless some pod that works together with others has started."""
    ranks = job.ranks
    if ranks is None or not (ranks.running or ranks.idle or ranks.worked(now)):
        return None
    groups = [pods for pods in job.spec.pods if pods.together and pods.until is None]
    durations = [each for pods in groups for each in pods.durations or (pods.duration,)]
    return Together(
        running=len(ranks.running),
        missing=0 if job.is_given_up else sum(ranks.missing.values()),
        worked=ranks.worked(now),
        work=None if None in durations else max((each or 0 for each in durations), default=None),
        idle=ranks.idle,
        idle_since=None if job.is_given_up else ranks.idle_since,
    )


def fatal_loss_of(job: Job) -> FatalLoss | None:
    failure = job.failure
    if failure is None:
        return None
    limit = job.spec.backoff_limit if failure.cause is Fatal.BACKOFF_LIMIT else None
    return FatalLoss(cause=failure.cause, at=failure.at, pod=failure.pod, why=failure.why, backoff_limit=limit)
