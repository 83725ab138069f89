"""Writing to the terminal. All text passes through here, so that control codes in a user's names are escaped."""

import json
import os
import sys
from collections.abc import Iterable, Sequence
from enum import IntEnum
from typing import NoReturn

import click

from ykui.text import Explanation, Section, harmless

WIDEST = 120  # Longer lines of prose are hard to read.
_NARROWEST = 20


class Exit(IntEnum):
    """The exit codes. As in a shell, a code above 128 is 128 plus the number of a signal."""

    FINE = 0
    FINDING = 1  # The command worked, and found something wrong, such as a difference.
    UNUSABLE = 2  # The input or the output cannot be used.
    INTERRUPTED = 130
    CLOSED_PIPE = 141


def leave(code: Exit) -> NoReturn:
    """End the command with this exit code."""
    raise click.exceptions.Exit(code)


def need_terminal(instead: str) -> None:
    """Refuse to go on without a terminal. `instead` is the command to suggest."""
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise click.ClickException(f"the debugger needs a terminal; without one, use {instead}")


def say(text: str = "", colour: str | None = None, *, bold: bool = False, err: bool = False) -> None:
    """Print a line, to standard error if `err` is set. A character that the output cannot hold becomes a "?"."""
    encoding = sys.stdout.encoding
    if err:
        encoding = sys.stderr.encoding
    text = harmless(text).encode(encoding, "replace").decode(encoding)
    if (colour or bold) and "NO_COLOR" not in os.environ:
        text = click.style(text, fg=colour, bold=bold or None)
    click.echo(text, err=err)


def complain(text: str) -> None:
    """Print an error."""
    say(text, "red", err=True)


def say_json(value: object) -> None:
    click.echo(json.dumps(value, indent=2))


def say_prose(text: str, indent: str = "", colour: str | None = None, *, hanging: str = "") -> None:
    """Print sentences. They are wrapped for a terminal only, so that a search in piped output finds them whole.

    `hanging` is a further indent for all lines but the first.
    """
    if sys.stdout.isatty():
        import shutil  # These two are slow to import, and piped output does not need them.
        import textwrap

        width = min(shutil.get_terminal_size().columns, WIDEST) - len(indent)
        lines = textwrap.wrap(text, max(_NARROWEST, width), subsequent_indent=hanging, break_on_hyphens=False)
        text = f"\n{indent}".join(lines)
    say(indent + text, colour)


def say_table(
    header: Sequence[str], rows: Iterable[Sequence[str]], text_columns: int = 1, *, ends_in_text: bool = False
) -> None:
    """Print a table. The first `text_columns` are aligned left. The others hold numbers, and are aligned right.

    With `ends_in_text`, the last column is aligned left too.
    """
    body = list(rows)
    widths = [max(map(len, column)) for column in zip(header, *body, strict=True)]
    if ends_in_text:
        widths[-1] = 0
    say(_aligned(header, widths, text_columns), bold=True)
    for row in body:
        say(_aligned(row, widths, text_columns))


def _aligned(row: Sequence[str], widths: Sequence[int], text_columns: int) -> str:
    cells = []
    for column, cell in enumerate(row):
        if column < text_columns:
            cells.append(cell.ljust(widths[column]))
        else:
            cells.append(cell.rjust(widths[column]))
    return "  ".join(cells).rstrip()


def say_explanation(explanation: Explanation, indent: str = "") -> None:
    say(indent + explanation.title, bold=True)
    say_prose(explanation.headline, indent)
    say_sections(explanation.sections, indent)


def say_sections(sections: Iterable[Section], indent: str = "") -> None:
    """Print each section after an empty line."""
    for section in sections:
        say()
        _say_section(section, indent)


def _say_section(section: Section, indent: str) -> None:
    say(indent + section.heading, "cyan")
    for line in section.lines:
        if line.startswith("  "):  # A row of a list or a tree, which must not be wrapped.
            say(indent + line)
        else:
            say_prose(line, indent + "  ")
