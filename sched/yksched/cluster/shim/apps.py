"""What the shim knows of one app, and which of the app's pods comes first."""

from __future__ import annotations

from typing import NamedTuple

from yksched.scenario.apps import AppGroup, PodGroup


class PodId(NamedTuple):
    """A pod of an app, before it has a name."""

    group: str
    number: int


class ShimApp:
    """What the shim knows of one app. submissions.py makes a new one each time that the app is submitted."""

    def __init__(
        self, ready_at: int, first_pod: PodId | None, holds_pods: bool, driver_name: str | None = None
    ) -> None:
        self.ready_at = ready_at  # No pending pod reaches the scheduler before this tick.
        # The pod for which the shim submitted the app. It is the scheduler's originator, and owns the placeholders.
        self.first_pod = first_pod
        self.holds_pods = holds_pods  # True while its gang gathers. The shim keeps the real pods back until then.
        self.held: list[PodId] = []  # The pods that are kept back. They go to the scheduler once the gang has gathered.
        self.first_pod_name: str | None = None  # None until `first_pod` has reached the scheduler.
        self.driver_name = driver_name  # The first pod of a group with `originator`. It owns the pods created after it.


def first_pod_of(app: AppGroup) -> PodId | None:
    """The pod that is created first. Of those that are created at the same time, it is the first in the file."""
    first, first_time = None, 0
    for group in app.pods:
        if group.after is not None:  # It is created only after another group has started.
            continue
        for number in range(_pods_with_own_time(group)):
            # Its creation, relative to the app's. A pod with an age was created that long before it arrives.
            time = group.delay_of(number) - group.age_of(number)
            if first is None or time < first_time:
                first, first_time = PodId(group.name, number), time
    return first


def _pods_with_own_time(group: PodGroup) -> int:
    """The number of the group's pods that must be compared. If all are created together, the first is enough."""
    if group.delays or len(group.ages) > 1:
        return group.count
    return min(1, group.count)
