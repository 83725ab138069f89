"""Makes a scenario of a history. Its start becomes time 0, and later changes of nodes and config become events."""

from collections.abc import Iterator, Mapping, Sequence
from statistics import median_low

from attrs import evolve, frozen

from yksched.errors import InputError, Problem
from yksched.scenario.events import AddNodes, Cordon, Event, Kill, Reconfigure, RemoveNode, ResizeNode
from yksched.scenario.model import DEFAULT_GRACE, Scenario
from yksched.scenario.nodes import NodeGroup
from yksched.units import duration_text
from ykui.importers.draft import Draft, Options
from ykui.importers.finishing import (
    Imported,
    add_general_remarks,
    add_warnings,
    checked,
    choose_release,
    config_of,
    node_groups,
)
from ykui.importers.history.apps import ConvertedApp, convert_app
from ykui.importers.history.model import ZERO_WITHOUT_DATES, ConfigChange, Fate, History, ObservedNode, Period
from ykui.importers.history.order import linked
from ykui.importers.history.pools import NodeHours, PastPools
from ykui.importers.nodes.importer import apply_node_options
from ykui.importers.nodes.prices import with_prices
from ykui.importers.notes import ALL_RESULTS, Notes
from ykui.wording.clock import Clock
from ykui.wording.text import plural
from ykui.wording.typed_times import parse_moment


@frozen
class Converted:
    """The scenario with its remarks, and what it was made from."""

    period: Period
    imported: Imported
    apps: Sequence[ConvertedApp]
    real_hours: NodeHours  # Empty if it had no pools, if their use is not known, or if they now have other nodes.
    peaks: Mapping[str, int]  # The real ones of the pools whose upper bound no input tells.
    has_other_nodes: bool  # --nodes has replaced the real ones.


def finish_history(history: History, draft: Draft, name: str) -> Converted:
    """Joins the history with the draft's nodes and config, and converts the period that --from and --to select."""
    _refuse_what_cannot_apply(history, draft)
    rules = choose_release(draft)
    add_general_remarks(draft)
    start, end = start_and_end(history, draft.options)
    period = Period(
        start=start,
        end=end,
        rules=rules,
        configs=[ConfigChange(start, config_of(draft, rules))],
        nodes=[history.nodes.get(node.name, ObservedNode(node=node)) for node in draft.nodes.values()],
        apps=history.apps,
        other_pods=history.other_pods,
        is_cut_off=draft.options.to is not None or _ends_with_pods_left(history),
    )
    _note_start_and_end(history, period, draft.notes)
    converted = convert_period(period, draft, name, f"The work in {history.origin}.")
    if not converted.apps:
        raise InputError(Problem(history.file, "has no work in the time to import"))
    without_work = len(history.apps) - len(converted.apps)
    if without_work:
        draft.notes.skip(f"{plural(without_work, 'app')} with no work in this time")
    scenario = converted.imported.scenario
    add_warnings(scenario, draft.notes)
    return evolve(converted, imported=Imported(scenario, draft.notes.sections()))


def _refuse_what_cannot_apply(history: History, draft: Draft) -> None:
    if not history.apps:
        cause = "has no work for YuniKorn"
    elif draft.has_dump:
        cause = "cannot go with a state dump, which has its own pods. Give the output of kubectl get nodes instead"
    elif draft.options.copies > 1 and not draft.apps:
        cause = "is not copied by --copies, which is for manifests. For more of its work, run with --set load=2"
    elif draft.options.until is not None:
        cause = "cannot go with --until. Give --to instead"
    else:
        return
    raise InputError(Problem(history.file, cause))


def start_and_end(history: History, options: Options) -> tuple[int, int]:
    pods = [pod for app in history.apps for pod in app.pods]
    first = history.start or min(pod.created for pod in pods)
    removals = (node.left for node in history.nodes.values() if node.left and node.condemned)
    last = max(history.end or 0, *removals, *(pod.ended or pod.started or pod.created for pod in pods))
    start = first if options.since is None else _moment(options.since, history, first, last)
    end = last if options.to is None else _moment(options.to, history, first, last)
    if end <= start and options.to is not None:
        raise InputError(Problem(history.file, "the time to import is empty: its end is not after its start"))
    return start, end


def _moment(text: str, history: History, first: int, last: int) -> int:
    try:
        return parse_moment(text, Clock.real(first, last), "history")
    except ValueError as error:
        length = duration_text(last - first)
        without_dates = f"'{text}' is not a time from the history's start, such as 90m. It lasts {length}"
        raise InputError(Problem(history.file, str(error) if history.has_dates else without_dates)) from None


def _ends_with_pods_left(history: History) -> bool:
    return history.end is not None and any(pod.fate is Fate.STILL_THERE for app in history.apps for pod in app.pods)


def _note_start_and_end(history: History, period: Period, notes: Notes) -> None:
    if history.zero:
        start = Clock(history.zero).full(period.start)
    else:
        start = f"{duration_text(period.start - ZERO_WITHOUT_DATES)} on the source's own clock"
    end = f"after {duration_text(period.end - period.start)}" if period.is_cut_off else "when all work is done"
    notes.assume(f"Time 0 is {start}, and the run ends {end}")


