"""Whether the autoscaler will add a node for a pending pod: YuniKorn must mark the pod, and a pool must suit it."""

from enum import StrEnum, auto
from functools import cached_property
from typing import NamedTuple

from attrs import frozen

from yksched.cluster.autoscaler import PodOutlook, Pool
from yksched.cluster.workload import Workload
from yksched.resources import Resource, within
from yksched.rules.quirks import Quirk
from yksched.scheduler.gates import Gate, app_gate, ask_gate, waits_for_placeholder
from yksched.scheduler.marking import MarkingWalk, PassedOver
from yksched.scheduler.state.asks import Ask, PodTemplate, Shape
from yksched.scheduler.state.scheduler import Scheduler


class ScaleUpStatus(StrEnum):
    """What the autoscaler does for a pod, or what stands in the way."""

    # The pod is not marked as unschedulable.
    ABOUT_TO_BE_MARKED = auto()
    REQUIRED_NODE = auto()
    HAS_PLACEHOLDERS = auto()
    EMPTY_CLUSTER = auto()
    MAX_APPLICATIONS = auto()
    BACKOFF = auto()
    USER_LIMIT = auto()
    QUEUE_MAX = auto()
    NOT_REACHED = auto()  # By any cycle.
    # The pod is marked.
    NODE_HAS_ROOM = auto()  # The autoscaler expects it to fit on a node that exists, and so adds none.
    NODE_IS_BOOTING = auto()
    NODE_WILL_BE_REQUESTED = auto()
    POOL_AT_MAX = auto()  # Or at one of its limits.
    NO_POOL_SUITS = auto()


_STATUS_AT_GATE: dict[Gate | None, ScaleUpStatus] = {
    Gate.QUEUE_APPS: ScaleUpStatus.MAX_APPLICATIONS,
    Gate.USER_APPS: ScaleUpStatus.MAX_APPLICATIONS,
    Gate.BACKOFF: ScaleUpStatus.BACKOFF,
    Gate.USER_LIMIT: ScaleUpStatus.USER_LIMIT,
}
_SOON_MARKED = (ScaleUpStatus.ABOUT_TO_BE_MARKED, ScaleUpStatus.NOT_REACHED)
_QUIRKS = {
    ScaleUpStatus.EMPTY_CLUSTER: (Quirk.EMPTY_CLUSTER_NEVER_GROWS,),
    ScaleUpStatus.BACKOFF: (Quirk.BACKOFF_SLOWS_GROWTH,),
}


@frozen(kw_only=True)
class ScaleUp:
    pod: str
    marked: bool
    status: ScaleUpStatus
    queue: str | None = None  # The one whose maximum keeps the pod from being marked.
    node: str | None = None  # Where the autoscaler expects the pod to go.
    ready_at: int | None = None
    pool: str | None = None  # That of the node, or the one that may not grow.
    pool_max: int | None = None
    pool_limit: Resource | None = None  # The limit that keeps the pool from growing, if its max does not.
    type: str | None = None  # That of the node, in a pool that has types.
    quirks: tuple[Quirk, ...] = ()


class Awaited(NamedTuple):
    """A node that boots, or else room in a pool that may not grow."""

    status: ScaleUpStatus
    pool: str | None = None
    limit: str | None = None  # The resource, if it is not the pool's max that it has reached.


class _Prospect(NamedTuple):
    """What the pools can do for pods of one shape."""

    pools: list[Pool]  # Those that suit them.
    may_grow: bool
    may_run_out: bool  # They may have a node for some pending pods and not for others. Only a plan can tell which.


