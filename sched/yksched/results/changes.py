"""Which apps gain and which lose between two results. The two must have the same horizon.

`changes_between` pairs the apps by their ids, and sorts them into gains and losses.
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
    """One app on both sides."""

    app: str
    before: AppResult
    after: AppResult

    @property
    def harm(self) -> Harm | None:
        return new_harm(self.before, self.after)

    @property
    def is_rescued(self) -> bool:
        """It did not start, failed or was rejected, and now it runs."""
        return self.before.outcome in _BAD_OUTCOMES and self.after.outcome not in _BAD_OUTCOMES

    @property
    def extra_ms(self) -> int:
        """How much more time it loses, by waiting and by losing work. A gain is negative."""
        return _time_lost(self.after) - _time_lost(self.before)

    @property
    def ends_later_ms(self) -> int | None:
        """None unless it finishes on both sides."""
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
        """No shorter wait makes up for a pod that is lost and not restarted."""
        return self.after.lost.pods - self.after.restarts > self.before.lost.pods - self.before.restarts


class Changes(NamedTuple):
    """What differs for the apps."""

    gains: list[AppChange]  # The largest comes first.
    losses: list[AppChange]  # The apps that come to harm are first, and then the largest.
    moved: list[AppChange]  # They are in another queue.
    accepted: list[AppChange]  # They were rejected, and no longer are.
    only_before: list[str]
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
    """The harm that an app has come to, whatever it would have been in another run."""
    if app.outcome is Outcome.REJECTED:
        return Harm.REJECTED
    if app.outcome is Outcome.FAILED:
        return Harm.FAILED
    if app.outcome is Outcome.NEVER_STARTED or app.stuck:
        return Harm.STARVED
    return None


def new_harm(before: AppResult | None, after: AppResult) -> Harm | None:
    """The harm that an app comes to after the change, if it did not before. `before` is None for a new app."""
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
