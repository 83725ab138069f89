"""Whether the autoscaler will add a node for a pending pod: YuniKorn must mark the pod, and a pool must suit it."""

from enum import StrEnum, auto

from attrs import evolve, frozen

from yksched.cluster.autoscaler import Place, empty_place, find_places
from yksched.cluster.pools import NodeRequest
from yksched.cluster.workload import Workload
from yksched.engine.controllers import Scan
from yksched.resources import within
from yksched.rules.quirks import Quirk
from yksched.scheduler.gates import Gate, app_gate, ask_gate, waits_for_placeholder
from yksched.scheduler.marking import MarkingWalk, PassedOver
from yksched.scheduler.state.asks import Ask
from yksched.scheduler.state.scheduler import Scheduler

# WAS explain.pool_nodes
# Why the autoscaler added a node, and why it has not removed the node yet.


@frozen(kw_only=True)
class PoolNode:
    """A node that the autoscaler may remove, once it has been empty for `idle` milliseconds."""

    node: str
    pool: str
    idle: int
    booting: bool
    request: NodeRequest | None  # The autoscaler's request for it. None if it was there from the start.
    # The next three fields are reasons to keep the node. If there is none, and it has booted, `removed_at` is set.
    pods: tuple[str, ...] = ()  # The pods on it. Those of DaemonSets keep no node, and are left out.
    expected_pods: tuple[str, ...] = ()  # Marked pods that the autoscaler expects to go there.
    pool_min: int | None = None  # The pool's least number of nodes, if the pool has no more than that.
    removed_at: int | None = None  # When the autoscaler will remove it, if it stays empty.


def next_scan(time: int) -> int:
    """The first scan of the autoscaler at or after this time."""
    interval = Scan().interval
    return (time + interval - 1) // interval * interval


def pool_node(workload: Workload, name: str) -> PoolNode | None:
    """None for a node that is in no pool, or has gone."""
    autoscaler, scheduler = workload.autoscaler, workload.scheduler
    pool = autoscaler.pool_of.get(name)
    if pool is None:
        return None
    found = PoolNode(
        node=name,
        pool=pool.spec.name,
        idle=pool.bounds.idle,
        booting=name in autoscaler.booting,
        request=autoscaler.requests.get(name),
        pods=_pods_that_keep(workload, name),
        expected_pods=_expected_pods(workload, name),
    )
    if found.booting or found.pods or found.expected_pods:
        return found
    if not pool.may_shrink:
        return evolve(found, pool_min=pool.bounds.min)
    coming_scan = next_scan(scheduler.now + 1)
    empty_since = autoscaler.empty_since.get(name, coming_scan)
    return evolve(found, removed_at=max(coming_scan, next_scan(empty_since + pool.bounds.idle)))


def _pods_that_keep(workload: Workload, name: str) -> tuple[str, ...]:
    node = workload.scheduler.nodes.by_name.get(name)
    if node is None:
        return ()
    return tuple(sorted(pod.name for pod in node.pods.values() if not pod.template.required_node))


def _expected_pods(workload: Workload, name: str) -> tuple[str, ...]:
    for place in find_places(workload.autoscaler, workload.scheduler):
        if place.node.name == name:
            return tuple(pod.name for pod in place.pods)
    return ()


# WAS explain.growth
# Whether the autoscaler will add a node for a pending pod: YuniKorn must mark the pod, and a pool must suit it.
#
# `growth_for` gives the answer. It goes through the same steps as marking and a scan do, but changes nothing.
# A `Place` is a node on which the autoscaler expects marked pods to go. It may exist, be booting, or be planned.


class Prospect(StrEnum):
    """What the autoscaler does for a pod, or what stands in the way."""

    # The pod is not marked. Each name after the first is a reason why YuniKorn does not mark it.
    ABOUT_TO_BE_MARKED = auto()
    REQUIRED_NODE = auto()
    HAS_PLACEHOLDERS = auto()  # The pod waits to swap with a placeholder.
    EMPTY_CLUSTER = auto()
    MAX_APPLICATIONS = auto()
    BACKOFF = auto()
    USER_LIMIT = auto()
    QUEUE_MAX = auto()
    NOT_REACHED = auto()  # No cycle has got as far as this pod.
    # The pod is marked.
    NODE_HAS_ROOM = auto()  # The autoscaler expects the pod to fit on a node that exists, so it adds none.
    NODE_IS_BOOTING = auto()
    NODE_WILL_BE_REQUESTED = auto()
    POOL_AT_MAX = auto()  # A pool's nodes would suit the pod, but that pool may not grow.
    NO_POOL_SUITS = auto()


@frozen(kw_only=True)
class Growth:
    """Whether the autoscaler will add a node for a pod. Which facts are set depends on the `prospect`."""

    pod: str
    marked: bool
    prospect: Prospect
    queue: str | None = None  # The one whose maximum keeps the pod from being marked.
    node: str | None = None  # The node on which the autoscaler expects the pod to go.
    ready_at: int | None = None  # When that node joins the cluster, if it is booting or will be requested.
    pool: str | None = None  # The pool of that node, or the pool that may not grow.
    pool_max: int | None = None  # The most nodes that this pool may have.
    quirks: tuple[Quirk, ...] = ()


_QUIRK_OF = {Prospect.EMPTY_CLUSTER: Quirk.EMPTY_CLUSTER_NEVER_GROWS, Prospect.BACKOFF: Quirk.BACKOFF_SLOWS_GROWTH}


