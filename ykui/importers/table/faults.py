"""The two kinds of fault in a table: a bad row, which may be skipped, and an ambiguity, which needs a hint."""

from attrs import evolve

from yksched.errors import InputError, Problem
from ykui.importers.notes import Notes

_MOST_CAUSES_SHOWN = 100


class AmbiguousError(ValueError):
    """A cell has several readings. Its row is not bad, so it is never skipped."""


class BadRowError(InputError):
    def __init__(self, file: str, line: int, cause: str, column: str = "") -> None:
        super().__init__(Problem(file, cause, line, f"column {column}" if column else ""))


class BadRows:
    """The bad rows of one table. The first one stops the import, unless the user gave --skip-bad."""

    def __init__(self, notes: Notes, *, are_skipped: bool) -> None:
        self._notes = notes
        self._are_skipped = are_skipped
        self._problems: list[Problem] = []

    def add(self, error: BadRowError) -> None:
        (problem,) = error.problems
        if not self._are_skipped:
            raise InputError(evolve(problem, cause=f"{problem.cause} (--skip-bad leaves out such rows)"))
        self._problems.append(problem)
        self._notes.omit("Rows that cannot be read", f"{problem.file}:{problem.line}")
        if len(self._problems) <= _MOST_CAUSES_SHOWN:
            self._notes.warn(f"Skipped {problem}")

    def refuse_the_table(self) -> None:
        """For a table that has no good row. Its fault is probably in the --map."""
        if self._problems:
            raise InputError(self._problems[0])
