"""The parts of a search for victims that cannot change its result, and so can be left out.

preemption/search.py calls these functions if the switch `prune_searches` is on.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from yksched.resources import Resource, add_to, fits, outweighs, total
from yksched.scheduler.caches.pods_by_age import PodsByAge
from yksched.scheduler.state.asks import Ask
from yksched.scheduler.state.nodes import Node

if TYPE_CHECKING:
    from yksched.scheduler.preemption.search import Search

# A search chooses the node with the lowest cost. A cost is a pair: the number of victims plus any penalty, such as that
# for an originator, and then the plain number of victims.
_COST_OF_ONE_ORDINARY_VICTIM = (1, 1)  # Only a node that needs no victim costs less.


def nodes_in_reach(search: Search) -> list[Node]:
    """The nodes that the search could use: the open ones, and those reserved for this ask or for a stale one."""
    nodes = search.scheduler.nodes
    in_reach = []
    if nodes.sizes_for(search.ask.template.shape):  # Some size of node is large enough for the ask.
        in_reach = [node for _, _, node in nodes.open]
    for holder in (search.ask, *search.stale):
        if holder.reserved:
            in_reach.append(nodes.by_name[holder.reserved])
    return in_reach


def cannot_be_beaten(best_cost: tuple[int, int] | None) -> bool:
    """Whether no node that needs a victim can cost less than the best so far. Of two equal nodes, the first wins."""
    return best_cost is not None and best_cost <= _COST_OF_ONE_ORDINARY_VICTIM


def all_are_too_few(request: Resource, node: Node, candidates: list[Ask]) -> bool:
    """Whether the request would not fit the node even if all of these candidates left it."""
    room = dict(node.free)
    for pod in candidates:
        add_to(room, pod.template.shape.request)
    return not fits(request, room)


def extras_cannot_matter(search: Search, plan: list[Ask]) -> bool:
    """Whether the search would come to the same victims, or the same obstacle, without extra victims.

    Extras are the pods that a search lists after those of its plan.
    They cannot take a leaf above a guarantee of its own. So they matter only if one of them could be a victim.
    """
    if search.ask.app.queue.guarantee is None or search.scheduler.rules.credit_is_judged_whole:
        return False
    got = total(pod.request for pod in plan)
    if search.request.keys() <= got.keys() and not outweighs(search.request, got):
        return True  # The plan is enough.
    node = search.node
    assert node is not None
    only_this_node_counts = bool(plan)  # If the node lacks room, the victims are chosen from its pods alone.
    return only_this_node_counts and len(search.candidates.among(node.pods.values())) == len(plan)


def candidates_one_by_one(search: Search) -> Iterator[Ask]:
    """All candidates in their order, which is worked out only as far as it is needed. A search seldom goes far."""
    candidates, scheduler = search.candidates, search.scheduler
    if scheduler.searches.pods_by_age is None:
        on_nodes = (pod for node in scheduler.nodes.by_name.values() for pod in node.pods.values())
        scheduler.searches.pods_by_age = PodsByAge(pod for pod in on_nodes if pod.started)
    protected = []  # Originators, and pods that do not allow preemption, come after all others.
    for of_one_age in scheduler.searches.pods_by_age.newest_first():
        for pod in candidates.among(of_one_age):
            if pod.template.preemptible and not pod.template.originator:
                yield pod
            else:
                protected.append(pod)
    yield from candidates.among(protected)
