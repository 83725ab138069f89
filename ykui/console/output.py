"""Writing to the terminal. Users' text passes through here, and comes out as text."""

import json
import os
import shutil
import sys
import textwrap
from collections.abc import Iterable, Sequence
from enum import IntEnum
from typing import NoReturn

import click

from ykui.text import Explanation, Section, harmless

WIDEST = 120


class Exit(IntEnum):
    FINE = 0
    FINDING = 1
    UNUSABLE = 2
    INTERRUPTED = 130
    CLOSED_PIPE = 141


def leave(code: Exit) -> NoReturn:
    raise click.exceptions.Exit(code)


def need_terminal(instead: str) -> None:
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise click.ClickException(f"the debugger needs a terminal; without one, use {instead}")


def say(text: str = "", colour: str | None = None, *, bold: bool = False, err: bool = False) -> None:
    encoding = (sys.stderr if err else sys.stdout).encoding
    text = harmless(text).encode(encoding, "replace").decode(encoding)
    styled = (colour or bold) and "NO_COLOR" not in os.environ
    click.echo(click.style(text, fg=colour, bold=bold or None) if styled else text, err=err)


def complain(text: str) -> None:
    say(text, "red", err=True)


def say_json(value: object) -> None:
    click.echo(json.dumps(value, indent=2))


def say_prose(text: str, indent: str = "", colour: str | None = None) -> None:
    """Wrapped for a terminal only, so that a search through piped output finds whole sentences."""
    if sys.stdout.isatty():
        width = min(shutil.get_terminal_size().columns, WIDEST)
        text = f"\n{indent}".join(textwrap.wrap(text, max(20, width - len(indent)), break_on_hyphens=False))
    say(indent + text, colour)


def say_table(header: Sequence[str], rows: Iterable[Sequence[str]], text_columns: int = 1) -> None:
    """The columns after the first few hold numbers, and are aligned to the right."""
    lines = [header, *rows]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        cells = (
            cell.ljust(width) if number < text_columns else cell.rjust(width)
            for number, (cell, width) in enumerate(zip(line, widths, strict=True))
        )
        say("  ".join(cells).rstrip(), bold=line is header)


def say_explanation(explanation: Explanation, indent: str = "") -> None:
    say(indent + explanation.title, bold=True)
    say_prose(explanation.headline, indent)
    say_sections(explanation.sections, indent)


def say_sections(sections: Iterable[Section], indent: str = "") -> None:
    for section in sections:
        say()
        say(indent + section.heading, "cyan")
        for line in section.lines:
            if line.startswith("  "):
                say(indent + line)
            else:
                say_prose(line, indent + "  ")
