"""What every autoscaler knows and does: it plans where the marked pods can go, applies that plan, and explains it.

An autoscaler cannot see reservations or quotas, and YuniKorn never hears of its plan.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import ClassVar, Final, NamedTuple

from attrs import evolve, frozen

from yksched.resources import Resource, fits, take_from
from yksched.scenario.nodes import NodeGroup
from yksched.scheduler.predicates import predicate_veto
from yksched.scheduler.state.asks import Ask, PodTemplate
from yksched.scheduler.state.nodes import Node, NodeSize
from yksched.scheduler.state.scheduler import Scheduler

_PRIME: Final = 1_000_000_007  # No two numbers below it have the same cube modulo it, so shuffled names do not repeat.
_SEED_STRIDE: Final = 618_033_989


class Autoscaler(ABC):
    """The pools and the state of their nodes. A subclass has the rules of one real autoscaler."""

    interval: ClassVar[int]  # The time between its scans.

    def __init__(self, groups: Iterable[NodeGroup]) -> None:
        self.pools = [Pool(group) for group in groups]  # In the order of the scenario.
        self.pool_of = {name: pool for pool in self.pools for name in pool.members}
        self.requests: dict[str, NodeRequest] = {}  # For each member that was not there at the start.
        self.booting: dict[str, Pool] = {}  # In the order of their requests.
        self.empty_since: dict[str, int] = {}  # Every scan since then has found the node empty.

    @abstractmethod
    def plan(self, scheduler: Scheduler) -> list[Place]:
        """The nodes that a scan would request now, and those on which it expects marked pods. It changes nothing."""

    @abstractmethod
    def apply(self, plan: list[Place], scheduler: Scheduler) -> Scaling:
        """Request the plan's new nodes, and give up those that are not needed. The caller changes the cluster."""

    @abstractmethod
    def removal_time(self, name: str) -> int | None:
        """From when a scan may remove this node, if nothing changes."""

    @abstractmethod
    def explain_pods(self, scheduler: Scheduler) -> dict[str, PodOutlook]:
        """What it does for each marked pod."""

    @abstractmethod
    def explain_node(self, scheduler: Scheduler, name: str) -> PoolNode | None:
        """None for a node that is in no pool, or has gone."""

    def request_node(self, pool: Pool, now: int, pod: str | None) -> str:
        """Returns the name of the new node, which is booting."""
        name = pool.next_name()
        pool.next_number += 1
        pool.members.add(name)
        self.pool_of[name] = self.booting[name] = pool
        self.requests[name] = NodeRequest(now, now + pool.bounds.boot, pod)
        return name

    def resize_pool(self, name: str, minimum: int, maximum: int) -> None:
        """Nodes above a lowered maximum stay until they are idle."""
        pool = next(pool for pool in self.pools if pool.spec.name == name)
        pool.bounds = evolve(pool.bounds, min=minimum, max=maximum)

    def note_start(self, ask: Ask) -> None:
        if keeps_its_node(ask):
            self.empty_since.pop(ask.node or "", None)

    def forget_node(self, name: str) -> None:
        """The node leaves the cluster, whoever removes it."""
        pool = self.pool_of.pop(name, None)
        if pool is not None:
            pool.members.remove(name)
            self.requests.pop(name, None)
            self.empty_since.pop(name, None)


def keeps_its_node(ask: Ask) -> bool:
    """A node that has only the pods of DaemonSets counts as empty."""
    return not ask.template.required_node


class Pool:
    """An entry of the scenario's nodes that has `autoscale`."""

    def __init__(self, spec: NodeGroup) -> None:
        assert spec.autoscale is not None
        self.spec = spec
        self.bounds = spec.autoscale
        self.members = set(spec.names())  # Booting ones too.
        self.next_number = spec.size  # A number is never used twice.

    @property
    def size(self) -> int:
        return len(self.members)

    @property
    def may_shrink(self) -> bool:
        return self.size > self.bounds.min

    def next_name(self, planned: int = 0) -> str:
        number = self.next_number + planned
        if self.bounds.name_seed:
            number = self.spec.size + pow(number + self.bounds.name_seed * _SEED_STRIDE, 3, _PRIME)
        return f"{self.spec.name}-{number}"

    def empty_place(self, name: str) -> Place:
        """A node of this pool that has no pods yet, and is not in the cluster."""
        spec = self.spec
        free = dict(spec.capacity)
        take_from(free, spec.occupied)
        return Place(Node(name, NodeSize(spec.capacity, ()), free, spec.labels, spec.taints, cordoned=False), free)

    def suits(self, template: PodTemplate) -> bool:
        """Whether a new node would take such a pod."""
        return self.empty_place(self.next_name()).suits(template)


class Place:
    """A node of the cluster, a booting one or a new one, with the marked pods that a plan puts there."""

    def __init__(self, node: Node, free: Resource) -> None:
        self.node = node
        self.free = free
        self.pods: list[Ask] = []
        self.new_in: Pool | None = None  # The pool that must request it.
        self.new_for: str | None = None  # The pod that it is requested for. None if the pool is below its minimum.
        self._planned: dict[PodTemplate, int] = {}

    def suits(self, template: PodTemplate) -> bool:
        if not fits(template.shape.request, self.free):
            return False
        return not predicate_veto(self.node, template, self._planned.get(template, 0))

    def put(self, ask: Ask) -> None:
        take_from(self.free, ask.request)
        self.pods.append(ask)
        self._planned[ask.template] = self._planned.get(ask.template, 0) + 1


class Scaling(NamedTuple):
    """The names of the nodes that one scan has requested and given up."""

    requested: list[str]
    removed: list[str]


class NodeRequest(NamedTuple):
    requested_at: int
    ready_at: int
    pod: str | None  # The marked pod that it was requested for. None if the pool was below its minimum.


class PodOutlook(NamedTuple):
    """Where a marked pod is expected to go.

    A `node` with no `pool` is in the cluster and has room. A `pool` with no `node` suits the pod, but may not grow.
    With neither, no pool suits the pod.
    """

    node: str | None = None
    pool: Pool | None = None
    ready_at: int | None = None
    is_requested: bool = False  # The node is booting. Otherwise the next scan will request it.


@frozen(kw_only=True)
class PoolNode:
    """Why a node was added, and why it has not been removed yet."""

    node: str
    pool: str
    idle: int  # How long it must be empty.
    booting: bool
    request: NodeRequest | None  # None if it was there from the start.
    # The next three are reasons to keep the node. If there is none, and it has booted, `removed_at` is set.
    pods: tuple[str, ...] = ()
    expected_pods: tuple[str, ...] = ()
    pool_min: int | None = None  # Set if the pool is no larger than that.
    removed_at: int | None = None  # If it stays empty.
