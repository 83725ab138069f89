"""Finds the apps that will be rejected, or will land in another queue than the one that they ask for.

`scenario_traps.py` calls it, and each such app becomes a warning.
"""

import math
from collections.abc import Iterator

from attrs import evolve

from yksched.cluster import Job
from yksched.engine import Simulation
from yksched.errors import Problem
from yksched.explain import other_queue_of, rejection_of
from yksched.scenario import Reconfigure, Scenario
from yksched.scheduler import ImpossibleQueueError, Scheduler, configure, submit
from ykui.check.traps import Trap
from ykui.why.wording.admission import rejection, rule_lines


def admission_traps(scenario: Scenario) -> Iterator[Problem]:
    """Submits one app of each entry of the scenario to a new scheduler, and runs no cycle.

    Apps that come after a `config` event are not judged.
    The order is that of a run: first the pinned apps, then the `rollout` (a config that is loaded at time 0), then all
    other apps.
    """
    first_reload = min((each.at for each in scenario.events if isinstance(each.change, Reconfigure)), default=math.inf)
    # An entry stands for `size` apps that are all alike. With `count=None` it stands for one.
    apps = tuple(evolve(app, count=None) for app in scenario.apps if app.size and app.at < first_reload)
    simulation = Simulation(evolve(scenario, nodes=(), events=(), apps=apps))
    jobs = sorted(simulation.workload.jobs.values(), key=lambda job: job.spec.at)

    yield from _submit_all([job for job in jobs if job.spec.pinned], simulation.scheduler, scenario.file)
    if scenario.rollout is not None:
        configure(simulation.scheduler, scenario.rollout)
    yield from _submit_all([job for job in jobs if not job.spec.pinned], simulation.scheduler, scenario.file)


def _submit_all(jobs: list[Job], scheduler: Scheduler, file: str) -> Iterator[Problem]:
    for job in jobs:
        cause = _submit(job, scheduler)
        if cause:
            yield Trap(job.spec.line, cause).located(file, f"app {job.id}")


def _submit(job: Job, scheduler: Scheduler) -> str | None:
    """Submits the job's app. Returns what went wrong, or None if nothing did."""
    try:
        # `first=True` means a new app, and not a completed one that gets another pod.
        # `rejection_of` and `other_queue_of` read the result from `job.admission`.
        job.admission = submit(scheduler, job.submission(first=True))
    except ImpossibleQueueError as error:
        return str(error)
    if job.admission.refusal:
        return f"it will be rejected. {rejection(rejection_of(job))}"
    other = other_queue_of(job)
    if other is None:
        return None
    steps = "; ".join(line.strip() for line in rule_lines(job.admission))
    return (
        f"it asks for the queue {other.asked}, but will be placed in {other.placed}. "
        f"Only the rule 'provided' reads what an app asks for, and the first queue that is found wins: {steps}"
    )
