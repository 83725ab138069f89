"""A plan is the list of pods that must leave one node so that an ask fits there. Upstream: calculateVictimsByNode.

search.py makes a plan for each node that it may use, and chooses the one with the lowest `cost_of`.
`usage` is a working copy of the queues' usage, on which victims are tried out. See credit.py.
A pod is `takeable` if no guarantee protects it. To `take` it is to subtract its request from its own queues.
To `give` it is to add that request to the asker's queues. `absorbs` says whether the asker's guarantee has room for it.
Here, `room` is what would be free on the node, and not a queue's headroom.
"""

from yksched.resources import Resource, add_to, fits
from yksched.scheduler.preemption.credit import Guarantees, WorkingCopy
from yksched.scheduler.state.asks import Ask
from yksched.scheduler.state.nodes import Node

# Each victim costs 1, so any of these outweighs the number of victims.
_ORIGINATOR_COST = 2**33
_NOT_PREEMPTIBLE_COST = 2**34
_NO_CANDIDATES_COST = 2**35


def plan_for(node: Node, candidates: list[Ask], request: Resource, guarantees: Guarantees) -> list[Ask] | None:
    """The candidates that must leave, so that the request fits the node. None if they cannot make room."""
    usage, room = WorkingCopy(guarantees), dict(node.free)
    plan = []
    for pod in _helpful_first(node, candidates, request, guarantees):
        if usage.takeable(pod, request):
            usage.take(pod)
            add_to(room, pod.request)
            plan.append(pod)
            if fits(request, room):
                return plan
    return None


def cost_of(plan: list[Ask], candidates: list[Ask]) -> tuple[int, int]:
    """The node with the lowest cost is chosen. Upstream: predicateCheckResult.getSolutionScore.

    It looks at the node's first candidates, which need not be the plan's pods: Quirk.COST_COUNTS_OTHER_PODS.
    """
    if not candidates:
        return _NO_CANDIDATES_COST, len(plan)
    cost = len(plan)
    first = [pod.template for pod in candidates[: len(plan)]]
    if any(pod.originator for pod in first):
        cost += _ORIGINATOR_COST
    if not all(pod.preemptible for pod in first):
        cost += _NOT_PREEMPTIBLE_COST
    return cost, len(plan)


def _helpful_first(node: Node, candidates: list[Ask], request: Resource, guarantees: Guarantees) -> list[Ask]:
    """The candidates that free something which the ask lacks, and then the others.

    The list ends before the first pod that the asker's guarantee has no room for.
    """
    usage, room = WorkingCopy(guarantees), dict(node.free)
    helpful, set_aside = [], []
    for pod in candidates:
        if not usage.takeable(pod, request):
            continue
        usage.take(pod)
        if not usage.absorbs(pod):
            break
        if _frees_what_is_lacking(pod, request, room):
            usage.give(pod)
            add_to(room, pod.request)
            helpful.append(pod)
        else:
            usage.undo_take(pod)
            set_aside.append(pod)
    return helpful + set_aside


def _frees_what_is_lacking(pod: Ask, request: Resource, room: Resource) -> bool:
    return any(amount > 0 and room.get(name, 0) < request.get(name, 0) for name, amount in pod.request.items())
