"""The state of a queue, an app, a pool or a node at one moment of a run."""

from collections.abc import Iterable, Mapping
from itertools import islice

from yksched.cluster.autoscaler import Pool
from yksched.cluster.defaults import POD_SLOTS
from yksched.cluster.jobs import Job
from yksched.engine.simulation import Simulation
from yksched.explain.apps import gang_of, held_by_quotas, other_queue_of, rejection_of
from yksched.explain.blockers import backlog_of
from yksched.explain.decisions import DecisionStory
from yksched.explain.jobs import awaited_of, fatal_loss_of, fate_of, together_of
from yksched.explain.nodes import stand_in_capacity
from yksched.resources import least, left
from yksched.results.collector import ending_of
from yksched.results.model import Ending
from yksched.scheduler.state.apps import App
from yksched.scheduler.state.nodes import Node
from yksched.scheduler.state.queues import Queue
from yksched.scheduler.state.scheduler import Scheduler
from ykui.wording.apps import gang_lines, other_queue_lines, rejection, rule_lines
from ykui.wording.autoscaler import change_of_pool, member_row, origin_lines, pool_node_lines, pool_summary
from ykui.wording.blockers import blocker
from ykui.wording.clock import Clock
from ykui.wording.jobs import awaited_text, deadline_text, failure_text, idle_ranks_text, together_lines
from ykui.wording.terms import quantity, quirk_section
from ykui.wording.text import Explanation, Section, amount, amounts, brief, listing, ordered, plural, section

_PODS_SHOWN = 120
_NODES_SHOWN = 20


def queue_explanation(simulation: Simulation, path: str) -> Explanation:
    clock = Clock.of(simulation.scenario)
    title = f"{path} at {clock(simulation.now)}"
    queue = simulation.scheduler.queue(path)
    if queue is None:
        return Explanation(title, "This queue does not exist at this moment.")
    apps = [app for each in queue.subtree() for app in each.apps.values()]
    jobs = simulation.workload.jobs.values()
    held = (job for job in jobs if job.held_by and job.admission and f"{job.admission.queue}.".startswith(f"{path}."))
    parts = _waiting_section(simulation, apps, held)
    parts += section("Limits", _limit_rows(simulation.scheduler, queue))
    parts += section("Properties", (f"  {key}: {value}" for key, value in queue.written_properties.items()))
    summary = f"A {_kind_of(queue)} with {plural(len(apps), 'app')}, using {amounts(queue.usage)}."
    return Explanation(title, summary, tuple(parts))


def _waiting_section(simulation: Simulation, apps: Iterable[App], jobs: Iterable[Job]) -> list[Section]:
    clock = Clock.of(simulation.scenario)
    lines = [
        f"{plural(backlog.pods, 'pod')} {reason}, such as {backlog.example}: {blocker(backlog.finding, clock)}"
        for reason, backlog in backlog_of(simulation.scheduler, apps).items()
    ]
    if held := held_by_quotas(simulation.workload, jobs):
        example, finding = next(iter(held.items()))
        lines.append(f"{plural(len(held), 'pod')} {finding.reason}, such as {example}: {blocker(finding, clock)}")
    return section("Waiting", lines)


def _kind_of(queue: Queue) -> str:
    kind = "leaf" if queue.is_leaf else "parent"
    if queue.draining:
        return f"draining {kind}"
    return f"{'configured' if queue.configured else 'dynamic'} {kind}"


def _limit_rows(scheduler: Scheduler, queue: Queue) -> list[str]:
    maximum, headroom = queue.maximum, queue.headroom()
    if stand_in := stand_in_capacity(scheduler):
        cluster = left(scheduler.root.maximum or {}, stand_in)
        maximum = maximum if queue.parent else cluster
        headroom = least([headroom, left(cluster, scheduler.root.usage)])
    rows = [
        f"  guaranteed  {amounts(queue.guarantee, 'none')}",
        f"  maximum     {amounts(maximum, 'none')}",
        f"  headroom    {amounts(headroom, 'unlimited')}",
    ]
    if queue.max_apps:
        rows.append(f"  apps        {queue.running_apps} running of at most {queue.max_apps}")
    return rows


def app_explanation(simulation: Simulation, app_id: str) -> Explanation:
    clock, workload, now = Clock.of(simulation.scenario), simulation.workload, simulation.now
    job, app = workload.jobs[app_id], simulation.scheduler.apps.get(app_id)
    has_settled = ending_of(simulation) is Ending.SETTLED
    awaited, ranks = awaited_of(workload, job, has_settled=has_settled), together_of(job, now)
    fate = awaited.fate if awaited else fate_of(workload, job, has_settled=has_settled)
    sentences = (
        awaited_text(awaited) if awaited else _app_summary(job, app, clock),
        idle_ranks_text(ranks, is_for_ever=has_settled),
        deadline_text(job, job.due_at(simulation.scenario.start), now, clock, never_finishes=fate.is_final),
    )
    parts = section("Pods that work together", together_lines(ranks, clock))
    parts += _waiting_section(simulation, [app] if app else [], [job])
    if gang := gang_of(workload, job):
        parts += section("Gang", gang_lines(gang, now, clock)) + quirk_section(gang.quirks)
    if job.admission is not None:
        parts += section("Placement rules", other_queue_lines(other_queue_of(job)) + rule_lines(job.admission))
    return Explanation(f"{app_id} at {clock(now)}", " ".join(filter(None, sentences)), tuple(parts))


