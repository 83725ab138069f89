"""The running counts for one app and for one queue, and the results that are made from them.

The collector keeps the tallies, and updates them at each decision.
A *backlog* holds the waits of an app's pods that have not started. The *ending* says why the figures end where they do.
In a backlog, `waiting` pods may still start, `abandoned` ones never will, and `deleted` ones were not wanted any more.
`Ending.SETTLED` means that nothing more can happen. `Ending.TRACE` means that only a trace is known, with no arrivals.
"""

from collections import Counter
from collections.abc import Sequence

from yksched.cluster.waits import Backlog, PodStart
from yksched.results.meters import UsageMeter
from yksched.results.model import AppResult, Ending, LostWork, Outcome, QueueResult
from yksched.results.waits import Certainty, Wait, WaitList
from yksched.units import HOUR

_MILLICORES_PER_CORE = 1000


def is_gpu(resource: str) -> bool:
    """True for `gpu`, `nvidia.com/gpu`, `amd.com/gpu` and the like."""
    return resource.rpartition("/")[2] == "gpu"


class AppTally:
    """What has happened to one app so far."""

    def __init__(self, submitted_at: int) -> None:
        self.submitted_at = submitted_at
        self.queue: str | None = None
        self.rejected = False
        self.failed = False
        self.first_start: int | None = None
        self.last_end: int | None = None
        # Numbers of pods. Only `preempted` includes placeholders.
        self.started = 0
        self.ended = 0
        self.preempted = 0
        self.waits: list[int] = []  # Of the pods that have started.
        self.lost = LostWork()
        self.setback = 0  # The running time that it has lost, in milliseconds.
        self._last_loss_at: int | None = None

    @property
    def running(self) -> int:
        return self.started - self.ended

    def lose(self, pod: PodStart, now: int) -> None:
        """Count the work of a pod that was preempted, or that lost its node or its driver."""
        hours = (now - pod.running_since) / HOUR
        cores = pod.request.get("vcore", 0) / _MILLICORES_PER_CORE
        gpus = sum(amount for name, amount in pod.request.items() if is_gpu(name))
        self.lost = self.lost.plus(LostWork(pods=1, core_hours=cores * hours, gpu_hours=gpus * hours))

        # Time that an earlier loss has already cost is not counted again.
        lost_since = pod.running_since
        if self._last_loss_at is not None:
            lost_since = max(lost_since, self._last_loss_at)
        self.setback += now - lost_since
        self._last_loss_at = now

    def wait_list(self, backlog: Backlog, ending: Ending) -> WaitList:
        """The waits of all its pods, whether they have started or not."""
        if ending is Ending.SETTLED:
            return WaitList(self.waits, unfinished=backlog.deleted, never=backlog.abandoned + backlog.waiting)
        return WaitList(self.waits, unfinished=backlog.deleted + backlog.waiting, never=backlog.abandoned)

    def result(self, backlog: Backlog, ending: Ending, horizon: int) -> AppResult:
        waits = self.wait_list(backlog, ending)
        outcome = self._outcome(backlog, ending)
        wait = None
        if ending is Ending.TRACE:
            wait = self._time_to_first_start(horizon)
        elif waits:
            # A restarted pod has several waits, but counts as one pod.
            wait = waits.mean(pods=max(1, len(waits) - backlog.restarts))
        submitted_ms = self.submitted_at
        if backlog.created_at is not None:
            submitted_ms = backlog.created_at
        finished_ms = None
        if outcome is Outcome.FINISHED:
            finished_ms = self.last_end
        return AppResult(
            queue=self.queue,
            outcome=outcome,
            submitted_ms=submitted_ms,
            started_ms=self.first_start,
            finished_ms=finished_ms,
            wait=wait,
            started=self.started,
            running=self.running,
            waiting=len(backlog.waiting),
            not_started=backlog.not_started,
            stuck=len(waits.never),
            preempted=self.preempted,
            restarts=backlog.restarts,
            lost=self.lost,
            setback_ms=self.setback,
        )

    def _outcome(self, backlog: Backlog, ending: Ending) -> Outcome:
        if self.rejected:
            return Outcome.REJECTED
        if self.failed or backlog.lost_its_driver:
            return Outcome.FAILED
        has_pods = backlog.not_started > 0 or ending is Ending.TRACE
        if self.started == 0 and has_pods:
            if ending is Ending.UNFINISHED and not backlog.killed:
                return Outcome.WAITING
            return Outcome.NEVER_STARTED
        if backlog.waiting:
            return Outcome.WAITING
        more_will_come = backlog.not_started > 0 and not backlog.killed and ending is not Ending.SETTLED
        if self.running or more_will_come:
            return Outcome.RUNNING
        return Outcome.FINISHED

    def _time_to_first_start(self, horizon: int) -> Wait:
        """The time from submission to the first start. It stands for the wait, since a trace has no arrivals."""
        if self.first_start is not None:
            return Wait(self.first_start - self.submitted_at)
        if self.failed or self.rejected:
            return Wait(horizon - self.submitted_at, Certainty.NEVER)
        return Wait(horizon - self.submitted_at, Certainty.AT_LEAST)


class QueueTally:
    """What a leaf counts for itself. Its other figures are the sums over its apps."""

    def __init__(self) -> None:
        self.usage = UsageMeter()
        self.last_end: int | None = None  # When a real pod last ended.

    def result(self, apps: Sequence[AppResult], waits: WaitList, horizon: int) -> QueueResult:
        """`apps` are the results of the leaf's apps, and `waits` are those of all their pods."""
        outcomes = Counter(app.outcome for app in apps)
        running = sum(app.running for app in apps)
        waiting = sum(app.waiting for app in apps)
        lost = LostWork()
        for app in apps:
            lost = lost.plus(app.lost)
        finished_ms = self.last_end
        if running or waiting or outcomes[Outcome.RUNNING]:
            finished_ms = None
        return QueueResult(
            outcomes=dict(outcomes),
            waits=waits.summed_up(),
            started=sum(app.started for app in apps),
            running=running,
            waiting=waiting,
            stuck=sum(app.stuck for app in apps),
            preempted=sum(app.preempted for app in apps),
            lost=lost,
            mean_usage=self.usage.mean(horizon),
            peak_usage=self.usage.peak,
            last_end_ms=self.last_end,
            finished_ms=finished_ms,
        )
