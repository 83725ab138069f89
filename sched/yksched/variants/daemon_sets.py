"""DaemonSets follow the nodes: a node that is added gets their pods, and one that is taken away takes them along."""

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterator, Sequence
from typing import NamedTuple

from attrs import evolve

from yksched.constraints import Constraints
from yksched.scenario.apps import AppGroup, NodePerPod, PodGroup
from yksched.scenario.events import RemoveNode
from yksched.scenario.model import Scenario
from yksched.scenario.nodes import NodeGroup


class Member(NamedTuple):
    """A DaemonSet's pods on one node."""

    app_id: str
    pods: PodGroup


def never_ends(pods: PodGroup) -> bool:
    if pods.spark or pods.until is not None:
        return False
    return pods.duration is None and all(each is None for each in pods.durations)


def find_daemon_sets(scenario: Scenario) -> list[list[Member]]:
    """The members of each DaemonSet. They may be in several apps, since the shim can make an app of each pod.

    Older imports have no mark. There, identical pods that require their nodes count as one if any of them never ends,
    and if they are on several nodes or on the only node of an entry.
    """
    families: dict[Hashable, list[Member]] = defaultdict(list)
    for app in scenario.apps:
        for pods in app.pods:
            if pods.daemon_set or pods.required_node:
                kind = pods.daemon_set.name if pods.daemon_set else (frozenset(pods.resources.items()), pods.priority)
                families[app.queue, app.tags.get("namespace"), kind].append(Member(app.id, pods))
    lone_nodes = {group.names()[0] for group in scenario.nodes if group.size == 1}
    return [members for members in families.values() if _is_daemon_set(members, lone_nodes)]


def _is_daemon_set(members: Sequence[Member], lone_nodes: set[str]) -> bool:
    if members[0].pods.daemon_set:
        return True
    nodes = {member.pods.required_node for member in members}
    return any(never_ends(member.pods) for member in members) and (len(nodes) > 1 or nodes <= lone_nodes)


def apps_following(
    scenario: Scenario, daemon_sets: Sequence[Sequence[Member]], nodes: Sequence[NodeGroup], gone: Collection[str]
) -> Iterator[AppGroup]:
    """The scenario's apps for these `nodes`, which replace its own entry by entry. An app with no pods left is gone."""
    lost_in_run = {event.change.name for event in scenario.events if isinstance(event.change, RemoveNode)}
    added: dict[str, list[PodGroup]] = defaultdict(list)
    removed: dict[str, set[str]] = defaultdict(set)
    for members in daemon_sets:
        for app_id, pods in members:
            if pods.required_node in gone:
                removed[app_id].add(pods.name)
        for old, new in zip(scenario.nodes, nodes, strict=True):
            if new.size > old.size:
                for app_id, pods in _new_members(members, old, new, lost_in_run):
                    added[app_id].append(pods)

    for app in scenario.apps:
        if app.id not in added and app.id not in removed:
            yield app
            continue
        kept = [pods for pods in app.pods if pods.name not in removed[app.id]]
        if kept or added[app.id]:
            yield evolve(app, pods=(*kept, *_with_unique_names(added[app.id], app)))


def _new_members(members: Sequence[Member], old: NodeGroup, new: NodeGroup, lost_in_run: set[str]) -> Iterator[Member]:
    """Each added node gets the pods that one of the old nodes has, if possible a node of the same entry."""
    old_names = set(old.names())
    siblings = [member for member in members if member.pods.required_node in old_names]
    mark = members[0].pods.daemon_set
    wanted = mark.nodes if mark else None
    # An imported pool has its DaemonSets in `occupied`.
    if not siblings and (wanted is None or old.autoscale):
        return
    # The pods of a node that is lost during the run end early, so that is a poor model.
    model = min(siblings or members, key=lambda member: member.pods.required_node in lost_in_run)
    on_model = [member for member in members if member.pods.required_node == model.pods.required_node]
    for name, node_type in list(new.first_nodes().items())[old.size :]:
        labels = {**new.labels, **node_type.labels}
        if wanted is None or (wanted.selects(name, labels) and not wanted.untolerated(new.taints)):
            yield from (Member(app_id, _moved_to(name, pods, wanted)) for app_id, pods in on_model)


def _moved_to(node: str, pods: PodGroup, wanted: Constraints | None) -> PodGroup:
    stem = pods.name.removesuffix(f"-{pods.required_node}")
    count = pods.count or 1  # A DaemonSet that has no node yet is a group of 0.
    is_running = pods.running_on.pods > 0
    return evolve(
        pods,
        name=f"{stem}-{node}".replace("/", "-"),
        count=count,
        required_node=node,
        constraints=Constraints(tolerations=(wanted or pods.constraints).tolerations),
        running_on=NodePerPod((node,), count) if is_running else NodePerPod(),
        reserved_on=NodePerPod(),
        ages=pods.ages if is_running else (),
        names=(),
        originator=False,
        has_preempted=False,
    )


def _with_unique_names(groups: Sequence[PodGroup], app: AppGroup) -> Iterator[PodGroup]:
    taken = {pods.name for pods in app.all_groups}
    for pods in groups:
        name = pods.name
        while name in taken:
            name += "+"
        taken.add(name)
        yield evolve(pods, name=name)
