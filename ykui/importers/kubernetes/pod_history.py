"""Reads the pods and nodes that kubectl showed as a history of YuniKorn's apps."""

import math
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence

from attrs import evolve

from yksched.scenario.apps import PodGroup
from yksched.scenario.nodes import NodeGroup
from yksched.units import MINUTE, SECOND
from ykui.importers.draft import Draft
from ykui.importers.history.model import Fate, History, NodeChange, ObservedApp, ObservedNode, ObservedPod, observed_app
from ykui.importers.history.work import CLOCK_SLACK, PROMPT_REPLACEMENT, template_key
from ykui.importers.kubernetes.apps import AppBuilder, Members, group_by_app, occupy_node
from ykui.importers.kubernetes.budgets import under_budgets
from ykui.importers.kubernetes.cluster import Cluster
from ykui.importers.kubernetes.pods import Pods
from ykui.importers.kubernetes.shim import ShimSettings, shim_settings
from ykui.importers.kubernetes.sightings import Sighting, Sightings, container_states
from ykui.importers.kubernetes.workloads.builtin import read_past_pod
from ykui.importers.notes import ALL_RESULTS, PREEMPTIONS, WAITS, Notes
from ykui.kubernetes.metadata import (
    is_placeholder,
    is_service_pod,
    is_spark_driver,
    scheduled_at,
    timestamp,
    training_job,
    training_role,
)
from ykui.kubernetes.objects import Manifest
from ykui.observed.manifests import condemned_at, is_lasting
from ykui.wording.text import listing

_TIME_TO_COMPLETE = 30 * SECOND  # YuniKorn completes an app that has had no pod for this long.
_LONGEST_LOOK_BACK = 10 * MINUTE  # From the creation of the oldest pod that has ended.
# Why a kubelet or the node controller ends a pod.
_REASONS_OF_LOSS = ("Evicted", "Preempting", "NodeLost", "NodeShutdown", "Shutdown", "Terminated")


def add_history(cluster: Cluster, sightings: Sightings, file: str) -> None:
    """Adds nothing to the draft if no pod was seen. `file` is the input that messages name."""
    draft = cluster.draft
    by_manifest = {each.manifest: each for each in sightings if each.manifest.kind == "Pod"}
    if not by_manifest:
        return
    settings = shim_settings(draft)
    builder = AppBuilder(cluster, settings, now=0)
    apps: list[ObservedApp] = []
    own, foreign = _pods_by_scheduler(cluster, settings, by_manifest)
    for members in group_by_app(own, settings, draft):
        apps += _apps_with_one_id(members, by_manifest, builder)
    pods = [pod for app in apps for pod in app.pods]
    _note_deleted_pods(apps, draft.notes)
    has_victims = any(pod.told_to_leave for pod in pods)
    history = History(
        origin="the pods that kubectl listed",
        file=file,
        apps=[_without_own_grace(app) for app in apps] if has_victims else apps,
        start=_start(pods),
        end=max(each.seen_at for each in by_manifest.values()),
        nodes=_nodes(sightings, pods, draft),
        other_pods=[*(_pod(each, by_manifest[each.owner], Notes()) for each in foreign), *_placeholders(sightings)],
    )
    draft.add_history(history)


def _pods_by_scheduler(
    cluster: Cluster, settings: ShimSettings, sightings: Mapping[Manifest, Sighting]
) -> tuple[list[Pods], list[Pods]]:
    """YuniKorn's pods, the oldest first and without placeholders, and the ended ones of other schedulers.

    Other schedulers' running pods are put on their nodes.
    """
    all_pods: list[Pods] = []
    for manifest in sorted(sightings, key=lambda manifest: manifest.created or 0):
        if not is_placeholder(manifest.labels, manifest.annotations):
            all_pods += read_past_pod(cluster, manifest)
    has_yunikorn = any(pods.scheduler == "yunikorn" for pods in all_pods)
    if not has_yunikorn:
        cluster.notes.assume("No pod names YuniKorn. It gets those that its admission controller would give it")

    own, foreign = [], []
    for pods in under_budgets(cluster, all_pods):
        namespace = pods.owner.namespace
        annotations = cluster.namespace_annotations.get(namespace, {})
        is_given_to_yunikorn = not has_yunikorn and settings.admits(pods.labels, namespace, annotations)
        if pods.scheduler == "yunikorn" or is_given_to_yunikorn:
            own.append(pods)
        elif sightings[pods.owner].has_ended:
            cluster.notes.omit("Other schedulers' pods that have ended", pods.owner.name)
            foreign.append(pods)
        else:
            occupy_node(cluster.draft, pods)
    return own, foreign


