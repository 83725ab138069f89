"""The speeds at which a run is played."""

from attrs import frozen


@frozen
class Pace:
    """So many `decisions` a second, or simulated time by a `factor`; with neither, flat out."""

    label: str
    rows_per_bar: int  # Of the cycle log, in a sparkline, so that it scrolls at about the same speed at any pace.
    decisions: int = 0
    factor: int = 0

    @property
    def is_limited(self) -> bool:
        return bool(self.decisions or self.factor)


PACES = (
    Pace("1/s", 1, decisions=1),
    Pace("5/s", 1, decisions=5),
    Pace("1×", 1, factor=1),
    Pace("5×", 4, factor=5),
    Pace("30×", 12, factor=30),
    Pace("120×", 48, factor=120),
    Pace("600×", 192, factor=600),
    Pace("max", 1024),
)
DEFAULT_PACE = 4
