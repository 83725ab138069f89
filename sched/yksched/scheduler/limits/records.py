"""A ledger is a tree of records, with one record for each queue that its user or group has touched.

ledgers.py charges the records, and loading.py sets their limits. Upstream: ugm/queue_tracker.go.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from attrs import define, field

from yksched.resources import Resource, left

if TYPE_CHECKING:
    from yksched.scheduler.limits.accounts import Account


class Limit(NamedTuple):
    """What one user or group may have in one queue. A `max_apps` of 0 means any number."""

    resources: Resource | None = None
    max_apps: int = 0


@define(eq=False, repr=False, getstate_setstate=False)
class Record:
    """What one user or group uses in one queue, and in the queues below it."""

    kind: str  # "user" or "group"
    owner: str
    path: str
    limit: Limit | None = None
    from_wildcard: bool = False  # The limit is a copy of the one for the user "*".
    usage: Resource | None = None  # None ignores subtractions, until the first charge.
    apps: set[str] = field(factory=set)  # Those that hold a slot.
    children: dict[str, Record] = field(factory=dict)
    accounts: set[Account] = field(factory=set)  # Those that must be closed if this record goes.

    @property
    def name(self) -> str:
        """Its key among its parent's children."""
        return self.path.rpartition(".")[2]

    @property
    def in_use(self) -> bool:
        return self.usage is not None and any(self.usage.values())

    @property
    def droppable(self) -> bool:
        return not (self.apps or self.children or self.limit or self.in_use)

    def headroom(self) -> Resource | None:
        """What is left of its limit on resources. None if it has no such limit."""
        if self.limit is None or not self.limit.resources:
            return None
        return left(self.limit.resources, self.usage or {})

    def existing(self, path: str) -> list[Record]:
        """From this root record down towards `path`, as far as there are records."""
        records = [self]
        for name in path.split(".")[1:]:
            child = records[-1].children.get(name)
            if child is None:
                break
            records.append(child)
        return records

    def wipe(self) -> None:
        """Forget its apps and its usage, if it has both. YuniKorn does this when a new config drops a group's limit."""
        if self.apps and self.in_use:
            self.apps = set()
            self.usage = None

    def wipeable_descendants(self) -> Iterator[Record]:
        """The records below this one that have both apps and usage. It does not look below one that lacks either."""
        for child in self.children.values():
            if child.apps and child.in_use:
                yield child
                yield from child.wipeable_descendants()

    def cut_below(self) -> None:
        """From the bottom up, drop each record below this one that has no apps and no children, even with a limit."""
        for name, child in list(self.children.items()):
            child.cut_below()
            if not (child.apps or child.children):
                del self.children[name]
