"""The life of a pod, from the last state in which it was seen.

`apps.py` calls it for each pod that kubectl listed. Times are milliseconds of the wall clock.
Here a `Pods` is always one pod, as the scheduler sees it. A pod is *told to leave* when its deletion is requested.
A `Sighting` is the pod's last manifest, with the time at which it was seen and whether it was deleted.
"""

from collections import defaultdict
from collections.abc import Hashable, Sequence

from attrs import evolve

from yksched.units import SECOND
from ykui.importers.history.observed import Fate, ObservedPod
from ykui.importers.history.work import CLOCK_SLACK, likeness
from ykui.importers.kubernetes.manifest import Manifest, timestamp
from ykui.importers.kubernetes.past.sightings import Sighting, container_states
from ykui.importers.kubernetes.pods import live
from ykui.importers.kubernetes.pods.making import Pods
from ykui.importers.notes import Notes

# If something else deletes a controller's pod, the controller replaces the pod within this time.
_PROMPT_REPLACEMENT = 15 * SECOND
# The reasons for which a kubelet or the node controller ends a pod.
_REASONS_OF_LOSS = ("Evicted", "Preempting", "NodeLost", "NodeShutdown", "Shutdown", "Terminated")


def observed_pod(pods: Pods, sighting: Sighting, notes: Notes) -> ObservedPod:
    """When the pod was created, started and ended, and what became of it.

    It starts when it gets a node, since it holds its room from then on.
    The clocks of nodes may be a little off, so no time is allowed to be before the one that it must follow.
    """
    pod = sighting.manifest
    created = pod.created or 0
    started = None
    if pods.node:
        started = max(created, live.scheduled_at(pod.status) or timestamp(pod.status["startTime"]) or 0)
    ended = _end(sighting, started or created, notes)
    return ObservedPod(
        name=pod.name,
        namespace=pod.namespace,
        template=pods.group,
        created=created,
        started=started,
        node=pods.node,
        told_to_leave=_told_to_leave(sighting, ended),
        ended=ended,
        fate=_fate(pod, started, ended),
        is_named_driver=live.is_spark_driver(pods.labels),
    )


def has_ended(sighting: Sighting) -> bool:
    return sighting.is_deleted or sighting.manifest.status["phase"].text() in ("Succeeded", "Failed")


def _end(sighting: Sighting, earliest: int, notes: Notes) -> int | None:
    """When the pod ended, but not before `earliest`. None if it has not ended."""
    if not has_ended(sighting):
        return None
    pod = sighting.manifest
    finishes = [timestamp(state["terminated"]["finishedAt"]) for state in container_states(pod)]
    if finishes and all(finishes):
        return max(earliest, *filter(None, finishes))
    if pod.spec["nodeName"]:
        notes.assume("Pods whose containers tell of no end, end at the last time that was seen with them", pod.name)
    return max(earliest, sighting.seen_at)


def _told_to_leave(sighting: Sighting, ended: int | None) -> int | None:
    """When the pod was deleted. None if it has not ended, or if it was deleted only after it had finished."""
    if sighting.told_to_leave is None or ended is None or sighting.told_to_leave > ended:
        return None
    if sighting.told_to_leave == ended and sighting.manifest.status["phase"].text() == "Succeeded":
        return None
    return sighting.told_to_leave


def _fate(pod: Manifest, started: int | None, ended: int | None) -> Fate:
    if ended is None:
        return Fate.STILL_THERE
    if started is None:
        return Fate.WITHDRAWN
    if pod.has_condition("DisruptionTarget") or pod.status["reason"].text() in _REASONS_OF_LOSS:
        return Fate.LOST
    return Fate.FINISHED


def with_victims_found(pods: Sequence[ObservedPod], notes: Notes) -> list[ObservedPod]:
    """The same pods, with the fate LOST for those that seem to have been preempted.

    `pods` are those of one app, in the order of their creation.
    A victim's deletion looks the same as that of an executor that is done. But only a victim is replaced at once.
    In the result, only the LOST pods keep their `told_to_leave`.
    """
    # The pods that were deleted as they ran. The key, `likeness`, is equal for pods that ask for the same.
    deleted: defaultdict[Hashable, list[ObservedPod]] = defaultdict(list)
    for pod in sorted(pods, key=lambda pod: pod.told_to_leave or 0, reverse=True):
        if pod.told_to_leave and pod.fate is Fate.FINISHED:
            deleted[likeness(pod.template)].append(pod)
    victims = set()
    for new in pods:
        victim = _take_replaced(deleted[likeness(new.template)], new)
        if victim:
            victims.add(id(victim))
            notes.assume("Pods that were deleted as they ran, and were replaced at once, were preempted", victim.name)

    result = []
    for pod in pods:
        if id(pod) in victims:
            pod = evolve(pod, fate=Fate.LOST)
        elif pod.fate is not Fate.LOST:
            pod = evolve(pod, told_to_leave=None)
        result.append(pod)
    return result


def _take_replaced(deleted: list[ObservedPod], new: ObservedPod) -> ObservedPod | None:
    """Removes the pod that `new` replaces from `deleted`, and returns it. None if `new` replaces no pod.

    The last pod in `deleted` is the one that was deleted first. Pods that ended too long before `new` are removed too.
    CLOCK_SLACK allows for a small error in the recorded times.
    """
    while deleted and (deleted[-1].ended or 0) + _PROMPT_REPLACEMENT < new.created:
        deleted.pop()
    if not deleted or deleted[-1].created >= new.created:
        return None
    if new.created < (deleted[-1].told_to_leave or 0) - CLOCK_SLACK:
        return None
    return deleted.pop()
