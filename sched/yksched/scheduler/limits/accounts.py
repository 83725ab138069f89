"""The records that apply to an app: those of its user and of its group, on the whole path of its queue.

`Ledgers.account` gives an app its account. The passes ask the account for the app's headroom, and for a slot.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from attrs import define, field

from yksched.resources import Resource, least
from yksched.scheduler.limits.records import Record

if TYPE_CHECKING:
    from yksched.scheduler.state.apps import App

# A user, the group that the app is bound to, and the path of its leaf.
AccountKey = tuple[str, str | None, str]


@define(eq=False, repr=False, getstate_setstate=False)
class Account:
    """The apps of one user, group and leaf share an account. It is closed when one of its records goes."""

    key: AccountKey
    records: list[Record]
    apps: set[App] = field(factory=set)  # Those that use it.
    limited: list[Record] = field(init=False)  # The records with a limit on resources.
    app_limited: list[Record] = field(init=False)  # Those with a limit on the number of apps.
    _room: Resource | None = None
    _room_version: int = -1

    def __attrs_post_init__(self) -> None:
        self.limited = [record for record in self.records if record.limit and record.limit.resources]
        self.app_limited = [record for record in self.records if record.limit and record.limit.max_apps]

    def headroom(self, version: int) -> Resource | None:
        """The least that any record has left. None if no record has a limit on resources.

        It is worked out once for each `version` of the ledgers. Upstream: Manager.Headroom.
        """
        if self.limited and self._room_version != version:
            self._room = least([record.headroom() for record in self.limited])
            self._room_version = version
        return self._room

    def without_slot_for(self, app_id: str) -> Record | None:
        """The first record whose limit on apps keeps this app from starting. Upstream: Manager.CanRunApp."""
        for record in self.app_limited:
            if record.limit and app_id not in record.apps and len(record.apps) >= record.limit.max_apps:
                return record
        return None
