"""Finds an app's driver: the pod that creates the others once it runs, and that lasts as long as they do.

In the scenario, the other pods wait for the driver's start. So a driver that starts late makes its whole app late.
A `Work` is one real pod (`first`), together with any pods that replaced it after it was lost (up to `last`).
`likeness` is equal for pods with equal templates. `CLOCK_SLACK` allows for a small error in the recorded times.
"""

from collections.abc import Sequence

from yksched.units import MINUTE, SECOND
from ykui.importers.history.observed import ObservedApp, ObservedPod
from ykui.importers.history.work import CLOCK_SLACK, Work, likeness

_LONGEST_START = 10 * MINUTE  # From a driver's start to its first executor.
_LONGEST_GRACE = 35 * SECOND  # From a driver's end to the end of its last executor.
# If a driver runs for longer than this after its executors have ended, `groups.py` gives it a run time of its own.
LONGEST_TIDYING_UP = MINUTE


def find_driver(app: ObservedApp, works: Sequence[Work]) -> Work | None:
    """The work whose name or labels say that it is the driver, or else the first one if it behaves as a driver.

    It is None if the app has no driver. `works` are in the order of their creation.
    """
    if app.has_unrelated_pods or not works:
        return None
    named = [work for work in works if work.first.is_named_driver]
    if len(named) == 1:
        return named[0]
    first, *others = works
    if others and _behaves_as_a_driver(first.first, others):
        return first
    return None


def _behaves_as_a_driver(pod: ObservedPod, others: Sequence[Work]) -> bool:
    """Whether the pod is unlike the others, which were created soon after its start and did not run long after it."""
    if pod.started is None:
        return False
    if any(likeness(work.first.template) == likeness(pod.template) for work in others):
        return False
    if not pod.started - CLOCK_SLACK <= others[0].first.created <= pod.started + _LONGEST_START:
        return False
    if pod.ended is None:
        return True
    outlasts_their_creation = others[-1].first.created <= pod.ended
    latest_end = pod.ended + _LONGEST_GRACE
    all_end_in_time = all(work.last.ended and work.last.ended <= latest_end for work in others)
    return outlasts_their_creation and all_end_in_time
