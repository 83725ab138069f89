"""What the debugger says when the user asks about a pod, app, queue, node or decision of a real cluster."""

from collections.abc import Iterator, Sequence

from yksched.resources import total
from ykui.live.diagnosis import Diagnosis, PodDiagnosis
from ykui.live.view import ReportedDecision
from ykui.observed.allocation_log import LogEntry
from ykui.observed.events import FindPod
from ykui.observed.lives import Ending, PodLife
from ykui.observed.snapshot import AppState, AskState, NodeState, QueueState, Snapshot
from ykui.playback.state import Subject
from ykui.wording.clock import Clock
from ykui.wording.pods import preemption_sentences
from ykui.wording.text import Explanation, amounts, brief, plural, sections, span
from ykui.wording.traces import one_line

_MOST_PODS = 120  # In one list.
_ENDINGS: dict[str | None, str] = {
    Ending.FINISHED: "It finished, or was deleted",
    Ending.PREEMPTED: "It left, as a victim",
    Ending.EXPIRED: "It left, because its gang timed out",
    Ending.REPLACED: "It left, and a real pod took its place",
    Ending.NODE_REMOVED: "It was lost with its node",
    Ending.WITHDRAWN: "It was deleted before it started",
    Ending.UNKNOWN: "It was last seen. No event told of its end",
}


def explain(diagnosis: Diagnosis, decisions: Sequence[ReportedDecision], subject: Subject) -> Explanation:
    gone = Explanation(subject.name, f"This {subject.kind} is no longer in the table.")
    snapshot = diagnosis.snapshot
    name = subject.name
    match subject.kind:
        case "pod":
            found = (_pending_pod(diagnosis, app, ask) for app, ask in diagnosis.pending if ask.key == name)
        case "app":
            found = (_app(app) for app in snapshot.apps if app.id == name)
        case "queue":
            found = (_queue(queue) for queue in snapshot.queues.values() if queue.path == name)
        case "node":
            found = (_node(snapshot, node) for node in snapshot.nodes if node.name == name)
        case "decision":
            advice = "YuniKorn's events do not say why. Press f to fork: the simulator explains what comes next."
            number = int(name)
            found = (
                Explanation(one_line(row.decision, diagnosis.clock), advice)
                for row in decisions
                if row.decision and row.number == number
            )
        case _:
            return gone
    return next(found, gone)


def explain_life(pod: PodLife, find_pod: FindPod, advice: str, clock: Clock) -> Explanation:
    lines = [f"  {clock(at)}  {what}." for at, what in _milestones(pod, find_pod)]
    return Explanation(
        f"{pod.name or pod.key}, in the whole recording",
        f"It belongs to {pod.app}, and asks for {amounts(pod.request)}.",
        sections(("What became of it", lines), ("Why", [advice])),
    )


def _milestones(pod: PodLife, find_pod: FindPod) -> Iterator[tuple[int, str]]:
    if pod.created_at is not None:
        yield pod.created_at, "It was created"
    if pod.asked_at is not None:
        yield pod.asked_at, "It reached the scheduler"
    if pod.started_at is not None and pod.start_is_exact:
        yield pod.started_at, f"It started on {pod.node}, after {span(pod.started_at - pod.first_seen_at)}"
    elif pod.started_at is not None:
        yield pod.started_at, f"It ran on {pod.node}. No event told when it started"
    if pod.told_to_leave_at is not None:
        preemptor = find_pod(pod.preempted_by or "")
        yield (
            pod.told_to_leave_at,
            f"It was preempted for {preemptor.name_in_trace}" if preemptor else "It was preempted",
        )
    if pod.ended_at is not None:
        yield pod.ended_at, _ENDINGS.get(pod.why, "It ended")


def _pending_pod(diagnosis: Diagnosis, app: AppState, ask: AskState) -> Explanation:
    why = diagnosis.of(app, ask)
    log = [_log_line(entry, diagnosis.clock) for entry in ask.log]
    empty_log = ["It is empty. YuniKorn has not tried this pod, or has noted no failure."]
    return Explanation(
        f"{ask.name}, waiting for {span(diagnosis.waited(ask))}",
        f"It asks for {amounts(ask.request)} in {app.queue}.",
        sections(
            ("What ykui says", _reason_lines(diagnosis, ask, why)),
            ("YuniKorn's own log (allocationLog)", log or empty_log),
            ("Not known", [why.caveat or ""]),
        ),
    )


def _reason_lines(diagnosis: Diagnosis, ask: AskState, why: PodDiagnosis) -> list[str]:
    if why.reason is None:
        return [diagnosis.troubles.get("why", "It is not in the simulator's copy of this state.")]
    lines = [f"{why.reason}: {why.message}"]
    if why.is_simulated and diagnosis.mirror:
        lines += preemption_sentences(diagnosis.mirror.answer(ask), diagnosis.mirror.clock)
    return lines


def _log_line(entry: LogEntry, clock: Clock) -> str:
    if entry.count == 0:
        return f"  {entry.one_line}"
    return f"  {entry.count:,}× {entry.one_line}, last at {clock(entry.at)}"


def _app(app: AppState) -> Explanation:
    holding = f"It holds {amounts(total(ask.request for ask in app.running))}"
    placeholders = sum(ask.placeholder for ask in app.running)
    if placeholders:
        holding += f", with {plural(placeholders, 'placeholder')}"
    return Explanation(
        f"{app.id}, as YuniKorn reports it",
        f"It is {app.state} in {app.queue} for the user {app.user}. {holding}.",
        sections(
            (f"{len(app.pending):,} pending", _pod_lines(app.pending)),
            (f"{len(app.running):,} running", _pod_lines(app.running)),
        ),
    )


def _queue(queue: QueueState) -> Explanation:
    limits = [f"  guaranteed  {amounts(queue.guarantee, 'none')}", f"  maximum     {amounts(queue.maximum, 'none')}"]
    if queue.max_apps:
        limits.append(f"  apps        at most {queue.max_apps:,}")
    title = f"{queue.path}, as YuniKorn reports it"
    return Explanation(title, f"It uses {amounts(queue.usage)}.", sections(("Limits", limits)))


def _node(snapshot: Snapshot, node: NodeState) -> Explanation:
    pods = [ask for app in snapshot.apps for ask in app.running if ask.node == node.name]
    details = snapshot.manifests.node(node.name)
    return Explanation(
        f"{node.name}, as YuniKorn reports it",
        f"It has {amounts(node.capacity)}. YuniKorn's pods hold {amounts(node.allocated)}, "
        f"and other pods hold {amounts(node.occupied)}.",
        sections(
            ("Taints", [f"  {taint}" for taint in details.taints]),
            (plural(len(pods), "pod"), _pod_lines(pods)),
            ("Labels", [f"  {key}={value}" for key, value in sorted(details.labels.items())]),
        ),
    )


def _pod_lines(asks: Sequence[AskState]) -> list[str]:
    lines = [f"  {ask.name}  {brief(ask.request)}" for ask in asks[:_MOST_PODS]]
    if len(asks) > _MOST_PODS:
        lines.append(f"  and {len(asks) - _MOST_PODS:,} more")
    return lines
