"""Candidates that make the scheduler try the pod before its rivals. Then less room must be added for those.

The search for remedies calls `go_first` and `go_first_and_add_room` with the situation of a waiting pod.
A `Candidate` comes in sizes, which count nodes, or pods to make room for. Its `of_size` gives the changes for a size.
With `Timing.NOW` they are tried only at the time that the user asked about, and not earlier.
"""

from collections.abc import Iterator
from functools import partial

from attrs import evolve

from yksched.explain.findings import Reason
from yksched.explain.remedies.candidates import Candidate, Change, Timing
from yksched.explain.remedies.makers.nodes import add_nodes
from yksched.explain.remedies.makers.policies import set_property
from yksched.explain.remedies.makers.queue_limits import raise_maximum
from yksched.explain.remedies.situation import Situation
from yksched.scheduler.state.priorities import MAX_PRIORITY
from yksched.scheduler.state.queues import Queue


def go_first(situation: Situation) -> Iterator[Candidate]:
    """Moves the pod forward, so that it gets the next room that becomes free."""
    if changes := _to_the_front(situation):
        yield Candidate(lambda _: changes, timing=Timing.NOW)


def go_first_and_add_room(situation: Situation) -> Iterator[Candidate]:
    """Moves the pod forward, and also adds nodes or raises a maximum, so that the pod gets the new room."""
    changes = _to_the_front(situation)
    if not changes:
        return
    add_room = add_nodes
    if situation.finding.reason is Reason.QUEUE_MAX:
        add_room = raise_maximum
    for candidate in add_room(situation):
        yield evolve(candidate, of_size=partial(_both, changes, candidate))


def _both(changes: list[Change], candidate: Candidate, size: int) -> list[Change]:
    """The changes of the candidate at this size, followed by `changes`."""
    return [*candidate.of_size(size), *changes]


def _to_the_front(situation: Situation) -> list[Change]:
    """Changes that put each queue on the pod's path before its siblings, and its app before apps that use more."""
    changes: list[Change] = []
    for queue in situation.leaf.lineage[:-1]:  # The last is root, which has no siblings.
        offset = _offset_to_lead(queue)
        if offset is not None:
            changes.append(set_property(queue, "priority.offset", str(offset)))
    if _fair_order_helps(situation):
        changes.append(set_property(situation.leaf, "application.sort.policy", "fair"))
    return changes


def _offset_to_lead(queue: Queue) -> int | None:
    """The priority offset that puts the queue first among its siblings. None if it is first, or cannot be."""
    assert queue.parent is not None
    siblings = queue.parent.busy_children()  # Those with pending pods, in the order of their visits.
    is_first = not siblings or siblings[0] is queue
    if is_first or queue.parent.properties.sort_priority == "disabled":
        return None
    behind_by = max(sibling.priority for sibling in siblings) - queue.priority
    offset = queue.properties.priority_offset + behind_by + 1
    if offset > MAX_PRIORITY:
        return None
    return offset


def _fair_order_helps(situation: Situation) -> bool:
    """Whether an app that is ahead in the leaf uses more than the pod's app. The policy `fair` would reverse that.

    A fair leaf rejects gangs, so the answer is False for a scenario that has any gang.
    """
    leaf, app = situation.leaf, situation.ask.app
    if leaf.properties.sort_policy == "fair" or any(each.gang for each in situation.simulation.scenario.apps):
        return False
    ahead = leaf.waiting[: leaf.waiting.index(app)]
    return any(other.load() > app.load() for other in ahead)
