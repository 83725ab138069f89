"""`ykui why`: explains a pod and tries remedies for it, or says what has happened to an app, a queue or a node."""

from pathlib import Path

import click

from yksched.engine import Goal, History, Simulation
from yksched.errors import InputError, Problem
from yksched.explain import PodAnswer, UnknownPodError, explain_pod, find_pod, seek_last_change
from yksched.explain.remedies import DEFAULT_BUDGET, Remedies, find_remedies
from yksched.explain.waits import WaitProfile
from yksched.reading import suggestion
from yksched.rules import Rules
from yksched.scenario import Scenario
from yksched.units import SECOND, duration_text
from ykui.console import options
from ykui.console.output import say, say_explanation, say_json, say_sections
from ykui.console.progress import gauge_of, progress
from ykui.run.wording import crash_note, endless_note, pinned_note
from ykui.why.subjects import Kind, kind_of, report_on, run_with_waits
from ykui.why.wording.pod_json import pod_json
from ykui.why.wording.pods import pod_explanation
from ykui.why.wording.remedies import tried_sections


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
    history = History(scenario)
    try:
        find_pod(history.simulation.workload, subject)  # Before the run, so that a wrong name is refused early.
    except UnknownPodError as error:
        _explain_other(name, history.simulation, subject, at, as_json, error)
    else:
        _explain_pod(history, subject, at, remedy_time, as_json)
    _say_notes(history)


def _explain_pod(history: History, pod: str, at: int | None, remedy_time: int, as_json: bool) -> None:
    """Runs to the time `at`, and prints the answer with its remedies.

    Without `at`, it runs to the last time at which anything happens, or to the scenario's `until` if there is one.
    """
    with progress(gauge_of(history.simulation)):
        if at is None:
            at = seek_last_change(history)
        else:
            history.seek(Goal("now", at))
    answer = explain_pod(history, pod, at=at)
    if as_json:
        say_json(pod_json(answer, _remedies(history, answer, remedy_time)))
    else:
        say_explanation(pod_explanation(answer))  # It is shown at once, while the remedies are still being tried.
        say_sections(tried_sections(_remedies(history, answer, remedy_time)))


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


def _remedies(history: History, answer: PodAnswer, milliseconds: int) -> Remedies:
    """Searches for remedies. `milliseconds` limits the real time of the search. With 0, nothing is tried."""
    if not milliseconds:
        return Remedies(t=answer.t, done=True, needed=False)
    with progress(lambda: (None, "trying changes on a copy of the run")):  # None: the share that is done is unknown.
        return find_remedies(history, answer.pod, answer.t, budget=milliseconds / SECOND)


def _say_notes(history: History) -> None:
    """Warns, on standard error, of an endless run, of crashes of YuniKorn, and of apps that are pinned in a rollout."""
    simulation = history.simulation
    if simulation.endless:
        say(endless_note(simulation), "yellow", err=True)
    for crash in simulation.crashes:
        say(crash_note(crash, simulation.scenario.rules.release), "yellow", err=True)
    if simulation.scenario.rollout:
        say(pinned_note(simulation), "yellow", err=True)
