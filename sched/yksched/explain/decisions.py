"""Why one decision was made, and why the simulator did not make the one that a golden has in its place."""

from attrs import evolve, frozen

from yksched.cluster.jobs import Job
from yksched.cluster.workload import Workload
from yksched.decisions import Decision, Op
from yksched.engine.time_machine import TimeMachine
from yksched.errors import Problem
from yksched.explain.admission import other_queue_of, rejection_of
from yksched.explain.autoscaler import Growth, PoolNode, growth_for, pool_node
from yksched.explain.blockers import near_miss
from yksched.explain.cycles import Choice, Eviction, share_in_use
from yksched.explain.findings import NearMiss, OtherQueue, PodAnswer, Rejected
from yksched.explain.gangs import Gang, gang_of
from yksched.explain.past import before_decision, choice_in, eviction_in, replay_decision
from yksched.explain.pods import UnknownPodError, explain_pod
from yksched.scenario.model import Reconfigure
from yksched.scheduler.admission import Admission
from yksched.scheduler.state.asks import Ask
from yksched.scheduler.state.scheduler import Scheduler

_CHOOSES_A_NODE = (Op.ALLOCATE, Op.RESERVE, Op.REPLACE)


@frozen
class DecisionStory:
    """A decision, with the facts that explain it. Which fields are set depends on the kind of decision."""

    decision: Decision
    companions: tuple[Decision, ...]  # The other decisions of the same action or cycle.
    choice: Choice | None = None  # For an allocation, a reservation or a swap: why this pod and this node.
    eviction: Eviction | None = None  # For a preemption: who needed the room, or which maximum was enforced.
    admission: Admission | None = None  # For an accepted app, as is the next field.
    other_queue: OtherQueue | None = None
    rejection: Rejected | None = None  # For a rejected app.
    gang: Gang | None = None  # For a placeholder that expires, or an app whose state changes.
    growth: Growth | None = None  # For a pod that is marked: whether the autoscaler will add a node for it.
    pool_node: PoolNode | None = None  # For a node that the autoscaler adds or removes.
    problems: tuple[Problem, ...] = ()  # For a config that was refused.


@frozen
class NodeStanding:
    """The state of one node, as one pending pod would have found it."""

    node: str
    exists: bool
    miss: NearMiss | None = None  # What keeps the pod off the node. None if the node would have taken it.
    used: float = 0.0  # The share of the node that is in use.
    place: int | None = None  # Its place in a walk, from 1. None if the node is not open.


@frozen
class Divergence:
    """A decision that differs from the golden, with the facts that explain the difference."""

    expected: Decision  # The decision that the golden has.
    story: DecisionStory  # The decision that the simulator made in its place.
    pod: PodAnswer | None = None  # The pod that `expected` names, just before this step.
    node: NodeStanding | None = None  # The node that `expected` names, just before this step.
    unknown_pod: bool = False  # The scenario has no pod with the name that `expected` has.


def explain_decision(time_machine: TimeMachine, index: int) -> DecisionStory:
    """Explains the decision with this index, counted from 0. Its step is run again on a copy, to see what happened."""
    decision = time_machine.decisions[index]
    replay = replay_decision(time_machine, index)
    story = DecisionStory(decision, tuple(each for each in replay.story.decisions if each != decision))
    if decision.op in _CHOOSES_A_NODE:
        return evolve(story, choice=choice_in(replay.story, decision))
    if decision.op is Op.PREEMPT:
        return evolve(story, eviction=eviction_in(replay, decision))
    if decision.op is Op.REJECT_CONFIG:
        return evolve(story, problems=_problems_of_refused_config(time_machine, index))
    workload = replay.after.workload
    if decision.op is Op.UNSCHEDULABLE:
        return evolve(story, growth=growth_for(workload, workload.pods[decision.subject]))
    if decision.op in (Op.SCALE_UP, Op.NODE_READY):
        return evolve(story, pool_node=pool_node(workload, decision.node or ""))
    if decision.op is Op.SCALE_DOWN:
        return evolve(story, pool_node=pool_node(before_decision(time_machine, index).workload, decision.node or ""))
    return _with_facts_of_app(story, workload)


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
    app_id = decision.subject.rpartition("/")[0]  # The pod has gone. Its name has the form app/pod.
    return workload.jobs.get(app_id)


def _problems_of_refused_config(time_machine: TimeMachine, index: int) -> tuple[Problem, ...]:
    """The n-th refusal in the trace belongs to the n-th event with a config that YuniKorn refuses."""
    earlier_refusals = sum(each.op is Op.REJECT_CONFIG for each in time_machine.decisions[:index])
    events = sorted(time_machine.simulation.scenario.events, key=lambda event: event.at)
    changes = [event.change for event in events]
    refused = [change for change in changes if isinstance(change, Reconfigure) and change.problems]
    return refused[earlier_refusals].problems


def explain_divergence(time_machine: TimeMachine, index: int, expected: Decision) -> Divergence:
    """Explains the decision with this index, and why the simulator did not make the `expected` one."""
    divergence = Divergence(expected, explain_decision(time_machine, index))
    if expected.pod is None:
        return divergence
    before = before_decision(time_machine, index)
    try:
        divergence = evolve(divergence, pod=explain_pod(time_machine, expected.pod, before))
    except UnknownPodError:
        return evolve(divergence, unknown_pod=True)
    ask = before.workload.pods.get(expected.pod)
    if ask is None or ask.node:  # The pod is not pending.
        return divergence
    if expected.node is None or expected.op not in _CHOOSES_A_NODE:
        return divergence
    return evolve(divergence, node=_node_standing(before.scheduler, expected.node, ask))


def _node_standing(scheduler: Scheduler, name: str, ask: Ask) -> NodeStanding:
    """Whether the node would take the ask now, how full it is, and where it comes in a walk."""
    node = scheduler.nodes.by_name.get(name)
    if node is None:
        return NodeStanding(name, exists=False)
    places = {each: place for place, (_, each, _) in enumerate(scheduler.nodes.open, 1)}
    standing = NodeStanding(name, exists=True, used=share_in_use(scheduler, node), place=places.get(name))
    if node.veto(ask):
        return evolve(standing, miss=near_miss(node, ask))
    return standing
