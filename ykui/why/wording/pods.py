"""Puts together the whole answer about one pod, as text for `ykui why` and for the debugger.

The simulator gives the facts in a `PodAnswer`. The other modules of this folder give the sentences of each section.
The answer's `finding` says why the pod waits. It may also say that the pod is `Running`, has `Ended` or was `Rejected`.
An `Eviction` has the facts about a pod that was preempted.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from yksched.explain import Ended, Eviction, Finding, PodAnswer, Rejected, Running
from yksched.rules import Quirk
from ykui.text import Explanation, Section, SectionKind, amounts, clock, span
from ykui.why.wording.admission import other_queue_lines, rule_lines
from ykui.why.wording.choices import choice_sections
from ykui.why.wording.evictions import eviction_lines, eviction_quirks
from ykui.why.wording.gangs import gang_lines
from ykui.why.wording.growth import growth_lines
from ykui.why.wording.headlines import headline
from ykui.why.wording.preemption import preemption_line, stuck_holder_line
from ykui.why.wording.quirks import quirk_lines, quirk_section
from ykui.why.wording.sections import section

if TYPE_CHECKING:
    from yksched.explain.remedies import Remedies


def pod_explanation(answer: PodAnswer, remedies: Remedies | None = None) -> Explanation:
    """The title, the headline and all sections that have something to say.

    Without `remedies`, it has no section on what would unblock the pod.
    """
    title = f"{answer.pod} at {clock(answer.t)}: {answer.finding.reason}"
    if answer.waited is not None:
        title += f", waiting for {span(answer.waited)}"
    # `section` gives a list, which is empty if there are no lines. `growth` is what the autoscaler does for the pod.
    parts = section("Autoscaler", growth_lines(answer.growth, answer.pod))
    parts += section("Preemption", _preemption_lines(answer), SectionKind.PREEMPTION)
    parts += section("Why this victim", eviction_lines(_eviction(answer.finding)), SectionKind.PREEMPTION)
    parts += quirk_section(quirks_of(answer))
    if remedies is not None:
        from ykui.why.wording.remedies import tried_sections  # Imported here, so the debugger starts faster.

        parts += tried_sections(remedies)
    return Explanation(title, headline(answer), tuple(parts + _details(answer)))


def _details(answer: PodAnswer) -> list[Section]:
    finding = answer.finding
    parts = section("Queue", other_queue_lines(answer.other_queue))
    if isinstance(finding, Rejected):
        parts += section("Placement rules", rule_lines(finding.admission))
    parts += section("Gang", gang_lines(answer.gang, answer.t))
    if isinstance(finding, Running):
        parts += choice_sections(finding.choice)
    return parts + section("Request", [amounts(answer.request)])


def _eviction(finding: Finding) -> Eviction | None:
    if isinstance(finding, Running | Ended):
        return finding.eviction
    return None


def _preemption_lines(answer: PodAnswer) -> list[str]:
    """Why preemption has not helped this pod.

    `answer.holder` is another pod that has reserved the node that this one needs, and that cannot start there.
    """
    lines = []
    if answer.preemption:
        lines.append(preemption_line(answer.preemption, answer.request))
    if answer.holder:
        lines.append(stuck_holder_line(answer.holder))
    return lines


def preemption_sentences(answer: PodAnswer) -> list[str]:
    """Why preemption has not helped, with the quirks that are the cause."""
    return _preemption_lines(answer) + quirk_lines(_preemption_quirks(answer))


def _preemption_quirks(answer: PodAnswer) -> list[Quirk]:
    quirks: list[Quirk] = []
    if answer.preemption:
        quirks += answer.preemption.quirks
    if answer.holder:
        quirks += answer.holder.preemption.quirks
    return quirks


def quirks_of(answer: PodAnswer) -> list[Quirk]:
    """Every quirk that plays a part in the answer, once."""
    quirks = [*answer.finding.quirks, *_preemption_quirks(answer), *eviction_quirks(_eviction(answer.finding))]
    if answer.growth:
        quirks += answer.growth.quirks
    if answer.gang:
        quirks += answer.gang.quirks
    return list(dict.fromkeys(quirks))
