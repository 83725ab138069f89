"""The sentences that sum up a run, and the notes on how it went.

`ykui run` prints them, and `ykui diff` shows the notes for each of its two runs.
"""

from collections.abc import Iterator

from yksched.engine import Simulation, decision_limit
from yksched.results import Outcome, Result
from yksched.rules import CATALOGUE
from yksched.scheduler import Crash
from ykui.run.bills import unpriced_note
from ykui.text import clock, listing, plural, span, three_digits

# The apps with these outcomes are listed by name. The others are only counted.
_OUTCOMES_WORTH_NAMES = (Outcome.NEVER_STARTED, Outcome.FAILED, Outcome.REJECTED)


def run_headline(result: Result) -> str:
    return (
        f"{plural(result.decisions, 'decision')} in {plural(result.cycles, 'cycle')} and {span(result.horizon_ms)} of "
        f"simulated time, on YuniKorn {result.release}. "
        f"At the end {result.running:,} running, {result.pending:,} pending."
    )


def outcomes_sentence(result: Result) -> str:
    """Such as "Apps: 12 finished, 1 failed (train)."."""
    parts = []
    for outcome in Outcome:
        apps = result.apps_with(outcome)
        if apps and outcome in _OUTCOMES_WORTH_NAMES:
            parts.append(f"{len(apps):,} {outcome} ({listing(apps)})")
        elif apps:
            parts.append(f"{len(apps):,} {outcome}")
    return f"Apps: {', '.join(parts) or 'none'}."


def nodes_in_use(result: Result) -> str:
    cluster = result.cluster
    return f"mean {three_digits(cluster.mean_nodes_in_use)}, peak {cluster.peak_nodes_in_use:,}"


def run_notes(simulation: Simulation, result: Result) -> Iterator[str]:
    """What a reader must know to judge the figures."""
    for crash in result.crashes:
        yield crash_note(crash, result.release)
    if simulation.endless:
        yield endless_note(simulation)
    if simulation.scenario.rollout:  # A new config replaces the scenario's own at time 0.
        yield pinned_note(simulation)
    about_prices = unpriced_note(result)
    if about_prices:
        yield about_prices
    if result.not_submitted:
        apps = plural(result.not_submitted, "app")
        yield f"{apps} had not been submitted when the run ended at {clock(result.horizon_ms)}."


def crash_note(crash: Crash, release: str) -> str:
    note = (
        f"A real YuniKorn {release} would have crashed at {clock(crash.t)}, as it enforced the maximum of "
        f"{crash.queue}. This run went on as if it had not."
    )
    if crash.quirk is None:
        return note
    entry = CATALOGUE[crash.quirk]
    note += f" The cause is {crash.quirk.label}, which is fixed in {entry.fixed_in}"
    if entry.ticket:
        note += f" ({entry.ticket})"
    return f"{note}."


def endless_note(simulation: Simulation) -> str:
    """The note for a run that was stopped because it reached the limit on the number of decisions."""
    limit = f"{decision_limit(simulation.scenario):,} decisions"
    if simulation.scenario.until is not None:
        limit += " at one instant"
    return (
        f"The run would never end, so it was stopped at {clock(simulation.now)}, at this scenario's limit of "
        f"{limit}. Do pods preempt each other for ever?"
    )


def pinned_note(simulation: Simulation) -> str:
    pinned = plural(sum(app.size for app in simulation.scenario.apps if app.pinned), "pinned app")
    return f"The new config is a reconfiguration at time 0: {pinned} stayed where they were, whatever its rules say."
