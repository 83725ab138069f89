"""Checks across a scenario's entries: its size, that names are unique, and that what is named exists."""

from collections import Counter
from collections.abc import Collection, Iterable
from datetime import datetime
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from typing import Final, NamedTuple

from attrs import evolve

from yksched.reading.fields import Report
from yksched.reading.scalars import suggestion
from yksched.scenario.apps import MAX_APPS, MAX_PODS, AppGroup, PodGroup
from yksched.scenario.dates import in_zone
from yksched.scenario.events import Cordon, Kill, RemoveNode, ResizeNode, ResizePool
from yksched.scenario.model import AutoscalerKind, Scenario
from yksched.scenario.nodes import MAX_NODES, pool_faults
from yksched.scenario.pipelines import MAX_LINKS, count_links, in_order, joins_of
from yksched.scenario.spark import stage_fault
from yksched.scenario.values import stem_of

_LONGEST_CIRCLE: Final = 10  # Of a longer one, a message shows only the beginning.


def check_references(scenario: Scenario, report: Report) -> None:
    _check_size(scenario, report)
    report.raise_any()  # Stop before the names are listed, because a huge `count` would use up all memory.

    nodes = _check_node_names(scenario, report)
    _check_pools(scenario, report)
    apps = _Names("apps", report)
    for app in scenario.apps:
        apps.add(app.ids(), app.line)
        _check_groups(app, nodes, report)
        _check_deadline(app, scenario.start, report)
    _check_pod_names(scenario, report)
    if any(app.after for app in scenario.apps):
        _check_pipelines(scenario, apps.lines, report)

    for event in scenario.events:
        match event.change:
            case Kill(app_id):
                _check_exists("app", app_id, apps.lines, event.line, "event", report)
            case ResizePool(name):
                _check_exists("pool", name, nodes.pools, event.line, "event", report)
            case RemoveNode(name) | Cordon(name) | ResizeNode(name):
                if not nodes.may_come_from_a_pool(name):
                    _check_exists("node", name, nodes.names, event.line, "event", report)


class _Share(NamedTuple):
    """How much one entry adds to a total that has a limit."""

    amount: int
    line: int


class _Nodes(NamedTuple):
    names: set[str]
    pools: Collection[str]

    def may_come_from_a_pool(self, name: str | None) -> bool:
        return bool(self.pools) and stem_of(name or "") in self.pools


class _Names:
    """Names that must all differ, each with the line of the entry that makes it."""

    def __init__(self, kind: str, report: Report, where: str = "") -> None:
        self.lines: dict[str, int] = {}
        self._kind = kind
        self._report = report
        self._where = where

    def add(self, names: Iterable[str], line: int) -> None:
        """Add the names of one entry. Only its first clash is reported."""
        clashes = []
        for name in names:
            if name in self.lines:
                clashes.append(name)
            else:
                self.lines[name] = line
        if clashes:
            self._report_clash(clashes[0], line)

    def _report_clash(self, name: str, line: int) -> None:
        cause = f"two {self._kind} are called '{name}'"
        if self.lines[name]:
            cause += f"; the other is at line {self.lines[name]}"
        self._report.add(line, self._where, cause)


def _check_node_names(scenario: Scenario, report: Report) -> _Nodes:
    first_nodes = _Names("nodes", report)
    pools = _Names("pools", report)
    for group in scenario.nodes:
        first_nodes.add(group.names(), group.line)
    for pool in scenario.pools:
        pools.add([pool.name], pool.line)

    # The names that events add need not be unique: an event may add a node again, after another has removed it.
    nodes = _Nodes(names=set(), pools=pools.lines)
    for group in scenario.all_nodes:
        names = group.names()
        nodes.names.update(names)
        taken = [name for name in names if nodes.may_come_from_a_pool(name)]
        if taken and group.autoscale is None:
            report.add(group.line, "", f"the name '{taken[0]}' belongs to the pool {stem_of(taken[0])}")
    return nodes


