"""Reads each kind of Pod once. A cluster's thousands of pods mostly differ only in their names, nodes and times.

That saves over a third of the time of importing a history of pods.
"""

from collections.abc import Callable, Hashable

from attrs import evolve

from ykui.importers.kubernetes.cluster import Cluster
from ykui.importers.kubernetes.pods import CONTAINER_FIELDS, SPEC_FIELDS, Pods
from ykui.kubernetes.disruption import DO_NOT_DISRUPT
from ykui.kubernetes.metadata import YUNIKORN
from ykui.kubernetes.objects import Manifest
from ykui.kubernetes.requests import resize_state

_KEYS_THAT_COUNT = (YUNIKORN, DO_NOT_DISRUPT)  # Of labels and annotations.


def read_once(cluster: Cluster, pod: Manifest, read: Callable[[Cluster, Manifest], Pods]) -> Pods:
    """What `read` gives, with `created`. A pod that got a remark stands for no other, since that must name each."""
    if not pod.is_existing_pod:
        return read(cluster, pod)
    key = (read, _identity(pod))
    known = cluster.identical_pods.get(key)
    if isinstance(known, Pods):
        node = pod.spec["nodeName"].text() or None
        return evolve(known, owner=pod, labels=pod.labels, annotations=pod.annotations, node=node, created=pod.created)
    pods = evolve(read(cluster, pod), created=pod.created)
    if key not in cluster.identical_pods:
        cluster.identical_pods[key] = None if cluster.notes.mention(pod.title) else pods
    return pods


def _identity(pod: Manifest) -> Hashable:
    """All that `make_pods` looks at, but for the node."""
    spec = SPEC_FIELDS.without_harmless_values(pod.spec)
    spec["nodeName"] = None
    for key in ("containers", "initContainers"):
        if key in spec:
            spec[key] = [CONTAINER_FIELDS.without_harmless_values(each) for each in pod.spec[key]]
    if "volumes" in spec:  # Only their kinds count. Kubernetes gives each pod one with a random name.
        spec["volumes"] = [[key for key, value in each.entries().items() if value] for each in pod.spec["volumes"]]
    metadata = [
        [entry for entry in entries.items() if entry[0].startswith(_KEYS_THAT_COUNT)]
        for entries in (pod.labels, pod.annotations)
    ]
    own_labels = pod.labels if "podAntiAffinity" in pod.spec["affinity"].entries() else None
    return pod.namespace, tuple(pod.item.data), repr((spec, metadata, own_labels, resize_state(pod.status)))
