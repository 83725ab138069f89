"""Turns changes into scenario events, exactly as a user would get them by adding them to the scenario's file."""

from collections.abc import Callable, Sequence
from enum import Enum, auto

from attrs import frozen

from yksched.config.editing import ConfigEditor
from yksched.config.model import Config
from yksched.errors import InputError
from yksched.rules.quirks import Quirk
from yksched.scenario import model as events
from yksched.scenario.model import Event, Reconfigure, Scenario, checked_rollout

# WAS explain.remedies.candidates
# A candidate is a change that might help a pod. It becomes a remedy only after it has been tried.


class Change:
    """Something that an operator can do. Each subclass holds the facts that `ykui.why` needs to describe it.

    `events.Change` is another type. It is what one event of a scenario does, such as adding nodes.
    """

    ends_an_app = False  # Such a change destroys work, so it is offered last.

    @property
    def is_drastic(self) -> bool:
        """Whether it more than doubles something. A milder remedy is offered before it."""
        return False


class ConfigChange(Change):
    """A change to the queue config."""

    def edit(self, editor: ConfigEditor) -> None:
        """Makes this change in the copy of the config that the editor holds."""
        raise NotImplementedError


class ClusterChange(Change):
    """A change to the nodes or the apps."""

    def actions(self) -> Sequence[events.Change]:
        """What the scenario's events would do to make this change."""
        raise NotImplementedError


class Timing(Enum):
    """When a change can be made."""

    ANY_TIME = auto()  # Now; or, if that is too late, when the pod began to wait.
    NOW = auto()  # Only at the time that the user asked about.
    FROM_THE_START = auto()  # Only at time 0, because the change cannot undo what has happened already.


@frozen
class Candidate:
    """A change that comes in sizes, from 1 to `largest`. A size counts nodes, or pods to make room for."""

    of_size: Callable[[int], Sequence[Change]]  # Takes a size, and returns the changes to make for that size.
    largest: int = 1
    timing: Timing = Timing.ANY_TIME

    @classmethod
    def of_one_size(cls, change: Change, timing: Timing = Timing.ANY_TIME) -> "Candidate":
        return cls(lambda _: [change], timing=timing)


# WAS explain.remedies.results
# What a search for remedies finds. Times are simulated milliseconds.
#
# `RemedySearch` in search.py gives one `Remedies`, and `ykui.why` turns that into sentences.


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


# WAS explain.remedies.events
# Turns changes into scenario events, exactly as a user would get them by adding them to the scenario's file.
#
# A `Change` is something that might start a waiting pod. A `ClusterChange` is to the nodes or the apps, and its
# `actions`
# are what its events do. A `ConfigChange` edits the queue config, and becomes a `Reconfigure` event with the new
# config.


def events_for(scenario: Scenario, changes: Sequence[Change], at: int) -> tuple[Event, ...] | None:
    """The events that make the changes at this time. None if there is no change, or if YuniKorn would refuse it."""
    events = []
    for change in changes:
        if isinstance(change, ClusterChange):
            events += [Event(at, each) for each in change.actions()]
    edits = [change for change in changes if isinstance(change, ConfigChange)]
    if not edits:
        return tuple(events) or None
    configs = _configs_from(scenario, at)
    # To reload is to give a running YuniKorn a new config. Only the first reload must be valid.
    reloads = {time: _edited(config, edits, scenario) for time, config in configs.items()}
    if reloads[at] is None:
        return None
    events += [Event(time, Reconfigure(config)) for time, config in reloads.items() if config is not None]
    return tuple(events)


def _configs_from(scenario: Scenario, at: int) -> dict[int, Config]:
    """The config in force at the time `at`, and each config that the scenario loads later, by time.

    The later ones must be edited too. Otherwise, loading one would undo the change.
    """
    configs = {at: scenario.rollout or scenario.config}
    for event in sorted(scenario.events, key=lambda event: event.at):
        if isinstance(event.change, Reconfigure) and event.change.config is not None:
            configs[max(at, event.at)] = event.change.config
    return configs


def _edited(config: Config, edits: Sequence[ConfigChange], scenario: Scenario) -> Config | None:
    """A copy of the config with the edits made. None if a running YuniKorn would refuse it."""
    try:
        editor = ConfigEditor(config)
        for edit in edits:
            edit.edit(editor)
        return checked_rollout(editor.finish(), scenario.rules)
    except InputError:
        return None
