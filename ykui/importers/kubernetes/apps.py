"""Gathers YuniKorn's pods into apps, as the shim does. The pods of other schedulers only take room on nodes."""

import math
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from attrs import evolve, frozen

from yksched.resources import nonzero, times, total
from yksched.scenario.apps import AppGroup, Gang, NodePerPod, PodGroup
from yksched.scenario.values import numbered
from ykui.importers.draft import Draft, unused
from ykui.importers.folding import Pod, fold_placeholders, fold_pods
from ykui.importers.kubernetes.cluster import Cluster
from ykui.importers.kubernetes.gangs import read_gang_terms, read_task_groups, time_left
from ykui.importers.kubernetes.ordering import NewApp, add_in_order
from ykui.importers.kubernetes.pods import Pods, tolerating_its_devices
from ykui.importers.kubernetes.shim import ShimSettings, namespace_tags, read_user, shim_settings
from ykui.importers.kubernetes.workloads.argo import step_pods
from ykui.importers.kubernetes.workloads.ray import in_a_shared_app
from ykui.importers.kubernetes.workloads.schedules import fold_runs
from ykui.importers.kubernetes.workloads.spark import SPARK_APP_ID
from ykui.importers.notes import COST, PREEMPTIONS, SHARED_BACKOFF_LIMIT, WAITS
from ykui.kubernetes import metadata
from ykui.kubernetes.metadata import TASK_GROUP_NAME, TASK_GROUPS, UNIQUE_ENDING, is_placeholder, with_uid
from ykui.kubernetes.objects import Manifest


@frozen
class Members:
    """The pods of one app, in the order of their creation."""

    id: str
    pods: list[Pods]
    count: int | None = None  # How many identical apps this stands for.


def add_apps(cluster: Cluster, all_pods: list[Pods], now: int) -> None:
    """`now` is the last moment at which one of the pods was created in a cluster, or got its node."""
    draft = cluster.draft
    settings = shim_settings(draft)
    yunikorns = []
    for pods in sorted(all_pods, key=_order_of_creation):
        if not pods.group.most_pods:
            continue
        if _is_yunikorns(cluster, settings, pods):
            yunikorns.append(_without_unknown_node(draft, pods))
        else:
            occupy_node(draft, pods)

    builder = AppBuilder(cluster, settings, now)
    new_apps = [
        NewApp(builder.app(members), members.pods[0].owner.step, any(map(_is_in_place, members.pods)))
        for members in group_by_app(yunikorns, settings, draft)
    ]
    add_in_order(new_apps, draft)


def _order_of_creation(pods: Pods) -> tuple[int, float]:
    """By arrival, and then pods from a cluster before new ones."""
    return pods.owner.arrival, math.inf if pods.created is None else pods.created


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
    """Add the requests of another scheduler's pods to what is occupied on their node."""
    node = draft.nodes.get(pods.node or pods.group.required_node or "")
    if node is None:
        draft.notes.omit("Pods that YuniKorn does not schedule, and that are on no node given", pods.owner.title)
        return
    draft.notes.assume("Other schedulers' pods occupy their nodes for ever", pods.owner.name, touches=WAITS + COST)
    occupied = total((node.occupied, times(pods.group.resources, pods.group.count)))
    draft.nodes[node.name] = evolve(node, occupied=nonzero(occupied))


def _without_unknown_node(draft: Draft, pods: Pods) -> Pods:
    if not draft.lacks_node(pods.node or pods.group.required_node):
        return pods
    draft.notes.assume("These wait for any node, since their own is not given", pods.owner.name, touches=WAITS)
    return evolve(pods.changed(required_node=None, daemon_set=None), node=None)


