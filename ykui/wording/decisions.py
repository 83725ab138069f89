"""The sentences that say how a run differs from its golden. `ykui verify` and the debugger show them."""

from collections.abc import Iterator

from attrs import fields

from yksched.decisions import Decision, Op, Why
from yksched.explain.autoscaler import PoolNode
from yksched.explain.decisions import DecisionStory, Divergence, NodeStanding
from yksched.trace import Comparison, work_of
from ykui.wording.autoscaler import growth_lines, what_brought
from ykui.wording.blockers import gang_lines, obstacles, other_queue_lines, quirk_section, rejection, rule_lines
from ykui.wording.cycles import choice_sections
from ykui.wording.pods import headline
from ykui.wording.preemption import ENDINGS, because, eviction_headline, eviction_lines, eviction_quirks
from ykui.wording.text import Explanation, Section, SectionKind, clock, listing, section, span

# WAS why.wording.decisions.single
# The words for one decision of a trace: in one line, or as a whole explanation for the debugger.
#
# A `DecisionStory` is the decision with its *grounds*, which are the facts that led to it. Its *companions* are the
# other
# decisions of the same step. Which grounds are set depends on `op`, the kind of the decision.
# The *subject* of a decision is the pod or the app that it is about.

_COMPANIONS_SHOWN = 8
# YuniKorn's states of an app. In a sentence, each text follows the id of an app that has just entered the state.
_STATES = {
    "Accepted": "has a pod to schedule. It counts against maxapplications from its first decision",
    "Running": "runs: a real pod has started or arrived, or its gang has gathered",
    "Completing": "has nothing running or pending. It completes in 30 s, unless a pod arrives",
    "Completed": "has been idle long enough, and leaves its queue",
    "Failing": "is a hard gang that ran out of time",
    "Failed": "has lost its last placeholder, and leaves its queue",
    "Resuming": "is a soft gang that ran out of time. It goes on as an ordinary app once its placeholders have left",
}


def detail(decision: Decision) -> str:
    """What a decision says besides its time, kind, subject and node."""
    if decision.op is Op.END:
        return f"{decision.running:,} running, {decision.pending:,} pending"
    if decision.op is Op.PREEMPT:
        # `by` is the pod that preempts. Without one, the victim leaves to bring a queue down to its maximum.
        return f"for {decision.by or 'quota'}"
    if decision.placeholder:
        # The full name is app/pod, and only the second part is shown.
        return f"takes {decision.placeholder.rpartition('/')[2]}"
    return decision.queue or decision.why or decision.state or ""


def one_line(decision: Decision) -> str:
    parts = [decision.op, decision.subject, decision.node, detail(decision)]
    if decision.t is not None:
        parts.insert(0, clock(decision.t))
    return "  ".join(part for part in parts if part)


def decision_explanation(story: DecisionStory, number: int) -> Explanation:
    """What happened, why, and what else was decided in the same step.

    `number` is the decision's place in the trace, from 1.
    """
    title = f"decision {number:,}"
    if story.decision.t is not None:
        title += f" at {clock(story.decision.t)}"
    companions = [
        f"  {each.op} {each.subject or each.node} {detail(each)}" for each in story.companions[:_COMPANIONS_SHOWN]
    ]
    parts = grounds(story) + section("In the same step", companions)
    return Explanation(title, what_happened(story), tuple(parts))


def what_happened(story: DecisionStory) -> str:
    """The decision as a sentence."""
    decision = story.decision
    pod, node = decision.pod, decision.node
    if story.eviction:
        return eviction_headline(story.eviction, decision.subject)
    if story.rejection:
        return f"{decision.app} was rejected. {rejection(story.rejection)}"
    match decision.op:
        case Op.ALLOCATE:
            return _allocation(story)
        case Op.RESERVE:
            return f"{node} was reserved for {pod}. No other pod is placed there while that lasts."
        case Op.REPLACE:
            return f"{pod} takes the place of {decision.placeholder}, and starts on {node} once that has left."
        case Op.UNRESERVE:
            return f"The reservation of {node} for {pod} ended{because(decision.cause)}."
        case Op.EXPIRE:
            return f"The placeholder {pod} expired{because(decision.cause)}."
        case Op.RELEASE:
            return f"{pod} {ENDINGS[Why(decision.why or '')]}, and left {node}."
        case Op.ACCEPT:
            return f"{decision.app} was accepted into {decision.queue}."
        case Op.STATE:
            return f"{decision.app} {_STATES[decision.state or '']}."
        case Op.RECONFIGURE:
            return "A new config was loaded. Apps stay in their queues."
        case Op.REJECT_CONFIG:
            return "A new config was refused, so the old one stays in force."
        case Op.UNSCHEDULABLE:
            return f"{pod} was marked as unschedulable: it waits, and the maxima of its queues have room for it."
        case Op.SCALE_UP | Op.NODE_READY | Op.SCALE_DOWN if story.pool_node:
            return _change_of_pool(decision.op, story.pool_node)
    return f"The run is over, with {detail(decision)}."  # Op.END, the last decision of a trace.


def _change_of_pool(op: Op, node: PoolNode) -> str:
    """For a node that the autoscaler removes, that has booted, or that the autoscaler requests."""
    if op is Op.SCALE_DOWN:
        return f"{node.node} was removed from the pool {node.pool}, because it had been empty for {span(node.idle)}."
    if op is Op.NODE_READY:
        return f"{node.node} has booted, and joins the cluster. {what_brought(node)}"
    assert node.request is not None
    return f"{what_brought(node)} It is ready at {clock(node.request.ready_at)}."


def _allocation(story: DecisionStory) -> str:
    """A pod starts on a node because a cycle chose it, because a swap ends, or because it arrived with a node."""
    pod, node = story.decision.pod, story.decision.node
    if story.choice:
        return f"{pod} was placed on {node} in cycle {story.choice.cycle:,}."
    if any(each.op is Op.RELEASE for each in story.companions):  # RELEASE means that a pod has left its node.
        return f"{pod} started on {node}, now that its placeholder has left."
    return f"{pod} started on {node}, where it was already bound."


def grounds(story: DecisionStory) -> list[Section]:
    """The sections that say why the decision was made."""
    parts = choice_sections(story.choice)
    parts += section("Why this victim", eviction_lines(story.eviction), SectionKind.PREEMPTION)
    parts += quirk_section(eviction_quirks(story.eviction))
    parts += section("Autoscaler", growth_lines(story.growth, story.decision.subject))
    parts += section("Queue", other_queue_lines(story.other_queue))
    if story.rejection:
        parts += section("Placement rules", rule_lines(story.rejection.admission))
    if story.admission:
        parts += section("Placement rules", rule_lines(story.admission))
    parts += section("Gang", gang_lines(story.gang, story.decision.t or 0))
    return parts + section("Problems", map(str, story.problems))


# WAS why.wording.decisions.divergences
# The sentences that say how a run differs from its golden. `ykui verify` and the debugger show them.
#
# In a `Divergence`, `expected` is the golden's decision. `story` is the simulator's, with the facts that led to it.
# `pod` and `node` describe the pod and the node of the golden's decision, as they were just before that step.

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
