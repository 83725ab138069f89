"""What a config means for pods that a run does not put to the test, because they run already or wait in any case.

Their apps are submitted, without any pods, to a scheduler that loads the scenario's configs as the run does.
Its own gates then say whether each pod could start in an otherwise empty cluster.
"""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from attrs import evolve

from yksched.cluster.defaults import with_kubernetes_defaults
from yksched.engine.simulation import Simulation
from yksched.resources import Resource, add_to, times, total, within
from yksched.results.model import LockedOut, Need, Outcome, Quota, Result
from yksched.scenario.apps import AppGroup, Gang, PodGroup
from yksched.scenario.events import Event, Reconfigure
from yksched.scenario.model import Scenario
from yksched.scheduler.gates import quota_gate
from yksched.scheduler.state.apps import App
from yksched.scheduler.state.scheduler import Scheduler
from yksched.variants.daemon_sets import never_ends


class Overuse(NamedTuple):
    """What the pods that run at time 0 use of a quota that is too small for them."""

    quota: Quota  # Only those of its bounds that are exceeded.
    usage: Resource
    apps: int


def locked_out_pods(scenario: Scenario, result: Result) -> dict[str, tuple[LockedOut, ...]]:
    """By app, the pods that could never start, or never start again.

    Pods that arrive running are tried under the config of that time. The last config is tried on the apps whose pods
    are stuck, and, if an event has brought it, on the pods that run for ever.
    """
    found = {app_id: pods for app_id, pods in locked_out_at_the_start(scenario).items() if app_id in result.apps}
    found |= _running_in_rejected_apps(scenario, result)
    reloads = _reloads(scenario)
    stuck = {app_id for app_id, app in result.apps.items() if app.stuck and app.waiting}
    running = {app_id for app_id, app in result.apps.items() if app.running} if reloads else set()
    app_ids = (stuck | running) - found.keys()
    specs = [spec for spec in scenario.apps if not app_ids.isdisjoint(spec.ids())] if app_ids else []
    for spec, app, scheduler in _submitted(scenario, specs, reloads):
        if app.id not in app_ids or app.queue.path != result.apps[app.id].queue:
            continue
        groups = [(group, group.most_pods) for group in spec.pods if app.id in stuck or never_ends(group)]
        if pods := _locked_out(scheduler, app, spec, groups, are_running=app.id not in stuck):
            found[app.id] = pods
    return found


def locked_out_at_the_start(scenario: Scenario) -> dict[str, tuple[LockedOut, ...]]:
    """By app, the pods that arrive running and could never start again."""
    found = {}
    for spec, app, scheduler in _running_apps(scenario):
        groups = [(group, group.running_on.pods) for group in spec.pods if group.running_on.pods]
        if pods := _locked_out(scheduler, app, spec, groups, are_running=True):
            found[app.id] = pods
    return found


def newly_overused(before: Scenario, after: Scenario) -> list[Overuse]:
    """The quotas that only `after` has, and that are below what is in use at time 0."""
    overused = _overused_quotas(after)
    known = [each.quota for each in _overused_quotas(before)] if overused else []
    return [each for each in overused if each.quota not in known]


def _overused_quotas(scenario: Scenario) -> list[Overuse]:
    tallies: dict[tuple[str, str], Overuse] = {}
    for spec, app, scheduler in _running_apps(scenario):
        if spec.at > 0:
            continue
        usage = total(times(group.resources, group.running_on.pods) for group in spec.all_groups)
        for quota in quotas_of(scheduler, app):
            tally = tallies.get((quota.queue, quota.owner)) or Overuse(quota, {}, 0)
            add_to(tally.usage, usage)
            tallies[quota.queue, quota.owner] = tally._replace(apps=tally.apps + 1)
    exceeded = [tally._replace(quota=_exceeded_part(tally)) for tally in tallies.values()]
    return [each for each in exceeded if each.quota.resources or each.quota.max_apps]


def _exceeded_part(tally: Overuse) -> Quota:
    quota = tally.quota
    resources = {name: limit for name, limit in quota.resources.items() if tally.usage.get(name, 0) > limit}
    return quota._replace(resources=resources, max_apps=quota.max_apps if quota.max_apps < tally.apps else 0)


