"""`ykui import night.ykr`: reads a recording as an observed history, and makes a scenario of it."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from attrs import evolve

from yksched.config.loading import parse_config
from yksched.config.writing import config_to_data
from yksched.constraints import Taint
from yksched.errors import InputError, Problem
from yksched.reading.items import Item
from yksched.resources import Resource
from yksched.rules.releases import Rules
from yksched.scenario.model import Gang, NodeGroup, PodGroup
from yksched.units import MINUTE, SECOND
from ykui.importers.draft import Draft, Notes, Options
from ykui.importers.dump import PASSING_TAINTS, LikelyTolerations
from ykui.importers.history.converting import Converted, convert_history
from ykui.importers.history.model import (
    ConfigChange,
    Fate,
    NodeChange,
    ObservedApp,
    ObservedHistory,
    ObservedNode,
    ObservedPod,
)
from ykui.importers.install import choose_release
from ykui.importers.kubernetes import constraints
from ykui.importers.kubernetes import shim as gangs
from ykui.importers.kubernetes import shim as identity
from ykui.importers.kubernetes.shim import limit_tags
from ykui.importers.kubernetes.template import PriorityClass, as_admitted, read_priority_class, with_priority
from ykui.importers.sources import Source
from ykui.observed.model import (
    Ending,
    RecordedApp,
    RecordedPod,
    Recording,
    Timeline,
    Topic,
    date_and_time,
    gap_sentence,
    parse_moment,
)
from ykui.observed.records import Logged
from ykui.observed.store import Events, read_recording

# WAS importers.recording.taints
# The taints of a recording's nodes, and the taints of the nodes on which its pods ran.
#
# A recording may have no tolerations. `templates.py` then infers them from the nodes on which an app's pods ran.


def lasting_taints(details: Mapping[str, Any]) -> tuple[Taint, ...]:
    """A node's taints, without those that only say that it is cordoned, unhealthy or about to leave.

    `details` are the node's labels and taints at one time, as the recording has them.
    """
    return tuple(Taint(**taint) for taint in details["taints"] if not taint["key"].startswith(PASSING_TAINTS))


def taints_run_under(recording: Recording) -> Iterator[tuple[RecordedPod, tuple[Taint, ...]]]:
    """Each pod that started on a tainted node, with that node's taints."""
    for pod in recording.pods:
        if pod.node is None or pod.started_at is None:
            continue
        # The details at the pod's start. If the node's were first recorded later than that, those first ones are used.
        details = recording.timeline(Topic.NODE_DETAILS, pod.node).at_or_first(pod.started_at)
        if details and details["taints"]:
            yield pod, lasting_taints(details)


# WAS importers.recording.templates
# Makes the template of each pod of a recording: its request, its constraints on nodes, and its priority.

# Kubernetes gives every pod a toleration for these taints. No node of the scenario has such a taint.
_TOLERATED_BY_ALL = ("node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable")
_TOLERATIONS = (
    "Without --kubernetes, a recording has no tolerations. A pod tolerates the taints of the nodes that its app ran on "
    "and, unless its log blames a taint, those that all the nodes it selects have"
)


