"""The pods that were seen in a cluster, as a history of YuniKorn's apps."""

import math
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence

from attrs import define, evolve

from yksched.reading.items import Item
from yksched.scenario.model import NodeGroup
from yksched.units import MINUTE, SECOND
from ykui.importers.draft import Draft, Notes
from ykui.importers.dump import PASSING_TAINTS
from ykui.importers.history.apps import CLOCK_SLACK, likeness
from ykui.importers.history.model import Fate, NodeChange, ObservedApp, ObservedNode, ObservedPod, Seen, observed_app
from ykui.importers.kubernetes import pods as live
from ykui.importers.kubernetes import shim as identity
from ykui.importers.kubernetes.apps import AppBuilder, Members, group_by_app, occupy_node
from ykui.importers.kubernetes.cluster import Cluster
from ykui.importers.kubernetes.manifest import Manifest, objects_in, timestamp
from ykui.importers.kubernetes.pods import Pods
from ykui.importers.kubernetes.shim import ShimSettings, shim_settings
from ykui.importers.kubernetes.workloads.builtin import read_past_pod
from ykui.importers.recognising import is_watch_event
from ykui.importers.sources import Source
from ykui.wording.text import listing

# WAS importers.kubernetes.past.sightings
# The last state in which each object of a cluster was seen. Times are milliseconds of the wall clock.
#
# The importer of manifests shows every object to one `Sightings`, and `apps.py` makes a history of that.
# A *watch* is the output of kubectl get --watch. Each of its events says that an object was added, changed or deleted.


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
        told_to_leave = _deletion_time(manifest)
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


def _deletion_time(manifest: Manifest) -> int | None:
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


# WAS importers.kubernetes.past.lives
# The life of a pod, from the last state in which it was seen.
#
# `apps.py` calls it for each pod that kubectl listed. Times are milliseconds of the wall clock.
# Here a `Pods` is always one pod, as the scheduler sees it. A pod is *told to leave* when its deletion is requested.
# A `Sighting` is the pod's last manifest, with the time at which it was seen and whether it was deleted.

# If something else deletes a controller's pod, the controller replaces the pod within this time.
_PROMPT_REPLACEMENT = 15 * SECOND
# The reasons for which a kubelet or the node controller ends a pod.
_REASONS_OF_LOSS = ("Evicted", "Preempting", "NodeLost", "NodeShutdown", "Shutdown", "Terminated")


def observed_pod(pods: Pods, sighting: Sighting, notes: Notes) -> ObservedPod:
    """When the pod was created, started and ended, and what became of it.

    It starts when it gets a node, since it holds its room from then on.
    The clocks of nodes may be a little off, so no time is allowed to be before the one that it must follow.
    """
    pod = sighting.manifest
    created = pod.created or 0
    started = None
    if pods.node:
        started = max(created, live.scheduled_at(pod.status) or timestamp(pod.status["startTime"]) or 0)
    ended = _end(sighting, started or created, notes)
    return ObservedPod(
        name=pod.name,
        namespace=pod.namespace,
        template=pods.group,
        created=created,
        started=started,
        node=pods.node,
        told_to_leave=_told_to_leave(sighting, ended),
        ended=ended,
        fate=_fate(pod, started, ended),
        is_named_driver=live.is_spark_driver(pods.labels),
    )


def has_ended(sighting: Sighting) -> bool:
    return sighting.is_deleted or sighting.manifest.status["phase"].text() in ("Succeeded", "Failed")


def _end(sighting: Sighting, earliest: int, notes: Notes) -> int | None:
    """When the pod ended, but not before `earliest`. None if it has not ended."""
    if not has_ended(sighting):
        return None
    pod = sighting.manifest
    finishes = [timestamp(state["terminated"]["finishedAt"]) for state in container_states(pod)]
    if finishes and all(finishes):
        return max(earliest, *filter(None, finishes))
    if pod.spec["nodeName"]:
        notes.assume("Pods whose containers tell of no end, end at the last time that was seen with them", pod.name)
    return max(earliest, sighting.seen_at)


def _told_to_leave(sighting: Sighting, ended: int | None) -> int | None:
    """When the pod was deleted. None if it has not ended, or if it was deleted only after it had finished."""
    if sighting.told_to_leave is None or ended is None or sighting.told_to_leave > ended:
        return None
    if sighting.told_to_leave == ended and sighting.manifest.status["phase"].text() == "Succeeded":
        return None
    return sighting.told_to_leave


def _fate(pod: Manifest, started: int | None, ended: int | None) -> Fate:
    if ended is None:
        return Fate.STILL_THERE
    if started is None:
        return Fate.WITHDRAWN
    if pod.has_condition("DisruptionTarget") or pod.status["reason"].text() in _REASONS_OF_LOSS:
        return Fate.LOST
    return Fate.FINISHED


