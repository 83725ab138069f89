"""Copies of a simulation, from which it can go on any number of times. All pickling of a run is set up here."""

from __future__ import annotations

import gc
import io
import pickle
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from attrs import evolve, frozen

from yksched.cluster.jobs import Job
from yksched.cluster.quotas import QuotaWorkload
from yksched.cluster.shim import ShimWorkload
from yksched.cluster.workload import Workload
from yksched.config.model import Config, RuleConfig, Settings
from yksched.config.properties import Properties
from yksched.constraints import Constraints
from yksched.engine.simulation import Simulation
from yksched.files import MIB
from yksched.policy import Function
from yksched.rules.releases import Rules
from yksched.scenario.apps import AppGroup, PodGroup
from yksched.scenario.model import ResourceQuota, Scenario
from yksched.scenario.nodes import Autoscale, NodeGroup
from yksched.scheduler import pickling
from yksched.scheduler.admission import Admission
from yksched.sharing import Shared

_MAX_BYTES = 128 * MIB  # Of all checkpoints of a run.
_BYTES_PER_JOB = 8  # An inactive job is shared, but each checkpoint has its own list of jobs.

# Objects of these types never change, so all copies share them.
_SHARED_TYPES = (
    Admission,
    AppGroup,
    Autoscale,
    Config,
    Constraints,
    Function,
    NodeGroup,
    PodGroup,
    Properties,
    ResourceQuota,
    RuleConfig,
    Rules,
    Scenario,
    Settings,
    Shared,
)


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
    work: float = 0.0  # How many seconds this machine took to get here from the start.
    is_compressed: bool = False

    @classmethod
    def of(cls, simulation: Simulation, work: float = 0.0) -> Checkpoint:
        data, shared = _pickled(simulation)
        return cls(
            tick=simulation.tick,
            cycle=simulation.cycle,
            decision_count=simulation.decision_count,
            now=simulation.now,
            data=data,
            shared=shared,
            job_count=len(simulation.workload.jobs),
            work=work,
        )

    @property
    def size(self) -> int:
        """About how many bytes it keeps in memory."""
        return len(self.data) + _BYTES_PER_JOB * self.job_count

    def compressed(self) -> Checkpoint:
        return evolve(self, data=zlib.compress(self.data, level=zlib.Z_BEST_SPEED), is_compressed=True)

    def restore(self) -> Simulation:
        """A new simulation that stands where the copy was taken. The caller should `close` it."""
        data = zlib.decompress(self.data) if self.is_compressed else self.data
        with _collector_paused():
            simulation: Simulation = _Unpickler(data, self.shared).load()
        return simulation


def thinned(checkpoints: list[Checkpoint], limit: int = _MAX_BYTES) -> list[Checkpoint]:
    """The checkpoints that fit in `limit` bytes. Those that leave the shortest gaps go, but never the first."""
    kept = list(checkpoints)
    excess = sum(each.size for each in kept) - limit
    while excess > 0 and len(kept) > 1:
        last = len(kept) - 1
        least_needed = min(range(1, last), key=lambda index: kept[index + 1].work - kept[index - 1].work, default=last)
        excess -= kept.pop(least_needed).size
    return kept


def _pickled(simulation: Simulation) -> tuple[bytes, list[object]]:
    shared: list[object] = []

    def by_reference(value: object) -> Any:
        shared.append(value)
        return _shared_object, (len(shared) - 1,)

    stream = io.BytesIO()
    pickler = pickle.Pickler(stream, pickle.HIGHEST_PROTOCOL)
    pickler.dispatch_table = _REDUCERS | dict.fromkeys(_SHARED_TYPES, by_reference)
    with _collector_paused():
        pickler.dump(simulation)
        pickler.clear_memo()  # It holds many short-lived objects, which would start a collection.
    return stream.getvalue(), shared


def _shared_object(index: int) -> object:
    raise AssertionError("This is only a name in the pickle. The unpickler puts a look-up in its place.")


class _Unpickler(pickle.Unpickler):
    def __init__(self, data: bytes, shared: list[object]) -> None:
        super().__init__(io.BytesIO(data))
        self._shared = shared

    def find_class(self, module: str, name: str) -> Any:
        if name == _shared_object.__name__:
            return self._shared.__getitem__
        return super().find_class(module, name)


class _CompactJobs(NamedTuple):
    """A workload's jobs, in a fifth of the memory of their dict. Only the active ones are copied."""

    ids: Shared[tuple[str, ...]]
    inactive: Shared[tuple[Job | None, ...]]  # One for each id, with None for an active job.
    active: dict[str, Job]


def _reduce_workload(workload: Workload) -> Any:
    inactive = workload.jobs | dict.fromkeys(workload.active_jobs)
    jobs = _CompactJobs(workload.job_ids, Shared(tuple(inactive.values())), workload.active_jobs)
    reduced: Any = workload.__reduce_ex__(pickle.HIGHEST_PROTOCOL)
    constructor, arguments, state = reduced[:3]
    return constructor, arguments, state | {"jobs": jobs}


def _expand_jobs(ids: Shared[Any], inactive: Shared[Any], active: dict[str, Job]) -> dict[str, Job]:
    jobs = dict(zip(ids.value, inactive.value, strict=True))
    jobs.update(active)
    return jobs


_REDUCERS: dict[type, Callable[[Any], Any]] = pickling.REDUCERS | {
    Workload: _reduce_workload,
    ShimWorkload: _reduce_workload,
    QuotaWorkload: _reduce_workload,
    _CompactJobs: lambda jobs: (_expand_jobs, tuple(jobs)),
}


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Copying makes no garbage, but it makes so many objects that the garbage collector would triple its time."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()
