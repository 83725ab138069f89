"""Works out what existed at one moment of a recording: its apps, its running and pending pods, and reservations.

Make one `Past` for a recording, and then a `Moment` for each time. The debugger shows such moments.
A `Timeline` is one value over time, and `at(time)` reads it. A `Topic` is a kind of thing, such as a queue or a node.
"""

from collections import defaultdict
from typing import Any

from ykui.recording.events import APP_STATES, Change, Detail, Event, Kind
from ykui.recording.model import RecordedApp, RecordedPod, Recording, Timeline, Topic


class Past:
    """A recording, with indexes of its events, so that any moment of it is quick to find.

    `app_states` has each app's state over time, by the app's id.
    `reserved_nodes` has the node that is reserved for each pod over time, by the pod's key.
    In a reservation's event, `subject` is the node and `reference` is the pod.
    """

    def __init__(self, recording: Recording) -> None:
        self.recording = recording
        self.app_states: defaultdict[str, Timeline] = defaultdict(Timeline)
        self.reserved_nodes: defaultdict[str, Timeline] = defaultdict(Timeline)
        for event in recording.events:
            if event.kind == Kind.APP and event.detail in APP_STATES:
                _add(self.app_states[event.subject], event, APP_STATES[event.detail])
            elif event.kind == Kind.APP and event.detail == Detail.APP_NEW:
                _add(self.app_states[event.subject], event, "New")
            elif event.detail == Detail.NODE_RESERVATION and event.change == Change.ADD:
                _add(self.reserved_nodes[event.reference], event, event.subject)
            elif event.detail == Detail.NODE_RESERVATION:
                _add(self.reserved_nodes[event.reference], event, None)


def _add(timeline: Timeline, event: Event, value: str | None) -> None:
    timeline.times.append(event.at)
    timeline.values.append(value)


class Moment:
    """The cluster at the end of the millisecond `at`. `running` and `pending` have the pods by the id of their app."""

    def __init__(self, past: Past, at: int) -> None:
        self._past = past
        self.recording = past.recording
        self.at = at
        self.pods = [pod for pod in self.recording.pods if self._exists(pod)]  # All pods that exist at this moment.
        self.running: defaultdict[str, list[RecordedPod]] = defaultdict(list)
        self.pending: defaultdict[str, list[RecordedPod]] = defaultdict(list)
        self.reservations: dict[str, list[str]] = {}  # By node, the keys of the pods that it is reserved for.
        self.preemptors: set[str] = set()  # The keys of the pods that have preempted a victim which is still there.
        for pod in self.pods:
            self._file_pod(pod)
        alive = (app for app in self.recording.apps if app.submitted_at <= at and not self.has_passed(app.ended_at))
        # Each id is kept once, with its latest app. An app that has no queue is left out.
        self.apps = list({app.id: app for app in alive if app.queue}.values())

    def has_passed(self, time: int | None) -> bool:
        """Whether the time is this moment or earlier. None stands for something that never happened."""
        return time is not None and time <= self.at

    def state_of(self, app: RecordedApp) -> str:
        """YuniKorn's state of the app, such as "Running". If no event reported it, it is guessed from the pods."""
        state: str | None = self._past.app_states[app.id].at(self.at)
        if state:
            return state
        if any(not pod.placeholder for pod in self.running[app.id]):
            return "Running"
        return "Accepted"

    def values(self, topic: Topic) -> dict[str, Any]:
        """The value of each thing of the topic that exists at this moment, by its name."""
        values = {name: timeline.at(self.at) for name, timeline in self.recording.timelines[topic].items()}
        return {name: value for name, value in values.items() if value is not None}

    def _exists(self, pod: RecordedPod) -> bool:
        return not self.has_passed(pod.ended_at) and pod.first_seen_at <= self.at

    def _file_pod(self, pod: RecordedPod) -> None:
        """Add the pod to the running or the pending ones, and note its reservation and the pod that preempted it."""
        if pod.preempted_by and self.has_passed(pod.told_to_leave_at):
            self.preemptors.add(pod.preempted_by)
        if self.has_passed(pod.started_at):
            self.running[pod.app or ""].append(pod)
        elif self.has_passed(pod.asked_at):
            self.pending[pod.app or ""].append(pod)
            node = self._past.reserved_nodes[pod.key].at(self.at)
            if node:
                self.reservations.setdefault(node, []).append(pod.key)
