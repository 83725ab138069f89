"""`ykui attach`: shows a running YuniKorn in the debugger, or prints one poll of it."""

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
from ykui.live.cluster import LiveCluster, LiveDiagnosis
from ykui.live.diagnosis import Diagnosis
from ykui.live.growing_trace import GrowingTrace
from ykui.live.readings import NOT_EXPORTED
from ykui.observed.allocation_log import whole_log
from ykui.observed.snapshot import AppState, AskState
from ykui.wording.text import brief, plural, span

_QUEUE_KEYS = ("path", "usage", "guarantee", "maximum", "max_apps", "managed", "draining")
_NODE_KEYS = ("name", "capacity", "allocated", "occupied", "pods", "reserved_for", "cordoned")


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
        cluster = LiveCluster(client, rules=rules, dumps=not no_dumps, trace=trace)
        if as_json:
            say_json(_as_json(cluster.poll()))
        elif once:
            _print(cluster.poll())
        else:
            exit_code = _open_screen(cluster, interval / SECOND)
    raise click.exceptions.Exit(exit_code)


def _open_screen(cluster: LiveCluster, interval: float) -> int:
    from ykui.live.monitor import Monitor
    from ykui.tui.app import YkuiApp, run_app  # Textual is slow to import, and --once does not need it.

    monitor = Monitor(cluster, interval)
    return run_app(YkuiApp(monitor, monitor.fork))


@contextmanager
def _saving_to(path: Path | None) -> Iterator[GrowingTrace | None]:
    if path is None:
        yield None
        return
    with closing(GrowingTrace(path)) as trace:
        yield trace
    say(f"Wrote {path}: {plural(trace.count, 'decision')}, {plural(trace.gaps, 'gap')}.", err=True)
    if trace.unwritten:
        complain(f"{path}: {plural(trace.unwritten, 'more decision')} could not be written. Is the disk full?")
        leave(Exit.UNUSABLE)


def _print(diagnosis: Diagnosis) -> None:
    say_prose(diagnosis.release.note)
    say()
    say_table(("queue", "usage", "guaranteed", "maximum", "apps", "pending"), _queue_rows(diagnosis), text_columns=4)
    if diagnosis.pending:
        say()
        rows = [
            [ask.name, span(diagnosis.waited(ask)), diagnosis.of(app, ask).reason_text, whole_log(ask.log)]
            for app, ask in diagnosis.pending
        ]
        say_table(("pending pod", "waited", "ykui says", "YuniKorn logged"), rows, text_columns=4)
    for trouble in diagnosis.troubles.values():
        say(trouble, "yellow", err=True)


def _queue_rows(diagnosis: Diagnosis) -> list[list[str]]:
    apps = diagnosis.apps_by_queue()
    pending = diagnosis.pending_by_queue()
    return [
        [path, *map(brief, (queue.usage, queue.guarantee, queue.maximum)), f"{apps[path]:,}", f"{pending[path]:,}"]
        for path, queue in diagnosis.snapshot.queues.items()
    ]


def _as_json(diagnosis: LiveDiagnosis) -> dict[str, Any]:
    snapshot = diagnosis.snapshot
    counters = diagnosis.counters
    return {
        "time_ms": snapshot.now,
        "version": snapshot.version or None,
        "yunikorn": diagnosis.release.rules.release,
        "queues": [{key: getattr(queue, key) for key in _QUEUE_KEYS} for queue in snapshot.queues.values()],
        "nodes": [{key: getattr(node, key) for key in _NODE_KEYS} for node in snapshot.nodes],
        "pending": [_pending_json(diagnosis, app, ask) for app, ask in diagnosis.pending],
        "apps_tried": NOT_EXPORTED if counters.apps_tried is None else counters.apps_tried,
        "nodes_tried": NOT_EXPORTED if counters.nodes_tried is None else counters.nodes_tried,
        "notes": list(diagnosis.troubles.values()),
    }


def _pending_json(diagnosis: Diagnosis, app: AppState, ask: AskState) -> dict[str, Any]:
    why = diagnosis.of(app, ask)
    return {
        "pod": ask.name,
        "app": app.id,
        "queue": app.queue,
        "request": ask.request,
        "waited_ms": diagnosis.waited(ask),
        "reason": why.reason_text,
        "message": why.message,
        "caveat": why.caveat,
        "allocationLog": [asdict(entry) for entry in ask.log],
    }
