"""Who held the room while an app waited for it."""

from bisect import bisect_right
from itertools import accumulate

from attrs import frozen

from yksched.cluster.defaults import POD_SLOTS
from yksched.config.model import ANYONE
from yksched.explain.autoscaler import ScaleUpStatus
from yksched.explain.findings import APPLICATIONS, Reason
from yksched.explain.waits.causes import WaitCause
from yksched.explain.waits.lives import AppRecord, PodRecord
from yksched.explain.waits.profile import Interval, WaitProfile
from yksched.resources import fits
from yksched.results.conditions import is_within
from yksched.scheduler.predicates import Veto, constraint_veto
from yksched.scheduler.state.asks import PodTemplate
from yksched.scheduler.state.nodes import Node

_LIMITS = (Reason.QUEUE_MAX, Reason.USER_LIMIT, Reason.GROUP_LIMIT, Reason.MAX_APPLICATIONS)
_SMALLEST_SHARE = 0.05  # Of an app's waiting. For less, the holders would only distract.


@frozen
class Holder:
    app: str
    queue: str
    amount: float  # The mean over the wait.


@frozen
class HeldRoom:
    """The apps that held `resource` where it was short, during the app's waits for `cause`. The largest come first."""

    cause: WaitCause
    resource: str
    holders: tuple[Holder, ...]


def held_room(profile: WaitProfile, app: str) -> HeldRoom | None:
    """For the largest of the app's causes that is a lack of room. None if it has no such cause."""
    summary = profile.summary(app)
    causes = (share.cause for share in profile.top(app=app) if share.fraction >= _SMALLEST_SHARE)
    cause = next((each for each in causes if _is_lack_of_room(each) and each in summary.intervals), None)
    if cause is None:
        return None
    template = _template_that_waited(profile, app, cause)
    resource, wait = _scarce_resource(cause, template), _Wait(summary.intervals[cause])
    holders = []
    for other, record in profile.records.items():
        if not _shares_the_limit(record, cause):
            continue
        pods = [pod for pod in record.pods if pod.node and _is_in_the_way(pod.node, template, cause)]
        held = sum(pod.template.shape.request.get(resource, 0) * wait.time_held(pod, profile.until) for pod in pods)
        if held:
            holders.append(Holder(other, record.queue, held / wait.length))
    holders.sort(key=lambda holder: -holder.amount)
    return HeldRoom(cause, resource, tuple(holders)) if holders else None


def _is_lack_of_room(cause: WaitCause) -> bool:
    if cause.autoscaler:
        return cause.autoscaler is ScaleUpStatus.POOL_AT_MAX
    return cause.reason in (*_LIMITS, Reason.CLUSTER_FULL) or cause.veto in (Veto.FULL, Veto.RESERVED)


def _template_that_waited(profile: WaitProfile, app: str, cause: WaitCause) -> PodTemplate:
    """That of the pod which waited longest for this cause. In a gang, that is a placeholder."""
    record = profile.records[app]

    def time_waited(pod: PodRecord) -> int:
        return sum(span.length for span in pod.life(record, profile.until).spans if span.cause == cause)

    return max(record.pods, key=time_waited).template


def _scarce_resource(cause: WaitCause, template: PodTemplate) -> str:
    """The one that the cause names. Otherwise a device such as a GPU, if the pod asks for one, or else cores."""
    if cause.resource and cause.resource != APPLICATIONS:
        return cause.resource
    asked = [name for name, amount in template.shape.request.items() if amount]
    devices = [name for name in asked if "/" in name]
    return next(iter(devices or sorted(asked, key=lambda name: (name != "vcore", name == POD_SLOTS))), "vcore")


def _shares_the_limit(record: AppRecord, cause: WaitCause) -> bool:
    if cause.reason is Reason.USER_LIMIT and record.spec.user != cause.owner:
        return False
    if cause.reason is Reason.GROUP_LIMIT and cause.owner not in (ANYONE, *record.spec.groups):
        return False
    return is_within(record.queue, cause.queue or "root")


def _is_in_the_way(node: Node, template: PodTemplate, cause: WaitCause) -> bool:
    """Under a limit, a pod on any node counts. Otherwise only one on a node that the waiting pod could use."""
    if cause.reason in _LIMITS or cause.kind is Reason.CLUSTER_FULL:
        return True
    shape = template.shape
    is_allowed = not constraint_veto(shape.constraints, node.name, node.labels, node.taints)
    return is_allowed and template.required_node in (None, node.name) and fits(shape.request, node.capacity)


class _Wait:
    """The intervals of one wait, in order and apart from each other."""

    def __init__(self, intervals: list[Interval]) -> None:
        self._intervals = intervals
        self._time_before = [0, *accumulate(end - start for start, end in intervals)]
        self.length = self._time_before[-1]

    def time_held(self, pod: PodRecord, until: int) -> int:
        """For how much of the wait this pod had its node."""
        assert pod.started is not None
        return self._time_up_to(until if pod.ended is None else pod.ended) - self._time_up_to(pod.started)

    def _time_up_to(self, time: int) -> int:
        begun = bisect_right(self._intervals, time, key=lambda interval: interval[0])
        if not begun:
            return 0
        _, end = self._intervals[begun - 1]
        return self._time_before[begun] - max(0, end - time)
