"""`ykui attach`: shows a running YuniKorn in the debugger, or prints one snapshot of it.

A `Poller` reads the cluster, and each `poll` gives a snapshot. `Monitor` is the feed that polls again and again.
"""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import click

from yksched.rules import Rules
from yksched.units import SECOND
from ykui.console import options
from ykui.console.output import Exit, complain, leave, need_terminal, say, say_json
from ykui.live.growing_trace import GrowingTrace
from ykui.live.options import ca_file_option, connect, interval_option
from ykui.live.polling import Poller
from ykui.live.printing import print_snapshot, snapshot_json
from ykui.text import plural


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
    from ykui.app.app import YkuiApp, run_app
    from ykui.live.feed.monitor import Monitor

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
