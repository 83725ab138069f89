"""Which apps gain and which lose between two results. The two must have the same horizon.

`changes_between` pairs the apps by their ids, and sorts them into gains and losses.
`before` is the result without some change, such as a new config, and `after` is the result with it.
In an `AppResult`, `wait` is the mean wait of the app's pods, and `setback_ms` is the running time that it lost.
`waiting` counts its pending pods. `not_started` also counts those that are not created yet, or that never start because
the app has ended.
"""

from enum import StrEnum
from typing import NamedTuple

from yksched.results.model import AppResult, Outcome, Result

_BAD_OUTCOMES = (Outcome.REJECTED, Outcome.FAILED, Outcome.NEVER_STARTED)


class Harm(StrEnum):
    """The losses that are worse than any longer wait."""

    STARVED = "starved"  # Pods of the app do not start.
    FAILED = "failed"
    REJECTED = "rejected"


class AppChange(NamedTuple):
    """The results of one app in both runs."""

    app: str
    before: AppResult
    after: AppResult

    @property
    def harm(self) -> Harm | None:
        """The harm that it has after the change, and did not have before."""
        return new_harm(self.before, self.after)

    @property
    def is_rescued(self) -> bool:
        """Before the change, it never started, failed or was rejected. After the change, none of those is so."""
        return self.before.outcome in _BAD_OUTCOMES and self.after.outcome not in _BAD_OUTCOMES

    @property
    def extra_ms(self) -> int:
        """How much its mean wait and its lost running time together have grown. A gain is negative."""
        return _time_lost(self.after) - _time_lost(self.before)

    @property
    def ends_later_ms(self) -> int | None:
        """How much later it finishes after the change. None unless it finishes in both runs."""
        if self.before.finished_ms is None or self.after.finished_ms is None:
            return None
        return self.after.finished_ms - self.before.finished_ms

    @property
    def is_gain(self) -> bool:
        if self.harm or self.after.outcome in _BAD_OUTCOMES:
            return False
        return self.is_rescued or (self.extra_ms < 0 and not self._loses_pods_for_good())

    @property
    def is_loss(self) -> bool:
        if self.harm:
            return True
        if self.before.outcome in _BAD_OUTCOMES:
            return False
        return self.extra_ms > 0 or self._loses_pods_for_good()

    def _loses_pods_for_good(self) -> bool:
        """Whether more of its pods are lost and not restarted than before. That is a loss even if it waits less."""
        return self.after.lost.pods - self.after.restarts > self.before.lost.pods - self.before.restarts


class Changes(NamedTuple):
    """What differs for the apps."""

    gains: list[AppChange]  # The largest comes first.
    losses: list[AppChange]  # The apps with a `Harm` come first. Within each part, the largest loss is first.
    moved: list[AppChange]  # They are in another queue.
    accepted: list[AppChange]  # They were rejected, and no longer are.
    only_before: list[str]  # The ids of the apps that only the earlier result has.
    only_after: list[str]

    def harmed(self, harm: Harm) -> list[AppChange]:
        return [change for change in self.losses if change.harm is harm]


def changes_between(before: Result, after: Result) -> Changes:
    both = [AppChange(app_id, app, after.apps[app_id]) for app_id, app in before.apps.items() if app_id in after.apps]
    gains = [change for change in both if change.is_gain]
    gains.sort(key=lambda change: (not change.is_rescued, change.extra_ms))
    losses = [change for change in both if change.is_loss]
    losses.sort(key=lambda change: (change.harm is None, -change.extra_ms))
    return Changes(
        gains=gains,
        losses=losses,
        moved=[change for change in both if _has_moved(change)],
        accepted=[change for change in both if _is_newly_accepted(change)],
        only_before=[app_id for app_id in before.apps if app_id not in after.apps],
        only_after=[app_id for app_id in after.apps if app_id not in before.apps],
    )


def harm_of(app: AppResult) -> Harm | None:
    """The harm that an app has in one run, without any comparison. `stuck` counts its pods that will never start."""
    if app.outcome is Outcome.REJECTED:
        return Harm.REJECTED
    if app.outcome is Outcome.FAILED:
        return Harm.FAILED
    if app.outcome is Outcome.NEVER_STARTED or app.stuck:
        return Harm.STARVED
    return None


def new_harm(before: AppResult | None, after: AppResult) -> Harm | None:
    """The harm that an app has after the change, if it did not have it before. `before` is None for a new app."""
    if before is None:
        return harm_of(after)
    if after.outcome in (Outcome.REJECTED, Outcome.FAILED):
        if after.outcome is before.outcome:
            return None
        return harm_of(after)
    if after.outcome is Outcome.NEVER_STARTED and before.outcome not in _BAD_OUTCOMES:
        return Harm.STARVED
    # An app whose driver starts, and whose executors no longer do, is starved as well.
    if after.waiting and after.not_started > before.not_started:
        return Harm.STARVED
    return None


def _time_lost(app: AppResult) -> int:
    if app.wait is None:
        return app.setback_ms
    return app.wait.ms + app.setback_ms


def _has_moved(change: AppChange) -> bool:
    before, after = change.before.queue, change.after.queue
    return before is not None and after is not None and before != after


def _is_newly_accepted(change: AppChange) -> bool:
    return change.before.outcome is Outcome.REJECTED and change.after.outcome is not Outcome.REJECTED
