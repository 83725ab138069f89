"""The sentences that say how a run differs from its golden. `ykui verify` and the debugger show them.

In a `Divergence`, `expected` is the golden's decision. `story` is the simulator's, with the facts that led to it.
`pod` and `node` describe the pod and the node of the golden's decision, as they were just before that step.
"""

from collections.abc import Iterator

from attrs import fields

from yksched.decisions import Decision, Op
from yksched.explain import Divergence, NodeStanding
from yksched.trace import Comparison, work_of
from ykui.text import Explanation, SectionKind, clock, listing
from ykui.why.wording.decisions.single import grounds, one_line, what_happened
from ykui.why.wording.headlines import headline
from ykui.why.wording.nodes import obstacles
from ykui.why.wording.sections import section

# The words for those fields of a `Decision` whose names would not be clear to a user.
_FIELD_NAMES = {"t": "time", "by": "preempting pod", "why": "reason"}
_SMALLEST_SHARE = 0.01  # A smaller change is given as two counts, because it would be shown as 0%.


def divergence_explanation(divergence: Divergence, number: int) -> Explanation:
    """Shows the golden's decision and the simulator's, and why the simulator decided as it did.

    `number` is the place of the first decision that differs, from 1.
    """
    expected, story = divergence.expected, divergence.story
    parts = section("Golden", [f"  {one_line(expected)}"], SectionKind.GOLDEN)
    parts += section("Simulator", [f"  {one_line(story.decision)}", what_happened(story)])
    parts += section("Against the golden's choice", _against_the_golden(divergence))
    parts += grounds(story)
    title = f"decision {number:,} differs from the golden"
    return Explanation(title, _difference(expected, story.decision), tuple(parts))


def _difference(expected: Decision, actual: Decision) -> str:
    """One sentence that says how the two decisions differ. `op` is the kind of a decision, and END closes a trace."""
    if expected.op is actual.op:
        # Only the fields that `==` compares. That leaves out, for example, the tried counts.
        compared = [field.name for field in fields(Decision) if field.eq]
        different = [name for name in compared if getattr(expected, name) != getattr(actual, name)]
        return f"It has another {listing([_FIELD_NAMES.get(name, name) for name in different])}."
    if expected.op is Op.END:
        return "The run goes on past the golden's end."
    if actual.op is Op.END:
        return "The run ends before the golden does."
    return "The golden has another decision here."


def _against_the_golden(divergence: Divergence) -> Iterator[str]:
    """Why the simulator did not choose the golden's pod or node, as far as that is known."""
    expected, actual = divergence.expected, divergence.story.decision
    if divergence.unknown_pod:
        yield f"The scenario has no pod called {expected.pod}."
    if expected.t is not None and actual.t is not None and expected.t != actual.t:
        yield f"The golden's decision is at {clock(expected.t)}, and the simulator's at {clock(actual.t)}."
    if divergence.node:
        yield _node_standing(divergence.node)
    if divergence.pod:
        yield f"{expected.pod}, just before: {headline(divergence.pod)}"


def _node_standing(standing: NodeStanding) -> str:
    """Whether the golden's node would have taken the pod. `standing.miss` has all that kept the pod off it."""
    if not standing.exists:
        return f"There was no node {standing.node}."
    if standing.miss:
        return f"The golden's node, {standing.node}, {obstacles(standing.miss)}."
    words = f"{standing.node} would have taken it too: it was {standing.used:.0%} used"
    if standing.place:
        words += f", number {standing.place:,} in the order of nodes"
    return f"{words}."


def work_change(comparison: Comparison) -> str:
    """For two traces that have the same decisions, but other counts of apps and nodes tried. Those counts are *work*.

    `work_of` adds them up over a trace. The sums can be equal although single cycles differ.
    """
    old, new = work_of(comparison.expected), work_of(comparison.actual)
    changes = []
    if old.apps_tried != new.apps_tried:
        changes.append(_count_change("apps", old.apps_tried, new.apps_tried))
    if old.nodes_tried != new.nodes_tried:
        changes.append(_count_change("nodes", old.nodes_tried, new.nodes_tried))
    return f"same decisions, {' and '.join(changes) or 'the same work in other cycles'}"


def _count_change(things: str, before: int, after: int) -> str:
    difference = abs(after - before)
    if not before or difference / before < _SMALLEST_SHARE:
        return f"{after:,} {things} tried in place of {before:,}"
    if after < before:
        return f"{difference / before:.0%} fewer {things} tried"
    return f"{difference / before:.0%} more {things} tried"
