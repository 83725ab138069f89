"""Which of the remedies that work are offered, and in which order.

A *drastic* change more than doubles something, such as the number of nodes.
"""

from collections.abc import Iterable

from yksched.explain.remedies.results import Remedy

MOST_REMEDIES = 3


def shortlist(remedies: Iterable[Remedy], now: int) -> tuple[Remedy, ...]:
    """The best few. Remedies that are equally good stay in the order given. `now` is the time that was asked about."""
    kept: list[Remedy] = []
    for remedy in remedies:
        if not any(_makes_pointless(other, remedy) for other in kept):
            kept = [other for other in kept if not _makes_pointless(remedy, other)]
            kept.append(remedy)
    # The order is: ordinary remedies, those that had to be made before `now`, drastic ones, and those that end an app.
    kept.sort(key=lambda remedy: (_ends_an_app(remedy), _is_drastic(remedy), remedy.at < now))
    return tuple(kept[:MOST_REMEDIES])


def is_good_enough(remedies: tuple[Remedy, ...]) -> bool:
    """Whether the search can stop: the shortlist is full, and nothing on it is drastic."""
    return len(remedies) == MOST_REMEDIES and not any(map(_is_drastic, remedies))


def _makes_pointless(remedy: Remedy, other: Remedy) -> bool:
    """Whether `other` is not worth offering beside `remedy`.

    Either the two are the same, or `other` has the same kinds of change and more, but gains nothing.
    To gain is to start the pod sooner, or with fewer than half as many pods ahead of it.
    """
    if len(other.changes) <= len(remedy.changes):
        return other.changes == remedy.changes
    other_kinds = {type(change) for change in other.changes}
    does_the_same = all(type(change) in other_kinds for change in remedy.changes)
    gains = other.starts_at < remedy.starts_at or 2 * other.pods_ahead < remedy.pods_ahead
    return does_the_same and not gains


def _ends_an_app(remedy: Remedy) -> bool:
    return any(change.ends_an_app for change in remedy.changes)


def _is_drastic(remedy: Remedy) -> bool:
    return any(change.is_drastic for change in remedy.changes)
