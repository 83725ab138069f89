"""`ykui why`."""

from pathlib import Path

import click

from yksched.engine.history import END, Goal, History
from yksched.errors import InputError, Problem
from yksched.explain.pods import UnknownPodError, explain_pod
from yksched.units import duration_text
from ykui.console import options
from ykui.console.output import say, say_explanation, say_json
from ykui.console.progress import gauge_of, progress
from ykui.run.wording import endless_note, pinned_note
from ykui.why.wording.pods import pod_explanation, pod_json


@click.command("why")
@click.argument("name", metavar="SCENARIO")
@click.argument("pod")
@click.option("--at", type=options.duration, metavar="TIME", help="The simulated time to ask at. Default: the end.")
@options.config_option
@options.until_option
@options.json_option
def command(name: str, pod: str, at: int | None, config: Path | None, until: int | None, as_json: bool) -> None:
    """Say why POD waits, runs where it does, or was evicted. Pods have names like app/group-0.

    \b
    Examples:
      ykui why queue-max-with-free-nodes job/worker-10
      ykui why old-reservation-blocks-preemption urgent/worker-0 --at 10m --json
    """
    scenario = options.open_scenario(name, config, until)
    if at is not None and scenario.until is not None and at > scenario.until:
        cause = f"the run ends at {duration_text(scenario.until)}, before --at; add --until {duration_text(at)}"
        raise InputError(Problem(name, cause))
    history = History(scenario)
    try:
        explain_pod(history, pod)  # A misspelt name should not cost a whole run.
    except UnknownPodError as error:
        raise InputError(Problem(name, str(error))) from None
    with progress(gauge_of(history.simulation)):
        history.seek(END if at is None else Goal("now", at))
    answer = explain_pod(history, pod, at=at)
    if as_json:
        say_json(pod_json(answer))
    else:
        say_explanation(pod_explanation(answer))
    if history.simulation.endless:
        say(endless_note(history.simulation), "yellow", err=True)
    if scenario.rollout:
        say(pinned_note(history.simulation), "yellow", err=True)
