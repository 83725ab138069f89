"""Puts a report into words, with the worst news first."""

import shlex
from collections.abc import Iterator

from yksched.results.changes import AppChange, Harm, harm_of
from yksched.results.conditions import APP_FIGURES, WORK_FIGURES, FigureCondition, figure_named_by
from yksched.results.judge import Figure, Match
from yksched.results.model import AppResult, Certainty, Ending, Outcome, Result, Wait
from yksched.rules.catalogue import CATALOGUE
from yksched.rules.quirks import Quirk
from yksched.units import duration_text
from ykui.diff.comparing import Report
from ykui.diff.config_changes import TriedChange
from ykui.diff.no_effect import Reached, Unreached
from ykui.diff.obstacles import NO_ROOM
from ykui.diff.output import Listing, Part, Sentence, Verbatim
from ykui.diff.resubmission import Resubmission
from ykui.diff.settings import change_text
from ykui.diff.tables import tables
from ykui.diff.trials import Effect, Upgrade
from ykui.wording.accounts import deadlines_sentence, end_text, late_text
from ykui.wording.clock import Clock
from ykui.wording.results import NOTHING, wait_text
from ykui.wording.text import listing, plural, span, three_digits
from ykui.wording.traces import one_line, work_change
from ykui.wording.verdicts import locked_out_text, overuse_text, untested_text

_MOST_GAINS_AND_LOSSES = 5
_HEADINGS = {
    Effect.CHANGES_DECISIONS: "Config changes that change decisions",
    Effect.ONLY_IF_RESUBMITTED: "Config changes that matter only when the pinned apps are submitted again",
    Effect.NO_EFFECT: "Config changes that were reached, with no effect on any decision",
    Effect.NEVER_REACHED: "Config changes that this workload never reached, so this run does not test them",
    Effect.NOT_TRIED: "Config changes that there was no time to try (--all tries every one)",
}
_NO_EFFECT = {
    Unreached.NO_APPS: "no app is there",
    Unreached.NEVER_IN_THE_WAY: "no pod was found waiting for it",
    Unreached.NO_CONTEST: "no pods competed for room there",
    Unreached.NO_CHOICE_OF_NODE: "no pod had a choice of nodes",
    Unreached.NOTHING_TO_ENFORCE: "no maximum came to be enforced by it",
    Unreached.RULES_NOT_TRIED: "the rules could be tried for no app",
    Reached.ALREADY_RUNNING: "more is in use already, and pods that run are not stopped",
    Reached.OTHER_OBSTACLE: "the pods that it holds back also wait for {obstacle}",
    Reached.SAME_PODS_HELD: "both values hold back the same pods",
    Reached.SAME_PLACEMENT: "every app is placed as before",
    Reached.SAME_NODES: "every pod gets the same node as before",
    Reached.SAME_ORDER: "pods waited for {obstacle}, and the order stays the same",
}
_OBSTACLES = {
    NO_ROOM.key: "room on a node",
    "resources.max": "{detail} under the maximum of {queue}",
    "maxapplications": "a slot under the maxapplications of {queue}",
    "limits": "room under the limit for {detail} in {queue}",
}


def for_a_terminal(report: Report, show_all: bool) -> list[Part]:
    """The verdict comes last, where the reader of a log looks first."""
    parts = [
        *_findings(report, show_all, with_work=True),
        _first_difference(report),
        *_notes(report),
        *_verdict(report),
    ]
    return _without_empty_listings(parts)


def for_a_comment(report: Report, show_all: bool) -> list[Part]:
    """The verdict comes first. Counts of cycles and numbers of decisions mean nothing to a reviewer, and stay out."""
    conditions = [judgement.condition for judgement in report.judgements]
    asks_about_work = any(isinstance(each, FigureCondition) and each.figure in WORK_FIGURES for each in conditions)
    findings = _findings(report, show_all, with_work=asks_about_work)
    parts = [*_verdict(report), *findings, _first_difference_by_time(report), *_notes(report)]
    return _without_empty_listings(parts)


def for_a_page(report: Report) -> list[Listing | Sentence]:
    """What the page's own tables do not tell."""
    parts = [*_verdict(report), *_harms(report), *_lateness_listings(report), *_config_listings(report)]
    if report.watch_words:
        parts.insert(0, Sentence(f"To open the second run: {shlex.join(report.watch_words)}"))
    return [*parts, *_gains_and_losses(report), *_notes(report)]


def _without_empty_listings(parts: list[Part]) -> list[Part]:
    return [part for part in parts if not isinstance(part, Listing) or part.rows]


