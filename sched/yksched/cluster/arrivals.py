"""Handing apps and pods over to the scheduler: pending, already running, or with a reservation."""

from typing import Final

from yksched.cluster.jobs import Group, Job
from yksched.errors import InputError, Problem
from yksched.scheduler.admission import ImpossibleQueueError, submit
from yksched.scheduler.allocations import add_asks, add_running, reserve
from yksched.scheduler.app_states import Signal, count_as_starting, signal
from yksched.scheduler.placement import Submission
from yksched.scheduler.preemption.quota import note_running_arrival
from yksched.scheduler.state.apps import State
from yksched.scheduler.state.asks import Ask, PodTemplate
from yksched.scheduler.state.scheduler import Scheduler
from yksched.units import SECOND, duration_text

_LARGEST_BATCH: Final = 2000  # The most pods that arrive in one action. The limit keeps each step short.


def admit(scheduler: Scheduler, job: Job, submission: Submission, file: str) -> None:
    """Submit the app, and note the scheduler's verdict in the job."""
    try:
        job.admission = submit(scheduler, submission)
    except ImpossibleQueueError as error:
        raise InputError(Problem(file, str(error), job.spec.line, f"app {job.id}")) from None


def batch_from(number: int, group: Group, scheduler: Scheduler) -> range:
    """This pod, and the next ones that can arrive with it because only their names differ."""
    spec = group.spec
    has_own_node = number < spec.running_on.pods + spec.reserved_on.pods
    has_own_time = len(spec.ages) > 1 or bool(spec.delays)
    if group.is_replacement(number) or has_own_node or has_own_time or not scheduler.shortcuts.batch_arrivals:
        return range(number, number + 1)
    return range(number, min(group.size, number + _LARGEST_BATCH))


def hand_over(
    scheduler: Scheduler, job: Job, group: Group, batch: range, template: PodTemplate, created_at: int, file: str
) -> list[Ask]:
    """Give a batch of pods to the scheduler, and return their asks."""
    spec = group.spec
    names = spec.pod_names(job.id, batch)
    asks = _make_asks(scheduler, job, group, batch.start, names, template, created_at)
    job.pods.update(names)
    group.note_arrival(batch, names)

    if running_on := spec.running_on.of(batch.start):
        _add_running(scheduler, asks[0], running_on, file, spec.line)
    else:
        add_asks(scheduler, asks)
    if reserved_on := spec.reserved_on.of(batch.start - spec.running_on.pods):
        _restore_reservation(scheduler, asks[0], reserved_on)
    if job.spec.pinned:
        _restore_app_state(scheduler, job, asks[0])
    return asks


def _make_asks(
    scheduler: Scheduler, job: Job, group: Group, first: int, names: list[str], template: PodTemplate, created_at: int
) -> list[Ask]:
    app = scheduler.apps[job.id]
    waits_since = group.created_at(first)  # Earlier than its creation, if a quota has held it.
    assert waits_since is not None
    whole_second = created_at // SECOND * SECOND  # Kubernetes reports the time of creation in whole seconds.
    asks = [Ask(name, app, template, whole_second, waits_since) for name in names]
    if group.spec.has_preempted and not group.is_replacement(first):
        for ask in asks:
            ask.has_preempted = True
    return asks


def _add_running(scheduler: Scheduler, ask: Ask, node_name: str, file: str, line: int) -> None:
    node = scheduler.nodes.by_name.get(node_name)
    if node is None:
        when = duration_text(scheduler.now)
        cause = f"{ask.name} arrives at {when} running on '{node_name}', which does not exist at that time"
        raise InputError(Problem(file, cause, line))
    add_running(scheduler, ask, node)
    note_running_arrival(scheduler, ask.app.queue)


def _restore_reservation(scheduler: Scheduler, ask: Ask, node_name: str) -> None:
    """A node takes one reservation, or several if all of their pods have a required node."""
    node = scheduler.nodes.by_name.get(node_name)
    if node is None:
        return
    all_require_it = all(each.template.required_node for each in (ask, *node.reservations.values()))
    if not node.reservations or all_require_it:
        reserve(scheduler, ask, node)


def _restore_app_state(scheduler: Scheduler, job: Job, ask: Ask) -> None:
    """Make a pinned app running or starting, so that it counts against maxapplications as in its real cluster."""
    if job.spec.started and ask.app.state is State.ACCEPTED and scheduler.now == 0:
        signal(scheduler, ask.app, Signal.RUN)
    if ask.started or ask.reserved:
        count_as_starting(scheduler, ask.app)
