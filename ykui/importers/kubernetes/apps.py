"""Sorts pods into those of YuniKorn and those of other schedulers, and adds both to the draft."""

import math
from collections import defaultdict
from collections.abc import Iterator

from attrs import evolve, frozen

from yksched.errors import InputError, Problem
from yksched.resources import nonzero, times, total
from yksched.scenario.model import MAX_APPS, AppGroup, Gang, NodePerPod, PodGroup
from ykui.importers.draft import Draft, unused
from ykui.importers.finishing import Pod, fold_placeholders, fold_pods
from ykui.importers.kubernetes import shim as gangs
from ykui.importers.kubernetes import shim as identity
from ykui.importers.kubernetes.cluster import Cluster
from ykui.importers.kubernetes.manifest import Manifest
from ykui.importers.kubernetes.pods import Pods
from ykui.importers.kubernetes.shim import ShimSettings, namespace_tags, shim_settings

# WAS importers.kubernetes.apps.grouping
# Decides which pods are one app, and what each app is called.
#
# Pods with the same app id are one app, as in the shim. `building.py` makes a scenario's app of each `Members`.
# One `Pods` is a set of like pods of one Kubernetes object, which is its `owner`.


@frozen
class Members:
    """The pods of one app, in the order of their creation. A `count` says how many like apps this stands for."""

    id: str
    pods: list[Pods]
    count: int | None = None


def group_by_app(all_pods: list[Pods], settings: ShimSettings, draft: Draft) -> Iterator[Members]:
    """The apps, in the order of their first pods."""
    # Spark would put a unique id in place of SPARK_APP_ID, and the shim the pod's uid in place of UNIQUE_ENDING.
    # For an id with one of these, the key has the owner too, to keep apps apart.
    by_app: defaultdict[tuple[str, Manifest | None], list[Pods]] = defaultdict(list)
    for pods in all_pods:
        app_id = identity.app_id(
            pods.labels, pods.annotations, pods.owner.namespace, generate_unique=settings.unique_app_ids
        )
        if identity.SPARK_APP_ID in app_id or app_id.endswith(identity.UNIQUE_ENDING):
            by_app[app_id, pods.owner].append(pods)
        else:
            by_app[app_id, None].append(pods)

    in_dump = set(draft.apps)  # Any app that the draft has by now comes from a state dump.
    taken = in_dump | {app_id for app_id, owner in by_app if owner is None}
    for (app_id, owner), members in by_app.items():
        if owner is not None and identity.SPARK_APP_ID in app_id:
            name = app_id.replace(identity.SPARK_APP_ID, owner.name)
            yield Members(_claim(name, owner, taken), members)
        elif owner is not None:
            yield from _one_app_for_each_pod(app_id, owner, members, taken, draft)
        else:
            yield from _unless_in_dump(Members(app_id, members), in_dump, draft)


def _unless_in_dump(members: Members, in_dump: set[str], draft: Draft) -> Iterator[Members]:
    """Gives the app, unless a state dump has one with its id already."""
    if members.id in in_dump:
        draft.notes.omit("Manifests of apps that the state dump has already", members.id)
        return
    titles = list(dict.fromkeys(pods.owner.title for pods in members.pods if pods.created is None))
    if len(titles) > 1:
        for title in titles:
            draft.notes.assume(f"These have one app id, so they are the one app {members.id}, as in YuniKorn", title)
    yield members


def _claim(app_id: str, owner: Manifest, taken: set[str]) -> str:
    """Returns an id that no other app has, and adds it to `taken`. The namespace is put in front if that is needed."""
    if app_id in taken:
        app_id = unused(f"{owner.namespace}-{app_id}", taken)
    taken.add(app_id)
    return app_id


def _one_app_for_each_pod(
    app_id: str, owner: Manifest, members: list[Pods], taken: set[str], draft: Draft
) -> Iterator[Members]:
    """Makes each pod an app of its own. The shim does that with the setting generateUniqueAppId."""
    if members[0].is_pod_object:
        name = identity.with_uid(app_id, owner.metadata["uid"].text(owner.name))
        if name not in draft.apps:
            name = _claim(name, owner, taken)
        yield from _unless_in_dump(Members(name, members), draft.apps.keys() & {name}, draft)
        return

    draft.notes.assume("Each pod is an app of its own, because of generateUniqueAppId", owner.title)
    groups = {pods.group.name: pods.group for pods in members}
    for pods in members:
        group = pods.group
        # These say which group the pods wait for, which they end with, and how many may share a node.
        # They work only inside one app, so they are dropped.
        if group.after or group.until or group.max_per_node:
            remark = "Waiting for each other, and keeping apart, among pods that are apps of their own"
            draft.notes.omit(remark, owner.title)
        alone = pods.changed(count=1, after=None, until=None, max_per_node=0, delay=0)
        if group.until:
            alone = alone.changed(duration=draft.options.duration)
        alone = evolve(alone, owner=evolve(owner, arrival=owner.arrival + _earliest_arrival(group, groups)))
        name = owner.name
        if not group.name.startswith(owner.name):
            name = f"{owner.name}-{group.name}"
        elif len(members) > 1:
            name = group.name
        yield Members(_claim(identity.with_uid(app_id, name), owner, taken), [alone], group.count)


