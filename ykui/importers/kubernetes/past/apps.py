"""The pods that were seen in a cluster, as a history of YuniKorn's apps.

The importer of manifests calls `add_history` for --history, and for the output of kubectl get --watch.
A `Sighting` is the last state in which an object was seen. Times are milliseconds of the wall clock.
Here a `Pods` is always one pod, and its `owner` is the manifest of that pod. `Members` has all pods with one app id.
"""

import math
from collections.abc import Iterator, Mapping, Sequence

from attrs import evolve

from yksched.units import MINUTE, SECOND
from ykui.importers.history.observed import Fate, ObservedApp, ObservedPod
from ykui.importers.history.seen import Seen, observed_app
from ykui.importers.kubernetes.apps.building import AppBuilder
from ykui.importers.kubernetes.apps.gathering import occupy_node
from ykui.importers.kubernetes.apps.grouping import Members, group_by_app
from ykui.importers.kubernetes.cluster import Cluster
from ykui.importers.kubernetes.manifest import Manifest
from ykui.importers.kubernetes.past.lives import has_ended, observed_pod, with_victims_found
from ykui.importers.kubernetes.past.nodes import observed_nodes
from ykui.importers.kubernetes.past.sightings import Sighting, Sightings
from ykui.importers.kubernetes.pods.making import Pods
from ykui.importers.kubernetes.shim import identity
from ykui.importers.kubernetes.shim.settings import ShimSettings, shim_settings
from ykui.importers.kubernetes.workloads.pod import read_past_pod
from ykui.importers.notes import Notes
from ykui.text import listing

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
