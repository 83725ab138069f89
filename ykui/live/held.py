"""The real pods of a gang, which the shim holds back until every placeholder has a node. Only a dump lists them.

ykui shows them among the pending pods of a live cluster or a recording, although the core has no ask for them yet.
"""

from yksched.scenario import PodGroup
from ykui.importers.dump.records import AppState, AskState
from ykui.importers.dump.shim_cache import ShimCache
from ykui.importers.items import Item
from ykui.importers.kubernetes.timestamps import timestamp_ms
from ykui.importers.notes import Notes


def held_pods(app: AppState, cache: ShimCache) -> list[AskState]:
    """The app's held pods, each as the ask that it will become. `cache` is the shim's part of a dump."""
    if not any(ask.placeholder for ask in app.pending):
        return []
    known = {ask.key for ask in (*app.pending, *app.running)}
    # `Notes` collects the remarks of an import. Nobody needs them here.
    return [_as_ask(pod, group, app) for pod, group in cache.held_back(app.id, known, Notes())]


def _as_ask(pod: Item, group: PodGroup, app: AppState) -> AskState:
    """`pod` is the pod's JSON in the dump. `group` has its request and its task group, which were read from that."""
    return AskState(
        key=pod["uid"].name(),
        name=pod["name"].name(),
        namespace=pod["namespace"].text(),
        request=group.resources,
        priority=pod["priority"].number(lowest=-(2**31)),  # A priority is a signed 32-bit number.
        created=pod["creationTimestamp"].read(timestamp_ms, app.submitted),
        node=None,
        required_node=None,
        task_group=group.task_group,
        placeholder=False,
        originator=False,
        has_preempted=False,
        leaving=False,
        log=(),
    )
