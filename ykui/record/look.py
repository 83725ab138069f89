"""What the recorder has read from YuniKorn in one poll.

`recorder.py` makes a `Look`, and the modules that follow apps, pods and changes each take what they need from it.
Times are milliseconds on the scheduler's clock.
"""

from collections.abc import Mapping, Sequence
from functools import cached_property

from attrs import frozen

from ykui.importers.dump.records import AppState, NodeState, QueueState
from ykui.live.events import Page
from ykui.recording.events import Event

# An event may tell of an app or a pod a moment before the list of apps has it. This is the longest such moment, in ms.
LISTING_DELAY = 5_000


@frozen(slots=False, kw_only=True)
class Look:
    """`now` is the time of this poll. `previous` is the time of the poll before, or None for the file's first poll.

    `nodes`, `queues` and `version` are not read in every poll, and are None if they were not read.
    """

    now: int
    previous: int | None
    pages: Sequence[Page]  # The new events, with any gap before them.
    apps: Sequence[AppState]
    config: str  # The text of the reply to /ws/v1/config.
    nodes: Sequence[NodeState] | None
    queues: Mapping[str, QueueState] | None
    version: str | None  # YuniKorn's version. It is empty if that is not known.

    @cached_property
    def events(self) -> list[Event]:
        events = []
        for page in self.pages:
            events += page.events
        return events

    @cached_property
    def has_lost_events(self) -> bool:
        return any(page.gap for page in self.pages)

    @cached_property
    def has_restarted(self) -> bool:
        """Whether the scheduler has restarted since the last poll. Only then is the number of lost events unknown."""
        return any(page.gap and page.gap.lost is None for page in self.pages)
