"""A scenario, as docs/scenarios.md describes it. Times are milliseconds."""

from collections.abc import Mapping

from attrs import evolve, field, frozen

from yksched.config.loading import DEFAULT_CONFIG
from yksched.config.model import Config
from yksched.config.rule_validation import unbuildable
from yksched.constraints import Constraints, Taint
from yksched.errors import InputError, Problem
from yksched.resources import Resource, times, total
from yksched.units import MINUTE, SECOND

VERSION = 1
MAX_NODES = 100_000
MAX_APPS = 200_000
MAX_PODS = 2_000_000
DEFAULT_GANG_TIMEOUT = 15 * MINUTE


def numbered(name: str, count: int | None) -> list[str]:
    return [name] if count is None else [f"{name}-{number}" for number in range(count)]


@frozen
class NodeGroup:
    name: str
    capacity: Resource
    count: int | None = None
    listed_names: tuple[str, ...] = ()
    occupied: Resource = field(factory=dict)
    labels: Mapping[str, str] = field(factory=dict)
    taints: tuple[Taint, ...] = ()
    cordoned: bool = False
    line: int = field(default=1, eq=False)

    @property
    def size(self) -> int:
        return len(self.listed_names) or (1 if self.count is None else self.count)

    def names(self) -> list[str]:
        return list(self.listed_names) or numbered(self.name, self.count)


@frozen
class NodePerPod:
    """A node for each of so many `pods`: one name for all of them, or one name each."""

    nodes: tuple[str, ...] = ()
    pods: int = 0

    def of(self, number: int) -> str | None:
        return self.nodes[number % len(self.nodes)] if 0 <= number < self.pods else None


@frozen
class PodGroup:
    """Like pods of one app. A gang's task group is a group of placeholders."""

    name: str
    resources: Resource
    count: int = 1
    priority: int = 0
    duration: int | None = None
    until: str | None = None
    after: str | None = None
    delay: int = 0
    restart: bool = False
    constraints: Constraints = Constraints()
    max_per_node: int = 0
    required_node: str | None = None
    task_group: str | None = None
    placeholder: bool = False
    originator: bool = False
    preemptible: bool = True
    may_preempt: bool = True
    has_preempted: bool = False
    ages: tuple[int, ...] = ()  # One for all, or one each. Pods with an age exist already, so wait for no gang.
    names: tuple[str, ...] = ()
    running_on: NodePerPod = NodePerPod()  # For the group's first pods.
    reserved_on: NodePerPod = NodePerPod()  # For those that follow them.
    line: int = field(default=1, eq=False)

    def age_of(self, number: int) -> int:
        return self.ages[number % len(self.ages)] if self.ages and number < self.count else 0

    def pod_names(self, app_id: str, numbers: range) -> list[str]:
        stem = f"{app_id}/{self.name}-"
        return list(self.names[numbers.start : numbers.stop]) or [f"{stem}{number}" for number in numbers]


@frozen
class Gang:
    task_groups: tuple[PodGroup, ...]
    hard: bool = False
    timeout: int = DEFAULT_GANG_TIMEOUT

    @property
    def members(self) -> int:
        return sum(group.count for group in self.task_groups)

    @property
    def total(self) -> Resource:
        return total(times(group.resources, group.count) for group in self.task_groups)


@frozen
class AppGroup:
    id: str
    pods: tuple[PodGroup, ...] = ()
    count: int | None = None
    at: int = 0
    every: int = 0
    queue: str = ""
    user: str = "nobody"
    groups: tuple[str, ...] = ()
    tags: Mapping[str, str] = field(factory=dict)
    gang: Gang | None = None
    pinned: bool = False
    started: bool = False
    age: int = 0
    line: int = field(default=1, eq=False)

    @property
    def size(self) -> int:
        return 1 if self.count is None else self.count

    @property
    def all_groups(self) -> tuple[PodGroup, ...]:
        return self.gang.task_groups + self.pods if self.gang else self.pods

    def ids(self) -> list[str]:
        return numbered(self.id, self.count)


@frozen
class AddNodes:
    nodes: NodeGroup


@frozen
class RemoveNode:
    name: str


@frozen
class Cordon:
    name: str
    cordoned: bool


@frozen
class ResizeNode:
    name: str
    capacity: Resource


@frozen
class Kill:
    app: str


@frozen
class Reconfigure:
    """`config` is None if YuniKorn refuses it, for the `problems` given."""

    config: Config | None
    problems: tuple[Problem, ...] = ()


Change = AddNodes | RemoveNode | Cordon | ResizeNode | Kill | Reconfigure


@frozen
class Event:
    at: int
    change: Change
    line: int = field(default=1, eq=False)


def reload_problems(config: Config) -> tuple[Problem, ...]:
    """Why a running YuniKorn refuses a config that it would start with."""
    return tuple(
        Problem(config.file, cause, rule.source.line, f"placement rule {number}")
        for number, rule, cause in (unbuildable(config.default) if config.default else ())
    )


@frozen
class Scenario:
    """`rollout` is a config that replaces `config` as soon as the pinned apps are in their queues."""

    config: Config = DEFAULT_CONFIG
    nodes: tuple[NodeGroup, ...] = ()
    apps: tuple[AppGroup, ...] = ()
    events: tuple[Event, ...] = ()
    until: int | None = None
    grace: int = SECOND
    description: str = ""
    rollout: Config | None = None
    file: str = field(default="", eq=False)

    @property
    def pod_count(self) -> int:
        return sum(app.size * sum(group.count for group in app.all_groups) for app in self.apps)

    @property
    def all_nodes(self) -> list[NodeGroup]:
        """Those that are there at the start, then those that events add."""
        return [*self.nodes, *(event.change.nodes for event in self.events if isinstance(event.change, AddNodes))]

    def with_config(self, config: Config) -> "Scenario":
        """Pinned apps were placed under the old config, so for them the new one is a reconfiguration."""
        if not any(app.pinned for app in self.apps):
            return evolve(self, config=config, rollout=None)
        if problems := reload_problems(config):
            raise InputError(*problems)
        return evolve(self, rollout=config)
