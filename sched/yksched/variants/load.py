"""More or fewer apps of the same kinds, over the same time.

The override `load` is a factor for the number of apps. `with_load` copies apps, or leaves some out, to reach it.
A *team* is the apps that ask for the same queue from the same namespace.
"""

import math
import re
from collections import defaultdict
from fractions import Fraction

from attrs import evolve

from yksched.errors import InputError, Problem
from yksched.scenario.model import MAX_APPS, MAX_PODS, AppGroup, Event, Kill, NodePerPod, PodGroup, Scenario

_COPY_MARK = re.compile(r"\+copy[0-9]+$")


def single_apps(scenario: Scenario) -> list[AppGroup]:
    """The scenario's apps, with an entry for each one."""
    apps = []
    for group in scenario.apps:
        for number, app_id in enumerate(group.ids()):
            apps.append(evolve(group, id=app_id, count=None, at=group.at + number * group.every, every=0))
    return apps


def copied_app(app_id: str) -> str:
    """The id of the app that this one is a copy of, or its own id if it is no copy."""
    return _COPY_MARK.sub("", app_id)


def with_load(scenario: Scenario, load: Fraction) -> Scenario:
    """With a load of 1.5, every second app of each team gets a copy. With 0.5, every second one is left out."""
    originals = single_apps(scenario)
    if len(originals) * load > MAX_APPS or scenario.pod_count * load > MAX_PODS:
        limits = f"{MAX_APPS:,} apps or {MAX_PODS:,} pods"
        raise InputError(Problem(scenario.file, f"a load of {float(load):g} would pass the limit of {limits}"))

    # By the id of each original: the app and its copies, or an empty list if it is left out.
    versions: dict[str, list[AppGroup]] = {}
    seen = 0
    for team in _teams(originals):
        for position, app in enumerate(team):
            # `count` is 0 to leave the app out, 1 to keep it, and more to add copies.
            # `seen` is not reset for each team. So rounding errors do not add up, however small the teams are.
            count = _rounded((seen + 1) * load) - _rounded(seen * load)
            seen += 1
            versions[app.id] = _versions_of(app, count, _gap_after(position, team))

    apps = [version for app in originals for version in versions[app.id]]
    events = [each for event in scenario.events for each in _events_for(event, versions)]
    return evolve(scenario, apps=tuple(apps), events=tuple(events))


def _rounded(number: Fraction) -> int:
    """A half is always rounded up. Python's `round` would round it to the even number."""
    return math.floor(number + Fraction(1, 2))


def _teams(apps: list[AppGroup]) -> list[list[AppGroup]]:
    """The apps that ask for the same queue from the same namespace, in the order of their arrival."""
    teams = defaultdict(list)
    for app in sorted(apps, key=lambda app: app.at):
        teams[app.queue, app.tags.get("namespace")].append(app)
    return list(teams.values())


def _gap_after(position: int, team: list[AppGroup]) -> int:
    """The time until the team's next app. It is 0 for the last, so that the workload gets no longer."""
    if position + 1 == len(team):
        return 0
    return team[position + 1].at - team[position].at


def _versions_of(app: AppGroup, count: int, gap: int) -> list[AppGroup]:
    """The app and its copies, `count` in all. The copies arrive evenly over the gap."""
    if count == 0:
        return []
    versions = [app]
    for number in range(1, count):
        copy = evolve(app, id=f"{app.id}+copy{number}", at=app.at + gap * number // count, started=False, age=0)
        copy = evolve(copy, pods=tuple(map(_as_new, app.pods)))
        if app.gang is not None:
            copy = evolve(copy, gang=evolve(app.gang, task_groups=tuple(map(_as_new, app.gang.task_groups))))
        versions.append(copy)
    return versions


def _as_new(pods: PodGroup) -> PodGroup:
    """The pods for a copy of an app. They keep none of the original's names, ages, nodes or past preemptions."""
    return evolve(pods, names=(), ages=(), running_on=NodePerPod(), reserved_on=NodePerPod(), has_preempted=False)


def _events_for(event: Event, versions: dict[str, list[AppGroup]]) -> list[Event]:
    """The events that replace this one. A kill is repeated for each copy, and dropped if the app is left out.

    The time from arrival to kill is the same for a copy as for its original.
    """
    if not isinstance(event.change, Kill):
        return [event]
    apps = versions[event.change.app]
    return [evolve(event, at=event.at + app.at - apps[0].at, change=Kill(app.id)) for app in apps]
