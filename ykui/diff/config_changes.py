"""What each change of the queue config does to a workload, and why one that does nothing has no effect.

A scenario has a series of configs: the one in force at time 0, and one for each `config` event. A change covers one
setting in all of them.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from enum import StrEnum, auto

from attrs import evolve, frozen

from yksched.config.model import DEFAULT_PARTITION, Config
from yksched.resources import within
from yksched.results.conditions import is_within
from yksched.results.running import Overuse
from yksched.scenario.model import Event, Reconfigure, Scenario
from ykui.diff.obstacles import NO_ROOM, Obstacle
from ykui.diff.resubmission import Resubmission, Resubmitter
from ykui.diff.settings import WHOLE_QUEUE, Route, SettingChange, changed_settings, with_setting
from ykui.diff.sides import Run
from ykui.diff.trials import Budget, Effect, Trials

_FIRST = -1  # The position of the config in force at time 0. The others have the positions of their events.
_QUOTAS = ("resources.max", "maxapplications", "limits")
_PLACEMENT = ("placementrules", "submitacl", "adminacl", "parent", WHOLE_QUEUE)
_WITHIN_A_LEAF = "properties.application."  # These settings order a leaf's own apps. The rest share room among queues.


@frozen
class ConfigChange:
    """One setting that differs between two scenarios."""

    by_position: Mapping[int, SettingChange]
    at: int  # The time of the first config in which it differs.

    @property
    def setting(self) -> SettingChange:
        return next(iter(self.by_position.values()))

    @property
    def queue(self) -> str:
        return self.setting.queue or "root"


class NoEffect(StrEnum):
    """Why a change has no effect."""

    # It was never reached.
    NO_APPS = auto()
    NEVER_IN_THE_WAY = auto()  # No pod waited for this quota, on either side.
    NO_CONTEST = auto()  # No pod waited for room that this setting shares out.
    NO_CHOICE_OF_NODE = auto()
    NO_QUOTA_EXCEEDED = auto()
    RULES_NOT_TRIED = auto()
    # It was reached.
    ALREADY_RUNNING = auto()  # More than the new quota is in use, and YuniKorn stops no pod for that.
    OTHER_OBSTACLE = auto()  # The pods that this quota holds back also wait for something else.
    SAME_PODS_HELD = auto()  # Both values hold back the same pods.
    SAME_PLACEMENT = auto()
    SAME_NODES = auto()
    SAME_ORDER = auto()


_NEVER_REACHED = (
    NoEffect.NO_APPS,
    NoEffect.NEVER_IN_THE_WAY,
    NoEffect.NO_CONTEST,
    NoEffect.NO_CHOICE_OF_NODE,
    NoEffect.NO_QUOTA_EXCEEDED,
    NoEffect.RULES_NOT_TRIED,
)


@frozen
class TriedChange:
    change: ConfigChange
    effect: Effect
    why: NoEffect | None = None
    obstacle: Obstacle | None = None  # What the pods waited for most, with OTHER_OBSTACLE and SAME_ORDER.


def config_in_force(scenario: Scenario) -> Config:
    return scenario.rollout or scenario.config


def config_changes(before: Scenario, after: Scenario) -> list[ConfigChange] | None:
    """The settings that differ. None if the scenarios differ in more than their configs."""
    if _without_configs(before) != _without_configs(after):
        return None
    old, new = _configs(before), _configs(after)
    by_route: dict[Route, dict[int, SettingChange]] = defaultdict(dict)
    for position in sorted(old.keys() & new.keys(), key=lambda position: _time_of(position, before)):
        for setting in changed_settings(old[position], new[position]):
            by_route[setting.route][position] = setting
    return [ConfigChange(settings, _time_of(next(iter(settings)), before)) for settings in by_route.values()]


def try_config_changes(
    changes: Sequence[ConfigChange],
    sides: tuple[Run, Run],
    resubmitter: Resubmitter,
    resubmissions: Sequence[Resubmission],
    overuses: Sequence[Overuse],
    budget: Budget,
) -> list[TriedChange]:
    before, after = sides
    old, new = config_in_force(before.scenario), config_in_force(after.scenario)
    old_placements, new_placements = resubmitter.placements(old), resubmitter.placements(new)

    def moves_a_pinned_app(setting: SettingChange) -> bool:
        return (
            resubmitter.placements(with_setting(old, setting.route, setting.after)) != old_placements
            or resubmitter.placements(with_setting(new, setting.route, setting.before)) != new_placements
        )

    def tried(change: ConfigChange, effect: Effect) -> TriedChange:
        if effect is not Effect.NO_EFFECT:
            return TriedChange(change, effect)
        starves_one = any(each.locked_out and is_within(each.after, change.queue) for each in resubmissions)
        if starves_one and change.setting.key in (*_QUOTAS, "childtemplate"):
            return TriedChange(change, Effect.ONLY_IF_RESUBMITTED)
        if old_placements != new_placements and _FIRST in change.by_position:
            if budget.is_spent:
                return TriedChange(change, Effect.NOT_TRIED)
            if moves_a_pinned_app(change.by_position[_FIRST]):
                return TriedChange(change, Effect.ONLY_IF_RESUBMITTED)
        why, obstacle = _why_no_effect(change, sides, resubmitter, overuses)
        return TriedChange(change, Effect.NEVER_REACHED if why in _NEVER_REACHED else effect, why, obstacle)

    return list(map(tried, changes, Trials(before, after, _make, _undo, budget).effects(changes)))


def _configs(scenario: Scenario) -> dict[int, Config]:
    """By position. Events whose config YuniKorn refuses are left out."""
    configs = {_FIRST: config_in_force(scenario)}
    for position, event in enumerate(scenario.events):
        if isinstance(event.change, Reconfigure) and event.change.config:
            configs[position] = event.change.config
    return configs


def _time_of(position: int, scenario: Scenario) -> int:
    return 0 if position == _FIRST else scenario.events[position].at


def _without_configs(scenario: Scenario) -> Scenario:
    events = [
        Event(event.at, Reconfigure(None)) if isinstance(event.change, Reconfigure) else event
        for event in scenario.events
    ]
    return evolve(scenario, config=Config((DEFAULT_PARTITION,)), rollout=None, events=tuple(events))


def _make(scenario: Scenario, change: ConfigChange) -> Scenario:
    values = {position: setting.after for position, setting in change.by_position.items()}
    return _with_values(scenario, change.setting.route, values)


def _undo(scenario: Scenario, change: ConfigChange) -> Scenario:
    values = {position: setting.before for position, setting in change.by_position.items()}
    return _with_values(scenario, change.setting.route, values)


def _with_values(scenario: Scenario, route: Route, values: Mapping[int, object]) -> Scenario:
    """The configs are not validated, so a child's maximum can be tried alone even if it is then above its parent's."""
    configs = _configs(scenario)
    changed = {position: with_setting(configs[position], route, value) for position, value in values.items()}
    events = [
        Event(event.at, Reconfigure(changed[position])) if position in changed else event
        for position, event in enumerate(scenario.events)
    ]
    scenario = evolve(scenario, events=tuple(events))
    if _FIRST not in changed:
        return scenario
    if any(app.pinned for app in scenario.apps):  # They are first placed under the old config, as in a real cluster.
        return evolve(scenario, rollout=changed[_FIRST])
    return evolve(scenario, config=changed[_FIRST], rollout=None)


def _why_no_effect(
    change: ConfigChange, sides: tuple[Run, Run], resubmitter: Resubmitter, overuses: Sequence[Overuse]
) -> tuple[NoEffect, Obstacle | None]:
    key = change.setting.key
    after = sides[1]
    if not any(is_within(path, change.queue) for side in sides for path in side.final.queues):
        return NoEffect.NO_APPS, None
    if key == "placementrules" and len(resubmitter.not_placed_by_rules) == len(after.final.apps):
        return NoEffect.RULES_NOT_TRIED, None
    if key in _PLACEMENT:
        return NoEffect.SAME_PLACEMENT, None
    if key.startswith("nodesortpolicy"):
        had_a_choice = after.result.nodes.peak_nodes > 1 and any(
            each.known_waits for each in after.final.queues.values()
        )
        return (NoEffect.SAME_NODES if had_a_choice else NoEffect.NO_CHOICE_OF_NODE), None
    if "quota" in key:  # Quota preemption needs a queue that is above its maximum, and would then have taken a pod.
        return NoEffect.NO_QUOTA_EXCEEDED, None

    waits: Counter[frozenset[Obstacle]] = Counter()
    for side in sides:
        for leaf, counts in side.obstacles.items():
            if is_within(leaf, change.queue):
                waits.update(counts)
    if key not in (*_QUOTAS, "childtemplate"):
        return _why_no_effect_of_order(change, waits, list(after.final.queues))
    if any(_is_part_of(_obstacle_of(overuse), change) for overuse in overuses):
        return NoEffect.ALREADY_RUNNING, None
    return _why_no_effect_of_quota(change, waits)


def _why_no_effect_of_quota(
    change: ConfigChange, waits: Counter[frozenset[Obstacle]]
) -> tuple[NoEffect, Obstacle | None]:
    held = {found: count for found, count in waits.items() if any(_is_part_of(each, change) for each in found)}
    if not held:
        return NoEffect.NEVER_IN_THE_WAY, None
    others = _tally(held, unless=lambda obstacle: _is_part_of(obstacle, change))
    if others:
        return NoEffect.OTHER_OBSTACLE, others.most_common(1)[0][0]
    if frozenset([NO_ROOM]) in waits:  # With the looser value, the same pods were found to fit no node.
        return NoEffect.OTHER_OBSTACLE, NO_ROOM
    return NoEffect.SAME_PODS_HELD, None


def _why_no_effect_of_order(
    change: ConfigChange, waits: Counter[frozenset[Obstacle]], leaves: list[str]
) -> tuple[NoEffect, Obstacle | None]:
    """For a guarantee, a priority, or a policy of sorting or preemption. They matter only while pods compete."""
    if change.setting.key.startswith(_WITHIN_A_LEAF):
        contested = _tally(waits, unless=lambda _: False)
    elif len(leaves) > 1:
        contested = _tally(waits, unless=lambda obstacle: obstacle.queue in leaves)
    else:
        contested = Counter()
    return (NoEffect.SAME_ORDER, contested.most_common(1)[0][0]) if contested else (NoEffect.NO_CONTEST, None)


def _tally(waits: Mapping[frozenset[Obstacle], int], unless: Callable[[Obstacle], bool]) -> Counter[Obstacle]:
    counts: Counter[Obstacle] = Counter()
    for found, count in waits.items():
        counts.update({obstacle: count for obstacle in sorted(found) if not unless(obstacle)})
    return counts


def _obstacle_of(overuse: Overuse) -> Obstacle:
    quota = overuse.quota
    if quota.owner:
        return Obstacle(quota.queue, "limits")
    return Obstacle(quota.queue, "maxapplications" if within(overuse.usage, quota.resources) else "resources.max")


def _is_part_of(obstacle: Obstacle, change: ConfigChange) -> bool:
    """Whether the obstacle is the quota that the change sets."""
    if change.setting.key == "childtemplate":
        return obstacle.queue.startswith(f"{change.queue}.") and obstacle.key != "limits"
    return obstacle == (change.queue, change.setting.key)
