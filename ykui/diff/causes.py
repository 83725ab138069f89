"""For `ykui diff --to`: finds out which of the quirks that two releases do not share matter to the scenario."""

import math
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from enum import StrEnum
from typing import Generic, TypeVar

from attrs import evolve, frozen

from yksched.cluster.shim import with_kubernetes_defaults
from yksched.config.model import Config, RuleConfig
from yksched.decisions import Decision, Op
from yksched.engine.simulation import Simulation
from yksched.errors import InputError
from yksched.rules.quirks import Quirk
from yksched.rules.releases import Rules
from yksched.scenario.model import AppGroup, Scenario
from yksched.scheduler.admission import FORCE_TAG
from yksched.trace import compare
from ykui.console import progress
from ykui.diff.settings import SettingChange, changed_settings, with_setting
from ykui.diff.sides import Side

# WAS diff.trials
# Finds out which of several changes alter a decision, by running the workload again.
#
# Each change is tried in two ways: the first run with only this change, and the second run without it.
# The change matters if either trial makes other decisions than the run that it is based on.
# So two changes are both found when they only work together, and also when each would be enough alone.
# `ykui diff` uses this for the changes of a config, and for the quirks between two releases.

# The limit on the processor time of all trials together is the larger of two amounts:
# LEAST_SECONDS, and TIMES_THE_RUNS times the processor time of the two compared runs.
LEAST_SECONDS = 30.0
TIMES_THE_RUNS = 2.0

Change = TypeVar("Change")  # A changed setting of the config, or a quirk.


class Effect(StrEnum):
    """What one change does to a workload."""

    CHANGES_DECISIONS = "changes decisions"
    ONLY_IF_RESUBMITTED = "only if resubmitted"  # It alters only where a pinned app would go as a new app.
    NEVER_REACHED = "never reached"  # It alters no decision of this scenario.
    NOT_TRIED = "not tried"  # The `Budget` was used up before its trials were done.


class OutOfTimeError(Exception):
    """The processor time for trials is used up."""


class Budget:
    """The processor time that is left for trials. It is counted from the moment that this object is made."""

    def __init__(self, before: Side, after: Side, *, unlimited: bool) -> None:
        seconds = max(LEAST_SECONDS, TIMES_THE_RUNS * (before.seconds + after.seconds))
        if unlimited:
            seconds = math.inf
        self._deadline = time.process_time() + seconds

    @property
    def is_spent(self) -> bool:
        return time.process_time() >= self._deadline

    def check(self) -> None:
        """Raise OutOfTimeError if the time is used up."""
        if self.is_spent:
            raise OutOfTimeError


