"""Infers the tolerations of waiting pods, which a dump does not have.

Without them, a pod could use no tainted node in the scenario. The importers of dumps and of recordings use this.
"""

from collections.abc import Iterable, Mapping

from attrs import evolve

from yksched.constraints import Constraints, Taint, Toleration
from yksched.scenario import NodeGroup, PodGroup
from ykui.importers.dump.records import AskState, Logged
from ykui.importers.notes import Notes

# The starts of the keys of temporary taints. A node gets them when it is cordoned, fails or is about to be removed.
# Its pods were there before that, so they may not tolerate these taints.
PASSING_TAINTS = (
    "node.kubernetes.io/",
    "node.cloudprovider.kubernetes.io/",
    "karpenter.sh/disrupt",
    "ToBeDeletedByClusterAutoscaler",
    "aws-node-termination-handler/",
    "cloud.google.com/impending-node-termination",
)
_REMARK = (
    "The dump has no tolerations. A waiting pod tolerates the taints of the nodes that its app runs on "
    "and, unless its log blames a taint, those that all the nodes it selects have"
)


class LikelyTolerations:
    """Finds the evidence that a pod tolerates a taint."""

    def __init__(self, nodes: Mapping[str, NodeGroup], notes: Notes) -> None:
        self._nodes = nodes
        self._notes = notes
        self._has_taints = any(node.taints for node in nodes.values())
        self._unavoidable_cache: dict[tuple[Constraints, frozenset[str]], set[Taint]] = {}

    def taints_under(self, running: Iterable[AskState]) -> set[Taint]:
        """The taints of the nodes that these pods run on. Pods with a required node do not count."""
        taints: set[Taint] = set()
        for ask in running:
            node = self._nodes.get(ask.node or "")
            if node and not ask.required_node:
                taints.update(node.taints)
        return taints

    def added(self, group: PodGroup, name: str, under_its_app: set[Taint], log: tuple[Logged, ...] | None) -> PodGroup:
        """The waiting pod (`group`) with its likely tolerations. `name` is the pod's name for the remark.

        `under_its_app` are the taints of the nodes that its app runs on.
        `log` is its allocation log, where the core says why it waits. It is None if the core does not know the pod.
        """
        if not self._has_taints:
            return group
        self._notes.assume(_REMARK, name)
        if group.required_node:  # The DaemonSet controller makes a pod only for a node that it tolerates.
            return _tolerating(group, self._nodes[group.required_node].taints)
        taints = set(under_its_app)
        was_refused_for_other_causes = bool(log) and not any("taint" in entry.message for entry in log or ())
        if log is None or was_refused_for_other_causes:
            taints |= self._unavoidable(group)
        lasting = [taint for taint in taints if not taint.key.startswith(PASSING_TAINTS)]
        return _tolerating(group, [taint for taint in lasting if not _is_named_in(log or (), taint)])

    def _unavoidable(self, group: PodGroup) -> set[Taint]:
        """The taints that are on every node which the pod selects and which has the resources that it asks for."""
        resources = frozenset(name for name, amount in group.resources.items() if amount)
        key = group.constraints, resources
        if key not in self._unavoidable_cache:
            of_each_node = []
            for node in self._nodes.values():
                if resources <= node.capacity.keys() and group.constraints.selects(node.name, node.labels):
                    of_each_node.append(set(node.taints))
            self._unavoidable_cache[key] = set.intersection(*of_each_node or [set()])
        return self._unavoidable_cache[key]


def _is_named_in(log: tuple[Logged, ...], taint: Taint) -> bool:
    """Whether the log names this taint. Up to YuniKorn 1.7 it does, as in: had untolerated taint {gpu: true}."""
    return any(f"taint {{{taint.key}:" in entry.message for entry in log)


def _tolerating(group: PodGroup, taints: Iterable[Taint]) -> PodGroup:
    tolerations = tuple(Toleration(key) for key in sorted({taint.key for taint in taints}))
    return evolve(group, constraints=evolve(group.constraints, tolerations=tolerations))
