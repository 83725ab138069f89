"""Finds an app's driver: the pod that creates the others once it runs, and that lasts as long as they do."""

from collections.abc import Sequence

from yksched.units import MINUTE, SECOND
from ykui.importers.history.observed import ObservedApp, ObservedPod
from ykui.importers.history.work import CLOCK_SLACK, Work, likeness

_LONGEST_START = 10 * MINUTE  # From a driver's start to its first executor.
_LONGEST_GRACE = 35 * SECOND  # Executors may take so long to follow a driver that has ended.
# A driver that goes on for longer than this after its executors has work of its own.
LONGEST_TIDYING_UP = MINUTE


def find_driver(app: ObservedApp, works: Sequence[Work]) -> Work | None:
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
    return outlasts_their_creation and all((work.last.ended or latest_end + 1) <= latest_end for work in others)
