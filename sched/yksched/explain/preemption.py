"""Why preemption has not helped a waiting ask: the scheduler's own search, run without acting on it."""

from collections import Counter

from attrs import evolve

from yksched.explain.findings import Finding, Preemption, Reason
from yksched.resources import fits, total
from yksched.rules.quirks import Quirk
from yksched.scheduler.preemption.attempts import RETRY_AFTER, barred, first_attempt_at
from yksched.scheduler.preemption.candidates import may_be_victim, pods_in
from yksched.scheduler.preemption.credit import WorkingCopy
from yksched.scheduler.preemption.required_node import candidates_on, victims_on
from yksched.scheduler.preemption.search import STALE_AFTER, Obstacle, Search
from yksched.scheduler.state.asks import Ask
from yksched.scheduler.state.nodes import Veto
from yksched.scheduler.state.scheduler import Scheduler

_FOR_QUOTA = (Reason.QUEUE_MAX, Reason.CLUSTER_FULL)


def why_no_preemption(scheduler: Scheduler, ask: Ask, finding: Finding) -> Preemption:
    if ask.has_preempted:
        return Preemption(obstacle=Obstacle.ALREADY_PREEMPTED)
    if ask.template.required_node and finding.reason is Reason.NO_NODE:
        return _for_required_node(scheduler, ask)
    if finding.reason not in (*_FOR_QUOTA, Reason.NO_NODE) or ask.template.task_group in _held_groups(ask):
        return Preemption(obstacle=Obstacle.NOT_TRIED)
    if obstacle := barred(scheduler, ask):
        return Preemption(obstacle=obstacle)
    search = Search(scheduler, ask, for_quota=finding.reason in _FOR_QUOTA)
    status = _status(search, search.run())
    due = first_attempt_at(ask)
    if status.obstacle is None and scheduler.now < due:
        return evolve(status, obstacle=Obstacle.DELAY_NOT_OVER, at=due)
    return evolve(status, at=max(due, ask.attempted_at + RETRY_AFTER, scheduler.now))


def _held_groups(ask: Ask) -> dict[str, int]:
    return {} if ask.template.placeholder else ask.app.placeholder_counts


def _for_required_node(scheduler: Scheduler, ask: Ask) -> Preemption:
    node = scheduler.nodes.by_name.get(ask.template.required_node or "")
    if node is None or fits(ask.request, node.free) or not fits(ask.request, node.capacity):
        return Preemption(obstacle=Obstacle.NOT_TRIED)
    victims = victims_on(node, ask)
    return Preemption(
        obstacle=None if victims else Obstacle.NO_NODE_CAN_BE_CLEARED,
        at=scheduler.now,
        node=node.name,
        candidates=len(candidates_on(node, ask)),
        outranked=sum(may_be_victim(pod, ask.request) for pod in node.pods.values()) - len(candidates_on(node, ask)),
        victims=tuple(pod.name for pod in victims),
    )


def _status(search: Search, obstacle: Obstacle | None) -> Preemption:
    guarded = search.guarantees.sources(search.ask.app.queue)
    queue = guarded[0] if guarded else search.ask.app.queue
    credit = WorkingCopy(search.guarantees).own_credit()
    status = Preemption(obstacle=obstacle, queue=queue.path, guarantee=queue.guarantee, credit=credit)
    if obstacle in (Obstacle.NO_GUARANTEE, Obstacle.ABOVE_GUARANTEE):
        return status
    status = _with_nodes(_with_candidates(status, search), search)
    if search.node is None:
        return status
    pods = search.victims or search.listed
    freed = total(pod.request for pod in pods)
    enough = fits(search.request, total((freed, search.node.free))) and not fits(search.request, search.node.free)
    ignored = obstacle is Obstacle.VICTIMS_FALL_SHORT and enough
    return evolve(
        status,
        node=search.node.name,
        victims=tuple(pod.name for pod in pods),
        freed=freed,
        free={name: search.node.free.get(name, 0) for name in search.request},
        quirks=(Quirk.FREE_SPACE_IS_IGNORED,) if ignored else (),
    )


def _with_candidates(status: Preemption, search: Search) -> Preemption:
    candidates = search.candidates
    eligible = len(candidates.everywhere())
    prey = sum(may_be_victim(pod, search.request) for leaf in candidates.highest_priority for pod in pods_in(leaf))
    return evolve(
        status,
        scope=candidates.scope.path,
        fenced=candidates.scope.properties.preemption_policy == "fence",
        spared={queue.path: why for queue, why in sorted(candidates.spared.items(), key=lambda item: item[0].path)},
        candidates=eligible,
        outranked=prey - eligible,
    )


def _with_nodes(status: Preemption, search: Search) -> Preemption:
    verdicts = {node: search.unusable(node) for _, node in sorted(search.scheduler.nodes.by_name.items())}
    counts = Counter(verdicts.values())
    status = evolve(status, nodes={veto: counts[veto] for veto in Veto if counts[veto]})
    template = search.ask.template
    for node, veto in verdicts.items():
        if veto is Veto.RESERVED and search.node is None and not node.predicate_veto(template):
            holder = node.reservations[min(node.reservations)]
            lower = holder.template.priority < template.priority
            return evolve(
                status,
                node=node.name,
                shielded_by=holder.name,
                shielded_until=holder.created + STALE_AFTER if search.may_displace(holder) else None,
                quirks=(Quirk.RESERVATION_SHIELDS_NODE,) if lower else (),
            )
    return status
