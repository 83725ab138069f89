"""A scenario's apps, gangs and pods, with their keys."""

from collections.abc import Mapping

from attrs import field, frozen

from yksched.constraints import Constraints
from yksched.reading import scalars
from yksched.reading.scalars import one_of, printable
from yksched.resources import Resource, times, total
from yksched.scenario import values
from yksched.scenario.dates import DEADLINE, Deadline
from yksched.scenario.keys import Form, irregular_key, key, keys_of, list_of, scalar
from yksched.scenario.spark import SPARK, Spark
from yksched.scenario.values import AMOUNTS, FLAG, NAME, NAMES, TIME, number, numbered
from yksched.units import MINUTE, duration_text, milliseconds

MAX_APPS = 200_000
MAX_PODS = 2_000_000
DEFAULT_GANG_TIMEOUT = 15 * MINUTE
DEFAULT_USER = "nobody"

_DEMANDS = ("requests.cpu", "requests.memory", "limits.cpu", "limits.memory")
_AMOUNT_PAIRS = Form(  # Unlike a dict, these can be hashed.
    lambda fields, name: tuple(sorted((AMOUNTS.read(fields, name) or {}).items())),
    lambda pairs: AMOUNTS.write(dict(pairs)),
)
_APP_NAMES = Form(lambda fields, name: fields.one_or_each(name, scalars.name), list)
_USER = scalar(lambda text: printable(text) or DEFAULT_USER)
_GANG_TIMEOUT = scalar(lambda text: milliseconds(text) or DEFAULT_GANG_TIMEOUT, duration_text)
_IS_HARD = scalar(lambda text: one_of("soft", "hard")(text.lower()) == "hard", lambda hard: "hard" if hard else "soft")


@frozen
class NodePerPod:
    """The nodes of so many `pods` of a group: one name for all of them, or one for each."""

    nodes: tuple[str, ...] = ()
    pods: int = 0

    def of(self, number: int) -> str | None:
        return self.nodes[number % len(self.nodes)] if 0 <= number < self.pods else None


@frozen
class DaemonSet:
    """Within an app, the groups whose DaemonSet has the same name belong together."""

    name: str = key(NAME, default="", required=True)
    # The nodes that get a pod. None if the input does not tell: then they are those of the entries that it runs on.
    nodes: Constraints | None = key(values.CONSTRAINTS, default=None, always=True)


@frozen
class PodGroup:
    """Identical pods of one app. A gang's task group is a group of placeholders."""

    name: str = key(NAME, default="", required=True)
    resources: Resource = key(values.REQUEST, default={}, required=True, written_after="lacks")
    count: int = key(number(0, MAX_PODS), default=1)
    task_group: str | None = key(NAME, default=None)  # That which these placeholders form, or these real pods join.
    after: str | None = key(NAME, default=None)  # These pods come when all pods of that group have started.
    delay: int = irregular_key(default=0)
    delays: tuple[int, ...] = ()  # One for each pod, in place of `delay`.
    duration: int | None = irregular_key(default=None)  # With neither this nor `until`, they run for ever.
    durations: tuple[int | None, ...] = ()  # One for each pod, in place of `duration`.
    until: str | None = key(NAME, default=None)  # These pods end when all pods of that group have ended.
    linger: int = key(TIME, default=0)  # How long they stay after that.
    together: bool = key(FLAG, default=False)  # They make progress only while all such pods of the app run.
    grace: int | None = key(TIME, default=None)  # None means the scenario's.
    restart: bool = key(FLAG, default=False)  # Recreate a pod that is preempted or loses its node.
    originator: bool = key(FLAG, default=False)
    has_preempted: bool = key(FLAG, default=False)  # Before the run. YuniKorn lets a pod preempt only once.
    required_node: str | None = key(NAME, default=None)
    daemon_set: DaemonSet | None = irregular_key(default=None)  # For variants with other nodes. A run ignores it.
    spark: Spark | None = key(SPARK, default=None, written_after="resources")  # They are executors with this work.
    # Only a ResourceQuota reads these two.
    limits: tuple[tuple[str, int], ...] = key(_AMOUNT_PAIRS, default=())  # Where they differ from the requests.
    lacks: tuple[str, ...] = key(list_of(one_of(*_DEMANDS)), default=())  # What some container does not state.

    # A task group has `resources` and the following keys too.
    priority: int = key(number(-(2**31)), default=0)
    preemptible: bool = key(FLAG, default=True)
    may_preempt: bool = key(FLAG, default=True)
    evictable: bool = key(FLAG, default=True)  # With False, no autoscaler removes their node to save money.
    max_per_node: int = key(number(0), default=0)  # 0 means any number.
    constraints: Constraints = irregular_key(*values.CONSTRAINT_KEYS, default=Constraints())
    names: tuple[str, ...] = key(NAMES, default=())
    # How long before its arrival a pod was created: one time for all pods, or one for each.
    ages: tuple[int, ...] = key(values.AGES, default=(), name="age")
    running_on: NodePerPod = irregular_key(default=NodePerPod())  # For the group's first pods.
    reserved_on: NodePerPod = irregular_key(default=NodePerPod())  # For the pods after those.

    placeholder: bool = False
    line: int = field(default=1, eq=False)

    @property
    def most_pods(self) -> int:
        """How many it can want at once."""
        return self.spark.most_executors(self.count, self.resources) if self.spark else self.count

    def duration_of(self, number: int) -> int | None:
        return self.durations[number % len(self.durations)] if self.durations else self.duration

    def delay_of(self, number: int) -> int:
        return self.delays[number % len(self.delays)] if self.delays else self.delay

    def age_of(self, number: int) -> int:
        """A pod that was created again has none."""
        return self.ages[number % len(self.ages)] if self.ages and number < self.count else 0

    def pod_names(self, app_id: str, numbers: range) -> list[str]:
        """Those that are listed, or else app/group-number."""
        listed = self.names[numbers.start : numbers.stop]
        if listed:
            return list(listed)
        stem = f"{app_id}/{self.name}-"
        return [f"{stem}{number}" for number in numbers]