def _earliest_arrival(group: PodGroup, groups: dict[str, PodGroup]) -> int:
    """How long after its owner the group would arrive, if no pod before it had to wait."""
    arrival = group.delay
    while group.after in groups:
        group = groups[group.after]
        arrival += group.delay
    return arrival


# WAS importers.kubernetes.apps.building
# Builds one app of a scenario from its pods.
#
# `gathering.py` calls it for each app. One `Pods` is a set of like pods of one Kubernetes object, which is its `owner`.
# Its `group` is the scenario's group for those pods. Its `created` is None unless it comes from a real cluster.
# `Members` has all the `Pods` of one app. A `Pod` is one pod with a name, before like pods are folded into groups.
# `Pods.node` is the node on which they run already, if any. A group's `running_on` has its pods that have such a node.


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


# WAS importers.kubernetes.apps.copies
# Repeats the apps of manifests, for --copies and --every. `gathering.py` calls it for each app.


def copies_of(app: AppGroup, members: Members, draft: Draft) -> list[AppGroup]:
    """The entries for --copies copies of the app, which arrive --every apart. `members` has the app's pods.

    One entry with a `count` stands for that number of like apps. An app that is in the cluster already is not repeated.
    """
    copies, every = draft.options.copies, draft.options.every
    if copies == 1:
        return [app]
    if any(_is_in_place(pods) for pods in members.pods):
        draft.notes.omit("Copies of apps that are in the cluster already, or that are tied to nodes", app.id)
        return [app]
    draft.notes.assume("Each copy is an app of its own, as if it were given a new app id")
    # Copies cannot share the names of their pods, so the names are dropped.
    app = evolve(app, pods=tuple(evolve(group, names=()) for group in app.pods))
    if app.count is None:
        return [evolve(app, count=copies, every=every)]

    # The entry stands for several apps already, so each copy needs its own entry.
    if len(draft.apps) + copies * app.count > MAX_APPS:
        raise InputError(Problem("--copies", f"that makes more apps than the limit of {MAX_APPS:,}"))
    return [
        evolve(app, id=unused(f"{app.id}-copy{number}", draft.apps), at=app.at + number * every)
        for number in range(copies)
    ]


def _is_in_place(pods: Pods) -> bool:
    """Whether the pods come from a cluster, or are tied to a node."""
    return pods.created is not None or pods.node is not None or pods.group.required_node is not None


# WAS importers.kubernetes.apps.gathering
# Sorts pods into those of YuniKorn and those of other schedulers, and adds both to the draft.
#
# This is the last part of importing manifests. YuniKorn's pods become apps, and the others only take room on nodes.
# One `Pods` is a set of like pods of one Kubernetes object, which is its `owner`.
# Its `created` and `scheduled` are times on a real cluster's clock. They are None for pods that are still to be
# created.
# The owner's `arrival` is the time at which it is created in the scenario.


def add_apps(cluster: Cluster, all_pods: list[Pods]) -> None:
    draft = cluster.draft
    settings = shim_settings(draft)
    yunikorns = []
    for pods in sorted(all_pods, key=_order_of_creation):
        if not pods.group.count:
            continue
        if _is_yunikorns(cluster, settings, pods):
            yunikorns.append(_without_unknown_node(draft, pods))
        else:
            occupy_node(draft, pods)

    builder = AppBuilder(cluster, settings, now=_latest_moment(all_pods))
    for members in group_by_app(yunikorns, settings, draft):
        # This gives only the app itself, unless the user asks for more with --copies.
        for app in copies_of(builder.app(members), members, draft):
            draft.apps[app.id] = app


def _order_of_creation(pods: Pods) -> tuple[int, float]:
    """A sort key: by arrival, and then pods from a cluster before new ones.

    The order matters, because an app's first pod decides its queue, its user and its gang.
    """
    if pods.created is None:
        return pods.owner.arrival, math.inf
    return pods.owner.arrival, pods.created


def _latest_moment(all_pods: list[Pods]) -> int:
    """The last time at which a pod was created or got its node. It becomes time 0."""
    return max((max(pods.created or 0, pods.scheduled or 0) for pods in all_pods), default=0)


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
    """Adds the requests of another scheduler's pods to what is occupied on their node."""
    node = draft.nodes.get(pods.node or pods.group.required_node or "")
    if node is None:
        draft.notes.omit("Pods that YuniKorn does not schedule, and that are on no node given", pods.owner.title)
        return
    draft.notes.assume("Other schedulers' pods occupy their nodes for ever", pods.owner.name)
    occupied = total((node.occupied, times(pods.group.resources, pods.group.count)))
    draft.nodes[node.name] = evolve(node, occupied=nonzero(occupied))


def _without_unknown_node(draft: Draft, pods: Pods) -> Pods:
    """If the pods name a node that the draft does not have, they become pods that wait for any node."""
    if not draft.lacks_node(pods.node or pods.group.required_node):
        return pods
    draft.notes.assume("These wait for any node, since their own is not given", pods.owner.name)
    return evolve(pods.changed(required_node=None, daemon_set=None), node=None)
