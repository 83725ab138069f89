"""The grid on which the virtual clock moves. All times are milliseconds from the start of the run."""

CYCLE_INTERVAL = 100  # When a cycle places nothing, the next one runs at the next multiple of this.


def next_multiple(interval: int, after: int) -> int:
    """The first multiple of `interval` that is later than `after`."""
    return (after // interval + 1) * interval
