"""The order in which one app's asks are tried. Upstream: objects/sorted_asks.go.

YuniKorn keeps a list that is sorted by priority, the highest first, and then by creation time.
An ask stays in that list after it has been placed, until it is forgotten.
Here each ask holds its place in the list as its `order`, and only the pending asks are really kept in order.
Each app has one `AskList`, which pending.py calls. `known` is the app's asks by name, and `pending` its pending ones.
"""

from __future__ import annotations

from bisect import bisect_left
from collections import deque
from operator import attrgetter

from yksched.scheduler.state.asks import Ask, Order

_order_of = attrgetter("order")


class AskList:
    """Knows the last entry of the list, because that decides where a new ask goes."""

    def __init__(self) -> None:
        self._serial = 0
        self._last: Ask | None = None  # None, or an ask that has been forgotten, means that it must be looked for.

    def add(self, new: list[Ask], known: dict[str, Ask], pending: deque[Ask]) -> None:
        """Add asks of one priority and creation time, as if they arrived one by one.

        An ask that does not belong at the end goes before its equals: Quirk.EQUAL_ASKS_RUN_IN_REVERSE.
        """
        rank, created = -new[0].template.priority, new[0].created
        last = self.last_order(known)
        at_end = last is None or (rank, created) >= last[:2]
        direction = 1 if at_end else -1
        for ask in new:
            self._serial += 1
            ask.order = rank, created, direction * self._serial
            known[ask.name] = ask
        if at_end:
            self._last = new[-1]
            pending.extend(new)
        else:
            insert_in_order(pending, new[::-1])

    def last_order(self, known: dict[str, Ask]) -> Order | None:
        """The order of the last entry, pending or not. None if the list is empty."""
        if self._last is None or self._last.name not in known:
            listed = [ask for ask in known.values() if ask.order]
            self._last = max(listed, key=_order_of, default=None)
        if self._last is None:
            return None
        return self._last.order

    def forget(self, ask: Ask) -> None:
        """The ask leaves the list. There is nothing to do here, since it is no longer among the known asks."""

    def forget_all(self) -> None:
        self._last = None


class LeakyAskList(AskList):
    """The list of a release with Quirk.FORGOTTEN_ASK_STAYS_LISTED.

    A forgotten ask leaves it only if it is the first entry with its priority and creation time.
    """

    def __init__(self) -> None:
        super().__init__()
        self._serials: dict[tuple[int, int], deque[int]] = {}  # Of the entries with each such pair, in order.

    def add(self, new: list[Ask], known: dict[str, Ask], pending: deque[Ask]) -> None:
        super().add(new, known, pending)
        for ask in new:
            assert ask.order is not None
            equals = self._serials.setdefault(ask.order[:2], deque())
            serial = ask.order[2]
            if serial > 0:
                equals.append(serial)
            else:
                equals.appendleft(serial)

    def last_order(self, known: dict[str, Ask]) -> Order | None:
        if not self._serials:
            return None
        rank, created = max(self._serials)
        return rank, created, self._serials[rank, created][-1]

    def forget(self, ask: Ask) -> None:
        if ask.order is None:
            return
        equals = self._serials[ask.order[:2]]
        if equals[0] == ask.order[2]:
            equals.popleft()
        if not equals:
            del self._serials[ask.order[:2]]

    def forget_all(self) -> None:
        self._serials.clear()


def insert_in_order(pending: deque[Ask], asks: list[Ask]) -> None:
    """Put asks that belong next to each other at their place among the pending ones."""
    order = asks[0].order
    assert order is not None
    index = bisect_left(pending, order, key=_order_of)
    pending.rotate(-index)
    pending.extendleft(reversed(asks))
    pending.rotate(index)
