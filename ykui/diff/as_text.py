"""Prints the report of `ykui diff` for a terminal or a log. `wording/page.py` chooses its words.

The `Report` here is the whole result of comparing two runs. Its `conditions` are those of --fail-if.
"""

from ykui.console.output import say, say_prose, say_table
from ykui.diff.report import Report
from ykui.diff.wording.page import page, verdict
from ykui.diff.wording.parts import Listing, Part, Sentence, Table, Verbatim


def say_report(report: Report, show_all: bool) -> None:
    """Print the whole report. The verdict on --fail-if comes last, where the reader of a log looks first."""
    parts = page(report, show_all)
    if report.conditions:
        parts.append(verdict(report))
    for position, part in enumerate(parts):
        if position > 0:
            say()
        _say_part(part, show_all)


def _say_part(part: Part, show_all: bool) -> None:
    match part:
        case Listing():
            _say_listing(part, show_all)
        case Verbatim():
            say(part.heading, "cyan")
            for line in part.lines:
                say(f"  {line}")
        case Table():
            say_table(part.header, part.rows, text_columns=2)
        case Sentence():
            say_prose(part.text, colour=part.colour)


def _say_listing(listing: Listing, show_all: bool) -> None:
    colour = "cyan"
    if listing.is_alarm:
        colour = "red"
    say_prose(listing.heading, colour=colour)
    for row in listing.shown_rows(show_all):
        say_prose(row, "  ", hanging="  ")  # Each row is indented. If it wraps, its later lines are indented more.
