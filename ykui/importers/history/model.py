"""What happened in a real cluster, as every importer of a history describes it.

Times are milliseconds on the source's own clock, and are never 0.
"""

from collections.abc import Mapping, Sequence
from datetime import datetime
from enum import Enum, auto

from attrs import field, frozen

from yksched.config.model import Config
from yksched.resources import Resource
from yksched.rules.releases import Rules
from yksched.scenario.apps import AppGroup, Gang, PodGroup
from yksched.scenario.dates import EPOCH, Deadline
from yksched.scenario.nodes import NodeGroup
from yksched.units import DAY

ZERO_WITHOUT_DATES = DAY  # Added to times that have no date, to keep them above 0.


class Fate(Enum):
    STILL_THERE = auto()  # It was running or waiting when the history ended.
    FINISHED = auto()
    LOST = auto()  # Preempted, or lost with its node, so its work was not done.
    WITHDRAWN = auto()  # Deleted before it started.


@frozen(kw_only=True)
class ObservedPod:
    """`template` says what it asks for, and has no name and no times."""

    name: str
    namespace: str = ""
    template: PodGroup
    created: int
    started: int | None = None
    node: str | None = None
    told_to_leave: int | None = None  # When it was chosen as a victim.
    ended: int | None = None
    fate: Fate = Fate.STILL_THERE
    is_named_driver: bool = False  # By its labels or its name.
    is_service: bool = False  # It is known never to end by itself.


@frozen(kw_only=True)
class ObservedApp:
    id: str
    pods: Sequence[ObservedPod]  # Without placeholders.
    asked_queue: str = ""
    queue: str = ""  # Where it was placed, if that is known.
    user: str = "nobody"
    groups: tuple[str, ...] = ()
    tags: Mapping[str, str] = field(factory=dict)
    gang: Gang | None = None
    has_unrelated_pods: bool = False  # Then none of them is taken for a driver.
    after: tuple[str, ...] = ()  # The ids of the apps that it waited for.
    deadline: Deadline | None = None
    has_known_waits: bool = True  # If not, its pods are taken to have started at once.
    # Its groups, if the source tells what it wanted. They replace its pods, unless the period cuts its start off.
    pod_groups: tuple[PodGroup, ...] = ()


def observed_app(app: AppGroup, pods: Sequence[ObservedPod]) -> ObservedApp:
    """An app with these pods, and with the queue, user and gang of `app`."""
    return ObservedApp(
        id=app.id,
        pods=pods,
        asked_queue=app.queue,
        user=app.user,
        groups=app.groups,
        tags=app.tags,
        gang=app.gang,
        has_unrelated_pods=is_catch_all(app.id),
    )


def is_catch_all(app_id: str) -> bool:
    """Whether the shim made this app for the pods of a namespace that name no app."""
    return app_id.endswith("-autogen")


@frozen
class NodeChange:
    at: int
    capacity: Resource
    cordoned: bool


@frozen(kw_only=True)
class ObservedNode:
    node: NodeGroup
    joined: int | None = None  # None if it was there from the start.
    left: int | None = None
    left_is_exact: bool = True  # Otherwise `left` is only the last time at which it was seen.
    condemned: int | None = None  # When it was chosen for removal, if that was seen.
    changes: Sequence[NodeChange] = ()


@frozen
class ConfigChange:
    at: int
    config: Config


@frozen(kw_only=True)
class History:
    """The apps that one source tells of. The nodes and the config come from the import's other inputs."""

    origin: str  # For the scenario's description, such as "a table of jobs".
    file: str
    apps: Sequence[ObservedApp]
    start: int | None = None  # The default is the creation of the first pod.
    end: int | None = None  # The last moment that the source covers, if that is known.
    has_dates: bool = True  # False if its times count from an unknown moment.
    zero: datetime | None = EPOCH  # The moment from which its times count, in the user's zone.
    why_no_replay: str = ""  # Why a replay cannot be compared with the real waits, if it cannot.
    nodes: Mapping[str, ObservedNode] = field(factory=dict)  # Those that it saw join, change or leave.
    other_pods: Sequence[ObservedPod] = ()  # As in a `Period`.


@frozen(kw_only=True)
class Period:
    """The time to import, with all that is known of it.

    Apps and nodes may have times outside it: a pod's later end still gives its run time.
    """

    start: int
    end: int
    rules: Rules
    configs: Sequence[ConfigChange]  # The first holds from the start, and the others lie within the period.
    nodes: Sequence[ObservedNode]
    apps: Sequence[ObservedApp]
    is_cut_off: bool = True  # False lets the run go on after `end`, until its work is done.
    # Placeholders, and pods of other schedulers or of apps outside the period. They only tell how nodes were used.
    other_pods: Sequence[ObservedPod] = ()
    knows_protection: bool = True  # Whether the source tells which pods have do-not-disrupt.
    knows_budgets: bool = True  # Whether it can have PodDisruptionBudgets.
