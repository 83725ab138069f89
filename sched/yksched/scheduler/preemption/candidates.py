"""Which queues an ask may take pods from, and which of their pods.

A leaf's credit is what is left of the guarantees that count for it. It is negative in a type that the leaf uses more
of. Old releases judge a credit by all of its types, and not only by those of the request: Quirk.CREDIT_IS_JUDGED_WHOLE.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from enum import StrEnum, auto
from math import inf

from yksched.resources import Resource, covers, least, left, nonzero, overlap, total, within_signed
from yksched.scheduler.ordering import sort_victims, victim_key
from yksched.scheduler.state.asks import Ask
from yksched.scheduler.state.queues import Queue
from yksched.scheduler.views import Purpose


class Spared(StrEnum):
    """Why a queue gives no victims."""

    PRIORITY_FENCE = auto()
    DISABLED = auto()
    WITHIN_GUARANTEE = auto()


def may_be_victim(pod: Ask, wanted: Resource) -> bool:
    """What all three kinds of preemption require of a victim. Its request must name a type that is `wanted`."""
    template = pod.template
    return pod.started and not pod.leaving and not template.required_node and overlap(template.shape.request, wanted)


def pods_in(leaf: Queue) -> Iterator[Ask]:
    """The leaf's pods that hold a node, placeholders included."""
    for app in leaf.apps.values():
        yield from app.placeholders.values()
        if app.running:
            yield from [ask for ask in app.asks.values() if ask.started and not ask.template.placeholder]
            yield from [ask for ask in app.forgotten if ask.started]


