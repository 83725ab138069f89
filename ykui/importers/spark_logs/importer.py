"""The importer of Spark's event logs. Each log becomes one app of the draft's history."""

import json
import re
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from attrs import define, evolve, field

from yksched.errors import InputError, Problem
from yksched.files import MIB
from yksched.reading.items import Item
from yksched.scenario.model import MAX_PODS
from ykui.importers.draft import Draft, Notes, Options
from ykui.importers.history.model import Fate, ObservedApp, ObservedPod, Seen, observed_app
from ykui.importers.kubernetes.apps import AppBuilder, Members
from ykui.importers.kubernetes.cluster import Cluster
from ykui.importers.kubernetes.manifest import Manifest
from ykui.importers.kubernetes.pods import Pods, make_pods
from ykui.importers.kubernetes.shim import TASK_GROUP_NAME, shim_settings
from ykui.importers.kubernetes.workloads.spark import SparkConf, Submission
from ykui.importers.sources import Source
from ykui.importers.spark_logs.files import COMPACTED, EVENT_NAME, pieces_of

# WAS importers.spark_logs.events
# Picks the few events that matter out of one of Spark's event logs. Each line of a log is one event, as JSON.
#
# The importer calls `read_log`, and `jobs.py` makes an app of the `EventLog`.

_WANTED = (
    *(b"SparkListenerApplicationStart", b"SparkListenerApplicationEnd", b"SparkListenerEnvironmentUpdate"),
    *(b"SparkListenerExecutorAdded", b"SparkListenerExecutorRemoved", b"SparkListenerResourceProfileAdded"),
)
_LONGEST_LINE = 16 * MIB  # A line with the plan of an SQL query can be longer. Such a line is shortened.
_ROLLED_FILE = re.compile(r"events_([0-9]{1,9})_")
_TIME = re.compile(rb'"(?:Timestamp|(?:Launch|Finish|Submission|Completion) Time|time)": ?([0-9]{13})\b')
# `last_time` searches only the last lines of a log, and only the first bytes of each.
_LAST_LINES_KEPT = 200
_START_OF_A_LINE = 2000


@define
class EventLog:
    """The events that were kept of one job's log.

    `is_compacted` says that Spark's history server has shortened the log. It then lacks the executors that had ended.
    """

    name: str
    is_compacted: bool = False
    _events: dict[str, list[Item]] = field(factory=dict)
    _last_lines: deque[bytes] = field(factory=lambda: deque(maxlen=_LAST_LINES_KEPT))

    def events(self, kind: str) -> list[Item]:
        """The events of one kind, in their order. `kind` is the event's name without SparkListener."""
        return self._events.get(f"SparkListener{kind}", [])

    @property
    def last_time(self) -> int:
        """The latest time in the log's last lines, in milliseconds since 1970, or 0. A job with no end ends then."""
        return max(map(int, _TIME.findall(b"".join(self._last_lines))), default=0)

    def read(self, pieces: Iterable[bytes], file: str) -> None:
        """Keeps the wanted events of one file. `pieces` are its unpacked bytes, which may be cut anywhere."""
        for number, line in enumerate(_lines(pieces), start=1):
            self._last_lines.append(line[:_START_OF_A_LINE])
            name = EVENT_NAME.match(line)
            if name and name[1] in _WANTED:
                self._keep(name[1].decode(), line, f"{file}:{number}")
            elif not name and line.strip() and line.endswith(b"\n"):
                raise InputError(Problem(file, "is not one of Spark's events", number))

    def _keep(self, name: str, line: bytes, place: str) -> None:
        try:
            data = json.loads(line.decode("utf-8-sig", "replace"), parse_float=str)
        except (ValueError, RecursionError):
            if not line.endswith(b"\n"):
                return  # Spark was still writing it.
            raise InputError(Problem(place, "is not valid JSON")) from None
        events = self._events.setdefault(name, [])
        # The empty source only gives errors their place. The path (0,) means its first document.
        events.append(Item(data, Source(place, b"", by_hand=False), (0,)))
        if len(events) > MAX_PODS:
            raise InputError(Problem(place, f"has more events of one kind than the limit of {MAX_PODS:,}"))


