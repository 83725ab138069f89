"""Explanations of a running YuniKorn's pods, apps, queues and nodes.

The debugger shows one when the user asks about a row, for a live cluster and for a recording.
A `Verdict` is ykui's answer to why a pod waits. It comes from what YuniKorn reports, or from the simulator.
Its `reason` is None if ykui cannot tell, and its `caveat` says what ykui had to assume.
"""

from __future__ import annotations

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from yksched.resources import total
from yksched.units import HOUR, SECOND
from ykui.live.reasons import on_one_line
from ykui.wording.pods import preemption_sentences
from ykui.wording.text import Explanation, amounts, brief, plural, sections, span

if TYPE_CHECKING:  # The screen imports this module at every start, and only a real cluster needs these.
    from ykui.live.polling import Snapshot
    from ykui.live.reasons import Verdict
    from ykui.observed.records import AppState, AskState, Logged, NodeState, QueueState

NOT_EXPORTED = "not exported"  # Shown in place of a figure that YuniKorn's metrics do not have.
_MOST_PODS = 120  # The most pods that one list in an explanation names.


def wall_clock(ms: int) -> str:
    """The time of day, such as 02:30:15 UTC, of a time in milliseconds since 1970."""
    time_of_day = ms % (24 * HOUR)
    return datetime.fromtimestamp(time_of_day // SECOND, UTC).strftime("%H:%M:%S UTC")


def pod_explanation(snapshot: Snapshot, app: AppState, ask: AskState) -> Explanation:
    verdict = snapshot.verdict(app, ask)
    return Explanation(
        f"{ask.name}, waiting for {span(snapshot.waited(ask))}",
        f"It asks for {amounts(ask.request)} in {app.queue}.",
        sections(
            ("What ykui says", _verdict_lines(snapshot, ask, verdict)),
            ("YuniKorn's own log (allocationLog)", _log_lines(ask)),
            ("Not known", [verdict.caveat or ""]),
        ),
    )


def _verdict_lines(snapshot: Snapshot, ask: AskState, verdict: Verdict) -> list[str]:
    if verdict.reason is None:
        # The trouble "why" is there if the simulator could not load the cluster's state.
        return [snapshot.troubles.get("why", "It is not in the simulator's copy of this state.")]
    lines = [f"{verdict.reason}: {verdict.message}"]
    if verdict.is_simulated and snapshot.mirror:
        answer = snapshot.mirror.answer(ask)
        if answer:
            lines += preemption_sentences(answer)
    return lines


def _log_lines(ask: AskState) -> list[str]:
    if not ask.log:
        return ["It is empty. YuniKorn has not tried this pod, or has noted no failure."]
    return [_log_line(entry) for entry in ask.log]


def _log_line(entry: Logged) -> str:
    message = on_one_line(entry.message)
    if entry.count == 0:  # A recording keeps neither counts nor times.
        return f"  {message}"
    return f"  {entry.count:,}× {message}, last at {wall_clock(entry.at)}"


def app_explanation(app: AppState) -> Explanation:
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


def queue_explanation(queue: QueueState) -> Explanation:
    limits = [
        f"  guaranteed  {amounts(queue.guarantee, 'none')}",
        f"  maximum     {amounts(queue.maximum, 'none')}",
    ]
    if queue.max_apps:
        limits.append(f"  apps        at most {queue.max_apps:,}")
    return Explanation(
        f"{queue.path}, as YuniKorn reports it",
        f"It uses {amounts(queue.usage)}.",
        sections(("Limits", limits)),
    )


def node_explanation(snapshot: Snapshot, node: NodeState) -> Explanation:
    pods = []
    for app in snapshot.state.apps:
        pods += [ask for ask in app.running if ask.node == node.name]
    labels, taints = snapshot.judge.cache.node(node.name)
    return Explanation(
        f"{node.name}, as YuniKorn reports it",
        f"It has {amounts(node.capacity)}. YuniKorn's pods hold {amounts(node.allocated)}, "
        f"and other pods hold {amounts(node.occupied)}.",
        sections(
            ("Taints", [f"  {taint}" for taint in taints]),
            (plural(len(pods), "pod"), _pod_lines(pods)),
            ("Labels", [f"  {key}={value}" for key, value in sorted(labels.items())]),
        ),
    )


def _pod_lines(asks: Sequence[AskState]) -> list[str]:
    lines = [f"  {ask.name}  {brief(ask.request)}" for ask in asks[:_MOST_PODS]]
    if len(asks) > _MOST_PODS:
        lines.append(f"  and {len(asks) - _MOST_PODS:,} more")
    return lines
