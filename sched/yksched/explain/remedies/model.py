"""A change, a candidate that may help, and a remedy that has been shown to. Times are simulated milliseconds."""

from collections.abc import Callable, Mapping, Sequence
from enum import Enum, auto

from attrs import frozen

from yksched.config.editing import ConfigEditor
from yksched.rules.quirks import Quirk
from yksched.scenario import events
from yksched.scenario.events import Event


class Change:
    """Something that an operator can do. A subclass holds the facts that describe it."""

    ends_an_app = False

    @property
    def is_drastic(self) -> bool:
        """Whether it more than doubles the number of nodes."""
        return False


class ConfigChange(Change):
    def edit(self, editor: ConfigEditor) -> None:
        raise NotImplementedError

    def overrides(self) -> dict[str, str]:
        """The nearest that `--set` comes to this change."""
        raise NotImplementedError


class ClusterChange(Change):
    def actions(self) -> Sequence[events.Change]:
        raise NotImplementedError


class Timing(Enum):
    """When a change is tried."""

    ANY_TIME = auto()  # Now or, if that is too late, when the wait began.
    NOW = auto()  # It is made for the present state of the run, and fits no other.
    FROM_THE_START = auto()  # It cannot undo what has already happened.


@frozen
class Candidate:
    """Changes that come in sizes. A size counts nodes, or pods to make room for."""

    of_size: Callable[[int], Sequence[Change]]
    largest: int = 1
    timing: Timing = Timing.ANY_TIME
    smallest: int = 1

    @classmethod
    def of_one_size(cls, *changes: Change, timing: Timing = Timing.ANY_TIME) -> "Candidate":
        return cls(lambda _: changes, timing=timing)


@frozen(kw_only=True)
class Loss:
    """How one app does worse with a remedy than without it. The counts are of its pods."""

    app: str
    queue: str
    fails: bool = False
    preempted: int = 0
    not_started: int = 0
    delayed: int = 0
    longest_delay: int = 0
    finishes_later: int = 0  # For a Spark job that ends, in place of the three above.
    unfinished: bool = False  # Then that is only how much later it is so far.


@frozen
class Cost:
    until: int  # The runs with and without the remedy were compared up to this time.
    losses: tuple[Loss, ...]  # The worst first.


@frozen
class ConfigEdit:
    """The overrides that make exactly a remedy's change to the config."""

    overrides: Mapping[str, str]
    file: str | None  # None if the config has no file of its own.


@frozen
class Finish:
    """When the app that was asked about ends with a remedy."""

    app: str
    at: int
    due: int | None


@frozen(kw_only=True)
class Remedy:
    changes: tuple[Change, ...]
    at: int  # When they are made, which can be before the time that was asked about.
    events: tuple[Event, ...]  # The same changes, to be added to the scenario.
    edit: ConfigEdit | None
    starts_at: int  # For an app, when the last of its pods starts.
    pods_ahead: int  # Other pending pods that start first.
    cost: Cost
    finish: Finish | None = None


@frozen
class LaterFix:
    """A quirk that harms the pod, and that a later release has fixed."""

    quirk: Quirk
    starts_at: int  # In a run without the quirk.
    spared: bool  # The gain is that the pod is not preempted, rather than that it starts sooner.


@frozen(kw_only=True)
class Remedies:
    """What a search has found so far."""

    t: int  # The time that was asked about.
    for_app: bool = False
    done: bool = False
    needed: bool = True  # False if there is no wait that a change could shorten.
    cut_short: bool = False  # Some work on remedies was left out for lack of processor time.
    tried: int = 0
    found: tuple[Remedy, ...] = ()  # The best few, in the order in which they are offered.
    later_fixes: tuple[LaterFix, ...] = ()
    later_fixes_cut_short: bool = False

    # What happens with no change.
    starts_anyway_at: int | None = None
    looked_until: int | None = None  # If it still waits then.
    never_starts: bool = False
