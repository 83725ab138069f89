"""The words for one decision of a trace: in one line, or as a whole explanation for the debugger.

A `DecisionStory` is the decision with its *grounds*, which are the facts that led to it. Its *companions* are the other
decisions of the same step. Which grounds are set depends on `op`, the kind of the decision.
The *subject* of a decision is the pod or the app that it is about.
"""

from yksched.decisions import Decision, Op, Why
from yksched.explain import DecisionStory, PoolNode
from ykui.text import Explanation, Section, SectionKind, clock, span
from ykui.why.wording.admission import other_queue_lines, rejection, rule_lines
from ykui.why.wording.choices import choice_sections
from ykui.why.wording.endings import ENDINGS, because
from ykui.why.wording.evictions import eviction_headline, eviction_lines, eviction_quirks
from ykui.why.wording.gangs import gang_lines
from ykui.why.wording.growth import growth_lines, what_brought
from ykui.why.wording.quirks import quirk_section
from ykui.why.wording.sections import section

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
