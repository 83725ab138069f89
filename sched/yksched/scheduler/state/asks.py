"""An ask is a pod as the scheduler knows it. Upstream: objects/allocation.go and objects/sorted_asks.go."""

from __future__ import annotations

from bisect import bisect_left
from collections import deque
from operator import attrgetter
from typing import TYPE_CHECKING, Final

from yksched.constraints import Constraints
from yksched.decisions import Why
from yksched.resources import Resource
from yksched.scheduler.predicates import depends_on_pods
from yksched.sharing import Copyable

if TYPE_CHECKING:
    from yksched.scheduler.state.apps import App

# From 2**62 on, compiled code would keep a number as an object, which is slow.
LONG_AGO: Final = -(2**61)
NEVER: Final = 2**61

# An ask's place in its app's list: its priority negated, its creation time, and a serial number.
Order = tuple[int, int, int]
_order_of: Final = attrgetter("order")


class Shape(Copyable):
    """What a pod needs of a node. Pods with equal needs share one shape, so one answer can serve them all."""

    __slots__ = ("constraints", "has_zero", "request", "selective", "size")

    def __init__(self, request: Resource, constraints: Constraints) -> None:
        self.request = request
        self.constraints = constraints
        self.size = sum(request.values())
        self.has_zero = 0 in request.values()
        self.selective = bool(constraints.selector or constraints.affinity)


class PodTemplate(Copyable):
    """What the pods of one group of one app have in common."""

    __slots__ = (
        "depends_on_pods", "group", "max_per_node", "may_preempt", "originator", "per_node", "placeholder",
        "preemptible", "priority", "required_node", "shape", "task_group",
    )  # fmt: skip

    def __init__(
        self,
        group: str,
        shape: Shape,
        priority: int = 0,
        task_group: str | None = None,
        placeholder: bool = False,
        originator: bool = False,
        preemptible: bool = True,
        may_preempt: bool = True,
        required_node: str | None = None,
        max_per_node: int = 0,
    ) -> None:
        self.group = group
        self.shape = shape
        self.priority = priority
        self.task_group = task_group
        self.placeholder = placeholder
        self.originator = originator
        self.preemptible = preemptible  # Only a preference: any pod can be a victim.
        self.may_preempt = may_preempt
        self.required_node = required_node
        self.max_per_node = max_per_node  # 0 means any number.
        self.per_node: dict[str, int] = {}  # Its pods on each node, counted only if it `depends_on_pods`.
        self.depends_on_pods = depends_on_pods(self)

    def as_originator(self) -> PodTemplate:
        """The template of the app's first pod. It still counts with its group on each node."""
        template = PodTemplate(
            group=self.group,
            shape=self.shape,
            priority=self.priority,
            task_group=self.task_group,
            placeholder=self.placeholder,
            originator=True,
            preemptible=self.preemptible,
            may_preempt=self.may_preempt,
            required_node=self.required_node,
            max_per_node=self.max_per_node,
        )
        template.per_node = self.per_node
        return template


class Ask(Copyable):
    """One pod. It holds the names of its nodes, because links from pod to node to pod would be too deep to pickle."""

    __slots__ = (
        "app", "arrived", "attempted_at", "considered", "created", "has_preempted", "leaving", "marked", "name", "node",
        "order", "partner", "preempted", "released", "reserved", "reserved_at", "started", "template",
    )  # fmt: skip

    def __init__(
        self,
        name: str,
        app: App,
        template: PodTemplate,
        created: int,
        arrived: int,
        order: Order | None = None,
        node: str | None = None,
        started: bool = False,
        leaving: Why | None = None,
        preempted: bool = False,
        released: bool = False,
        reserved: str | None = None,
        reserved_at: int = 0,
        attempted_at: int = LONG_AGO,
        has_preempted: bool = False,
        considered: bool = False,
        marked: bool = False,
    ) -> None:
        self.name = name
        self.app = app
        self.template = template
        self.created = created  # Rounded down to a second, as Kubernetes reports it.
        self.arrived = arrived  # When its wait began, to the millisecond.
        self.order = order  # None for a pod that arrived running.
        self.node = node  # None while it is pending.
        self.started = started  # In the middle of a swap, the real pod has a node but has not started.
        self.partner: Ask | None = None  # The other side of a swap.

        self.leaving = leaving  # Why it was last told to leave.
        self.preempted = preempted
        self.released = released  # It is a placeholder that has expired, or was chosen for a swap.

        self.reserved = reserved  # The node that it has reserved.
        self.reserved_at = reserved_at
        self.attempted_at = attempted_at  # When it last tried to preempt.
        self.has_preempted = has_preempted  # It has taken victims once, so it never tries again.
        self.considered = considered  # The normal pass has reached its headroom check. Set only with an autoscaler.
        self.marked = marked  # As unschedulable, so that an autoscaler adds a node for it.

    @property
    def request(self) -> Resource:
        return self.template.shape.request


