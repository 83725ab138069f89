"""Runs on past the horizon, to find out what becomes of the apps that have not finished.

No further app arrives. Those that have arrived go on whole, with their executors, their restarts and the apps that come
after them, and so do the scenario's later events.
So the figures are those that the scenario would give without `until` and its later apps.

Work that a recording cut off runs for ever in the scenario, though it really ended at some time. Past the horizon it
ends at once instead. That is the best case: a pod that still never starts is starved, and other waits are lower bounds.
"""

from collections.abc import Callable, Iterator, Sequence

from yksched.cluster.jobs import Deletion, Group, Job
from yksched.cluster.waits import Backlog, backlogs, unsubmitted
from yksched.cluster.workload import Workload
from yksched.decisions import Decision, Op
from yksched.engine.simulation import Simulation, decision_limit
from yksched.results.collector import Collector, Listener, ending_of
from yksched.results.model import Ending, LeftOut, Result
from yksched.results.running import locked_out_pods
from yksched.results.sources import throttled
from yksched.scenario.apps import PodGroup
from yksched.scenario.model import Scenario
from yksched.scheduler.preemption.quota import deadlines
from yksched.variants.luck import original_id

# A back-off can wake the scheduler for years of simulated time without one decision, so steps are limited too.
_STEPS_PER_ALLOWED_DECISION = 10


def simulate_to_the_end(scenario: Scenario) -> Result:
    simulation, collector = Simulation(scenario), Collector(scenario)
    while not simulation.finished:
        collector.step(simulation)
    return final_result(simulation, collector, collector.result(simulation))


def with_original_ids(result: Result, seed: int) -> Result:
    """The result of a variant with other luck, in which each app has its id from the scenario again."""
    return result._replace(apps={original_id(app_id, seed): app for app_id, app in result.apps.items()})


def final_result(
    simulation: Simulation,
    collector: Collector,
    result: Result,
    stop_if: Callable[[], bool] = lambda: False,
    listeners: Sequence[Listener] = (),
) -> Result:
    """The result to judge. `result` is that of the finished simulation at its horizon.

    The figures of apps and queues become final, while the horizon and the bill for the nodes stay as they are.
    Unless its ending is SETTLED, the run was stopped first: by `stop_if`, or because it would never end.
    """
    scenario = simulation.scenario
    if _has_more_to_tell(simulation):
        collector.waits_are_bounds = _has_cut_off_work(simulation)
        is_told = throttled(stop_if, collector)
        for decisions in steps_past_the_horizon(simulation):
            collector.note_step(simulation, decisions)
            for listener in listeners:
                listener(simulation, decisions)
            if is_told():
                break
        result = _with_later_figures(result, simulation, collector)
    elif result.ending is Ending.UNTIL:
        settled = _figures_at_the_end(result.horizon_ms, Ending.SETTLED, simulation, collector)
        result = result._replace(ending=Ending.SETTLED, apps=settled.apps)

    apps = dict(result.apps)
    ended_early = [job for job in simulation.workload.jobs.values() if job.id in apps and _has_deleted_pods(job)]
    for job in ended_early:
        apps[job.id] = apps[job.id]._replace(gave_up=_gave_up(job))
    for app_id, pods in locked_out_pods(scenario, result).items():
        apps[app_id] = apps[app_id]._replace(locked_out=pods)
    backlog_of = backlogs(simulation.workload, simulation.now)
    left_out = LeftOut(
        cut_off=sum(len(tally.lower_bounds) for tally in collector.apps.values()),
        deleted=sum(len(backlog_of(job.id).deleted) for job in ended_early),
    )
    return result._replace(apps=apps, left_out=left_out)


def steps_past_the_horizon(simulation: Simulation) -> Iterator[list[Decision]]:
    """Go on with a finished run if that can tell anything, and yield the decisions of each step."""
    if not _has_more_to_tell(simulation):
        return
    workload = simulation.workload
    ends_cut_off_work = _has_cut_off_work(simulation)
    simulation.run_on()
    if ends_cut_off_work:
        for job in list(workload.active_jobs.values()):
            _end_cut_off_pods(workload, job, sorted(job.pods))
    for _ in range(_STEPS_PER_ALLOWED_DECISION * decision_limit(simulation.scenario)):
        decisions = simulation.step()
        yield decisions
        if simulation.finished:
            return
        if ends_cut_off_work:
            _end_cut_off_starters(workload, decisions)


