"""The results of a run in words: the columns of its tables, the sentences that sum it up, and its notes."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from yksched.decisions import Why
from yksched.engine.simulation import Simulation, decision_limit
from yksched.results.model import (
    Certainty,
    LostWork,
    NodeBill,
    Outcome,
    QueueResult,
    Result,
    Tried,
    Wait,
    Work,
    lost_by_cause,
)
from yksched.rules.catalogue import CATALOGUE
from yksched.scheduler.state.scheduler import Crash
from ykui.wording.clock import SINCE_START, Clock
from ykui.wording.text import brief, listing, plural, span, three_digits

NOTHING = "-"
IN_ALL = "in all"
MOST_QUEUES = 20  # A summary shows no more than these, unless it is asked for all.
_MOST_POOLS = 10
BILL_HEADINGS = ("node-hours", "of them idle", "peak nodes", "cost")
WORK_HEADINGS = ("in all", "mean per cycle", "99th", "most")
_OUTCOMES_WORTH_NAMES = (Outcome.NEVER_STARTED, Outcome.FAILED, Outcome.REJECTED)
_CAUSES_OF_LOSS: dict[str, str] = {
    Why.PREEMPTED: "preemption",
    Why.EVICTED: "consolidation",
    Why.NODE_REMOVED: "the removal of nodes",
}


class Range(NamedTuple):
    """A figure over the variants of --repeat."""

    low: float
    middle: float  # The median. Of an even number of variants, it is the higher of the two in the middle.
    high: float

    @classmethod
    def of(cls, values: Sequence[float]) -> "Range":
        in_order = sorted(values)
        return cls(in_order[0], in_order[len(in_order) // 2], in_order[-1])

    def overlaps(self, other: "Range") -> bool:
        """Whether the two ranges share a value. If they do, the difference between them may be luck."""
        return self.low <= other.high and other.low <= self.high

    def text(self, number_text: Callable[[float], str], is_bound: bool = False) -> str:
        """Such as "2m (1m to 3m)", or only "2m" if the lowest and the highest read the same. A bound is "2m+"."""
        low, middle, high = (number_text(each) + ("+" if is_bound and math.isfinite(each) else "") for each in self)
        return middle if low == high else f"{middle} ({low} to {high})"


def finite(number: float) -> float | None:
    """JSON has no infinity, so the wait of a pod that never starts becomes None."""
    return None if math.isinf(number) else number


class Column(NamedTuple):
    """One column of a table that has a row for each queue."""

    heading: str
    cell: Callable[[QueueResult], str]


def wait_text(wait: Wait | None) -> str:
    """Such as "7m". It is "7m+" if pods are still waiting, and "never" if they will not start."""
    if wait is None:
        return NOTHING
    if wait.certainty is Certainty.NEVER:
        return "never"
    return f"{span(wait.ms)}+" if wait.is_lower_bound else span(wait.ms)


def length_text(ms: float) -> str:
    """The text of a wait in milliseconds. An infinite wait is that of a pod that never starts."""
    return "never" if math.isinf(ms) else span(round(ms))


def lost_work_text(lost: LostWork) -> str:
    """Such as "36 core-hours, 9 GPU-hours"."""
    if not lost.pods:
        return NOTHING
    text = f"{three_digits(lost.core_hours)} core-hours"
    return f"{text}, {three_digits(lost.gpu_hours)} GPU-hours" if lost.gpu_hours else text


def lost_work_sentence(result: Result, title: str = "Lost work") -> str:
    """Empty if preemption is the only cause, which the table then shows."""
    lost_to = lost_by_cause(loss for queue in result.queues.values() for loss in queue.lost_to.items())
    if lost_to.keys() <= {Why.PREEMPTED}:
        return ""
    parts = [
        f"{lost_work_text(lost)} in {plural(lost.pods, 'pod')} to {_CAUSES_OF_LOSS.get(cause, 'a lost driver')}"
        for cause, lost in lost_to.items()
    ]
    return f"{title}: {'; '.join(parts)}."


def _usage_text(usage: Mapping[str, float]) -> str:
    return brief(usage) if any(usage.values()) else NOTHING


def _moment_text(at: int | None, clock: Clock) -> str:
    if at is None:
        return NOTHING
    return clock.short(at) if clock.zero else span(at)


def _wait_column(heading: str, figure: str) -> Column:
    return Column(heading, lambda queue: wait_text(getattr(queue.waits, figure) if queue.waits else None))


STARTED = Column("started", lambda queue: f"{queue.started:,}")
WAITING = Column("waiting", lambda queue: f"{queue.waiting:,}")
MEDIAN = _wait_column("median wait", "median")
P95 = _wait_column("95th", "p95")
P99 = _wait_column("99th", "p99")
LONGEST = _wait_column("longest", "longest")
LAST_END = Column("last end", lambda queue: _moment_text(queue.last_end_ms, SINCE_START))
MEAN_USAGE = Column("mean usage", lambda queue: _usage_text(queue.mean_usage))
PEAK_USAGE = Column("peak usage", lambda queue: _usage_text(queue.peak_usage))
PREEMPTED = Column("preempted", lambda queue: f"{queue.preempted:,}")
EVICTED = Column("evicted", lambda queue: f"{queue.evicted:,}")
LOST_WORK = Column("lost work", lambda queue: lost_work_text(queue.lost))

TRACE_COLUMNS = (STARTED, PREEMPTED, LAST_END)  # All that a trace alone can tell.


def wait_columns(clock: Clock) -> tuple[Column, ...]:
    finished = Column("finished", lambda queue: _finish_text(queue, clock))
    return STARTED, WAITING, MEDIAN, P95, P99, LONGEST, finished


def _finish_text(queue: QueueResult, clock: Clock) -> str:
    failed = queue.outcomes.get(Outcome.FAILED)
    return f"{failed:,} failed" if failed else _moment_text(queue.finished_ms, clock)


def loss_columns(*results: Result) -> tuple[Column, ...]:
    has_evictions = any(queue.evicted for result in results for queue in result.queues.values())
    return (PREEMPTED, EVICTED, LOST_WORK) if has_evictions else (PREEMPTED, LOST_WORK)


def usage_columns(*results: Result) -> tuple[Column, ...]:
    return MEAN_USAGE, PEAK_USAGE, *loss_columns(*results)


def headings(columns: Sequence[Column]) -> tuple[str, ...]:
    return tuple(column.heading for column in columns)


def cells(queue: QueueResult, columns: Sequence[Column]) -> tuple[str, ...]:
    return tuple(column.cell(queue) for column in columns)


def queue_rows(result: Result, paths: Iterable[str], columns: Sequence[Column]) -> Iterator[tuple[str, ...]]:
    """A row for each of these queues: its path, and then its cells."""
    for path in paths:
        yield path, *cells(result.queues[path], columns)


def worst_queues(result: Result) -> list[str]:
    """The paths of the queues with the worst results, the worst first. There are at most MOST_QUEUES."""
    paths = sorted(result.queues, key=lambda path: _trouble(result.queues[path]), reverse=True)
    return paths[:MOST_QUEUES]


def _trouble(queue: QueueResult) -> tuple[float, ...]:
    ruined_apps = queue.outcomes.get(Outcome.FAILED, 0) + queue.outcomes.get(Outcome.NEVER_STARTED, 0)
    p95 = queue.waits.p95.length if queue.waits else 0
    return ruined_apps, queue.stuck, p95, queue.lost.core_hours


def money(cost: float | None) -> str:
    """A cost has no currency, since the scenario's prices have none. A small one gets more digits."""
    if cost is None:
        return NOTHING
    return f"{cost:.4f}" if 0.00005 <= cost < 0.095 else f"{cost:,.2f}"


