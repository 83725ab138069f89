"""How long a search may take. Work is written as generators, so that it can pause after every step of a run.

The search here is the search for remedies, which tries changes on copies of a run.
"""

from collections.abc import Generator
from typing import TypeVar

from attrs import define, frozen

Result = TypeVar("Result")
# Work that yields wherever it can pause, and returns its result at the end. Call it with `yield from`.
Work = Generator[None, None, Result]


@define
class Meter:
    """The seconds of processor time that a search has used. `RemedySearch.advance` updates it."""

    spent: float = 0.0
    ran_out: bool = False  # Some part of the work was left undone for lack of time.


@frozen
class Budget:
    """The processor time that one part of a search may use. All budgets of a search share one meter."""

    meter: Meter
    whole: float  # The seconds that the whole search may use.
    ends_at: float  # This part must stop when `meter.spent` reaches this value.

    def share(self, of_the_whole: float) -> "Budget":
        """A budget for a smaller part, which keeps one slow part from using up all the time.

        It begins now, and lasts for the fraction `of_the_whole` of `whole`. It never ends later than this budget.
        """
        return Budget(self.meter, self.whole, min(self.ends_at, self.meter.spent + of_the_whole * self.whole))

    def forbids_more(self) -> bool:
        """Whether the budget is used up. If so, it also sets `meter.ran_out`, so call it only if work remains."""
        if self.meter.spent < self.ends_at:
            return False
        self.meter.ran_out = True
        return True
