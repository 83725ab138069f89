"""What is known between reading an object and making apps of its pods."""

from collections.abc import Mapping

from attrs import define, field, frozen

from yksched.resources import Resource
from yksched.scenario.model import PodGroup
from ykui.importers.draft import Draft
from ykui.importers.items import Item

YUNIKORN = "yunikorn.apache.org/"


@frozen
class PriorityClass:
    value: int = 0
    may_preempt: bool = True
    preemptible: bool = True


@define
class Cluster:
    """The objects that say how others are read. The default priority class is under ''."""

    draft: Draft
    admission_controller: bool = True
    namespaces: dict[str, Mapping[str, str]] = field(factory=dict)  # Their annotations.
    request_defaults: dict[str, Resource] = field(factory=dict)
    priority_classes: dict[str, PriorityClass] = field(
        factory=lambda: {
            "": PriorityClass(),
            "system-cluster-critical": PriorityClass(2_000_000_000),
            "system-node-critical": PriorityClass(2_000_001_000),
        }
    )


@frozen
class Manifest:
    item: Item
    group: str
    kind: str

    @property
    def name(self) -> str:
        metadata = self.item["metadata"]
        return metadata["name"].name() if metadata["name"] else (metadata["generateName"] or metadata["name"]).name()

    @property
    def namespace(self) -> str:
        return self.item["metadata"]["namespace"].text("default")

    @property
    def full_kind(self) -> str:
        return f"{self.kind} ({self.group})" if self.group else self.kind

    @property
    def spec(self) -> Item:
        return self.item["spec"]

    def __str__(self) -> str:
        return f"{self.kind} {self.name}"


@frozen
class Pods:
    """Like pods with their metadata. A bare Pod has a `name` of its own, and may be bound or have been created."""

    group: PodGroup
    labels: Mapping[str, str]
    annotations: Mapping[str, str]
    scheduler: str = ""
    name: str | None = None
    node: str | None = None
    created: int | None = None  # Milliseconds of the wall clock.
    task_groups: tuple[PodGroup, ...] | None = None  # Set by an operator, in place of the annotation.
