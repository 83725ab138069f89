"""Why one decision was made, and why the simulator did not make the one that a golden has in its place."""

from contextlib import closing

from attrs import evolve, frozen

from yksched.cluster.autoscaler import PoolNode
from yksched.cluster.jobs import Job
from yksched.cluster.workload import Workload
from yksched.decisions import Decision, Op
from yksched.engine.simulation import Simulation
from yksched.engine.time_machine import TimeMachine
from yksched.errors import Problem
from yksched.explain.apps import Gang, OtherQueue, gang_of, other_queue_of, rejection_of
from yksched.explain.autoscaler import ScaleUp, ScaleUps
from yksched.explain.cycles import score_of
from yksched.explain.findings import NearMiss, PodAnswer, Rejected
from yksched.explain.nodes import near_miss, share_in_use
from yksched.explain.past import Choice, Eviction, Replay, before_decision
from yksched.explain.pods import UnknownPodError, explain_pod
from yksched.scenario.events import Reconfigure
from yksched.scheduler.admission import Admission
from yksched.scheduler.predicates import node_veto
from yksched.scheduler.state.asks import Ask
from yksched.scheduler.state.scheduler import Scheduler

_CHOOSES_A_NODE = (Op.ALLOCATE, Op.RESERVE, Op.REPLACE)


@frozen
class DecisionStory:
    """A decision, with the facts that explain it. Which of them are set depends on its kind."""

    decision: Decision
    companions: tuple[Decision, ...]  # The other decisions of the same step.
    choice: Choice | None = None
    eviction: Eviction | None = None
    admission: Admission | None = None
    other_queue: OtherQueue | None = None
    rejection: Rejected | None = None
    gang: Gang | None = None
    scale_up: ScaleUp | None = None
    pool_node: PoolNode | None = None
    problems: tuple[Problem, ...] = ()  # Of a refused config.
    replayed: tuple[Decision, ...] | None = None  # Set if a replay did not make the decision: what it made instead.


@frozen
class NodeCheck:
    """One node, as a pending pod would have found it."""

    node: str
    exists: bool
    miss: NearMiss | None = None  # None if the node would have taken the pod.
    used: float = 0.0
    score: object = None
    place: int | None = None  # In a walk, from 1. None if the node is not open.


@frozen
class Divergence:
    """A decision that differs from the golden's. `pod` and `node` are the golden's, just before that step."""

    expected: Decision
    story: DecisionStory
    pod: PodAnswer | None = None
    node: NodeCheck | None = None
    unknown_pod: bool = False


def explain_decision(time_machine: TimeMachine, index: int) -> DecisionStory:
    with closing(Replay(time_machine, index)) as replay:
        decision, workload = replay.decision, replay.simulation.workload
        if not replay.is_faithful:
            return DecisionStory(decision, (), replayed=replay.story.decisions)
        story = DecisionStory(decision, tuple(each for each in replay.story.decisions if each != decision))
        match decision.op:
            case op if op in _CHOOSES_A_NODE:
                return evolve(story, choice=replay.choice())
            case Op.PREEMPT:
                return evolve(story, eviction=replay.eviction())
            case Op.REJECT_CONFIG:
                return evolve(story, problems=_problems_of_refused_config(time_machine, index))
            case Op.UNSCHEDULABLE:
                return evolve(story, scale_up=ScaleUps(workload).of(workload.pods[decision.subject]))
            case Op.SCALE_UP | Op.NODE_READY | Op.TAINT | Op.EVICT:
                return evolve(story, pool_node=_pool_node(replay.simulation, decision))
            case Op.SCALE_DOWN:
                with closing(before_decision(time_machine, index)) as before:
                    return evolve(story, pool_node=_pool_node(before, decision))
        return _with_facts_of_app(story, workload)


def explain_removal(time_machine: TimeMachine, node: str) -> DecisionStory | None:
    """None unless the autoscaler has removed this node by now."""
    decisions = time_machine.decisions[: time_machine.simulation.decision_count]
    removals = (index for index, each in enumerate(decisions) if each.node == node and each.op is Op.SCALE_DOWN)
    index = next(removals, None)
    return None if index is None else explain_decision(time_machine, index)


def explain_divergence(time_machine: TimeMachine, index: int, expected: Decision) -> Divergence:
    """Explains the decision with this index, and why the simulator did not make the expected one."""
    story = explain_decision(time_machine, index)
    if expected.pod is None:
        return Divergence(expected, story)
    with closing(before_decision(time_machine, index)) as before:
        try:
            answer = explain_pod(time_machine, expected.pod, before)
        except UnknownPodError:
            return Divergence(expected, story, unknown_pod=True)
        ask = before.workload.pods.get(expected.pod)
        if ask is None or ask.node or expected.node is None or expected.op not in _CHOOSES_A_NODE:
            return Divergence(expected, story, answer)
        return Divergence(expected, story, answer, _check_node(before.scheduler, expected.node, ask))


def _pool_node(simulation: Simulation, decision: Decision) -> PoolNode | None:
    return simulation.workload.autoscaler.explain_node(decision.node or "")


def _with_facts_of_app(story: DecisionStory, workload: Workload) -> DecisionStory:
    job = _job_of(story.decision, workload)
    if job is None:
        return story
    match story.decision.op:
        case Op.ACCEPT:
            return evolve(story, admission=job.admission, other_queue=other_queue_of(job))
        case Op.REJECT:
            return evolve(story, rejection=rejection_of(job))
        case Op.EXPIRE | Op.STATE:
            return evolve(story, gang=gang_of(workload, job))
    return story


def _job_of(decision: Decision, workload: Workload) -> Job | None:
    if decision.app:
        return workload.jobs.get(decision.app)
    if ask := workload.pods.get(decision.subject):
        return workload.jobs[ask.app.id]
    return workload.jobs.get(decision.subject.rpartition("/")[0])  # The pod has gone, and only its name is left.


def _problems_of_refused_config(time_machine: TimeMachine, index: int) -> tuple[Problem, ...]:
    """The n-th refusal in the trace belongs to the n-th event with a config that YuniKorn refuses."""
    earlier_refusals = sum(each.op is Op.REJECT_CONFIG for each in time_machine.decisions[:index])
    changes = [event.change for event in sorted(time_machine.simulation.scenario.events, key=lambda event: event.at)]
    refused = [change for change in changes if isinstance(change, Reconfigure) and change.problems]
    return refused[earlier_refusals].problems


def _check_node(scheduler: Scheduler, name: str, ask: Ask) -> NodeCheck:
    node = scheduler.nodes.by_name.get(name)
    if node is None:
        return NodeCheck(name, exists=False)
    if node_veto(node, ask):
        return NodeCheck(name, exists=True, miss=near_miss(node, ask))
    check = NodeCheck(name, exists=True, used=share_in_use(node))
    for place, (key, each, _) in enumerate(scheduler.walk_order(ask), 1):
        if each == name:
            return evolve(check, score=score_of(key), place=place)
    return check
