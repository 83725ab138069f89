"""One snapshot as text or as JSON, for `ykui attach --once`.

A pod's `verdict` is ykui's own answer to why it waits, and the `caveat` says what ykui had to assume for that.
`whole_log` gives YuniKorn's messages about the pod. `troubles` has a sentence for each part that could not be read.
"""

from typing import Any

from attrs import asdict

from ykui.console.output import say, say_prose, say_table
from ykui.importers.dump.records import AppState, AskState, NodeState, QueueState
from ykui.live.allocation_log import whole_log
from ykui.live.snapshot import Snapshot
from ykui.live.wording import NOT_EXPORTED
from ykui.text import brief, span


def print_snapshot(snapshot: Snapshot) -> None:
    say_prose(snapshot.release.note)
    say()
    # The first four columns hold text, and the others hold numbers.
    say_table(("queue", "usage", "guaranteed", "maximum", "apps", "pending"), _queue_rows(snapshot), text_columns=4)
    if snapshot.pending:
        say()
        rows = [_pending_row(snapshot, app, ask) for app, ask in snapshot.pending]
        say_table(("pending pod", "waited", "ykui says", "YuniKorn logged"), rows, text_columns=4)
    for trouble in snapshot.troubles.values():
        say(trouble, "yellow", err=True)


def _queue_rows(snapshot: Snapshot) -> list[list[str]]:
    apps_in = snapshot.apps_by_queue()
    pending_in = snapshot.pending_by_queue()
    rows = []
    for path, queue in snapshot.state.queues.items():
        resources = [brief(queue.usage), brief(queue.guarantee), brief(queue.maximum)]
        rows.append([path, *resources, f"{apps_in[path]:,}", f"{pending_in[path]:,}"])
    return rows


def _pending_row(snapshot: Snapshot, app: AppState, ask: AskState) -> list[str]:
    return [ask.name, span(snapshot.waited(ask)), snapshot.verdict(app, ask).reason_text, whole_log(ask)]


def snapshot_json(snapshot: Snapshot) -> dict[str, Any]:
    return {
        "time_ms": snapshot.state.now,
        "version": snapshot.release.version or None,
        "yunikorn": snapshot.release.rules.release,
        "queues": [_queue_json(queue) for queue in snapshot.state.queues.values()],
        "nodes": [_node_json(node) for node in snapshot.state.nodes],
        "pending": [_pending_json(snapshot, app, ask) for app, ask in snapshot.pending],
        "apps_tried": _if_exported(snapshot.counters.apps_tried),
        "nodes_tried": _if_exported(snapshot.counters.nodes_tried),
        "notes": list(snapshot.troubles.values()),
    }


def _queue_json(queue: QueueState) -> dict[str, Any]:
    fields = ("path", "usage", "guarantee", "maximum", "max_apps", "managed", "draining")
    return {field: getattr(queue, field) for field in fields}


def _node_json(node: NodeState) -> dict[str, Any]:
    fields = ("name", "capacity", "allocated", "occupied", "pods", "reserved_for", "cordoned")
    return {field: getattr(node, field) for field in fields}


def _pending_json(snapshot: Snapshot, app: AppState, ask: AskState) -> dict[str, Any]:
    verdict = snapshot.verdict(app, ask)
    return {
        "pod": ask.name,
        "app": app.id,
        "queue": app.queue,
        "request": ask.request,
        "waited_ms": snapshot.waited(ask),
        "reason": verdict.reason_text,
        "message": verdict.message,
        "caveat": verdict.caveat,
        "allocationLog": [asdict(entry) for entry in ask.log],
    }


def _if_exported(count: float | None) -> float | str:
    """The count, or the words "not exported" if YuniKorn's metrics do not have it."""
    if count is None:
        return NOT_EXPORTED
    return count