class Trials(Generic[Change]):
    """Runs the trials for one kind of change.

    `make` returns the first scenario with one change made. `undo` returns the second with one change undone.
    """

    def __init__(
        self,
        before: Side,
        after: Side,
        make: Callable[[Scenario, Change], Scenario],
        undo: Callable[[Scenario, Change], Scenario],
        budget: Budget,
    ) -> None:
        self._before = before
        self._after = after
        self._make = make
        self._undo = undo
        self._budget = budget
        self._runs = 0  # The number of trials so far, for the progress display.

    def effects(self, changes: Sequence[Change]) -> list[Effect]:
        """The effect of each change, in their order."""
        divergence = compare(self._before.decisions, self._after.decisions).divergence
        if divergence is None:
            return [Effect.NEVER_REACHED for _ in changes]
        if len(changes) == 1:
            return [Effect.CHANGES_DECISIONS]
        effects = [Effect.NOT_TRIED for _ in changes]
        with progress(lambda: (None, f"trying each change alone, run {self._runs:,}")), suppress(OutOfTimeError):
            self._find_effects(changes, effects, divergence)
        return effects

    def _find_effects(self, changes: Sequence[Change], effects: list[Effect], divergence: int) -> None:
        """Fill in `effects` step by step, so that what has been found is kept if the budget is used up.

        `divergence` is the index of the first decision in which the two sides differ.
        """
        # The causes of the first difference need only short trials, so they are looked for first.
        for position, change in enumerate(changes):
            if self._matters_alone(change, divergence + 1) or self._is_needed(change, divergence + 1):
                effects[position] = Effect.CHANGES_DECISIONS
        causes = [change for position, change in enumerate(changes) if effects[position] is not Effect.NOT_TRIED]
        explained = self._explain_everything(causes)

        for position, change in enumerate(changes):
            if effects[position] is not Effect.NOT_TRIED:
                continue
            # If the causes found so far reproduce the whole second run, no other change can be needed for it.
            if self._matters_alone(change) or (not explained and self._is_needed(change)):
                effects[position] = Effect.CHANGES_DECISIONS
                causes.append(change)
                explained = explained or self._explain_everything(causes)
            else:
                effects[position] = Effect.NEVER_REACHED

    def _explain_everything(self, causes: Sequence[Change]) -> bool:
        """Whether the first scenario, with just these changes, makes all decisions of the second."""
        scenario = self._before.scenario
        assert scenario is not None, "traces cannot be run again"
        try:
            for change in causes:
                scenario = self._make(scenario, change)
            return not self._differs(scenario, self._after.decisions)
        except InputError:
            return False

    def _matters_alone(self, change: Change, decisions: int | None = None) -> bool:
        """Whether making only this change alters a decision of the first run.

        `decisions` is the number of decisions to compare, from the start of the run. None means all of them.
        """
        return self._trial_differs(self._before, self._make, change, decisions)

    def _is_needed(self, change: Change, decisions: int | None = None) -> bool:
        """Whether undoing only this change alters a decision of the second run. `decisions` is as above."""
        return self._trial_differs(self._after, self._undo, change, decisions)

    def _trial_differs(
        self, side: Side, vary: Callable[[Scenario, Change], Scenario], change: Change, decisions: int | None
    ) -> bool:
        assert side.scenario is not None, "traces cannot be run again"
        try:
            return self._differs(vary(side.scenario, change), side.decisions[:decisions])
        except InputError:
            return False  # This mixture of the two scenarios is invalid, so the trial shows nothing.

    def _differs(self, scenario: Scenario, expected: Sequence[Decision]) -> bool:
        """Whether a run of the scenario fails to begin with the `expected` decisions.

        It runs only as far as the first difference.
        The last decision of every run is `end`. So a run that is too short differs there, and the loop stops.
        """
        self._runs += 1
        self._budget.check()
        simulation = Simulation(scenario)
        while simulation.decision_count < len(expected):
            self._budget.check()
            first = simulation.decision_count
            made = simulation.step()[: len(expected) - first]
            if made != expected[first : first + len(made)]:
                return True
        return False


# WAS diff.resubmission
# What a new config would do to pinned apps if they were submitted again.
#
# A reload leaves running apps where they are. So a new ACL or placement rule shows no effect on an imported cluster,
# although it may reject the same apps the next time that they are submitted.
# `ykui diff` therefore submits them again, in a simulation without nodes, and reports where each would go.

# Placement rules that put each app into the queue that it names, and create that queue if it is missing.
_TAKE_THE_QUEUE_ASKED_FOR = (RuleConfig("provided", create=True),)

Placements = dict[str, str | None]  # The queue of each app, or None if it is rejected.


@frozen
class Resubmission:
    """A pinned app that the two configs would place differently. A queue of None means that it is rejected."""

    app: str
    before: str | None
    after: str | None


