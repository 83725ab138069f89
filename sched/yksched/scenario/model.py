"""A scenario, with the keys of its file. docs/scenarios.md explains each one. Times are milliseconds."""

import re
from collections.abc import Mapping
from enum import StrEnum, auto
from pathlib import Path

from attrs import evolve, field, frozen

from yksched.config.loading import DEFAULT_CONFIG, build_config, config_under, reload_problems, runnable, source_of
from yksched.config.model import GUARANTEE_TAG, Config, ConfigSource
from yksched.constraints import Constraints, Taint
from yksched.errors import InputError, Problem
from yksched.policy import Policy, load_policy
from yksched.reading.fields import Fields
from yksched.reading.scalars import one_of, printable
from yksched.resources import Resource, times, total
from yksched.rules.releases import DEFAULT_RULES, Rules
from yksched.scenario import values
from yksched.scenario.keys import Form, irregular_key, key, keys_of, list_of, scalar, section
from yksched.scenario.values import AMOUNTS, FLAG, NAME, NAMES, PROSE, TIME, number
from yksched.units import MINUTE, SECOND, duration_text, milliseconds

VERSION = 2
MAX_NODES = 100_000
MAX_APPS = 200_000
MAX_PODS = 2_000_000
DEFAULT_BOOT = 2 * MINUTE
DEFAULT_IDLE = 10 * MINUTE
DEFAULT_GANG_TIMEOUT = 15 * MINUTE
DEFAULT_GRACE = SECOND
DEFAULT_USER = "nobody"

_NUMBERED_NAME = re.compile(r"(.+)-(?:0|[1-9][0-9]*)")
_DEMANDS = ("requests.cpu", "requests.memory", "limits.cpu", "limits.memory")
_AMOUNT_PAIRS = Form(  # Unlike a dict, these can be hashed.
    lambda fields, name: tuple(sorted((AMOUNTS.read(fields, name) or {}).items())),
    lambda pairs: AMOUNTS.write(dict(pairs)),
)
_NODE_COUNT = number(0, MAX_NODES)
_USER = scalar(lambda text: printable(text) or DEFAULT_USER)
_GANG_TIMEOUT = scalar(lambda text: milliseconds(text) or DEFAULT_GANG_TIMEOUT, duration_text)
_IS_HARD = scalar(lambda text: one_of("soft", "hard")(text.lower()) == "hard", lambda hard: "hard" if hard else "soft")


def numbered(name: str, count: int | None) -> list[str]:
    """The names that an entry makes: name-0, name-1 and so on, or the name alone if there is no count."""
    return [name] if count is None else [f"{name}-{index}" for index in range(count)]


def stem_of(name: str) -> str | None:
    """The name without its number: "spot" for "spot-12". None if `numbered` could not have made this name."""
    match = _NUMBERED_NAME.fullmatch(name)
    return match[1] if match else None


@frozen
class Autoscale:
    """How a pool grows and shrinks. All keys are written, since they are what a user will want to change."""

    min: int = key(_NODE_COUNT, default=0, always=True)
    max: int = key(_NODE_COUNT, default=MAX_NODES, required=True)
    boot: int = key(TIME, default=DEFAULT_BOOT, always=True)  # From the request for a node until it joins.
    idle: int = key(TIME, default=DEFAULT_IDLE, always=True)  # How long a node stays empty before it is removed.