def group_by_app(all_pods: list[Pods], settings: ShimSettings, draft: Draft) -> Iterator[Members]:
    """The apps, in the order of their first pods."""
    by_id: defaultdict[str, list[Pods]] = defaultdict(list)
    ids = []
    for pods in all_pods:
        namespace = pods.owner.namespace
        ids.append(metadata.app_id(pods.labels, pods.annotations, namespace, generate_unique=settings.unique_app_ids))
        by_id[ids[-1]].append(pods)
    trainings = {app_id: {pods.owner for pods in each if pods.group.together} for app_id, each in by_id.items()}
    by_app: defaultdict[tuple[str, Manifest | None], list[Pods]] = defaultdict(list)
    for app_id, pods in zip(ids, all_pods, strict=True):
        # Spark and the shim make some ids unique. Steps wait for each other only as apps, and ranks only within one.
        is_apart = SPARK_APP_ID in app_id or app_id.endswith(UNIQUE_ENDING) or pods.owner.step is not None
        is_apart = is_apart or (len(trainings[app_id]) > 1 and pods.owner in trainings[app_id])
        by_app[app_id, pods.owner if is_apart else None].append(pods)

    in_dump = set(draft.apps)
    taken = {app.id for app in draft.all_apps} | {app_id for app_id, owner in by_app if owner is None}
    for (app_id, owner), members in by_app.items():
        if owner is None:
            yield from _unless_in_dump(Members(app_id, members), in_dump, draft)
        elif SPARK_APP_ID in app_id:
            # A generateName is the same in every run of a workflow, but the step's name is not.
            name = owner.step.name if owner.step and not owner.metadata["name"] else owner.name
            yield Members(_claim(app_id.replace(SPARK_APP_ID, name), owner, taken), members)
        elif app_id.endswith(UNIQUE_ENDING) and not (owner.step and owner.kind == step_pods.KIND):
            yield from _one_app_for_each_pod(app_id, owner, members, taken, draft)
        else:
            yield _split_off(app_id, owner, members, taken, draft)


def _split_off(app_id: str, owner: Manifest, members: list[Pods], taken: set[str], draft: Draft) -> Members:
    """An app for one step or one training job, which in YuniKorn may be a part of a larger one."""
    if not app_id.endswith(UNIQUE_ENDING):
        remark = "Each step or training job is an app of its own. In YuniKorn, those with one app id are one app"
        draft.notes.assume(remark, app_id, touches=WAITS)
    step = owner.step
    name = _claim(step.name if step else owner.name, owner, taken, step.count if step else None)
    return Members(name, members, step.count if step else None)


def _unless_in_dump(members: Members, in_dump: set[str], draft: Draft) -> Iterator[Members]:
    if members.id in in_dump:
        draft.notes.skip("Manifests of apps that the state dump has already", members.id)
        return
    titles = list(dict.fromkeys(pods.owner.title for pods in members.pods if pods.created is None))
    if len(titles) > 1:
        for title in titles:
            draft.notes.assume(f"These have one app id, so they are the one app {members.id}, as in YuniKorn", title)
    yield members


def _claim(app_id: str, owner: Manifest, taken: set[str], count: int | None = None) -> str:
    """An id that no other app has, which is added to `taken`. The namespace is put in front if necessary."""
    if not taken.isdisjoint((app_id, *numbered(app_id, count))):
        taken.add(app_id)
        app_id = unused(f"{owner.namespace}-{app_id}", taken)
    taken.update((app_id, *numbered(app_id, count)))
    return app_id


def _one_app_for_each_pod(
    app_id: str, owner: Manifest, members: list[Pods], taken: set[str], draft: Draft
) -> Iterator[Members]:
    """What the shim does with the setting generateUniqueAppId."""
    if members[0].is_pod_object:
        name = with_uid(app_id, owner.metadata["uid"].text(owner.name))
        if name not in draft.apps:
            name = _claim(name, owner, taken)
        yield from _unless_in_dump(Members(name, members), draft.apps.keys() & {name}, draft)
        return

    draft.notes.assume("Each pod is an app of its own, because of generateUniqueAppId", owner.title)
    groups = {pods.group.name: pods.group for pods in members}
    for pods in members:
        group = pods.group
        if group.after or group.until or group.together or group.max_per_node:  # These work only within one app.
            remark = "Waiting for each other, and keeping apart, among pods that are apps of their own"
            draft.notes.omit(remark, owner.title)
        alone = pods.changed(count=1, after=None, until=None, linger=0, together=False, max_per_node=0, delay=0)
        if group.until:
            alone = alone.changed(duration=draft.options.duration)
        alone = evolve(alone, owner=evolve(owner, arrival=owner.arrival + _earliest_arrival(group, groups)))
        name = _name_of_lone_pods(owner.name, group.name, has_siblings=len(members) > 1)
        yield Members(_claim(with_uid(app_id, name), owner, taken), [alone], group.count)


def _name_of_lone_pods(owner: str, group: str, *, has_siblings: bool) -> str:
    if not group.startswith(owner):
        return f"{owner}-{group}"
    return group if has_siblings else owner


