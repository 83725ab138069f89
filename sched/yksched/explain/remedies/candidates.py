"""A candidate is a change that might help a pod. It becomes a remedy only after it has been tried."""

from collections.abc import Callable, Sequence
from enum import Enum, auto

from attrs import frozen

from yksched.config.editing import ConfigEditor
from yksched.scenario import events


class Change:
    """Something that an operator can do. Each subclass holds the facts that `ykui.why` needs to describe it.

    `events.Change` is another type. It is what one event of a scenario does, such as adding nodes.
    """

    ends_an_app = False  # Such a change destroys work, so it is offered last.

    @property
    def is_drastic(self) -> bool:
        """Whether it more than doubles something. A milder remedy is offered before it."""
        return False


class ConfigChange(Change):
    """A change to the queue config."""

    def edit(self, editor: ConfigEditor) -> None:
        """Makes this change in the copy of the config that the editor holds."""
        raise NotImplementedError


class ClusterChange(Change):
    """A change to the nodes or the apps."""

    def actions(self) -> Sequence[events.Change]:
        """What the scenario's events would do to make this change."""
        raise NotImplementedError


class Timing(Enum):
    """When a change can be made."""

    ANY_TIME = auto()  # Now; or, if that is too late, when the pod began to wait.
    NOW = auto()  # Only at the time that the user asked about.
    FROM_THE_START = auto()  # Only at time 0, because the change cannot undo what has happened already.


@frozen
class Candidate:
    """A change that comes in sizes, from 1 to `largest`. A size counts nodes, or pods to make room for."""

    of_size: Callable[[int], Sequence[Change]]  # Takes a size, and returns the changes to make for that size.
    largest: int = 1
    timing: Timing = Timing.ANY_TIME

    @classmethod
    def of_one_size(cls, change: Change, timing: Timing = Timing.ANY_TIME) -> "Candidate":
        return cls(lambda _: [change], timing=timing)
