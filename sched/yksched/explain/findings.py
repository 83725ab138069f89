"""What can be said of a pod. These hold names and numbers only, so they outlive the state that they describe."""

from __future__ import annotations

from collections.abc import Mapping
from enum import StrEnum, auto

from attrs import field, frozen

from yksched.explain.visits import Choice, Eviction
from yksched.resources import Resource
from yksched.rules.quirks import Quirk
from yksched.scheduler.admission import Admission
from yksched.scheduler.preemption.candidates import Spared
from yksched.scheduler.preemption.search import Obstacle
from yksched.scheduler.state.nodes import Veto

APPLICATIONS = "applications"  # As the resource of a user's or group's limit on apps.


class Reason(StrEnum):
    NOT_ARRIVED = auto()
    REJECTED = auto()
    GANG_WAITING = auto()
    GANG_FAILED = auto()
    MAX_APPLICATIONS = auto()
    BACKOFF = auto()
    USER_LIMIT = auto()
    GROUP_LIMIT = auto()
    QUEUE_MAX = auto()
    CLUSTER_FULL = auto()
    NO_NODE = auto()
    SWAPPING = auto()
    IN_LINE = auto()
    RUNNING = auto()
    ENDED = auto()


@frozen(kw_only=True)
class Finding:
    reason: Reason
    quirks: tuple[Quirk, ...] = ()


@frozen(kw_only=True)
class NotArrived(Finding):
    """It arrives at a known time, or after another group has started, or never."""

    reason: Reason = Reason.NOT_ARRIVED
    at: int | None = None
    app_submitted: bool = True
    after: str | None = None
    started: int = 0
    needed: int = 0
    restart: bool = False  # It would replace a lost pod.
    killed: bool = False


@frozen(kw_only=True)
class Rejected(Finding):
    reason: Reason = Reason.REJECTED
    admission: Admission
    user: str
    groups: tuple[str, ...]
    gang_total: Resource | None = None


@frozen(kw_only=True)
class GangWaiting(Finding):
    """Its gang is gathering, or it waits for `leaving` placeholders of its task group to go."""

    reason: Reason = Reason.GANG_WAITING
    leaving: int = 0
    blocker: Finding | None = None  # What stops the first missing placeholder.
    blocked: str | None = None


@frozen(kw_only=True)
class GangFailed(Finding):
    reason: Reason = Reason.GANG_FAILED
    stranded: bool = False  # Its swap lost its node, and its app completed meanwhile.


@frozen(kw_only=True)
class MaxApplications(Finding):
    reason: Reason = Reason.MAX_APPLICATIONS
    queue: str
    running: int
    starting: int
    limit: int
    gone: tuple[str, ...] = ()  # Apps that hold a slot though they have left.


@frozen(kw_only=True)
class Backoff(Finding):
    reason: Reason = Reason.BACKOFF
    until: int
    misses: int
    otherwise: Finding


@frozen
class Excess:
    resource: str
    used: int
    asked: int
    limit: int

    @property
    def short(self) -> int:
        return self.used + self.asked - self.limit


@frozen(kw_only=True)
class OverLimit(Finding):
    """A limit of a user, a group, a queue or the whole cluster."""

    queue: str
    over: tuple[Excess, ...]
    user: str | None = None
    group: str | None = None
    gone: tuple[str, ...] = ()
    reserved_on: str | None = None


@frozen
class NearMiss:
    """All that stands between an ask and one node."""

    node: str
    too_small: bool = False
    lacks: tuple[Excess, ...] = ()
    reserved_for: str | None = None
    cordoned: bool = False
    selector: bool = False
    missing_labels: Mapping[str, str] = field(factory=dict)
    taint: str | None = None
    max_per_node: int = 0
    occupied: Resource = field(factory=dict)  # Of what it lacks, by other schedulers' pods.


@frozen(kw_only=True)
class NoNode(Finding):
    reason: Reason = Reason.NO_NODE
    nodes: Mapping[Veto, int]
    nearest: NearMiss | None = None
    required_node: str | None = None
    reserved_on: str | None = None
    unreservable: str | None = None  # The one node that it would reserve, were it not for the predicates.


@frozen(kw_only=True)
class Swapping(Finding):
    reason: Reason = Reason.SWAPPING
    placeholder: str
    node: str
    at: int | None


@frozen(kw_only=True)
class InLine(Finding):
    """`ahead` is the ask that the next cycle ends on. `starved`: every cycle will end so."""

    reason: Reason = Reason.IN_LINE
    node: str | None = None
    ahead: str | None = None
    starved: bool = False
    hidden_by: str | None = None  # A queue whose change of kind keeps this app from being visited.


@frozen(kw_only=True)
class Running(Finding):
    reason: Reason = Reason.RUNNING
    node: str
    since: int
    placeholder: str | None = None
    choice: Choice | None = None
    leaving: str | None = None
    eviction: Eviction | None = None


@frozen(kw_only=True)
class Ended(Finding):
    reason: Reason = Reason.ENDED
    why: str
    at: int | None = None
    node: str | None = None
    successor: str | None = None
    eviction: Eviction | None = None


@frozen(kw_only=True)
class Preemption:
    """Why preemption has not helped. With no `obstacle` it would, at the attempt that is due `at`."""

    obstacle: Obstacle | None
    at: int | None = None
    queue: str | None = None
    guarantee: Resource | None = None
    credit: Resource | None = None
    scope: str | None = None
    fenced: bool = False
    spared: Mapping[str, Spared] = field(factory=dict)
    candidates: int = 0
    outranked: int = 0  # Pods that only their priority protects.
    nodes: Mapping[Veto, int] = field(factory=dict)
    node: str | None = None
    shielded_by: str | None = None
    shielded_until: int | None = None
    victims: tuple[str, ...] = ()
    victims_leaving: int = 0
    freed: Resource | None = None
    free: Resource | None = None
    quirks: tuple[Quirk, ...] = ()


@frozen
class Oversized:
    group: str
    request: Resource


@frozen
class TaskGroup:
    name: str
    members: int
    size: Resource
    held: int
    missing: tuple[str, ...]
    oversized: tuple[Oversized, ...]


@frozen
class Gang:
    hard: bool
    timeout: int
    deadline: int | None
    gathering: bool
    timed_out: bool
    groups: tuple[TaskGroup, ...]
    quirks: tuple[Quirk, ...] = ()


@frozen
class StuckHolder:
    """A pod that has reserved a node that another needs, and will not start there although its victims have left."""

    pod: str
    request: Resource
    preemption: Preemption


@frozen
class PodAnswer:
    pod: str
    t: int
    finding: Finding
    request: Resource
    waited: int | None = None
    preemption: Preemption | None = None
    gang: Gang | None = None
    holder: StuckHolder | None = None