def _earliest_arrival(group: PodGroup, groups: dict[str, PodGroup]) -> int:
    """How long after its owner the group would arrive, if no pod before it had to wait."""
    arrival = group.delay
    while group.after in groups:
        group = groups[group.after]
        arrival += group.delay
    return arrival


class AppBuilder(NamedTuple):
    """Makes the scenario's entry for an app."""

    cluster: Cluster
    settings: ShimSettings
    now: int  # The time on the cluster's clock that becomes time 0.

    def app(self, members: Members) -> AppGroup:
        first = members.pods[0]
        has_one_owner = all(pods.owner is first.owner for pods in members.pods)
        if not has_one_owner:
            members = evolve(members, pods=[in_a_shared_app(self.cluster, pods) for pods in members.pods])
        app = self.without_pods(members)
        app = evolve(app, pods=self._pod_groups(members, app.gang))
        if has_one_owner:
            return evolve(
                app,
                backoff_limit=first.backoff_limit,
                ignores_disruptions=first.ignores_disruptions,
                restart=first.starts_over,
            )
        if any(pods.backoff_limit is not None for pods in members.pods):
            self.cluster.notes.omit(SHARED_BACKOFF_LIMIT, members.id, touches=PREEMPTIONS)
        if any(pods.starts_over for pods in members.pods):
            self.cluster.notes.omit("The restart of Spark jobs that share an app", members.id, touches=PREEMPTIONS)
        return app

    def without_pods(self, members: Members, *, is_past: bool = False) -> AppGroup:
        """The app's queue, user and gang, which its first pod decides. Upstream: getAppMetadata.

        The pods of an app that `is_past` count as they were created, without their nodes.
        """
        first = members.pods[0]
        notes = self.cluster.notes
        queue = metadata.queue(first.labels, first.annotations)
        if any(metadata.queue(pods.labels, pods.annotations) not in ("", queue) for pods in members.pods):
            remark = "Queues that only an app's later pods ask for, which YuniKorn ignores"
            notes.skip(remark, members.id)
        # The admission controller makes whoever creates a pod its user. For a pod that exists, that is done already.
        is_caller_recorded = self.settings.records_the_caller and first.created is None
        user = read_user(first.labels, first.annotations, notes, members.id, is_caller_recorded=is_caller_recorded)
        return AppGroup(
            id=members.id,
            count=members.count,
            at=first.owner.arrival,
            queue=queue,
            user=user.name,
            groups=user.groups,
            tags=self._tags(first, is_running=bool(first.node) and not is_past),
            gang=self._gang(members, is_running=not is_past and any(pods.node for pods in members.pods)),
            pods=(),
        )

    def _tags(self, first: Pods, *, is_running: bool) -> dict[str, str]:
        namespace = first.owner.namespace
        tags = namespace_tags(namespace, self.cluster.namespace_annotations.get(namespace, {}), self.cluster.notes)
        if is_running:
            # With this tag, an app that no rule places goes to the recovery queue, and is not rejected.
            tags["application.create.force"] = "true"
        return tags

    def _gang(self, members: Members, *, is_running: bool) -> Gang | None:
        """From the placeholders that exist, or else from the task groups."""
        notes = self.cluster.notes
        first = members.pods[0]
        if self.settings.gangs_disabled:
            if first.task_groups or TASK_GROUPS in first.annotations:
                notes.skip("Gangs, because of service.disableGangScheduling", members.id)
            return None
        placeholders = [pods for pods in members.pods if _is_placeholder(pods)]
        if placeholders:
            task_groups = tuple(fold_placeholders(map(self._placeholder, placeholders)))
        elif is_running:
            return None  # It has gathered, and has used its placeholders.
        else:
            task_groups = self._planned_task_groups(members)
        if not task_groups:
            return None
        terms = read_gang_terms(first.annotations, notes, members.id)
        placed_at = [pods.scheduled for pods in placeholders if pods.node]
        return Gang(task_groups, terms.hard, time_left(terms.timeout, placed_at, self.now, notes, members.id))

    def _planned_task_groups(self, members: Members) -> tuple[PodGroup, ...]:
        """The placeholders that the shim will make. They have the PriorityClass of the first pod."""
        notes = self.cluster.notes
        first = members.pods[0]
        planned = first.task_groups or read_task_groups(first.annotations, notes, members.id)
        if not all(group.count for group in planned):
            notes.skip("A gang that YuniKorn drops, because a group has no members (minReplicas: 0)", members.id)
            return ()
        is_on_a_later_pod = any(pods.task_groups or TASK_GROUPS in pods.annotations for pods in members.pods)
        if is_on_a_later_pod and not planned and TASK_GROUPS not in first.annotations:
            notes.skip("Task groups that only an app's later pods have, which YuniKorn ignores", members.id)
        defaults = self.cluster.default_requests.get(first.owner.namespace, {})
        return tuple(
            evolve(
                tolerating_its_devices(group, notes),
                resources=defaults | group.resources,
                priority=first.priority_class.value,
                may_preempt=first.priority_class.may_preempt,
                preemptible=group.preemptible and first.priority_class.preemptible,
            )
            for group in planned
        )

    def _placeholder(self, pods: Pods) -> Pod:
        """A placeholder that exists in the cluster."""
        task_group = pods.annotations.get(TASK_GROUP_NAME, "gang")
        group = PodGroup(
            name="",
            resources=pods.group.resources,
            priority=pods.group.priority,
            may_preempt=pods.group.may_preempt,
            preemptible=pods.group.preemptible,
            evictable=pods.group.evictable,
            constraints=pods.group.constraints,
            task_group=task_group,
            placeholder=True,
        )
        return self._named_pod(evolve(pods, group=group), is_held=False)

    def _pod_groups(self, members: Members, gang: Gang | None) -> tuple[PodGroup, ...]:
        """The groups of real pods: first Pod objects, folded, and then the groups that other objects make."""
        placeholders = gang.task_groups if gang else ()
        task_groups = {group.task_group for group in placeholders}
        is_gathering = any(group.running_on.pods < group.count for group in placeholders)
        app_arrival = members.pods[0].owner.arrival

        real = [_as_member(pods, task_groups, app_arrival) for pods in members.pods if not _is_placeholder(pods)]
        taken_names = {group.name for group in placeholders}
        made = list(_with_unique_names(fold_runs([pods for pods in real if not pods.is_pod_object]), taken_names))
        named = [self._named_pod(pods, is_held=is_gathering and not pods.node) for pods in real if pods.is_pod_object]
        return *fold_pods(named, taken_names), *made

    def _named_pod(self, pods: Pods, *, is_held: bool) -> Pod:
        """A pod that `is_held` waits for its gang to gather. It has not reached the scheduler, so it has no age."""
        age = None
        if pods.created is not None and not is_held:
            age = self.now - pods.created
            self.cluster.notes.assume("Time 0 is the last moment at which a pod was created or got its node")
        name = self.cluster.draft.claim_pod_name(pods.owner.name, pods.owner.namespace)
        return Pod(name, pods.group, age, pods.node)


