"""Turns a cluster's state into the nodes and pinned apps of a scenario. Time 0 is the moment of the state.

The importer of dumps calls `add_state`, and so does `live/mirror.py` for a live cluster.
The state is what the core knows. The `ShimCache` adds Kubernetes's side, and a *record* here is its entry for one pod.
`taints_under_app` are the taints of the nodes on which an app's pods run.
"""

from collections.abc import Iterator

from attrs import evolve

from yksched.constraints import Taint
from yksched.scenario import AppGroup, Gang, NodeGroup, PodGroup
from yksched.units import SECOND
from ykui.importers.draft import Draft
from ykui.importers.dump.records import ENDED, AppState, AskState, ClusterState, Logged, QueueState
from ykui.importers.dump.shim_cache import ShimCache
from ykui.importers.dump.tolerations import LikelyTolerations
from ykui.importers.folding import Pod, fold_placeholders, fold_pods
from ykui.importers.items import Item
from ykui.importers.kubernetes.pods import live
from ykui.importers.kubernetes.pods.template import DEFAULT_GRACE_SECONDS
from ykui.importers.kubernetes.shim import gangs
from ykui.importers.kubernetes.shim.namespaces import limit_tags

_GRACE = DEFAULT_GRACE_SECONDS * SECOND  # How long a victim takes to leave. A dump does not have the real value.


def add_state(draft: Draft, state: ClusterState, cache: ShimCache, origin: Item) -> dict[str, str]:
    """Adds the config, the nodes and the apps of the state to the draft.

    Returns the scenario's name for each pod, by the key of its ask. `origin` is the dump, which errors point to.
    """
    draft.config = state.config
    _add_nodes(draft, state, cache, origin)
    if cache.is_empty:
        draft.notes.omit("Labels, taints, selectors and preemption opt-outs, since the dump has no rmDiagnostics")
    draft.notes.assume("Time 0 is the moment of the dump. No further app arrives, and a lost pod is not created again")
    converter = _AppConverter(draft, state, cache)
    for app in sorted(state.apps, key=lambda app: (app.submitted, app.id)):
        if app.state in ENDED or not (app.running or app.pending):
            draft.notes.omit("Apps that have ended, or have no pods", app.id)
        elif app.id in draft.apps or not app.queue.startswith("root."):
            raise origin["applications"].fault(f"'{app.id}' is there twice, or has no queue")
        else:
            draft.apps[app.id] = converter.app(app)
    return converter.pod_names


def _add_nodes(draft: Draft, state: ClusterState, cache: ShimCache, origin: Item) -> None:
    for node in state.nodes:
        if node.name in draft.nodes:
            raise origin["nodes"].fault(f"two nodes are called '{node.name}'")
        cached = cache.node(node.name)
        draft.nodes[node.name] = NodeGroup(
            name=node.name,
            capacity=node.capacity,
            occupied=node.occupied,
            labels=cached.labels,
            taints=cached.taints,
            cordoned=node.cordoned,
        )


