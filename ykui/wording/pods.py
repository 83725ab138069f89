"""The whole answer about one pod, as text."""

from __future__ import annotations

from typing import TYPE_CHECKING

from yksched.decisions import Why
from yksched.explain.apps import Gang
from yksched.explain.findings import Ended, Finding, PodAnswer, Rejected, Running
from yksched.explain.past import Eviction
from yksched.rules.quirks import Quirk
from ykui.wording.apps import gang_lines, other_queue_lines, rule_lines
from ykui.wording.autoscaler import eviction_sentences, scale_up_lines
from ykui.wording.blockers import blocker, too_large_lines
from ykui.wording.clock import Clock
from ykui.wording.cycles import NOT_REPRODUCED, choice_sections
from ykui.wording.jobs import failure_text, together_lines
from ykui.wording.preemption import (
    eviction_headline,
    eviction_quirks,
    eviction_section,
    preemption_line,
    stuck_holder_line,
)
from ykui.wording.terms import ENDINGS, because, quirk_lines, quirk_section
from ykui.wording.text import Explanation, Section, SectionKind, amounts, plural, section, span

if TYPE_CHECKING:
    from yksched.explain.remedies.model import Remedies


def pod_explanation(answer: PodAnswer, clock: Clock, remedies: Remedies | None = None) -> Explanation:
    waited = "" if answer.waited is None else f", waiting for {span(answer.waited)}"
    title = f"{answer.pod} at {clock(answer.t)}: {answer.finding.reason}{waited}"
    parts = section("Autoscaler", scale_up_lines(answer.scale_up, answer.pod, clock))
    parts += section("Preemption", _preemption_lines(answer, clock), SectionKind.PREEMPTION)
    parts += eviction_section(_eviction(answer.finding))
    parts += quirk_section(quirks_of(answer))
    if remedies is not None:
        from ykui.wording.remedies import remedy_sections  # The debugger's first answer should not wait for it.

        parts += remedy_sections(remedies, clock)
    return Explanation(title, headline(answer, clock), tuple(parts + _details(answer, clock)))


def headline(answer: PodAnswer, clock: Clock) -> str:
    """Why the pod waits, or where it runs, or how it ended."""
    finding = answer.finding
    if isinstance(finding, Running):
        running = _running(finding, clock) + _coming_expiry(finding, answer.gang, clock)
        if answer.together and answer.together.idle_since is not None and not finding.leaving:
            return f"{running} But it is idle, and waits for {plural(answer.together.missing, 'other pod')} of its app."
        return running + _failure(answer, clock)
    if isinstance(finding, Ended):
        return _ended(finding, clock) + _failure(answer, clock)
    return " ".join([*too_large_lines(answer.too_large), blocker(finding, clock)])


def preemption_sentences(answer: PodAnswer, clock: Clock) -> list[str]:
    """Why preemption has not helped, with the quirks that are the cause."""
    return _preemption_lines(answer, clock) + quirk_lines(_preemption_quirks(answer))


def quirks_of(answer: PodAnswer) -> list[Quirk]:
    """Every quirk that plays a part in the answer, once."""
    quirks = [*answer.finding.quirks, *_preemption_quirks(answer), *eviction_quirks(_eviction(answer.finding))]
    if answer.scale_up:
        quirks += answer.scale_up.quirks
    if answer.gang:
        quirks += answer.gang.quirks
    return list(dict.fromkeys(quirks))


def _running(finding: Running, clock: Clock) -> str:
    runs = f"It has run on {finding.node} since {clock(finding.since)}"
    if finding.placeholder:
        runs += f", in the place of {finding.placeholder}"
    elif finding.choice is None and finding.is_reproduced:
        runs += ", and was already bound there when it arrived"
    if finding.drain:
        return f"{runs}. {eviction_sentences('It', finding.drain, clock)}"
    if finding.eviction:
        return f"{runs}. {eviction_headline(finding.eviction, clock)}"
    if finding.leaving:
        return f"{runs}. It is leaving: it {ENDINGS[finding.leaving]}{because(finding.cause)}."
    return f"{runs}."


def _failure(answer: PodAnswer, clock: Clock) -> str:
    return f" {failure_text(answer.failure, clock, 'Its app')}" if answer.failure else ""


def _coming_expiry(finding: Running, gang: Gang | None, clock: Clock) -> str:
    """A Completing app has no real pod left, so a pod of it that still runs is a placeholder."""
    if gang is None or not gang.completing or finding.leaving:
        return ""
    return f" Its app has finished and is Completing, so this placeholder is told to go at {clock(gang.deadline or 0)}."


def _ended(finding: Ended, clock: Clock) -> str:
    if finding.drain:
        return f"{eviction_sentences('It', finding.drain, clock)} It left {finding.node} at {clock(finding.at or 0)}."
    if finding.eviction:
        return f"{eviction_headline(finding.eviction, clock)} It left {finding.node} at {clock(finding.at or 0)}."
    was_replaced = finding.successor and finding.why == Why.REPLACED
    how = f"gave its place to {finding.successor}" if was_replaced else ENDINGS[finding.why]
    where = f"on {finding.node}" if finding.node else "before it had a node"
    when = "" if finding.at is None else f" at {clock(finding.at)}"
    return f"It {how} {where}{when}{because(finding.cause)}."


def _details(answer: PodAnswer, clock: Clock) -> list[Section]:
    finding = answer.finding
    parts = section("Queue", other_queue_lines(answer.other_queue))
    if isinstance(finding, Rejected):
        parts += section("Placement rules", rule_lines(finding.admission))
    parts += section("Gang", gang_lines(answer.gang, answer.t, clock))
    parts += section("Pods that work together", together_lines(answer.together, clock))
    if isinstance(finding, Running):
        parts += choice_sections(finding.choice)
        parts += section("Why this node", [] if finding.is_reproduced else [NOT_REPRODUCED])
    return parts + section("Request", [amounts(answer.request)])


def _eviction(finding: Finding) -> Eviction | None:
    return finding.eviction if isinstance(finding, Running | Ended) else None


def _preemption_lines(answer: PodAnswer, clock: Clock) -> list[str]:
    lines = []
    if answer.preemption:
        lines.append(preemption_line(answer.preemption, answer.request, clock))
    if answer.holder:
        lines.append(stuck_holder_line(answer.holder))
    return lines


def _preemption_quirks(answer: PodAnswer) -> list[Quirk]:
    statuses = [answer.preemption, answer.holder.preemption if answer.holder else None]
    return [quirk for status in statuses if status for quirk in status.quirks]