class Candidates:
    """The pods that one ask may preempt, as far as fences, priorities and guarantees go.

    It climbs from the ask's leaf to a fence, and then goes down to every other leaf below that fence.
    On the way, each queue's priority offset changes the priority that the ask is compared by.
    Upstream: Queue.FindEligiblePreemptionVictims.
    """

    def __init__(self, ask: Ask, usage: WorkingCopy) -> None:
        self._ask = ask
        self._wanted = ask.request
        self._usage = usage
        self._priority_on_path: dict[Queue, int] = {}
        self._verdicts: dict[Queue, float | Spared | None] = {}
        self.scope = self._climb()  # Only the queues below this one are searched.

    @property
    def highest_priority(self) -> dict[Queue, float]:
        """That a victim may have, for each leaf that may give any."""
        return dict(self._leaves_that_give())

    @property
    def spared(self) -> dict[Queue, Spared]:
        verdicts = {queue: self._verdict(queue) for queue in self.scope.subtree()}
        return {queue: verdict for queue, verdict in verdicts.items() if isinstance(verdict, Spared)}

    def any_leaf_gives(self) -> bool:
        return any(self._leaves_that_give())

    def any_leaf_is_takeable(self) -> bool:
        return any(self._usage.takeable(leaf, self._wanted) for leaf, _ in self._leaves_that_give())

    def among(self, pods: Iterable[Ask]) -> list[Ask]:
        """The candidates among these pods, in the order in which they are taken."""
        found = [pod for pod in pods if self.include(pod)]
        if len(found) > 1:
            sort_victims(found, victim_key, Purpose.GUARANTEE, self._wanted)
        return found

    def may_come_from(self, leaf: Queue) -> bool:
        return isinstance(self._verdict(leaf), float)

    def include(self, pod: Ask) -> bool:
        leaf = pod.app.queue
        highest = self._verdicts[leaf] if leaf in self._verdicts else self._verdict(leaf)
        return isinstance(highest, float) and pod.template.priority <= highest and may_be_victim(pod, self._wanted)

    def everywhere(self) -> list[Ask]:
        """All candidates, on any node, in the order in which they are taken."""
        return self.among([pod for leaf, _ in self._leaves_that_give() for pod in pods_in(leaf)])

    def exist(self) -> bool:
        return any(self.include(pod) for leaf, _ in self._leaves_that_give() for pod in pods_in(leaf))

    def _climb(self) -> Queue:
        """Note the ask's priority at each queue up to the first that is a fence, is full, or is root. Returns that one.

        A common parent's offset counts for the ask, and not for its victims: Quirk.ANCESTOR_OFFSET_FAVOURS_ASKER.
        Upstream: Queue.findPreemptionFenceRoot.
        """
        priority = self._ask.template.priority
        for queue in self._ask.app.queue.lineage:
            if queue.properties.priority_policy == "fence":
                priority = 0
            priority += queue.properties.priority_offset
            self._priority_on_path[queue] = priority
            if queue.properties.preemption_policy == "fence" or self._is_full(queue):
                break
        return queue

    def _is_full(self, queue: Queue) -> bool:
        """Victims outside a full queue would not help the ask."""
        if queue.rules.only_exact_maximum_fences:
            return queue.maximum is not None and nonzero(queue.maximum) == nonzero(queue.usage)
        # It is full if the ask would take it above its ceiling. `covers` is also false if there is no ceiling.
        return not covers(queue.ceiling(), total((queue.usage, self._ask.request)))

    def _leaves_that_give(self) -> Iterator[tuple[Queue, float]]:
        stack = [self.scope]
        while stack:
            queue = stack.pop()
            stack += queue.children.values()
            verdict = self._verdict(queue)
            if isinstance(verdict, float):
                yield queue, verdict

    def _verdict(self, queue: Queue) -> float | Spared | None:
        """The highest priority of a victim in this leaf, or why the queue gives none. None if it is not looked at.

        Most searches meet few leaves, so each is judged only when it is met.
        """
        if queue not in self._verdicts:
            self._verdicts[queue] = self._descend_to(queue)
        return self._verdicts[queue]

    def _descend_to(self, target: Queue) -> float | Spared | None:
        """Below a priority fence that the ask gets past, a pod of any priority may be a victim."""
        if self.scope not in target.lineage:
            return None
        priority, any_priority = 0, False
        for queue in target.lineage[-len(self.scope.lineage) :: -1]:
            properties = queue.properties
            if queue in self._priority_on_path:
                priority = self._priority_on_path[queue]
            elif properties.priority_policy != "fence":
                priority -= properties.priority_offset
            elif properties.priority_offset > priority:
                return Spared.PRIORITY_FENCE if queue is target else None
            else:
                any_priority = True
            if queue.is_leaf:
                break
        if queue is not target or not queue.is_leaf or queue is self._ask.app.queue or not queue.usage:
            return None
        return self._protection_of(queue) or (inf if any_priority else float(priority))

    def _protection_of(self, leaf: Queue) -> Spared | None:
        if leaf.properties.preemption_policy == "disabled":
            return Spared.DISABLED
        credit = self._usage.credit(leaf)
        return Spared.WITHIN_GUARANTEE if credit is not None and min(credit.values()) >= 0 else None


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
    """A fresh copy of all credits, on which a search tries victims out. Upstream: QueuePreemptionSnapshot.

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
        return self.credit(self._guarantees.asker)

    def overdrawn(self, request: Resource) -> bool:
        """Whether the asker has no guarantee, or is above it in a type of the request.

        If credit is judged whole, any type counts.
        """
        credit = self.own_credit()
        if credit is None:
            return True
        if self._judges_whole_credit:
            return min(credit.values()) < 0
        return _is_negative_in(credit, request)

    def takeable(self, leaf: Queue, request: Resource) -> bool:
        """No guarantee protects the leaf's next victim, whatever its size: Quirk.VICTIM_MAY_DROP_BELOW_GUARANTEE."""
        credit = self.credit(leaf)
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
        self._change_credit(pod.app.queue, pod.template.shape.request, gains=True)

    def undo_take(self, pod: Ask) -> None:
        self._change_credit(pod.app.queue, pod.request, gains=False)

    def give(self, pod: Ask) -> None:
        self._change_credit(self._guarantees.asker, pod.request, gains=False)

    def undo_give(self, pod: Ask) -> None:
        self._change_credit(self._guarantees.asker, pod.request, gains=True)

    def _change_credit(self, leaf: Queue, request: Resource, *, gains: bool) -> None:
        for queue in leaf.with_guarantee:
            unused = self._unused.get(queue) or self._unused_of(queue)
            for name in unused:
                if name in request:
                    unused[name] += request[name] if gains else -request[name]

    def _unused_of(self, queue: Queue) -> Resource:
        if queue not in self._unused:
            self._unused[queue] = self._guarantees.unused(queue).copy()
        return self._unused[queue]


def _is_negative_in(credit: Resource, request: Resource) -> bool:
    for name, rest in credit.items():  # noqa: SIM110 - twice as fast as any()
        if rest < 0 and name in request:
            return True
    return False


def _is_spent(credit: Resource) -> bool:
    """No type has anything to spare, and at least one is above its guarantee."""
    return max(credit.values()) <= 0 and min(credit.values()) < 0
