"""The life of a pod and of an app. A field is None if that has not happened, or was never seen."""

from collections.abc import Mapping, Sequence
from enum import StrEnum, auto
from typing import Any

from attrs import define

from yksched.resources import Resource


class Ending(StrEnum):
    FINISHED = auto()  # By itself, or because it was deleted. YuniKorn does not tell which.
    PREEMPTED = auto()
    EXPIRED = auto()  # A placeholder whose gang timed out.
    REPLACED = auto()  # A placeholder whose place a real pod took.
    NODE_REMOVED = auto()
    WITHDRAWN = auto()  # Deleted before it started.
    UNKNOWN = auto()  # No event told of its end, so `ended_at` is when it was last seen.


@define
class PodLife:
    key: str  # Its uid.
    app: str | None = None
    name: str | None = None
    namespace: str | None = None
    request: Resource | None = None
    priority: int = 0
    task_group: str | None = None
    placeholder: bool = False
    originator: bool = False
    required_node: str | None = None
    spec: Mapping[str, Any] | None = None  # The parts of its manifest that matter for scheduling.
    owner: str | None = None  # Such as Job/nightly. A state dump has no owners.
    created_at: int | None = None  # In Kubernetes, to the second.
    asked_at: int | None = None  # When it reached the core. A gang's real pods are held back until it has gathered.
    started_at: int | None = None
    start_is_exact: bool = False  # Otherwise no event told of its start, and `started_at` is a guess.
    node: str | None = None
    replaces: str | None = None  # The key of its placeholder.
    told_to_leave_at: int | None = None  # When it was chosen as a victim.
    preempted_by: str | None = None  # The key of the preemptor.
    ended_at: int | None = None
    why: str | None = None  # An `Ending`.

    @property
    def first_seen_at(self) -> int:
        times = (self.created_at, self.asked_at, self.started_at, self.ended_at)
        return min((time for time in times if time is not None), default=0)

    @property
    def name_in_trace(self) -> str:
        """Such as etl/driver. The key stands in for a name that is not known."""
        name = self.name or self.key
        return name if "/" in name or not self.app else f"{self.app}/{name}"

    def end(self, at: int, why: Ending) -> None:
        self.ended_at = at
        self.why = why.value

    def revive(self) -> None:
        self.ended_at = None
        self.why = None


@define
class AppLife:
    """An id that is submitted again after its app has ended begins another life."""

    id: str
    submitted_at: int
    queue: str | None = None
    user: str | None = None
    groups: Sequence[str] | None = None
    ended_at: int | None = None
    end_is_exact: bool = False  # An event reported the end.
    rejected: bool = False
