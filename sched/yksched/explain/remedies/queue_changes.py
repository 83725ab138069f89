"""Candidates that raise the limit of one user or one group, and leave everyone else's as it is."""

from collections.abc import Iterable, Iterator
from copy import deepcopy
from functools import partial

from attrs import frozen

from yksched.cluster.shim import POD_SLOTS
from yksched.config.editing import ConfigEditor
from yksched.config.model import ANYONE, Settings
from yksched.errors import InputError
from yksched.explain.findings import APPLICATIONS, MaxApplications, OverLimit
from yksched.explain.remedies.model import Candidate, Change, ConfigChange
from yksched.explain.remedies.situation import Situation
from yksched.reading.document import Data
from yksched.resources import Resource, nonzero, total
from yksched.scheduler.limits import Record
from yksched.scheduler.preemption.obstacles import Obstacle
from yksched.scheduler.state.apps import State
from yksched.scheduler.state.asks import Ask
from yksched.scheduler.state.queues import Queue

# WAS explain.remedies.makers.queue_changes
# Changes to the settings of one queue.
#
# The makers of candidates create them. Before a trial, `edit` makes the change in a copy of the config.
# `edit` first makes sure that the config lists the queue, and then calls the `edit_queue` of the subclass.
# A `ConfigEditor` holds that copy as plain data. `editor.queue(path)` gives one queue's dict, which may be changed.


@frozen(kw_only=True)
class QueueChange(ConfigChange):
    """A change to the queue with the path `queue`.

    A new config changes only the queues that it lists. So an unlisted queue is first added, with its present settings.
    """

    queue: str
    unlisted: Settings | None = None  # The queue's present settings, if the config does not list it.

    def edit(self, editor: ConfigEditor) -> None:
        if self.unlisted is not None and not _is_listed(editor, self.queue):
            _add_queue(editor, self.queue)
        if self.unlisted is not None:
            _keep_settings(editor, self.queue, self.unlisted)
        self.edit_queue(editor)

    def edit_queue(self, editor: ConfigEditor) -> None:
        raise NotImplementedError


@frozen(kw_only=True)
class RaiseMaximum(QueueChange):
    """Raises the queue's maximum. `old` is the whole maximum, and `new` has only the resources that change."""

    old: Resource
    new: Resource

    def edit_queue(self, editor: ConfigEditor) -> None:
        editor.set_maximum(self.queue, self.new)


@frozen(kw_only=True)
class RaiseGuarantee(QueueChange):
    """Raises the queue's guarantee. `new` has only the resources that change, and `old` may not name them yet."""

    old: Resource
    new: Resource

    def edit_queue(self, editor: ConfigEditor) -> None:
        editor.set_guarantee(self.queue, self.new)


@frozen(kw_only=True)
class AllowMoreApps(QueueChange):
    """Raises the queue's `maxapplications`."""

    old: int
    new: int

    def edit_queue(self, editor: ConfigEditor) -> None:
        editor.set_max_apps(self.queue, self.new)


@frozen(kw_only=True)
class SetProperty(QueueChange):
    """Sets one of the queue's `properties`."""

    name: str
    value: str

    def edit_queue(self, editor: ConfigEditor) -> None:
        editor.set_property(self.queue, self.name, self.value)


def settings_if_unlisted(queue: Queue) -> Settings | None:
    """The settings of a queue that is not in the config, because it is dynamic or draining. None for any other."""
    if queue.configured and not queue.draining:
        return None
    return Settings(queue.maximum, queue.guarantee, queue.max_apps, dict(queue.written_properties))


def _is_listed(editor: ConfigEditor, path: str) -> bool:
    try:
        editor.queue(path)
    except InputError:
        return False
    return True


def _add_queue(editor: ConfigEditor, path: str) -> None:
    """Adds the queue to the config, and first any queue above it that is missing."""
    parent_path, _, name = path.rpartition(".")
    if not _is_listed(editor, parent_path):
        _add_queue(editor, parent_path)
    parent = editor.queue(parent_path)
    parent["parent"] = True
    parent["queues"] = [*(parent.get("queues") or []), {"name": name}]


