"""The results of a run. Times are milliseconds of simulated time.

Each wait says whether it depends on pods that have not started, so that such a pod never looks like a short wait.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from enum import Enum, StrEnum, auto
from typing import NamedTuple

from yksched.cluster.guarantees import Fairness
from yksched.resources import Resource
from yksched.scheduler.state.scheduler import Crash


class Certainty(Enum):
    """How far a figure depends on pods that have not started."""

    EXACT = auto()
    AT_LEAST = auto()  # It would grow with waits whose end is not known.
    NEVER = auto()  # It includes the wait of a pod that will never start.


class Wait(NamedTuple):
    """One length of time, such as a mean wait or a runtime. In `ms`, what has not ended counts up to the horizon."""

    ms: int
    certainty: Certainty = Certainty.EXACT

    @property
    def length(self) -> float:
        """The value to compare with other waits: `ms`, or infinity for a pod that never starts."""
        return math.inf if self.certainty is Certainty.NEVER else self.ms

    @property
    def is_lower_bound(self) -> bool:
        """The real wait may be longer than `ms`."""
        return self.certainty is not Certainty.EXACT


class Waits(NamedTuple):
    """The waits of a set of pods. Percentiles are nearest-rank."""

    mean: Wait
    median: Wait
    p95: Wait
    p99: Wait
    longest: Wait


class WaitList:
    """One wait for each pod."""

    def __init__(self, started: Sequence[int] = (), unfinished: Sequence[int] = (), never: Sequence[int] = ()) -> None:
        self.started = list(started)
        self.unfinished = list(unfinished)  # Lower bounds.
        self.never = list(never)  # What the pods that will never start have waited so far.

    def __len__(self) -> int:
        return len(self.started) + len(self.unfinished) + len(self.never)

    def extend(self, other: "WaitList") -> None:
        self.started += other.started
        self.unfinished += other.unfinished
        self.never += other.never

    def mean(self, pods: int) -> Wait:
        """The sum of all waits, divided among so many pods. A restarted pod can have several waits."""
        ms = round((sum(self.started) + sum(self.unfinished) + sum(self.never)) / pods)
        if self.never:
            return Wait(ms, Certainty.NEVER)
        return Wait(ms, Certainty.AT_LEAST if self.unfinished else Certainty.EXACT)

    def summed_up(self) -> Waits | None:
        if not self:
            return None
        started = sorted(self.started)
        everything = sorted(started + self.unfinished + self.never)
        return Waits(
            mean=self.mean(len(self)),
            median=self._percentile(50, started, everything),
            p95=self._percentile(95, started, everything),
            p99=self._percentile(99, started, everything),
            longest=self._percentile(100, started, everything),
        )

    def _percentile(self, percent: int, started: Sequence[int], everything: Sequence[int]) -> Wait:
        index = math.ceil(len(everything) * percent / 100) - 1
        ms = everything[index]
        # The pods that never start count as the longest waits, whatever they have waited so far.
        if index >= len(everything) - len(self.never):
            return Wait(ms, Certainty.NEVER)
        # The figure is exact if it would be the same however long the other pods went on waiting.
        if index < len(started) and started[index] == ms:
            return Wait(ms)
        return Wait(ms, Certainty.AT_LEAST)


class Outcome(StrEnum):
    """The state of an app at the horizon. Placeholders do not count as its pods."""

    FINISHED = "finished"  # Its pods have ended or only linger, and no more will come.
    RUNNING = "running"  # Some pods run or are still to come, and none waits.
    WAITING = "waiting"  # Some pods wait, or it waits for other apps.
    NEVER_STARTED = "never started"  # The run is over, and none of its pods started.
    FAILED = "failed"  # Its hard gang timed out, or it lost a pod that it cannot do without.
    REJECTED = "rejected"


def is_gpu(resource: str) -> bool:
    """True for `gpu`, `nvidia.com/gpu`, `amd.com/gpu` and the like."""
    return resource.rpartition("/")[2] == "gpu"


class LostWork(NamedTuple):
    """The work of pods that were preempted or evicted, that lost their node, or that went with such a pod."""

    pods: int = 0
    core_hours: float = 0.0  # The cores that each pod requested, times the hours that it had run.
    gpu_hours: float = 0.0

    def plus(self, other: "LostWork") -> "LostWork":
        return LostWork(self.pods + other.pods, self.core_hours + other.core_hours, self.gpu_hours + other.gpu_hours)


def lost_by_cause(losses: Iterable[tuple[str, LostWork]]) -> dict[str, LostWork]:
    """Adds up the losses that have the same cause. The largest comes first."""
    sums: dict[str, LostWork] = {}
    for cause, lost in losses:
        sums[cause] = sums.get(cause, LostWork()).plus(lost)
    return dict(sorted(sums.items(), key=lambda item: -item[1].core_hours))


class Quota(NamedTuple):
    """A queue's maximum, or the limit of a user or a group in that queue."""

    queue: str
    owner: str  # Such as "user ann" or "group dev". It is empty for the queue's own maximum.
    resources: Resource
    max_apps: int  # 0 means any number.