def with_victims_found(pods: Sequence[ObservedPod], notes: Notes) -> list[ObservedPod]:
    """The same pods, with the fate LOST for those that seem to have been preempted.

    `pods` are those of one app, in the order of their creation.
    A victim's deletion looks the same as that of an executor that is done. But only a victim is replaced at once.
    In the result, only the LOST pods keep their `told_to_leave`.
    """
    # The pods that were deleted as they ran. The key, `likeness`, is equal for pods that ask for the same.
    deleted: defaultdict[Hashable, list[ObservedPod]] = defaultdict(list)
    for pod in sorted(pods, key=lambda pod: pod.told_to_leave or 0, reverse=True):
        if pod.told_to_leave and pod.fate is Fate.FINISHED:
            deleted[likeness(pod.template)].append(pod)
    victims = set()
    for new in pods:
        victim = _take_replaced(deleted[likeness(new.template)], new)
        if victim:
            victims.add(id(victim))
            notes.assume("Pods that were deleted as they ran, and were replaced at once, were preempted", victim.name)

    result = []
    for pod in pods:
        if id(pod) in victims:
            pod = evolve(pod, fate=Fate.LOST)
        elif pod.fate is not Fate.LOST:
            pod = evolve(pod, told_to_leave=None)
        result.append(pod)
    return result


def _take_replaced(deleted: list[ObservedPod], new: ObservedPod) -> ObservedPod | None:
    """Removes the pod that `new` replaces from `deleted`, and returns it. None if `new` replaces no pod.

    The last pod in `deleted` is the one that was deleted first. Pods that ended too long before `new` are removed too.
    CLOCK_SLACK allows for a small error in the recorded times.
    """
    while deleted and (deleted[-1].ended or 0) + _PROMPT_REPLACEMENT < new.created:
        deleted.pop()
    if not deleted or deleted[-1].created >= new.created:
        return None
    if new.created < (deleted[-1].told_to_leave or 0) - CLOCK_SLACK:
        return None
    return deleted.pop()


# WAS importers.kubernetes.past.nodes
# When each node joined, was cordoned and left, as far as its last state and its pods show that.
#
# `apps.py` adds this to the history of the pods that kubectl listed. Times are milliseconds of the wall clock.
# A `Sighting` is the last state in which kubectl showed an object, and `seen_at` is the time of that state.


def observed_nodes(sightings: Iterable[Sighting], pods: Sequence[ObservedPod], draft: Draft) -> dict[str, ObservedNode]:
    """The life of each node that was seen, by its name. It warns if pods ran on nodes that are not given."""
    last_starts: dict[str, int] = {}
    for pod in pods:
        if pod.node and pod.started:
            last_starts[pod.node] = max(pod.started, last_starts.get(pod.node, 0))
    nodes = {}
    for sighting in sightings:
        if sighting.manifest.kind == "Node":
            name = sighting.manifest.name
            nodes[name] = _node(draft.nodes[name], sighting, last_starts.get(name), draft.notes)
    missing = [name for name in last_starts if name not in draft.nodes]
    if nodes and missing:
        draft.notes.warn(
            f"Pods ran on nodes that are not given, so the replay has less room: {listing(missing)}. "
            "If an autoscaler removed them, add a pool with --nodes."
        )
    return nodes


def _node(group: NodeGroup, sighting: Sighting, last_start: int | None, notes: Notes) -> ObservedNode:
    """The life of one node. `group` is the node in its last state, and `last_start` is when its last pod started.

    A node that takes no pods now must have taken them until `last_start`. So it begins open, and is cordoned later.
    """
    left = None
    if sighting.is_deleted:
        left = sighting.seen_at
    node = ObservedNode(node=group, joined=sighting.manifest.created, left=left)
    # PASSING_TAINTS are the prefixes of temporary taints, which a node has while it is unhealthy or is being removed.
    lasting_taints = tuple(taint for taint in group.taints if not taint.key.startswith(PASSING_TAINTS))
    is_closed = group.cordoned or lasting_taints != group.taints
    if last_start is None or not is_closed:
        return node
    notes.assume("Nodes that are cordoned or unwell became so just after their last pod started", group.name)
    return evolve(
        node,
        node=evolve(group, cordoned=False, taints=lasting_taints),
        # Kubernetes' times are whole seconds, so the cordon comes safely after the last start.
        changes=[NodeChange(last_start + 2 * SECOND, group.capacity, cordoned=True)],
    )


# WAS importers.kubernetes.past.apps
# The pods that were seen in a cluster, as a history of YuniKorn's apps.
#
# The importer of manifests calls `add_history` for --history, and for the output of kubectl get --watch.
# A `Sighting` is the last state in which an object was seen. Times are milliseconds of the wall clock.
# Here a `Pods` is always one pod, and its `owner` is the manifest of that pod. `Members` has all pods with one app id.

# YuniKorn treats an app as completed when it has had no pod for this time.
_TIME_TO_COMPLETE = 30 * SECOND
# Time 0 is at most this long before the creation of the oldest pod that has ended.
_LONGEST_LOOK_BACK = 10 * MINUTE


