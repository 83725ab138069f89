"""A decision is one entry of a trace: something that the scheduler did, or that happened to a pod or a node."""

from enum import StrEnum, auto
from operator import attrgetter
from typing import Any, Final


class Op(StrEnum):
    """The kinds of decision. In a trace, the decisions of one action or cycle are sorted in this order."""

    RECONFIGURE = auto()
    REJECT_CONFIG = auto()
    ACCEPT = auto()
    REJECT = auto()
    UNRESERVE = auto()
    PREEMPT = auto()
    EXPIRE = auto()  # An unused placeholder is dropped.
    TAINT = auto()  # Karpenter has chosen a node to go, and it takes no more pods.
    EVICT = auto()  # Karpenter tells a pod to leave.
    RELEASE = auto()  # A pod has ended, and its room on the node is free.
    RESERVE = auto()
    REPLACE = auto()  # A swap begins.
    ALLOCATE = auto()
    STATE = auto()  # An app changes its state.
    UNSCHEDULABLE = auto()  # A pod is marked for the autoscaler.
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
COMPARED_FIELDS: Final = (
    "t", "op", "pod", "node", "app", "queue", "by", "why", "placeholder", "state", "type", "running", "pending"
)  # fmt: skip
_FIELDS: Final = (*COMPARED_FIELDS, "apps_tried", "nodes_tried", "cause")
_values_of: Final = attrgetter(*_FIELDS)


class Decision:
    """A field is None if it does not apply to the `op`. `==` ignores the tried counts and `cause`."""

    __slots__ = (
        "app", "apps_tried", "by", "cause", "node", "nodes_tried", "op", "pending", "placeholder", "pod", "queue",
        "running", "state", "t", "type", "why",
    )  # fmt: skip

    def __init__(
        self,
        t: int | None,
        op: Op,
        pod: str | None = None,
        node: str | None = None,
        app: str | None = None,
        queue: str | None = None,
        by: str | None = None,
        why: str | None = None,
        placeholder: str | None = None,
        state: str | None = None,
        type: str | None = None,
        running: int | None = None,
        pending: int | None = None,
        apps_tried: int | None = None,
        nodes_tried: int | None = None,
        cause: Cause | None = None,
    ) -> None:
        self.t = t  # Milliseconds. Only `end` has no time.
        self.op = op
        self.pod = pod
        self.node = node
        self.app = app
        self.queue = queue
        self.by = by  # The pod that a victim is preempted for. None in quota preemption.
        self.why = why  # For `release`: the text of a `Why`. For `taint`: "empty" or "underutilized".
        self.placeholder = placeholder  # In a swap, the placeholder whose place the pod takes.
        self.state = state  # For `state`: the app's new state.
        self.type = type  # For `scale_up`, in a pool that has types.
        self.running = running  # For `end`: the number of pods that are still running.
        self.pending = pending  # For `end`: the number of pods that are still pending.
        self.apps_tried = apps_tried
        self.nodes_tried = nodes_tried
        self.cause = cause

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Decision)
            and self.t == other.t
            and self.op == other.op
            and self.pod == other.pod
            and self.node == other.node
            and self.app == other.app
            and self.queue == other.queue
            and self.by == other.by
            and self.why == other.why
            and self.placeholder == other.placeholder
            and self.state == other.state
            and self.type == other.type
            and self.running == other.running
            and self.pending == other.pending
        )

    def __repr__(self) -> str:
        fields = ", ".join(f"{name}={value!r}" for name, value in self.fields().items())
        return f"Decision({fields})"

    def __reduce__(self) -> tuple[object, ...]:
        return Decision, _values_of(self)

    def fields(self) -> dict[str, object]:
        """Those that are not None, in the order of a trace line."""
        return {name: value for name, value in zip(_FIELDS, _values_of(self), strict=True) if value is not None}

    def replace(self, **changes: Any) -> "Decision":
        return Decision(**dict(zip(_FIELDS, _values_of(self), strict=True)) | changes)

    @property
    def subject(self) -> str:
        """The pod or the app that it is about."""
        return self.pod or self.app or ""

    def order(self) -> tuple[int, str]:
        """The key by which the decisions of one action or cycle are sorted."""
        return _RANK[self.op], self.pod or self.app or self.node or ""
