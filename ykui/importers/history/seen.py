"""What the importers of tables, of kubectl's output and of Spark's event logs add to the draft.

Such a source has work, but no config. `finishing.py` joins it with the other inputs.
"""

from collections.abc import Mapping, Sequence

from attrs import field, frozen

from yksched.scenario import AppGroup
from yksched.units import DAY
from ykui.importers.history.observed import ObservedApp, ObservedNode, ObservedPod

# A source whose times have no dates counts them from this moment, since no time of a history may be 0.
ZERO_WITHOUT_DATES = DAY


@frozen(kw_only=True)
class Seen:
    """The work that a source tells of. The nodes and the config come from the other inputs."""

    origin: str  # Such as "a table of jobs".
    file: str
    apps: Sequence[ObservedApp]
    start: int | None = None  # Without it, time 0 is the creation of the first pod.
    end: int | None = None  # When the source stopped looking, if that is known.
    has_dates: bool = True  # False if its times count from some unknown moment.
    why_no_replay: str = ""  # Empty if the source knows how long pods waited.
    nodes: Mapping[str, ObservedNode] = field(factory=dict)  # Those of the draft's nodes whose lives are known.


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
        has_unrelated_pods=app.id.endswith("-autogen"),
    )
