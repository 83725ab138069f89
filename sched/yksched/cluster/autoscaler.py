"""What every autoscaler knows and does: it has pools, requests and removes their nodes, and explains itself.

An autoscaler cannot see reservations or quotas, and YuniKorn never hears of its plans.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from enum import StrEnum, auto
from typing import TYPE_CHECKING, Final, NamedTuple

from attrs import frozen

from yksched.cluster.agenda import Rank
from yksched.decisions import Decision, Op
from yksched.resources import fits, take_from
from yksched.scenario.events import ResizePool
from yksched.scenario.nodes import NodeGroup, NodeType
from yksched.scheduler.predicates import constraint_veto
from yksched.scheduler.state.asks import NEVER, Ask, PodTemplate
from yksched.scheduler.state.nodes import Node, NodeSize
from yksched.scheduler.state.scheduler import Scheduler
from yksched.scheduler.updates import update_root_maximum
from yksched.sharing import Copyable

if TYPE_CHECKING:
    from yksched.cluster.karpenter.reasons import Launch, Obstacle, Removal
    from yksched.cluster.workload import Workload

_PRIME: Final = 1_000_000_007  # No two numbers below it have the same cube modulo it, so shuffled names do not repeat.
_SEED_STRIDE: Final = 618_033_989


class Autoscaler(Copyable, ABC):
    """The pools and their nodes. A subclass has the rules of one real autoscaler."""

    def __init__(self, pools: Sequence[Pool], scheduler: Scheduler, interval: int) -> None:
        self.pools = pools  # In the order of the scenario.
        self.scheduler = scheduler
        self.interval = interval  # The time between its turns.
        self.deadline = NEVER  # When a turn may next do something, if the run does not change before.
        self.pool_of = {name: pool for pool in pools for name in pool.members}
        self.requests: dict[str, NodeRequest] = {}  # For each member that was not there at the start.
        self.booting: dict[str, Pool] = {}  # In the order of their requests.
        self._request_count = 0

    @abstractmethod
    def take_turn(self, workload: Workload) -> None:
        """Request and remove nodes, and set `deadline`."""

    @abstractmethod
    def explain_pods(self) -> dict[str, PodOutlook]:
        """What it does for each marked pod."""

    @abstractmethod
    def explain_node(self, name: str) -> PoolNode | None:
        """None for a node that is in no pool, or has gone."""

    @abstractmethod
    def idleness(self, name: str) -> Idleness | None:
        """None unless it is a pool's node that is empty, or on its way out. This is quick enough for a table."""

    def is_going(self, name: str) -> bool:
        """Whether the node is tainted for removal, and so takes no more pods."""
        return False

    # What it is told of pods

    @abstractmethod
    def note_start(self, ask: Ask, *, is_evictable: bool) -> None: ...

    def note_mark(self, ask: Ask) -> None:
        return

    def note_leaving(self, ask: Ask) -> None:
        """A running pod is told to leave."""
        return

    def note_end(self, ask: Ask, *, is_deleted: bool) -> None:
        """A pod is gone, whether it ran or was pending."""
        return

    # Nodes

    def request_node(self, workload: Workload, pool: Pool, node_type: NodeType, pod: str | None) -> str:
        """Returns the name of the new node, which is booting."""
        name, now = pool.next_name(), self.scheduler.now
        pool.next_number += 1
        pool.members[name] = node_type
        self.pool_of[name] = self.booting[name] = pool
        request = self.requests[name] = NodeRequest(now, now + pool.bounds.boot, pod)
        self._request_count += 1
        workload.agenda.plan(request.ready_at, Rank.NODE_JOINS, _NodeJoins(self._request_count, name))
        self.scheduler.decisions.append(Decision(now, Op.SCALE_UP, node=name, type=node_type.name or None))
        return name

    def join(self, workload: Workload, name: str) -> None:
        pool = self.booting.pop(name)
        workload.add_nodes(pool.spec, [name], cordoned=False)
        update_root_maximum(self.scheduler)
        self.scheduler.decisions.append(Decision(self.scheduler.now, Op.NODE_READY, node=name))

    def remove_node(self, workload: Workload, name: str) -> None:
        workload.remove_node(self.scheduler.nodes.by_name[name])
        self.scheduler.decisions.append(Decision(self.scheduler.now, Op.SCALE_DOWN, node=name))

    def forget_node(self, name: str) -> None:
        """The node leaves the cluster, whoever removes it."""
        pool = self.pool_of.pop(name, None)
        if pool is not None:
            del pool.members[name]
            self.requests.pop(name, None)

    def resize_pool(self, change: ResizePool) -> None:
        """Nodes above a lowered maximum stay until they go for another reason."""
        pool = next(pool for pool in self.pools if pool.spec.name == change.name)
        pool.bounds = change.applied_to(pool.bounds)


def keeps_its_node(ask: Ask) -> bool:
    """A node that has only the pods of DaemonSets counts as empty."""
    return not ask.template.required_node


