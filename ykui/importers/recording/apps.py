"""Reads the apps of a recording, each with its real pods and its gang, as the apps of a history.

`importing.py` calls `observed_apps`. Times are milliseconds of the wall clock.
The *recorder* is `ykui record`, which made the recording. An *event* here is one of YuniKorn's own events.
`templates.of(pod)` gives a scenario's group of one such pod, with its request and its constraints.
`templates.spec_of(pod)` gives its metadata and spec from Kubernetes, which are empty if they were never learned.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from attrs import evolve

from yksched.scenario import Gang, PodGroup
from yksched.units import SECOND
from ykui.importers.history.observed import Fate, ObservedApp, ObservedPod
from ykui.importers.kubernetes.shim import gangs, identity
from ykui.importers.kubernetes.shim.namespaces import limit_tags
from ykui.importers.notes import Notes
from ykui.importers.recording.templates import Templates
from ykui.recording.model import Ending, RecordedApp, RecordedPod, Recording, Topic

_TICK = SECOND  # The interval at which the shim hands new apps and pods to the core.


def observed_apps(
    recording: Recording, templates: Templates, notes: Notes, start: int, end: int
) -> Iterator[ObservedApp]:
    """The apps that existed at some time between `start` and `end`.

    Rejected apps, and apps with no real pod, are left out.
    """
    for app, pods in _pods_by_app(recording):
        if app.submitted_at > end or (app.ended_at is not None and app.ended_at <= start):
            continue
        if app.rejected:
            notes.omit("Apps that YuniKorn rejected", app.id)
            continue
        real_pods = [pod for pod in pods if not pod.placeholder and pod.request]
        if real_pods:
            yield _AppReader(app, recording, templates, notes).read(real_pods, [pod for pod in pods if pod.placeholder])


def _pods_by_app(recording: Recording) -> list[tuple[RecordedApp, list[RecordedPod]]]:
    """Each app with its pods.

    Several apps may have used one id, one after the other.
    A pod belongs to the first of them that had not ended when the pod came, or else to the last.
    """
    lives: defaultdict[str | None, list[tuple[RecordedApp, list[RecordedPod]]]] = defaultdict(list)
    for app in recording.apps:
        lives[app.id].append((app, []))
    for pod in sorted(recording.pods, key=lambda pod: pod.first_seen_at):
        came_at = pod.asked_at or pod.first_seen_at
        for app, pods in lives[pod.app]:
            had_not_ended = app.ended_at is None or came_at <= app.ended_at
            last_app, _ = lives[pod.app][-1]
            if had_not_ended or app is last_app:
                pods.append(pod)
                break
    return [life for of_one_id in lives.values() for life in of_one_id]


class _AppReader:
    """Makes an `ObservedApp` of one recorded app, and notes what the recording does not tell."""

    def __init__(self, app: RecordedApp, recording: Recording, templates: Templates, notes: Notes) -> None:
        self._app = app
        self._recording = recording
        self._templates = templates
        self._notes = notes

    def read(self, pods: Sequence[RecordedPod], placeholders: Sequence[RecordedPod]) -> ObservedApp:
        app = self._app
        if app.user is None:
            self._notes.omit("The users of apps that came and went between two polls", app.id)
        groups = tuple(app.groups or ())
        if groups == (app.user,):  # That is a scenario's default, so it need not be written.
            groups = ()
        return ObservedApp(
            id=app.id,
            pods=[self._pod(pod) for pod in pods],
            asked_queue=self._asked_queue(pods),
            queue=app.queue or "",
            user=app.user or "nobody",
            groups=groups,
            tags=self._tags(pods),
            gang=self._gang(pods, placeholders),
            has_unrelated_pods=app.id.endswith("-autogen"),  # The shim puts pods that name no app into such an app.
        )

    def _pod(self, pod: RecordedPod) -> ObservedPod:
        name = pod.name or pod.key
        if pod.why == Ending.UNKNOWN:
            self._notes.assume("Pods whose end no event told of end when they were last seen", name)
        if pod.started_at is not None and not pod.start_is_exact and pod.started_at > self._recording.began_at:
            self._notes.assume("Pods whose start no event told of start when they were first seen to run", name)
        role = self._templates.spec_of(pod)["labels"]["spark-role"].text()
        return ObservedPod(
            name=name,
            namespace=pod.namespace or "",
            template=self._templates.of(pod),
            created=self._time_of_creation(pod),
            started=pod.started_at,
            node=pod.node,
            told_to_leave=pod.told_to_leave_at,
            ended=pod.ended_at,
            fate=_fate(pod),
            is_named_driver=role == "driver" or (pod.originator and "driver" in name.split("-")),
        )

    def _time_of_creation(self, pod: RecordedPod) -> int:
        """The best estimate of when the pod was created. Kubernetes gives that time only to the second.

        The time at which the core heard of the pod, or of its app, is exact. The estimate is half a tick before that.
        If the core heard of neither soon after the creation, the estimate is the middle of Kubernetes's second.
        """
        if pod.created_at is None:
            return pod.first_seen_at - _TICK // 2
        for heard_at in (self._app.submitted_at, pod.asked_at):
            if heard_at is not None and pod.created_at < heard_at < pod.created_at + SECOND + _TICK:
                return heard_at - _TICK // 2
        return min(pod.created_at + SECOND // 2, pod.started_at or pod.created_at + SECOND)

    def _asked_queue(self, pods: Sequence[RecordedPod]) -> str:
        for pod in pods:
            if pod.spec is not None:
                spec = self._templates.spec_of(pod)
                return identity.queue(spec["labels"].texts(), spec["annotations"].texts())
        self._notes.assume("Apps whose pods the recorder never learned ask for the queue that they got", self._app.id)
        return self._app.queue or ""

    def _tags(self, pods: Sequence[RecordedPod]) -> dict[str, str]:
        """The app's namespace, and the tags that its queue needs if that is dynamic.

        A dynamic queue is not in the config (not `managed`), so a run must make it again from these tags.
        They name its parent, and its limits unless those come from the parent's template (`templated`).
        """
        tags = {}
        for pod in pods:
            if pod.namespace:
                tags["namespace"] = pod.namespace
                break
        path = self._app.queue or ""
        timeline = self._recording.timeline(Topic.QUEUE, path)
        queue = timeline.at(self._app.submitted_at) or next(filter(None, timeline.values), None)
        if queue is None or queue["managed"]:
            return tags
        parent = path.rpartition(".")[0]
        if parent != "root":
            tags["namespace.parentqueue"] = parent
        if not queue["templated"]:
            tags |= limit_tags(queue["maximum"], queue["guarantee"], queue["max_apps"])
        return tags

    def _gang(self, pods: Sequence[RecordedPod], placeholders: Sequence[RecordedPod]) -> Gang | None:
        """The app's gang, or None if it had no placeholders.

        It is read from the annotations of a pod if the recording has them, and otherwise from the placeholders.
        A gang's *terms* are its timeout, and whether the app fails then (hard) or goes on without a gang (soft).
        """
        if not placeholders:
            return None
        for pod in (*pods, *placeholders):
            annotations = self._templates.spec_of(pod)["annotations"].texts()
            if gangs.TASK_GROUPS in annotations:
                groups = gangs.read_task_groups(annotations, self._notes, self._app.id)
                terms = gangs.read_gang_terms(annotations, self._notes, self._app.id)
                if groups:
                    groups = tuple(evolve(group, priority=placeholders[0].priority) for group in groups)
                    return Gang(groups, terms.hard, terms.timeout)
        self._notes.assume("A gang whose terms were never learned is soft, with a timeout of 15m", self._app.id)
        return Gang(self._task_groups_seen(pods, placeholders))

    def _task_groups_seen(
        self, pods: Sequence[RecordedPod], placeholders: Sequence[RecordedPod]
    ) -> tuple[PodGroup, ...]:
        """The task groups, worked out from the placeholders that were recorded.

        A placeholder that no poll listed has no known task group. It gets that of the pod that took its place.
        """
        group_of_replacement = {pod.replaces: pod.task_group for pod in pods}
        members = defaultdict(list)
        for placeholder in placeholders:
            members[placeholder.task_group or group_of_replacement.get(placeholder.key) or "gang"].append(placeholder)
        groups = []
        for name, alike in members.items():
            template = self._templates.of(alike[0])
            groups.append(gangs.task_group(name, len(alike), template.resources, template.constraints))
        return tuple(groups)


def _fate(pod: RecordedPod) -> Fate:
    if pod.ended_at is None:
        return Fate.STILL_THERE
    if pod.started_at is None:
        return Fate.WITHDRAWN
    if pod.why in (Ending.PREEMPTED, Ending.NODE_REMOVED) or pod.told_to_leave_at is not None:
        return Fate.LOST
    return Fate.FINISHED