def bill_cells(bill: NodeBill) -> tuple[str, ...]:
    """The cells under BILL_HEADINGS."""
    cost = money(bill.cost) + ("+" if bill.cost is not None and bill.unpriced_node_hours else "")
    return three_digits(bill.node_hours), three_digits(bill.idle_node_hours), f"{bill.peak_nodes:,}", cost


def pools_to_show(result: Result, show_all: bool) -> list[str]:
    """The names of the pools. If there are many, only those with the most node-hours, unless `show_all` is set."""
    names = list(result.pools)
    if len(names) <= _MOST_POOLS or show_all:
        return names
    return sorted(names, key=lambda name: result.pools[name].node_hours, reverse=True)[:_MOST_POOLS]


def bill_rows(result: Result, show_all: bool) -> list[tuple[str, ...]]:
    """A row for each pool, and one for their sum unless there is exactly one pool."""
    rows = [(name, *bill_cells(result.pools[name])) for name in pools_to_show(result, show_all)]
    if len(rows) != 1:
        rows.append((IN_ALL, *bill_cells(result.nodes)))
    return rows


def work_cells(work: Work) -> dict[str, tuple[str, ...]]:
    """The cells under WORK_HEADINGS, by the name of their row."""

    def cells_of(tried: Tried) -> tuple[str, ...]:
        return f"{tried.total:,}", three_digits(tried.mean), f"{tried.p99:,}", f"{tried.max:,}"

    return {"apps tried": cells_of(work.apps_tried), "nodes tried": cells_of(work.nodes_tried)}


