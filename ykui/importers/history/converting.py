"""Makes a scenario of a draft that has a history in it."""

from collections.abc import Iterator, Sequence
from statistics import median_low

from attrs import evolve, frozen

from yksched.config.model import Config
from yksched.errors import InputError, Problem
from yksched.scenario.model import (
    DEFAULT_GRACE,
    AddNodes,
    Cordon,
    Event,
    Kill,
    NodeGroup,
    Reconfigure,
    RemoveNode,
    ResizeNode,
    Scenario,
)
from yksched.units import duration_text
from ykui.importers.draft import Draft, Options
from ykui.importers.finishing import Imported, add_general_remarks, add_warnings, checked, config_of, node_groups
from ykui.importers.history.apps import ConvertedApp, convert_app
from ykui.importers.history.model import ZERO_WITHOUT_DATES, ConfigChange, Fate, ObservedHistory, ObservedNode, Seen
from ykui.importers.install import choose_release
from ykui.observed.model import date_and_time, moment_between
from ykui.wording.text import plural

# WAS importers.history.converting
# Makes a scenario of an observed history.
#
# The history's start becomes time 0. Later changes of nodes and of the config become events.
# Every import of a history comes here, from `finishing.py` or from `recording/importing.py`.
# The history's own times are milliseconds of the wall clock. An `Event` is an event of the scenario, in simulated time.


@frozen
class Converted:
    """The scenario with its remarks, and what each of its apps was made from."""

    history: ObservedHistory
    imported: Imported
    apps: Sequence[ConvertedApp]


def convert_history(history: ObservedHistory, draft: Draft, name: str, description: str) -> Converted:
    """Makes the scenario, and checks it. Raises InputError.

    `draft` has the options and the remarks so far. `name` is the file that the scenario is meant for.
    """
    nodes = [node for node in history.nodes if _is_inside(node, history)]
    draft.nodes = {node.node.name: _as_at(node, history.start) for node in nodes if not _joins_later(node, history)}
    apps = _convert_apps(history, draft, node_names={node.node.name for node in nodes})
    events = [*_config_events(history, draft), *_kill_events(apps, history)]
    for node in nodes:
        events += _node_events(node, history, draft)
    until = None
    if history.is_cut_off:  # The run must stop at the history's end, even if pods are left.
        until = history.end - history.start
    scenario = Scenario(
        description=description,
        rules=history.rules,
        config=_first_config(history),
        until=until,
        grace=_grace(history, draft),
        nodes=node_groups(draft),
        apps=tuple(draft.apps.values()),
        events=tuple(sorted(events, key=lambda event: event.at)),
        file=name,
    )
    return Converted(history, Imported(checked(scenario), draft.notes.sections()), apps)


def _convert_apps(history: ObservedHistory, draft: Draft, node_names: set[str]) -> list[ConvertedApp]:
    """Adds the apps to the draft, in the order of their first pods, and returns them."""
    draft.notes.assume("Each pod runs for as long as it really ran. A pod that is lost is created again, but no driver")
    with_pods = []
    for app in history.apps:  # A pod is left out if its required node did not exist in the imported time.
        pods = [
            pod for pod in app.pods if pod.template.required_node is None or pod.template.required_node in node_names
        ]
        if pods:
            with_pods.append(evolve(app, pods=pods))
    apps = []
    for observed in sorted(with_pods, key=lambda app: min(pod.created for pod in app.pods)):
        converted = convert_app(observed, history, draft)
        if converted:
            draft.apps[converted.app.id] = converted.app
            apps.append(converted)
    return apps


def _grace(history: ObservedHistory, draft: Draft) -> int:
    """The milliseconds that a victim takes to leave in the scenario."""
    graces = []
    for app in history.apps:
        graces += [pod.ended - pod.told_to_leave for pod in app.pods if pod.ended and pod.told_to_leave]
    if not graces:
        return DEFAULT_GRACE
    grace = max(0, median_low(graces))
    draft.notes.assume(f"A victim takes {duration_text(grace)} to leave, which is the median of the real ones")
    return grace


def _first_config(history: ObservedHistory) -> Config:
    """The config that was in use at the history's start. If all configs are later than that, it is the first."""
    earlier = [change for change in history.configs if change.at <= history.start]
    return (earlier or history.configs[:1])[-1].config


def _config_events(history: ObservedHistory, draft: Draft) -> Iterator[Event]:
    for change in history.configs[1:]:
        if history.start < change.at <= history.end:
            at = change.at - history.start
            draft.notes.warn(
                f"The config changes at {duration_text(at)}. --config replaces only the first config, so it holds "
                "until then. To try one for the whole time, delete that event."
            )
            yield Event(at, Reconfigure(change.config))


def _kill_events(apps: Sequence[ConvertedApp], history: ObservedHistory) -> Iterator[Event]:
    for converted in apps:
        if converted.killed_at is not None and converted.killed_at <= history.end:
            yield Event(converted.killed_at - history.start, Kill(converted.app.id))


def _is_inside(node: ObservedNode, history: ObservedHistory) -> bool:
    """Whether the node was in the cluster at some time between the history's start and its end."""
    has_left_before = node.left is not None and node.left <= history.start
    return not has_left_before and (node.joined is None or node.joined <= history.end)


def _joins_later(node: ObservedNode, history: ObservedHistory) -> bool:
    return node.joined is not None and node.joined > history.start


