"""The whole answer about one pod, as the JSON that docs/why.md describes."""

from __future__ import annotations

from typing import Any

from attrs import Attribute, asdict

from yksched.decisions import Why
from yksched.explain.cycles import Eviction
from yksched.explain.findings import Ended, Finding, NotTried, OverLimit, PodAnswer, Preemption, Rejected, Running
from yksched.explain.gangs import Gang
from yksched.explain.remedies.model import LaterFix, Remedies
from yksched.rules.catalogue import CATALOGUE
from yksched.rules.quirks import Quirk
from ykui.wording.autoscaler import growth_lines
from ykui.wording.blockers import (
    blocker,
    gang_lines,
    other_queue_lines,
    oversize_lines,
    quirk_lines,
    quirk_section,
    rule_lines,
    too_large_lines,
)
from ykui.wording.cycles import choice_sections
from ykui.wording.preemption import (
    ENDINGS,
    because,
    eviction_headline,
    eviction_lines,
    eviction_quirks,
    preemption_line,
    stuck_holder_line,
)
from ykui.wording.remedies import later_fix_line, remedies_json
from ykui.wording.text import Explanation, Section, SectionKind, amounts, clock, section, span

# WAS why.wording.headlines
# The answer about one pod, in a few sentences.
#
# The headline comes first in the pod's explanation, and in the `message` of its JSON.


def headline(answer: PodAnswer) -> str:
    """Why the pod waits; or where it runs; or how it ended."""
    finding = answer.finding
    if isinstance(finding, Running):
        return _running(finding) + _coming_expiry(finding, answer.gang)
    if isinstance(finding, Ended):
        return _ended(finding)
    return " ".join([*too_large_lines(answer.too_large), blocker(finding)])


def _running(finding: Running) -> str:
    """For a pod that holds a node. It may have been told to leave, and `finding.leaving` then says why."""
    runs = f"It has run on {finding.node} since {clock(finding.since)}"
    if finding.placeholder:
        runs += f", in the place of {finding.placeholder}"
    elif finding.choice is None:  # No cycle chose its node.
        runs += ", and was already bound there when it arrived"
    if finding.eviction:
        return f"{runs}. {eviction_headline(finding.eviction)}"
    if finding.leaving:
        return f"{runs}. It is leaving: it {ENDINGS[finding.leaving]}{because(finding.cause)}."
    return f"{runs}."


def _coming_expiry(finding: Running, gang: Gang | None) -> str:
    """A sentence for a placeholder that is left over after its app has finished. For any other pod it is empty.

    Completing is YuniKorn's state for an app that has no real pod left. So a running pod of it is a placeholder.
    """
    if gang is None or not gang.completing or finding.leaving:
        return ""
    return f" Its app has finished and is Completing, so this placeholder is told to go at {clock(gang.deadline or 0)}."


def _ended(finding: Ended) -> str:
    """For a pod that is gone. For a placeholder, `finding.successor` is the real pod that took its place."""
    if finding.eviction:
        return f"{eviction_headline(finding.eviction)} It left {finding.node} at {clock(finding.at or 0)}."
    words = f"It {ENDINGS[finding.why]}"
    if finding.successor and finding.why == Why.REPLACED:
        words = f"It gave its place to {finding.successor}"
    if finding.node:
        words += f" on {finding.node}"
    else:
        words += " before it had a node"
    if finding.at is not None:
        words += f" at {clock(finding.at)}"
    return f"{words}{because(finding.cause)}."


# WAS why.wording.pods
# Puts together the whole answer about one pod, as text for `ykui why` and for the debugger.
#
# The simulator gives the facts in a `PodAnswer`. The other modules of this folder give the sentences of each section.
# The answer's `finding` says why the pod waits. It may also say that the pod is `Running`, has `Ended` or was
# `Rejected`.
# An `Eviction` has the facts about a pod that was preempted.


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
        from ykui.wording.remedies import tried_sections  # Imported here, so the debugger starts faster.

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


