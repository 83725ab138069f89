"""More or fewer jobs of the same kinds, over the same time. DaemonSets and services stay as they are."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime, timedelta
from fractions import Fraction
from functools import cache
from typing import NamedTuple

from attrs import evolve

from yksched.errors import InputError, Problem
from yksched.scenario.apps import MAX_APPS, MAX_PODS, AppGroup, NodePerPod, PodGroup
from yksched.scenario.dates import Deadline
from yksched.scenario.events import Event, Kill
from yksched.scenario.model import Scenario
from yksched.scenario.nodes import NodeGroup
from yksched.scenario.pipelines import single_apps
from yksched.units import SECOND
from yksched.variants.daemon_sets import find_daemon_sets, never_ends
from yksched.variants.resizing import nodes_by_name, with_each_group, with_tolerations

_COPY_MARK = re.compile(r"\+copy[0-9]+$")
_ONLY_JOBS = "load changes only the number of jobs; DaemonSets, and services that never end, stay as they are"
_NO_JOBS = "no pod ends, so jobs cannot be told from services, and load changes all but DaemonSets"


class _Step(NamedTuple):
    app: AppGroup
    pods: tuple[PodGroup, ...]  # Those of its groups that belong to the job.


_Job = list[_Step]  # One app, or a pipeline. The first to arrive comes first.


def copied_app(app_id: str) -> str:
    """The id of the app that this one is a copy of, or its own id if it is no copy."""
    return _COPY_MARK.sub("", app_id)


def with_load(scenario: Scenario, load: Fraction, notes: list[Problem]) -> Scenario:
    """With a load of 1.5, every second job of each team gets a copy. With 0.5, every second one is left out.

    Apps that come after one another are one job.
    """
    job_pods = _job_pods(scenario, notes)
    _check_size(scenario, job_pods, load)
    nodes = nodes_by_name(scenario)
    singles = [_Step(app, job_pods[entry.id]) for entry, app in single_apps(scenario.apps)]

    versions = {step.app.id: [step.app] for step in singles}
    seen = 0  # It runs on from team to team, so that rounding errors do not add up, however small the teams are.
    for team in _teams(_jobs([step for step in singles if step.pods])):
        # The last job of a team has no gap to spread its copies over, so that the workload gets no longer.
        for job, following in zip(team, (*team[1:], team[-1]), strict=True):
            count = _rounded((seen + 1) * load) - _rounded(seen * load)
            seen += 1
            if count == 0:
                versions |= {app.id: _without_job(app, pods) for app, pods in job}
            elif count > 1:
                for app_id, copy in _copies(job, count, following[0].app.at - job[0].app.at, nodes):
                    versions[app_id].append(copy)

    apps = _without_lost_links(versions)
    events = tuple(each for event in scenario.events for each in _events_for(event, versions))
    return evolve(scenario, apps=apps, events=events)


def _job_pods(scenario: Scenario, notes: list[Problem]) -> dict[str, tuple[PodGroup, ...]]:
    """The groups that are an app's job, by the id of its entry. The shim may put all of a namespace into one app."""
    daemons = {(app_id, pods.name) for members in find_daemon_sets(scenario) for app_id, pods in members}
    others = {app.id: tuple(pods for pods in app.pods if (app.id, pods.name) not in daemons) for app in scenario.apps}
    jobs = {app.id: _without_services(others[app.id], app.cut_off) for app in scenario.apps}
    if not any(jobs.values()):
        notes.append(Problem(scenario.file, _NO_JOBS))
        return others
    if any(len(jobs[app.id]) < len(app.pods) for app in scenario.apps):
        notes.append(Problem(scenario.file, _ONLY_JOBS))
    return jobs


def _without_services(groups: tuple[PodGroup, ...], is_cut_off: bool) -> tuple[PodGroup, ...]:
    """The groups that end, and those that are tied to others, as a driver is to its executors."""

    def ends(pods: PodGroup) -> bool:
        return not never_ends(pods) or (is_cut_off and not pods.restart)

    if not any(map(ends, groups)):
        return ()
    awaited = {name for pods in groups for name in (pods.after, pods.until)}
    return tuple(
        pods
        for pods in groups
        if ends(pods) or pods.name in awaited or pods.after or pods.originator or pods.task_group
    )


