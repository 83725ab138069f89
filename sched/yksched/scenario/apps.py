"""The apps of a scenario, with their gangs and pods. docs/scenarios.md explains each field. Times are milliseconds."""

from collections.abc import Mapping

from attrs import field, frozen

from yksched.constraints import Constraints
from yksched.resources import Resource, times, total
from yksched.scenario.nodes import numbered
from yksched.units import MINUTE

DEFAULT_GANG_TIMEOUT = 15 * MINUTE
DEFAULT_USER = "nobody"


@frozen
class NodePerPod:
    """The nodes of some pods of a group."""

    nodes: tuple[str, ...] = ()  # One name for all of the pods, or one name for each.
    pods: int = 0  # The number of pods that have a node here.

    def of(self, number: int) -> str | None:
        """The node of the pod with this number, if it has one."""
        if 0 <= number < self.pods:
            return self.nodes[number % len(self.nodes)]
        return None


@frozen
class PodGroup:
    """Pods of one app that are all alike. A gang's task group is a group of placeholders."""

    name: str
    resources: Resource
    count: int = 1
    priority: int = 0
    duration: int | None = None  # How long each pod runs. With neither this nor `until`, it runs for ever.
    until: str | None = None  # The name of another group. These pods end when all of its pods have ended.
    after: str | None = None  # The name of another group. These pods come when all of its pods have started.
    delay: int = 0  # They arrive this long after the app is submitted, its gang gathers, or `after` has started.
    durations: tuple[int | None, ...] = ()  # One for each pod, in place of `duration`. None is for ever.
    delays: tuple[int, ...] = ()  # One for each pod, in place of `delay`.
    grace: int | None = None  # How long a pod takes to leave when told to. None means the scenario's `grace`.
    restart: bool = False  # A pod that is preempted, or loses its node, is created again.
    constraints: Constraints = Constraints()
    max_per_node: int = 0  # The most pods of this group that one node may hold. 0 means any number.
    required_node: str | None = None
    task_group: str | None = None  # The task group that these placeholders form, or whose places these real pods take.
    placeholder: bool = False
    originator: bool = False
    preemptible: bool = True
    may_preempt: bool = True
    has_preempted: bool = False  # The pods have preempted before the run. YuniKorn lets a pod do that only once.
    # How long before its arrival a pod was created: one time for all pods, or one for each.
    # A pod with an age exists already, so it does not wait for a gang.
    ages: tuple[int, ...] = ()
    names: tuple[str, ...] = ()  # One for each pod, in place of the names that `pod_names` makes.
    running_on: NodePerPod = NodePerPod()  # The group's first pods are already on these nodes when they arrive.
    reserved_on: NodePerPod = NodePerPod()  # The pods after those have reserved these nodes when they arrive.
    line: int = field(default=1, eq=False)

    def duration_of(self, number: int) -> int | None:
        """How long the pod with this number runs. None if it has no end of its own."""
        if self.durations:
            return self.durations[number % len(self.durations)]
        return self.duration

    def delay_of(self, number: int) -> int:
        if self.delays:
            return self.delays[number % len(self.delays)]
        return self.delay

    def age_of(self, number: int) -> int:
        """How long before its arrival the pod with this number was created. A restarted pod is new."""
        if self.ages and number < self.count:
            return self.ages[number % len(self.ages)]
        return 0

    def pod_names(self, app_id: str, numbers: range) -> list[str]:
        """The names of the pods with these numbers: those that are listed, or else app/group-number."""
        listed = self.names[numbers.start : numbers.stop]
        if listed:
            return list(listed)
        stem = f"{app_id}/{self.name}-"
        return [f"{stem}{number}" for number in numbers]


@frozen
class Gang:
    """The placeholders that an app wants before its pods come. A hard gang fails if they do not come in time."""

    task_groups: tuple[PodGroup, ...]
    hard: bool = False
    timeout: int = DEFAULT_GANG_TIMEOUT

    @property
    def members(self) -> int:
        return sum(group.count for group in self.task_groups)

    @property
    def total(self) -> Resource:
        """What all of its placeholders ask for together."""
        return total(times(group.resources, group.count) for group in self.task_groups)


@frozen
class AppGroup:
    """One app, or `count` apps that are all alike."""

    id: str
    pods: tuple[PodGroup, ...] = ()
    count: int | None = None
    at: int = 0  # When the first app is submitted.
    every: int = 0  # The time from one app to the next.
    queue: str = ""
    user: str = DEFAULT_USER
    groups: tuple[str, ...] = ()  # The user's groups.
    tags: Mapping[str, str] = field(factory=dict)
    gang: Gang | None = None
    pinned: bool = False
    started: bool = False  # A pinned app is in the state Running at time 0, even with no pod on a node.
    age: int = 0  # The app counts as submitted this long before `at`, which matters for the order of apps.
    line: int = field(default=1, eq=False)

    @property
    def size(self) -> int:
        """How many apps there are."""
        if self.count is None:
            return 1
        return self.count

    @property
    def all_groups(self) -> tuple[PodGroup, ...]:
        """The task groups, and then the groups of real pods."""
        if self.gang is None:
            return self.pods
        return self.gang.task_groups + self.pods

    def ids(self) -> list[str]:
        return numbered(self.id, self.count)
