"""Decides which pods are one app, and what each app is called.

Pods with the same app id are one app, as in the shim. `building.py` makes a scenario's app of each `Members`.
One `Pods` is a set of like pods of one Kubernetes object, which is its `owner`.
"""

from collections import defaultdict
from collections.abc import Iterator

from attrs import evolve, frozen

from yksched.scenario import PodGroup
from ykui.importers.draft import Draft, unused
from ykui.importers.kubernetes.manifest import Manifest
from ykui.importers.kubernetes.pods.making import Pods
from ykui.importers.kubernetes.shim import identity
from ykui.importers.kubernetes.shim.settings import ShimSettings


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
