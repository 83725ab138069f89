"""What the importers of tables, of kubectl's output and of Spark's event logs add to the draft."""

from collections.abc import Mapping, Sequence
from enum import Enum, auto

from attrs import field, frozen

from yksched.config.model import Config
from yksched.resources import Resource
from yksched.rules.releases import Rules
from yksched.scenario.model import AppGroup, Gang, NodeGroup, PodGroup
from yksched.units import DAY

# WAS importers.history.observed
# What was seen to happen in a real cluster. Every time is in milliseconds, on one wall clock, and above 0.
#
# Every reader of a history describes it with these classes, and `converting.py` makes a scenario of them.


class Fate(Enum):
    """What became of a pod."""

    STILL_THERE = auto()  # It ran or waited when the history ended.
    FINISHED = auto()
    LOST = auto()  # It was preempted, or its node was lost, so its work was not done.
    WITHDRAWN = auto()  # It was deleted before it started.


@frozen(kw_only=True)
class ObservedPod:
    """A real pod, and never a placeholder. `template` says what it asks for, and has no name and no times."""

    name: str
    namespace: str = ""
    template: PodGroup
    created: int
    started: int | None = None
    node: str | None = None
    told_to_leave: int | None = None  # When it was chosen as a victim of preemption.
    ended: int | None = None
    fate: Fate = Fate.STILL_THERE
    is_named_driver: bool = False  # Its labels or its name say that it is a driver.


@frozen(kw_only=True)
class ObservedApp:
    """`asked_queue` is the queue that it asked for, if any, and `queue` the one that it got, if that is known."""

    id: str
    pods: Sequence[ObservedPod]
    asked_queue: str = ""
    queue: str = ""
    user: str = "nobody"
    groups: tuple[str, ...] = ()  # The user's groups.
    tags: Mapping[str, str] = field(factory=dict)  # What the shim tells the core of the app, such as its namespace.
    gang: Gang | None = None
    # If True, no pod is treated as its driver. An example is YuniKorn's app for a namespace's pods that name no app.
    has_unrelated_pods: bool = False


@frozen
class NodeChange:
    """From the time `at`, the node has this capacity, and is cordoned or not."""

    at: int
    capacity: Resource
    cordoned: bool


@frozen(kw_only=True)
class ObservedNode:
    """A real node. `node` describes it as a group of one node.

    `joined` is None if it was there from the start, and `left` is None if it stayed until the end.
    """

    node: NodeGroup
    joined: int | None = None
    left: int | None = None
    changes: Sequence[NodeChange] = ()


@frozen
class ConfigChange:
    at: int
    config: Config


@frozen(kw_only=True)
class ObservedHistory:
    """All that is known of a cluster's past. The scenario covers the time from `start` to `end`.

    Apps and nodes may have times outside that period. For example, a pod's later end still gives its run time.
    """

    start: int
    end: int
    rules: Rules
    configs: Sequence[ConfigChange]  # The first one also holds before its time.
    nodes: Sequence[ObservedNode]
    apps: Sequence[ObservedApp]
    is_cut_off: bool = True  # False lets the run go on after `end`, until all its work is done.


# WAS importers.history.seen
# What the importers of tables, of kubectl's output and of Spark's event logs add to the draft.
#
# Such a source has apps, but no config. `finishing.py` joins it with the other inputs.
# Times are milliseconds on the source's own clock.
# An `ObservedApp`, `ObservedPod` or `ObservedNode` says what really happened to it, and when.

# This is added to times that have no date. No time of a history may be 0, since the code treats 0 like None.
ZERO_WITHOUT_DATES = DAY


@frozen(kw_only=True)
class Seen:
    """The apps that really ran, as a source describes them. The nodes and the config come from the other inputs."""

    origin: str  # The kind of source, for the scenario's description, such as "a table of jobs".
    file: str
    apps: Sequence[ObservedApp]
    start: int | None = None  # Without it, time 0 is the creation of the first pod.
    end: int | None = None  # The last moment that the source covers, if that is known.
    has_dates: bool = True  # False if its times count from some unknown moment.
    why_no_replay: str = ""  # Tells the user why no replay is compared with the real waits. Empty if one can be.
    # The nodes of the draft for which the source tells when they joined, changed or left, by name.
    nodes: Mapping[str, ObservedNode] = field(factory=dict)


def observed_app(app: AppGroup, pods: Sequence[ObservedPod]) -> ObservedApp:
    """The app with these pods. `app` gives the queue, the user and the gang, as the shim reads them from a pod."""
    return ObservedApp(
        id=app.id,
        pods=pods,
        asked_queue=app.queue,
        user=app.user,
        groups=app.groups,
        tags=app.tags,
        gang=app.gang,
        has_unrelated_pods=app.id.endswith("-autogen"),  # The shim puts pods that name no app into such an app.
    )