class Resubmitter:
    """Submits the pinned apps of a scenario as new apps, under any config."""

    def __init__(self, scenario: Scenario, config: Config) -> None:
        """`config` is the one that the apps now run under."""
        # The shim is left out, because it would only delay the submissions. The tags that it adds are kept.
        self._scenario = scenario = evolve(with_kubernetes_defaults(scenario), shim=False)
        self._apps = tuple(_as_new(app) for app in scenario.apps if app.pinned)
        by_rules = self._submit(config)
        # The ids of the apps that the present rules do not put into the queue that they are in.
        # A dump can lack the tag by which a rule placed an app. New rules cannot be tried for such an app.
        self.not_placed_by_rules: list[str] = []
        for app in self._apps:
            self.not_placed_by_rules += [app_id for app_id in app.ids() if by_rules[app_id] != app.queue.lower()]

    def placements(self, config: Config) -> Placements:
        """The queue that each pinned app would get under this config.

        An app in `not_placed_by_rules` skips the config's rules, and asks for its own queue. So ACLs are still tried.
        """
        queues = self._submit(config)
        if self.not_placed_by_rules:
            # `("rules",)` names the field of the partition that is replaced.
            as_asked = self._submit(with_setting(config, ("rules",), _TAKE_THE_QUEUE_ASKED_FOR))
            for app_id in self.not_placed_by_rules:
                queues[app_id] = as_asked[app_id]
        return queues

    def differences(self, before: Config, after: Config) -> list[Resubmission]:
        old, new = self.placements(before), self.placements(after)
        return [Resubmission(app, old[app], new[app]) for app in old if old[app] != new[app]]

    def _submit(self, config: Config) -> Placements:
        """Submit the apps to a cluster without nodes, and note which queue accepts each."""
        scenario = evolve(self._scenario, config=config, rollout=None, apps=self._apps, nodes=(), events=(), until=0)
        simulation = Simulation(scenario)
        count = sum(app.size for app in self._apps)
        queues: Placements = {}
        while len(queues) < count:  # All submissions come before any pod arrives, and no pod is needed.
            for decision in simulation.step():
                if decision.op in (Op.ACCEPT, Op.REJECT):
                    queues[decision.subject] = decision.queue
        return queues


def _as_new(app: AppGroup) -> AppGroup:
    """A pinned app, as if it were submitted at time 0. It loses the tag that forces YuniKorn to accept it.

    In a real cluster, only an app with a pod that is already on a node has that tag. A new app does not.
    """
    tags = {key: value for key, value in app.tags.items() if key.lower() != FORCE_TAG}
    return evolve(app, pinned=False, started=False, at=0, every=0, age=0, tags=tags)


# WAS diff.configs
# For `ykui diff`: finds out which of the changes between two queue configs matter to the scenario.
#
# `trials.py` runs the scenario again for each change. `resubmission.py` tests what a change would do to pinned apps.
# An `Effect` says that a change alters decisions, or alters none (NEVER_REACHED), or alters only where a pinned app
# would
# go as a new app (ONLY_IF_RESUBMITTED). It is NOT_TRIED if the `budget` of processor time ran out first.
# A change's `route` says where in the config its value is.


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


# WAS diff.releases
# For `ykui diff --to`: finds out which of the quirks that two releases do not share matter to the scenario.
#
# A quirk's `Effect` is CHANGES_DECISIONS if switching only that quirk alters a decision of one of the two runs.
# It is NEVER_REACHED if the quirk makes no difference, and NOT_TRIED if the time for trials ran out first.


@frozen
class Upgrade:
    """A move from one release to another, which may also be an older one."""

    before: Rules
    after: Rules
    effects: dict[Quirk, Effect]  # For each quirk that only one of the two has.

    def quirks_with(self, effect: Effect) -> list[Quirk]:
        return [quirk for quirk in self.effects if self.effects[quirk] is effect]


def try_upgrade(before: Side, after: Side, budget: Budget) -> Upgrade:
    """Try each quirk alone. The two sides must be one scenario on two releases. `budget` limits the real time."""
    assert before.scenario is not None and after.scenario is not None
    old, new = before.scenario.rules, after.scenario.rules
    quirks = old.differences(new)
    # Switching a quirk both makes the change and undoes it, so one function serves for both.
    effects = Trials(before, after, _switched, _switched, budget).effects(quirks)
    return Upgrade(old, new, dict(zip(quirks, effects, strict=True)))


def _switched(scenario: Scenario, quirk: Quirk) -> Scenario:
    """The scenario with the quirk turned off if it was on, and on if it was off."""
    return scenario.with_rules(scenario.rules.switched(quirk))
