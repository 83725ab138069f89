"""How long `ykui attach` and `ykui record` wait between readings, so that they do not overload YuniKorn.

All times here are in seconds.
"""

_LARGEST_SHARE_FOR_POLLS = 0.25  # Of all the time.
_LONGEST_RETRY = 15.0
_MOST_DOUBLINGS = 16


def pause_after(interval: float, took: float, failures: int) -> float:
    """The seconds until the next poll. The last poll `took` so long, and so many `failures` have come in a row.

    It is the `interval` that the user asked for, or longer after a slow poll. Each failure doubles it, up to a limit.
    """
    if failures:
        doubled: float = interval * 2 ** min(failures, _MOST_DOUBLINGS)
        return min(doubled, _LONGEST_RETRY)
    return max(interval, rest_after(took, _LARGEST_SHARE_FOR_POLLS))


def rest_after(took: float, share: float) -> float:
    """How long to rest after work that `took` so long, so that the work is only this `share` of the time."""
    return took / share - took
