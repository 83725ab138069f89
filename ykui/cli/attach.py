"""`ykui attach`: shows a running YuniKorn in the debugger, prints one poll of it, or serves metrics about it."""

import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

import click
from attrs import asdict

from yksched.errors import InputError
from yksched.results.conditions import FigureCondition
from yksched.rules.releases import Rules
from yksched.units import SECOND
from ykui.cli import options
from ykui.cli.connection import ca_file_option, connect, interval_option
from ykui.cli.exporting import Address, metrics_option, serving_metrics
from ykui.console import Exit, complain, leave, need_terminal, say, say_json, say_prose, say_table
from ykui.live.cluster import LiveCluster, LiveDiagnosis
from ykui.live.diagnosis import UNKNOWN_REASON, Diagnosis
from ykui.live.growing_trace import GrowingTrace
from ykui.live.readings import NOT_EXPORTED
from ykui.live.waiting import Verdict, judge, parse_wait_limits, pending_json, waiting_groups, waiting_headline
from ykui.observed.allocation_log import whole_log
from ykui.observed.metrics import Tried
from ykui.observed.pacing import pause_after
from ykui.wording.text import brief, listing, plural, span

_MOST_ROWS_IN_SUMMARY = 20
_QUEUE_KEYS = ("path", "usage", "guarantee", "maximum", "max_apps", "managed", "draining")
_NODE_KEYS = ("name", "capacity", "allocated", "occupied", "pods", "reserved_for", "cordoned")


@click.command("attach")
@click.argument("url")
@interval_option
@click.option("--once", is_flag=True, help="Print one snapshot, and open no screen.")
@options.json_option
@click.option(
    "--fail-if",
    type=parse_wait_limits,
    multiple=True,
    metavar="CONDITIONS",
    help="With --once, exit 1 if one of these holds, or cannot be tested, such as 'longest>10m,root.ml:p95>2m'.",
)
@metrics_option
@click.option("--record", type=options.FILE, metavar="FILE", help="Save the decisions as a trace, as they come.")
@click.option("--yunikorn", "rules", type=options.release, metavar="RELEASE", help="The default is the cluster's own.")
@click.option("--no-dumps", is_flag=True, help="Take no state dump to learn labels, taints and selectors.")
@ca_file_option
def command(
    url: str,
    interval: int,
    once: bool,
    as_json: bool,
    fail_if: tuple[list[FigureCondition], ...],
    metrics: Address | None,
    record: Path | None,
    rules: Rules | None,
    no_dumps: bool,
    ca_file: Path | None,
) -> None:
    """Show the YuniKorn whose REST API is at URL. ykui only reads it. A bearer token is taken from YKUI_TOKEN.

    With --once or --metrics, it opens no screen.

    \b
    Examples:
      kubectl -n yunikorn port-forward svc/yunikorn-service 9080 &
      ykui attach http://localhost:9080
      ykui attach http://localhost:9080 --once --json
      ykui attach http://localhost:9080 --once --fail-if 'longest>10m'
      ykui attach http://localhost:9080 --metrics 9464
    """
    if (as_json or fail_if) and not once:
        raise click.UsageError(f"{'--json' if as_json else '--fail-if'} needs --once")
    if once and metrics:
        raise click.UsageError("give either --once or --metrics")
    client = connect(url, ca_file)
    if not (once or metrics):
        need_terminal("--once or --metrics")
    with _saving_to(record) as trace:
        cluster = LiveCluster(client, rules=rules, dumps=not no_dumps, trace=trace)
        if once:
            exit_code = _report(cluster.poll(), [condition for given in fail_if for condition in given], as_json)
        elif metrics:
            exit_code = _serve_metrics(cluster, metrics, interval / SECOND)
        else:
            exit_code = _open_screen(cluster, interval / SECOND)
    raise click.exceptions.Exit(exit_code)


