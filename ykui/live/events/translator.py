"""Turns YuniKorn's events into the decisions of a trace.

The debugger shows them for a live cluster and for a recording. Many events stand for no decision, and are left out.
An event's `subject` is the thing that it is about, such as an app. Its `reference` is a second thing, such as a pod.
Its `kind` is the type of its subject, its `detail` says what happened, and its `change` is a word such as ADD.
"""

from yksched.decisions import Decision, Op, Why
from ykui.live.events.pods import KnownPods
from ykui.recording.events import APP_STATES, ENDINGS, PREEMPTED, PREEMPTOR, Change, Detail, Event, Kind

_UNKNOWN_NODE = "unknown"


class Translator:
    """`pods` knows the name, the app and the node of each pod, by its key.

    Before the events of a poll, give that poll's list of apps to `pods.learn`.
    """

    def __init__(self) -> None:
        self.pods = KnownPods()
        # By app, the node of the placeholder that has just been replaced.
        self._vacated_nodes: dict[str, str] = {}

    def decisions(self, events: list[Event]) -> list[Decision]:
        """The decisions that these events tell of. Their times are milliseconds on the scheduler's clock."""
        for event in events:  # The node's event may come after the app's, so the nodes are noted first.
            if event.kind == Kind.NODE and event.detail == Detail.NODE_ALLOC:
                self.pods.get(event.reference).node = event.subject
        found = (self._decision(event) for event in events)
        return [decision for decision in found if decision]

    def _decision(self, event: Event) -> Decision | None:
        if event.kind == Kind.APP:
            return self._about_app(event)
        if event.kind == Kind.QUEUE and event.detail == Detail.QUEUE_APP and event.change == Change.ADD:
            return Decision(event.at, Op.ACCEPT, app=event.reference, queue=event.subject)
        if event.kind == Kind.NODE and event.detail == Detail.NODE_RESERVATION:
            return self._reservation(event)
        if event.kind == Kind.REQUEST and event.message.startswith(PREEMPTED):
            return self._preemption(event)
        return None

    def _about_app(self, event: Event) -> Decision | None:
        if event.detail in APP_STATES:
            return Decision(event.at, Op.STATE, app=event.subject, state=APP_STATES[event.detail])
        if event.detail == Detail.APP_REJECT:
            return Decision(event.at, Op.REJECT, app=event.subject)
        if event.detail == Detail.APP_ALLOC and event.change == Change.ADD:
            return self._allocation(event)
        if event.detail in ENDINGS and event.change == Change.REMOVE:
            return self._release(event)
        if event.detail == Detail.APP_REQUEST:  # It is no decision, but it tells whose pod this is.
            self.pods.get(event.reference, app=event.subject)
        return None

    def _allocation(self, event: Event) -> Decision:
        pod = self.pods.get(event.reference, app=event.subject)
        # When a pod takes its placeholder's place on the same node, that node has no event.
        vacated = self._vacated_nodes.pop(event.subject, None)
        pod.node = pod.node or vacated
        return Decision(event.at, Op.ALLOCATE, pod=pod.name_in_trace, node=pod.node or _UNKNOWN_NODE)

    def _release(self, event: Event) -> Decision:
        """The decision that a running pod has ended and left its node."""
        pod = self.pods.get(event.reference, app=event.subject)
        why = ENDINGS[event.detail]
        if why is Why.REPLACED and pod.node:
            self._vacated_nodes[event.subject] = pod.node
        return Decision(event.at, Op.RELEASE, pod=pod.name_in_trace, node=pod.node or _UNKNOWN_NODE, why=why.value)

    def _reservation(self, event: Event) -> Decision:
        pod = self.pods.get(event.reference).name_in_trace
        if event.change == Change.ADD:
            return Decision(event.at, Op.RESERVE, pod=pod, node=event.subject)
        return Decision(event.at, Op.UNRESERVE, pod=pod, node=event.subject)

    def _preemption(self, event: Event) -> Decision:
        victim = self.pods.get(event.subject, app=event.reference)
        preemptor = None
        match = PREEMPTOR.match(event.message)
        if match and match[0].isprintable():  # A name with unprintable characters is left out.
            preemptor = self.pods.get(match["key"], match["app"]).name_in_trace
        return Decision(event.at, Op.PREEMPT, pod=victim.name_in_trace, node=victim.node or _UNKNOWN_NODE, by=preemptor)
