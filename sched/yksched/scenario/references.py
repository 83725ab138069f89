"""Checks across a scenario's entries: its size, that names are unique, and that what is named exists."""

from collections.abc import Collection, Iterable
from graphlib import CycleError, TopologicalSorter

from yksched.reading.fields import Report, suggestion
from yksched.scenario import model
from yksched.scenario.model import AppGroup, PodGroup, Scenario


def check_references(scenario: Scenario, report: Report) -> None:
    _check_size(scenario, report)
    report.raise_any()  # Before any name is expanded.
    _unique(((name, group.line) for group in scenario.nodes for name in group.names()), "nodes", report)
    apps = _unique(((app_id, app.line) for app in scenario.apps for app_id in app.ids()), "apps", report)
    nodes = {name for group in scenario.all_nodes for name in group.names()}
    for app in scenario.apps:
        _check_groups(app, nodes, report)
    _check_pod_names(scenario, report)
    for event in scenario.events:
        match event.change:
            case model.Kill(app_id):
                _exists("app", app_id, apps, event.line, "event", report)
            case model.RemoveNode(name) | model.Cordon(name) | model.ResizeNode(name):
                _exists("node", name, nodes, event.line, "event", report)


def _check_size(scenario: Scenario, report: Report) -> None:
    pods = [(app.size * group.count, group.line) for app in scenario.apps for group in app.all_groups]
    for kind, limit, parts in (
        ("nodes", model.MAX_NODES, [(group.size, group.line) for group in scenario.all_nodes]),
        ("apps", model.MAX_APPS, [(app.size, app.line) for app in scenario.apps]),
        ("pods", model.MAX_PODS, pods),
        ("pod groups", model.MAX_PODS, [(app.size * len(app.all_groups), app.line) for app in scenario.apps]),
    ):
        if (count := sum(size for size, _ in parts)) > limit:
            report.add(max(parts)[1], "", f"the scenario has {count:,} {kind}, more than the limit of {limit:,}")


def _unique(names: Iterable[tuple[str, int]], kind: str, report: Report, where: str = "") -> dict[str, int]:
    lines: dict[str, int] = {}
    reported = set()
    for name, line in names:
        if name in lines and line not in reported:
            reported.add(line)
            cause = f"two {kind} are called '{name}'"
            if lines[name]:
                cause += f"; the other is at line {lines[name]}"
            report.add(line, where, cause)
        lines.setdefault(name, line)
    return lines


def _exists(kind: str, name: str | None, known: Collection[str], line: int, where: str, report: Report) -> None:
    if name is not None and name not in known:
        report.add(line, where, f"there is no {kind} called '{name}'{suggestion(name, sorted(known))}")


def _check_groups(app: AppGroup, nodes: Collection[str], report: Report) -> None:
    where = f"app {app.id}"
    _unique(((group.name, group.line) for group in app.all_groups), "groups", report, where)
    with_pods = {group.name for group in app.pods if group.count}
    task_groups = {group.task_group for group in app.all_groups if group.placeholder and group.task_group}
    for group in app.all_groups:
        if "/" in group.name:
            report.add(group.line, where, f"a group's name may not hold a slash: '{group.name}'")
        for other in (group.after, group.until):
            _exists("group with pods", other, with_pods, group.line, where, report)
        _exists("task group", group.task_group, task_groups, group.line, where, report)
        for node in dict.fromkeys((group.required_node, *group.running_on.nodes, *group.reserved_on.nodes)):
            _exists("node", node, nodes, group.line, where, report)
    _check_waits(app.pods, where, report)


def _check_waits(groups: tuple[PodGroup, ...], where: str, report: Report) -> None:
    lines = {group.name: group.line for group in groups}
    for key in ("after", "until"):
        waits = {group.name: [other] for group in groups if (other := getattr(group, key))}
        try:
            TopologicalSorter(waits).prepare()
        except CycleError as error:
            circle = error.args[1]
            report.add(lines[circle[0]], where, f"groups wait for each other with '{key}': {' -> '.join(circle)}")


def _check_pod_names(scenario: Scenario, report: Report) -> None:
    """Listed names must differ from each other, and from any name that a group may come to generate."""
    listed = _unique(
        (
            (name, group.line)
            for app in scenario.apps
            for group in app.all_groups
            for _ in range(app.size if group.names else 0)
            for name in group.names
        ),
        "pods",
        report,
    )
    if not listed:
        return
    groups = {
        f"{app_id}/{group.name}": group for app in scenario.apps for app_id in app.ids() for group in app.all_groups
    }
    for name, line in listed.items():
        stem, _, number = name.rpartition("-")
        group = groups.get(stem) if number.isdecimal() else None
        if group and len(group.names) <= int(number) and (group.restart or int(number) < group.count):
            report.add(line, "", f"'{name}' is also the name of a pod of the group at line {group.line}")