class Pool(Copyable):
    """An entry of the scenario's nodes that has `autoscale`."""

    def __init__(self, spec: NodeGroup) -> None:
        assert spec.autoscale is not None
        self.spec = spec
        self.bounds = spec.autoscale
        self.first_type = spec.node_types[0]
        self.members = spec.first_nodes()  # With their types. Booting ones are among them.
        self.next_number = spec.size  # A number is never used twice.

    @property
    def size(self) -> int:
        return len(self.members)

    def next_name(self, planned: int = 0) -> str:
        number = self.next_number + planned
        if self.bounds.name_seed:
            number = self.spec.size + pow(number + self.bounds.name_seed * _SEED_STRIDE, 3, _PRIME)
        return f"{self.spec.name}-{number}"

    def empty_node(self, name: str, node_type: NodeType) -> Node:
        """A node of this pool that has no pods yet, and is not in the cluster."""
        spec, free = self.spec, dict(node_type.capacity)
        take_from(free, spec.occupied)
        return Node(name, NodeSize(node_type.capacity, ()), free, spec.labels_of(node_type), spec.taints, False)

    def type_for(self, template: PodTemplate) -> NodeType:
        """What it would launch for one such pod. If it does not suit the pod, any type."""
        return self.first_type

    def suits(self, template: PodTemplate) -> bool:
        """Whether a new node would take such a pod, if the pool might grow."""
        node, shape = self.empty_node(self.next_name(), self.first_type), template.shape
        if not fits(shape.request, node.free):
            return False
        return not constraint_veto(shape.constraints, node.name, node.labels, node.taints)

    def may_grow_for(self, template: PodTemplate) -> bool:
        """Whether its bounds allow one more node for a pod that it suits."""
        return self.spare_nodes() > 0

    def tightest_limit(self, template: PodTemplate) -> str | None:
        """The resource whose limit leaves room for the fewest nodes that suit the pod. None if its `max` does."""
        return None

    def spare_nodes(self) -> int:
        """How many more nodes its bounds allow, whatever their types."""
        return self.bounds.max - self.size


class _NodeJoins(NamedTuple):
    request_number: int  # Nodes that are ready at the same time join in the order of their requests.
    node: str

    def is_cancelled(self, workload: Workload, time: int) -> bool:
        return False

    def perform(self, workload: Workload) -> None:
        workload.autoscaler.join(workload, self.node)


class NodeRequest(NamedTuple):
    requested_at: int
    ready_at: int
    pod: str | None  # The first pod that it was requested for. None if the pool was below its minimum.


class PodOutlook(NamedTuple):
    """Where a marked pod is expected to go.

    A `node` with no `pool` is in the cluster and has room. A `pool` with no `node` suits the pod, but may not grow.
    With neither, no pool suits the pod.
    """

    node: str | None = None
    pool: Pool | None = None
    ready_at: int | None = None
    is_requested: bool = False  # The node is booting. Otherwise the next plan will request it.
    type: str = ""


class Stay(StrEnum):
    """What keeps a node in its pool."""

    BOOTING = auto()
    PODS = auto()  # The autoscaler evicts none.
    EXPECTED_PODS = auto()
    POOL_MIN = auto()
    FOR_EVER = auto()  # The pool's idle time never ends.
    IDLE_TIME = auto()
    # The rest are Karpenter's.
    PROTECTED_PODS = auto()
    NOMINATED = auto()  # A recent plan has put pods on it.
    NOT_QUIET = auto()
    BUDGET = auto()
    NO_SAVING = auto()
    RESTING = auto()  # It could go, but Karpenter has seen no change since it last looked.
    ITS_TURN = auto()  # It could go, and Karpenter has not come to it yet.
    SECOND_LOOK = auto()
    REPLACEMENT = auto()  # It is tainted, and its replacement is booting.
    DRAINING = auto()


class Idleness(NamedTuple):
    stay: Stay
    until: int | None = None  # When that ends, if it is only a matter of time.


@frozen(kw_only=True)
class PoolNode:
    """Why a node was added, and why it has not been removed yet."""

    node: str
    pool: str
    idle: int  # How long it must be empty, or quiet.
    booting: bool
    request: NodeRequest | None  # None if it was there from the start.
    stay: Stay | None  # None once it has gone.
    pods: tuple[str, ...] = ()  # For PROTECTED_PODS, only those.
    expected_pods: tuple[str, ...] = ()
    pool_min: int | None = None  # For POOL_MIN.
    removed_at: int | None = None  # When it went. For IDLE_TIME: when it goes, if it stays empty.
    # The rest are Karpenter's.
    type: str = ""
    price: float | None = None
    until: int | None = None  # When its reason to stay ends, if that is only a matter of time.
    budget: int | None = None  # For BUDGET: how many of the pool's nodes may be on their way out at once.
    launch: Launch | None = None
    obstacle: Obstacle | None = None  # For NO_SAVING.
    removal: Removal | None = None  # From the moment that it is chosen to go.