# WAS why.wording.pod_json
# The whole answer about one pod, as the JSON that docs/why.md describes.
#
# A `PodAnswer` has all that is known about the pod at the time `t`. `Remedies` has what a search for remedies found.
# A `LaterFix` is a quirk that harms the pod, and that a later release of YuniKorn does not have.


def pod_json(answer: PodAnswer, remedies: Remedies) -> dict[str, Any]:
    """What `ykui why --json` prints for a pod. A key that has no value is left out."""
    finding = answer.finding
    result = {"pod": answer.pod, "t": answer.t, "reason": finding.reason, "message": _message(answer, remedies)}
    result |= _facts(finding)
    if isinstance(finding, OverLimit) and finding.over:
        # `over` has an entry for each resource that is over the limit. The first is repeated at the top level.
        result |= asdict(finding.over[0])
    result |= {"quirks": quirks_of(answer), "request": answer.request, "waited": answer.waited}
    result |= _optional_parts(answer)
    result |= remedies_json(remedies)
    if remedies.later_fixes:
        result["fixed_later"] = [_later_fix(fix) for fix in remedies.later_fixes]
    return {key: value for key, value in result.items() if value is not None}


def _message(answer: PodAnswer, remedies: Remedies) -> str:
    """The main sentences of the explanation, as one text."""
    sentences = [headline(answer), *quirk_lines(answer.finding.quirks)]
    # `growth` says whether the autoscaler will add a node for the pod.
    if answer.growth:
        sentences += growth_lines(answer.growth, answer.pod) + quirk_lines(answer.growth.quirks)
    status, gang = answer.preemption, answer.gang
    # OTHER_CAUSE means that the pod lacks neither a node nor headroom, so preemption is not worth a sentence.
    if status and status.not_tried is not NotTried.OTHER_CAUSE:
        sentences += preemption_sentences(answer)
    if gang and status:  # Only a pending pod has a status of preemption.
        sentences += oversize_lines(gang)
    sentences += other_queue_lines(answer.other_queue)
    sentences += map(later_fix_line, remedies.later_fixes)
    return " ".join(sentences)


def _optional_parts(answer: PodAnswer) -> dict[str, Any]:
    """The keys that only some answers have."""
    parts: dict[str, Any] = {}
    if answer.too_large:  # The resources of which the pod asks for more than the largest node has.
        parts["too_large"] = [asdict(each) for each in answer.too_large]
    if answer.other_queue:  # Its app is not in the queue that it asked for.
        parts["other_queue"] = asdict(answer.other_queue)
    if answer.preemption:
        parts["preemption"] = _preemption(answer, answer.preemption)
    if answer.growth:
        parts["autoscaler"] = _facts(answer.growth)
    if answer.gang:
        parts["gang"] = _facts(answer.gang)
    if answer.holder:  # Another pod has reserved the node that this one needs, and cannot start there.
        parts["holder"] = _facts(answer.holder)
    return parts


def _preemption(answer: PodAnswer, status: Preemption) -> dict[str, Any]:
    """The value of the key `preemption`. Its reason is "due" if nothing prevents the next attempt from helping."""
    facts = _facts(status)
    reason = facts.pop("obstacle", "due")
    return {"reason": reason, "message": " ".join(preemption_sentences(answer))} | facts


def _later_fix(fix: LaterFix) -> dict[str, Any]:
    entry = CATALOGUE[fix.quirk]
    return {"quirk": fix.quirk, "fixed_in": entry.fixed_in, "ticket": entry.ticket, "starts_at": fix.starts_at}


def _facts(value: Any) -> dict[str, Any]:
    """The fields of an attrs object as a dict, with the objects inside it turned into dicts too."""
    return asdict(value, filter=_is_a_fact)


def _is_a_fact(field: Attribute[Any], value: object) -> bool:
    """Leaves out None, and the field `source`, which only says where a placement rule is in the config's file."""
    return value is not None and field.name != "source"