def read_log(source: Source) -> EventLog:
    """Reads a log that is one file, a folder of numbered files, or standard input. Raises InputError."""
    log = EventLog(source.name)
    if source.event_log is None:  # It has no path to read from, so its bytes are in `data`.
        log.read([source.data], source.name)
        return log
    files = [source.event_log]
    if source.event_log.is_dir():
        files = _rolled_files(source.event_log)
    for file in files:
        log.read(pieces_of(file), str(file))
    log.is_compacted = files[0].name.endswith(COMPACTED)
    return log


def _rolled_files(folder: Path) -> list[Path]:
    """The files of a log that is a folder, in the order of their numbers.

    A compacted file replaces all other files with the same or a lower number.
    """
    by_number: dict[int, Path] = {}
    first = 1
    for path in sorted(folder.glob("events_*")):
        match = _ROLLED_FILE.match(path.name)
        if match is None:
            continue
        number = int(match[1])
        by_number.setdefault(number, path)
        if path.name.endswith(COMPACTED):
            by_number[number] = path
            first = max(first, number)
    files = []
    for number in range(first, max([first, *by_number]) + 1):
        if number not in by_number:
            raise InputError(Problem(str(folder), f"is not whole: its file events_{number} is missing"))
        files.append(by_number[number])
    return files


def _lines(pieces: Iterable[bytes]) -> Iterator[bytes]:
    """The lines in the pieces, each with its line end. The last may have none."""
    unfinished = bytearray()
    for piece in pieces:
        *whole, rest = piece.split(b"\n")
        for line in whole:
            yield bytes(unfinished) + line + b"\n"
            unfinished.clear()
        if len(unfinished) < _LONGEST_LINE:
            unfinished += rest
    yield bytes(unfinished)


# WAS importers.spark_logs.executors
# Reads the start and the end of each executor of a Spark job from its event log. `jobs.py` makes a pod of each.
#
# Times are milliseconds of the wall clock.

_EARLIEST_TIME = 10**11  # A smaller number is not in milliseconds since 1970.
_LATEST_TIME = 10**14
# The reason that Spark logs when the job removes an executor on purpose, as dynamic allocation does.
_GIVEN_BACK = "killed by driver"


@define
class Executor:
    """One executor. It has `started` when it registers with the driver.

    `requested` is when the driver asked for it, or None if the log does not tell.
    `is_lost` says that it was removed although the job did not ask for that.
    """

    id: str
    profile: int  # Which of the job's resource profiles gives its size.
    cores: str
    requested: int | None
    started: int
    ended: int
    is_lost: bool = False


def time_of(item: Item) -> int:
    return item.required().number(lowest=_EARLIEST_TIME, highest=_LATEST_TIME)


def executors_of(log: EventLog, job_end: int) -> list[Executor]:
    """The executors, in the order of their starts. One that the log never removes ends at `job_end`."""
    executors = {}
    for event in log.events("ExecutorAdded"):
        info = event["Executor Info"]
        started = time_of(event["Timestamp"])
        executor = Executor(
            id=event["Executor ID"].name(),
            profile=info["Resource Profile Id"].number(),
            cores=info["Total Cores"].text("1"),
            requested=info["Request Time"].number() or None,
            started=started,
            ended=max(started, job_end),
        )
        if executor.id != "driver":  # Spark may list the driver as an executor too.
            executors[executor.id] = executor
    for event in log.events("ExecutorRemoved"):
        removed = executors.get(event["Executor ID"].text())
        if removed:
            removed.ended = min(removed.ended, max(removed.started, time_of(event["Timestamp"])))
            removed.is_lost = _GIVEN_BACK not in event["Removed Reason"].text()
    return sorted(executors.values(), key=lambda executor: executor.started)


