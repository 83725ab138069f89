"""The order of queues, apps, nodes and victims. The lowest key always goes first.

Queues, apps and nodes are kept sorted between cycles, so each key says what can change it.
A user's policy can take the place of any of these orders.
"""

from __future__ import annotations

from collections.abc import Callable
from math import inf
from operator import attrgetter
from typing import TYPE_CHECKING, Any, Final, NamedTuple, TypeAlias

from yksched.policy import Policy
from yksched.resources import Amounts, shares
from yksched.scheduler.views import AppView, Purpose, QueueView, VictimView
from yksched.sharing import Copyable

if TYPE_CHECKING:
    from yksched.scheduler.state.apps import App
    from yksched.scheduler.state.asks import Ask
    from yksched.scheduler.state.nodes import Node
    from yksched.scheduler.state.queues import Queue

# A tuple that ends with the name, or the `Rank` that a user's policy gives.
QueueKey: TypeAlias = Any
AppKey: TypeAlias = Any
NodePolicy = Callable[["Node"], float]


class OwnOrder(Copyable):
    """The functions of a user's policy, in one run. Where one is None, YuniKorn's order holds."""

    __slots__ = ("app_key", "node_score", "queue_key", "types", "victim_key")

    def __init__(self, policy: Policy | None = None, types: frozenset[str] = frozenset()) -> None:
        functions = policy.functions if policy else {}
        self.node_score = functions.get("node_score")
        self.app_key = functions.get("app_key")
        self.queue_key = functions.get("queue_key")
        self.victim_key = functions.get("victim_key")
        self.types = types  # All resource types of the scenario.


NO_POLICY: Final = OwnOrder()


def queue_key(queue: Queue, by_priority: bool) -> QueueKey:
    """A queue's place among its siblings. Upstream: sortQueue.

    It changes with the queue's usage, pending asks and priority, and with the settings on its path.
    """
    if function := queue.own_order.queue_key:
        return function.rank(queue.name, QueueView(queue, queue.own_order.types))
    if by_priority:
        return -queue.priority, queue.share(), -queue.pending_size, queue.name
    return queue.share(), -queue.priority, -queue.pending_size, queue.name


class AppPolicy(NamedTuple):
    """A value of the property application.sort.policy."""

    rank: Callable[[App], Any]
    depends_on_usage: bool  # The rank changes whenever one of the app's pods starts or ends.
    takes_gangs: bool


def app_load(app: App) -> tuple[float, ...]:
    """The app's shares of its leaf's guarantee.

    A type without a guarantee counts with its plain amount: Quirk.RAW_LOAD_WITHOUT_GUARANTEE.
    """
    return shares(app.usage, app.queue.guarantee)


APP_POLICIES: Final = {
    "fifo": AppPolicy(attrgetter("age_stamp"), depends_on_usage=False, takes_gangs=True),
    "fair": AppPolicy(app_load, depends_on_usage=True, takes_gangs=False),
}


def app_key(app: App) -> AppKey:
    """An app's place in its leaf. Upstream: sortApplications.

    It changes with the app's priority and age, with its leaf's settings, and with its usage if the policy says so.
    A user's key also changes with the app's usage and its number of pending asks.
    """
    leaf = app.queue
    if function := leaf.own_order.app_key:
        return function.rank(app.id, AppView(app, leaf.own_order.types))
    rank = leaf.app_policy.rank(app)
    if leaf.sorts_by_priority:
        return -app.priority, rank, app.id
    return rank, -app.priority, app.id


def emptiest_first(node: Node) -> float:
    """The weighted share of the node that is in use. Upstream: absResourceUsage in nodesorting.go.

    The floating-point operations are in YuniKorn's order, because their rounding decides ties.
    """
    size, free, used = node.size, node.free, 0.0
    for name, capacity, weight in size.weighted:
        used += (1.0 - free[name] / capacity) * weight
    for name in size.weighted_zeros:
        if free.get(name, 0) < 0:
            return inf  # Upstream divides by the capacity of 0.
    return used / size.total_weight if size.total_weight else 0.0


def fullest_first(node: Node) -> float:
    return 1.0 - emptiest_first(node)


# By the config's nodesortpolicy. A score depends on the node alone, and is stored until the node changes.
NODE_POLICIES: Final[dict[str, NodePolicy]] = {"fair": emptiest_first, "binpacking": fullest_first}


def victim_key(pod: Ask) -> tuple[bool, bool, int, str, str, str]:
    """A pod's place among the victims of another queue. It never changes. Upstream: sortVictimsForPreemption.

    A pod's age counts, and its priority does not: Quirk.VICTIM_ORDER_IGNORES_PRIORITY.
    """
    template, app = pod.template, pod.app
    return not template.preemptible, template.originator, -pod.created, app.queue.path, app.id, pod.name


def sort_victims(pods: list[Ask], key: Callable[[Ask], Any], purpose: Purpose, wanted: Amounts) -> None:
    """Sort candidates for preemption by YuniKorn's `key` for this purpose, or by the user's."""
    if len(pods) < 2:
        return
    own = pods[0].app.queue.own_order
    if function := own.victim_key:
        pods.sort(key=lambda pod: function.rank(pod.name, VictimView(pod, own.types, purpose, wanted)))
    else:
        pods.sort(key=key)
