"""Notes what keeps pods waiting during a run, to tell whether a setting was ever put to the test.

`ykui why` names the first check that stops a pod. Here all of them count, since one quota can hide another.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

from yksched.decisions import Decision
from yksched.engine.simulation import Simulation
from yksched.resources import Resource, within
from yksched.results.conditions import is_within
from yksched.results.model import Quota
from yksched.scheduler.state.apps import App, State
from yksched.scheduler.state.scheduler import Scheduler

# Looking at every waiting pod after every change would take longer than a large run does. So each step adds to an
# allowance, counted in pods, and each look takes from it. A small run never uses it up.
_FIRST_ALLOWANCE = 20_000.0
_ALLOWANCE_PER_STEP = 0.1


class Obstacle(NamedTuple):
    """A quota that a waiting pod is above."""

    queue: str
    key: str  # As in a config file: "resources.max", "maxapplications" or "limits".
    detail: str = ""  # The resource of a maximum, or the owner of a limit, such as "user ann".


NO_ROOM = Obstacle("root", "nodes")  # No node takes the pod.

# By leaf: how often a pod was found waiting behind each set of obstacles.
Obstacles = Mapping[str, Counter[frozenset[Obstacle]]]


class ObstacleRecorder:
    """Call `record` after every step of one run. It looks at the pods in the `watched` queues and below them."""

    def __init__(self, watched: Collection[str]) -> None:
        self.obstacles: defaultdict[str, Counter[frozenset[Obstacle]]] = defaultdict(Counter)
        self._watched = watched
        self._is_watched: dict[str, bool] = {}  # By leaf.
        self._allowance = _FIRST_ALLOWANCE
        self._cycle = 0
        self._looked_at = (0, 0)  # The numbers of decisions and of pending pods at the last look.

    def record(self, simulation: Simulation, decisions: list[Decision]) -> None:
        self._allowance += _ALLOWANCE_PER_STEP
        was_idle_cycle = not decisions and simulation.cycle != self._cycle  # So every pod that still waits is held.
        self._cycle = simulation.cycle
        if not was_idle_cycle or self._allowance < 0 or not simulation.pending:
            return
        state = simulation.decision_count, simulation.pending
        if state != self._looked_at:
            self._looked_at = state
            self._look(simulation.scheduler)

    def _look(self, scheduler: Scheduler) -> None:
        for app in scheduler.apps.values():
            self._allowance -= 1 + len(app.pending)
            if app.pending and self._watches(app.queue.path):
                for template in {ask.template: None for ask in app.pending}:
                    found = frozenset(_obstacles_of(scheduler, app, template.shape.request))
                    self.obstacles[app.queue.path][found or frozenset([NO_ROOM])] += 1

    def _watches(self, leaf: str) -> bool:
        if leaf not in self._is_watched:
            self._is_watched[leaf] = any(is_within(leaf, queue) for queue in self._watched)
        return self._is_watched[leaf]


def _obstacles_of(scheduler: Scheduler, app: App, request: Resource) -> Iterator[Obstacle]:
    for queue in app.queue.lineage:
        room = queue.own_headroom()
        for name, amount in request.items():
            if not within({name: amount}, room):
                # Root's maximum is the size of the cluster.
                yield Obstacle(queue.path, "resources.max", name) if queue.parent else NO_ROOM
    account = scheduler.ledgers.preview(app)
    records = [record for record in account.limited if not within(request, record.headroom())]
    if app.state is State.ACCEPTED:  # Quirk.ONLY_ACCEPTED_APPS_ARE_HELD
        if full_queue := app.queue.full_of_apps(app.id):
            yield Obstacle(full_queue.path, "maxapplications")
        if full_record := account.without_slot_for(app.id):
            records.append(full_record)
    for record in records:
        yield Obstacle(record.path, "limits", f"{record.kind} {record.owner}")


def obstacles_of_quota(quota: Quota) -> list[Obstacle]:
    if quota.owner:
        return [Obstacle(quota.queue, "limits", quota.owner)]
    slots = [Obstacle(quota.queue, "maxapplications")] if quota.max_apps else []
    return slots + [Obstacle(quota.queue, "resources.max", name) for name in quota.resources]