def _app_summary(job: Job, app: App | None, clock: Clock) -> str:
    if job.admission is None:
        return "It was killed before it was submitted." if job.killed else f"It is submitted at {clock(job.submit_at)}."
    if job.admission.refusal:
        return f"It was rejected. {rejection(rejection_of(job))}"
    if loss := fatal_loss_of(job):
        return failure_text(loss, clock)
    if app is None and job.lost_pod:
        return f"It has left {job.admission.queue} with work undone: it lost {job.lost_pod}, and nothing replaced that."
    if app is None:
        return f"It has {'failed' if job.failed else 'completed'}, and left {job.admission.queue}."
    pods = f"{app.running:,} running and {len(app.pending):,} pending"
    summary = f"{app.state} in {app.queue.path} for user {app.user}, with {pods}. {_what_it_holds(app)}"
    if job.finished_at is not None and app.running:
        summary += f" Its work ended at {clock(job.finished_at)}, and these pods only linger."
    return summary


def _what_it_holds(app: App) -> str:
    if not app.placeholders:
        return f"It uses {amounts(app.usage)}."
    held = f"With its {plural(len(app.placeholders), 'placeholder')} it holds {amounts(app.placeholder_usage)}."
    return f"{held} Its real pods use {amounts(app.usage)}." if app.running else held


def pool_explanation(simulation: Simulation, pool: Pool) -> Explanation:
    clock, autoscaler = Clock.of(simulation.scenario), simulation.workload.autoscaler
    nodes = map(autoscaler.explain_node, islice(pool.members, _NODES_SHOWN))
    rows = [member_row(node, clock) for node in nodes if node]
    if pool.size > len(rows):
        rows.append(f"  and {pool.size - len(rows):,} more")
    parts = section("What keeps its nodes", rows)
    held_back = [pod for pod, plan in autoscaler.explain_pods().items() if plan.pool is pool and plan.node is None]
    if held_back:
        parts += section(
            "Waiting", [f"Its bounds leave no node for {plural(len(held_back), 'pod')}: {listing(held_back)}."]
        )
    summary = pool_summary(pool, booting=sum(name in autoscaler.booting for name in pool.members))
    return Explanation(f"{pool.spec.name} at {clock(simulation.now)}", summary, tuple(parts))


def node_explanation(simulation: Simulation, name: str, removal: DecisionStory | None = None) -> Explanation:
    clock = Clock.of(simulation.scenario)
    title = f"{name} at {clock(simulation.now)}"
    node = simulation.scheduler.nodes.by_name.get(name)
    pool_node = simulation.workload.autoscaler.explain_node(name)
    parts = section("Autoscaler", pool_node_lines(pool_node, clock))
    if node is None and pool_node:
        return Explanation(title, "This node has not joined the cluster yet.", tuple(parts))
    if node is None and removal and removal.pool_node:
        gone = change_of_pool(removal.decision, removal.pool_node, clock)
        return Explanation(title, gone, tuple(section("Autoscaler", origin_lines(removal.pool_node, clock))))
    if node is None:
        return Explanation(title, "This node does not exist at this moment.")
    parts += section(plural(len(node.pods), "pod"), _pod_rows(node, simulation.workload.deleted))
    parts += section("Labels", (f"  {key}={value}" for key, value in node.labels.items()))
    parts += section("Taints", (f"  {taint}" for taint in node.taints))
    return Explanation(title, _node_summary(node), tuple(parts))


def _node_summary(node: Node) -> str:
    # A node seldom runs out of pod slots.
    shown = [name for name in ordered(node.capacity) if name != POD_SLOTS or node.free.get(name, 0) <= 0]
    free = [f"{amount(name, node.free.get(name, 0))} of {quantity(name, node.capacity[name])}" for name in shown]
    summary = f"It has {listing(free, most=len(free)) or 'nothing'} free."
    if node.reservations:
        summary += f" It is reserved for {', '.join(node.reservations)}."
    if node.cordoned:
        summary += " It is cordoned."
    return summary


def _pod_rows(node: Node, deleted: Mapping[str, str]) -> list[str]:
    """The row of a pod that was told to leave ends with the reason."""
    pods = sorted(node.pods.items())[:_PODS_SHOWN]
    rows = [f"  {name}  {brief(ask.request)}  {deleted.get(name) or ask.leaving or ''}".rstrip() for name, ask in pods]
    if len(node.pods) > len(pods):
        rows.append(f"  and {len(node.pods) - len(pods):,} more")
    return rows
