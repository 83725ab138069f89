"""How well the replay of a history agrees with what really happened. Times are in milliseconds.

A *replay* is a run of the scenario that was made of the history. `report.py` prints the comparison.
A `Converted` holds the history and the apps that were made of it. In each of those, `app` is the scenario's app,
`observed` is the real one, and `works` has its real pods.
"""

from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean

from attrs import frozen

from yksched.results.model import Result
from yksched.units import SECOND
from ykui.importers.history.apps import ConvertedApp, Work
from ykui.importers.history.converting import Converted
from ykui.importers.history.model import ObservedHistory

# A simulated wait agrees with the real one if they differ by at most this time, or this share of the real wait.
CLOSE_TIME = 5 * SECOND
CLOSE_SHARE = 0.25


@frozen
class Pair:
    """One wait, in reality and in the replay."""

    real: float
    simulated: float

    @property
    def difference(self) -> float:
        return abs(self.simulated - self.real)

    @property
    def is_close(self) -> bool:
        return self.difference <= max(CLOSE_TIME, CLOSE_SHARE * self.real)


@frozen
class AppAgreement:
    """The waits of one app. `queue` is its real queue if that is known, and `simulated_queue` is that of the replay.

    `start` is the time from its arrival until its first pod started. Placeholders do not count.
    `pod_wait` is the mean wait of its pods, and `pods` is their number.
    An app or a pod that has not started at the end counts as waiting until then.
    """

    id: str
    queue: str
    simulated_queue: str | None
    pods: int
    start: Pair
    pod_wait: Pair


@frozen
class QueueAgreement:
    """The means over the apps that really were in this queue."""

    path: str
    apps: int
    start: Pair
    pod_wait: Pair


@frozen
class Agreement:
    """The whole comparison. Apps that ran already at time 0 are left out, since the replay does not start them."""

    apps: Sequence[AppAgreement]
    queues: Sequence[QueueAgreement]


def measure_agreement(converted: Converted, result: Result) -> Agreement:
    """Compares the real waits with the simulated ones. `result` is that of a run of the converted scenario."""
    history = converted.history
    apps = []
    by_queue = defaultdict(list)
    for each in converted.apps:
        ran_before = any(group.running_on.pods for group in each.app.pods)
        if each.app.id in result.apps and not ran_before:
            app = _of_app(each, history, result)
            apps.append(app)
            by_queue[app.queue].append(app)
    return Agreement(apps, [_of_queue(path, by_queue[path]) for path in sorted(by_queue)])


def _of_app(converted: ConvertedApp, history: ObservedHistory, result: Result) -> AppAgreement:
    """Compares one app. The history's times are on the wall clock, so its start is subtracted from them."""
    simulated = result.apps[converted.app.id]
    last_moment = min(converted.killed_at or history.end, history.end) - history.start
    real_starts = [work.first.started - history.start for work in converted.works if work.first.started is not None]
    simulated_start = last_moment
    if simulated.started_ms is not None:
        simulated_start = simulated.started_ms
    simulated_wait = 0
    if simulated.wait:
        simulated_wait = simulated.wait.ms
    arrival = converted.app.at
    return AppAgreement(
        id=converted.app.id,
        queue=converted.observed.queue or simulated.queue or "",
        simulated_queue=simulated.queue,
        pods=len(converted.works),
        start=Pair(max(0, min([last_moment, *real_starts]) - arrival), simulated_start - arrival),
        pod_wait=Pair(fmean(_real_wait(work, history) for work in converted.works), simulated_wait),
    )


def _real_wait(work: Work, history: ObservedHistory) -> int:
    """How long the work really waited for a node, between the history's start and its end.

    A `Work` is one pod, together with any pods that replaced it after it was lost. These are its `attempts`.
    Their waits are added up, as the simulator does for a pod that restarts.
    """
    wait = 0
    for pod in work.attempts:
        until = min(pod.started or pod.ended or history.end, history.end)
        wait += max(0, until - max(pod.created, history.start))
    return wait


def _of_queue(path: str, apps: Sequence[AppAgreement]) -> QueueAgreement:
    pods = [app.pods for app in apps]
    return QueueAgreement(
        path=path,
        apps=len(apps),
        start=Pair(fmean(app.start.real for app in apps), fmean(app.start.simulated for app in apps)),
        pod_wait=Pair(
            fmean([app.pod_wait.real for app in apps], weights=pods),
            fmean([app.pod_wait.simulated for app in apps], weights=pods),
        ),
    )
