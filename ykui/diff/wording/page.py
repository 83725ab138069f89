"""Puts the parts of the report of `ykui diff` in their order, with the worst news first.

`as_text.py` and `as_markdown.py` call `page` and `verdict`, and format the parts that they get.
The `Report` here is the whole result of comparing two runs. A `Part` is a list, a table or a piece of text.
A `Match` is a condition of --fail-if, with one queue for which it holds. It is *noise* if luck can explain it.
In `report.comparison`, `expected` has the decisions before the change, and `actual` has those after it.
"""

from yksched.results import Figure, Match, Wait
from ykui.diff.report import Report
from ykui.diff.wording import apps
from ykui.diff.wording.config import config_listings
from ykui.diff.wording.parts import Listing, Part, Sentence, Verbatim
from ykui.diff.wording.queues import queue_parts
from ykui.diff.wording.releases import upgrade_parts
from ykui.run.tables import NOTHING, wait_text
from ykui.text import listing, plural, three_digits
from ykui.why.wording.decisions import one_line, work_change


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