def _serve_metrics(cluster: LiveCluster, address: Address, interval: float) -> int:
    """Polls until Ctrl-C. Standard error tells when each trouble begins, and when all have ended."""
    failures = 0
    troubles: Mapping[str, str] = {}
    with serving_metrics(address, interval) as exporter, suppress(KeyboardInterrupt):
        while True:
            began = time.monotonic()
            earlier_troubles = troubles
            try:
                diagnosis = cluster.poll()
            except InputError as error:
                exporter.note_failure()
                failures += 1
                troubles = {"poll": f"{error}\nykui_up is 0, and ykui keeps trying."}
            else:
                with closing(diagnosis):
                    exporter.publish(diagnosis, began)
                failures = 0
                troubles = diagnosis.troubles
            with suppress(OSError):  # A closed terminal or a full log must not end the metrics.
                _say_changes(earlier_troubles, troubles)
            time.sleep(pause_after(interval, time.monotonic() - began, failures))
    return Exit.FINE


def _say_changes(earlier_troubles: Mapping[str, str], troubles: Mapping[str, str]) -> None:
    for part, trouble in troubles.items():
        if part not in earlier_troubles:
            say(trouble, "yellow", err=True)
    if earlier_troubles and not troubles:
        say("Polls are complete again.", err=True)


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


def _report(diagnosis: LiveDiagnosis, conditions: Sequence[FigureCondition], as_json: bool) -> int:
    verdicts = [judge(condition, diagnosis) for condition in conditions]
    if as_json:
        say_json(_as_json(diagnosis) | _verdicts_json(verdicts))
    else:
        _print_summary(diagnosis)
        say()
        _print_details(diagnosis)
        if verdicts:
            say()
        for verdict in verdicts:
            say_prose(_verdict_sentence(verdict), colour="green" if verdict.is_clear else "red")
    return Exit.FINE if all(verdict.is_clear for verdict in verdicts) else Exit.FINDING


def _print_summary(diagnosis: Diagnosis) -> None:
    groups = waiting_groups(diagnosis, diagnosis.pending)
    say(waiting_headline(groups), bold=True)
    if not groups:
        return
    say()
    rows = [
        [group.queue, group.reason, f"{group.pods:,}", span(group.longest_ms), group.oldest_pod]
        for group in groups[:_MOST_ROWS_IN_SUMMARY]
    ]
    say_table(("queue", "reason", "pods", "longest", "oldest pod"), rows, text_columns=2, ends_in_text=True)
    if rest := groups[_MOST_ROWS_IN_SUMMARY:]:
        say(f"and {plural(sum(group.pods for group in rest), 'more pod')}, for at most {span(rest[0].longest_ms)}")


def _verdict_sentence(verdict: Verdict) -> str:
    text = verdict.condition.text
    if verdict.matches:
        return f"{text} holds in {listing([f'{queue} ({span(ms)})' for queue, ms in verdict.matches.items()])}."
    return f"{text} could not be tested: {verdict.untested}" if verdict.untested else f"{text} does not hold."


def _print_details(diagnosis: Diagnosis) -> None:
    say_prose(diagnosis.release.note)
    say()
    say_table(("queue", "usage", "guaranteed", "maximum", "apps", "pending"), _queue_rows(diagnosis), text_columns=4)
    if diagnosis.pending:
        say()
        rows = [
            [ask.name, span(diagnosis.waited(ask)), diagnosis.reason_of(app, ask) or UNKNOWN_REASON, whole_log(ask.log)]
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
    tried = diagnosis.counters.tried or Tried(None, None)
    return {
        "time_ms": snapshot.now,
        "version": snapshot.version or None,
        "yunikorn": diagnosis.release.rules.release,
        "waiting": [asdict(group) for group in waiting_groups(diagnosis, diagnosis.pending)],
        "queues": [{key: getattr(queue, key) for key in _QUEUE_KEYS} for queue in snapshot.queues.values()],
        "nodes": [{key: getattr(node, key) for key in _NODE_KEYS} for node in snapshot.nodes],
        "pending": [pending_json(diagnosis, app, ask) for app, ask in diagnosis.pending],
        "apps_tried": NOT_EXPORTED if tried.apps is None else tried.apps,
        "nodes_tried": NOT_EXPORTED if tried.nodes is None else tried.nodes,
        "notes": list(diagnosis.troubles.values()),
    }


def _verdicts_json(verdicts: Sequence[Verdict]) -> dict[str, Any]:
    if not verdicts:
        return {}
    return {
        "fail_if": [
            {"condition": verdict.condition.text, "queue": queue, "wait_ms": ms}
            for verdict in verdicts
            for queue, ms in verdict.matches.items()
        ],
        "untested": [{"condition": each.condition.text, "reason": each.untested} for each in verdicts if each.untested],
    }
