"""Why a decision was made: its step is run again on a copy, with a recorder watching."""

from attrs import frozen

from yksched.decisions import Decision
from yksched.engine.history import Goal, History
from yksched.engine.simulation import Simulation
from yksched.explain.recorder import record_step
from yksched.explain.visits import AskVisit, Choice, CycleStory, Eviction, LeafVisit


@frozen
class Replay:
    """`after` is the copy, just after the step."""

    story: CycleStory
    after: Simulation


def before_decision(history: History, index: int) -> Simulation:
    simulation = history.fork(Goal("tick", history.ticks[index] - 1))
    simulation.wind_clock()
    return simulation


def replay_decision(history: History, index: int) -> Replay:
    simulation = before_decision(history, index)
    return Replay(_record_afresh(simulation), simulation)


def explain_cycle(history: History, number: int) -> CycleStory:
    """Even a cycle that was skipped as idle is really run."""
    simulation = history.fork(Goal("cycle", number - 1))
    while True:
        story = _record_afresh(simulation)
        if simulation.cycle >= number or simulation.finished:
            return story


def _record_afresh(simulation: Simulation) -> CycleStory:
    simulation.scheduler.forget_shortcuts()  # A remembered search would not be shown.
    return record_step(simulation)


def choice_in(story: CycleStory, decision: Decision) -> Choice | None:
    """None unless the cycle ended on this decision."""
    if not story.leaves or not story.leaves[-1].apps or decision.apps_tried is None:
        return None
    leaf = story.leaves[-1]
    visits = [ask for each in story.leaves for app in each.apps for ask in app.asks]
    own = next((ask for ask in leaf.apps[-1].asks if ask.pod == decision.pod), None)
    levels = {leaf.path[:end] for end, letter in enumerate(leaf.path) if letter == "."}
    return Choice(
        cycle=story.cycle,
        during=leaf.during,
        binpacking=story.binpacking,
        queue=leaf.path,
        app=leaf.apps[-1].app,
        queue_order=tuple(rank for rank in story.queue_order if rank.path.rpartition(".")[0] in levels),
        app_order=leaf.order,
        failed_before=len({ask.pod for ask in visits} - {decision.pod}),
        visit=own,
    )


def eviction_in(replay: Replay, decision: Decision) -> Eviction:
    at = decision.t or 0
    if decision.by is None:
        enforced = (each for each in replay.after.enforced if decision.pod in each.victims)
        return Eviction(at, enforcement=next(enforced, None))
    leaf, ask = hunter_in(replay.story, decision.by)
    assert ask.hunt is not None
    victim = next(each for each in ask.hunt.victims if each.pod == decision.pod)
    return Eviction(at, decision.by, leaf.path, ask.request, ask.hunt, victim)


def hunter_in(story: CycleStory, pod: str) -> tuple[LeafVisit, AskVisit]:
    visits = ((leaf, ask) for leaf in story.leaves for app in leaf.apps for ask in app.asks)
    return next((leaf, ask) for leaf, ask in visits if ask.pod == pod and ask.hunt and ask.hunt.victims)
