"""Makes the template of each pod of a recording: its request, its constraints on nodes, and its priority."""

from collections import defaultdict
from collections.abc import Mapping

from attrs import evolve

from yksched.constraints import Taint
from yksched.scenario import NodeGroup, PodGroup
from ykui.importers.dump.records import Logged
from ykui.importers.dump.tolerations import LikelyTolerations
from ykui.importers.items import Item, Source
from ykui.importers.kubernetes.pods import constraints
from ykui.importers.kubernetes.pods.priority import PriorityClass, as_admitted, read_priority_class, with_priority
from ykui.importers.notes import Notes
from ykui.importers.recording.taints import taints_run_under
from ykui.recording.model import RecordedPod, Recording, Topic

# Kubernetes gives every pod a toleration for these taints. No node of the scenario has such a taint.
_TOLERATED_BY_ALL = ("node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable")
_TOLERATIONS = (
    "Without --kubernetes, a recording has no tolerations. A pod tolerates the taints of the nodes that its app ran on "
    "and, unless its log blames a taint, those that all the nodes it selects have"
)


class Templates:
    """Makes the scenario's template for each pod and placeholder of one recording. `apps.py` asks for them."""

    def __init__(self, recording: Recording, nodes: Mapping[str, NodeGroup], notes: Notes) -> None:
        self._recording = recording
        self._nodes = nodes
        self._notes = notes
        # An `Item` needs a source to name in its errors. This one is empty, and the path (0,) means its first document.
        self._source = Source(recording.file, b"", by_hand=False)
        # It gets a `Notes` that nobody reads, because its remark is about dumps.
        self._likely_tolerations = LikelyTolerations(nodes, Notes())
        # For each app, the taints of the nodes that its pods ran on.
        self._run_under: defaultdict[str | None, set[Taint]] = defaultdict(set)
        for pod, taints in taints_run_under(recording):
            self._run_under[pod.app].update(taints)

    def spec_of(self, pod: RecordedPod) -> Item:
        """The pod's metadata and spec. The item is absent if the recorder never learned them."""
        return Item(pod.spec, self._source, (0,))

    def of(self, pod: RecordedPod) -> PodGroup:
        """The pod's template, which is a group of one pod with no name and no times."""
        spec = self.spec_of(pod)
        subject = pod.name or pod.key
        if pod.spec is None:
            self._notes.omit("The selectors of pods that the recorder never learned", subject)
        is_kept_apart = constraints.keeps_apart(spec["affinity"], spec["labels"].texts())
        unmodelled = constraints.unmodelled_affinity(spec["affinity"], is_kept_apart=is_kept_apart)
        for feature in unmodelled + constraints.unmodelled_features(spec):
            self._notes.omit(feature, subject)
        group = PodGroup(
            "",
            pod.request or {},
            constraints=constraints.read_constraints(spec),
            max_per_node=int(is_kept_apart),  # 1 if no two of these pods may share a node. 0 means no limit.
            task_group=pod.task_group,
        )
        if pod.required_node in self._nodes:
            group = evolve(group, required_node=pod.required_node)
        group = with_priority(group, self._priority_class(pod, spec), spec["annotations"].texts())
        return self._with_tolerations(group, pod)

    def _with_tolerations(self, group: PodGroup, pod: RecordedPod) -> PodGroup:
        """The group with its own tolerations, or else with the likely ones.

        Kubernetes gives every pod some tolerations. So if the group has none, its real ones were not recorded.
        """
        own = group.constraints.tolerations
        if own:
            useful = tuple(toleration for toleration in own if toleration.key not in _TOLERATED_BY_ALL)
            return evolve(group, constraints=evolve(group.constraints, tolerations=useful))
        group = self._likely_tolerations.added(group, "", self._run_under[pod.app], self._log_about_taints(pod))
        if group.constraints.tolerations:
            self._notes.assume(_TOLERATIONS, pod.app or "")
        return group

    def _priority_class(self, pod: RecordedPod, spec: Item) -> PriorityClass:
        timeline = self._recording.timeline(Topic.PRIORITY_CLASS, spec["priorityClassName"].text())
        recorded = Item(timeline.at_or_first(pod.first_seen_at), self._source, (0,))
        priority_class = PriorityClass()
        if recorded:
            priority_class = read_priority_class(recorded, recorded["annotations"].texts())
        return as_admitted(evolve(priority_class, value=pod.priority), spec)

    def _log_about_taints(self, pod: RecordedPod) -> tuple[Logged, ...] | None:
        """The messages about a taint in the pod's allocation log, where YuniKorn says why the pod waited.

        It is None if there are none. Only the text matters, so the count and the time of each are 0.
        """
        log = self._recording.timeline(Topic.LOG, pod.key).at(self._recording.ended_at) or {"messages": []}
        return tuple(Logged(message, 0, 0) for message in log["messages"] if "taint" in message) or None
