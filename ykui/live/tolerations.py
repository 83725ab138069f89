"""Gives waiting pods the tolerations that were learned from where pods ran, and from the pods' own logs.

YuniKorn does not tell a pod's tolerations. Without them, the simulator's copy of a real cluster would blame taints
that the pod does tolerate. `mirror.py` calls this for each app while it builds that copy.
"""

from collections.abc import Mapping, Set

from attrs import evolve

from yksched.constraints import Taint, Toleration
from yksched.scenario import AppGroup, PodGroup
from ykui.importers.dump.records import AskState
from ykui.live.allocation_log import blamed_taint_keys


def with_tolerations(app: AppGroup, tolerated: Set[Taint], waiting: Mapping[str, AskState]) -> AppGroup:
    """A copy of a scenario's app, in which the groups with waiting pods have the tolerations that were learned.

    `tolerated` has the taints of the nodes on which pods of this app have run.
    `waiting` has the pending asks of the real cluster, by the names of their pods.
    """
    pods = tuple(_group_with_tolerations(group, tolerated, waiting) for group in app.pods)
    if app.gang is None:
        return evolve(app, pods=pods)
    placeholders = tuple(_group_with_tolerations(group, tolerated, waiting) for group in app.gang.task_groups)
    return evolve(app, pods=pods, gang=evolve(app.gang, task_groups=placeholders))


def _group_with_tolerations(group: PodGroup, tolerated: Set[Taint], waiting: Mapping[str, AskState]) -> PodGroup:
    asks = [waiting[name] for name in group.names if name in waiting]
    if not asks:
        return group
    # The pods of one app can differ. If a pod's log names a taint as a cause, its group does not tolerate that taint,
    # even if other pods of the app run on nodes that have it.
    blamed: set[str] = set()
    for ask in asks:
        blamed |= blamed_taint_keys(ask)
    learned = [Toleration(key) for key in sorted({taint.key for taint in tolerated})]
    candidates = dict.fromkeys([*group.constraints.tolerations, *learned])  # This drops repeats, and keeps order.
    tolerations = tuple(toleration for toleration in candidates if toleration.key not in blamed)
    return evolve(group, constraints=evolve(group.constraints, tolerations=tolerations))
