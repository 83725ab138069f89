"""An operation is the work that one benchmark times, such as a whole run or a single cycle.

The other files of this folder hold the kinds of operation. `ykui.bench.measuring` runs and times them.
"""

from abc import ABC, abstractmethod

# Figures about one operation, such as how many pods it placed.
# Over many operations, the largest value is reported if the name begins with max_, and otherwise the mean.
Facts = dict[str, float]


class WrongOutcomeError(Exception):
    """A benchmark did not do the work that it is timed for."""


class Operation(ABC):
    """To get one time, the caller calls `prepare`, `operate` and `check`, in this order.

    Only `operate` is timed. The caller repeats the three calls on the same object, to get many times.
    """

    @abstractmethod
    def prepare(self) -> None:
        """Get ready for one operation. This is not timed."""

    @abstractmethod
    def operate(self) -> None:
        """Do the work that is timed."""

    @abstractmethod
    def check(self) -> Facts:
        """Raise WrongOutcomeError unless `operate` really did its work, and return figures about that work.

        This is not timed.
        """


def require(condition: object, complaint: str) -> None:
    """Raise WrongOutcomeError, with the `complaint` as its message, unless the condition is true."""
    if not condition:
        raise WrongOutcomeError(complaint)