def _findings(report: Report, show_all: bool, *, with_work: bool) -> Iterator[Part]:
    yield from _harms(report)
    yield from _lateness_listings(report)
    if deadlines := deadlines_sentence(report.after.final, report.after.clock, "Deadlines after the change"):
        yield Sentence(deadlines)
    yield _resubmissions(report.resubmissions)
    yield Listing("Warnings", [overuse_text(overuse) for overuse in report.overuses], is_alarm=True)
    yield from _config_listings(report)
    if report.upgrade is not None:
        yield from _upgrade(report.upgrade, report.comparison.same_decisions and not report.differs_past_the_horizon)
    yield from tables(report, show_all, with_work=with_work)
    yield from _gains_and_losses(report)
    yield Listing("Conditions that hold in some variants, but count as noise", list(map(match_text, report.noise)))


def _notes(report: Report) -> list[Sentence]:
    return [Sentence(note, "yellow") for note in report.notes]


def _verdict(report: Report) -> list[Listing | Sentence]:
    if not report.judgements:
        return []
    if not report.is_finding:
        return [Sentence(" ".join(_passed(report)), "green")]
    untested = [
        f"{judgement.condition.text}: {untested_text(judgement.untested, judgement.condition)}"
        for judgement in report.judgements
        if judgement.untested
    ]
    return [
        Listing("Failed, because these conditions hold", list(map(match_text, report.holding)), is_alarm=True),
        Listing("Failed, because these conditions could not be tested", untested, is_alarm=True),
    ]


def _passed(report: Report) -> Iterator[str]:
    """A pass says what it does not cover."""
    conditions = ", ".join(judgement.condition.text for judgement in report.judgements)
    yield f"Passed. None of these holds for any queue: {conditions}."
    if harmed := sum(change.harm is not None for change in report.changes.losses):
        yield f"Even so, the change harms {plural(harmed, 'app')}."
    changes = report.config_changes or []
    if unreached := sum(tried.effect is Effect.NEVER_REACHED for tried in changes):
        yield f"This says nothing of {plural(unreached, 'config change')} that the workload never reached."
    if left_out := report.after.final.left_out.pods:
        yield f"It leaves out {plural(left_out, 'wait')} that cannot be known."
    if any(figure_named_by(judgement.condition) in APP_FIGURES for judgement in report.judgements):
        yield from _apps_not_covered(report.after.final)


def _apps_not_covered(final: Result) -> Iterator[str]:
    apps = final.apps.values()
    if late := sum(bool(app.is_late) for app in apps):
        yield f"Even so, {plural(late, 'deadline is', 'deadlines are')} missed."
    if unknown := sum(app.runtime is not None and app.runtime.certainty is Certainty.AT_LEAST for app in apps):
        yield f"It leaves out {plural(unknown, 'runtime')} that cannot be known."
    if final.not_submitted:
        yield f"It says nothing of {plural(final.not_submitted, 'app')} that would come after the end."


def match_text(match: Match) -> str:
    subject = match.condition.text
    if match.queue and match.queue != match.condition.queue and not match.condition.app:
        subject += f" in {match.queue}"
    if match.if_resubmitted:
        subject += ", if submitted again"
    if match.after is None:
        return f"{subject}: {listing(match.apps)}"
    figures = " ".join([*match.apps, _figure(match.before), "→", _figure(match.after)])
    if match.never_start is None:
        return f"{subject}: {figures}"
    before, after = match.never_start
    if before == after:
        return f"{subject}: {figures}, without {plural(after, 'pod')} that can start on neither side"
    return f"{subject}: pods that never start: {before:,} → {after:,}"


def _figure(figure: Figure | None) -> str:
    if figure is None:
        return NOTHING
    return wait_text(figure) if isinstance(figure, Wait) else three_digits(figure)


def watch_command(report: Report, at: str) -> str | None:
    return shlex.join([*report.watch_words, "--at", at]) if report.watch_words else None


def _first_difference(report: Report) -> Part:
    comparison = report.comparison
    if comparison.divergence is None:
        # For scenarios, the table of work says more.
        work = f" ({work_change(comparison)})" if report.is_of_traces and not comparison.identical else ""
        return _no_difference(report, f"No difference in {plural(len(comparison.actual), 'decision')}{work}.")
    number = comparison.divergence + 1
    return _two_decisions(report, f"The first difference is decision {number:,}", comparison.divergence, f"#{number}")


def _first_difference_by_time(report: Report) -> Part:
    index = report.comparison.divergence
    if index is None:
        return _no_difference(report, "No difference in any decision.")
    pair = report.comparison.expected[index], report.comparison.actual[index]
    time = min((decision.t for decision in pair if decision.t is not None), default=report.after.result.horizon_ms)
    return _two_decisions(report, "The first difference", index, duration_text(time))


