"""One Kubernetes object of the input, and how to find the objects in a document."""

from collections.abc import Iterator, Mapping

from attrs import frozen

from yksched.reading.items import Item
from ykui.importers.notes import KnownFields as KnownFields  # TEMP
from ykui.kubernetes.metadata import timestamp as timestamp  # TEMP
from ykui.kubernetes.metadata import timestamp_ms as timestamp_ms  # TEMP


@frozen(eq=False)
class Manifest:
    """An object that was given, or that another one makes, as a CronJob makes Jobs.

    `group` is its API group. `item` is the whole object, and `metadata` and `spec` are two parts of it.
    `title` is what remarks call it: the kind and name of the object that the user wrote.
    `arrival` is when it is created in the scenario, in milliseconds.
    """

    group: str
    kind: str
    name: str
    namespace: str
    title: str
    item: Item
    metadata: Item
    spec: Item
    arrival: int = 0

    @property
    def labels(self) -> Mapping[str, str]:
        return self.metadata["labels"].texts()

    @property
    def annotations(self) -> Mapping[str, str]:
        return self.metadata["annotations"].texts()

    @property
    def status(self) -> Item:
        return self.item["status"]

    @property
    def created(self) -> int | None:
        """When a cluster created it, in milliseconds of the wall clock. None if it is not from a cluster."""
        return timestamp(self.metadata["creationTimestamp"])

    def has_condition(self, *types: str) -> bool:
        """Whether a condition of one of these types is true in its status."""
        for condition in self.status["conditions"]:
            if condition["type"].text() in types and condition["status"].text() == "True":
                return True
        return False


@frozen
class Typed:
    """An object of which only the type has been read. It may be of a kind that has no name or no spec."""

    item: Item
    group: str
    kind: str

    @property
    def full_kind(self) -> str:
        if self.group:
            return f"{self.kind} ({self.group})"
        return self.kind

    def manifest(self) -> Manifest:
        """Reads the name and the namespace too. Raises InputError if the object has no name."""
        metadata = self.item["metadata"]
        # If both are absent, the error is about `name`.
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
            arrival=self.item.source.arrival,
        )


def has_kind(item: Item) -> bool:
    """Whether a document is a Kubernetes object, or a list of them."""
    if isinstance(item.data, list):
        return all(has_kind(each) for each in item)
    return isinstance(item.data, dict) and bool(item["kind"])


def objects_in(item: Item, api_version: str = "", kind: str = "") -> Iterator[Typed]:
    """The objects of a document.

    An object in a list such as a NodeList may have no type. It then gets the list's `api_version` and `kind`.
    """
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
        yield Typed(item, api_version.rpartition("/")[0], kind)
