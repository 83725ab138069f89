"""What the autoscaler does for a pod, and why a pool has a node."""

from collections.abc import Iterator

from yksched.cluster.autoscaler import Idleness, Pool, PoolNode, Stay
from yksched.cluster.defaults import POD_SLOTS
from yksched.cluster.karpenter.reasons import Hindrance, Launch, Method, Obstacle, Removal
from yksched.decisions import Decision, Op
from yksched.explain.autoscaler import ScaleUp, ScaleUpStatus
from yksched.explain.findings import Drain
from yksched.resources import Resource
from yksched.scenario.nodes import NO_MAX
from ykui.wording.clock import Clock
from ykui.wording.text import amounts, listing, plural, span

# Each follows "It is marked as unschedulable", or "It is not marked as unschedulable".
_STATUSES = {
    ScaleUpStatus.ABOUT_TO_BE_MARKED: " yet. YuniKorn marks it at the next whole second.",
    ScaleUpStatus.REQUIRED_NODE: ", because it has a required node. So no node is added for it.",
    ScaleUpStatus.HAS_PLACEHOLDERS: ", because it is to take the place of a placeholder. So no node is added for it.",
    ScaleUpStatus.EMPTY_CLUSTER: ", because no cycle runs in a cluster without nodes. So no node is added for it.",
    ScaleUpStatus.MAX_APPLICATIONS: ", because maxapplications holds its app back. So no node is added for it.",
    ScaleUpStatus.BACKOFF: ", because its app backed off before it was tried. So no node is added for it yet.",
    ScaleUpStatus.USER_LIMIT: (
        ", because the limit of its user or group has no room for it, after the pods ahead of it. "
        "So no node is added for it."
    ),
    ScaleUpStatus.QUEUE_MAX: (
        ", because the maximum of {queue} has no room for it, after the pods ahead of it. So no node is added for it."
    ),
    ScaleUpStatus.NOT_REACHED: ", because no cycle has reached it yet.",
    ScaleUpStatus.NODE_HAS_ROOM: (
        ". But the autoscaler sees room for it on {node}, and so adds no node. It cannot see reservations or quotas."
    ),
    ScaleUpStatus.NODE_IS_BOOTING: ". {node} of the pool {pool} is booting for it, and is ready at {ready_at}.",
    ScaleUpStatus.NODE_WILL_BE_REQUESTED: (
        ". At its next turn the autoscaler requests {node} of the pool {pool}, which is ready at {ready_at}."
    ),
    ScaleUpStatus.POOL_AT_MAX: ". But the pool {pool}, which suits it, has no node left for it within its {bound}.",
    ScaleUpStatus.NO_POOL_SUITS: (
        ". But no pool suits it: their nodes are too small, or have the wrong labels or taints."
    ),
}
_HINDRANCES = {
    Hindrance.NO_PLACE: "{pod} would have no place: no quiet node has room for it, and no pool could add one",
    Hindrance.BOOTING_NODE: "{pod} would go to a node that is still booting",
    Hindrance.SEVERAL_NODES: "its pods, with those that wait, would need more than one new node",
    Hindrance.NOT_CHEAPER: "its pods do not all fit on other quiet nodes, and a new {node} would cost no less",
}
# For a row of a table.
_IDLE_STATES = {
    Stay.EXPECTED_PODS: "idle, kept for waiting pods",
    Stay.POOL_MIN: "idle, kept for its pool's min",
    Stay.FOR_EVER: "idle, kept for ever",
    Stay.PROTECTED_PODS: "idle, kept by a protected pod",
    Stay.BUDGET: "idle, kept by its pool's budget",
    Stay.ITS_TURN: "idle, may go now",
    Stay.SECOND_LOOK: "chosen to go, confirmed in {time_left}",
    Stay.REPLACEMENT: "going, its replacement is ready in {time_left}",
    Stay.DRAINING: "draining",
}


def scale_up_lines(scale_up: ScaleUp | None, asked_about: str, clock: Clock) -> list[str]:
    """While a pod's gang is gathering, the sentence is about a placeholder, and names it."""
    if scale_up is None:
        return []
    subject = "It" if scale_up.pod == asked_about else scale_up.pod
    status = _STATUSES[scale_up.status].format(
        queue=scale_up.queue,
        node=f"{scale_up.node} ({scale_up.type})" if scale_up.type else scale_up.node,
        pool=scale_up.pool,
        bound=f"limit of {amounts(scale_up.pool_limit)}" if scale_up.pool_limit else f"max of {scale_up.pool_max}",
        ready_at=clock(scale_up.ready_at or 0),
    )
    return [f"{subject} {'is' if scale_up.marked else 'is not'} marked as unschedulable{status}"]


