"""What Karpenter knows of the cluster: its own nodes with their pods, the pods that wait, and when anything changed."""

from __future__ import annotations

from bisect import bisect_left, insort
from typing import Final

from yksched.cluster.autoscaler import Pool, keeps_its_node
from yksched.cluster.karpenter.catalogue import Catalogue, Types, cost_of
from yksched.cluster.karpenter.reasons import Launch, Removal
from yksched.cluster.karpenter.room import DISRUPTED, Nodes, Room
from yksched.resources import Resource, add_to, left, take_from
from yksched.scenario.nodes import NodeGroup, NodeType
from yksched.scheduler.state.asks import LONG_AGO, NEVER, Ask, PodTemplate, Shape
from yksched.scheduler.state.nodes import Node
from yksched.scheduler.state.scheduler import Scheduler
from yksched.sharing import Copyable, Shared
from yksched.units import SECOND

NOMINATION: Final = 20 * SECOND
_EVENT_GAP: Final = 10 * SECOND  # A pod event that follows the last recorded one sooner is dropped.
_PRIORITY_PER_POD: Final = 2**25  # A priority of this much makes a pod count double.
_HEAVIEST_POD: Final = 10.0


class NodePool(Pool):
    """Nodes that are tainted for removal no longer count towards its bounds."""

    def __init__(self, spec: NodeGroup) -> None:
        super().__init__(spec)
        self._catalogue = Shared(Catalogue(spec))
        self.machines: Resource = {}  # The sum that its limits bound.
        self.booting = 0
        self.tainted = 0

    @property
    def catalogue(self) -> Catalogue:
        return self._catalogue.value

    def suitable_types(self, shape: Shape) -> Types:
        return self.catalogue.holding(shape.request, self.catalogue.allowing(shape.constraints))

    def type_for(self, template: PodTemplate) -> NodeType:
        return self.catalogue.cheapest(self.suitable_types(template.shape) or self.catalogue.all)

    def suits(self, template: PodTemplate) -> bool:
        return bool(self.suitable_types(template.shape))

    def may_grow_for(self, template: PodTemplate) -> bool:
        allowed = self.catalogue.within(self.limits_left())
        return self.nodes_left() > 0 and bool(allowed & self.suitable_types(template.shape))

    def tightest_limit(self, template: PodTemplate) -> str | None:
        machine = self.type_for(template).whole_machine
        nodes = {name: rest / machine[name] for name, rest in self.limits_left().items() if machine.get(name)}
        tightest = min(nodes, key=nodes.__getitem__, default=None)
        return tightest if tightest and nodes[tightest] < self.nodes_left() + 1 else None

    def limits_left(self) -> Resource:
        return left(self.bounds.limits, self.machines)

    def nodes_left(self) -> int:
        return self.bounds.max - self.size + self.tainted

    def spare_nodes(self) -> int:
        limits_left = self.limits_left()
        largest = self.catalogue.largest_machine(self.catalogue.all, limits_left)
        return min([self.nodes_left(), *(limits_left[name] // each for name, each in largest.items() if each)])

    def budget(self, *, empty: bool) -> int:
        """How many of its nodes may be on their way out at once."""
        return self.bounds.allowed_removals(self.size - self.booting, empty=empty)


class Batch(Copyable):
    """Pods that Karpenter cannot tell apart. A plan places them by number, and not one by one."""

    def __init__(self, first: Ask, marked_at: int = LONG_AGO) -> None:
        self.template = first.template
        self.marked_at = marked_at
        self.pods: dict[str, Ask] = {}
        request = first.request
        self.order = -request.get("vcore", 0), -request.get("memory", 0), first.created, first.name


def order_of(batch: Batch) -> tuple[int, int, int, str]:
    return batch.order


class Claim(Copyable):
    """A node of a pool, from its request until it has gone."""

    def __init__(self, node: Node, pool: NodePool, node_type: NodeType, launch: Launch | None) -> None:
        self.name = node.name
        self.empty_node = node  # As it is while it boots.
        self.pool = pool
        self.type = node_type
        self.cost = cost_of(node_type)
        self.launch = launch
        self.removal: Removal | None = None  # Set when it is tainted.
        self.draining_since = NEVER

        self.pods: dict[str, Ask] = {}  # Those that would need another node: not of DaemonSets, and not leaving.
        self.protected: set[str] = set()  # The pods that may not be evicted.
        self.weight = 1.0  # How disruptive its removal is: 1, and about 1 more for each pod.
        self._batches: list[Batch] | None = None

        self.last_event = LONG_AGO
        self.quiet_at = NEVER  # It is never quiet while it boots.
        self.nominated_until = 0
        self.is_expected = False  # The latest plan has put pods on it, so its nomination is still being renewed.

    def may_go_at(self) -> int:
        """When it becomes a candidate for removal, if nothing happens."""
        if self.protected or self.is_expected or self.removal:
            return NEVER
        return max(self.quiet_at, self.nominated_until)

    def restart_quiet(self, now: int) -> None:
        bounds = self.pool.bounds
        self.quiet_at = now + bounds.idle if bounds.lets_nodes_go else now

    def add(self, ask: Ask, now: int) -> None:
        self.pods[ask.name] = ask
        self._note_event(now, _weight_of(ask))

    def discard(self, ask: Ask, now: int) -> None:
        self.protected.discard(ask.name)
        if self.pods.pop(ask.name, None):
            self._note_event(now, -_weight_of(ask))

    def _note_event(self, now: int, weight: float) -> None:
        self.weight += weight
        self._batches = None
        if now - self.last_event >= _EVENT_GAP:
            self.last_event = now
            self.restart_quiet(now)

    def batches(self) -> list[Batch]:
        if self._batches is None:
            found: dict[tuple[PodTemplate, int], Batch] = {}
            for ask in self.pods.values():
                key = ask.template, ask.created
                if key not in found:
                    found[key] = Batch(ask)
                found[key].pods[ask.name] = ask
            self._batches = list(found.values())
        return self._batches


def _weight_of(ask: Ask) -> float:
    return min(max(0.0, 1 + ask.template.priority / _PRIORITY_PER_POD), _HEAVIEST_POD)


class State(Copyable):
    def __init__(self, pools: list[NodePool], scheduler: Scheduler) -> None:
        self.pools = pools
        self.scheduler = scheduler
        self.claims: dict[str, Claim] = {}
        self.booting: dict[str, Claim] = {}
        self.tainted: dict[str, Claim] = {}
        self.waiting: list[Batch] = []  # The marked pods, in the order of a plan.
        self._by_key: dict[tuple[PodTemplate, int, int], Batch] = {}
        self._batch_of: dict[str, Batch] = {}
        self._room = Room()
        self._not_quiet: Nodes = 0
        self._not_quiet_as_of = -1, -1  # A version and a time.
        self.is_plain = not scheduler.shortcuts.skip_idle_cycles  # It then neither caches nor skips any work.

        self.changes = 0  # Whatever a plan or a removal depends on counts here, or in the version of the nodes.
        self.changed_at = 0  # Of the last change that Karpenter notices. A pod that merely finishes is none.
        self.noticed_changes = 0

    @property
    def version(self) -> int:
        return self.changes + self.scheduler.nodes.version

    def notice_change(self) -> None:
        self.changes += 1
        self.noticed_changes += 1
        self.changed_at = self.scheduler.now

    def add_claim(self, pool: NodePool, name: str, launch: Launch | None) -> None:
        """It is booting."""
        node_type = pool.members[name]
        self.claims[name] = self.booting[name] = Claim(pool.empty_node(name, node_type), pool, node_type, launch)
        self._room.put(self.claims[name].empty_node, is_booting=True)
        pool.booting += 1
        add_to(pool.machines, node_type.whole_machine)
        self.notice_change()

    def note_ready(self, name: str) -> None:
        claim = self.booting.pop(name)
        claim.pool.booting -= 1
        claim.restart_quiet(self.scheduler.now)
        self.notice_change()

    def taint(self, claim: Claim, removal: Removal) -> None:
        claim.removal = removal
        self.tainted[claim.name] = claim
        claim.pool.tainted += 1
        take_from(claim.pool.machines, claim.type.whole_machine)
        node = self.scheduler.nodes.by_name[claim.name]
        self.scheduler.nodes.taint(node, (*node.taints, DISRUPTED))
        self.notice_change()

    def forget_node(self, name: str) -> None:
        self.notice_change()
        self._room.remove(name)
        if claim := self.claims.pop(name, None):
            if self.tainted.pop(name, None):
                claim.pool.tainted -= 1
            else:
                take_from(claim.pool.machines, claim.type.whole_machine)

    def start_waiting(self, ask: Ask) -> None:
        now = self.scheduler.now
        key = ask.template, ask.created, now
        if key not in self._by_key:
            self._by_key[key] = Batch(ask, now)
            insort(self.waiting, self._by_key[key], key=order_of)
        batch = self._batch_of[ask.name] = self._by_key[key]
        batch.pods[ask.name] = ask
        self.changes += 1

    def stop_waiting(self, ask: Ask) -> int | None:
        """Returns when it was marked, or None if it was not waiting."""
        batch = self._batch_of.pop(ask.name, None)
        if batch is None:
            return None
        del batch.pods[ask.name]
        if not batch.pods:
            del self._by_key[batch.template, ask.created, batch.marked_at]
            del self.waiting[bisect_left(self.waiting, batch.order, key=order_of)]
        return batch.marked_at

    def note_start(self, ask: Ask, *, is_protected: bool) -> None:
        self.notice_change()
        if claim := self.claims.get(ask.node or ""):
            if is_protected:
                claim.protected.add(ask.name)
            if keeps_its_node(ask):
                claim.add(ask, self.scheduler.now)

    def note_leaving(self, ask: Ask) -> None:
        self.changes += 1
        if claim := self.claims.get(ask.node or ""):
            claim.discard(ask, self.scheduler.now)

    def room(self) -> Room:
        """It is up to date."""
        if self.is_plain:
            self._room = Room()
        if self._room.version < 0:
            for claim in self.booting.values():
                self._room.put(claim.empty_node, is_booting=True)
        self._room.follow(self.scheduler.nodes)
        return self._room

    def not_quiet(self) -> Nodes:
        """Of the ready nodes."""
        room, now = self.room(), self.scheduler.now
        if self._not_quiet_as_of != (self.version, now):
            self._not_quiet_as_of = self.version, now
            self._not_quiet = sum(
                room.set_of(name) for name, claim in self.claims.items() if now < claim.quiet_at < NEVER
            )
        return self._not_quiet
