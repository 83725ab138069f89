"""Why a decision was made: its step is run again on a copy, while a recorder watches.

The recorder gives a `CycleStory`: the leaves, apps and asks that the step visited, in order, and its decisions.
"""

from attrs import frozen

from yksched.decisions import Decision
from yksched.engine.simulation import Simulation
from yksched.engine.time_machine import Goal, TimeMachine
from yksched.explain.cycles import Choice, CycleStory, Eviction, VictimSearch, record_step
from yksched.resources import Resource


@frozen
class Replay:
    """One step that was run again. `story` is what the recorder saw, and `after` is the copy of the run after it."""

    story: CycleStory
    after: Simulation


@frozen
class SuccessfulSearch:
    """A search that found victims, with the queue and the request of the pod that it was for."""

    queue: str
    request: Resource
    search: VictimSearch


def before_decision(time_machine: TimeMachine, index: int) -> Simulation:
    """A copy of the run just before the step that made this decision, with the clock at the time of that step."""
    simulation = time_machine.fork(time_machine.just_before(index))
    simulation.wind_clock()
    return simulation


def replay_decision(time_machine: TimeMachine, index: int) -> Replay:
    """Takes the step that made this decision again."""
    simulation = before_decision(time_machine, index)
    return Replay(_record_afresh(simulation), simulation)


def explain_cycle(time_machine: TimeMachine, number: int) -> CycleStory:
    """What the cycle with this number visited. Even a cycle that was skipped as idle is really run."""
    simulation = time_machine.fork(Goal("cycle", number - 1))
    # Actions can come before the cycle. Their stories are dropped.
    while True:
        story = _record_afresh(simulation)
        if simulation.cycle >= number or simulation.finished:
            return story


def _record_afresh(simulation: Simulation) -> CycleStory:
    """Takes the next step of this copy, and returns what a recorder saw in it."""
    simulation.scheduler.forget_shortcuts()  # The recorder would not see a search whose result is remembered.
    return record_step(simulation)


def choice_in(story: CycleStory, decision: Decision) -> Choice | None:
    """Why the cycle chose this pod and this node. None if the decision came from an action."""
    if not story.leaves or not story.leaves[-1].apps or decision.apps_tried is None:
        return None
    # A cycle ends with its choice, so the chosen leaf and app are the last that it visited.
    leaf = story.leaves[-1]
    app = leaf.apps[-1]
    others_tried = {visit.pod for visit in story.ask_visits()} - {decision.pod}
    return Choice(
        cycle=story.cycle,
        during=leaf.during,
        binpacking=story.binpacking,
        queue=leaf.path,
        app=app.app,
        queue_order=tuple(rank for rank in story.queue_order if _parent_is_above(rank.path, leaf.path)),
        app_order=leaf.order,
        failed_before=len(others_tried),
        visit=next((visit for visit in app.asks if visit.pod == decision.pod), None),
    )


def _parent_is_above(path: str, leaf: str) -> bool:
    """Whether the parent of `path` is above `leaf`. True for the leaf, the queues above it, and their siblings."""
    parent = path.rpartition(".")[0]
    return leaf.startswith(f"{parent}.")


def eviction_in(replay: Replay, decision: Decision) -> Eviction:
    """Why the pod of this `preempt` decision was a victim."""
    at = decision.t or 0
    if decision.by is None:  # No pod needed the room. The victim's queue was above its maximum.
        enforcements = (each for each in replay.after.enforced if decision.pod in each.victims)
        originators_last = replay.after.scheduler.rules.quota_spares_originators
        return Eviction(at=at, enforcement=next(enforcements, None), originators_last=originators_last)
    found = successful_search_in(replay.story, decision.by)
    victim = next(each for each in found.search.victims if each.pod == decision.pod)
    return Eviction(
        at=at, by=decision.by, by_queue=found.queue, by_request=found.request, search=found.search, victim=victim
    )


def successful_search_in(story: CycleStory, pod: str) -> SuccessfulSearch:
    """The search by which this pod preempted others in the cycle."""
    for leaf in story.leaves:
        for visit in leaf.ask_visits():
            if visit.pod == pod and visit.search and visit.search.victims:
                return SuccessfulSearch(leaf.path, visit.request, visit.search)
    raise AssertionError(f"{pod} did not preempt in cycle {story.cycle}")
