"""What the shim adds to a dump: Kubernetes' side of each node and pod."""

from collections import defaultdict
from collections.abc import Mapping

from attrs import evolve

from yksched.constraints import Taint
from yksched.scenario.model import PodGroup
from ykui.importers.draft import Notes
from ykui.importers.dump.records import AskState
from ykui.importers.items import Item
from ykui.importers.kubernetes import shim, specs
from ykui.importers.kubernetes.model import YUNIKORN, PriorityClass
from ykui.importers.kubernetes.templates import read_priority_class, with_priority


class ShimCache:
    def __init__(self, cache: Item) -> None:
        self._nodes, self._pods = cache["nodes"].entries(), cache["pods"].entries()
        self._by_uid = {pod["uid"].text(): pod for pod in self._pods.values()}
        classes = cache["priorityClasses"].entries().items()
        self._classes = {name: read_priority_class(each, each["annotations"].texts()) for name, each in classes}
        self.is_empty = not (self._nodes or self._pods)
        # The shim has a field for them, but up to 1.9 leaves it empty.
        self.has_tolerations = any(pod["tolerations"] for pod in self._pods.values())
        self._unbound: defaultdict[str, list[Item]] = defaultdict(list)
        for pod in self._pods.values():
            if not pod["nodeName"].text() and pod["schedulerName"].text() == "yunikorn":
                self._unbound[
                    shim.app_id(pod["labels"].texts(), pod["annotations"].texts(), pod["namespace"].text())
                ].append(pod)

    def node(self, name: str) -> tuple[Mapping[str, str], tuple[Taint, ...]]:
        node = self._nodes.get(name)
        return (node["labels"].texts(), specs.taints_of(node["taints"])) if node else ({}, ())

    def pod(self, ask: AskState) -> Item | None:
        return self._by_uid.get(ask.key) or self._pods.get(f"{ask.namespace}/{ask.name}")

    def annotations(self, ask: AskState) -> Mapping[str, str]:
        return pod["annotations"].texts() if (pod := self.pod(ask)) else {}

    def complete(self, group: PodGroup, pod: Item, notes: Notes, *, waiting: bool) -> PodGroup:
        known = evolve(self._classes.get(pod["priorityClassName"].text(), PriorityClass()), value=group.priority)
        group = with_priority(group, pod, pod["annotations"].texts(), known)
        for feature in specs.unmodelled(pod) if waiting else ():
            notes.omit(feature, pod["name"].text())
        return evolve(group, constraints=specs.constraints_of(pod)) if waiting else group

    def held_back(self, app_id: str, known: set[str], notes: Notes) -> list[tuple[Item, PodGroup]]:
        """The real pods of a gang that is still gathering, which the core has not been told of."""
        held = []
        for pod in self._unbound.get(app_id, ()):
            annotations = pod["annotations"].texts()
            if pod["uid"].text() not in known and not shim.is_placeholder(pod["labels"].texts(), annotations):
                group = PodGroup("", specs.request_of(pod), task_group=annotations.get(f"{YUNIKORN}task-group-name"))
                held.append((pod, self.complete(group, pod, notes, waiting=True)))
        return held
