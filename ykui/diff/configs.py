"""For `ykui diff`: finds out which of the changes between two queue configs matter to the scenario.

`trials.py` runs the scenario again for each change. `resubmission.py` tests what a change would do to pinned apps.
An `Effect` says that a change alters decisions, or alters none (NEVER_REACHED), or alters only where a pinned app would
go as a new app (ONLY_IF_RESUBMITTED). It is NOT_TRIED if the `budget` of processor time ran out first.
A change's `route` says where in the config its value is.
"""

from attrs import evolve, frozen

from yksched.config import Config
from yksched.scenario import Scenario
from ykui.diff.resubmission import Resubmitter
from ykui.diff.settings import SettingChange, changed_settings, with_setting
from ykui.diff.sides import Side
from ykui.diff.trials import Budget, Effect, Trials


@frozen
class TriedChange:
    """One setting that differs between the two configs, and what that difference does to the scenario."""

    change: SettingChange
    effect: Effect


def config_in_force(scenario: Scenario) -> Config:
    """The config that a scenario runs under. A `rollout` is a config that replaces the first one at time 0."""
    return scenario.rollout or scenario.config


def try_config_changes(before: Side, after: Side, resubmitter: Resubmitter, budget: Budget) -> list[TriedChange]:
    """Each setting that differs between the configs of the two sides, with its effect."""
    assert before.scenario is not None and after.scenario is not None
    old, new = config_in_force(before.scenario), config_in_force(after.scenario)
    changes = changed_settings(old, new)
    effects = Trials(before, after, _make, _undo, budget).effects(changes)
    old_placements, new_placements = resubmitter.placements(old), resubmitter.placements(new)

    def effect_on_resubmission(change: SettingChange) -> Effect:
        """For a change that alters no decision: whether it alters where a pinned app would go as a new app.

        It is tried in two ways: the old config with only this change, and the new config without it.
        """
        if budget.is_spent:
            return Effect.NOT_TRIED
        if resubmitter.placements(with_setting(old, change.route, change.after)) != old_placements:
            return Effect.ONLY_IF_RESUBMITTED
        if resubmitter.placements(with_setting(new, change.route, change.before)) != new_placements:
            return Effect.ONLY_IF_RESUBMITTED
        return Effect.NEVER_REACHED

    tried = []
    for change, effect in zip(changes, effects, strict=True):
        if effect is Effect.NEVER_REACHED and old_placements != new_placements:
            effect = effect_on_resubmission(change)
        tried.append(TriedChange(change, effect))
    return tried


def _make(scenario: Scenario, change: SettingChange) -> Scenario:
    """The scenario with the new value of this one setting."""
    return _under(scenario, with_setting(config_in_force(scenario), change.route, change.after))


def _undo(scenario: Scenario, change: SettingChange) -> Scenario:
    """The scenario with the old value of this one setting."""
    return _under(scenario, with_setting(config_in_force(scenario), change.route, change.before))


def _under(scenario: Scenario, config: Config) -> Scenario:
    """The scenario under another config.

    If there are pinned apps, it becomes a rollout. So they are first placed under the old config, as in a real cluster.
    The config is not validated. A child's maximum can be tried alone, even if it is then above its parent's.
    """
    if any(app.pinned for app in scenario.apps):
        return evolve(scenario, rollout=config)
    return evolve(scenario, config=config, rollout=None)
