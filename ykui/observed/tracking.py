"""Follows the lives of pods and apps from poll to poll.

Events give exact times. The list of apps gives names and users, and fills in with guesses what the events missed.
A tracker holds only the lives that are open or have just ended. It asks `recall` for older ones.
"""

from collections.abc import Callable, Hashable, Iterable, Iterator
from zlib import crc32

from yksched.units import MINUTE, SECOND
from ykui.observed.events import RELEASES, WITHDRAWALS, Change, Detail, Event, FindPod, Kind
from ykui.observed.lives import AppLife, Ending, PodLife
from ykui.observed.poller import LISTING_DELAY, Poll
from ykui.observed.snapshot import AppState, AskState

_CLOCK_SLACK = SECOND  # A poll's time is known only to the second.
_SHIM_TICK = SECOND
_TIME_TO_BE_ACCEPTED = 3 * _SHIM_TICK
_TIME_TO_COME_BACK = 30 * MINUTE  # After a restart, an app that the shim submits again within this is the same app.


class PodTracker:
    def __init__(self, alive: Iterable[PodLife], recall: FindPod) -> None:
        self.pods = {pod.key: pod for pod in alive}
        self._recall = recall
        self._nodes: dict[str, str] = {}  # By pod, from the events of this poll.
        self._earlier_nodes: dict[str, str] = {}  # From the poll before, which may have ended between a pod's events.
        self._replaced: dict[str, PodLife] = {}  # By app, the placeholder that has just left.

    def alive(self) -> Iterator[PodLife]:
        return (pod for pod in self.pods.values() if pod.ended_at is None)

    def find(self, key: str) -> PodLife | None:
        return self.pods.get(key) or self._recall(key)

    def drop_ended(self) -> dict[str, PodLife]:
        ended = {key: pod for key, pod in self.pods.items() if pod.ended_at is not None}
        for key in ended:
            del self.pods[key]
        return ended

    def follow(self, poll: Poll, still_runs: Callable[[str], bool] = lambda key: False) -> None:
        """`still_runs` vouches for a pod that the core no longer lists, as it may not after a restart."""
        self._follow_events(poll)
        for app in poll.snapshot.apps:
            for ask in app.asks:
                self._follow_listed(app, ask, poll)
        self._end_vanished(poll, still_runs)

    def _open(self, key: str) -> PodLife:
        """The pod's life, to be changed."""
        pod = self.pods[key] = self.find(key) or PodLife(key)
        return pod

    def _seen(self, key: str) -> PodLife:
        """As `_open`, for a pod that evidently exists. A guess that it had ended is undone."""
        pod = self._open(key)
        if pod.why == Ending.UNKNOWN:
            pod.revive()
        return pod

    def _follow_events(self, poll: Poll) -> None:
        # Only the node's event says where a pod runs, and it may come before or after the app's.
        self._earlier_nodes = self._nodes
        self._nodes = {event.reference: event.subject for event in poll.events if event.detail == Detail.NODE_ALLOC}
        # A real pod starts just after its placeholder has left, or never.
        recently = (poll.previous_at or 0) - LISTING_DELAY
        self._replaced = {app: pod for app, pod in self._replaced.items() if (pod.ended_at or 0) >= recently}
        asked: set[str] = set()
        for event in poll.events:
            if event.names_a_victim:
                self._preempt(event)
            elif event.kind == Kind.APP and event.reference:
                self._follow_event(event, asked, poll.has_restarted)

    def _follow_event(self, event: Event, asked: set[str], has_restarted: bool) -> None:
        pod = self._seen(event.reference)
        pod.app = event.subject
        pod.request = pod.request or event.resources
        if event.adds(Detail.APP_REQUEST):
            asked.add(pod.key)
            pod.asked_at = min(event.at, pod.asked_at or event.at)  # After a restart, the shim asks again.
            pod.revive()
        elif event.adds(Detail.APP_ALLOC):
            # After a restart, each pod that already runs is allocated again, with no ask before that.
            self._start(pod, event, is_exact=pod.key in asked or (pod.asked_at is not None and not has_restarted))
        elif event.detail in RELEASES:
            self._end(pod, event, RELEASES[event.detail])
        elif event.detail in WITHDRAWALS and pod.ended_at is None:
            self._end(pod, event, WITHDRAWALS[event.detail])

    def _start(self, pod: PodLife, event: Event, *, is_exact: bool) -> None:
        pod.revive()
        pod.node = self._nodes.get(pod.key) or pod.node or self._earlier_nodes.get(pod.key)
        placeholder = self._replaced.pop(event.subject, None)
        if placeholder:
            pod.replaces = placeholder.key
            pod.node = pod.node or placeholder.node  # A swap on the same node has no node event.
        if pod.started_at is None or event.at <= pod.started_at:
            pod.started_at = event.at
            pod.start_is_exact = is_exact

    def _end(self, pod: PodLife, event: Event, why: Ending) -> None:
        pod.node = pod.node or self._nodes.get(pod.key)
        pod.placeholder = pod.placeholder or why in (Ending.REPLACED, Ending.EXPIRED)
        if pod.started_at is not None:
            pod.started_at = min(pod.started_at, event.at)  # A guessed start may be too late.
        pod.end(event.at, Ending.FINISHED if why is Ending.WITHDRAWN and pod.started_at is not None else why)
        if why is Ending.REPLACED:
            self._replaced[event.subject] = pod

    def _preempt(self, event: Event) -> None:
        victim = self._open(event.subject)
        victim.told_to_leave_at = event.at
        preemptor = event.preemptor
        if preemptor:
            victim.preempted_by = preemptor.key

    def _follow_listed(self, app: AppState, ask: AskState, poll: Poll) -> None:
        pod = self._seen(ask.key)
        pod.app = app.id
        pod.name = ask.name
        pod.namespace = ask.namespace
        pod.request = ask.request
        pod.priority = ask.priority
        pod.task_group = ask.task_group
        pod.placeholder = ask.placeholder
        pod.originator = ask.originator
        pod.required_node = ask.required_node
        pod.node = ask.node or pod.node
        pod.created_at = min(ask.created, pod.created_at or ask.created) or None
        if ask.node and pod.started_at is None:
            pod.started_at = _guessed_time(ask, poll)
        if not ask.node and pod.asked_at is None:
            pod.asked_at = _guessed_time(ask, poll)
        if ask.leaving and pod.told_to_leave_at is None:
            pod.told_to_leave_at = poll.at

    def _end_vanished(self, poll: Poll, still_runs: Callable[[str], bool]) -> None:
        """Ends the pods that are gone with no event. An event that comes later corrects that."""
        listed_apps = {app.id for app in poll.snapshot.apps}
        listed_pods = {ask.key for app in poll.snapshot.apps for ask in app.asks}
        for pod in self.alive():
            if pod.key in listed_pods:
                continue
            last_seen = max(pod.created_at or 0, pod.asked_at or 0, pod.started_at or 0)
            if pod.started_at is None:
                may_exist = pod.app in listed_apps and _may_wait_unlisted(pod, poll)
            else:
                may_exist = still_runs(pod.key)
            if not may_exist and last_seen <= poll.at - LISTING_DELAY:
                pod.end(max(last_seen, poll.previous_at or 0), Ending.UNKNOWN)

    def add_manifest(self, told: PodLife, now: int) -> None:
        """Adds what a pod's manifest tells. If the pod is gone, `told` has a `why`, and perhaps the time."""
        if told.why and self.find(told.key) is None:
            return
        pod = self._open(told.key)
        if pod.name is None:  # The core has never listed it.
            pod.app = pod.app or told.app
            pod.name = told.name
            pod.namespace = told.namespace
            pod.request = pod.request or told.request
            pod.priority = told.priority
            pod.task_group = told.task_group
            pod.placeholder = told.placeholder
        pod.spec = told.spec
        pod.owner = told.owner or pod.owner
        pod.created_at = told.created_at or pod.created_at
        if pod.ended_at is None or pod.why == Ending.UNKNOWN:
            _correct_end(pod, told, now)

    def share_specs(self) -> None:
        """Gives each pod without a spec that of a similar one, such as an earlier executor. That saves dumps."""
        without_spec = [pod for pod in self.pods.values() if pod.spec is None and pod.name]
        apps = {pod.app for pod in without_spec}
        specs = {_similarity(pod): pod.spec for pod in self.pods.values() if pod.app in apps and pod.spec is not None}
        for pod in without_spec:
            pod.spec = specs.get(_similarity(pod))

    def infer_task_groups(self) -> None:
        """For pods that took a placeholder's place, and ended before any poll listed them. Events name no task group.

        Without one, a replay would run such a pod beside its placeholder, which would stay until the gang's timeout.
        """
        unlisted = [pod for pod in self.pods.values() if pod.replaces and pod.task_group is None and pod.why]
        apps = {pod.app for pod in unlisted}
        placeholders = {pod.key: self._open(pod.replaces or "") for pod in unlisted}
        members = [pod for pod in self.pods.values() if pod.app in apps]
        groups = {(pod.app, _size(pod)): pod.task_group for pod in members if pod.task_group}
        for pod in members:
            if pod.placeholder and pod.task_group is None:
                pod.task_group = groups.get((pod.app, _size(pod))) or f"size-{crc32(repr(_size(pod)).encode()):08x}"
        for pod in unlisted:
            pod.task_group = placeholders[pod.key].task_group

    def infer_creation_times(self, apps: Iterable[AppLife]) -> None:
        """After the first poll, for the pods that had ended by then. An event tells only when the core was asked.

        The shim holds an app's first pods back until the app is accepted, or its gang has gathered. So they are older.
        """
        submitted = {app.id: app.submitted_at for app in apps}
        asked = sorted((pod.asked_at, pod.key) for pod in self.pods.values() if pod.asked_at and not pod.placeholder)
        first_asked: dict[str | None, int] = {}
        for asked_at, key in asked:
            pod = self.pods[key]
            is_among_the_first = asked_at - first_asked.setdefault(pod.app, asked_at) < _SHIM_TICK // 2
            if is_among_the_first and pod.created_at is None and pod.app in submitted:
                was_held = pod.replaces or asked_at - submitted[pod.app] < _TIME_TO_BE_ACCEPTED
                if was_held and submitted[pod.app] <= asked_at:
                    pod.created_at = submitted[pod.app] - _SHIM_TICK


