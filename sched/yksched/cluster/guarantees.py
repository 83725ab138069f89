"""How much of its guarantee each queue gets, and how long it waits for it. No decision tells when pods are pending.

A queue's *share* is the largest part that it uses of any guaranteed resource. It is below its guarantee if that is
less than 1.
"""

from typing import NamedTuple

from yksched.resources import Resource
from yksched.scheduler.state.queues import Queue
from yksched.sharing import Copyable


class Fairness(NamedTuple):
    """Of one queue with all below it, over the time in which it had a guarantee. Placeholders count as pods."""

    guarantee: Resource  # The last that it had.
    mean_share: float
    waited_ms: int  # The time in which the scheduler had pending pods in it.
    waited_below_ms: int  # The part of that in which it was below its guarantee.
    share_while_waiting: float | None  # The mean. None if no pod waited.
    still_waits_below: bool


class GuaranteeMeter(Copyable):
    def __init__(self) -> None:
        self._tallies: dict[str, _Tally] = {}  # By path.
        self.changed: set[Queue] = set()  # The leaves that have been noted since the last `catch_up`.
        self._changed_at = 0

    def note(self, leaf: Queue, now: int) -> None:
        """Pods of this leaf have arrived, started or gone. Only its state at the end of this instant counts."""
        self.changed.add(leaf)
        self._changed_at = now

    def catch_up(self) -> None:
        """Call it before anything happens at a later instant."""
        for leaf in self.changed:
            for queue in leaf.with_guarantee:
                tally = self._tallies.get(queue.path)
                if tally is None:
                    tally = self._tallies[queue.path] = _Tally(0)
                tally.update(queue, self._changed_at)
        self.changed.clear()

    def note_all(self, root: Queue, now: int, new_since: int) -> None:
        """Call it before and after a reload. Guarantees that it has not seen yet count from `new_since`."""
        self.catch_up()
        for queue in root.subtree():
            if queue.guarantee and queue.path not in self._tallies:
                self._tallies[queue.path] = _Tally(new_since)
            if queue.path in self._tallies:
                self._tallies[queue.path].update(queue, now)

    def fairness(self, horizon: int) -> dict[str, Fairness]:
        """By path, without the queues that have neither used anything nor waited."""
        self.catch_up()
        by_path = {path: self._tallies[path].fairness(horizon) for path in sorted(self._tallies)}
        return {path: each for path, each in by_path.items() if each.mean_share or each.waited_ms}


class _Tally(Copyable):
    def __init__(self, since: int) -> None:
        self.guarantee: Resource = {}
        # The queue has been in this state since `at`.
        self.at = since
        self.is_guaranteed = True
        self.share = 0.0
        self.waits = False
        # The sums up to `at`.
        self.guaranteed_ms = 0
        self.share_ms = 0.0
        self.waited_ms = 0
        self.waited_share_ms = 0.0
        self.waited_below_ms = 0

    def update(self, queue: Queue, now: int) -> None:
        if now > self.at and self.is_guaranteed:
            elapsed = now - self.at
            self.guaranteed_ms += elapsed
            self.share_ms += self.share * elapsed
            if self.waits:
                self.waited_ms += elapsed
                self.waited_share_ms += self.share * elapsed
                if self.share < 1:
                    self.waited_below_ms += elapsed
        self.at = now
        guarantee = queue.guarantee
        self.is_guaranteed = guarantee is not None
        if guarantee is None:
            return
        share, usage = 0.0, queue.usage
        for name, amount in guarantee.items():
            if amount and name in usage and usage[name] / amount > share:
                share = usage[name] / amount
        self.guarantee, self.share, self.waits = guarantee, share, queue.pending_size > 0

    def fairness(self, horizon: int) -> Fairness:
        rest = max(0, horizon - self.at) if self.is_guaranteed else 0
        rest_waiting = rest if self.waits else 0
        guaranteed_ms, waited_ms = self.guaranteed_ms + rest, self.waited_ms + rest_waiting
        waits_below = self.is_guaranteed and self.waits and self.share < 1
        return Fairness(
            guarantee=self.guarantee,
            mean_share=(self.share_ms + self.share * rest) / guaranteed_ms if guaranteed_ms else self.share,
            waited_ms=waited_ms,
            waited_below_ms=self.waited_below_ms + (rest if waits_below else 0),
            share_while_waiting=(self.waited_share_ms + self.share * rest_waiting) / waited_ms if waited_ms else None,
            still_waits_below=waits_below,
        )
