"""Changes to one queue's settings, and the candidates that raise its maximum, guarantee or number of apps.

Size 1 makes room for what the target needs first, and each further size for one more of the other asks.
"""

from collections.abc import Iterable, Iterator
from functools import partial

from attrs import frozen

from yksched.cluster.defaults import POD_SLOTS
from yksched.config.editing import ConfigEditor
from yksched.config.model import Settings
from yksched.errors import InputError
from yksched.explain.findings import OverLimit
from yksched.explain.remedies.model import Candidate, Change, ConfigChange
from yksched.explain.remedies.targets import Situation
from yksched.resources import Resource, nonzero, total
from yksched.scheduler.preemption.search import Obstacle
from yksched.scheduler.state.apps import State
from yksched.scheduler.state.asks import Ask
from yksched.scheduler.state.queues import Queue
from yksched.units import quantity_text

_ROUND_UNITS = (2**30, 2**20)
_GUARANTEE_HELPS = (
    Obstacle.NO_GUARANTEE,
    Obstacle.ABOVE_GUARANTEE,
    Obstacle.VICTIMS_EXCEED_GUARANTEE,
    Obstacle.VICTIMS_FALL_SHORT,
)


@frozen(kw_only=True)
class QueueChange(ConfigChange):
    """A config changes only the queues that it lists, so an unlisted one is first added with its present settings."""

    queue: str
    unlisted: Settings | None = None

    def edit(self, editor: ConfigEditor) -> None:
        if self.unlisted is not None:
            _list_queue(editor, self.queue)
            _keep_settings(editor, self.queue, self.unlisted)
        self.edit_queue(editor)

    def edit_queue(self, editor: ConfigEditor) -> None:
        raise NotImplementedError


@frozen(kw_only=True)
class RaiseMaximum(QueueChange):
    old: Resource
    new: Resource  # Only the resources that change.

    def edit_queue(self, editor: ConfigEditor) -> None:
        editor.set_maximum(self.queue, self.new)

    def overrides(self) -> dict[str, str]:
        return amount_overrides(f"queues.{self.queue}.max", self.new)


@frozen(kw_only=True)
class RaiseGuarantee(QueueChange):
    old: Resource
    new: Resource  # Only the resources that change.

    def edit_queue(self, editor: ConfigEditor) -> None:
        editor.set_guarantee(self.queue, self.new)

    def overrides(self) -> dict[str, str]:
        return amount_overrides(f"queues.{self.queue}.guaranteed", self.new)


@frozen(kw_only=True)
class AllowMoreApps(QueueChange):
    old: int
    new: int

    def edit_queue(self, editor: ConfigEditor) -> None:
        editor.set_max_apps(self.queue, self.new)

    def overrides(self) -> dict[str, str]:
        return {f"queues.{self.queue}.maxapplications": str(self.new)}


@frozen(kw_only=True)
class SetProperty(QueueChange):
    name: str
    value: str

    def edit_queue(self, editor: ConfigEditor) -> None:
        editor.set_property(self.queue, self.name, self.value)

    def overrides(self) -> dict[str, str]:
        return {f"queues.{self.queue}.properties.{self.name}": self.value}


def set_property(queue: Queue, name: str, value: str) -> SetProperty:
    return SetProperty(queue=queue.path, unlisted=_settings_if_unlisted(queue), name=name, value=value)


def amount_overrides(path: str, amounts: Resource) -> dict[str, str]:
    return {f"{path}.{name}": quantity_text(name, amount) for name, amount in amounts.items()}


def _settings_if_unlisted(queue: Queue) -> Settings | None:
    if queue.configured and not queue.draining:
        return None
    return Settings(queue.maximum, queue.guarantee, queue.max_apps, dict(queue.written_properties))


def _list_queue(editor: ConfigEditor, path: str) -> None:
    """Adds the queue to the config if it is missing, and first any queue above it."""
    try:
        editor.queue(path)
    except InputError:
        parent_path, _, name = path.rpartition(".")
        _list_queue(editor, parent_path)
        parent = editor.queue(parent_path)
        parent["parent"] = True
        parent["queues"] = [*(parent.get("queues") or []), {"name": name}]


def _keep_settings(editor: ConfigEditor, path: str, settings: Settings) -> None:
    if editor.queue(path).keys() & {"resources", "maxapplications", "properties"}:
        return  # An earlier change of the same remedy has written them.
    if settings.maximum:
        editor.set_maximum(path, settings.maximum)
    if settings.guarantee:
        editor.set_guarantee(path, settings.guarantee)
    if settings.max_apps:
        editor.set_max_apps(path, settings.max_apps)
    for name, value in settings.properties.items():
        editor.set_property(path, name, value)


def raised_limit(limit: Resource, used: Resource, wanted: Resource, at_least: Resource) -> Resource:
    """The new value for each resource in which the limit is below `used` plus `wanted`, or below `at_least`."""
    raised = {}
    for name, amount in limit.items():
        needed = at_least.get(name, 0)
        if name in wanted:
            needed = max(needed, used.get(name, 0) + wanted[name])
        if needed > amount:
            raised[name] = _rounded_up(name, needed)
    return raised