class _AppConverter:
    """Makes the scenario's entry for each app. It collects the names that it gives to pods in `pod_names`."""

    def __init__(self, draft: Draft, state: ClusterState, cache: ShimCache) -> None:
        self._draft = draft
        self._notes = draft.notes
        self._state = state
        self._cache = cache
        self._tolerations = LikelyTolerations(draft.nodes, draft.notes)
        self._reserved_nodes = {key: node.name for node in state.nodes for key in node.reserved_for}
        self.pod_names: dict[str, str] = {}

    def app(self, app: AppState) -> AppGroup:
        taints = self._tolerations.taints_under(app.running)
        asks = [ask for ask in (*app.running, *app.pending) if self._is_usable(ask)]
        pods = [self._pod(ask, taints) for ask in asks]
        placeholders = fold_placeholders(pod for pod in pods if pod.template.placeholder)
        real = [pod for pod in pods if not pod.template.placeholder]
        if any(ask.placeholder for ask in app.pending):
            real += self._held_back(app, taints)

        gang = None
        if placeholders:
            gang = self._gang(app, asks, placeholders)
        has_waiting_members = any(pod.template.task_group and not pod.node for pod in real)
        if placeholders and not has_waiting_members:
            self._notes.omit("The pods still to come for a gang's placeholders, which will time out", app.id)
        if app.backed_off:
            self._notes.omit("A back-off that is in force", app.id)
        groups = app.groups
        if groups == (app.user,):
            groups = ()  # That is the default.
        return AppGroup(
            id=app.id,
            pods=_real_groups(real, placeholders),
            queue=app.queue,
            user=app.user,
            groups=groups,
            tags=_queue_tags(self._state.queues.get(app.queue)),
            gang=gang,
            pinned=True,
            # An app with a running pod counts as started anyway. This is for one that runs, but has no such pod now.
            started=app.state == "Running" and not any(pod.node for pod in real),
            age=self._age(app.submitted),
        )

    def _age(self, created: int) -> int:
        """The milliseconds from this time until the dump. It is 0 if the dump does not have the time."""
        if not created:
            return 0
        return max(0, self._state.now - created)

    def _is_usable(self, ask: AskState) -> bool:
        """Whether the pod asks for something, and its node is known. Any other is noted as left out.

        A dump is not taken in one instant, so a node may have gone in the middle of it.
        """
        if any(ask.request.values()) and not self._draft.lacks_node(ask.node or ask.required_node):
            return True
        self._notes.omit("Pods whose node is not in the dump, or that ask for nothing", ask.name)
        return False

    def _pod(self, ask: AskState, taints_under_app: set[Taint]) -> Pod:
        name = self._draft.claim_pod_name(ask.name, ask.namespace)
        self.pod_names[ask.key] = name
        record = self._cache.pod(ask)
        group = self._group(ask, name, record)
        if record:
            group = self._cache.complete(group, record, self._notes, waiting=not ask.node)
        if ask.node:
            return Pod(name, group, self._age(ask.created), node=ask.node)
        group = self._with_tolerations(group, name, taints_under_app, ask.log)
        return Pod(name, group, self._age(ask.created), reserved_node=self._reserved_nodes.get(ask.key))

    def _group(self, ask: AskState, name: str, record: Item | None) -> PodGroup:
        """The pod as the core knows it."""
        task_group = ask.task_group
        if ask.placeholder and not task_group:
            task_group = "gang"
        if ask.placeholder:
            return PodGroup("", ask.request, priority=ask.priority, task_group=task_group, placeholder=True)
        required_node = ask.required_node
        if self._draft.lacks_node(required_node):
            required_node = None
        return PodGroup(
            name="",
            resources=ask.request,
            priority=ask.priority,
            duration=self._duration(ask, name, record),
            required_node=required_node,
            task_group=task_group,
            grace=_GRACE,
            originator=ask.originator and (record is None or live.is_spark_driver(record["labels"].texts())),
            has_preempted=ask.has_preempted,
        )

    def _duration(self, ask: AskState, name: str, record: Item | None) -> int | None:
        """How long the pod goes on running, in milliseconds. None is for ever."""
        if ask.leaving:
            self._notes.assume("Pods that have been preempted leave within a second", name)
            return SECOND
        duration = self._draft.options.duration
        if duration is None or ask.required_node:
            return None
        if record and live.is_service_pod(record["labels"].texts()):
            self._notes.assume("The pods of Deployments, StatefulSets and DaemonSets run for ever", name)
            return None
        return duration

    def _held_back(self, app: AppState, taints_under_app: set[Taint]) -> Iterator[Pod]:
        """The real pods that the shim keeps from the core until their gang has gathered."""
        for record, group in self._cache.held_back(app.id, {ask.key for ask in app.pending}, self._notes):
            name = self._draft.claim_pod_name(record["name"].name(), record["namespace"].text())
            group = self._with_tolerations(group, name, taints_under_app, log=None)
            is_driver = live.is_spark_driver(record["labels"].texts())
            yield Pod(name, evolve(group, duration=self._draft.options.duration, grace=_GRACE, originator=is_driver))

    def _with_tolerations(
        self, group: PodGroup, name: str, taints_under_app: set[Taint], log: tuple[Logged, ...] | None
    ) -> PodGroup:
        """The waiting pod with its likely tolerations, unless the dump has the true ones.

        `log` is YuniKorn's own list of the reasons why it has not placed the pod.
        """
        if self._cache.has_tolerations:
            return group
        return self._tolerations.added(group, name, taints_under_app, log)

    def _gang(self, app: AppState, asks: list[AskState], placeholders: list[PodGroup]) -> Gang:
        """The app's gang, with the time that it has left to gather.

        The timeout began when the first placeholder got a node.
        Only the shim's record has that time, because an ask has only the time of its creation.
        """
        annotations: dict[str, str] = {}
        placed_at: list[int | None] = []
        for ask in asks:
            record = self._cache.pod(ask)
            if record:
                annotations |= record["annotations"].texts()
            if ask.placeholder and ask.node:
                placed_at.append(_placed_at(record))
        if not annotations:
            self._notes.assume("A gang is soft, with the default timeout of 15m", app.id)
        terms = gangs.read_gang_terms(annotations, self._notes, app.id)
        timeout = gangs.time_left(terms.timeout, placed_at, self._state.now, self._notes, app.id)
        return Gang(tuple(placeholders), terms.hard, timeout)


def _placed_at(record: Item | None) -> int | None:
    if record is None:
        return None
    return live.scheduled_at(record["status"])


def _real_groups(pods: list[Pod], placeholders: list[PodGroup]) -> tuple[PodGroup, ...]:
    """Folds the real pods into groups. A pod whose task group has no placeholder left is an ordinary pod."""
    task_groups = {None, *(group.task_group for group in placeholders)}
    kept = []
    for pod in pods:
        if pod.template.task_group not in task_groups:
            pod = evolve(pod, template=evolve(pod.template, task_group=None))
        kept.append(pod)
    return tuple(fold_pods(kept, {group.name for group in placeholders}))


def _queue_tags(queue: QueueState | None) -> dict[str, str]:
    """The tags that give an app's queue its limits in the scenario. A queue of the config needs none.

    A dynamic queue got its limits from the annotations of a namespace, which reach the core as tags of an app.
    """
    if queue is None:
        return {}
    # A `templated` queue gets its limits from its parent's template in the config, so it needs no tags either.
    is_in_the_config = queue.managed and not queue.draining
    if is_in_the_config or queue.templated:
        return {}
    return limit_tags(queue.maximum, queue.guarantee, queue.max_apps)
