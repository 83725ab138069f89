"""Who may submit to a queue."""

import re
from collections.abc import Iterable

from attrs import frozen

from yksched.rules.quirks import Quirk, quirk

_USER = re.compile(r"[_a-zA-Z][a-zA-Z0-9_.@-]*\$?")
_GROUP = re.compile(r"[_a-zA-Z][a-zA-Z0-9_-]*")


@frozen
class Acl:
    everyone: bool = False
    users: frozenset[str] = frozenset()
    groups: frozenset[str] = frozenset()

    def admits(self, user: str, groups: Iterable[str]) -> bool:
        return self.everyone or user in self.users or not self.groups.isdisjoint(groups)

    @property
    def admits_anyone(self) -> bool:
        return bool(self.everyone or self.users or self.groups)


@quirk(Quirk.ACL_IGNORES_DOTTED_GROUPS)
def parse_acl(text: str) -> Acl:
    users, _, groups = text.partition(" ")
    return Acl(
        everyone="*" in (users, groups, text.strip()),
        users=frozenset(filter(_USER.fullmatch, users.split(","))),
        groups=frozenset(filter(_GROUP.fullmatch, groups.split(","))),
    )