def growth_for(workload: Workload, ask: Ask) -> Growth | None:
    """For a pending ask. None if the cluster has no pool."""
    if not workload.autoscaler.pools:
        return None
    if ask.marked:
        return _for_marked(workload, ask)
    prospect = _why_not_marked(workload.scheduler, ask)
    growth = Growth(pod=ask.name, marked=False, prospect=prospect)
    if prospect is Prospect.QUEUE_MAX:
        return evolve(growth, queue=_tightest_maximum(ask))
    if prospect in _QUIRK_OF:
        return evolve(growth, quirks=(_QUIRK_OF[prospect],))
    return growth


def _why_not_marked(scheduler: Scheduler, ask: Ask) -> Prospect:
    if ask.template.required_node:
        return Prospect.REQUIRED_NODE
    if waits_for_placeholder(ask.app, ask.template):
        return Prospect.HAS_PLACEHOLDERS
    if not ask.considered:
        return _why_not_considered(scheduler, ask)
    # This finds the asks that YuniKorn would mark now, and those that it would pass over for lack of headroom.
    # With `binds=False`, it changes nothing.
    walk = MarkingWalk(scheduler, binds=False)
    if ask in list(walk.asks_to_mark()):
        return Prospect.ABOUT_TO_BE_MARKED
    for passed_over in walk.passed_over:
        if passed_over.ask is ask:
            return _room_that_lacks(passed_over)
    return Prospect.NOT_REACHED


def _why_not_considered(scheduler: Scheduler, ask: Ask) -> Prospect:
    """Why no cycle has considered the ask. It is considered once it has passed its app's gates and its user's limit."""
    if scheduler.root.maximum is None:
        return Prospect.EMPTY_CLUSTER
    match _gate_of(scheduler, ask):
        case Gate.QUEUE_APPS | Gate.USER_APPS:
            return Prospect.MAX_APPLICATIONS
        case Gate.BACKOFF:
            return Prospect.BACKOFF
        case Gate.USER_LIMIT:
            return Prospect.USER_LIMIT
    return Prospect.NOT_REACHED


def _gate_of(scheduler: Scheduler, ask: Ask) -> Gate | None:
    """The gate that stops the ask, or None. The queue's headroom is not checked, which is what the last None says."""
    app = ask.app
    account = scheduler.ledgers.preview(app)
    user_room = account.headroom(scheduler.ledgers.version)
    return app_gate(app, account, scheduler.now) or ask_gate(app, ask.template, user_room, None)


def _room_that_lacks(passed_over: PassedOver) -> Prospect:
    """Which headroom is too small for the ask: its user's or group's, or else its queue's."""
    if within(passed_over.ask.request, passed_over.user_room):
        return Prospect.QUEUE_MAX
    return Prospect.USER_LIMIT


def _tightest_maximum(ask: Ask) -> str | None:
    """The queue below root whose headroom would hold the fewest pods like this one."""
    pods_that_fit = {}
    for queue in ask.app.queue.lineage[:-1]:
        room = queue.own_headroom() or {}
        counts = [room[name] / asked for name, asked in ask.request.items() if asked and name in room]
        if counts:
            pods_that_fit[queue.path] = min(counts)
    return min(pods_that_fit, key=lambda path: pods_that_fit[path], default=None)


def _for_marked(workload: Workload, ask: Ask) -> Growth:
    """Where the autoscaler expects the marked ask to go, or else why no pool adds a node for it."""
    growth = Growth(pod=ask.name, marked=True, prospect=Prospect.NO_POOL_SUITS)
    if _is_held_by_a_quota(workload.scheduler, ask):
        growth = evolve(growth, quirks=(Quirk.MARK_IS_NEVER_TAKEN_BACK,))
    for place in find_places(workload.autoscaler, workload.scheduler):
        if ask in place.pods:
            return _with_place(growth, place, workload)
    for pool in workload.autoscaler.pools:
        if empty_place(f"{pool.spec.name}-{pool.next_number}", pool).suits(ask.template):
            return evolve(growth, prospect=Prospect.POOL_AT_MAX, pool=pool.spec.name, pool_max=pool.bounds.max)
    return growth


def _is_held_by_a_quota(scheduler: Scheduler, ask: Ask) -> bool:
    """Whether a limit on apps, a user's or group's limit, or a maximum below root stops the ask. No node helps then."""
    if _gate_of(scheduler, ask) in (Gate.QUEUE_APPS, Gate.USER_APPS, Gate.USER_LIMIT):
        return True
    return not all(within(ask.request, queue.own_headroom()) for queue in ask.app.queue.lineage[:-1])


def _with_place(growth: Growth, place: Place, workload: Workload) -> Growth:
    autoscaler, name = workload.autoscaler, place.node.name
    growth = evolve(growth, node=name)
    if pool := place.new_in:  # The node does not exist yet, and this pool must request it.
        ready_at = next_scan(workload.scheduler.now + 1) + pool.bounds.boot
        return evolve(growth, prospect=Prospect.NODE_WILL_BE_REQUESTED, pool=pool.spec.name, ready_at=ready_at)
    if pool := autoscaler.booting.get(name):
        ready_at = autoscaler.requests[name].ready_at
        return evolve(growth, prospect=Prospect.NODE_IS_BOOTING, pool=pool.spec.name, ready_at=ready_at)
    return evolve(growth, prospect=Prospect.NODE_HAS_ROOM)