class AskList(Copyable):
    """YuniKorn's list of an app's asks, sorted by priority and then by creation time.

    An ask stays in that list after it has been placed, until it is forgotten. Here each ask holds its place as its
    `order`, only the pending asks are kept sorted, and the list tracks its last entry, which decides where a new one
    goes. `known` is always the app's asks by name.
    """

    def __init__(self) -> None:
        self._serial = 0
        self._last: Ask | None = None  # If it is None or has been forgotten, it must be looked for.

    def add(self, new: list[Ask], known: dict[str, Ask], pending: deque[Ask]) -> None:
        """Add asks of one priority and creation time, as if they arrived one by one.

        An ask that does not belong at the end goes before its equals: Quirk.EQUAL_ASKS_RUN_IN_REVERSE.
        """
        rank, created = -new[0].template.priority, new[0].created
        last = self.last_order(known)
        at_end = last is None or (rank, created) >= last[:2]
        direction = 1 if at_end else -1
        for ask in new:
            self._serial += 1
            ask.order = rank, created, direction * self._serial
            known[ask.name] = ask
        if at_end:
            self._last = new[-1]
            pending.extend(new)
        else:
            insert_in_order(pending, new[::-1])

    def last_order(self, known: dict[str, Ask]) -> Order | None:
        """The order of the last entry, pending or not."""
        if self._last is None or self._last.name not in known:
            listed = [ask for ask in known.values() if ask.order]
            self._last = max(listed, key=_order_of, default=None)
        return self._last.order if self._last else None

    def forget(self, ask: Ask) -> None:
        """Nothing is left to do, since the ask is no longer among the known ones."""

    def forget_all(self) -> None:
        self._last = None


class LeakyAskList(AskList):
    """The list of a release with Quirk.FORGOTTEN_ASK_STAYS_LISTED.

    A forgotten ask leaves it only if it is the first entry with its priority and creation time.
    """

    def __init__(self) -> None:
        super().__init__()
        self._serials: dict[tuple[int, int], deque[int]] = {}  # Of the entries with each such pair, in order.

    def add(self, new: list[Ask], known: dict[str, Ask], pending: deque[Ask]) -> None:
        super().add(new, known, pending)
        for ask in new:
            assert ask.order is not None
            equals = self._serials.setdefault(ask.order[:2], deque())
            serial = ask.order[2]
            if serial > 0:
                equals.append(serial)
            else:
                equals.appendleft(serial)

    def last_order(self, known: dict[str, Ask]) -> Order | None:
        if not self._serials:
            return None
        rank, created = max(self._serials)
        return rank, created, self._serials[rank, created][-1]

    def forget(self, ask: Ask) -> None:
        if ask.order is None:
            return
        equals = self._serials[ask.order[:2]]
        if equals[0] == ask.order[2]:
            equals.popleft()
        if not equals:
            del self._serials[ask.order[:2]]

    def forget_all(self) -> None:
        self._serials.clear()


def insert_in_order(pending: deque[Ask], asks: list[Ask]) -> None:
    """Put asks that belong next to each other at their place among the pending ones."""
    order = asks[0].order
    assert order is not None
    index = bisect_left(pending, order, key=_order_of)
    pending.rotate(-index)
    pending.extendleft(reversed(asks))
    pending.rotate(index)
