"""A scenario, as docs/scenarios.md describes it. Times are milliseconds."""

import re
from collections.abc import Mapping
from enum import StrEnum, auto

from attrs import evolve, field, frozen

from yksched.config.loading import DEFAULT_CONFIG, build_config, config_under, reload_problems, runnable, source_of
from yksched.config.model import GUARANTEE_TAG, Config, ConfigSource
from yksched.constraints import Constraints, Taint
from yksched.errors import InputError, Problem
from yksched.resources import Resource, times, total
from yksched.rules.releases import DEFAULT_RULES, Rules
from yksched.units import MINUTE, SECOND

# WAS scenario.nodes
# The nodes of a scenario.

DEFAULT_BOOT = 2 * MINUTE
DEFAULT_IDLE = 10 * MINUTE
_NUMBERED_NAME = re.compile(r"(.+)-(?:0|[1-9][0-9]*)")


def numbered(name: str, count: int | None) -> list[str]:
    """The names that an entry makes: name-0, name-1 and so on, or the name alone if there is no count."""
    if count is None:
        return [name]
    return [f"{name}-{number}" for number in range(count)]


def stem_of(name: str) -> str | None:
    """The name without its number: "spot" for "spot-12". None if `numbered` could not have made this name."""
    match = _NUMBERED_NAME.fullmatch(name)
    if match is None:
        return None
    return match[1]


@frozen
class Autoscale:
    """How a pool grows and shrinks. Its size counts the nodes that are booting too. Times are milliseconds."""

    min: int
    max: int
    boot: int = DEFAULT_BOOT  # From the request for a node until it joins.
    idle: int = DEFAULT_IDLE  # How long a node stays empty before it is removed.


@frozen
class NodeGroup:
    """Nodes that are all alike. They have the `listed_names`, or else names made from `name` and `count`."""

    name: str
    capacity: Resource
    count: int | None = None
    listed_names: tuple[str, ...] = ()
    occupied: Resource = field(factory=dict)  # What the pods of other schedulers hold on each node.
    labels: Mapping[str, str] = field(factory=dict)
    taints: tuple[Taint, ...] = ()
    cordoned: bool = False
    autoscale: Autoscale | None = None  # With this the group is a pool, and `count` is its size at time 0.
    price: float | None = None  # Of one node for one hour.
    line: int = field(default=1, eq=False)  # Of its entry in the scenario file, for messages.

    @property
    def size(self) -> int:
        """How many nodes there are. A pool has this many at time 0."""
        if self.listed_names:
            return len(self.listed_names)
        if self.count is None:
            return 1
        return self.count

    @property
    def largest_size(self) -> int:
        """The most nodes that it can have at one time."""
        if self.autoscale is None:
            return self.size
        return self.autoscale.max

    def names(self) -> list[str]:
        return list(self.listed_names) or numbered(self.name, self.count)


# WAS scenario.apps
# The apps of a scenario, with their gangs and pods. docs/scenarios.md explains each field. Times are milliseconds.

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
class DaemonSet:
    """The DaemonSet that made a group's pods. Within an app, groups with the same name are of one DaemonSet."""

    name: str
    # The nodes that get a pod. None if the input does not tell: then they are those of the entries that it runs on.
    nodes: Constraints | None = None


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
    daemon_set: DaemonSet | None = None  # Only for variants with other nodes. A run ignores it.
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
    cut_off: bool = False  # The recording ended before its work did, so its run times are not known.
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


# WAS scenario.events
# The events of a scenario: changes that come from outside the scheduler.


@frozen
class AddNodes:
    """Nodes join the cluster."""

    nodes: NodeGroup


@frozen
class RemoveNode:
    """A node is lost, with the pods on it."""

    name: str


@frozen
class Cordon:
    """A node stops taking new pods, or takes them again."""

    name: str
    cordoned: bool


@frozen
class ResizeNode:
    """A node gets another capacity."""

    name: str
    capacity: Resource


@frozen
class ResizePool:
    """A pool gets other bounds."""

    name: str
    min: int
    max: int


@frozen
class Kill:
    """All pods of an app are deleted."""

    app: str


@frozen
class Reconfigure:
    """A new config is sent to YuniKorn. `config` is None if YuniKorn refuses it, for the `problems` given."""

    config: Config | None
    problems: tuple[Problem, ...] = field(default=(), eq=False)
    # The config, if it was refused only because a placement rule cannot be built. Release 1.6 still takes its limits.
    unbuildable_config: Config | None = None
    # What was sent, if it was refused. Another release may take it.
    refused_source: ConfigSource | None = field(default=None, eq=False, repr=False)

    def config_source(self) -> ConfigSource:
        """What was sent."""
        if self.config is not None:
            return source_of(self.config)
        if self.refused_source is None:
            raise ValueError("a Reconfigure needs a config, or the source of one that was refused")
        return self.refused_source


def reconfiguration(source: ConfigSource, rules: Rules) -> Reconfigure:
    """The change that sends this config to a running YuniKorn. A refusal raises no error, but is kept in the result."""
    try:
        config = runnable(build_config(source, rules))
    except InputError as error:
        return Reconfigure(None, error.problems, refused_source=source)
    problems = reload_problems(config)  # Placement rules that cannot be built. Only a running YuniKorn refuses them.
    if problems:
        return Reconfigure(None, problems, unbuildable_config=config, refused_source=source)
    return Reconfigure(config)