class Templates:
    """Makes the scenario's template for each pod and placeholder of one recording. `apps.py` asks for them."""

    def __init__(self, recording: Recording, nodes: Mapping[str, NodeGroup], notes: Notes) -> None:
        self._recording = recording
        self._nodes = nodes
        self._notes = notes
        # An `Item` needs a source to name in its errors. This one is empty, and the path (0,) means its first document.
        self._source = Source(recording.file, b"", by_hand=False)
        # It gets a `Notes` that nobody reads, because its remark is about dumps.
        self._likely_tolerations = LikelyTolerations(nodes, Notes())
        # For each app, the taints of the nodes that its pods ran on.
        self._run_under: defaultdict[str | None, set[Taint]] = defaultdict(set)
        for pod, taints in taints_run_under(recording):
            self._run_under[pod.app].update(taints)

    def spec_of(self, pod: RecordedPod) -> Item:
        """The pod's metadata and spec. The item is absent if the recorder never learned them."""
        return Item(pod.spec, self._source, (0,))

    def of(self, pod: RecordedPod) -> PodGroup:
        """The pod's template, which is a group of one pod with no name and no times."""
        spec = self.spec_of(pod)
        subject = pod.name or pod.key
        if pod.spec is None:
            self._notes.omit("The selectors of pods that the recorder never learned", subject)
        is_kept_apart = constraints.keeps_apart(spec["affinity"], spec["labels"].texts())
        unmodelled = constraints.unmodelled_affinity(spec["affinity"], is_kept_apart=is_kept_apart)
        for feature in unmodelled + constraints.unmodelled_features(spec):
            self._notes.omit(feature, subject)
        group = PodGroup(
            "",
            pod.request or {},
            constraints=constraints.read_constraints(spec),
            max_per_node=int(is_kept_apart),  # 1 if no two of these pods may share a node. 0 means no limit.
            task_group=pod.task_group,
        )
        if pod.required_node in self._nodes:
            group = evolve(group, required_node=pod.required_node)
        group = with_priority(group, self._priority_class(pod, spec), spec["annotations"].texts())
        return self._with_tolerations(group, pod)

    def _with_tolerations(self, group: PodGroup, pod: RecordedPod) -> PodGroup:
        """The group with its own tolerations, or else with the likely ones.

        Kubernetes gives every pod some tolerations. So if the group has none, its real ones were not recorded.
        """
        own = group.constraints.tolerations
        if own:
            useful = tuple(toleration for toleration in own if toleration.key not in _TOLERATED_BY_ALL)
            return evolve(group, constraints=evolve(group.constraints, tolerations=useful))
        group = self._likely_tolerations.added(group, "", self._run_under[pod.app], self._log_about_taints(pod))
        if group.constraints.tolerations:
            self._notes.assume(_TOLERATIONS, pod.app or "")
        return group

    def _priority_class(self, pod: RecordedPod, spec: Item) -> PriorityClass:
        timeline = self._recording.timeline(Topic.PRIORITY_CLASS, spec["priorityClassName"].text())
        recorded = Item(timeline.at_or_first(pod.first_seen_at), self._source, (0,))
        priority_class = PriorityClass()
        if recorded:
            priority_class = read_priority_class(recorded, recorded["annotations"].texts())
        return as_admitted(evolve(priority_class, value=pod.priority), spec)

    def _log_about_taints(self, pod: RecordedPod) -> tuple[Logged, ...] | None:
        """The messages about a taint in the pod's allocation log, where YuniKorn says why the pod waited.

        It is None if there are none. Only the text matters, so the count and the time of each are 0.
        """
        log = self._recording.timeline(Topic.LOG, pod.key).at(self._recording.ended_at) or {"messages": []}
        return tuple(Logged(message, 0, 0) for message in log["messages"] if "taint" in message) or None


# WAS importers.recording.nodes
# Reads the nodes of a recording, with their changes, as the nodes of a history. `importing.py` calls it.
#
# Each node has two timelines. Its *states* have its capacity and its cordon, and are None while it is gone. Its
# *details*
# have its labels and taints. A `Timeline` has two lists of equal length: each of its `values` holds from the matching
# entry of `times` on. Times are milliseconds of the wall clock.


def observed_nodes(recording: Recording, notes: Notes) -> list[ObservedNode]:
    return [_node(name, recording, notes) for name in recording.timelines[Topic.NODE]]


def _node(name: str, recording: Recording, notes: Notes) -> ObservedNode:
    states = recording.timeline(Topic.NODE, name)
    details = recording.timeline(Topic.NODE_DETAILS, name)
    labels, taints = _labels_and_taints(name, details, recording, notes)
    changes = _changes(name, states, details, recording)
    group = NodeGroup(
        name,
        changes[0].capacity,
        occupied=_usual_occupied(name, states, recording, notes),
        labels=labels,
        taints=taints,
        cordoned=changes[0].cordoned,
    )
    joined = None
    if states.times[0] > recording.began_at:
        joined = states.times[0]
    left = None
    if states.values[-1] is None:
        left = states.times[-1]
    return ObservedNode(node=group, joined=joined, left=left, changes=changes)


