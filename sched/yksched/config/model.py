"""A queue config as it was written. Each part keeps its `source` in the YAML, so that a message can give the line."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from attrs import evolve, field, frozen

from yksched.errors import Problem
from yksched.reading.document import NO_LINE, Value
from yksched.resources import Resource
from yksched.rules.releases import DEFAULT_RULES, Rules

QUEUE_NAME = re.compile(r"[a-zA-Z0-9_:#/@-]{1,64}")
USER_NAME = re.compile(r"[_a-zA-Z][a-zA-Z0-9:#/_.@-]*\$?")
GROUP_NAME = re.compile(r"[_a-zA-Z][a-zA-Z0-9:_.-]*")
RULE_NAME = re.compile(r"[_a-zA-Z][a-zA-Z0-9_]*")
# One of these characters makes the entry of a placement rule's filter a regular expression, and not a name.
SPECIAL = re.compile(r"[\^$*+?()\[{}|]")


def go_regex(text: str) -> Any:
    """An expression compiled by RE2, which has Go's syntax and never backtracks. Raises ValueError."""
    import re2  # It is slow to load, and few configs have an expression.

    options = re2.Options()
    options.log_errors = False
    try:
        return re2.compile(text, options)
    except re2.error as error:
        raise ValueError(error.args[0].decode(errors="replace")) from None


GUARANTEE_TAG = "namespace.resourceguaranteed"  # With this tag, an app gives its dynamic queue a guarantee.
ANYONE = "*"  # The wildcard in an ACL or in a limit.
_NO_SOURCE = Value(None, NO_LINE)


@frozen
class LimitConfig:
    """What each of some users or groups may use in a queue. A `max_apps` of 0 is no limit."""

    label: str = ""  # The description under the key `limit`.
    users: tuple[str, ...] = ()
    groups: tuple[str, ...] = ()
    resources: Resource | None = None
    max_apps: int = 0
    source: Value = field(default=_NO_SOURCE, eq=False, repr=False)


@frozen
class Settings:
    """What a queue and a child template have in common."""

    maximum: Resource | None = None
    guarantee: Resource | None = None
    max_apps: int = 0
    properties: Mapping[str, str] = field(factory=dict)


@frozen
class QueueConfig:
    name: str
    parent: bool = False  # YuniKorn's flag `parent`. It makes the queue a parent even if it has no children.
    settings: Settings = Settings()
    template: Settings | None = None  # The child template: the settings for the dynamic queues below it.
    admin_acl: str = ""
    submit_acl: str = ""
    limits: tuple[LimitConfig, ...] = ()
    children: tuple[QueueConfig, ...] = ()
    source: Value = field(default=_NO_SOURCE, eq=False, repr=False)

    @property
    def is_leaf(self) -> bool:
        return not (self.parent or self.children)

    def walk(self, prefix: str = "") -> Iterator[tuple[str, QueueConfig]]:
        """This queue and all below it, from the top down. Each comes with its path, as it was written."""
        path = prefix + self.name
        yield path, self
        for child in self.children:
            yield from child.walk(f"{path}.")


@frozen
class FilterConfig:
    """The users and groups that a placement rule is for, or is not for."""

    type: str = ""  # "allow", "deny" or empty.
    users: tuple[str, ...] = ()
    groups: tuple[str, ...] = ()


@frozen
class RuleConfig:
    """A placement rule. Its `parent` rule gives the queue below which this one looks."""

    name: str
    value: str = ""  # The queue of a `fixed` rule, or the name of the tag for a `tag` rule.
    create: bool = False  # Whether the rule may create a queue that does not exist.
    filter: FilterConfig = FilterConfig()
    parent: RuleConfig | None = None
    source: Value = field(default=_NO_SOURCE, eq=False, repr=False)

    def chain(self) -> list[RuleConfig]:
        """From the outermost parent to this rule."""
        if self.parent is None:
            return [self]
        return [*self.parent.chain(), self]


@frozen
class Partition:
    """A tree of queues with its placement rules and policies."""

    name: str
    root: QueueConfig
    rules: tuple[RuleConfig, ...] = ()
    preemption: bool = True
    quota_preemption: bool = False
    node_policy: str = ""  # The node sort policy: "fair" or "binpacking". Empty means fair.
    weights: Mapping[str, float] = field(factory=dict)  # How much each resource counts in a node's score.
    source: Value = field(default=_NO_SOURCE, eq=False, repr=False)


@frozen
class ConfigSource:
    """A config that has been found in a file, but not yet validated."""

    document: Value | None  # None if it is empty, which means YuniKorn's default.
    file: str
    text: str  # Identifies the content. It is only compared: two sources with the same text are the same config.
    line: int = 1  # Where the config begins in the file.
    errors: tuple[Problem, ...] = ()  # Faults that are known before validation, such as a ConfigMap that is not valid.
    warnings: tuple[Problem, ...] = ()  # About the file around the config, such as a setting that is ignored.
    is_read: bool = True  # False if it is kept where YuniKorn does not look.
    version: str | None = None  # The version of YuniKorn that its file installs.

    def with_first_of(self, documents: list[Value]) -> ConfigSource:
        """A copy whose `document` is the first of these. It has a warning if a later one is not empty.

        The core reads only the first YAML document of a config, even if that one is empty.
        """
        ignored = [document for document in documents[1:] if document.data is not None]
        if not ignored:
            return evolve(self, document=documents[0])
        cause = "YuniKorn reads only the first YAML document of a config, so it ignores this one"
        return evolve(self, document=documents[0], warnings=(Problem(self.file, cause, ignored[0].line),))


class Origin(NamedTuple):
    """What a config was read from, under which rules, and with what result."""

    source: ConfigSource
    rules: Rules
    partitions: tuple[Partition, ...]


@frozen
class Config:
    """A config that YuniKorn loads."""

    partitions: tuple[Partition, ...]
    origin: Origin | None = field(default=None, eq=False, repr=False)

    @property
    def default(self) -> Partition | None:
        """The partition in which Kubernetes pods run."""
        for partition in self.partitions:
            if partition.name == "default":
                return partition
        return None

    @property
    def has_limits(self) -> bool:
        """Whether any queue has a limit for a user or a group."""
        return any(queue.limits for partition in self.partitions for _, queue in partition.root.walk())

    @property
    def has_guarantees(self) -> bool:
        """Child templates count too."""
        for partition in self.partitions:
            for _, queue in partition.root.walk():
                if queue.settings.guarantee or (queue.template and queue.template.guarantee):
                    return True
        return False

    @property
    def source(self) -> ConfigSource | None:
        """What it was read from. None if a program has built it, or has changed its partitions since."""
        if self.origin is None or self.origin.partitions != self.partitions:
            return None
        return self.origin.source

    @property
    def text(self) -> str:
        """A text that identifies the config. YuniKorn ignores a new config with the same text as the one in force."""
        return self.source.text if self.source else repr(self.partitions)

    @property
    def file(self) -> str:
        return self.origin.source.file if self.origin else ""

    @property
    def rules(self) -> Rules:
        """The rules under which it was validated."""
        return self.origin.rules if self.origin else DEFAULT_RULES

    @property
    def warnings(self) -> tuple[Problem, ...]:
        """What a user should know about the file that it came from, such as that the file sets no queues."""
        return self.source.warnings if self.source else ()


DEFAULT_PARTITION = Partition(
    name="default",
    root=QueueConfig("root", parent=True, submit_acl=ANYONE),
    rules=(RuleConfig("tag", value="namespace", create=True),),
)
