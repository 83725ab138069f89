"""How long `ykui attach` and `ykui record` wait between readings, so that they do not overload YuniKorn.

All times here are real times, in seconds.
"""

_LARGEST_SHARE_FOR_POLLS = 0.25  # Polls may fill at most a quarter of the time.
_LONGEST_RETRY = 15.0
_MOST_DOUBLINGS = 16  # Without it, the power of 2 would at last be too large for a float.


def pause_after(interval: float, took: float, failures: int) -> float:
    """The seconds until the next poll. `took` is the length of the last poll, and `failures` counts failures in a row.

    The pause is the `interval` that the user asked for, or longer after a slow poll.
    After failures, it is the `interval` doubled once for each failure, but at most `_LONGEST_RETRY`.
    """
    if failures:
        doubled: float = interval * 2 ** min(failures, _MOST_DOUBLINGS)
        return min(doubled, _LONGEST_RETRY)
    return max(interval, rest_after(took, _LARGEST_SHARE_FOR_POLLS))


def rest_after(took: float, share: float) -> float:
    """How long to pause after work that lasted `took` seconds, so that the work fills only this `share` of the time."""
    return took / share - took
