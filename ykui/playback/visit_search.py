"""Finds the cycles in which a breakpoint on a visit holds.

The caches skip most visits, so only a watched cycle shows them, and watching is slow. A copy of the run scouts ahead of
the cursor, and is watched only while a pod that a breakpoint could mean is pending. The run itself is never watched.
"""

from collections.abc import Mapping
from contextlib import closing
from itertools import takewhile
from typing import TypeVar

from yksched.decisions import Op
from yksched.engine.simulation import Simulation
from yksched.engine.time_machine import Goal, TimeMachine
from yksched.resources import fits
from yksched.scheduler.cycle import Pass
from yksched.scheduler.gates import Gate
from yksched.scheduler.preemption.search import Obstacle, Search
from yksched.scheduler.state.apps import App
from yksched.scheduler.state.asks import NEVER, Ask
from yksched.scheduler.state.nodes import Node
from yksched.scheduler.state.queues import Queue
from yksched.scheduler.state.scheduler import Scheduler
from ykui.playback.breakpoints import Breakpoint, Names
from ykui.playback.state import KeepGoing

_Item = TypeVar("_Item")


class Scout:
    """Plays a copy of the run. Close it when done."""

    def __init__(self, simulation: Simulation, points: list[Breakpoint]) -> None:
        self.points = points
        self.simulation = simulation
        self.is_at_hit = False  # Its last step was a cycle in which a breakpoint held.
        self._targets = [_Target(point, simulation.scheduler) for point in points]
        self._seen: set[object] = set()
        self._was_watched = False
        simulation.wind_clock()  # So the first cycle is really run, even in a stretch of idle ones.

    def close(self) -> None:
        self.simulation.close()

    def step(self, most: int = NEVER) -> None:
        """Take one step, which skips at `most` so many idle cycles."""
        simulation = self.simulation
        pods = self._new_in(simulation.workload.pods)
        nodes = self._new_in(simulation.scheduler.nodes.by_name)
        for target in self._targets:
            target.take_in(pods, nodes)
        possible = [target for target in self._targets if target.is_possible(simulation.workload.pods)]
        if self._was_watched != bool(possible):  # Watched and unwatched cycles keep different caches up to date.
            simulation.scheduler.caches.reset()
            self._was_watched = bool(possible)
        watcher = _Watcher(possible) if possible else None
        decisions = simulation.step(None, most, watcher)
        if watcher:
            for swap in (decision for decision in decisions if decision.op is Op.REPLACE):
                watcher.pod_visited(swap.subject)
        self.is_at_hit = watcher is not None and watcher.is_hit

    def _new_in(self, items: dict[str, _Item]) -> list[_Item]:
        """A dict keeps its newest entries at its end."""
        new = list(takewhile(lambda item: item not in self._seen, reversed(items.values())))
        self._seen.update(new)
        return new


def previous_hit(time_machine: TimeMachine, points: list[Breakpoint], cycle: int, keep_going: KeepGoing) -> int | None:
    """The last cycle before this one in which a breakpoint holds. None if there is none, or if told to stop."""
    until, found = cycle - 1, None
    while until > 0 and not found:
        goal = Goal("cycle", until)
        with closing(Scout(time_machine.restore_before(goal), points)) as scout:
            until = scout.simulation.cycle
            while most := goal.cycles_to_go(scout.simulation):
                if not keep_going():
                    return None
                scout.step(most)
                if scout.is_at_hit:
                    found = scout.simulation.cycle
    return found


class _Target:
    """One breakpoint, with the pods and the nodes that it could mean."""

    def __init__(self, point: Breakpoint, scheduler: Scheduler) -> None:
        self.point = point
        self.level = point.visited
        self.pods: dict[str, Ask] = {}
        self._nodes: dict[Node, None] = {}
        self._required: set[str | None] = set()  # The nodes that its pods have required.
        self._scheduler = scheduler

    def take_in(self, pods: list[Ask], nodes: list[Node]) -> None:
        for pod in pods:
            if self.point.names_may_match(Names((pod.name,), pod.app.id, pod.app.queue.path)):
                self.pods[pod.name] = pod
                self._required.add(pod.template.required_node)
        if self.level == "node":
            self._nodes |= {node: None for node in nodes if self.point.names_may_match(Names(node=node.name))}

    def is_possible(self, present: Mapping[str, Ask]) -> bool:
        """Whether one of its pods is pending. It forgets those that never will be again."""
        while self.pods:
            name, pod = self.pods.popitem()
            if not pod.started and present.get(name) is pod:
                self.pods[name] = pod
                return self.level != "node" or any(map(self._may_be_asked, self._nodes))
        return False

    def _may_be_asked(self, node: Node) -> bool:
        """A node that has been removed counts as cordoned."""
        return not node.cordoned or bool(node.reservations) or node.name in self._required

    def is_asked(self, ask: Ask, node: Node) -> bool:
        return ask.name in self.pods and node in self._nodes

    def is_walked(self, ask: Ask, index: int) -> bool:
        """Whether a walk that stopped at this index has tried one of its nodes."""
        if not self._nodes or ask.name not in self.pods:
            return False
        if index == len(self._scheduler.nodes.open):
            return any(node.is_open and fits(ask.request, node.capacity) for node in self._nodes)
        walked = self._scheduler.walk_order(ask)[: index + 1]
        return any(node in self._nodes and fits(ask.request, node.capacity) for _, _, node in walked)


class _Watcher:
    """The `Observer` of one cycle. It notes only whether a breakpoint holds."""

    def __init__(self, targets: list[_Target]) -> None:
        self.is_hit = False
        self._targets = targets

    def leaf_visited(self, during: Pass, leaf: Queue) -> None:
        self._note_names("queue", Names(queue=leaf.path))

    def app_visited(self, app: App, gate: Gate | None) -> None:
        self._note_names("app", Names(app=app.id, queue=app.queue.path))

    def ask_visited(self, ask: Ask, gate: Gate | None) -> None:
        self.pod_visited(ask.name)

    def pod_visited(self, name: str) -> None:
        self.is_hit |= any(each.level == "pod" and name in each.pods for each in self._targets)

    def node_asked(self, ask: Ask, node: Node) -> None:
        self.is_hit |= any(each.is_asked(ask, node) for each in self._targets)

    def nodes_walked(self, ask: Ask, index: int, tried: int) -> None:
        self.is_hit |= any(each.is_walked(ask, index) for each in self._targets)

    def node_picked(self, ask: Ask, node: Node) -> None:
        """Its walk has tried that node already."""

    def searched(self, search: Search, obstacle: Obstacle | None) -> None:
        pass

    def node_cleared(self, ask: Ask, node: Node, victims: list[Ask]) -> None:
        self.node_asked(ask, node)

    def _note_names(self, level: str, names: Names) -> None:
        self.is_hit |= any(each.level == level and each.point.names_match(names) for each in self._targets)
