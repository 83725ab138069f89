"""The scenario while it is being put together, and what every importer must be able to do."""

from __future__ import annotations

from collections.abc import Callable, Collection
from datetime import UTC, datetime, tzinfo
from typing import TYPE_CHECKING, Protocol

from attrs import define, field, frozen

from yksched.config.model import ConfigSource
from yksched.errors import InputError, Problem
from yksched.rules.releases import Rules
from yksched.scenario.apps import AppGroup, PodGroup
from yksched.scenario.dates import Deadline
from yksched.scenario.model import AutoscalerKind, ResourceQuota, Scenario
from yksched.scenario.nodes import NodeGroup
from yksched.scenario.values import stem_of
from ykui.importers.notes import Notes
from ykui.importers.sources import InputFile

if TYPE_CHECKING:
    from ykui.importers.history.model import History
    from ykui.importers.kubernetes.cluster import Cluster
    from ykui.importers.nodes.option import NodesOption
    from ykui.importers.nodes.plans import PoolPlan
    from ykui.importers.nodes.prices import PriceList
    from ykui.importers.table.mapping import ColumnMap


@frozen
class Options:
    """The options of `ykui import`. Times are milliseconds, and None means that an option was not given."""

    nodes: tuple[NodesOption, ...] = ()
    prices: PriceList | None = None
    duration: int | None = None
    until: int | None = None
    copies: int = 1
    every: int = 0
    admission_controller: bool | None = None
    rules: Rules | None = None  # --yunikorn
    maps: tuple[ColumnMap, ...] = ()
    history: bool = False
    replays: bool = True
    skips_bad: bool = False  # --skip-bad
    # For Spark's logs. A job is given by its name.
    spark_startup: int | None = None
    after: tuple[tuple[str, str], ...] = ()  # A job, and one that it comes after.
    deadlines: tuple[tuple[str, Deadline], ...] = ()
    zone: tzinfo = UTC  # Of the deadlines, and so of the scenario's clock.
    # --from and --to stay text, since the date of 02:30 depends on the history.
    since: str | None = None
    to: str | None = None


class Install:
    """What the inputs tell of how YuniKorn is installed. None means that they do not tell."""

    def __init__(self) -> None:
        self.is_given = False  # Some input is a config, or a part of an install.
        self.has_config_option = False  # One of them was given with --config.
        self.version: str | None = None
        self.version_origin = ""  # Such as "the dump".
        self.has_admission_controller: bool | None = None
        self.settings: dict[str, str] = {}  # The keys of YuniKorn's ConfigMaps other than queues.yaml.


@define(eq=False, repr=False)
class Draft:
    """All that the importers have found so far."""

    options: Options = Options()
    notes: Notes = field(factory=Notes)
    install: Install = field(factory=Install)
    base: Scenario | None = None  # The scenario that the import adds to. Its fixed nodes are in `nodes` too.
    # The configs are validated last, when the release is known.
    config: ConfigSource | None = None
    rollout: ConfigSource | None = None  # Replaces a dump's own config at time 0.
    nodes: dict[str, NodeGroup] = field(factory=dict)  # Single nodes. Identical ones are folded at the end.
    pool_plans: dict[str, PoolPlan] = field(factory=dict)  # They become `pools` once all apps are known.
    pools: list[NodeGroup] = field(factory=list)
    autoscaler: AutoscalerKind = AutoscalerKind.CLUSTER_AUTOSCALER
    daemons: list[PodGroup] = field(factory=list)  # One pod of each DaemonSet, for the nodes that pools will add.
    apps: dict[str, AppGroup] = field(factory=dict)
    resource_quotas: list[ResourceQuota] = field(factory=list)
    pod_names: set[str] = field(factory=set)
    cluster: Cluster | None = None
    start: datetime | None = None  # Time 0 by the clock.
    horizon: int | None = None  # Schedules fire until then.
    add_new_work: Callable[[], None] | None = None  # Adds the manifests' apps, once the two above are known.
    has_dump: bool = False
    lacks_run_times: bool = False  # Some pods end by themselves, and only --duration says when.
    history: History | None = None  # Its apps are added to `apps` last.
    last_steps: list[Callable[[Draft], None]] = field(factory=list)  # What must wait until all apps are known.

    @property
    def all_apps(self) -> list[AppGroup]:
        """Those of the base scenario, and the new ones."""
        return [*(self.base.apps if self.base else ()), *self.apps.values()]

    @property
    def all_resource_quotas(self) -> list[ResourceQuota]:
        """A new one replaces the base scenario's of the same name."""
        quotas = (*(self.base.resource_quotas if self.base else ()), *self.resource_quotas)
        return list({(quota.namespace, quota.name): quota for quota in quotas}.values())

    def add_history(self, history: History) -> None:
        """An import takes only one kind of history, since two may hold the same work twice."""
        if self.history is not None:
            cause = f"is another kind of history than {self.history.file}; import them apart"
            raise InputError(Problem(history.file, cause))
        if self.base is not None:
            raise cannot_add(f"the history in {history.file}", self.base.file)
        self.history = history

    def lacks_node(self, name: str | None) -> bool:
        """Whether a node is named, and the draft does not have it."""
        return name is not None and name not in self.nodes

    def unused_stem(self, name: str) -> str:
        """A free name for a group of nodes. The stem spot gives the names spot-0, spot-1 and so on."""
        taken = {stem_of(each) or "" for each in self.nodes} | {pool.name for pool in self.pools}
        return unused(name, taken | self.base_node_stems())

    def base_node_stems(self) -> set[str]:
        """The names of the base scenario's node groups, and the stems of its nodes' names."""
        groups = self.base.all_nodes if self.base else []
        return {stem_of(name) or name for group in groups for name in group.names()} | {group.name for group in groups}

    def claim_pod_name(self, name: str, namespace: str) -> str:
        """A name that no other pod has. The namespace is put in front if necessary."""
        if name in self.pod_names:
            name = unused(f"{namespace}/{name}", self.pod_names)
        self.pod_names.add(name)
        return name


class Importer(Protocol):
    """Reads one kind of source."""

    shares_sources: bool  # Whether a source that it takes is still offered to the importers after it.

    def take(self, source: InputFile, notes: Notes) -> bool:
        """Keep what the source holds for this importer, and say whether there was anything."""

    def add_to(self, draft: Draft) -> None:
        """Add what was kept to the draft. This is called once, after the last source."""


def cannot_add(what: str, scenario_file: str) -> InputError:
    """The error for an input that describes a whole cluster from its own time 0, as a scenario does."""
    cause = f"is a scenario, and {what} cannot be added to it, since each has its own time 0"
    return InputError(Problem(scenario_file, f"{cause}. To use only the scenario's queues, give it with --config"))


def unused(name: str, taken: Collection[str]) -> str:
    """The name itself, or with a number after it if it is taken."""
    if name not in taken:
        return name
    # Starting at 2 would be slow when thousands want the same name. This number is nearly always free.
    number = len(taken) + 1
    while f"{name}.{number}" in taken:
        number += 1
    return f"{name}.{number}"
