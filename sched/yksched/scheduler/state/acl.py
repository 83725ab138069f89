"""Access control lists, which say who may submit to a queue. Upstream: common/security/acl.go."""

import re
from collections.abc import Iterable
from typing import Final, NamedTuple

_USER: Final = re.compile(r"[_a-zA-Z][a-zA-Z0-9_.@-]*\$?")
_GROUP: Final = re.compile(r"[_a-zA-Z][a-zA-Z0-9_-]*")


class Acl(NamedTuple):
    """The submit ACL or the admin ACL of one queue."""

    everyone: bool = False
    users: frozenset[str] = frozenset()
    groups: frozenset[str] = frozenset()

    def admits(self, user: str, groups: Iterable[str]) -> bool:
        return self.everyone or user in self.users or not self.groups.isdisjoint(groups)

    @property
    def admits_anyone(self) -> bool:
        return bool(self.everyone or self.users or self.groups)


def parse_acl(text: str) -> Acl:
    """Read "user1,user2 group1,group2". A name that is not valid is ignored.

    A group name with a dot is not valid here: Quirk.ACL_IGNORES_DOTTED_GROUPS.
    """
    users, _, groups = text.partition(" ")
    return Acl(
        everyone="*" in (users, groups, text.strip()),
        users=frozenset(name for name in users.split(",") if _USER.fullmatch(name)),
        groups=frozenset(name for name in groups.split(",") if _GROUP.fullmatch(name)),
    )