@frozen
class NodeGroup:
    """Identical nodes. They have the `listed_names`, or else names made from `name` and `count`."""

    name: str = key(NAME, default="")
    capacity: Resource = key(AMOUNTS, default={}, required=True, written_after="names")
    count: int | None = key(_NODE_COUNT, default=None)
    listed_names: tuple[str, ...] = key(NAMES, default=(), name="names")
    occupied: Resource = key(AMOUNTS, default={})  # What the pods of other schedulers hold on each node.
    labels: Mapping[str, str] = key(values.LABELS, default={})
    taints: tuple[Taint, ...] = key(values.TAINTS, default=())
    cordoned: bool = key(FLAG, default=False)
    autoscale: Autoscale | None = key(section(Autoscale), default=None)  # With this the group is a pool.
    price: float | None = key(values.PRICE, default=None)  # Of one node for one hour.
    line: int = field(default=1, eq=False)

    @property
    def size(self) -> int:
        """How many nodes there are. A pool has this many at time 0."""
        if self.listed_names:
            return len(self.listed_names)
        return 1 if self.count is None else self.count

    @property
    def largest_size(self) -> int:
        return self.size if self.autoscale is None else self.autoscale.max

    def names(self) -> list[str]:
        return list(self.listed_names) or numbered(self.name, self.count)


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
    grace: int | None = key(TIME, default=None)  # None means the scenario's.
    restart: bool = key(FLAG, default=False)  # Recreate a pod that is preempted or loses its node.
    originator: bool = key(FLAG, default=False)
    has_preempted: bool = key(FLAG, default=False)  # Before the run. YuniKorn lets a pod preempt only once.
    required_node: str | None = key(NAME, default=None)
    daemon_set: DaemonSet | None = irregular_key(default=None)  # For variants with other nodes. A run ignores it.
    # Only a ResourceQuota reads these two.
    limits: tuple[tuple[str, int], ...] = key(_AMOUNT_PAIRS, default=())  # Where they differ from the requests.
    lacks: tuple[str, ...] = key(list_of(one_of(*_DEMANDS)), default=())  # What some container does not state.

    # A task group has `resources` and the following keys too.
    priority: int = key(number(-(2**31)), default=0)
    preemptible: bool = key(FLAG, default=True)
    may_preempt: bool = key(FLAG, default=True)
    max_per_node: int = key(number(0), default=0)  # 0 means any number.
    constraints: Constraints = irregular_key(*values.CONSTRAINT_KEYS, default=Constraints())
    names: tuple[str, ...] = key(NAMES, default=())
    # How long before its arrival a pod was created: one time for all pods, or one for each.
    ages: tuple[int, ...] = key(values.AGES, default=(), name="age")
    running_on: NodePerPod = irregular_key(default=NodePerPod())  # For the group's first pods.
    reserved_on: NodePerPod = irregular_key(default=NodePerPod())  # For the pods after those.

    placeholder: bool = False
    line: int = field(default=1, eq=False)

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


@frozen
class ResourceQuota:
    """Kubernetes' bound on all pods of a namespace together, pending or running."""

    name: str = key(NAME, default="", required=True)
    namespace: str = key(NAME, default="default", always=True)
    requests: Resource = key(AMOUNTS, default={})
    limits: Resource = key(AMOUNTS, default={})

    @property
    def demands(self) -> list[str]:
        """What every container must state. Kubernetes demands that only of CPU and memory."""
        bounds = {"requests": self.requests, "limits": self.limits}
        names = (("cpu", "vcore"), ("memory", "memory"))
        return [f"{side}.{name}" for side, amounts in bounds.items() for name, ours in names if ours in amounts]


@frozen
class AddNodes:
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
    name: str = key(NAME, default="", required=True)
    capacity: Resource = key(AMOUNTS, default={}, required=True)


@frozen
class ResizePool:
    name: str = key(NAME, default="", required=True)
    min: int = key(_NODE_COUNT, default=0, required=True)
    max: int = key(_NODE_COUNT, default=MAX_NODES, required=True)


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
    """A change that comes from outside the scheduler."""

    at: int
    change: Change
    line: int = field(default=1, eq=False)


class Topic(StrEnum):
    """A part of a run's results."""

    WAITS = auto()  # With all that follows from them: starvation, and when apps finish.
    COST = auto()  # With the number of nodes, and how full they are.
    PREEMPTIONS = auto()


def _read_topics(fields: Fields, name: str) -> tuple[Topic, ...] | None:
    return tuple(map(Topic, fields.one_or_each(name, one_of(*Topic)))) or None


