"""Whether preemption will help a waiting ask. The scheduler's own search is run, but its result is not used.

The answer is a `Preemption`. Its `obstacle` is None if an attempt will succeed.
A *candidate* here is a running pod that may be a victim.
`blockers.of(ask)` gives the finding for an ask, which is the first check that stops it.
"""

from attrs import evolve

from yksched.explain.blockers import Blockers, is_never_visited
from yksched.explain.findings import Finding, Reason
from yksched.explain.preemption.searches import describe_search
from yksched.explain.preemption.status import NotTried, Preemption
from yksched.resources import fits
from yksched.rules import Quirk
from yksched.scheduler.preemption.attempts import ATTEMPTS_PER_LEAF, RETRY_AFTER, barred, first_attempt_at
from yksched.scheduler.preemption.candidates import may_be_victim
from yksched.scheduler.preemption.obstacles import Obstacle
from yksched.scheduler.preemption.required_node import candidates_on, victims_on
from yksched.scheduler.preemption.search import Search
from yksched.scheduler.state.asks import Ask
from yksched.scheduler.state.scheduler import Scheduler

_NO_HEADROOM = (Reason.QUEUE_MAX, Reason.CLUSTER_FULL)


def why_no_preemption(blockers: Blockers, ask: Ask) -> Preemption:
    """What keeps preemption from helping this pending ask, or else when it will help."""
    finding = blockers.of(ask)
    if ask.has_preempted:
        return Preemption(obstacle=Obstacle.ALREADY_PREEMPTED)
    if cause := _why_not_tried(ask, finding):
        return _not_tried(cause)
    if ask.template.required_node:
        return _for_required_node(blockers.scheduler, ask)
    # Something may rule out an attempt at any time, such as preemption being turned off.
    if obstacle := barred(blockers.scheduler, ask):
        return Preemption(obstacle=obstacle)
    return _for_queue(blockers, ask, finding)


def _not_tried(cause: NotTried) -> Preemption:
    return Preemption(obstacle=Obstacle.NOT_TRIED, not_tried=cause)


def _why_not_tried(ask: Ask, finding: Finding) -> NotTried | None:
    """None if the cycle gets as far as preemption for this ask."""
    template = ask.template
    lacks_headroom = finding.reason in _NO_HEADROOM
    if finding.reason is Reason.BACKOFF:
        return NotTried.BACKED_OFF
    if not lacks_headroom and finding.reason is not Reason.NO_NODE:
        return NotTried.OTHER_CAUSE
    # A real pod waits for a swap as long as its task group has placeholders.
    if not template.placeholder and template.task_group in ask.app.placeholder_counts:
        return NotTried.HAS_PLACEHOLDERS
    if is_never_visited(finding):
        return NotTried.NOT_VISITED
    if template.required_node and lacks_headroom:
        return NotTried.REQUIRED_NODE_WITHOUT_HEADROOM
    return None


def _for_queue(blockers: Blockers, ask: Ask, finding: Finding) -> Preemption:
    """Whether the ask can preempt pods in other queues, and when its next attempt is."""
    scheduler = blockers.scheduler
    search = Search(scheduler, ask, for_quota=finding.reason in _NO_HEADROOM)
    status = describe_search(search, search.run())
    first_attempt = first_attempt_at(ask)
    if status.obstacle is None and _attempts_are_spent_on_others(blockers, ask):
        return evolve(_not_tried(NotTried.NO_ATTEMPT_LEFT), quirks=(Quirk.EVERY_MISS_SPENDS_AN_ATTEMPT,))
    if status.obstacle is None and scheduler.now < first_attempt:
        return evolve(status, obstacle=Obstacle.DELAY_NOT_OVER, at=first_attempt)
    next_attempt = max(first_attempt, ask.attempted_at + RETRY_AFTER, scheduler.now)
    return evolve(status, at=next_attempt)


def _attempts_are_spent_on_others(blockers: Blockers, ask: Ask) -> bool:
    """Whether asks ahead of this one use up all the attempts that a leaf may make in one cycle.

    That happens only in releases with Quirk.EVERY_MISS_SPENDS_AN_ATTEMPT.
    """
    if not blockers.scheduler.rules.every_miss_spends_an_attempt:
        return False
    spent = 0
    for app in ask.app.queue.waiting:
        for other in app.pending:
            if other is ask:
                return False
            if _spends_an_attempt(other, blockers.of(other)):
                spent += 1
            if spent == ATTEMPTS_PER_LEAF:
                return True
    return False


def _spends_an_attempt(ask: Ask, finding: Finding) -> bool:
    if finding.reason is Reason.NO_NODE:
        return not ask.template.required_node
    return finding.reason in _NO_HEADROOM


def _for_required_node(scheduler: Scheduler, ask: Ask) -> Preemption:
    """Whether the ask can preempt pods on its required node. The victims may be in any queue."""
    node = scheduler.nodes.by_name.get(ask.template.required_node or "")
    if node is None or fits(ask.request, node.free) or not fits(ask.request, node.capacity):
        return _not_tried(NotTried.REQUIRED_NODE_UNSUITABLE)
    candidates = len(candidates_on(node, ask))
    of_any_priority = sum(may_be_victim(pod, ask.request) for pod in node.pods.values())
    status = Preemption(
        obstacle=None,
        at=scheduler.now,
        node=node.name,
        candidates=candidates,
        outranked=max(0, of_any_priority - candidates),
        victims=tuple(pod.name for pod in victims_on(node, ask)),
    )
    if status.victims:
        return status
    return evolve(status, obstacle=Obstacle.NO_NODE_CAN_BE_CLEARED, candidates_too_small=candidates > 0)
