"""Describes the state of a queue, an app or a node at one moment of a run.

`ykui why` and the debugger call the three functions that end in `_explanation`. They read the simulation as it is now,
and do not advance it. `section` gives a list with one section, or an empty list if there are no lines.
"""

from collections.abc import Iterable

from yksched.cluster.jobs import Job
from yksched.engine.simulation import Simulation
from yksched.explain.admission import other_queue_of, rejection_of
from yksched.explain.autoscaler import pool_node
from yksched.explain.gangs import gang_of
from yksched.explain.overviews import backlog_of
from yksched.scheduler.state.apps import App
from yksched.scheduler.state.nodes import Node
from yksched.scheduler.state.queues import Queue
from ykui.wording.autoscaler import pool_node_lines
from ykui.wording.blockers import blocker, gang_lines, other_queue_lines, quirk_section, rejection, rule_lines
from ykui.wording.text import Explanation, Section, amounts, brief, clock, plural, section

_PODS_SHOWN = 120


def _waiting_section(simulation: Simulation, apps: Iterable[App]) -> list[Section]:
    """The pending pods of these apps, counted by reason, with one example for each reason."""
    lines = []
    for reason, backlog in backlog_of(simulation, apps).items():
        lines.append(f"{plural(backlog.count, 'pod')} {reason}, such as {backlog.pod}: {blocker(backlog.finding)}")
    return section("Waiting", lines)


def queue_explanation(simulation: Simulation, path: str) -> Explanation:
    title = f"{path} at {clock(simulation.now)}"
    queue = simulation.scheduler.queue(path)
    if queue is None:
        return Explanation(title, "This queue does not exist at this moment.")
    apps: list[App] = []
    for each in queue.subtree():
        apps += each.apps.values()
    parts = _waiting_section(simulation, apps)
    parts += section("Limits", _limit_rows(queue))
    # `written_properties` are the properties as text, including those that the queue has inherited.
    parts += section("Properties", (f"  {key}: {value}" for key, value in queue.written_properties.items()))
    summary = f"A {_kind_of(queue)} with {plural(len(apps), 'app')}, using {amounts(queue.usage)}."
    return Explanation(title, summary, tuple(parts))


def _kind_of(queue: Queue) -> str:
    origin = "dynamic"
    if queue.draining:
        origin = "draining"
    elif queue.configured:
        origin = "configured"
    if queue.is_leaf:
        return f"{origin} leaf"
    return f"{origin} parent"


def _limit_rows(queue: Queue) -> list[str]:
    rows = [
        f"  guaranteed  {amounts(queue.guarantee, 'none')}",
        f"  maximum     {amounts(queue.maximum, 'none')}",
        f"  headroom    {amounts(queue.headroom(), 'unlimited')}",
    ]
    if queue.max_apps:
        rows.append(f"  apps        {queue.running_apps} running of at most {queue.max_apps}")
    return rows


def app_explanation(simulation: Simulation, app_id: str) -> Explanation:
    title = f"{app_id} at {clock(simulation.now)}"
    job = simulation.workload.jobs[app_id]
    # `admission` is the scheduler's answer to the submission. It is None until the app is submitted.
    if job.admission is None and job.killed:
        return Explanation(title, "It was killed before it was submitted.")
    if job.admission is None:
        return Explanation(title, f"It is submitted at {clock(job.submit_at)}.")
    app = simulation.scheduler.apps.get(app_id)
    gang = gang_of(simulation.workload, job)
    parts = []
    if app is not None:
        parts += _waiting_section(simulation, [app])
    if gang is not None:
        parts += section("Gang", gang_lines(gang, simulation.now)) + quirk_section(gang.quirks)
    parts += section("Placement rules", other_queue_lines(other_queue_of(job)) + rule_lines(job.admission))
    return Explanation(title, _app_summary(job, app), tuple(parts))


def _app_summary(job: Job, app: App | None) -> str:
    """The headline for an app that was submitted. `app` is None if the scheduler does not have it now."""
    assert job.admission is not None
    if job.admission.refusal:
        return f"It was rejected. {rejection(rejection_of(job))}"
    if app is None and job.failed:
        return f"It has failed, and left {job.admission.queue}."
    if app is None:
        return f"It has completed, and left {job.admission.queue}."
    pods = f"{app.running:,} running and {len(app.pending):,} pending"
    return f"{app.state} in {app.queue.path} for user {app.user}, with {pods}. {_what_it_holds(app)}"


def _what_it_holds(app: App) -> str:
    if not app.placeholders:
        return f"It uses {amounts(app.usage)}."
    held = f"With its {plural(len(app.placeholders), 'placeholder')} it holds {amounts(app.placeholder_usage)}."
    if not app.running:
        return held
    return f"{held} Its real pods use {amounts(app.usage)}."


def node_explanation(simulation: Simulation, name: str) -> Explanation:
    title = f"{name} at {clock(simulation.now)}"
    node = simulation.scheduler.nodes.by_name.get(name)
    parts = section("Autoscaler", pool_node_lines(pool_node(simulation.workload, name)))
    if node is None and parts:  # Only the autoscaler knows the node, so it is still booting.
        return Explanation(title, "This node has not joined the cluster yet.", tuple(parts))
    if node is None:
        return Explanation(title, "This node does not exist at this moment.")
    parts += section(plural(len(node.pods), "pod"), _pod_rows(node))
    parts += section("Labels", (f"  {key}={value}" for key, value in node.labels.items()))
    parts += section("Taints", (f"  {taint}" for taint in node.taints))
    return Explanation(title, _node_summary(node), tuple(parts))


def _node_summary(node: Node) -> str:
    summary = f"It has {amounts(node.free)} free, of {amounts(node.capacity)}."
    if node.reservations:
        summary += f" It is reserved for {', '.join(node.reservations)}."
    if node.cordoned:
        summary += " It is cordoned."
    return summary


def _pod_rows(node: Node) -> list[str]:
    """A row for each pod, with its request. If the pod was told to leave, the row ends with the reason."""
    pods = sorted(node.pods.items())[:_PODS_SHOWN]
    rows = [f"  {name}  {brief(ask.request)}  {ask.leaving or ''}".rstrip() for name, ask in pods]
    if len(node.pods) > len(pods):
        rows.append(f"  and {len(node.pods) - len(pods):,} more")
    return rows
