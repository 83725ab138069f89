"""What the screen knows of a feed that shows a recording. The feed itself is in `ykui.live.replay`.

The screen's timeline uses `Extent` to turn times into columns, and columns into times.
"""

from abc import abstractmethod
from collections.abc import Mapping, Sequence

from attrs import frozen

from yksched.engine import Goal
from ykui.playback.axis import Mark, MarkKind
from ykui.playback.feed import Feed


class RecordingFeed(Feed):
    """The screen checks for this class to learn that it shows a recording."""

    @abstractmethod
    def parse_place(self, text: str) -> Goal:
        """Where to go for the wall-clock time or the decision number that the user typed. Raises ValueError."""


@frozen
class Extent:
    """The time that a recording covers, in milliseconds since 1970.

    `preemptions` has a pair for each preemption: its time, and the number of its decision.
    """

    began_at: int
    ended_at: int
    preemptions: Sequence[tuple[int, int]]

    @property
    def length(self) -> int:
        return self.ended_at - self.began_at

    def column_at(self, time: int, width: int) -> int:
        """Where a time falls on a timeline of this width."""
        return round((time - self.began_at) / max(1, self.length) * (width - 1))

    def time_at(self, column: int, width: int) -> int:
        return self.began_at + self.length * column // max(1, width - 1)

    def marks(self, width: int) -> Mapping[int, Mark]:
        """The marks of preemptions on the timeline, by column. Where several share a column, the earliest is kept."""
        inside = [(at, number) for at, number in self.preemptions if at >= self.began_at]
        return {self.column_at(at, width): Mark(MarkKind.PREEMPTION, number) for at, number in reversed(inside)}
