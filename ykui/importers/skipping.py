"""--skip-bad, for whole files: how one is named when it is skipped, and how the option is suggested."""

import os
from collections.abc import Iterable

from attrs import evolve

from yksched.errors import InputError, Problem
from ykui.importers.notes import Notes
from ykui.importers.sources import InputFile


def is_blamed(source: InputFile, error: InputError) -> bool:
    """A fault may name a part of the source: a workbook's sheet, or a file of a rolling log."""
    parts = (f"{source.name}[", f"{source.name}{os.sep}")
    return any(problem.file == source.name or problem.file.startswith(parts) for problem in error.problems)


def note_skipped(problems: Iterable[Problem], notes: Notes) -> None:
    for problem in problems:
        notes.omit("Files that cannot be read", problem.file)
        notes.warn(f"Skipped {problem}")


def with_advice_to_skip(error: InputError, source: InputFile) -> InputError:
    """A file that the user named needs no such advice, since it can simply be left off the command."""
    *others, last = error.problems
    if not source.in_folder or "--skip-bad" in last.cause:
        return error
    return InputError(*others, evolve(last, cause=f"{last.cause} (--skip-bad leaves out such files)"))
