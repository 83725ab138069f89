"""An ask is a pod that the scheduler knows."""

from __future__ import annotations

from typing import TYPE_CHECKING

from attrs import define, field

from yksched.constraints import Constraints
from yksched.decisions import Why
from yksched.resources import Resource

if TYPE_CHECKING:
    from yksched.scheduler.state.apps import App

LONG_AGO = -(2**62)
NEVER = 2**62

# (-priority, creation time, serial)
Order = tuple[int, int, int]


@define(eq=False, getstate_setstate=False)
class Shape:
    """What a pod needs of a node. Pods with equal needs share one shape, so it can be a key to what is remembered."""

    request: Resource
    constraints: Constraints
    size: int = field(init=False)
    has_zero: bool = field(init=False)
    selective: bool = field(init=False)

    def __attrs_post_init__(self) -> None:
        self.size = sum(self.request.values())
        self.has_zero = 0 in self.request.values()
        self.selective = bool(self.constraints.selector or self.constraints.affinity)


@define(eq=False, getstate_setstate=False)
class PodTemplate:
    """What the pods of one group of one app have in common."""

    group: str
    shape: Shape
    priority: int = 0
    task_group: str | None = None
    placeholder: bool = False
    originator: bool = False
    preemptible: bool = True
    may_preempt: bool = True
    required_node: str | None = None
    max_per_node: int = 0
    per_node: dict[str, int] = field(factory=dict)  # Counted only if there is a maximum.


@define(eq=False, weakref_slot=False, getstate_setstate=False)
class Ask:
    """Nodes are held by name: links from pod to node to pod would be too deep to copy."""

    name: str
    app: App = field(repr=False)
    template: PodTemplate = field(repr=False)
    created: int  # A whole second, as Kubernetes reports it.
    arrived: int
    order: Order | None = None  # None for a pod that arrived running.
    node: str | None = None  # None while it is pending.
    started: bool = False  # False also in the middle of a swap.
    leaving: Why | None = None
    partner: Ask | None = field(default=None, repr=False)  # The other side of a swap.
    reserved: str | None = None
    reserved_at: int = 0
    attempted_at: int = LONG_AGO
    has_preempted: bool = False
    no_attempt_before: int = LONG_AGO  # A note of when it is next due to try preemption; a reload clears it.

    @property
    def request(self) -> Resource:
        return self.template.shape.request

    def __reduce__(self) -> tuple[object, ...]:
        # A checkpoint holds every pod, and arguments are several times cheaper to pickle than named slots.
        arguments = (
            self.name,
            self.app,
            self.template,
            self.created,
            self.arrived,
            self.order,
            self.node,
            self.started,
        )
        rest = (self.leaving, None, self.reserved, self.reserved_at, self.attempted_at, self.has_preempted)
        return Ask, arguments + rest, (None, {"partner": self.partner}) if self.partner else None
