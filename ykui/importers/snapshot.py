"""Turns a snapshot of a cluster into the nodes and pinned apps of a scenario, whose time 0 is that moment."""

from collections.abc import Hashable

from attrs import evolve

from yksched.config.loading import source_of
from yksched.config.model import Config
from yksched.constraints import Taint
from yksched.reading.items import Item
from yksched.rules.releases import Rules
from yksched.scenario.apps import AppGroup, DaemonSet, Gang, PodGroup
from yksched.scenario.nodes import NodeGroup
from yksched.units import SECOND
from ykui.importers.clock import date_of
from ykui.importers.draft import Draft, Options
from ykui.importers.finishing import Imported, finish
from ykui.importers.folding import Pod, fold_placeholders, fold_pods
from ykui.importers.kubernetes.gangs import read_gang_terms, time_left
from ykui.importers.kubernetes.pods import DEFAULT_GRACE_SECONDS
from ykui.importers.kubernetes.shim import limit_tags
from ykui.importers.notes import ALL_RESULTS, WAITS
from ykui.importers.tolerations import LikelyTolerations, tolerations_for, with_tolerations
from ykui.kubernetes.constraints import read_constraints, unmodelled_affinity, unmodelled_features
from ykui.kubernetes.disruption import DO_NOT_DISRUPT
from ykui.kubernetes.metadata import is_service_pod, is_spark_driver
from ykui.kubernetes.priority import ALLOW_PREEMPTION, PriorityClass, as_admitted, read_priority_class, with_priority
from ykui.observed.allocation_log import AllocationLog
from ykui.observed.manifests import is_lasting
from ykui.observed.snapshot import AppState, AskState, QueueState, Snapshot

FORK_FILE = "fork.yaml"

_GRACE = DEFAULT_GRACE_SECONDS * SECOND  # A dump does not have the real value.
_SCHEDULING_KEYS = ("nodeSelector", "affinity", "tolerations", "priorityClassName", "preemptionPolicy")
_TOLERATIONS = (
    "The dump has no tolerations. A waiting pod tolerates the taints of the nodes that its app runs on "
    "and, unless its log blames a taint, those that all the nodes it selects have"
)


def fork_snapshot(snapshot: Snapshot, config: Config, rules: Rules | None) -> Imported:
    """The scenario that an import would make of a dump of this moment."""
    draft = Draft(Options(rules=rules))
    draft.config = source_of(config)
    add_snapshot(draft, snapshot)
    return finish(draft, FORK_FILE)


def add_snapshot(draft: Draft, snapshot: Snapshot, dump: Item | None = None) -> dict[str, str]:
    """Returns the scenario's name for each pod, by its key. Errors point into the `dump`, if there is one."""
    origin = dump or Item.of(None, "the cluster's state")
    notes = draft.notes
    draft.start = date_of(snapshot.now)
    draft.install.version = snapshot.version or None
    draft.install.version_origin = "the dump"
    for node in snapshot.nodes:
        if node.name in draft.nodes:
            raise origin["nodes"].fault(f"two nodes are called '{node.name}'")
        details = snapshot.manifests.node(node.name)
        draft.nodes[node.name] = NodeGroup(
            name=node.name,
            capacity=node.capacity,
            occupied=node.occupied,
            labels=details.labels,
            taints=details.taints,
            cordoned=node.cordoned,
        )
    if snapshot.manifests.is_empty:
        notes.omit("Labels, taints, selectors and preemption opt-outs, since the dump has no rmDiagnostics")
    notes.assume(
        "Time 0 is the moment of the dump. No further app arrives, and a lost pod is not created again",
        touches=ALL_RESULTS,
    )
    converter = _AppConverter(draft, snapshot)
    for app in sorted(snapshot.apps, key=lambda app: (app.submitted, app.id)):
        if app.has_ended or not app.asks:
            notes.skip("Apps that have ended, or have no pods", app.id)
        elif app.id in draft.apps or not app.queue.startswith("root."):
            raise origin["applications"].fault(f"'{app.id}' is there twice, or has no queue")
        else:
            draft.apps[app.id] = converter.app(app)
    return converter.pod_names


def daemon_set_of(pod_name: str) -> DaemonSet:
    """The shim gives a required node only to a DaemonSet's pod, whose name is the set's with a suffix."""
    own_name = pod_name.rpartition("/")[2]
    return DaemonSet(own_name.rpartition("-")[0] or own_name)


def with_priority_of(group: PodGroup, manifest: Item, priority_class: PriorityClass) -> PodGroup:
    """The pod, with whether it may preempt, be preempted and be evicted.

    The core's value for its priority beats the class's.
    """
    admitted = as_admitted(evolve(priority_class, value=group.priority), manifest)
    return with_priority(group, admitted, manifest["annotations"].texts())