_TOPICS = Form(_read_topics, lambda topics: [topic.value for topic in topics])


@frozen
class Caveat:
    """Something that an import assumed or left out, and that makes some results less certain.

    With no `queues` and no `apps` it holds for the whole cluster. A queue includes those below it.
    """

    text: str = key(PROSE, default="", required=True)
    touches: tuple[Topic, ...] = key(_TOPICS, default=tuple(Topic), always=True)
    queues: tuple[str, ...] = key(NAMES, default=())
    apps: tuple[str, ...] = key(NAMES, default=())


@frozen
class Scenario:
    """A cluster, a workload, and what happens to them."""

    config: Config = irregular_key(default=DEFAULT_CONFIG, written_after="grace")
    nodes: tuple[NodeGroup, ...] = irregular_key(default=(), written_after="rollout")
    apps: tuple[AppGroup, ...] = irregular_key(default=(), written_after="nodes")
    rules: Rules = key(values.RELEASE, default=DEFAULT_RULES, name="yunikorn", always=True)
    shim: bool = key(FLAG, default=True)  # With False, pods go straight to the core.
    description: str = key(PROSE, default="")
    caveats: tuple[Caveat, ...] = irregular_key(default=())
    until: int | None = key(TIME, default=None)  # With None, the run ends when nothing more can happen.
    grace: int = key(TIME, default=DEFAULT_GRACE)  # How long a pod takes to leave after it is told to.
    # It replaces `config` as soon as the pinned apps are in their queues.
    rollout: Config | None = irregular_key(default=None, always=True)
    resource_quotas: tuple[ResourceQuota, ...] = irregular_key(default=())
    events: tuple[Event, ...] = irregular_key(default=())
    file: str = field(default="", eq=False)
    # How it is run. These two are never read from a file, nor written to one.
    policy: Policy | None = None
    is_plain: bool = False  # The run takes no shortcut.

    @property
    def policy_name(self) -> str:
        """Empty if the orders are YuniKorn's own."""
        return self.policy.name if self.policy else ""

    @property
    def title(self) -> str:
        """The name of its file, and of its policy."""
        return "+".join(filter(None, (Path(self.file).stem, self.policy_name)))

    @property
    def resource_types(self) -> frozenset[str]:
        """vcore, memory, and whatever else a node has or a pod asks for."""
        capacities = [group.capacity for group in self.all_nodes]
        requests = [group.resources for app in self.apps for group in app.all_groups]
        return frozenset(("vcore", "memory")).union(*capacities, *requests)

    @property
    def pod_count(self) -> int:
        """All pods and placeholders, without those that are restarted."""
        return sum(app.size * sum(group.count for group in app.all_groups) for app in self.apps)

    @property
    def all_nodes(self) -> list[NodeGroup]:
        """Those that are there at the start, then those that events add."""
        added = [event.change.nodes for event in self.events if isinstance(event.change, AddNodes)]
        return [*self.nodes, *added]

    @property
    def pools(self) -> tuple[NodeGroup, ...]:
        return tuple(group for group in self.nodes if group.autoscale is not None)

    @property
    def all_configs(self) -> list[Config]:
        """The first config, and those that come later."""
        configs = [self.config, self.rollout]
        for event in self.events:
            if isinstance(event.change, Reconfigure):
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

    def with_policy(self, policy: object) -> "Scenario":
        """The same scenario under whatever `load_policy` takes, or with None under YuniKorn's own orders."""
        return evolve(self, policy=None if policy is None else load_policy(policy))

    def plain(self) -> "Scenario":
        """The same scenario, to be run by the rules alone, with no cache and no skipped cycle."""
        return evolve(self, is_plain=True)

    @property
    def first_config(self) -> Config:
        """The one in force from time 0. With a rollout, `config` only places the pinned apps."""
        return self.rollout or self.config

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
        rollout = None if self.rollout is None else checked_rollout(self.rollout, rules)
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
