"""A scenario, as docs/scenarios.md describes it. Times are milliseconds."""

from attrs import evolve, field, frozen

from yksched.config.loading import DEFAULT_CONFIG, config_under, reload_problems
from yksched.config.model import GUARANTEE_TAG, Config
from yksched.errors import InputError
from yksched.rules import DEFAULT_RULES, Rules
from yksched.scenario.apps import AppGroup
from yksched.scenario.events import (
    AddNodes,
    Event,
    Reconfigure,
    reconfiguration,
)
from yksched.scenario.nodes import NodeGroup
from yksched.units import SECOND

VERSION = 2  # The version of the scenario format.
MAX_NODES = 100_000
MAX_APPS = 200_000
MAX_PODS = 2_000_000
DEFAULT_GRACE = SECOND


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
