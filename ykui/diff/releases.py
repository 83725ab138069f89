"""Finds which of the differences between two releases matter to a workload."""

from attrs import frozen

from yksched.rules import Quirk, Rules
from yksched.scenario import Scenario
from ykui.diff.sides import Side
from ykui.diff.trials import Budget, Effect, Trials


@frozen
class Upgrade:
    """A move from one release to another, which may also be an older one."""

    before: Rules
    after: Rules
    effects: dict[Quirk, Effect]  # For each quirk that only one of the two has.

    def quirks_with(self, effect: Effect) -> list[Quirk]:
        return [quirk for quirk in self.effects if self.effects[quirk] is effect]


def try_upgrade(before: Side, after: Side, budget: Budget) -> Upgrade:
    """The two sides are one scenario on two releases."""
    assert before.scenario is not None and after.scenario is not None
    old, new = before.scenario.rules, after.scenario.rules
    quirks = old.differences(new)
    effects = Trials(before, after, _switched, _switched, budget).effects(quirks)
    return Upgrade(old, new, dict(zip(quirks, effects, strict=True)))


def _switched(scenario: Scenario, quirk: Quirk) -> Scenario:
    return scenario.with_rules(scenario.rules.switched(quirk))
