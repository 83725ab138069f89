"""Finds queues, apps, nodes and pods by name: for the palette, and for the links in an explanation."""

from collections.abc import Iterator
from heapq import nsmallest
from itertools import islice
from typing import Literal

from attrs import frozen

from yksched.decisions import Op
from yksched.engine.simulation import Simulation
from ykui.live.view import ClusterFeedState, ClusterView
from ykui.playback.cursor import Cursor
from ykui.playback.run import RunState
from ykui.playback.state import Subject
from ykui.tui.widgets.explanation import names_in
from ykui.tui.widgets.request import PaneRequest
from ykui.wording.text import Explanation, natural

_MOST_FOUND = 20
# The kind, the name that people know, and the name by which the feed finds it.
_Named = tuple[Literal["queue", "app", "node", "pod"], str, str]


@frozen
class Found:
    words: tuple[str, ...]  # What was searched for.
    subjects: dict[Subject, str]  # With the name that people know. The best match comes first.


@frozen
class NameSearch(PaneRequest[Found]):
    """Each word must be in the name, or be its kind, such as "node"."""

    words: tuple[str, ...]  # In lower case.

    def from_run(self, state: RunState) -> Found:
        return state.cache.get(Found, lambda: self._best(_all_in_run(state.cursor)), (self, state.version))

    def from_cluster(self, state: ClusterFeedState, view: ClusterView) -> Found:
        return self._best(_all_in_cluster(view))

    def before_first_poll(self, state: ClusterFeedState) -> Found:
        return Found(self.words, {})

    def _best(self, named: Iterator[_Named]) -> Found:
        matches = list(named)
        for word in self.words:
            matches = [each for each in matches if word == each[0] or word in each[1].lower()]
        best = nsmallest(_MOST_FOUND, matches, key=lambda each: len(each[1]))
        best.sort(key=lambda each: (len(each[1]), natural(each[1])))
        return Found(self.words, {Subject(kind, key): name for kind, name, key in best})


def _all_in_run(cursor: Cursor) -> Iterator[_Named]:
    """Of the pods, those that are pending or have started."""
    simulation = cursor.time_machine.simulation
    scheduler = simulation.scheduler
    yield from (("queue", queue.path, queue.path) for queue in scheduler.root.subtree())
    yield from (("app", app, app) for app in simulation.workload.jobs)
    yield from (("node", node, node) for node in scheduler.nodes.by_name)
    yield from (("pod", ask.name, ask.name) for app in scheduler.apps.values() for ask in app.pending)
    so_far = islice(cursor.time_machine.decisions, simulation.decision_count)
    yield from (("pod", each.pod, each.pod) for each in so_far if each.pod and each.op is Op.ALLOCATE)


def _all_in_cluster(view: ClusterView) -> Iterator[_Named]:
    snapshot = view.diagnosis.snapshot
    yield from (("queue", path, path) for path in snapshot.queues)
    yield from (("app", app.id, app.id) for app in snapshot.apps)
    yield from (("node", node.name, node.name) for node in snapshot.nodes)
    yield from (("pod", ask.name, ask.key) for _, ask in view.diagnosis.pending)


def links_in_run(explanation: Explanation, simulation: Simulation) -> dict[str, Subject]:
    scheduler, jobs = simulation.scheduler, simulation.workload.jobs
    links = {}
    for name in names_in(str(explanation)):
        app, _, pod = name.rpartition("/")
        if name in scheduler.nodes.by_name:
            links[name] = Subject("node", name)
        elif name in jobs:
            links[name] = Subject("app", name)
        elif app in jobs and pod.rpartition("-")[2].isdigit():
            links[name] = Subject("pod", name)
        elif scheduler.queue(name):
            links[name] = Subject("queue", name)
    return links


def links_in_cluster(explanation: Explanation, view: ClusterView) -> dict[str, Subject]:
    names = names_in(str(explanation))
    return {name: Subject(kind, key) for kind, name, key in _all_in_cluster(view) if name in names}