class ScaleUps:
    """Finds what the autoscaler does for each pending ask. Make a new one whenever the run has changed."""

    def __init__(self, workload: Workload) -> None:
        self._scheduler = workload.scheduler
        self._autoscaler = workload.autoscaler
        self._pending = len(workload.pods) - workload.running
        self._booting_pools = set(workload.autoscaler.booting.values())
        self._prospects: dict[Shape, _Prospect] = {}
        self.items_planned = 0  # Nodes and pods, as a measure of the work done.

    def of(self, ask: Ask) -> ScaleUp | None:
        """None if the cluster has no pool."""
        if not self._autoscaler.pools:
            return None
        if ask.marked:
            return self._of_marked(ask)
        status = self._why_not_marked(ask)
        queue = _tightest_maximum(ask) if status is ScaleUpStatus.QUEUE_MAX else None
        return ScaleUp(pod=ask.name, marked=False, status=status, queue=queue, quirks=_QUIRKS.get(status, ()))

    def awaited(self, ask: Ask, *, a_node_has_room: bool) -> Awaited | None:
        """For an ask that lacks a node. The seconds until it is marked and the node is requested count as booting."""
        pools, may_grow, may_run_out = self._prospect_of(ask.template)
        if ask.marked and (a_node_has_room or may_run_out):
            outlook = self._outlooks[ask.name]
            pool, gets_a_node = outlook.pool, outlook.node is not None
        elif ask.marked or self._why_not_marked(ask) in _SOON_MARKED:
            pool, gets_a_node = next(iter(pools), None), may_grow
        else:
            pool, gets_a_node = self._pool_that_boots_anyway(ask), True
        if pool is None:
            return None
        if gets_a_node:
            return Awaited(ScaleUpStatus.NODE_IS_BOOTING)
        return Awaited(ScaleUpStatus.POOL_AT_MAX, pool.spec.name, pool.tightest_limit(ask.template))

    def _prospect_of(self, template: PodTemplate) -> _Prospect:
        if template.shape not in self._prospects:
            pools = [pool for pool in self._autoscaler.pools if pool.suits(template)]
            may_grow = any(pool.may_grow_for(template) for pool in pools)
            may_get_nodes = may_grow or not self._booting_pools.isdisjoint(pools)
            may_run_out = may_get_nodes and self._ample_pools.isdisjoint(pools)
            self._prospects[template.shape] = _Prospect(pools, may_grow, may_run_out)
        return self._prospects[template.shape]

    @cached_property
    def _ample_pools(self) -> set[Pool]:
        """Those that could add a node for every pending pod."""
        return {pool for pool in self._autoscaler.pools if pool.spare_nodes() >= self._pending}

    def _pool_that_boots_anyway(self, ask: Ask) -> Pool | None:
        """A pod that is never marked can still wait for a node that a pool's minimum, or another pod, has brought."""
        if ask.template.required_node:
            return self._autoscaler.booting.get(ask.template.required_node)
        if self._scheduler.nodes.by_name:
            return None
        return next((pool for pool in self._prospect_of(ask.template).pools if pool in self._booting_pools), None)

    @cached_property
    def _outlooks(self) -> dict[str, PodOutlook]:
        outlooks = self._autoscaler.explain_pods()
        self.items_planned = len(outlooks) + len(self._scheduler.nodes.by_name) + len(self._autoscaler.booting)
        return outlooks

    @cached_property
    def _marking(self) -> tuple[set[Ask], dict[Ask, PassedOver]]:
        """The asks that YuniKorn would mark now, and those that it would pass over for lack of headroom."""
        walk = MarkingWalk(self._scheduler, binds=False)
        to_mark = set(walk.asks_to_mark())
        return to_mark, {each.ask: each for each in walk.passed_over}

    def _of_marked(self, ask: Ask) -> ScaleUp:
        outlook = self._outlooks[ask.name]
        status, pool = _status_of(outlook), outlook.pool
        full_pool = pool if status is ScaleUpStatus.POOL_AT_MAX else None
        limit = full_pool.tightest_limit(ask.template) if full_pool else None
        return ScaleUp(
            pod=ask.name,
            marked=True,
            status=status,
            node=outlook.node,
            ready_at=outlook.ready_at,
            pool=pool.spec.name if pool else None,
            pool_max=full_pool.bounds.max if full_pool and not limit else None,
            pool_limit={limit: full_pool.bounds.limits[limit]} if full_pool and limit else None,
            type=outlook.type or None,
            quirks=(Quirk.MARK_IS_NEVER_TAKEN_BACK,) if _is_held_by_a_quota(self._scheduler, ask) else (),
        )

    def _why_not_marked(self, ask: Ask) -> ScaleUpStatus:
        if ask.template.required_node:
            return ScaleUpStatus.REQUIRED_NODE
        if waits_for_placeholder(ask.app, ask.template):
            return ScaleUpStatus.HAS_PLACEHOLDERS
        if not ask.considered and self._scheduler.root.maximum is None:
            return ScaleUpStatus.EMPTY_CLUSTER
        if not ask.considered:
            return _STATUS_AT_GATE.get(_gate_before_headroom(self._scheduler, ask), ScaleUpStatus.NOT_REACHED)
        to_mark, passed_over = self._marking
        if ask in to_mark:
            return ScaleUpStatus.ABOUT_TO_BE_MARKED
        if ask not in passed_over:
            return ScaleUpStatus.NOT_REACHED
        return ScaleUpStatus.QUEUE_MAX if within(ask.request, passed_over[ask].user_room) else ScaleUpStatus.USER_LIMIT


def _status_of(outlook: PodOutlook) -> ScaleUpStatus:
    if outlook.pool is None:
        return ScaleUpStatus.NODE_HAS_ROOM if outlook.node else ScaleUpStatus.NO_POOL_SUITS
    if outlook.node is None:
        return ScaleUpStatus.POOL_AT_MAX
    return ScaleUpStatus.NODE_IS_BOOTING if outlook.is_requested else ScaleUpStatus.NODE_WILL_BE_REQUESTED


def _gate_before_headroom(scheduler: Scheduler, ask: Ask) -> Gate | None:
    app = ask.app
    account = scheduler.ledgers.preview(app)
    user_room = account.headroom(scheduler.ledgers.version)
    return app_gate(app, account, scheduler.now) or ask_gate(app, ask.template, user_room, None)


def _is_held_by_a_quota(scheduler: Scheduler, ask: Ask) -> bool:
    """If so, no new node helps the ask."""
    if _gate_before_headroom(scheduler, ask) in (Gate.QUEUE_APPS, Gate.USER_APPS, Gate.USER_LIMIT):
        return True
    return not all(within(ask.request, queue.own_headroom()) for queue in ask.app.queue.lineage[:-1])


def _tightest_maximum(ask: Ask) -> str | None:
    """The queue below root whose headroom would hold the fewest such pods."""
    pods_that_fit = {}
    for queue in ask.app.queue.lineage[:-1]:
        room = queue.own_headroom() or {}
        counts = [room[name] / asked for name, asked in ask.request.items() if asked and name in room]
        if counts:
            pods_that_fit[queue.path] = min(counts)
    return min(pods_that_fit, key=pods_that_fit.__getitem__, default=None)
