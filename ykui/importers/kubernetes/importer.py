"""The importer of manifests, and of spark-submit commands, which it reads as one more kind of workload."""

from collections.abc import Iterable
from functools import partial

from yksched.reading.items import Item
from yksched.reading.scalars import is_typo
from yksched.scenario.apps import MAX_APPS
from ykui.importers.clock import date_of
from ykui.importers.draft import Draft, Options
from ykui.importers.kubernetes.apps import add_apps
from ykui.importers.kubernetes.budgets import note_unused_budgets, under_budgets
from ykui.importers.kubernetes.cluster import Cluster
from ykui.importers.kubernetes.kinds import CLUSTER_KINDS, MANIFEST_KINDS, WORKLOAD_KINDS, WRAPPER_KINDS
from ykui.importers.kubernetes.ownership import without_overlap
from ykui.importers.kubernetes.pods import Pods
from ykui.importers.kubernetes.workloads import spark_submit
from ykui.importers.nodes.importer import POOL_KINDS
from ykui.importers.notes import ALL_RESULTS, NO_RESULT, Notes
from ykui.importers.sources import NO_OBJECTS, InputFile, refuse_arrival
from ykui.kubernetes.objects import ApiObject, Manifest, has_kind, is_object, objects_in
from ykui.wording.text import listing

# Helm prints these before the manifests of a chart.
_HELM_KEYS = {"Pulled", "Digest", "NAME", "LAST DEPLOYED", "NAMESPACE", "STATUS", "REVISION", "TEST SUITE"}
_HELM_KEYS |= {"DESCRIPTION", "HOOKS", "MANIFEST"}
_YUNIKORN_CONFIG_MAPS = ("yunikorn-configs", "yunikorn-defaults")
_HELM_INSTALLERS = ("Application", "HelmRelease")  # Of Argo CD and of Flux.
# Common kinds that neither make pods nor limit them.
_HARMLESS_KINDS = {
    *("ConfigMap", "Secret", "Service", "Endpoints", "EndpointSlice", "Ingress", "NetworkPolicy", "Event"),
    *("ServiceAccount", "Role", "RoleBinding", "ClusterRole", "ClusterRoleBinding", "CustomResourceDefinition"),
    *("PersistentVolume", "PersistentVolumeClaim", "StorageClass", "ServiceMonitor", "PodMonitor", "Kustomization"),
}
_DEEPEST_WRAPPING = 5


class KubernetesImporter:
    shares_sources = True

    def __init__(self, options: Options) -> None:
        self._wants_history = options.history
        self._manifests: list[Manifest] = []
        self._watches: list[InputFile] = []
        self._unread: list[ApiObject] = []
        self._has_seen_pools = False

    def take(self, source: InputFile, notes: Notes) -> bool:
        if source.is_watch:
            self._watches.append(source)
            return True
        submissions = spark_submit.submissions_in(source, notes)
        if submissions:
            self._manifests += submissions
            return True
        documents = [item for item in source.readable_items() if not _is_helm_preamble(item)]
        if not any(has_kind(item) for item in documents):
            return False
        for document in documents:
            if source.in_folder and not is_object(document):
                notes.skip(NO_OBJECTS, source.name)
            elif has_kind(document):
                self._take_objects(document, source.arrival)
            else:
                raise document.fault("is not a Kubernetes object: it has no 'kind'")
        for repeated in source.repeated_keys:
            place = f"{repeated.key} at {source.name}:{repeated.line}"
            notes.assume("Of a key that is given twice the last value counts, as for kubectl", place)
        return True

    def _take_objects(self, document: Item, arrival: int) -> None:
        for each in objects_in(document):
            if each.type in MANIFEST_KINDS:
                self._manifests.append(each.manifest(arrival))
            elif each.type in POOL_KINDS:
                self._has_seen_pools = True
            elif not _is_part_of_the_install(each):
                _refuse_misspelt_kind(each)
                self._unread.append(each)

    def add_to(self, draft: Draft) -> None:
        self._report_unread(draft)
        cluster = draft.cluster = Cluster(draft)
        if self._watches or (self._wants_history and self._manifests):
            manifests = self._add_the_past(cluster)
        else:
            manifests = _without_repeats(self._manifests)
            _describe(cluster, manifests)
        draft.add_new_work = partial(_add_workloads, cluster, manifests)

    def _add_the_past(self, cluster: Cluster) -> list[Manifest]:
        """Make a history of the objects that come from a cluster. Returns the others, which are still to be created."""
        # These are slow to load, and seldom needed.
        from ykui.importers.kubernetes.pod_history import add_history
        from ykui.importers.kubernetes.sightings import Sightings

        sightings = Sightings()
        for source in self._watches:
            sightings.see_watch(source, cluster.notes)
        for each in self._manifests:
            if each.created is not None:
                refuse_arrival(each.item.source.name, each.arrival)
                sightings.see(each)
        existing = [sighting.manifest for sighting in sightings]
        for each in existing:
            if each.kind != "Pod" and each.type not in CLUSTER_KINDS:
                remark = "Objects from the cluster, since its pods tell what they did"
                cluster.notes.skip(remark, each.title)
        new = _without_repeats([each for each in self._manifests if each.created is None])
        _describe(cluster, [*existing, *new])
        add_history(cluster, sightings, self._watches[0].name if self._watches else self._manifests[0].item.source.name)
        return new

    def _report_unread(self, draft: Draft) -> None:
        """Kinds that have no reader are left out. If the import has nothing else, they are an error."""
        has_other_input = (
            self._manifests or self._watches or self._has_seen_pools or draft.install.is_given or draft.config
        )
        if self._unread and not has_other_input:
            unread = list(dict.fromkeys(map(_full_kind, self._unread)))
            known = list(dict.fromkeys(name for _, name in (*MANIFEST_KINDS, *POOL_KINDS) if name.isalpha()))
            cause = f"ykui does not read {listing(unread)}. It reads {listing(known, len(known))}"
            raise self._unread[0].item["kind"].fault(cause)
        for each in self._unread:
            touches = NO_RESULT if each.kind in _HARMLESS_KINDS else ALL_RESULTS
            draft.notes.omit("Kinds that ykui does not read", _full_kind(each), touches=touches)


