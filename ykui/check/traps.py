"""A trap is something that is allowed, but does not do what its author meant."""

from typing import NamedTuple

from yksched.errors import Problem


class Trap(NamedTuple):
    """A trap, before it is known in which file and in which entry it is."""

    line: int
    cause: str

    def located(self, file: str, where: str) -> Problem:
        return Problem(file, self.cause, self.line or None, where)