def with_replacements_joined(executors: list[Executor], notes: Notes, job: str) -> list[Executor]:
    """The executors without those that replaced a lost one. The lost one's end is moved later instead.

    A replacement goes on with the work of a lost executor. Their run times add up, without the wait between.
    It is the next executor of the same profile that starts after the loss. `job` names the job in the remark.
    """
    lost: defaultdict[int, deque[Executor]] = defaultdict(deque)
    for executor in sorted(executors, key=lambda executor: executor.ended):
        if executor.is_lost:
            lost[executor.profile].append(executor)
    first_of: dict[str, Executor] = {}  # By id: the first executor in its chain of replacements, which may be itself.
    replacements = {}
    for executor in executors:
        waiting = lost[executor.profile]
        first_of[executor.id] = executor
        if waiting and waiting[0].ended <= executor.started and waiting[0].started < executor.started:
            first_of[executor.id] = first_of[waiting.popleft().id]
            replacements[executor.id] = executor
    for replacement in replacements.values():
        first_of[replacement.id].ended += replacement.ended - replacement.started
        notes.assume("A lost executor and its replacement are one pod, which runs for as long as both did", job)
    return [executor for executor in executors if executor.id not in replacements]


# WAS importers.spark_logs.jobs
# Makes an app of a history from one of Spark's event logs. The importer calls `Job.observed` for each log.
#
# A log has the job's properties, from which the sizes of its pods follow, and the times of its executors.
# A *resource profile* is one size of executor. Times are milliseconds of the wall clock.
# A `SparkConf` gives the properties by their names without "spark.". A `Pods` is a template with its labels.

_LANGUAGES = {"python": "Python", "r": "R"}
# The amounts of a resource profile that are in Mi, and the properties that say the same.
_MEMORY_PROPERTIES = {
    "memory": "spark.executor.memory",
    "memoryOverhead": "spark.executor.memoryOverhead",
    "pyspark.memory": "spark.executor.pyspark.memory",
    "offHeap": "spark.memory.offHeap.size",
}


