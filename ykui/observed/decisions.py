"""Gives `ykui attach` the news of each poll: the decisions that YuniKorn has made since the last one, and any gaps."""

from collections.abc import Iterable

from attrs import define

from yksched.decisions import Decision, Op, Why
from ykui.observed.client import Client
from ykui.observed.events import (
    APP_STATES,
    ENDINGS,
    PREEMPTED,
    PREEMPTOR,
    Change,
    Detail,
    Event,
    Follower,
    Gap,
    Kind,
    Page,
)
from ykui.observed.records import AppState

# WAS live.events.pods
# What is known of each pod that YuniKorn's events mention.
#
# An event names a pod by its key, which is a uid in a real cluster. The pod's name is only in the list of apps, and
# only
# while the pod is listed there. An event also gives either the pod's app or its node, and never both.

# An event can come after its pod has left the list of apps. So a pod is remembered for this number of further polls.
_POLLS_TO_REMEMBER = 10


@define
class KnownPod:
    key: str
    last_poll: int  # The number of the latest poll in which the list of apps or an event had this pod.
    app: str = ""
    name: str = ""
    node: str | None = None

    @property
    def name_in_trace(self) -> str:
        """The name in the form "app/name", as a trace has it. If the pod's name is not known, its key is used."""
        name = self.name or self.key
        if "/" in name or not self.app:
            return name
        return f"{self.app}/{name}"


class KnownPods:
    def __init__(self) -> None:
        self._pods: dict[str, KnownPod] = {}
        self._poll = 0  # The number of the present poll.

    def get(self, key: str, app: str = "") -> KnownPod:
        """The pod with this key, which is added if it is new. Pass its `app` if the event tells it."""
        if key not in self._pods:
            self._pods[key] = KnownPod(key, self._poll)
        pod = self._pods[key]
        pod.last_poll = self._poll
        pod.app = app or pod.app
        return pod

    def learn(self, apps: Iterable[AppState]) -> None:
        """Note the names and nodes in one poll's list of apps, and forget the pods that are long gone."""
        self._poll += 1
        for app in apps:
            for ask in (*app.running, *app.pending):
                pod = self.get(ask.key, app.id)
                pod.name = ask.name
                pod.node = ask.node or pod.node
        oldest = self._poll - _POLLS_TO_REMEMBER
        self._pods = {key: pod for key, pod in self._pods.items() if pod.last_poll >= oldest}


# WAS live.events.translator
# Turns YuniKorn's events into the decisions of a trace.
#
# The debugger shows them for a live cluster and for a recording. Many events stand for no decision, and are left out.
# An event's `subject` is the thing that it is about, such as an app. Its `reference` is a second thing, such as a pod.
# Its `kind` is the type of its subject, its `detail` says what happened, and its `change` is a word such as ADD.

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


# WAS live.events.news
# Gives `ykui attach` the news of each poll: the decisions that YuniKorn has made since the last one, and any gaps.
#
# YuniKorn's events name a pod only by its key. So they are held here until the list of apps has given the pod's name.
# In the events that matter here, `reference` is that key.

_PLACING = (Detail.APP_ALLOC, Detail.NODE_RESERVATION)  # The events that give a pod a node, or reserve one.


class NewsReader:
    """In each poll, call `fetch`, then read the list of apps, then call `take`.

    The list is then newer than the events, so it has the names of their new pods.
    """

    def __init__(self, client: Client) -> None:
        self._follower = Follower(client)
        self._translator = Translator()
        self._pages: list[Page] = []  # Fetched, and not yet taken.
        self._postponed: list[Event] = []  # Events that are kept for the next poll, which may know their pod's name.
        self._is_first_poll = True

    @property
    def has_restarted(self) -> bool:
        """Whether the events that are fetched, and not yet taken, show a restart of the scheduler."""
        return any(page.gap == Gap(lost=None) for page in self._pages)

    def fetch(self) -> None:
        """Read the new events from YuniKorn, and keep them for `take`.

        Raises InputError, but keeps what it has read.
        """
        # Pages are left if the last poll failed before `take`. Fetching more each time would use more and more memory.
        if self._pages:
            return
        for page in self._follower.fetch():
            self._pages.append(page)

    def take(self, apps: Iterable[AppState]) -> list[Decision | Gap]:
        """Turn the fetched events into decisions and gaps, in order. `apps` is the list of apps of this poll."""
        self._translator.pods.learn(apps)
        news: list[Decision | Gap] = [*self._translator.decisions(self._postponed)]
        self._postponed = []
        for page in self._pages:
            if page.gap:
                news.append(page.gap)
            ready = len(page.events)
            # The first poll postpones nothing, because with --once there is no second poll.
            if page is self._pages[-1] and not self._is_first_poll:
                ready = self._count_ready(page.events)
            news += self._translator.decisions(page.events[:ready])
            self._postponed = page.events[ready:]
        self._pages = []
        self._is_first_poll = False
        return news

    def _count_ready(self, events: list[Event]) -> int:
        """The number of events that can be translated now. The others wait for the next poll.

        The waiting begins at the first event that places a pod whose name is not yet known.
        A pod that has ended already does not count, because no later list will have its name.
        """
        ended = {event.reference for event in events if event.kind == Kind.APP and event.change == Change.REMOVE}
        for index, event in enumerate(events):
            is_placed = event.change == Change.ADD and event.detail in _PLACING
            if is_placed and event.reference not in ended and self._is_unlisted(event):
                return index
        return len(events)

    def _is_unlisted(self, event: Event) -> bool:
        return not self._translator.pods.get(event.reference).name
