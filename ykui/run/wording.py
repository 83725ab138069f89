"""A whole run, summed up."""

from collections.abc import Iterator, Sequence
from typing import Any

from attrs import asdict

from yksched.engine.ending import decision_limit
from yksched.engine.simulation import Simulation
from yksched.results.summary import Spread, Summary, Tally
from ykui.text import brief, clock, listing, plural, span

QUEUE_HEADER = ("queue", "started", "median wait", "95th", "longest", "mean usage", "preempted", "waiting", "finished")
NOTHING = "-"


def run_headline(summary: Summary) -> str:
    rejected = [app_id for app_id, app in summary.apps.items() if app.queue is None]
    failed = [app_id for app_id, app in summary.apps.items() if app.failed]
    return (
        f"{plural(summary.decisions, 'decision')} in {plural(summary.cycles, 'cycle')} and {span(summary.end)} of "
        f"simulated time. At the end {summary.running:,} running, {summary.pending:,} pending."
        + (f" Rejected: {listing(rejected)}." if rejected else "")
        + (f" Failed: {listing(failed)}." if failed else "")
    )


def wait_cells(waits: Sequence[int]) -> tuple[str, ...]:
    """The median, the 95th percentile and the longest."""
    spread = Spread.of(waits)
    return tuple(map(span, (spread.median, spread.p95, spread.longest))) if spread else (NOTHING,) * 3


def tally_cells(summary: Summary, tally: Tally) -> tuple[str, ...]:
    """Under all but the first of QUEUE_HEADER."""
    return (
        f"{tally.started:,}",
        *wait_cells(tally.waits),
        brief(summary.mean_usage(tally)) or NOTHING,
        f"{tally.preempted:,}",
        f"{tally.waiting:,}",
        NOTHING if tally.finished_at is None else span(tally.finished_at),
    )


def queue_rows(summary: Summary) -> Iterator[tuple[str, ...]]:
    for path, tally in sorted(summary.queues.items()):
        yield path, *tally_cells(summary, tally)


def run_notes(simulation: Simulation, summary: Summary) -> Iterator[str]:
    if simulation.endless:
        yield endless_note(simulation)
    if simulation.scenario.rollout:
        yield pinned_note(simulation)
    if later := sum(job.admission is None and not job.killed for job in simulation.workload.jobs.values()):
        yield f"{plural(later, 'app')} had not been submitted when the run ended at {clock(summary.end)}."


def endless_note(simulation: Simulation) -> str:
    scope = "" if simulation.scenario.until is None else " at one instant"
    return (
        f"The run would never end, so it was stopped at {clock(simulation.now)}, at this scenario's limit of "
        f"{decision_limit(simulation.scenario):,} decisions{scope}. Do pods preempt each other for ever?"
    )


def pinned_note(simulation: Simulation) -> str:
    pinned = plural(sum(app.size for app in simulation.scenario.apps if app.pinned), "pinned app")
    return f"The new config is a reconfiguration at time 0: {pinned} stayed where they were, whatever its rules say."


def tally_json(summary: Summary, tally: Tally) -> dict[str, Any]:
    """What a trace alone cannot tell is left out."""
    known: dict[str, Any] = {"started": tally.started, "preempted": tally.preempted, "running": tally.running}
    if not summary.from_run:
        return known | {"last_end_ms": tally.last_end}
    spread = Spread.of(tally.waits)
    return known | {
        "waiting": tally.waiting,
        "wait_ms": asdict(spread) if spread else None,
        "mean_usage": summary.mean_usage(tally),
        "peak_usage": tally.peak,
        "finished_ms": tally.finished_at,
    }


def summary_json(summary: Summary) -> dict[str, Any]:
    return {
        "t": summary.end,
        "decisions": summary.decisions,
        "cycles": summary.cycles,
        "running": summary.running,
        "pending": summary.pending,
        "rejected": [app_id for app_id, app in summary.apps.items() if app.queue is None],
        "failed": [app_id for app_id, app in summary.apps.items() if app.failed],
        "queues": {path: tally_json(summary, tally) for path, tally in sorted(summary.queues.items())},
    }