def add_history(cluster: Cluster, sightings: Sightings, file: str) -> None:
    """Adds the history to the draft, if any pod was seen. `file` is the input that messages name."""
    draft = cluster.draft
    by_manifest = {each.manifest: each for each in sightings if each.manifest.kind == "Pod"}
    if not by_manifest:
        return
    settings = shim_settings(draft)
    builder = AppBuilder(cluster, settings, now=0)
    apps: list[ObservedApp] = []
    for members in group_by_app(_yunikorns_pods(cluster, settings, by_manifest), settings, draft):
        apps += _apps_with_one_id(members, by_manifest, builder)
    pods = [pod for app in apps for pod in app.pods]
    _remark_on_deleted_pods(apps, draft.notes)
    if any(pod.told_to_leave for pod in pods):
        apps = [_without_own_grace(app) for app in apps]
    seen = Seen(
        origin="the pods that kubectl listed",
        file=file,
        apps=apps,
        start=_start(pods),
        end=max(each.seen_at for each in by_manifest.values()),
        nodes=observed_nodes(sightings, pods, draft),
    )
    draft.add_history(seen)


def _yunikorns_pods(cluster: Cluster, settings: ShimSettings, sightings: Mapping[Manifest, Sighting]) -> list[Pods]:
    """YuniKorn's pods without placeholders, oldest first. Other schedulers' running pods are put on their nodes."""
    all_pods: list[Pods] = []
    for manifest in sorted(sightings, key=lambda manifest: manifest.created or 0):
        if not identity.is_placeholder(manifest.labels, manifest.annotations):
            all_pods += read_past_pod(cluster, manifest)
    has_yunikorn = any(pods.scheduler == "yunikorn" for pods in all_pods)
    if not has_yunikorn:
        cluster.notes.assume("No pod names YuniKorn. It gets those that its admission controller would give it")

    kept = []
    for pods in all_pods:
        namespace = pods.owner.namespace
        annotations = cluster.namespace_annotations.get(namespace, {})
        is_given_to_yunikorn = not has_yunikorn and settings.admits(pods.labels, namespace, annotations)
        if pods.scheduler == "yunikorn" or is_given_to_yunikorn:
            kept.append(pods)
        elif has_ended(sightings[pods.owner]):
            cluster.notes.omit("Other schedulers' pods that have ended", pods.owner.name)
        else:
            occupy_node(cluster.draft, pods)
    return kept


def _apps_with_one_id(
    members: Members, sightings: Mapping[Manifest, Sighting], builder: AppBuilder
) -> Iterator[ObservedApp]:
    """Splits the pods that have one app id into the apps that had this id, one after the other.

    A job that runs each night may have the same id each time.
    """
    notes = builder.cluster.notes
    lives: list[dict[Manifest, ObservedPod]] = []  # The pods of each app that had the id.
    busy_until = -math.inf  # The latest end of the pods so far.
    for pods in members.pods:
        pod = observed_pod(pods, sightings[pods.owner], notes)
        is_new_driver = pod.is_named_driver and pod.created >= busy_until
        if is_new_driver or pod.created > busy_until + _TIME_TO_COMPLETE:
            lives.append({})
        lives[-1][pods.owner] = pod
        busy_until = max(busy_until, pod.ended or math.inf)
    if len(lives) > 1:
        notes.assume("An id that came back after its app had completed is a new app, and gets a number", members.id)

    by_manifest = {pods.owner: pods for pods in members.pods}
    for life in lives:
        # The builder gives no gang to an app whose pods have nodes. So the nodes are removed here.
        as_created = [evolve(by_manifest[manifest], node=None) for manifest in life]
        app = builder.without_pods(Members(members.id, as_created))
        # `with_victims_found` treats a pod as preempted if it was deleted as it ran, and was replaced at once.
        yield observed_app(app, with_victims_found(list(life.values()), notes))


def _without_own_grace(app: ObservedApp) -> ObservedApp:
    """The app without the grace periods of its pods, which are only the longest that Kubernetes allows.

    The scenario then uses the time that real victims took to leave.
    """
    return evolve(app, pods=[evolve(pod, template=evolve(pod.template, grace=None)) for pod in app.pods])


def _start(pods: Sequence[ObservedPod]) -> int | None:
    """The time that becomes time 0, or None if no pod has ended.

    It is the creation of the oldest pod that has ended, or of a pod that came shortly before that one.
    A service may be months older than the first job that is still known, and those months are not worth a replay.
    """
    ended = [pod.created for pod in pods if pod.fate is not Fate.STILL_THERE]
    if not ended:
        return None
    limit = min(ended) - _LONGEST_LOOK_BACK
    return min(pod.created for pod in pods if pod.created >= limit)


def _remark_on_deleted_pods(apps: Sequence[ObservedApp], notes: Notes) -> None:
    notes.omit("Pods that were deleted before kubectl looked. Without their load, the replay's waits may be too short")
    alone = [app.id for app in apps if len(app.pods) == 1 and app.pods[0].is_named_driver and app.pods[0].ended]
    if alone:
        notes.warn(
            f"These Spark jobs have no executors, since Spark deletes them when it is done: {listing(alone)}. "
            "Import a watch, a recording or Spark's event logs instead."
        )
