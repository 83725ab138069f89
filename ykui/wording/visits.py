"""The words for the visits of a cycle: their names, their verdicts, and a sentence about each."""

from collections.abc import Collection

from yksched.decisions import Decision, Op
from yksched.explain.cycles import CycleStory, VictimSearch
from yksched.explain.visits import Level, Miss, Refusal, Tried, Visit, choice_of
from yksched.scheduler.cycle import Pass
from yksched.scheduler.gates import Gate
from yksched.scheduler.predicates import Veto
from ykui.wording.cycles import GATES, ask_steps
from ykui.wording.terms import VETOES
from ykui.wording.text import brief, listing, plural

# Each can follow "835 more, all".
REFUSALS: dict[Refusal, str] = {
    **{veto: VETOES[veto] for veto in Veto},
    Gate.QUEUE_APPS: "held by the queue's maxapplications",
    Gate.USER_APPS: "held by a user's or group's maxapplications",
    Gate.BACKOFF: "backed off",
    Gate.PLACEHOLDER: "waiting for a placeholder",
    Gate.USER_LIMIT: GATES[Gate.USER_LIMIT],
    Gate.QUEUE_LIMIT: GATES[Gate.QUEUE_LIMIT],
    Miss.NO_OPEN_NODE: "without an open node",
    Miss.NO_REQUIRED_NODE: "without the required node",
    Miss.OVERDRAWN: "refused by a queue above its maximum",
    Miss.NO_SWAP: "without a pod to swap",
}
_PASSES = {
    Pass.RESERVED: "Each pod that has reserved a node tries that node, and then the others.",
    Pass.PLACEHOLDER: "A real pod of a gang may take the place of a placeholder.",
    Pass.NORMAL: "Each app of each leaf tries its pending pods, until one starts or reserves a node.",
}


def label(visit: Visit) -> str:
    if visit.is_fold:
        return f"{len(visit.children):,} more"
    match visit.level:
        case Level.CYCLE:
            return f"cycle {int(visit.name):,}"
        case Level.PASS:
            return f"{visit.name} pass"
        case Level.POD if app := visit.enclosing(Level.APP):
            return visit.name.removeprefix(f"{app.name}/")
        case Level.RESERVATION:
            return f"reserve {visit.name}"
        case Level.SEARCH:
            return "search for victims"
    return visit.name


def verdict(visit: Visit) -> str:
    """What came of a visit, in a few words."""
    pod = visit.enclosing(Level.POD)
    search = pod.ask.search if pod and pod.ask else None
    if search and (visit.level is Level.SEARCH or (visit is pod and search.victims)):
        return search_outcome(search)
    if visit.decision is None:
        return _either(visit.refusals)
    if visit.level in (Level.NODE, Level.RESERVATION):
        return "fits" if visit.decision.op is Op.ALLOCATE else "reserved"
    return _deed(visit.decision)


def search_outcome(search: VictimSearch) -> str:
    if search.obstacle:
        return f"fails: {search.obstacle.replace('_', ' ')}"
    return f"preempts {plural(len(search.victims), 'pod')} on {search.node}"


def _either(refusals: Collection[Refusal]) -> str:
    return " or ".join(words for refusal, words in REFUSALS.items() if refusal in refusals)


def _deed(decision: Decision) -> str:
    verbs = {Op.ALLOCATE: "starts on", Op.RESERVE: "reserves", Op.REPLACE: "swaps on"}
    return f"{verbs[decision.op]} {decision.node}" if decision.op in verbs else "preempts"


def choice_text(decision: Decision | None) -> str:
    return f"{decision.subject} {_deed(decision)}" if decision else "no pod starts"


def outcome(story: CycleStory) -> str:
    """The cycle's choice, and how many other things it decided."""
    others = [decision.op for decision in story.decisions if decision.pod and decision is not choice_of(story)]
    counts = [f"{others.count(op):,} × {op}" for op in dict.fromkeys(others)]
    return ", ".join([choice_text(choice_of(story)), *counts])


def _tried_text(tried: Tried) -> str:
    return f"{plural(tried.apps, 'app')} and {plural(tried.nodes, 'node')}"


def other_counts(replayed: Tried, counted: Tried) -> str:
    return (
        f"Run again with empty caches, it tries {_tried_text(replayed)}, but the run counted {_tried_text(counted)}. "
        "So a cache was wrong, or the policy is not repeatable."
    )


def sentence(visit: Visit, story: CycleStory) -> str:
    """About the visit at the cursor."""
    if visit.is_fold:
        members = listing([member.name for member in visit.children], 3)
        return f"{members} went the same way. Step into them to see each."
    if visit.level in (Level.CYCLE, Level.END):
        counts = f"The cycle tries {_tried_text(visit.path()[0].tried)}"
        return f"{counts}: {outcome(story)}." if story.leaves else "Nothing is pending, so the cycle visits nothing."
    if visit.level is Level.PASS:
        return _PASSES[Pass(visit.name)]
    if visit.leaf:
        return (
            f"{len(visit.leaf.apps):,} of its {plural(len(visit.leaf.order), 'waiting app')} visited: {verdict(visit)}."
        )
    pod = visit.enclosing(Level.POD)
    if visit.decision and visit.decision.placeholder:
        swap = visit.decision
        return f"{swap.pod} takes the place of {swap.placeholder}, and starts on {swap.node} when that has left."
    if pod is None or pod.ask is None:
        return f"{visit.name}: {verdict(visit)}."
    steps = "; ".join(ask_steps(pod.ask)) or verdict(pod)
    return f"{pod.name} needs {brief(pod.ask.request)}: {steps}."
