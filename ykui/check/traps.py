"""A trap is something that is allowed, but does not do what its author meant.

The other files of this folder find traps. Each is shown to the user as a warning.
"""

from typing import NamedTuple

from yksched.errors import Problem


class Trap(NamedTuple):
    """The `line` is 0 if it is not known. The `cause` is the text of the warning."""

    line: int
    cause: str

    def located(self, file: str, where: str) -> Problem:
        """The warning with its whole place. `where` names the entry of the file, such as "queue root.a"."""
        return Problem(file, self.cause, self.line or None, where)