def _unpriced_note(result: Result) -> str:
    """Empty, unless some nodes have a price and others have none."""
    unpriced = [name for name, bill in result.pools.items() if bill.unpriced_node_hours]
    if result.nodes.cost is None or not unpriced:
        return ""
    return f"The cost leaves out the nodes that have no price: {listing(unpriced)}."


def run_headline(result: Result, clock: Clock) -> str:
    period = f", from {clock.full(0)} to {clock.full(result.horizon_ms)}" if clock.zero else ""
    return (
        f"{plural(result.decisions, 'decision')} in {plural(result.cycles, 'cycle')} and {span(result.horizon_ms)} of "
        f"simulated time{period}, on YuniKorn {result.release}. "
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
    sentence = f"Apps: {', '.join(parts) or 'none'}."
    if cut_short := [app_id for app_id, app in result.apps.items() if app.cut_short_by]:
        return f"{sentence} Nothing replaced the lost pods of {listing(cut_short)}."
    return sentence


def nodes_in_use(result: Result) -> str:
    cluster = result.cluster
    return f"mean {three_digits(cluster.mean_nodes_in_use)}, peak {cluster.peak_nodes_in_use:,}"


def run_notes(simulation: Simulation, result: Result) -> Iterator[str]:
    """What a reader must know to judge the figures."""
    clock = Clock.of(simulation.scenario)
    for crash in result.crashes:
        yield crash_note(crash, result.release, clock)
    if simulation.endless:
        yield endless_note(simulation)
    if simulation.scenario.rollout:
        yield pinned_note(simulation)
    if about_prices := _unpriced_note(result):
        yield about_prices
    if result.not_submitted:
        apps = plural(result.not_submitted, "app")
        yield f"{apps} had not been submitted when the run ended at {clock(result.horizon_ms)}."


def crash_note(crash: Crash, release: str, clock: Clock) -> str:
    note = (
        f"A real YuniKorn {release} would have crashed at {clock(crash.t)}, as it enforced the maximum of "
        f"{crash.queue}. This run went on as if it had not."
    )
    if crash.quirk is None:
        return note
    entry = CATALOGUE[crash.quirk]
    ticket = f" ({entry.ticket})" if entry.ticket else ""
    return f"{note} The cause is {crash.quirk.label}, which is fixed in {entry.fixed_in}{ticket}."


def endless_note(simulation: Simulation) -> str:
    clock = Clock.of(simulation.scenario)
    limit = f"{decision_limit(simulation.scenario):,} decisions"
    if simulation.scenario.until is not None:
        limit += " at one instant"
    return (
        f"The run would never end, so it was stopped at {clock(simulation.now)}, at this scenario's limit of "
        f"{limit}. Do pods preempt each other for ever?"
    )


def pinned_note(simulation: Simulation) -> str:
    count = sum(app.size for app in simulation.scenario.apps if app.pinned)
    stayed = f"{plural(count, 'pinned app')} stayed where {'it was' if count == 1 else 'they were'}"
    return f"The new config is a reconfiguration at time 0: {stayed}, whatever its rules say."
