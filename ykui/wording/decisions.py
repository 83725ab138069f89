"""Why one decision was made, and how a run differs from its golden."""

from collections.abc import Iterator

from yksched.decisions import COMPARED_FIELDS, Decision, Op, Why
from yksched.explain.decisions import DecisionStory, Divergence, NodeCheck
from ykui.wording.apps import gang_lines, other_queue_lines, rejection, rule_lines
from ykui.wording.autoscaler import change_of_pool, scale_up_lines
from ykui.wording.blockers import obstacles
from ykui.wording.clock import Clock
from ykui.wording.cycles import NOT_REPRODUCED, choice_sections, key_text
from ykui.wording.pods import headline
from ykui.wording.preemption import eviction_headline, eviction_quirks, eviction_section
from ykui.wording.terms import ENDINGS, because, quirk_section
from ykui.wording.text import Explanation, Section, SectionKind, listing, section, share_text, span
from ykui.wording.traces import detail, one_line

_COMPANIONS_SHOWN = 8
_FIELD_NAMES = {"t": "time", "by": "preempting pod", "why": "reason"}
# Each follows the id of an app that has just entered the state.
_STATES = {
    "Accepted": "has a pod to schedule. It counts against maxapplications from its first decision",
    "Running": "runs: a real pod has started or arrived, or its gang has gathered",
    "Completing": "has nothing running or pending. It completes in 30 s, unless a pod arrives",
    "Completed": "has been idle long enough, and leaves its queue",
    "Failing": "is a hard gang that ran out of time",
    "Failed": "has lost its last placeholder, and leaves its queue",
    "Resuming": "is a soft gang that ran out of time. It goes on as an ordinary app once its placeholders have left",
}


def decision_explanation(story: DecisionStory, number: int, clock: Clock) -> Explanation:
    """`number` is the decision's place in the trace, from 1."""
    title = f"decision {number:,}"
    if story.decision.t is not None:
        title += f" at {clock(story.decision.t)}"
    companions = [
        f"  {each.op} {each.subject or each.node} {detail(each)}" for each in story.companions[:_COMPANIONS_SHOWN]
    ]
    parts = _grounds(story, clock) + section("In the same step", companions)
    return Explanation(title, _what_happened(story, clock), tuple(parts))


def _what_happened(story: DecisionStory, clock: Clock) -> str:
    decision = story.decision
    pod, node = decision.pod, decision.node
    if story.replayed is not None:
        instead = (
            listing([f"'{one_line(each, clock)}'" for each in story.replayed[:_COMPANIONS_SHOWN]]) or "no decision"
        )
        return f"'{one_line(decision, clock)}' cannot be explained. {NOT_REPRODUCED} The replay made {instead}."
    if story.eviction:
        return eviction_headline(story.eviction, clock, decision.subject)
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
        case _ if story.pool_node:
            return change_of_pool(decision, story.pool_node, clock)
    return f"The run is over, with {detail(decision)}."


def _allocation(story: DecisionStory) -> str:
    """A pod starts on a node because a cycle chose it, because a swap ends, or because it arrived with a node."""
    pod, node = story.decision.pod, story.decision.node
    if story.choice:
        return f"{pod} was placed on {node} in cycle {story.choice.cycle:,}."
    if any(each.op is Op.RELEASE for each in story.companions):
        return f"{pod} started on {node}, now that its placeholder has left."
    return f"{pod} started on {node}, where it was already bound."


def _grounds(story: DecisionStory, clock: Clock) -> list[Section]:
    parts = choice_sections(story.choice)
    parts += eviction_section(story.eviction)
    parts += quirk_section(eviction_quirks(story.eviction))
    parts += section("Autoscaler", scale_up_lines(story.scale_up, story.decision.subject, clock))
    parts += section("Queue", other_queue_lines(story.other_queue))
    if admission := story.rejection.admission if story.rejection else story.admission:
        parts += section("Placement rules", rule_lines(admission))
    parts += section("Gang", gang_lines(story.gang, story.decision.t or 0, clock))
    return parts + section("Problems", map(str, story.problems))


def divergence_explanation(divergence: Divergence, number: int, clock: Clock) -> Explanation:
    """`number` is the place of the first decision that differs, from 1."""
    expected, story = divergence.expected, divergence.story
    parts = section("Golden", [f"  {one_line(expected, clock)}"], SectionKind.GOLDEN)
    parts += section("Simulator", [f"  {one_line(story.decision, clock)}", _what_happened(story, clock)])
    parts += section("Against the golden's choice", _against_the_golden(divergence, clock))
    parts += _grounds(story, clock)
    title = f"decision {number:,} differs from the golden"
    return Explanation(title, _difference(expected, story.decision), tuple(parts))


def _difference(expected: Decision, actual: Decision) -> str:
    if expected.op is actual.op:
        different = [name for name in COMPARED_FIELDS if getattr(expected, name) != getattr(actual, name)]
        if different == ["node"]:
            return f"It has another node: {actual.node}, where the golden has {expected.node}."
        if different == ["t"] and actual.t is not None and expected.t is not None:
            side = "later" if actual.t > expected.t else "earlier"
            return f"It comes {span(abs(actual.t - expected.t))} {side} than in the golden."
        return f"It has another {listing([_FIELD_NAMES.get(name, name) for name in different])}."
    if expected.op is Op.END:
        return "The run goes on past the golden's end."
    if actual.op is Op.END:
        return "The run ends before the golden does."
    return "The golden has another decision here."


def _against_the_golden(divergence: Divergence, clock: Clock) -> Iterator[str]:
    """Why the simulator did not choose the golden's pod or node, as far as that is known."""
    expected, actual = divergence.expected, divergence.story.decision
    if divergence.unknown_pod:
        yield f"The scenario has no pod called {expected.pod}."
    if expected.t is not None and actual.t is not None and expected.t != actual.t:
        yield f"The golden's decision is at {clock(expected.t)}, and the simulator's at {clock(actual.t)}."
    if divergence.node:
        yield _golden_node(divergence.node)
    if divergence.pod:
        yield f"{expected.pod}, just before: {headline(divergence.pod, clock)}"


def _golden_node(check: NodeCheck) -> str:
    if not check.exists:
        return f"There was no node {check.node}."
    if check.miss:
        return f"The golden's node, {check.node}, {obstacles(check.miss)}."
    place = (
        f", with the score {key_text(check.score)}, number {check.place:,} in the order of nodes" if check.place else ""
    )
    return f"{check.node} would have taken it too: it was {share_text(check.used)} used{place}."