def idle_state(idleness: Idleness | None, now: int) -> str:
    if idleness is None:
        return ""
    text = _IDLE_STATES.get(idleness.stay, "idle, may go in {time_left}")
    return text.format(time_left=span(max(0, (idleness.until or 0) - now)))


def pool_node_lines(node: PoolNode | None, clock: Clock) -> Iterator[str]:
    """Why the pool has the node, and why it stays or when it goes."""
    if node is None:
        return
    yield from origin_lines(node, clock)
    if node.removal:
        yield _removal(node.removal, clock)
    yield _what_keeps(node, clock)


def pool_summary(pool: Pool, booting: int) -> str:
    """Its size, its bounds, and how it has changed."""
    bounds, first = pool.bounds, pool.spec.size
    requested = pool.next_number - first
    removed = pool.next_number - pool.size
    size = plural(pool.size, "node") + (f" ({booting:,} booting)" if booting else "")
    allowed = [f"a min of {bounds.min:,}"]
    if bounds.max != NO_MAX:
        allowed.append(f"a max of {bounds.max:,}")
    if bounds.limits:
        allowed.append(f"limits of {amounts(bounds.limits)}")
    changes = f"{requested:,} {'was' if requested == 1 else 'were'} requested since, and {removed:,} removed"
    return f"A pool of {size}, with {listing(allowed)}. It began with {first:,}; {changes}."


def member_row(node: PoolNode, clock: Clock) -> str:
    name = f"{node.node} ({node.type})" if node.type else node.node
    return f"  {name}: {_what_keeps(node, clock)}"


def change_of_pool(decision: Decision, node: PoolNode, clock: Clock) -> str:
    """What one of the autoscaler's decisions did, and why."""
    origin = " ".join(origin_lines(node, clock))
    if decision.op is Op.NODE_READY:
        return f"{node.node} has booted, and joins the cluster. {origin}"
    if decision.op is Op.SCALE_UP and node.request:
        return f"{origin} It is ready at {clock(node.request.ready_at)}."
    if decision.op is Op.EVICT:
        return eviction_sentences(decision.subject, Drain(decision.t or 0, node.removal), clock)
    if decision.op is Op.TAINT and node.removal:
        return f"{node.node} takes no more pods. {_removal(node.removal, clock)}"
    removed = f"{node.node} was removed from the pool {node.pool} at {clock(decision.t or 0)}"
    if node.removal:
        return f"{removed}. {_removal(node.removal, clock)}"
    return f"{removed}, because it had been empty for {span(node.idle)}."


def eviction_sentences(pod: str, drain: Drain, clock: Clock) -> str:
    evicted = f"{pod} was evicted at {clock(drain.at)}."
    return f"{evicted} {_removal(drain.removal, clock)}" if drain.removal else evicted


def origin_lines(node: PoolNode, clock: Clock) -> Iterator[str]:
    """What the node was requested for, and why it has its type."""
    yield _what_brought(node, clock)
    if node.type:
        why = _why_this_type(node.launch, node.price) if node.launch else ""
        yield f"Its type is {_priced(node.type, node.price)}{why}."


def _what_brought(node: PoolNode, clock: Clock) -> str:
    request, launch = node.request, node.launch
    if request is None:
        return f"{node.node} has been in the pool {node.pool} from the start."
    requested = f"{node.node} was requested at {clock(request.requested_at)}"
    if request.pod is None:
        return f"{requested}, because the pool {node.pool} was below its min."
    more = f" and {plural(launch.pods - 1, 'more pod')}" if launch and launch.pods > 1 else ""
    in_place = f", to replace {listing(launch.replaces)}" if launch and launch.replaces else ""
    return f"{requested} from the pool {node.pool}, for {request.pod}{more}{in_place}."