def _size(pod: PodLife) -> Hashable:
    return tuple(sorted((pod.request or {}).items()))


def _guessed_time(ask: AskState, poll: Poll) -> int:
    """When a listed pod arrived or started, if no event has said so.

    It is the latest possible time, so that an event in the next poll is earlier and replaces it. No such event will
    come for an old pod of the first poll.
    """
    if poll.previous_at is None and ask.created < poll.at - LISTING_DELAY:
        return ask.created
    return poll.at + _CLOCK_SLACK


def _may_wait_unlisted(pod: PodLife, poll: Poll) -> bool:
    """The list lacks a pod that its gang holds back, and one that waits for its placeholder to leave."""
    return pod.asked_at is None or not (pod.placeholder or poll.has_lost_events)


def _correct_end(pod: PodLife, told: PodLife, now: int) -> None:
    is_gone = told.why is not None
    if pod.started_at is not None and is_gone:  # The core's own event, if one comes, is more exact.
        pod.end(max(pod.started_at, min(told.ended_at or now, now)), Ending.FINISHED)
    elif pod.started_at is not None:
        pod.revive()
    elif is_gone and pod.asked_at is None and pod.ended_at is None:
        pod.end(now, Ending.WITHDRAWN)


def _similarity(pod: PodLife) -> Hashable:
    stem = (pod.name or "").rpartition("-")[0] or pod.name  # job-exec, for job-exec-7.
    return pod.app, stem, _size(pod), pod.priority, pod.task_group, pod.placeholder, pod.required_node


