"""The LeaderWorkerSet. Each of its replicas is `size` pods that never end: one leader, and its workers."""

from collections.abc import Iterator

from yksched.scenario.apps import MAX_PODS
from ykui.importers.kubernetes.cluster import Cluster
from ykui.importers.kubernetes.pods import Pods, make_pods, read_template
from ykui.importers.notes import PREEMPTIONS, KnownFields
from ykui.kubernetes.objects import Manifest

_PREFIX = "leaderworkerset.sigs.k8s.io/"
_EXCLUSIVE = f"{_PREFIX}exclusive-topology"
_MOST_ORDERED_REPLICAS = 10_000
_FIELDS = KnownFields("replicas leaderWorkerTemplate startupPolicy", harmless="rolloutStrategy networkConfig")
_GROUP_FIELDS = KnownFields(
    "leaderTemplate workerTemplate size restartPolicy volumeClaimTemplates",
    harmless="subGroupPolicy persistentVolumeClaimRetentionPolicy",
)


def read_set(cluster: Cluster, owner: Manifest) -> Iterator[Pods]:
    spec = owner.spec.required()
    group = spec["leaderWorkerTemplate"].required()
    is_ordered = spec["startupPolicy"].choice("LeaderCreated", "LeaderReady") == "LeaderReady"
    is_ordered |= _EXCLUSIVE in owner.annotations  # The workers must know where their leader is.
    replicas = spec["replicas"].number(1, highest=_MOST_ORDERED_REPLICAS if is_ordered else MAX_PODS)
    workers_each = group["size"].number(1, lowest=1, highest=MAX_PODS) - 1

    def role(name: str, key: str, count: int) -> Pods:
        template = read_template(group[key] or group["workerTemplate"], cluster.notes, owner.title)
        template = template.with_labels({f"{_PREFIX}name": owner.name})
        return make_pods(cluster, owner, template, f"{owner.name}-{name}", count).changed(restart=True)

    leaders = role("leader", "leaderTemplate", replicas)
    workers = role("worker", "workerTemplate", replicas * workers_each)
    _report_the_rest(cluster, owner, has_workers=workers_each > 0)
    if not is_ordered or not workers_each:
        yield from (leaders, workers)
        return
    if replicas > 1 and (leaders.group.max_per_node or workers.group.max_per_node):
        cluster.notes.omit("Anti-affinity between the pods of different replicas", owner.title)
    for number in range(replicas):
        leader = leaders.changed(name=f"{owner.name}-{number}-leader", count=1)
        yield leader
        yield workers.changed(name=f"{owner.name}-{number}-worker", count=workers_each, after=leader.group.name)


def _report_the_rest(cluster: Cluster, owner: Manifest, *, has_workers: bool) -> None:
    notes = cluster.notes
    group = owner.spec["leaderWorkerTemplate"]
    cluster.note_endless(owner.title)
    _FIELDS.report_others(owner.spec, notes, owner.title)
    _GROUP_FIELDS.report_others(group, notes, owner.title)
    if any(key.startswith(_PREFIX) and key.endswith("exclusive-topology") for key in owner.annotations):
        notes.omit("Affinity and anti-affinity between pods", owner.title)
    if group["volumeClaimTemplates"].data:
        notes.omit("Volumes and their zones", owner.title)
    if has_workers and group["restartPolicy"].text() not in ("None", "Default"):
        notes.omit("The restart of a whole replica when it loses one pod", owner.title, touches=PREEMPTIONS)
