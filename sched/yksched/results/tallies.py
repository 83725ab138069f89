"""What has happened to each app and each queue so far, and the figures that follow from it."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from yksched.cluster.waits import Backlog, PodStart, Unsubmitted
from yksched.decisions import Why
from yksched.resources import Resource
from yksched.results.meters import UsageMeter
from yksched.results.model import (
    AppResult,
    Certainty,
    Ending,
    LostWork,
    Outcome,
    QueueResult,
    Wait,
    WaitList,
    is_gpu,
    lost_by_cause,
)
from yksched.units import HOUR, MILLICORES_PER_CORE


class _Loss(NamedTuple):
    """The pods of one group that were lost for one cause."""

    pods: int
    ms: int  # How long they had run, added up.
    request: Resource


class AppTally:
    """What has happened to one app so far."""

    def __init__(self, submitted_at: int) -> None:
        self.submitted_at = submitted_at
        self.queue: str | None = None
        self.rejected = False
        self.failed = False
        self.first_start: int | None = None
        self.last_end: int | None = None
        # These four count pods. The last two include placeholders.
        self.started = 0
        self.ended = 0
        self.preempted = 0
        self.evicted = 0
        self.waits: list[int] = []  # Of the pods that have started.
        self.lower_bounds: list[int] = []  # Of those that started while `Collector.waits_are_bounds` was set.
        self._losses: dict[str, dict[str, _Loss]] = {}  # By group, and then by cause.
        self._cause_of: dict[str, str] = {}  # By the name of each lost pod.
        self.latest_cause: str = Why.OWNER_DELETED  # Why a pod of it was last told to leave, or lost its node.
        self.setback_ms = 0
        self._last_loss_at: int | None = None

    @property
    def running(self) -> int:
        return self.started - self.ended

    def lose(self, name: str, pod: PodStart, why: str, now: int) -> None:
        """A pod that is deleted with its driver or its app has the cause of the loss that led to that."""
        if why != Why.OWNER_DELETED:
            self.latest_cause = why
        cause = self._cause_of[name] = self.latest_cause
        by_cause = self._losses.setdefault(pod.group, {})
        so_far = by_cause.get(cause) or _Loss(0, 0, pod.request)
        by_cause[cause] = _Loss(so_far.pods + 1, so_far.ms + now - pod.running_since, pod.request)

        # Time that an earlier loss has already cost is not counted again.
        lost_since = pod.running_since if self._last_loss_at is None else max(pod.running_since, self._last_loss_at)
        self.setback_ms += now - lost_since
        self._last_loss_at = now

    def wait_list(self, backlog: Backlog, ending: Ending) -> WaitList:
        """The waits of all its pods, whether they have started or not."""
        ended, bounds = self.waits + backlog.withdrawn, self.lower_bounds + backlog.deleted
        if ending is Ending.SETTLED:
            return WaitList(ended, unfinished=bounds, never=backlog.abandoned + backlog.waiting)
        return WaitList(ended, unfinished=bounds + backlog.waiting, never=backlog.abandoned)

    def result(self, backlog: Backlog, waits: WaitList, ending: Ending, horizon: int) -> AppResult:
        outcome = self._outcome(backlog, ending)
        submitted = self.submitted_at if backlog.created_at is None else backlog.created_at
        end = self._end(backlog, waits, outcome, ending, horizon)
        runtime = Wait(max(0, end.ms - submitted), end.certainty)
        is_service = end.certainty is Certainty.NEVER and outcome is Outcome.RUNNING and backlog.is_whole
        if not backlog.is_whole:  # It is late even if it was killed before its deadline.
            end = Wait(end.ms, Certainty.NEVER)
        lost_to = lost_by_cause(self._lost_work(backlog)) if self._losses else {}
        return AppResult(
            queue=self.queue,
            outcome=outcome,
            submitted_ms=submitted,
            started_ms=self.first_start,
            finished_ms=self._last_work(backlog) if outcome is Outcome.FINISHED else None,
            wait=self._time_to_first_start(horizon) if ending is Ending.TRACE else _mean_wait(waits, backlog),
            started=self.started,
            running=self.running,
            waiting=len(backlog.waiting),
            not_started=backlog.not_started,
            stuck=len(waits.never),
            preempted=self.preempted,
            evicted=self.evicted,
            restarts=backlog.restarts,
            lost=_in_all(lost_to),
            lost_to=lost_to,
            cut_short_by=None if outcome is Outcome.FAILED else self._cause_of.get(backlog.lost_pod or ""),
            setback_ms=self.setback_ms,
            runtime=None if is_service or ending is Ending.TRACE else runtime,
            due_ms=backlog.due_at,
            late=None if backlog.due_at is None else Wait(max(0, end.ms - backlog.due_at), end.certainty),
        )

    def _lost_work(self, backlog: Backlog) -> Iterator[tuple[str, LostWork]]:
        """The tasks that Spark runs again are shared equally among the executors that it lost."""
        for group, by_cause in self._losses.items():
            all_pods = sum(loss.pods for loss in by_cause.values())
            for cause, (pods, ms, request) in by_cause.items():
                hours = (backlog.lost_ms[group] * pods / all_pods if group in backlog.lost_ms else ms) / HOUR
                cores = request.get("vcore", 0) / MILLICORES_PER_CORE
                gpus = sum(amount for name, amount in request.items() if is_gpu(name))
                yield cause, LostWork(pods, cores * hours, gpus * hours)

    def _last_work(self, backlog: Backlog) -> int | None:
        return self.last_end if backlog.finished_at is None else backlog.finished_at

    def _end(self, backlog: Backlog, waits: WaitList, outcome: Outcome, ending: Ending, horizon: int) -> Wait:
        """When its work is done. For an app that was killed, or that a recording cut off, that is a lower bound."""
        last_work = self._last_work(backlog)
        last_end = self.submitted_at if last_work is None else last_work
        if outcome in (Outcome.FAILED, Outcome.REJECTED) or waits.never:
            return Wait(horizon, Certainty.NEVER)
        if not backlog.is_whole:
            return Wait(last_end, Certainty.AT_LEAST) if backlog.killed else Wait(horizon, Certainty.NEVER)
        if outcome is Outcome.FINISHED:
            return Wait(last_end, Certainty.AT_LEAST if backlog.cut_off or self.lower_bounds else Certainty.EXACT)
        may_end = ending is not Ending.SETTLED or backlog.cut_off
        return Wait(horizon, Certainty.AT_LEAST if may_end else Certainty.NEVER)

    def _outcome(self, backlog: Backlog, ending: Ending) -> Outcome:
        if self.rejected:
            return Outcome.REJECTED
        if self.failed or backlog.failure:
            return Outcome.FAILED
        if backlog.finished_at is not None:
            return Outcome.FINISHED
        has_pods = backlog.not_started > 0 or ending is Ending.TRACE
        if self.started == 0 and has_pods:
            may_start = ending is Ending.UNFINISHED and not backlog.killed
            return Outcome.WAITING if may_start else Outcome.NEVER_STARTED
        if backlog.waiting:
            return Outcome.WAITING
        more_will_come = backlog.not_started > 0 and not backlog.killed and ending is not Ending.SETTLED
        return Outcome.RUNNING if self.running or more_will_come or backlog.has_stages_left else Outcome.FINISHED

    def _time_to_first_start(self, horizon: int) -> Wait:
        """The time from submission to the first start. It stands for the wait, since a trace has no arrivals."""
        if self.first_start is not None:
            return Wait(self.first_start - self.submitted_at)
        certainty = Certainty.NEVER if self.failed or self.rejected else Certainty.AT_LEAST
        return Wait(horizon - self.submitted_at, certainty)


def result_of_unsubmitted(app: Unsubmitted, ending: Ending, horizon: int) -> AppResult:
    """Once the run has settled, the apps that it comes after will never finish."""
    never = app.culprit is not None or ending is Ending.SETTLED
    certainty = Certainty.NEVER if never else Certainty.AT_LEAST
    overdue = 0 if app.due_at is None else max(0, horizon - app.due_at)
    return AppResult(
        queue=None,
        outcome=Outcome.NEVER_STARTED if never else Outcome.WAITING,
        submitted_ms=None,
        not_started=sum(group.count for group in app.job.spec.pods),
        runtime=Wait(0, certainty),
        due_ms=app.due_at,
        late=Wait(overdue, certainty) if app.job.spec.deadline else None,
    )


def _in_all(lost_to: Mapping[str, LostWork]) -> LostWork:
    in_all = LostWork()
    for lost in lost_to.values():
        in_all = in_all.plus(lost)
    return in_all


def _mean_wait(waits: WaitList, backlog: Backlog) -> Wait | None:
    """A restarted pod has several waits, but counts as one pod."""
    count = len(waits)
    return waits.mean(pods=max(1, count - backlog.restarts)) if count else None


class QueueTally:
    """What a leaf counts for itself. Its other figures are the sums over its apps."""

    def __init__(self) -> None:
        self.usage = UsageMeter()
        self.last_end: int | None = None  # When a real pod last ended.

    def result(self, apps: Sequence[AppResult], waits: WaitList, horizon: int) -> QueueResult:
        outcomes = Counter(app.outcome for app in apps)
        running = sum(app.running for app in apps)
        waiting = sum(app.waiting for app in apps)
        lost_to = lost_by_cause(loss for app in apps for loss in app.lost_to.items())
        has_work_left = waiting or any(outcomes[each] for each in (Outcome.RUNNING, Outcome.WAITING, Outcome.FAILED))
        ends = (app.finished_ms for app in apps if app.finished_ms is not None)
        all_waits = waits.summed_up()
        are_all_known = len(waits) == len(waits.started)
        return QueueResult(
            outcomes=dict(outcomes),
            waits=all_waits,
            known_waits=all_waits if are_all_known else WaitList(waits.started).summed_up(),
            started=sum(app.started for app in apps),
            running=running,
            waiting=waiting,
            stuck=sum(app.stuck for app in apps),
            preempted=sum(app.preempted for app in apps),
            evicted=sum(app.evicted for app in apps),
            lost=_in_all(lost_to),
            lost_to=lost_to,
            mean_usage=self.usage.mean(horizon),
            peak_usage=self.usage.peak,
            last_end_ms=self.last_end,
            finished_ms=None if has_work_left else max(ends, default=None),
        )
