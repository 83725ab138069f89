"""Reads the data of the Map tab: how much of one resource each queue holds on each node, and what is free.

This runs in the worker thread. `MapDrawing` draws the `NodeMap` that results.
The worker calls `from_run` for a simulated run, and `from_cluster` for a real cluster, live or recorded.
"""

from collections import Counter
from collections.abc import Iterable

from attrs import evolve, frozen

from yksched.resources import Amounts, left
from yksched.results import is_gpu
from ykui.live.feed.picture import ClusterScene, Picture
from ykui.panes.base.request import PaneRequest
from ykui.playback.run_scene import RunScene
from ykui.text import ordered

# A node with less than this left of cpu or of memory can hardly start a pod that would use its GPUs.
_NEARLY_USED_UP = 0.05


@frozen
class MapNode:
    """One node. The amounts are of the resource that is shown."""

    name: str
    capacity: int
    free: int
    by_queue: dict[str, int]  # What each queue holds. The rest, unless it is free, is held by other schedulers' pods.
    is_closed: bool  # Reserved or cordoned.


@frozen
class NodeMap:
    resource: str
    resources: list[str]  # All that the user can choose.
    nodes: list[MapNode]  # Those that have any of the resource.
    queues: list[str]  # Their paths. The queue that holds most of the resource comes first.
    stranded_gpus: int  # Free GPUs on nodes that have almost no cpu or memory left.
    booting: int = 0  # Nodes of a pool that have not joined yet.


@frozen
class _Node:
    """A node of a run or of a real cluster, with all its resources."""

    name: str
    capacity: Amounts
    free: Amounts
    is_closed: bool


@frozen
class NodeMapRequest(PaneRequest[NodeMap]):
    resource: str = "vcore"

    def from_run(self, scene: RunScene) -> NodeMap:
        return scene.memory.get(NodeMap, lambda: self._map_of_run(scene), (scene.version, self.resource))

    def _map_of_run(self, scene: RunScene) -> NodeMap:
        nodes = []
        held: dict[str, dict[str, int]] = {}
        for node in scene.simulation.scheduler.nodes.by_name.values():
            nodes.append(_Node(node.name, node.capacity, node.free, node.cordoned or bool(node.reservations)))
            by_queue = held[node.name] = {}
            for pod in node.pods.values():
                path = pod.app.queue.path
                by_queue[path] = by_queue.get(path, 0) + pod.request.get(self.resource, 0)
        return evolve(self._map(nodes, held), booting=len(scene.simulation.workload.autoscaler.booting))

    def from_cluster(self, scene: ClusterScene, picture: Picture) -> NodeMap:
        state = picture.snapshot.state
        nodes = []
        for node in state.nodes:
            # `occupied` is what the pods of other schedulers hold.
            free = left(left(node.capacity, node.allocated), node.occupied)
            nodes.append(_Node(node.name, node.capacity, free, node.cordoned or bool(node.reserved_for)))
        held: dict[str, dict[str, int]] = {}
        for app in state.apps:
            for ask in app.running:
                by_queue = held.setdefault(ask.node or "", {})
                by_queue[app.queue] = by_queue.get(app.queue, 0) + ask.request.get(self.resource, 0)
        return self._map(nodes, held)

    def _map(self, nodes: list[_Node], held: dict[str, dict[str, int]]) -> NodeMap:
        """`held` says how much of the resource each queue holds: by the node's name, and then by the queue's path."""
        resource = self.resource
        shown = []
        totals: Counter[str] = Counter()
        for node in nodes:
            if node.capacity.get(resource):
                by_queue = {path: amount for path, amount in held.get(node.name, {}).items() if amount}
                totals.update(by_queue)
                free = max(0, node.free.get(resource, 0))
                shown.append(MapNode(node.name, node.capacity[resource], free, by_queue, node.is_closed))
        resources = {"vcore"}.union(*(node.capacity for node in nodes)) - {"pods"}
        queues = [path for path, _ in totals.most_common()]
        return NodeMap(resource, ordered(resources), shown, queues, _stranded_gpus(nodes, filter(is_gpu, resources)))


def _stranded_gpus(nodes: list[_Node], kinds: Iterable[str]) -> int:
    """Free GPUs on nodes that have almost no cpu or memory left."""
    count = 0
    for kind in kinds:
        for node in nodes:
            if node.free.get(kind, 0) > 0 and _is_nearly_used_up(node):
                count += node.free[kind]
    return count


def _is_nearly_used_up(node: _Node) -> bool:
    resources = [name for name in ("vcore", "memory") if name in node.capacity]
    return any(node.free.get(name, 0) < _NEARLY_USED_UP * node.capacity[name] for name in resources)