def _keep_settings(editor: ConfigEditor, path: str, settings: Settings) -> None:
    """Writes the settings, unless an earlier change of the same remedy has written some."""
    if editor.queue(path).keys() & {"resources", "maxapplications", "properties"}:
        return
    if settings.maximum:
        editor.set_maximum(path, settings.maximum)
    if settings.guarantee:
        editor.set_guarantee(path, settings.guarantee)
    if settings.max_apps:
        editor.set_max_apps(path, settings.max_apps)
    for name, value in settings.properties.items():
        editor.set_property(path, name, value)


# WAS explain.remedies.makers.queue_limits
# Candidates that raise a queue's maximum, its guarantee or its number of apps.
#
# The search for remedies calls `raise_maximum`, `raise_guarantee` and `allow_more_apps` for a waiting pod.
# Each candidate comes in sizes. Size 1 makes room for the pod alone, and each further size for one more rival.
# `situation.needs` is the pod itself, or all the asks that must get a node before it can start.
# `lineage[:-1]` is a leaf and the queues above it, without root. A config cannot set root's resources.
# A change's `unlisted` has the present settings of a queue that the config does not list, so that it can be added
# there.

_MI = 2**20
_GI = 2**30

# The obstacles that a larger guarantee can remove.
_GUARANTEE_HELPS = (
    Obstacle.NO_GUARANTEE,
    Obstacle.ABOVE_GUARANTEE,
    Obstacle.VICTIMS_EXCEED_GUARANTEE,
    Obstacle.VICTIMS_FALL_SHORT,
)


def raise_maximum(situation: Situation) -> Iterator[Candidate]:
    """Raises maximums to make room for the pod, and at larger sizes for its rivals too."""
    assert isinstance(situation.finding, OverLimit)
    full_queue = situation.scheduler.queue(situation.finding.queue)
    assert full_queue is not None
    rivals = situation.rivals(inside=full_queue)
    yield Candidate(partial(maxima_for, situation, rivals), largest=len(rivals) + 1)


def maxima_for(situation: Situation, rivals: list[Ask], size: int) -> list[Change]:
    """Raises each maximum on the pod's path that has no room for the pod and for `size - 1` of its rivals."""
    asks = [*situation.needs, *rivals[: size - 1]]
    changes: list[Change] = []
    # The maximums that were raised further down. YuniKorn refuses a parent's maximum that is below its child's.
    below: Resource = {}
    for queue in situation.leaf.lineage[:-1]:
        maximum = queue.maximum or {}
        raised = raised_limit(maximum, queue.usage, _requests_inside(queue, asks), at_least=below)
        if raised:
            changes.append(
                RaiseMaximum(queue=queue.path, unlisted=settings_if_unlisted(queue), old=maximum, new=raised)
            )
        below = below | raised
    return changes


def _requests_inside(queue: Queue, asks: Iterable[Ask]) -> Resource:
    return total(ask.request for ask in asks if queue in ask.app.queue.lineage)


def raised_limit(limit: Resource, used: Resource, wanted: Resource, at_least: Resource) -> Resource:
    """The new value of each resource in which the limit is too low. The other resources are left out.

    A limit is too low if it is below `used` plus `wanted`, or below `at_least`.
    """
    raised = {}
    for name, amount in limit.items():
        needed = at_least.get(name, 0)
        if name in wanted:
            needed = max(needed, used.get(name, 0) + wanted[name])
        if needed > amount:
            raised[name] = _rounded_up(name, needed)
    return raised


def _rounded_up(resource: str, amount: int) -> int:
    """Rounds bytes up to whole Gi or Mi, so that the user is shown exactly the amount that was tried."""
    for unit in (_GI, _MI):
        if resource != "vcore" and amount >= unit:
            return (amount + unit - 1) // unit * unit
    return amount


def raise_guarantee(situation: Situation) -> Iterator[Candidate]:
    """A guarantee that covers the pod, so that it may preempt."""
    status = situation.preemption
    if status is None or not (status.obstacle in _GUARANTEE_HELPS or status.above_guarantee):
        return
    rivals = situation.rivals(inside=situation.leaf)
    # The pod is listed again as if it were a rival. That allows a guarantee with room to spare.
    # Such room can be needed, because a victim that is larger than the pod must also fit the guarantee.
    with_margin = [*rivals, *situation.needs]
    yield Candidate(partial(_guarantees_for, situation, with_margin), largest=len(with_margin) + 1)


