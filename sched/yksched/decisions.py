"""A decision is one entry of a trace: something that the scheduler did, or that happened to a pod or a node."""

from enum import StrEnum, auto
from typing import Final

from attrs import define, field


class Op(StrEnum):
    """The kinds of decision. In a trace, the decisions of one action or cycle are sorted in this order."""

    RECONFIGURE = auto()
    REJECT_CONFIG = auto()
    ACCEPT = auto()
    REJECT = auto()
    UNRESERVE = auto()
    PREEMPT = auto()
    EXPIRE = auto()  # An unused placeholder is dropped.
    EVICT = auto()  # Karpenter tells a pod to leave.
    RELEASE = auto()  # A pod has ended, and its room on the node is free.
    RESERVE = auto()
    REPLACE = auto()  # A swap begins.
    ALLOCATE = auto()
    STATE = auto()  # An app changes its state.
    UNSCHEDULABLE = auto()  # A pod is marked for the autoscaler.
    TAINT = auto()  # Karpenter has chosen a node to go, and it takes no more pods.
    SCALE_UP = auto()
    NODE_READY = auto()
    SCALE_DOWN = auto()
    END = auto()  # The last decision of every trace.


class Why(StrEnum):
    """Why a pod that held a node ended."""

    FINISHED = auto()
    PREEMPTED = auto()
    REPLACED = auto()
    EXPIRED = auto()
    NODE_REMOVED = auto()
    KILLED = auto()
    OWNER_DELETED = auto()  # Kubernetes deleted it with the pod that owned it.
    EVICTED = auto()


class Cause(StrEnum):
    """Why a reservation ended or a placeholder expired. The code that decides notes it; a trace does not hold it."""

    # A reservation ends.
    POD_PLACED = auto()
    RESERVATION_MOVED = auto()  # Preemption cleared another node for the pod.
    NO_HEADROOM_FOR_TOO_LONG = auto()
    DISPLACED_BY_PREEMPTOR = auto()  # The reservation was stale, and a pod of a higher priority tried preemption.
    DISPLACED_BY_REQUIRED_POD = auto()  # Another pod requires the node.
    NODE_REMOVED = auto()
    POD_DELETED = auto()
    # A placeholder expires. GANG_TIMED_OUT is also the cause when that ends the placeholder's reservation.
    GANG_TIMED_OUT = auto()  # The gang was still gathering.
    UNUSED_AT_TIMEOUT = auto()  # The gang had gathered, and no real pod took this place in time.
    APP_COMPLETING = auto()
    SMALLER_THAN_POD = auto()  # The real pod asks for more than the placeholder holds.


_RANK: Final = {op: rank for rank, op in enumerate(Op)}


@define(weakref_slot=False)
class Decision:
    """A field is None if it does not apply to the `op`. `==` ignores the tried counts and `cause`."""

    t: int | None  # Milliseconds. Only `end` has no time.
    op: Op
    pod: str | None = None
    node: str | None = None
    app: str | None = None
    queue: str | None = None
    by: str | None = None  # The pod that a victim is preempted for. None in quota preemption.
    why: str | None = None  # For `release`: the text of a `Why`. For `taint`: "empty" or "underutilized".
    placeholder: str | None = None  # In a swap, the placeholder whose place the pod takes.
    state: str | None = None  # For `state`: the app's new state.
    type: str | None = None  # For `scale_up`, in a pool that has types.
    running: int | None = None  # For `end`: the number of pods that are still running.
    pending: int | None = None  # For `end`: the number of pods that are still pending.
    apps_tried: int | None = field(default=None, eq=False)
    nodes_tried: int | None = field(default=None, eq=False)
    cause: Cause | None = field(default=None, eq=False)

    @property
    def subject(self) -> str:
        """The pod or the app that it is about."""
        return self.pod or self.app or ""

    def order(self) -> tuple[int, str]:
        """The key by which the decisions of one action or cycle are sorted."""
        return _RANK[self.op], self.pod or self.app or self.node or ""
