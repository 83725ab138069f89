"""The kinds of object that are read, and the order in which they are."""

from collections.abc import Callable, Iterable, Iterator, Mapping

from yksched.resources import nonzero
from yksched.scenario.model import NodeGroup
from ykui.importers.items import Item
from ykui.importers.kubernetes import workloads
from ykui.importers.kubernetes.apps import add_apps
from ykui.importers.kubernetes.model import Cluster, Manifest, Pods
from ykui.importers.kubernetes.ray import read_ray
from ykui.importers.kubernetes.spark import read_spark
from ykui.importers.kubernetes.specs import quantities, taints_of
from ykui.importers.kubernetes.templates import read_priority_class

Kind = tuple[str, str]  # The API group, and the name.


def _node(cluster: Cluster, node: Manifest) -> None:
    capacity = nonzero(quantities(node.item["status"]["allocatable"].required()))
    labels, taints = node.item["metadata"]["labels"].texts(), taints_of(node.spec["taints"])
    group = NodeGroup(node.name, capacity, labels=labels, taints=taints, cordoned=node.spec["unschedulable"].flag())
    if cluster.draft.nodes.setdefault(node.name, group) is not group:
        cluster.draft.notes.omit("Nodes that the state dump has already", node.name)


def _namespace(cluster: Cluster, namespace: Manifest) -> None:
    cluster.namespaces[namespace.name] = namespace.item["metadata"]["annotations"].texts()


def _priority_class(cluster: Cluster, each: Manifest) -> None:
    each.item["value"].required()
    known = cluster.priority_classes[each.name] = read_priority_class(
        each.item, each.item["metadata"]["annotations"].texts()
    )
    if each.item["globalDefault"].flag():
        cluster.priority_classes[""] = known


def _limit_range(cluster: Cluster, limits: Manifest) -> None:
    for limit in limits.spec["limits"]:
        if limit["type"].text() == "Container":
            defaults = cluster.request_defaults.setdefault(limits.namespace, {})
            for key in ("min", "max", "default", "defaultRequest"):  # Each is the fallback of the next.
                defaults |= quantities(limit[key])


_SETTINGS: Mapping[Kind, Callable[[Cluster, Manifest], None]] = {
    ("", "Node"): _node,
    ("", "Namespace"): _namespace,
    ("", "LimitRange"): _limit_range,
    ("scheduling.k8s.io", "PriorityClass"): _priority_class,
}
# A new kind of workload goes here.
_WORKLOADS: Mapping[Kind, Callable[[Cluster, Manifest], Iterable[Pods]]] = {
    ("", "Pod"): workloads.read_pod,
    ("apps", "Deployment"): workloads.read_replicas,
    ("apps", "ReplicaSet"): workloads.read_replicas,
    ("apps", "StatefulSet"): workloads.read_replicas,
    ("apps", "DaemonSet"): workloads.read_daemon_set,
    ("batch", "Job"): workloads.read_job,
    ("sparkoperator.k8s.io", "SparkApplication"): read_spark,
    ("spark.apache.org", "SparkApplication"): read_spark,
    ("ray.io", "RayCluster"): read_ray,
    ("ray.io", "RayJob"): read_ray,
}
KINDS = tuple(dict.fromkeys(name for _, name in (*_SETTINGS, *_WORKLOADS)))


def manifests_in(item: Item, api_version: str = "", kind: str = "") -> Iterator[Manifest]:
    """The items of a list such as a NodeList do not repeat their kind."""
    if isinstance(item.data, list):
        for each in item:
            yield from manifests_in(each, api_version, kind)
        return
    kind = item["kind"].text(kind) or item["kind"].name()
    api_version = item["apiVersion"].text(api_version) or item["apiVersion"].name()
    if kind.endswith("List") and "items" in item.data:
        yield from manifests_in(item["items"], api_version, kind.removesuffix("List")) if item["items"] else ()
    else:
        yield Manifest(item, api_version.rpartition("/")[0], kind)


def is_read(manifest: Manifest) -> bool:
    return (manifest.group, manifest.kind) in _SETTINGS or (manifest.group, manifest.kind) in _WORKLOADS


def add_manifests(cluster: Cluster, manifests: list[Manifest]) -> None:
    by_identity: dict[tuple[str, str, str], Manifest] = {}
    for each in manifests:
        generated = "" if each.item["metadata"]["name"] else str(len(by_identity))
        other = by_identity.setdefault((each.kind, each.namespace, each.name + generated), each)
        if other is not each and other.item.data != each.item.data:
            raise each.item["metadata"]["name"].fault(f"there is another, different {each} in {other.item.source.name}")
    for each in by_identity.values():
        if read := _SETTINGS.get((each.group, each.kind)):
            read(cluster, each)
    sources = _without_doubles(cluster, by_identity)
    add_apps(cluster, [(each, pods) for each in sources for pods in _WORKLOADS[each.group, each.kind](cluster, each)])


def _without_doubles(cluster: Cluster, known: Mapping[tuple[str, str, str], Manifest]) -> Iterator[Manifest]:
    """A Deployment, its ReplicaSet and its pods are the same work. Pods are the best witness, and then the top."""

    def owners(each: Manifest, depth: int = 8) -> Iterator[int]:
        for reference in each.item["metadata"]["ownerReferences"] if depth else ():
            owner = known.get((reference["kind"].text(), each.namespace, reference["name"].text()))
            if owner and (owner.group, owner.kind) in _WORKLOADS:
                yield from (id(owner), *owners(owner, depth - 1))
                return

    with_pods = {owner for each in known.values() if each.kind == "Pod" for owner in owners(each)}
    for each in known.values():
        if (each.group, each.kind) not in _WORKLOADS:
            continue
        if each.kind == "Pod" or not (id(each) in with_pods or any(owners(each))):
            yield each
        else:
            cluster.draft.notes.omit("Objects whose pods, or whose owners, are given too", str(each))