def _changes(name: str, states: Timeline, details: Timeline, recording: Recording) -> list[NodeChange]:
    """The node's capacity and cordon at each time at which one of its timelines has a new value.

    A node that is gone for a while, as all are when the scheduler restarts, counts as cordoned meanwhile.
    """
    changes = []
    capacity = states.values[0]["capacity"]
    for at in sorted({*states.times, *details.times}):
        state = states.at_or_first(at)
        if state is None and at >= states.times[-1]:  # The node has left, and does not come back.
            break
        if state:
            capacity = state["capacity"]
        is_cordoned = state is None or state["cordoned"] or recording.is_cordoned_in_kubernetes(name, at)
        changes.append(NodeChange(at, capacity, is_cordoned))
    return changes or [NodeChange(states.times[0], capacity, cordoned=False)]


def _labels_and_taints(
    name: str, details: Timeline, recording: Recording, notes: Notes
) -> tuple[dict[str, str], tuple[Taint, ...]]:
    """The labels and taints that the node had longest. A new node often has a taint for its first seconds."""
    if not details.times:
        notes.omit("The labels and taints of nodes that the recorder never learned", name)
        return {}, ()
    if recording.learned_late(name):
        notes.assume("Nodes whose labels and taints the recorder learned late had them from the start", name)
    usual = details.values[_longest_held(details, recording.ended_at)]
    taints = lasting_taints(usual)
    if any(lasting_taints(value) != taints or value["labels"] != usual["labels"] for value in details.values):
        notes.omit("Changes to the labels and taints of nodes. Each has those that it had longest", name)
    return usual["labels"], taints


def _usual_occupied(name: str, states: Timeline, recording: Recording, notes: Notes) -> Resource:
    """What other schedulers' pods held on the node for the longest time."""
    time_with: Counter[tuple[tuple[str, int], ...]] = Counter()
    for value, length in zip(states.values, _lengths(states, recording.ended_at), strict=True):
        if value:
            time_with[tuple(sorted(value["occupied"].items()))] += length
    if len(time_with) > 1:
        notes.omit("Changes in what other schedulers' pods hold. Each node has its most usual amount", name)
    usual, _ = time_with.most_common(1)[0]
    return dict(usual)


def _longest_held(timeline: Timeline, end: int) -> int:
    """The position, in the timeline, of the value that held longest."""
    lengths = _lengths(timeline, end)
    return lengths.index(max(lengths))


def _lengths(timeline: Timeline, end: int) -> list[int]:
    """For how long each value held. The last one holds until `end`."""
    ends = [*timeline.times[1:], end]
    return [until - since for since, until in zip(timeline.times, ends, strict=True)]


# WAS importers.recording.apps
# Reads the apps of a recording, each with its real pods and its gang, as the apps of a history.
#
# `importing.py` calls `observed_apps`. Times are milliseconds of the wall clock.
# The *recorder* is `ykui record`, which made the recording. An *event* here is one of YuniKorn's own events.
# `templates.of(pod)` gives a scenario's group of one such pod, with its request and its constraints.
# `templates.spec_of(pod)` gives its metadata and spec from Kubernetes, which are empty if they were never learned.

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


# WAS importers.recording.importing
# `ykui import night.ykr`: reads a recording as an observed history, and makes a scenario of it.
#
# Times are milliseconds of the wall clock. An *event* here is one of YuniKorn's own events.

# YuniKorn's events reach back to before the first poll. The scenario starts at most this long before that poll.
_LONGEST_LOOK_BACK = 10 * MINUTE
_MOST_GAPS = 10


