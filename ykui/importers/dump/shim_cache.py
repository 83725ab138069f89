"""What the shim adds to a dump: Kubernetes' side of each node and pod.

The core does not know labels, taints or selectors. So `converting.py` looks them up here.
"""

from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from attrs import evolve

from yksched.constraints import Taint
from yksched.scenario import PodGroup
from ykui.importers.dump.records import AskState
from ykui.importers.items import Item
from ykui.importers.kubernetes.pods import constraints
from ykui.importers.kubernetes.pods.priority import PriorityClass, as_admitted, read_priority_class, with_priority
from ykui.importers.kubernetes.pods.requests import read_needs
from ykui.importers.kubernetes.shim import gangs, identity
from ykui.importers.notes import Notes


class CachedNode(NamedTuple):
    labels: Mapping[str, str]
    taints: tuple[Taint, ...]


class HeldPod(NamedTuple):
    """A real pod of a gang that is still gathering: the shim's record of it, and the pod as a group of one."""

    record: Item
    group: PodGroup


class ShimCache:
    """Reads the `cache` in rmDiagnostics, which is the shim's part of a dump. It may be absent."""

    def __init__(self, cache: Item) -> None:
        self._nodes = cache["nodes"].entries()
        self._pods = cache["pods"].entries()
        self._pods_by_uid = {pod["uid"].text(): pod for pod in self._pods.values()}
        self._priority_classes = {
            name: read_priority_class(each, each["annotations"].texts())
            for name, each in cache["priorityClasses"].entries().items()
        }
        # YuniKorn's pods that have no node yet, by the id of their app.
        self._unbound_by_app: defaultdict[str, list[Item]] = defaultdict(list)
        for pod in self._pods.values():
            if not pod["nodeName"].text() and pod["schedulerName"].text() == "yunikorn":
                self._unbound_by_app[_app_id(pod)].append(pod)
        self.is_empty = not (self._nodes or self._pods)
        # The shim has a field for tolerations, but up to YuniKorn 1.9 it leaves that field empty.
        self.has_tolerations = any(pod["tolerations"] for pod in self._pods.values())

    def node(self, name: str) -> CachedNode:
        node = self._nodes.get(name)
        if node is None:
            return CachedNode({}, ())
        return CachedNode(node["labels"].texts(), constraints.read_taints(node["taints"]))

    def pod(self, ask: AskState) -> Item | None:
        """The shim's record of the pod, if it has one. It has the keys of a pod's metadata and spec, side by side."""
        return self._pods_by_uid.get(ask.key) or self._pods.get(f"{ask.namespace}/{ask.name}")

    def complete(self, group: PodGroup, pod: Item, notes: Notes, *, waiting: bool) -> PodGroup:
        """The group, with what only the shim's record `pod` tells.

        That is whether the pod may preempt and be preempted. A `waiting` pod also gets its constraints on nodes.
        """
        priority_class = self._priority_classes.get(pod["priorityClassName"].text(), PriorityClass())
        priority_class = as_admitted(evolve(priority_class, value=group.priority), pod)
        group = with_priority(group, priority_class, pod["annotations"].texts())
        if not waiting:
            return group
        for feature in constraints.unmodelled_affinity(pod["affinity"]) + constraints.unmodelled_features(pod):
            notes.omit(feature, pod["name"].text())
        return evolve(group, constraints=constraints.read_constraints(pod))

    def held_back(self, app_id: str, known_uids: set[str], notes: Notes) -> list[HeldPod]:
        """The app's real pods that the shim keeps from the core until their gang has gathered.

        `known_uids` are the uids of the waiting pods that the core does know.
        """
        held = []
        for pod in self._unbound_by_app.get(app_id, ()):
            annotations = pod["annotations"].texts()
            if pod["uid"].text() in known_uids or identity.is_placeholder(pod["labels"].texts(), annotations):
                continue
            # The group has no name yet. The `{}` says that there are no default requests for the pod's containers.
            group = PodGroup("", read_needs(pod).request({}), task_group=annotations.get(gangs.TASK_GROUP_NAME))
            held.append(HeldPod(pod, self.complete(group, pod, notes, waiting=True)))
        return held


def _app_id(pod: Item) -> str:
    app_id = identity.app_id(pod["labels"].texts(), pod["annotations"].texts(), pod["namespace"].text())
    return identity.with_uid(app_id, pod["uid"].text())
