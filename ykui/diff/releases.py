"""For `ykui diff --to`: finds out which of the quirks that two releases do not share matter to the scenario.

A quirk's `Effect` is CHANGES_DECISIONS if switching only that quirk alters a decision of one of the two runs.
It is NEVER_REACHED if the quirk makes no difference, and NOT_TRIED if the time for trials ran out first.
"""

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
