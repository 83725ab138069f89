"""The order in which one app's asks are tried. Upstream: objects/sorted_asks.go."""

from __future__ import annotations

from bisect import bisect_left
from collections import deque
from operator import attrgetter
from typing import TYPE_CHECKING

from attrs import define, evolve, field, fields

from yksched.constraints import Constraints
from yksched.decisions import Why
from yksched.resources import Resource
from yksched.scheduler.predicates import depends_on_pods

if TYPE_CHECKING:
    from yksched.scheduler.state.apps import App


# WAS scheduler.state.asks
# An ask is a pod as the scheduler knows it. Upstream: objects/allocation.go.
#
# The `cluster` package makes an `Ask` for each pod that arrives. Like pods share a `PodTemplate`, which has a `Shape`.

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
    depends_on_pods: bool = field(init=False)
    is_unusual: bool = field(init=False)  # More than its shape decides whether a node takes the pod.

    def __attrs_post_init__(self) -> None:
        self.depends_on_pods = depends_on_pods(self)
        self.is_unusual = bool(self.required_node or self.depends_on_pods or self.shape.has_zero)

    def as_originator(self) -> PodTemplate:
        return evolve(self, originator=True)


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


# WAS scheduler.state.ask_list
# The order in which one app's asks are tried. Upstream: objects/sorted_asks.go.
#
# YuniKorn keeps a list that is sorted by priority, the highest first, and then by creation time.
# An ask stays in that list after it has been placed, until it is forgotten.
# Here each ask holds its place in the list as its `order`, and only the pending asks are really kept in order.
# Each app has one `AskList`, which pending.py calls. `known` is the app's asks by name, and `pending` its pending ones.

_order_of = attrgetter("order")


class AskList:
    """Knows the last entry of the list, because that decides where a new ask goes."""

    def __init__(self) -> None:
        self._serial = 0
        self._last: Ask | None = None  # None, or an ask that has been forgotten, means that it must be looked for.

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
        """The order of the last entry, pending or not. None if the list is empty."""
        if self._last is None or self._last.name not in known:
            listed = [ask for ask in known.values() if ask.order]
            self._last = max(listed, key=_order_of, default=None)
        if self._last is None:
            return None
        return self._last.order

    def forget(self, ask: Ask) -> None:
        """The ask leaves the list. There is nothing to do here, since it is no longer among the known asks."""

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
