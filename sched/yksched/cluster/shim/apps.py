"""What the shim knows of one app, and which of the app's pods comes first."""

from __future__ import annotations

from typing import NamedTuple

from yksched.scenario.apps import AppGroup, PodGroup


class PodId(NamedTuple):
    """A pod of an app, before it has a name."""

    group: str
    number: int


class ShimApp:
    def __init__(
        self, ready_at: int, first_pod: PodId | None, holds_pods: bool, driver_name: str | None = None
    ) -> None:
        self.ready_at = ready_at  # No pending pod reaches the scheduler before this tick.
        self.first_pod = first_pod  # It made the app. It is the scheduler's originator, and it owns the placeholders.
        self.holds_pods = holds_pods  # Its gang is gathering.
        self.held: list[PodId] = []  # They go on to the scheduler once the gang has gathered.
        self.first_pod_name: str | None = None
        self.driver_name = driver_name  # The first pod of a group with `originator`. It owns the pods created after it.


def first_pod_of(app: AppGroup) -> PodId | None:
    """The pod that is created first. Of those that are created at the same time, it is the first in the file."""
    first, first_time = None, 0
    for group in app.pods:
        if group.after is not None:
            continue
        for number in range(_pods_with_own_time(group)):
            time = group.delay_of(number) - group.age_of(number)
            if first is None or time < first_time:
                first, first_time = PodId(group.name, number), time
    return first


def _pods_with_own_time(group: PodGroup) -> int:
    if group.delays or len(group.ages) > 1:
        return group.count
    return min(1, group.count)
