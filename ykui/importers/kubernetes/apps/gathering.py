"""Sorts pods into those of YuniKorn and those of other schedulers, and adds both to the draft.

This is the last part of importing manifests. YuniKorn's pods become apps, and the others only take room on nodes.
One `Pods` is a set of like pods of one Kubernetes object, which is its `owner`.
Its `created` and `scheduled` are times on a real cluster's clock. They are None for pods that are still to be created.
The owner's `arrival` is the time at which it is created in the scenario.
"""

import math

from attrs import evolve

from yksched.resources import nonzero, times, total
from ykui.importers.draft import Draft
from ykui.importers.kubernetes.apps.building import AppBuilder
from ykui.importers.kubernetes.apps.copies import copies_of
from ykui.importers.kubernetes.apps.grouping import group_by_app
from ykui.importers.kubernetes.cluster import Cluster
from ykui.importers.kubernetes.pods.making import Pods
from ykui.importers.kubernetes.shim.settings import ShimSettings, shim_settings


def add_apps(cluster: Cluster, all_pods: list[Pods]) -> None:
    draft = cluster.draft
    settings = shim_settings(draft)
    yunikorns = []
    for pods in sorted(all_pods, key=_order_of_creation):
        if not pods.group.count:
            continue
        if _is_yunikorns(cluster, settings, pods):
            yunikorns.append(_without_unknown_node(draft, pods))
        else:
            occupy_node(draft, pods)

    builder = AppBuilder(cluster, settings, now=_latest_moment(all_pods))
    for members in group_by_app(yunikorns, settings, draft):
        # This gives only the app itself, unless the user asks for more with --copies.
        for app in copies_of(builder.app(members), members, draft):
            draft.apps[app.id] = app


def _order_of_creation(pods: Pods) -> tuple[int, float]:
    """A sort key: by arrival, and then pods from a cluster before new ones.

    The order matters, because an app's first pod decides its queue, its user and its gang.
    """
    if pods.created is None:
        return pods.owner.arrival, math.inf
    return pods.owner.arrival, pods.created


def _latest_moment(all_pods: list[Pods]) -> int:
    """The last time at which a pod was created or got its node. It becomes time 0."""
    return max((max(pods.created or 0, pods.scheduled or 0) for pods in all_pods), default=0)


def _is_yunikorns(cluster: Cluster, settings: ShimSettings, pods: Pods) -> bool:
    """Whether the pods name YuniKorn as their scheduler, or its admission controller would give them to it."""
    if pods.scheduler == "yunikorn":
        return True
    if pods.created is not None:
        return False  # It is in a cluster, so the admission controller has seen it already.
    namespace = pods.owner.namespace
    if not settings.admits(pods.labels, namespace, cluster.namespace_annotations.get(namespace, {})):
        return False
    remark = "The admission controller gives these to YuniKorn (see --no-admission-controller)"
    cluster.notes.assume(remark, pods.owner.title)
    return True


def occupy_node(draft: Draft, pods: Pods) -> None:
    """Adds the requests of another scheduler's pods to what is occupied on their node."""
    node = draft.nodes.get(pods.node or pods.group.required_node or "")
    if node is None:
        draft.notes.omit("Pods that YuniKorn does not schedule, and that are on no node given", pods.owner.title)
        return
    draft.notes.assume("Other schedulers' pods occupy their nodes for ever", pods.owner.name)
    occupied = total((node.occupied, times(pods.group.resources, pods.group.count)))
    draft.nodes[node.name] = evolve(node, occupied=nonzero(occupied))


def _without_unknown_node(draft: Draft, pods: Pods) -> Pods:
    """If the pods name a node that the draft does not have, they become pods that wait for any node."""
    if not draft.lacks_node(pods.node or pods.group.required_node):
        return pods
    draft.notes.assume("These wait for any node, since their own is not given", pods.owner.name)
    return evolve(pods.changed(required_node=None), node=None)
