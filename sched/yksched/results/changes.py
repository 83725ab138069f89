"""Which apps gain and which lose between two final results: one before some change, and one after it."""

from enum import StrEnum
from typing import NamedTuple

from yksched.results.model import AppResult, Certainty, Outcome, Result
from yksched.units import HOUR, MINUTE, SECOND

_BAD_OUTCOMES = (Outcome.REJECTED, Outcome.FAILED, Outcome.NEVER_STARTED)


class Harm(StrEnum):
    """The losses that are worse than any longer wait."""

    STARVED = "starved"  # Pods of the app never start, or they run and could never start again.
    FAILED = "failed"
    REJECTED = "rejected"
    LATE = "late"  # It can come with any of the others, so `harm_of` leaves it to `is_newly_late`.


def harm_of(app: AppResult) -> Harm | None:
    if app.outcome is Outcome.REJECTED:
        return Harm.REJECTED
    if app.outcome is Outcome.FAILED:
        return Harm.FAILED
    if app.outcome is Outcome.NEVER_STARTED or app.stuck or app.gave_up or app.locked_out:
        return Harm.STARVED
    return None


def new_harm(before: AppResult | None, after: AppResult) -> Harm | None:
    """The harm that an app has after the change, unless it had it as badly before. `before` is None for a new app."""
    harm = harm_of(after)
    if before is None or harm is None:
        return harm
    if harm is not Harm.STARVED:
        return None if after.outcome is before.outcome else harm
    return harm if _starves_more(before, after) else None


def is_newly_late(before: AppResult | None, after: AppResult) -> bool:
    """Whether it misses its deadline, and was not as late before."""
    if after.late is None or not after.is_late:
        return False
    if before is None or before.late is None or not before.is_late:
        return True
    if Certainty.NEVER in (before.late.certainty, after.late.certainty):
        return after.late.length > before.late.length
    return _if_visible(after.late.ms - before.late.ms, before.late.ms) > 0


def _starves_more(before: AppResult, after: AppResult) -> bool:
    if harm_of(before) is None or _pods_locked_out(after) > _pods_locked_out(before):
        return True
    if after.outcome is Outcome.NEVER_STARTED and before.outcome not in _BAD_OUTCOMES:
        return True
    if after.gave_up and after.started < before.started:
        return True
    return after.stuck > 0 and after.not_started > before.not_started


def _pods_locked_out(app: AppResult) -> int:
    return sum(each.pods for each in app.locked_out)


class AppChange(NamedTuple):
    """The results of one app in both runs."""

    app: str
    before: AppResult
    after: AppResult

    @property
    def harm(self) -> Harm | None:
        return new_harm(self.before, self.after)

    @property
    def is_rescued(self) -> bool:
        """It starved, failed or was rejected before the change, and no longer does."""
        return harm_of(self.before) is not None and harm_of(self.after) is None

    @property
    def extra_ms(self) -> int:
        """How much later it ends, or else how much its mean wait and lost running time grow. A gain is negative."""
        return self.delay_ms or self._extra_wait_ms() + self.after.setback_ms - self.before.setback_ms

    @property
    def ends_later_ms(self) -> int | None:
        """None unless it finishes in both runs."""
        if self.before.finished_ms is None or self.after.finished_ms is None:
            return None
        return self.after.finished_ms - self.before.finished_ms

    @property
    def delay_ms(self) -> int | None:
        """How much later its work is done. None unless that is known for both runs."""
        before, after = self.before.runtime, self.after.runtime
        if before is None or after is None or before.is_lower_bound or after.is_lower_bound:
            return None
        return _if_visible(self.ends_later_ms or 0, min(before.ms, after.ms))

    @property
    def is_never_done(self) -> bool:
        """Its work was done before the change, and no longer is."""
        before, after = self.before.runtime, self.after.runtime
        return bool(before and after and not before.is_lower_bound and after.certainty is Certainty.NEVER)

    @property
    def is_gain(self) -> bool:
        if self.harm or self.after.outcome in _BAD_OUTCOMES:
            return False
        if self.is_rescued:
            return True
        may_be_longer = _is_lower_bound(self.after) and not _is_lower_bound(self.before) and not self.delay_ms
        return self.extra_ms <= -SECOND and not may_be_longer and not self._loses_pods_for_good()

    @property
    def is_loss(self) -> bool:
        if self.harm:
            return True
        if self.is_rescued or self.before.outcome in _BAD_OUTCOMES:
            return False
        return self.extra_ms >= SECOND or self._loses_pods_for_good()

    def _extra_wait_ms(self) -> int:
        """Two waits of "never" are equal."""
        waits = self.before.wait, self.after.wait
        if all(wait and wait.certainty is Certainty.NEVER for wait in waits):
            return 0
        before, after = (wait.ms if wait else 0 for wait in waits)
        return _if_visible(after - before, min(before, after))

    def _loses_pods_for_good(self) -> bool:
        """Whether more of its pods are lost and not restarted than before. That is a loss even if it waits less."""
        if self.delay_ms is not None:  # Its work is done all the same, as that of a Spark job is.
            return False
        return self.after.lost.pods - self.after.restarts > self.before.lost.pods - self.before.restarts


class Changes(NamedTuple):
    """What differs for the apps."""

    gains: list[AppChange]  # The largest comes first.
    losses: list[AppChange]  # First the apps with a `Harm`, then those that are never done, then by their loss.
    late: list[AppChange]  # They are newly late, or later than before. The latest comes first.
    no_longer_late: list[AppChange]
    moved: list[AppChange]  # They are in another queue.
    accepted: list[AppChange]  # They were rejected, and no longer are.
    only_before: list[str]  # The ids of the apps that only the earlier result has.
    only_after: list[str]

    def harmed(self, harm: Harm) -> list[AppChange]:
        return [change for change in self.losses if change.harm is harm]


def changes_between(before: Result, after: Result) -> Changes:
    both = [AppChange(app_id, app, after.apps[app_id]) for app_id, app in before.apps.items() if app_id in after.apps]
    differing = [change for change in both if change.before != change.after]
    gains = [change for change in differing if change.is_gain]
    gains.sort(key=lambda change: (not change.is_rescued, change.extra_ms))
    losses = [change for change in differing if change.is_loss]
    losses.sort(key=lambda change: (change.harm is None, not change.is_never_done, -change.extra_ms))
    late = [change for change in differing if is_newly_late(change.before, change.after)]
    late.sort(key=lambda change: -change.after.late.length if change.after.late else 0)
    return Changes(
        gains=gains,
        losses=losses,
        late=late,
        no_longer_late=[change for change in differing if change.before.is_late and change.after.is_late is False],
        moved=[change for change in differing if _has_moved(change)],
        accepted=[change for change in differing if _is_newly_accepted(change)],
        only_before=[app_id for app_id in before.apps if app_id not in after.apps],
        only_after=[app_id for app_id in after.apps if app_id not in before.apps],
    )


def _if_visible(difference: int, length: int) -> int:
    """Times count to the second, and from an hour on to the minute, as they are shown."""
    return difference if abs(difference) >= (MINUTE if length >= HOUR else SECOND) else 0


def _is_lower_bound(app: AppResult) -> bool:
    return app.wait is not None and app.wait.is_lower_bound


def _has_moved(change: AppChange) -> bool:
    before, after = change.before.queue, change.after.queue
    return before is not None and after is not None and before != after


def _is_newly_accepted(change: AppChange) -> bool:
    return change.before.outcome is Outcome.REJECTED and change.after.outcome is not Outcome.REJECTED
