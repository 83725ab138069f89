"""How long a search may take. Work is written as generators, so that it can pause after every step of a run."""

from collections.abc import Generator
from typing import TypeVar

from attrs import define, frozen

Result = TypeVar("Result")
# Work that yields wherever it can pause, and returns its result at the end. Call it with `yield from`.
Work = Generator[None, None, Result]


@define
class Meter:
    """The seconds of processor time that a search has used. Whoever runs the search adds to it."""

    spent: float = 0.0
    ran_out: bool = False  # Some part of the work was left undone for lack of time.


@frozen
class Budget:
    """The work may go on until the meter shows `ends_at`. `whole` is the time that the whole search may take."""

    meter: Meter
    whole: float
    ends_at: float

    def share(self, of_the_whole: float) -> "Budget":
        """A budget for one part of the work, from now. It keeps one slow part from using up all the time."""
        return Budget(self.meter, self.whole, min(self.ends_at, self.meter.spent + of_the_whole * self.whole))

    def forbids_more(self) -> bool:
        """Ask this only if there is more to do, since a yes is noted as work left undone."""
        if self.meter.spent < self.ends_at:
            return False
        self.meter.ran_out = True
        return True
