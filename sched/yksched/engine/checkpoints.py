"""Copies of a simulation's state, kept within a bound on memory."""

import gc
import io
import pickle
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from attrs import frozen

from yksched.config.model import Config, RuleConfig, Settings
from yksched.config.properties import Properties
from yksched.constraints import Constraints
from yksched.engine.simulation import Simulation
from yksched.files import MIB
from yksched.rules import Rules
from yksched.scenario.model import AppGroup, NodeGroup, PodGroup, Scenario
from yksched.scheduler.admission import Admission
from yksched.sharing import Shared

MAX_CHECKPOINT_BYTES = 256 * MIB
_BYTES_PER_LISTED_JOB = 40  # A checkpoint does not copy the jobs at rest, but it has its own list of them.

# Objects of these types never change, so all copies share them.
_SHARED_TYPES = (Scenario, AppGroup, NodeGroup, PodGroup, Constraints, Config, RuleConfig, Settings, Properties)
_SHARED_TYPES_OF_A_RUN = (Rules, Admission, Shared)


@frozen
class Checkpoint:
    """A pickled simulation, and the place in the run at which it was taken."""

    tick: int
    cycle: int
    decision_count: int
    now: int
    data: bytes
    shared: list[object]  # The pickle names these by their index.
    job_count: int = 0

    @classmethod
    def of(cls, simulation: Simulation) -> "Checkpoint":
        shared: list[object] = []

        def by_reference(value: object) -> Any:
            shared.append(value)
            return _shared_object, (len(shared) - 1,)

        stream = io.BytesIO()
        pickler = pickle.Pickler(stream, pickle.HIGHEST_PROTOCOL)
        pickler.dispatch_table = dict.fromkeys(_SHARED_TYPES + _SHARED_TYPES_OF_A_RUN, by_reference)
        with _garbage_collector_paused():
            pickler.dump(simulation)
            pickler.clear_memo()  # It holds many short-lived objects, which would start a collection.
        return cls(
            tick=simulation.tick,
            cycle=simulation.cycle,
            decision_count=simulation.decision_count,
            now=simulation.now,
            data=stream.getvalue(),
            shared=shared,
            job_count=len(simulation.workload.jobs),
        )

    @property
    def size(self) -> int:
        """About how many bytes it keeps in memory."""
        return len(self.data) + _BYTES_PER_LISTED_JOB * self.job_count

    def restore(self) -> Simulation:
        with _garbage_collector_paused():
            simulation: Simulation = _Restorer(self).load()
        return simulation


def thinned(checkpoints: list[Checkpoint], limit: int = MAX_CHECKPOINT_BYTES) -> list[Checkpoint]:
    """While they are over the limit, every other one goes. The first always stays."""
    while len(checkpoints) > 1 and sum(each.size for each in checkpoints) > limit:
        checkpoints = checkpoints[::2]
    return checkpoints


def _shared_object(index: int) -> object:
    raise AssertionError("This is only a name in the pickle. The restorer puts a look-up in its place.")


class _Restorer(pickle.Unpickler):
    def __init__(self, checkpoint: Checkpoint) -> None:
        super().__init__(io.BytesIO(checkpoint.data))
        self._shared = checkpoint.shared

    def find_class(self, module: str, name: str) -> Any:
        if name == _shared_object.__name__:
            return self._shared.__getitem__
        return super().find_class(module, name)


@contextmanager
def _garbage_collector_paused() -> Iterator[None]:
    """Copying makes no garbage, but it makes so many objects that the collector would triple its time."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()
