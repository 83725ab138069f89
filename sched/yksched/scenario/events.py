"""The changes that a scenario makes from outside the scheduler."""

from attrs import evolve, field, frozen

from yksched.config.loading import build_config, reload_problems, runnable, source_of
from yksched.config.model import Config, ConfigSource
from yksched.errors import InputError, Problem
from yksched.resources import Resource
from yksched.rules.releases import Rules
from yksched.scenario.keys import key
from yksched.scenario.nodes import NODE_COUNT, Autoscale, NodeGroup
from yksched.scenario.values import AMOUNTS, NAME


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
    """It gives both `min` and `max`, or neither. What it does not give stays as it is."""

    name: str = key(NAME, default="", required=True)
    min: int | None = key(NODE_COUNT, default=None)
    max: int | None = key(NODE_COUNT, default=None)
    limits: Resource = key(AMOUNTS, default={})

    def applied_to(self, bounds: Autoscale) -> Autoscale:
        if self.min is not None and self.max is not None:
            bounds = evolve(bounds, min=self.min, max=self.max)
        return evolve(bounds, limits=bounds.limits | self.limits)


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
