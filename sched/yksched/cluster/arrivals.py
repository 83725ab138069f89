"""Handing apps and pods over to the scheduler: pending, already running, or with a reservation.

The workload calls these functions when an app is submitted, and when its pods arrive.
The pods of a group are numbered from 0. The first ones are `running_on` a node, and the next ones `reserved_on` one.
A number of `spec.count` or more belongs to a pod that was created again after one was lost.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from yksched.cluster.jobs import Group, Job
from yksched.errors import InputError, Problem
from yksched.scheduler.admission import submit
from yksched.scheduler.allocations import add_running
from yksched.scheduler.app_states import Signal, count_as_starting, signal
from yksched.scheduler.dynamic_queues import ImpossibleQueueError
from yksched.scheduler.pending import add_asks
from yksched.scheduler.placement import Submission
from yksched.scheduler.preemption.quota_deadlines import note_running_arrival
from yksched.scheduler.reservations import reserve
from yksched.scheduler.state.apps import State
from yksched.scheduler.state.asks import Ask, PodTemplate
from yksched.scheduler.state.scheduler import Scheduler
from yksched.units import SECOND, duration_text

if TYPE_CHECKING:
    from yksched.cluster.workload import Workload

LARGEST_BATCH = 2000  # The most pods that arrive in one action. The limit keeps each step short.


def admit(workload: Workload, job: Job, submission: Submission) -> None:
    """Submit the app, and note the scheduler's verdict in the job."""
    try:
        job.admission = submit(workload.scheduler, submission)
    except ImpossibleQueueError as error:
        raise InputError(Problem(workload.scenario.file, str(error), job.spec.line, f"app {job.id}")) from None


def numbers_arriving_with(number: int, group: Group, scheduler: Scheduler) -> range:
    """The pods that can be handed over together with this one, because only their names differ."""
    spec = group.spec
    is_created_again = number >= spec.count
    has_own_node = number < spec.running_on.pods + spec.reserved_on.pods
    has_own_time = len(spec.ages) > 1 or bool(spec.delays)
    if is_created_again or has_own_node or has_own_time or not scheduler.shortcuts.batch_arrivals:
        return range(number, number + 1)
    return range(number, min(spec.count, number + LARGEST_BATCH))


def hand_over(workload: Workload, job: Job, group: Group, numbers: range, template: PodTemplate) -> list[Ask]:
    """Make asks of these pods, give them to the scheduler, and return them.

    A pod that runs already, or has a reservation, always comes alone.
    """
    scheduler, spec = workload.scheduler, group.spec
    asks = _make_asks(workload, job, group, numbers, template)
    running_on = spec.running_on.of(numbers.start)
    reserved_on = spec.reserved_on.of(numbers.start - spec.running_on.pods)
    if running_on:
        _add_running(workload, asks[0], running_on, spec.line)
    else:
        add_asks(scheduler, asks)
    if reserved_on:
        _restore_reservation(scheduler, asks[0], reserved_on)
    if job.spec.pinned:
        _restore_app_state(scheduler, job, asks[0])
    return asks


def _make_asks(workload: Workload, job: Job, group: Group, numbers: range, template: PodTemplate) -> list[Ask]:
    app = workload.scheduler.apps[job.id]
    created_at = group.created_at(numbers.start)
    assert created_at is not None
    whole_second = created_at // SECOND * SECOND  # Kubernetes reports the time of creation in whole seconds.
    names = group.spec.pod_names(job.id, numbers)
    asks = [Ask(name, app, template, whole_second, created_at) for name in names]
    if group.spec.has_preempted and numbers.start < group.spec.count:
        for ask in asks:
            ask.has_preempted = True
    workload.pods.update(zip(names, asks, strict=True))
    job.pods.update(names)
    if group.spec.durations:
        _note_durations(group, numbers, names)
    group.note_arrival(numbers)
    return asks


def _note_durations(group: Group, numbers: range, names: list[str]) -> None:
    for number, name in zip(numbers, names, strict=True):
        if number in group.recreated:
            group.durations[name] = group.recreated[number].duration
        else:
            group.durations[name] = group.spec.duration_of(number)


def _add_running(workload: Workload, ask: Ask, node_name: str, line: int) -> None:
    """Put the pod on its node. `line` is that of the pod's group in the scenario, for the error message."""
    scheduler = workload.scheduler
    node = scheduler.nodes.by_name.get(node_name)
    if node is None:
        when = duration_text(scheduler.now)
        cause = f"{ask.name} arrives at {when} running on '{node_name}', which does not exist at that time"
        raise InputError(Problem(workload.scenario.file, cause, line))
    add_running(scheduler, ask, node)
    note_running_arrival(scheduler, ask.app.queue)


def _restore_reservation(scheduler: Scheduler, ask: Ask, node_name: str) -> None:
    """Reserve the node for the pod, if the node exists and has no reservation yet.

    As an exception, several pods can reserve one node if each of them has a required node.
    """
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