def _add_workloads(cluster: Cluster, manifests: list[Manifest]) -> None:
    draft = cluster.draft
    given = without_overlap([each for each in manifests if each.type in WORKLOAD_KINDS], draft.notes)
    all_pods = _pods_of(cluster, given)
    now = max((max(pods.created or 0, pods.scheduled or 0) for pods in all_pods), default=0)
    if now and not draft.base:
        draft.start = draft.start or date_of(now)
    made: list[Manifest] = []
    # Argo's templates come last, when it is known which of them the workflows call.
    for each in sorted(manifests, key=lambda each: each.type in CLUSTER_KINDS):
        if each.type in WRAPPER_KINDS:
            _unwrap(cluster, each, made)
    all_pods += _pods_of(cluster, made)
    if all_pods:
        add_apps(cluster, under_budgets(cluster, all_pods), now)
    note_unused_budgets(cluster)
    cluster.identical_pods.clear()  # It holds on to the parsed inputs.


def _pods_of(cluster: Cluster, workloads: Iterable[Manifest]) -> list[Pods]:
    return [pods for each in workloads for pods in WORKLOAD_KINDS[each.type](cluster, each)]


def _full_kind(each: ApiObject) -> str:
    return f"{each.kind} ({each.group})" if each.group else each.kind


def _describe(cluster: Cluster, manifests: list[Manifest]) -> None:
    for each in manifests:
        if each.type in CLUSTER_KINDS:
            CLUSTER_KINDS[each.type](cluster, each)


def _is_helm_preamble(item: Item) -> bool:
    return isinstance(item.data, dict) and item.data.keys() <= _HELM_KEYS


def _is_part_of_the_install(each: ApiObject) -> bool:
    if each.kind in _HELM_INSTALLERS:
        return "yunikorn" in str(each.item.data)
    if each.kind != "ConfigMap":
        return False
    return each.item["metadata"]["name"].text() in _YUNIKORN_CONFIG_MAPS or "queues.yaml" in each.item["data"].entries()


def _refuse_misspelt_kind(each: ApiObject) -> None:
    for group, name in (*MANIFEST_KINDS, *POOL_KINDS):
        is_near = is_typo(each.kind, name) or each.kind.strip().lower() == name.lower()
        if each.kind != name and each.group in (group, "") and is_near:
            raise each.item["kind"].fault(f"unknown kind '{each.kind}'; did you mean '{name}'?")


def _without_repeats(manifests: list[Manifest]) -> list[Manifest]:
    """An object may be given twice, but two different objects with one name are an error."""
    first_seen: dict[tuple[object, ...], Manifest] = {}
    kept = []
    for each in manifests:
        first = each
        if each.metadata["name"]:  # Otherwise each gets a generated name of its own.
            first = first_seen.setdefault((each.type, each.namespace, each.name, each.arrival), each)
        if first is each:
            kept.append(each)
        elif first.item.data != each.item.data:
            cause = f"there is another, different {each.title} in {first.item.source.name}"
            raise each.metadata["name"].fault(f"{cause}. For patches, import the output of kustomize build")
    return kept


def _unwrap(cluster: Cluster, wrapper: Manifest, workloads: list[Manifest], depth: int = 1) -> None:
    """Add all that the wrapper makes to `workloads`."""
    if depth > _DEEPEST_WRAPPING:
        raise wrapper.item.fault(f"objects are nested deeper than the limit of {_DEEPEST_WRAPPING}")
    for made in WRAPPER_KINDS[wrapper.type](cluster, wrapper):
        if made.type in WRAPPER_KINDS:
            _unwrap(cluster, made, workloads, depth + 1)
        elif made.type in WORKLOAD_KINDS:
            workloads.append(made)
        else:
            cluster.notes.omit(f"Kinds that ykui does not read inside {wrapper.title}", made.kind)
        if len(workloads) > MAX_APPS:
            raise wrapper.item.fault(f"this makes more objects than the limit of {MAX_APPS:,}")
