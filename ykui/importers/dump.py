"""The importer of a state dump. It reads the dump's records, and `converting.py` adds them to the draft."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from attrs import evolve

from yksched.config.loading import find_config
from yksched.config.model import ConfigSource
from yksched.constraints import Constraints, Taint, Toleration
from yksched.errors import InputError, Problem
from yksched.reading.document import value_of
from yksched.reading.items import Item
from yksched.scenario.model import AppGroup, Gang, NodeGroup, PodGroup
from yksched.units import SECOND
from ykui.importers.draft import Draft, Notes, Options
from ykui.importers.finishing import Pod, fold_placeholders, fold_pods
from ykui.importers.kubernetes import constraints
from ykui.importers.kubernetes import pods as live
from ykui.importers.kubernetes import shim as gangs
from ykui.importers.kubernetes import shim as identity
from ykui.importers.kubernetes.requests import read_needs
from ykui.importers.kubernetes.shim import limit_tags
from ykui.importers.kubernetes.template import (
    DEFAULT_GRACE_SECONDS,
    PriorityClass,
    as_admitted,
    read_priority_class,
    with_priority,
)
from ykui.importers.sources import Source
from ykui.observed.records import (
    ENDED,
    AppState,
    AskState,
    ClusterState,
    Logged,
    NodeState,
    QueueState,
    ms,
    queue_states,
)

# WAS importers.dump.shim_cache
# What the shim adds to a dump: Kubernetes' side of each node and pod.
#
# The core does not know labels, taints or selectors. So `converting.py` looks them up here.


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


# WAS importers.dump.tolerations
# Infers the tolerations of waiting pods, which a dump does not have.
#
# Without them, a pod could use no tainted node in the scenario. The importers of dumps and of recordings use this.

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


# WAS importers.dump.converting
# Turns a cluster's state into the nodes and pinned apps of a scenario. Time 0 is the moment of the state.
#
# The importer of dumps calls `add_state`, and so does `live/mirror.py` for a live cluster.
# The state is what the core knows. The `ShimCache` adds Kubernetes's side, and a *record* here is its entry for one
# pod.
# `taints_under_app` are the taints of the nodes on which an app's pods run.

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


# WAS importers.dump.reading
# The importer of a state dump. It reads the dump's records, and `converting.py` adds them to the draft.

PARTITION = "default"


class DumpImporter:
    """An import takes at most one dump.

    `take` is called with each source that looks like a dump, and keeps it. `add_to` is called once, after the last.
    """

    shares_sources = False  # A source that it takes is not offered to the importers after it.

    def __init__(self, options: Options) -> None:
        self._dump: Item | None = None

    def take(self, source: Source, notes: Notes) -> bool:
        items = source.items()
        if self._dump is not None:
            raise items[0].fault(f"is a second state dump, after {self._dump.source.name}; give one")
        if source.arrival:  # The user gave it as FILE@TIME.
            raise items[0].fault("is a state dump, which is always at time 0; give the time to another file")
        for repeated in source.repeated_keys:  # Only the first one is reported.
            raise InputError(Problem(source.name, f"the key '{repeated.key}' is given twice", repeated.line))
        self._dump = items[0]
        return True

    def add_to(self, draft: Draft) -> None:
        dump = self._dump
        if dump is None:
            return
        draft.has_dump = True
        draft.install.version = _version(dump)
        draft.install.version_origin = "the dump"
        draft.install.settings = _settings(dump)
        # YuniKorn calls the shim a resource manager, or rm. Its part of the dump has the labels and taints.
        add_state(draft, _state(dump, draft.notes), ShimCache(dump["rmDiagnostics"]["cache"]), dump)


def _version(dump: Item) -> str | None:
    """The version that the shim gave when it registered with the core."""
    for cluster in dump["clusterInfo"]:
        for build in cluster["rmBuildInformation"]:
            if build["buildVersion"].text():
                return build["buildVersion"].name()
    return None


def _settings(dump: Item) -> dict[str, str]:
    """The keys of YuniKorn's ConfigMaps other than queues.yaml. A dump has them under Extra or extra."""
    config = dump["config"]
    return (config.exactly("Extra") or config.exactly("extra")).texts()


def _state(dump: Item, notes: Notes) -> ClusterState:
    partitions = _Partitions(dump, notes)
    queues: dict[str, QueueState] = {}
    for root in partitions.ours(dump["queues"], "partition"):
        queues |= {queue.path: queue for queue in queue_states(root)}
    nodes: list[NodeState] = []
    for partition in partitions.ours(dump["nodes"], "partitionName"):
        nodes += map(NodeState.of, partition["nodesInfo"])
    return ClusterState(
        now=ms(dump["timestamp"].required()),
        config=_config(dump),
        queues=queues,
        apps=tuple(map(AppState.of, partitions.ours(dump["applications"], "partition"))),
        nodes=tuple(nodes),
    )


def _config(dump: Item) -> ConfigSource:
    """The dump's queue config. `find_config` gets a small dump with only two keys, as the whole may be too large."""
    file = f"{dump.source.name}, its config"
    part = {"timestamp": dump["timestamp"].data, "config": dump["config"].required().data}
    return find_config([value_of(part, file)], file, file)


class _Partitions:
    """Picks the entries of the partition called default, which is the only one that is imported.

    A *partition* is a separate set of queues and nodes in YuniKorn.
    """

    def __init__(self, dump: Item, notes: Notes) -> None:
        self._names = {_partition_name(each["name"]) for each in dump["partitions"].required()}
        self._notes = notes

    def ours(self, listed: Item, key: str) -> list[Item]:
        """The entries of `listed` that are in the default partition. Each names its partition under `key`."""
        kept = []
        for item in listed:
            name = _partition_name(item[key])
            if name not in self._names:
                raise item[key].fault(f"the dump has no partition called '{name}'")
            if name == PARTITION:
                kept.append(item)
            else:
                self._notes.omit("Partitions other than default", name)
        return kept


def _partition_name(item: Item) -> str:
    """Some releases put the cluster's name before it, as in [mycluster]default."""
    return item.text(PARTITION).rpartition("]")[2]
