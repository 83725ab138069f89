"""One line of a trace, and a difference from the golden."""

from collections.abc import Iterator

from attrs import fields_dict

from yksched.decisions import Decision, Op, Why
from yksched.explain.decisions import DecisionStory, Divergence, NodeStanding
from yksched.trace.compare import Comparison, work_of
from ykui.text import Explanation, Section, clock, listing, sections
from ykui.why.wording.admission import rejection, rejection_remedy, rule_lines
from ykui.why.wording.blockers import obstacles
from ykui.why.wording.cycles import choice_sections
from ykui.why.wording.gangs import gang_lines
from ykui.why.wording.pods import ENDINGS, headline
from ykui.why.wording.preemption import eviction_headline, eviction_lines

_STATES = {
    "Accepted": "has a pod to schedule, and counts against maxapplications from its first decision",
    "Running": "runs: a real pod has started or arrived, or its gang has gathered",
    "Completing": "has nothing running or pending, and completes in 30 s unless a pod arrives",
    "Completed": "has been idle long enough, and leaves its queue",
    "Failing": "is a hard gang that ran out of time",
    "Failed": "has lost its last placeholder, and leaves its queue",
    "Resuming": "is a soft gang that ran out of time; it goes on as an ordinary app once its placeholders have left",
}


def detail(decision: Decision) -> str:
    """What a line says besides its time, kind, subject and node."""
    if decision.op is Op.END:
        return f"{decision.running:,} running, {decision.pending:,} pending"
    if decision.op is Op.PREEMPT:
        return f"for {decision.by}" if decision.by else "for quota"
    if decision.placeholder:
        return f"takes {decision.placeholder.rpartition('/')[2]}"
    return decision.queue or decision.why or decision.state or ""


def one_line(decision: Decision) -> str:
    time = "" if decision.t is None else clock(decision.t)
    return "  ".join(filter(None, (time, decision.op, decision.subject, decision.node, detail(decision))))


def _what_happened(story: DecisionStory) -> str:
    decision = story.decision
    pod, node = decision.pod, decision.node
    if story.eviction:
        return eviction_headline(story.eviction, decision.subject)
    if story.rejection:
        return f"{decision.app} was rejected. {rejection(story.rejection)}"
    match decision.op:
        case Op.ALLOCATE if story.choice:
            return f"{pod} was placed on {node} in cycle {story.choice.cycle:,}."
        case Op.ALLOCATE:
            swapped = any(each.op is Op.RELEASE for each in story.companions)
            return f"{pod} started on {node}, " + (
                "now that its placeholder has left." if swapped else "where it was already bound."
            )
        case Op.RESERVE:
            return f"{node} was reserved for {pod}: no other pod is placed there until it is."
        case Op.REPLACE:
            return f"{pod} takes the place of {decision.placeholder}, and starts on {node} once that has left."
        case Op.UNRESERVE:
            return f"The reservation of {node} for {pod} ended: {_why_unreserved(story)}."
        case Op.EXPIRE if decision.apps_tried is not None:
            return f"{pod} was dropped, because the real pod that should take its place is larger."
        case Op.EXPIRE:
            return f"{pod} was dropped, because its gang's time ran out or its app is completing."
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
    return f"The run is over, with {detail(decision)}."


def _why_unreserved(story: DecisionStory) -> str:
    for each in story.companions:
        if each.pod == story.decision.pod and each.op in (Op.ALLOCATE, Op.RESERVE, Op.EXPIRE):
            return "the placeholder expired" if each.op is Op.EXPIRE else f"the pod got {each.node}"
        if each.node == story.decision.node and each.op in (Op.ALLOCATE, Op.RESERVE):
            return f"{each.pod} took precedence"
    if story.decision.apps_tried is None:
        return "the pod was deleted, or the node removed"
    return "after two hours it had no headroom, or stood in the way of a higher priority"


def _grounds(story: DecisionStory) -> tuple[Section, ...]:
    admission = story.rejection.admission if story.rejection else story.admission
    return choice_sections(story.choice) + sections(
        ("Why this victim", eviction_lines(story.eviction) if story.eviction else ()),
        ("Placement rules", rule_lines(admission) if admission else ()),
        ("What would admit it", [rejection_remedy(story.rejection)] if story.rejection else ()),
        ("Gang", gang_lines(story.gang, story.decision.t or 0)),
        ("Problems", map(str, story.problems)),
    )


def decision_explanation(story: DecisionStory, number: int) -> Explanation:
    along = (f"  {each.op} {each.subject} {detail(each)}" for each in story.companions[:8])
    when = "" if story.decision.t is None else f" at {clock(story.decision.t)}"
    parts = _grounds(story) + sections(("In the same step", along))
    return Explanation(f"decision {number:,}{when}", _what_happened(story), parts)


def divergence_explanation(divergence: Divergence, number: int) -> Explanation:
    expected, story = divergence.expected, divergence.story
    keys = [key for key in fields_dict(Decision) if getattr(expected, key) != getattr(story.decision, key)]
    different = [{"t": "time", "op": "kind"}.get(key, key) for key in keys if fields_dict(Decision)[key].eq]
    summary = (
        "The golden has another decision here." if "kind" in different else f"It has another {listing(different)}."
    )
    if Op.END in (expected.op, story.decision.op) and expected.op is not story.decision.op:
        summary = (
            "The run goes on past the golden's end."
            if expected.op is Op.END
            else "The run ends before the golden does."
        )
    return Explanation(
        f"decision {number:,} differs from the golden",
        summary,
        sections(
            ("Golden", [f"  {one_line(expected)}"]),
            ("Simulator", [f"  {one_line(story.decision)}", _what_happened(story)]),
            ("Against the golden's choice", _against(divergence)),
        )
        + _grounds(story),
    )


def _against(divergence: Divergence) -> Iterator[str]:
    expected, actual = divergence.expected, divergence.story.decision
    if divergence.unknown_pod:
        yield f"The scenario has no pod called {expected.pod}."
    if expected.t is not None and actual.t is not None and expected.t != actual.t:
        yield f"The golden's line is at {clock(expected.t)}, and the simulator's at {clock(actual.t)}."
    if divergence.node:
        yield _node_standing(divergence.node)
    if divergence.pod:
        yield f"{expected.pod}, just before: {headline(divergence.pod)}"


def _node_standing(standing: NodeStanding) -> str:
    if not standing.exists:
        return f"There was no node {standing.node}."
    if standing.miss:
        return f"The golden's node, {standing.node}, {listing(list(obstacles(standing.miss)))}."
    place = f", number {standing.place:,} in the order of nodes" if standing.place else ""
    return f"{standing.node} would have taken it too: it was {standing.used:.0%} used{place}."


def work_change(comparison: Comparison) -> str:
    old, new = work_of(comparison.expected), work_of(comparison.actual)
    changes = [
        f"{abs(after - before) / before:.0%} {'fewer' if after < before else 'more'} {what} tried"
        if before and abs(after - before) * 100 >= before
        else f"{after:,} {what} tried in place of {before:,}"
        for what, before, after in (
            ("apps", old.apps_tried, new.apps_tried),
            ("nodes", old.nodes_tried, new.nodes_tried),
        )
        if before != after
    ]
    return f"same decisions, {' and '.join(changes) or 'the same work in other cycles'}"
