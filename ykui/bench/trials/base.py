"""A trial is the work of one benchmark, in three parts: prepare, operate and check."""

from abc import ABC, abstractmethod

# Figures about one operation, such as how many pods it placed.
# Over many operations, a figure whose name begins with max_ is kept at its largest. The others are averaged.
Facts = dict[str, float]


class WrongOutcomeError(Exception):
    """A benchmark did not do the work that it is timed for."""


class Trial(ABC):
    """The three methods are called in their order, again and again."""

    @abstractmethod
    def prepare(self) -> None:
        """Get ready for one operation. This is not timed."""

    @abstractmethod
    def operate(self) -> None:
        """Do the work that is timed."""

    @abstractmethod
    def check(self) -> Facts:
        """Raise WrongOutcomeError unless the operation really did its work. This is not timed."""


def require(condition: object, complaint: str) -> None:
    if not condition:
        raise WrongOutcomeError(complaint)
