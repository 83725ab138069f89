"""What the importers of tables, of kubectl's output and of Spark's event logs add to the draft.

Such a source has apps, but no config. `finishing.py` joins it with the other inputs.
Times are milliseconds on the source's own clock.
An `ObservedApp`, `ObservedPod` or `ObservedNode` says what really happened to it, and when.
"""

from collections.abc import Mapping, Sequence

from attrs import field, frozen

from yksched.scenario import AppGroup
from yksched.units import DAY
from ykui.importers.history.observed import ObservedApp, ObservedNode, ObservedPod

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