def _check_pools(scenario: Scenario, report: Report) -> None:
    is_karpenter = scenario.autoscaler is AutoscalerKind.KARPENTER
    for group in scenario.all_nodes:
        for fault in pool_faults(group, is_karpenter=is_karpenter):
            report.add(group.line, f"node {group.name}", fault)
    for event in scenario.events:
        if is_karpenter and isinstance(event.change, ResizePool) and event.change.min:
            report.add(event.line, "event", "resize_pool: Karpenter's pools have no minimum, so min must be 0")
        elif not is_karpenter and isinstance(event.change, ResizePool) and event.change.limits:
            report.add(event.line, "event", "resize_pool: limits are for a scenario with 'autoscaler: karpenter'")


def _check_size(scenario: Scenario, report: Report) -> None:
    apps, pod_groups, pods = [], [], []
    for app in scenario.apps:
        apps.append(_Share(app.size, app.line))
        pod_groups.append(_Share(app.size * len(app.all_groups), app.line))
        for group in app.all_groups:
            pods.append(_Share(app.size * group.most_pods, group.line))
    _check_total("nodes", _most_nodes(scenario), MAX_NODES, report)
    _check_total("apps", apps, MAX_APPS, report)
    _check_total("pods", pods, MAX_PODS, report)
    _check_total("pod groups", pod_groups, MAX_PODS, report)


def _most_nodes(scenario: Scenario) -> list[_Share]:
    """A pool counts with the largest maximum that it ever has."""
    resizes: dict[str, list[_Share]] = {}
    for event in scenario.events:
        if isinstance(event.change, ResizePool):
            resizes.setdefault(event.change.name, []).append(_Share(event.change.max or 0, event.line))
    shares = []
    for group in scenario.all_nodes:
        later = resizes.get(group.name, []) if group.autoscale else []
        shares.append(max([_Share(group.largest_size, group.line), *later]))
    return shares


def _check_total(kind: str, shares: list[_Share], limit: int, report: Report) -> None:
    """A total past its limit is reported at the entry with the largest share."""
    total = sum(share.amount for share in shares)
    if total > limit:
        report.add(max(shares).line, "", f"the scenario has {total:,} {kind}, more than the limit of {limit:,}")


def _check_exists(kind: str, name: str | None, known: Collection[str], line: int, where: str, report: Report) -> None:
    if name is not None and name not in known:
        report.add(line, where, f"there is no {kind} called '{name}'{suggestion(name, sorted(known))}")


def _check_groups(app: AppGroup, nodes: _Nodes, report: Report) -> None:
    where = f"app {app.id}"
    group_names = _Names("groups", report, where)
    with_pods = {group.name for group in app.pods if group.count}
    executors = [group for group in app.pods if group.spark]
    with_an_end = with_pods.union(group.name for group in executors)
    task_groups = {group.task_group for group in app.all_groups if group.placeholder and group.task_group}
    for group in app.all_groups:
        group_names.add([group.name], group.line)
        if "/" in group.name:
            report.add(group.line, where, f"a group's name may not hold a slash: '{group.name}'")
        _check_exists("group with pods", group.after, with_pods, group.line, where, report)
        if any(group.after == each.name for each in executors):
            report.add(group.line, where, f"after: '{group.after}' are Spark's executors, which may never all start")
        _check_exists("group with pods", group.until, with_an_end, group.line, where, report)
        _check_exists("task group", group.task_group, task_groups, group.line, where, report)
        if not nodes.may_come_from_a_pool(group.required_node):
            _check_exists("node", group.required_node, nodes.names, group.line, where, report)
        for node in dict.fromkeys(group.running_on.nodes + group.reserved_on.nodes):
            _check_exists("node", node, nodes.names, group.line, where, report)
    _check_no_circle("after", app.pods, where, report)
    _check_no_circle("until", app.pods, where, report)
    if executors and (fault := stage_fault([stage for each in executors if each.spark for stage in each.spark.stages])):
        report.add(executors[0].line, where, fault)