class Need(Enum):
    """What must fit within a quota for a pod to start."""

    POD = auto()
    WITH_DRIVER = auto()
    GANG = auto()  # All placeholders of its hard gang.


class LockedOut(NamedTuple):
    """Identical pods that the config would not let start even in an empty cluster."""

    group: str
    pods: int
    are_running: bool
    quota: Quota | None = None  # What `need` exceeds. None if their app is rejected, or its queue is no longer visited.
    need: Resource = {}
    kind_of_need: Need = Need.POD


class AppResult(NamedTuple):
    """The results of one app. Placeholders count in `preempted` and `evicted`, and nowhere else."""

    queue: str | None  # None if the app was never accepted.
    outcome: Outcome
    submitted_ms: int | None  # None while it waits for other apps.
    started_ms: int | None = None  # When its first real pod started.
    finished_ms: int | None = None  # When its work ended. None unless the outcome is FINISHED.
    wait: Wait | None = None  # The mean over its pods. The waits of a pod that was restarted add up.
    # The fields from here to `restarts` are numbers of pods.
    started: int = 0
    running: int = 0
    waiting: int = 0
    not_started: int = 0  # Pods that wait, that never start because the app ended, or that are not created yet.
    stuck: int = 0  # Pods that are known never to start.
    preempted: int = 0
    evicted: int = 0  # By the autoscaler.
    restarts: int = 0  # Pods that were created in the place of a lost one.
    lost: LostWork = LostWork()
    lost_to: Mapping[str, LostWork] = {}  # The same, by the `Why` of the pod whose loss began it.
    cut_short_by: str | None = None  # The `Why` of the first lost pod that nothing replaced, unless that failed it.
    setback_ms: int = 0  # The running time that it lost. Pods that were lost together count once.
    # From its submission until its work is done. None in a trace, and for a service, which is not meant to end.
    runtime: Wait | None = None
    due_ms: int | None = None  # Its deadline, if that is known.
    late: Wait | None = None  # How long after its deadline its work is done, or 0. None if it has no deadline.
    # Only `final_result` looks for these two.
    gave_up: bool = False  # It ended with pods waiting, and nothing but its driver had ever started.
    locked_out: tuple[LockedOut, ...] = ()

    @property
    def is_late(self) -> bool | None:
        """None if it has no deadline, or if the run does not tell."""
        if self.late is None or self.late == Wait(0, Certainty.AT_LEAST):
            return None
        return self.late.length > 0


class QueueResult(NamedTuple):
    """The results of the apps of one leaf. Placeholders count only in usage, `preempted` and `evicted`."""

    outcomes: Mapping[Outcome, int] = {}  # How many apps have each outcome.
    waits: Waits | None = None  # None if no pod had to be scheduled.
    # The fields from here to `evicted` are numbers of pods.
    started: int = 0
    running: int = 0
    waiting: int = 0
    stuck: int = 0  # Pods that are known never to start.
    preempted: int = 0
    evicted: int = 0
    lost: LostWork = LostWork()
    lost_to: Mapping[str, LostWork] = {}
    mean_usage: Mapping[str, float] = {}  # By resource, over the time from 0 to the horizon.
    peak_usage: Mapping[str, int] = {}
    last_end_ms: int | None = None  # When a pod last ended.
    finished_ms: int | None = None  # When its last app finished. None while one is at work, and if one has failed.
    known_waits: Waits | None = None  # As `waits`, but only of the pods whose wait is known and finite.


