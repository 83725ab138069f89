"""The last state in which each object of a cluster was seen. Times are milliseconds of the wall clock.

The importer of manifests shows every object to one `Sightings`, and `apps.py` makes a history of that.
A *watch* is the output of kubectl get --watch. Each of its events says that an object was added, changed or deleted.
"""

from collections.abc import Hashable, Iterable, Iterator

from attrs import define

from yksched.units import SECOND
from ykui.importers.items import Item, Source
from ykui.importers.kubernetes.manifest import Manifest, objects_in, timestamp
from ykui.importers.notes import Notes
from ykui.importers.recognising import is_watch_event


@define
class Sighting:
    """An object in its last state.

    An event has no time of its own. So `seen_at` is the latest timestamp in the input, up to and including this state.
    `told_to_leave` is when its deletion was requested, if that is known.
    `is_deleted` is also true without that time, if a watch shows that the object is gone.
    """

    manifest: Manifest
    seen_at: int
    told_to_leave: int | None = None
    is_deleted: bool = False

    @property
    def version(self) -> int:
        """Its resourceVersion, which is higher for a newer state. It is 0 if that is not a number."""
        text = self.manifest.metadata["resourceVersion"].text()
        if text.isdecimal() and len(text) < 20:  # A real version fits in 64 bits.
            return int(text)
        return 0


class Sightings:
    """The `Sighting` of each object. If an object is in several inputs, its newest state counts."""

    def __init__(self) -> None:
        self._by_key: dict[Hashable, Sighting] = {}

    def __iter__(self) -> Iterator[Sighting]:
        return iter(self._by_key.values())

    def see(self, manifest: Manifest, clock: int = 0) -> Sighting:
        """Keeps this state, unless a newer one is known. `clock` is the latest timestamp in the input so far."""
        told_to_leave = _told_to_leave(manifest)
        seen_at = max(clock, told_to_leave or 0, *_times_in(manifest))
        new = Sighting(manifest, seen_at, told_to_leave, is_deleted=told_to_leave is not None)
        known = self._by_key.setdefault(_key(manifest), new)
        if new.version >= known.version:
            known.manifest = manifest
            known.seen_at = max(known.seen_at, seen_at)
            known.told_to_leave = known.told_to_leave or told_to_leave
            known.is_deleted = known.is_deleted or new.is_deleted
        return known

    def see_watch(self, source: Source, notes: Notes) -> None:
        """Sees the objects of all events in one file."""
        source.refuse_arrival()  # Raises InputError if the user wrote FILE@TIME.
        if source.fault:  # The last event is incomplete. `whole_items` gives the events before it.
            notes.omit(f"Cut off at the end: what follows the last whole event ({source.fault})")
        watch = _Watch(self, notes)
        for document in source.whole_items():
            if not is_watch_event(document):
                watch.see_all("", objects_in_cluster(document))
            elif document["type"].text() in ("ADDED", "MODIFIED", "DELETED"):
                watch.see_all(document["type"].text(), objects_in_cluster(document["object"]))
        watch.end_listing()


def objects_in_cluster(document: Item) -> Iterator[Manifest]:
    """The objects of a document. Raises InputError if one has no creation time, and so is not from a cluster."""
    for each in objects_in(document):
        manifest = each.manifest()
        manifest.metadata["creationTimestamp"].required()
        yield manifest


class _Watch:
    """Follows the events of one file.

    A *listing* is a row of ADDED events. A watch that is started again begins with a listing of all objects that exist.
    """

    def __init__(self, sightings: Sightings, notes: Notes) -> None:
        self._sightings = sightings
        self._notes = notes
        self._clock = 0  # The latest timestamp in the file so far.
        self._present: dict[Hashable, Sighting] = {}  # The objects that were seen and have not gone, by `_key`.
        self._listed: set[Hashable] = set()  # The keys of the objects in the current listing.
        self._clock_before_listing = 0  # The value of `_clock` when the current listing began.
        self._is_listed_again = False  # Whether the current listing shows that the watch was started again.

    def see_all(self, event_type: str, manifests: Iterable[Manifest]) -> None:
        """Sees the objects of one event. The type is empty if kubectl printed the objects without events."""
        for manifest in manifests:
            key = _key(manifest)
            if event_type == "ADDED":
                self._list(key)
            else:
                self.end_listing()
            sighting = self._sightings.see(manifest, self._clock)
            self._clock = max(self._clock, sighting.seen_at)
            self._present[key] = sighting
            if event_type == "DELETED":
                sighting.is_deleted = True
                del self._present[key]

    def _list(self, key: Hashable) -> None:
        """Notes an ADDED event. One for an object that is present already shows that the watch was started again."""
        if key in self._listed:
            self.end_listing()
        if not self._listed:
            self._clock_before_listing = self._clock
        self._listed.add(key)
        if key in self._present:
            self._is_listed_again = True

    def end_listing(self) -> None:
        """Ends the listing. If the watch was started again, each object that it did not list is marked as deleted."""
        if self._is_listed_again:
            for key in [key for key in self._present if key not in self._listed]:
                sighting = self._present.pop(key)
                sighting.is_deleted = True
                sighting.seen_at = max(sighting.seen_at, self._clock_before_listing)
                remark = "The watch was started again. Pods that went meanwhile end at the start of that gap"
                self._notes.assume(remark, sighting.manifest.name)
        self._listed = set()
        self._is_listed_again = False


def _key(manifest: Manifest) -> Hashable:
    """What tells objects apart. A new pod may have the name of an old one, so its uid and creation count too."""
    if manifest.kind == "Pod":
        return manifest.namespace, manifest.name, manifest.metadata["uid"].text(), manifest.created
    return manifest.kind, manifest.namespace, manifest.name


def _told_to_leave(manifest: Manifest) -> int | None:
    """When the object was deleted, or None. The deletionTimestamp is later: the time by which it must be gone."""
    deadline = timestamp(manifest.metadata["deletionTimestamp"])
    if deadline is None:
        return None
    return deadline - manifest.metadata["deletionGracePeriodSeconds"].number() * SECOND


def container_states(pod: Manifest) -> list[Item]:
    return [each["state"] for each in (*pod.status["initContainerStatuses"], *pod.status["containerStatuses"])]


def _times_in(manifest: Manifest) -> list[int]:
    """The times that the object names, with 0 for each that is absent."""
    times = [manifest.metadata["creationTimestamp"]]
    if manifest.kind in ("Pod", "Node"):
        times += [condition["lastTransitionTime"] for condition in manifest.status["conditions"]]
    if manifest.kind == "Pod":
        times.append(manifest.status["startTime"])
        for state in container_states(manifest):
            times += [state["running"]["startedAt"], state["terminated"]["finishedAt"]]
    return [timestamp(time) or 0 for time in times]
