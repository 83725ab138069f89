"""`ykui attach`."""

import os
from pathlib import Path

import click

from yksched.units import SECOND
from ykui.console import options
from ykui.console.output import need_terminal, say, say_json, say_table
from ykui.live.client import Client
from ykui.live.feed.monitor import Monitor
from ykui.live.feed.pending import pending_pods
from ykui.live.polling import Poller, Snapshot
from ykui.live.recording import Recording
from ykui.live.wording import snapshot_json
from ykui.panes.queues.request import queues_of_cluster
from ykui.text import brief, plural, span

TOKEN = "YKUI_TOKEN"
_SHORTEST_INTERVAL = 100


@click.command("attach")
@click.argument("url")
@click.option(
    "--interval", type=options.duration, default="2s", show_default=True, metavar="TIME", help="Between polls."
)
@click.option("--once", is_flag=True, help="Print one snapshot, and open no screen.")
@options.json_option
@click.option("--record", type=options.FILE, metavar="FILE", help="On leaving, save the decisions as a trace.")
@click.option("--ca-file", type=options.FILE, metavar="FILE", help="The certificate authority to trust for https.")
def command(url: str, interval: int, once: bool, as_json: bool, record: Path | None, ca_file: Path | None) -> None:
    """Show the YuniKorn whose REST API is at URL. It is only ever read. A bearer token is taken from YKUI_TOKEN.

    \b
    Examples:
      kubectl -n yunikorn port-forward svc/yunikorn-service 9080 &
      ykui attach http://localhost:9080
      ykui attach http://localhost:9080 --once --json
    """
    if as_json and not once:
        raise click.UsageError("--json needs --once")
    if interval < _SHORTEST_INTERVAL:
        raise click.UsageError("--interval must be at least 100ms")
    client = Client(url, os.environ.get(TOKEN, ""), ca_file)
    recording = Recording(record) if record else None
    poller = Poller(client, recording)
    poller.greet()
    code = 0
    if once:
        snapshot = poller.poll()
        say_json(snapshot_json(snapshot)) if as_json else _show(snapshot)
    else:
        need_terminal("--once")
        from ykui.app.app import YkuiApp, run_app

        monitor = Monitor(poller, interval / SECOND)
        code = run_app(YkuiApp(monitor, monitor.fork))
    if recording:
        recording.save()
        say(f"Wrote {record}: {plural(recording.count, 'decision')}, {plural(recording.gaps, 'gap')}.", err=True)
    raise click.exceptions.Exit(code)


def _show(snapshot: Snapshot) -> None:
    queues, pending = queues_of_cluster(snapshot), pending_pods(snapshot)
    rows = (
        (each.path, *map(brief, (each.usage, each.guarantee, each.maximum)), f"{each.apps:,}", f"{each.pending:,}")
        for each in queues
    )
    say_table(("queue", "usage", "guaranteed", "maximum", "apps", "pending"), rows, text_columns=4)
    pods = [(each.name, span(each.waited), each.reason_text, each.logged) for each in pending]
    if pods:
        say()
        say_table(("pending pod", "waited", "ykui says", "YuniKorn logged"), pods, text_columns=4)
    for trouble in snapshot.troubles.values():
        say(trouble, "yellow", err=True)
