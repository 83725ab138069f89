"""A `Report`, which is all that `diff` found about two runs, as a comment for a pull request in GitHub's Markdown."""

import re
from collections.abc import Sequence

from yksched.results.judge import Figure, Match
from yksched.results.model import Wait
from ykui.console import say, say_prose, say_table
from ykui.diff import sections as apps
from ykui.diff.comparing import Report
from ykui.diff.sections import Listing, Part, Sentence, Table, Verbatim, config_listings, queue_parts, upgrade_parts
from ykui.wording.decisions import one_line, work_change
from ykui.wording.results import NOTHING, wait_text
from ykui.wording.text import listing, plural, three_digits

# WAS diff.wording.page
# Puts the parts of the report of `ykui diff` in their order, with the worst news first.
#
# `as_text.py` and `as_markdown.py` call `page` and `verdict`, and format the parts that they get.
# The `Report` here is the whole result of comparing two runs. A `Part` is a list, a table or a piece of text.
# A `Match` is a condition of --fail-if, with one queue for which it holds. It is *noise* if luck can explain it.
# In `report.comparison`, `expected` has the decisions before the change, and `actual` has those after it.


def page(report: Report, show_all: bool) -> list[Part]:
    """All parts of the report except the verdict, which each format puts in another place.

    `show_all` is the option --all. Without it, long tables are shortened.
    """
    parts: list[Part] = [*apps.harm_listings(report), apps.resubmission_listing(report)]
    parts += config_listings(report.config_changes or [])
    if report.upgrade is not None:  # Only the release of YuniKorn was changed.
        parts += upgrade_parts(report.upgrade, report.comparison.same_decisions)
    parts += queue_parts(report, show_all)
    parts += apps.other_listings(report)
    parts.append(Listing("Conditions that hold in some variants, but count as noise", list(map(_match, report.noise))))
    parts.append(_first_difference(report))
    parts += [Sentence(note, "yellow") for note in report.notes]
    return [part for part in parts if not _is_empty(part)]


def verdict(report: Report) -> Part:
    """Which conditions of --fail-if hold."""
    if not report.matches:
        conditions = ", ".join(condition.text for condition in report.conditions)
        return Sentence(f"Passed. None of these holds for any queue: {conditions}", "green")
    rows = [_match(match) for match in report.matches]
    return Listing("Failed, because these conditions hold", rows, is_alarm=True)


def _is_empty(part: Part) -> bool:
    return isinstance(part, Listing) and not part.rows


def _first_difference(report: Report) -> Part:
    comparison = report.comparison
    index = comparison.divergence
    if index is None:
        return _no_difference(report)
    lines = [f"before  {one_line(comparison.expected[index])}", f"after   {one_line(comparison.actual[index])}"]
    if report.watch_command:  # The command line that opens this decision in the debugger.
        lines.append(f"Open it: {report.watch_command}")
    return Verbatim(f"The first difference is decision {index + 1:,}", lines)


def _no_difference(report: Report) -> Sentence:
    comparison = report.comparison
    decisions = plural(len(comparison.actual), "decision")
    if report.resubmissions:
        apps_affected = plural(len(report.resubmissions), "pinned app")
        text = f"All {decisions} are the same, but {apps_affected} would be treated otherwise if submitted again."
        return Sentence(text, "yellow")
    if comparison.identical:  # The counts of apps and nodes tried are the same too.
        return Sentence(f"No difference in {decisions}.", "green")
    return Sentence(f"No difference in {decisions} ({work_change(comparison)}).", "green")


def _match(match: Match) -> str:
    """A condition of --fail-if that holds for a queue, with the apps or the figures that make it hold."""
    subject = match.condition.text
    if match.queue and match.queue != match.condition.queue:
        subject += f" in {match.queue}"
    if not match.apps:
        return f"{subject}: {_figure(match.before)} → {_figure(match.after)}"
    if match.if_resubmitted:  # The apps are pinned, and would be harmed only as new apps.
        subject += ", if submitted again"
    return f"{subject}: {listing(match.apps)}"


def _figure(figure: Figure | None) -> str:
    if figure is None:
        return NOTHING
    if isinstance(figure, Wait):
        return wait_text(figure)
    return three_digits(figure)


# WAS diff.as_text
# Prints the report of `ykui diff` for a terminal or a log. `wording/page.py` chooses its words.
#
# The `Report` here is the whole result of comparing two runs. Its `conditions` are those of --fail-if.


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


# WAS diff.as_markdown
# A `Report`, which is all that `diff` found about two runs, as a comment for a pull request in GitHub's Markdown.
#
# `ykui diff --format markdown` prints it. `wording/page.py` chooses the words, and this file gives them their form.
# Names come from the user's files, so all text is escaped, and GitHub does not read any of it as markup.

# These characters have a meaning in Markdown, unless a backslash comes before them.
_MARKUP = re.compile(r"[\\`*_\[\]<>|~&$]")
# A backslash does not stop these from becoming a mention, a link or an emoji. Only a code span does.
_ACTIVE = re.compile(r"[@#]|://|www\.|:\w+:", re.IGNORECASE)
# As the first word of a line, these could begin a list or underline a heading.
_STARTS_A_BLOCK = re.compile(r"[-+=]+$|[0-9]+[.)]$")
_BACKTICKS = re.compile(r"`+")


def report_markdown(report: Report, show_all: bool) -> str:
    """The whole comment. The verdict on --fail-if comes first, where the reader of a comment looks first."""
    parts = page(report, show_all)
    if report.conditions:
        parts.insert(0, verdict(report))
    blocks = ["### What this change does to scheduling"]
    blocks += [_block(part, show_all) for part in parts]
    return "\n\n".join(blocks)


def _block(part: Part, show_all: bool) -> str:
    match part:
        case Listing():
            rows = [f"- {_text(row)}" for row in part.shown_rows(show_all)]
            return "\n".join([f"**{_text(part.heading)}**", "", *rows])
        case Verbatim():
            content = "\n".join(part.lines)
            fence = _fence_for(content, shortest=3)
            return f"**{_text(part.heading)}**\n\n{fence}text\n{content}\n{fence}"
        case Table():
            # The first two columns hold text, and are aligned left. The others hold figures, and are aligned right.
            alignment = "| :-- | :-- |" + "".join(" --: |" for _ in part.header[2:])
            return "\n".join([_row(part.header), alignment, *map(_row, part.rows)])
        case Sentence():
            return _text(part.text)


def _row(cells: Sequence[str]) -> str:
    return f"| {' | '.join(map(_text, cells))} |"


def _text(text: str) -> str:
    """Plain text as Markdown that shows just that text."""
    words = [_word(word) for word in text.split()]
    # A single word stays plain. In a table, a lone "-" stands for a missing figure, and begins no list.
    if len(words) > 1 and _STARTS_A_BLOCK.match(words[0]):
        words[0] = _code(words[0])
    return " ".join(words)


def _word(word: str) -> str:
    if _ACTIVE.search(word):
        return _code(word.replace("|", r"\|"))  # A bar ends a table's cell even inside a code span.
    return _MARKUP.sub(r"\\\g<0>", word)


def _code(text: str) -> str:
    """The text as a code span. Markdown drops the two spaces, which keep the fence apart from the text's backticks."""
    fence = _fence_for(text, shortest=1)
    return f"{fence} {text} {fence}"


def _fence_for(text: str, shortest: int) -> str:
    """A row of at least `shortest` backticks that is longer than any row of backticks in the text."""
    longest_inside = max(map(len, _BACKTICKS.findall(text)), default=0)
    return "`" * max(shortest, longest_inside + 1)