Change = AddNodes | RemoveNode | Cordon | ResizeNode | ResizePool | Kill | Reconfigure


@frozen
class Event:
    """A change, and its time in milliseconds."""

    at: int
    change: Change
    line: int = field(default=1, eq=False)


# WAS scenario.model
# A scenario, as docs/scenarios.md describes it. Times are milliseconds.

VERSION = 2  # The version of the scenario format.
MAX_NODES = 100_000
MAX_APPS = 200_000
MAX_PODS = 2_000_000
DEFAULT_GRACE = SECOND


class Topic(StrEnum):
    """A part of a run's results."""

    WAITS = auto()  # With all that follows from them: starvation, and when apps finish.
    COST = auto()  # With the number of nodes, and how full they are.
    PREEMPTIONS = auto()


@frozen
class Caveat:
    """Something that an import assumed or left out, and that makes some results less sure.

    With no `queues` and no `apps` it holds for the whole cluster. A queue includes those below it.
    """

    text: str
    touches: tuple[Topic, ...] = tuple(Topic)
    queues: tuple[str, ...] = ()
    apps: tuple[str, ...] = ()


@frozen
class Scenario:
    """A cluster, a workload, and what happens to them."""

    config: Config = DEFAULT_CONFIG
    nodes: tuple[NodeGroup, ...] = ()
    apps: tuple[AppGroup, ...] = ()
    events: tuple[Event, ...] = ()
    until: int | None = None  # When the run ends. With None, it ends when nothing more can happen.
    grace: int = DEFAULT_GRACE  # How long a pod takes to leave after it is told to.
    description: str = ""
    caveats: tuple[Caveat, ...] = ()
    rollout: Config | None = None  # It replaces `config` as soon as the pinned apps are in their queues.
    rules: Rules = DEFAULT_RULES  # Those of the release of YuniKorn that runs it.
    shim: bool = True  # False leaves out what Kubernetes and YuniKorn's shim do, so that pods go straight to the core.
    file: str = field(default="", eq=False)  # The file that it was read from, for messages.

    @property
    def pod_count(self) -> int:
        """All pods and placeholders, without those that are restarted."""
        count = 0
        for app in self.apps:
            count += app.size * sum(group.count for group in app.all_groups)
        return count

    @property
    def all_nodes(self) -> list[NodeGroup]:
        """Those that are there at the start, then those that events add."""
        added = [event.change.nodes for event in self.events if isinstance(event.change, AddNodes)]
        return [*self.nodes, *added]

    @property
    def pools(self) -> tuple[NodeGroup, ...]:
        """The node groups that grow and shrink, in the order of the file."""
        return tuple(group for group in self.nodes if group.autoscale is not None)

    @property
    def all_configs(self) -> list[Config]:
        """The first config, and those that come later."""
        configs = [self.config, self.rollout]
        for event in self.events:
            if isinstance(event.change, Reconfigure):
                # An unbuildable config is one that is refused for a placement rule. Release 1.6 still takes its limits.
                configs += [event.change.config, event.change.unbuildable_config]
        return [config for config in configs if config is not None]

    @property
    def has_limits(self) -> bool:
        """Whether any of its configs has a limit for a user or a group."""
        return any(config.has_limits for config in self.all_configs)

    @property
    def has_guarantees(self) -> bool:
        """Whether a queue can get a guarantee, from a config or from the tag of an app."""
        if any(config.has_guarantees for config in self.all_configs):
            return True
        return any(name.lower() == GUARANTEE_TAG for app in self.apps for name in app.tags)

    def with_config(self, config: Config) -> "Scenario":
        """The same workload under another config. Raises InputError if this scenario's release refuses it.

        Pinned apps were placed under the old config, so for them the new one is a reconfiguration.
        """
        if any(app.pinned for app in self.apps):
            return evolve(self, rollout=checked_rollout(config, self.rules))
        return evolve(self, config=config_under(config, self.rules), rollout=None)

    def with_rules(self, rules: Rules) -> "Scenario":
        """The same scenario on another release. Raises InputError if that release would not start on its config.

        The configs of events are validated again too, because one release may refuse what another accepts.
        """
        config = config_under(self.config, rules)
        rollout = None
        if self.rollout is not None:
            rollout = checked_rollout(self.rollout, rules)
        events = tuple(_event_under(event, rules) for event in self.events)
        return evolve(self, rules=rules, config=config, rollout=rollout, events=events)


def checked_rollout(config: Config, rules: Rules) -> Config:
    """The config, validated under these rules. Raises InputError if a running YuniKorn would refuse it."""
    config = config_under(config, rules)
    problems = reload_problems(config)
    if problems:
        raise InputError(*problems)
    return config


def _event_under(event: Event, rules: Rules) -> Event:
    if isinstance(event.change, Reconfigure):
        return evolve(event, change=reconfiguration(event.change.config_source(), rules))
    return event
