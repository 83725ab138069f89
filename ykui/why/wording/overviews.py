"""How a queue, an app or a node stands at one moment of a run."""

from collections.abc import Iterator, Mapping

from yksched.engine.simulation import Simulation
from yksched.explain.findings import Reason
from yksched.explain.overviews import Backlog, backlog_of, standing_of
from yksched.explain.pods import rejection_of
from ykui.text import Explanation, amounts, brief, clock, plural, sections
from ykui.why.wording.admission import rejection, rule_lines
from ykui.why.wording.blockers import blocker
from ykui.why.wording.gangs import gang_lines

_MOST_PODS = 120


def _backlog_lines(backlog: Mapping[Reason, Backlog]) -> Iterator[str]:
    for reason, each in backlog.items():
        yield f"{plural(each.count, 'pod')} {reason}, such as {each.pod}: {blocker(each.finding)}"


def queue_explanation(simulation: Simulation, path: str) -> Explanation:
    title, queue = f"{path} at {clock(simulation.now)}", simulation.scheduler.queue(path)
    if queue is None:
        return Explanation(title, "This queue does not exist at this moment.")
    apps = [app for each in queue.subtree() for app in each.apps.values()]
    kind = "draining" if queue.draining else "configured" if queue.configured else "dynamic"
    limits = [
        f"  guaranteed  {amounts(queue.guarantee, 'none')}",
        f"  maximum     {amounts(queue.maximum, 'none')}",
        f"  headroom    {amounts(queue.headroom(), 'unlimited')}",
        f"  apps        {queue.running_apps} running of at most {queue.max_apps}" if queue.max_apps else "",
    ]
    kind += " leaf" if queue.is_leaf else " parent"
    return Explanation(
        title,
        f"A {kind} with {plural(len(apps), 'app')}, using {amounts(queue.usage)}.",
        sections(
            ("Waiting", _backlog_lines(backlog_of(simulation, apps))),
            ("Limits", limits),
            ("Properties", (f"  {key}: {value}" for key, value in queue.written_properties.items())),
        ),
    )


def app_explanation(simulation: Simulation, app_id: str) -> Explanation:
    title, job = f"{app_id} at {clock(simulation.now)}", simulation.workload.jobs[app_id]
    if job.admission is None:
        return Explanation(
            title,
            "It was killed before it was submitted." if job.killed else f"It is submitted at {clock(job.submit_at)}.",
        )
    app, standing = simulation.scheduler.apps.get(app_id), standing_of(simulation, app_id)
    if job.admission.refusal:
        summary = f"It was rejected. {rejection(rejection_of(job))}"
    elif app is None:
        summary = f"It has {'failed' if job.failed else 'completed'}, and left {job.admission.queue}."
    else:
        pods = f"{app.running:,} running and {len(app.pending):,} pending"
        summary = f"{app.state} in {app.queue.path} for user {app.user}, with {pods}, using {amounts(app.usage)}."
    return Explanation(
        title,
        summary,
        sections(
            ("Waiting", _backlog_lines(standing.backlog)),
            ("Gang", gang_lines(standing.gang, simulation.now)),
            ("Placement rules", rule_lines(job.admission)),
        ),
    )


def node_explanation(simulation: Simulation, name: str) -> Explanation:
    title, node = f"{name} at {clock(simulation.now)}", simulation.scheduler.nodes.by_name.get(name)
    if node is None:
        return Explanation(title, "This node does not exist at this moment.")
    closed = f" It is reserved for {', '.join(node.reservations)}." if node.reservations else ""
    closed += " It is cordoned." if node.cordoned else ""
    pods = sorted(node.pods.items())[:_MOST_PODS]
    return Explanation(
        title,
        f"It has {amounts(node.free)} free, of {amounts(node.capacity)}.{closed}",
        sections(
            (
                plural(len(node.pods), "pod"),
                (f"  {pod}  {brief(ask.request)}  {ask.leaving or ''}".rstrip() for pod, ask in pods),
            ),
            ("Labels", (f"  {key}={value}" for key, value in node.labels.items())),
            ("Taints", (f"  {taint}" for taint in node.taints)),
        ),
    )
