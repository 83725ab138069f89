"""`ykui attach`: shows a running YuniKorn in the debugger, or prints one snapshot of it."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import click
from attrs import asdict

from yksched.rules.releases import Rules
from yksched.units import SECOND
from ykui.cli import options
from ykui.cli.connection import ca_file_option, connect, interval_option
from ykui.console import Exit, complain, leave, need_terminal, say, say_json, say_prose, say_table
from ykui.live.growing_trace import GrowingTrace
from ykui.live.polling import Poller, Snapshot
from ykui.live.reasons import whole_log
from ykui.live.wording import NOT_EXPORTED
from ykui.observed.records import AppState, AskState, NodeState, QueueState
from ykui.wording.text import brief, plural, span

# WAS live.printing
# One snapshot as text or as JSON, for `ykui attach --once`.
#
# A pod's `verdict` is ykui's own answer to why it waits, and the `caveat` says what ykui had to assume for that.
# `whole_log` gives YuniKorn's messages about the pod. `troubles` has a sentence for each part that could not be read.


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


# WAS live.command
# `ykui attach`: shows a running YuniKorn in the debugger, or prints one snapshot of it.
#
# A `Poller` reads the cluster, and each `poll` gives a snapshot. `Monitor` is the feed that polls again and again.


@click.command("attach")
@click.argument("url")
@interval_option
@click.option("--once", is_flag=True, help="Print one snapshot, and open no screen.")
@options.json_option
@click.option("--record", type=options.FILE, metavar="FILE", help="Save the decisions as a trace, as they come.")
@click.option("--yunikorn", "rules", type=options.release, metavar="RELEASE", help="The default is the cluster's own.")
@click.option("--no-dumps", is_flag=True, help="Take no state dump to learn labels, taints and selectors.")
@ca_file_option
def command(
    url: str,
    interval: int,
    once: bool,
    as_json: bool,
    record: Path | None,
    rules: Rules | None,
    no_dumps: bool,
    ca_file: Path | None,
) -> None:
    """Show the YuniKorn whose REST API is at URL. ykui only reads it. A bearer token is taken from YKUI_TOKEN.

    \b
    Examples:
      kubectl -n yunikorn port-forward svc/yunikorn-service 9080 &
      ykui attach http://localhost:9080
      ykui attach http://localhost:9080 --once --json
    """
    if as_json and not once:
        raise click.UsageError("--json needs --once")
    client = connect(url, ca_file)
    if not once:
        need_terminal("--once")
    exit_code = 0
    with _saving_to(record) as trace:
        poller = Poller(client, rules=rules, dumps=not no_dumps, trace=trace)
        if as_json:
            say_json(snapshot_json(poller.poll()))
        elif once:
            print_snapshot(poller.poll())
        else:
            exit_code = _open_screen(poller, interval)
    raise click.exceptions.Exit(exit_code)


def _open_screen(poller: Poller, interval: int) -> int:
    """Run the debugger until the user quits, and return its exit code. `interval` is in milliseconds."""
    # These are imported here, so that --once does not have to load the screen.
    from ykui.live.monitor import Monitor
    from ykui.tui.app import YkuiApp, run_app

    monitor = Monitor(poller, interval / SECOND)
    return run_app(YkuiApp(monitor, monitor.fork))


@contextmanager
def _saving_to(path: Path | None) -> Iterator[GrowingTrace | None]:
    """Open the trace of --record, or give None if there is no `path`. At the end, tell the user what it holds."""
    if path is None:
        yield None
        return
    with closing(GrowingTrace(path)) as trace:
        yield trace
    say(f"Wrote {path}: {plural(trace.count, 'decision')}, {plural(trace.gaps, 'gap')}.", err=True)
    if trace.unwritten:
        complain(f"{path}: {plural(trace.unwritten, 'more decision')} could not be written. Is the disk full?")
        leave(Exit.UNUSABLE)
