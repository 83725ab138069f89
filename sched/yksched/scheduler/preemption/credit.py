"""A queue's credit is what is left of its guarantee. Preemption works it out on copies of the queues' usage."""

from __future__ import annotations

from yksched.resources import Amounts, Resource, least, left, within_signed
from yksched.rules.quirks import Quirk, quirk
from yksched.scheduler.state.asks import Ask
from yksched.scheduler.state.queues import Queue


class Guarantees:
    """Whose guarantees make up each leaf's credit, as one asking leaf sees them."""

    def __init__(self, asker: Queue) -> None:
        self.asker = asker
        self._sources: dict[Queue, list[Queue]] = {}
        self._unused: dict[Queue, Resource] = {}

    def sources(self, leaf: Queue) -> list[Queue]:
        if (sources := self._sources.get(leaf)) is None:
            sources = self._sources[leaf] = []
            for queue in leaf.lineage:
                if self.voids(queue):
                    break
                if queue.guarantee:
                    sources.append(queue)
        return sources

    @quirk(Quirk.NAME_PREFIX_VOIDS_GUARANTEE)
    def voids(self, queue: Queue) -> bool:
        """Meant for the asker's ancestors, but it is a plain string test."""
        asker = self.asker
        return queue is not asker and bool(queue.guarantee and asker.guarantee) and asker.path.startswith(queue.path)

    def unused(self, queue: Queue) -> Resource:
        if (unused := self._unused.get(queue)) is None:
            unused = self._unused[queue] = left(queue.guarantee or {}, left(queue.usage, queue.preempting))
        return unused


class WorkingCopy:
    """Fresh copies. To take a pod is to subtract it from its own path; to give it, to add it to the asker's."""

    def __init__(self, guarantees: Guarantees) -> None:
        self._guarantees = guarantees
        self._changed: dict[Queue, Resource] = {}

    def credit(self, leaf: Queue) -> Resource | None:
        guarantees, changed = self._guarantees, self._changed
        sources = guarantees.sources(leaf)
        if len(sources) == 1:
            return changed.get(sources[0]) or guarantees.unused(sources[0])
        return least(changed.get(queue) or guarantees.unused(queue) for queue in sources)

    def own_credit(self) -> Resource | None:
        return self.credit(self._guarantees.asker)

    def overdrawn(self, request: Amounts) -> bool:
        credit = self.own_credit()
        return credit is None or _negative_in(credit, request)

    @quirk(Quirk.VICTIM_MAY_DROP_BELOW_GUARANTEE)
    def takeable(self, pod: Ask, request: Amounts) -> bool:
        credit = self.credit(pod.app.queue)
        return credit is None or _negative_in(credit, request)

    def absorbs(self, taken: Ask) -> bool:
        credit = self.own_credit()
        return credit is not None and within_signed(taken.request, credit)

    def take(self, pod: Ask, sign: int = 1) -> None:
        self._shift(pod.app.queue, pod.request, sign)

    def give(self, pod: Ask, sign: int = 1) -> None:
        self._shift(self._guarantees.asker, pod.request, -sign)

    def _shift(self, leaf: Queue, request: Amounts, sign: int) -> None:
        for queue in leaf.lineage:
            if queue.guarantee:
                unused = self._changed.get(queue) or self._guarantees.unused(queue)
                self._changed[queue] = {name: rest + sign * request.get(name, 0) for name, rest in unused.items()}


def _negative_in(credit: Resource, request: Amounts) -> bool:
    return any(credit.get(name, 0) < 0 for name in request)
