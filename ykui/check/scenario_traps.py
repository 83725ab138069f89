"""The traps of a scenario. Those that depend on an app's queue are found by submitting it, with no cycle run."""

from collections.abc import Iterator
from typing import NamedTuple

from attrs import evolve

from yksched.cluster.defaults import with_kubernetes_defaults
from yksched.cluster.jobs import Job
from yksched.engine.simulation import Simulation
from yksched.errors import Problem
from yksched.resources import Resource, times, total, within
from yksched.results.running import quotas_of
from yksched.scenario.apps import AppGroup, PodGroup
from yksched.scenario.events import Event, Reconfigure
from yksched.scenario.model import Scenario
from yksched.scheduler.admission import ImpossibleQueueError, submit
from yksched.scheduler.configuration import configure
from yksched.scheduler.state.scheduler import Scheduler
from yksched.units import HOUR
from yksched.variants.daemon_sets import never_ends
from ykui.check.config_traps import Trap, config_traps
from ykui.check.node_traps import AllNodes, app_traps, eviction_traps, guarantee_traps, named_apps, pool_traps
from ykui.wording.text import amounts

_NEARLY_A_DAY = 18 * HOUR


def scenario_traps(scenario: Scenario) -> Iterator[Problem]:
    """The traps of its configs, its events, its apps and its pools."""
    for config in filter(None, (scenario.config, scenario.rollout)):
        yield from config.warnings
        yield from config_traps(config, with_shim=scenario.shim)
    nodes = AllNodes(with_kubernetes_defaults(scenario))
    yield from guarantee_traps(scenario.first_config, nodes)
    for event in scenario.events:
        match event.change:
            case Reconfigure(None, (problem, *_)):
                yield Problem(scenario.file, f"YuniKorn will refuse this config: {problem}", event.line, "event")
            case Reconfigure(later) if later:
                yield from guarantee_traps(later, nodes)
    yield from workload_traps(scenario)


def workload_traps(scenario: Scenario) -> Iterator[Problem]:
    """The traps of its apps and pools."""
    scenario = with_kubernetes_defaults(scenario)
    nodes = AllNodes(scenario)
    yield from pool_traps(scenario)
    yield from _deadlines_just_passed(scenario)
    yield from eviction_traps(scenario, nodes)
    for app in scenario.apps:
        for trap in (*app_traps(app, nodes), *_ranks_without_a_gang(app)):
            yield trap.located(scenario.file, f"app {app.id}")
    yield from _DryRun(scenario).traps()


def _deadlines_just_passed(scenario: Scenario) -> Iterator[Problem]:
    """An app that comes soon after its time of day was probably late, yet has nearly a day to spare."""
    if not any(app.deadline and app.deadline.is_a_time_of_day for app in scenario.apps):
        return
    spared = []
    for job in Simulation(evolve(scenario, nodes=(), events=())).workload.jobs.values():
        deadline = job.spec.deadline
        if deadline and deadline.is_a_time_of_day:
            due = deadline.due(scenario.start, job.planned_at, job.planned_at)
            if due - job.planned_at > _NEARLY_A_DAY:
                spared.append(job)
    if spared:
        cause = (
            "its deadline has just passed when it comes, so the next day's counts, and it will not seem late. "
            "If it is late, give the deadline a date, or put the app 'after' one that came in time"
        )
        yield Trap(spared[0].spec.line, cause).located(scenario.file, named_apps([job.id for job in spared]))


def _ranks_without_a_gang(app: AppGroup) -> Iterator[Trap]:
    ranks = [pods for pods in app.pods if pods.together and pods.count]
    to_place = sum(pods.count - pods.running_on.pods for pods in ranks)
    count = sum(pods.count for pods in ranks)
    if count < 2 or not to_place:
        return
    risk = "those that start hold their room idle until the rest do, and two such apps can block each other for ever"
    places = sum(
        min(group.count, sum(pods.count for pods in ranks if pods.task_group == group.task_group))
        for group in (app.gang.task_groups if app.gang else ())
    )
    if app.gang is None:
        yield Trap(ranks[0].line, f"its {count:,} pods work only together, but it has no gang. So {risk}")
    elif places < count:
        yield Trap(
            ranks[0].line, f"its gang has places for {places:,} of the {count:,} pods that work together. So {risk}"
        )


class _Need(NamedTuple):
    """What an app must hold at one time, if some of its pods are to start."""

    app_id: str
    request: Resource
    line: int
    claim: str  # The start of the warning.
    outcome: str


