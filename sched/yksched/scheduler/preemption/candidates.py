"""Which queues an ask may take pods from, and which of their pods."""

from collections.abc import Iterable, Iterator
from enum import StrEnum, auto
from math import inf

from yksched.resources import Amounts, covers, overlap, total
from yksched.rules.quirks import Quirk, quirk
from yksched.scheduler.preemption.credit import WorkingCopy
from yksched.scheduler.state.asks import Ask
from yksched.scheduler.state.queues import Queue


class Spared(StrEnum):
    """Why a queue gives no victims."""

    PRIORITY_FENCE = auto()
    DISABLED = auto()
    WITHIN_GUARANTEE = auto()


def may_be_victim(pod: Ask, wanted: Amounts) -> bool:
    """What all three kinds of preemption require of a victim."""
    return pod.started and not pod.leaving and not pod.template.required_node and overlap(pod.request, wanted)


def pods_in(leaf: Queue) -> Iterator[Ask]:
    for app in leaf.apps.values():
        yield from app.placeholders.values()
        if app.running:
            yield from (ask for ask in app.asks.values() if ask.started and not ask.template.placeholder)


@quirk(Quirk.VICTIM_ORDER_IGNORES_PRIORITY)
def victim_order(pod: Ask) -> tuple[bool, bool, int, str, str, str]:
    return not pod.template.preemptible, pod.template.originator, -pod.created, pod.app.queue.path, pod.app.id, pod.name


class Candidates:
    def __init__(self, ask: Ask, books: WorkingCopy) -> None:
        self._ask = ask
        self._books = books
        self._noted: dict[Queue, int] = {}
        self.highest_priority: dict[Queue, float] = {}  # For each leaf that may give victims.
        self.spared: dict[Queue, Spared] = {}
        self.scope = self._climb()
        self._descend(self.scope, 0, is_open=False)

    def among(self, pods: Iterable[Ask]) -> list[Ask]:
        """In victim order."""
        highest, wanted = self.highest_priority, self._ask.request
        found = [
            pod
            for pod in pods
            if pod.template.priority <= highest.get(pod.app.queue, -inf) and may_be_victim(pod, wanted)
        ]
        found.sort(key=victim_order)
        return found

    def everywhere(self) -> list[Ask]:
        return self.among(pod for leaf in self.highest_priority for pod in pods_in(leaf))

    @quirk(Quirk.ANCESTOR_OFFSET_FAVOURS_ASKER)
    def _climb(self) -> Queue:
        """The queue whose subtree is searched."""
        ask = self._ask
        priority = ask.template.priority
        for queue in ask.app.queue.lineage:
            properties = queue.properties
            priority = properties.priority_offset + (0 if properties.priority_policy == "fence" else priority)
            self._noted[queue] = priority
            if properties.preemption_policy == "fence" or not covers(
                queue.ceiling(), total((queue.usage, ask.request))
            ):
                break
        return queue

    def _descend(self, queue: Queue, priority: int, *, is_open: bool) -> None:
        properties = queue.properties
        if queue in self._noted:
            priority = self._noted[queue]
        elif properties.priority_policy != "fence":
            priority -= properties.priority_offset
        elif properties.priority_offset > priority:
            self.spared[queue] = Spared.PRIORITY_FENCE
            return
        else:
            is_open = True
        if not queue.is_leaf:
            for child in queue.children.values():
                self._descend(child, priority, is_open=is_open)
        elif queue is not self._ask.app.queue and queue.usage:
            if spared := self._why_spared(queue):
                self.spared[queue] = spared
            else:
                self.highest_priority[queue] = inf if is_open else priority

    def _why_spared(self, leaf: Queue) -> Spared | None:
        if leaf.properties.preemption_policy == "disabled":
            return Spared.DISABLED
        credit = self._books.credit(leaf)
        return Spared.WITHIN_GUARANTEE if credit is not None and min(credit.values()) >= 0 else None
