"""A cluster's state as the nodes and pinned apps of a scenario. Time 0 is the moment of the state."""

from collections.abc import Iterator
from functools import cached_property

from attrs import evolve

from yksched.constraints import Constraints, Taint, Toleration
from yksched.scenario.model import AppGroup, Gang, NodeGroup, PodGroup
from yksched.units import SECOND
from ykui.importers.draft import Draft
from ykui.importers.dump.records import ENDED, AppState, AskState, ClusterState, QueueState
from ykui.importers.dump.shim_cache import ShimCache
from ykui.importers.folding import Pod, fold_placeholders, fold_pods
from ykui.importers.items import Item
from ykui.importers.kubernetes import shim


def add_state(draft: Draft, state: ClusterState, cache: ShimCache, origin: Item) -> dict[str, str]:
    """Returns the scenario's name for each pod, by its key. `origin` takes the blame for a fault."""
    draft.config = state.config
    for node in state.nodes:
        if node.name in draft.nodes:
            raise origin["nodes"].fault(f"two nodes are called '{node.name}'")
        labels, taints = cache.node(node.name)
        draft.nodes[node.name] = NodeGroup(
            node.name, node.capacity, occupied=node.occupied, labels=labels, taints=taints, cordoned=node.cordoned
        )
    if cache.is_empty:
        draft.notes.omit("Labels, taints, selectors and preemption opt-outs, for want of the shim's rmDiagnostics")
    draft.notes.assume("Time 0 is the moment of the dump. No further app arrives, and a lost pod is not created again")
    converter = _Converter(draft, state, cache)
    for app in sorted(state.apps, key=lambda app: (app.submitted, app.id)):
        if app.state in ENDED or not (app.running or app.pending):
            draft.notes.omit("Apps that have ended, or have no pods", app.id)
        elif app.id in draft.apps or not app.queue.startswith("root."):
            raise origin["applications"].fault(f"'{app.id}' is there twice, or has no queue")
        else:
            draft.apps[app.id] = converter.app(app)
    return converter.names