class _DryRun:
    """Submits one app of each entry, and loads each config, in the order of a run."""

    def __init__(self, scenario: Scenario) -> None:
        self._scenario = scenario
        apps = tuple(evolve(app, count=None, after=()) for app in scenario.apps if app.size)
        simulation = Simulation(evolve(scenario, nodes=(), events=(), apps=apps))
        self._scheduler = simulation.scheduler
        self._jobs = sorted(simulation.workload.jobs.values(), key=lambda job: job.spec.at)
        self._unmet: list[_Need] = []  # Those that every config since their app's submission has had no room for.

    def traps(self) -> Iterator[Problem]:
        scenario = self._scenario
        reloads = [event for event in scenario.events if isinstance(event.change, Reconfigure)]
        pinned = [job for job in self._jobs if job.spec.pinned]
        for job in pinned:
            yield from self._submit(job)
        if scenario.rollout:
            configure(self._scheduler, scenario.rollout)

        # After a reload, a queue that it dropped stays until it is empty. So only a run can tell where an app lands.
        can_tell_placement = True
        steps: list[Event | Job] = [*reloads, *self._jobs]
        for step in sorted(steps, key=_time_of):
            if isinstance(step, Event):
                can_tell_placement = False
                self._reload(step)
                continue
            if not step.spec.pinned:
                problems = self._submit(step)
                yield from problems if can_tell_placement else ()
            if step.id in self._scheduler.apps:
                self._unmet += [need for need in _needs(step.spec) if self._quota_in_the_way(need)]

        for need in self._unmet:
            if quota := self._quota_in_the_way(need):  # The tags of a later app may have raised a maximum.
                trap = Trap(need.line, f"{need.claim} {quota}, so {need.outcome}")
                yield trap.located(scenario.file, f"app {need.app_id}")

    def _submit(self, job: Job) -> list[Problem]:
        cause = _placement_fault(job, self._scheduler)
        return [Trap(job.spec.line, cause).located(self._scenario.file, f"app {job.id}")] if cause else []

    def _reload(self, event: Event) -> None:
        if isinstance(event.change, Reconfigure) and event.change.config:
            configure(self._scheduler, event.change.config)
            self._unmet = [need for need in self._unmet if self._quota_in_the_way(need)]

    def _quota_in_the_way(self, need: _Need) -> str | None:
        """Names the first maximum or limit that the need is above, even if nothing else uses it."""
        for quota in quotas_of(self._scheduler, self._scheduler.apps[need.app_id]):
            # The maximum of root is the size of the cluster, and this scheduler has no nodes.
            if (quota.owner or quota.queue != "root") and not within(need.request, quota.resources):
                from ykui.wording.verdicts import excess, quota_name  # It is slow to load.

                asked, allowed = excess(need.request, quota)
                return f"{amounts(asked)}, which is above the {quota_name(quota)} ({amounts(allowed)})"
        return None


def _time_of(step: Event | Job) -> int:
    return step.at if isinstance(step, Event) else step.spec.at


def _needs(app: AppGroup) -> Iterator[_Need]:
    if app.gang and any(group.count > group.running_on.pods for group in app.gang.task_groups):
        yield _Need(app.id, app.gang.total, app.line, "its gang needs", "it can never gather")
    ranks = [pods for pods in app.pods if pods.together]
    if sum(pods.count for pods in ranks) > 1 and any(pods.count > pods.running_on.pods for pods in ranks):
        request = total(times(pods.resources, pods.count) for pods in ranks)
        yield _Need(app.id, request, ranks[0].line, "the pods that work together ask for", "it can never finish")
    for pods in app.pods:
        if pods.count == pods.running_on.pods:
            continue
        driver = _driver_of(pods, app)
        if driver is None:
            yield _Need(app.id, pods.resources, pods.line, f"each {pods.name} pod asks for", "it can never start")
        else:
            request = total([pods.resources, times(driver.resources, driver.count)])
            claim = f"{driver.name} and one {pods.name} pod together ask for"
            yield _Need(app.id, request, pods.line, claim, f"none can start while {driver.name} runs")


def _driver_of(pods: PodGroup, app: AppGroup) -> PodGroup | None:
    """The group that starts before these pods, and holds its resources for at least as long as they wait."""
    if pods.after is None:
        return None
    before = next(group for group in app.pods if group.name == pods.after)
    return before if before.until == pods.name or never_ends(before) else None


def _placement_fault(job: Job, scheduler: Scheduler) -> str | None:
    try:
        job.admission = submit(scheduler, job.submission(first=True))
    except ImpossibleQueueError as error:
        return str(error)
    if not job.admission.refusal and job.spec.queue in ("", job.admission.queue):
        return None
    # These are slow to load, and most imports have no trap.
    from yksched.explain.apps import other_queue_of, rejection_of
    from ykui.wording.apps import rejection, rule_lines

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