def _placeholders(sightings: Iterable[Sighting]) -> Iterator[ObservedPod]:
    """Those that got a node, with no more than that and their times."""
    nothing = PodGroup()
    for sighting in sightings:
        pod = sighting.manifest
        if pod.kind == "Pod" and is_placeholder(pod.labels, pod.annotations) and (node := pod.spec["nodeName"].text()):
            started = _time_of_start(pod)
            ended = _end(sighting, started, Notes()) if sighting.has_ended else None
            yield ObservedPod(
                name=pod.name, template=nothing, created=pod.created or 0, started=started, node=node, ended=ended
            )


def _apps_with_one_id(
    members: Members, sightings: Mapping[Manifest, Sighting], builder: AppBuilder
) -> Iterator[ObservedApp]:
    """A job that runs each night may have the same id each time, and is a new app each time."""
    notes = builder.cluster.notes
    lives: list[list[tuple[Pods, ObservedPod]]] = []
    busy_until = -math.inf
    for pods in members.pods:
        pod = _pod(pods, sightings[pods.owner], notes)
        is_new_driver = pod.is_named_driver and pod.created >= busy_until
        if is_new_driver or pod.created > busy_until + _TIME_TO_COMPLETE:
            lives.append([])
        lives[-1].append((pods, pod))
        busy_until = max(busy_until, pod.ended or math.inf)
    if len(lives) > 1:
        notes.assume("An id that came back after its app had completed is a new app, and gets a number", members.id)
    for life in lives:
        app = builder.without_pods(Members(members.id, [pods for pods, _ in life]), is_past=True)
        yield observed_app(app, _with_victims_found(_with_ranks_found(life, notes), notes))


def _with_ranks_found(life: list[tuple[Pods, ObservedPod]], notes: Notes) -> list[ObservedPod]:
    """The pods of an app's one training job work `together`, if they all ran at once and ended together."""
    members = [(pods.labels, pod) for pods, pod in life if training_job(pods.labels)]
    ranks = [pod for labels, pod in members if training_role(labels) != "evaluator"]
    jobs = {training_job(labels) for labels, _ in members}
    has_servers = any(training_role(labels) == "ps" for labels, _ in members)
    if has_servers or not ranks:
        return [pod for _, pod in life]
    if len(jobs) > 1 or not _ran_together(ranks):
        if len(ranks) > len(jobs):
            remark = "Training pods work each alone if their app has several jobs, or if they did not end together"
            notes.assume(remark, ranks[0].name, touches=WAITS)
        return [pod for _, pod in life]
    notes.assume("The pods of a training job work only while all of them run", jobs.pop() or "")
    found = set(map(id, ranks))
    return [evolve(pod, template=evolve(pod.template, together=True)) if id(pod) in found else pod for _, pod in life]


def _ran_together(pods: Sequence[ObservedPod]) -> bool:
    ends = [pod.ended or 0 for pod in pods]
    have_finished = len(pods) > 1 and all(pod.fate is Fate.FINISHED for pod in pods)
    return have_finished and max(pod.started or 0 for pod in pods) < min(ends) and max(ends) - min(ends) <= MINUTE


def _pod(pods: Pods, sighting: Sighting, notes: Notes) -> ObservedPod:
    manifest = sighting.manifest
    created = manifest.created or 0
    started = _time_of_start(manifest) if pods.node else None
    ended = _end(sighting, started or created, notes) if sighting.has_ended else None
    return ObservedPod(
        name=manifest.name,
        namespace=manifest.namespace,
        template=pods.group,
        created=created,
        started=started,
        node=pods.node,
        told_to_leave=_told_to_leave(sighting, ended),
        ended=ended,
        fate=_fate(manifest, started, ended),
        is_named_driver=is_spark_driver(pods.labels),
        is_service=bool(pods.group.required_node) or is_service_pod(pods.labels),
    )


def _time_of_start(pod: Manifest) -> int:
    """A pod starts when it gets a node. Nodes' clocks may be a little off, so its times are forced into order."""
    return max(pod.created or 0, scheduled_at(pod.status) or timestamp(pod.status["startTime"]) or 0)


def _end(sighting: Sighting, earliest: int, notes: Notes) -> int:
    pod = sighting.manifest
    finishes = [timestamp(state["terminated"]["finishedAt"]) for state in container_states(pod)]
    if finishes and all(finishes):
        return max(earliest, *filter(None, finishes))
    if pod.spec["nodeName"]:
        remark = "Pods whose containers tell of no end, end at the last time that was seen with them"
        notes.assume(remark, pod.name, touches=ALL_RESULTS)
    return max(earliest, sighting.seen_at)


def _told_to_leave(sighting: Sighting, ended: int | None) -> int | None:
    """None unless the pod has ended, and was deleted before it had finished."""
    deleted = sighting.told_to_leave
    if deleted is None or ended is None or deleted > ended:
        return None
    return None if deleted == ended and sighting.manifest.status["phase"].text() == "Succeeded" else deleted