def groups_unless_default(user: str | None, groups: tuple[str, ...]) -> tuple[str, ...]:
    """In a scenario, a user who names no group is in the one of the same name."""
    return () if groups == (user,) else groups


class _AppConverter:
    def __init__(self, draft: Draft, snapshot: Snapshot) -> None:
        self._draft = draft
        self._notes = draft.notes
        self._snapshot = snapshot
        self._tolerations = LikelyTolerations(draft.nodes)
        self._reserved_nodes = {key: node.name for node in snapshot.nodes for key in node.reserved_for}
        self._priority_classes = {
            name: read_priority_class(each, each["annotations"].texts())
            for name, each in snapshot.manifests.priority_classes.items()
        }
        self._by_scheduling_key: dict[Hashable, PodGroup] = {}
        self.pod_names: dict[str, str] = {}

    def app(self, app: AppState) -> AppGroup:
        run_under = self._taints_run_under(app)
        asks = [ask for ask in app.asks if self._is_usable(ask)]
        pods = [self._pod(ask, run_under) for ask in asks]
        placeholders = fold_placeholders(pod for pod in pods if pod.template.placeholder)
        real = [pod for pod in pods if not pod.template.placeholder]
        real += [self._held_pod(ask, run_under) for ask in app.held]
        gang = self._gang(app, asks, placeholders) if placeholders else None
        if placeholders and not any(pod.template.task_group and not pod.node for pod in real):
            self._notes.omit("The pods still to come for a gang's placeholders, which will time out", app.id)
        if app.backed_off:
            self._notes.omit("A back-off that is in force", app.id, touches=WAITS)
        return AppGroup(
            id=app.id,
            pods=_real_groups(real, placeholders),
            queue=app.queue,
            user=app.user,
            groups=groups_unless_default(app.user, app.groups),
            tags=_queue_tags(self._snapshot.queues.get(app.queue)),
            gang=gang,
            pinned=True,
            started=app.state == "Running" and not any(pod.node for pod in real),  # A running pod implies it.
            age=self._age(app.submitted),
        )

    def _taints_run_under(self, app: AppState) -> frozenset[Taint]:
        if not self._tolerations.are_needed:
            return frozenset()
        nodes = {ask.node for ask in app.running if ask.node and not ask.required_node}
        return frozenset(taint for node in nodes & self._draft.nodes.keys() for taint in self._draft.nodes[node].taints)

    def _age(self, created: int) -> int:
        return max(0, self._snapshot.now - created) if created else 0

    def _is_usable(self, ask: AskState) -> bool:
        """A dump is not taken in one instant, so a node may have gone in the middle of it."""
        if any(ask.request.values()) and not self._draft.lacks_node(ask.node or ask.required_node):
            return True
        self._notes.omit("Pods whose node is not in the dump, or that ask for nothing", ask.name)
        return False

    def _pod(self, ask: AskState, run_under: frozenset[Taint]) -> Pod:
        name = self.pod_names[ask.key] = self._draft.claim_pod_name(ask.name, ask.namespace)
        manifest = self._snapshot.manifest_of(ask)
        if ask.node:
            # It needs its constraints if it loses its node, and evidently tolerates the taints that it runs under.
            group = self._group(ask, name, manifest, self._from_manifest(manifest, run_under))
            return Pod(name, group, self._age(ask.created), node=ask.node)
        group = self._group(ask, name, manifest, self._from_manifest(manifest))
        self._note_unmodelled(ask, manifest)
        group = self._with_tolerations(group, name, run_under, ask.log)
        return Pod(name, group, self._age(ask.created), reserved_node=self._reserved_nodes.get(ask.key))

    def _held_pod(self, ask: AskState, run_under: frozenset[Taint]) -> Pod:
        name = self._draft.claim_pod_name(ask.name, ask.namespace)
        manifest = self._snapshot.manifest_of(ask)
        group = evolve(
            self._from_manifest(manifest),
            resources=ask.request,
            priority=ask.priority,
            duration=self._draft.options.duration,
            task_group=ask.task_group,
            grace=_GRACE,
            originator=manifest is not None and is_spark_driver(manifest["labels"].texts()),
        )
        self._note_unmodelled(ask, manifest)
        return Pod(name, self._with_tolerations(group, name, run_under, log=None))

    def _group(self, ask: AskState, name: str, manifest: Item | None, told: PodGroup) -> PodGroup:
        """The pod as the core knows it, with what its manifest has `told`."""
        if ask.placeholder:
            task_group = ask.task_group or "gang"
            return evolve(told, resources=ask.request, priority=ask.priority, task_group=task_group, placeholder=True)
        required_node = None if self._draft.lacks_node(ask.required_node) else ask.required_node
        return PodGroup(
            name="",
            resources=ask.request,
            priority=ask.priority,
            constraints=told.constraints,
            may_preempt=told.may_preempt,
            preemptible=told.preemptible,
            evictable=told.evictable,
            duration=self._duration(ask, name, manifest),
            required_node=required_node,
            daemon_set=daemon_set_of(ask.name) if required_node else None,
            task_group=ask.task_group,
            grace=_GRACE,
            originator=ask.originator and (manifest is None or is_spark_driver(manifest["labels"].texts())),
            has_preempted=ask.has_preempted,
        )

    def _duration(self, ask: AskState, name: str, manifest: Item | None) -> int | None:
        if ask.leaving:
            self._notes.assume("Pods that have been preempted leave within a second", name)
            return SECOND
        duration = self._draft.options.duration
        if duration is None or ask.required_node:
            return None
        if manifest and is_service_pod(manifest["labels"].texts()):
            self._notes.assume("The pods of Deployments, StatefulSets and DaemonSets run for ever", name)
            return None
        return duration

    def _from_manifest(self, manifest: Item | None, tolerated: frozenset[Taint] = frozenset()) -> PodGroup:
        """A pod that has only its constraints and its part in preemption. Most pods of a dump share these."""
        key = (_scheduling_key(manifest) if manifest else None, tolerated)
        if key not in self._by_scheduling_key:
            manifest = manifest or Item.of(None, "")
            priority_class = self._priority_classes.get(manifest["priorityClassName"].text(), PriorityClass())
            group = with_priority_of(PodGroup("", {}, constraints=read_constraints(manifest)), manifest, priority_class)
            if not self._snapshot.manifests.has_tolerations:
                group = with_tolerations(group, tolerations_for(filter(is_lasting, tolerated)))
            self._by_scheduling_key[key] = group
        return self._by_scheduling_key[key]

    def _note_unmodelled(self, ask: AskState, manifest: Item | None) -> None:
        if manifest:
            for feature in unmodelled_affinity(manifest["affinity"]) + unmodelled_features(manifest):
                self._notes.omit(feature, ask.name)

    def _with_tolerations(
        self, group: PodGroup, name: str, run_under: frozenset[Taint], log: AllocationLog | None
    ) -> PodGroup:
        if not self._tolerations.are_needed or self._snapshot.manifests.has_tolerations:
            return group
        self._notes.assume(_TOLERATIONS, name, touches=WAITS)
        return self._tolerations.added(group, run_under, log)

    def _gang(self, app: AppState, asks: list[AskState], placeholders: list[PodGroup]) -> Gang:
        annotations: dict[str, str] = {}
        for manifest in filter(None, map(self._snapshot.manifest_of, asks)):
            annotations |= manifest["annotations"].texts()
        if not annotations:
            self._notes.assume("A gang is soft, with the default timeout of 15m", app.id, touches=WAITS)
        terms = read_gang_terms(annotations, self._notes, app.id)
        placed_at = [app.gang_started_at] if any(ask.placeholder and ask.node for ask in asks) else []
        timeout = time_left(terms.timeout, placed_at, self._snapshot.now, self._notes, app.id)
        return Gang(tuple(placeholders), terms.hard, timeout)


def _scheduling_key(manifest: Item) -> Hashable:
    """Equal for manifests that give the same constraints and the same part in preemption."""
    parts = [manifest.data.get(key) for key in _SCHEDULING_KEYS]
    opt_outs = [manifest["annotations"].exactly(key).data for key in (ALLOW_PREEMPTION, DO_NOT_DISRUPT)]
    return tuple(manifest.data), repr(parts + opt_outs)  # All keys count, so that a misspelt one is still found.


def _real_groups(pods: list[Pod], placeholders: list[PodGroup]) -> tuple[PodGroup, ...]:
    """A pod whose task group has no placeholder left is an ordinary pod."""
    task_groups = {None, *(group.task_group for group in placeholders)}
    kept = [
        pod if pod.template.task_group in task_groups else evolve(pod, template=evolve(pod.template, task_group=None))
        for pod in pods
    ]
    return tuple(fold_pods(kept, {group.name for group in placeholders}))


def _queue_tags(queue: QueueState | None) -> dict[str, str]:
    """A dynamic queue with no template got its limits from a namespace's annotations, which reach the core as tags."""
    if queue is None or queue.templated or (queue.managed and not queue.draining):
        return {}
    return limit_tags(queue.maximum, queue.guarantee, queue.max_apps)
