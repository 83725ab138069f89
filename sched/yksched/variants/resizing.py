"""A scenario on more, fewer or other nodes. Whatever names a node follows it: pods, reservations and events."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple, TypeVar

from attrs import evolve

from yksched.constraints import Toleration
from yksched.errors import Problem
from yksched.resources import Resource, left
from yksched.scenario.apps import AppGroup, NodePerPod, PodGroup
from yksched.scenario.events import AddNodes, Change, Cordon, Event, Kill, RemoveNode, ResizeNode
from yksched.scenario.model import Scenario
from yksched.scenario.nodes import NodeGroup
from yksched.variants.daemon_sets import apps_following, find_daemon_sets

_T = TypeVar("_T")

_UNMARKED = "pods that require their nodes and never end are taken for DaemonSets, which follow the nodes"
_DISPLACED = "running pods whose node is taken away, or is too small for them, wait again"
_EVENTS_DROPPED = "events that name a node which is taken away are left out"
_EVENTS_ADD = "a count is of the nodes at time 0; those that events add later come as before"
_OWN_CAPACITY = "it gives its node a capacity of its own, which --set does not change"


class _Entry(NamedTuple):
    """An entry of the scenario's nodes, before and after the change."""

    old: NodeGroup
    new: NodeGroup

    def new_names(self) -> dict[str, str]:
        """For each node that stays. A pool's nodes are numbered by type, so they move up when a type goes."""
        free = defaultdict(list)
        for name, node_type in reversed(self.new.first_nodes().items()):
            free[node_type.name].append(name)
        return {name: free[each.name].pop() for name, each in self.old.first_nodes().items() if free[each.name]}


def with_nodes(scenario: Scenario, nodes: Sequence[NodeGroup], notes: list[Problem]) -> Scenario:
    """`nodes` replace the scenario's own, entry by entry. What else has to change is told in `notes`."""
    entries = [_Entry(old, new) for old, new in zip(scenario.nodes, nodes, strict=True) if old != new]
    entry_of = {name: entry for entry in entries for name in entry.old.names()}
    new_names = {old: new for entry in entries for old, new in entry.new_names().items()}
    gone = entry_of.keys() - new_names.keys()
    moved = {old: new for old, new in new_names.items() if old != new}

    daemon_sets = find_daemon_sets(scenario)
    apps = tuple(apps_following(scenario, daemon_sets, nodes, gone))
    if apps != scenario.apps and not all(members[0].pods.daemon_set for members in daemon_sets):
        notes.append(Problem(scenario.file, _UNMARKED))

    seating = _Seating(scenario, entries, gone)
    apps = seating.reseated(apps)
    if seating.has_displaced:
        notes.append(Problem(scenario.file, _DISPLACED))
    if moved:
        apps = tuple(with_nodes_renamed(app, moved) for app in apps)

    # A pool may make a node of the same name again, so its events stay.
    gone_for_good = {name for name in gone if entry_of[name].old.autoscale is None}
    gone_apps = _ids_of(scenario.apps) - _ids_of(apps) if len(apps) < len(scenario.apps) else set()
    events = []
    for event in scenario.events:
        change = _without(event.change, gone_for_good, gone_apps)
        if change is not None:
            events.append(_with_settings(evolve(event, change=change), entry_of, scenario.file, notes))
    if len(events) < len(scenario.events):
        notes.append(Problem(scenario.file, _EVENTS_DROPPED))
    if any(old.size != new.size for old, new in entries) and any(isinstance(each.change, AddNodes) for each in events):
        notes.append(Problem(scenario.file, _EVENTS_ADD))
    return evolve(scenario, nodes=tuple(nodes), apps=apps, events=tuple(events))


def with_tolerations(pods: PodGroup, nodes: Mapping[str, NodeGroup]) -> PodGroup:
    """The group, with tolerations for the nodes that it runs on. An import may know none for a running pod."""
    tolerations = list(pods.constraints.tolerations)
    for name in dict.fromkeys(pods.running_on.nodes):
        for taint in nodes[name].taints:
            if not any(each.tolerates(taint) for each in tolerations):
                tolerations.append(Toleration(taint.key, taint.value, taint.effect))
    return evolve(pods, constraints=evolve(pods.constraints, tolerations=tuple(tolerations)))


def nodes_by_name(scenario: Scenario) -> dict[str, NodeGroup]:
    return {name: group for group in scenario.all_nodes for name in group.names()}


def with_nodes_renamed(app: AppGroup, names: Mapping[str, str]) -> AppGroup:
    """The app with these new names for the nodes that its pods run on, have reserved or require."""

    def places(old: NodePerPod) -> NodePerPod:
        return evolve(old, nodes=tuple(names.get(node, node) for node in old.nodes))

    def renamed(pods: PodGroup) -> PodGroup:
        if not (pods.running_on.pods or pods.reserved_on.pods or pods.required_node):
            return pods
        required = pods.required_node and names.get(pods.required_node, pods.required_node)
        return evolve(
            pods, running_on=places(pods.running_on), reserved_on=places(pods.reserved_on), required_node=required
        )

    return with_each_group(app, renamed)


def with_each_group(app: AppGroup, change: Callable[[PodGroup], PodGroup]) -> AppGroup:
    """The app with `change` applied to its pods and to its gang's placeholders."""
    gang = app.gang and evolve(app.gang, task_groups=tuple(map(change, app.gang.task_groups)))
    return evolve(app, gang=gang, pods=tuple(map(change, app.pods)))


