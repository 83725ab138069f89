"""An ask is a pod as the scheduler knows it. Upstream: objects/allocation.go.

The `cluster` package makes an `Ask` for each pod that arrives. Like pods share a `PodTemplate`, which has a `Shape`.
"""

from __future__ import annotations

from operator import attrgetter
from typing import TYPE_CHECKING

from attrs import define, field, fields

from yksched.constraints import Constraints
from yksched.decisions import Why
from yksched.resources import Resource

if TYPE_CHECKING:
    from yksched.scheduler.state.apps import App

# Times before and after all others.
LONG_AGO = -(2**62)
NEVER = 2**62

# An ask's place in its app's list: its priority negated, its creation time, and a serial number.
Order = tuple[int, int, int]


@define(eq=False, repr=False, getstate_setstate=False)
class Shape:
    """What a pod needs of a node. Pods with equal needs share one shape, so one answer can serve them all."""

    request: Resource
    constraints: Constraints
    size: int = field(init=False)  # The plain sum of the request's amounts.
    has_zero: bool = field(init=False)  # The request names a type with the amount 0.
    selective: bool = field(init=False)  # It has a node selector or a node affinity.

    def __attrs_post_init__(self) -> None:
        self.size = sum(self.request.values())
        self.has_zero = 0 in self.request.values()
        self.selective = bool(self.constraints.selector or self.constraints.affinity)


@define(eq=False, repr=False, getstate_setstate=False)
class PodTemplate:
    """What the pods of one group of one app have in common."""

    group: str
    shape: Shape
    priority: int = 0
    task_group: str | None = None
    placeholder: bool = False
    originator: bool = False
    preemptible: bool = True  # If False, the pod can still be a victim. This only changes which are preferred.
    may_preempt: bool = True
    required_node: str | None = None
    max_per_node: int = 0  # How many of its pods one node may hold. 0 means any number.
    per_node: dict[str, int] = field(factory=dict)  # Its pods on each node. Counted only if there is a maximum.
    is_unusual: bool = field(init=False)  # More than its shape decides whether a node takes the pod.

    def __attrs_post_init__(self) -> None:
        self.is_unusual = bool(self.required_node or self.max_per_node or self.shape.has_zero)


@define(eq=False, repr=False, weakref_slot=False, getstate_setstate=False)
class Ask:
    """One pod. It names its nodes, because links from pod to node to pod would be too deep to copy."""

    name: str
    app: App
    template: PodTemplate
    created: int  # Rounded down to a second, as Kubernetes reports it.
    arrived: int  # When its wait began, to the millisecond.
    order: Order | None = None  # None for a pod that arrived running.
    node: str | None = None  # None while it is pending.
    started: bool = False  # It holds its node. That is not yet so in the middle of a swap.

    leaving: Why | None = None  # Why it was last told to leave.
    preempted: bool = False
    released: bool = False  # It is a placeholder that has expired, or was chosen for a swap.

    reserved: str | None = None  # The node that it has reserved.
    reserved_at: int = 0
    attempted_at: int = LONG_AGO  # When it last tried to preempt.
    has_preempted: bool = False  # It has taken victims once, so it never tries again.
    considered: bool = False  # The normal pass has got as far as its headroom. Noted only if there is an autoscaler.
    marked: bool = False  # It is marked as unschedulable, so that an autoscaler adds a node for it.

    partner: Ask | None = field(default=None, init=False)  # The other side of a swap.

    @property
    def request(self) -> Resource:
        return self.template.shape.request

    def __reduce__(self) -> tuple[object, ...]:
        """A checkpoint holds every pod, and arguments are several times cheaper to pickle than named fields."""
        if self.partner is None:
            return Ask, _arguments_of(self)
        # Two partners point at each other, so the link can be set only once both exist.
        return Ask, _arguments_of(self), (None, {"partner": self.partner})


_arguments_of = attrgetter(*(each.name for each in fields(Ask) if each.name != "partner"))
