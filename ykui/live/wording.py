"""What a running YuniKorn says of itself, beside what the simulator makes of it."""

from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

from attrs import asdict

from ykui.importers.dump.records import AppState, AskState, NodeState, QueueState
from ykui.live.mirror import BLIND_SPOT, is_uncertain
from ykui.live.polling import Snapshot
from ykui.text import Explanation, amounts, brief, plural, sections, span
from ykui.why.wording.blockers import blocker
from ykui.why.wording.pods import preemption_sentences

NOT_EXPORTED = "not exported"
UNKNOWN = "unknown"
_MOST_PODS = 120


def wall_clock(ms: int) -> str:
    return datetime.fromtimestamp(ms // 1000 % 86_400, UTC).strftime("%H:%M:%S UTC")


def waited(snapshot: Snapshot, ask: AskState) -> int:
    return max(0, snapshot.state.now - ask.created)


def pod_explanation(snapshot: Snapshot, app: AppState, ask: AskState) -> Explanation:
    answer = snapshot.mirror.answer(ask) if snapshot.mirror else None
    logged = [f"  {each.count:,}× {each.message}, last at {wall_clock(each.at)}" for each in ask.log]
    ours = [snapshot.troubles.get("why", "It is not in the simulator's copy of this state.")]
    if answer:
        finding = answer.finding
        ours = [f"{finding.reason}: {blocker(finding)}", *preemption_sentences(answer)]
    return Explanation(
        f"{ask.name}, waiting for {span(waited(snapshot, ask))}",
        f"It asks for {amounts(ask.request)} in {app.queue}.",
        sections(
            (
                "YuniKorn's own log (allocationLog)",
                logged or ["Empty: YuniKorn has not tried it, or noted no failure."],
            ),
            ("ykui's simulation of this state", ours),
            ("Not known", [BLIND_SPOT] if answer and is_uncertain(answer.finding) else ()),
        ),
    )


def _pod_lines(asks: list[AskState]) -> Iterator[str]:
    return (f"  {ask.name}  {brief(ask.request)}" for ask in asks[:_MOST_PODS])


def app_explanation(app: AppState) -> Explanation:
    summary = f"{app.state} in {app.queue} for user {app.user}, using {amounts(app.usage)}."
    parts = (
        (f"{len(asks):,} {word}", _pod_lines(list(asks)))
        for word, asks in (("pending", app.pending), ("running", app.running))
    )
    return Explanation(f"{app.id}, as YuniKorn reports it", summary, sections(*parts))


def queue_explanation(queue: QueueState) -> Explanation:
    limits = [f"  guaranteed  {amounts(queue.guarantee, 'none')}", f"  maximum     {amounts(queue.maximum, 'none')}"]
    limits += [f"  apps        at most {queue.max_apps:,}"] if queue.max_apps else []
    return Explanation(
        f"{queue.path}, as YuniKorn reports it", f"It uses {amounts(queue.usage)}.", sections(("Limits", limits))
    )


def node_explanation(snapshot: Snapshot, node: NodeState) -> Explanation:
    pods = [ask for app in snapshot.state.apps for ask in app.running if ask.node == node.name]
    held = f"YuniKorn's pods hold {amounts(node.allocated)}, and others {amounts(node.occupied)}"
    summary = f"Of {amounts(node.capacity)}, {held}."
    return Explanation(
        f"{node.name}, as YuniKorn reports it", summary, sections((plural(len(pods), "pod"), _pod_lines(pods)))
    )


def pending_json(snapshot: Snapshot, app: AppState, ask: AskState) -> dict[str, Any]:
    finding = snapshot.mirror.finding(ask) if snapshot.mirror else None
    return {
        "pod": ask.name,
        "app": app.id,
        "queue": app.queue,
        "request": ask.request,
        "waited_ms": waited(snapshot, ask),
        "reason": finding.reason if finding else UNKNOWN,
        "message": blocker(finding) if finding else None,
        "caveat": BLIND_SPOT if finding and is_uncertain(finding) else None,
        "allocationLog": [asdict(each) for each in ask.log],
    }


def snapshot_json(snapshot: Snapshot) -> dict[str, Any]:
    state, counters = snapshot.state, snapshot.counters
    return {
        "time_ms": state.now,
        "queues": [asdict(queue, filter=lambda field, _: field.name != "templated") for queue in state.queues.values()],
        "nodes": [asdict(node) for node in state.nodes],
        "pending": [pending_json(snapshot, app, ask) for app, ask in snapshot.pending],
        "apps_tried": NOT_EXPORTED if counters.apps_tried is None else counters.apps_tried,
        "nodes_tried": NOT_EXPORTED if counters.nodes_tried is None else counters.nodes_tried,
        "notes": list(snapshot.troubles.values()),
    }
