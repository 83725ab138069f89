"""The last state in which kubectl showed each object of a cluster, in lists and in the output of --watch."""

from collections.abc import Hashable, Iterable, Iterator

from attrs import define

from yksched.reading.items import Item
from yksched.units import SECOND
from ykui.importers.notes import ALL_RESULTS, Notes
from ykui.importers.sources import InputFile
from ykui.kubernetes.metadata import timestamp
from ykui.kubernetes.objects import Manifest, is_watch_event, objects_in


@define
class Sighting:
    manifest: Manifest
    seen_at: int  # A watch's events have no times, so this is the latest timestamp in the input up to this state.
    told_to_leave: int | None = None  # When its deletion was requested, if that is known.
    is_deleted: bool = False

    @property
    def version(self) -> int:
        """Its resourceVersion, which grows with each change. 0 if that is no 64-bit number."""
        text = self.manifest.metadata["resourceVersion"].text()
        return int(text) if text.isdecimal() and len(text) < 20 else 0

    @property
    def has_ended(self) -> bool:
        return self.is_deleted or self.manifest.status["phase"].text() in ("Succeeded", "Failed")


class Sightings:
    def __init__(self) -> None:
        self._by_key: dict[Hashable, Sighting] = {}

    def __iter__(self) -> Iterator[Sighting]:
        return iter(self._by_key.values())

    def see(self, manifest: Manifest, clock: int = 0) -> Sighting:
        """Keeps this state, unless a newer one is known. `clock` is the latest timestamp in the input so far."""
        told_to_leave = _deletion_time(manifest)
        seen_at = max(clock, told_to_leave or 0, _latest_time_in(manifest))
        new = Sighting(manifest, seen_at, told_to_leave, is_deleted=told_to_leave is not None)
        known = self._by_key.setdefault(_key(manifest), new)
        if known is not new and new.version >= known.version:
            known.manifest = manifest
            known.seen_at = max(known.seen_at, seen_at)
            known.told_to_leave = known.told_to_leave or told_to_leave
            known.is_deleted = known.is_deleted or new.is_deleted
        return known

    def see_watch(self, source: InputFile, notes: Notes) -> None:
        source.refuse_arrival()
        if source.fault:
            notes.skip(f"Cut off at the end: what follows the last whole event ({source.fault})")
        watch = _Watch(self, notes)
        for document in source.whole_items():
            if not is_watch_event(document):
                watch.see_all("", _objects_from_a_cluster(document))
            elif document["type"].text() in ("ADDED", "MODIFIED", "DELETED"):
                watch.see_all(document["type"].text(), _objects_from_a_cluster(document["object"]))
        watch.end_listing()


class _Watch:
    """Follows the events of one file.

    A watch begins with a listing: a run of ADDED events for all objects that exist. If a later run lists a known
    object, the watch was started again, and whatever that run lacks was deleted meanwhile.
    """

    def __init__(self, sightings: Sightings, notes: Notes) -> None:
        self._sightings = sightings
        self._notes = notes
        self._clock = 0
        self._present: dict[Hashable, Sighting] = {}
        self._listed: set[Hashable] = set()
        self._clock_before_listing = 0
        self._has_restarted = False

    def see_all(self, event_type: str, manifests: Iterable[Manifest]) -> None:
        """The type is empty if kubectl printed the objects without events."""
        for manifest in manifests:
            key = _key(manifest)
            if event_type == "ADDED":
                self._list(key)
            else:
                self.end_listing()
            sighting = self._present[key] = self._sightings.see(manifest, self._clock)
            self._clock = max(self._clock, sighting.seen_at)
            if event_type == "DELETED":
                sighting.is_deleted = True
                del self._present[key]

    def _list(self, key: Hashable) -> None:
        if key in self._listed:
            self.end_listing()
        if not self._listed:
            self._clock_before_listing = self._clock
        self._listed.add(key)
        if key in self._present:
            self._has_restarted = True

    def end_listing(self) -> None:
        if self._has_restarted:
            for key in [key for key in self._present if key not in self._listed]:
                sighting = self._present.pop(key)
                sighting.is_deleted = True
                sighting.seen_at = max(sighting.seen_at, self._clock_before_listing)
                remark = "The watch was started again. Pods that went meanwhile end at the start of that gap"
                self._notes.assume(remark, sighting.manifest.name, touches=ALL_RESULTS)
        self._listed = set()
        self._has_restarted = False


def container_states(pod: Manifest) -> list[Item]:
    return [each["state"] for each in (*pod.status["initContainerStatuses"], *pod.status["containerStatuses"])]


def _objects_from_a_cluster(document: Item) -> Iterator[Manifest]:
    for each in objects_in(document):
        manifest = each.manifest()
        manifest.metadata["creationTimestamp"].required()
        yield manifest


def _key(manifest: Manifest) -> Hashable:
    if manifest.kind == "Pod":  # A new pod may have the name of an old one.
        return manifest.namespace, manifest.name, manifest.metadata["uid"].text(), manifest.created
    return manifest.kind, manifest.namespace, manifest.name


def _deletion_time(manifest: Manifest) -> int | None:
    """The deletionTimestamp is later: it is the time by which the object must be gone."""
    deadline = timestamp(manifest.metadata["deletionTimestamp"])
    return None if deadline is None else deadline - manifest.metadata["deletionGracePeriodSeconds"].number() * SECOND


def _latest_time_in(manifest: Manifest) -> int:
    times = [manifest.metadata["creationTimestamp"]]
    if manifest.kind in ("Pod", "Node"):
        times += [condition["lastTransitionTime"] for condition in manifest.status["conditions"]]
    if manifest.kind == "Pod":
        times.append(manifest.status["startTime"])
        for state in container_states(manifest):
            times += [state["running"]["startedAt"], state["terminated"]["finishedAt"]]
    return max(timestamp(time) or 0 for time in times)
