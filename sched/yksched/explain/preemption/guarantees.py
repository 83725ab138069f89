"""Why a search fails although it has candidates: they are too small, or a guarantee stops it.

`searches.py` calls this to add the cause to its description of a search.
A *candidate* here is a running pod that may be a victim.
A `WorkingCopy` is a copy of the queues' usage, on which victims can be moved without any change to the run.
`take` subtracts a pod from the usage of its own queues, and `give` adds it to the usage of the asker's queues.
`status` is the description so far. A function returns a copy of it with more facts.
"""

from attrs import evolve

from yksched.explain.preemption.status import GuaranteeExcess, Preemption
from yksched.explain.shortages import Excess
from yksched.resources import Resource, fits, total
from yksched.scheduler.preemption.credit import WorkingCopy
from yksched.scheduler.preemption.obstacles import Obstacle
from yksched.scheduler.preemption.search import Search
from yksched.scheduler.state.asks import Ask
from yksched.scheduler.state.queues import Queue


def with_cause_of_failure(status: Preemption, search: Search) -> Preemption:
    """Adds what kept the search from using its candidates."""
    if not status.candidates:
        return status
    if status.obstacle is Obstacle.NO_CANDIDATES:  # A node has room, but no pod could be taken to make headroom.
        return _with_stopping_guarantee(status, search, search.candidates.everywhere())
    if status.obstacle is not Obstacle.NO_NODE_CAN_BE_CLEARED:
        return status
    pods = _candidates_that_would_make_room(search)
    if not pods:
        return evolve(status, candidates_too_small=True)
    return _with_stopping_guarantee(status, search, pods)


def _candidates_that_would_make_room(search: Search) -> list[Ask]:
    """The candidates on the first usable node where the ask would fit if all of them left."""
    for _, node in sorted(search.scheduler.nodes.by_name.items()):
        if search.unusable(node):
            continue
        pods = search.candidates.among(node.pods.values())
        room = total([node.free, *(pod.request for pod in pods)])
        if pods and fits(search.request, room):
            return pods
    return []


def _with_stopping_guarantee(status: Preemption, search: Search, pods: list[Ask]) -> Preemption:
    """Takes the pods one by one, as the search does, until a guarantee forbids it."""
    usage = WorkingCopy(search.guarantees)
    for pod in pods:
        # No guarantee may protect the victim (`takeable`), and the asking queue must have credit for it (`absorbs`).
        if not usage.takeable(pod, search.request):
            status = evolve(status, stops_at_guarantee_of=pod.app.queue.path)
            continue
        usage.take(pod)
        if not usage.absorbs(pod):
            excess = guarantee_excess(search, usage, pod.request, victim=pod.name)
            return evolve(status, above_guarantee=excess)
        usage.give(pod)
    return status


def guarantee_excess(
    search: Search, usage: WorkingCopy, wanted: Resource, victim: str | None = None
) -> GuaranteeExcess | None:
    """The guarantee that has no room for what is `wanted`. It is the asker's, or that of a queue above it.

    None if there is room. `victim` names the pod that holds what is wanted. Without it, `wanted` is the ask's request.
    """
    credit = usage.own_credit() or {}
    lacking = [name for name in credit if wanted.get(name, 0) > credit[name]]
    # Old releases judge the credit in all resources. The others judge only those that are wanted.
    if not search.scheduler.rules.credit_is_judged_whole:
        lacking = [name for name in lacking if name in wanted]
    if not lacking:
        return None
    queue = _tightest_guarantee(search, lacking[0])
    over = []
    for name, limit in (queue.guarantee or {}).items():
        if name in lacking and _tightest_guarantee(search, name) is queue:
            over.append(Excess(name, used=limit - credit[name], asked=wanted.get(name, 0), limit=limit))
    return GuaranteeExcess(queue.path, tuple(over), victim)


def _tightest_guarantee(search: Search, resource: str) -> Queue:
    """Of the queues whose guarantees count for the asking leaf, the one with the least of this resource unused."""
    unused = {queue: search.guarantees.unused(queue) for queue in search.guarantees.sources(search.ask.app.queue)}
    with_the_resource = [queue for queue in unused if resource in unused[queue]]
    return min(with_the_resource, key=lambda queue: unused[queue][resource])