class AppTracker:
    def __init__(self, alive: Iterable[AppLife], recall: Callable[[str], AppLife | None]) -> None:
        self.apps = list(alive)  # One id may have had several lives since the last `drop_ended`.
        self._latest = {app.id: app for app in self.apps}
        self._recall = recall

    def drop_ended(self) -> None:
        self.apps = [app for app in self.apps if app.ended_at is None]
        self._latest = {app.id: app for app in self.apps}

    def follow(self, poll: Poll) -> None:
        for event in poll.events:
            self._follow_event(event)
        for listed in poll.snapshot.apps:
            self._follow_listed(listed)
        listed_ids = {app.id for app in poll.snapshot.apps}
        for app in self.apps:
            if app.ended_at is None and app.id not in listed_ids and app.submitted_at <= poll.at - LISTING_DELAY:
                app.ended_at = max(app.submitted_at, poll.previous_at or 0)

    def _follow_event(self, event: Event) -> None:
        if event.adds(Detail.QUEUE_APP):
            self._open(event.reference, event.at).queue = event.subject
        elif event.detail == Detail.APP_NEW:
            self._open(event.subject, event.at)
        elif event.detail == Detail.APP_REJECT:
            rejected = self._open(event.subject, event.at)
            rejected.ended_at = event.at
            rejected.end_is_exact = rejected.rejected = True
        elif event.kind == Kind.APP and event.detail == Detail.NONE and event.change == Change.REMOVE:
            removed = self._find(event.subject)
            if removed and not removed.end_is_exact:
                removed.ended_at = event.at
                removed.end_is_exact = True

    def _follow_listed(self, listed: AppState) -> None:
        app = self._find(listed.id)
        # The list may still have an app that has just ended.
        if not (app and app.end_is_exact and (app.ended_at or 0) >= listed.submitted):
            app = self._open(listed.id, listed.submitted)
        app.queue = listed.queue
        app.user = listed.user
        app.groups = list(listed.groups)

    def _open(self, app_id: str, submitted_at: int) -> AppLife:
        """The app's open life. That is a new one, unless the last was only guessed to have ended, a short time ago."""
        app = self._find(app_id)
        if app and not app.end_is_exact and (app.ended_at is None or submitted_at < app.ended_at + _TIME_TO_COME_BACK):
            app.ended_at = None
            return app
        return self._add(AppLife(app_id, submitted_at))

    def _find(self, app_id: str) -> AppLife | None:
        """The latest life of this id."""
        if app_id in self._latest:
            return self._latest[app_id]
        recalled = self._recall(app_id)
        return self._add(recalled) if recalled else None

    def _add(self, app: AppLife) -> AppLife:
        self.apps.append(app)
        self._latest[app.id] = app
        return app