class _Seating:
    """Decides which pods keep the nodes that they run on, or have reserved, when they arrive."""

    def __init__(self, scenario: Scenario, entries: Sequence[_Entry], gone: set[str]) -> None:
        self.has_displaced = False
        self._gone = gone
        self._room: dict[str, Resource] = {}  # What is left on each node, of the resources that have shrunk.
        for old, new in entries:
            if len(old.types) > 1:  # No setting changes the capacity of one among several.
                continue
            before, after = old.node_types[0].capacity, new.node_types[0].capacity
            free = left(after, new.occupied)
            shrunk = {name: free[name] for name, amount in before.items() if after[name] < amount}
            if shrunk:
                self._room.update((name, dict(shrunk)) for name in new.names())
        self._old_nodes = nodes_by_name(scenario) if gone or self._room else {}

    def reseated(self, apps: tuple[AppGroup, ...]) -> tuple[AppGroup, ...]:
        if not self._gone and not self._room:
            return apps
        # Pods that can go nowhere else have the first claim on a smaller node.
        for is_first_round in (True, False):
            apps = tuple(self._app(app, is_first_round) for app in apps)
        return apps

    def _app(self, app: AppGroup, requiring: bool) -> AppGroup:
        def is_due(pods: PodGroup) -> bool:
            return bool(pods.running_on.pods or pods.reserved_on.pods) and bool(pods.required_node) == requiring

        if not any(map(is_due, app.all_groups)):
            return app
        return with_each_group(app, lambda pods: self._group(pods, app.size) if is_due(pods) else pods)

    def _group(self, pods: PodGroup, copies: int) -> PodGroup:
        first_reserved = pods.running_on.pods
        running = {
            number: node
            for number, node in _nodes_of(pods.running_on, first=0)
            if self._keeps_its_seat(node, pods.resources, copies)
        }
        reserved = {
            number: node for number, node in _nodes_of(pods.reserved_on, first_reserved) if node not in self._gone
        }
        if len(running) == first_reserved and len(reserved) == pods.reserved_on.pods:
            return pods
        displaced = {number for number in range(first_reserved) if number not in running}
        if displaced:
            self.has_displaced = True
            pods = with_tolerations(pods, self._old_nodes) if not pods.required_node else pods
        return _reordered(pods, running, reserved, displaced)

    def _keeps_its_seat(self, node: str, request: Resource, copies: int) -> bool:
        room = self._room.get(node, {})
        needed = {name: request.get(name, 0) * copies for name in room}
        if node in self._gone or any(amount and amount > room[name] for name, amount in needed.items()):
            return False
        for name, amount in needed.items():
            room[name] -= amount
        return True


def _nodes_of(places: NodePerPod, first: int) -> Iterator[tuple[int, str]]:
    """The number of each pod in its group, with its node."""
    for offset in range(places.pods):
        yield first + offset, places.of(offset) or ""


def _reordered(pods: PodGroup, running: dict[int, str], reserved: dict[int, str], displaced: set[int]) -> PodGroup:
    """A group lists its running pods first, and then those with a reservation. Both are given by their old numbers."""
    others = [number for number in range(pods.count) if number not in running and number not in reserved]
    order = [*running, *reserved, *others]

    def in_order(values: tuple[_T, ...]) -> tuple[_T, ...]:
        return tuple(values[number % len(values)] for number in order) if values else ()

    # The time that a displaced pod has run must not count as its wait.
    ages = tuple(0 if number in displaced else pods.age_of(number) for number in order) if pods.ages else ()
    return evolve(
        pods,
        running_on=NodePerPod(tuple(running.values()), len(running)),
        reserved_on=NodePerPod(tuple(reserved.values()), len(reserved)),
        ages=ages,
        names=in_order(pods.names),
        durations=in_order(pods.durations),
        delays=in_order(pods.delays),
    )


def _ids_of(apps: Sequence[AppGroup]) -> set[str]:
    return {app_id for app in apps for app_id in app.ids()}


def _without(change: Change, nodes: set[str], apps: set[str]) -> Change | None:
    """What is left of a change without these nodes and apps."""
    match change:
        case RemoveNode(name) | Cordon(name) | ResizeNode(name) if name in nodes:
            return None
        case Kill(app_id) if app_id in apps:
            return None
        case AddNodes(group) if not nodes.isdisjoint(group.names()):
            names = tuple(name for name in group.names() if name not in nodes)
            return AddNodes(evolve(group, count=None, listed_names=names)) if names else None
    return change


def _with_settings(event: Event, entry_of: Mapping[str, _Entry], file: str, notes: list[Problem]) -> Event:
    """An event that resizes a node of a changed entry, or brings it back, keeps the entry's new capacity and price."""

    def capacity(given: Resource, entry: _Entry) -> Resource:
        old, new = entry.old.capacity, entry.new.capacity
        changed = [name for name in new if new[name] != old.get(name)]
        following = {name: new[name] for name in changed if given.get(name) == old.get(name)}
        if len(following) < len(changed):
            notes.append(Problem(file, _OWN_CAPACITY, event.line, "event"))
        return given | following

    match event.change:
        case ResizeNode(name, given) if name in entry_of:
            return evolve(event, change=ResizeNode(name, capacity(given, entry_of[name])))
        case AddNodes(group) if group.size and all(name in entry_of for name in group.names()):
            entry = entry_of[group.names()[0]]
            price = entry.new.price if entry.new.price != entry.old.price else group.price
            return evolve(event, change=AddNodes(evolve(group, capacity=capacity(group.capacity, entry), price=price)))
    return event
