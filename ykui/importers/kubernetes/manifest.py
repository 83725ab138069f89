"""One Kubernetes object of the input, and how to find the objects in a document."""

from collections.abc import Iterator, Mapping
from datetime import UTC, datetime

from attrs import frozen

from yksched.reading.items import Item
from ykui.importers.draft import Notes

# WAS importers.kubernetes.timestamps
# Reads the times in Kubernetes objects, such as a pod's `creationTimestamp`.


def timestamp_ms(timestamp: str) -> int:
    """Milliseconds since 1970, for a text such as 2026-03-04T09:30:00Z. With no zone it is UTC. Raises ValueError."""
    moment = datetime.fromisoformat(timestamp)
    if moment.tzinfo is None:
        moment = moment.replace(tzinfo=UTC)
    return int(moment.timestamp() * 1000)


# WAS importers.kubernetes.fields
# Makes sure that the user is told of each field of a spec that the import ignores.
#
# Each reader declares the fields that it knows, and calls `report_others`. The import then lists the rest as left out.

# A field with one of these values says nothing, so it is not reported.
_NO_EFFECT: tuple[object, ...] = (None, "", [], {}, "false")


class KnownFields:
    """The fields of one mapping: those that are `read`, and the `harmless` ones, which do not affect scheduling.

    Each is given as one text, with spaces between the names.
    """

    def __init__(self, read: str, harmless: str = "") -> None:
        self._names = frozenset(read.split() + harmless.split())

    def report_others(self, item: Item, notes: Notes, subject: str) -> None:
        """Lists every other field of the mapping `item` as left out. `subject` is the object that the remark names."""
        if isinstance(item.data, dict) and self._names.issuperset(item.data):
            return
        for name, field in item.entries().items():
            says_nothing = field.data is False or field.data in _NO_EFFECT  # In Python 0 == False, and 0 does count.
            if name not in self._names and not says_nothing:
                notes.omit(f"The field {_dotted_path(field)}, which ykui does not read", subject)


def _dotted_path(field: Item) -> str:
    """The keys from the object down to the field, such as spec.template.spec.hostname."""
    keys = [step for step in field.path if isinstance(step, str)]
    while keys[0] == "items" and len(keys) > 1:  # A list of objects, such as a PodList, holds them under `items`.
        del keys[0]
    return ".".join(keys)


# WAS importers.kubernetes.manifest
# One Kubernetes object of the input, and how to find the objects in a document.
#
# `objects_in` gives a `Typed` for each object. An importer that knows the kind makes a `Manifest` of that.
# An `Item` is false if its value is absent. `item.text(default)` reads it as text, and `item.name()` as a required
# name.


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


def timestamp(item: Item) -> int | None:
    """A time such as 2026-01-01T00:00:00Z, in milliseconds of the wall clock."""
    return item.read(timestamp_ms, None)
