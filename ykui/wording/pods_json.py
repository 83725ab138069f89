"""The whole answer about one pod, as the JSON that docs/json.md describes."""

from typing import Any

from attrs import Attribute, asdict

from yksched.engine.simulation import Simulation
from yksched.explain.findings import OverLimit, PodAnswer
from yksched.explain.jobs import awaited_of, fatal_loss_of, together_of
from yksched.explain.preemption import NotTried
from yksched.explain.remedies.model import LaterFix, Remedies
from yksched.results.collector import ending_of
from yksched.results.model import Ending
from yksched.rules.catalogue import CATALOGUE
from ykui.wording.apps import other_queue_lines, oversize_lines
from ykui.wording.autoscaler import scale_up_lines
from ykui.wording.clock import Clock
from ykui.wording.pods import headline, preemption_sentences, quirks_of
from ykui.wording.remedies import later_fix_line, remedies_json
from ykui.wording.terms import quirk_lines


def pod_json(answer: PodAnswer, remedies: Remedies, clock: Clock) -> dict[str, Any]:
    """A key that has no value is left out."""
    finding = answer.finding
    result = {"pod": answer.pod, "t": answer.t, "reason": finding.reason, "message": _message(answer, remedies, clock)}
    result |= _facts(finding)
    if isinstance(finding, OverLimit) and finding.over:
        result |= asdict(finding.over[0])
    result |= {"quirks": quirks_of(answer), "request": answer.request, "waited": answer.waited}
    result |= _optional_parts(answer, clock)
    result |= remedies_json(remedies, clock)
    if remedies.later_fixes:
        result["fixed_later"] = [_later_fix(fix) for fix in remedies.later_fixes]
    if remedies.later_fixes_cut_short:
        result["fixed_later_cut_short"] = True
    return {key: value for key, value in result.items() if value is not None}


def job_json(simulation: Simulation, app: str, now: int) -> dict[str, Any]:
    """The facts about an app that the answer about one of its pods has too."""
    job = simulation.workload.jobs[app]
    parts = {
        "after_apps": awaited_of(simulation.workload, job, has_settled=ending_of(simulation) is Ending.SETTLED),
        "together": together_of(job, now),
        "failure": fatal_loss_of(job),
    }
    return {key: _facts(value) for key, value in parts.items() if value}


def _message(answer: PodAnswer, remedies: Remedies, clock: Clock) -> str:
    """The main sentences of the explanation, as one text."""
    sentences = [headline(answer, clock), *quirk_lines(answer.finding.quirks)]
    if answer.scale_up:
        sentences += scale_up_lines(answer.scale_up, answer.pod, clock) + quirk_lines(answer.scale_up.quirks)
    if answer.preemption and answer.preemption.not_tried is not NotTried.OTHER_CAUSE:
        sentences += preemption_sentences(answer, clock)
    if answer.preemption and answer.gang:
        sentences += oversize_lines(answer.gang)
    sentences += other_queue_lines(answer.other_queue)
    sentences += (later_fix_line(fix, clock) for fix in remedies.later_fixes)
    return " ".join(sentences)


def _optional_parts(answer: PodAnswer, clock: Clock) -> dict[str, Any]:
    parts: dict[str, Any] = {}
    if answer.too_large:
        parts["too_large"] = [asdict(each) for each in answer.too_large]
    if answer.other_queue:
        parts["other_queue"] = asdict(answer.other_queue)
    if answer.preemption:
        facts = _facts(answer.preemption)
        reason = facts.pop("obstacle", "due")
        parts["preemption"] = {"reason": reason, "message": " ".join(preemption_sentences(answer, clock))} | facts
    if answer.scale_up:
        facts = _facts(answer.scale_up)
        parts["autoscaler"] = {"prospect": facts.pop("status")} | facts
    if answer.gang:
        parts["gang"] = _facts(answer.gang)
    if answer.together:
        parts["together"] = _facts(answer.together)
    if answer.failure:
        parts["failure"] = _facts(answer.failure)
    if answer.holder:
        parts["holder"] = _facts(answer.holder)
    return parts


def _later_fix(fix: LaterFix) -> dict[str, Any]:
    entry = CATALOGUE[fix.quirk]
    return {"quirk": fix.quirk, "fixed_in": entry.fixed_in, "ticket": entry.ticket, "starts_at": fix.starts_at}


def _facts(value: Any) -> dict[str, Any]:
    return asdict(value, filter=_is_fact)


def _is_fact(field: "Attribute[Any]", value: object) -> bool:
    """The field `source` only says where a placement rule is in the config's file."""
    return value is not None and field.name != "source" and field.metadata.get("in_json", True)
