"""What a policy's functions are given: read-only views of a node, a pod, an app or a queue.

A view shows only what is known to change with its subject, so an answer can be kept until that subject changes.
Times are milliseconds, vcore is in millicores, and memory is in bytes.
"""

from __future__ import annotations

from collections.abc import Mapping
from enum import IntEnum, StrEnum, auto
from typing import TYPE_CHECKING, Any, Generic, NoReturn, TypeVar

from yksched.reading.scalars import suggestion
from yksched.resources import Amounts

if TYPE_CHECKING:
    from yksched.scheduler.state.apps import App  # noqa: F401 - it is named in a base class
    from yksched.scheduler.state.asks import Ask
    from yksched.scheduler.state.nodes import Node
    from yksched.scheduler.state.queues import Queue  # noqa: F401

T = TypeVar("T")
_set = object.__setattr__


def _refuse_change(*_arguments: object, **_keywords: object) -> NoReturn:
    raise TypeError("a policy's arguments are read-only")


class _ReadOnly(dict[str, T]):
    """A copy that refuses changes, since they would have no effect."""

    __slots__ = ()
    __setitem__ = __delitem__ = __ior__ = clear = pop = popitem = setdefault = update = _refuse_change


class _Amounts(_ReadOnly[int]):
    """A type that it lacks counts as 0, unless nothing in the scenario has that type. Then the name is wrong."""

    __slots__ = ("types",)
    types: frozenset[str]

    def __missing__(self, name: str) -> int:
        if name in self.types:
            return 0
        raise KeyError(f"{name} is not one of this scenario's resources: {', '.join(sorted(self.types))}")


class _View(Generic[T]):
    __slots__ = ("_subject", "_types")
    _subject: T
    _types: frozenset[str]

    def __init__(self, subject: T, types: frozenset[str]) -> None:
        _set(self, "_subject", subject)
        _set(self, "_types", types)

    if not TYPE_CHECKING:  # With these, a type checker would accept any attribute.
        __setattr__ = __delattr__ = _refuse_change

        def __getattr__(self, name: str) -> Any:
            known = [each for each in dir(type(self)) if not each.startswith("_")]
            hint = suggestion(name, known) or f". It has {', '.join(known)}"
            raise AttributeError(f"a {type(self).__name__} has no '{name}'{hint}")

    def _amounts(self, amounts: Amounts | None) -> Mapping[str, int]:
        copy = _Amounts(amounts or ())
        copy.types = self._types
        return copy


class NodeView(_View["Node"]):
    """A node that is open and large enough for the pod. It may be too full for it, or refuse it."""

    __slots__ = ("_is_binpacking",)
    _is_binpacking: bool

    def __init__(self, subject: Node, types: frozenset[str], is_binpacking: bool) -> None:
        super().__init__(subject, types)
        _set(self, "_is_binpacking", is_binpacking)

    def __repr__(self) -> str:
        return self.name

    @property
    def name(self) -> str:
        return self._subject.name

    @property
    def capacity(self) -> Mapping[str, int]:
        return self._amounts(self._subject.size.capacity)

    @property
    def free(self) -> Mapping[str, int]:
        """What no pod holds, before this pod is placed."""
        return self._amounts(self._subject.free)

    @property
    def labels(self) -> Mapping[str, str]:
        return _ReadOnly(self._subject.labels)

    @property
    def pods(self) -> tuple[PodView, ...]:
        """The pods and placeholders on it."""
        return tuple(PodView(pod, self._types) for pod in self._subject.pods.values())

    @property
    def sort_policy(self) -> str:
        """What the config's nodesortpolicy is set to: "fair" or "binpacking"."""
        return "binpacking" if self._is_binpacking else "fair"

    @property
    def yunikorn_score(self) -> float:
        """The score that YuniKorn would sort it by."""
        return self._subject.score


class Reach(IntEnum):
    """Which other pods are sure to get the same answer, going by what a function has read of one."""

    ALL = 0
    SAME_REQUEST = 1
    SAME_GROUP = 2
    NONE = 3


class PodView(_View["Ask"]):
    """A pod, or a placeholder."""

    __slots__ = ("_reach",)
    _reach: Reach

    def __init__(self, subject: Ask, types: frozenset[str]) -> None:
        super().__init__(subject, types)
        _set(self, "_reach", Reach.ALL)

    def __repr__(self) -> str:
        return self.name

    def _read(self, reach: Reach) -> Ask:
        if reach > self._reach:
            _set(self, "_reach", reach)
        return self._subject

    @property
    def name(self) -> str:
        return self._read(Reach.NONE).name

    @property
    def created(self) -> int:
        """When it was created, rounded down to a second."""
        return self._read(Reach.NONE).created

    @property
    def request(self) -> Mapping[str, int]:
        return self._amounts(self._read(Reach.SAME_REQUEST).template.shape.request)

    @property
    def app(self) -> str:
        return self._read(Reach.SAME_GROUP).app.id

    @property
    def queue(self) -> str:
        """The path of its leaf."""
        return self._read(Reach.SAME_GROUP).app.queue.path

    @property
    def user(self) -> str:
        return self._read(Reach.SAME_GROUP).app.user

    @property
    def group(self) -> str:
        """The name of its group of pods in the scenario."""
        return self._read(Reach.SAME_GROUP).template.group

    @property
    def priority(self) -> int:
        return self._read(Reach.SAME_GROUP).template.priority

    @property
    def preemptible(self) -> bool:
        return self._read(Reach.SAME_GROUP).template.preemptible

    @property
    def originator(self) -> bool:
        return self._read(Reach.SAME_GROUP).template.originator

    @property
    def placeholder(self) -> bool:
        return self._read(Reach.SAME_GROUP).template.placeholder