class _Converter:
    def __init__(self, draft: Draft, state: ClusterState, cache: ShimCache) -> None:
        self.draft, self.notes, self.state, self.cache = draft, draft.notes, state, cache
        self.reserved = {key: node.name for node in state.nodes for key in node.reserved_for}
        self.names: dict[str, str] = {}
        self._taints_selected: dict[tuple[Constraints, frozenset[str]], set[Taint]] = {}

    def app(self, app: AppState) -> AppGroup:
        endured = {
            taint for ask in app.running if (node := self.draft.nodes.get(ask.node or "")) for taint in node.taints
        }
        asks = [ask for ask in (*app.running, *app.pending) if self._is_usable(ask)]
        pods = [self._pod(ask, endured) for ask in asks]
        placeholders = fold_placeholders(pod for pod in pods if pod.template.placeholder)
        real = [pod for pod in pods if not pod.template.placeholder]
        if any(ask.placeholder for ask in app.pending):
            real += self._held_back(app, endured)
        if placeholders and not any(pod.template.task_group and not pod.node for pod in real):
            self.notes.omit("The pods still to come for a gang's placeholders, which will time out", app.id)
        if app.backed_off:
            self.notes.omit("A back-off that is in force", app.id)
        known = {group.task_group for group in placeholders}
        real = [
            pod if pod.template.task_group in known else evolve(pod, template=evolve(pod.template, task_group=None))
            for pod in real
        ]
        return AppGroup(
            app.id,
            tuple(fold_pods(real, {group.name for group in placeholders})),
            queue=app.queue,
            user=app.user,
            groups=() if app.groups == (app.user,) else app.groups,
            tags=dict(self._queue_tags(self.state.queues.get(app.queue))),
            gang=self._gang(app, asks, placeholders) if placeholders else None,
            pinned=True,
            started=app.state == "Running" and not any(pod.node for pod in real),
            age=self._age(app.submitted),
        )

    def _age(self, created: int) -> int:
        return max(0, self.state.now - created) if created else 0

    def _is_usable(self, ask: AskState) -> bool:
        """A dump is not taken in one instant, so a node may have gone in the middle of it."""
        usable = any(ask.request.values()) and self.draft.knows(ask.node or ask.required_node)
        if not usable:
            self.notes.omit("Pods whose node is not in the dump, or that ask for nothing", ask.name)
        return usable

    def _pod(self, ask: AskState, endured: set[Taint]) -> Pod:
        name = self.names[ask.key] = self.draft.claim_pod_name(ask.name, f"{ask.namespace}/{ask.name}")
        if ask.leaving:
            self.notes.assume("Pods that have been preempted leave within a second", name)
        group = PodGroup(
            "",
            ask.request,
            priority=ask.priority,
            duration=SECOND if ask.leaving else None if ask.required_node else self.draft.duration,
            required_node=ask.required_node if ask.required_node in self.draft.nodes else None,
            task_group=ask.task_group or ("gang" if ask.placeholder else None),
            placeholder=ask.placeholder,
            originator=ask.originator,
            has_preempted=ask.has_preempted,
        )
        if pod := self.cache.pod(ask):
            group = self.cache.complete(group, pod, self.notes, waiting=not ask.node)
        if not ask.node:
            refused = not ask.log or any("taint" in entry.message for entry in ask.log)
            group = self._with_likely_tolerations(group, name, endured, selected_too=not refused)
        return Pod(name, group, self._age(ask.created), ask.node, None if ask.node else self.reserved.get(ask.key))

    def _held_back(self, app: AppState, endured: set[Taint]) -> Iterator[Pod]:
        for pod, group in self.cache.held_back(app.id, {ask.key for ask in app.pending}, self.notes):
            name = self.draft.claim_pod_name(pod["name"].name(), f"{pod['namespace'].text()}/{pod['name'].name()}")
            group = self._with_likely_tolerations(group, name, endured, selected_too=True)
            yield Pod(name, evolve(group, duration=self.draft.duration))

    def _with_likely_tolerations(
        self, group: PodGroup, name: str, endured: set[Taint], *, selected_too: bool
    ) -> PodGroup:
        if self.cache.has_tolerations:
            return group
        taints = endured | self._unavoidable(group) if selected_too else endured
        if taints or self._has_taints:
            self.notes.assume(
                "The dump has no tolerations. A waiting pod tolerates the taints of the nodes that its app runs on "
                "and, unless its log blames a taint, those that all the nodes it selects have",
                name,
            )
        tolerations = tuple(Toleration(key) for key in sorted({taint.key for taint in taints}))
        return evolve(group, constraints=evolve(group.constraints, tolerations=tolerations)) if taints else group

    @cached_property
    def _has_taints(self) -> bool:
        return any(node.taints for node in self.draft.nodes.values())

    def _unavoidable(self, group: PodGroup) -> set[Taint]:
        """The taints that every node has which it selects and which has the resources that it asks for."""
        key = group.constraints, frozenset(name for name, amount in group.resources.items() if amount)
        if key not in self._taints_selected:
            nodes = (node for node in self.draft.nodes.values() if key[1] <= node.capacity.keys())
            selected = [set(node.taints) for node in nodes if group.constraints.selects(node.name, node.labels)]
            self._taints_selected[key] = set.intersection(*selected) if selected else set()
        return self._taints_selected[key]

    def _gang(self, app: AppState, asks: list[AskState], placeholders: list[PodGroup]) -> Gang:
        annotations = {key: value for ask in asks for key, value in self.cache.annotations(ask).items()}
        if not annotations:
            self.notes.assume("A gang is soft, with the default timeout of 15m", app.id)
        hard, timeout = shim.gang_terms(annotations, self.notes, app.id)
        spent = max((self._age(ask.created) for ask in asks if ask.placeholder and ask.node), default=0)
        return Gang(tuple(placeholders), hard, max(SECOND, timeout - spent))

    def _queue_tags(self, queue: QueueState | None) -> Iterator[tuple[str, str]]:
        """A queue that is not in the config gets its limits back as it got them from its namespace."""
        if queue is None or (queue.managed and not queue.draining) or queue.templated:
            return
        for key, amounts in (("quota", queue.maximum), ("guaranteed", queue.guarantee)):
            if amounts:
                yield f"namespace.resource{key}", shim.resource_tag(amounts)
        if queue.max_apps:
            yield "namespace.resourcemaxapps", str(queue.max_apps)
