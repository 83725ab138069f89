"""The same workload with other luck: ties are broken differently, and apps arrive a little earlier or later.

Real YuniKorn breaks ties at random. The simulator breaks them by name, and uses no randomness.
So a variant puts a random prefix before the name of each app and node. Karpenter's new nodes get random numbers.
Each random value depends only on the seed and a name, so two scenarios that are compared get the same luck.
"""

from datetime import time
from functools import cache
from hashlib import blake2b

from attrs import evolve

from yksched.scenario.apps import AppGroup, NodePerPod, PodGroup
from yksched.scenario.events import AddNodes, Change, Cordon, Event, Kill, RemoveNode, ResizeNode, ResizePool
from yksched.scenario.model import AutoscalerKind, Scenario
from yksched.scenario.nodes import NodeGroup
from yksched.scenario.pipelines import single_apps
from yksched.scenario.values import stem_of
from yksched.units import SECOND
from yksched.variants.resizing import with_each_group

_MOST_SHIFT = 5 * SECOND  # An arrival moves by at most this much, in either direction.
_PREFIX_LENGTH = 5  # Four hexadecimal digits and a dot, as `_prefix` makes them.


def with_luck(scenario: Scenario, seed: int) -> Scenario:
    """Variant number `seed` of the scenario. Variant 0 is the scenario itself."""
    if seed == 0:
        return scenario
    luck = _Luck(scenario, seed)
    return evolve(
        scenario,
        nodes=tuple(map(luck.nodes, scenario.nodes)),
        apps=tuple(map(luck.app, luck.apps.values())),
        events=tuple(map(luck.event, scenario.events)),
    )


def id_in_variant(app_id: str, seed: int) -> str:
    return _prefix(app_id, seed) + app_id if seed else app_id


def original_id(app_id: str, seed: int) -> str:
    """The id that an app of this variant has in the scenario."""
    return app_id[_PREFIX_LENGTH:] if seed else app_id


class _Luck:
    """Makes the variant of each part of one scenario."""

    def __init__(self, scenario: Scenario, seed: int) -> None:
        self.apps = {app.id: app for _, app in single_apps(scenario.apps)}
        self._seed = seed
        self._until = scenario.until
        self._start = scenario.start
        self._awaited = set().union(*{app.after for app in self.apps.values()})
        followers = [app for app in scenario.apps if app.after]
        self._deadlines = {app.deadline for app in followers if app.deadline and isinstance(app.deadline.when, time)}
        self._renamed = cache(lambda ids: tuple(id_in_variant(each, seed) for each in ids))  # Many apps share theirs.
        self._pools = {pool.name for pool in scenario.pools}
        self._shuffled_pools = _pools_with_random_names(scenario)
        # An affinity can refer to nodes by name, and would no longer match if they were renamed.
        self._keeps_node_names = _has_affinity(scenario)

    def nodes(self, group: NodeGroup) -> NodeGroup:
        if self._keeps_node_names:
            return group
        if group.autoscale is not None:  # A pool makes the names of its nodes from its own.
            name_seed = 1 + _random(group.name, self._seed) % 10**9 if group.name in self._shuffled_pools else 0
            autoscale = evolve(group.autoscale, name_seed=name_seed)
            return evolve(group, name=_prefix(group.name, self._seed) + group.name, autoscale=autoscale)
        if group.size == 0:
            return group
        return evolve(group, count=None, listed_names=tuple(map(self._node_name, group.names())))

    def app(self, app: AppGroup) -> AppGroup:
        return evolve(
            with_each_group(app, self._pods),
            id=id_in_variant(app.id, self._seed),
            at=self._arrival(app),
            after=self._renamed(app.after),
        )

    def event(self, event: Event) -> Event:
        """A kill moves with its app, which so has as long to live as in the scenario."""
        app = self.apps.get(event.change.app) if isinstance(event.change, Kill) else None
        shift = self._arrival(app) - app.at if app else 0
        return evolve(event, at=max(0, event.at + shift), change=self._change(event.change))

    def _change(self, change: Change) -> Change:
        match change:
            case AddNodes(group):
                return AddNodes(self.nodes(group))
            case RemoveNode(name) | Cordon(name) | ResizeNode(name):
                return evolve(change, name=self._node_name(name))
            case ResizePool(name) if not self._keeps_node_names:
                return evolve(change, name=_prefix(name, self._seed) + name)
            case Kill(app_id):
                return Kill(id_in_variant(app_id, self._seed))
        return change

    def _pods(self, pods: PodGroup) -> PodGroup:
        if pods.required_node is not None:
            pods = evolve(pods, required_node=self._node_name(pods.required_node))
        if pods.running_on.pods or pods.reserved_on.pods:
            pods = evolve(pods, running_on=self._places(pods.running_on), reserved_on=self._places(pods.reserved_on))
        return pods

    def _places(self, places: NodePerPod) -> NodePerPod:
        return evolve(places, nodes=tuple(map(self._node_name, places.nodes)))

    def _arrival(self, app: AppGroup) -> int:
        """An app that is in the cluster already keeps its time, and none moves across the end of the run."""
        is_in_place = app.pinned or any(pods.running_on.pods for pods in app.all_groups)
        if is_in_place or (self._until is not None and app.at > self._until):
            return app.at
        shift = _random(f"arrival of {app.id}", self._seed) % (2 * _MOST_SHIFT + 1) - _MOST_SHIFT
        # If a negative time became 0, many early apps would arrive together.
        arrival = abs(app.at + shift)
        if self._until is not None:
            arrival = min(arrival, self._until)
        # One that is a time of day counts from the `at` of its app, or of an app that it comes after.
        deadlines = filter(None, [app.deadline, *(self._deadlines if app.id in self._awaited else ())])
        moves_a_deadline = any(
            each.due(self._start, arrival, 0) != each.due(self._start, app.at, 0) for each in deadlines
        )
        return app.at if moves_a_deadline else arrival

    def _node_name(self, name: str) -> str:
        if self._keeps_node_names:
            return name
        stem = stem_of(name)
        if stem is not None and stem in self._pools:
            return _prefix(stem, self._seed) + name
        return _prefix(name, self._seed) + name


def _prefix(name: str, seed: int) -> str:
    return f"{_random(name, seed) % 0x10000:04x}."


def _random(subject: str, seed: int) -> int:
    """A number that looks random, but is always the same for this seed and this text."""
    return int.from_bytes(blake2b(f"{seed} {subject}".encode(), digest_size=8).digest())


def _pools_with_random_names(scenario: Scenario) -> set[str]:
    """Karpenter's, unless the scenario names a node that the pool has yet to make."""
    if scenario.autoscaler is not AutoscalerKind.KARPENTER:
        return set()
    changes = [event.change for event in scenario.events]
    named = {change.name for change in changes if isinstance(change, RemoveNode | Cordon | ResizeNode)}
    for pods in (pods for app in scenario.apps for pods in app.all_groups):
        named.update(pods.running_on.nodes, pods.reserved_on.nodes, [pods.required_node or ""])
    still_to_make = named.difference(*(pool.names() for pool in scenario.pools))
    return {pool.name for pool in scenario.pools}.difference(map(stem_of, still_to_make))


def _has_affinity(scenario: Scenario) -> bool:
    groups = [pods for app in scenario.apps for pods in app.all_groups]
    return any(pods.constraints.affinity for pods in groups)
