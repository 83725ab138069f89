"""What a search for remedies finds. Times are simulated milliseconds."""

from attrs import frozen

from yksched.explain.remedies.candidates import Change
from yksched.rules import Quirk
from yksched.scenario.events import Event


@frozen(kw_only=True)
class Loss:
    """What a remedy does to one app, compared with the run without it."""

    app: str
    queue: str
    fails: bool = False  # Its gang times out, or it is rejected.
    preempted: int = 0  # So many more of its pods are preempted.
    not_started: int = 0  # So many more of its pods are still waiting when the comparison ends.
    delayed: int = 0  # So many of its pods start later.
    longest_delay: int = 0


@frozen
class Cost:
    """Who pays for a remedy, the worst loss first. The two runs were compared `until` this time."""

    until: int
    losses: tuple[Loss, ...]


@frozen(kw_only=True)
class Remedy:
    """If the `changes` are made `at` this time, the pod starts at `starts_at`. The `events` make them."""

    changes: tuple[Change, ...]
    at: int
    events: tuple[Event, ...]
    starts_at: int
    pods_ahead: int  # Other pods that are pending now, and that start before this one.
    cost: Cost


@frozen
class LaterFix:
    """A quirk of this release that a later one does not have. Without it, the pod does better."""

    quirk: Quirk
    starts_at: int
    spared: bool  # The pod was preempted, and without the quirk it is not.


@frozen(kw_only=True)
class Remedies:
    """The result of a search about one pod at the time `t`, so far."""

    t: int
    done: bool = False
    needed: bool = True  # False if the pod does not wait for anything that a change could give it.
    cut_short: bool = False  # The time ran out before everything was tried.
    tried: int = 0  # Copies of the run that were tried with a change.
    found: tuple[Remedy, ...] = ()
    later_fixes: tuple[LaterFix, ...] = ()

    # What happens without a change: the pod starts at this time, or else it has not started when the look ahead ends.
    starts_anyway_at: int | None = None
    looked_until: int | None = None
    never_starts: bool = False  # Its app is over; or the run has no `until`, and ends with the pod still waiting.