def import_recording(path: Path, name: str, options: Options, since: str | None, until: str | None) -> Converted:
    """The scenario for the recording at `path`, with its remarks.

    `since` and `until` are --from and --to, as the user typed them. `name` is the file to be made. Raises InputError.
    """
    recording = read_recording(path, Events.NONE)  # The apps and pods are enough, so the events are not loaded.
    start, end = _window(recording, since, until)
    draft = Draft(options)
    draft.install.version = recording.version_at(start)
    draft.install.version_origin = "the recording"
    rules = choose_release(draft)
    draft.notes.assume(f"Time 0 is {date_and_time(start)}, and the run ends at {date_and_time(end)}")
    _note_breaks(recording, start, end, draft.notes)
    nodes = observed_nodes(recording, draft.notes)
    templates = Templates(recording, {node.node.name: node.node for node in nodes}, draft.notes)
    history = ObservedHistory(
        start=start,
        end=end,
        rules=rules,
        configs=_configs(recording, start, end, rules),
        nodes=nodes,
        apps=list(observed_apps(recording, templates, draft.notes, start, end)),
    )
    return convert_history(history, draft, name, f"The work of a real cluster, from {date_and_time(start)}.")


def _window(recording: Recording, since: str | None, until: str | None) -> tuple[int, int]:
    """The start and the end of the time to import, in milliseconds of the wall clock."""
    start = _earliest_start(recording)
    end = recording.ended_at
    try:
        if since is not None:
            start = parse_moment(since, recording)
        if until is not None:
            end = parse_moment(until, recording)
    except ValueError as error:
        raise InputError(Problem(recording.file, str(error))) from None
    if end <= start:
        raise InputError(Problem(recording.file, "the time to import is empty: its end is not after its start"))
    return _in_step_with_the_shim(start, recording), end


def _earliest_start(recording: Recording) -> int:
    """The default start: the first poll, or earlier if the events fully describe the apps that came just before it.

    An earlier start is 2 seconds before such an app reached the core, since its pods were created before that.
    """
    limit = recording.began_at - _LONGEST_LOOK_BACK
    for app in recording.apps:
        if app.user is None and app.submitted_at < recording.began_at:  # No poll listed it, so little is known of it.
            limit = max(limit, app.ended_at or recording.began_at)
    for pod in recording.pods:
        ran_at_first_poll = pod.started_at is not None and pod.started_at <= recording.began_at
        if ran_at_first_poll and not pod.start_is_exact:
            limit = recording.began_at  # The events do not reach back to its start, so they may miss other things too.
    arrivals = [app.submitted_at - 2 * SECOND for app in recording.apps if app.submitted_at - 2 * SECOND >= limit]
    return min([recording.began_at, *arrivals])


def _in_step_with_the_shim(start: int, recording: Recording) -> int:
    """The start, moved back by less than a second so that the simulated shim ticks when the real one did.

    The simulated shim ticks at 0.5 s, 1.5 s and so on. The submission of an app shows when the real one ticked.
    """
    for app in recording.apps:
        if app.submitted_at > start:
            return start - (start - app.submitted_at + SECOND // 2) % SECOND
    return start


def _configs(recording: Recording, start: int, end: int, rules: Rules) -> list[ConfigChange]:
    """The config at the start, and each change of it until the end.

    The recorded text also holds settings other than the queues. So a changed text does not always mean a new config.
    """
    name = f"{recording.file}, its config"
    changes = [ConfigChange(start, parse_config(recording.config_at(start), name, rules))]
    timeline = recording.timeline(Topic.CONFIG)
    for at, text in zip(timeline.times, timeline.values, strict=True):
        if start < at <= end:
            config = parse_config(text, name, rules)
            if config_to_data(config) != config_to_data(changes[-1].config):
                changes.append(ConfigChange(at, config))
    return changes


def _note_breaks(recording: Recording, start: int, end: int, notes: Notes) -> None:
    """Warns of the gaps in this time, and of a change of YuniKorn's version."""
    gaps = [gap for gap in recording.gaps if gap.end > start and gap.start < end]
    for gap in gaps[:_MOST_GAPS]:
        notes.warn(gap_sentence(gap))
    if len(gaps) > _MOST_GAPS:
        notes.warn(f"And {len(gaps) - _MOST_GAPS:,} more gaps, which ykui watch shows.")
    if recording.version_at(end) != recording.version_at(start):
        notes.warn(f"YuniKorn became version {recording.version_at(end)} meanwhile. A scenario has only one release.")
