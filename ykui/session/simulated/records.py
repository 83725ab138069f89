"""The simulator's state as the records of the tables."""

from bisect import bisect_right
from functools import cache, partial
from itertools import accumulate

from yksched.cluster.jobs import Job
from yksched.engine.cycle_log import CycleRow
from yksched.engine.history import History
from yksched.engine.simulation import Simulation
from yksched.explain.blockers import Blockers
from yksched.resources import left
from yksched.scheduler.state.queues import Queue
from ykui.session.simulated.cursor import Cursor
from ykui.session.tables.cluster import AppRecord, NodeRecord, PendingRecord, QueueRecord
from ykui.session.tables.history import DIFFERS, GOLDEN, MATCHES, DecisionRecord
from ykui.session.tables.paging import Records
from ykui.text import those_that_hold
from ykui.why.wording.blockers import in_short


def decisions(cursor: Cursor) -> Records[DecisionRecord]:
    """The golden's own line follows the first that differs from it."""
    golden, lines = cursor.golden, cursor.history.decisions
    extra = cursor.divergence + 1 if cursor.divergence is not None and cursor.divergence < cursor.shown else None

    def at(row: int) -> DecisionRecord:
        if golden and row == extra:
            return DecisionRecord(row, golden[row - 1], GOLDEN)
        index = row - (extra is not None and row > extra)
        mark = "" if golden is None else MATCHES if cursor.matches(index) else DIFFERS
        return DecisionRecord(index + 1, lines[index], mark)

    return Records(cursor.shown + (extra is not None), at)


def cycles(history: History) -> Records[CycleRow]:
    log, latest = history.log, history.simulation.cycle

    def at(index: int) -> CycleRow:
        row = log[index]
        return row if row.first + row.cycles <= latest + 1 else row._replace(cycles=latest + 1 - row.first)

    return Records(log.rows_until(latest), at)


def queues(simulation: Simulation) -> Records[QueueRecord]:
    tree = list(simulation.scheduler.root.subtree())
    return Records(len(tree), lambda index: _queue(tree[index]))


def _queue(queue: Queue) -> QueueRecord:
    apps = [app for each in queue.subtree() for app in each.apps.values()]
    properties = queue.properties
    notes = {
        "draining": queue.draining,
        "dynamic": not queue.configured,
        "fair": queue.is_leaf and properties.sort_policy == "fair",
        "fence": properties.preemption_policy == "fence",
        f"≤{queue.max_apps} apps": queue.max_apps,
    }
    limits = queue.guarantee or {}, queue.maximum or {}, queue.ceiling() or {}
    pending = sum(len(app.pending) for app in apps)
    return QueueRecord(queue.path, queue.usage, *limits, len(apps), pending, " ".join(those_that_hold(notes)))


def apps(simulation: Simulation) -> Records[AppRecord]:
    """Those that are in a queue, oldest first; then those that have left, latest first."""
    jobs, live = simulation.workload.jobs, simulation.scheduler.apps
    gone = (job for job in jobs.values() if job.admission and job.id not in live)
    order = [*map(jobs.__getitem__, live), *sorted(gone, key=lambda job: -job.submit_at)]
    return Records(len(order), lambda index: _app(simulation, order[index]))


def _app(simulation: Simulation, job: Job) -> AppRecord:
    assert job.admission is not None
    age = simulation.now - job.submit_at + job.spec.age
    if app := simulation.scheduler.apps.get(job.id):
        pods = app.running, len(app.pending), len(app.placeholders)
        return AppRecord(app.id, app.queue.path, app.user, app.state, *pods, app.usage, age)
    state = "Rejected" if job.admission.refusal else "Failed" if job.failed else "Completed"
    return AppRecord(job.id, job.admission.queue, job.spec.user, state, 0, 0, 0, {}, age)


def pending(simulation: Simulation) -> Records[PendingRecord]:
    waiting = [app for app in simulation.scheduler.apps.values() if app.pending]
    starts = [0, *accumulate(len(app.pending) for app in waiting)]
    asks_of = cache(lambda number: list(waiting[number].pending))
    blockers = Blockers(simulation.scheduler)

    def at(index: int) -> PendingRecord:
        number = bisect_right(starts, index) - 1
        ask = asks_of(number)[index - starts[number]]
        finding, waited = blockers.of(ask), simulation.now - ask.arrived
        facts = ask.app.queue.path, waited, ask.template.priority, ask.request
        return PendingRecord(ask.name, *facts, finding.reason, in_short(finding))

    return Records(starts[-1], at)


def nodes(simulation: Simulation) -> Records[NodeRecord]:
    return Records(len(names := list(simulation.scheduler.nodes.by_name)), partial(_node, simulation, names))


def _node(simulation: Simulation, names: list[str], index: int) -> NodeRecord:
    node = simulation.scheduler.nodes.by_name[names[index]]
    closed = tuple(node.reservations), node.cordoned, tuple(map(str, node.taints))
    return NodeRecord(node.name, node.capacity, left(node.capacity, node.free), len(node.pods), *closed)
