"""Builds one app of a scenario from its pods.

`gathering.py` calls it for each app. One `Pods` is a set of like pods of one Kubernetes object, which is its `owner`.
Its `group` is the scenario's group for those pods. Its `created` is None unless it comes from a real cluster.
`Members` has all the `Pods` of one app. A `Pod` is one pod with a name, before like pods are folded into groups.
`Pods.node` is the node on which they run already, if any. A group's `running_on` has its pods that have such a node.
"""

from collections.abc import Iterator

from attrs import evolve, frozen

from yksched.scenario import AppGroup, Gang, NodePerPod, PodGroup
from ykui.importers.draft import unused
from ykui.importers.folding import Pod, fold_placeholders, fold_pods
from ykui.importers.kubernetes.apps.grouping import Members
from ykui.importers.kubernetes.cluster import Cluster
from ykui.importers.kubernetes.manifest import Manifest
from ykui.importers.kubernetes.pods.making import Pods
from ykui.importers.kubernetes.shim import gangs, identity
from ykui.importers.kubernetes.shim.namespaces import namespace_tags
from ykui.importers.kubernetes.shim.settings import ShimSettings


@frozen
class AppBuilder:
    """Reads an app's pods as the shim would. `now` is the time on the real cluster's clock that becomes time 0."""

    cluster: Cluster
    settings: ShimSettings
    now: int

    def app(self, members: Members) -> AppGroup:
        app = self.without_pods(members)
        return evolve(app, pods=self._pod_groups(members, app.gang))

    def without_pods(self, members: Members) -> AppGroup:
        """The app with everything except its pods. The importers of histories add their own.

        The first pod decides the queue, the user and the gang, as in the shim's getAppMetadata.
        """
        first = members.pods[0]
        notes = self.cluster.notes
        queue = identity.queue(first.labels, first.annotations)
        if any(identity.queue(pods.labels, pods.annotations) not in ("", queue) for pods in members.pods):
            notes.omit("Queues that only an app's later pods ask for, which YuniKorn ignores", members.id)
        # The admission controller makes whoever creates a pod its user. For a pod that exists, that is done already.
        is_caller_recorded = self.settings.records_the_caller and first.created is None
        user = identity.user(first.labels, first.annotations, notes, members.id, is_caller_recorded=is_caller_recorded)
        return AppGroup(
            id=members.id,
            count=members.count,
            at=first.owner.arrival,
            queue=queue,
            user=user.name,
            groups=user.groups,
            tags=self._tags(first),
            gang=self._gang(members),
            pods=(),
        )

    def _tags(self, first: Pods) -> dict[str, str]:
        namespace = first.owner.namespace
        tags = namespace_tags(namespace, self.cluster.namespace_annotations.get(namespace, {}), self.cluster.notes)
        if first.node:
            # With this tag, an app that no rule places goes to the recovery queue, and is not rejected.
            tags["application.create.force"] = "true"
        return tags

    def _gang(self, members: Members) -> Gang | None:
        """The gang, from the placeholders that exist or else from the task groups. None if the app needs no gang."""
        notes = self.cluster.notes
        first = members.pods[0]
        if self.settings.gangs_disabled:
            if first.task_groups or gangs.TASK_GROUPS in first.annotations:
                notes.omit("Gangs, because of service.disableGangScheduling", members.id)
            return None
        placeholders = [pods for pods in members.pods if _is_placeholder(pods)]
        if placeholders:
            task_groups = tuple(fold_placeholders(map(self._placeholder, placeholders)))
        elif any(pods.node for pods in members.pods):
            return None  # It has gathered, and has used its placeholders.
        else:
            task_groups = self._planned_task_groups(members)
        if not task_groups:
            return None
        terms = gangs.read_gang_terms(first.annotations, notes, members.id)
        placed_at = [pods.scheduled for pods in placeholders if pods.node]
        return Gang(task_groups, terms.hard, gangs.time_left(terms.timeout, placed_at, self.now, notes, members.id))

    def _planned_task_groups(self, members: Members) -> tuple[PodGroup, ...]:
        """The placeholders that the shim will make. They have the PriorityClass of the first pod."""
        notes = self.cluster.notes
        first = members.pods[0]
        planned = first.task_groups or gangs.read_task_groups(first.annotations, notes, members.id)
        if not all(group.count for group in planned):
            notes.omit("A gang that YuniKorn drops, because a group has no members (minReplicas: 0)", members.id)
            return ()
        is_on_a_later_pod = any(pods.task_groups or gangs.TASK_GROUPS in pods.annotations for pods in members.pods)
        if is_on_a_later_pod and not planned and gangs.TASK_GROUPS not in first.annotations:
            notes.omit("Task groups that only an app's later pods have, which YuniKorn ignores", members.id)
        defaults = self.cluster.default_requests.get(first.owner.namespace, {})
        return tuple(
            evolve(
                group,
                resources=defaults | group.resources,
                priority=first.priority_class.value,
                may_preempt=first.priority_class.may_preempt,
                preemptible=group.preemptible and first.priority_class.preemptible,
            )
            for group in planned
        )

    def _placeholder(self, pods: Pods) -> Pod:
        """A placeholder that exists in the cluster. Only its request, priority, preemption and constraints are kept."""
        task_group = pods.annotations.get(gangs.TASK_GROUP_NAME, "gang")
        group = PodGroup(
            name="",
            resources=pods.group.resources,
            priority=pods.group.priority,
            may_preempt=pods.group.may_preempt,
            preemptible=pods.group.preemptible,
            constraints=pods.group.constraints,
            task_group=task_group,
            placeholder=True,
        )
        return self._named_pod(evolve(pods, group=group), is_held=False)

    def _pod_groups(self, members: Members, gang: Gang | None) -> tuple[PodGroup, ...]:
        """The groups of real pods: first Pod objects, folded, and then the groups that other objects make."""
        placeholders: tuple[PodGroup, ...] = ()
        if gang:
            placeholders = gang.task_groups
        task_groups = {group.task_group for group in placeholders}
        is_gathering = any(group.running_on.pods < group.count for group in placeholders)
        app_arrival = members.pods[0].owner.arrival

        real = [_as_member(pods, task_groups, app_arrival) for pods in members.pods if not _is_placeholder(pods)]
        taken_names = {group.name for group in placeholders}
        made = list(_with_unique_names([pods for pods in real if not pods.is_pod_object], taken_names))
        named = [self._named_pod(pods, is_held=is_gathering and not pods.node) for pods in real if pods.is_pod_object]
        return *fold_pods(named, taken_names), *made

    def _named_pod(self, pods: Pods, *, is_held: bool) -> Pod:
        """One Pod object, with a name that no other pod has, and with its age at time 0.

        A pod that `is_held` waits for its gang to gather. It has not reached the scheduler, so it has no age.
        """
        age = None
        if pods.created is not None and not is_held:
            age = self.now - pods.created
            self.cluster.notes.assume("Time 0 is the last moment at which a pod was created or got its node")
        name = self.cluster.draft.claim_pod_name(pods.owner.name, pods.owner.namespace)
        return Pod(name, pods.group, age, pods.node)


def _is_placeholder(pods: Pods) -> bool:
    return identity.is_placeholder(pods.labels, pods.annotations)


def _as_member(pods: Pods, task_groups: set[str | None], app_arrival: int) -> Pods:
    """The pods in their task group, if the gang has it, and delayed if their object arrives after the app."""
    task_group = pods.annotations.get(gangs.TASK_GROUP_NAME)
    if task_group in task_groups:
        pods = pods.changed(task_group=task_group)
    if pods.group.after is None and pods.owner.arrival > app_arrival:
        pods = pods.changed(delay=pods.group.delay + pods.owner.arrival - app_arrival)
    return pods


def _with_unique_names(members: list[Pods], taken_names: set[str]) -> Iterator[PodGroup]:
    """The groups, each with a name of its own, which is added to `taken_names`.

    Objects that share an app may have groups of the same name.
    A group's `after` and `until` name the groups that it waits for and ends with, so they get the new names too.
    """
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