def _as_at(node: ObservedNode, time: int) -> NodeGroup:
    """The node with the capacity and the cordon that it had at this time."""
    group = node.node
    for change in node.changes:
        if change.at <= time:
            group = evolve(group, capacity=change.capacity, cordoned=change.cordoned)
    return group


def _node_events(node: ObservedNode, history: ObservedHistory, draft: Draft) -> Iterator[Event]:
    """The events by which the node joins, changes its capacity or its cordon, and leaves."""
    name = node.node.name
    since = max(history.start, node.joined or history.start)
    group = _as_at(node, since)
    if _joins_later(node, history):
        yield Event(since - history.start, AddNodes(group))
    for change in node.changes:
        if since < change.at <= history.end:
            if change.capacity != group.capacity:
                yield Event(change.at - history.start, ResizeNode(name, change.capacity))
            if change.cordoned != group.cordoned:
                yield Event(change.at - history.start, Cordon(name, change.cordoned))
            group = evolve(group, capacity=change.capacity, cordoned=change.cordoned)
    if node.left is not None and node.left <= history.end:
        draft.notes.assume("Nodes leave when they really did, whatever runs on them in the replay", name)
        yield Event(node.left - history.start, RemoveNode(name))


# WAS importers.history.finishing
# Makes a scenario of a draft that has a history in it.
#
# `ykui import` calls it for a table, kubectl's output or Spark's event logs. Those give the real apps (`Seen`).
# The other inputs give the nodes and the config. Times are milliseconds on the history's own clock.


def finish_history(seen: Seen, draft: Draft, name: str) -> Converted:
    """Joins the apps with the draft's nodes and config, and converts the period that --from and --to select.

    `name` is the file that the scenario is meant for. Raises InputError.
    """
    _refuse_what_cannot_apply(seen, draft)
    rules = choose_release(draft)
    add_general_remarks(draft)
    start, end = _window(seen, draft.options)
    history = ObservedHistory(
        start=start,
        end=end,
        rules=rules,
        configs=[ConfigChange(start, config_of(draft, rules))],
        nodes=[seen.nodes.get(node.name, ObservedNode(node=node)) for node in draft.nodes.values()],
        apps=seen.apps,
        is_cut_off=draft.options.to is not None or _is_cut_off(seen),
    )
    _note_the_window(seen, history, draft)
    converted = convert_history(history, draft, name, f"The work in {seen.origin}.")
    if not converted.apps:
        raise InputError(Problem(seen.file, "has no work in the time to import"))
    if len(converted.apps) < len(seen.apps):
        draft.notes.omit(f"{plural(len(seen.apps) - len(converted.apps), 'app')} with no work in this time")
    scenario = converted.imported.scenario
    add_warnings(scenario, draft.notes)
    return evolve(converted, imported=Imported(scenario, draft.notes.sections()))


def _refuse_what_cannot_apply(seen: Seen, draft: Draft) -> None:
    cause = ""
    if not seen.apps:
        cause = "has no work for YuniKorn"
    elif draft.has_dump:
        cause = "cannot go with a state dump, which has its own pods. Give the output of kubectl get nodes instead"
    elif draft.options.copies > 1:
        cause = "cannot go with --copies. For more work of its kind, run the scenario with --set load=2"
    elif draft.options.until is not None:
        cause = "cannot go with --until. Give --to instead"
    if cause:
        raise InputError(Problem(seen.file, cause))


def _window(seen: Seen, options: Options) -> tuple[int, int]:
    """The start and the end of the period to import. It is the whole history, unless --from or --to is given."""
    pods = [pod for app in seen.apps for pod in app.pods]
    start = seen.start or min(pod.created for pod in pods)
    end = max(seen.end or 0, *(pod.ended or pod.started or pod.created for pod in pods))
    extent = (start, end)
    try:
        if options.since is not None:
            start = _moment(options.since, seen, *extent)
        if options.to is not None:
            end = _moment(options.to, seen, *extent)
    except ValueError as error:
        raise InputError(Problem(seen.file, str(error))) from None
    if end <= start and options.to is not None:
        raise InputError(Problem(seen.file, "the time to import is empty: its end is not after its start"))
    return start, end


def _moment(text: str, seen: Seen, start: int, end: int) -> int:
    """The time that the user typed, on the history's clock. Raises ValueError."""
    try:
        return moment_between(text, start, end, "history")
    except ValueError:
        if seen.has_dates:
            raise
        length = duration_text(end - start)
        raise ValueError(f"'{text}' is not a time from the history's start, such as 90m. It lasts {length}") from None


def _is_cut_off(seen: Seen) -> bool:
    """Whether the run must stop at the history's end, because pods still ran or waited when its source ended.

    Any other run goes on until all its work is done.
    """
    return seen.end is not None and any(pod.fate is Fate.STILL_THERE for app in seen.apps for pod in app.pods)


def _note_the_window(seen: Seen, history: ObservedHistory, draft: Draft) -> None:
    """Adds a remark on when the scenario starts and ends. Times without dates count from ZERO_WITHOUT_DATES."""
    start = f"{duration_text(history.start - ZERO_WITHOUT_DATES)} on the source's own clock"
    if seen.has_dates:
        start = date_and_time(history.start)
    end = "when all work is done"
    if history.is_cut_off:
        end = f"after {duration_text(history.end - history.start)}"
    draft.notes.assume(f"Time 0 is {start}, and the run ends {end}")
