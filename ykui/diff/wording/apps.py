"""The lists in the report of `ykui diff` that say what a change does to single apps. `page.py` orders them.

An `AppChange` has the result of one app on both sides, as `before` and `after`.
A *loss* is an app that does worse after the change, and a *gain* is one that does better.
A *harm* is the worst kind of loss: the app *starves* (pods of it do not start), fails or is rejected.
*Lost work* is what pods had done when preemption, or the loss of their node, ended them. `lost` has it for one app.
"""

from collections.abc import Iterator

from yksched.results import AppChange, AppResult, Ending, Harm, Outcome
from ykui.diff.report import Report
from ykui.diff.wording.parts import Listing
from ykui.run.tables import wait_text
from ykui.text import listing, plural, span, three_digits

_MOST_GAINS_AND_LOSSES = 5


def harm_listings(report: Report) -> list[Listing]:
    """The worst losses: the apps that starve, fail or are rejected only after the change."""
    changes = report.changes
    starved_heading = "Never starts"
    # SETTLED means that nothing more could happen. After any other ending, a waiting pod might still start.
    if report.after.result.ending is not Ending.SETTLED:
        starved_heading = f"Never starts (by the end of the run, at {span(report.after.result.horizon_ms)})"
    return [
        Listing(starved_heading, [_starved(change) for change in changes.harmed(Harm.STARVED)], is_alarm=True),
        Listing("Newly fails", [_outcomes(change) for change in changes.harmed(Harm.FAILED)], is_alarm=True),
        Listing("Newly rejected", [_move(change) for change in changes.harmed(Harm.REJECTED)], is_alarm=True),
    ]


def resubmission_listing(report: Report) -> Listing:
    """The pinned apps that the new config would place differently. Those that it would reject come first.

    `before` and `after` are the app's queue under each config. None means that it is rejected.
    """
    rows = []
    for each in sorted(report.resubmissions, key=lambda each: each.after is not None):
        rows.append(f"{each.app}: {each.before or 'rejected'} → {each.after or 'rejected'}")
    any_rejected = any(each.after is None for each in report.resubmissions)
    return Listing("Pinned apps, if they were submitted again", rows, is_alarm=any_rejected)


def other_listings(report: Report) -> list[Listing]:
    """The losses that are no harm, the gains, and the apps that are placed differently or are on only one side."""
    changes = report.changes
    measure = "mean wait of their pods"
    if report.is_of_traces:  # A trace does not say when each pod arrived.
        measure = "time to their first start"
    losses = [_gain_or_loss(change) for change in changes.losses if not change.harm]
    gains = [_gain_or_loss(change) for change in changes.gains]
    return [
        Listing(f"Apps that lose most ({measure})", losses, most=_MOST_GAINS_AND_LOSSES),
        Listing(f"Apps that gain most ({measure})", gains, most=_MOST_GAINS_AND_LOSSES),
        Listing("Newly accepted", [_move(change) for change in changes.accepted]),
        Listing("Moved to another queue", [_move(change) for change in changes.moved]),
        Listing("Submitted only before", changes.only_before, most=_MOST_GAINS_AND_LOSSES),
        Listing("Submitted only after", changes.only_after, most=_MOST_GAINS_AND_LOSSES),
    ]


def _starved(change: AppChange) -> str:
    """The row for an app that never starts, or that starts but has more pods than before that do not."""
    if change.after.outcome is Outcome.NEVER_STARTED:
        return _outcomes(change)
    return f"{change.app}: pods that do not start: {change.before.not_started:,} → {change.after.not_started:,}"


def _outcomes(change: AppChange) -> str:
    return f"{change.app}: {_outcome(change.before)} → {_outcome(change.after)}"


def _outcome(app: AppResult) -> str:
    if app.finished_ms is not None:
        return f"finished at {span(app.finished_ms)}"
    return app.outcome.value


def _move(change: AppChange) -> str:
    return f"{change.app}: {_place(change.before)} → {_place(change.after)}"


def _place(app: AppResult) -> str:
    if app.outcome is Outcome.REJECTED or app.queue is None:
        return "rejected"
    return app.queue


def _gain_or_loss(change: AppChange) -> str:
    """The row for one app. If both its wait and its lost work are shown, the more important one comes first."""
    if change.is_rescued:  # Before the change it did not start, failed or was rejected. Now it runs.
        return _outcomes(change)
    waits = f"{wait_text(change.before.wait)} → {wait_text(change.after.wait)}"
    if change.before.lost == change.after.lost:
        return f"{change.app}: {waits}"
    work = ", and ".join(_lost_work(change))
    if _is_mostly_about_work(change):
        return f"{change.app}: {work} (wait {waits})"
    return f"{change.app}: {waits}; it {work}"


def _is_mostly_about_work(change: AppChange) -> bool:
    """Whether lost work, more than waiting, makes this a loss or a gain.

    `setback_ms` is the running time that an app lost. `extra_ms` is the change in that time and its wait together.
    """
    from_lost_work = change.after.setback_ms - change.before.setback_ms
    from_waiting = change.extra_ms - from_lost_work
    loses_more_work = change.after.lost.core_hours > change.before.lost.core_hours
    # The lost work must point the same way as the whole change: more of it for a loss, and not more for a gain.
    return loses_more_work == change.is_loss and abs(from_lost_work) >= abs(from_waiting)


def _lost_work(change: AppChange) -> Iterator[str]:
    """Such as "loses 36 core-hours of work" and "ends 9h later"."""
    before, after = change.before.lost, change.after.lost
    core_hours = after.core_hours - before.core_hours
    gpu_hours = after.gpu_hours - before.gpu_hours
    lost = _hours(core_hours, gpu_hours)
    saved = _hours(-core_hours, -gpu_hours)
    if lost:
        yield f"loses {lost} of work"
    if saved:
        yield f"no longer loses {saved} of work"
    if not lost and not saved:
        yield f"loses {plural(after.pods, 'pod')} in place of {before.pods:,}"

    later = change.ends_later_ms or 0
    not_restarted = after.pods - change.after.restarts
    if not_restarted > 0:
        yield f"does not get {plural(not_restarted, 'lost pod')} back"
    elif later > 0:
        yield f"ends {span(later)} later"
    elif later < 0:
        yield f"ends {span(-later)} sooner"


def _hours(core_hours: float, gpu_hours: float) -> str:
    """Such as "36 core-hours and 2 GPU-hours". An amount that is not above zero is left out."""
    parts = []
    if core_hours > 0:
        parts.append(f"{three_digits(core_hours)} core-hours")
    if gpu_hours > 0:
        parts.append(f"{three_digits(gpu_hours)} GPU-hours")
    return listing(parts)