def _fate(pod: Manifest, started: int | None, ended: int | None) -> Fate:
    if ended is None:
        return Fate.STILL_THERE
    if started is None:
        return Fate.WITHDRAWN
    if pod.has_condition("DisruptionTarget") or pod.status["reason"].text() in _REASONS_OF_LOSS:
        return Fate.LOST
    return Fate.FINISHED


def _with_victims_found(pods: Sequence[ObservedPod], notes: Notes) -> list[ObservedPod]:
    """Marks as lost those of an app's pods that seem to have been preempted. Only lost pods keep `told_to_leave`.

    A victim's deletion looks the same as that of an executor that is done. But only a victim is replaced at once.
    """
    if not any(pod.told_to_leave for pod in pods):
        return list(pods)
    deleted: defaultdict[Hashable, list[ObservedPod]] = defaultdict(list)  # The first to be deleted comes last.
    for pod in sorted(pods, key=lambda pod: pod.told_to_leave or 0, reverse=True):
        if pod.told_to_leave and pod.fate is Fate.FINISHED:
            deleted[template_key(pod.template)].append(pod)
    victims = set()
    for new in pods:
        victim = _take_replaced(deleted[template_key(new.template)], new)
        if victim:
            victims.add(id(victim))
            remark = "Pods that were deleted as they ran, and were replaced at once, were preempted"
            notes.assume(remark, victim.name, touches=PREEMPTIONS)
    return [
        evolve(pod, fate=Fate.LOST) if id(pod) in victims or pod.fate is Fate.LOST else evolve(pod, told_to_leave=None)
        for pod in pods
    ]


def _take_replaced(deleted: list[ObservedPod], new: ObservedPod) -> ObservedPod | None:
    """Pops the pod that `new` replaces, if any, and those that ended too long before it."""
    while deleted and (deleted[-1].ended or 0) + PROMPT_REPLACEMENT < new.created:
        deleted.pop()
    if not deleted:
        return None
    old = deleted[-1]
    comes_after = new.created > old.created and new.created >= (old.told_to_leave or 0) - CLOCK_SLACK
    return deleted.pop() if comes_after else None


def _without_own_grace(app: ObservedApp) -> ObservedApp:
    """A pod's grace period is only an upper limit. The scenario uses the time that real victims took instead."""
    return evolve(app, pods=[evolve(pod, template=evolve(pod.template, grace=None)) for pod in app.pods])


def _start(pods: Sequence[ObservedPod]) -> int | None:
    """A service may be months older than the first job that is still known, and those months are not worth a replay."""
    first_job = min((pod.created for pod in pods if pod.fate is not Fate.STILL_THERE), default=None)
    if first_job is None:
        return None
    return min(pod.created for pod in pods if pod.created >= first_job - _LONGEST_LOOK_BACK)


def _note_deleted_pods(apps: Sequence[ObservedApp], notes: Notes) -> None:
    notes.omit("Pods that were deleted before kubectl looked. Without their load, the replay's waits may be too short")
    alone = [app.id for app in apps if len(app.pods) == 1 and app.pods[0].is_named_driver and app.pods[0].ended]
    if alone:
        notes.warn(
            f"These Spark jobs have no executors, since Spark deletes them when it is done: {listing(alone)}. "
            "Import a watch, a recording or Spark's event logs instead."
        )


def _nodes(sightings: Iterable[Sighting], pods: Sequence[ObservedPod], draft: Draft) -> dict[str, ObservedNode]:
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
        draft.notes.omit("Nodes that pods ran on, but that are not given", listing(missing))
        draft.notes.warn(
            f"Pods ran on nodes that are not given, so the replay may have less room: {listing(missing)}. "
            "If an autoscaler removed them, import a watch of the nodes or their NodePool, or add a pool with --nodes."
        )
    return nodes


def _node(group: NodeGroup, sighting: Sighting, last_start: int | None, notes: Notes) -> ObservedNode:
    """A node that takes no pods now must have taken them until `last_start`, so it is cordoned only after that."""
    condemned = sighting.told_to_leave or condemned_at(group.taints)
    left = max(sighting.seen_at, condemned or 0) if sighting.is_deleted else None
    node = ObservedNode(
        node=group, joined=sighting.manifest.created, left=left, left_is_exact=False, condemned=condemned
    )
    lasting_taints = tuple(filter(is_lasting, group.taints))
    if last_start is None or not (group.cordoned or lasting_taints != group.taints):
        return node
    remark = "Nodes that are cordoned or unhealthy became so just after their last pod started"
    notes.assume(remark, group.name, touches=WAITS)
    cordon = NodeChange(last_start + 2 * CLOCK_SLACK, group.capacity, cordoned=True)
    return evolve(node, node=evolve(group, cordoned=False, taints=lasting_taints), changes=[cordon])
