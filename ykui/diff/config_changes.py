"""What each change of the queue config does to a workload.

A scenario has a series of configs: the one in force at time 0, and one for each `config` event. A change covers one
setting in all of them.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from attrs import evolve, frozen

from yksched.config.model import DEFAULT_PARTITION, Config
from yksched.results.conditions import is_within
from yksched.results.running import Overuse
from yksched.scenario.events import Event, Reconfigure
from yksched.scenario.model import Scenario
from ykui.diff.no_effect import NoEffect, Unreached, why_no_effect
from ykui.diff.resubmission import Resubmission, Resubmitter
from ykui.diff.settings import QUOTA_KEYS, Route, SettingChange, changed_settings, with_setting
from ykui.diff.sides import Run
from ykui.diff.trials import Budget, Effect, Trials

_FIRST = -1  # The position of the config in force at time 0. The others have the positions of their events.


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


@frozen
class TriedChange:
    change: ConfigChange
    effect: Effect
    no_effect: NoEffect | None = None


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
    old, new = before.scenario.first_config, after.scenario.first_config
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
        if starves_one and change.setting.key in QUOTA_KEYS:
            return TriedChange(change, Effect.ONLY_IF_RESUBMITTED)
        if old_placements != new_placements and _FIRST in change.by_position:
            if budget.is_spent:
                return TriedChange(change, Effect.NOT_TRIED)
            if moves_a_pinned_app(change.by_position[_FIRST]):
                return TriedChange(change, Effect.ONLY_IF_RESUBMITTED)
        why = why_no_effect(change.setting, sides, resubmitter, overuses)
        return TriedChange(change, Effect.NEVER_REACHED if isinstance(why.reason, Unreached) else effect, why)

    return list(map(tried, changes, Trials(before, after, _make, _undo, budget).effects(changes)))


def _configs(scenario: Scenario) -> dict[int, Config]:
    """By position. Events whose config YuniKorn refuses are left out."""
    configs = {_FIRST: scenario.first_config}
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
