"""The importer of manifests. It adds the nodes and the apps that Kubernetes objects describe to the draft."""

import re
from collections.abc import Iterator, Mapping

from yksched.reading.items import Item, is_slip
from yksched.scenario.model import MAX_APPS
from ykui.importers.draft import Draft, Notes, Options
from ykui.importers.kubernetes.apps import add_apps
from ykui.importers.kubernetes.cluster import Cluster
from ykui.importers.kubernetes.kinds import (
    ALL_KINDS,
    CLUSTER_KINDS,
    KIND_NAMES,
    POOL_KINDS,
    WORKLOAD_KINDS,
    WRAPPER_KINDS,
    reader_of,
)
from ykui.importers.kubernetes.manifest import Manifest, Typed, has_kind, objects_in
from ykui.importers.kubernetes.pods import Pods
from ykui.importers.recognising import is_watch, may_be_for_spark_submit
from ykui.importers.sources import Source
from ykui.wording.text import listing

# WAS importers.kubernetes.ownership
# Finds the objects that describe the same pods, such as a Deployment, its ReplicaSet and its Pods.
#
# `importer.py` keeps only one level of them, so that no pod is in the scenario twice.

_LONGEST_CHAIN_OF_OWNERS = 8
_HASH = r"-[a-z0-9]+"
# People often list pods and the top object, but not the objects between them. A missing object's name shows its owner.
# For each kind, this has the kinds that can make it, each with a pattern for the ending that it adds to its own name.
_MAKERS: Mapping[str, Mapping[str, str]] = {
    "ReplicaSet": {"Deployment": _HASH},
    "Job": {"JobSet": r"-.+-[0-9]+", "TrainJob": r"-.+-[0-9]+", "MPIJob": "-launcher", "RayJob": ""},
    "JobSet": {"TrainJob": ""},
    "RayCluster": {"RayJob": f"(-raycluster)?{_HASH}", "RayService": f"(-raycluster)?{_HASH}"},
    "Deployment": {"FlinkDeployment": "(-taskmanager)?"},
    "StatefulSet": {"SparkCluster": "-(master|worker)"},
}
# Operators also name their object in a label of each pod.
_OWNER_LABELS = {
    "sparkoperator.k8s.io/app-name": "SparkApplication",
    "spark.operator/spark-app-name": "SparkApplication",
}


def without_doubles(workloads: list[Manifest], notes: Notes) -> Iterator[Manifest]:
    """The workloads, without those that would make the same pods a second time.

    Pods are always kept, because they tell the most. An owner is dropped if a pod of it is given and has not ended.
    Any other object is kept only if its own owner is not given.
    """
    family = _Family(workloads)
    has_pods: set[Manifest] = set()
    for each in workloads:
        if each.kind == "Pod" and each.status["phase"].text() not in ("Succeeded", "Failed"):
            has_pods.update(family.owners(each))
    for each in workloads:
        if each.kind == "Pod" or not (each in has_pods or family.owners(each)):
            yield each
        else:
            notes.omit("Objects whose pods, or whose owners, are given too", each.title)


class _Family:
    """Finds the owners of an object among the objects that were given."""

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
        """The object with this kind and name. If it is missing, the closest given owner that its name points to."""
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


# WAS importers.kubernetes.importer
# The importer of manifests. It adds the nodes and the apps that Kubernetes objects describe to the draft.
#
# `kinds.py` has three sorts of object, and they are read in this order. First come those that describe the cluster.
# Then
# come *wrappers*, which make other objects, as a CronJob does. Last come *workloads*, which make pods.
# A `Typed` is an object with its API group and its kind. It becomes a `Manifest` if that kind has a reader.

# Helm prints these before the manifests of a chart.
_HELM_KEYS = {"Pulled", "Digest", "NAME", "LAST DEPLOYED", "NAMESPACE", "STATUS", "REVISION", "TEST SUITE"}
_HELM_KEYS |= {"DESCRIPTION", "HOOKS", "MANIFEST"}
_YUNIKORN_CONFIG_MAPS = ("yunikorn-configs", "yunikorn-defaults")
_HELM_INSTALLERS = ("Application", "HelmRelease")  # Of Argo CD and of Flux.
_DEEPEST_WRAPPING = 5


