"""A queue's credit is what is left of its guarantee. It is negative in a type that the queue uses more of.

A search for victims works credits out on copies of the queues' usage. Upstream: QueuePreemptionSnapshot.
Old releases judge a credit by all of its types, and not only by those of the request: Quirk.CREDIT_IS_JUDGED_WHOLE.

`leaf.with_guarantee` lists the queues that have a guarantee, from the leaf upwards.
`queue.preempting` is what its preempted pods still hold. `left(a, b)` is a minus b, in the types that a names.
"""

from __future__ import annotations

from yksched.resources import Amounts, Resource, least, left, within_signed
from yksched.scheduler.state.asks import Ask
from yksched.scheduler.state.queues import Queue


class Guarantees:
    """Whose guarantees make up each leaf's credit, as the leaf that wants to preempt (the asker) sees them."""

    def __init__(self, asker: Queue) -> None:
        self.asker = asker
        self._sources: dict[Queue, list[Queue]] = {}
        self._unused: dict[Queue, Resource] = {}

    def sources(self, leaf: Queue) -> list[Queue]:
        """The queues on the leaf's path whose guarantees count. Upstream: GetRemainingGuaranteedResource."""
        if leaf not in self._sources:
            sources = self._sources[leaf] = []
            for queue in leaf.with_guarantee:
                if self.voids(queue):
                    break
                sources.append(queue)
        return self._sources[leaf]

    def voids(self, queue: Queue) -> bool:
        """Whether this queue's guarantee, and those above it, do not count.

        That is meant for the asker's ancestors, but it is a test on plain text: Quirk.NAME_PREFIX_VOIDS_GUARANTEE.
        """
        asker = self.asker
        return queue is not asker and bool(queue.guarantee and asker.guarantee) and asker.path.startswith(queue.path)

    def unused(self, queue: Queue) -> Resource:
        """What is left of the queue's own guarantee, once its preempted pods have ended."""
        if queue not in self._unused:
            self._unused[queue] = left(queue.guarantee or {}, left(queue.usage, queue.preempting))
        return self._unused[queue]


class WorkingCopy:
    """A fresh copy of all usage, on which a search tries victims out.

    To take a pod is to subtract it along the path of its own leaf. To give it is to add it along the asker's path.
    """

    def __init__(self, guarantees: Guarantees) -> None:
        self._guarantees = guarantees
        self._judges_whole_credit = guarantees.asker.rules.credit_is_judged_whole
        self._unused: dict[Queue, Resource] = {}  # What is left of each guarantee that has been looked at.
        self._sole_credit: dict[Queue, Resource] = {}  # The same objects, by the leaves that have no other source.

    def credit(self, leaf: Queue) -> Resource | None:
        """None if no guarantee counts for this leaf. The result may change when a pod is taken or given."""
        if leaf in self._sole_credit:
            return self._sole_credit[leaf]
        sources = self._guarantees.sources(leaf)
        if len(sources) == 1:
            credit = self._sole_credit[leaf] = self._unused_of(sources[0])
            return credit
        return least([self._unused_of(queue) for queue in sources])

    def own_credit(self) -> Resource | None:
        """The asker's credit. None if no guarantee counts for it."""
        return self.credit(self._guarantees.asker)

    def overdrawn(self, request: Amounts) -> bool:
        """Whether the asker has no guarantee, or is above it in a type of the request.

        If credit is judged whole, any type counts.
        """
        credit = self.own_credit()
        if credit is None:
            return True
        if self._judges_whole_credit:
            return min(credit.values()) < 0
        return _is_negative_in(credit, request)

    def takeable(self, pod: Ask, request: Amounts) -> bool:
        """No guarantee protects the pod. It is judged before it is taken: Quirk.VICTIM_MAY_DROP_BELOW_GUARANTEE."""
        credit = self.credit(pod.app.queue)
        if credit is None:
            return True
        if self._judges_whole_credit:
            return _is_spent(credit)
        return _is_negative_in(credit, request)

    def absorbs(self, taken: Ask) -> bool:
        """Whether the asker's guarantee has room for a pod that has just been taken."""
        credit = self.own_credit()
        if self._judges_whole_credit:
            return credit is None or not _is_spent(left(credit, taken.request))
        return credit is not None and within_signed(taken.request, credit)

    def take(self, pod: Ask) -> None:
        self._add_credit(pod.app.queue, pod.request, +1)

    def undo_take(self, pod: Ask) -> None:
        self._add_credit(pod.app.queue, pod.request, -1)

    def give(self, pod: Ask) -> None:
        self._add_credit(self._guarantees.asker, pod.request, -1)

    def undo_give(self, pod: Ask) -> None:
        self._add_credit(self._guarantees.asker, pod.request, +1)

    def _add_credit(self, leaf: Queue, request: Amounts, sign: int) -> None:
        for queue in leaf.with_guarantee:
            unused = self._unused.get(queue) or self._unused_of(queue)
            for name in unused:
                if name in request:
                    unused[name] += sign * request[name]

    def _unused_of(self, queue: Queue) -> Resource:
        if queue not in self._unused:
            self._unused[queue] = self._guarantees.unused(queue).copy()
        return self._unused[queue]


def _is_negative_in(credit: Resource, request: Amounts) -> bool:
    for name, rest in credit.items():  # noqa: SIM110 - twice as fast as any()
        if rest < 0 and name in request:
            return True
    return False


def _is_spent(credit: Resource) -> bool:
    """No type has anything to spare, and at least one is above its guarantee."""
    return max(credit.values()) <= 0 and min(credit.values()) < 0
