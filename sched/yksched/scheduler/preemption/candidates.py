"""Which queues an ask may take pods from, and which of their pods. Upstream: Queue.FindEligiblePreemptionVictims.

Each search for victims has one `Candidates`. The other two kinds of preemption use only the functions above it.
"""

from collections.abc import Iterable, Iterator
from enum import StrEnum, auto
from math import inf

from yksched.resources import Amounts, covers, nonzero, overlap, total
from yksched.scheduler.preemption.credit import WorkingCopy
from yksched.scheduler.state.asks import Ask
from yksched.scheduler.state.queues import Queue


class Spared(StrEnum):
    """Why a queue gives no victims."""

    PRIORITY_FENCE = auto()
    DISABLED = auto()
    WITHIN_GUARANTEE = auto()


def may_be_victim(pod: Ask, wanted: Amounts) -> bool:
    """What all three kinds of preemption require of a victim. Its request must name a type that is `wanted`."""
    template = pod.template
    return pod.started and not pod.leaving and not template.required_node and overlap(template.shape.request, wanted)


def pods_in(leaf: Queue) -> Iterator[Ask]:
    """The leaf's pods that hold a node, placeholders included."""
    for app in leaf.apps.values():
        yield from app.placeholders.values()
        if app.running:
            yield from [ask for ask in app.asks.values() if ask.started and not ask.template.placeholder]
            # `forgotten` has the real pods that started although their asks were no longer in `asks`.
            yield from [ask for ask in app.forgotten if ask.started]


def victim_order(pod: Ask) -> tuple[bool, bool, int, str, str, str]:
    """A sort key, and the lowest is taken first. Upstream: sortVictimsForPreemption.

    A pod's age counts, and its priority does not: Quirk.VICTIM_ORDER_IGNORES_PRIORITY.
    """
    template, app = pod.template, pod.app
    return not template.preemptible, template.originator, -pod.created, app.queue.path, app.id, pod.name


class Candidates:
    """The pods that one ask may preempt, as far as fences, priorities and guarantees go.

    It climbs from the ask's leaf to a fence, and then goes down to every other leaf below that fence.
    On the way, each queue's priority offset changes the priority that the ask is compared by.
    """

    def __init__(self, ask: Ask, usage: WorkingCopy) -> None:
        self._ask = ask
        self._usage = usage
        self._priority_on_path: dict[Queue, int] = {}
        self.highest_priority: dict[Queue, float] = {}  # That a victim may have, for each leaf that may give any.
        self.spared: dict[Queue, Spared] = {}
        self.scope = self._climb()  # Only the queues below this one are searched.
        self._descend(self.scope, 0, any_priority=False)

    def among(self, pods: Iterable[Ask]) -> list[Ask]:
        """The candidates among these pods, in the order in which they are taken."""
        highest, wanted = self.highest_priority, self._ask.request
        found = [
            pod
            for pod in pods
            if pod.template.priority <= highest.get(pod.app.queue, -inf) and may_be_victim(pod, wanted)
        ]
        if len(found) > 1:
            found.sort(key=victim_order)
        return found

    def everywhere(self) -> list[Ask]:
        """All candidates, on any node, in the order in which they are taken."""
        return self.among(pod for leaf in self.highest_priority for pod in pods_in(leaf))

    def exist(self) -> bool:
        return any(self.among([pod]) for leaf in self.highest_priority for pod in pods_in(leaf))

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

    def _descend(self, queue: Queue, priority: int, *, any_priority: bool) -> None:
        """Find the leaves below this queue that may give victims. `priority` is the ask's, as the parent sees it.

        Below a priority fence that the ask gets past, a pod of `any_priority` may be a victim.
        """
        properties = queue.properties
        if queue in self._priority_on_path:
            priority = self._priority_on_path[queue]
        elif properties.priority_policy != "fence":
            priority -= properties.priority_offset
        elif properties.priority_offset > priority:
            self.spared[queue] = Spared.PRIORITY_FENCE
            return
        else:
            any_priority = True
        if not queue.is_leaf:
            for child in queue.children.values():
                self._descend(child, priority, any_priority=any_priority)
        elif queue is not self._ask.app.queue and queue.usage:
            self._add_leaf(queue, inf if any_priority else priority)

    def _add_leaf(self, leaf: Queue, highest_priority: float) -> None:
        credit = self._usage.credit(leaf)
        if leaf.properties.preemption_policy == "disabled":
            self.spared[leaf] = Spared.DISABLED
        elif credit is not None and min(credit.values()) >= 0:
            self.spared[leaf] = Spared.WITHIN_GUARANTEE
        else:
            self.highest_priority[leaf] = highest_priority
