"""A decision is one entry of a trace: something that the scheduler did, or that happened to a pod or a node."""

from enum import StrEnum, auto

from attrs import define, field


class Op(StrEnum):
    """The kinds of decision. Those of one action or cycle are listed in this order."""

    RECONFIGURE = auto()
    REJECT_CONFIG = auto()
    ACCEPT = auto()
    REJECT = auto()
    UNRESERVE = auto()
    PREEMPT = auto()
    EXPIRE = auto()
    RELEASE = auto()
    RESERVE = auto()
    REPLACE = auto()
    ALLOCATE = auto()
    STATE = auto()
    UNSCHEDULABLE = auto()
    SCALE_UP = auto()
    NODE_READY = auto()
    SCALE_DOWN = auto()
    END = auto()


class Why(StrEnum):
    """Why a pod that held a node ended."""

    FINISHED = auto()
    PREEMPTED = auto()
    REPLACED = auto()
    EXPIRED = auto()
    NODE_REMOVED = auto()
    KILLED = auto()
    OWNER_DELETED = auto()  # Kubernetes deleted it with the pod that owned it.


class Cause(StrEnum):
    """Why a reservation ended or a placeholder expired. The code that decides notes it; a trace does not hold it."""

    # A reservation ends.
    POD_PLACED = auto()
    RESERVATION_MOVED = auto()  # Preemption cleared another node for the pod.
    NO_HEADROOM_FOR_TOO_LONG = auto()
    DISPLACED_BY_PREEMPTOR = auto()  # A pod of a higher priority tried preemption, and the holder was old enough.
    DISPLACED_BY_REQUIRED_POD = auto()  # Another pod requires the node.
    NODE_REMOVED = auto()
    POD_DELETED = auto()
    # A placeholder expires. The first also ends its reservation.
    GANG_TIMED_OUT = auto()  # The gang was still gathering.
    UNUSED_AT_TIMEOUT = auto()  # The gang had gathered, and no real pod took this place in time.
    APP_COMPLETING = auto()
    SMALLER_THAN_POD = auto()


_RANK = {op: rank for rank, op in enumerate(Op)}


@define(weakref_slot=False)
class Decision:
    """Two decisions are equal if they differ only in the work that it took to reach them."""

    t: int | None  # Milliseconds. Only `end` has no time.
    op: Op
    pod: str | None = None
    node: str | None = None
    app: str | None = None
    queue: str | None = None
    by: str | None = None  # The pod that a victim is preempted for. None in quota preemption.
    why: str | None = None
    placeholder: str | None = None  # The one whose place the pod takes.
    state: str | None = None
    running: int | None = None  # Only `end` has this count of pods, and the next.
    pending: int | None = None
    apps_tried: int | None = field(default=None, eq=False)
    nodes_tried: int | None = field(default=None, eq=False)
    cause: Cause | None = field(default=None, eq=False)

    @property
    def subject(self) -> str:
        """The pod or the app that it is about."""
        return self.pod or self.app or ""

    def order(self) -> tuple[int, str]:
        """Its place among the decisions of the same action or cycle."""
        return _RANK[self.op], self.pod or self.app or self.node or ""
