"""Plans the scenario's pod for each `Work` of a history: when it arrives, and how long it runs.

`apps.py` makes a `Planner` for each app of a history, and `groups.py` folds the planned pods into groups.
A `Work` is one real pod, together with any pods that took its place after it was lost.
Its `attempts` are all those pods, in order. A pod's `fate` says what became of it.
STILL_THERE means that it ran or waited when the history ended. Times are milliseconds.
"""

from collections.abc import Hashable, Mapping

from attrs import frozen

from ykui.importers.draft import Draft
from ykui.importers.history.observed import Fate, ObservedPod
from ykui.importers.history.work import CLOCK_SLACK, Work, likeness


@frozen(kw_only=True)
class PlannedPod:
    """One pod of the scenario, before it is folded into a group.

    It is created `delay` after its driver's start if it `follows_driver`, and otherwise after its app's arrival.
    """

    work: Work
    name: str
    delay: int
    follows_driver: bool
    duration: int | None  # None is for ever.
    restarts: bool  # Whether it is created again if it is lost in a run.
    running_on: str | None  # Where it runs at time 0.


@frozen(kw_only=True)
class Planner:
    """Plans the pods of one app. `start` is the scenario's time 0, and `arrival` the app's, on the wall clock."""

    draft: Draft
    start: int
    arrival: int
    driver: Work | None
    usual_run_times: Mapping[Hashable, int]  # The median run time of the app's like pods, by their `likeness`.

    def plan(self, work: Work) -> PlannedPod:
        """The scenario's pod for this work. It is made of the first real pod that had not ended at time 0."""
        pod = next(pod for pod in work.attempts if pod.ended is None or pod.ended > self.start)
        name = self.draft.claim_pod_name(pod.name, pod.namespace)
        is_running = pod.started is not None and pod.started < self.start
        running_on = None
        if is_running and not self.draft.lacks_node(pod.node):
            running_on = pod.node
            self.draft.notes.assume(
                "Cut off at the start: pods that ran already go on for the rest of their time", name
            )
        if len(work.attempts) > 1:
            self.draft.notes.assume("A lost pod and the pod that took its place are the same work", name)
        follows_from = self._driver_start(work, pod)
        return PlannedPod(
            work=work,
            name=name,
            delay=_delay(pod.created - (follows_from or self.arrival)),
            follows_driver=follows_from is not None,
            duration=self._duration(work, name, is_running and pod is work.last),
            restarts=work is not self.driver and work.last.fate is not Fate.LOST,
            running_on=running_on,
        )

    def _driver_start(self, work: Work, pod: ObservedPod) -> int | None:
        """When the driver that created this pod started. None if no driver did, or if that was before time 0."""
        if self.driver is None or work is self.driver:
            return None
        started = self.driver.first.started
        if started is None or started < self.start or pod.created < started - CLOCK_SLACK:
            return None
        return started

    def _duration(self, work: Work, name: str, is_running: bool) -> int | None:
        """How long the pod runs in the scenario. None is for ever.

        `is_running` says that the last pod of the work ran already at time 0, so only the rest of its time counts.
        """
        notes = self.draft.notes
        last = work.last
        if last.fate is Fate.FINISHED and is_running:
            return max(1, (last.ended or 0) - self.start)
        if work.run_time is not None:
            return max(1, work.run_time)
        if last.fate is Fate.STILL_THERE and last.started is not None:
            notes.assume("Cut off at the end: pods that still ran go on for ever", name)
            return None
        usual = self.usual_run_times.get(likeness(last.template), self.draft.options.duration)
        if last.fate is Fate.LOST:
            notes.assume("Pods that were lost and not created again run as long as their like, or as they did", name)
            return max(1, usual or 0, work.longest_attempt)
        if last.fate is Fate.STILL_THERE:
            notes.assume(
                "Cut off at the end: pods that still waited run as long as their like in the app, "
                "or else for --duration or for ever",
                name,
            )
        return usual


def _delay(measured: int) -> int:
    """The measured delay, or 0 if it is under a second. Times of creation are known only to the second."""
    if measured < CLOCK_SLACK:
        return 0
    return measured
