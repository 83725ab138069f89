"""A scenario, with the keys of its file. docs/scenarios.md explains each one. Times are milliseconds."""

from datetime import datetime
from enum import StrEnum, auto
from pathlib import Path

from attrs import evolve, field, frozen

from yksched.config.loading import DEFAULT_CONFIG, config_under, reload_problems
from yksched.config.model import GUARANTEE_TAG, Config
from yksched.errors import InputError
from yksched.policy import Policy, load_policy
from yksched.reading.fields import Fields
from yksched.reading.scalars import one_of
from yksched.resources import Resource
from yksched.rules.releases import DEFAULT_RULES, Rules
from yksched.scenario import values
from yksched.scenario.apps import AppGroup
from yksched.scenario.dates import START
from yksched.scenario.events import AddNodes, Event, Reconfigure, reconfiguration
from yksched.scenario.keys import Form, irregular_key, key, scalar
from yksched.scenario.nodes import NodeGroup
from yksched.scenario.values import AMOUNTS, FLAG, NAME, NAMES, PROSE, TIME
from yksched.units import SECOND

VERSION = 2
DEFAULT_GRACE = SECOND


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


class AutoscalerKind(StrEnum):
    """Whose rules grow and shrink the pools."""

    CLUSTER_AUTOSCALER = "cluster-autoscaler"
    KARPENTER = "karpenter"


_AUTOSCALER = scalar(lambda text: AutoscalerKind(one_of(*AutoscalerKind)(text)), str)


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
    start: datetime | None = key(START, default=None)  # Time 0 by the clock. It has a zone.
    autoscaler: AutoscalerKind = key(_AUTOSCALER, default=AutoscalerKind.CLUSTER_AUTOSCALER)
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
        capacities = [each.capacity for group in self.all_nodes for each in group.node_types]
        requests = [group.resources for app in self.apps for group in app.all_groups]
        return frozenset(("vcore", "memory")).union(*capacities, *requests)

    @property
    def pod_count(self) -> int:
        """All pods and placeholders, without those that are restarted."""
        return sum(app.size * sum(group.most_pods for group in app.all_groups) for app in self.apps)

    @property
    def last_arrival(self) -> int:
        """The latest `at` of an app. One that comes after others may be submitted later still."""
        return max((app.at + app.every * (app.size - 1) for app in self.apps), default=0)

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
