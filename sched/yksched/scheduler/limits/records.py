"""A ledger is a tree of records, one for each queue that its user or group has touched."""

from __future__ import annotations

from collections.abc import Iterator

from attrs import define, field, frozen

from yksched.resources import Resource, left


@frozen
class Limit:
    resources: Resource | None = None
    max_apps: int = 0


@define(eq=False, getstate_setstate=False)
class Record:
    kind: str  # "user" or "group"
    owner: str
    path: str
    limit: Limit | None = None
    wild: bool = False  # The limit is a copy of the one for user "*".
    usage: Resource | None = None  # None is blank: it ignores subtractions until the first charge.
    apps: set[str] = field(factory=set)
    children: dict[str, Record] = field(factory=dict)

    @property
    def in_use(self) -> bool:
        return any((self.usage or {}).values())

    @property
    def droppable(self) -> bool:
        return not (self.apps or self.children or self.limit or self.in_use)

    def headroom(self) -> Resource | None:
        return left(self.limit.resources, self.usage or {}) if self.limit and self.limit.resources else None

    def existing(self, path: str) -> list[Record]:
        """From this root record down towards `path`, as far as there are records."""
        records = [self]
        for name in path.split(".")[1:]:
            if name not in records[-1].children:
                break
            records.append(records[-1].children[name])
        return records

    def wipe(self) -> None:
        if self.apps and self.in_use:
            self.apps, self.usage = set(), None

    def wipeable_descendants(self) -> Iterator[Record]:
        for child in self.children.values():
            if child.apps and child.in_use:
                yield child
                yield from child.wipeable_descendants()

    def cut_below(self) -> None:
        """Drop, from the bottom up, each record below that has no apps and no children, limits and all."""
        for name, child in list(self.children.items()):
            child.cut_below()
            if not (child.apps or child.children):
                del self.children[name]