def _why_this_type(launch: Launch, price: float | None) -> str:
    if launch.types == 1:
        return ", the pool's only one"
    best, lesser = ("smallest", "smaller") if price is None else ("cheapest", "cheaper")
    needed = _without_slots(launch.requests)
    if launch.occupied.keys() - {POD_SLOTS}:
        needed += f", beside DaemonSets of {_without_slots(launch.occupied)}"
    reason = f": the {best} of the pool's {launch.types:,} that would do for {needed}"
    ruled_out = {
        "too small": launch.too_small,
        "not selected by the pods": launch.wrong_labels,
        "beyond the pool's limits": launch.over_limits,
    }
    counts = [f"{count:,} {'is' if count == 1 else 'are'} {why}" for why, count in ruled_out.items() if count]
    return f"{reason}. Of the {lesser} types, {listing(counts)}" if counts else reason


def _without_slots(resource: Resource) -> str:
    return amounts({name: amount for name, amount in resource.items() if name != POD_SLOTS})


def _removal(removal: Removal, clock: Clock) -> str:
    chose = f"Karpenter chose at {clock(removal.chosen_at)} to"
    if removal.method is Method.EMPTY:
        return f"{chose} remove {listing(removal.nodes)}, which {'was' if len(removal.nodes) == 1 else 'were'} empty."
    old = _priced(listing(removal.nodes), removal.price, " together" if len(removal.nodes) > 1 else "")
    if removal.new_type is None:
        return f"{chose} consolidate {old}, whose pods it found room for on {listing(removal.destinations)}."
    new = _priced(f"a new {removal.new_type or 'node'}", removal.new_price)
    if removal.replacement:
        new = f"{removal.replacement}, {new}"
    also = f", with room on {listing(removal.destinations)} for some pods" if removal.destinations else ""
    return f"{chose} consolidate {old} into {new}{also}."


def _what_keeps(node: PoolNode, clock: Clock) -> str:
    pods, until = listing(node.pods), clock(node.until or 0)
    stays = "It stays" if node.pods else "It is empty, but stays"
    match node.stay:
        case Stay.BOOTING if node.request:
            return f"It is booting, and is ready at {clock(node.request.ready_at)}."
        case Stay.PODS:
            return f"It stays because it holds {pods}. In this pool no pod is evicted to empty a node."
        case Stay.EXPECTED_PODS:
            return f"{stays} because the autoscaler expects {listing(node.expected_pods)} to go there."
        case Stay.POOL_MIN:
            return f"{stays} because its pool is at its min of {node.pool_min}."
        case Stay.FOR_EVER:
            return "It stays because its pool has 'idle: never'."
        case Stay.IDLE_TIME:
            return (
                f"It is empty. If it stays so, it goes at {clock(node.removed_at or 0)}, after {span(node.idle)} idle."
            )
        case Stay.PROTECTED_PODS:
            return f"It stays because it holds {pods}, which may not be evicted."
        case Stay.NOMINATED:
            return f"{stays} because a recent plan put pods on it." + (f" That ends at {until}." if node.until else "")
        case Stay.NOT_QUIET:
            return f"{stays} until no pod has come or gone for {span(node.idle)}, which is at {until} if none does."
        case Stay.BUDGET if node.budget:
            return f"It could go, but its pool's budget of {plural(node.budget, 'node')} at a time is in use."
        case Stay.BUDGET:
            return "It could go, but its pool's budget is 0."
        case Stay.NO_SAVING if node.obstacle:
            return f"It holds {pods}. Consolidation leaves it, because {_obstacle(node.obstacle)}."
        case Stay.RESTING:
            return (
                f"It could go, but Karpenter does not look again until {until}, unless a pod is bound or deleted. "
                "It does not notice a pod that merely finishes."
            )
        case Stay.ITS_TURN:
            return "It could go, and Karpenter has not come to it yet."
        case Stay.SECOND_LOOK:
            return f"It is tainted at {until}, if a second look then comes to the same."
        case Stay.REPLACEMENT:
            return f"It is tainted, and its pods are evicted at {until}, when the new node is ready."
    return "It is tainted, and goes once it is drained."


def _obstacle(obstacle: Obstacle) -> str:
    return _HINDRANCES[obstacle.hindrance].format(
        pod=obstacle.pod, node=_priced(obstacle.type or "node", obstacle.price)
    )


def _priced(name: str, price: float | None, note: str = "") -> str:
    return name if price is None else f"{name} ({price:,.6g} an hour{note})"
