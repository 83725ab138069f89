"""Keeps one level of objects that describe the same pods, such as a Deployment, its ReplicaSet and its Pods."""

import re
from collections.abc import Iterator, Mapping

from ykui.importers.notes import Notes
from ykui.kubernetes.objects import Manifest

_LONGEST_CHAIN_OF_OWNERS = 8
_HASH = r"-[a-z0-9]+"
# People often list pods and the top object, but not the objects between them. A missing object's name shows its owner.
# For each kind: the kinds that make it, and what they append to their own name.
_MAKERS: Mapping[str, Mapping[str, str]] = {
    "ReplicaSet": {"Deployment": _HASH},
    "Job": {"JobSet": r"-.+-[0-9]+", "TrainJob": r"-.+-[0-9]+", "MPIJob": "-launcher", "RayJob": ""},
    "JobSet": {"TrainJob": ""},
    "RayCluster": {"RayJob": f"(-raycluster)?{_HASH}", "RayService": f"(-raycluster)?{_HASH}"},
    "Deployment": {"FlinkDeployment": "(-taskmanager)?"},
    "StatefulSet": {"SparkCluster": "-(master|worker)", "LeaderWorkerSet": "(-[0-9]+)?"},
    "Pod": {"LeaderWorkerSet": "-[0-9]+"},  # A leader owns the StatefulSet of its workers.
}
# Operators also name their object in a label of each pod.
_OWNER_LABELS = {
    "sparkoperator.k8s.io/app-name": "SparkApplication",
    "spark.operator/spark-app-name": "SparkApplication",
}


def without_overlap(workloads: list[Manifest], notes: Notes) -> Iterator[Manifest]:
    """The workloads, without those that would make the same pods a second time.

    Pods are always kept, because they tell the most. Any other object is dropped if its owner is given, or one of its
    pods that has not ended.
    """
    index = _OwnerIndex(workloads)
    has_pods: set[Manifest] = set()
    for each in workloads:
        if each.kind == "Pod" and each.status["phase"].text() not in ("Succeeded", "Failed"):
            has_pods.update(index.owners(each))
    for each in workloads:
        if each.kind == "Pod" or not (each in has_pods or index.owners(each)):
            yield each
        else:
            notes.skip("Objects whose pods, or whose owners, are given too", each.title)


class _OwnerIndex:
    def __init__(self, workloads: list[Manifest]) -> None:
        self._known = {(each.kind, each.namespace, each.name): each for each in workloads}

    def owners(self, manifest: Manifest) -> list[Manifest]:
        """The owners that are among the inputs, from the nearest to the top."""
        owners: list[Manifest] = []
        while len(owners) < _LONGEST_CHAIN_OF_OWNERS:
            owner = self._owner(manifest)
            if owner is None:
                break
            owners.append(owner)
            manifest = owner
        return owners

    def _owner(self, manifest: Manifest) -> Manifest | None:
        for reference in manifest.metadata["ownerReferences"]:
            owner = self._find(reference["kind"].text(), manifest.namespace, reference["name"].text())
            if owner:
                return owner
        if manifest.kind != "Pod":
            return None
        for label, kind in _OWNER_LABELS.items():
            owner = self._known.get((kind, manifest.namespace, manifest.labels.get(label, "")))
            if owner:
                return owner
        return None

    def _find(self, kind: str, namespace: str, name: str) -> Manifest | None:
        """The object itself or, if it is missing, the closest owner that its name points to."""
        if (kind, namespace, name) in self._known:
            return self._known[kind, namespace, name]
        for maker, ending in _MAKERS.get(kind, {}).items():
            for stem in _stems(name):
                found = re.fullmatch(ending, name.removeprefix(stem)) and self._find(maker, namespace, stem)
                if found:
                    return found
        return None


def _stems(name: str) -> Iterator[str]:
    """The name, and then each start of it that ends before a hyphen."""
    name = name[:253]  # No name in Kubernetes is longer.
    while name:
        yield name
        name = name.rpartition("-")[0]
