"""Copies of a simulation's state, kept within a bound on memory.

`Checkpoint.of` makes a copy, and `restore` gives a new simulation that goes on from there, as often as is wanted.
`History` uses checkpoints to go back, and `explain` uses them to try things without changing the run.
"""

import gc
import io
import pickle
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from attrs import evolve, frozen

from yksched.config.model import Config, RuleConfig, Settings
from yksched.config.properties import Properties
from yksched.constraints import Constraints
from yksched.engine.simulation import Simulation
from yksched.files import MIB
from yksched.rules import Rules
from yksched.scenario.apps import AppGroup, PodGroup
from yksched.scenario.model import Scenario
from yksched.scenario.nodes import NodeGroup
from yksched.scheduler.admission import Admission
from yksched.sharing import Shared

MAX_CHECKPOINT_BYTES = 128 * MIB
_BYTES_PER_LISTED_JOB = 8  # A job that is not active is shared, but each checkpoint has its own list of jobs.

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
    shared: list[object]  # Objects that are not copied. The pickle names them by their index.
    job_count: int = 0  # Only for `size`.
    work: float = 0.0  # How many seconds this machine took to get here from the start.
    is_compressed: bool = False

    @classmethod
    def of(cls, simulation: Simulation, work: float = 0.0) -> "Checkpoint":
        """Copy the simulation as it stands. `work` is how many seconds it took to get there."""
        shared: list[object] = []

        def by_reference(value: object) -> Any:
            """Pickle calls this for each shared object, and stores the call `_shared_object(index)` in its place."""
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
            work=work,
        )

    @property
    def size(self) -> int:
        """About how many bytes it keeps in memory."""
        return len(self.data) + _BYTES_PER_LISTED_JOB * self.job_count

    def compressed(self) -> "Checkpoint":
        """The same checkpoint in a fraction of the memory."""
        return evolve(self, data=zlib.compress(self.data, level=zlib.Z_BEST_SPEED), is_compressed=True)

    def restore(self) -> Simulation:
        """A new simulation that stands where the copy was taken."""
        with _garbage_collector_paused():
            simulation: Simulation = _Restorer(self).load()
        return simulation


def thinned(checkpoints: list[Checkpoint], limit: int = MAX_CHECKPOINT_BYTES) -> list[Checkpoint]:
    """The checkpoints that fit in `limit` bytes. The first always stays.

    While they are over the limit, the one that leaves the shortest gap is dropped.
    """
    kept = list(checkpoints)
    excess = sum(each.size for each in kept) - limit
    while excess > 0 and len(kept) > 1:
        excess -= kept.pop(_least_needed(kept)).size
    return kept


def _least_needed(checkpoints: list[Checkpoint]) -> int:
    """The index of the checkpoint whose neighbours are nearest to each other. Of only two, it is the second."""
    last = len(checkpoints) - 1

    def gap_without(index: int) -> float:
        return checkpoints[index + 1].work - checkpoints[index - 1].work

    return min(range(1, last), key=gap_without, default=last)


def _shared_object(index: int) -> object:
    raise AssertionError("This is only a name in the pickle. The restorer puts a look-up in its place.")


class _Restorer(pickle.Unpickler):
    """Reads a checkpoint's pickle, and puts the shared objects back in."""

    def __init__(self, checkpoint: Checkpoint) -> None:
        data = checkpoint.data
        if checkpoint.is_compressed:
            data = zlib.decompress(data)
        super().__init__(io.BytesIO(data))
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
