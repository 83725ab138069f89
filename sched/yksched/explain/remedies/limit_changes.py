"""Candidates that raise the limit of one user or one group, its owner, and leave everyone else's as it is."""

from collections.abc import Iterator
from copy import deepcopy
from functools import partial

from attrs import frozen

from yksched.config.editing import ConfigEditor
from yksched.config.model import ANYONE
from yksched.explain.findings import APPLICATIONS, OverLimit
from yksched.explain.remedies.model import Candidate, Change, ConfigChange
from yksched.explain.remedies.queue_changes import amount_overrides, capped, maxima_for, raised_limit
from yksched.explain.remedies.targets import Situation
from yksched.reading.document import Data
from yksched.resources import Resource, total
from yksched.scheduler.state.asks import Ask
from yksched.scheduler.state.ledgers import Record
from yksched.scheduler.state.queues import Queue


@frozen(kw_only=True)
class RaiseUserLimit(ConfigChange):
    """Gives the owner a limit of its own in a queue. A limit on apps appears as the resource `applications`."""

    kind: str  # "user" or "group".
    owner: str
    queue: str
    old: Resource
    new: Resource  # Only the amounts that change.

    @property
    def _resources(self) -> Resource:
        return {name: amount for name, amount in self.new.items() if name != APPLICATIONS}

    def edit(self, editor: ConfigEditor) -> None:
        queue = editor.queue(self.queue)
        entries = [entry for entry in queue.get("limits") or [] if entry]
        position = self._split_off_own_entry(entries)
        if position is not None:
            queue["limits"] = entries
            editor.set_limit(self.queue, position, self._resources, self.new.get(APPLICATIONS))

    def overrides(self) -> dict[str, str]:
        path = f"queues.{self.queue}.limits.{self.owner}"
        overrides = amount_overrides(f"{path}.maxresources", self._resources)
        if APPLICATIONS in self.new:
            overrides[f"{path}.maxapplications"] = str(self.new[APPLICATIONS])
        return overrides

    def _split_off_own_entry(self, entries: list[Data]) -> int | None:
        """Gives the owner an entry that names nobody else, and returns its position. None if no entry applies.

        The order of the entries matters, so the new one goes beside the one that applied before.
        """
        key = f"{self.kind}s"
        applying = (
            i for name in (self.owner, ANYONE) for i, each in enumerate(entries) if name in (each.get(key) or [])
        )
        position = next(applying, None)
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


def raise_user_limit(situation: Situation) -> Iterator[Candidate]:
    """If the queues' maximums lack the room as well, a second candidate raises both."""
    finding = situation.finding
    assert isinstance(finding, OverLimit)
    owners = {"user": finding.user, "group": finding.group}
    account = situation.scheduler.ledgers.preview(situation.ask.app)
    records = [each for each in account.records if owners[each.kind] == each.owner]
    records.sort(key=lambda record: len(record.path), reverse=True)  # From the leaf upwards.
    others = [ask for ask in situation.other_asks(situation.queue(finding.queue)) if _may_share_the_limit(ask, finding)]
    limits_for = partial(_limits_for, situation, records, others)

    def with_maxima(size: int) -> list[Change]:
        return limits_for(size, within_queue=False) + maxima_for(situation, others, size)

    largest = len(others) + 1
    yield Candidate(partial(limits_for, within_queue=True), largest)
    if maxima_for(situation, others, largest):
        yield Candidate(with_maxima, largest)


def _may_share_the_limit(ask: Ask, finding: OverLimit) -> bool:
    if finding.user:
        return ask.app.user == finding.user
    return finding.group == ANYONE or finding.group in ask.app.groups


def _limits_for(
    situation: Situation, records: list[Record], others: list[Ask], size: int, *, within_queue: bool
) -> list[Change]:
    asks = [*situation.needs, *others[: size - 1]]
    changes: list[Change] = []
    below: Resource = {}  # YuniKorn refuses a limit that is above the owner's limit further up.
    for record in records:
        queue, old = situation.queue(record.path), _limit_of(record)
        used = (record.usage or {}) | {APPLICATIONS: len(record.apps)}
        raised = raised_limit(old, used, _wanted_under(record, queue, asks), at_least=below)
        new = capped(raised, old, _highest_limit_in(queue)) if within_queue else raised
        if new:
            changes.append(RaiseUserLimit(kind=record.kind, owner=record.owner, queue=record.path, old=old, new=new))
        below = below | new
    return changes


def _limit_of(record: Record) -> Resource:
    return _with_apps(record.limit.resources, record.limit.max_apps) if record.limit else {}


def _highest_limit_in(queue: Queue) -> Resource:
    """YuniKorn refuses more than the queue itself allows. Root's maximum comes from the nodes, and does not count."""
    return _with_apps(queue.maximum if queue.parent else None, queue.max_apps)


def _with_apps(resources: Resource | None, max_apps: int) -> Resource:
    return (resources or {}) | ({APPLICATIONS: max_apps} if max_apps else {})


def _wanted_under(record: Record, queue: Queue, asks: list[Ask]) -> Resource:
    """What the asks below the queue request, with the slots that their apps still need."""
    inside = [ask for ask in asks if queue in ask.app.queue.lineage]
    new_apps = {ask.app.id for ask in inside} - record.apps
    return _with_apps(total(ask.request for ask in inside), len(new_apps))
