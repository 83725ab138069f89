"""Finds the Kubernetes objects in a document."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import NamedTuple

from attrs import frozen

from yksched.reading.items import Item
from ykui.kubernetes.metadata import timestamp

Kind = tuple[str, str]  # The API group, which is "" for the core group, and the name of the kind.


@frozen(eq=False, repr=False)
class Step:
    """A place in the order of a workflow."""

    name: str
    after: tuple["Step", ...]
    delay: int = 0  # A step that makes nothing may take this long.
    count: int | None = None  # How many identical turns of a loop it stands for.


@frozen(eq=False)
class Manifest:
    """A named object that was given, or that another one makes, as a CronJob makes Jobs."""

    group: str
    kind: str
    name: str
    namespace: str
    title: str  # What remarks call it: the kind and name of the object that the user wrote.
    item: Item
    metadata: Item
    spec: Item
    arrival: int = 0  # When it is created in the scenario.
    step: Step | None = None  # That of the workflow which makes it.

    @property
    def type(self) -> Kind:
        return self.group, self.kind

    @cached_property
    def labels(self) -> Mapping[str, str]:
        return self.metadata["labels"].texts()

    @cached_property
    def annotations(self) -> Mapping[str, str]:
        return self.metadata["annotations"].texts()

    @cached_property
    def status(self) -> Item:
        return self.item["status"]

    @cached_property
    def created(self) -> int | None:
        """When a cluster created it, on the wall clock. None if it is not from a cluster."""
        return timestamp(self.metadata["creationTimestamp"])

    @property
    def is_existing_pod(self) -> bool:
        """Whether it is a pod from a cluster, which the API server has admitted already."""
        return self.kind == "Pod" and self.created is not None

    def has_condition(self, *types: str) -> bool:
        return any(
            condition["type"].text() in types and condition["status"].text() == "True"
            for condition in self.status["conditions"]
        )


class ApiObject(NamedTuple):
    """An object of which only the type has been read. Some kinds have no name and no spec."""

    item: Item
    group: str
    kind: str

    @property
    def type(self) -> Kind:
        return self.group, self.kind

    def manifest(self, arrival: int = 0) -> Manifest:
        metadata = self.item["metadata"]
        # If both are absent, the error should be about `name`.
        name = (metadata["name"] or metadata["generateName"] or metadata["name"]).name()
        return Manifest(
            group=self.group,
            kind=self.kind,
            name=name,
            namespace=metadata["namespace"].text("default"),
            title=f"{self.kind} {name}",
            item=self.item,
            metadata=metadata,
            spec=self.item["spec"],
            arrival=arrival,
        )


def has_kind(document: Item) -> bool:
    """Whether it has a `kind`, or is a list of things that all have one."""
    if isinstance(document.data, list):
        return all(has_kind(each) for each in document)
    return isinstance(document.data, dict) and bool(document["kind"])


def is_object(document: Item) -> bool:
    """Like `has_kind`, but a single object must have an `apiVersion` too."""
    return has_kind(document) and (isinstance(document.data, list) or bool(document["apiVersion"]))


def is_watch_event(document: Item) -> bool:
    return isinstance(document.data, dict) and document.data.keys() == {"type", "object"}


def objects_in(item: Item, api_version: str = "", kind: str = "") -> Iterator[ApiObject]:
    """The objects of a document. Those in a list such as a NodeList may take their type from the list."""
    if isinstance(item.data, list):
        for each in item:
            yield from objects_in(each, api_version, kind)
        return
    kind = item["kind"].text(kind) or item["kind"].name()
    api_version = item["apiVersion"].text(api_version) or item["apiVersion"].name()
    if kind.endswith("List") and "items" in item.data:
        for each in item["items"]:
            yield from objects_in(each, api_version, kind.removesuffix("List"))
    else:
        yield ApiObject(item, api_version.rpartition("/")[0], kind)
