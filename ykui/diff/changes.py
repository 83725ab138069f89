"""What differs between two runs, or two traces."""

from collections.abc import Iterable
from statistics import fmean

from attrs import frozen

from yksched.decisions import Decision, Op
from yksched.results.summary import AppTally, Summary
from yksched.trace.compare import Comparison, compare
from yksched.trace.files import Trace


@frozen
class Side:
    summary: Summary
    decisions: list[Decision]
    recorded_by: str = ""

    @classmethod
    def of_trace(cls, trace: Trace) -> "Side":
        summary = Summary(from_run=False)
        for decision in trace.decisions:
            summary.note(decision)
        return cls(summary, trace.decisions, trace.recorded_by)

    @property
    def unattributed(self) -> int:
        """Pods of a trace whose app, and so whose queue, it does not name."""
        pods = (each.subject for each in self.decisions if each.op is Op.ALLOCATE)
        return 0 if self.summary.from_run else sum(pod.rpartition("/")[0] not in self.summary.apps for pod in pods)


@frozen
class Shift:
    """An app's mean wait on each side; from traces, the time from its submission to its first start."""

    app: str
    before: int
    after: int


@frozen
class Move:
    """A queue of None means rejected."""

    app: str
    before: str | None
    after: str | None


@frozen
class Changes:
    before: Side
    after: Side
    comparison: Comparison
    gains: list[Shift]  # The largest first.
    losses: list[Shift]
    moves: list[Move]
    only_before: list[str]
    only_after: list[str]


def changes_between(before: Side, after: Side) -> Changes:
    old, new = before.summary.apps, after.summary.apps
    both = [app for app in old if app in new]
    shifts = sorted(_shifts(both, before.summary, after.summary), key=lambda shift: shift.after - shift.before)
    return Changes(
        before,
        after,
        compare(before.decisions, after.decisions),
        gains=[shift for shift in shifts if shift.after < shift.before],
        losses=[shift for shift in reversed(shifts) if shift.after > shift.before],
        moves=[Move(app, old[app].queue, new[app].queue) for app in both if old[app].queue != new[app].queue],
        only_before=[app for app in old if app not in new],
        only_after=[app for app in new if app not in old],
    )


def _shifts(apps: list[str], before: Summary, after: Summary) -> Iterable[Shift]:
    for app in apps:
        old, new = _wait(before, before.apps[app]), _wait(after, after.apps[app])
        if old is not None and new is not None:
            yield Shift(app, old, new)


def _wait(summary: Summary, app: AppTally) -> int | None:
    if summary.from_run:
        return round(fmean(app.waits)) if app.waits else None
    return None if app.first_start is None else app.first_start - app.submitted