def _check_no_circle(key: str, groups: tuple[PodGroup, ...], where: str, report: Report) -> None:
    """`key` is the field by which a group waits for another."""
    waits_for = {group.name: [getattr(group, key)] for group in groups if getattr(group, key)}
    if not any(other in waits_for for (other,) in waits_for.values()):
        return  # No group waits for one that waits itself. That is usual, and far quicker to see.
    try:
        TopologicalSorter(waits_for).prepare()
    except CycleError as error:
        circle = error.args[1]
        line = next(group.line for group in groups if group.name == circle[0])
        report.add(line, where, f"groups wait for each other with '{key}': {' -> '.join(circle)}")


def _check_deadline(app: AppGroup, start: datetime | None, report: Report) -> None:
    if app.deadline is None or not app.deadline.is_by_the_clock:
        return
    when = app.deadline.when
    if start is None:
        cause = "a time by the clock needs the scenario's 'start'; or give a time after its submission, such as 90m"
        report.add(app.line, f"app {app.id}", f"deadline: {cause}")
    elif isinstance(when, datetime) and when.tzinfo is None:
        try:
            in_zone(when, start.tzinfo)
        except ValueError as error:
            report.add(app.line, f"app {app.id}", f"deadline: {error}")


def _check_pipelines(scenario: Scenario, app_lines: dict[str, int], report: Report) -> None:
    entries = Counter(app.id for app in scenario.apps if app.count is not None)
    lines = {app.id: app.line for app in scenario.apps} | app_lines
    for app in scenario.apps:
        for name in app.after:
            _check_exists("app", name, lines, app.line, f"app {app.id}", report)
            if name in entries and entries[name] + (name in app_lines) > 1:
                report.add(app.line, f"app {app.id}", f"after: '{name}' is the id of two entries; rename one")
    first_line = next(app.line for app in scenario.apps if app.after)
    _check_total("links between apps", [_Share(count_links(scenario.apps), first_line)], MAX_LINKS, report)
    report.raise_any()

    joins = joins_of(scenario.apps)
    try:
        in_order(joins)
    except CycleError as error:
        # From each join of the circle, the follower that the next one waits for.
        pairs = pairwise(joins[position] for position in error.args[1])
        circle = [min(set(join.followers).intersection(later.awaited)) for join, later in pairs][::-1]
        shown = circle if len(circle) <= _LONGEST_CIRCLE else [*circle[:_LONGEST_CIRCLE], "..."]
        report.add(lines[circle[0]], "", f"apps wait for each other: {' after '.join([*shown, circle[0]])}")


def _check_pod_names(scenario: Scenario, report: Report) -> None:
    """Listed names must differ from each other, and from any name that a group may come to make."""
    listed = _Names("pods", report)
    for app in scenario.apps:
        for group in app.all_groups:
            listed.add(group.names * app.size, group.line)  # Each app of the entry would use the same names.
    if not listed.lines:
        return
    groups = _groups_by_stem(scenario)
    for name, line in listed.lines.items():
        stem, _, number = name.rpartition("-")
        if stem in groups and number.isdecimal() and _makes_name(groups[stem], int(number)):
            report.add(line, "", f"'{name}' is also the name of a pod of the group {stem}")


def _groups_by_stem(scenario: Scenario) -> dict[str, PodGroup]:
    """By "app/group", which is how the names that a group makes begin."""
    groups = {}
    for app in scenario.apps:
        for app_id in app.ids():
            for group in app.all_groups:
                groups[f"{app_id}/{group.name}"] = evolve(group, restart=True) if app.restart else group
    return groups


def _makes_name(group: PodGroup, number: int) -> bool:
    """Whether the group may come to have a pod with this number that has no listed name."""
    return number >= len(group.names) and (number < group.count or group.restart or group.spark is not None)