def convert_period(
    period: Period, draft: Draft, name: str, description: str, *, may_replace_nodes: bool = False
) -> Converted:
    """Makes the scenario for the file `name`, and checks it. The draft has the options and the remarks so far."""
    notes = draft.notes
    pools = PastPools(period)
    options, given = draft.options.nodes, set(draft.pool_plans)
    has_other_nodes = may_replace_nodes and any(
        each.tells_the_size and each.name not in pools.names | given for each in options
    )
    is_resized = any(each.name in pools.names and (each.type or each.resources) for each in options)
    real_hours = {} if has_other_nodes or is_resized else pools.node_hours()
    peaks = pools.peaks(pools.names - given - {each.name for each in options if each.max})
    pools.add_plans(given | {each.name or "" for each in options} if has_other_nodes else pools.names, draft)
    period = pools.rest_of_the_period(notes)
    if has_other_nodes:
        period = _without_nodes(period, notes)
    nodes = [node for node in period.nodes if _is_inside(node, period)]
    apps = _add_nodes_and_apps(nodes, period, draft)
    events = [*_config_events(period, notes), *_kill_events(apps, period)]
    later = [node for node in nodes if _joins_later(node, period)]
    priced = {each.name: each for each in with_prices((node.node for node in later), draft)}
    for node in nodes:
        events += _node_events(evolve(node, node=priced.get(node.node.name, node.node)), period, notes)
    scenario = Scenario(
        description=description,
        rules=period.rules,
        config=period.configs[0].config,
        start=draft.start,
        until=period.end - period.start if period.is_cut_off else None,
        grace=_grace(period, notes),
        nodes=node_groups(draft),
        autoscaler=draft.autoscaler,
        apps=tuple(draft.apps.values()),
        events=tuple(sorted(events, key=lambda event: event.at)),
        caveats=notes.caveats(),
        file=name,
    )
    return Converted(period, Imported(checked(scenario), notes.sections()), apps, real_hours, peaks, has_other_nodes)


def _without_nodes(period: Period, notes: Notes) -> Period:
    notes.assume("The nodes of --nodes replace the real ones. Pods that ran at time 0 wait for them")
    if any(pod.template.required_node for app in period.apps for pod in app.pods):
        notes.omit("The pods of DaemonSets on the nodes of --nodes")
    return evolve(period, nodes=())


def _add_nodes_and_apps(nodes: Sequence[ObservedNode], period: Period, draft: Draft) -> list[ConvertedApp]:
    """Leaves in the draft the nodes that are there at time 0, and belong to no pool."""
    draft.nodes = {node.node.name: _node_at(node, period.start) for node in nodes}
    apply_node_options(draft)
    node_names = set(draft.nodes)
    for node in nodes:
        if _joins_later(node, period):
            del draft.nodes[node.node.name]
    own = draft.nodes
    # Pods may stay on a pool's first nodes, which keep their real names until the pool is made.
    draft.nodes = own | {name: NodeGroup(name) for plan in draft.pool_plans.values() for name in plan.first_nodes}
    apps = _add_apps(period, draft, node_names)
    draft.nodes = own
    return apps


def _add_apps(period: Period, draft: Draft, node_names: set[str]) -> list[ConvertedApp]:
    """Adds the apps in the order of their first pods, without the pods that need a node from outside the period."""
    possible_nodes = {None, *node_names}
    with_pods = []
    for app in period.apps:
        pods = [pod for pod in app.pods if pod.template.required_node in possible_nodes]
        if pods:
            with_pods.append(evolve(app, pods=pods))
    apps = []
    for observed in sorted(with_pods, key=lambda app: min(pod.created for pod in app.pods)):
        converted = convert_app(observed, period, draft)
        if converted:
            draft.apps[converted.app.id] = converted.app
            apps.append(converted)
    apps = linked(apps, period, draft.notes)
    draft.apps |= {each.app.id: each.app for each in apps}
    return apps


def _grace(period: Period, notes: Notes) -> int:
    pods = (pod for app in period.apps for pod in app.pods)
    graces = [pod.ended - pod.told_to_leave for pod in pods if pod.ended and pod.told_to_leave]
    if not graces:
        return DEFAULT_GRACE
    grace = max(0, median_low(graces))
    notes.assume(f"A victim takes {duration_text(grace)} to leave, which is the median of the real ones")
    return grace


def _config_events(period: Period, notes: Notes) -> Iterator[Event]:
    for change in period.configs[1:]:
        at = change.at - period.start
        notes.assume("The config changes when it really did", duration_text(at))
        yield Event(at, Reconfigure(change.config))


def _kill_events(apps: Sequence[ConvertedApp], period: Period) -> Iterator[Event]:
    for converted in apps:
        if converted.killed_at is not None and converted.killed_at <= period.end:
            yield Event(converted.killed_at - period.start, Kill(converted.app.id))


def _is_inside(node: ObservedNode, period: Period) -> bool:
    has_left_before = node.left is not None and node.left <= period.start
    return not has_left_before and (node.joined is None or node.joined <= period.end)


def _joins_later(node: ObservedNode, period: Period) -> bool:
    return node.joined is not None and node.joined > period.start


def _node_at(node: ObservedNode, time: int) -> NodeGroup:
    group = node.node
    for change in node.changes:
        if change.at <= time:
            group = evolve(group, capacity=change.capacity, cordoned=change.cordoned)
    return group


def _node_events(node: ObservedNode, period: Period, notes: Notes) -> Iterator[Event]:
    name = node.node.name
    since = max(period.start, node.joined or period.start)
    group = _node_at(node, since)
    if _joins_later(node, period):
        yield Event(since - period.start, AddNodes(group))
    for change in node.changes:
        if since < change.at <= period.end:
            if change.capacity != group.capacity:
                yield Event(change.at - period.start, ResizeNode(name, change.capacity))
            if change.cordoned != group.cordoned:
                yield Event(change.at - period.start, Cordon(name, change.cordoned))
            group = evolve(group, capacity=change.capacity, cordoned=change.cordoned)
    if node.left is not None and node.left <= period.end:
        notes.assume("Nodes leave when they really did, whatever runs on them in the replay", name, touches=ALL_RESULTS)
        yield Event(node.left - period.start, RemoveNode(name))