TASK_GROUP_KEYS = keys_of(PodGroup).starting_at("resources")


@frozen
class Gang:
    """The placeholders that an app wants before its pods come. A hard gang fails if they do not come in time."""

    task_groups: tuple[PodGroup, ...] = irregular_key(default=(), written_after="timeout")
    hard: bool = key(_IS_HARD, default=False, name="style", always=True)
    timeout: int = key(_GANG_TIMEOUT, default=DEFAULT_GANG_TIMEOUT)

    @property
    def members(self) -> int:
        return sum(group.count for group in self.task_groups)

    @property
    def total(self) -> Resource:
        return total(times(group.resources, group.count) for group in self.task_groups)


@frozen
class AppGroup:
    """One app, or `count` identical ones."""

    id: str = key(NAME, default="", required=True)
    pods: tuple[PodGroup, ...] = irregular_key(default=(), written_after="gang")
    count: int | None = key(number(0, MAX_APPS), default=None)
    at: int = key(TIME, default=0)
    every: int = key(TIME, default=0)
    after: tuple[str, ...] = key(_APP_NAMES, default=())  # It is submitted when these apps have finished.
    delay: int = key(TIME, default=0)  # So long after the last of them, but not before `at`.
    deadline: Deadline | None = key(DEADLINE, default=None)
    backoff_limit: int | None = key(number(0), default=None)  # It fails when more pods than this have been lost.
    ignores_disruptions: bool = key(FLAG, default=False)  # Only pods that YuniKorn preempts count towards that.
    restart: bool = key(FLAG, default=False)  # It starts over when its driver is lost.
    queue: str = key(values.TEXT, default="")
    pinned: bool = key(FLAG, default=False)  # It is in its queue already, so no placement rule or ACL is asked.
    started: bool = key(FLAG, default=False)  # A pinned app is Running at time 0, even with no pod on a node.
    age: int = key(TIME, default=0)  # It counts as submitted this long before `at`, for the order of apps.
    cut_off: bool = key(FLAG, default=False)  # The recording ended before its work did, so its run times are not known.
    user: str = key(_USER, default=DEFAULT_USER)
    groups: tuple[str, ...] = key(NAMES, default=())  # The user's groups.
    tags: Mapping[str, str] = key(values.TAGS, default={})
    gang: Gang | None = irregular_key(default=None)
    line: int = field(default=1, eq=False)

    @property
    def size(self) -> int:
        return 1 if self.count is None else self.count

    @property
    def all_groups(self) -> tuple[PodGroup, ...]:
        """The task groups, and then the groups of real pods."""
        return self.pods if self.gang is None else self.gang.task_groups + self.pods

    @property
    def namespace(self) -> str:
        return next((value for name, value in self.tags.items() if name.lower() == "namespace"), "default")

    def ids(self) -> list[str]:
        return numbered(self.id, self.count)