def _two_decisions(report: Report, heading: str, index: int, at: str) -> Verbatim:
    comparison = report.comparison
    lines = [
        f"before  {one_line(comparison.expected[index], report.before.clock)}",
        f"after   {one_line(comparison.actual[index], report.after.clock)}",
    ]
    if command := watch_command(report, at):
        lines.append(f"Open it: {command}")
    return Verbatim(heading, lines)


def _no_difference(report: Report, all_is_well: str) -> Sentence:
    if report.differs_past_the_horizon:
        horizon = report.after.clock.in_prose(report.after.result.horizon_ms)
        return Sentence(f"The decisions are the same up to {horizon}, but differ later.", "yellow")
    if report.changes.losses:
        return Sentence(
            "The decisions are the same, but only because the pods that are harmed run already, or wait anyway.",
            "yellow",
        )
    if report.resubmissions:
        apps = plural(len(report.resubmissions), "pinned app")
        return Sentence(
            f"The decisions are the same, but {apps} would be treated otherwise if submitted again.", "yellow"
        )
    return Sentence(all_is_well, "green")


def _config_listings(report: Report) -> list[Listing]:
    changes, clock = report.config_changes or [], report.after.clock
    return [
        Listing(heading, [_config_change(tried, clock) for tried in changes if tried.effect is effect])
        for effect, heading in _HEADINGS.items()
    ]


def _config_change(tried: TriedChange, clock: Clock) -> str:
    when = f"from {clock.in_prose(tried.change.at)} on, " if tried.change.at else ""
    why = f" ({no_effect_text(tried)})" if tried.no_effect else ""
    return f"{when}{change_text(tried.change.setting)}{why}"


def no_effect_text(tried: TriedChange) -> str | None:
    if tried.no_effect is None:
        return None
    reason, obstacle = tried.no_effect
    return _NO_EFFECT[reason].format(obstacle=_OBSTACLES[obstacle.key].format(**obstacle._asdict()))


def _upgrade(upgrade: Upgrade, same_decisions: bool) -> list[Part]:
    move = f"From YuniKorn {upgrade.before.release} to {upgrade.after.release}"
    if same_decisions:
        return [Sentence(f"{move}, nothing changes for this workload.")]
    causes = [_quirk(quirk, upgrade) for quirk in upgrade.quirks_with(Effect.CHANGES_DECISIONS)]
    not_tried = [quirk.label for quirk in upgrade.quirks_with(Effect.NOT_TRIED)]
    if not causes and not not_tried:
        return [Sentence(f"{move}, decisions change. No behaviour causes that alone; it takes several together.")]
    return [
        Listing(f"{move}, these behaviours change decisions", causes),
        Listing("Behaviours that there was no time to try (--all tries every one)", not_tried, most=5),
    ]


def _quirk(quirk: Quirk, upgrade: Upgrade) -> str:
    """Such as "no-backoff (in 1.7, not in 1.9; YUNIKORN-3121): ..."."""
    entry = CATALOGUE[quirk]
    releases = upgrade.before.release, upgrade.after.release
    having, lacking = releases if upgrade.before.has(quirk) else reversed(releases)
    ticket = f"; {entry.ticket}" if entry.ticket else ""
    return f"{quirk.label} (in {having}, not in {lacking}{ticket}): {entry.sentence}"


def _harms(report: Report) -> list[Listing]:
    changes, final = report.changes, report.after.final
    is_certain = final.ending is Ending.SETTLED
    end = report.after.clock.in_prose(final.ran_on_to_ms or final.horizon_ms)
    starved = "Never starts" if is_certain else f"Never starts (by the end of the run, at {end})"
    return [
        Listing(starved, [_starved(change, report) for change in changes.harmed(Harm.STARVED)], is_alarm=True),
        Listing("Newly fails", [_outcomes(change, report) for change in changes.harmed(Harm.FAILED)], is_alarm=True),
        Listing("Newly rejected", [_move(change) for change in changes.harmed(Harm.REJECTED)], is_alarm=True),
    ]


def _lateness_listings(report: Report) -> Iterator[Listing]:
    changes = report.changes
    yield Listing("Newly late, or later", [_lateness(change, report) for change in changes.late], is_alarm=True)
    yield Listing("No longer late", [_lateness(change, report) for change in changes.no_longer_late])


