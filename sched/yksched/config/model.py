"""A queue config as it was written. Each part keeps its `source`, so that a finding can give the line."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from attrs import field, frozen

from yksched.reading.document import Value
from yksched.resources import Resource

ANYONE = "*"
_NOWHERE = Value(None, 1)


@frozen
class LimitConfig:
    label: str = ""
    users: tuple[str, ...] = ()
    groups: tuple[str, ...] = ()
    resources: Resource | None = None
    max_apps: int = 0
    source: Value = field(default=_NOWHERE, eq=False, repr=False)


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
    parent: bool = False
    settings: Settings = Settings()
    template: Settings | None = None
    admin_acl: str = ""
    submit_acl: str = ""
    limits: tuple[LimitConfig, ...] = ()
    children: tuple[QueueConfig, ...] = ()
    source: Value = field(default=_NOWHERE, eq=False, repr=False)

    @property
    def is_leaf(self) -> bool:
        return not (self.parent or self.children)

    def walk(self, above: str = "") -> Iterator[tuple[str, QueueConfig]]:
        """This queue and all below it, top down, with their paths as written."""
        path = f"{above}.{self.name}" if above else self.name
        yield path, self
        for child in self.children:
            yield from child.walk(path)


@frozen
class FilterConfig:
    type: str = ""
    users: tuple[str, ...] = ()
    groups: tuple[str, ...] = ()


@frozen
class RuleConfig:
    name: str
    value: str = ""
    create: bool = False
    filter: FilterConfig = FilterConfig()
    parent: RuleConfig | None = None
    source: Value = field(default=_NOWHERE, eq=False, repr=False)

    def chain(self) -> list[RuleConfig]:
        """From the outermost parent to this rule."""
        return [*self.parent.chain(), self] if self.parent else [self]


@frozen
class Partition:
    name: str
    root: QueueConfig
    rules: tuple[RuleConfig, ...] = ()
    preemption: bool = True
    quota_preemption: bool = False
    node_policy: str = ""
    weights: Mapping[str, float] = field(factory=dict)
    source: Value = field(default=_NOWHERE, eq=False, repr=False)


@frozen
class Config:
    """A config that YuniKorn loads. A reconfiguration with the same `text` changes nothing."""

    partitions: tuple[Partition, ...]
    text: str = ""
    file: str = ""

    @property
    def default(self) -> Partition | None:
        return next((partition for partition in self.partitions if partition.name == "default"), None)


DEFAULT_PARTITION = Partition(
    "default", QueueConfig("root", parent=True, submit_acl=ANYONE), (RuleConfig("tag", "namespace", create=True),)
)