def reach_of(pod: PodView) -> Reach:
    return pod._reach


class Purpose(StrEnum):
    """What a preemption makes room for."""

    GUARANTEE = auto()  # A pod of another queue.
    REQUIRED_NODE = auto()  # A DaemonSet's pod.
    QUOTA = auto()  # A queue is above its maximum.


class VictimView(PodView):
    """A running pod that may be preempted."""

    __slots__ = ("_purpose", "_wanted")
    _purpose: Purpose
    _wanted: Amounts

    def __init__(self, subject: Ask, types: frozenset[str], purpose: Purpose, wanted: Amounts) -> None:
        super().__init__(subject, types)
        _set(self, "_purpose", purpose)
        _set(self, "_wanted", wanted)

    @property
    def node(self) -> str:
        return self._subject.node or ""

    @property
    def purpose(self) -> str:
        """One of "guarantee", "required_node" and "quota"."""
        return self._purpose.value

    @property
    def wanted(self) -> Mapping[str, int]:
        """The request of the pod that preempts or, for a quota, what the queue must give up."""
        return self._amounts(self._wanted)

    @property
    def queue_maximum(self) -> Mapping[str, int]:
        """Its leaf's own maximum. It lacks the types that are not limited."""
        return _ReadOnly(self._subject.app.queue.maximum or {})


class AppView(_View["App"]):
    """An app with pending pods."""

    __slots__ = ()

    def __repr__(self) -> str:
        return self.id

    @property
    def id(self) -> str:
        return self._subject.id

    @property
    def name(self) -> str:
        """Its id."""
        return self._subject.id

    @property
    def user(self) -> str:
        return self._subject.user

    @property
    def submitted(self) -> int:
        """The time that a FIFO queue sorts it by."""
        return self._subject.age_stamp

    @property
    def priority(self) -> int:
        """The highest among its pending pods."""
        return self._subject.priority

    @property
    def pending(self) -> int:
        """How many of its pods and placeholders wait."""
        return len(self._subject.pending)

    @property
    def running(self) -> int:
        """How many of its real pods are on nodes."""
        return self._subject.running

    @property
    def usage(self) -> Mapping[str, int]:
        """What its real pods hold."""
        return self._amounts(self._subject.usage)

    @property
    def queue(self) -> str:
        """The path of its leaf."""
        return self._subject.queue.path

    @property
    def queue_guaranteed(self) -> Mapping[str, int]:
        return self._amounts(self._subject.queue.guarantee)

    @property
    def sort_policy(self) -> str:
        """What its leaf is set to: "fifo" or "fair"."""
        return self._subject.queue.properties.sort_policy

    @property
    def priority_first(self) -> bool:
        """Whether its leaf is set to sort by priority before all else."""
        return self._subject.queue.sorts_by_priority


class QueueView(_View["Queue"]):
    """A queue with pending pods. It is compared with its siblings, and its totals include the queues below it."""

    __slots__ = ()

    def __repr__(self) -> str:
        return self.path

    @property
    def name(self) -> str:
        """The last part of its path."""
        return self._subject.name

    @property
    def path(self) -> str:
        return self._subject.path

    @property
    def priority(self) -> int:
        """The highest among its pending pods, after offsets and fences."""
        return self._subject.priority

    @property
    def pending(self) -> int:
        """How many pods and placeholders wait."""
        return sum(len(app.pending) for queue in self._subject.subtree() for app in queue.waiting)

    @property
    def pending_size(self) -> int:
        """The plain sum of all amounts that they ask for, by which YuniKorn settles a tie."""
        return self._subject.pending_size

    @property
    def usage(self) -> Mapping[str, int]:
        return self._amounts(self._subject.usage)

    @property
    def guaranteed(self) -> Mapping[str, int]:
        return self._amounts(self._subject.guarantee)

    @property
    def maximum(self) -> Mapping[str, int]:
        """For each type, the nearest maximum on its path. Root's is the capacity of the cluster."""
        return self._amounts(self._subject.fair_maximum)

    @property
    def priority_first(self) -> bool:
        """Whether its parent is set to sort by priority before all else."""
        parent = self._subject.parent
        return parent is not None and parent.sorts_by_priority
