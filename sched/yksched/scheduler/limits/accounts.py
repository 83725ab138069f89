"""The records that apply to an app: its user's and its bound group's, on the whole path of its queue."""

from attrs import define, field

from yksched.resources import Resource, least
from yksched.scheduler.limits.records import Record


@define(eq=False, getstate_setstate=False)
class Account:
    """Shared by the apps of one user, group and leaf. Good until the ledgers' `structure` changes."""

    records: list[Record]
    structure: int
    limited: list[Record] = field(init=False)
    app_limited: list[Record] = field(init=False)
    _room: Resource | None = None
    _room_at: int = -1

    def __attrs_post_init__(self) -> None:
        self.limited = [record for record in self.records if record.limit and record.limit.resources]
        self.app_limited = [record for record in self.records if record.limit and record.limit.max_apps]

    def headroom(self, charges: int) -> Resource | None:
        """`charges` is the ledgers' count of changes to any usage."""
        if self.limited and self._room_at != charges:
            self._room, self._room_at = least(record.headroom() for record in self.limited), charges
        return self._room

    def without_slot_for(self, app_id: str) -> Record | None:
        for record in self.app_limited:
            if record.limit and app_id not in record.apps and len(record.apps) >= record.limit.max_apps:
                return record
        return None