class KubernetesImporter:
    """An `Importer`: `take` keeps what it can use of each source, and `add_to` then puts it all into the draft.

    A spark-submit command counts as a workload.
    """

    shares_sources = True  # A source that it takes is still offered to the importers after it.

    def __init__(self, options: Options) -> None:
        self._manifests: list[Manifest] = []  # The objects of the kinds that have a reader.
        self._unread: list[Typed] = []  # The objects of unknown kinds, which are reported as left out.
        self._has_seen_pools = False  # Whether an input has a pool of nodes, which nodes/importer.py reads.
        self._wants_history = options.history  # The option --history.
        self._watches: list[Source] = []  # The outputs of kubectl get --watch.

    def take(self, source: Source, notes: Notes) -> bool:
        if is_watch(source):
            self._watches.append(source)
            return True
        submissions = _submissions_in(source, notes)
        if submissions:
            self._manifests += submissions
            return True
        documents = [item for item in source.readable_items() if not _is_helm_preamble(item)]
        if not any(has_kind(item) for item in documents):
            return False
        for document in documents:
            if has_kind(document):
                self._take_objects(document, notes)
            elif source.in_folder:
                notes.omit("Files with documents that are no Kubernetes objects", source.name)
            else:
                raise document.fault("is not a Kubernetes object: it has no 'kind'")
        for repeated in source.repeated_keys:
            place = f"{repeated.key} at {source.name}:{repeated.line}"
            notes.assume("Of a key that is given twice the last value counts, as for kubectl", place)
        return True

    def _take_objects(self, document: Item, notes: Notes) -> None:
        if document.source.in_folder and isinstance(document.data, dict) and not document["apiVersion"]:
            notes.omit("Files with documents that are no Kubernetes objects", document.source.name)
            return
        for each in objects_in(document):
            if (each.group, each.kind) in ALL_KINDS:
                self._manifests.append(each.manifest())
            elif (each.group, each.kind) in POOL_KINDS:
                self._has_seen_pools = True
            elif not _is_part_of_the_install(each):
                _refuse_misspelt_kind(each)
                self._unread.append(each)

    def add_to(self, draft: Draft) -> None:
        self._report_unread(draft)
        cluster = Cluster(draft)
        draft.cluster = cluster
        if self._watches or (self._wants_history and self._manifests):
            manifests = self._add_the_past(cluster)
        else:
            manifests = _without_repeats(self._manifests)
            _describe(cluster, manifests)
        # An object and its owner may both be given. `without_doubles` sees to it that their pods are made only once.
        workloads = list(without_doubles([each for each in manifests if _kind(each) in WORKLOAD_KINDS], draft.notes))
        for each in manifests:
            if _kind(each) in WRAPPER_KINDS:
                _unwrap(cluster, each, workloads)
        if workloads:
            add_apps(cluster, list(_pods_of(cluster, workloads)))

    def _add_the_past(self, cluster: Cluster) -> list[Manifest]:
        """Makes a history of the objects that come from a real cluster, and adds it to the draft.

        Returns the other objects, which have no creation time and are still to be created.
        """
        from ykui.importers.kubernetes.past import (
            Sightings,
            add_history,  # Here, because most imports have no history.
        )

        sightings = Sightings()
        for source in self._watches:
            sightings.see_watch(source, cluster.notes)
        for each in self._manifests:
            if each.created is not None:
                each.item.source.refuse_arrival()  # Raises InputError if the user wrote FILE@TIME.
                sightings.see(each)
        seen = [sighting.manifest for sighting in sightings]
        for each in seen:
            if each.kind != "Pod" and _kind(each) not in CLUSTER_KINDS:
                cluster.notes.omit("Objects from the cluster, since its pods tell what they did", each.title)
        new = _without_repeats([each for each in self._manifests if each.created is None])
        _describe(cluster, [*seen, *new])
        sources = [*self._watches, *(each.item.source for each in self._manifests)]
        add_history(cluster, sightings, sources[0].name)
        return new

    def _report_unread(self, draft: Draft) -> None:
        """Lists the kinds that have no reader as left out. If the import has nothing else, they are an error."""
        kinds = list(dict.fromkeys(each.full_kind for each in self._unread))
        has_other_input = (
            self._manifests or self._watches or self._has_seen_pools or draft.install.is_given or draft.config
        )
        if kinds and not has_other_input:
            known = listing(KIND_NAMES, len(KIND_NAMES))
            raise self._unread[0].item["kind"].fault(f"ykui does not read {listing(kinds)}. It reads {known}")
        for kind in kinds:
            draft.notes.omit("Kinds that ykui does not read", kind)


