"""What a search for remedies finds. Times are simulated milliseconds.

`RemedySearch` in search.py gives one `Remedies`, and `ykui.why` turns that into sentences.
"""

from attrs import frozen

from yksched.explain.remedies.candidates import Change
from yksched.rules import Quirk
from yksched.scenario.events import Event


@frozen(kw_only=True)
class Loss:
    """The harm that a remedy does to one app. Each figure compares the run with the remedy to the run without it."""

    app: str
    queue: str
    fails: bool = False  # Only with the remedy does its gang time out, or is the app rejected.
    preempted: int = 0  # The number of its pods that are preempted, minus that number without the remedy.
    not_started: int = 0  # The number of its pods that start by `Cost.until` only without the remedy.
    delayed: int = 0  # The number of its pods that start in both runs, but later with the remedy.
    longest_delay: int = 0  # The most by which one of those pods starts later.


@frozen
class Cost:
    """The apps that a remedy harms."""

    until: int  # The runs with and without the remedy were compared up to this time.
    losses: tuple[Loss, ...]  # One for each app that is harmed, the worst first.


@frozen(kw_only=True)
class Remedy:
    """Changes that made the waiting pod start sooner, when they were tried on a copy of the run."""

    changes: tuple[Change, ...]  # What an operator must do, such as raising a maximum. The user reads these.
    at: int  # When the changes are made. That can be before the time that the user asked about.
    events: tuple[Event, ...]  # The same changes, as events that can be added to the scenario's file.
    starts_at: int  # When the pod starts with the changes.
    pods_ahead: int  # The number of other pods that are pending too, and that start before this one with the changes.
    cost: Cost


@frozen
class LaterFix:
    """A quirk of the simulated release of YuniKorn that harms the pod, and that a later release has fixed."""

    quirk: Quirk
    starts_at: int  # When the pod starts in a run without the quirk.
    spared: bool  # True: without the quirk, the pod is not preempted. False: without the quirk, it starts sooner.


@frozen(kw_only=True)
class Remedies:
    """What the search for one pod has found so far. The search runs in small pieces, and replaces this as it goes."""

    t: int  # The time in the run that the user asked about.
    done: bool = False  # The search has ended. Until then, `cut_short` is False and `later_fixes` is empty.
    needed: bool = True  # False if the pod has started, or waits for nothing that a change could give it.
    # The search is `done`, but it left out some work, because it had used up the processor time for that work.
    cut_short: bool = False
    tried: int = 0  # The number of trials. Each ran a copy of the run with a change.
    found: tuple[Remedy, ...] = ()  # The best few remedies, in the order in which they are offered.
    later_fixes: tuple[LaterFix, ...] = ()

    # The search also runs a copy with no change. These fields say what becomes of the pod there.
    starts_anyway_at: int | None = None  # None if the pod had not started by `looked_until`.
    looked_until: int | None = None  # The time up to which that copy was run. None if it has not been run.
    # The pod can never start. Either its app has failed, was killed or was rejected,
    # or the scenario sets no end time, and the run ends because nothing more can happen.
    never_starts: bool = False
