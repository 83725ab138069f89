"""`ykui why` for an app, a queue or a node: its state at one moment, and what happened to it until then."""

from enum import StrEnum, auto
from typing import Any

from attrs import asdict, frozen

from yksched.engine import END, Goal, Simulation
from yksched.explain import pool_node
from yksched.explain.waits import WaitProfile, WaitRecorder
from ykui.text import Explanation, clock
from ykui.why.wording.lives import app_life_sections, life_json, queue_life_sections
from ykui.why.wording.overviews import app_explanation, node_explanation, queue_explanation


class Kind(StrEnum):
    APP = auto()
    QUEUE = auto()
    NODE = auto()


@frozen
class Report:
    """The same answer as text and as JSON."""

    explanation: Explanation
    data: dict[str, Any]


def kind_of(name: str, simulation: Simulation) -> Kind | None:
    """What the name stands for, or None if it is not known.

    This is asked before the run, when dynamic queues and the later nodes of pools do not exist yet.
    So any path that begins with root counts as a queue, and a pool's name with any number counts as a node.
    """
    scenario = simulation.scenario
    if name in simulation.workload.jobs:
        return Kind.APP
    pool_name, _, number = name.rpartition("-")
    if number.isdecimal() and any(pool.name == pool_name for pool in scenario.pools):
        return Kind.NODE
    if any(name in group.names() for group in scenario.all_nodes):
        return Kind.NODE
    if name.lower().partition(".")[0] == "root" and "/" not in name:
        return Kind.QUEUE
    return None


def run_with_waits(simulation: Simulation, at: int | None) -> WaitProfile:
    """Runs a new simulation up to the time `at`, or else to its end. Returns how long pods waited, and for what."""
    recorder = WaitRecorder()
    goal = END
    if at is not None:
        goal = Goal("now", at)
    # `cycles` is the number of idle cycles that the next step may skip. It is 0 at the goal.
    while cycles := goal.cycles_to_go(simulation):
        recorder.record(simulation, simulation.step(None, cycles))  # None: no log of cycles is kept.
    if simulation.endless:  # It was stopped because it would never end, so it may not have reached `at`.
        return recorder.profile(simulation)
    return recorder.profile(simulation, until=at)


def report_on(kind: Kind, name: str, simulation: Simulation, profile: WaitProfile) -> Report:
    """The answer about one subject. `profile` is what `run_with_waits` returned for this simulation."""
    match kind:
        case Kind.APP:
            explanation = app_explanation(simulation, name)
            past, facts = app_life_sections(profile, name), life_json(profile, app=name)
        case Kind.QUEUE:
            name = name.lower()
            explanation = queue_explanation(simulation, name)
            past, facts = queue_life_sections(profile, name), life_json(profile, queue=name)
        case Kind.NODE:
            explanation = node_explanation(simulation, name)
            past, facts = [], _node_facts(simulation, name)
    title = f"{name} at {clock(profile.until)}"
    explanation = explanation._replace(title=title, sections=(*past, *explanation.sections))
    return Report(explanation, {kind: name, "t": profile.until, "message": explanation.headline} | facts)


def _node_facts(simulation: Simulation, name: str) -> dict[str, Any]:
    """The extra JSON keys that say why a node of a pool is there. Any other node has none."""
    found = pool_node(simulation.workload, name)
    if found is None:
        return {}
    return asdict(found)