def _kind(manifest: Manifest) -> tuple[str, str]:
    return manifest.group, manifest.kind


def _submissions_in(source: Source, notes: Notes) -> list[Manifest]:
    """The Spark jobs in a script with spark-submit commands, or in a file of Spark's properties."""
    if not may_be_for_spark_submit(source):
        return []
    from ykui.importers.kubernetes.workloads.spark_submit import (
        submissions_in,  # Here, because most files are no scripts.
    )

    return submissions_in(source, notes)


def _describe(cluster: Cluster, manifests: list[Manifest]) -> None:
    """Reads the objects that describe the cluster, such as nodes and namespaces, into `cluster`."""
    for each in manifests:
        if _kind(each) in CLUSTER_KINDS:
            reader_of(_kind(each))(cluster, each)


def _is_helm_preamble(item: Item) -> bool:
    return isinstance(item.data, dict) and item.data.keys() <= _HELM_KEYS


def _is_part_of_the_install(each: Typed) -> bool:
    """Whether the object belongs to YuniKorn's install. install/importer.py reads those, so they are not left out."""
    if each.kind in _HELM_INSTALLERS:
        return "yunikorn" in str(each.item.data)
    if each.kind != "ConfigMap":
        return False
    return each.item["metadata"]["name"].text() in _YUNIKORN_CONFIG_MAPS or "queues.yaml" in each.item["data"].entries()


def _refuse_misspelt_kind(each: Typed) -> None:
    """Raises InputError if the object's kind looks like a known kind with a typing mistake."""
    for group, name in (*ALL_KINDS, *POOL_KINDS):
        is_near = is_slip(each.kind, name) or each.kind.strip().lower() == name.lower()
        if each.kind != name and each.group in (group, "") and is_near:
            raise each.item["kind"].fault(f"unknown kind '{each.kind}'; did you mean '{name}'?")


def _without_repeats(manifests: list[Manifest]) -> list[Manifest]:
    """Each object once. It may be given twice, but two different objects of one name raise InputError."""
    first_seen: dict[tuple[object, ...], Manifest] = {}
    kept = []
    for each in manifests:
        first = each
        if each.metadata["name"]:  # Otherwise each gets a generated name of its own.
            first = first_seen.setdefault((*_kind(each), each.namespace, each.name, each.arrival), each)
        if first is each:
            kept.append(each)
        elif first.item.data != each.item.data:
            cause = f"there is another, different {each.title} in {first.item.source.name}"
            raise each.metadata["name"].fault(f"{cause}. For patches, import the output of kustomize build")
    return kept


def _unwrap(cluster: Cluster, wrapper: Manifest, workloads: list[Manifest], depth: int = 1) -> None:
    """Adds to `workloads` all that the wrapper makes."""
    if depth > _DEEPEST_WRAPPING:
        raise wrapper.item.fault(f"objects are inside each other deeper than the limit of {_DEEPEST_WRAPPING}")
    for made in reader_of(_kind(wrapper))(cluster, wrapper):
        if _kind(made) in WRAPPER_KINDS:
            _unwrap(cluster, made, workloads, depth + 1)
        elif _kind(made) in WORKLOAD_KINDS:
            workloads.append(made)
        else:
            cluster.notes.omit(f"Kinds that ykui does not read inside {wrapper.title}", made.kind)
        if len(workloads) > MAX_APPS:
            raise wrapper.item.fault(f"this makes more objects than the limit of {MAX_APPS:,}")


def _pods_of(cluster: Cluster, workloads: list[Manifest]) -> Iterator[Pods]:
    for each in workloads:
        yield from reader_of(_kind(each))(cluster, each)