def _lateness(change: AppChange, report: Report) -> str:
    """Such as "etl, due 06:00:00: 05:50:00 (on time) → 06:10:00 (10m late)"."""

    def side_text(app: AppResult, clock: Clock) -> str:
        is_a_time = app.is_late and app.late and app.late.certainty is not Certainty.NEVER
        return f"{end_text(app, clock)} ({late_text(app)}{' late' if is_a_time else ''})"

    clock, due_ms = report.after.clock, change.after.due_ms
    due = "" if due_ms is None else f", due {clock.short(due_ms)}"
    return f"{change.app}{due}: {side_text(change.before, report.before.clock)} → {side_text(change.after, clock)}"


def _resubmissions(resubmissions: list[Resubmission]) -> Listing:
    rows = []
    for each in sorted(resubmissions, key=lambda each: (each.after is not None, not each.locked_out)):
        move = [] if each.before == each.after else [f"{each.before or 'rejected'} → {each.after or 'rejected'}"]
        rows.append(f"{each.app}: {'; '.join([*move, *map(locked_out_text, each.locked_out)])}")
    is_alarm = any(each.harm for each in resubmissions)
    return Listing("Pinned apps, if they were submitted again", rows, is_alarm=is_alarm)


def _gains_and_losses(report: Report) -> list[Listing]:
    changes = report.changes
    measure = "time to its first start" if report.is_of_traces else "mean wait"
    losses = [_gain_or_loss(change, report, measure) for change in changes.losses if not change.harm]
    gains = [_gain_or_loss(change, report, measure) for change in changes.gains]
    return [
        Listing("Apps that lose most", losses, most=_MOST_GAINS_AND_LOSSES),
        Listing("Apps that gain most", gains, most=_MOST_GAINS_AND_LOSSES),
        Listing("Newly accepted", [_move(change) for change in changes.accepted]),
        Listing("Moved to another queue", [_move(change) for change in changes.moved]),
        Listing("Submitted only before", changes.only_before, most=_MOST_GAINS_AND_LOSSES),
        Listing("Submitted only after", changes.only_after, most=_MOST_GAINS_AND_LOSSES),
    ]


def _starved(change: AppChange, report: Report) -> str:
    before, after = change.before, change.after
    figures_show_it = after.not_started > before.not_started
    if after.locked_out and (after.locked_out[0].are_running or not figures_show_it):
        return f"{change.app}: {'; '.join(map(locked_out_text, after.locked_out))}"
    if after.outcome is Outcome.NEVER_STARTED:
        return _outcomes(change, report)
    if after.gave_up:
        return f"{change.app}: it ends before any pod but its driver has started"
    return f"{change.app}: pods that do not start: {before.not_started:,} → {after.not_started:,}"


def _outcomes(change: AppChange, report: Report) -> str:
    return (
        f"{change.app}: {_outcome(change.before, report.before.clock)} → {_outcome(change.after, report.after.clock)}"
    )


def _outcome(app: AppResult, clock: Clock) -> str:
    if app.submitted_ms is None:
        return end_text(app, clock)
    if harm_of(app) is Harm.STARVED and app.outcome is not Outcome.NEVER_STARTED:
        return "starved"
    return app.outcome.value if app.finished_ms is None else f"finished at {clock.in_prose(app.finished_ms)}"


def _move(change: AppChange) -> str:
    return f"{change.app}: {_place(change.before)} → {_place(change.after)}"


def _place(app: AppResult) -> str:
    return "rejected" if app.outcome is Outcome.REJECTED or app.queue is None else app.queue


def _gain_or_loss(change: AppChange, report: Report, measure: str) -> str:
    """Such as "etl: ends 9h later; loses 36 core-hours of work; mean wait 1s → 8h"."""
    if change.is_rescued:
        return _outcomes(change, report)
    parts = []
    if later := change.delay_ms:
        parts.append(f"ends {span(abs(later))} {'later' if later > 0 else 'sooner'}")
    if change.before.lost != change.after.lost:
        parts.append(", and ".join(_lost_work(change)))
    before, after = wait_text(change.before.wait), wait_text(change.after.wait)
    if before != after or not parts:
        parts.append(f"{measure} {before} → {after}")
    return f"{change.app}: {'; '.join(parts)}"


def _lost_work(change: AppChange) -> Iterator[str]:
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
    not_restarted = after.pods - change.after.restarts
    if not_restarted > 0 and change.delay_ms is None:
        yield f"does not get {plural(not_restarted, 'lost pod')} back"


def _hours(core_hours: float, gpu_hours: float) -> str:
    """Such as "36 core-hours and 2 GPU-hours". An amount that is not above zero is left out."""
    parts = []
    if core_hours > 0:
        parts.append(f"{three_digits(core_hours)} core-hours")
    if gpu_hours > 0:
        parts.append(f"{three_digits(gpu_hours)} GPU-hours")
    return listing(parts)