def _has_more_to_tell(simulation: Simulation) -> bool:
    """Whether any pod could still start, end, or turn out never to start."""
    workload, until = simulation.workload, simulation.scenario.until
    if simulation.endless:
        return False
    if until is None:  # It has settled, unless that is only because cut-off work never ends.
        return simulation.pending > 0 and _has_cut_off_work(simulation)
    return (
        simulation.pending > 0
        or any(event.at > until for event in simulation.scenario.events)
        or any(deadline >= simulation.now for deadline in deadlines(simulation.scheduler))
        or bool(workload.ends)
        or any(
            job.planned_at <= until and (_has_pods_to_start(job) or _is_at_work(job)) for job in workload.jobs.values()
        )
    )


def _is_at_work(job: Job) -> bool:
    """The ends of executors and of ranks are planned only when their work is done."""
    if job.finished_at is not None or job.is_given_up:
        return False
    return any(group.spark or (group.together and not _lacks_an_end(group)) for group in job.spec.pods)


def _has_pods_to_start(job: Job) -> bool:
    if job.stopped:
        return False
    if job.admission is None:  # The shim has not submitted it yet.
        return True
    return any(
        group.started + group.withdrawn < group.next_number and not group.deletion for group in _real_groups(job)
    )


def _real_groups(job: Job) -> list[Group]:
    return [group for group in job.groups.values() if not group.spec.placeholder]


def _with_later_figures(result: Result, simulation: Simulation, collector: Collector) -> Result:
    later = _figures_at_the_end(result.horizon_ms, ending_of(simulation), simulation, collector)
    return result._replace(
        ending=later.ending,
        apps=later.apps,
        queues=later.queues,
        crashes=tuple(simulation.crashes),
        ran_on_to_ms=max(collector.last_decision_at, result.horizon_ms),
    )


def _figures_at_the_end(horizon: int, ending: Ending, simulation: Simulation, collector: Collector) -> Result:
    end = max(simulation.now, horizon)
    backlog_at_end = backlogs(simulation.workload, end)

    def backlog_of(app_id: str) -> Backlog:
        """Pods that never start count up to the horizon, so that two runs which end apart can be compared."""
        backlog = backlog_at_end(app_id)
        backlog.abandoned = up_to_horizon(backlog.abandoned)
        if ending is Ending.SETTLED:
            backlog.waiting = up_to_horizon(backlog.waiting)
        return backlog

    def up_to_horizon(waits: list[int]) -> list[int]:
        return [max(0, wait - (end - horizon)) for wait in waits]

    return collector.result_with(backlog_of, unsubmitted(simulation.workload, horizon), ending, end)


def _has_deleted_pods(job: Job) -> bool:
    return job.killed or any(group.deletion is Deletion.UNTIL_GROUP_DONE for group in job.groups.values())


def _gave_up(job: Job) -> bool:
    """Whether the app was killed, or its driver finished, before any other pod of it could start."""
    groups = _real_groups(job)
    was_gathering = job.gathered_at is None
    kept_waiting = [
        group
        for group in groups
        if (job.killed or group.deletion) and (group.arrived or was_gathering) and not group.started
    ]
    drivers = _drivers(job) | {group.spec.until for group in kept_waiting}
    only_drivers_started = all(group.spec.name in drivers for group in groups if group.started)
    return bool(kept_waiting) and only_drivers_started and not job.spec.cut_off


def _drivers(job: Job) -> set[str | None]:
    """The names of the groups that create the app's other pods."""
    return {group.after for group in job.spec.pods} | {group.name for group in job.spec.pods if group.originator}


def _has_cut_off_work(simulation: Simulation) -> bool:
    apps = [app for app in simulation.scenario.apps if app.cut_off]
    return any(_lacks_an_end(group) for app in apps for group in app.pods)


def _lacks_an_end(group: PodGroup) -> bool:
    """Whether some of its pods run for ever. A DaemonSet's pods really do."""
    has_no_duration = None in (group.durations or [group.duration]) and not group.spark
    return has_no_duration and group.until is None and group.required_node is None


def _end_cut_off_starters(workload: Workload, decisions: list[Decision]) -> None:
    for decision in decisions:
        if decision.op is Op.ALLOCATE:
            job = workload.jobs[workload.pods[decision.subject].app.id]
            _end_cut_off_pods(workload, job, [decision.subject] if _has_pods_to_start(job) else sorted(job.pods))


def _end_cut_off_pods(workload: Workload, job: Job, names: list[str]) -> None:
    """End those of these pods that would run for ever. A driver stays until all its executors have started."""
    if not job.spec.cut_off:
        return
    staying = _drivers(job) if _has_pods_to_start(job) else set()
    for name in names:
        ask = workload.pods[name]
        group = job.groups[ask.template.group].spec
        runs_for_ever = ask.started and name not in workload.ends and not group.placeholder and _lacks_an_end(group)
        if runs_for_ever and group.name not in staying:
            workload.plan_end(ask, 0)