class Job:
    """One Spark job. Each method raises InputError for a log that does not tell enough."""

    def __init__(self, log: EventLog, builder: AppBuilder) -> None:
        if not log.events("ApplicationStart") or not log.events("EnvironmentUpdate"):
            raise InputError(Problem(log.name, "has no start of a Spark job, or not its settings"))
        self._log = log
        self._builder = builder
        self._notes = builder.cluster.notes
        self._start_event = log.events("ApplicationStart")[0]
        # The item that holds the properties. An error in any of them names its place in the log.
        self._place = log.events("EnvironmentUpdate")[0]["Spark Properties"]
        self._properties = self._place.texts()
        self._started = time_of(self._start_event["Timestamp"])
        self.id = (self._start_event["App ID"] or self._start_event["App Name"]).name()
        if self._start_event["App Attempt ID"].text("1") != "1":
            self.id += f"-attempt-{self._start_event['App Attempt ID'].name()}"

    def observed(self) -> ObservedApp | None:
        """The job as an app with its driver and executors. None if it had no pods."""
        conf = self._conf({})
        if conf["master"].text().partition("[")[0] == "local":
            self._notes.omit("Jobs that ran on one machine, with a local master", self.id)
            return None
        ended = self._end()
        # A lost executor and the one that replaced it count as one executor, with the sum of their run times.
        executors = with_replacements_joined(executors_of(self._log, ended), self._notes, self.id)
        # The number of executors that the driver asks for as soon as it starts.
        first_count = conf.first_executors()
        if not conf.is_dynamic and conf["executor.instances"]:
            first_count = len(executors)
        # The job could do nothing until its first executor started, so its later times include that wait.
        # The wait is subtracted from them below, because a run of the scenario has its own waits.
        wait = 0
        if executors and first_count:
            wait = max(0, executors[0].started - self._started)

        templates = self._executor_templates(executors)
        pods = []
        for number, executor in enumerate(executors):
            created = self._started
            if number >= first_count:
                created = max(created, (executor.requested or executor.started) - wait)
            name = f"executor-{number}"
            pods.append(self._pod(name, templates[executor.profile], created, executor.started, executor.ended))
        members = list(templates.values())
        if self._has_driver_pod(conf):
            members.insert(0, self._template("driver", {}))
            driver_end = max([ended - wait, *(executor.ended for executor in executors)])
            driver = self._pod("driver-0", members[0], self._submitted(conf), self._started, driver_end)
            pods.insert(0, evolve(driver, is_named_driver=True))
        if not pods:
            return None
        return self._app(members, pods, conf)

    def _app(self, members: list[Pods], pods: list[ObservedPod], conf: SparkConf) -> ObservedApp:
        """The app with these `pods`. `members` are their templates, from which the queue and the user are read."""
        if self._log.is_compacted:
            self._notes.omit("The executors that the history server took out when it compacted these logs", self.id)
        app = self._builder.without_pods(Members(self.id, members))
        if not conf["master"].text("k8s").startswith("k8s"):
            self._notes.assume("These ran outside Kubernetes. Their pods are as Spark would make them there", self.id)
            app = evolve(app, queue=conf["yarn.queue"].text(), user=self._start_event["User"].text("nobody"))
        has_driver = pods[0].is_named_driver
        return evolve(observed_app(app, pods), has_unrelated_pods=not has_driver)

    def _end(self) -> int:
        """When the job ended. If the log has no event for that, it is the log's last time."""
        for event in self._log.events("ApplicationEnd"):
            return max(self._started, time_of(event["Timestamp"]))
        self._notes.assume("Cut off at the end: jobs that still ran, or had crashed, end with their log", self.id)
        return max(self._started, self._log.last_time)

    def _submitted(self, conf: SparkConf) -> int:
        """When the job was submitted, as far as the log tells.

        By default, a driver on Kubernetes overwrites spark.app.submitTime with the time of its own start.
        """
        return min(self._started, conf["app.submitTime"].number() or self._started)

    def _has_driver_pod(self, conf: SparkConf) -> bool:
        """Whether the driver ran in a pod. If it did not, it is noted as left out.

        The deploy mode alone does not tell. A driver in a pod logs "client" even if the job is in cluster mode.
        """
        is_in_a_pod = conf["kubernetes.submitInDriver"].flag() or conf["kubernetes.driver.pod.name"]
        if is_in_a_pod or conf["submit.deployMode"].text() != "client":
            return True
        self._notes.omit("The driver of a job in client mode, which Spark does not make a pod", self.id)
        return False

    def _pod(self, name: str, pods: Pods, created: int, started: int, ended: int) -> ObservedPod:
        return ObservedPod(
            name=f"{self.id}/{name}",
            template=evolve(pods.group, task_group=pods.annotations.get(TASK_GROUP_NAME)),
            created=created,
            started=started,
            ended=ended,
            fate=Fate.FINISHED,
        )

    def _executor_templates(self, executors: list[Executor]) -> dict[int, Pods]:
        """One template for each resource profile, by the profile's number."""
        templates = {}
        for executor in executors:
            if executor.profile not in templates:
                changes = {"spark.executor.cores": executor.cores} | self._profile(executor)
                templates[executor.profile] = self._template("executor", changes)
        return templates

    def _profile(self, executor: Executor) -> dict[str, str]:
        """The properties that would give an executor its size. Profile 0 is made of the job's own properties."""
        properties = {}
        if "spark.executor.resource.gpu.vendor" not in self._properties:
            properties["spark.executor.resource.gpu.vendor"] = "nvidia.com"  # Jobs outside Kubernetes name none.
        if executor.profile == 0:
            return properties
        properties["spark.kubernetes.executor.request.cores"] = executor.cores
        for event in self._log.events("ResourceProfileAdded"):
            if event["Resource Profile Id"].number() == executor.profile:
                for name, request in event["Executor Resource Requests"].entries().items():
                    properties |= _properties_of_request(name, request)
        return properties

    def _template(self, role: str, changes: Mapping[str, str]) -> Pods:
        """The pod that Spark makes for a driver or an executor, with these changes to the job's properties."""
        conf = self._conf(changes)
        # The code that makes Spark's pods expects a Kubernetes object as their owner. A log has none, so it is empty.
        nothing = self._place.holding(None)
        namespace = conf["kubernetes.namespace"].text("default")
        owner = Manifest("", "", self.id, namespace, title=self.id, item=nothing, metadata=nothing, spec=nothing)
        language = _LANGUAGES.get(conf["kubernetes.resource.type"].text(), "Java")
        cluster = self._builder.cluster
        template = Submission(cluster, owner, conf, language).template(role, nothing)
        return evolve(make_pods(cluster, owner, template, name=""), created=self._started)

    def _conf(self, changes: Mapping[str, str]) -> SparkConf:
        """The job's properties, with these changes."""
        return SparkConf(self._place.holding({**self._properties, **changes}).entries(), self._place)


