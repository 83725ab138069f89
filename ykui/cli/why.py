"""`ykui why`: explains a pod and tries remedies for it, or says what has happened to an app, a queue or a node."""

from enum import StrEnum, auto
from pathlib import Path
from typing import Any

import click
from attrs import asdict, frozen

from yksched.engine.simulation import Simulation
from yksched.engine.time_machine import END, Goal, TimeMachine
from yksched.errors import InputError, Problem
from yksched.explain.autoscaler import pool_node
from yksched.explain.findings import PodAnswer
from yksched.explain.pods import UnknownPodError, explain_pod, find_pod, seek_last_change
from yksched.explain.remedies.model import Remedies
from yksched.explain.remedies.search import DEFAULT_BUDGET, find_remedies
from yksched.explain.waits.profile import WaitProfile
from yksched.explain.waits.recorder import WaitRecorder
from yksched.reading.fields import suggestion
from yksched.rules.releases import Rules
from yksched.scenario.model import Scenario
from yksched.units import SECOND, duration_text
from ykui.cli import options
from ykui.console import gauge_of, progress, say, say_explanation, say_json, say_sections
from ykui.wording.overviews import app_explanation, node_explanation, queue_explanation
from ykui.wording.pods import pod_explanation, pod_json
from ykui.wording.remedies import tried_sections
from ykui.wording.results import crash_note, endless_note, pinned_note
from ykui.wording.text import Explanation, clock
from ykui.wording.waits import app_life_sections, life_json, queue_life_sections

# WAS why.subjects
# `ykui why` for an app, a queue or a node: its state at one moment, and what happened to it until then.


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


# WAS why.command
# `ykui why`: explains a pod and tries remedies for it, or says what has happened to an app, a queue or a node.


@click.command("why")
@click.argument("name", metavar="SCENARIO")
@click.argument("subject", metavar="POD|APP|QUEUE|NODE")
@click.option("--at", type=options.duration, metavar="TIME", help="The simulated time to ask at. Default: the end.")
@click.option(
    "--remedy-time",
    type=options.duration,
    default=f"{DEFAULT_BUDGET:g}s",
    show_default=True,
    metavar="TIME",
    help="How long to try changes that would start the pod. 0 tries none.",
)
@options.config_option
@options.until_option
@options.yunikorn_option
@options.set_option
@options.json_option
def command(
    name: str,
    subject: str,
    at: int | None,
    remedy_time: int,
    config: Path | None,
    until: int | None,
    rules: Rules | None,
    overrides: dict[str, str],
    as_json: bool,
) -> None:
    """Say why a pod waits, runs where it does, or was evicted, and what would start it sooner.

    For an app or a queue, say where its waiting went. For a node, say what brought it and what keeps it.
    Pods have names like app/group-0, and queues like root.batch.

    \b
    Examples:
      ykui why queue-max-with-free-nodes job/worker-10
      ykui why old-reservation-blocks-preemption urgent/worker-0 --at 10m --json
      ykui why spark-teams root
    """
    scenario = options.open_scenario(name, config, until, rules, overrides)
    _check_time(name, scenario, at)
    time_machine = TimeMachine(scenario)
    try:
        find_pod(time_machine.simulation.workload, subject)  # Before the run, so that a wrong name is refused early.
    except UnknownPodError as error:
        _explain_other(name, time_machine.simulation, subject, at, as_json, error)
    else:
        _explain_pod(time_machine, subject, at, remedy_time, as_json)
    _say_notes(time_machine)


def _explain_pod(time_machine: TimeMachine, pod: str, at: int | None, remedy_time: int, as_json: bool) -> None:
    """Runs to the time `at`, and prints the answer with its remedies.

    Without `at`, it runs to the last time at which anything happens, or to the scenario's `until` if there is one.
    """
    with progress(gauge_of(time_machine.simulation)):
        if at is None:
            at = seek_last_change(time_machine)
        else:
            time_machine.seek(Goal("now", at))
    answer = explain_pod(time_machine, pod, at=at)
    if as_json:
        say_json(pod_json(answer, _remedies(time_machine, answer, remedy_time)))
    else:
        say_explanation(pod_explanation(answer))  # It is shown at once, while the remedies are still being tried.
        say_sections(tried_sections(_remedies(time_machine, answer, remedy_time)))


def _explain_other(
    file: str, simulation: Simulation, subject: str, at: int | None, as_json: bool, no_pod: UnknownPodError
) -> None:
    """Prints the answer for an app, a queue or a node. `file` names the scenario in errors.

    `no_pod` says that no pod has this name. It is reported if no app, queue or node has the name either.
    """
    kind = kind_of(subject, simulation)
    if kind is None:
        raise InputError(Problem(file, str(no_pod)))
    with progress(gauge_of(simulation)):
        profile = run_with_waits(simulation, at)
    if kind is Kind.QUEUE:
        _check_queue(file, subject.lower(), simulation, profile)
    report = report_on(kind, subject, simulation, profile)
    if as_json:
        say_json(report.data)
    else:
        say_explanation(report.explanation)


def _check_time(name: str, scenario: Scenario, at: int | None) -> None:
    """Refuses an --at that is after the end of the run."""
    if at is not None and scenario.until is not None and at > scenario.until:
        cause = f"the run ends at {duration_text(scenario.until)}, before --at; add --until {duration_text(at)}"
        raise InputError(Problem(name, cause))


def _check_queue(file: str, path: str, simulation: Simulation, profile: WaitProfile) -> None:
    """Refuses a path that names no queue. A dynamic queue that has been removed is accepted if an app was in it."""
    if simulation.scheduler.queue(path) is None and not profile.apps_in(path):
        known = {queue.path for queue in simulation.scheduler.root.subtree()} | set(profile.apps.values())
        raise InputError(Problem(file, f"there is no queue called '{path}'{suggestion(path, sorted(known))}"))


def _remedies(time_machine: TimeMachine, answer: PodAnswer, milliseconds: int) -> Remedies:
    """Searches for remedies. `milliseconds` limits the real time of the search. With 0, nothing is tried."""
    if not milliseconds:
        return Remedies(t=answer.t, done=True, needed=False)
    with progress(lambda: (None, "trying changes on a copy of the run")):  # None: the share that is done is unknown.
        return find_remedies(time_machine, answer.pod, answer.t, budget=milliseconds / SECOND)


def _say_notes(time_machine: TimeMachine) -> None:
    """Warns, on standard error, of an endless run, of crashes of YuniKorn, and of apps that are pinned in a rollout."""
    simulation = time_machine.simulation
    if simulation.endless:
        say(endless_note(simulation), "yellow", err=True)
    for crash in simulation.crashes:
        say(crash_note(crash, simulation.scenario.rules.release), "yellow", err=True)
    if simulation.scenario.rollout:
        say(pinned_note(simulation), "yellow", err=True)
