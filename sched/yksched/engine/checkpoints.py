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
from yksched.scenario.model import AppGroup, PodGroup, Scenario

MAX_CHECKPOINT_BYTES = 256 * MIB
# Frozen inputs, which all copies share.
_SHARED = (Scenario, AppGroup, PodGroup, Config, RuleConfig, Settings, Constraints, Properties)


@frozen
class Checkpoint:
    tick: int
    cycle: int
    decision_count: int
    now: int
    data: bytes
    shared: list[object]

    @classmethod
    def of(cls, simulation: Simulation) -> "Checkpoint":
        shared: list[object] = []

        def by_reference(value: object) -> Any:
            shared.append(value)
            return _shared_input, (len(shared) - 1,)

        stream = io.BytesIO()
        pickler = pickle.Pickler(stream, pickle.HIGHEST_PROTOCOL)
        pickler.dispatch_table = dict.fromkeys(_SHARED, by_reference)
        with _collector_paused():
            pickler.dump(simulation)
        return cls(
            simulation.tick, simulation.cycle, simulation.decision_count, simulation.now, stream.getvalue(), shared
        )

    def restore(self) -> Simulation:
        with _collector_paused():
            simulation: Simulation = _Restorer(self).load()
        return simulation


def thinned(checkpoints: list[Checkpoint], limit: int = MAX_CHECKPOINT_BYTES) -> list[Checkpoint]:
    """Over the limit, every other one goes. The first always stays."""
    while len(checkpoints) > 1 and sum(len(each.data) for each in checkpoints) > limit:
        checkpoints = checkpoints[::2]
    return checkpoints


def _shared_input(index: int) -> object:
    raise AssertionError("only a name in the pickle: the restorer puts the list of shared inputs in its place")


class _Restorer(pickle.Unpickler):
    def __init__(self, checkpoint: Checkpoint) -> None:
        super().__init__(io.BytesIO(checkpoint.data))
        self._shared = checkpoint.shared

    def find_class(self, module: str, name: str) -> Any:
        return self._shared.__getitem__ if name == _shared_input.__name__ else super().find_class(module, name)


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Copying makes no garbage, but so many objects that the collector would triple its time."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()
