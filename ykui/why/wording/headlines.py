"""The answer about one pod, in a few sentences.

The headline comes first in the pod's explanation, and in the `message` of its JSON.
"""

from yksched.decisions import Why
from yksched.explain import Ended, Gang, PodAnswer, Running
from ykui.text import clock
from ykui.why.wording.blockers import blocker
from ykui.why.wording.endings import ENDINGS, because
from ykui.why.wording.evictions import eviction_headline
from ykui.why.wording.nodes import too_large_lines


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
