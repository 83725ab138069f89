"""The whole answer about one pod, as the JSON that docs/why.md describes.

A `PodAnswer` has all that is known about the pod at the time `t`. `Remedies` has what a search for remedies found.
A `LaterFix` is a quirk that harms the pod, and that a later release of YuniKorn does not have.
"""

from typing import Any

from attrs import Attribute, asdict

from yksched.explain import NotTried, OverLimit, PodAnswer, Preemption
from yksched.explain.remedies import LaterFix, Remedies
from yksched.rules import CATALOGUE
from ykui.why.wording.admission import other_queue_lines
from ykui.why.wording.gangs import oversize_lines
from ykui.why.wording.growth import growth_lines
from ykui.why.wording.headlines import headline
from ykui.why.wording.pods import preemption_sentences, quirks_of
from ykui.why.wording.quirks import quirk_lines
from ykui.why.wording.remedies import later_fix_line, remedies_json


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


def _is_a_fact(field: "Attribute[Any]", value: object) -> bool:
    """Leaves out None, and the field `source`, which only says where a placement rule is in the config's file."""
    return value is not None and field.name != "source"
