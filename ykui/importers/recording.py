"""The importer of a recording, which it reads as a period of history."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from attrs import evolve

from yksched.config.loading import parse_config
from yksched.config.writing import config_to_data
from yksched.errors import InputError, Problem
from yksched.resources import Resource
from yksched.rules.releases import Rules
from yksched.scenario.apps import DaemonSet, Gang, PodGroup
from yksched.scenario.nodes import NodeGroup
from yksched.units import MINUTE, SECOND
from ykui.importers.clock import date_of
from ykui.importers.draft import Draft, Options
from ykui.importers.finishing import Imported, add_warnings, choose_release
from ykui.importers.history.converting import Converted, convert_period
from ykui.importers.history.model import (
    ConfigChange,
    Fate,
    NodeChange,
    ObservedApp,
    ObservedNode,
    ObservedPod,
    Period,
    is_catch_all,
)
from ykui.importers.kubernetes.gangs import read_gang_terms, read_task_groups, task_group
from ykui.importers.kubernetes.shim import limit_tags
from ykui.importers.nodes.importer import NodesImporter
from ykui.importers.nodes.karpenter import MEMBER_LABEL
from ykui.importers.notes import ALL_RESULTS, WAITS, Notes
from ykui.importers.snapshot import daemon_set_of, groups_unless_default, with_priority_of
from ykui.importers.sources import InputFile
from ykui.importers.tolerations import LikelyTolerations, with_tolerations
from ykui.kubernetes import metadata
from ykui.kubernetes.constraints import keeps_apart, read_constraints, unmodelled_affinity, unmodelled_features
from ykui.kubernetes.priority import PriorityClass, read_priority_class
from ykui.observed.lives import AppLife, Ending, PodLife
from ykui.observed.manifests import KNOWS_PROTECTION, NodeDetails
from ykui.observed.recording import Recording, Topic
from ykui.observed.store import EventFilter, read_recording
from ykui.wording.clock import date_and_time
from ykui.wording.text import plural, span

_LONGEST_LOOK_BACK = 10 * MINUTE  # From the first poll. YuniKorn's events reach back to before it.
_TICK = SECOND  # The interval at which the shim hands new apps and pods to the core.
_MOST_GAPS_LISTED = 10
_SERVICE_OWNERS = ("ReplicaSet/", "StatefulSet/", "DaemonSet/")
# Kubernetes makes every pod tolerate these, and no node of the scenario has them.
_TOLERATED_BY_ALL = ("node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable")
_TOLERATIONS = (
    "Without --kubernetes, a recording has no tolerations. A pod tolerates the taints of the nodes that its app ran on "
    "and, unless its log blames a taint, those that all the nodes it selects have"
)


def import_recording(path: Path, name: str, options: Options, pool_files: Iterable[InputFile] = ()) -> Converted:
    """`name` is the file to be made."""
    draft = _draft_with_pools(pool_files, options)
    recording = read_recording(path, EventFilter.NONE)
    start, end = _start_and_end(recording, options.since, options.to)
    draft.start = date_of(start)
    notes = draft.notes
    draft.install.version = recording.version_at(start)
    draft.install.version_origin = "the recording"
    rules = choose_release(draft)
    notes.assume(f"Time 0 is {date_and_time(start)}, and the run ends at {date_and_time(end)}")
    _note_gaps(recording, start, end, notes)
    if len(recording.configs.times) < len(recording.timeline(Topic.CONFIG).times):
        notes.assume("Where YuniKorn's reply held no whole config, the config was unchanged")
    if recording.version_at(end) != recording.version_at(start):
        notes.warn(f"YuniKorn became version {recording.version_at(end)} meanwhile. A scenario has only one release.")
    nodes = [_node(name, recording, notes) for name in recording.timelines[Topic.NODE]]
    reader = _AppReader(recording, {node.node.name: node.node for node in nodes}, notes)
    apps = list(reader.apps_between(start, end))
    period = Period(
        start=start,
        end=end,
        rules=rules,
        configs=_configs(recording, start, end, rules),
        nodes=nodes,
        apps=apps,
        other_pods=list(reader.other_pods()),
        knows_protection=any(KNOWS_PROTECTION in pod.spec for pod in recording.pods if pod.spec),
        knows_budgets=False,
    )
    description = f"The work of a real cluster, from {date_and_time(start)}."
    converted = convert_period(period, draft, name, description, may_replace_nodes=True)
    if not converted.has_other_nodes:
        return converted
    add_warnings(converted.imported.scenario, notes)
    return evolve(converted, imported=Imported(converted.imported.scenario, notes.sections()))


def _draft_with_pools(files: Iterable[InputFile], options: Options) -> Draft:
    draft = Draft(evolve(options, history=True))
    importer = NodesImporter()
    for source in files:
        if importer.take(source, draft.notes):
            draft.notes.skip("All but the pools in these files", source.name)
    importer.add_to(draft)
    return draft


def _start_and_end(recording: Recording, since: str | None, until: str | None) -> tuple[int, int]:
    try:
        start = _earliest_start(recording) if since is None else recording.parse_moment(since)
        end = recording.ended_at if until is None else recording.parse_moment(until)
    except ValueError as error:
        raise InputError(Problem(recording.file, str(error))) from None
    if end <= start:
        raise InputError(Problem(recording.file, "the time to import is empty: its end is not after its start"))
    return _in_step_with_the_shim(start, recording), end


def _earliest_start(recording: Recording) -> int:
    """The first poll, or earlier if the events fully describe the apps that came just before it."""
    began_at = recording.began_at
    if any(
        pod.started_at is not None and pod.started_at <= began_at and not pod.start_is_exact for pod in recording.pods
    ):
        return began_at  # The events do not reach back to that pod's start, so they may miss other things too.
    never_listed = [app for app in recording.apps if app.user is None and app.submitted_at < began_at]
    limit = max([began_at - _LONGEST_LOOK_BACK, *(app.ended_at or began_at for app in never_listed)])
    arrivals = (app.submitted_at - 2 * _TICK for app in recording.apps)  # Its pods were created a little before.
    return min([began_at, *(at for at in arrivals if at >= limit)])


def _in_step_with_the_shim(start: int, recording: Recording) -> int:
    """Moves the start back, so that the simulated shim's ticks (at 0.5 s, 1.5 s and so on) fall on the real ones."""
    real_tick = next((app.submitted_at for app in recording.apps if app.submitted_at > start), None)
    return start if real_tick is None else start - (start - real_tick + _TICK // 2) % _TICK


def _configs(recording: Recording, start: int, end: int, rules: Rules) -> list[ConfigChange]:
    file = f"{recording.file}, its config"
    changes = [ConfigChange(start, parse_config(recording.config_at(start), file, rules))]
    timeline = recording.configs
    for at, text in zip(timeline.times, timeline.values, strict=True):
        if start < at <= end:
            config = parse_config(text, file, rules)
            if config_to_data(config) != config_to_data(changes[-1].config):  # The text also holds other settings.
                changes.append(ConfigChange(at, config))
    return changes


def _note_gaps(recording: Recording, start: int, end: int, notes: Notes) -> None:
    gaps = [gap for gap in recording.gaps if gap.end > start and gap.start < end]
    if not gaps:
        return
    stretches = _merged((max(gap.start, start), min(gap.end, end)) for gap in gaps)
    length = span(sum(until - since for since, until in stretches))
    notes.omit(f"Whatever the recorder missed in {plural(len(stretches), 'gap')} of {length} in all")
    for gap in gaps[:_MOST_GAPS_LISTED]:
        notes.warn(gap.sentence)
    if len(gaps) > _MOST_GAPS_LISTED:
        notes.warn(f"And {len(gaps) - _MOST_GAPS_LISTED:,} more gaps, which ykui watch shows.")


def _merged(stretches: Iterable[tuple[int, int]]) -> list[tuple[int, int]]:
    """Gaps with different causes may overlap."""
    merged: list[tuple[int, int]] = []
    for since, until in sorted(stretches):
        if merged and since < merged[-1][1]:
            merged[-1] = (merged[-1][0], max(until, merged[-1][1]))
        else:
            merged.append((since, until))
    return merged


def _node(name: str, recording: Recording, notes: Notes) -> ObservedNode:
    states = recording.timeline(Topic.NODE, name)
    if MEMBER_LABEL in recording.details_at(name, recording.ended_at).labels:
        notes = Notes()  # It only serves as a model for its pool, so the changes of its first seconds do not matter.
    details = _usual_details(name, recording, notes)
    changes = _node_changes(name, recording)
    group = NodeGroup(
        name,
        changes[0].capacity,
        occupied=_usual_occupied(name, recording, notes),
        labels=details.labels,
        taints=details.lasting_taints,
        cordoned=changes[0].cordoned,
    )
    joined = states.times[0] if states.times[0] > recording.began_at else None
    left = states.times[-1] if states.values[-1] is None else None
    return ObservedNode(node=group, joined=joined, left=left, condemned=_condemned(name, recording), changes=changes)


def _condemned(name: str, recording: Recording) -> int | None:
    """Since when it has had an autoscaler's taint for removal. One that was taken off again does not count."""
    timeline = recording.timeline(Topic.NODE_DETAILS, name)
    since = None
    for at, value in zip(timeline.times, timeline.values, strict=True):
        since = (since or at) if NodeDetails.of_recorded(value).is_condemned else None
    return since


def _node_changes(name: str, recording: Recording) -> list[NodeChange]:
    """A node that is gone for a while, as all are when the scheduler restarts, counts as cordoned meanwhile."""
    states = recording.timeline(Topic.NODE, name)
    changes = []
    capacity = states.values[0]["capacity"]
    for at in sorted({*states.times, *recording.timeline(Topic.NODE_DETAILS, name).times}):
        state = states.at_or_first(at)
        if state is None and at >= states.times[-1]:
            break
        if state:
            capacity = state["capacity"]
        is_cordoned = state is None or state["cordoned"] or recording.is_cordoned_in_kubernetes(name, at)
        changes.append(NodeChange(at, capacity, is_cordoned))
    return changes or [NodeChange(states.times[0], capacity, cordoned=False)]


def _usual_details(name: str, recording: Recording, notes: Notes) -> NodeDetails:
    """Those that the node had longest. A new node often has a taint for its first seconds."""
    timeline = recording.timeline(Topic.NODE_DETAILS, name)
    if not timeline.times:
        notes.omit("The labels and taints of nodes that the recorder never learned", name)
        return NodeDetails()
    if recording.learned_late(name):
        notes.assume("Nodes whose labels and taints the recorder learned late had them from the start", name)
    versions = [NodeDetails.of_recorded(value) for value in timeline.values]
    lengths = timeline.lengths(recording.ended_at)
    usual = versions[lengths.index(max(lengths))]
    if any(each.lasting_taints != usual.lasting_taints or each.labels != usual.labels for each in versions):
        notes.omit("Changes to the labels and taints of nodes. Each has those that it had longest", name, touches=WAITS)
    return usual


def _usual_occupied(name: str, recording: Recording, notes: Notes) -> Resource:
    states = recording.timeline(Topic.NODE, name)
    time_with: Counter[tuple[tuple[str, int], ...]] = Counter()
    for value, length in zip(states.values, states.lengths(recording.ended_at), strict=True):
        if value:
            time_with[tuple(sorted(value["occupied"].items()))] += length
    if len(time_with) > 1:
        remark = "Changes in what other schedulers' pods hold. Each node has its most usual amount"
        notes.omit(remark, name, touches=WAITS)
    usual, _ = time_with.most_common(1)[0]
    return dict(usual)


class _AppReader:
    """Reads the recorded apps, and notes what the recording does not tell."""

    def __init__(self, recording: Recording, nodes: Mapping[str, NodeGroup], notes: Notes) -> None:
        self._recording = recording
        self._nodes = nodes
        self._notes = notes
        self._tolerations = LikelyTolerations(nodes)
        self._keys_read: set[str] = set()

    def apps_between(self, start: int, end: int) -> Iterator[ObservedApp]:
        for app, pods in _apps_with_pods(self._recording):
            if app.submitted_at > end or (app.ended_at is not None and app.ended_at <= start):
                continue
            real_pods = [pod for pod in pods if not pod.placeholder and pod.request]
            if app.rejected:
                self._notes.omit("Apps that YuniKorn rejected", app.id)
            elif real_pods:
                yield self._app(app, real_pods, [pod for pod in pods if pod.placeholder])

    def other_pods(self) -> Iterator[ObservedPod]:
        """Those that `apps_between` has not given, with no more than their nodes and times."""
        nothing = PodGroup()
        for pod in self._recording.pods:
            if pod.key not in self._keys_read and pod.started_at is not None and not pod.required_node:
                created = (pod.asked_at or pod.first_seen_at) - _TICK // 2
                yield ObservedPod(
                    name="",
                    template=nothing,
                    created=created,
                    started=pod.started_at,
                    node=pod.node,
                    ended=pod.ended_at,
                )

    def _app(self, app: AppLife, pods: Sequence[PodLife], placeholders: Sequence[PodLife]) -> ObservedApp:
        if app.user is None:
            self._notes.omit("The users of apps that came and went between two polls", app.id, touches=WAITS)
        return ObservedApp(
            id=app.id,
            pods=[self._pod(pod, app) for pod in pods],
            asked_queue=self._asked_queue(app, pods),
            queue=app.queue or "",
            user=app.user or "nobody",
            groups=groups_unless_default(app.user, tuple(app.groups or ())),
            tags=self._tags(app, pods),
            gang=self._gang(app, pods, placeholders) if placeholders else None,
            has_unrelated_pods=is_catch_all(app.id),
        )

    def _pod(self, pod: PodLife, app: AppLife) -> ObservedPod:
        name = pod.name or pod.key
        self._keys_read.add(pod.key)
        if pod.why == Ending.UNKNOWN:
            self._notes.assume(
                "Pods whose end no event told of end when they were last seen", name, touches=ALL_RESULTS
            )
        if pod.started_at is not None and not pod.start_is_exact and pod.started_at > self._recording.began_at:
            remark = "Pods whose start no event told of start when they were first seen to run"
            self._notes.assume(remark, name, touches=ALL_RESULTS)
        labels = self._recording.as_manifest(pod.spec)["labels"].texts()
        has_service_owner = (pod.owner or "").startswith(_SERVICE_OWNERS)
        return ObservedPod(
            name=name,
            namespace=pod.namespace or "",
            template=self._template(pod),
            created=_time_of_creation(pod, app),
            started=pod.started_at,
            node=pod.node,
            told_to_leave=pod.told_to_leave_at,
            ended=pod.ended_at,
            fate=_fate(pod),
            is_named_driver=metadata.is_spark_driver(labels) or (pod.originator and "driver" in name.split("-")),
            is_service=has_service_owner or bool(pod.required_node) or metadata.is_service_pod(labels),
        )

    def _template(self, pod: PodLife) -> PodGroup:
        manifest = self._recording.as_manifest(pod.spec)
        name = pod.name or pod.key
        if pod.spec is None:
            self._notes.omit("The selectors of pods that the recorder never learned", name)
        is_kept_apart = keeps_apart(manifest["affinity"], manifest["labels"].texts())
        unmodelled = unmodelled_affinity(manifest["affinity"], is_kept_apart=is_kept_apart)
        for feature in unmodelled + unmodelled_features(manifest):
            self._notes.omit(feature, name)
        required_node = pod.required_node if pod.required_node in self._nodes else None
        group = PodGroup(
            "",
            pod.request or {},
            priority=pod.priority,
            constraints=read_constraints(manifest),
            max_per_node=int(is_kept_apart),
            task_group=pod.task_group,
            required_node=required_node,
            daemon_set=_daemon_set(pod) if required_node else None,
        )
        priority_class = self._priority_class(manifest["priorityClassName"].text(), pod.first_seen_at)
        return self._with_tolerations(with_priority_of(group, manifest, priority_class), pod)

    def _priority_class(self, name: str, time: int) -> PriorityClass:
        recorded = self._recording.as_manifest(self._recording.timeline(Topic.PRIORITY_CLASS, name).at_or_first(time))
        return read_priority_class(recorded, recorded["annotations"].texts()) if recorded else PriorityClass()

    def _with_tolerations(self, group: PodGroup, pod: PodLife) -> PodGroup:
        """Kubernetes gives every pod some tolerations. So if this one has none, they were not recorded."""
        own = group.constraints.tolerations
        if own:
            return with_tolerations(group, (each for each in own if each.key not in _TOLERATED_BY_ALL))
        if not self._tolerations.are_needed:
            return group
        run_under = self._recording.tolerated.get(pod.app or "", set())
        group = self._tolerations.added(
            group, run_under, self._recording.log_at(pod.key, self._recording.ended_at) or None
        )
        if group.constraints.tolerations:
            self._notes.assume(_TOLERATIONS, pod.app or "")
        return group

    def _asked_queue(self, app: AppLife, pods: Sequence[PodLife]) -> str:
        for pod in pods:
            if pod.spec is not None:
                manifest = self._recording.as_manifest(pod.spec)
                return metadata.queue(manifest["labels"].texts(), manifest["annotations"].texts())
        self._notes.assume("Apps whose pods the recorder never learned ask for the queue that they got", app.id)
        return app.queue or ""

    def _tags(self, app: AppLife, pods: Sequence[PodLife]) -> dict[str, str]:
        """Its namespace and, if its queue is dynamic, the tags from which a run makes that queue again."""
        namespace = next((pod.namespace for pod in pods if pod.namespace), None)
        tags = {"namespace": namespace} if namespace else {}
        path = app.queue or ""
        timeline = self._recording.timeline(Topic.QUEUE, path)
        queue = timeline.at(app.submitted_at) or next(filter(None, timeline.values), None)
        if queue is None or queue["managed"]:
            return tags
        parent = path.rpartition(".")[0]
        if parent != "root":
            tags["namespace.parentqueue"] = parent
        if not queue["templated"]:
            tags |= limit_tags(queue["maximum"], queue["guarantee"], queue["max_apps"])
        return tags

    def _gang(self, app: AppLife, pods: Sequence[PodLife], placeholders: Sequence[PodLife]) -> Gang:
        """From a pod's annotations if the recording has them, and otherwise from the placeholders."""
        for pod in (*pods, *placeholders):
            annotations = self._recording.as_manifest(pod.spec)["annotations"].texts()
            if metadata.TASK_GROUPS in annotations:
                groups = read_task_groups(annotations, self._notes, app.id)
                terms = read_gang_terms(annotations, self._notes, app.id)
                if groups:
                    groups = tuple(evolve(group, priority=placeholders[0].priority) for group in groups)
                    return Gang(groups, terms.hard, terms.timeout)
        self._notes.assume(
            "A gang whose terms were never learned is soft, with a timeout of 15m", app.id, touches=WAITS
        )
        return Gang(tuple(self._task_groups_seen(pods, placeholders)))

    def _task_groups_seen(self, pods: Sequence[PodLife], placeholders: Sequence[PodLife]) -> Iterator[PodGroup]:
        """A placeholder that no poll listed gets the task group of the pod that took its place."""
        group_of_replacement = {pod.replaces: pod.task_group for pod in pods}
        members = defaultdict(list)
        for placeholder in placeholders:
            members[placeholder.task_group or group_of_replacement.get(placeholder.key) or "gang"].append(placeholder)
        for name, identical in members.items():
            template = self._template(identical[0])
            yield task_group(name, len(identical), template.resources, template.constraints)


def _apps_with_pods(recording: Recording) -> list[tuple[AppLife, list[PodLife]]]:
    """If several apps used one id, a pod belongs to the first that had not ended when it came, or else to the last."""
    by_id: defaultdict[str | None, list[tuple[AppLife, list[PodLife]]]] = defaultdict(list)
    for app in recording.apps:
        by_id[app.id].append((app, []))
    for pod in sorted(recording.pods, key=lambda pod: pod.first_seen_at):
        lives = by_id.get(pod.app)
        if lives:
            came_at = pod.asked_at or pod.first_seen_at
            still_open = (pods for app, pods in lives if app.ended_at is None or came_at <= app.ended_at)
            _, pods_of_the_last = lives[-1]
            next(still_open, pods_of_the_last).append(pod)
    return [life for lives in by_id.values() for life in lives]


def _time_of_creation(pod: PodLife, app: AppLife) -> int:
    """Kubernetes gives it only to the second. The core may have heard of the pod or its app soon after."""
    if pod.created_at is None:
        return pod.first_seen_at - _TICK // 2
    for heard_at in (app.submitted_at, pod.asked_at):
        if heard_at is not None and pod.created_at < heard_at < pod.created_at + SECOND + _TICK:
            return heard_at - _TICK // 2
    return min(pod.created_at + SECOND // 2, pod.started_at or pod.created_at + SECOND)


def _daemon_set(pod: PodLife) -> DaemonSet:
    kind, _, name = (pod.owner or "").partition("/")
    return DaemonSet(name) if kind == "DaemonSet" and name else daemon_set_of(pod.name or pod.key)


def _fate(pod: PodLife) -> Fate:
    if pod.ended_at is None:
        return Fate.STILL_THERE
    if pod.started_at is None:
        return Fate.WITHDRAWN
    if pod.why in (Ending.PREEMPTED, Ending.NODE_REMOVED) or pod.told_to_leave_at is not None:
        return Fate.LOST
    return Fate.FINISHED
