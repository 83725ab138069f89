"""Candidates that raise the limit of one user or one group, and leave everyone else's as it is.

The search for remedies calls `raise_user_limit` for a pod that such a limit stops. The *owner* is that user or group.
Each candidate comes in sizes. Size 1 makes room for the pod alone, and each further size for one more rival.
An *entry* is one item of a queue's `limits` in the config. It names users or groups, and `ANYONE` is the name "*".
A `Record` has the owner's usage and limit in one queue.
The `Situation` describes the waiting pod. Its `needs` are the pod's own ask, or all the asks that its gang lacks.
"""

from collections.abc import Iterator
from copy import deepcopy
from functools import partial

from attrs import frozen

from yksched.config.editing import ConfigEditor
from yksched.config.model import ANYONE
from yksched.explain.findings import OverLimit
from yksched.explain.remedies.candidates import Candidate, Change, ConfigChange
from yksched.explain.remedies.makers.queue_limits import maxima_for, raised_limit
from yksched.explain.remedies.situation import Situation
from yksched.explain.shortages import APPLICATIONS
from yksched.reading.plain import Data
from yksched.resources import Resource, total
from yksched.scheduler.limits.records import Record
from yksched.scheduler.state.asks import Ask


@frozen(kw_only=True)
class RaiseUserLimit(ConfigChange):
    """Gives a user or a group (the `kind`) a limit of its own in a queue. `new` has only the amounts that change.

    A limit on the number of apps appears as the resource `applications`.
    """

    kind: str
    owner: str
    queue: str
    old: Resource
    new: Resource

    def edit(self, editor: ConfigEditor) -> None:
        queue = editor.queue(self.queue)
        entries = [entry for entry in queue.get("limits") or [] if entry]
        position = self._split_off_own_entry(entries)
        if position is None:
            return
        queue["limits"] = entries
        resources = dict(self.new)
        max_apps = resources.pop(APPLICATIONS, None)
        editor.set_limit(self.queue, position, resources, max_apps)

    def _split_off_own_entry(self, entries: list[Data]) -> int | None:
        """Gives the owner an entry that names nobody else, and returns its position. None if no entry applies.

        The order of the entries matters, so the new one goes beside the one that applied before.
        """
        key = f"{self.kind}s"
        position = _position_of(self.owner, key, entries)
        if position is None:
            position = _position_of(ANYONE, key, entries)
        if position is None:
            return None
        shared = entries.pop(position)
        own = {name: deepcopy(value) for name, value in shared.items() if name not in ("users", "groups")}
        own[key] = [self.owner]
        shared[key] = [name for name in shared[key] if name != self.owner]
        if shared.get("users") or shared.get("groups"):
            entries.insert(position, shared)
            if self.owner == ANYONE:  # YuniKorn wants "*" after all names.
                position += 1
        entries.insert(position, own)
        return position


def _position_of(name: str, key: str, entries: list[Data]) -> int | None:
    """The first entry that has this name under the key `users` or `groups`."""
    for position, entry in enumerate(entries):
        if name in (entry.get(key) or []):
            return position
    return None


def raise_user_limit(situation: Situation) -> Iterator[Candidate]:
    """Raises the owner's limits to make room for the pod, and at larger sizes for the owner's other pods too.

    If the queues' maximums lack that room as well, a second candidate raises both.
    """
    finding = situation.finding
    assert isinstance(finding, OverLimit)
    ledgers = situation.scheduler.ledgers
    owners = {"user": finding.user, "group": finding.group}
    # `preview` gives the records that apply to the app, and changes nothing.
    records = [each for each in ledgers.preview(situation.ask.app).records if owners[each.kind] == each.owner]
    records.sort(key=lambda record: len(record.path), reverse=True)  # From the leaf upwards.
    limited_queue = situation.scheduler.queue(finding.queue)
    assert limited_queue is not None
    rivals = [ask for ask in situation.rivals(inside=limited_queue) if _may_share_the_limit(ask, finding)]
    yield Candidate(partial(_limits_for, situation, records, rivals), largest=len(rivals) + 1)
    if maxima_for(situation, rivals, size=len(rivals) + 1):
        yield Candidate(partial(_limits_and_maxima_for, situation, records, rivals), largest=len(rivals) + 1)


def _may_share_the_limit(ask: Ask, finding: OverLimit) -> bool:
    if finding.user:
        return ask.app.user == finding.user
    return finding.group == ANYONE or finding.group in ask.app.groups


def _limits_and_maxima_for(situation: Situation, records: list[Record], rivals: list[Ask], size: int) -> list[Change]:
    """Raises the limits and the queues' maximums together, because a limit may not be above its queue's maximum."""
    return _limits_for(situation, records, rivals, size, within_queue=False) + maxima_for(situation, rivals, size)


def _limits_for(
    situation: Situation, records: list[Record], rivals: list[Ask], size: int, *, within_queue: bool = True
) -> list[Change]:
    """Raises each limit that has no room for the pod and `size - 1` rivals.

    With `within_queue`, no limit is raised above its queue's own maximum or `maxapplications`.
    """
    asks = [*situation.needs, *rivals[: size - 1]]
    changes: list[Change] = []
    # The limits that were raised further down. YuniKorn refuses a limit that is above the owner's limit further up.
    below: Resource = {}
    for record in records:
        limit = _limit_of(record)
        used = (record.usage or {}) | {APPLICATIONS: len(record.apps)}
        raised = raised_limit(limit, used, _wanted_under(record, asks), at_least=below)
        if within_queue:
            raised = _cut_to_the_queue(raised, limit, situation, record.path)
        if raised:
            changes.append(
                RaiseUserLimit(kind=record.kind, owner=record.owner, queue=record.path, old=limit, new=raised)
            )
        below = below | raised
    return changes


def _limit_of(record: Record) -> Resource:
    """The record's limit. A limit on the number of apps is included as the resource `applications`."""
    if record.limit is None:
        return {}
    limit = dict(record.limit.resources or {})
    if record.limit.max_apps:
        limit[APPLICATIONS] = record.limit.max_apps
    return limit


def _wanted_under(record: Record, asks: list[Ask]) -> Resource:
    """What the asks in the record's queue, or below it, request. It includes the slots that their apps still need."""
    inside = [ask for ask in asks if f"{ask.app.queue.path}.".startswith(f"{record.path}.")]
    wanted = total(ask.request for ask in inside)
    if new_apps := {ask.app.id for ask in inside} - record.apps:
        wanted[APPLICATIONS] = len(new_apps)
    return wanted


def _cut_to_the_queue(raised: Resource, limit: Resource, situation: Situation, path: str) -> Resource:
    """Lowers the `raised` amounts to the queue's maximum and `maxapplications`, since YuniKorn refuses more.

    Only the amounts that are still above the old `limit` are returned.
    Root's maximum is ignored, because it comes from the nodes and is in no config.
    """
    queue = situation.scheduler.queue(path)
    assert queue is not None
    bounds = {}
    if queue.parent and queue.maximum:
        bounds = dict(queue.maximum)
    if queue.max_apps:
        bounds[APPLICATIONS] = queue.max_apps
    cut = {name: min(amount, bounds.get(name, amount)) for name, amount in raised.items()}
    return {name: amount for name, amount in cut.items() if amount > limit[name]}
