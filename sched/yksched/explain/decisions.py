"""Why one line of the trace was written, and what stood against the line that a golden has in its place."""

from attrs import frozen

from yksched.decisions import Decision, Op
from yksched.engine.history import History
from yksched.errors import Problem
from yksched.explain.findings import Gang, NearMiss, PodAnswer, Rejected
from yksched.explain.gangs import gang_of
from yksched.explain.node_misses import near_miss
from yksched.explain.past import before_decision, choice_in, eviction_in, replay_decision
from yksched.explain.pods import UnknownPodError, explain_pod, rejection_of
from yksched.explain.visits import Choice, Eviction
from yksched.scenario.model import Reconfigure
from yksched.scheduler.admission import Admission


@frozen
class DecisionStory:
    decision: Decision
    companions: tuple[Decision, ...]  # The other lines of the same action or cycle.
    choice: Choice | None = None
    eviction: Eviction | None = None
    admission: Admission | None = None
    rejection: Rejected | None = None
    gang: Gang | None = None
    problems: tuple[Problem, ...] = ()


@frozen
class NodeStanding:
    """How a node stood for a pod. `miss` is None if it would have taken it."""

    node: str
    exists: bool
    miss: NearMiss | None = None
    used: float = 0.0
    place: int | None = None  # In the order of the open nodes.


@frozen
class Divergence:
    """`pod` and `node` are about the golden's choice, in the state just before the simulator made its own."""

    expected: Decision
    story: DecisionStory
    pod: PodAnswer | None = None
    node: NodeStanding | None = None
    unknown_pod: bool = False


def explain_decision(history: History, index: int) -> DecisionStory:
    decision = history.decisions[index]
    replay = replay_decision(history, index)
    workload = replay.after.workload
    ask = workload.pods.get(decision.subject)
    job = workload.jobs.get(decision.app or (ask.app.id if ask else decision.subject.rpartition("/")[0]))
    chosen = decision.op in (Op.ALLOCATE, Op.RESERVE, Op.REPLACE)
    return DecisionStory(
        decision=decision,
        companions=tuple(each for each in replay.story.decisions if each != decision),
        choice=choice_in(replay.story, decision) if chosen else None,
        eviction=eviction_in(replay, decision) if decision.op is Op.PREEMPT else None,
        admission=job.admission if job and decision.op is Op.ACCEPT else None,
        rejection=rejection_of(job) if job and decision.op is Op.REJECT else None,
        gang=gang_of(workload, job) if job and decision.op in (Op.EXPIRE, Op.STATE) else None,
        problems=_refused_config(history, index) if decision.op is Op.REJECT_CONFIG else (),
    )


def _refused_config(history: History, index: int) -> tuple[Problem, ...]:
    earlier = sum(each.op is Op.REJECT_CONFIG for each in history.decisions[:index])
    events = sorted(history.simulation.scenario.events, key=lambda event: event.at)
    changes = (event.change for event in events)
    return [change for change in changes if isinstance(change, Reconfigure) and not change.config][earlier].problems


def explain_divergence(history: History, index: int, expected: Decision) -> Divergence:
    story = explain_decision(history, index)
    if expected.pod is None:
        return Divergence(expected, story)
    before = before_decision(history, index)
    try:
        answer = explain_pod(history, expected.pod, before)
    except UnknownPodError:
        return Divergence(expected, story, unknown_pod=True)
    ask, pool = before.workload.pods.get(expected.pod), before.scheduler.nodes
    if ask is None or ask.node or expected.node is None or expected.op not in (Op.ALLOCATE, Op.RESERVE, Op.REPLACE):
        return Divergence(expected, story, answer)
    node = pool.by_name.get(expected.node)
    if node is None:
        return Divergence(expected, story, answer, NodeStanding(expected.node, exists=False))
    place = next((number for number, entry in enumerate(pool.open, 1) if entry[2] is node), None)
    used = 1.0 - node.score if pool.binpacking else node.score
    miss = near_miss(node, ask) if node.veto(ask) else None
    return Divergence(expected, story, answer, NodeStanding(node.name, True, miss, used, place))