class ClusterResult(NamedTuple):
    """A node is in use while it holds a pod or a placeholder. Daemons do not count, since every node has them."""

    mean_nodes_in_use: float
    peak_nodes_in_use: int


class Tried(NamedTuple):
    """How many apps, or nodes, the cycles of a run tried. All but `total` are of one cycle, and idle cycles count."""

    total: int
    mean: float
    p99: int
    max: int


class Work(NamedTuple):
    """What YuniKorn's algorithm looks at, whatever shortcuts the simulator takes. It is the same on every machine."""

    apps_tried: Tried
    nodes_tried: Tried


class NodeBill(NamedTuple):
    """How long some nodes existed, booting included, and what they cost."""

    node_hours: float = 0.0
    idle_node_hours: float = 0.0  # The part in which they were not in use.
    peak_nodes: int = 0
    cost: float | None = None  # None if none of them has a price.
    nodes_at_end: int = 0
    price_at_end: float = 0.0  # What the nodes that exist at the horizon would cost together for one more hour.
    unpriced_node_hours: float = 0.0  # The cost leaves these out.
    unpriced_at_end: int = 0


class Cost(NamedTuple):
    """A part of the cost of all nodes."""

    amount: float = 0.0
    hourly_at_end: float = 0.0  # What one more hour would add, if all stayed as it is at the horizon.
    is_lower_bound: bool = False  # It leaves out nodes that have no price.

    @property
    def known(self) -> float | None:
        """The amount, or None if all that is known is that it is not 0."""
        return None if self.is_lower_bound and not self.amount else self.amount


class Costs(NamedTuple):
    """The parts add up to the cost of all nodes."""

    queues: Mapping[str, Cost]  # By the path of the leaf.
    occupied: Cost  # Of what the pods of other schedulers hold, such as a pool's DaemonSets.
    idle: Cost  # Of nodes that boot or are empty, and of the room that is left on the others.


class LeftOut(NamedTuple):
    """The numbers of pods whose wait cannot be known, however long the run goes on."""

    cut_off: int = 0  # They waited behind work whose end a recording does not show.
    deleted: int = 0  # They were deleted before they started.

    @property
    def pods(self) -> int:
        return self.cut_off + self.deleted


class Ending(StrEnum):
    """Why the figures end where they do."""

    SETTLED = "settled"  # Nothing more could happen, so a pod that waits will wait for ever.
    UNTIL = "until"  # The run reached the end time that the scenario sets.
    ENDLESS = "endless"  # The run would never end, and was stopped at the limit of decisions.
    UNFINISHED = "unfinished"  # The run could go on.
    TRACE = "trace"  # The figures come from a trace alone, which holds no arrivals and no requests.


class Result(NamedTuple):
    """The figures of a run, from time 0 to `horizon_ms`."""

    horizon_ms: int
    ending: Ending
    apps: Mapping[str, AppResult]  # By id, in the order of submission. Those that wait for other apps come last.
    queues: Mapping[str, QueueResult]  # By path, sorted. Only leaves that accepted an app are here.
    cluster: ClusterResult
    decisions: int
    release: str = ""  # Of YuniKorn. It is empty for a trace.
    nodes: NodeBill = NodeBill()  # For all nodes together.
    pools: Mapping[str, NodeBill] = {}  # For each entry of the scenario's nodes, whether it can grow or not.
    cycles: int = 0
    running: int = 0  # The number of running pods at the end. Placeholders count here and in `pending`.
    pending: int = 0
    not_submitted: int = 0  # The number of apps that were due after the horizon.
    crashes: tuple[Crash, ...] = ()  # Where the real scheduler would have crashed.
    # Only `final_result` sets the next two.
    ran_on_to_ms: int | None = None  # None if there was nothing to find out past the horizon.
    left_out: LeftOut = LeftOut()
    work: Work | None = None  # None if the figures come from decisions alone.
    costs: Costs | None = None  # None if no node has a price.
    fairness: Mapping[str, Fairness] = {}  # By path, for the queues that have had a guarantee.

    def apps_with(self, outcome: Outcome) -> list[str]:
        return [app_id for app_id, app in self.apps.items() if app.outcome is outcome]