def _running_in_rejected_apps(scenario: Scenario, result: Result) -> dict[str, tuple[LockedOut, ...]]:
    rejected = set(result.apps_with(Outcome.REJECTED))
    found: dict[str, tuple[LockedOut, ...]] = {}
    for spec in scenario.apps if rejected else ():
        running = [group for group in spec.pods if group.running_on.pods]
        pods = tuple(LockedOut(each.name, each.running_on.pods, True) for each in running)
        if pods:
            found |= dict.fromkeys(rejected.intersection(spec.ids()), pods)
    return found


def _reloads(scenario: Scenario) -> list[Event]:
    events = [event for event in scenario.events if isinstance(event.change, Reconfigure)]
    return sorted(events, key=lambda event: event.at)


def _running_apps(scenario: Scenario) -> Iterator[tuple[AppGroup, App, Scheduler]]:
    specs = [app for app in scenario.apps if any(group.running_on.pods for group in app.pods)]
    return _submitted(scenario, specs, [event for event in _reloads(scenario) if event.at == 0])


def _submitted(
    scenario: Scenario, specs: Sequence[AppGroup], reloads: Sequence[Event]
) -> Iterator[tuple[AppGroup, App, Scheduler]]:
    """Each of these apps that is accepted, in a scheduler with no nodes that has had these reloads."""
    if not specs:
        return
    specs = with_kubernetes_defaults(evolve(scenario, apps=tuple(specs), nodes=(), events=())).apps
    # Only the order of reloads and submissions matters, so the n-th later reload comes at n milliseconds.
    later = [event.at for event in reloads if event.at > 0]
    podless = tuple(
        evolve(spec, pods=(), gang=None, after=(), at=bisect_right(later, spec.at), every=0) for spec in specs
    )
    events = tuple(evolve(event, at=bisect_right(later, event.at)) for event in reloads)
    simulation = Simulation(evolve(scenario, shim=False, apps=podless, nodes=(), events=events, until=len(later)))
    while not simulation.finished:
        simulation.step()
    scheduler = simulation.scheduler
    for spec in specs:
        for app_id in spec.ids():
            if app_id in scheduler.apps:
                yield spec, scheduler.apps[app_id], scheduler


def _locked_out(
    scheduler: Scheduler, app: App, spec: AppGroup, groups: list[tuple[PodGroup, int]], *, are_running: bool
) -> tuple[LockedOut, ...]:
    """`groups` has each group to try, with the number of its pods in question."""
    leaf = app.queue
    if not leaf.is_leaf or any(queue.is_leaf for queue in leaf.lineage[1:]):  # Quirk.CHANGE_OF_KIND_HIDES_WORK
        return tuple(LockedOut(group.name, pods, are_running) for group, pods in groups)
    user_room = scheduler.ledgers.preview(app).headroom(scheduler.ledgers.version)
    followed = {group.after for group in spec.pods}
    drivers = [group for group in spec.pods if group.originator or group.name in followed]
    found = []
    for group, pods in groups:
        for kind, need in _needs(group, drivers, spec.gang):
            if quota_gate(need, user_room, leaf.headroom()):
                quota = next(quota for quota in quotas_of(scheduler, app) if not within(need, quota.resources))
                found.append(LockedOut(group.name, pods, are_running, quota, need, kind))
                break
    return tuple(found)


def _needs(group: PodGroup, drivers: Sequence[PodGroup], gang: Gang | None) -> Iterator[tuple[Need, Resource]]:
    """What must fit for a pod of this group to start. A soft gang that does not fit goes on pod by pod."""
    yield Need.POD, group.resources
    yield Need.WITH_DRIVER, total([group.resources, *(other.resources for other in drivers if _drives(other, group))])
    if gang and gang.hard and group.task_group:
        yield Need.GANG, gang.total


def _drives(driver: PodGroup, group: PodGroup) -> bool:
    """Whether a pod of `driver` runs for as long as the pods of `group` are wanted.

    A dump calls the first pod of any app its originator, so one that is just like the others is not taken for a driver.
    """
    if group.originator:
        return False
    if driver.originator and driver.resources != group.resources:
        return True
    return group.after == driver.name and (driver.until == group.name or group.until == driver.name)


def quotas_of(scheduler: Scheduler, app: App) -> Iterator[Quota]:
    """All that apply to the app: the maxima from its leaf upwards, and then the limits of its user and its group."""
    for queue in app.queue.lineage:
        if queue.maximum or queue.max_apps:
            yield Quota(queue.path, "", queue.maximum or {}, queue.max_apps)
    for record in scheduler.ledgers.preview(app).records:
        if record.limit:
            owner = f"{record.kind} {record.owner}"
            yield Quota(record.path, owner, record.limit.resources or {}, record.limit.max_apps)