def _properties_of_request(name: str, request: Item) -> dict[str, str]:
    """The properties that say the same as one amount of a resource profile."""
    amount = request["Amount"].number()
    if name in _MEMORY_PROPERTIES:
        return {_MEMORY_PROPERTIES[name]: f"{amount}m"}
    if name == "cores":  # The executor's own event gives its cores.
        return {}
    properties = {f"spark.executor.resource.{name}.amount": str(amount)}
    if request["Vendor"].text():
        properties[f"spark.executor.resource.{name}.vendor"] = request["Vendor"].text()
    return properties


# WAS importers.spark_logs.importer
# The importer of Spark's event logs. Each log becomes one app of the draft's history.
#
# An event log is the file in which Spark writes down what happened in one job.
# An `ObservedApp` is an app with the real times of its pods, and a `Seen` holds such apps for the draft.


class SparkLogImporter:
    """An `Importer`, as draft.py describes it.

    `take` only remembers the logs, and `add_to` reads them one at a time.
    That happens after all other importers, so the namespaces and YuniKorn's settings are known by then.
    """

    shares_sources = False  # A source that it takes is not offered to the importers after it.

    def __init__(self, options: Options) -> None:
        self._sources: list[Source] = []

    def take(self, source: Source, notes: Notes) -> bool:
        source.refuse_arrival()  # A log has its own times, so the user may not write FILE@TIME.
        self._sources.append(source)
        return True

    def add_to(self, draft: Draft) -> None:
        notes = draft.notes
        apps = self._apps(AppBuilder(draft.cluster or Cluster(draft), shim_settings(draft), now=0))
        notes.assume("A job arrives when its driver started. An executor runs from when it registered with the driver")
        notes.omit(
            "What a log does not have: pod templates, tolerations, priorities, and what an operator adds to pods"
        )
        seen = Seen(
            origin="Spark's event logs",
            file=self._sources[0].name,
            apps=apps,
            why_no_replay="A log begins when its driver runs, so it does not say how long the job waited.",
        )
        draft.add_history(seen)

    def _apps(self, builder: AppBuilder) -> list[ObservedApp]:
        """One app for each job.

        A log that cannot be read is an error if the user named it, or if no log gives an app. Otherwise it is left out.
        `builder` works out an app's queue, user and gang from its pods, as the shim does.
        """
        notes = builder.cluster.notes
        apps: dict[str, ObservedApp] = {}
        faults = []
        for source in self._sources:
            try:
                app = Job(read_log(source), builder).observed()
            except InputError as error:
                if not source.in_folder:
                    raise
                faults.append(error)
                notes.omit("Event logs that cannot be read", f"({error})")
                continue
            if app is None:
                continue
            if app.id in apps:
                notes.omit("A second log of the same job", source.name)
            else:
                apps[app.id] = app
        if faults and not apps:
            raise faults[0]
        return list(apps.values())
