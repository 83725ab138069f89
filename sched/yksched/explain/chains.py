"""Where the time went along the chain of apps that an app comes after."""

from collections import Counter
from typing import NamedTuple

from yksched.cluster.jobs import Job
from yksched.cluster.workload import LOST, Workload
from yksched.explain.jobs import chain_to
from yksched.explain.spark import Brake, pace_of
from yksched.explain.waits.causes import IN_SHIM, WaitCause
from yksched.explain.waits.profile import Interval, WaitProfile, time_covered


class Link(NamedTuple):
    """One app of a chain, up to the moment asked about. Times in which several pods did the same count once."""

    app: str
    delay: int  # From the end of the link before it.
    submitted: int | None
    finished: int | None
    failed: int | None  # When the loss of a pod ended it.
    waited: int  # With a pod waiting. The shim's ticks are left out, as nothing can shorten them.
    cause: WaitCause | None  # The main one.
    lost_pods: int
    setback: int  # How long the lost pods had run. Ranks keep their progress, so they do not count.

    @property
    def lost_time(self) -> int:
        return self.waited + self.setback


def chain_of(workload: Workload, profile: WaitProfile, app: str, now: int) -> list[Link]:
    """The earliest first, and the app itself last. Empty if no other app decided when it came."""
    jobs = chain_to(workload, workload.jobs[app])
    if len(jobs) == 1:
        return []
    return [_link(job, profile, now, delay=job.spec.delay if position else 0) for position, job in enumerate(jobs)]


def possible_links(workload: Workload, app: str) -> set[str]:
    """The app, and all that it comes after, however indirectly. Only the run tells which of them are its chain."""
    found, latest = {app}, {app}
    while latest:
        latest = {earlier for each in latest for earlier in workload.followers.awaited_by(each)} - found
        found |= latest
    return found


def slowest_link(chain: list[Link]) -> Link | None:
    """The one that lost the most time, if any lost some."""
    return max((link for link in chain if link.lost_time), key=lambda link: link.lost_time, default=None)


def _link(job: Job, profile: WaitProfile, now: int, delay: int) -> Link:
    waits: list[Interval] = []
    by_cause: Counter[WaitCause] = Counter()
    for start, end, _, cause in profile.waiting_spans(app=job.id):
        if cause and cause != IN_SHIM and start < now:
            waits.append((start, min(end, now)))
            by_cause[cause] += min(end, now) - start
    pods = profile.records[job.id].pods if job.id in profile.records else []
    lost = [
        (pod.template.group, pod.started, pod.ended)
        for pod in pods
        if pod.why_ended in LOST and not pod.template.placeholder
        if pod.started is not None and pod.ended is not None and pod.ended <= now
    ]
    keep_their_work = {group.name for group in job.spec.pods if group.together or group.spark}
    waited = time_covered(waits)
    setback = time_covered([(start, end) for group, start, end in lost if group not in keep_their_work])
    pace = pace_of(profile, job.id)
    if pace and pace.is_done and job.submit_at + pace.took <= now:  # It works while some of its pods wait.
        waited, setback = pace.parts.get(Brake.ROOM, 0), pace.parts.get(Brake.LOST_WORK, 0)
    return Link(
        app=job.id,
        delay=delay,
        submitted=job.submit_at if job.submit_at <= now else None,
        finished=job.finished_at,
        failed=job.failure.at if job.failure else None,
        waited=waited,
        cause=max(by_cause, key=by_cause.__getitem__, default=None),
        lost_pods=len(lost),
        setback=setback,
    )
