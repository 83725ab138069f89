"""Records a search for victims, before they are preempted: who was chosen, and which quirks played a part.

The recorder of a cycle calls these functions. A *candidate* here is a running pod that may be a victim.
A `WorkingCopy` is a copy of the queues' usage, on which victims can be moved without any change to the run.
`search.victims` are the chosen pods, and `search.listed` are the pods that they were chosen from.
`search.for_quota` is true if the ask is above its leaf's headroom. Otherwise no node had room for it.
"""

from collections.abc import Iterator
from math import inf

from attrs import evolve

from yksched.explain.visits import Victim, VictimSearch
from yksched.resources import fits, total
from yksched.rules import Quirk
from yksched.scheduler.preemption.credit import WorkingCopy
from yksched.scheduler.preemption.obstacles import Obstacle
from yksched.scheduler.preemption.required_node import candidates_on
from yksched.scheduler.preemption.search import Search
from yksched.scheduler.state.asks import Ask
from yksched.scheduler.state.nodes import Node
from yksched.scheduler.state.scheduler import Scheduler


def record_queue_search(search: Search, obstacle: Obstacle | None) -> VictimSearch:
    """Records the search of an ask in other queues. `obstacle` is why it failed, or None."""
    credit = WorkingCopy(search.guarantees).own_credit()
    record = VictimSearch(obstacle=obstacle, for_quota=search.for_quota, credit=credit)
    if search.node is None:
        return record
    return evolve(
        record,
        node=search.node.name,
        victims=tuple(_queue_victim(search, pod) for pod in search.victims),
        quirks=tuple(_quirks_of(search, search.node)),
    )


def record_required_node_search(scheduler: Scheduler, ask: Ask, node: Node, victims: list[Ask]) -> VictimSearch:
    """Records the search of an ask on its required node. `victims` is empty if it failed."""
    if not victims:
        return VictimSearch(obstacle=Obstacle.NO_NODE_CAN_BE_CLEARED, required=True, node=node.name)
    candidates = candidates_on(node, ask)
    described = tuple(evolve(_victim(pod, candidates), highest_priority=ask.template.priority) for pod in victims)
    record = VictimSearch(obstacle=None, required=True, node=node.name, victims=described)
    # If the ask would fit without the last victim, YuniKorn has ignored the room that was free already.
    room_without_the_last = total([node.free, *(pod.request for pod in victims[:-1])])
    if fits(ask.request, room_without_the_last):
        return evolve(record, quirks=(Quirk.DAEMON_IGNORES_FREE_SPACE,))
    return record


def _victim(pod: Ask, candidates_on_its_node: list[Ask]) -> Victim:
    return Victim(
        pod=pod.name,
        queue=pod.app.queue.path,
        request=pod.request,
        priority=pod.template.priority,
        preemptible=pod.template.preemptible,
        originator=pod.template.originator,
        rank=candidates_on_its_node.index(pod) + 1,
        rivals=len(candidates_on_its_node),
    )


def _queue_victim(search: Search, pod: Ask) -> Victim:
    leaf = pod.app.queue
    node = search.scheduler.nodes.by_name[pod.node or ""]
    victim = _victim(pod, search.candidates.among(node.pods.values()))
    victim = evolve(victim, credit=WorkingCopy(search.guarantees).credit(leaf))
    highest_priority = search.candidates.highest_priority[leaf]
    if highest_priority == inf:  # A pod of any priority in this leaf may be a victim.
        return victim
    return evolve(victim, highest_priority=int(highest_priority))


def _quirks_of(search: Search, node: Node) -> Iterator[Quirk]:
    if not search.victims:
        return
    if _took_too_few(search, node):
        yield Quirk.TOO_FEW_VICTIMS
    if _ignored_a_guarantee(search):
        yield Quirk.NAME_PREFIX_VOIDS_GUARANTEE
    if _leaves_a_queue_below_its_guarantee(search):
        yield Quirk.VICTIM_MAY_DROP_BELOW_GUARANTEE


def _took_too_few(search: Search, node: Node) -> bool:
    """Whether the search took only some of the pods that it had listed, and they do not make room for the ask."""
    room = total(pod.request for pod in search.victims)
    if not search.for_quota:
        room = total((room, node.free))
    return len(search.victims) < len(search.listed) and not fits(search.request, room)


def _ignored_a_guarantee(search: Search) -> bool:
    """Whether a victim's guarantee was ignored because the asker's path begins with the path of the victim's queue.

    YuniKorn compares the paths as text, so it treats root.a as if it were above root.ab.
    """
    own_queues = search.ask.app.queue.lineage
    for pod in search.victims:
        for queue in pod.app.queue.lineage:
            if queue not in own_queues and search.guarantees.voids(queue):
                return True
    return False


def _leaves_a_queue_below_its_guarantee(search: Search) -> bool:
    usage = WorkingCopy(search.guarantees)
    for pod in search.victims:
        usage.take(pod)
    credits = [usage.credit(pod.app.queue) for pod in search.victims]
    return any(credit and min(credit.values()) > 0 for credit in credits)
