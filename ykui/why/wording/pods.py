"""The whole answer about one pod, as text and as JSON."""

from typing import Any

from attrs import asdict

from yksched.decisions import Why
from yksched.explain import findings
from yksched.explain.findings import PodAnswer
from yksched.scheduler.preemption.search import Obstacle
from ykui.text import Explanation, amounts, clock, sections, span
from ykui.why.wording.admission import rule_lines
from ykui.why.wording.blockers import blocker, remedy
from ykui.why.wording.cycles import choice_sections
from ykui.why.wording.gangs import gang_lines, oversize_lines
from ykui.why.wording.preemption import eviction_headline, eviction_lines, preemption_lines, stuck_holder_lines
from ykui.why.wording.quirks import quirk_lines

ENDINGS = {
    Why.FINISHED: "finished",
    Why.PREEMPTED: "was preempted",
    Why.REPLACED: "gave its place to a real pod",
    Why.EXPIRED: "expired unused",
    Why.NODE_REMOVED: "lost its node",
    Why.KILLED: "was killed with its app",
}


def headline(answer: PodAnswer) -> str:
    finding = answer.finding
    if isinstance(finding, findings.Running):
        how = f", in the place of {finding.placeholder}" if finding.placeholder else ""
        how = how or ("" if finding.choice else ", where it was already bound")
        leaving = f" It is leaving: it {ENDINGS[Why(finding.leaving)]}." if finding.leaving else ""
        leaving = f" {eviction_headline(finding.eviction)}" if finding.eviction else leaving
        return f"It has run on {finding.node} since {clock(finding.since)}{how}.{leaving}"
    if isinstance(finding, findings.Ended):
        if finding.eviction:
            return f"{eviction_headline(finding.eviction)} It left {finding.node} at {clock(finding.at or 0)}."
        what = (
            f"gave its place to {finding.successor}"
            if finding.successor and finding.why == Why.REPLACED
            else ENDINGS[Why(finding.why)]
        )
        where = f" on {finding.node}" if finding.node else " while pending"
        return f"It {what}{where}" + (f" at {clock(finding.at)}." if finding.at is not None else ".")
    return " ".join([blocker(finding), *quirk_lines(finding.quirks)])


def preemption_sentences(answer: PodAnswer) -> list[str]:
    own = preemption_lines(answer.preemption, answer.request) if answer.preemption else []
    return own + (stuck_holder_lines(answer.holder) if answer.holder else [])


def pod_explanation(answer: PodAnswer) -> Explanation:
    finding = answer.finding
    waited = f", waiting for {span(answer.waited)}" if answer.waited is not None else ""
    eviction = finding.eviction if isinstance(finding, findings.Running | findings.Ended) else None
    return Explanation(
        f"{answer.pod} at {clock(answer.t)}: {finding.reason}{waited}",
        headline(answer),
        sections(
            ("Preemption", preemption_sentences(answer)),
            ("What would unblock it", [remedy(finding)]),
            ("Why this victim", eviction_lines(eviction) if eviction else ()),
            ("Placement rules", rule_lines(finding.admission) if isinstance(finding, findings.Rejected) else ()),
            ("Gang", gang_lines(answer.gang, answer.t)),
        )
        + choice_sections(finding.choice if isinstance(finding, findings.Running) else None)
        + sections(("Request", [amounts(answer.request)])),
    )


def pod_json(answer: PodAnswer) -> dict[str, Any]:
    finding, status = answer.finding, answer.preemption
    message = [headline(answer)]
    if status and status.obstacle is not Obstacle.NOT_TRIED:
        message += preemption_sentences(answer)
    if answer.gang and status:
        message += oversize_lines(answer.gang)
    result = {"pod": answer.pod, "t": answer.t, "reason": finding.reason, "message": " ".join(message)}
    result |= _facts(finding) | {"request": answer.request, "waited": answer.waited, "unblock": remedy(finding) or None}
    if isinstance(finding, findings.OverLimit) and finding.over:
        result |= asdict(finding.over[0])
    if status:
        words = " ".join(preemption_sentences(answer))
        result["preemption"] = {"reason": status.obstacle or "due", "message": words} | _facts(status, "obstacle")
    if answer.gang:
        result["gang"] = _facts(answer.gang)
    if answer.holder:
        result["holder"] = _facts(answer.holder)
    return {key: value for key, value in result.items() if value is not None}


def _facts(value: Any, *without: str) -> dict[str, Any]:
    """Without what is absent, and without the config's source, which is not data about the run."""
    return asdict(value, filter=lambda field, each: each is not None and field.name not in ("source", *without))