def capped(raised: Resource, old: Resource, ceiling: Resource) -> Resource:
    """The raised amounts, cut down to the ceiling. Those that are then no higher than before are left out."""
    cut = {name: min(amount, ceiling.get(name, amount)) for name, amount in raised.items()}
    return {name: amount for name, amount in cut.items() if amount > old.get(name, 0)}


def _rounded_up(resource: str, amount: int) -> int:
    """Bytes become whole Gi or Mi, so that the user is shown exactly the amount that was tried."""
    for unit in _ROUND_UNITS:
        if resource != "vcore" and amount >= unit:
            return (amount + unit - 1) // unit * unit
    return amount


def raise_maximum(situation: Situation) -> Iterator[Candidate]:
    assert isinstance(situation.finding, OverLimit)
    others = situation.other_asks(inside=situation.queue(situation.finding.queue))
    yield Candidate(partial(maxima_for, situation, others), largest=len(others) + 1)


def maxima_for(situation: Situation, others: list[Ask], size: int) -> list[Change]:
    asks = [*situation.needs, *others[: size - 1]]
    changes: list[Change] = []
    below: Resource = {}  # YuniKorn refuses a parent's maximum that is below its child's.
    for queue in situation.leaf.lineage[:-1]:  # A config cannot set root's resources.
        maximum = queue.maximum or {}
        raised = raised_limit(maximum, queue.usage, _requests_inside(queue, asks), at_least=below)
        if raised:
            unlisted = _settings_if_unlisted(queue)
            changes.append(RaiseMaximum(queue=queue.path, unlisted=unlisted, old=maximum, new=raised))
        below = below | raised
    return changes


def _requests_inside(queue: Queue, asks: Iterable[Ask]) -> Resource:
    return total(ask.request for ask in asks if queue in ask.app.queue.lineage)


def raise_guarantee(situation: Situation) -> Iterator[Candidate]:
    """A guarantee that covers the target, so that it may preempt."""
    status = situation.preemption
    # A larger guarantee is needed for the rest of an app even if its first pod may preempt already.
    covers_only_the_first = status and status.credit is not None and situation.further_needs
    if status and (status.obstacle in _GUARANTEE_HELPS or status.above_guarantee or covers_only_the_first):
        # The needs are listed again as a margin, because a victim that is larger than the pod must also fit.
        others = [*situation.other_asks(inside=situation.leaf), *situation.needs]
        # Less than a whole app needs can work too, but only while its pods preempt faster than they start.
        smallest = 1 + sum(not situation.comes_later(ask) for ask in situation.further_needs)
        yield Candidate(partial(_guarantees_for, situation, others), largest=len(others) + 1, smallest=smallest)


def _guarantees_for(situation: Situation, others: list[Ask], size: int) -> list[Change]:
    wanted = _wanted_guarantee(situation, others, size)
    changes: list[RaiseGuarantee] = []
    for queue in situation.leaf.lineage[:-1]:
        old = queue.guarantee or {}
        if queue is situation.leaf and not old:
            raised = raised_limit(dict.fromkeys(wanted, 0), queue.usage, wanted, at_least={})
        else:
            raised = raised_limit(old, queue.usage, wanted, at_least=_claims_of_children(queue, changes))
        if new := capped(raised, old, queue.ceiling() or {}):
            changes.append(RaiseGuarantee(queue=queue.path, unlisted=_settings_if_unlisted(queue), old=old, new=new))
    return [*changes]


def _wanted_guarantee(situation: Situation, others: list[Ask], size: int) -> Resource:
    wanted = nonzero(total(ask.request for ask in [*situation.needs, *others[: size - 1]]))
    if len(wanted) > 1:
        wanted.pop(POD_SLOTS, None)  # Every pod asks for a pod slot, but configs do not guarantee those.
    # What a victim holds must fit the guarantee, even in a resource that the pod does not ask for.
    excess = situation.preemption.above_guarantee if situation.preemption else None
    for each in excess.over if excess else ():
        wanted[each.resource] = max(wanted.get(each.resource, 0), each.asked * size)
    return wanted


def _claims_of_children(parent: Queue, changes: list[RaiseGuarantee]) -> Resource:
    """The sum of the guarantees below `parent` after the changes. YuniKorn refuses a smaller one for `parent`."""
    raised = {change.queue: change.new for change in changes}
    claims = []
    for child in parent.children.values():
        own = (child.guarantee or {}) | raised.get(child.path, {})
        claims.append(own or _claims_of_children(child, changes))
    return total(claims)


def allow_more_apps(situation: Situation) -> Iterator[Candidate]:
    """Here a size is a number of apps."""
    waiting_apps = sum(app.state is State.ACCEPTED for app in situation.scheduler.apps.values())
    yield Candidate(partial(_app_limits_for, situation.leaf), largest=waiting_apps)


def _app_limits_for(leaf: Queue, size: int) -> list[Change]:
    changes: list[Change] = []
    below = 0  # YuniKorn refuses a parent that allows fewer apps than its child.
    for queue in leaf.lineage:
        needed = max(below, queue.running_apps + len(queue.starting_apps) + size)
        if 0 < queue.max_apps < needed:  # 0 means no limit.
            unlisted = _settings_if_unlisted(queue)
            changes.append(AllowMoreApps(queue=queue.path, unlisted=unlisted, old=queue.max_apps, new=needed))
            below = needed
    return changes
