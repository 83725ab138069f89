"""Gathering the pods of all objects into YuniKorn's apps."""

from collections import defaultdict
from collections.abc import Iterator

from attrs import evolve

from yksched.resources import nonzero, times, total
from yksched.scenario.model import AppGroup, Gang, NodePerPod, PodGroup
from ykui.importers.draft import Draft, unused
from ykui.importers.folding import Pod, fold_placeholders, fold_pods
from ykui.importers.kubernetes import shim
from ykui.importers.kubernetes.model import YUNIKORN, Cluster, Manifest, Pods
from ykui.importers.kubernetes.templates import changed

Owned = tuple[Manifest, Pods]


def add_apps(cluster: Cluster, everything: list[Owned]) -> None:
    """Time 0 is when the youngest pod was created."""
    draft = cluster.draft
    now = max((pods.created for _, pods in everything if pods.created is not None), default=0)
    by_app: defaultdict[str, list[Owned]] = defaultdict(list)
    for owner, pods in sorted(everything, key=lambda owned: now + 1 if owned[1].created is None else owned[1].created):
        if not _is_yunikorns(cluster, owner, pods):
            _add_foreign(draft, owner, pods)
        elif pods.group.count:
            app_id = shim.app_id(pods.labels, pods.annotations, owner.namespace)
            by_app[app_id].append((owner, _on_known_node(draft, owner, pods)))
    for app_id, members in by_app.items():
        if app_id in draft.apps:
            draft.notes.omit("Manifests of apps that the state dump has already", app_id)
        else:
            draft.apps[app_id] = _app(cluster, app_id, members, now)


def _is_yunikorns(cluster: Cluster, owner: Manifest, pods: Pods) -> bool:
    if pods.scheduler == "yunikorn" or pods.created is not None or not cluster.admission_controller:
        return pods.scheduler == "yunikorn"
    wish = cluster.namespaces.get(owner.namespace, {}).get(f"{YUNIKORN}namespace.enableYuniKorn", "").lower()
    taken = pods.labels.get("app") != "yunikorn" and (wish == "true" if wish else owner.namespace != "kube-system")
    if taken:
        cluster.draft.notes.assume(
            "The admission controller gives these to YuniKorn (see --no-admission-controller)", str(owner)
        )
    return taken


def _add_foreign(draft: Draft, owner: Manifest, pods: Pods) -> None:
    node = draft.nodes.get(pods.node or pods.group.required_node or "")
    if node is None:
        draft.notes.omit("Other schedulers' pods that are on no node given", owner.name)
        return
    draft.notes.assume("Other schedulers' pods occupy their nodes for ever", owner.name)
    occupied = total((node.occupied, times(pods.group.resources, pods.group.count)))
    draft.nodes[node.name] = evolve(node, occupied=nonzero(occupied))


def _on_known_node(draft: Draft, owner: Manifest, pods: Pods) -> Pods:
    if not draft.knows(pods.node or pods.group.required_node):
        draft.notes.assume("These wait for any node, since their own is not given", owner.name)
        return evolve(changed(pods, required_node=None), node=None)
    return pods


def _app(cluster: Cluster, app_id: str, members: list[Owned], now: int) -> AppGroup:
    """The first pod settles the queue, the user and the gang, and is the originator."""
    (owner, first), notes = members[0], cluster.draft.notes
    if first.group.count == 1:
        members[0] = owner, changed(first, originator=True)
    else:
        notes.omit("Which of an app's like pods is its originator", app_id)
    if len({shim.queue(pods.labels, pods.annotations) for _, pods in members} - {""}) > 1:
        notes.omit("Queues other than that of an app's first pod, as in YuniKorn", app_id)
    tags = shim.namespace_tags(owner.namespace, cluster.namespaces.get(owner.namespace, {}), notes)
    tags |= {"application.create.force": "true"} if first.node else {}
    user, groups = shim.user(first.labels, first.annotations, notes, app_id)
    gang = _gang(cluster, app_id, members, now)
    pods, queue = _pod_groups(cluster.draft, members, gang, now), shim.queue(first.labels, first.annotations)
    return AppGroup(app_id, pods, queue=queue, user=user, groups=groups, tags=tags, gang=gang)


def _pod_groups(draft: Draft, members: list[Owned], gang: Gang | None, now: int) -> tuple[PodGroup, ...]:
    placeholders = gang.task_groups if gang else ()
    task_groups, taken = {group.task_group for group in placeholders}, {group.name for group in placeholders}
    gathering = any(group.running_on.pods < group.count for group in placeholders)
    real = [(owner, _in_task_group(pods, task_groups)) for owner, pods in members if not _is_placeholder(pods)]
    made = list(_made_by_controllers([(owner, pods) for owner, pods in real if pods.name is None], taken))
    bare = [_pod(draft, owner, pods, None if gathering and not pods.node else now) for owner, pods in real if pods.name]
    return *fold_pods(bare, taken), *made


def _is_placeholder(pods: Pods) -> bool:
    return shim.is_placeholder(pods.labels, pods.annotations)


def _as_placeholder(pods: Pods) -> Pods:
    return changed(pods, task_group=pods.annotations.get(f"{YUNIKORN}task-group-name", "gang"), placeholder=True)


def _in_task_group(pods: Pods, known: set[str | None]) -> Pods:
    name = pods.annotations.get(f"{YUNIKORN}task-group-name")
    return changed(pods, task_group=name if name in known else None)


def _pod(draft: Draft, owner: Manifest, pods: Pods, now: int | None) -> Pod:
    age = None if now is None or pods.created is None else now - pods.created
    if age is not None:
        draft.notes.assume("Time 0 is when the youngest pod was created")
    return Pod(draft.claim_pod_name(owner.name, f"{owner.namespace}/{owner.name}"), pods.group, age, pods.node)


def _made_by_controllers(members: list[Owned], taken: set[str]) -> Iterator[PodGroup]:
    """Objects that share an app may have groups of the same name."""
    renamed: dict[tuple[int, str | None], str] = {}
    for owner, pods in members:
        name = pods.group.name
        renamed[id(owner), name] = unused(f"{owner.name}-{name}" if name in taken else name, taken)
        taken.add(renamed[id(owner), name])
    for owner, pods in members:
        group = pods.group
        after, until = (renamed.get((id(owner), each)) for each in (group.after, group.until))
        running_on = NodePerPod((pods.node,), group.count) if pods.node else NodePerPod()
        yield evolve(group, name=renamed[id(owner), group.name], after=after, until=until, running_on=running_on)


def _gang(cluster: Cluster, app_id: str, members: list[Owned], now: int) -> Gang | None:
    first, notes = members[0][1], cluster.draft.notes
    live = [_pod(cluster.draft, owner, _as_placeholder(pods), now) for owner, pods in members if _is_placeholder(pods)]
    if live:
        groups = tuple(fold_placeholders(live))
        notes.assume("A gang's timeout starts afresh", app_id)
    elif any(pods.node for _, pods in members):
        return None  # It has gathered, and used its placeholders.
    else:
        planned = first.task_groups or shim.task_groups(first.annotations, notes, app_id)
        groups = tuple(evolve(group, priority=first.group.priority) for group in planned)
    if not all(group.count for group in groups):
        notes.omit(
            "A gang with a group of no members (minReplicas: 0), for which YuniKorn drops the whole gang", app_id
        )
        return None
    return Gang(groups, *shim.gang_terms(first.annotations, notes, app_id)) if groups else None