def _is_placeholder(pods: Pods) -> bool:
    return is_placeholder(pods.labels, pods.annotations)


def _as_member(pods: Pods, task_groups: set[str | None], app_arrival: int) -> Pods:
    """The pods in their task group, if the gang has it, and delayed if their object arrives after the app."""
    task_group = pods.annotations.get(TASK_GROUP_NAME)
    if task_group in task_groups:
        pods = pods.changed(task_group=task_group)
    if pods.group.after is None and pods.owner.arrival > app_arrival:
        pods = pods.changed(delay=pods.group.delay + pods.owner.arrival - app_arrival)
    return pods


def _with_unique_names(members: list[Pods], taken_names: set[str]) -> Iterator[PodGroup]:
    """The groups, renamed where two objects in one app use the same name. `after` and `until` follow the new names."""
    new_names: dict[tuple[Manifest, str | None], str] = {}
    for pods in members:
        name = pods.group.name
        if name in taken_names:
            name = unused(f"{pods.owner.name}-{name}", taken_names)
        taken_names.add(name)
        new_names[pods.owner, pods.group.name] = name
    for pods in members:
        group = pods.group
        if pods.node:
            group = evolve(group, running_on=NodePerPod((pods.node,), group.count))
        yield evolve(
            group,
            name=new_names[pods.owner, group.name],
            after=new_names.get((pods.owner, group.after)),
            until=new_names.get((pods.owner, group.until)),
        )


def _is_in_place(pods: Pods) -> bool:
    """Whether the pods come from a cluster, or are tied to a node."""
    return pods.created is not None or pods.node is not None or pods.group.required_node is not None