def _guarantees_for(situation: Situation, rivals: list[Ask], size: int) -> list[Change]:
    """Raises the guarantees on the pod's path to cover the pod and `size - 1` rivals, but not above any maximum."""
    leaf = situation.leaf
    wanted = nonzero(total(ask.request for ask in [*situation.needs, *rivals[: size - 1]]))
    if len(wanted) > 1:
        wanted.pop(POD_SLOTS, None)  # Every pod asks for a pod slot, but configs do not guarantee those.
    for name, amount in _held_by_victim(situation).items():
        wanted[name] = max(wanted.get(name, 0), amount * size)
    changes: list[Change] = []
    for queue in leaf.lineage[:-1]:
        guarantee = queue.guarantee or {}
        if queue is leaf and not guarantee:
            raised = raised_limit(dict.fromkeys(wanted, 0), queue.usage, wanted, at_least={})
        else:
            raised = raised_limit(guarantee, queue.usage, wanted, at_least=_claims_of_children(queue, changes))
        ceiling = queue.ceiling() or {}
        raised = {name: min(amount, ceiling.get(name, amount)) for name, amount in raised.items()}
        raised = {name: amount for name, amount in raised.items() if amount > guarantee.get(name, 0)}
        if raised:
            unlisted = settings_if_unlisted(queue)
            changes.append(RaiseGuarantee(queue=queue.path, unlisted=unlisted, old=guarantee, new=raised))
    return changes


def _held_by_victim(situation: Situation) -> Resource:
    """What the victim holds that did not fit the guarantee. Without a victim, it is what the pod itself asks for.

    The guarantee must cover that, even in a resource that the pod does not ask for.
    """
    status = situation.preemption
    if status is None or status.above_guarantee is None:
        return {}
    return {each.resource: each.asked for each in status.above_guarantee.over}


def _claims_of_children(parent: Queue, changes: list[Change]) -> Resource:
    """The sum of the guarantees below `parent`, after the changes. YuniKorn refuses a smaller one for `parent`."""
    raised = {change.queue: change.new for change in changes if isinstance(change, RaiseGuarantee)}
    claims = []
    for child in parent.children.values():
        own = (child.guarantee or {}) | raised.get(child.path, {})
        claims.append(own or _claims_of_children(child, changes))
    return total(claims)


def allow_more_apps(situation: Situation) -> Iterator[Candidate]:
    """Raises `maxapplications` to give the pod's app a slot, and at larger sizes other waiting apps too."""
    assert isinstance(situation.finding, MaxApplications)
    waiting_apps = sum(app.state is State.ACCEPTED for app in situation.scheduler.apps.values())
    yield Candidate(partial(_app_limits_for, situation.leaf), largest=waiting_apps)


def _app_limits_for(leaf: Queue, size: int) -> list[Change]:
    """Raises each `maxapplications` on the leaf's path that has no slots for `size` more apps."""
    changes: list[Change] = []
    # The limit that was raised further down. YuniKorn refuses a parent that allows fewer apps than its child.
    below = 0
    for queue in leaf.lineage:
        needed = max(below, queue.running_apps + len(queue.starting_apps) + size)
        if 0 < queue.max_apps < needed:  # 0 means no limit.
            unlisted = settings_if_unlisted(queue)
            changes.append(AllowMoreApps(queue=queue.path, unlisted=unlisted, old=queue.max_apps, new=needed))
            below = needed
    return changes


# WAS explain.remedies.makers.user_limits
# Candidates that raise the limit of one user or one group, and leave everyone else's as it is.
#
# The search for remedies calls `raise_user_limit` for a pod that such a limit stops. The *owner* is that user or group.
# Each candidate comes in sizes. Size 1 makes room for the pod alone, and each further size for one more rival.
# An *entry* is one item of a queue's `limits` in the config. It names users or groups, and `ANYONE` is the name "*".
# A `Record` has the owner's usage and limit in one queue.
# The `Situation` describes the waiting pod. Its `needs` are the pod's own ask, or all the asks that its gang lacks.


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