def _check_size(scenario: Scenario, job_pods: Mapping[str, Sequence[PodGroup]], load: Fraction) -> None:
    jobs = [app for app in scenario.apps if job_pods[app.id]]
    apps = sum(app.size for app in jobs)
    pods = sum(app.size * sum(group.count for group in job_pods[app.id]) for app in jobs)
    pods += sum(app.size * app.gang.members for app in jobs if app.gang)
    if apps * load > MAX_APPS or pods * load > MAX_PODS:
        limits = f"{MAX_APPS:,} apps or {MAX_PODS:,} pods"
        raise InputError(Problem(scenario.file, f"a load of {float(load):g} would pass the limit of {limits}"))


def _rounded(number: Fraction) -> int:
    """A half is rounded up, and not to the even number."""
    return math.floor(number + Fraction(1, 2))


def _jobs(steps: list[_Step]) -> list[_Job]:
    """Joins the steps that are linked, directly or not."""
    job_of = {step.app.id: [step] for step in steps}
    joined: dict[tuple[str, ...], list[str]] = {}  # Once the steps of an `after` are one job, the first stands for all.
    for step in steps:
        names = joined.get(step.app.after)
        if names is None:
            names = [name for name in step.app.after if name in job_of]
            joined[step.app.after] = names[:1]
        for name in names:
            own, other = job_of[step.app.id], job_of[name]
            if other is not own:
                smaller, larger = sorted((own, other), key=len)
                larger += smaller
                job_of |= {each.app.id: larger for each in smaller}
    jobs = {id(job): job for job in job_of.values()}.values()
    return [sorted(job, key=lambda step: (bool(step.app.after), step.app.at)) for job in jobs]


def _teams(jobs: list[_Job]) -> list[list[_Job]]:
    """The jobs that ask for the same queue from the same namespace, in the order of their arrival."""
    teams = defaultdict(list)
    for job in sorted(jobs, key=lambda job: job[0].app.at):
        first = job[0].app
        teams[first.queue, first.tags.get("namespace")].append(job)
    return list(teams.values())


def _without_job(app: AppGroup, job: Sequence[PodGroup]) -> list[AppGroup]:
    names = {pods.name for pods in job}
    rest = tuple(pods for pods in app.pods if pods.name not in names)
    return [evolve(app, pods=rest, gang=None, after=(), delay=0, deadline=None)] if rest else []


def _without_lost_links(versions: Mapping[str, Sequence[AppGroup]]) -> tuple[AppGroup, ...]:
    """All versions of all apps. A service may come after a job that is left out."""

    @cache
    def still_there(after: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(name for name in after if versions.get(name, True))

    def relinked(app: AppGroup) -> AppGroup:
        after = still_there(app.after)
        return app if after == app.after else evolve(app, after=after, delay=app.delay if after else 0)

    return tuple(relinked(app) for each in versions.values() for app in each)


def _copies(job: _Job, count: int, gap: int, nodes: Mapping[str, NodeGroup]) -> Iterator[tuple[str, AppGroup]]:
    """The copies that make `count` with the job itself, each with the id of its original. They spread over the gap."""

    def as_new(pods: PodGroup) -> PodGroup:
        pods = with_tolerations(pods, nodes)
        return evolve(pods, names=(), ages=(), running_on=NodePerPod(), reserved_on=NodePerPod(), has_preempted=False)

    @cache  # Thousands of apps may come after the same thousands.
    def marked(after: tuple[str, ...], mark: str) -> tuple[str, ...]:
        return tuple(name + mark if name in own else name for name in after)

    own = {step.app.id for step in job}
    for app, pods in job:
        fresh = evolve(with_each_group(evolve(app, pods=pods), as_new), started=False, age=0)
        for number in range(1, count):
            mark, shift = f"+copy{number}", gap * number // count
            after = marked(app.after, mark)
            deadline = _later(app.deadline, shift)
            yield app.id, evolve(fresh, id=app.id + mark, at=app.at + shift, after=after, deadline=deadline)


def _later(deadline: Deadline | None, shift: int) -> Deadline | None:
    """A copy has as much time as its original. Only a date does not follow from the arrival."""
    if deadline and isinstance(deadline.when, datetime):
        return Deadline(deadline.when + timedelta(seconds=shift // SECOND))
    return deadline


def _events_for(event: Event, versions: Mapping[str, Sequence[AppGroup]]) -> list[Event]:
    """A kill is repeated for each copy, as long after its arrival, and dropped if the app is left out."""
    if not isinstance(event.change, Kill):
        return [event]
    apps = versions[event.change.app]
    return [evolve(event, at=event.at + app.at - apps[0].at, change=Kill(app.id)) for app in apps]
